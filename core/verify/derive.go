package verify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/outcome"
)

// Derivers finds, by the type of their blocks, the importers that make runs from other runs.
type Derivers interface {
	// FindDeriver returns ErrNoChecker, perhaps wrapped, if there is none of that name.
	FindDeriver(name string) (Deriver, error)
}

// A Deriver is an importer that takes other importers as its input, in this process or in another.
type Deriver interface {
	Describe() Description
	// Derive returns the runs as the importer wrote them. The settings are the block's, less those that evpipe handles.
	Derive(ctx context.Context, evidence *bundle.Evidence, block model.ImporterBlock, settings []byte) (*bundle.Evidence, error)
}

// Derive makes a block's runs from evidence that holds its inputs and the policy, and describes them as a bundle
// stores them. A run and its verification both call it. The caller closes the result.
func Derive(ctx context.Context, deriver Deriver, evidence *bundle.Evidence, block model.ImporterBlock) (*bundle.Evidence, error) {
	inputs := evidence.RunsOf(block.Input...)
	if i := slices.IndexFunc(inputs, func(run *bundle.Run) bool { return run.Error != nil }); i >= 0 {
		return nil, fmt.Errorf("its input %s could not be read", inputs[i].Importer)
	}
	var own map[string]json.RawMessage
	if err := json.Unmarshal(block.Settings, &own); err != nil {
		return nil, err
	}
	delete(own, model.AcceptFailures)
	delete(own, model.AcceptSubset)
	settings, err := json.Marshal(own)
	if err != nil {
		return nil, err
	}
	derived, err := deriver.Derive(ctx, evidence, block, settings)
	if err != nil {
		return nil, err
	}
	if err := describe(derived, inputs, block, deriver.Describe()); err != nil {
		derived.Close()
		return nil, err
	}
	return derived, nil
}

// describe sets all that is not the importer's to choose.
func describe(derived *bundle.Evidence, inputs []*bundle.Run, block model.ImporterBlock, importer Description) error {
	if len(derived.Runs) == 0 || len(inputs) == 0 {
		return errors.New("its input gives no run")
	}
	byID, digests := map[string]*model.Run{}, map[string]string{}
	for _, input := range inputs {
		byID[input.ID], digests[input.ID] = input.Run, input.Digest()
	}
	for _, run := range derived.Runs {
		if len(run.InputIDs()) == 0 { // so it may rest on any
			run.Derived = new(model.Derivation)
			for _, input := range inputs {
				run.Derived.From = append(run.Derived.From, model.RunDigest{ID: input.ID})
			}
		}
		var from []*model.Run
		for i, id := range run.InputIDs() {
			if byID[id] == nil {
				return fmt.Errorf("it read run %.200s, which is not of its input", id)
			}
			from, run.Derived.From[i].Digest = append(from, byID[id]), digests[id]
		}
		run.Derived.Settings, run.Derived.Revision = canon.Digest(block.Settings), importer.Revision
		if block.Type != model.DeriveImporter {
			run.Derived.Metrics, run.Derived.EveryCase = metricsOf(from), false
		}
		run.Sources, run.ExpectedCases, run.Error = nil, block.ExpectCases, nil
		run.Inherit(from)
		if err := run.CheckCaseCount(); err != nil {
			return err
		}
		run.NoteFaults()
	}
	block.NameRuns(derived.Descriptions())
	return nil
}

