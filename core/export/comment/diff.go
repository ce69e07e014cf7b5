package comment

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/internal/scoreview"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/outcome"
)

// A Diff is two sets of results, compared with no pipeline. Its strings are plain text.
type Diff struct {
	Changes []Change
	// Gate, if set, gives the answers that lead. It read the Runs.
	Gate *outcome.Gate
	Runs []*bundle.Run
	// NotCompared and Remarks are shown under the table, and Notes are folded.
	NotCompared, Remarks, Notes []string
}

// A Change is what became of one metric in one pair of runs.
type Change struct {
	Metric string
	// With neither Worse nor Better, it is undecided.
	Worse, Better bool
	Why           string
	// Each is nil if a run lacks the metric.
	Baseline, Candidate, Difference *cases.Summary
	// Broke are those of the Fell cases that fell by more than chance explains.
	Fell, Broke cases.Examples
	// Slice is where the loss is concentrated, if it is.
	Slice string
	// The runs of each side are rounds of one another.
	Baselines, Candidates []*bundle.Run
}

// OfDiff returns the comment on a diff.
func OfDiff(d Diff) (string, error) {
	changes := slices.SortedStableFunc(slices.Values(d.Changes), func(a, b Change) int { return a.rank() - b.rank() })
	var peers []*bundle.Run
	for _, m := range changes {
		if len(m.Candidates) > 0 && !slices.Contains(peers, m.Candidates[0]) {
			peers = append(peers, m.Candidates[0])
		}
	}
	c := &comment{}
	if d.Gate == nil {
		c.addChanges(changes, peers)
		c.footer = "This is no gate: `--no-worse-by MARGIN` makes it one. Undecided does not mean that nothing changed."
	} else {
		rules := newRules(d.Gate.Policy, d.Runs)
		rules.unnamed = true
		var err error
		if c, err = ofVerdict(d.Gate.Judgment, rules); err != nil {
			return "", err
		}
		for _, m := range changes {
			isGated := func(d model.Decision) bool { return rules.name(&d) == m.Metric }
			if m.Worse && !slices.ContainsFunc(d.Gate.Decisions, isGated) {
				r := m.row(peers)
				r.answer = markWarning + " worse, and not gated"
				c.rows = append(c.rows, r)
			}
		}
		c.footer = "Nothing was sealed: `evpipe init` writes a pipeline that keeps the proof."
	}
	if left := d.NotCompared; len(left) > 0 {
		remark := markWarning + " Not compared: " + text(left[0], longestCell)
		if len(left) > 1 {
			remark += fmt.Sprintf("; and %d more", len(left)-1)
		}
		c.remarks = slices.Insert(c.remarks, 0, remark)
	}
	for _, remark := range d.Remarks {
		c.remarks = append(c.remarks, text(remark, longestCell))
	}
	addFold(c, "Metrics", changes, func(m Change) string { return m.explain(peers) })
	addFold(c, "Notes", slices.Concat(d.NotCompared, d.Notes), bullet)
	return c.write()
}

// The answers, in the order that a reader needs them.
const (
	worse = iota
	better
	neither
)

func (m Change) answer() int {
	switch {
	case m.Worse:
		return worse
	case m.Better:
		return better
	}
	return neither
}

// rank puts scores before the amounts that have the same answer.
func (m Change) rank() int {
	if m.isAmount() {
		return 2*m.answer() + 1
	}
	return 2 * m.answer()
}

func (m Change) isAmount() bool { return cmp.Or(m.Candidate, m.Baseline, &cases.Summary{}).Unit != "" }

// addChanges answers without a gate. An amount such as tokens takes a row only if it moved, or there is nothing else.
func (c *comment) addChanges(changes []Change, peers []*bundle.Run) {
	hasScores := slices.ContainsFunc(changes, func(m Change) bool { return !m.isAmount() })
	clauses := []clause{
		worse:   {one: "got worse", many: "got worse"},
		better:  {one: "got better", many: "got better"},
		neither: {one: "is " + undecided, many: "are " + undecided},
	}
	for _, m := range changes {
		isAside := hasScores && m.isAmount()
		if isAside && m.answer() == neither {
			continue
		}
		names := &clauses[m.answer()].names
		if c.rows = append(c.rows, m.row(peers)); !slices.Contains(*names, m.Metric) {
			*names = append(*names, m.Metric)
		}
		if isAside {
			continue
		}
		if c.addCases(m, m.Broke, true); !m.Better {
			c.addCases(m, m.Fell, false)
		}
		if m.Slice != "" {
			c.addSlice(m.Metric, m.Slice)
		}
	}
	mark, verdict := markUndecided, "Not shown to be worse or better"
	switch {
	case clauses[worse].names != nil && hasScores && !slices.ContainsFunc(changes, func(m Change) bool { return m.Worse && !m.isAmount() }):
		mark, verdict = markWarning, "Slower or costlier, with no loss of quality shown"
	case clauses[worse].names != nil:
		mark, verdict = markBad, "Worse"
	case clauses[better].names != nil && clauses[neither].names != nil:
		verdict = "Better in part"
	case clauses[better].names != nil:
		mark, verdict = markGood, "Better"
	}
	c.sentence = sentence(mark, verdict, "metric", clauses)
}

func (c *comment) addCases(m Change, lost cases.Examples, broke bool) {
	for _, e := range lost.First {
		c.losses = append(c.losses, &loss{
			id: e.ID, metric: m.Metric, before: e.Baseline, after: e.Value, broke: broke, among: lost.Count,
			baselines: m.Baselines, candidates: m.Candidates,
		})
	}
}

func (m Change) row(peers []*bundle.Run) row {
	r := row{metric: "**" + text(m.Metric, longestName) + "**"}
	if len(peers) > 1 && len(m.Candidates) > 0 {
		r.metric = withPlace(r.metric, scoreview.TellApart(m.Candidates[0], peers))
	}
	mean := func(s *cases.Summary) *float64 { return cmp.Or(s, &cases.Summary{}).Mean }
	r.compared(mean(m.Baseline), mean(m.Candidate), mean(m.Difference))
	if m.Difference != nil && m.Difference.Missing > 0 {
		r.change += fmt.Sprintf(" (%d missing)", m.Difference.Missing)
	}
	r.answer = []string{
		worse: markBad + " worse", better: markGood + " better", neither: withReason(markUndecided+" "+undecided, m.Why),
	}[m.answer()]
	return r
}

func (m Change) explain(peers []*bundle.Run) string {
	r := m.row(peers)
	item := "- " + r.metric
	if e := m.Difference; e != nil && e.Mean != nil {
		difference := &model.Estimate{Statistic: "difference", Value: e.Mean, Lower: e.Lower, Upper: e.Upper, Cases: e.Cases, Missing: e.Missing}
		if e.Lower != nil {
			difference.Confidence = 0.95
		}
		item += fmt.Sprintf(" from %s to %s, %s, %d worse", r.baseline, r.candidate, difference, m.Fell.Count)
	}
	return item + ": " + text(m.Why, longestLine) + "\n"
}
