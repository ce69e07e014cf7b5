package otlp

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
	"strings"
)

// A tree is the spans and log records of one trace. It is reused from trace to trace.
type tree struct {
	id     string
	nodes  []*node
	logs   []*node
	spare  []*node
	models []*node // for foldDuplicates to sort
	// repeats counts records that were exported twice, and clashes ids that two different spans have.
	repeats, clashes int
	orphans          int
	// first and last are the times of its first and last events.
	first, last uint64
}

// A node is a span in its place.
type node struct {
	span
	resource int32
	record   string
	hashed   uint64 // of its record, once sum is called
	up       *node
	turn     *tree
	// step is the nearest ancestor that is an agent run or a call, and agent the nearest named agent run.
	step, agent *node
	depth       int32
	// folded says that another span stands for the same call.
	folded   bool
	inner    int32 // how many model spans are directly inside it
	firstAsk int32 // where a model call's requests start among the conversation's asks
}

// sum puts records that have one id in an order that does not depend on the files'.
func (n *node) sum() uint64 {
	if n.hashed == 0 {
		n.hashed = hash([]byte(n.record))
	}
	return n.hashed
}

const (
	unplaced = 0
	placing  = -1
)

// load replaces the tree's content. The order of the records makes no difference. limit is the length at
// which attributes were cut, or 0.
func (t *tree) load(id string, records iter.Seq[[]byte], limit uint64) {
	*t = tree{id: id, nodes: t.nodes[:0], logs: t.logs[:0], spare: t.spare, models: t.models[:0]}
	for record := range records {
		used := len(t.nodes) + len(t.logs)
		if used == len(t.spare) {
			t.spare = append(t.spare, new(node))
		}
		resource, size := binary.Uvarint(record)
		n := t.spare[used]
		*n = node{turn: t, resource: int32(resource), record: string(record[size:])}
		if n.decode(n.record); n.kind == logRecord {
			t.logs = append(t.logs, n)
		} else {
			t.nodes, n.flags = append(t.nodes, n), n.flags|n.ifAtLimit.when(n.longest == limit)
		}
	}
	t.nodes, t.logs = t.distinct(t.nodes), t.distinct(t.logs)
	for _, n := range t.nodes {
		if n.parent != 0 {
			if n.up = t.find(n.parent); n.up == nil {
				t.orphans++
			}
		}
	}
	for _, n := range t.nodes {
		t.place(n)
	}
	t.attachLogs()
	t.fold()
}

// distinct sorts by id, and drops exact repeats, which an exporter's retries leave.
func (t *tree) distinct(nodes []*node) []*node {
	slices.SortFunc(nodes, func(a, b *node) int {
		if a.id != b.id {
			return cmp.Compare(a.id, b.id)
		}
		return cmp.Compare(a.sum(), b.sum())
	})
	return slices.CompactFunc(nodes, func(a, b *node) bool {
		switch {
		case a.id == b.id && a.record == b.record:
			t.repeats++
			return true
		case a.id == b.id && a.kind != logRecord:
			t.clashes++
		}
		return false
	})
}

func (t *tree) find(id uint64) *node {
	i, found := slices.BinarySearchFunc(t.nodes, id, func(n *node, id uint64) int { return cmp.Compare(n.id, id) })
	if !found {
		return nil
	}
	return t.nodes[i]
}

// place works out what a node and its ancestors inherit. A loop of parents is cut, and counts as a missing one.
func (t *tree) place(n *node) {
	var room [16]*node
	path := room[:0]
	for ; n != nil && n.depth == unplaced; n = n.up {
		n.depth, path = placing, append(path, n)
	}
	if n != nil && n.depth == placing {
		path[len(path)-1].up = nil
		t.orphans++
	}
	for _, n := range slices.Backward(path) {
		n.depth = 1
		if up := n.up; up != nil {
			n.depth, n.step, n.agent = up.depth+1, up.step, up.agent
			if up.kind >= agentRun {
				n.step = up
			}
		}
		if n.kind == agentRun && n.name != "" {
			n.agent = n
		}
	}
}

// attachLogs gives a model span the content that only its log records have.
func (t *tree) attachLogs() {
	for _, log := range t.logs {
		owner := t.find(log.id)
		switch {
		case owner != nil:
			log.up, log.agent = owner, owner.agent
			if owner.kind == modelCall {
				owner.inheritContent(log)
			}
		case log.id != 0 && len(log.requests)+len(log.marks)+len(log.signals)+len(log.evaluations) > 0:
			t.orphans++
		}
	}
}

// fold leaves one span for each call that several layers of instrumentation
// recorded. Of model spans the innermost stay, as a wrapper may cover retries
// and the tools that were asked for; of tool spans the outermost.
func (t *tree) fold() {
	for _, n := range t.nodes {
		if n.kind == modelCall && n.step != nil && n.step.kind == modelCall {
			n.step.folded = true
			n.step.inner++
		}
	}
	slices.SortStableFunc(t.nodes, func(a, b *node) int { return int(a.depth - b.depth) })
	for _, n := range t.nodes {
		if n.kind == modelCall && n.step != nil && n.step.inner == 1 {
			n.inheritModel(n.step)
		}
	}
	for _, n := range slices.Backward(t.nodes) {
		if n.kind == toolCall && n.step != nil && n.step.isSameToolCall(n) {
			n.folded = true
			n.step.inheritTool(n)
		}
	}
	t.foldDuplicates()
}

// mostAtOnce is how many model calls are searched for a duplicate.
const mostAtOnce = 64

