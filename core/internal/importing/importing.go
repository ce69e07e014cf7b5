// Package importing runs a pipeline's importers, and joins their runs into the evidence that checkers read.
package importing

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/model"
)

// A Part is what one importer block gave: runs, or the reason for none.
type Part struct {
	Block    model.ImporterBlock
	Evidence *bundle.Evidence
	Failure  error
	Fields   []model.Field // of a preview
	// IsTrusted says that evpipe's own code wrote every byte of the evidence, which was checked as it was written.
	IsTrusted bool
	// IsSpare says that nothing will open the evidence's file again, and that each result of Assemble is closed before
	// the next call. Assemble may then write into that file.
	IsSpare bool

	files []*bundle.Evidence // that its runs are in, if there are several
}

// All runs each importer block. One that fails gives a part that says so, and a derived one an empty part,
// which Assemble fills.
func All(s *session.Session, plan *pipeline.Plan, blocks []model.ImporterBlock, purposeOf func(address string) host.Purpose, verify pipeline.BundleVerifier) ([]*Part, error) {
	parts := make([]*Part, len(blocks))
	var importing errgroup.Group
	var atPath sync.Mutex // two programs may write to one path
	importing.SetLimit(2) // each importer already uses every core
	for i, block := range blocks {
		if parts[i] = (&Part{Block: block}); block.IsDerived() {
			continue
		}
		importing.Go(func() error {
			if plan.CommandOf(plan.Block(host.Importer, block.Address())).Path != nil {
				atPath.Lock()
				defer atPath.Unlock()
			}
			parts[i].Failure = importPart(s, plan, parts[i], purposeOf(block.Address()), verify)
			return nil
		})
	}
	return parts, cmp.Or(importing.Wait(), s.Ctx.Err())
}

// CloseParts closes the parts' evidence files.
func CloseParts(parts []*Part) {
	for _, p := range parts {
		if p.Evidence != nil {
			p.Evidence.Close()
		}
		for _, file := range p.files {
			file.Close()
		}
	}
}

// Join adds the runs of another part, and takes over its files. Runs that are alike are numbered in that order.
func (p *Part) Join(other *Part) {
	if other.Evidence == nil {
		return
	}
	p.IsTrusted = p.IsTrusted && other.IsTrusted
	if p.Evidence == nil {
		p.Evidence, p.files = other.Evidence, other.files
		return
	}
	joined := *p.Evidence
	joined.Runs = slices.Concat(p.Evidence.Runs, other.Evidence.Runs)
	p.Evidence, p.files = &joined, append(append(p.files, other.Evidence), other.files...)
	nameRuns(p.Block.Address(), joined.Descriptions())
}

// readableBy adds to verifying a bundle that an outside importer must be able to read its format.
func readableBy(plugin *session.Plugin, verify pipeline.BundleVerifier) pipeline.BundleVerifier {
	if verify == nil || !plugin.Outside {
		return verify
	}
	return func(f pipeline.File, keyFile string) (string, error) {
		digest, err := verify(f, keyFile)
		if err != nil || digest == "" {
			return digest, err
		}
		evidence, err := bundle.OpenEvidence(f.Path)
		if err != nil {
			return "", err
		}
		defer evidence.Close()
		return digest, plugin.CheckFormat(evidence.Format())
	}
}

func importPart(s *session.Session, plan *pipeline.Plan, p *Part, purpose host.Purpose, verify pipeline.BundleVerifier) error {
	b := plan.Block(host.Importer, p.Block.Address())
	progress, done := s.Track("importing " + b.Address())
	defer done()
	plugin, err := s.Plugin(host.Importer, b.Type)
	if err != nil {
		return err
	}
	settings, err := plan.ImporterSettings(b, readableBy(plugin, verify))
	if errors.Is(err, ErrNoBundle) {
		return nameRightImporter(s, plan, b, err)
	} else if err != nil {
		return err
	}
	if settings, err = withCandidates(p.Block, settings, purpose.Candidates); err != nil {
		return err
	}
	versions, err := versionsOf(plan, p.Block.Ties)
	if err != nil {
		return err
	}
	path := s.Host.TempPath(s.Host.Scratch())
	if b.Type == pipeline.CommandImporter {
		purpose.Reports = s.Host.TempPath(s.Host.Scratch())
		defer os.RemoveAll(purpose.Reports)
	}
	if p.Fields, err = plugin.Import(s.Ctx, b.Type, settings, purpose, path, progress); err != nil {
		if _, broke := errors.AsType[*host.Error](err); broke {
			return err
		}
		return nameRightImporter(s, plan, b, err)
	}
	if p.Evidence, err = bundle.OpenEvidence(path); err != nil {
		return fmt.Errorf("plugin %s wrote invalid evidence: %w", b.Type, err)
	}
	p.IsTrusted = !plugin.Outside && !plugin.Spec.RunsCode && b.Type != BundleImporter
	if len(p.Evidence.Runs) == 0 {
		return nameRightImporter(s, plan, b, errors.New("its files hold no run"))
	}
	if purpose.Reports != "" {
		if err := addReports(s, plan, p, purpose); err != nil {
			return err
		}
	}
	for _, run := range p.Evidence.Runs {
		plugin.RenderNotes(session.Pointers(run.Incomplete, run.Failures, run.Notes)...)
	}
	if b.Shards > 0 {
		if err := mergeShards(s, p, b.Shards, settings); err != nil {
			return err
		}
	}
	nameRuns(b.Address(), p.Evidence.Descriptions())
	versions.apply(p.Evidence.Descriptions())
	for _, run := range p.Evidence.Runs {
		run.Importer, run.ExpectedCases, run.Error, run.Derived = b.Address(), p.Block.ExpectCases, nil, nil
		if run.Basis != model.Computed {
			run.Basis = model.Imported // no importer's word makes a run signed
		}
		if err := run.CheckCaseCount(); err != nil {
			return err
		}
		if plugin.Spec.RunsCode {
			if err := refuseCredentials(run, plan.Credentials); err != nil {
				return err
			}
		}
	}
	return nil
}

