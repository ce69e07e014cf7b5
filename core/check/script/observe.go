package script

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/evpipe/evpipe/core/expr/vacuity"
)

// observations are what a script read and looked for. They change no answer: they show whether a pass is earned.
type observations struct {
	reads map[string]*reads
	// names has each constant that was compared with a string from elsewhere.
	names map[string]*name
	// searches says whether each pattern or piece of text was ever found. "" stands for all that are no constants.
	searches map[string]bool
	// met counts the names and searches that were found.
	met int
	// mixed is the first value that was compared with the same value in another type.
	mixed *mixed
	// tried has the keys that were looked for in large dicts and sets, with the size of those.
	tried map[tried]bool
}

type tried struct {
	key  string
	size int
}

type mixed struct {
	line int
	text string
}

type name struct {
	isMet  bool
	others vacuity.Names
}

// reads are those of one field.
type reads struct {
	path  []string
	found bool
	// lacking are some records without the field. In suspects it may be elsewhere, or hold a placeholder.
	lacking, suspects [][]byte
}

const (
	mostFields, mostExamples, mostOthers = 2048, 8, 512
	longestName                          = 200
)

func newObservations() *observations {
	return &observations{reads: map[string]*reads{}, names: map[string]*name{}, searches: map[string]bool{}, tried: map[tried]bool{}}
}

// readsOf gives nil once there are too many fields.
func (o *observations) readsOf(path []string) *reads {
	key := strings.Join(path, "\x01")
	if o.reads[key] == nil && len(o.reads) < mostFields {
		o.reads[key] = &reads{path: path}
	}
	return o.reads[key]
}

func keepExample(kept [][]byte, record []byte) [][]byte {
	const largest = 64 << 10
	isAlike := func(other []byte) bool { return len(other)/8 == len(record)/8 }
	if len(kept) == mostExamples || len(kept) > 0 && len(record) > largest || slices.ContainsFunc(kept, isAlike) {
		return kept
	}
	return append(kept, bytes.Clone(record))
}

func (r *reads) missedIn(record []byte, key string) {
	if r == nil {
		return
	}
	if r.lacking = keepExample(r.lacking, record); len(r.suspects) < mostExamples && vacuity.MayHaveKey(record, key) {
		r.suspect(record)
	}
}

func (r *reads) suspect(record []byte) {
	if r != nil {
		r.suspects = keepExample(r.suspects, record)
	}
}

func (o *observations) search(what string, found bool) {
	if was, known := o.searches[what]; found && !was || !known && len(o.searches) < mostFields {
		if o.searches[what] = found; found {
			o.met++
		}
	}
}

func (o *observations) nameOf(constant string) *name {
	n := o.names[constant]
	if n == nil {
		n = new(name)
		o.names[constant] = n
	}
	return n
}

// noteNames takes two strings that were compared.
func (m *machine) noteNames(constant, other string) {
	switch a, b := m.isWritten(constant), m.isWritten(other); {
	case a && b:
		return
	case b:
		constant, other = other, constant
	case !a:
		m.seen.search("", constant == other)
		return
	}
	n := m.seen.nameOf(constant)
	if constant == other && !n.isMet {
		n.isMet = true
		m.seen.met++
	}
	if _, known := n.others[other[:min(len(other), longestName)]]; !known && len(other) <= longestName && len(n.others) < mostOthers {
		n.others.Put([]byte(other))
	}
}

// noteKeys takes a key that was looked for in a dict or a set.
func (m *machine) noteKeys(in, key value) {
	text, ok := key.(starlark.String)
	size := starlark.Len(in)
	if !ok || len(text) > longestName {
		return
	} else if size > 8 {
		if len(m.seen.tried) == mostOthers || m.seen.tried[tried{string(text), size}] {
			return
		}
		m.seen.tried[tried{string(text), size}] = true
	}
	m.length(in)
	for other := range elements(in) {
		if other, ok := other.(starlark.String); ok {
			m.noteNames(string(other), string(text))
		}
	}
}

// noteSearch takes a piece, or a tuple of them, that was looked for in a text.
func (m *machine) noteSearch(pieces value, text string, found bool) {
	list, ok := pieces.(tuple)
	if !ok {
		list = tuple{pieces}
	}
	for _, piece := range list {
		piece, _ := starlark.AsString(piece)
		if !m.isWritten(piece) {
			m.seen.search("", found)
			continue
		}
		m.seen.search(piece, found)
		if found && strings.Contains(text, piece) {
			m.noteNames(piece, strings.Clone(piece))
		} else if len(text) <= longestName && !strings.Contains(text, " ") {
			m.noteNames(piece, text)
		}
	}
}

// add takes in the observations of later records.
func (o *observations) add(later *observations) {
	o.mixed = cmp.Or(o.mixed, later.mixed)
	for _, key := range slices.Sorted(maps.Keys(later.reads)) {
		next := later.reads[key]
		if r := o.readsOf(next.path); r != nil {
			r.found = r.found || next.found
			for _, record := range next.lacking {
				r.lacking = keepExample(r.lacking, record)
			}
			for _, record := range next.suspects {
				r.suspect(record)
			}
		}
	}
	for constant, next := range later.names {
		n := o.nameOf(constant)
		if n.isMet = n.isMet || next.isMet; len(n.others) < 2*mostOthers {
			n.others.Add(next.others)
		}
	}
	for _, what := range slices.Sorted(maps.Keys(later.searches)) {
		o.search(what, later.searches[what])
	}
}

// isSearching reports whether the script read something, and looked for something that it never found.
func (o *observations) isSearching() bool {
	return len(o.reads) > 0 && (some(o.searches, func(found bool) bool { return !found }) ||
		some(o.names, func(n *name) bool { return !n.isMet }) || some(o.reads, func(r *reads) bool { return !r.found }))
}

func some[V any](all map[string]V, holds func(V) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(all)), holds)
}
