package gitgate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/ingest/events"
	"github.com/evpipe/evpipe/core/internal/importing"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/internal/verifying"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/verify"
	"github.com/evpipe/evpipe/core/x/lazy"
	"github.com/evpipe/evpipe/core/x/ordered"
)

var commitID = lazy.Regexp(`^(?i)([0-9a-f]{40}|[0-9a-f]{64})$`)

// New checks the gate's options. It comes before any plugin is
// started, so that a trusted stage in the wrong checkout runs none of its code.
func New(s *session.Session, p *pipeline.Pipeline, options api.GateOptions) (*Gate, error) {
	g := &Gate{Session: s, options: options}
	switch {
	case options.Evidence != "" && options.Commit == "":
		return nil, errors.New("--evidence needs --commit SHA, the commit that it must be from")
	case options.Commit != "" && !commitID().MatchString(options.Commit):
		return nil, errors.New("--commit takes a commit's full id, as `git rev-parse` prints it")
	case options.Evidence == "" || options.Base == "":
		return g, nil
	}
	head, err := g.openRepository(p.Dir)
	if err != nil {
		return nil, err
	}
	base, err := g.resolve("--base", options.Base)
	if err == nil && base != head {
		err = fmt.Errorf("with --evidence the rules must be the base's, and the working tree is at %s, not at %s; check that out", head, options.Base)
	}
	return g, err
}

// takeEvidence stands in for the importers, with the runs of a file that untrusted code made.
func (g *Gate) takeEvidence() ([]*importing.Part, error) {
	file, err := bundle.OpenUntrusted(g.options.Evidence)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no evidence file %s; the first stage writes it with `evpipe run --out FILE`", g.options.Evidence)
	} else if err != nil {
		return nil, asRefusal(err)
	}
	if err := g.checkEvidence(file); err != nil {
		file.Close()
		return nil, err
	}
	if !slices.ContainsFunc(g.plan.Policy.Importers, func(b model.ImporterBlock) bool { return b.BaselineName() == "" && !b.IsDerived() }) {
		defer file.Close() // no part takes it over
	}
	var parts []*importing.Part
	for _, block := range g.plan.Policy.Importers {
		if block.IsDerived() { // by this pipeline's settings, whatever the file has
			parts = append(parts, &importing.Part{Block: block})
			continue
		}
		// A named baseline is among the rules, so it comes from this checkout. The file's copy may be old or false.
		if block.BaselineName() != "" {
			ours, err := importing.All(g.Session, g.plan, []model.ImporterBlock{block}, importing.ForRules(&g.plan.Policy), verifying.InputVerifier(g.Session))
			if parts = append(parts, ours...); err != nil {
				return parts, err
			}
			continue
		}
		own := *file.Evidence // the parts share one open file
		own.Runs = importing.RunsOf(file.Evidence, block)
		failure := cmp.Or(checkRuns(block, file, own.Runs), g.checkCurrent(own.Runs))
		parts = append(parts, &importing.Part{Block: block, Evidence: &own, Failure: failure})
	}
	return parts, nil
}

// checkCurrent refuses runs that were read from an older version of a protected file, such as a baseline.
func (g *Gate) checkCurrent(runs []*bundle.Run) error {
	if len(g.outdated) == 0 {
		return nil
	}
	for _, run := range runs {
		for _, source := range run.Sources {
			name, _ := g.repo.Name(pipeline.RealPath(filepath.Join(g.plan.Dir, filepath.FromSlash(source.Path))))
			if slices.Contains(g.outdated, name) {
				return fmt.Errorf("the evidence was read from %s, which is protected and has since changed on the base; bring the branch up to date", name)
			}
		}
	}
	return nil
}

func asRefusal(err error) error {
	if bundle.IsInvalid(err) {
		return verify.Failed("%v", err)
	}
	return err
}

// checkEvidence checks that the file is from the commit and whole, and records its provenance.
func (g *Gate) checkEvidence(file *bundle.Untrusted) error {
	claim := file.Provenance
	switch {
	case claim.Commit == "":
		return verify.Failed("it records no commit; give the first stage's pipeline a gate block, or its run --commit SHA")
	case !strings.EqualFold(claim.Commit, g.options.Commit):
		return verify.Failed("it is from commit %.64s, not from %s", claim.Commit, g.options.Commit)
	case claim.Tree != model.CleanTree && claim.Tree != model.UntrackedTree:
		return verify.Failed("it is not from commit %s alone: tracked files were modified before it was made", claim.Commit)
	}
	if _, err := g.Audit(file.Evidence); err != nil {
		return asRefusal(err)
	}
	*g.seen = model.Provenance{Commit: strings.ToLower(claim.Commit), Tree: claim.Tree, Untrusted: file.Digest()}
	g.seen.Changed, g.seen.Drifted, g.seen.Uncommitted = firstPaths(claim.Changed), firstPaths(claim.Drifted), firstPaths(claim.Uncommitted)
	if g.plan.Gate != nil && g.plan.Gate.Clean {
		g.seen.Unclean = firstPaths(claim.Unclean)
	}
	g.digests = g.snapshot()
	if g.repo == nil {
		return nil
	}
	if err := g.compareCommit(); err != nil {
		return err
	}
	return g.checkProtect()
}

