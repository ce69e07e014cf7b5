package script

import (
	"errors"
	"math/big"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

type (
	value = starlark.Value
	tuple = starlark.Tuple
	// A function is a built-in that has its machine at hand.
	function func(m *machine, args tuple, named []tuple) (value, error)
)

func (f function) builtin(name string) *starlark.Builtin {
	return starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args tuple, named []tuple) (value, error) {
		return f(machineOf(thread), args, named)
	})
}

// hooks returns the functions that the rewritten script calls, by their names without the $.
func hooks() map[string]function {
	small := func(v value) int {
		n, _ := starlark.AsInt32(v) // the rewriter wrote it
		return n
	}
	all := map[string]function{
		"made": func(m *machine, args tuple, _ []tuple) (value, error) {
			m.take(1, small(args[1]))
			return args[0], nil
		},
		"enter": func(m *machine, args tuple, _ []tuple) (value, error) {
			if m.spend(small(args[0])); m.thread.CallStackDepth() > deepestCall {
				m.exceed("the script's calls are nested too deeply; look for a function that calls itself without end")
			}
			return starlark.True, nil
		},
		"key": func(m *machine, args tuple, _ []tuple) (value, error) {
			m.hash(args[0])
			return args[0], nil
		},
		"slice": func(m *machine, args tuple, _ []tuple) (value, error) {
			m.take(starlark.Len(args[0]), unitOf(args[0]))
			return args[0], nil
		},
		"spread": func(m *machine, args tuple, _ []tuple) (value, error) {
			m.take(m.length(args[0]), entrySize)
			return args[0], nil
		},
		"next": first,
		"method": func(m *machine, args tuple, named []tuple) (value, error) {
			return m.method(args[0], string(args[1].(starlark.String)), args[2:], named)
		},
		"attr": func(m *machine, args tuple, _ []tuple) (value, error) {
			return m.attribute(args[0], string(args[1].(starlark.String)))
		},
	}
	add := func(op syntax.Token, do func(m *machine, op syntax.Token, x, y value) (value, error)) {
		all[op.String()] = func(m *machine, args tuple, _ []tuple) (value, error) { return do(m, op, args[0], args[1]) }
	}
	for _, op := range []syntax.Token{syntax.EQL, syntax.NEQ, syntax.LT, syntax.LE, syntax.GT, syntax.GE, syntax.IN, syntax.NOT_IN} {
		add(op, (*machine).compare)
	}
	for op := syntax.PLUS_EQ; op <= syntax.GTGT_EQ; op++ {
		add(op, (*machine).update)
		add(op-syntax.PLUS_EQ+syntax.PLUS, (*machine).compute)
	}
	return all
}

// unitOf returns the bytes that one item of a sequence is counted as, or 0 for another value.
func unitOf(v value) int {
	switch v.(type) {
	case starlark.String, starlark.Bytes:
		return 1
	case *starlark.List, tuple:
		return 16
	}
	return 0
}

func (m *machine) compare(op syntax.Token, x, y value) (_ value, err error) {
	var holds bool
	switch op {
	case syntax.EQL, syntax.NEQ:
		holds = m.equal(x, y, 0) == (op == syntax.EQL)
	case syntax.IN, syntax.NOT_IN:
		holds, err = m.contains(y, x)
		holds = holds == (op == syntax.IN)
	default:
		m.weigh(x)
		m.weigh(y)
		holds, err = starlark.Compare(op, x, y)
	}
	return starlark.Bool(holds), err
}

// equal is the interpreter's ==, but that it is counted and takes an object for a dict.
func (m *machine) equal(x, y value, depth int) bool {
	a, isText := x.(starlark.String)
	b, areText := y.(starlark.String)
	if isText && areText {
		m.spend(1 + min(len(a), len(b))/bytesPerStep)
		m.noteNames(string(a), string(b))
		return a == b
	} else if isText {
		return m.equalsText(y, a)
	} else if areText {
		return m.equalsText(x, b)
	}
	if m.spend(1); depth > deepestValue {
		m.exceed("a value is nested too deeply, or holds itself")
	}
	switch x := x.(type) {
	case starlark.IterableMapping:
		other, ok := y.(starlark.IterableMapping)
		if a, isObject := x.(*object); isObject && a.position >= 0 && other == x {
			return true
		}
		if !ok || starlark.Len(x) != starlark.Len(other) {
			return false
		}
		m.length(x)
		for _, pair := range x.Items() {
			if found := m.lookup(other, pair[0]); found == nil || !m.equal(pair[1], found, depth+1) {
				return false
			}
		}
		return true
	case *starlark.List, tuple:
		if x.Type() != y.Type() || starlark.Len(x) != starlark.Len(y) {
			return false
		}
		for i := range starlark.Len(x) {
			if m.spend(1); !m.equal(x.(starlark.Indexable).Index(i), y.(starlark.Indexable).Index(i), depth+1) {
				return false
			}
		}
		return true
	case *starlark.Set, starlark.Bytes:
		m.hash(x)
	}
	same, _ := starlark.Equal(asNumber(x), asNumber(y)) // only nested values can fail
	return same
}

