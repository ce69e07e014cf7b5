package otlp

import (
	"bytes"
	"unicode/utf8"
)

// This file finds the plain text that an SDK cut at its limit on an attribute's length, which leaves no mark.

// A longest is the length of the longest attribute, in characters, of a span or of all spans.
type longest struct {
	size uint64
	// cut says that an attribute of that length is JSON that ends early, or that one span has two different ones.
	cut bool
}

func (l *longest) take(other longest) {
	if other.size > l.size {
		*l = other
	} else if other.size == l.size {
		l.cut = l.cut || other.cut
	}
}

// limit returns the length at which attributes seem to have been cut, or 0. People choose round limits.
func (l longest) limit() uint64 {
	n := l.size
	isRound := n&(n-1) == 0 || n >= 255 && n&(n+1) == 0 || n%100 == 0 || n < 500 && n%50 == 0
	if n >= 32 && (l.cut || isRound) {
		return n
	}
	return 0
}

// measure finds the span's longest attribute, if the pipeline reads any text that may have been cut.
func (r *reducer) measure(s *span) {
	if r.raw.fromLangSmith || !r.keeper.WantsAny() {
		return
	}
	var text []byte
	for i := range r.raw.attributes {
		v := &r.raw.attributes[i].value
		other := v.proto
		if v.encoding != unwrapped {
			c := v.read()
			if other = c.text; c.form != stringForm {
				continue
			} else if v.encoding == 0 {
				*v = value{proto: other, encoding: unwrapped} // so that it is decoded only once
			}
		}
		if uint64(len(other)) < r.longest.size {
			continue
		}
		if size := uint64(utf8.RuneCount(other)); size > r.longest.size {
			r.longest, text = longest{size: size}, other
		} else if size == r.longest.size && !bytes.Equal(text, other) {
			r.longest.cut = r.longest.cut || !looksLikeJSON(text) && !looksLikeJSON(other) || r.chat.Cut(other)
		}
	}
	if end := text[max(len(text)-1, 0):]; !bytes.ContainsAny(end, "}]") {
		r.longest.cut = r.longest.cut || r.chat.Cut(text)
	}
	s.longest = r.longest.size
}

func looksLikeJSON(text []byte) bool { return len(text) > 0 && (text[0] == '{' || text[0] == '[') }

// doubt notes that a field's plain text is unknown, should the span's longest attribute turn out to be at the limit.
func (r *reducer) doubt(s *span, field string, text []byte) {
	if s.longest > 0 && uint64(len(text)) >= s.longest && r.keeper.Wants(field) && uint64(utf8.RuneCount(text)) >= s.longest {
		s.ifAtLimit |= unknownFlags[field]
	}
}
