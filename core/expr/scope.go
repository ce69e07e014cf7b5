package expr

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/evpipe/evpipe/core/canon"
)

// A Scope holds the current record for the programs compiled in it, and finds
// each field once however many of them read it. Neither it nor its programs are
// safe for concurrent use: give each goroutine its own.
type Scope struct {
	root     *field
	roots    []*field // root, and then those that Add gave
	programs []*Program
	debt     *int // how far the programs' allowances, together, are from full
}

// NewScope returns a scope in which the record is the variable name. Each
// withheld path, such as "payload.args.card", names a field that was left out of
// the records. Reading it, a whole that held it, or a part of it that was not
// kept is an error that try and can do not catch.
func NewScope(name string, withheld ...string) *Scope {
	s := &Scope{root: newRoot(), debt: new(int)}
	s.addRoot(s.root, name, withheld)
	return s
}

// Add gives the scope's programs one more variable, with withheld paths of its own. find returns the c1 text of its
// object, which must stay the same from one Load to the next.
func (s *Scope) Add(name string, find func() []byte, withheld ...string) {
	s.addRoot(&field{clock: s.root.clock, find: find}, name, withheld)
}

func (s *Scope) addRoot(root *field, name string, withheld []string) {
	root.name, s.roots = name, append(s.roots, root)
	for _, path := range withheld {
		root.withheld = append(root.withheld, cty.NormalizeString(path))
	}
}

func (s *Scope) names() (names []string) {
	for _, root := range s.roots {
		names = append(names, root.name)
	}
	return names
}

// Provide gives a quicker way to find a top-level member of the current record.
// find returns its c1 text, or nil if it is absent.
func (s *Scope) Provide(member string, find func() []byte) {
	s.root.member(member).find = find
}

// Reader returns a function that gives the c1 text at a path in the current record, or nil. It shares the search
// with the programs.
func (s *Scope) Reader(path ...string) func() []byte { return s.fieldAt(path).text }

func (s *Scope) fieldAt(path []string) *field {
	f := s.root
	for _, name := range path {
		f = f.member(name)
	}
	return f
}

// Load makes the c1 text of an object the current record. The text must not
// change until the next Load.
func (s *Scope) Load(record []byte) {
	s.root.load(record)
}

// Refill gives every program its full allowance of work again. A caller that
// reuses a scope calls it at points that depend on the data alone, so that
// whether a limit is met does not depend on which goroutine got which records.
func (s *Scope) Refill() {
	*s.debt = 0
	for _, p := range s.programs {
		p.allowance = maxWork
		p.wake()
	}
}

// hides returns a withheld path of a record that one of the dotted paths overlaps, or "".
// inside says that they do no more than lie strictly inside withheld paths.
func (f *field) hides(paths ...string) (withheld string, inside bool) {
	for _, path := range paths {
		for _, hidden := range f.withheld {
			if path == "" || path == hidden || isUnder(hidden, path) {
				return hidden, false
			}
			if isUnder(path, hidden) {
				withheld, inside = hidden, true
			}
		}
	}
	return withheld, inside
}

func isUnder(path, parent string) bool {
	rest, ok := strings.CutPrefix(path, parent)
	return ok && strings.HasPrefix(rest, ".")
}

// A field is a place in a record that some expression reads. What is found
// there is kept until the clock, which the whole tree shares, moves on.
type field struct {
	parent   *field
	children []*field
	name     string // a record's or a member's name, or an element's index in digits
	quoted   string // name as c1 text
	index    int    // the element that name selects in an array, or -1
	// respelt says that a key with other bytes could have name as its NFC form.
	respelt  bool
	find     func() []byte
	withheld []string // the paths that were left out of a record

	clock                          *uint64
	foundAt, decodedAt, inflatedAt uint64
	raw                            []byte
	decoded                        value
	inflated                       cty.Value
	unreadable                     error
}

func newRoot() *field {
	return &field{clock: new(uint64)}
}

// top returns the record that the field is in.
func (f *field) top() *field {
	for f.parent != nil {
		f = f.parent
	}
	return f
}

func (f *field) load(raw []byte) {
	*f.clock++
	f.raw, f.foundAt = raw, *f.clock
}

// member returns the field under f with the given name. HCL converts between
// the key "2" and the index 2 both ways, so the name serves for either.
func (f *field) member(name string) *field {
	if i := slices.IndexFunc(f.children, func(c *field) bool { return c.name == name }); i >= 0 {
		return f.children[i]
	}
	quoted := string(canon.AppendString(nil, name))
	child := &field{
		parent: f, name: name, quoted: quoted, index: elementIndex(name), clock: f.clock,
		respelt: strings.ContainsAny(quoted, "\\K;`"), // NFC maps U+212A, U+037E and U+1FEF to these
	}
	f.children = append(f.children, child)
	return child
}

// elementIndex returns the index that HCL takes a key for, or -1.
func elementIndex(key string) int {
	if len(key) > maxNumberChars {
		return -1
	}
	number, err := cty.ParseNumberVal(key)
	if err != nil || !number.AsBigFloat().IsInt() {
		return -1
	}
	i, _ := number.AsBigFloat().Int64()
	return int(max(i, -1))
}

// text returns the field's c1 text in the current record, or nil.
func (f *field) text() []byte {
	if f.foundAt != *f.clock {
		f.search()
	}
	return f.raw
}

func (f *field) search() {
	if f.find != nil {
		f.raw, f.foundAt = f.find(), *f.clock
		return
	}
	f.parent.findChildren()
}

// findChildren finds all the fields under f in one pass over its text.
func (f *field) findChildren() {
	raw := f.text()
	for _, child := range f.children {
		child.raw, child.foundAt = nil, *f.clock
	}
	missing := len(f.children)
	for key, member := range canon.Members(raw) {
		for _, child := range f.children {
			if string(key) == child.quoted {
				child.raw = member
				missing--
			} else if child.respelt && child.raw == nil && normalText(key) == child.name {
				child.raw = member
			}
		}
		if missing == 0 {
			return
		}
	}
	i := 0
	for element := range canon.Elements(raw) {
		for _, child := range f.children {
			if child.index == i {
				child.raw = element
			}
		}
		i++
	}
}

// value returns the field as the closures take it.
func (f *field) value() *value {
	if f.decodedAt != *f.clock {
		f.decoded.decode(f.text())
		f.decodedAt = *f.clock
	}
	return &f.decoded
}

// ctyValue returns a field that is present as HCL's evaluator takes it.
func (f *field) ctyValue() (cty.Value, error) {
	if f.inflatedAt != *f.clock {
		room := maxWork
		f.inflated, f.unreadable = inflate(f.text(), &room)
		f.inflatedAt = *f.clock
	}
	return f.inflated, f.unreadable
}
