package script

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/starlark"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/expr/vacuity"
)

// A field is a place in the records. The items of a list share one.
type field struct {
	path     []string
	children map[string]*field
	withheld []string
	// hidden is the withheld path that the field is or lies in. Only if isInside can a scalar there have been kept.
	hidden   string
	isInside bool
	// holds is a withheld path below the field, and lacks is one that takes a key from it.
	holds, lacks string
	reads        *reads
}

func (f *field) dotted() string {
	return strings.Join(slices.DeleteFunc(slices.Clone(f.path), func(step string) bool { return step == vacuity.Each }), ".")
}

// describe names a field in a message.
func (m *machine) describe(f *field) string { return m.watched(f.path).Name() }

func (f *field) classify() {
	own := f.dotted()
	for _, path := range f.withheld {
		if rest, isBelow := strings.CutPrefix(path, strings.TrimPrefix(own+".", ".")); isBelow {
			if f.holds = path; !strings.Contains(rest, ".") {
				f.lacks = path
			}
		} else if path == own {
			f.hidden, f.isInside = path, false
		} else if strings.HasPrefix(own, path+".") && f.hidden == "" {
			f.hidden, f.isInside = path, true
		}
	}
}

// child returns the field below. Only a key that the script spells out is remembered, as others may be data.
func (m *machine) child(f *field, key string) *field {
	if known := f.children[key]; known != nil {
		return known
	}
	next := &field{path: append(slices.Clip(f.path), key), withheld: f.withheld}
	if len(f.withheld) > 0 {
		next.classify()
	}
	if m.constants[key] > 0 || key == vacuity.Each {
		if f.children == nil {
			f.children = map[string]*field{}
		}
		m.take(1+len(next.path), itemSize)
		f.children[key], next.reads = next, m.seen.readsOf(next.path)
	}
	return next
}

// An object is a read-only dict over c1 text. It decodes only what is read, and notes each read.
type object struct {
	m      *machine
	at     *field
	text   []byte
	record []byte // that holds it
	// position is an event's or a score's place in its list, or -1.
	position int
	members  []member
}

type member struct {
	key, text []byte
	value     starlark.Value
}

func (m *machine) newRecord(text []byte, position int) *object {
	return &object{m: m, at: m.root, text: text, record: text, position: position}
}

func (o *object) split() []member {
	if o.members == nil {
		o.members = make([]member, 0, 4)
		for key, text := range canon.Members(o.text) {
			if name := key[1 : len(key)-1]; slices.Contains(name, '\\') {
				key = canon.AppendUnquoted(nil, key)
			} else {
				key = name
			}
			o.members = append(o.members, member{key: key, text: text})
		}
	}
	return o.members
}

func (o *object) refuse(at *field, withheld string) {
	o.m.fail("the script reads %s, but %s was withheld from the evidence; change the importer's keep or redact",
		o.m.describe(at), withheld)
}

// find returns the member of a key, or nil.
func (o *object) find(key string) *member {
	members := o.split()
	if len(members) <= 8 {
		for i := range members {
			if string(members[i].key) == key {
				return &members[i]
			}
		}
	} else if i, found := slices.BinarySearchFunc(members, key, func(m member, key string) int { return strings.Compare(string(m.key), key) }); found {
		return &members[i]
	}
	return nil
}

// lookup returns the value of a key, or nil.
func (o *object) lookup(key starlark.Value) starlark.Value {
	name, ok := key.(starlark.String)
	if !ok {
		return nil
	}
	o.m.spend(1)
	found := o.find(string(name))
	if found != nil {
		return o.valueOf(found, string(name))
	}
	at := o.m.child(o.at, string(name))
	if at.hidden != "" {
		o.refuse(at, at.hidden)
	}
	o.m.spend(len(o.record) / bytesPerStep / 8)
	at.reads.missedIn(o.record, string(name))
	return nil
}

func (o *object) valueOf(found *member, key string) starlark.Value {
	if found.value == nil {
		found.value = o.decode(found.text, o.m.child(o.at, key))
	}
	return found.value
}

