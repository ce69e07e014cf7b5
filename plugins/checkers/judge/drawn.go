package judge

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/check/draw"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

var (
	drawnLabels = check.Define("judge.drawn", "the labels are on the first {count} draws from the run's digest {seed}", "count", "seed")
	drawGaps    = check.Define("judge.draw_gaps", "of the {drawn} drawn, {count} have no label, and count at their worst: fill in the sheet, and run `evpipe label` again to restore any rows that it lacks", "drawn", "count")
	otherDraw   = check.Define("judge.other_draw", "the sheet was drawn from other answers or verdicts than this run's: run `evpipe label` on it again, which keeps the labels of unchanged answers")
	undrawn     = check.Define("judge.undrawn", "the sheet also has labels on {answers} that were not drawn from this run, which do not count", "answers")
	extended    = check.Define("judge.extended", "the draw was made larger after labels were given, so the error rate is divided among {looks} looks", "looks")
	byDraws     = check.Define("judge.by_draws", "the corrected rate weights each label by its chance of being drawn")
	unsteered   = check.Define("judge.assumes_one_draw", "that this draw of {count} is the only one tried for {metric}: changing any answer or score gives another, and a larger sheet could have been set aside", "count", "metric")
	looksUnsaid = check.Define("judge.assumes_looks", "that {looks} looks at the labels for {metric} were planned from the start: declare them in looks", "looks", "metric")

	errNoSheet       = errors.New("drawn is set, and the labels are not a sheet that `evpipe label` wrote: name that sheet in labels, or take out drawn")
	errTwoPurposes   = errors.New("some labels were drawn for validation and some for a rate: give each sheet an importer and a judge block of its own")
	errDrawnForRate  = errors.New("the sheet was drawn for a rate, which favours the judge's passes, so it serves only rate_at_least: for the other floors, draw one with `evpipe label --for validation`")
	errRateClustered = errors.New("a draw for a rate speaks of this run's cases, and these are clustered: set sampled = false, or draw with `evpipe label --for validation`")
)

// A drawing is the draw that a sheet must have labels for.
type drawing struct {
	*draw.Draw
	purpose      draw.Purpose
	count, looks int
	// looksUnsaid says that the sheet has had more looks than the block declares.
	looksUnsaid bool
	// times says how often each case was drawn, and among how many they were drawn.
	times map[string]int
	among int
	// isOfRun says that the sheet has rows of this draw, and not only of an earlier run's.
	isOfRun            bool
	unlabelled, others int
}

// A sheet has the labels by the digest of their answer, and then by rater.
type sheet struct {
	labels map[string]map[string]float64
	raters map[string]bool
	// draws are the items without their answers.
	draws map[draw.Item]bool
}

func readSheet(run *check.Run) (*sheet, error) {
	s := &sheet{map[string]map[string]float64{}, map[string]bool{}, map[draw.Item]bool{}}
	err := run.EachScoreBlock([]string{draw.LabelMetric}, func(block *bundle.ScoreBlock) error {
		for row, id := range block.Case {
			item, ok := draw.ParseItem(id)
			if !ok {
				return errNoSheet
			}
			if s.labels[item.Answer] == nil {
				s.labels[item.Answer] = map[string]float64{}
			}
			rater := bundle.At(block.Attempt, row)
			if _, again := s.labels[item.Answer][rater]; again {
				return errNoSheet
			}
			s.labels[item.Answer][rater], s.raters[rater] = block.Value[row], true
			item.Answer = ""
			s.draws[item] = true
		}
		return nil
	})
	if err == nil && len(s.draws) == 0 {
		err = errNoSheet
	}
	return s, err
}

// of returns each rater's label on an answer. A row that a rater lacks is as one left blank.
func (s *sheet) of(answer string, skipBlanks bool) (labels []float64, given bool) {
	for _, rater := range slices.Sorted(maps.Keys(s.raters)) {
		if label, has := s.labels[answer][rater]; has && !model.IsMissing(label) {
			labels = append(labels, label)
		}
	}
	if given = len(labels) > 0; !skipBlanks || !given {
		labels = append(labels, slices.Repeat([]float64{model.Missing()}, len(s.raters)-len(labels))...)
	}
	return labels, given
}

// drawnTrial draws from the run again, and gives each drawn case the labels that the sheet has for its answer.
// So the sheet has no say in which cases count.
func drawnTrial(s settings, run, labels *check.Run, verdicts *cases.Metric) (*trial, error) {
	filled, err := readSheet(labels)
	if err != nil {
		return nil, err
	}
	answers, err := draw.Read(run, s.Metric)
	if errors.Is(err, draw.ErrNoAnswers) {
		return nil, fmt.Errorf("%w: give its importer the settings that `evpipe label` printed", err)
	} else if err != nil {
		return nil, err
	}
	judge, err := newScale(verdicts, s.PassAt, "pass_at", false)
	if err != nil {
		return nil, err
	}
	d, err := newDrawing(s, filled, answers, judge.passAt)
	if err != nil {
		return nil, err
	}
	drawn := map[string]*draw.Answer{}
	for _, a := range d.First(d.count) {
		drawn[a.Case] = a
		d.times[a.Case]++
	}
	people := verdicts.Given(draw.LabelMetric, func(c cases.Case) (about int, values []float64) {
		a := drawn[c.ID()]
		if a == nil {
			return 0, nil
		}
		for about+1 < len(c.Values()) && c.Attempt(about) != a.Attempt {
			about++
		}
		values, given := filled.of(a.Digest(), s.BlankLabels == "unlabelled")
		if delete(filled.labels, a.Digest()); !given {
			d.unlabelled++
		}
		return about, values
	})
	for answer := range filled.labels {
		if _, given := filled.of(answer, true); given {
			d.others++
		}
	}
	if d.purpose == draw.Validation && len(drawn) < len(answers) {
		s.Sampled = true // even in a fixed suite, labels on some of the cases are a sample
	}
	d.looksUnsaid, s.Looks = d.looks > s.Looks, max(s.Looks, d.looks)
	if err := s.Sampling.Validate(); err != nil {
		return nil, err
	}
	t, err := newTrial(s, verdicts, people)
	if err == nil {
		t.drawing, t.skipBlanks = d, false
	}
	return t, err
}

