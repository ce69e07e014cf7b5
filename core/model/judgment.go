package model

import (
	"fmt"
	"slices"
	"strings"
)

// A Verdict is the answer for the whole pipeline.
type Verdict string

// The verdicts.
const (
	Holds   Verdict = "HOLDS"
	Pending Verdict = "PENDING"
	Failed  Verdict = "FAILED"
)

// A Judgment is all that was concluded from the evidence under the policy.
type Judgment struct {
	Verdict        Verdict    `json:"verdict"`
	Decisions      []Decision `json:"decisions"`
	NotEstablished []Caveat   `json:"not_established"`
	// Hazards and Claims are in the policy's order.
	Hazards []Assessment `json:"hazards,omitempty"`
	Claims  []Assessment `json:"claims,omitempty"`
	// Signoffs are those that the bundle carries, each with whether it counts.
	Signoffs []WeighedSignoff `json:"signoffs,omitempty"`
}

func verdictOf(policy *Policy, decisions []Decision) Verdict {
	if !policy.Asserts() {
		return Failed
	}
	verdict := Holds
	for _, d := range decisions {
		switch {
		case !d.Blocks():
		case d.State == Insufficient || d.State == Review:
			verdict = Pending
		default:
			return Failed
		}
	}
	return verdict
}

// Checked returns the decisions as the checkers gave them, before evpipe overruled any.
// If it overruled none, the list is the judgment's own.
func (j *Judgment) Checked() []Decision {
	if !slices.ContainsFunc(j.Decisions, func(d Decision) bool { return d.Checked != "" }) {
		return slices.Clip(j.Decisions)
	}
	checked := slices.Clone(j.Decisions)
	for i := range checked {
		if d := &checked[i]; d.Checked != "" {
			d.State, d.Checked, d.Overruled, d.Waiver, d.ApprovedBy = d.Checked, "", nil, "", nil
		}
	}
	return checked
}

// Count returns how many of the decisions that make the verdict have a state. It leaves out advisory ones.
func (j *Judgment) Count(state State) (n int) {
	for _, d := range j.Decisions {
		if d.State == state && !d.Advisory {
			n++
		}
	}
	return n
}

// CountAdvisory returns how many decisions are advisory, and how many of those did not pass.
func (j *Judgment) CountAdvisory() (all, notPassed int) {
	for _, d := range j.Decisions {
		if d.Advisory {
			if all++; d.State != Pass {
				notPassed++
			}
		}
	}
	return all, notPassed
}

// labels lists what Decision.Label returns, worst first.
var labels = []string{
	string(Error), string(Fail), string(Review), string(Insufficient), string(Waived),
	AdvisoryLabel + string(Error), AdvisoryLabel + string(Fail), AdvisoryLabel + string(Review), AdvisoryLabel + string(Insufficient),
	AdvisoryLabel + string(Waived), "approved", string(Pass), AdvisoryLabel + "approved", AdvisoryLabel + string(Pass),
}

// Tally counts the decisions by label, worst first, as in "1 fail, 3 pass".
func (j *Judgment) Tally() string {
	var parts []string
	counts := map[string]int{}
	for _, d := range j.Decisions {
		counts[d.Label()]++
	}
	for _, label := range labels {
		if n := counts[label]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, label))
		}
	}
	if len(parts) == 0 {
		return "nothing was asserted"
	}
	return strings.Join(parts, ", ")
}

// WorstFirst returns the decisions in the order that a reader needs them.
func (j *Judgment) WorstFirst() []Decision {
	sorted := append([]Decision(nil), j.Decisions...)
	slices.SortStableFunc(sorted, func(a, b Decision) int {
		return slices.Index(labels, a.Label()) - slices.Index(labels, b.Label())
	})
	return sorted
}

