package scorerule

import (
	"math"
	"slices"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

// These findings tell a program that adds rounds how far a rule over reruns has come.
var (
	// RoundsUsed is on every such decision that has an estimate.
	RoundsUsed = model.Define("reruns.rounds", "over {rounds} of these cases", "rounds")
	// MoreRounds follows model.Undecided. Its count is of further attempts at each case, on the candidate's side.
	MoreRounds = model.Define("reruns.more_rounds", "about {count} more {rounds} would likely settle it", "count", "rounds")
)

var (
	fewRounds    = model.Define("reruns.few_rounds", "a claim about reruns takes at least {attempts} at every case", "attempts")
	neverRounds  = model.Define("reruns.never_settled", "more rounds like these would not settle it, as the figure is at {threshold} or missing scores could put it there", "threshold")
	worseShown   = model.Define("reruns.worse", "the candidate is worse, and is not shown to be within the margin")
	ranOut       = model.Define("reruns.ran_out", "not used: {attempts} at each case of the {side}, as the other side has no more. Run that again too, or set ratio", "attempts", "side")
	spareMisses  = model.Define("reruns.spare_misses", "counting the attempts that were not used, the {statistic} is {side} {threshold}: run both sides equally often", "statistic", "side", "threshold")
	onlyReruns   = model.Define("reruns.only_these_cases", `anything about {metric} on other cases, or under other conditions than these rounds had (over = "reruns")`, "metric")
	independent  = model.Define("reruns.assumes_independent", "that no round was left out, and that attempts are independent: an outage or a drift that has not shown yet is not allowed for")
	takenOnTrust = model.Define("reruns.assumes_deterministic", "that rounds with the same scores are separate calls: deterministic = true says so")

	adviseReruns = model.Define("gate.noisy_suite", `scores vary between attempts: if these cases are a fixed suite and not a sample, set over = "reruns", which {needs}`, "needs")
	adviseRepeat = model.Define("gate.run_once", `if these cases are a fixed suite and not a sample, run them again and set over = "reruns", which {needs}`, "needs")
	adviseFixed  = model.Define("gate.deterministic_suite", "no score varied between attempts: if the system is deterministic, and these cases are a fixed suite, set sampled = false")
	needsRounds  = model.Define("gate.needs_rounds", "would take about {count} more {rounds}", "count", "rounds")
	needsNone    = model.Define("gate.needs_no_rounds", "may settle it with the rounds that you already have")
	needsRoom    = model.Define("gate.needs_room", "needs a threshold or a margin that the observed figure meets with room to spare")
)

// RoundsCouldSettle reports whether a decision is open only for lack of rounds.
func RoundsCouldSettle(d model.Decision) bool {
	return slices.ContainsFunc(d.Findings, func(f model.Finding) bool {
		return slices.Contains([]string{model.Undecided.Code, MoreRounds.Code, spareMisses.Code, copiesDecide.Code}, f.Code)
	})
}

// SideWithSpare returns the side that a comparison found to have unused attempts: 0 for the candidate, 1 for the
// baseline, or -1.
func SideWithSpare(d model.Decision) int {
	for _, f := range d.Findings {
		if f.Code == ranOut.Code {
			return slices.Index(sideNames[:], f.Args["side"])
		}
	}
	return -1
}

// Reruns is the settings of a claim about the same cases, run again. A checker's settings embed it.
type Reruns struct {
	Over          string `json:"over" oneof:"reruns" doc:"Set it to reruns for a fixed suite whose scores vary. The decision is then about these same cases only. You may add rounds until the rule is decided, and further runs of one system count as further rounds."`
	Deterministic bool   `json:"deterministic" doc:"With over: declares that rounds with identical scores really were separate runs. Otherwise such rounds count once, as they may come from a cache."`
}

// OverReruns reports whether the claim is about reruns.
func (r Reruns) OverReruns() bool { return r.Over != "" }

// Validate checks the settings against those of a sample.
func (r Reruns) Validate(s Sampling) error {
	switch {
	case !r.OverReruns() && r.Deterministic:
		return check.BadSetting("deterministic", `has no effect without over = "reruns"; to decide on the observed figure, set sampled = false`)
	case r.OverReruns() && !s.Sampled:
		return check.BadSetting("sampled", `cannot be false with over = "reruns", which already takes the cases as fixed and allows for noise: remove it`)
	case r.OverReruns() && s.Looks != 1:
		return check.BadSetting("looks", `is not needed with over = "reruns", where rounds may be added until it decides: remove it`)
	}
	return nil
}

// LimitsOn returns what a decision assumes of a metric's cases.
func (r Reruns) LimitsOn(s Sampling, m *cases.Metric) []model.Note {
	if !r.OverReruns() {
		return s.Limits(m)
	}
	limits := []model.Note{onlyReruns.With(m.Name), independent.With()}
	if r.Deterministic {
		limits = append(limits, takenOnTrust.With())
	}
	if m.Clustered() && s.Clusters == "ignore" {
		limits = append(limits, clusterIgnored.With(m.Name))
	}
	return limits
}

// Attempts returns how many attempts the reducer takes for one value.
func (s Scale) Attempts() int { return max(s.K, 1) }

// failing returns the bound that an interval must miss for a rule over reruns to fail. With a margin that is "no worse
// at all": a system that sits on the margin would otherwise never be decided.
func (t Test) failing(bound Bound) Bound {
	if t.HasMargin {
		bound.Threshold = 0
	}
	return bound
}

// stateOverReruns holds an interval against a bound. A pass comes first.
func (t Test) stateOverReruns(bound Bound, e stats.Estimate) model.State {
	switch {
	case t.Series.Rounds.Rounds() < stats.MinRounds:
	case bound.state(e) == model.Pass:
		return model.Pass
	case t.failing(bound).state(e) == model.Fail:
		return model.Fail
	}
	return model.Insufficient
}

func (t Test) decideOverReruns() (d model.Decision, unmet Bound, err error) {
	d = model.Decision{State: model.Pass, Estimate: t.figures(), Miss: t.miss()}
	for _, bound := range t.Bounds {
		if state := t.stateOverReruns(bound, t.Estimate); slices.Index(model.States, state) < slices.Index(model.States, d.State) {
			d.State, unmet = state, bound
		}
	}
	rounds := t.Series.Rounds.Rounds()
	var notes []model.Note
	switch {
	case t.Estimate.Cases == 0 && rounds > 0:
		d.State, notes = model.Insufficient, []model.Note{nothingScored.With(t.Metric)}
	case d.State == model.Fail && unmet.state(t.Estimate) != model.Fail:
		notes = []model.Note{worseShown.With()}
	case d.State == model.Fail:
		notes = []model.Note{t.whyFailed(unmet)}
	case d.State == model.Insufficient:
		notes, err = t.whyOpenOverReruns(unmet)
	case t.Sample != nil:
		// Which attempts are left over must not be what makes the pass.
		all, err := t.Sample.Estimate(0)
		if bound := t.Bounds[0]; err != nil {
			return d, unmet, err
		} else if !bound.MetBy(all.Value) {
			d.State, notes = model.Insufficient, []model.Note{spareMisses.With(t.Statistic, bound.wrongSide(), Number(bound.Threshold))}
		}
	}
	notes = append(notes, RoundsUsed.With(model.Count(rounds, "round")))
	for i, spare := range t.Series.Spare {
		if spare >= t.Series.Steps[i] && spare > 0 && (i == 0 || d.State == model.Insufficient) {
			notes = append(notes, ranOut.With(model.Count(spare, "attempt"), sideNames[i]))
		}
	}
	d.Findings = Findings(notes...)
	return d, unmet, err
}

// whyOpenOverReruns gives model.Undecided as a reason if nothing but more rounds is lacking.
func (t Test) whyOpenOverReruns(unmet Bound) ([]model.Note, error) {
	rounds, step := t.Series.Rounds.Rounds(), t.Series.Steps[0]
	for _, bound := range t.Bounds {
		if rounds == 0 || bound.state(t.Estimate) == model.Pass {
			continue
		}
		if bound.needsTop(t.Estimate) {
			return []model.Note{noTop.With(t.Metric)}, nil
		}
		if t.Estimate.Least != t.Estimate.Most {
			worst, err := t.Series.AtWorst(bound.Side, t.Alpha)
			// Against the rule's own threshold, so that a few errors within a margin do not end the rounds.
			if err != nil || bound.state(worst) == model.Fail {
				return []model.Note{model.HiddenFail.With()}, err
			}
		}
	}
	notes := []model.Note{model.Undecided.With(Number(unmet.Threshold))}
	if rounds < stats.MinRounds {
		notes = slices.Insert(notes, 0, fewRounds.With(model.Count(stats.MinRounds*step, "attempt")))
	}
	total, ok := stats.MinRounds, true
	if rounds > 0 {
		total, ok = t.Series.Rounds.RoundsNeeded(t.gap(unmet))
	}
	if !ok {
		return append(notes, neverRounds.With(Number(unmet.Threshold))), nil
	}
	return append(notes, moreRounds(MoreRounds, (total-rounds)*step)), nil
}

func moreRounds(advice model.Message, count int) model.Note {
	if count == 1 {
		return advice.With(1, "round")
	}
	return advice.With(roundUp(count), "rounds")
}

// gap returns how far the figure is from what more rounds must rule out, less what is missing.
func (t Test) gap(bound Bound) float64 {
	e, fails := t.Estimate, t.failing(bound).Threshold
	return max(math.Abs(bound.Threshold-fails), math.Abs((e.Least+e.Most)/2-fails)) - (e.Most-e.Least)/2
}

// adviseOnSuite says what to set if the cases are a fixed suite, going by how their scores vary.
func (t Test) adviseOnSuite(bound Bound) []model.Note {
	if t.Suite == nil {
		return []model.Note{fixedSuite.With()}
	}
	noise := t.Suite.Noise()
	switch {
	case noise.Kind == cases.Deterministic:
		return []model.Note{adviseFixed.With()}
	case t.Restate != nil || bound.needsTop(t.Estimate):
		return nil // reruns would not help
	}
	needs := needsRoom.With()
	if total, ok := noise.RoundsNeeded(t.Suite.Range, t.gap(bound)); ok && total*t.Suite.Step > noise.Rounds {
		needs = moreRounds(needsRounds, total*t.Suite.Step-noise.Rounds)
	} else if ok {
		needs = needsNone.With()
	}
	if noise.Kind == cases.Noisy {
		return []model.Note{adviseReruns.With(needs)}
	}
	return []model.Note{adviseRepeat.With(needs)}
}

// A Suite is what advice on a fixed suite is chosen from.
type Suite struct {
	// Noise is called only if advice is needed.
	Noise func() cases.Noise
	// Range holds a case's value, and Step is the number of attempts behind one.
	Range stats.Range
	Step  int
}
