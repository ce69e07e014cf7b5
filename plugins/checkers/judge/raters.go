package judge

import (
	"errors"
	"slices"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

var (
	raterFloor   = check.Define("judge.raters_at_least", "{statistic} on the labels for {metric} is at least {floor}", "statistic", "metric", "floor")
	noRaterFloor = check.Define("judge.no_rater_floor", "any floor on {statistic} on the labels for {metric} in {run}, which is {value} ({lower} to {upper})", "statistic", "metric", "run", "value", "lower", "upper")
	ratersAlike  = check.Define("judge.assumes_raters_apart", "that the raters for {metric} gave their labels without sight of each other's", "metric")
	oneRater     = check.Define("judge.one_rater", "no case has labels from two raters: list their columns in raters, or give each rater a row or a sheet")
	noKappa      = check.Define("judge.no_kappa", "the raters gave every case the same label, so there is no kappa: label more cases")
	someBlank    = check.Define("judge.rater_blank", `a rater left {cases} blank, which count against their agreement; if raters were given different cases, set blank_labels = "unlabelled"`, "cases")
	splitLabels  = check.Define("judge.no_majority", `the raters give no majority on {cases}, which count at their worst; if raters were given different cases, set blank_labels = "unlabelled"`, "cases")
	tiedLabels   = check.Define("judge.tied", `the raters tie on {cases}, which count against the judge: add a rater, or set ties = "fail" or "pass"`, "cases")
)

// votes counts some labels on one answer.
func (s scale) votes(labels []float64) (v stats.Votes) {
	for _, label := range labels {
		switch {
		case model.IsMissing(label):
			v.Missing++
		case s.tie != nil && label == *s.tie:
			v.Ties++
		case label >= s.passAt:
			v.Passes++
		default:
			v.Fails++
		}
	}
	return v
}

// votesOn counts the labels of a case that was picked, on the attempt that counts.
func (t *trial) votesOn(judged, labelled cases.Case) stats.Votes {
	if !labelled.Exists() || t.skipBlanks && !labelled.Scored() {
		return stats.Votes{}
	}
	labels := labelled.Values()
	if len(judged.Values()) > 1 {
		labels = scoresAt(labelled, firstAttempt(labelled, true))
	}
	v := t.people.votes(labels)
	if t.BlankLabels == "unlabelled" && labelled.Scored() {
		v.Missing = 0
	}
	return v
}

// measureRaters returns how well the raters agree with each other, on the cases that have two or more.
func (t *trial) measureRaters() ([]measure, error) {
	agreement := measure{Test: t.test("rater agreement"), floor: t.RaterAgreement, ofRaters: true}
	kappa := measure{Test: t.test("kappa"), floor: t.Kappa, ofRaters: true}
	var items []stats.Rated
	blank := 0
	for judged, labelled := range t.pairs.All() {
		v := t.votesOn(judged, labelled)
		if v.Raters() < 2 {
			continue
		}
		item := stats.Rated{ID: labelled.ID(), Votes: v}
		if t.Clusters != "ignore" {
			if item.Cluster = labelled.Cluster(); judged.Exists() {
				item.Cluster = max(item.Cluster, judged.Cluster())
			}
		}
		if items = append(items, item); v.Missing > 0 {
			blank++
		}
	}
	if len(items) == 0 {
		agreement.notes, kappa.notes = []model.Note{oneRater.With()}, []model.Note{oneRater.With()}
		return []measure{agreement, kappa}, nil
	}
	if blank > 0 {
		agreement.notes = []model.Note{someBlank.With(model.Count(blank, "case"))}
		kappa.notes = slices.Clone(agreement.notes)
	}
	how := t.Method(stats.Range{Hi: 1})
	how.ByShare = t.byShare
	var err error
	agreement.Sample, err = t.pairs.Rate(how, func(judged, labelled cases.Case) (stats.Case, bool) {
		v := t.votesOn(judged, labelled)
		return v.Agreement(), v.Raters() > 1
	})
	if err == nil {
		agreement.Estimate, err = agreement.Sample.Estimate(agreement.Alpha)
	}
	if err != nil {
		return []measure{agreement, kappa}, err
	}
	e, err := stats.Kappa(items, kappa.Alpha)
	if errors.Is(err, stats.ErrEmpty) {
		kappa.notes, err = append(kappa.notes, noKappa.With()), nil
	} else {
		kappa.Estimate = e
	}
	kappa.hasGaps = blank > 0
	return []measure{agreement, kappa}, err
}

// ties explains the cases on which the raters are evenly split, unless a setting decides them.
func (t *trial) ties() (notes []model.Note) {
	count := 0
	for judged, labelled := range t.pairs.All() {
		if v := t.votesOn(judged, labelled); v.Raters() > 0 && v.Missing == 0 && v.Passes == v.Fails {
			count++
		}
	}
	if count > 0 && t.people.onTie == unknown {
		notes = append(notes, tiedLabels.With(model.Count(count, "case")))
	}
	return notes
}