// OnlyUndecided reports whether the verdict is PENDING for no reason but
// intervals that are too wide, on complete runs.
func (j *Judgment) OnlyUndecided() bool {
	return j.Verdict == Pending && !slices.ContainsFunc(j.Decisions, func(d Decision) bool {
		// A waiver that does not apply leaves a decision as it was.
		overruled := slices.ContainsFunc(d.Overruled, func(f Finding) bool { return !isPastBound(f) })
		undecided := d.State == Insufficient && !overruled && d.has(Undecided) && !d.has(ShownDrop) && !d.has(HiddenFail) && !d.has(FromCache)
		return d.Blocks() && !undecided
	})
}

// A Caveat is one line of what was not established.
type Caveat struct {
	Note
	// About is the id of the run or decision that it concerns, if it concerns one.
	About string `json:"about,omitempty"`
}

// String returns the caveat in words.
func (c Caveat) String() string {
	if c.About != "" {
		return c.About + ": " + c.Note.String()
	}
	return c.Note.String()
}

var (
	// NothingAsserted is the caveat of a pipeline that has no rule, or only advisory ones.
	NothingAsserted = Define("policy.empty", "nothing was asserted: the pipeline has no checker, or only advisory ones")

	unsettled    = Define("decision.unsettled", "the rule is neither shown to hold nor to be broken ({state})", "state")
	onlyAdvisory = Define("decision.advisory", "that this rule holds: it is advisory, so the verdict leaves out its state ({state})", "state")
	unread       = Define("run.unread", "no checker read this run")
	withheld     = Define("run.withheld", "these payload fields were withheld, in whole or in part: {fields}", "fields")
	onlyRules    = Define("scope.rules", "behaviour that no rule covers, or behaviour on inputs unlike the recorded ones")
	onlyDeclared = Define("scope.versions", "that the results were made by the declared versions: those were read when the results were imported")
	onlyRecorded = Define("scope.sources", "that the imported files are a true and full record of what the system did")
)

// caveats lists what was not established, the particular before the general.
func caveats(policy *Policy, runs []*Run, byID map[string]*Run, j *Judgment, waivers []Note) []Caveat {
	decisions := j.Decisions
	var list []Caveat
	listed := map[[2]string]bool{}
	add := func(about string, notes ...Note) {
		for _, note := range notes {
			if key := ([2]string{about, note.Key()}); !listed[key] {
				listed[key] = true
				list = append(list, Caveat{note, about})
			}
		}
	}
	if !policy.Asserts() {
		add("", NothingAsserted.With())
	}
	add("", waivers...)
	add("", j.openQuestions()...)
	read := map[string]bool{}
	for _, d := range decisions {
		if d.State != Pass && d.Advisory {
			add(d.ID, onlyAdvisory.With(d.State))
		} else if d.State != Pass && d.State != Fail {
			add(d.ID, unsettled.With(d.State))
		}
		for _, id := range d.Reads() {
			read[id] = true
		}
	}
	for _, claim := range j.Claims {
		for _, id := range claim.Runs {
			read[id] = true
		}
	}
	markInputs(read, byID)
	for _, run := range runs {
		add(run.ID, ownNotes(run, byID, func(r *Run) []Note { return r.Incomplete })...)
		add(run.ID, run.unproved()...)
		add(run.ID, ownNotes(run, byID, func(r *Run) []Note { return r.Notes })...)
		if len(run.Withheld) > 0 && (run.Derived == nil || run.Traces > 0) {
			add(run.ID, withheld.With(List(run.Withheld)))
		}
		if !read[run.ID] {
			add(run.ID, unread.With())
		}
	}
	for _, d := range decisions {
		add("", d.Limits...)
	}
	if len(j.Hazards)+len(j.Claims) > 0 {
		add("", onlyArgued.With())
	}
	if slices.ContainsFunc(policy.Importers, func(b ImporterBlock) bool { return b.Ties.System+b.Ties.Suite != "" || len(b.Ties.Evaluators) > 0 }) {
		add("", onlyDeclared.With())
	}
	add("", onlyRecorded.With(), onlyRules.With())
	return list
}
