package page

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/model"
)

const (
	openFindings = 3
	mostFindings = 50
	// A rule with more than this many decisions in one state has them folded, but for the first few that did not pass.
	openDecisions = 6
	openFailures  = 3
)

// A decision is one row of the list.
type decision struct {
	*model.Decision
	Anchor string
	// Where names its system or suite, if its rule decides several.
	Where string
	Plot  *plot
	// Cases is the address of the cases behind it, or "".
	Cases string
	// Open findings show at once, and Folded ones on request.
	Open   []finding
	Folded limited[finding]

	view *view
}

// inReadingOrder returns the decisions worst first, with a rule's slices in the order in which people count.
func inReadingOrder(j *model.Judgment) []model.Decision {
	all := j.WorstFirst()
	for rest := all; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Run == rest[0].Run && alike(&rest[n], &rest[0]) {
			n++
		}
		slices.SortStableFunc(rest[:n], func(a, b model.Decision) int { return cases.CompareNames(a.Slice, b.Slice) })
		rest = rest[n:]
	}
	return all
}

func alike(a, b *model.Decision) bool { return a.Block == b.Block && a.Label() == b.Label() }

// A decisionGroup is one rule's decisions in one state.
type decisionGroup struct{ Open, Folded []*decision }

// DecisionGroups folds the decisions of a rule that has many.
func (r *report) DecisionGroups() (groups []decisionGroup) {
	for rest := r.Decisions.Shown; len(rest) > 0; {
		n := 1
		for n < len(rest) && alike(rest[n].Decision, rest[0].Decision) {
			n++
		}
		open := n
		if n > openDecisions {
			if open = openFailures; rest[0].IsPlainPass() {
				open = 0
			}
		}
		groups, rest = append(groups, decisionGroup{rest[:open], rest[open:n]}), rest[n:]
	}
	return groups
}

// A finding links to what it cites, if the page can show that.
type finding struct {
	Place, Link string
	Note        model.Note
}

// A citation is a finding for the judgment pane of a trace.
type citation struct {
	Run   int    `json:"run"`
	Trace string `json:"trace"`
	Event *int   `json:"event"`
	Text  string `json:"text"`
	ruling
}

// A ruling names a decision for the script.
type ruling struct {
	Name   string `json:"name"`
	Label  string `json:"label"`
	Anchor string `json:"anchor"`
}

func (d *decision) ruling() ruling {
	return ruling{strings.TrimSuffix(d.Checker+"/"+d.Slice, "/"), d.Label(), d.Anchor}
}

// describeDecisions takes each run's place in the bundle, by id.
func describeDecisions(all []model.Decision, s *scores, places map[string]int) (rows limited[*decision], cited []citation) {
	cited = []citation{}
	for i, d := range all {
		row := &decision{Decision: &d, Anchor: "decision-" + strconv.Itoa(i+1), Plot: plotEstimate(d.Estimate), view: s.byDecision[d.ID]}
		var findings []finding
		for _, f := range d.Reasons() {
			findings = append(findings, finding{f.Place(), row.linkTo(f, places), f.Note})
			if f.Trace != "" && d.Run != "" {
				cited = append(cited, citation{places[d.Run], f.Trace, f.Event, f.Note.String(), row.ruling()})
			}
		}
		if i >= mostDecisions {
			rows.More++
			continue
		}
		if row.Where = strings.Join(s.index.Where(&d), ", "); row.view != nil {
			row.Cases = row.view.Link("q", searchFor(s.index.SliceOf(&d)))
			if tag, id := s.index.SliceOf(&d); tag == "case" && !row.view.caseIsTag {
				row.Cases = row.view.Link("case", id)
			}
		}
		open := min(len(findings), openFindings)
		if d.IsPlainPass() {
			open = 0
		}
		row.Open, row.Folded = findings[:open], limit(findings[open:], mostFindings)
		rows.Shown = append(rows.Shown, row)
	}
	return rows, cited
}

// linkTo returns the fragment that the script follows, or "".
func (d *decision) linkTo(f model.Finding, places map[string]int) string {
	query := url.Values{"run": {strconv.Itoa(places[d.Run])}}
	switch {
	case d.Run == "":
		return ""
	case f.Trace != "":
		if query.Set("trace", f.Trace); f.Event != nil {
			query.Set("event", strconv.Itoa(*f.Event))
		}
		return "#traces?" + query.Encode()
	case f.Case != "" && d.view != nil:
		return d.view.Link("case", f.Case)
	}
	return ""
}
