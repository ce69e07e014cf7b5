package verifying

import (
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/importing"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/outcome"
	"github.com/evpipe/evpipe/core/verify"
)

// checkSources imports the files again. Their paths come from the verifier's
// own pipeline, as nothing in a bundle is used as a path.
func (v *verifier) checkSources() (unsourced []string, err error) {
	plan, err := v.sourcesPlan()
	if err != nil {
		return nil, err
	}
	var blocks []model.ImporterBlock
	for _, stored := range v.bundle.Policy.Importers {
		switch b := plan.Block(host.Importer, stored.Address()); {
		case b == nil:
			return nil, verify.Failed("its importer %s is not in %s", stored.Address(), plan.Path)
		case stored.IsDerived(): // it has no files, and has been derived again
		case b.Spec == nil || b.Spec.RunsCode:
			unsourced = append(unsourced, stored.Address())
		default:
			blocks = append(blocks, stored)
		}
	}
	if len(blocks) == 0 && len(unsourced) > 0 {
		return nil, &verify.Refusal{Verification: outcome.Incomplete, Problems: []string{"--sources runs no program, so it can check none of " + model.List(unsourced) + "; leave it out, or give --pipeline for an outside importer"}}
	}
	parts, err := importing.All(v.Session, plan, blocks, importing.ForStored(v.bundle), InputVerifier(v.Session))
	defer importing.CloseParts(parts)
	if err != nil {
		return nil, err
	}
	fresh, err := importing.Assemble(v.Session, plan, parts)
	if err != nil {
		return nil, err
	}
	defer fresh.Close()
	return unsourced, v.compareSources(blocks, fresh)
}

// sourcesPlan falls back on the pipeline here, but starts none of its programs unasked.
func (v *verifier) sourcesPlan() (*pipeline.Plan, error) {
	if v.plan != nil {
		return v.plan, nil
	}
	if _, err := os.Stat(pipeline.DefaultFile); err != nil {
		return nil, fmt.Errorf("--sources takes its paths from a pipeline, never from the bundle; give --pipeline FILE")
	}
	p, err := session.LoadPipeline(api.Source{Vars: v.options.Vars})
	if err != nil {
		return nil, err
	}
	return v.Plan(p, session.Scope{Wants: func(b *pipeline.Block) bool { return b.Kind == host.Importer && p.Plugins[b.Type] == nil }})
}

// compareSources demands the very runs that the bundle has. The first release recorded less about the same files,
// so its bundles need only the same scores and traces, and passes that stand beside what is recorded now.
func (v *verifier) compareSources(blocks []model.ImporterBlock, fresh *bundle.Evidence) error {
	firstRelease := verify.RevisionOf(v.bundle.Judgment.Checked()) <= 1
	var otherwise []string
	differs := false
	for _, block := range blocks {
		was, now := importing.RunsOf(v.bundle.Evidence, block), importing.RunsOf(fresh, block)
		if slices.EqualFunc(was, now, func(a, b *bundle.Run) bool { return a.Digest() == b.Digest() }) {
			continue
		}
		differs = true
		switch changed := compareFiles(was, now); {
		case now[0].Error != nil: // so nothing shows that the files are unchanged
			return verify.Failed("importer %s: its sources cannot be imported: %s", block.Address(), now[0].Error)
		case changed != nil:
			return verify.Failed("importer %s: %v", block.Address(), changed)
		case hasOtherVersions(was[0], now[0]) && (!firstRelease || !reflect.ValueOf(block.Ties).IsZero()):
			return verify.Failed("importer %s: its system, suite or an evaluator now has another version than in the bundle", block.Address())
		case !firstRelease:
			return verify.Failed("importer %s: its source files do not give the evidence in the bundle", block.Address())
		}
		if why := readOtherwise(was, now); why != "" {
			otherwise = append(otherwise, fmt.Sprintf("importer %s: %s", block.Address(), why))
		}
	}
	if differs && otherwise == nil {
		var err error
		if otherwise, err = v.overturnedBy(fresh); err != nil {
			return err
		}
	}
	if otherwise == nil {
		return nil
	}
	return &verify.Refusal{Verification: outcome.Incomplete, Problems: append(otherwise, fmt.Sprintf("the source files are unchanged, and this release does not read them as the bundle has them; "+
		"run the pipeline again, or run `evpipe verify %s --sources` with the release that made it", v.options.Bundle))}
}

