package verifying

import (
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/internal/goreads"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/verify"
)

var (
	lacksEvents  = model.Define("outside.partial", "the checker passed, but it reads events, and this trace may lack some")
	readsHidden  = model.Define("outside.withheld", "the checker passed, but it reads {path}, and {withheld} was withheld from the evidence; change the importer's keep or redact", "path", "withheld")
	mayReadAny   = model.Define("outside.may_read_withheld", `the checker passed, but it reads events from which {fields} were withheld; if it needs none of them, list what it does read in its block, as in reads_payload = ["tool"]`, "fields")
	doubtsEvents = model.Define("outside.doubt", "the checker passed, but it reads events, and {why}", "why")
)

// A guard keeps an outside checker from passing on events that may be lacking, or on fields that are.
type guard struct {
	*session.Session
	checker  *session.Plugin
	evidence *bundle.Evidence
	blocks   []model.CheckerBlock
	tasks    []model.Task
	stored   map[string][]model.Decision
}

func (g *guard) overrule(decisions []model.Decision) error {
	runs, lacking := map[string]*bundle.Run{}, map[[2]string][]model.Finding{}
	for _, run := range g.evidence.Runs {
		runs[run.ID] = run
	}
	blind := map[[2]string]bool{}
	for _, d := range session.Pointers(decisions) {
		if d.State != model.Pass {
			continue
		}
		var findings []model.Finding
		for _, id := range d.Reads() {
			// model.Judge refuses a run that the checker was not given, and a pass on one that is not complete.
			run, key := runs[id], [2]string{d.Block, id}
			if run == nil || run.Traces == 0 || !run.Complete() {
				continue
			}
			if _, known := lacking[key]; !known {
				var err error
				if lacking[key], err = g.lacks(d, run); err != nil {
					return err
				}
			}
			findings = append(findings, lacking[key]...)
		}
		if len(findings) == 0 {
			continue
		}
		key := [2]string{d.Block, d.Run}
		if _, known := blind[key]; !known {
			// On a run of traces alone, a program may have read them and ignored the error.
			mayBe := !g.checker.Outside || len(runs[d.Run].Metrics) > 0
			blind[key] = mayBe && g.decidesWithoutEvents(d, decisions)
		}
		if !blind[key] {
			d.State, d.Findings = model.Insufficient, append(findings, d.Findings...)
		}
	}
	return nil
}

// lacks returns why a run cannot support a pass that rests on its events.
func (g *guard) lacks(d *model.Decision, run *bundle.Run) (findings []model.Finding, err error) {
	partial, err := run.FirstPartialTrace()
	if err != nil {
		return nil, err
	} else if partial != "" {
		findings = append(findings, model.Finding{Note: lacksEvents.With(), Trace: partial})
	}
	for _, note := range run.Notes {
		if note.LimitsRules() {
			findings = append(findings, model.Finding{Note: doubtsEvents.With(note)})
		}
	}
	if len(run.Withheld) == 0 {
		return findings, nil
	}
	paths, known := g.reads(d.Block)
	// The first release let such a pass stand, and nothing shows that it was wrong.
	stands := slices.ContainsFunc(g.stored[d.Block], func(was model.Decision) bool { return was.Run == d.Run && was.State == model.Pass })
	if !known && !stands {
		findings = append(findings, model.Finding{Note: mayReadAny.With(model.List(run.Withheld))})
	}
	for _, path := range paths {
		for _, withheld := range run.Withheld {
			hidden, err := session.Hides(run, withheld, path)
			if err != nil {
				return nil, err
			} else if hidden {
				return append(findings, model.Finding{Note: readsHidden.With(path, withheld)}), nil
			}
		}
	}
	return findings, nil
}

// reads returns the payload fields that a block reads, if it says so or its pinned Go source shows them.
func (g *guard) reads(address string) (paths []string, known bool) {
	block := g.blocks[slices.IndexFunc(g.blocks, func(b model.CheckerBlock) bool { return b.Address() == address })]
	if paths = session.PayloadRead(block.Settings); paths != nil {
		return paths, true
	}
	if g.Project == nil {
		return nil, false
	}
	var files []string
	for _, file := range block.Code {
		files = append(files, file.Path)
	}
	return goreads.Fields(g.Project.Dir, files)
}

// decidesWithoutEvents reports whether a block makes the same decisions on a run when reading any
// event is an error, as one does that reads only scores. That shows whatever the plugin was built with.
func (g *guard) decidesWithoutEvents(d *model.Decision, all []model.Decision) bool {
	evidence, err := g.WithoutEvents(g.evidence)
	if err != nil {
		return false
	}
	defer evidence.Close()
	task := g.tasks[slices.IndexFunc(g.tasks, func(t model.Task) bool { return t.Address == d.Block })]
	again, err := g.checker.Check(g.Ctx, g.checker.Spec.Name, []model.Task{task}, evidence, func(int64) {})
	others := func(other model.Decision) bool { return other.Block != d.Block || other.Run != d.Run }
	return err == nil && slices.EqualFunc(slices.DeleteFunc(slices.Clone(all), others), slices.DeleteFunc(again, others), verify.SameDecision)
}
