package page

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/export/graph"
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
	// Judge is the address of the figures of the judge that it is about or depends on, or "".
	Judge string
	// Open findings show at once, and Folded ones on request.
	Open   []finding
	Folded limited[finding]
	Labels []model.Note
	// Traces is nil unless several traces break the rule.
	Traces  *breachLink
	Runs    []runLink
	Module  *module
	Files   []dataFile
	Excerpt *excerpt

	view *view
}

// A breachLink leads to the traces that break a rule. If it is Partial, there may be more than Count.
type breachLink struct {
	Link    string
	Count   int
	Partial bool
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

// describeDecisions lists the decisions, and keeps what each says of its run's traces.
func (r *report) describeDecisions(all []model.Decision) {
	r.rulings = map[string][]ruling{}
	anyBroken := false
	for i, d := range all {
		row := &decision{Decision: &d, view: r.Scores.byDecision[d.ID]}
		if i < mostDecisions {
			row.Anchor = "decision-" + strconv.Itoa(i+1)
			r.describe(row)
			r.Decisions.Shown = append(r.Decisions.Shown, row)
		} else {
			r.Decisions.More++
		}
		if d.Run == "" || r.Runs[r.places[d.Run]].Traces == 0 {
			continue
		}
		said := row.ruling()
		if len(said.Findings) > 0 || d.Estimate == nil && row.Anchor != "" {
			r.rulings[d.Run] = append(r.rulings[d.Run], said)
		}
		if len(said.Findings) > 0 && (r.data.FirstCited == nil || said.Broken && !anyBroken) {
			r.data.FirstCited, anyBroken = new(r.places[d.Run]), said.Broken
		}
		cited := map[string]bool{}
		if said.addCited(cited); said.Broken && len(cited) > 1 {
			query := url.Values{"run": {strconv.Itoa(r.places[d.Run])}, "q": {searchFor("rule", said.Name)}}
			row.Traces = &breachLink{"#traces?" + query.Encode(), len(cited), said.Partial}
		}
	}
}

func (r *report) describe(row *decision) {
	d, index := row.Decision, r.Scores.index
	row.Plot, row.Where = plotEstimate(d.Estimate), strings.Join(index.Where(d), ", ")
	// The table of cases has a judge's verdicts, but not the labels that its figures hold them against.
	if row.Judge = r.judgeLink(d); row.view != nil && !isOfJudge(d) {
		row.Cases = row.view.Link("q", searchFor(index.SliceOf(d)))
		if tag, id := index.SliceOf(d); tag == "case" && !row.view.caseIsTag {
			row.Cases = row.view.Link("case", id)
		}
	}
	var findings []finding
	for _, f := range d.Reasons() {
		if slices.Contains(aboutLabels, f.Code) {
			row.Labels = append(row.Labels, f.Note)
		} else {
			findings = append(findings, finding{f.Place(), row.linkTo(f, r.places), f.Note})
		}
	}
	open := 0
	if !d.IsPlainPass() {
		open, row.Excerpt = min(len(findings), openFindings), excerptFor(d.Reasons(), r.files[d.Block])
	}
	row.Open, row.Folded, row.Files = findings[:open], limit(findings[open:], mostFindings), r.files[d.Block]
}

// aboutLabels has the codes of the findings that say how people's labels were drawn. Even a pass shows them.
var aboutLabels = []string{"judge.drawn", "judge.by_draws", "judge.extended"}

// InGraph returns the address of the decision's node.
func (d *decision) InGraph() string { return nodeLink(graph.Decision.ID(d.ID)) }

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
