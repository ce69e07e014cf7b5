package script

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"go.starlark.net/starlark"

	"github.com/evpipe/evpipe/core/x/lazy"
)

// This file turns values into the text that Python gives, since a script may search for that text or in it. The
// caller has weighed each value, which bounds its size and depth.

// str is Python's str.
func str(v value) string {
	if text, ok := v.(starlark.String); ok {
		return string(text)
	}
	return repr(v)
}

// repr is Python's repr.
func repr(v value) string {
	var out strings.Builder
	writeRepr(&out, v)
	return out.String()
}

func writeRepr(out *strings.Builder, v value) {
	switch v := v.(type) {
	case starlark.String:
		quoted := strconv.Quote(string(v))
		if !strings.Contains(quoted, `'`) || strings.Contains(string(v), `"`) {
			quoted = "'" + strings.ReplaceAll(strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`), `'`, `\'`) + "'"
		}
		out.WriteString(quoted)
	case starlark.Float:
		if size := math.Abs(float64(v)); size >= 1e6 && size < 1e16 {
			text := strconv.FormatFloat(float64(v), 'f', -1, 64)
			if out.WriteString(text); !strings.Contains(text, ".") {
				out.WriteString(".0")
			}
		} else {
			out.WriteString(strings.TrimPrefix(v.String(), "+"))
		}
	case starlark.IterableMapping:
		out.WriteByte('{')
		for i, pair := range v.Items() {
			if i > 0 {
				out.WriteString(", ")
			}
			writeRepr(out, pair[0])
			out.WriteString(": ")
			writeRepr(out, pair[1])
		}
		out.WriteByte('}')
	case *starlark.List, *starlark.Set, tuple:
		open, end := "[", "]"
		switch kind, n := v.Type(), starlark.Len(v); {
		case kind == "set" && n == 0:
			open, end = "set(", ")"
		case kind == "set":
			open, end = "{", "}"
		case kind == "tuple" && n == 1:
			open, end = "(", ",)"
		case kind == "tuple":
			open, end = "(", ")"
		}
		out.WriteString(open)
		separator := ""
		for item := range elements(v) {
			out.WriteString(separator)
			writeRepr(out, item)
			separator = ", "
		}
		out.WriteString(end)
	default:
		out.WriteString(v.String())
	}
}

var (
	numberFormat = lazy.Regexp(`^(,?)(\.\d\d?)?([dfeg%]?)$`)
	conversion   = lazy.Regexp(`%(?:\.\d\d?[feg]|.)`)
)

func format(m *machine, args tuple, named []tuple) (value, error) {
	var x value
	var spec string
	if err := starlark.UnpackPositionalArgs("format", args, named, 2, &x, &spec); err != nil {
		return nil, err
	}
	m.take(1, dictSize)
	number, ok := starlark.AsFloat(x)
	var text string
	parts := numberFormat().FindStringSubmatch(spec[:min(len(spec), 8)])
	switch {
	case !ok || parts == nil:
		return nil, errors.New("format takes a number, and a form such as d, .2f or .1%")
	case parts[3] == "%":
		text = fmt.Sprintf("%"+parts[2]+"f%%", 100*number)
	case parts[3] == "" || parts[3] == "d":
		text = repr(x)
	default:
		text = fmt.Sprintf("%"+parts[2]+parts[3], number)
	}
	if parts[1] != "" {
		first := len(text) - len(strings.TrimPrefix(text, "-"))
		for i := len(text) - len(strings.TrimLeft(text[first:], "0123456789")) - 3; i > first; i -= 3 {
			text = text[:i] + "," + text[i:]
		}
	}
	return starlark.String(text), nil
}

// shown is a value that the interpreter prints as Python would.
type shown struct{ value }

func (s shown) String() string { return repr(s.value) }

// showAll prepares the arguments of a string's format method.
func showAll(args tuple, named []tuple) (shownArgs tuple, shownNamed []tuple) {
	show := func(v value) value {
		if v.Type() == "string" {
			return v
		}
		return shown{v}
	}
	for _, arg := range args {
		shownArgs = append(shownArgs, show(arg))
	}
	for _, pair := range named {
		shownNamed = append(shownNamed, tuple{pair[0], show(pair[1])})
	}
	return shownArgs, shownNamed
}

// convertAll prepares template % y. It does %s, %r and the likes of %.2f, and leaves the rest to the interpreter.
func (m *machine) convertAll(template string, y value) (_, _ value) {
	if strings.Contains(template, "%(") {
		return starlark.String(template), y
	}
	args, ok := y.(tuple)
	if !ok {
		args = tuple{y}
	}
	var done tuple
	template = conversion().ReplaceAllStringFunc(template, func(found string) string {
		if found == "%%" || len(done) == len(args) {
			return found
		}
		arg := args[len(done)]
		if found == "%s" {
			arg = starlark.String(str(arg))
		} else if found == "%r" {
			arg, found = starlark.String(repr(arg)), "%s"
		} else if arg = asNumber(arg); found[1] == '.' {
			if text, err := format(m, tuple{arg, starlark.String(found[1:])}, nil); err == nil {
				arg, found = text, "%s"
			}
		}
		done = append(done, arg)
		return found
	})
	return starlark.String(template), append(done, args[len(done):]...)
}
