package comment

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check/scorerule"
	"github.com/evpipe/evpipe/core/model"
)

const mostFindings = 10

// OfBundle returns the comment on a verified bundle, with the changes to its rules from a base, in the order of
// model.SortChanges.
func OfBundle(b *bundle.Bundle, pins model.Pins, changes ...model.RuleChange) (string, error) {
	c, err := ofVerdict(b.Judgment, newRules(b.Policy, b.Runs))
	if err != nil {
		return "", err
	}
	c.changes = changes
	c.footer = fmt.Sprintf("Bundle `%s`, evidence `%s`. %s", b.Digest(), b.EvidenceDigest(), text(pins.String(), longestLine))
	return c.write()
}

func ofVerdict(j *model.Judgment, rules *rules) (*comment, error) {
	decisions := j.WorstFirst()
	c := &comment{sentence: verdictSentence(j, decisions, rules)}
	groups := groupPasses(decisions)
	c.hidden = max(len(groups)-mostRows, 0)
	for _, group := range groups[:len(groups)-c.hidden] {
		r, err := rules.row(group)
		if err != nil {
			return nil, err
		}
		c.rows = append(c.rows, r)
		c.addLosses(group[0], rules)
	}
	if !rules.policy.Asserts() {
		c.remarks = slices.Insert(c.remarks, 0, markBad+" Nothing was asserted: the pipeline has no checker, or only advisory ones.")
	}
	if open := countOpen(j.Hazards) + countOpen(j.Claims); open > 0 {
		c.remarks = slices.Insert(c.remarks, 0, fmt.Sprintf("%s Hazards and claims: %d not settled, listed below.", markWarning, open))
	}

	addFold(c, "Rules", decisions, explain)
	addFold(c, "Hazards", model.OpenFirst(j.Hazards), assessment)
	addFold(c, "Claims", model.OpenFirst(j.Claims), assessment)
	// An open decision is in the table already. Its caveat would only crowd out the others.
	caveats := slices.DeleteFunc(slices.Clone(j.NotEstablished), func(c model.Caveat) bool { return c.Code == "decision.unsettled" })
	addFold(c, "Not established", caveats, func(caveat model.Caveat) string { return bullet(caveat.String()) })
	return c, nil
}

// groupPasses puts the plain passes of one block together, and every other decision alone.
func groupPasses(decisions []model.Decision) (groups [][]*model.Decision) {
	places := map[string]int{}
	for i := range decisions {
		d := &decisions[i]
		key := d.Block
		if d.Estimate != nil {
			key += "\x00" + d.Estimate.Statistic
		}
		if at, seen := places[key]; seen && d.IsPlainPass() {
			groups[at] = append(groups[at], d)
			continue
		}
		if d.IsPlainPass() {
			places[key] = len(groups)
		}
		groups = append(groups, []*model.Decision{d})
	}
	return groups
}

// A wording is how a decision's label is shown.
type wording struct{ mark, word, one, many string }

var wordings = map[string]wording{
	string(model.Error):        {markError, "error", "could not be checked", "could not be checked"},
	string(model.Fail):         {markBad, "fail", "failed", "failed"},
	string(model.Review):       {markReview, "review", "waits for review", "wait for review"},
	string(model.Insufficient): {markUndecided, undecided, "is " + undecided, "are " + undecided},
	string(model.Waived):       {markWarning, "waived", "was waived", "were waived"},
	"approved":                 {markSigned, "approved", "was approved by sign-off", "were approved by sign-off"},
	string(model.Pass):         {markGood, "pass", "passed", "passed"},
}

func wordingOf(d *model.Decision) wording {
	plain := *d
	plain.Advisory = false
	o := wordings[plain.Label()]
	if !d.Advisory {
		return o
	}
	const aside = " (advisory)"
	mark := markWarning
	if d.IsPlainPass() {
		mark = markAside
	}
	return wording{mark, model.AdvisoryLabel + o.word, o.one + aside, o.many + aside}
}

// verdictSentence speaks of each rule once, by its worst decision.
func verdictSentence(j *model.Judgment, worstFirst []model.Decision, rules *rules) string {
	mark := map[model.Verdict]string{model.Holds: markGood, model.Pending: markUndecided, model.Failed: markBad}[j.Verdict]
	var clauses []clause
	told := map[string]bool{}
	for i := range worstFirst {
		d := &worstFirst[i]
		o := wordingOf(d)
		if mark == markGood && !d.Advisory && !d.IsPlainPass() {
			mark = o.mark
		}
		if told[d.Block] {
			continue
		}
		if told[d.Block] = true; len(clauses) == 0 || clauses[len(clauses)-1].one != o.one {
			clauses = append(clauses, clause{one: o.one, many: o.many, counted: d.IsPlainPass()})
		}
		last := &clauses[len(clauses)-1]
		last.names = append(last.names, rules.name(d))
	}
	return sentence(mark, string(j.Verdict), "rule", clauses)
}

