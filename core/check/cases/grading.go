package cases

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/model"
)

// Regrading says where two sides were not graded alike.
type Regrading struct {
	// Regraded cases had other checks, or another judge, in the candidate.
	Regraded Examples
	// Stricter cases had to pass all of the baseline's checks and more, which can only lower a score.
	Stricter Examples
	// Recorded counts the shared cases for which both sides say how they were graded,
	// and OneSided those for which only one does.
	Recorded, OneSided int
}

// Unfair returns the cases whose grading could have helped the candidate.
func (r Regrading) Unfair(lowerIsBetter bool) Examples {
	if r.Regraded.Count == 0 && lowerIsBetter {
		return r.Stricter
	}
	return r.Regraded
}

// add takes a case that is the same on both sides.
func (r *Regrading) add(candidate, baseline Case, keep int) {
	if candidate.m.gradings == nil && baseline.m.gradings == nil || !candidate.Scored() || !baseline.Scored() {
		return
	}
	checks, judges := candidate.grading()
	checksBefore, judgesBefore := baseline.grading()
	recorded := len(checks) > 0 && len(checksBefore) > 0
	if recorded {
		r.Recorded++
	} else if len(checks)+len(checksBefore) > 0 {
		r.OneSided++
	}
	switch otherJudge := len(judges) > 0 && len(judgesBefore) > 0 && !slices.Equal(judges, judgesBefore); {
	case otherJudge || recorded && !includes(checks, checksBefore):
		r.Regraded.Add(candidate, keep)
	case !recorded || len(checks) == len(checksBefore):
	case candidate.gradedOneWay():
		r.Stricter.Add(candidate, keep)
	default: // some attempts had a check in place of the baseline's
		r.Regraded.Add(candidate, keep)
	}
}

// grading returns the distinct checks and judges of a case's scored attempts, in order.
func (c Case) grading() (checks, judges []string) {
	for _, label := range c.gradingLabels() {
		g := model.ParseGrading(c.m.reader.labelText[label])
		if checks = append(checks, g.Checks...); g.Judge != "" {
			judges = append(judges, g.Judge)
		}
	}
	slices.Sort(checks)
	slices.Sort(judges)
	return slices.Compact(checks), slices.Compact(judges)
}

func (c Case) gradedOneWay() bool { return len(c.gradingLabels()) == 1 }

func (c Case) gradingLabels() (labels []uint32) {
	for i, label := range rowsOf(c, c.m.gradings) {
		if !model.IsMissing(c.Values()[i]) && !slices.Contains(labels, label) {
			labels = append(labels, label)
		}
	}
	return labels
}

func includes(all, some []string) bool {
	return !slices.ContainsFunc(some, func(one string) bool { return !slices.Contains(all, one) })
}

// ChangedEvaluator names an evaluator of a metric that the baseline had and the
// candidate has in another version or not at all, or returns "". A new release of the
// tool that ran the eval is no such change.
func (r Regrading) ChangedEvaluator(candidate, baseline *model.Run, metric string) string {
	ours, _ := candidate.Metric(metric)
	theirs, _ := baseline.Metric(metric)
	changed := func(name string) bool {
		now, before := versionsOf(candidate, name), versionsOf(baseline, name)
		return len(now) > 0 && !includes(now, before)
	}
	declared := cmp.Or(theirs.Evaluator, ours.Evaluator)
	if ours.Evaluator != "" && ours.Evaluator != declared || changed(declared) {
		return declared
	}
	// What the scores say of their own grading is more exact than the run's list.
	if r.Recorded > 0 || declared != "" || theirs.Unit != "" {
		return ""
	}
	for _, e := range baseline.Evaluators {
		rest, found := strings.CutPrefix(metric, e.Name)
		if found && (rest == "" || rest[0] == '/' || rest[0] == ':') && changed(e.Name) {
			return e.Name
		}
	}
	inBoth := func(e model.Versioned) bool {
		return slices.ContainsFunc(candidate.Evaluators, func(other model.Versioned) bool { return other.Name == e.Name })
	}
	if len(baseline.Evaluators) > 0 && len(candidate.Evaluators) > 0 && !slices.ContainsFunc(baseline.Evaluators, inBoth) {
		return baseline.Evaluators[0].Name
	}
	return ""
}

func versionsOf(run *model.Run, evaluator string) (versions []string) {
	for _, e := range run.Evaluators {
		if e.Name == evaluator && e.Version != "" {
			versions = append(versions, e.Version)
		}
	}
	return versions
}

// MixesScales reports whether, on a range of 0 to 100, one side seems to have shares of 1 and the other percentages.
func (p *Pairs) MixesScales(how Method) bool {
	low, high := min(p.Candidate.Max, p.Baseline.Max), max(p.Candidate.Max, p.Baseline.Max)
	return how.Range.Lo == 0 && how.Range.Hi == 100 && p.Candidate.Unit == "" && low > 0 && low <= 1 && high > 50
}
