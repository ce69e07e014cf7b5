package judge

import (
	"cmp"
	"slices"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/draw"
	"github.com/evpipe/evpipe/core/check/scorerule"
)

type settings struct {
	Metric      string      `json:"metric" required:"true" doc:"The judge's metric."`
	LabelMetric string      `json:"label_metric" doc:"The metric that holds people's labels. With labels, it defaults to the name of the judge's."`
	Labels      check.Input `json:"labels" doc:"The importer of the labels, if they are not in the input."`
	Drawn       int         `json:"drawn" doc:"How many answers evpipe label drew, if labels reads its sheet. Only the drawn answers count, and an unlabelled one counts against a pass."`
	Raters      []string    `json:"raters" doc:"The metrics that hold the labels of several raters, one each, in place of label_metric."`
	Ties        string      `json:"ties" doc:"How to count a case whose raters are evenly split: fail, pass or missing (the default). If you set this, a label at the middle of the scale is a vote for neither side."`
	LabelsFrom  string      `json:"labels_from" default:"auto" oneof:"auto,this_run,other_data" doc:"Which answers were labelled. this_run means a random sample of the input's answers. other_data means other answers, for which labels also holds the judge's verdicts. auto means this_run, but asks you to choose if both are possible."`
	BlankLabels string      `json:"blank_labels" default:"auto" oneof:"auto,unlabelled,missing" doc:"What a blank label means. unlabelled means that the case was not picked for labelling. missing means that it was picked, so it counts against the judge. auto means unlabelled only if the labels list every case, as a column of a spreadsheet does."`
	Shuffled    bool        `json:"shuffled" doc:"Declares that the cases are in random order, so that labelling the first ones gives a random sample."`

	Agreement   *float64 `json:"agreement_at_least" doc:"The floor on the share of labelled cases on which the judge agrees with the label."`
	Sensitivity *float64 `json:"sensitivity_at_least" doc:"The floor on the share of people's passes that the judge passes."`
	Specificity *float64 `json:"specificity_at_least" doc:"The floor on the share of people's fails that the judge fails."`
	Rate        *float64 `json:"rate_at_least" doc:"The floor on the corrected rate: the share of the input's cases that people would pass."`

	RaterAgreement *float64 `json:"rater_agreement_at_least" doc:"The floor on the share of pairs of raters that agree on a case."`
	Kappa          *float64 `json:"kappa_at_least" doc:"The floor on Fleiss's kappa among the raters, which is 0 if they agree only by chance."`

	PassAt      *float64 `json:"pass_at" doc:"The lowest score from the judge that counts as a pass. Without it, scores must be at the top of the metric's range (a pass, by default 1) or the bottom."`
	LabelPassAt *float64 `json:"label_pass_at" doc:"Like pass_at, but for people's labels."`
	scorerule.Sampling
}

// Validate refuses what is a mistake whatever the scores are.
func (s settings) Validate() error {
	for _, floor := range []struct {
		name  string
		value *float64
	}{{"agreement", s.Agreement}, {"sensitivity", s.Sensitivity}, {"specificity", s.Specificity}, {"rate", s.Rate}, {"rater_agreement", s.RaterAgreement}, {"kappa", s.Kappa}} {
		if floor.value != nil && !(*floor.value > 0 && *floor.value <= 1) {
			return check.BadSetting(floor.name+"_at_least", "is a share, so it must be above 0 and at most 1, such as 0.8")
		}
	}
	switch {
	case !s.validates() && !s.ratesRaters() && s.Rate == nil:
		return check.BadSetting("agreement_at_least", "or sensitivity_at_least or specificity_at_least must be set, or a floor on the rate or the raters")
	case s.Drawn < 0 || s.Drawn > draw.MaxCount:
		return check.BadSetting("drawn", "must be the count that `evpipe label` drew, such as 200")
	case s.Drawn > 0 && (len(s.Labels) == 0 || s.otherData()):
		return check.BadSetting("drawn", "needs labels to name the importer of a sheet that was drawn from the input")
	case !slices.Contains([]string{"", "fail", "pass", "missing"}, s.Ties):
		return check.BadSetting("ties", `must be "fail", "pass" or "missing"`)
	case len(s.Raters) > 0 && s.LabelMetric != "":
		return check.BadSetting("raters", "takes the place of label_metric, so remove one of the two")
	case slices.Contains(s.Raters, s.Metric) || len(slices.Compact(slices.Sorted(slices.Values(s.Raters)))) < len(s.Raters):
		return check.BadSetting("raters", "must name each rater's metric once, and not the judge's own")
	case len(s.Labels) == 0 && s.otherData():
		return check.BadSetting("labels", "must name the importer of the other data")
	case s.labelMetric() == s.Metric && (len(s.Labels) == 0 || s.otherData()):
		return check.BadSetting("label_metric", "must name the metric that holds people's labels, which is not the judge's own")
	}
	return s.Sampling.Validate()
}

// labelMetrics returns the metrics that hold labels: one for each rater, or one for all.
func (s settings) labelMetrics() []string {
	if s.Drawn > 0 {
		return []string{draw.LabelMetric}
	} else if len(s.Raters) > 0 {
		return s.Raters
	}
	return []string{cmp.Or(s.LabelMetric, s.Metric)}
}

func (s settings) labelMetric() string { return s.labelMetrics()[0] }

// validates reports whether a floor is on the judge itself.
func (s settings) validates() bool { return cmp.Or(s.Agreement, s.Sensitivity, s.Specificity) != nil }

func (s settings) ratesRaters() bool { return cmp.Or(s.RaterAgreement, s.Kappa) != nil }

func (s settings) otherData() bool { return s.LabelsFrom == "other_data" }
