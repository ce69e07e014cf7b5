package check

import (
	"cmp"
	"context"
	"fmt"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/internal/setting"
	"github.com/evpipe/evpipe/core/model"
)

// A Checker decides whether runs meet a rule. S is its settings, beside input,
// system, suite, judge, code and for_each, which evpipe handles.
//
// Verification makes every decision again, so the same settings and evidence
// must give the same decisions: no clock, file, map order or thread order.
// evpipe itself keeps a decision on an incomplete run from passing, and one that
// reads events where some may be lacking or a field that it may read was withheld.
type Checker[S any] struct {
	About
	// Revision goes up whenever the checker would decide old evidence otherwise.
	Revision int
	// RunsCode must be set if checking starts the project's programs. Such a
	// checker is replayed only from a pipeline, never from a bundle.
	RunsCode bool
	// Check is called once for each run, with every block that is to decide it,
	// so that one pass over the run can serve them all. An error becomes every
	// block's decision; for one block alone, decide the state Error.
	Check func(ctx context.Context, run *Run, blocks []*Block[S]) error
}

// A Block is one rule in the pipeline, about to decide one run.
type Block[S any] struct {
	Address  string
	Settings S
	// Runs are all the runs that the block decides, the present one included.
	Runs []*Run
	// System and Suite are what the block narrowed its input to, or "".
	System, Suite string
	// Revision is the checker's own, or the earlier one that decided a bundle
	// now being verified. That bundle verifies only if the decisions are the
	// same, so add no detail to them that this revision did not give.
	Revision int

	evidence  *bundle.Evidence
	decisions []Decision
}

// Decide records the block's decision on the run, or on one slice of it.
func (b *Block[S]) Decide(d Decision) { b.decisions = append(b.decisions, d) }

// RunsOf returns the runs of the importers in a setting. List any that a
// decision reads in its Also.
func (b *Block[S]) RunsOf(input Input) []*Run {
	return b.evidence.RunsOf(input...)
}

// ReadFile returns the content of one of a setting's [DataFiles].
func (b *Block[S]) ReadFile(file model.Source) ([]byte, error) { return b.evidence.DataFile(file) }

// A Task is a [Block] whose settings are still JSON.
type Task = model.Task

// Component makes a Checker a [Plugin].
func (p Checker[S]) Component() Component {
	c := NewComponent[S]("checker", p.About)
	c.Revision, c.RunsCode, c.Check = p.Revision, p.RunsCode, p.checkAll
	return c
}

func (p Checker[S]) checkAll(ctx context.Context, evidence *bundle.Evidence, tasks []Task, emit func(Decision) error) error {
	runs := map[string]*Run{}
	for _, run := range evidence.Runs {
		runs[run.ID] = run
	}
	blocksOf := map[*Run][]*Block[S]{}
	for _, given := range tasks {
		block := &Block[S]{Address: given.Address, System: given.System, Suite: given.Suite, evidence: evidence}
		block.Revision = min(cmp.Or(given.Revision, p.Revision), p.Revision)
		var err error
		if block.Settings, err = setting.Decode[S](given.Settings); err != nil {
			return fmt.Errorf("%s: %w", given.Address, err)
		}
		for _, id := range given.Runs {
			block.Runs = append(block.Runs, runs[id])
			blocksOf[runs[id]] = append(blocksOf[runs[id]], block)
		}
	}
	for _, run := range evidence.Runs {
		if blocks := blocksOf[run]; len(blocks) > 0 {
			if err := p.checkRun(ctx, run, blocks, emit); err != nil {
				return err
			}
		}
	}
	return nil
}

var cannotDecide = model.Define("checker.error", "{problem}", "problem")

func (p Checker[S]) checkRun(ctx context.Context, run *Run, blocks []*Block[S], emit func(Decision) error) error {
	failure := p.Check(ctx, run, blocks)
	failure = cmp.Or(run.Evidence().Damage(), failure)
	if bundle.IsInvalid(failure) {
		return failure
	}
	for _, block := range blocks {
		if failure != nil {
			// What was decided before the error may be only some of the slices.
			block.decisions = []Decision{model.Errored(cannotDecide.With(failure))}
		}
		for _, d := range block.decisions {
			d.Block, d.Run = block.Address, run.ID
			if err := emit(d); err != nil {
				return err
			}
		}
		block.decisions = nil
	}
	return nil
}
