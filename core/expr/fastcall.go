package expr

import (
	"bytes"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/evpipe/evpipe/core/canon"
)

// call compiles a call of one of the common functions.
func (c compiler) call(e *hclsyntax.FunctionCallExpr) closure {
	if whole := c.idiom(e); whole != nil {
		return whole
	}
	args := c.compileAll(e.Args)
	switch e.Name {
	case "try":
		return try(args)
	case "can":
		return can(args[0])
	case "contains":
		if list := asNode(e.Args[0]); list.isKnownConstant() {
			return containsConstant(list.result, args[1])
		}
		return apply2(args, arrayContains)
	case "startswith":
		return apply2(args, onStrings(bytes.HasPrefix))
	case "endswith":
		return apply2(args, onStrings(bytes.HasSuffix))
	case "strcontains":
		return apply2(args, onStrings(bytes.Contains))
	case "detect":
		return apply2(args, detectInString)
	case "lower":
		return compute(args[0], onASCII(bytes.ToLower))
	case "upper":
		return compute(args[0], onASCII(bytes.ToUpper))
	case "trimspace":
		return compute(args[0], onASCII(bytes.TrimSpace))
	case "length":
		return compute(args[0], length)
	case "abs":
		return compute(args[0], absolute)
	}
	return always(unsure)
}

// idiom compiles a call together with its argument, which the closures could
// not give as a value. It returns nil if the call is not such an idiom.
func (c compiler) idiom(e *hclsyntax.FunctionCallExpr) closure {
	if e.Name == "matches" {
		return c.matches(e, failed)
	}
	if len(e.Args) != 1 {
		return nil
	}
	switch inner := asNode(e.Args[0]).Expression.(type) {
	case *hclsyntax.ForExpr:
		if e.Name == "alltrue" || e.Name == "anytrue" {
			return c.quantified(inner, e.Name == "anytrue")
		}
	case *hclsyntax.FunctionCallExpr:
		if e.Name == "can" && inner.Name == "regex" && !inner.ExpandFinal {
			return c.matches(inner, no)
		}
	}
	return nil
}

// quantified compiles alltrue or anytrue over [for x in array : condition].
// Nested loops are left to HCL's evaluator, where their work is metered.
func (c compiler) quantified(loop *hclsyntax.ForExpr, decisive bool) closure {
	if c.item != nil || loop.KeyVar != "" || loop.KeyExpr != nil || loop.CondExpr != nil {
		return nil
	}
	inner := compiler{item: newRoot()}
	condition := inner.compile(loop.ValExpr)
	return apply(c.compile(loop.CollExpr), func(array *value) *value {
		if array.kind != kindArray {
			return unsure
		}
		result := !decisive
		for element := range canon.Elements(array.text) {
			inner.item.load(element)
			v := condition()
			if v.kind != kindBool {
				return unsure
			}
			if v.truth == decisive {
				result = decisive
			}
		}
		return boolean(result)
	})
}

// largestUnmetered is the size of the largest pattern that is run without counting its work.
const largestUnmetered = 2000

// matches compiles matches("constant", text) or can(regex("constant", text)), which differ in what an absent text
// gives.
func (c compiler) matches(call *hclsyntax.FunctionCallExpr, ifAbsent *value) closure {
	pattern := asNode(call.Args[0])
	if !pattern.isKnownConstant() || fromConstant(pattern.result).kind != kindString ||
		patternSize(pattern.result.AsString()) > largestUnmetered {
		return nil
	}
	// HCL refuses some patterns that Go compiles.
	if _, err := functions["regex"].ReturnTypeForValues([]cty.Value{pattern.result, cty.StringVal("")}); err != nil {
		return nil
	}
	re := regexp.MustCompile(pattern.result.AsString())
	text := c.compile(call.Args[1])
	return func() *value {
		switch v := text(); {
		case v.kind == kindString:
			return boolean(re.Match(v.text))
		case v.failed():
			return ifAbsent
		case v.kind == kindNull:
			return boolean(false)
		}
		return unsure
	}
}

func try(args []closure) closure {
	return func() *value {
		for _, arg := range args {
			if v := arg(); !v.failed() {
				return v
			}
		}
		return failed
	}
}

func can(arg closure) closure {
	return func() *value {
		if v := arg(); v.kind != kindUnsure {
			return boolean(!v.failed())
		}
		return unsure
	}
}

// apply builds a call that fails if its argument does.
func apply(arg closure, f func(*value) *value) closure {
	return func() *value {
		v := arg()
		if v.kind < kindNull {
			return failure(failed, v, v)
		}
		return f(v)
	}
}

// compute is apply for a function that makes a new value.
func compute(arg closure, f func(*value) value) closure {
	var result value
	return apply(arg, func(v *value) *value {
		result = f(v)
		return &result
	})
}

func apply2(args []closure, f func(a, b *value) *value) closure {
	first, second := args[0], args[1]
	return func() *value {
		a, b := first(), second()
		if a.kind < kindNull || b.kind < kindNull {
			return failure(failed, a, b)
		}
		return f(a, b)
	}
}

func onStrings(test func(s, part []byte) bool) func(a, b *value) *value {
	return func(a, b *value) *value {
		if a.kind != kindString || b.kind != kindString {
			return unsure
		}
		return boolean(test(a.text, b.text))
	}
}

func isASCII(v *value) bool {
	return v.kind == kindString && !slices.ContainsFunc(v.text, func(c byte) bool { return c >= utf8.RuneSelf })
}

func onASCII(change func([]byte) []byte) func(*value) value {
	return func(v *value) value {
		if !isASCII(v) {
			return *unsure
		}
		return str(change(v.text))
	}
}

func length(v *value) value {
	var n int64
	switch {
	case v.kind == kindArray:
		for range canon.Elements(v.text) {
			n++
		}
	case v.kind == kindObject:
		for key := range canon.Members(v.text) {
			if n++; bytes.IndexByte(key, '\\') >= 0 {
				return *unsure // two keys could have one NFC form
			}
		}
	case isASCII(v):
		n = int64(len(v.text) - bytes.Count(v.text, []byte("\r\n"))) // CR LF is one character
	default:
		return *unsure
	}
	return integer(n)
}

func absolute(v *value) value {
	if !v.numeric() || v.whole < 0 || v.real < 0 {
		return negate(v)
	}
	return *v
}

func arrayContains(array, wanted *value) *value {
	if array.kind != kindArray {
		return unsure
	}
	found := false
	for text := range canon.Elements(array.text) {
		same, sure := equal(new(value).decode(text), wanted)
		if !sure {
			return unsure
		}
		found = found || same
	}
	return boolean(found)
}

func containsConstant(list cty.Value, arg closure) closure {
	if list.IsNull() || !isSequence(list.Type()) {
		return always(unsure)
	}
	texts := map[string]bool{}
	var others []value
	for _, element := range list.AsValueSlice() {
		if v := fromConstant(element); v.kind == kindString {
			texts[string(v.text)] = true
		} else {
			others = append(others, v)
		}
	}
	return apply(arg, func(wanted *value) *value {
		if wanted.kind == kindString {
			return boolean(texts[string(wanted.text)])
		}
		for i := range others {
			if same, sure := equal(&others[i], wanted); !sure {
				return unsure
			} else if same {
				return boolean(true)
			}
		}
		return boolean(false)
	})
}