func (o *object) decode(text []byte, at *field) starlark.Value {
	if at.hidden != "" && text[0] != '{' && (!at.isInside || text[0] == '[') {
		o.refuse(at, at.hidden)
	}
	if at.reads != nil {
		at.reads.found = true
	}
	switch text[0] {
	case '{':
		return &object{m: o.m, at: at, text: text, record: o.record, position: -1}
	case '[':
		var items []starlark.Value
		inside := o.m.child(at, vacuity.Each)
		for item := range canon.Elements(text) {
			o.m.take(1, itemSize/2)
			items = append(items, o.decode(item, inside))
		}
		return frozenList(items)
	case '"':
		if vacuity.MayBeHidden(text) {
			o.m.seen.readsOf(at.path).suspect(o.record)
		}
		return starlark.String(canon.Unquote(text))
	case 'n':
		return starlark.None
	case 't', 'f':
		return starlark.Bool(text[0] == 't')
	}
	if !slices.ContainsFunc(text, func(c byte) bool { return c != '-' && c-'0' > 9 }) {
		if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return starlark.MakeInt64(n)
		} else if len(text) > mostDigits {
			o.m.fail("%s: %s", o.m.describe(at), tooLarge)
		}
		n, _ := new(big.Int).SetString(string(text), 10)
		return starlark.MakeBigInt(n)
	}
	number, _ := strconv.ParseFloat(string(text), 64) // c1 has no other kind of value
	if math.IsNaN(number) {
		o.m.metNaN = true
		o.m.fail("%s is NaN, which no comparison can judge", o.m.describe(at))
	}
	return starlark.Float(number)
}

func frozenList(items []starlark.Value) *starlark.List {
	list := starlark.NewList(items)
	list.Freeze()
	return list
}

// readKeys and readAll refuse an answer that would change if the withheld fields were there.
func (o *object) readKeys() {
	if path := cmp.Or(o.at.hidden, o.at.lacks); path != "" {
		o.refuse(o.at, path)
	}
}

func (o *object) readAll() {
	if o.readKeys(); o.at.holds != "" {
		o.refuse(o.at, o.at.holds)
	}
}

// copy returns an ordinary dict of the same members.
func (o *object) copy() *starlark.Dict {
	dict := starlark.NewDict(o.Len())
	for _, pair := range o.Items() {
		_ = dict.SetKey(pair[0], pair[1]) // a string can always be a key
	}
	return dict
}

// Type differs from a dict's, or the interpreter would take an object for one of its own.
func (o *object) Type() string          { return "read-only dict" }
func (o *object) Freeze()               {}
func (o *object) String() string        { return o.copy().String() }
func (o *object) Truth() starlark.Bool  { return len(o.text) > len("{}") || o.Len() > 0 }
func (o *object) Hash() (uint32, error) { return new(starlark.Dict).Hash() }

func (o *object) Len() int {
	o.readKeys()
	return len(o.split())
}

// Get serves o[key], and so fails on a key that is absent.
func (o *object) Get(key starlark.Value) (starlark.Value, bool, error) {
	value := o.lookup(key)
	if value == nil {
		var keys []string
		for _, member := range o.split()[:min(len(o.members), 20)] {
			keys = append(keys, string(member.key))
		}
		o.m.fail("%s has no key %s; its keys are [%s]. Test the type and the tool first, or use .get(key, default)",
			o.m.describe(o.at), key, strings.Join(keys, ", "))
	}
	return value, true, nil
}

func (o *object) Items() []starlark.Tuple {
	pairs := make([]starlark.Tuple, o.Len())
	o.m.spend(len(pairs))
	for i := range pairs {
		o.m.take(len(o.members[i].key), 1)
		key := string(o.members[i].key)
		pairs[i] = starlark.Tuple{starlark.String(key), o.valueOf(&o.members[i], key)}
	}
	return pairs
}

func (o *object) Iterate() starlark.Iterator {
	keys := make(starlark.Tuple, o.Len())
	o.m.spend(len(keys))
	for i := range keys {
		o.m.take(len(o.members[i].key), 1)
		keys[i] = starlark.String(o.members[i].key)
	}
	return keys.Iterate()
}
