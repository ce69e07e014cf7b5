package otlp

import (
	"cmp"
	"slices"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

var (
	noSpans       = sdk.Define("otlp.no_spans", "log records name it, and none of its spans is in the files")
	missingParent = sdk.Define("otlp.missing_parents", "the parent of {spans} is not in the files", "spans")
	clashingIDs   = sdk.Define("otlp.clashing_ids", "different spans have one id")
	droppedData   = sdk.Define("otlp.dropped", "the tracer dropped events or attributes of {spans}", "spans")
	badTimes      = sdk.Define("otlp.bad_times", "times are missing or run backwards in {spans}", "spans")
	noToolSpans   = sdk.Define("otlp.no_tool_spans", "a model asked for tools more often than there are tool spans")
	unrunTools    = sdk.Define("otlp.unrun_tools", "a model asked for {tools} more often than spans show it run; list a tool that never gets a span in untraced_tools", "tools")
	leftWaiting   = sdk.Define("otlp.left_waiting", "it stopped for the approval of {tools}, and no span shows whether it was approved; trace the resumed run too, with the same session.id", "tools")
	mayBeWaiting  = sdk.Define("otlp.may_be_waiting", "it ends with a span of {tools} that has no result, which may be a pause for approval; turn on the capture of content", "tools")
	lostStart     = sdk.Define("otlp.lost_start", "it resumes at a tool call that no trace is known to have asked for; add the earlier trace, with the same session.id")
	fewerSpans    = sdk.Define("otlp.fewer_spans", "it says that it has more spans or tokens than are in the files; export the whole trace, with every child run")
	noModelSpans  = sdk.Define("otlp.no_model_spans", "spans count tokens, and none says that it is a model call")
)

// gaps returns each sign that the trace lacks events.
func (t *tree) gaps() (gaps []model.Note) {
	if len(t.nodes) == 0 {
		return []model.Note{noSpans.With()}
	}
	var dropped, untimed int
	var hasModel, strayTokens bool
	var spans, tokens, counted uint64
	for n := range t.all() {
		if n.has(lostEvents | lostAttributes) {
			dropped++
		}
		if n.isCall() && (n.start == 0 || n.end < n.start) || slices.ContainsFunc(n.marks, func(m mark) bool { return m.time == 0 }) {
			untimed++
		}
		spans, tokens = max(spans, n.treeSpans), max(tokens, n.treeTokens)
		if n.kind == modelCall && n.outputTokens > 0 {
			counted += n.outputTokens - 1
		}
		hasModel = hasModel || n.kind == modelCall
		strayTokens = strayTokens || n.kind == plumbing && n.outputTokens > 0
	}
	if t.orphans > 0 {
		gaps = append(gaps, missingParent.With(model.Count(t.orphans, "span")))
	}
	if spans > uint64(len(t.nodes)) || tokens > counted {
		gaps = append(gaps, fewerSpans.With())
	}
	if t.clashes > 0 {
		gaps = append(gaps, clashingIDs.With())
	}
	if dropped > 0 {
		gaps = append(gaps, droppedData.With(model.Count(dropped, "span")))
	}
	if untimed > 0 {
		gaps = append(gaps, badTimes.With(model.Count(untimed, "span")))
	}
	if strayTokens && !hasModel {
		gaps = append(gaps, noModelSpans.With())
	}
	return gaps
}

// gaps returns each sign that the conversation lacks events, once it is settled.
func (c *conversation) gaps(untraced []string) (gaps []model.Note) {
	for _, t := range c.turns {
		for _, gap := range t.gaps() {
			if !slices.ContainsFunc(gaps, func(known model.Note) bool { return known.Code == gap.Code }) {
				gaps = append(gaps, gap)
			}
		}
	}
	// A tool that was asked for and has no span may have run unseen.
	var unrun, waiting []string
	for i := range c.asks {
		switch a := &c.asks[i]; {
		case a.ran != nil || a.flags&(hosted|handoff) != 0 || a.decision == model.ApprovalRejected:
		case a.pause != nil && a.decision == "" && !c.isExcused(a):
			waiting = append(waiting, cmp.Or(a.name, "a step"))
		case a.name != "" && !slices.Contains(untraced, a.name) && !c.isExcused(a):
			unrun = append(unrun, a.name)
		}
	}
	if len(waiting) > 0 {
		gaps = append(gaps, leftWaiting.With(listTools(waiting)))
	}
	if len(unrun) > 0 {
		gaps = append(gaps, unrunTools.With(listTools(unrun)))
	} else if unnamed, spans := c.countUnnamed(); unnamed > spans && (spans == 0 || len(untraced) == 0) {
		gaps = append(gaps, noToolSpans.With())
	}
	if len(c.unsure) > 0 {
		gaps = append(gaps, mayBeWaiting.With(listTools(c.unsure)))
	}
	if c.lostStart && !c.separate {
		gaps = append(gaps, lostStart.With())
	}
	return gaps
}

func listTools(names []string) string {
	for i, name := range names {
		names[i] = ingest.SafeName(name)
	}
	return model.List(slices.Compact(slices.Sorted(slices.Values(names))))
}

// countUnnamed counts the model calls that asked for tools and do not say which, and the spans of tools.
func (c *conversation) countUnnamed() (unnamed, spans int) {
	for _, n := range c.calls {
		if n.kind == toolCall {
			spans++
		} else if len(n.requests) == 0 && n.has(asksForTools) && !c.isExcused(&ask{by: n}) {
			unnamed++
		}
	}
	return unnamed, spans
}

// isExcused reports whether the program recorded a refusal after a request: in its turn, or before the next model call.
func (c *conversation) isExcused(a *ask) bool {
	asker := cmp.Or(a.by, a.pause)
	return asker != nil && slices.ContainsFunc(c.refusals, func(at moment) bool {
		if at.Nanos < asker.start || at.node.turn == asker.turn {
			return at.Nanos >= asker.start
		}
		next := c.modelAfter(asker.start + 1)
		return next == nil || at.Nanos <= next.start
	})
}