// foldDuplicates folds the spans that two instrumentations made of one model call, neither knowing of the other's.
func (t *tree) foldDuplicates() {
	for _, n := range t.nodes {
		if n.kind == modelCall && !n.folded {
			t.models = append(t.models, n)
		}
	}
	slices.SortStableFunc(t.models, func(a, b *node) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end)) })
	for i, n := range t.models {
		for _, outer := range slices.Backward(t.models[max(0, i-mostAtOnce):i]) {
			if n.start < outer.end && !outer.folded && outer.isDuplicate(n) {
				outer.folded = true
				n.inheritModel(outer)
				break
			}
		}
	}
}

// isDuplicate tells a second span of one call from a call that was made at the same time.
func (n *node) isDuplicate(inner *node) bool {
	if n.callID != "" && inner.callID != "" && n.callID != inner.callID {
		return false
	}
	sameRequests := slices.EqualFunc(n.requests, inner.requests, func(a, b toolRequest) bool { return a.id == b.id && a.name == b.name })
	if n.label == inner.label && (n.callID == "" || n.callID != inner.callID) && (len(n.requests) == 0 || n.requests[0].id == "") {
		return false // one instrumentation, and no id that says otherwise
	}
	return inner.end <= n.end+millisecond && n.outputTokens > 0 && n.inputTokens == inner.inputTokens && n.outputTokens == inner.outputTokens &&
		(strings.Contains(n.name, inner.name) || strings.Contains(inner.name, n.name)) &&
		(sameRequests || len(n.requests) == 0 || len(inner.requests) == 0) &&
		(n.contentHash == inner.contentHash || n.contentHash == 0 || inner.contentHash == 0) &&
		// Parallel calls from one place, with canned ids, have one name and one parent.
		(n.label != inner.label || n.parent != inner.parent)
}

func (n *node) inheritModel(outer *node) {
	n.name = cmp.Or(n.name, outer.name)
	n.inputTokens, n.outputTokens = cmp.Or(n.inputTokens, outer.inputTokens), cmp.Or(n.outputTokens, outer.outputTokens)
	n.inheritContent(outer)
}

// inheritContent fills in what a model span lacks, from another record of its call.
func (n *node) inheritContent(other *node) {
	n.inherit(other, unknownInput, &n.input, other.input)
	n.inherit(other, unknownOutput, &n.output, other.output)
	if other.kind == logRecord && n.has(fromLogs) && other.has(fromLogs) {
		// Each choice has a record of its own.
		n.text, n.requests = joinTexts(n.text, other.text), append(slices.Clip(n.requests), other.requests...)
		n.flags |= other.flags & unknownText
	} else if n.has(unknownText) && other.kind == logRecord {
		n.flags |= other.flags & fromLogs
	}
	if !n.has(fromLogs) || n.text == "" {
		n.inherit(other, unknownText, &n.text, other.text)
	}
	if len(n.requests) == 0 {
		n.requests = other.requests
	}
	n.flags |= other.flags & (asksForTools | resumes)
	n.cites, n.quotes = cmp.Or(n.cites, other.cites), cmp.Or(n.quotes, other.quotes)
}

// joinTexts joins two c1 strings, either of which may be absent.
func joinTexts(a, b string) string {
	if len(a) <= len(`""`) || len(b) <= len(`""`) {
		return slices.MaxFunc([]string{a, b}, func(a, b string) int { return len(a) - len(b) })
	}
	return a[:len(a)-1] + `\n` + b[1:]
}

// inherit takes another record's value of a field that this one does not know.
func (n *node) inherit(other *node, unknown flag, field *string, value string) {
	if n.has(unknown) && !other.has(unknown) {
		*field, n.flags = value, n.flags&^unknown
	}
}

// isSameToolCall tells a second layer's span from a retry or a recursion, which is a call of its own.
func (n *node) isSameToolCall(inner *node) bool {
	switch {
	case n.kind != toolCall || n.name != inner.name || n.inner > 0:
		return false
	case n.callID != "" && inner.callID != "":
		return n.callID == inner.callID
	}
	return n.contentHash == inner.contentHash || n.contentHash == 0 || inner.contentHash == 0 || n.values != 0 && n.values == inner.values
}

func (n *node) inheritTool(inner *node) {
	n.inner++
	n.inherit(inner, unknownArgs, &n.input, inner.input)
	n.inherit(inner, unknownResult, &n.output, inner.output)
	n.callID = cmp.Or(n.callID, inner.callID)
	n.errorType, n.errorText = cmp.Or(n.errorType, inner.errorType), cmp.Or(n.errorText, inner.errorText)
	n.flags |= inner.flags & (failed | hasResult)
}

// isCall reports whether the node gives a pair of events.
func (n *node) isCall() bool { return !n.folded && (n.kind == modelCall || n.kind == toolCall) }

// all yields the spans, outermost first, and then the log records.
func (t *tree) all() iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for _, list := range [...][]*node{t.nodes, t.logs} {
			for _, n := range list {
				if !yield(n) {
					return
				}
			}
		}
	}
}

// lead returns the outermost node that has to do with an agent, or may have before it lost attributes, or nil.
func (t *tree) lead() *node {
	for n := range t.all() {
		if n.kind != plumbing || n.has(lostAttributes) || len(n.marks)+len(n.signals)+len(n.evaluations) > 0 || n.inputTokens+n.outputTokens > 0 {
			return n
		}
	}
	return nil
}

// root returns the span that has no parent, or nil. Of several, a failed one speaks for the trace.
func (t *tree) root() (root *node) {
	for _, n := range t.nodes {
		if n.parent == 0 && (root == nil || n.has(errorStatus)) {
			root = n
		}
	}
	return root
}