// compareCommit finds the protected paths that the commit would change if it were merged. It checks nothing out.
func (g *Gate) compareCommit() (err error) {
	if g.seen.Base, err = g.resolve("--base", g.options.Base); err != nil {
		return err
	}
	if _, err := g.resolve("--commit", g.seen.Commit); err != nil {
		return err
	}
	fork, err := g.repo.MergeBase(g.Ctx, g.seen.Base, g.seen.Commit)
	if err != nil {
		return fmt.Errorf("the commit and the base share no history here; fetch all of it (%w)", err)
	}
	proposed, err := g.repo.Differences(g.Ctx, fork, g.seen.Commit)
	if err != nil {
		return err
	}
	since, err := g.repo.Differences(g.Ctx, fork, g.seen.Base)
	if err != nil {
		return err
	}
	g.outdated = g.protected(since)
	tree, err := g.repo.Tree(g.Ctx)
	if err != nil {
		return err
	}
	local, err := g.differingFromBase(tree)
	if len(local) > 0 {
		return fmt.Errorf("with --evidence the rules must be the base's, and the working tree has changes to %s", model.List(firstPaths(local)))
	}
	differing := g.protected(proposed)
	g.describeChanges(differing, fork, g.seen.Commit)
	g.seen.Differing = firstPaths(differing)
	return err
}

// checkRuns holds an importer's runs to the trusted pipeline's block, and returns why they cannot be used.
func checkRuns(block model.ImporterBlock, file *bundle.Untrusted, runs []*bundle.Run) error {
	i := slices.IndexFunc(file.Importers, func(theirs model.ImporterBlock) bool { return theirs.Address() == block.Address() })
	if i < 0 {
		return errors.New("the evidence has no run of this importer")
	}
	name := differingSetting(block.Settings, file.Importers[i].Settings)
	if !reflect.DeepEqual(block.Ties, file.Importers[i].Ties) {
		name = "system, suite or evaluator"
	}
	if name != "" {
		return fmt.Errorf("the evidence was made with another %s than this pipeline sets; bring the branch up to date, and give both stages the same --var", name)
	}
	var settings struct {
		Redact []string `json:"redact"`
	}
	_ = json.Unmarshal(block.Settings, &settings) // an outside importer may mean something else by the name
	for _, run := range runs {
		if run.Error != nil {
			return errors.New(run.Error.String())
		}
		// A waiver knows a run by its id, so one must not pass for another importer's.
		if rest, own := strings.CutPrefix(run.ID, block.Address()); !own || rest != "" && rest[0] != ':' && rest[0] != '#' {
			return errors.New("the evidence has a run that is not named after its importer")
		}
		if run.ExpectedCases = block.ExpectCases; run.Basis != model.Computed {
			run.Basis = model.Imported
		}
		run.Incomplete = slices.DeleteFunc(run.Incomplete, func(why model.Note) bool { return why.Code == model.WrongCount.Code })
		if err := run.CheckCaseCount(); err != nil {
			return err
		}
		if err := checkRedaction(run, settings.Redact); err != nil {
			return err
		}
	}
	return nil
}

// differingSetting names a setting on which two blocks differ, or returns "".
func differingSetting(ours, theirs []byte) string {
	for _, settings := range [][]byte{ours, theirs} {
		for key := range canon.Members(settings) {
			if name := canon.Unquote(key); !bytes.Equal(canon.Member(ours, name), canon.Member(theirs, name)) {
				return fmt.Sprintf("%.64q", name)
			}
		}
	}
	return ""
}

// checkRedaction looks at the events themselves, since the file's word on its settings may be false.
func checkRedaction(run *bundle.Run, names []string) error {
	redaction, err := events.NewRedaction(names)
	if redaction == nil {
		return err
	}
	for _, name := range names {
		if name = strings.TrimSuffix(name, "?"); !slices.Contains(run.Withheld, name) {
			run.Withheld = append(run.Withheld, name)
		}
	}
	return ordered.Map(run.TraceParts(), func(part bundle.TracePart) (none struct{}, err error) {
		var redacted []byte
		return none, part.Visit(bundle.TraceVisitor{Event: func(_ *model.Trace, _ int, event model.Event) (err error) {
			if redacted, err = redaction.Append(redacted[:0], event.Payload()); err == nil && len(redacted) != len(event.Payload()) {
				return errors.New("the evidence holds a field that this pipeline redacts, so none of it was taken")
			}
			return err
		}})
	}, func(struct{}) error { return nil })
}
