package script

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/evpipe/evpipe/core/x/suggest"
)

// escaped is the most bytes that one byte of a string takes when it is quoted.
const escaped = 6

// attribute gives x.name. A method that is kept for later is counted when it is called, as any other is.
func (m *machine) attribute(x value, name string) (value, error) {
	if module, ok := x.(*starlarkstruct.Module); ok && module.Members.Has(name) {
		return module.Members[name], nil
	}
	if _, err := nativeMethod(x, name); err != nil && !slices.Contains(addedMethods[x.Type()], name) {
		return nil, err
	}
	m.take(1, entrySize)
	call := function(func(m *machine, args tuple, named []tuple) (value, error) { return m.method(x, name, args, named) })
	return call.builtin(name).BindReceiver(x), nil // so that x is frozen with it
}

var addedMethods = map[string][]string{
	"read-only dict": {"get", "keys", "values", "items", "copy"}, "dict": {"copy"}, "set": {"copy"},
	"list": {"copy", "count", "sort"}, "tuple": {"count", "index"},
}

func nativeMethod(x value, name string) (value, error) {
	hint := ""
	if holder, ok := x.(starlark.HasAttrs); ok {
		if found, err := holder.Attr(name); found != nil && err == nil {
			return found, nil
		} else if near := suggest.Name(name, holder.AttrNames()); near != "" {
			hint = "; did you mean ." + near + "?"
		}
	}
	return nil, fmt.Errorf("%s has no .%s%s", x.Type(), name, hint)
}

// method counts a call of x.name, and makes it.
func (m *machine) method(x value, name string, args tuple, named []tuple) (value, error) {
	if in, ok := x.(starlark.Mapping); ok && name == "get" && len(named) == 0 && (len(args) == 1 || len(args) == 2) {
		if found := m.lookup(in, args[0]); found != nil {
			return found, nil
		} else if len(args) == 2 {
			return args[1], nil
		}
		return starlark.None, nil
	}
	if slices.Contains(addedMethods[x.Type()], name) || x.Type() == "list" && (name == "index" || name == "remove") {
		if result, err := m.addedMethod(x, name, args, named); result != nil || err != nil {
			return result, err
		}
	}
	method, err := nativeMethod(x, name)
	if err != nil {
		return nil, err
	}
	switch x := x.(type) {
	case starlark.String:
		if m.countStringMethod(string(x), name, args, named); name == "format" {
			args, named = showAll(args, named)
		}
	case *starlark.List:
		m.countListMethod(x, name, args)
	case *starlark.Dict, *starlark.Set:
		m.countTableMethod(x, name, args, named)
	}
	result, err := starlark.Call(m.thread, method, args, named)
	if text, ok := x.(starlark.String); ok && err == nil && len(args) > 0 {
		switch name {
		case "startswith", "endswith", "count":
			m.noteSearch(args[0], string(text), bool(result.Truth()))
		case "find":
			m.noteSearch(args[0], string(text), result.String() != "-1")
		}
	}
	return result, err
}

// addedMethod serves the methods that Python has and Starlark lacks, and those that must compare as == does.
// It gives nil for one that is left to the interpreter.
func (m *machine) addedMethod(x value, name string, args tuple, named []tuple) (value, error) {
	list, isList := x.(starlark.Indexable)
	switch {
	case name == "copy":
		return starlark.Call(m.thread, predeclared()[typeName(x)], tuple{x}, nil)
	case name == "keys" && len(args) == 0:
		return starlark.Call(m.thread, predeclared()["list"], tuple{x}, nil)
	case !isList:
		m.take(starlark.Len(x), itemSize)
		return m.method(x.(*object).copy(), name, args, named)
	case name == "sort":
		sorted, err := starlark.Call(m.thread, predeclared()["sorted"], append(tuple{x}, args...), named)
		for i := 0; err == nil && i < min(list.Len(), starlark.Len(sorted)); i++ {
			err = x.(*starlark.List).SetIndex(i, sorted.(starlark.Indexable).Index(i))
		}
		return starlark.None, err
	case len(args) != 1:
		return nil, nil
	case name == "count":
		count := 0
		for i := range list.Len() {
			if m.spend(1); m.equal(list.Index(i), args[0], 0) {
				count++
			}
		}
		return starlark.MakeInt(count), nil
	}
	i := m.index(list, args[0])
	if i < 0 {
		return nil, fmt.Errorf("%s: the value is not in the list; test for it with in first", name)
	} else if name == "remove" {
		_, err := m.method(x, "pop", tuple{starlark.MakeInt(i)}, nil)
		return starlark.None, err
	}
	return starlark.MakeInt(i), nil
}

