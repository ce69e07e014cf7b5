package vacuity

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/model"
)

// Steps in a path that name no member.
const (
	Each    = "\x00each" // each element of a list, or value of an object
	EachKey = "\x00key"  // each key of an object
	Decoded = "\x00json" // the JSON in a string
)

// A Role says what a field tells of its event. A test of an earlier role narrows the events that a later one is about.
type Role uint8

// The roles.
const (
	Type Role = iota
	Tool
	Data
)

// Kinds is a set of JSON types.
type Kinds uint8

// The kinds.
const (
	Absent Kinds = 1 << iota
	Null
	Bool
	Number
	String
	List
	Object
	// Typed is a list, set or map that a pipeline declares. No JSON value equals one.
	Typed
)

// KindOf returns the kind of c1 text.
func KindOf(text []byte) Kinds {
	if len(text) == 0 {
		return Absent
	}
	switch text[0] {
	case 'n':
		return Null
	case 't', 'f':
		return Bool
	case '"':
		return String
	case '[':
		return List
	case '{':
		return Object
	}
	return Number
}

func (k Kinds) String() string {
	var words []string
	for i, word := range []string{"a bool", "a number", "a string", "a list", "an object", "a list, set or map of a declared type"} {
		if k&(Bool<<i) != 0 {
			words = append(words, word)
		}
	}
	return strings.Join(words, " or ")
}

// A Field is one place where a condition reads a record.
type Field struct {
	// Root is what the rule calls the record, or "". Path leads from the record to the value.
	Root string
	Path []string
	Role Role
	// Change is what the condition does to a string before it tests it, or nil.
	Change func(string) string
	Tests  []Test

	// Equals has the kinds of the constants that it is compared with for equality.
	Equals    Kinds
	constants []string
	// Other is a field that it is compared with for equality, or nil.
	Other *Field
	// Fallbacks are the fields that the rule takes in place of one another.
	Fallbacks []*Field
	// MayLack says that the field's absence from every record is no cause for doubt.
	MayLack bool
	// Shallow says that the condition reads no value inside the field, but through other fields.
	Shallow bool
	// Expects has the kinds that the condition computes with. Probed says that it asks only whether there is a value.
	Expects Kinds
	Probed  bool
	// Searched has the answers that the condition is moved towards if a function finds something in the text.
	Searched Outcome

	misreadings []misreading
	unlike      Names // keys that are known to be nothing like its name
	seen
}

// seen is what some records had in a field.
type seen struct {
	found  bool  // some record has it, whether or not it mattered there
	kinds  Kinds // of its values where it mattered
	missed bool  // it was absent where that favoured the record
	values Names // its strings
	beside Names // where it was absent: the name that was sought, a NUL, and a name that was there
	// leftOut says that an object with other content lacked it, and rivalled that such a record had what may be meant.
	leftOut, rivalled bool
}

func (s *seen) add(later seen) {
	s.found, s.missed, s.kinds = s.found || later.found, s.missed || later.missed, s.kinds|later.kinds
	s.leftOut, s.rivalled = s.leftOut || later.leftOut, s.rivalled || later.rivalled
	s.values.Add(later.values)
	s.beside.Add(later.beside)
}

// Name returns the field as a rule writes it.
func (f *Field) Name() string { return f.nameTo(len(f.Path)) }

func (f *Field) nameTo(depth int) string {
	name := f.Root
	for _, step := range f.Path[:depth] {
		if step == Each {
			name += "[*]"
		} else if step != EachKey && step != Decoded {
			name += "." + step
		}
	}
	if f.Root == "" {
		return strings.TrimPrefix(strings.TrimPrefix(name, "."), "payload.")
	}
	return name
}

// Quiet returns the kinds of value that have nothing more to tell, unless [MayBeHidden] holds of them.
func (f *Field) Quiet() Kinds {
	if f.kinds == 0 {
		return 0
	}
	quiet := f.kinds | Absent
	if f.Equals != 0 {
		quiet &= f.Equals | Absent | Null
	}
	if f.collects() || f.Role == Data && len(f.misreadings) > 0 {
		quiet &^= String
	}
	return quiet
}

// Found reports whether some record has had the field.
func (f *Field) Found() bool { return f.found }

// Knows reports whether a string has been seen in the field.
func (f *Field) Knows(text []byte) bool {
	_, has := f.values[string(text)]
	return has && len(f.misreadings) == 0
}

func (f *Field) collects() bool {
	return f.Role == Data && len(f.Tests) > 0 && len(f.values) < mostValues
}

// A Relevance says what a field had to do with the answer on one record.
type Relevance uint8

