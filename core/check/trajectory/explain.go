package trajectory

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/check/records"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// defineMismatch declares a reason for a failure. Its arguments expected and actual are JSON lists of [shownCall], by
// which a page sets the two side by side.
func defineMismatch(code, template string) model.Message {
	return model.Define("trajectory."+code, template+"; missing: {missing}; extra: {extra}{hint}",
		"wanted", "found", "number", "missing", "extra", "hint", "expected", "actual")
}

// Why a trace fails.
var (
	wrongCall    = defineMismatch("wrong_call", "call {number} is {found}, where {wanted} is expected")
	missingCall  = defineMismatch("missing_call", "the expected call {wanted} is not made")
	lateCall     = defineMismatch("out_of_order", "the expected call {wanted} does not follow those that are expected before it")
	extraCall    = defineMismatch("extra_call", "call {number} is {found}, which is not expected")
	parallelCall = defineMismatch("parallel_call", "call {number}, {found}, ran in parallel with one that is expected before it")
	separateCall = defineMismatch("separate_call", "call {number}, {found}, came in a later reply than the other calls of its reference message")
	moreFailures = model.Define("trajectory.more_failures", "{more} more not listed; {failed} of {traces} traces do not match", "more", "failed", "traces")
)

// Why the evidence does not settle it.
var (
	noTrace       = model.Define("trajectory.no_trace", "the run has no trace of {count}: {cases}; run them, or set the importer's case to where a trace names its case", "count", "cases")
	noCalls       = model.Define("trajectory.no_calls", `no trace has a tool call, so none could fail match = "subset"; record the calls, or give each case "calls": []`)
	unlisted      = model.Define("trajectory.unlisted_case", "expected does not have this case; add it, or set the importer's case to where a trace names its case")
	severalCases  = model.Define("trajectory.several_cases", `the trace names both the case "{first}" and "{second}"; record each case as a trace of its own`, "first", "second")
	unfinished    = model.Define("trajectory.unfinished", "the trace did not run to its end (status {status}), so calls may be missing", "status")
	partialTrace  = model.Define("trajectory.partial", "events may be missing from the trace, so it cannot show which calls were made")
	cannotShow    = model.Define("trajectory.cannot_show", "the source of this run cannot show tool_called events; record them")
	onlyAsked     = model.Define("trajectory.only_asked", "a model asked for tools, and the trace has no tool_called event; record each call")
	resultOnly    = model.Define("trajectory.result_only", `the trace has a tool_result of "{tool}" with no tool_called before it; record the call, or add ignore_tools = ["{tool}"]`, "tool")
	otherType     = model.Define("trajectory.other_type", `the trace has "{type}" events, which may be tool calls; record them as tool_called, or add unrelated = ["{type}"] if they are something else`, "type")
	untracedTool  = model.Define("trajectory.untraced_tool", `calls of "{tool}" are never traced; trace them, or add ignore_tools = ["{tool}"]`, "tool")
	orderWithheld = model.Define("trajectory.order_withheld", "{field} was withheld, so nothing shows which calls ran in parallel; change the importer's redact", "field")
	unnamedCall   = model.Define("trajectory.unnamed_call", "this call names no tool; record payload.tool")
	argsWithheld  = model.Define("trajectory.withheld", `the arguments of {tool} cannot be compared, as {fields} was withheld in whole or part; set keep = ["args"] on the importer, or set arguments to "partial" or "ignore"`, "tool", "fields")
	argsAbsent    = model.Define("trajectory.no_arguments", `this call of {tool} has no payload.args; record them, or set arguments = "ignore"`, "tool")
	moreUndecided = model.Define("trajectory.more_undecided", "{more} more traces cannot show a match", "more")
)

var demands = model.Define("trajectory.rule", "each case makes the tool calls in {files} (match {match}, arguments {arguments})", "files", "match", "arguments")

// A shownCall is a call in a finding.
type shownCall struct {
	Call string `json:"call"`
	// Mark is "missing" or "extra" for a call that has no partner and needs one.
	Mark string `json:"mark,omitempty"`
	// Diverges marks the call, on either side, at which the two first part.
	Diverges bool `json:"diverges,omitempty"`
	// Number counts from 1 on its own side. Event is the position of an actual call's event.
	Number int  `json:"number"`
	Event  *int `json:"event,omitempty"`
}

func shorten(text string) string {
	const longest = 200
	return model.Shorten(text, longest)
}

