package trajectory

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/ordered"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// A Rule is some settings and their files, ready for one run.
type Rule struct {
	*Settings
	run       *bundle.Run
	unrelated []string
	cases     map[string]*expectation
	names     []string // of the cases, in the files' order
	withheld  withheldPaths
	untraced  []string
	// split and unordered say why a conversation may be in several traces, and why the order is not known.
	split, unordered model.Note
}

// New reads the expected calls from the run's bundle. unrelated lists types of event that only look like tool calls.
// An error that is not the bundle's says what is wrong with the files.
func New(s *Settings, run *bundle.Run, unrelated []string) (*Rule, error) {
	r := &Rule{Settings: s, run: run, unrelated: unrelated, cases: map[string]*expectation{}}
	for _, file := range s.Expected {
		text, err := run.Evidence().DataFile(file)
		if err == nil {
			err = parseFile(file.Path, text, r.add)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, path := range run.Withheld {
		if strings.HasPrefix(path+".", "args.") {
			r.withheld = append(r.withheld, path)
		} else if path == "overlaps" || path == "call_id" {
			r.unordered = orderWithheld.With(path)
		}
	}
	for _, note := range run.Notes {
		switch tool := note.Args["tool"]; {
		case note.Code == model.MaybeSplit.Code:
			r.split = note
		case note.Code == model.Unordered.Code:
			r.unordered = note
		case note.Code == model.UntracedTool.Code && !slices.Contains(s.IgnoreTools, tool):
			r.untraced = append(r.untraced, tool)
		}
	}
	return r, r.checkFiles()
}

func (r *Rule) add(e *expectation) error {
	if r.cases[e.name] != nil {
		return fmt.Errorf("case %q is given twice; keep one", e.name)
	}
	// Reference messages are a whole conversation, and so have the calls that do not matter too.
	isIgnored := func(c expectedCall) bool { return slices.Contains(r.IgnoreTools, c.tool) }
	if i := slices.IndexFunc(e.calls, isIgnored); i >= 0 && !e.fromMessages {
		return fmt.Errorf("case %q expects %s, which is in ignore_tools; take it out of one of the two", e.name, e.calls[i].tool)
	}
	e.calls = slices.DeleteFunc(e.calls, isIgnored)
	r.cases[e.name], r.names = e, append(r.names, e.name)
	return nil
}

// checkFiles refuses files that no trace could fail, and a name in arguments_for that they lack.
func (r *Rule) checkFiles() error {
	tools, canFail := map[string]bool{}, false
	for _, e := range r.cases {
		canFail = canFail || len(e.calls) > 0 || !allowsExtra(r.matchOf(e))
		for _, c := range e.calls {
			tools[c.tool] = true
		}
	}
	if len(r.cases) == 0 {
		return errors.New(`expected has no case; give a line such as {"case": "NAME", "calls": ["TOOL"]} for each`)
	} else if !canFail {
		return fmt.Errorf(`no reference message has a tool call, so no trace could fail match = %q; add the calls, or use "strict"`, r.match())
	}
	for _, tool := range slices.Sorted(maps.Keys(r.ArgumentsFor)) {
		if !tools[tool] {
			return fmt.Errorf("arguments_for names %q, which no case expects; correct or remove it.%s",
				tool, suggest.Hint(tool, slices.Collect(maps.Keys(tools))))
		}
	}
	return nil
}

func (r *Rule) matchOf(e *expectation) string {
	if e.forbidsCalls() {
		return strict
	}
	return r.match()
}

// An Outcome is what one trace comes to.
type Outcome struct {
	Trace *model.Trace
	// State is Pass, Fail or Insufficient.
	State model.State
	// Finding names the case, and gives the reason for a state other than Pass. Past the first few failures, it has
	// no note.
	Finding  model.Finding
	hasCalls bool
}

// Each passes on the outcome of each trace, in the run's order. It returns the cases that have no trace, and
// anything else that keeps the run as a whole from passing.
func (r *Rule) Each(use func(Outcome)) (untried []string, doubts []model.Note, err error) {
	tried, hasCalls := map[string]bool{}, false
	err = ordered.Map(r.run.TraceParts(), r.readPart, func(outcomes []Outcome) error {
		for _, o := range outcomes {
			if r.cases[o.Finding.Case] != nil {
				tried[o.Finding.Case] = true
			}
			hasCalls = hasCalls || o.hasCalls
			use(o)
		}
		return nil
	})
	expectsCalls := func(name string) bool { return len(r.cases[name].calls) > 0 }
	if !hasCalls && r.match() == subset && slices.ContainsFunc(r.names, expectsCalls) {
		doubts = append(doubts, noCalls.With())
	}
	return slices.DeleteFunc(slices.Clone(r.names), func(name string) bool { return tried[name] }), doubts, err
}

func (r *Rule) readPart(part bundle.TracePart) (outcomes []Outcome, err error) {
	read := &reading{Rule: r, isCalled: map[string]bool{}, isHarmless: map[string]bool{}}
	failures := 0
	err = part.Visit(bundle.TraceVisitor{Begin: read.begin, Event: read.event, End: func(trace *model.Trace) error {
		o := Outcome{Trace: trace, hasCalls: len(read.calls) > 0}
		name := read.caseOf(trace)
		if o.State, o.Finding = read.judge(trace, r.cases[name], failures < mostFindings); o.State == model.Fail {
			failures++
		}
		o.Finding.Case, o.Finding.Trace = name, trace.ID
		outcomes = append(outcomes, o)
		return nil
	}})
	return outcomes, err
}

// judge passes a trace only if it matches whatever the evidence leaves out, and fails it only if it then cannot.
func (r *reading) judge(trace *model.Trace, want *expectation, explains bool) (model.State, model.Finding) {
	undecided := func(why model.Note) (model.State, model.Finding) { return model.Insufficient, model.Finding{Note: why} }
	if r.twoCases.Code != "" {
		return undecided(r.twoCases)
	} else if want == nil {
		return undecided(unlisted.With())
	}
	c, match := &comparison{Rule: r.Rule, want: want, calls: r.calls, least: same}, r.matchOf(want)
	isMatch := c.diverges(match) == nil
	// Calls that may be lacking leave only an extra call as proof, and an unknown order leaves only what is there.
	doubt, provable := r.lostCalls(trace), match
	if doubt.Code == "" {
		doubt = r.unseenCalls(want, match, isMatch)
	}
	switch {
	case doubt.Code != "" && allowsExtra(match):
		return undecided(doubt)
	case doubt.Code != "":
		provable = subset
	case r.unordered.Code != "" && isOrdered(match) && len(want.calls) > 1:
		if doubt, provable = r.unordered, unordered; match == inOrder {
			provable = superset
		}
	case isMatch:
		return model.Pass, model.Finding{}
	}
	c.least = unknown
	switch d := c.diverges(provable); {
	case d != nil && explains:
		return model.Fail, c.explain(d, provable)
	case d != nil && d.actual != unpaired:
		return model.Fail, c.cite(model.Note{}, d.actual)
	case d != nil:
		return model.Fail, model.Finding{}
	case doubt.Code != "":
		return undecided(doubt)
	}
	return model.Insufficient, c.whyUnknown()
}

// unseenCalls returns why calls outside the trace could change its outcome, if they could.
func (r *Rule) unseenCalls(want *expectation, match string, isMatch bool) (why model.Note) {
	if isMatch && allowsExtra(match) {
		return why
	}
	for _, tool := range r.untraced {
		isExpected := slices.ContainsFunc(want.calls, func(c expectedCall) bool { return c.tool == tool })
		if isExpected || isMatch {
			return untracedTool.With(tool)
		}
	}
	return r.split
}
