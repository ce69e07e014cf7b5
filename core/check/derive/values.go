package derive

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/lazy"
)

var leftOut = model.Define("derive.left_out", "anything about {count} with no score in {metrics}", "count", "metrics")

// values computes each attempt's score from its other scores and its tags.
type values struct{ *Settings }

func (values) setting() string { return "value" }

func (v values) validate() error {
	_, err := v.compileOnCase("value", v.expression())
	if r := readsOf(v.expression()); err == nil && len(r.scores)+len(r.tags) == 0 && !r.allScores {
		return check.BadSetting("value", "it reads no score, tag or event, so every case would get the same; use case.scores.NAME")
	}
	return err
}

func (v values) score(ctx context.Context, j *job) error {
	if len(j.attempts().all) == 0 && j.err == nil {
		return errors.New("it has no scores to compute from; for traces, give a contract, or a value that reads event")
	}
	value, err := j.bindOnCase("value", v.expression())
	if err != nil {
		return err
	}
	// A case that has none of the metrics is one that they do not apply to, as it is for a rule on any one of them.
	applies := func(a *attempt) bool {
		return len(value.columns) == 0 || slices.ContainsFunc(value.columns, func(column int) bool { return a.cells[column].present })
	}
	unscored := map[string]bool{}
	for _, a := range value.of.all {
		if !applies(a) {
			unscored[a.Case] = true
		}
	}
	for i := 0; len(unscored) > 0 && i < len(value.of.all); i++ {
		if a := value.of.all[i]; applies(a) {
			delete(unscored, a.Case)
		}
	}
	value.of.first = nil // it is large, and only traces are looked up in it
	scores := make([]score, len(value.of.all))
	j.rows = make([]row, 0, len(scores))
	for i, a := range value.of.all {
		check.Alive(ctx)
		if !applies(a) && (!unscored[a.Case] || !value.absentIsMissing) {
			continue
		}
		if scores[i], err = value.on(a); err != nil {
			return err
		}
		j.rows = append(j.rows, row{attempt: a, scores: scores[i : i+1]})
	}
	if len(unscored) > 0 && !value.absentIsMissing {
		j.out.AddNote(leftOut.With(model.Count(len(unscored), "case"), model.List(value.metrics)))
	}
	j.read = value.metrics
	j.doubt(value.doubts()...)
	if m, same := j.run.Metric(v.Metric); same && v.Value == "" {
		j.describe(m)
		if direction, declared := cases.DirectionOf(m.Name, j.run.Run); declared && direction == cases.Higher {
			j.declareHigher()
		}
	} else if !value.gaveNumber {
		j.describe(model.Metric{Range: &[2]float64{0, 1}})
	} else {
		j.describe(j.computedMetric())
	}
	return nil
}

const (
	scorePattern  = `case\.scores\.\w+`
	numberPattern = `[\d.]+(e[-+]?\d+)?`
)

var (
	sumOfScores = lazy.Regexp(`^` + scorePattern + `( \+ ` + scorePattern + `)*$`)
	// risesWithScores matches a value that only adds and scales, and so is better the way that its scores are.
	risesWithScores = lazy.Regexp(`^(` + scorePattern + `|(/ *)?` + numberPattern + `|[+*()\s])+$`)
)

// computedMetric describes a number by the metrics that it is computed from.
func (j *job) computedMetric() model.Metric {
	var units []string
	allLower, isUnbounded := len(j.read) > 0, false
	for _, run := range j.runs {
		for _, name := range j.read {
			if m, has := run.Metric(name); has {
				direction, _ := cases.DirectionOf(name, run.Run)
				units, allLower = append(units, m.Unit), allLower && direction == cases.Lower
				isUnbounded = isUnbounded || m.Unit != "" && m.Range == nil
			}
		}
	}
	m := usage(j.Metric)
	m.LowerIsBetter = m.LowerIsBetter || allLower && risesWithScores().MatchString(string(j.Value))
	if len(slices.Compact(units)) == 1 && units[0] != "" && sumOfScores().MatchString(string(j.Value)) {
		m.Unit = units[0]
	} else if isUnbounded && j.Range == nil { // a small cost from tokens is no sign that it lies between 0 and 1
		m.Unit = cmp.Or(m.Unit, "units")
	}
	return m
}
