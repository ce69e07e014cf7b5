package expr

import (
	"regexp"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/evpipe/evpipe/core/expr/vacuity"
)

// anchors says how each test of a string is written as a regular expression.
var anchors = map[string][2]string{"startswith": {"^", ""}, "endswith": {"", "$"}, "strcontains": {}}

func (f finder) call(e *hclsyntax.FunctionCallExpr, gives vacuity.Outcome) (uses []*use) {
	switch e.Name {
	case "try", "can", "coalesce":
		return f.fallbacks(e, gives)
	case "alltrue", "anytrue":
		f.find(e.Args[0], gives)
		return nil
	case "lookup":
		uses = f.member(e.Args[0], e.Args[1])
		return f.alternatives(append(uses, f.find(e.Args[2], gives)...))
	case "contains":
		f.contains(e.Args[0], e.Args[1], gives)
		return nil
	case "startswith", "endswith", "strcontains":
		f.search(e.Name, e.Args[0], e.Args[1], gives, func(part string) string {
			return anchors[e.Name][0] + regexp.QuoteMeta(part) + anchors[e.Name][1]
		})
		return nil
	case "detect", "shares_text":
		for _, arg := range e.Args {
			for _, u := range single(f.find(arg, vacuity.Either)) {
				u.Searched |= gives
			}
		}
		return nil
	case "matches", "regex", "regexall":
		f.search(e.Name, e.Args[1], e.Args[0], gives, func(pattern string) string { return pattern })
		return nil
	}
	for _, arg := range slices.Backward(e.Args) {
		uses = f.find(arg, vacuity.Either)
	}
	switch e.Name {
	case "keys":
		return asMany(extend(uses, vacuity.EachKey))
	case "values":
		return asMany(elementsOf(uses))
	case "jsondecode":
		return extend(uses, vacuity.Decoded)
	case "tolist", "toset", "distinct", "compact", "sort":
		return asMany(elementsOf(uses))
	case "length":
		for _, u := range uses {
			u.Shallow = true
		}
	case "lower", "upper", "title", "trimspace", "chomp", "trim", "trimprefix", "trimsuffix", "tostring":
		return change(single(uses), e)
	}
	return nil
}

// change follows uses through a function from string to string.
func change(uses []*use, e *hclsyntax.FunctionCallExpr) []*use {
	var rest []cty.Value
	for _, arg := range e.Args[1:] {
		if !asNode(arg).isKnownConstant() {
			return nil
		}
		rest = append(rest, asNode(arg).result)
	}
	for _, u := range uses {
		earlier := u.Change
		u.Change = func(text string) string {
			if earlier != nil {
				text = earlier(text)
			}
			if v, err := functions[e.Name].Call(append([]cty.Value{cty.StringVal(text)}, rest...)); err == nil {
				return v.AsString()
			}
			return text
		}
	}
	return uses
}

func (f finder) fallbacks(e *hclsyntax.FunctionCallExpr, gives vacuity.Outcome) (uses []*use) {
	first := len(f.program.uses)
	for _, arg := range e.Args {
		uses = append(uses, f.find(arg, gives)...)
	}
	for _, u := range f.program.uses[first:] {
		u.optional = true
	}
	if e.Name != "can" {
		return f.alternatives(uses)
	}
	for _, u := range uses {
		u.Shallow, u.Probed = true, true
	}
	if len(e.Args) == 1 && isTest(asNode(e.Args[0])) {
		f.program.watch.CanOfTest(gives)
	}
	return nil
}

// isTest reports whether a node answers no by giving false or an empty list, where regex gives an error.
func isTest(n *node) bool {
	switch e := n.Expression.(type) {
	case *hclsyntax.BinaryOpExpr:
		return e.Op.Type == cty.Bool
	case *hclsyntax.FunctionCallExpr:
		return slices.Contains([]string{"matches", "regexall", "contains", "startswith", "endswith", "strcontains", "alltrue", "anytrue",
			"detect", "shares_text", "fits_schema"}, e.Name)
	}
	return false
}

// alternatives notes that the expression takes the first of some fields that is there.
func (finder) alternatives(uses []*use) []*use {
	const most = 8 // nested loops multiply them
	fields := make([]*vacuity.Field, len(uses))
	for i, u := range uses {
		fields[i], u.Fallbacks, u.optional = u.Field, fields, true
	}
	return uses[:min(len(uses), most)]
}

func (f finder) contains(list, wanted hclsyntax.Expression, gives vacuity.Outcome) {
	elements := elementsOf(f.find(list, vacuity.Either))
	_, values := partsOf(list)
	for _, u := range f.compared(wanted, values, gives) {
		if len(elements) == 1 {
			u.Other = elements[0].Field
		}
	}
	constants := f.constants(wanted)
	for _, u := range elements {
		if last := len(u.Path) - 1; last >= 0 && u.Path[last] == vacuity.EachKey && u.Change == nil && len(constants) == 1 {
			u.Path[last], _ = asText(constants[0])
			u.Shallow, u.Probed, u.optional = true, true, true
		} else {
			u.compareWith(constants, gives)
		}
	}
}

func (f finder) search(function string, text, part hclsyntax.Expression, gives vacuity.Outcome, asPattern func(string) string) {
	for _, u := range single(f.find(part, vacuity.Either)) {
		for _, c := range f.constants(text) {
			if written, ok := asText(c); ok && patternSize(asPattern(written)) <= largestUnmetered {
				u.SoughtIn(function, written, asPattern(written), gives)
			}
		}
	}
	for _, u := range single(f.find(text, vacuity.Either)) {
		for _, c := range f.constants(part) {
			if written, ok := asText(c); ok && patternSize(asPattern(written)) <= largestUnmetered {
				u.Search(written, asPattern(written), gives)
			}
		}
	}
}
