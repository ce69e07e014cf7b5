package vacuity

import (
	"bytes"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// This file tells a field that a record lacks from one that it has under another name or in another place.

var (
	// usualFields are those that importers give a payload. Each has a known meaning, so stands for no other.
	usualFields = strings.Fields(`args result text tool call_id input output model input_tokens output_tokens overlaps error_type`)
	// contentFields are what people call the content of a call. A run that lacks one did not record it.
	contentFields = strings.Fields(`name tool_name function arguments params parameters content message messages response answer completion prompt`)
	// envelopes are the keys that programs put a call's arguments under.
	envelopes = strings.Fields(`args arguments kwargs input inputs tool_input params parameters payload data request`)
)

// deepest is how many levels of a record are searched.
const deepest = 6

// isContent reports whether a step of the path names a usual part of an event's payload.
func (f *Field) isContent(depth int) bool {
	return depth == 1 && f.Path[0] == "payload" && (slices.Contains(usualFields, f.Path[1]) || slices.Contains(contentFields, f.Path[1]))
}

// lastName returns the name of the last member in the path, or "".
func (f *Field) lastName() string {
	for _, step := range slices.Backward(f.Path) {
		if !strings.HasPrefix(step, "\x00") {
			return step
		}
	}
	return ""
}

// seeAbsence takes the value that lacks the next step of the path.
func (w *Watch) seeAbsence(f *Field, holder []byte, depth int) {
	step, kind := f.Path[depth], KindOf(holder)
	f.missed = true
	if kind == Object && f.kinds == 0 && len(f.beside) < mostValues {
		var room [2 * longestName]byte
		for key := range canon.Members(holder) {
			f.beside.Put(canon.AppendUnquoted(append(append(room[:0], step...), 0), key))
		}
	}
	if kind == Object && !f.found && !f.rivalled && !f.MayLack {
		f.leftOut = f.leftOut || len(holder) > len("{}") && !f.isContent(depth)
		f.rivalled = !w.Stored && w.hasLikeValue(f, holder, depth) || f.hasLikeName(w.Record, deepest)
	}
	switch {
	case w.doubt != nil:
	case kind == List && bytes.Contains(holder, []byte(`"`+step+`":`)),
		kind == String && bytes.Contains(holder, []byte(step)) && startsAsJSON(holder):
		w.raise(notAnObject.With(w.Setting, f.Name(), f.nameTo(depth), kind))
	case MayHaveKey(w.Record, f.lastName()):
		if path := w.elsewhere(f, w.Record, nil); path != nil {
			there := Field{Root: f.Root, Path: path}
			w.raise(movedField.With(w.Setting, f.Name(), there.Name()))
		}
	}
}

// hasLikeValue reports whether the object that lacks a field has another, of the kind that the rule expects.
func (w *Watch) hasLikeValue(f *Field, holder []byte, depth int) bool {
	var wanted Kinds
	for _, same := range w.Fields {
		if slices.Equal(same.Path, f.Path) {
			wanted |= same.wanted()
		}
	}
	if depth < len(f.Path)-1 {
		wanted = List | Object
	}
	var search func(value []byte, levels int) bool
	search = func(value []byte, levels int) bool {
		for key, member := range canon.Members(value) {
			name, kind := string(key[1:len(key)-1]), KindOf(member)
			if levels == deepest && depth == 1 && f.Path[0] == "payload" && slices.Contains(usualFields, name) ||
				slices.ContainsFunc(w.Fields, func(other *Field) bool { return other.lastName() == name }) {
				continue
			}
			if kind == String && member[1]-'0' <= 9 {
				kind |= Number
			}
			if kind&wanted != 0 || levels > 1 && search(member, levels-1) {
				return true
			}
		}
		return false
	}
	return wanted != 0 && search(holder, deepest)
}

// wanted returns the kinds of value that the condition has a use for. It has none if it asks only whether there is one.
func (f *Field) wanted() Kinds {
	kinds := f.Expects | f.Equals
	if len(f.Tests) > 0 {
		kinds |= String
	}
	if kinds == 0 && !f.Probed {
		return ^Null
	}
	return kinds
}

// hasLikeName reports whether some key in a value is similar to the field's name, or has a word of it.
func (f *Field) hasLikeName(value []byte, levels int) bool {
	if levels == 0 || KindOf(value)&(List|Object) == 0 {
		return false
	}
	for element := range canon.Elements(value) {
		if f.hasLikeName(element, levels-1) {
			return true
		}
	}
	for key, member := range canon.Members(value) {
		if f.isLikeName(key[1:len(key)-1]) || f.hasLikeName(member, levels-1) {
			return true
		}
	}
	return false
}

func (f *Field) isLikeName(key []byte) bool {
	if _, known := f.unlike[string(key)]; known {
		return false
	}
	name, words := f.lastName(), suggest.Words(string(key))
	isShared := func(word string) bool { return len(word) > 2 && slices.Contains(words, word) }
	if suggest.Similar(name, string(key)) || slices.ContainsFunc(suggest.Words(name), isShared) {
		return true
	}
	f.unlike.Put(key)
	return false
}

// MayHaveKey is a quick test of c1 text: if it is false, no key in it is the name in any spelling.
func MayHaveKey(text []byte, name string) bool {
	for at := 0; name != ""; at++ {
		next := bytes.IndexByte(text[at:], ':')
		if next < 0 {
			break
		}
		if at += next; at > 0 && text[at-1] == '"' && endsWithKey(text[:at-1], name) {
			return true
		}
	}
	return false
}

// endsWithKey reports whether a text ends with a quote and a name, apart from letter case and separators.
func endsWithKey(text []byte, name string) bool {
	for i, j := len(text)-1, len(name)-1; i >= 0; {
		switch {
		case text[i] == '_' || text[i] == '-':
			i--
		case j < 0:
			return text[i] == '"'
		case name[j] == '_' || name[j] == '-':
			j--
		case text[i]|0x20 != name[j]|0x20:
			return false
		default:
			i, j = i-1, j-1
		}
	}
	return false
}

// elsewhere returns a path in a value that differs from the field's only in spelling and in envelopes, and that the
// rule does not read as well. above leads to the value.
func (w *Watch) elsewhere(f *Field, value []byte, above []string) []string {
	bare := func(path []string) []string {
		last := len(path) - 1
		return append(slices.DeleteFunc(slices.Clone(path[:last]), func(step string) bool { return slices.Contains(envelopes, step) }), path[last])
	}
	for key, member := range canon.Members(value) {
		path := append(slices.Clip(above), canon.Unquote(key))
		there := Field{Root: f.Root, Path: path}
		if endsWithKey(key[:len(key)-1], f.lastName()) && KindOf(member) != Null && slices.EqualFunc(bare(path), bare(f.Path), suggest.SameLetters) &&
			!slices.ContainsFunc(w.Fields, func(read *Field) bool { return read.Root == f.Root && slices.Equal(read.Path, path) }) &&
			!there.isAmong(w.Unrelated) {
			return path
		}
		if len(path) < deepest {
			if found := w.elsewhere(f, member, path); found != nil {
				return found
			}
		}
	}
	return nil
}

// isAmong reports whether a setting lists the field, by its name or by the end of that.
func (f *Field) isAmong(paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return strings.HasSuffix("."+f.Name(), "."+path) })
}
