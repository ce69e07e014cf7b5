package compare

import (
	"math"
	"slices"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/check/scorerule"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

var (
	brokenRule = check.Define("compare.max_broken", "of the cases that passed {metric} in the baseline, at most {count} may now fail ({direction} is better)", "metric", "count", "direction")
	bothRules  = check.Define("compare.both_rules", "{first}, and {second}", "first", "second")

	tooManyBroke   = check.Define("compare.too_many_broken", "{cases} that passed now failed, and max_broken is {most}", "cases", "most")
	mayHaveBroken  = check.Define("compare.may_be_broken", "{cases} may have broken, and max_broken is {most}: run more attempts at every case, and score any that are missing", "cases", "most")
	doubtfulCase   = check.Define("compare.doubtful_case", "may have broken, from {before} to {after}", "before", "after")
	unknownCase    = check.Define("compare.unknown_case", "may have broken, as a score is missing")
	nothingToBreak = check.Define("compare.nothing_to_break", "only {cases} passed in the baseline, so max_broken = {most} could not fail: check the metric and its direction, or lower max_broken", "cases", "most")
	tooFewRounds   = check.Define("compare.broken_few_rounds", "a claim about reruns takes at least {attempts} at every case, on both sides", "attempts")
	smallerFalls   = check.Define("compare.smaller_falls", "that no case passes {metric} less reliably: max_broken does not count a case that lost under half of its attempts, if chance could explain that", "metric")
)

// limitBroken holds a decision to max_broken as well.
func (c *comparison) limitBroken(d *check.Decision, pairs *cases.Pairs, how cases.Method) error {
	_, ours := pairs.Candidate.Attempts()
	_, theirs := pairs.Baseline.Attempts()
	q := cases.Question{Method: how, LowerIsBetter: c.lowerIsBetter, Alpha: c.alpha, Keep: citedChanges}
	if c.OverReruns() {
		// Rounds are added until it decides, so each number of them gets a share of the error rate. The shares add up to 1.
		const first = 8
		if n := float64(ours + theirs); n >= first {
			q.Alpha *= (first - 1) / (n * (n - 1))
		} else {
			q.Alpha = math.SmallestNonzeroFloat64
		}
	}
	if min(ours, theirs) < c.Attempts() {
		q.Reducer = stats.Mean()
	}
	b, err := pairs.Breakage(q)
	if err != nil {
		return err
	}
	most := *c.MaxBroken
	sure, cited := b.Named.Count, citeChange(b.Named, brokeCase)
	// A claim about reruns allows that a flip was chance.
	if c.OverReruns() && !c.Deterministic {
		cited = append(cited, citeChange(b.Flipped, doubtfulCase)...)
	} else {
		sure, cited = sure+b.Flipped.Count, append(cited, citeChange(b.Flipped, brokeCase)...)
	}
	seen := b.Named.Count + b.Flipped.Count + b.Doubtful.Count
	if !c.Sampled {
		sure = seen
	}
	cited = slices.Concat(cited, citeChange(b.Doubtful, doubtfulCase), scorerule.Cite(b.Unknown, func(cases.Example) model.Note { return unknownCase.With() }))
	cited = cited[:min(len(cited), citedChanges)]

	var open []check.Finding
	switch rounds := stats.MinRounds * c.Attempts(); {
	case sure > most:
		d.Miss.MayBeLarger = true // the estimate does not show it, so a waiver's bound cannot
		if d.State != check.Fail {
			d.State, d.Findings = check.Fail, slices.DeleteFunc(d.Findings, func(f check.Finding) bool { return f.Code != scorerule.RoundsUsed.Code })
		}
		d.Findings = slices.Concat(scorerule.Findings(tooManyBroke.With(model.Count(sure, "case"), most)), cited, d.Findings)
		if sure > len(cited) {
			q.Keep = cases.KeepAll
			b, err = pairs.Breakage(q)
			d.Breaches = c.surelyBroken(b.Named, b.Flipped, b.Doubtful)
		}
		return err
	case b.AtStake <= most && !c.isSlice:
		scorerule.Withhold(d, check.Finding{Note: nothingToBreak.With(model.Count(b.AtStake, "case"), most)})
		return nil
	case seen+b.Unknown.Count > most:
		open = append(scorerule.Findings(mayHaveBroken.With(model.Count(seen+b.Unknown.Count, "case"), most)), cited...)
	case c.OverReruns() && min(ours, theirs) < rounds:
		open = scorerule.Findings(tooFewRounds.With(model.Count(rounds, "attempt")))
	default:
		d.Findings = append(d.Findings, cited...)
		return nil
	}
	if c.OverReruns() && d.State != check.Fail {
		open = append(open, check.Finding{Note: scorerule.MoreRounds.With(1, "round")})
	}
	scorerule.Withhold(d, open...)
	return nil
}

// surelyBroken lists the cases that count against max_broken.
func (c *comparison) surelyBroken(named, flipped, doubtful cases.Examples) model.Breaches {
	switch {
	case !c.Sampled:
		return breachesOf(named, flipped, doubtful)
	case c.OverReruns() && !c.Deterministic:
		return breachesOf(named)
	}
	return breachesOf(named, flipped)
}

// breachesOf lists some cases in order of id, so that the order of the rows plays no part.
func breachesOf(lists ...cases.Examples) (all model.Breaches) {
	var ids []string
	for _, list := range lists {
		for _, e := range list.First {
			ids = append(ids, e.ID)
		}
	}
	slices.Sort(ids)
	for _, id := range ids {
		all.Add(model.Breach{Case: id})
	}
	return all
}