// newDrawing takes the larger of the block's count and the sheet's, so that cutting one down drops no label.
func newDrawing(s settings, filled *sheet, answers []*draw.Answer, passAt float64) (*drawing, error) {
	d := &drawing{count: s.Drawn, times: map[string]int{}, among: len(answers)}
	for item := range filled.draws {
		if d.purpose = cmp.Or(d.purpose, item.Purpose); item.Purpose != d.purpose {
			return nil, errTwoPurposes
		}
	}
	if d.purpose == draw.Rate && (s.validates() || s.ratesRaters()) {
		return nil, errDrawnForRate
	}
	d.Draw = draw.New(answers, d.purpose, passAt)
	for item := range filled.draws {
		if item.Seed == d.Seed() {
			d.isOfRun, d.count, d.looks = true, max(d.count, item.Count), max(d.looks, item.Looks)
		}
	}
	return d, nil
}

// needsDrawn returns an error if the labels are a sheet, for a block that does not say so.
func needsDrawn(labels *check.Run) error {
	count := 0
	if filled, err := readSheet(labels); err == nil {
		for item := range filled.draws {
			count = max(count, item.Count)
		}
		return fmt.Errorf("the labels are a sheet that `evpipe label` wrote: set drawn = %d", count)
	}
	return nil
}

func (t *trial) isDrawnForRate() bool { return t.drawing != nil && t.drawing.purpose == draw.Rate }

// gaps says which of the drawn answers have no label.
func (d *drawing) gaps() (notes []model.Note) {
	if d == nil || d.unlabelled == 0 {
		return nil
	}
	if !d.isOfRun {
		notes = append(notes, otherDraw.With())
	}
	return append(notes, drawGaps.With(model.Count(len(d.times), "answer"), d.unlabelled))
}

// describeDraw returns what a decision says of the draw, and what the draw leaves open.
func (t *trial) describeDraw() (findings, limits []model.Note) {
	d := t.drawing
	findings, limits = []model.Note{drawnLabels.With(d.count, d.Seed())}, []model.Note{unsteered.With(d.count, t.Metric)}
	if d.others > 0 {
		findings = append(findings, undrawn.With(model.Count(d.others, "answer")))
	}
	if d.looksUnsaid {
		findings, limits = append(findings, extended.With(t.Looks)), append(limits, looksUnsaid.With(t.Looks, t.Metric))
	}
	return findings, limits
}

// correctByDraws estimates the corrected rate from a draw that was made for it.
func (t *trial) correctByDraws(m *measure) error {
	if t.Sampled && t.Clusters != "ignore" && (t.pairs.Candidate.Clustered() || t.Clusters == "per_case" && t.MaxClusterSize > 1) {
		return errRateClustered
	}
	var draws []stats.Labelled
	for judged, labelled := range t.pairs.All() {
		if labelled.Exists() {
			_, people := t.verdicts(judged, labelled)
			l := stats.Labelled{Judged: stats.Judged{Pass: t.judge.firstVerdict(judged) == passed}, Human: people.asCase(passed)}
			draws = append(draws, slices.Repeat([]stats.Labelled{l}, t.drawing.times[judged.ID()])...)
		}
	}
	// The draws speak of this run. Where it is a sample too, that takes a part of the error rate.
	alpha := m.Alpha
	if t.Sampled {
		alpha = max(m.Alpha*4/5, stats.MinAlpha)
	}
	e, units, err := t.drawing.Estimate(draws, alpha)
	if err != nil {
		return err
	}
	size := t.pairs.Candidate.Len() + t.pairs.Candidate.Absent
	absent := size - t.drawing.among
	m.notes, m.hasGaps = append(m.notes, byDraws.With()), e.Missing+absent > 0
	if absent > 0 {
		share := float64(t.drawing.among) / float64(size)
		e.Lower, e.Least, e.Upper, e.Most = e.Lower*share, e.Least*share, 1-(1-e.Upper)*share, 1-(1-e.Most)*share
		e.Missing, m.notes = e.Missing+absent, append(m.notes, unjudgedCases.With(model.Count(absent, "case")))
	}
	if t.Sampled {
		e = e.ToPopulation(size, max(m.Alpha/5, stats.MinAlpha))
	} else if absent == 0 {
		m.Sample = &cases.Sample{Units: units}
	}
	m.Estimate = e
	return nil
}
