package page

import (
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/model"
)

const mostJudges = 20

// A judge gathers what one judge block found of one run. A figure with a floor is a decision, and the others are among
// the decisions' limits.
type judge struct {
	*model.Decision // the worst
	Anchor, Metric  string
	// OfJudge holds the judge against the labels, and OfRaters holds the raters against one another.
	OfJudge, OfRaters []judgeFigure
	Counts            *model.Note
	// Unmeasured are its decisions that have no figure, such as an error.
	Unmeasured []*model.Decision
	// Fixed says that the cases are not taken as a sample. Otherwise Confidence is that of the intervals, in percent.
	Fixed      bool
	Confidence float64
}

// A judgeFigure has no Floor or Label unless it was decided.
type judgeFigure struct {
	statistic
	Value, Span, Floor, Label string
	Missing                   int
	// Why is the first reason that it did not pass. Its interval may well be above its floor.
	Why *model.Note
}

type statistic struct {
	Name, Meaning string
	ofRaters      bool
}

var judgeStatistics = []statistic{
	{"agreement", "of the labelled cases, the share on which the judge agrees with the label", false},
	{"sensitivity", "of the answers that people passed, the share that the judge passes", false},
	{"specificity", "of the answers that people failed, the share that the judge fails", false},
	{"corrected rate", "the share of all the cases that people would pass", false},
	{"rater agreement", "how often two people who label the same case agree", true},
	{"kappa", "their agreement, corrected so that chance alone gives 0", true},
}

func isOfJudge(d *model.Decision) bool { return strings.HasPrefix(d.Block, "judge.") }

// describeJudges takes decisions that are in order, worst first.
func describeJudges(all []model.Decision) limited[*judge] {
	var order [][2]string
	groups := map[[2]string][]*model.Decision{}
	for i := range all {
		if d := &all[i]; isOfJudge(d) {
			key := [2]string{d.Block, d.Run}
			if groups[key] = append(groups[key], d); len(groups[key]) == 1 {
				order = append(order, key)
			}
		}
	}
	judges := limited[*judge]{More: limit(order, mostJudges).More}
	for i, key := range limit(order, mostJudges).Shown {
		j := judgeOf(groups[key])
		j.Anchor, judges.Shown = "judge-"+strconv.Itoa(i+1), append(judges.Shown, j)
	}
	return judges
}

func judgeOf(decisions []*model.Decision) *judge {
	j, figures := &judge{Decision: decisions[0]}, map[string]judgeFigure{}
	for _, d := range decisions {
		e := d.Estimate
		if e == nil {
			j.Unmeasured = append(j.Unmeasured, d)
			continue
		}
		j.Metric, j.Confidence = e.Metric, max(j.Confidence, model.Round(100*e.Confidence))
		j.Fixed = j.Fixed || slices.ContainsFunc(d.Limits, func(n model.Note) bool { return n.Code == "gate.only_these_cases" })
		f := judgeFigure{Value: figureOr(e.Value, "none"), Span: "–", Label: d.Label(), Missing: e.Missing}
		if reasons := d.Reasons(); !d.IsPlainPass() && len(reasons) > 0 {
			f.Why = &reasons[0].Note
		}
		if e.AtLeast != nil {
			f.Value, f.Floor = figureOr(e.Value, "none", *e.AtLeast), figure(*e.AtLeast, 12)
		}
		if e.Confidence > 0 || e.Missing > 0 {
			f.Span = e.Span()
		}
		figures[d.Slice] = f
		for _, n := range d.Limits {
			if n.Code == "judge.no_floor" || n.Code == "judge.no_rater_floor" {
				figures[n.Args["statistic"]] = figureWithoutFloor(n, j.Fixed)
			}
		}
		if at := slices.IndexFunc(d.Findings, func(f model.Finding) bool { return f.Code == "judge.counts" }); at >= 0 {
			j.Counts = &d.Findings[at].Note
		}
	}
	for _, s := range judgeStatistics {
		f, found := figures[s.Name]
		if f.statistic = s; found && s.ofRaters {
			j.OfRaters = append(j.OfRaters, f)
		} else if found {
			j.OfJudge = append(j.OfJudge, f)
		}
	}
	return j
}

// figureWithoutFloor reads a figure from its note. The note rounds its bounds outward to thousandths, so even an exact
// share has two.
func figureWithoutFloor(n model.Note, fixed bool) judgeFigure {
	f := judgeFigure{Value: n.Args["value"], Span: n.Args["lower"] + " to " + n.Args["upper"]}
	lower, lowerErr := strconv.ParseFloat(n.Args["lower"], 64)
	upper, upperErr := strconv.ParseFloat(n.Args["upper"], 64)
	if fixed && lowerErr == nil && upperErr == nil && model.Round(upper-lower) <= 0.001 {
		f.Span = "–"
	}
	return f
}

// judgeLink returns the address of the figures of the judge that a decision is about or waits for, or "".
func (r *report) judgeLink(d *model.Decision) string {
	for _, j := range r.Judges.Shown {
		awaited := func(f model.Finding) bool { return f.Code == "judge.not_passed" && f.Args["judge"] == j.Block }
		if j.Block == d.Block && j.Run == d.Run || slices.ContainsFunc(d.Reasons(), awaited) {
			return "#" + j.Anchor
		}
	}
	return ""
}
