package expr

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/evpipe/evpipe/core/x/lazy"
)

// Work is counted in steps: one value made or passed on, or 32 bytes of a
// string. Counting steps, not time, gives the same outcome on every machine. A
// program starts with maxWork, and each record adds to what is left, so that
// neither one record nor a long run of them can take without bound.
const (
	maxWork       = 1_000_000
	workToCompile = 100_000
	workPerRecord = 1000
	workPerByte   = 32 // of the record and of the expression
	workPerError  = 4
	bytesPerStep  = 32
)

var errUnsupported = errors.New("the expression combines values in a way that HCL does not support")

// spend takes work from the allowance, and reports whether to go on.
func (p *Program) spend(work int) bool {
	// Weighing and pricing stop early past maxWork, so that much is more than any allowance.
	if p.allowance -= work; (p.allowance < 0 || work > maxWork) && p.exceeded == nil {
		p.exceeded = ErrLimit
	}
	return p.exceeded == nil
}

// weigh gives the work of handling a value. It stops early on one too heavy for
// any allowance, and refuses a huge number.
func (p *Program) weigh(v cty.Value) int {
	weight := 0
	visit(v, 0, func(part cty.Value, depth int) bool {
		weight += 1 + depth/4 // cty walks a value's type again at every level
		switch {
		case !part.IsKnown() || part.IsNull():
		case part.Type() == cty.String:
			weight += weighText(part.AsString())
		case part.Type() == cty.Number && isHuge(part):
			p.exceeded = errNumber
		case part.Type() == cty.Number:
			// To compare or print a number, cty writes it out in decimal.
			n := part.AsBigFloat()
			exponent := n.MantExp(nil)
			if weight += max(exponent, -exponent) / 16; !n.IsInt() {
				weight += 24
			}
		}
		return weight <= maxWork && p.exceeded == nil
	})
	return weight
}

// visit calls f on v and on every key and value in it, until f returns false.
func visit(v cty.Value, depth int, f func(part cty.Value, depth int) bool) bool {
	if v, _ = v.Unmark(); !f(v, depth) {
		return false
	}
	if !v.IsKnown() || v.IsNull() || !v.CanIterateElements() {
		return true
	}
	keyed := isMapping(v.Type())
	for key, element := range v.Elements() {
		if keyed && !f(key, depth) || !visit(element, depth+1, f) {
			return false
		}
	}
	return true
}

// weighText adds the square of each long run of digits, since any string may
// be converted to a number, which takes that long.
func weighText(s string) int {
	const digitsPerStep = 256
	weight, run := len(s)/bytesPerStep, 0
	for i := range len(s) {
		if s[i]-'0' > 9 {
			run = 0
		} else if run++; run%digitsPerStep == 0 {
			weight += 2 * run / digitsPerStep
		}
	}
	return weight
}

// checkNumberText refuses the strings in v that would become huge numbers.
func (p *Program) checkNumberText(v cty.Value) {
	visit(v, 0, func(part cty.Value, _ int) bool {
		if part.IsKnown() && !part.IsNull() && part.Type() == cty.String && spellsHugeNumber(part.AsString()) {
			p.exceeded = errNumber
		}
		return p.exceeded == nil
	})
}

// pairwise gives the work of comparing the type of each part of v with each other's.
func pairwise(v cty.Value) int {
	parts := countParts(v)
	return parts * parts / 64
}

func countParts(values ...cty.Value) (parts int) {
	for _, v := range values {
		visit(v, 0, func(cty.Value, int) bool {
			parts++
			return true
		})
	}
	return parts
}

// takesCollection reports whether HCL converts an argument of f to a list or
// set before the call, which looks for one type for all the elements.
func takesCollection(f function.Function) bool {
	params := f.Params()
	if last := f.VarParam(); last != nil {
		params = append(params, *last)
	}
	return slices.ContainsFunc(params, func(p function.Parameter) bool { return p.Type.IsCollectionType() })
}

// metered wraps a function so that a call is paid for before it is made.
func (p *Program) metered(name string) function.Function {
	f := functions[name]
	return function.New(&function.Spec{
		Params:   f.Params(),
		VarParam: f.VarParam(),
		Type: func(args []cty.Value) (cty.Type, error) {
			all := cty.TupleVal(args)
			if !p.spend(p.weigh(all)) || all.IsWhollyKnown() && !p.spend(p.price(name, args)) {
				return cty.NilType, p.exceeded
			}
			return f.ReturnTypeForValues(args)
		},
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) { return f.Call(args) },
	})
}