// show writes a call with its arguments, if they are compared.
func (c *comparison) show(tool string, args []byte) string {
	isCompared := slices.ContainsFunc(c.want.calls, func(e expectedCall) bool { return e.tool == tool && e.args != nil })
	if !isCompared || c.argumentsOf(tool) == ignore || len(args) == 0 {
		return shorten(cmp.Or(tool, "a call with no name"))
	}
	return shorten(tool + " " + readable(args))
}

// readable undoes c1's escapes of letters outside ASCII.
func readable(args []byte) string {
	var value any
	var text strings.Builder
	decoder, encoder := json.NewDecoder(strings.NewReader(string(args))), json.NewEncoder(&text)
	decoder.UseNumber()
	encoder.SetEscapeHTML(false)
	if decoder.Decode(&value) != nil || encoder.Encode(value) != nil {
		return string(args)
	}
	return strings.TrimSpace(text.String())
}

// sides returns the expected and the actual calls, marked.
func (c *comparison) sides(d *divergence, match string) (expected, actual []shownCall) {
	partners, _ := c.pairAll()
	for a, made := range c.calls {
		actual = append(actual, shownCall{Call: c.show(made.tool, made.args), Diverges: a == d.actual, Number: a + 1, Event: new(made.position)})
		if !allowsExtra(match) {
			actual[a].Mark = "extra"
		}
	}
	for e, wanted := range c.want.calls {
		expected = append(expected, shownCall{Call: c.show(wanted.tool, wanted.args), Diverges: e == d.expected, Number: e + 1})
		if partners[e] != unpaired {
			actual[partners[e]].Mark = ""
		} else if match != subset {
			expected[e].Mark = "missing"
		}
	}
	return expected, actual
}

func (c *comparison) explain(d *divergence, match string) model.Finding {
	expected, actual := c.sides(d, match)
	var wanted, found, hint string
	if d.expected != unpaired {
		wanted = expected[d.expected].Call
		hint = c.hint(c.want.calls[d.expected].tool)
	}
	if d.actual != unpaired {
		found = actual[d.actual].Call
	}
	message := wrongCall
	switch {
	case d.cause == ranBeside:
		message = parallelCall
	case d.cause == askedApart:
		message = separateCall
	case d.expected == unpaired:
		message = extraCall
	case d.actual == unpaired && expected[d.expected].Mark == "" && match == inOrder:
		message = lateCall
	case d.actual == unpaired:
		message = missingCall
	}
	note := message.With(wanted, found, d.actual+1, listMarked(expected), listMarked(actual), hint, window(expected), window(actual))
	if d.actual == unpaired {
		return model.Finding{Note: note}
	}
	return c.cite(note, d.actual)
}

func (c *comparison) cite(note model.Note, a int) model.Finding {
	return records.CiteEvent(note, "", c.calls[a].position, c.calls[a].seq)
}

// hint names the tool that was called under nearly the expected name.
func (c *comparison) hint(tool string) string {
	if slices.ContainsFunc(c.calls, func(made call) bool { return made.tool == tool }) {
		return ""
	}
	for _, made := range c.calls {
		if suggest.SameTool(made.tool, tool, suggest.Similar) {
			return fmt.Sprintf("; is %q meant to be %q?", shorten(tool), shorten(made.tool))
		}
	}
	return ""
}

func listMarked(calls []shownCall) string {
	const most = 5
	var names []string
	for _, call := range calls {
		if call.Mark != "" {
			names = append(names, call.Call)
		}
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

// window returns the JSON of the calls around the divergence.
func window(calls []shownCall) string {
	const most = 40
	at := slices.IndexFunc(calls, func(call shownCall) bool { return call.Diverges })
	from := max(0, min(at-most/2, len(calls)-most))
	text, _ := json.Marshal(append([]shownCall{}, calls[from:min(from+most, len(calls))]...)) // it has only plain values
	return string(text)
}

// whyUnknown cites a call that may or may not be an expected one.
func (c *comparison) whyUnknown() model.Finding {
	for a, made := range c.calls {
		for e := range c.want.calls {
			switch {
			case c.likeness(e, a) != unknown:
			case made.tool == "":
				return c.cite(unnamedCall.With(), a)
			case len(c.withheld) > 0:
				return c.cite(argsWithheld.With(made.tool, model.List(c.withheld)), a)
			default:
				return c.cite(argsAbsent.With(made.tool), a)
			}
		}
	}
	return model.Finding{Note: partialTrace.With()}
}
