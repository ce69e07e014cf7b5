package page

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/model"
)

// A ruling is what one decision says of a run's traces.
type ruling struct {
	Name  string `json:"name"`
	Label string `json:"label"`
	Words string `json:"words"` // the label, for people
	// Anchor is "" if the page does not list the decision.
	Anchor string `json:"anchor"`
	Rule   string `json:"rule"`
	// Broken says that the traces which it cites break the rule, whatever people or a judge then made of that.
	Broken bool `json:"broken"`
	// Partial says that more traces may break it than it cites.
	Partial  bool           `json:"partial"`
	Findings []citation     `json:"findings"`
	Breaches model.Breaches `json:"breaches,omitempty"`
}

// A citation is a finding on a trace.
type citation struct {
	model.Breach
	Text string `json:"text"`
	// Expected and Actual are the two sides of a trajectory that does not match.
	Expected []shownCall `json:"expected,omitzero"`
	Actual   []shownCall `json:"actual,omitzero"`
}

// A shownCall is a tool call as the findings of core/check/trajectory list it.
type shownCall struct {
	Call     string `json:"call"`
	Mark     string `json:"mark,omitempty"`
	Diverges bool   `json:"diverges,omitempty"`
	Number   int    `json:"number"`
	Event    *int   `json:"event,omitempty"`
}

func (d *decision) ruling() ruling {
	r := ruling{
		Name: strings.TrimSuffix(d.Checker+"/"+d.Slice, "/"), Label: d.Label(), Words: words(d.Label()), Anchor: d.Anchor,
		Rule: d.Rule.String(), Broken: d.State == model.Fail || d.Checked == model.Fail, Findings: []citation{},
	}
	for _, f := range d.Reasons() {
		if f.Trace != "" {
			r.Findings = append(r.Findings, citationOf(f))
		}
	}
	if len(d.Breaches) > 0 && d.Breaches[0].Trace != "" {
		r.Breaches = d.Breaches
	}
	leavesSomeOut := r.Broken && len(r.Findings) > 0 && slices.ContainsFunc(d.Findings, countsUnlisted)
	stoppedShort := d.State == model.Error && len(r.Findings) > 0
	r.Partial = stoppedShort || leavesSomeOut && len(r.Breaches) == 0 || len(r.Breaches) >= model.MaxBreaches
	return r
}

// countsUnlisted reports whether a finding stands for others that were left out.
func countsUnlisted(f model.Finding) bool {
	return strings.Contains(f.Code, ".more") || f.Args["more"] != ""
}

func citationOf(f model.Finding) citation {
	c := citation{Breach: f.Breach(), Text: f.Note.String()}
	if strings.HasPrefix(f.Code, "trajectory.") {
		var expected, actual []shownCall
		if json.Unmarshal([]byte(f.Args["expected"]), &expected) == nil && json.Unmarshal([]byte(f.Args["actual"]), &actual) == nil && actual != nil {
			c.Expected, c.Actual = expected, actual
		}
	}
	return c
}

// addCited adds the ids of the traces that the ruling cites to a set.
func (r ruling) addCited(traces map[string]bool) {
	for _, f := range r.Findings {
		traces[f.Trace] = true
	}
	for _, b := range r.Breaches {
		traces[b.Trace] = true
	}
}
