package judge

import (
	"errors"
	"fmt"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

var (
	byLabels      = check.Define("judge.by_labels", "the corrected rate rests on the labels alone")
	byBlocks      = check.Define("judge.by_blocks", "the corrected rate sets each label against the judge's verdicts on {count} unlabelled cases", "count")
	byErrors      = check.Define("judge.by_error_rates", "the corrected rate undoes the judge's error rates on the other data (Rogan-Gladen)")
	unjudgedCases = check.Define("judge.unjudged_in_rate", "the judge has no verdict on {cases}, which count against the corrected rate: score them and run again", "cases")

	errLowerIsBetter = errors.New("rate_at_least is a floor on high scores, and the judge's metric declares that lower is better")
	errClustered     = errors.New(`a rate cannot be corrected from other data when cases are clustered: label a sample of this run, or set clusters = "ignore"`)
)

func isDrift(err error) bool { return errors.Is(err, stats.ErrJudgeDrift) }

// correct estimates the rate at which people would pass the run's cases.
func (t *trial) correct(m *measure, counts *table) (err error) {
	if t.pairs.Candidate.LowerIsBetter {
		return errLowerIsBetter
	}
	// Even in a fixed suite, labels on some of the cases are a sample.
	if t.otherData() || counts.total(unasked) > 0 || t.isDrawnForRate() {
		m.Sampled = true
		m.Alpha = m.Sampling.Alpha()
	}
	if t.otherData() {
		return t.correctByErrorRates(m, counts)
	} else if t.isDrawnForRate() {
		return t.correctByDraws(m)
	}
	apart, alpha := t.unjudgedApart(counts), m.Alpha
	t.byShare = t.byShare || apart // so that the two shares multiply
	m.Sample, err = t.rate(m.Sampling, func(judge, people verdict) (stats.Case, bool) {
		return people.asCase(passed), !apart || judge != unknown || people == unknown
	})
	if m.Sample == nil || err != nil && !t.unrevised {
		return err
	}
	// Where the run is a sample, so is its share of cases with a verdict, and that takes a part of the error rate.
	shareAlpha := 0.0
	if apart && t.Sampled {
		shareAlpha, alpha = max(alpha/5, stats.MinAlpha), max(alpha*4/5, stats.MinAlpha)
	}
	blockSize := 0
	// Blocks take cases as independent.
	if m.Sampled && m.Sample.Clusters == 0 {
		m.Estimate, blockSize, err = t.correctByBlocks(alpha, apart)
	} else {
		m.Estimate, err = m.Sample.Estimate(alpha)
	}
	if m.notes = append(m.notes, byLabels.With()); blockSize > 0 {
		m.notes[0] = byBlocks.With(blockSize)
	}
	if err != nil || !apart {
		return err
	}
	return t.countUnjudged(m, shareAlpha)
}

// unjudgedApart reports whether the cases with no verdict must be counted apart from the labels. Unless every case
// has a label, nothing shows that those had their chance of one: people skip them, and tools blank their rows.
func (t *trial) unjudgedApart(counts *table) bool {
	absent := t.pairs.Candidate.Absent
	if t.unrevised || t.revision == 1 && counts[passed][unknown]+counts[failed][unknown] > 0 {
		return false
	}
	return absent > 0 || counts[unasked][unknown] > 0 || counts.total(unasked) > 0 && counts[passed][unknown]+counts[failed][unknown] > 0
}

// countUnjudged turns the rate among cases with a verdict into that of the run, in which the others are missing.
func (t *trial) countUnjudged(m *measure, alpha float64) error {
	sample, err := t.pairs.Candidate.Rate(t.Method(stats.Range{Hi: 1}), func(c cases.Case) stats.Case {
		if t.judge.firstVerdict(c) == unknown {
			return unknown.asCase(passed)
		}
		return stats.Known(1)
	})
	if err != nil {
		return err
	}
	share, err := sample.Estimate(alpha)
	e := &m.Estimate
	m.bestIfUnjudgedFail = new(e.Upper * share.Least)
	e.Lower, e.Upper = e.Lower*share.Lower, 1-(1-e.Upper)*share.Lower
	e.Least, e.Most = e.Least*share.Least, 1-(1-e.Most)*share.Least
	e.Missing += share.Missing
	m.Sample, m.notes = nil, append(m.notes, unjudgedCases.With(model.Count(share.Missing, "case")))
	return err
}

func (t *trial) correctByBlocks(alpha float64, onlyJudged bool) (stats.Estimate, int, error) {
	var labelled []stats.Labelled
	unlabelled := make([]stats.Judged, 0, t.pairs.Candidate.Len())
	for judged, label := range t.pairs.All() {
		switch judge, people := t.verdicts(judged, label); {
		case onlyJudged && judge == unknown && people != unknown:
		case people != unasked:
			labelled = append(labelled, stats.Labelled{Judged: stats.Judged{ID: label.ID(), Pass: judge == passed}, Human: people.asCase(passed)})
		case judged.Exists():
			unlabelled = append(unlabelled, stats.Judged{ID: judged.ID(), Pass: judge == passed})
		}
	}
	return stats.JudgeCorrected(labelled, unlabelled, alpha)
}

func (t *trial) correctByErrorRates(m *measure, counts *table) error {
	if t.Clusters == "per_case" && t.MaxClusterSize > 1 || t.Clusters != "ignore" && (t.target.Clustered() || t.pairs.Candidate.Clustered() || t.pairs.Baseline.Clustered()) {
		return errClustered
	}
	if counts.total(passed) == 0 || counts.total(failed) == 0 {
		return nil // the judge is unfit, which the decision says
	}
	scale, err := newScale(t.target, t.PassAt, "pass_at", false)
	if err != nil {
		return err
	}
	run := stats.Rate{Missing: t.target.Absent}
	for c := range t.target.All() {
		switch scale.firstVerdict(c) {
		case passed:
			run.Passes++
			run.Scored++
		case failed:
			run.Scored++
		default:
			run.Missing++
		}
	}
	e, err := stats.RoganGladen(run, counts.passRate(passed), counts.passRate(failed), m.Alpha)
	if err != nil {
		return fmt.Errorf("%w: label a sample of this run", err)
	}
	m.Estimate, m.notes = e, append(m.notes, byErrors.With())
	return nil
}
