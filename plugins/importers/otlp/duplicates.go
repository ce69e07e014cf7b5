package otlp

import (
	"cmp"
	"iter"
	"slices"
)

// This file finds the model spans that two instrumentations made of one call and put in different traces. One that
// does not know the other's context starts a trace of its own, so one of the two spans is a root.

// A modelSpan is what tells a span of a model call from its duplicate. All but the times are hashes, or 0 if unknown.
type modelSpan struct {
	tokens, start, end uint64
	trace, label       uint64
	response, text     uint64
	parent             uint64
}

func (m *modelSpan) transfer(c *codec) {
	c.fixed(&m.tokens, &m.start, &m.end, &m.trace, &m.label, &m.response, &m.text, &m.parent)
}

// A modelSpans is those of one batch.
type modelSpans struct {
	encoded      []byte
	count, roots int
}

func (l *modelSpans) add(s *span, trace uint64) {
	m := modelSpan{
		tokens: s.inputTokens<<32 ^ s.outputTokens, start: s.start, end: s.end,
		trace: trace, label: s.label, text: s.contentHash, parent: s.parent,
	}
	if s.callID != "" {
		m.response = hash([]byte(s.callID))
	}
	c := codec{data: l.encoded}
	m.transfer(&c)
	if l.encoded, l.count = c.data, l.count+1; s.parent == 0 {
		l.roots++
	}
}

// addModels puts spans aside, as they are of no use unless one turns out to be a root.
func (j *joins) addModels(l modelSpans) error {
	j.modelCount, j.modelRoots = j.modelCount+l.count, j.modelRoots+l.roots
	return j.models.Add(nil, l.encoded)
}

func (m modelSpan) mayBeDuplicate(other modelSpan) bool {
	agree := func(a, b uint64) bool { return a == b || a == 0 || b == 0 }
	covers := func(a, b modelSpan) bool { return a.start <= b.start && b.start < a.end && b.end <= a.end+millisecond }
	return m.tokens == other.tokens && m.trace != other.trace && m.label != other.label &&
		agree(m.response, other.response) && agree(m.text, other.text) && (covers(m, other) || covers(other, m))
}

// joinDuplicates joins each trace that starts at a model span to the one other trace that has a span of the same call.
func (j *joins) joinDuplicates() error {
	if j.modelRoots == 0 {
		return nil
	}
	models := make([]modelSpan, 0, j.modelCount)
	err := j.models.Each(func(_ string, records iter.Seq[[]byte]) error {
		for record := range records {
			for c := (codec{reading: true, rest: string(record)}); c.rest != ""; {
				models = append(models, modelSpan{})
				models[len(models)-1].transfer(&c)
			}
		}
		return nil
	})
	slices.SortFunc(models, func(a, b modelSpan) int {
		return cmp.Or(cmp.Compare(a.tokens, b.tokens), cmp.Compare(a.start, b.start), cmp.Compare(a.trace, b.trace))
	})
	for i, m := range models {
		if m.parent != 0 {
			continue
		}
		var traces []uint64
		for _, other := range models[max(0, i-mostAtOnce):min(len(models), i+mostAtOnce)] {
			if m.mayBeDuplicate(other) && !slices.Contains(traces, other.trace) {
				traces = append(traces, other.trace)
			}
		}
		if len(traces) == 1 {
			j.join(traces[0], m.trace)
		}
	}
	return err
}

// foldDuplicates folds each root span whose call has a span in another turn. That one stays, as it has its place in the
// agent.
func (c *conversation) foldDuplicates() {
	for _, t := range c.turns {
		root := t.root()
		if root == nil || root.kind != modelCall || root.folded {
			continue
		}
		for _, other := range c.turns {
			i := slices.IndexFunc(other.models, func(n *node) bool {
				return !n.folded && n.label != root.label && n.start < root.end && root.start < n.end && (n.isDuplicate(root) || root.isDuplicate(n))
			})
			if other != t && i >= 0 {
				root.folded = true
				other.models[i].inheritModel(root)
				break
			}
		}
	}
}
