package derive

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/internal/setting"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/verify"
)

// Revision goes up whenever old evidence and settings would give other runs.
const Revision = 1

// Runs writes the runs that valid settings make of the input's. newRun starts one that comes from some of those.
func Runs(ctx context.Context, s *Settings, input []*bundle.Run, newRun func(from ...*bundle.Run) *bundle.RunWriter) error {
	how := s.sources()[0]
	groups, err := s.group(input)
	if err != nil {
		return err
	}
	for _, runs := range groups {
		j := &job{Settings: s, run: runs[0], runs: runs, out: newRun(runs...), described: map[string]model.Metric{}}
		if slices.ContainsFunc(runs, func(run *bundle.Run) bool { return run.AwaitsPromotion() }) {
			continue // the derived run is as empty and incomplete as its input, so a first run can be promoted
		}
		if err = how.score(ctx, j); err == nil {
			err = j.finish(ctx)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", runs[0].ID, err)
		}
		j.out.Flush()
	}
	return nil
}

// group returns the runs that make each derived run. That is each run by itself, unless value reads metrics that
// no one run has: then it is a run of each importer, those that are about the same attempts.
func (s *Settings) group(input []*bundle.Run) (groups [][]*bundle.Run, err error) {
	needed := readsOf(s.Value, s.Where).scores
	hasAll := func(run *bundle.Run) bool {
		return !slices.ContainsFunc(needed, func(name string) bool { _, has := run.Metric(name); return !has })
	}
	if _, onCases := s.sources()[0].(values); !onCases || len(s.Input) == 1 || slices.ContainsFunc(input, hasAll) {
		return slices.Collect(slices.Chunk(input, 1)), nil
	}
	byImporter := map[string][]*bundle.Run{}
	for _, run := range input {
		byImporter[run.Importer] = append(byImporter[run.Importer], run)
	}
	used := map[*bundle.Run]bool{}
	for _, first := range byImporter[s.Input[0]] {
		group := []*bundle.Run{first}
		for _, importer := range s.Input[1:] {
			partner := partnerOf(first, byImporter[importer], len(input) == len(s.Input))
			if partner == nil || used[partner] || len(byImporter[importer]) != len(byImporter[s.Input[0]]) {
				return nil, fmt.Errorf("value reads metrics of several importers, and the runs of %s do not pair with those of %s; "+
					"give the runs that belong together one system and suite", importer, s.Input[0])
			}
			group, used[partner] = append(group, partner), true
		}
		groups = append(groups, group)
	}
	return groups, nil
}

// partnerOf returns the one run among others that is about the same attempts as run, or nil.
func partnerOf(run *bundle.Run, others []*bundle.Run, isAlone bool) *bundle.Run {
	for _, belongs := range []func(*bundle.Run) bool{
		func(*bundle.Run) bool { return isAlone },
		func(other *bundle.Run) bool { return other.Origin() == run.Origin() },
		func(other *bundle.Run) bool { return other.System == run.System && other.Suite == run.Suite },
	} {
		if i := slices.IndexFunc(others, belongs); i >= 0 && !slices.ContainsFunc(others[i+1:], belongs) {
			return others[i]
		}
	}
	return nil
}

// InProcess lets package verify derive scores again with no plugin process.
var InProcess verify.Derivers = inProcess{}

type inProcess struct{}

func (p inProcess) FindDeriver(name string) (verify.Deriver, error) {
	if name != model.DeriveImporter {
		return nil, verify.ErrNoChecker
	}
	return p, nil
}

func (inProcess) Describe() verify.Description { return verify.Description{Revision: Revision} }

// Derive takes a crash for an error, as it would be in a process of its own.
func (inProcess) Derive(ctx context.Context, evidence *bundle.Evidence, _ model.ImporterBlock, text []byte) (_ *bundle.Evidence, err error) {
	defer func() {
		if crash := recover(); crash != nil {
			err = fmt.Errorf("it crashed: %v", crash)
		}
	}()
	s, err := setting.Decode[Settings](text)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	var runs []*bundle.RunWriter
	w := bundle.NewWriter(&file)
	err = Runs(ctx, &s, evidence.RunsOf(s.Input...), func(from ...*bundle.Run) *bundle.RunWriter {
		runs = append(runs, w.NewRun())
		runs[len(runs)-1].DeriveFrom(from...)
		return runs[len(runs)-1]
	})
	for _, run := range runs {
		run.Close()
	}
	if closing := w.Close(); err != nil {
		return nil, err
	} else if closing != nil {
		return nil, closing
	}
	return bundle.ReadEvidence(bytes.NewReader(file.Bytes()), int64(file.Len()))
}