// answer gives a decision's outcome, and the one thing that its reader most needs to know.
func answer(d *model.Decision) string {
	o, why := wordingOf(d), ""
	reasons := d.Reasons()
	advice := slices.IndexFunc(reasons, func(f model.Finding) bool { return f.Code == scorerule.MoreRounds.Code })
	has := func(m model.Message) bool {
		return slices.ContainsFunc(reasons, func(f model.Finding) bool { return f.Code == m.Code })
	}
	switch {
	case d.IsPlainPass() || len(reasons) == 0:
	case d.State == model.Insufficient && len(d.Overruled) == 0 && has(model.ShownDrop):
		why = "worse than chance explains, and may be past the margin"
	case d.State == model.Insufficient && len(d.Overruled) == 0 && has(model.Undecided) && has(scorerule.Copies):
		why = "rounds that repeat others count once: turn off any cache, and run more"
	case d.State == model.Insufficient && advice >= 0 && reasons[0].Code == model.Undecided.Code:
		why = reasons[advice].String()
	case d.Estimate != nil && reasons[0].Code == model.Undecided.Code:
		why = "could be " + d.Estimate.Span()
	case d.State == model.Fail && showsMiss(d.Estimate) && len(d.Overruled) == 0:
	default:
		why = reasons[0].String()
	}
	return withReason(o.mark+" "+o.word, why)
}

// showsMiss reports whether an estimate's value is on the wrong side of a threshold, and so speaks for itself.
func showsMiss(e *model.Estimate) bool {
	return e != nil && e.Value != nil && (e.AtLeast != nil && *e.Value < *e.AtLeast || e.AtMost != nil && *e.Value > *e.AtMost)
}

func withReason(answer, why string) string {
	if why == "" {
		return answer
	}
	return answer + ": " + text(why, longestCell)
}

func explain(d model.Decision) string {
	o := wordingOf(&d)
	item := fmt.Sprintf("- %s %s, %s", o.mark, o.word, text(d.ID, longestCell))
	if rule := d.Rule.String(); rule != "" {
		item += ": " + text(rule, longestLine)
	}
	item += "\n"
	if d.Estimate != nil {
		item += "  " + bullet(d.Estimate.String())
	}
	if d.IsPlainPass() {
		return item
	}
	return item + subList(d.Reasons())
}

// subList lists the first few of some things under an item, which must stay small enough to fit in a fold.
func subList[T fmt.Stringer](all []T) (list string) {
	for i, each := range all {
		if i == mostFindings || len(list) > 2*longestLine {
			return list + fmt.Sprintf("  - and %d more\n", len(all)-i)
		}
		list += "  " + bullet(each.String())
	}
	return list
}

func assessment(a model.Assessment) string {
	return fmt.Sprintf("- %s: %s\n", a.Status, text(a.Name, longestCell)) + subList(a.Reasons)
}

func countOpen(all []model.Assessment) (n int) {
	for _, a := range all {
		if !a.Status.Holds() {
			n++
		}
	}
	return n
}

// addLosses takes the cases that got worse, and the slice that holds them, from the findings of a comparison.
func (c *comment) addLosses(d *model.Decision, rules *rules) {
	count := func(code, arg string) (n int) {
		if i := slices.IndexFunc(d.Findings, func(f model.Finding) bool { return f.Code == code }); i >= 0 {
			first, _, _ := strings.Cut(d.Findings[i].Args[arg], " ")
			n = int(number(first))
		}
		return n
	}
	among := map[bool]int{true: max(count("compare.broke", "cases"), count("compare.too_many_broken", "cases")), false: count("compare.changes", "worse")}
	for _, f := range d.Findings {
		switch broke := f.Code == "compare.broke_case"; {
		case f.Code == "compare.loss_concentrated":
			c.addSlice(rules.settings(d).Metric, f.Args["slice"])
		case broke || !d.IsPlainPass() && (f.Code == "compare.worse" || f.Code == "compare.doubtful_case"):
			l := &loss{id: f.Case, metric: rules.settings(d).Metric, broke: broke, among: among[broke]}
			l.before, l.after = number(f.Args["before"]), number(f.Args["after"])
			l.candidates, l.baselines = rules.Sides(d)
			c.losses = append(c.losses, l)
		}
	}
}

func (c *comment) addSlice(metric, slice string) {
	where := "is concentrated in " + text(slice, longestName) + "."
	if !slices.ContainsFunc(c.remarks, func(remark string) bool { return strings.HasSuffix(remark, where) }) {
		c.remarks = append(c.remarks, "The loss in "+text(metric, longestName)+" "+where)
	}
}
