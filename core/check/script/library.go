package script

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"sync"

	starjson "go.starlark.net/lib/json"
	starmath "go.starlark.net/lib/math"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
	"go.starlark.net/syntax"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/expr/vacuity"
	"github.com/evpipe/evpipe/core/model"
)

const mostDigits = 300

var library struct {
	sync.Once
	names starlark.StringDict
}

// predeclared returns every name that a script starts with. Each of the interpreter's own is replaced, so that one
// which a later version adds is refused until its cost is counted.
func predeclared() starlark.StringDict {
	library.Do(func() {
		names := starlark.StringDict{"json": jsonModule(), "math": mathModule(), "re": regexpModule()}
		for name, native := range starlark.Universe {
			if _, ok := native.(*starlark.Builtin); ok {
				names[name] = counted(name, native).builtin(name)
			}
		}
		for name, f := range map[string]function{
			"sum": sum, "round": round, "format": format, "isinstance": isInstance, "print": printLine, "finding": newFinding,
			"type": func(_ *machine, args tuple, named []tuple) (value, error) {
				var x value = starlark.None
				err := starlark.UnpackPositionalArgs("type", args, named, 1, &x)
				return starlark.String(typeName(x)), err
			},
		} {
			names[name] = f.builtin(name)
		}
		for name, f := range hooks() {
			names["$"+name] = f.builtin(name)
		}
		names.Freeze()
		library.names = names
	})
	return library.names
}

func counted(name string, native value) function {
	return func(m *machine, args tuple, named []tuple) (value, error) {
		switch name {
		case "len", "bool", "range", "abs", "chr":
		case "any", "all", "list", "tuple", "reversed", "enumerate", "zip":
			size := map[string]int{"list": itemSize, "tuple": itemSize, "reversed": itemSize, "enumerate": 2 * itemSize, "zip": 2 * itemSize}[name]
			for _, arg := range args {
				m.take(1+m.length(arg), size)
			}
		case "set", "dict":
			m.take(4+len(named), entrySize)
			for _, arg := range args {
				m.hashEntries(name, arg)
			}
		case "sorted", "min", "max":
			return m.order(name, native, args, named)
		case "int", "float":
			if m.take(1, entrySize); m.weigh(args) > mostDigits {
				return nil, fmt.Errorf("%s: the text is too long for a number", name)
			}
		case "str", "repr", "fail", "bytes", "hash", "ord":
			if name == "str" && len(args) == 1 && args[0].Type() == "string" {
				break
			}
			m.take(m.weigh(args), escaped)
			for _, pair := range named {
				m.take(m.weigh(pair[1]), len(args))
			}
			if (name == "str" || name == "repr") && len(args) == 1 && len(named) == 0 && args[0].Type() != "bytes" {
				return starlark.String(repr(args[0])), nil
			}
		default:
			return nil, fmt.Errorf(`a script cannot call %s; read a field as in event["type"], and test for one with in`, name)
		}
		return native.(*starlark.Builtin).CallInternal(m.thread, args, named)
	}
}

// order calls sorted, min or max, and counts each comparison of what it orders by.
func (m *machine) order(name string, native value, args tuple, named []tuple) (value, error) {
	n, rounds := len(args), 1
	if n == 1 || name == "sorted" && n > 0 {
		n = m.length(args[0])
	}
	if name == "sorted" {
		m.take(1+n, itemSize)
		rounds = bits.Len(uint(n))
		if len(args) > 1 {
			return nil, errors.New("sorted: name the other arguments, as in key=f or reverse=True")
		}
	}
	var key value
	var rest []tuple
	for _, pair := range named {
		switch {
		case pair[0] == starlark.String("key"):
			key = pair[1]
		case pair[0] != starlark.String("default") || name == "sorted":
			rest = append(rest, pair)
		case n == 0:
			return pair[1], nil
		}
	}
	weighed := function(func(m *machine, args tuple, _ []tuple) (by value, err error) {
		if by = args[0]; key != nil {
			by, err = starlark.Call(m.thread, key, args, nil)
		}
		if err == nil {
			m.spend(rounds * (1 + m.weigh(by)/bytesPerStep))
		}
		return by, err
	})
	return starlark.Call(m.thread, native, args, append(rest, tuple{starlark.String("key"), weighed.builtin("key")}))
}

func typeName(x value) string { return strings.TrimPrefix(x.Type(), "read-only ") }

// isType reports whether a type such as str is the one that type gives this name.
func isType(kind *starlark.Builtin, name string) bool {
	return kind.Name() == name || kind.Name() == "str" && name == "string"
}

// first serves next(x for x in items), whose generator is a list here.
func first(_ *machine, args tuple, named []tuple) (value, error) {
	var items, fallback value
	if err := starlark.UnpackPositionalArgs("next", args, named, 1, &items, &fallback); err != nil {
		return nil, err
	}
	for item := range elements(items) {
		return item, nil
	}
	if fallback == nil {
		return nil, errors.New("next: nothing matches; give a default, as in next((x for x in items), None)")
	}
	return fallback, nil
}