func metricsOf(runs []*model.Run) (names []string) {
	for _, run := range runs {
		names = append(names, run.MetricNames()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// deriveAgain holds each derived run to what its inputs give now. The policy says which runs those are, so a run
// cannot escape by what it says of itself.
func (v *verifier) deriveAgain(ctx context.Context) (vouched []string, err error) {
	var unsettled []string
	for _, block := range v.bundle.Policy.Importers {
		if !block.IsDerived() {
			// In format 1 the name was free, so there it is an outside importer's.
			if block.Type == model.DeriveImporter && v.Policy == nil && v.bundle.Format() > 1 {
				return nil, Failed("importer %s names no input, so its scores cannot be derived again", block.Address())
			}
			continue
		}
		stored := v.bundle.RunsOf(block.Address())
		if len(stored) == 1 && stored[0].Error != nil { // it can only give FAILED, and no rule decides on it
			continue
		}
		deriver, obstacle, err := v.deriverOf(block)
		switch {
		case err != nil:
			return nil, err
		case obstacle != "" && v.pins.Key != "":
			vouched = append(vouched, "importer."+block.Address())
			continue
		case obstacle != "":
			unsettled = append(unsettled, fmt.Sprintf("run %s was not derived again: it %s", stored[0].ID, obstacle))
			continue
		}
		problem := compareDerived(ctx, deriver, v.bundle.Evidence, block, stored)
		if problem == nil {
			continue
		}
		now := deriver.Describe()
		if was := stored[0].Derived; was == nil || was.Revision == now.Revision || now.Outside {
			return nil, Failed("%v", problem)
		}
		unsettled = append(unsettled, fmt.Sprintf(
			"%v. It was made by revision %d of importer %q, and this is revision %d; run `evpipe verify %s` with the release that made it",
			problem, stored[0].Derived.Revision, block.Type, now.Revision, v.Name))
	}
	if len(unsettled) > 0 {
		return vouched, &Refusal{outcome.Incomplete, unsettled}
	}
	return vouched, nil
}

// deriverOf returns a block's importer, or why it cannot be called here. Without a pipeline, only a built-in one
// that runs no code ever is.
func (v *verifier) deriverOf(block model.ImporterBlock) (_ Deriver, obstacle string, err error) {
	if v.Policy == nil && len(block.Code) > 0 {
		return nil, fmt.Sprintf("needs the project's importer %q; settle it with `evpipe verify %s --pipeline pipeline.hcl`, or take the signer's word with --key",
			block.Type, v.Name), nil
	}
	var deriver Deriver
	if err = ErrNoChecker; v.Derivers != nil {
		deriver, err = v.Derivers.FindDeriver(block.Type)
	}
	if errors.Is(err, ErrNoChecker) {
		return nil, fmt.Sprintf("needs an importer %q that takes an input, which this evpipe lacks; run `evpipe verify %s` with a newer release", block.Type, v.Name), nil
	}
	if err == nil && v.Policy == nil && deriver.Describe().RunsCode(block.Settings) {
		return nil, "", Failed("importer %s runs code, and the policy pins none", block.Address())
	}
	return deriver, "", err
}

// compareDerived describes the first way in which a block's stored runs differ from those that it gives now.
func compareDerived(ctx context.Context, deriver Deriver, evidence *bundle.Evidence, block model.ImporterBlock, stored []*bundle.Run) error {
	fresh, err := Derive(ctx, deriver, evidence, block)
	if err != nil {
		return fmt.Errorf("importer %s cannot derive its runs again: %.2000w", block.Address(), err)
	}
	defer fresh.Close()
	if len(fresh.Runs) != len(stored) {
		return fmt.Errorf("importer %s has %s, and deriving again gives %d", block.Address(), model.Count(len(stored), "run"), len(fresh.Runs))
	}
	for i, was := range stored {
		now := fresh.Runs[i]
		if !was.SameEvidence(now) {
			return fmt.Errorf("run %s has other scores or traces than deriving it again gives", was.ID)
		}
		if was.Derived != nil {
			now.Derived.Revision = was.Derived.Revision
		}
		x, errX := canon.Marshal(was.Run)
		y, errY := canon.Marshal(now.Run)
		if errX != nil || errY != nil || !bytes.Equal(x, y) {
			return fmt.Errorf("run %s has other inputs, gaps or scales than deriving it again gives", was.ID)
		}
	}
	return nil
}
