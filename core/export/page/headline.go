package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/check/scorerule"
	"github.com/evpipe/evpipe/core/export/graph"
	"github.com/evpipe/evpipe/core/model"
)

// How much the first screen says.
const (
	mostTroubles = 3
	mostGaps     = 4
)

// A trouble is a rule that keeps the verdict from holding, by its worst decision.
type trouble struct {
	*decision
	// Others counts the rule's other decisions that do so.
	Others int
	Why    []finding
	// Next says what to do, and NextLink where.
	Next, NextLink string
}

// Troubles returns the rules for the first screen.
func (r *report) Troubles() limited[*trouble] {
	byBlock := map[string]*trouble{}
	var all []*trouble
	for _, d := range r.Judgment.Decisions {
		if key := cmp.Or(d.Block, d.ID); d.Blocks() {
			byBlock[key] = cmp.Or(byBlock[key], &trouble{Others: -1})
			byBlock[key].Others++
		}
	}
	for _, d := range r.Decisions.Shown {
		if t := byBlock[cmp.Or(d.Block, d.ID)]; d.Blocks() && t.decision == nil && len(all) < mostTroubles {
			t.decision, t.Why = d, d.why()
			t.Next, t.NextLink = d.next()
			all = append(all, t)
		}
	}
	return limited[*trouble]{all, len(byBlock) - len(all)}
}

// why returns the findings that best explain a decision: its first, and any advice on what would settle it.
func (d *decision) why() []finding {
	if d.State == model.Fail && d.Estimate != nil && d.Estimate.Value != nil && len(d.Overruled) == 0 && (d.Estimate.AtLeast != nil || d.Estimate.AtMost != nil) &&
		!slices.ContainsFunc(d.Findings, func(f model.Finding) bool { return f.Code == "compare.too_many_broken" }) {
		return nil // the rule and the estimate say it
	}
	all := slices.Concat(d.Open, d.Folded.Shown)
	why := limit(all, 1).Shown
	if d.State == model.Insufficient && len(all) > 1 {
		advice := max(slices.IndexFunc(all, func(f finding) bool { return f.Note.Code == scorerule.MoreRounds.Code }), 1)
		if all[advice].Place == "" {
			why = []finding{all[0], all[advice]}
		}
	}
	return why
}

// next says what to do about a decision, and where on the page to start.
func (d *decision) next() (words, link string) {
	cited := slices.Concat(d.Open, d.Folded.Shown)
	first := slices.IndexFunc(cited, func(f finding) bool { return f.Link != "" })
	switch v := d.view; {
	case d.State == model.Error:
		return "Mend the input or the rule, and run again", "#" + d.Anchor
	case d.State == model.Review && slices.ContainsFunc(d.Reasons(), func(f model.Finding) bool { return f.Code == "judge.not_passed" }):
		return "Get its judge to pass, or have a person sign it off", cmp.Or(d.Judge, "#"+d.Anchor)
	case d.State == model.Review:
		return "Have a person review it, and sign it off", "#" + d.Anchor
	case d.State == model.Fail && isOfJudge(d.Decision):
		if first >= 0 {
			return "Read the cases on which the judge and people differ", "#" + d.Anchor
		}
		return "See all the figures of the judge and its raters", cmp.Or(d.Judge, "#"+d.Anchor)
	case v != nil && !isOfJudge(d.Decision) && v.cause != nil && v.cause.Worse > 0:
		words = "Read the " + count(v.cause.Worse, "case") + " that got worse"
		if v.cause.Anchor != "" {
			return words, "#" + v.cause.Anchor
		}
		return words, v.Link("kind", "worse")
	case d.State == model.Fail && first >= 0 && strings.HasPrefix(cited[first].Link, "#traces"):
		return "Open the first trace that breaks it", cited[first].Link
	case d.State == model.Fail && v != nil:
		return "Read the cases, worst first", d.Cases
	case d.State == model.Insufficient:
		return "Add the evidence that it lacks, and run again", "#" + d.Anchor
	}
	return "Read its findings", "#" + d.Anchor
}