func isInstance(_ *machine, args tuple, named []tuple) (value, error) {
	var x, kinds value
	if err := starlark.UnpackPositionalArgs("isinstance", args, named, 2, &x, &kinds); err != nil {
		return nil, err
	}
	list, ok := kinds.(tuple)
	if !ok || len(list) > 16 {
		list = tuple{kinds}
	}
	for _, kind := range list {
		f, ok := kind.(*starlark.Builtin)
		if !ok {
			return nil, errors.New("isinstance: the second argument is a type, such as str or (int, float)")
		} else if isType(f, typeName(x)) {
			return starlark.True, nil
		}
	}
	return starlark.False, nil
}

func sum(m *machine, args tuple, named []tuple) (total value, err error) {
	var items starlark.Iterable
	total = starlark.MakeInt(0)
	if err := starlark.UnpackArgs("sum", args, named, "items", &items, "start?", &total); err != nil {
		return nil, err
	}
	for item := range starlark.Elements(items) {
		m.spend(1)
		if total, err = m.compute(syntax.PLUS, total, item); err != nil {
			break
		}
	}
	return total, err
}

func round(_ *machine, args tuple, named []tuple) (value, error) {
	var x value
	digits := -1
	if err := starlark.UnpackArgs("round", args, named, "number", &x, "ndigits?", &digits); err != nil {
		return nil, err
	}
	number, ok := starlark.AsFloat(x)
	switch {
	case !ok || len(args)+len(named) > 1 && (digits < 0 || digits > mostDigits):
		return nil, errors.New("round takes a number, and optionally from 0 to 300 digits")
	case x.Type() == "int":
		return x, nil
	case digits < 0:
		return starlark.NumberToInt(starlark.Float(math.RoundToEven(number)))
	}
	number, err := strconv.ParseFloat(strconv.FormatFloat(number, 'f', digits, 64), 64)
	return starlark.Float(number), err
}

// printLine costs the same whether or not anyone reads the line, or a replay could decide otherwise.
func printLine(m *machine, args tuple, _ []tuple) (value, error) {
	size := m.weigh(args)
	m.take(size, escaped)
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = str(arg)
	}
	if m.Print != nil && !m.isQuiet {
		line := m.lineOf(m.thread.CallStack())
		m.Print(model.Visible(fmt.Sprintf("%s:%d: %s", m.name, line, model.Shorten(strings.Join(words, " "), 4096))))
	}
	return starlark.None, nil
}

func newModule(name string, members starlark.StringDict, functions map[string]function) *starlarkstruct.Module {
	for name, f := range functions {
		members[name] = f.builtin(name)
	}
	return &starlarkstruct.Module{Name: name, Members: members}
}

func mathModule() value {
	members := maps.Clone(starmath.Module.Members)
	members["inf"] = starlark.Float(math.Inf(1))
	return newModule("math", members, nil)
}

func jsonModule() value {
	encode := func(m *machine, args tuple, named []tuple) (value, error) {
		m.take(m.weigh(args), escaped)
		// Keys are always sorted.
		named = slices.DeleteFunc(named, func(pair tuple) bool { return pair[0] == starlark.String("sort_keys") })
		return starlark.Call(m.thread, starjson.Module.Members["encode"], args, named)
	}
	decode := func(m *machine, args tuple, named []tuple) (value, error) {
		var text string
		var fallback value
		if err := starlark.UnpackArgs("json.decode", args, named, "text", &text, "default?", &fallback); err != nil {
			return nil, err
		}
		m.spend(len(text) / 4)
		m.take(len(text), escaped)
		// This bounds the depth, which the decoder does not.
		c1, err := canon.Append(nil, []byte(text))
		if err != nil && fallback != nil {
			return fallback, nil
		} else if err != nil {
			return nil, fmt.Errorf("the text is not JSON: %w; give a default, as in json.decode(text, None)", err)
		}
		m.take(canon.Values(c1), entrySize)
		holder := &object{m: m, at: &field{path: []string{vacuity.Decoded}}, record: c1}
		return holder.decode(c1, holder.at), nil
	}
	// dumps spaces its text as Python does, since a script may search it.
	dumps := func(m *machine, args tuple, named []tuple) (value, error) {
		encoded, err := encode(m, args, named)
		if err != nil {
			return nil, err
		}
		text, out := []byte(encoded.(starlark.String)), []byte(nil)
		for i := 0; i < len(text); {
			end := i + 1
			if text[i] == '"' {
				end = canon.Skip(text, i)
			}
			if out = append(out, text[i:end]...); text[i] == ',' || text[i] == ':' {
				out = append(out, ' ')
			}
			i = end
		}
		return starlark.String(out), nil
	}
	return newModule("json", starlark.StringDict{}, map[string]function{"encode": encode, "dumps": dumps, "decode": decode, "loads": decode})
}