// The degrees of relevance.
const (
	Irrelevant Relevance = iota // the rest of the condition settled it
	Read                        // it counted, and the answer went against the record anyway
	Favoured                    // it counted, and the answer favoured the record
)

// See takes the c1 text that the current record has after depth steps of the field's path.
func (w *Watch) See(f *Field, text []byte, depth int, relevance Relevance) {
	if depth == len(f.Path) {
		if f.found = true; relevance != Irrelevant {
			w.seeValue(f, text, relevance)
		}
		return
	}
	step, kind := f.Path[depth], KindOf(text)
	switch {
	case kind == String && relevance == Favoured && w.seeHidden(f, text, depth):
	case step == Each || step == EachKey:
		for element := range canon.Elements(text) {
			w.See(f, element, depth+1, relevance)
		}
		for key, member := range canon.Members(text) {
			if step == EachKey {
				member = key
			}
			w.See(f, member, depth+1, relevance)
		}
	case step == Decoded && kind == String:
		if decoded, err := canon.Append(nil, []byte(canon.Unquote(text))); err == nil {
			w.See(f, decoded, depth+1, relevance)
		} else if relevance == Favoured {
			if f.missed = true; startsAsJSON(text) {
				w.raise(hiddenError.With(w.Setting, describe(f.nameTo(depth), text)))
			}
		}
	case step == Decoded:
	default:
		if next := stepInto(text, step); next != nil {
			w.See(f, next, depth+1, relevance)
		} else if relevance == Favoured {
			w.seeAbsence(f, text, depth)
		}
	}
}

func stepInto(text []byte, step string) []byte {
	if KindOf(text) != List {
		return canon.Member(text, step)
	}
	left, err := strconv.Atoi(step)
	for element := range canon.Elements(text) {
		if left--; left == -1 && err == nil {
			return element
		}
	}
	return nil
}

func startsAsJSON(quoted []byte) bool {
	inside := strings.TrimSpace(canon.Unquote(quoted))
	return strings.HasPrefix(inside, "{") || strings.HasPrefix(inside, "[")
}

func (w *Watch) seeValue(f *Field, text []byte, relevance Relevance) {
	kind := KindOf(text)
	f.kinds |= kind
	if kind == String && f.collects() && len(text) <= longestName && !isPlaceholder(text) {
		var room [longestName]byte
		f.values.Put(canon.AppendUnquoted(room[:0], text))
	}
	if relevance != Favoured || w.doubt != nil || (kind == String || !f.Shallow) && w.seeHidden(f, text, len(f.Path)) {
		return
	}
	if kind == String && f.Role == Data && len(f.misreadings) > 0 {
		if note, found := w.misread(f, canon.Unquote(text)); found {
			w.raise(note)
		}
	}
	if f.Equals != 0 && f.Equals&kind == 0 && kind != Null && f.Change == nil {
		for _, constant := range f.constants {
			if bytes.EqualFold(bytes.Trim(text, `["]`), []byte(strings.Trim(constant, `"`))) || asDigit[constant] == string(text) {
				w.raise(neverEqual.With(w.Setting, f.Name(), kind, f.Equals))
			}
		}
	}
}

var asDigit = map[string]string{"true": "1", "false": "0"}

// seeHidden raises a doubt if a value is or holds a placeholder that the rule does not itself look for.
func (w *Watch) seeHidden(f *Field, text []byte, depth int) bool {
	return MayBeHidden(text) && slices.ContainsFunc(placeholdersIn(text), func(value string) bool {
		if slices.Contains(w.Unrelated, value) || slices.ContainsFunc(f.Tests, func(t Test) bool { return t.spells(value) }) {
			return false
		}
		w.raise(hiddenValue.With(w.Setting, f.nameTo(depth), value))
		return true
	})
}

// Describe shows the values that a record has in some fields, each cut short.
func Describe(record []byte, fields []*Field) string {
	const most = 6
	var shown []string
	for _, f := range fields {
		text, depth := record, 0
		for ; depth < len(f.Path) && !strings.HasPrefix(f.Path[depth], "\x00"); depth++ {
			text = stepInto(text, f.Path[depth])
		}
		if f.Role == Data && text != nil && len(shown) < most {
			if one := describe(f.nameTo(depth), text); !slices.Contains(shown, one) {
				shown = append(shown, one)
			}
		}
	}
	return strings.Join(shown, ", ")
}

func describe(name string, text []byte) string {
	const longest = 100
	name = strings.TrimPrefix(name, "event.payload.")
	return name + " = " + model.Shorten(string(text[:min(len(text), longest+1)]), longest)
}