// Subject names the systems that were decided on.
func (r *report) Subject() string {
	decided := map[string]bool{}
	for _, d := range r.Judgment.Decisions {
		decided[d.Run] = true
	}
	var names []string
	for _, run := range r.Runs {
		if name := run.System.Name; decided[run.ID] && name != "" && !slices.Contains(names, name) {
			if len(names) == 3 {
				return strings.Join(names, ", ") + " and others"
			}
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

// Summary says in a sentence why the verdict is what it is.
func (r *report) Summary() string {
	binding := *r.Judgment
	binding.Decisions = slices.DeleteFunc(slices.Clone(binding.Decisions), func(d model.Decision) bool { return d.Advisory })
	advisory, notPassed := r.Judgment.CountAdvisory()
	switch {
	case advisory == 0:
		return summarise(&binding)
	case len(binding.Decisions) == 0:
		return "Nothing was asserted: every rule is advisory."
	case notPassed == 0:
		return fmt.Sprintf("%s That leaves out %s, which passed.", summarise(&binding), count(advisory, "advisory decision"))
	}
	return fmt.Sprintf("%s That leaves out %s, of which %s did not pass.", summarise(&binding), count(advisory, "advisory decision"), grouped(notPassed))
}

func summarise(j *model.Judgment) string {
	of := func(n int, one, many string) string {
		if n == 1 {
			many = one
		}
		switch all := len(j.Decisions); {
		case all == 1:
			return "The only decision " + one
		case n == all && all == 2:
			return "Both decisions " + many
		case n == all:
			return fmt.Sprintf("All %s %s", count(all, "decision"), many)
		default:
			return fmt.Sprintf("%s of %s %s", grouped(n), count(all, "decision"), many)
		}
	}
	switch {
	case j.Count(model.Fail) > 0:
		return of(j.Count(model.Fail), "fails.", "fail.")
	case j.Count(model.Error) > 0:
		return of(j.Count(model.Error), "could not be made.", "could not be made.")
	case j.Verdict == model.Failed:
		return "Nothing was asserted: the pipeline has no checker."
	case j.Verdict == model.Pending:
		return of(len(j.Decisions)-j.Count(model.Pass), "is", "are") + " unsettled. This is not a pass."
	}
	waived := 0
	for _, d := range j.Decisions {
		if d.Label() == string(model.Waived) {
			waived++
		}
	}
	if waived > 0 {
		return of(waived, "passes", "pass") + " only by a waiver."
	}
	return of(len(j.Decisions), "passes.", "pass.")
}

// A tally counts the decisions or traces that have one label.
type tally struct {
	Label string
	Count int
}

// Tallies counts the decisions by label, worst first.
func (r *report) Tallies() (all []tally) {
	for _, d := range r.Judgment.WorstFirst() {
		at := slices.IndexFunc(all, func(t tally) bool { return t.Label == d.Label() })
		if at < 0 {
			at, all = len(all), append(all, tally{Label: d.Label()})
		}
		all[at].Count++
	}
	return all
}

// Gaps lists what the first screen should admit: faults in the evidence graph, and what a verdict that holds leaves
// open, less the caveats of every bundle. Under any other verdict, what to mend comes before the caveats.
func (r *report) Gaps() limited[string] {
	var gaps []string
	for _, c := range r.Graph.Contradictions {
		// A contradicted claim is among the caveats.
		if !strings.HasPrefix(c.Nodes[0], graph.Claim.ID("")) {
			gaps = append(gaps, c.Why)
		}
	}
	for _, d := range r.Graph.Dangling {
		gaps = append(gaps, d.Source+": "+d.Why)
	}
	for _, caveat := range r.Judgment.NotEstablished {
		if r.Judgment.Verdict == model.Holds && caveat.Code != "decision.unsettled" && !strings.HasPrefix(caveat.Code, "scope.") {
			gaps = append(gaps, noteText(caveat))
		}
	}
	if len(gaps) > mostGaps {
		return limit(gaps, mostGaps-1) // the count of the rest takes a line
	}
	return limit(gaps, mostGaps)
}
