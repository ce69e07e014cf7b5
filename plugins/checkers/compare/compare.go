// Package compare is the checker that sets a candidate against a baseline, case by case.
package compare

import (
	"cmp"
	"context"
	_ "embed"
	"slices"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/check/scorerule"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

//go:embed doc.md
var doc string

// Plugin is the checker.
var Plugin = check.Checker[settings]{
	About: check.About{
		Name:    "compare",
		Summary: "Checks whether a candidate is no worse than a baseline, or better, on the same cases",
		Doc:     doc,
		Example: `checker "compare" "no_regression" {
  input       = importer.inspect.candidate
  baseline    = importer.inspect.baseline
  metric      = "match"
  no_worse_by = 0.02
}`,
	},
	Revision: 2,
	Check:    checkRun,
}

type settings struct {
	Baseline       check.Input `json:"baseline" required:"true" doc:"The importer of the baseline. It may be the same as input, with system and baseline_system naming two systems in it."`
	BaselineSystem string      `json:"baseline_system" doc:"Take only this system from the baseline."`
	BaselineSuite  string      `json:"baseline_suite" doc:"Take only this suite from the baseline, and pair with it whatever the candidate's suite is called."`
	Metric         string      `json:"metric" required:"true" doc:"The metric to compare."`
	NoWorseBy      *float64    `json:"no_worse_by" doc:"How much worse the candidate's mean may be, on the scale of the scores. Set this, no_worse_by_percent, better_by or max_broken."`
	Percent        *float64    `json:"no_worse_by_percent" doc:"How much worse the candidate may be, as a percentage of the baseline's figure. Use it for cost, latency and the like."`
	MaxBroken      *int        `json:"max_broken" doc:"How many cases that passed in the baseline may now fail. It works alone, or beside a margin."`
	Quantile       *float64    `json:"quantile" doc:"Compare this quantile of the scores, such as 0.95, and not their mean."`
	By             string      `json:"by" doc:"The tag to slice by. Each of its values gets a decision, and so do the scores that lack the tag."`
	NewCases       string      `json:"new_cases" oneof:"block,list" doc:"With list, a case that only the candidate has is listed, and blocks nothing. By default it blocks a pass."`
	MaxNewShare    *float64    `json:"max_new_share" doc:"With new_cases = list, the largest share of the candidate's cases, from 0 to 1, that may be new. Beyond it they block a pass."`
	BetterBy       *float64    `json:"better_by" doc:"How much better the candidate must be. With 0, an equal result does not pass."`
	LowerIsBetter  *bool       `json:"lower_is_better" doc:"Whether a lower score is better. By default evpipe follows the result file, or else the metric's name."`
	MixedGrading   bool        `json:"mixed_grading" doc:"Compare even though the two sides were graded differently, as by other assertions or another judge."`
	Ratio          *[2]int     `json:"ratio" doc:"With over: how many attempts of the candidate and of the baseline make one round. If you have stored many rounds of the baseline, [1, 4] needs fewer new attempts. Choose it before you see any score."`
	scorerule.Scale
	scorerule.Sampling
	scorerule.Reruns
	scorerule.Growth
}

var (
	noWorseRule = check.Define("compare.no_worse_by", "{statistic} of {metric} is no worse than the baseline's by more than {margin} ({direction} is better)", "statistic", "metric", "margin", "direction")
	betterRule  = check.Define("compare.better_by", "{statistic} of {metric} is better than the baseline's by at least {margin} ({direction} is better)", "statistic", "metric", "margin", "direction")
	strictRule  = check.Define("compare.better", "{statistic} of {metric} is better than the baseline's ({direction} is better)", "statistic", "metric", "direction")
)

// Validate refuses what is a mistake whatever the scores are.
func (s settings) Validate() error {
	if share := s.MaxNewShare; share != nil && (s.NewCases != "list" || *share < 0 || *share > 1) {
		return check.BadSetting("max_new_share", `is a share from 0 to 1, such as 0.2, and goes with new_cases = "list"`)
	}
	return cmp.Or(s.validateMargin(), s.Scale.Validate(), s.Sampling.Validate(), s.validateReruns(), s.Growth.Validate(s.Sampling, s.Reruns))
}

func (s settings) margin() (name string, margin float64) {
	switch {
	case s.BetterBy != nil:
		return "better_by", *s.BetterBy
	case s.NoWorseBy != nil:
		return "no_worse_by", *s.NoWorseBy
	case s.Percent != nil:
		return "no_worse_by_percent", *s.Percent
	}
	return "", 0
}

// bound returns the bound on candidate minus baseline.
func (s settings) bound(lowerIsBetter bool) scorerule.Bound {
	_, gain := s.margin()
	if s.Percent != nil {
		gain = 0 // the baseline is scaled instead
	} else if s.BetterBy == nil {
		gain = -gain
	}
	b := scorerule.Bound{Side: stats.Floor, Threshold: gain, Strict: s.BetterBy != nil && gain == 0}
	if lowerIsBetter {
		b.Side, b.Threshold = stats.Ceiling, -gain
	}
	return b
}

func (s settings) rule(lowerIsBetter bool) model.Note {
	direction := "higher"
	if lowerIsBetter {
		direction = "lower"
	}
	statistic := s.StatisticFor(s.Quantile)
	switch {
	case s.MaxBroken != nil:
		rule := brokenRule.With(s.Metric, *s.MaxBroken, direction)
		if s.MaxBroken = nil; s.hasMargin() {
			return bothRules.With(s.rule(lowerIsBetter), rule)
		}
		return rule
	case s.Percent != nil:
		return percentRule.With(statistic, s.Metric, scorerule.Number(*s.Percent), direction)
	case s.NoWorseBy != nil:
		return noWorseRule.With(statistic, s.Metric, scorerule.Number(*s.NoWorseBy), direction)
	case *s.BetterBy == 0:
		return strictRule.With(statistic, s.Metric, direction)
	}
	return betterRule.With(statistic, s.Metric, scorerule.Number(*s.BetterBy), direction)
}

func checkRun(ctx context.Context, run *check.Run, blocks []*check.Block[settings]) (err error) {
	blocks = slices.DeleteFunc(slices.Clone(blocks), func(block *check.Block[settings]) bool { return awaitBaseline(block, run) })
	if blocks, err = scorerule.CheckReruns(ctx, run, blocks, checkReruns); err != nil {
		return err
	}
	// Each run is read once, for all the blocks.
	requests := map[*check.Run]*cases.Request{}
	want := func(from *check.Run, s settings) {
		request := cmp.Or(requests[from], &cases.Request{Content: true, Fill: true})
		request.Metrics = append(request.Metrics, scorerule.WithWidest(from, s.Metric)...)
		m, _ := from.Metric(s.Metric)
		request.Attempts, request.AllTags = true, request.AllTags || m.Scores <= cases.BlamedScores
		request.Tags = append(request.Tags, s.By)
		requests[from] = request
	}
	var comparisons []*comparison
	for _, block := range blocks {
		c, refusal := plan(block, run)
		if c == nil {
			direction, _ := block.Settings.direction(run.Run)
			refusal.Rule = block.Settings.rule(direction.IsLower())
			block.Decide(refusal)
			continue
		}
		want(run, c.settings)
		want(c.baseline, c.settings)
		comparisons = append(comparisons, c)
	}

	var reader cases.Reader
	defer reader.Close(&err)
	read := map[*check.Run]map[string]*cases.Metric{}
	for _, c := range comparisons {
		for _, from := range []*check.Run{run, c.baseline} {
			if read[from] == nil {
				requests[from].Last = len(read) == len(requests)-1
				if read[from], err = reader.Read(from, *requests[from]); err != nil {
					return err
				}
			}
		}
		check.Alive(ctx)
		for _, d := range c.decideAll(read[run][c.Metric], read[c.baseline][c.Metric]) {
			d.Rule, d.Also = c.rule(c.lowerIsBetter), []string{c.baseline.ID}
			d.Limits = append(scorerule.Coverage(run, read[run], c.Metric), d.Limits...)
			c.block.Decide(d)
		}
	}
	return nil
}
