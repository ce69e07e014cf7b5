package importing

import (
	"context"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/verify"
)

// Assemble joins the parts and the policy in one file, for checkers to read. It makes the runs of derived parts
// now, step by step, since they name their inputs as those are sealed.
func Assemble(s *session.Session, plan *pipeline.Plan, parts []*Part) (*bundle.Evidence, error) {
	parts = slices.Clone(parts)
	var made []*Part
	defer func() {
		for _, p := range made {
			discard(p.Evidence)
		}
	}()
	steps, _ := plan.Policy.DerivingSteps() // the plan has no cycle
	for _, step := range steps {
		first := len(made)
		for i, p := range parts {
			if p.Failure == nil && slices.ContainsFunc(step, func(b model.ImporterBlock) bool { return b.Address() == p.Block.Address() }) {
				parts[i] = &Part{Block: p.Block}
				made = append(made, parts[i])
			}
		}
		if len(made) == first {
			continue
		}
		inputs, err := join(s, plan, parts)
		if err != nil {
			return nil, err
		}
		var deriving errgroup.Group
		deriving.SetLimit(2) // each importer already uses every core
		for _, p := range made[first:] {
			deriving.Go(func() error {
				deriver, err := Derivers{s, plan}.FindDeriver(p.Block.Type)
				if p.Failure = err; err == nil {
					p.Evidence, p.Failure = verify.Derive(s.Ctx, deriver, inputs, p.Block)
				}
				return s.Ctx.Err()
			})
		}
		err = deriving.Wait()
		if discard(inputs); err != nil {
			return nil, err
		}
	}
	return join(s, plan, parts)
}

func discard(evidence *bundle.Evidence) {
	if evidence != nil {
		evidence.Close()
		os.Remove(evidence.Path())
	}
}

// Derivers are the importers that take an input, each in a process of its own.
type Derivers struct {
	*session.Session
	Plan *pipeline.Plan // if nil, settings come from the policy alone
}

// FindDeriver never returns an importer that takes no input, as a bundle could name any.
func (d Derivers) FindDeriver(name string) (verify.Deriver, error) {
	plugin, err := d.Plugin(host.Importer, name)
	if err != nil {
		return nil, err
	}
	if !host.TakesInput(plugin.Spec) || d.Plan == nil && host.ReadsFiles(plugin.Spec) {
		return nil, fmt.Errorf("importer %q: %w", name, verify.ErrNoChecker)
	}
	return deriver{d, plugin}, nil
}

type deriver struct {
	Derivers
	plugin *session.Plugin
}

func (d deriver) Describe() verify.Description {
	description := host.DescribeChecker(d.plugin.Spec)
	description.Outside = d.plugin.Outside
	return description
}

func (d deriver) Derive(ctx context.Context, evidence *bundle.Evidence, block model.ImporterBlock, settings []byte) (_ *bundle.Evidence, err error) {
	if d.Plan != nil {
		if settings, err = d.Plan.PluginSettings(d.Plan.Block(host.Importer, block.Address()), true); err != nil {
			return nil, err
		}
	}
	settings = d.plugin.OwnSettings(settings)
	derived, err := d.call(ctx, evidence, block, settings)
	if err != nil {
		return nil, err
	}
	if d.plugin.Outside {
		if err := d.guard(ctx, evidence, derived, block, settings); err != nil {
			derived.Close()
			return nil, err
		}
	}
	return derived, nil
}

func (d deriver) call(ctx context.Context, evidence *bundle.Evidence, block model.ImporterBlock, settings []byte) (*bundle.Evidence, error) {
	progress, done := d.Track("deriving " + block.Address())
	defer done()
	path := d.Host.TempPath(d.Host.Scratch())
	if _, err := d.plugin.Import(ctx, block.Type, settings, host.Purpose{Inputs: evidence}, path, progress); err != nil {
		return nil, err
	}
	derived, err := bundle.OpenEvidence(path)
	if err != nil {
		return nil, fmt.Errorf("plugin %s wrote invalid evidence: %w", block.Type, err)
	}
	for _, run := range derived.Runs {
		d.plugin.RenderNotes(session.Pointers(run.Incomplete, run.Failures, run.Notes)...)
	}
	return derived, nil
}

var (
	inputLacksEvents = model.Define("derived.partial", "its importer reads events, and trace {trace} of {run} may lack some", "trace", "run")
	inputDoubted     = model.Define("derived.doubt", "its importer reads events, and those of {run} are in doubt", "run")
	inputWithheld    = model.Define("derived.withheld", "its importer reads events of {run}, from which {fields} were withheld; change keep or redact there, "+
		`or if it needs none of them, list what it does read in its block, as in reads_payload = ["tool"]`, "run", "fields")
)

// guard marks an outside importer's runs as incomplete if they may rest on events or fields that the input lacks.
func (d deriver) guard(ctx context.Context, evidence, derived *bundle.Evidence, block model.ImporterBlock, settings []byte) error {
	gaps := map[string][]model.Note{}
	inputs := evidence.RunsOf(block.Input...)
	for _, input := range inputs {
		found, err := gapsIn(input, session.PayloadRead(block.Settings))
		if err != nil {
			return err
		} else if len(found) > 0 {
			gaps[input.ID] = found
		}
	}
	if len(gaps) == 0 || d.derivesWithoutEvents(ctx, evidence, derived, block, settings) {
		return nil
	}
	for _, run := range derived.Runs {
		for _, input := range inputs {
			if ids := run.InputIDs(); len(ids) == 0 || slices.Contains(ids, input.ID) {
				run.Incomplete = append(run.Incomplete, gaps[input.ID]...)
			}
		}
	}
	return nil
}

// gapsIn lists what the events of a run lack. reads are the payload fields that matter, or nil for all.
func gapsIn(run *bundle.Run, reads []string) (gaps []model.Note, err error) {
	partial, err := run.FirstPartialTrace()
	if partial != "" {
		gaps = append(gaps, inputLacksEvents.With(partial, run.ID))
	}
	if run.Traces > 0 && slices.ContainsFunc(run.Notes, model.Note.LimitsRules) {
		gaps = append(gaps, inputDoubted.With(run.ID))
	}
	var hidden []string
	for _, withheld := range run.Withheld {
		hides := reads == nil
		for i := 0; i < len(reads) && !hides && err == nil; i++ {
			hides, err = session.Hides(run, withheld, reads[i])
		}
		if hides && run.Traces > 0 {
			hidden = append(hidden, withheld)
		}
	}
	if len(hidden) > 0 {
		gaps = append(gaps, inputWithheld.With(run.ID, model.List(hidden)))
	}
	return gaps, err
}

// derivesWithoutEvents reports whether a block gives the same runs when reading any event is an error, as one
// does that reads only scores.
func (d deriver) derivesWithoutEvents(ctx context.Context, evidence, derived *bundle.Evidence, block model.ImporterBlock, settings []byte) bool {
	blind, err := d.WithoutEvents(evidence)
	if err != nil {
		return false
	}
	defer discard(blind)
	again, err := d.call(ctx, blind, block, settings)
	defer discard(again)
	return err == nil && slices.EqualFunc(derived.Runs, again.Runs, (*bundle.Run).SameEvidence)
}
