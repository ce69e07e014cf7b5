package derive

import (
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
	scores := make([]score, len(value.of.all))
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
	} else if unit := j.unitOfSum(); unit != "" {
		j.describe(model.Metric{Unit: unit, LowerIsBetter: true})
	}
	return nil
}

var sumOfScores = lazy.Regexp(`^case\.scores\.\w+( \+ case\.scores\.\w+)*$`)

// unitOfSum returns the unit of a value that only adds up amounts of one kind, such as tokens, or "".
func (j *job) unitOfSum() string {
	var units []string
	for _, run := range j.runs {
		for _, name := range j.read {
			if m, has := run.Metric(name); has && m.LowerIsBetter {
				units = append(units, m.Unit)
			}
		}
	}
	if len(units) == len(j.read) && len(slices.Compact(units)) == 1 && sumOfScores().MatchString(string(j.Value)) {
		return units[0]
	}
	return ""
}