// price bounds the work of a call that can take more than its arguments weigh.
func (p *Program) price(name string, args []cty.Value) int {
	switch name {
	case "distinct":
		return min(p.weigh(args[0]), maxWork) * args[0].LengthInt() / 4
	case "tolist", "toset":
		// Numbers that share their first ten digits collide in a set.
		if !isTupleOf(args[0], cty.String) && (name == "toset" || !isTupleOf(args[0], cty.Number)) {
			return pairwise(args[0])
		}
	case "coalesce", "concat", "tomap", "setintersection", "setsubtract", "setunion":
		return pairwise(cty.TupleVal(args))
	case "setproduct":
		combinations := 1
		for _, arg := range args {
			combinations = min(combinations*countParts(arg), maxWork)
		}
		return combinations*len(args)*16 + pairwise(cty.TupleVal(args))
	case "detect":
		return p.weigh(args[1])
	case "shares_text":
		return 8 * p.weigh(cty.TupleVal(args))
	case "fits_schema":
		return p.priceSchema(args[0], args[1])
	case "sum":
		p.checkNumberText(args[0])
	case "range":
		return 8 * p.weigh(cty.TupleVal(args))
	case "join":
		return countParts(args[1:]...) * len(args[0].AsString()) / bytesPerStep
	case "split":
		return strings.Count(args[1].AsString(), args[0].AsString())
	case "trim":
		return len(args[0].AsString()) * len(args[1].AsString()) / 4096
	case "format":
		return p.priceFormat(args[0].AsString(), cty.TupleVal(args[1:]))
	case "jsondecode":
		return priceJSON(args[0].AsString())
	case "regex":
		return priceSearch(args[0].AsString(), args[1].AsString())
	case "matches":
		if args[1].IsNull() || args[1].Type() != cty.String {
			return patternSize(args[0].AsString())
		}
		return priceSearch(args[0].AsString(), args[1].AsString())
	case "regexall":
		return priceEveryMatch(args[0].AsString(), args[1].AsString(), strings.Count(args[0].AsString(), "("))
	case "replace":
		text, search, with := args[0].AsString(), args[1].AsString(), args[2].AsString()
		if pattern, ok := slashed(search); ok {
			return priceEveryMatch(pattern, text, len(with)/bytesPerStep) + strings.Count(with, "$")*len(text)/bytesPerStep
		}
		return strings.Count(text, search) * len(with) / bytesPerStep
	}
	return 0
}

var (
	formatVerb = lazy.Regexp(`%([^a-zA-Z%]*)([a-zA-Z%])`)
	digits     = lazy.Regexp(`[0-9]+`)
)

func (p *Program) priceFormat(format string, args cty.Value) int {
	price, weight := 0, p.weigh(args)
	for _, verb := range formatVerb().FindAllStringSubmatch(format, maxWork/64) {
		price += weight + 64 // with [n], every verb can print the largest argument
		for _, width := range digits().FindAllString(verb[1], -1) {
			n, _ := strconv.ParseUint(width, 10, 32) // too large a width gives the largest value
			price += int(n) / 4
		}
		if price > maxWork {
			break
		}
		if strings.Contains("bdoxXeEfgG", verb[2]) {
			p.checkNumberText(args)
		}
	}
	return price
}

// priceJSON allows for cty reading the text once more at each level of nesting.
func priceJSON(text string) int {
	depth, deepest, quoted := 0, 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			depth++
			deepest = max(deepest, depth)
		case c == ']' || c == '}':
			depth--
		}
	}
	return len(text)/2 + len(text)*deepest/8
}

// patternSize gives the size of a regular expression with its repeats written out.
func patternSize(pattern string) int {
	var size func(re *syntax.Regexp) int
	size = func(re *syntax.Regexp) int {
		total := 1
		if re.Op == syntax.OpLiteral {
			total = len(re.Rune)
		}
		for _, sub := range re.Sub {
			total += size(sub)
		}
		return min(total*max(re.Min, re.Max, 1), maxWork)
	}
	if len(pattern) > maxPatternBytes {
		return maxWork
	}
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return len(pattern)
	}
	return len(pattern) + size(re)
}

const maxPatternBytes = 16 << 10

func priceSearch(pattern, text string) int {
	return patternSize(pattern) * (1 + len(text)/128)
}

// priceEveryMatch allows for each match taking a new scan of the text.
func priceEveryMatch(pattern, text string, perMatch int) int {
	price := priceSearch(pattern, text)
	if price >= maxWork {
		return price + 1
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		return price
	}
	perMatch += 1 + price/2
	return price + perMatch*len(re.FindAllStringIndex(text, maxWork/perMatch+1))
}