// compareFiles returns an error unless two imports read the same files.
func compareFiles(stored, fresh []*bundle.Run) error {
	sums, read := map[string]string{}, map[string]bool{}
	for _, run := range stored {
		for _, source := range run.Sources {
			sums[source.Path] = source.SHA256
		}
	}
	for _, run := range fresh {
		for _, source := range run.Sources {
			if sum, known := sums[source.Path]; !known {
				return fmt.Errorf("the bundle was not made from %s (if the run had --var, give it here too)", source.Path)
			} else if sum != source.SHA256 {
				return fmt.Errorf("%s has changed since the bundle was made", source.Path)
			}
			read[source.Path] = true
		}
	}
	for _, path := range slices.Sorted(maps.Keys(sums)) {
		if !read[path] {
			return fmt.Errorf("its source files do not give the evidence in the bundle, which was also made from %s", path)
		}
	}
	return nil
}

// hasOtherVersions allows for evaluators that only the fresh run names.
func hasOtherVersions(stored, fresh *bundle.Run) bool {
	isGone := func(e model.Versioned) bool { return !slices.Contains(fresh.Evaluators, e) }
	return stored.System != fresh.System || stored.Suite != fresh.Suite || slices.ContainsFunc(stored.Evaluators, isGone)
}

// readOtherwise says how two imports differ in more than their notes, added evaluators and gradings, or returns "".
func readOtherwise(stored, fresh []*bundle.Run) string {
	if len(stored) != len(fresh) {
		return fmt.Sprintf("its files give %s, and the bundle has %d", model.Count(len(fresh), "run"), len(stored))
	}
	described := func(run model.Run) model.Run {
		run.Evaluators, run.Notes, run.Incomplete, run.Failures, run.Runner = nil, nil, nil, nil, ""
		return run
	}
	for i, was := range stored {
		switch now := fresh[i]; {
		case !was.HasSameRecords(now):
			return fmt.Sprintf("its files give other scores, traces or kept fields than run %s has", was.ID)
		case hasOtherVersions(was, now):
			return fmt.Sprintf("its files give another system, suite or evaluator than run %s has", was.ID)
		case !reflect.DeepEqual(described(*was.Run), described(*now.Run)):
			return fmt.Sprintf("its files give another description, such as a metric's range, than run %s has", was.ID)
		}
	}
	return ""
}

// overturnedBy judges again with fresh runs in place of the stored ones, and lists the results that no longer stand.
func (v *verifier) overturnedBy(fresh *bundle.Evidence) (problems []string, err error) {
	policy, checked := v.bundle.Policy, v.bundle.Judgment.Checked()
	stored, runs, imported := model.ByBlock(checked), v.bundle.Descriptions(), map[string]bool{}
	was := map[string]model.State{}
	for _, d := range model.Judge(policy, runs, checked).Decisions {
		was[d.ID] = d.State
	}
	for _, run := range fresh.Runs {
		if i := slices.IndexFunc(runs, func(other *model.Run) bool { return other.ID == run.ID }); i >= 0 {
			runs[i], imported[run.Importer] = run.Run, true
		}
	}
	// A checker may act on what is recorded now. It is asked again if the fresh runs are all that it needs.
	var again []model.CheckerBlock
	var kept []model.Decision
	for _, block := range policy.Checkers {
		lacksInput := slices.ContainsFunc(slices.Concat(block.Input, block.Also), func(address string) bool { return !imported[address] })
		if own := stored[block.Address()]; lacksInput || v.plan == nil && len(block.Files) > 0 || !v.replay.Replays(block, own) {
			kept = append(kept, own...)
		} else {
			again = append(again, block)
		}
	}
	redone, err := verify.Decide(v.Ctx, v.replay.Checkers, fresh, again, stored)
	if err != nil {
		return nil, err
	}
	for _, d := range model.Judge(policy, runs, append(kept, redone...)).Decisions {
		state, known := was[d.ID]
		if d.State == model.Pass || d.State == state || state == model.Fail || state == model.Error || !known && v.bundle.Judgment.Verdict == model.Failed {
			continue
		}
		problem := fmt.Sprintf("with all that this release reads in the files, decision %s is %s", d.ID, d.State)
		if reasons := slices.Concat(d.Overruled, d.Findings); len(reasons) > 0 {
			problem += fmt.Sprintf(": %.500s", reasons[0])
		}
		problems = append(problems, problem)
	}
	return problems, nil
}