func (m *machine) countListMethod(list *starlark.List, name string, args tuple) {
	switch {
	case name == "append":
		m.take(1, itemSize)
	case name == "extend" && len(args) > 0:
		m.take(m.length(args[0]), itemSize)
	case name == "index":
		m.weigh(list)
	case name != "pop" || len(args) > 0:
		m.take(1, itemSize)
		m.spend(list.Len() / bytesPerStep)
	}
}

func (m *machine) countTableMethod(table value, name string, args tuple, named []tuple) {
	switch name {
	case "add", "setdefault", "pop", "popitem", "remove", "discard":
		if m.take(1, entrySize); len(args) > 0 {
			m.hash(args[0])
		}
	case "keys", "values", "items":
		m.take(1+m.length(table), 2*itemSize)
	case "clear":
		m.spend(m.taken / entrySize / bytesPerStep) // the table keeps the size that it once had
	default:
		if m.take(len(named), entrySize); name != "update" {
			m.hashAll(table)
		}
		for _, arg := range args {
			m.hashEntries(table.Type(), arg)
			for item := range elements(arg) {
				m.noteKeys(table, item)
			}
		}
	}
}

// hashEntries counts the adding of a value's items to a dict, which takes pairs, or to a set.
func (m *machine) hashEntries(kind string, v value) {
	if _, isMapping := v.(starlark.Mapping); isMapping || kind == "set" {
		m.hashAll(v)
		return
	}
	m.take(4+m.length(v), entrySize)
	for pair := range elements(v) {
		for key := range elements(pair) {
			m.hash(key)
			break
		}
	}
}

func (m *machine) countStringMethod(text, name string, args tuple, named []tuple) {
	arg := func(i int) string {
		if i >= len(args) {
			return ""
		}
		s, _ := starlark.AsString(args[i])
		return s
	}
	size := m.weigh(args)
	if name != "startswith" && name != "endswith" {
		m.spend(len(text) / bytesPerStep)
	}
	switch name {
	case "join":
		if len(args) > 0 {
			m.take(m.length(args[0]), len(text))
		}
		m.take(size, 1)
	case "format":
		for _, pair := range named {
			size += m.weigh(pair[1])
		}
		m.take(len(text), 1)
		m.take(strings.Count(text, "{"), size*escaped)
	case "replace":
		m.take(len(text), 1)
		m.take(strings.Count(text, arg(0)), len(arg(1)))
	case "split", "rsplit", "splitlines":
		pieces := strings.Count(text, "\n")
		if arg(0) != "" {
			pieces = strings.Count(text, arg(0))
		} else if name != "splitlines" {
			for range strings.FieldsSeq(text) {
				pieces++
			}
		}
		m.take(1+pieces, itemSize)
	case "lower", "upper", "title", "capitalize":
		m.spend(len(text) / bytesPerStep * 4)
		m.take(len(text), 1)
		m.take(len(text)-len(strings.ToValidUTF8(text, "")), 2)
	case "strip", "lstrip", "rstrip":
		m.spend(len(text) * len(arg(0)) / bytesPerStep / 8)
	case "partition", "rpartition":
		m.take(3, itemSize)
	}
}
