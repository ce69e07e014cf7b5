package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/evpipe/evpipe/core/internal/patterns"
)

// This file has the functions that search all the text in a value.

// textsIn lists the keys, strings and numbers in a value, at any depth.
func textsIn(v cty.Value) (texts []string) {
	visit(v, 0, func(part cty.Value, _ int) bool {
		if part.IsKnown() && (part.Type() == cty.String || part.Type() == cty.Number) {
			if text, ok := asText(part); ok {
				texts = append(texts, text)
			}
		}
		return true
	})
	return texts
}

// onKnown builds a test that, like HCL's own functions, has no answer while a part of an argument is unknown.
func onKnown(test func(args []cty.Value) (bool, error), params ...function.Parameter) function.Function {
	return function.New(&function.Spec{
		Params: params,
		Type:   function.StaticReturnType(cty.Bool),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if !cty.TupleVal(args).IsWhollyKnown() {
				return cty.UnknownVal(cty.Bool), nil
			}
			answer, err := test(args)
			return cty.BoolVal(answer), err
		},
	})
}

var detectFunc = onKnown(func(args []cty.Value) (bool, error) {
	has, err := readyPattern(args[0].AsString())
	return err == nil && slices.ContainsFunc(textsIn(args[1]), func(text string) bool { return has([]byte(text)) }), err
}, function.Parameter{Name: "pattern", Type: cty.String}, anything("value"))

func readyPattern(name string) (func([]byte) bool, error) {
	if has := patterns.Ready[name]; has != nil {
		return has, nil
	}
	return nil, fmt.Errorf("detect takes one of %q first, not %.40q; for a pattern of your own, use matches", slices.Sorted(maps.Keys(patterns.Ready)), name)
}

func detectInString(name, text *value) *value {
	if has := patterns.Ready[string(name.text)]; has != nil && text.kind == kindString {
		return boolean(has(text.text))
	}
	return unsure
}

var sharesTextFunc = onKnown(func(args []cty.Value) (bool, error) {
	length, err := stretchLength(args[2])
	if err != nil {
		return false, err
	}
	a, b := textsIn(args[0]), textsIn(args[1])
	if len(strings.Join(a, "")) > len(strings.Join(b, "")) {
		a, b = b, a
	}
	seen := map[string]bool{}
	hasStretch(a, length, func(stretch string) bool {
		seen[stretch] = true
		return false
	})
	return len(seen) > 0 && hasStretch(b, length, func(stretch string) bool { return seen[stretch] }), nil
}, anything("first"), anything("second"), function.Parameter{Name: "length", Type: cty.Number})

func stretchLength(v cty.Value) (int, error) {
	const longest = 200
	if v.Type() == cty.Number && !v.IsNull() {
		if n, _ := v.AsBigFloat().Int64(); v.AsBigFloat().IsInt() && n >= 1 && n <= longest {
			return int(n), nil
		}
	}
	return 0, fmt.Errorf("shares_text takes a whole number of characters from 1 to %d last", longest)
}

// hasStretch reports whether a test holds of some characters in a row in one of the texts. Letters are lowered, and
// what stands between two words becomes one space, so that a copy is found however it is laid out.
func hasStretch(texts []string, length int, test func(string) bool) bool {
	var starts []int
	for _, text := range texts {
		text = strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) }), " ")
		starts = starts[:0]
		for start := range text {
			starts = append(starts, start)
		}
		starts = append(starts, len(text))
		for i := length; i < len(starts); i++ {
			if test(text[starts[i-length]:starts[i]]) {
				return true
			}
		}
	}
	return false
}

// checkConstantArguments refuses a constant that would make every call fail, which try or can would take for a no.
func (p *Program) checkConstantArguments(call *hclsyntax.FunctionCallExpr) {
	place, isChecked := map[string]int{"detect": 0, "fits_schema": 1, "shares_text": 2}[call.Name]
	if !isChecked || call.ExpandFinal || p.exceeded != nil || !asNode(call.Args[place]).isKnownConstant() {
		return
	}
	switch v := asNode(call.Args[place]).result; call.Name {
	case "detect":
		name, _ := asText(v)
		_, p.exceeded = readyPattern(name)
	case "fits_schema":
		p.exceeded = checkSchema(v)
	default:
		_, p.exceeded = stretchLength(v)
	}
}
