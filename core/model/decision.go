package model

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A State is the outcome of one rule on one run.
type State string

// The states.
const (
	Pass         State = "pass"
	Fail         State = "fail"
	Insufficient State = "insufficient" // the evidence does not settle it
	Review       State = "review"       // it waits for people
	Error        State = "error"        // it could not be decided
)

// States lists them all, worst first.
var States = []State{Error, Fail, Review, Insufficient, Pass}

// A Decision is what one block made of one run, or of one slice of it.
type Decision struct {
	// evpipe sets these five.
	ID       string `json:"id"`    // BLOCK/RUN[/SLICE]
	Block    string `json:"block"` // the block's address
	Checker  string `json:"checker"`
	Run      string `json:"run,omitempty"`
	Revision int    `json:"revision,omitempty"`

	Slice string `json:"slice,omitempty"`
	// Also lists the other runs that were read, such as a baseline.
	Also  []string `json:"also,omitempty"`
	State State    `json:"state"`
	// Rule says in words what was demanded.
	Rule     Note      `json:"rule,omitzero"`
	Estimate *Estimate `json:"estimate,omitempty"`
	// Findings give the reason for the state, most telling first.
	Findings []Finding `json:"findings,omitempty"`
	// Breaches cites every trace or case that breaks the rule. It is set only if Findings has no room for them all.
	Breaches Breaches `json:"breaches,omitempty" format:"2"`
	// Limits say what even a pass would leave open. They are listed as not established.
	Limits []Note `json:"limits,omitempty"`
	// Miss is for waivers with a bound. evpipe stores it only where one names the block.
	Miss Miss `json:"miss,omitzero" format:"2"`

	// Advisory is set by evpipe, from the block. Such a decision is shown, and is no part of the verdict: see Blocks.
	Advisory bool `json:"advisory,omitempty" format:"2"`

	// When evpipe overrules a checker, Checked keeps the checker's state and Overruled says why.
	Checked   State     `json:"checked,omitempty"`
	Overruled []Finding `json:"overruled,omitempty"`
	// Waiver names the waiver that lifted the state in Checked. Such a decision
	// may have the state Pass, and must never be shown as a plain pass: see Label.
	Waiver string `json:"waiver,omitempty"`
	// ApprovedBy names the approvers whose sign-offs count. They are enough if the state is Pass.
	ApprovedBy []string `json:"approved_by,omitempty"`
}

// Blocks reports whether the decision keeps the verdict from holding.
func (d *Decision) Blocks() bool { return d.State != Pass && !d.Advisory }

// AdvisoryLabel starts the Label of an advisory decision.
const AdvisoryLabel = "advisory "

// Label returns the words to show for the state: "waived" or "approved" for a pass that rests on people, and else
// the state itself. That of an advisory decision starts with AdvisoryLabel.
func (d *Decision) Label() string {
	if d.Advisory {
		return AdvisoryLabel + d.outcome()
	}
	return d.outcome()
}

// UndecidedWord is what people read wherever the evidence does not settle a question.
const UndecidedWord = string(Unsettled)

// ForReaders rewords a Label or a Tally for people. Programs get the names of the states as they are.
func ForReaders(label string) string {
	return strings.ReplaceAll(label, string(Insufficient), UndecidedWord)
}

// InReadersWords returns the text of a note, or of what holds it, with any state that it names worded by ForReaders.
func (n Note) InReadersWords(text string) string {
	if n.Args["state"] == "" || n.Text != "" {
		return text
	}
	reworded := n
	reworded.Args = maps.Clone(n.Args)
	reworded.Args["state"] = ForReaders(n.Args["state"])
	return strings.Replace(text, n.String(), reworded.String(), 1)
}

// IsPlainPass reports whether the evidence alone passed the rule, so that there is nothing to explain.
func (d *Decision) IsPlainPass() bool { return d.outcome() == string(Pass) }

func (d *Decision) outcome() string {
	switch {
	case d.State == Pass && d.Waiver != "":
		return string(Waived)
	case d.State == Pass && len(d.ApprovedBy) > 0:
		return "approved"
	}
	return string(d.State)
}

// Reads returns the ids of all the runs that the decision read.
func (d *Decision) Reads() []string {
	if d.Run == "" {
		return nil
	}
	return append([]string{d.Run}, d.Also...)
}

// Reasons returns why evpipe overruled the checker, if it did, then the findings.
func (d *Decision) Reasons() []Finding { return slices.Concat(d.Overruled, d.Findings) }

// has reports whether one of the reasons is of a kind.
func (d *Decision) has(m Message) bool {
	return slices.ContainsFunc(d.Reasons(), func(f Finding) bool { return f.Code == m.Code })
}

// Undecided is the finding for an interval that straddles its threshold while
// nothing else is amiss: the only kind of non-pass that --allow-pending forgives.
var Undecided = Define("interval.undecided", "the interval reaches both sides of {threshold}", "threshold")

// A Finding is a note that may cite a case, or a trace and an event in it.
type Finding struct {
	Note
	Case  string `json:"case,omitempty"`
	Trace string `json:"trace,omitempty"`
	// Event is the position in the trace, from 0. Seq is the event's own number, if it has one.
	Event *int   `json:"event,omitempty"`
	Seq   *int64 `json:"seq,omitempty"`
	// Partner is another event of the same trace, which the rule held this one against.
	Partner *Partner `json:"partner,omitempty" format:"2"`
}

// A Partner cites an event as a [Finding] does.
type Partner struct {
	Event int    `json:"event"`
	Seq   *int64 `json:"seq,omitempty"`
}

// Place says in words what the finding cites, or returns "".
func (f Finding) Place() string {
	switch {
	case f.Trace != "" && f.Case != "" && f.Case != f.Trace:
		name := f.Case
		f.Case = ""
		return "case " + name + ", " + f.Place()
	case f.Trace != "" && f.Seq != nil:
		return "trace " + f.Trace + ", event " + strconv.FormatInt(*f.Seq, 10)
	case f.Trace != "" && f.Event != nil:
		return "trace " + f.Trace + ", event " + strconv.Itoa(*f.Event)
	case f.Trace != "":
		return "trace " + f.Trace
	case f.Case != "":
		return "case " + f.Case
	}
	return ""
}

// String returns the finding in words, after what it cites.
func (f Finding) String() string {
	if place := f.Place(); place != "" {
		return place + ": " + f.Note.String()
	}
	return f.Note.String()
}

// Share lets the decision use the notes of the one before it, where they are
// the same, as among a block's slices. They are most of its memory.
// It is for canon.Unmarshal, and takes a *Decision.
func (d *Decision) Share(earlier any) {
	before := earlier.(*Decision)
	if d.Rule.equal(before.Rule) {
		d.Rule = before.Rule
	}
	if len(d.Limits) > 0 && slices.EqualFunc(d.Limits, before.Limits, Note.equal) {
		d.Limits = slices.Clip(before.Limits)
	}
}