// refuseCredentials keeps a key that a program was handed, and recorded, out of the bundle.
func refuseCredentials(run *bundle.Run, credentials map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(credentials)) {
		if found, err := run.Holds(credentials[name]); err != nil {
			return err
		} else if found {
			return fmt.Errorf("the program recorded the value of %s, so none of its evidence was taken; stop recording it, or name that field in redact", name)
		}
	}
	return nil
}

// nameRuns gives each run the block's address, then only as much of its
// system, suite and file as tells it from the others.
func nameRuns(address string, runs []*model.Run) {
	labels := []func(*model.Run) string{
		func(r *model.Run) string { return r.System.Name },
		func(r *model.Run) string { return r.Suite.Name },
		func(r *model.Run) string {
			if len(r.Sources) == 0 {
				return ""
			}
			return r.Sources[0].Path[strings.LastIndex(r.Sources[0].Path, "/")+1:]
		},
	}
	for _, run := range runs {
		run.ID = address
	}
	for _, label := range labels {
		if !splitsAnyID(runs, label) {
			continue
		}
		for _, run := range runs {
			if text := label(run); text != "" {
				run.ID += ":" + strings.ReplaceAll(text, "/", "_")
			}
		}
	}
	taken, repeats := map[string]bool{}, map[string]int{}
	for _, run := range runs {
		for base := run.ID; taken[run.ID]; run.ID = base + "#" + strconv.Itoa(repeats[base]+1) {
			repeats[base]++
		}
		taken[run.ID] = true
	}
}

// splitsAnyID reports whether two runs of one id have different labels.
func splitsAnyID(runs []*model.Run, label func(*model.Run) string) bool {
	first := map[string]string{}
	return slices.ContainsFunc(runs, func(run *model.Run) bool {
		other, seen := first[run.ID]
		first[run.ID] = label(run)
		return seen && other != label(run)
	})
}

// join writes the policy, and the parts that have runs so far.
func join(s *session.Session, plan *pipeline.Plan, parts []*Part) (*bundle.Evidence, error) {
	w, path, finish, err := startJoined(s, parts)
	if err != nil {
		return nil, err
	}
	for _, p := range parts {
		if address := p.Block.Address(); p.Failure != nil {
			broken := &model.Run{ID: address, Importer: address, Basis: model.Imported, ExpectedCases: p.Block.ExpectCases}
			broken.Error = new(s.ErrorNote(p.Failure))
			w.AddRun(broken, nil)
			continue
		} else if p.Evidence == nil {
			continue
		}
		for _, run := range p.Evidence.Runs {
			if plan.Path != CommandLine { // a command asks only its own question
				run.NoteFaults()
			}
			w.AddRun(run.Run, run)
		}
	}
	w.AddPolicy(&plan.Policy, plan.DataFiles)
	if err := errors.Join(w.Close(), finish()); err != nil {
		return nil, fmt.Errorf("cannot write the evidence: %w", err)
	}
	return bundle.OpenEvidence(path)
}

// startJoined returns the Writer for join, the path of its file, and a function to call after the Writer's Close.
// It continues the file of the largest spare part, as a copy of that would take a fifth of a large run's time.
func startJoined(s *session.Session, parts []*Part) (w *bundle.Writer, path string, finish func() error, err error) {
	var largest *bundle.Evidence
	var index, runs int
	for _, p := range parts {
		if p.Failure != nil {
			runs++
		} else if e := p.Evidence; e != nil {
			if p.IsSpare && p.IsTrusted && e.CanExtend() && (largest == nil || e.Zip().Size() > largest.Zip().Size()) {
				largest, index = e, runs
			}
			runs += len(e.Runs)
		}
	}
	path = s.Host.TempPath(s.Host.Scratch())
	if largest == nil {
		file, err := os.Create(path)
		return bundle.NewWriter(file), path, file.Close, err
	}
	link, err := s.StageLink(largest.Path(), path)
	if err != nil {
		return nil, "", nil, err
	}
	return largest.Extend(link.Temp, index), link.Temp, func() error { return nil }, nil
}

// CommandLine stands for the file of a pipeline that a command composes itself.
const CommandLine = "(the command line)"

// RunsOf returns the runs that came from one importer block.
func RunsOf(evidence *bundle.Evidence, block model.ImporterBlock) []*bundle.Run {
	return evidence.RunsOf(block.Address())
}

// BundleImporter reads evpipe's own bundles.
const BundleImporter = "bundle"

// PlanComposed plans a pipeline that a command wrote itself. The user never saw
// its text, so a fault is told without file, line or snippet.
func PlanComposed(s *session.Session, path string, text []byte) (*pipeline.Plan, error) {
	var plan *pipeline.Plan
	p, err := pipeline.Parse(path, text, nil)
	if err == nil {
		plan, err = s.Plan(p, session.Scope{})
	}
	if faults, ok := errors.AsType[*pipeline.Error](err); ok {
		return nil, fmt.Errorf("%s: %s", faults.Problems[0].Summary, faults.Problems[0].Detail)
	}
	return plan, err
}