// equalsText compares a string with a value of another type. The two are equal only as in type(x) == dict.
func (m *machine) equalsText(v value, text starlark.String) bool {
	switch v := v.(type) {
	case *starlark.Builtin:
		if v.Receiver() != nil {
			m.fail("this compares the method %s itself with a string; call it, as in .%[1]s()", v.Name())
		}
		return isType(v, string(text))
	case starlark.Int, starlark.Float, starlark.Bool:
		if m.seen.mixed == nil && strings.EqualFold(string(text), repr(v)) {
			m.seen.mixed = &mixed{m.lineOf(m.thread.CallStack()), repr(v)}
		}
	}
	return false
}

// asNumber takes True for 1, as Python does and Starlark does not.
func asNumber(v value) value {
	if truth, ok := v.(starlark.Bool); ok && bool(truth) {
		return starlark.MakeInt(1)
	} else if ok {
		return starlark.MakeInt(0)
	}
	return v
}

// lookup returns the value of a key, or nil.
func (m *machine) lookup(in starlark.Mapping, key value) value {
	m.hash(key)
	if o, ok := in.(*object); ok {
		return o.lookup(key)
	}
	found, has, _ := in.Get(key) // what cannot be a key is not there
	if m.noteKeys(in, key); !has {
		return nil
	}
	return found
}

func (m *machine) contains(in, x value) (bool, error) {
	switch in := in.(type) {
	case starlark.Mapping:
		return m.lookup(in, x) != nil, nil
	case *starlark.List, tuple:
		return m.index(in.(starlark.Indexable), x) >= 0, nil
	case *starlark.Set:
		m.hash(x)
		m.noteKeys(in, x)
	case starlark.String, starlark.Bytes:
		m.weigh(in)
		m.weigh(x)
	}
	found, err := starlark.Binary(syntax.IN, x, in)
	if text, ok := in.(starlark.String); ok && err == nil {
		m.noteSearch(x, string(text), bool(found.Truth()))
	}
	return err == nil && bool(found.Truth()), err
}

func (m *machine) index(list starlark.Indexable, x value) int {
	for i := range list.Len() {
		if m.spend(1); m.equal(list.Index(i), x, 0) {
			return i
		}
	}
	return -1
}

func (m *machine) compute(op syntax.Token, x, y value) (value, error) {
	format, isText := x.(starlark.String)
	if !isText || op != syntax.PERCENT {
		x, y = m.ordinary(asNumber(x)), asNumber(y)
	}
	switch {
	case op == syntax.PERCENT && isText:
		m.take(len(format), 1)
		// A float can take 300 digits, and a key can be named many times.
		m.take(m.weigh(y)*(1+strings.Count(string(format), "%("))+320*strings.Count(string(format), "%"), escaped)
		x, y = m.convertAll(string(format), y)
	case op == syntax.PLUS && unitOf(x) > 0:
		m.take(starlark.Len(x)+max(starlark.Len(y), 0), unitOf(x))
	case op == syntax.STAR && unitOf(x)+unitOf(y) > 0:
		items, times := x, y
		if unitOf(x) == 0 {
			items, times = y, x
		}
		n, _ := starlark.AsInt32(times) // the interpreter refuses anything else
		m.take(n, starlark.Len(items)*unitOf(items))
	case x.Type() == "set" || x.Type() == "dict":
		y = m.ordinary(y)
		m.hashAll(x)
		m.hashAll(y)
		for name := range elements(y) {
			m.noteKeys(x, name)
		}
	}
	z, err := starlark.Binary(op, x, y)
	if n, ok := z.(starlark.Int); ok {
		if _, isSmall := n.Int64(); !isSmall {
			return z, m.takeInteger(n.BigInt())
		}
	}
	return z, err
}

func (m *machine) takeInteger(n *big.Int) error {
	if m.take(1, entrySize); n.BitLen() > mostBits {
		return errors.New(tooLarge)
	}
	return nil
}

// update is an operator such as +=, which changes a list, a dict or a set in place.
func (m *machine) update(op syntax.Token, x, y value) (_ value, err error) {
	switch {
	case op == syntax.PLUS_EQ && x.Type() == "list":
		_, err = m.method(x, "extend", tuple{y}, nil)
	case op == syntax.PIPE_EQ && (x.Type() == "dict" || x.Type() == "set"):
		_, err = m.method(x, "update", tuple{y}, nil)
	default:
		return m.compute(op-syntax.PLUS_EQ+syntax.PLUS, x, y)
	}
	return x, err
}

// ordinary copies an object into a dict, for code that takes nothing else.
func (m *machine) ordinary(v value) value {
	if o, ok := v.(*object); ok {
		m.take(4+o.Len(), entrySize)
		return o.copy()
	}
	return v
}

// hashAll counts the building of a dict or a set from a value's items.
func (m *machine) hashAll(v value) {
	m.take(4+m.length(v), entrySize)
	for item := range elements(v) {
		m.hash(item)
	}
}

func elements(v value) func(yield func(value) bool) {
	if items, ok := v.(starlark.Iterable); ok {
		return starlark.Elements(items)
	}
	return func(func(value) bool) {}
}
