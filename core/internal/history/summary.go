package history

import (
	"errors"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/explore"
	"github.com/evpipe/evpipe/core/internal/importing"
	"github.com/evpipe/evpipe/core/internal/store"
	"github.com/evpipe/evpipe/core/model"
)

// A Summary is all that a history needs of one bundle. It depends on nothing but the bundle, so it can be cached.
type Summary struct {
	Digest, Commit, Tally string
	Verdict               model.Verdict
	Policy                string // as c1 text
	HasWaivers            bool
	// Anchor is the name that its importer bundle.anchor read, and AnchorSum the SHA-256 of that file.
	Anchor, AnchorSum string
	// Scores counts those of its own runs.
	Scores int
	// Verified says under what demands it has been verified, or is "".
	Verified string

	Runs      []api.LoggedRun
	Estimates []api.Trend // of one point each
	Levels    []api.Level // likewise
	// Unread says why some runs have no levels.
	Unread []string
}

func summarise(path string) (*Summary, error) {
	b, err := bundle.Open(path)
	if err != nil {
		return nil, err
	}
	defer b.Close()
	s := &Summary{
		Digest: b.Digest(), Commit: b.Context.Commit, Tally: b.Judgment.Tally(), Verdict: b.Judgment.Verdict,
		HasWaivers: len(b.Policy.Waivers) > 0, Estimates: estimatesOf(b),
	}
	policy, err := canon.Marshal(b.Policy)
	if err != nil {
		return nil, err
	}
	s.Policy = string(policy)
	own := b.Policy.OwnImporters()
	for _, run := range b.Runs {
		s.Runs = append(s.Runs, api.LoggedRun{
			BundleDigest: s.Digest, Verdict: s.Verdict, ID: run.ID, System: run.System, Suite: run.Suite,
			Complete: run.Complete(), Reference: !slices.Contains(own, run.Importer),
		})
	}
	for _, block := range b.Policy.Importers {
		runs := importing.RunsOf(b.Evidence, block)
		if block.Name == store.Anchor && block.BaselineName() != "" {
			if s.Anchor = block.BaselineName(); len(runs) > 0 && len(runs[0].Sources) > 0 {
				s.AnchorSum = runs[0].Sources[0].SHA256
			}
		}
		if len(runs) > 0 && slices.Contains(own, block.Address()) {
			if err := s.addLevels(runs, b.Policy); bundle.IsInvalid(err) {
				return nil, err
			} else if err != nil {
				s.Unread = append(s.Unread, "importer "+block.Address()+" has no levels: "+err.Error())
			}
		}
	}
	return s, nil
}

func (s *Summary) addLevels(runs []*bundle.Run, policy *model.Policy) error {
	for _, run := range runs {
		for _, m := range run.Metrics {
			s.Scores += m.Scores
		}
	}
	levels, err := explore.Levels(runs, policy)
	taken := map[api.Series]bool{}
	for _, l := range levels {
		series := api.Series{Importer: l.Run.Importer, System: l.Run.System.Name, Suite: l.Run.Suite.Name, Metric: l.Name, Statistic: "mean"}
		if taken[series] {
			series.System = l.Run.ID
		}
		taken[series] = true
		s.Levels = append(s.Levels, api.Level{Series: series, Points: []api.LevelPoint{{
			BundleDigest: s.Digest, Verdict: s.Verdict, System: model.Versioned{Name: series.System, Version: l.Run.System.Version},
			Complete: l.Complete, Summary: l.Summary,
		}}})
	}
	return err
}

// estimatesOf returns what a bundle's rules estimated. Rules that agree on a figure give it once.
func estimatesOf(b *bundle.Bundle) (estimates []api.Trend) {
	runs := map[string]*bundle.Run{}
	for _, run := range b.Runs {
		runs[run.ID] = run
	}
	taken, digest := map[api.Series]*model.Estimate{}, b.Digest()
	for _, d := range b.Judgment.Decisions {
		run := runs[d.Run]
		if run == nil || d.Estimate == nil {
			continue
		}
		series := api.Series{
			Importer: run.Importer, System: run.System.Name, Suite: run.Suite.Name, Metric: d.Estimate.Metric,
			Statistic: d.Estimate.Statistic, Slice: d.Slice,
		}
		if first := taken[series]; first != nil && sameValue(first.Value, d.Estimate.Value) {
			continue
		} else if first != nil {
			series.Rule = d.ID
		}
		taken[series] = d.Estimate
		estimates = append(estimates, api.Trend{Series: series, Points: []api.Point{{BundleDigest: digest, Complete: run.Complete(), Estimate: d.Estimate}}})
	}
	return estimates
}

func sameValue(a, b *float64) bool { return a == b || a != nil && b != nil && *a == *b }

// Open opens the file again, for more than its summary has. Each part is checked against the digest as it is read.
func (f *File) Open() (*bundle.Bundle, error) {
	b, err := bundle.Open(f.Path)
	if err == nil && b.Digest() != f.Digest {
		b.Close()
		return nil, errors.New(f.Path + " changed while it was being read; try again")
	}
	return b, err
}
