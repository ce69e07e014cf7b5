package expr

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// Functions returns the functions that an expression may call, most under their
// Terraform names. None reads a file, the clock or the environment. The caller
// owns the map.
func Functions() map[string]function.Function {
	return maps.Clone(functions)
}

var functions = map[string]function.Function{
	"abs":             stdlib.AbsoluteFunc,
	"alltrue":         quantifier(false),
	"anytrue":         quantifier(true),
	"can":             tryfunc.CanFunc,
	"ceil":            stdlib.CeilFunc,
	"chomp":           stdlib.ChompFunc,
	"coalesce":        coalesceFunc,
	"compact":         stdlib.CompactFunc,
	"concat":          stdlib.ConcatFunc,
	"contains":        containsFunc,
	"detect":          detectFunc,
	"distinct":        stdlib.DistinctFunc,
	"element":         stdlib.ElementFunc,
	"endswith":        stringTest(strings.HasSuffix),
	"fits_schema":     fitsSchemaFunc,
	"flatten":         stdlib.FlattenFunc,
	"floor":           stdlib.FloorFunc,
	"format":          stdlib.FormatFunc,
	"join":            stdlib.JoinFunc,
	"jsondecode":      stdlib.JSONDecodeFunc,
	"jsonencode":      stdlib.JSONEncodeFunc,
	"keys":            stdlib.KeysFunc,
	"length":          lengthFunc,
	"lookup":          lookupFunc,
	"lower":           stdlib.LowerFunc,
	"matches":         matchesFunc,
	"max":             stdlib.MaxFunc,
	"merge":           stdlib.MergeFunc,
	"min":             stdlib.MinFunc,
	"pow":             stdlib.PowFunc,
	"range":           stdlib.RangeFunc,
	"regex":           stdlib.RegexFunc,
	"regexall":        stdlib.RegexAllFunc,
	"replace":         replaceFunc,
	"reverse":         stdlib.ReverseListFunc,
	"setintersection": stdlib.SetIntersectionFunc,
	"setproduct":      stdlib.SetProductFunc,
	"setsubtract":     stdlib.SetSubtractFunc,
	"setunion":        stdlib.SetUnionFunc,
	"shares_text":     sharesTextFunc,
	"signum":          stdlib.SignumFunc,
	"slice":           stdlib.SliceFunc,
	"sort":            stdlib.SortFunc,
	"split":           stdlib.SplitFunc,
	"startswith":      stringTest(strings.HasPrefix),
	"strcontains":     stringTest(strings.Contains),
	"substr":          stdlib.SubstrFunc,
	"sum":             sumFunc,
	"title":           stdlib.TitleFunc,
	"tobool":          stdlib.MakeToFunc(cty.Bool),
	"tolist":          toCollection(cty.List, cty.ListVal),
	"tomap":           stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),
	"tonumber":        stdlib.MakeToFunc(cty.Number),
	"toset":           toCollection(cty.Set, cty.SetVal),
	"tostring":        stdlib.MakeToFunc(cty.String),
	"trim":            stdlib.TrimFunc,
	"trimprefix":      stdlib.TrimPrefixFunc,
	"trimspace":       stdlib.TrimSpaceFunc,
	"trimsuffix":      stdlib.TrimSuffixFunc,
	"try":             tryfunc.TryFunc,
	"upper":           stdlib.UpperFunc,
	"values":          stdlib.ValuesFunc,
	"zipmap":          stdlib.ZipmapFunc,
}

// anything is a parameter that takes every value, a bare null included. The
// library's own functions answer "unknown" to a bare null, which is what a JSON
// null in a record is.
func anything(name string) function.Parameter {
	return function.Parameter{Name: name, Type: cty.DynamicPseudoType, AllowNull: true, AllowDynamicType: true}
}

func isSequence(t cty.Type) bool {
	return t.IsTupleType() || t.IsListType() || t.IsSetType()
}

func isMapping(t cty.Type) bool {
	return t.IsObjectType() || t.IsMapType()
}

// elementsAs converts the elements of a first argument one by one. Converting
// it to a list as a whole takes time that grows with the square of its length.
func elementsAs(list cty.Value, t cty.Type) ([]cty.Value, error) {
	if !isSequence(list.Type()) {
		return nil, function.NewArgErrorf(0, "a list is required")
	}
	elements := list.AsValueSlice()
	for i := range elements {
		var err error
		if elements[i], err = convert.Convert(elements[i], t); err != nil {
			return nil, function.NewArgErrorf(0, "element %d: %s", i, err)
		}
	}
	return elements, nil
}

// toCollection builds tolist or toset. A variable of such a type is stored as a
// call of one, so long tuples of one type skip cty's quadratic search for a type.
func toCollection(typeOf func(cty.Type) cty.Type, build func([]cty.Value) cty.Value) function.Function {
	general := stdlib.MakeToFunc(typeOf(cty.DynamicPseudoType))
	return function.New(&function.Spec{
		Params: general.Params(),
		Type:   function.StaticReturnType(typeOf(cty.DynamicPseudoType)),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if isTupleOf(args[0], cty.String) || isTupleOf(args[0], cty.Number) {
				return build(args[0].AsValueSlice()), nil
			}
			return general.Call(args)
		},
	})
}

// isTupleOf reports whether v is a tuple that has elements, all of type t.
func isTupleOf(v cty.Value, t cty.Type) bool {
	return v.Type().IsTupleType() && !v.IsNull() && v.LengthInt() > 0 &&
		!slices.ContainsFunc(v.Type().TupleElementTypes(), func(other cty.Type) bool { return !other.Equals(t) })
}

func stringTest(test func(s, part string) bool) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "string", Type: cty.String}, {Name: "part", Type: cty.String}},
		Type:   function.StaticReturnType(cty.Bool),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			return cty.BoolVal(test(args[0].AsString(), args[1].AsString())), nil
		},
	})
}

// quantifier builds anytrue, which one true element decides, or alltrue, which
// one false element decides. A null element counts as false.
func quantifier(decisive bool) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "list", Type: cty.DynamicPseudoType}},
		Type:   function.StaticReturnType(cty.Bool),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			elements, err := elementsAs(args[0], cty.Bool)
			if err != nil {
				return cty.NilVal, err
			}
			result := cty.BoolVal(!decisive)
			for _, element := range elements {
				if !element.IsKnown() {
					result = cty.UnknownVal(cty.Bool)
				} else if element.True() == decisive {
					return cty.BoolVal(decisive), nil
				}
			}
			return result, nil
		},
	})
}

var lengthFunc = function.New(&function.Spec{
	Params: []function.Parameter{{Name: "value", Type: cty.DynamicPseudoType}},
	Type:   function.StaticReturnType(cty.Number),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		switch t := args[0].Type(); {
		case t == cty.String:
			return stdlib.Strlen(args[0])
		case isSequence(t) || isMapping(t):
			return args[0].Length(), nil
		}
		return cty.NilVal, function.NewArgErrorf(0, "a string, a list or an object is required")
	},
})

var containsFunc = function.New(&function.Spec{
	Params: []function.Parameter{{Name: "list", Type: cty.DynamicPseudoType}, anything("value")},
	Type:   function.StaticReturnType(cty.Bool),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		if !isSequence(args[0].Type()) {
			return cty.NilVal, function.NewArgErrorf(0, "a list is required; to search a string, use strcontains")
		}
		found := cty.False
		for _, element := range args[0].AsValueSlice() {
			if same := element.Equals(args[1]); !same.IsKnown() {
				found = cty.UnknownVal(cty.Bool)
			} else if same.True() {
				return cty.True, nil
			}
		}
		return found, nil
	},
})

var lookupFunc = function.New(&function.Spec{
	Params: []function.Parameter{{Name: "map", Type: cty.DynamicPseudoType}, {Name: "key", Type: cty.String}, anything("default")},
	Type:   function.StaticReturnType(cty.DynamicPseudoType),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		if !isMapping(args[0].Type()) {
			return cty.NilVal, function.NewArgErrorf(0, "an object or a map is required")
		}
		if value, ok := args[0].AsValueMap()[args[1].AsString()]; ok {
			return value, nil
		}
		return args[2], nil
	},
})

// matchesFunc tests a string against a regular expression. A null has no text, so nothing matches it.
var matchesFunc = function.New(&function.Spec{
	Params: []function.Parameter{{Name: "pattern", Type: cty.String}, anything("text")},
	Type:   function.StaticReturnType(cty.Bool),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		re, err := regexp.Compile(args[0].AsString())
		if err != nil {
			return cty.NilVal, function.NewArgError(0, err)
		}
		if args[1].IsNull() {
			return cty.False, nil
		}
		text, err := convert.Convert(args[1], cty.String)
		if err != nil {
			return cty.NilVal, function.NewArgErrorf(1, "a string is required; to search a list or an object, wrap it in jsonencode")
		}
		return cty.BoolVal(re.MatchString(text.AsString())), nil
	},
})

// coalesceFunc passes over empty strings as well as nulls, as Terraform's does.
var coalesceFunc = function.New(&function.Spec{
	VarParam: new(anything("values")),
	Type:     stdlib.CoalesceFunc.ReturnTypeForValues,
	Impl: func(args []cty.Value, result cty.Type) (cty.Value, error) {
		for _, arg := range args {
			if !arg.IsNull() && !arg.RawEquals(cty.StringVal("")) {
				return convert.Convert(arg, result)
			}
		}
		return cty.NilVal, errors.New("every argument is null or empty")
	},
})

// sumFunc gives 0 for an empty list, so that a total over no items is no error.
var sumFunc = function.New(&function.Spec{
	Params: []function.Parameter{{Name: "list", Type: cty.DynamicPseudoType}},
	Type:   function.StaticReturnType(cty.Number),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		elements, err := elementsAs(args[0], cty.Number)
		if err != nil {
			return cty.NilVal, err
		}
		total := cty.Zero
		for _, element := range elements {
			if element.IsNull() {
				return cty.NilVal, function.NewArgErrorf(0, "the list holds a null")
			}
			total = total.Add(element)
		}
		return total, nil
	},
})

// replaceFunc takes a search string between slashes as a regular expression.
var replaceFunc = function.New(&function.Spec{
	Params: stdlib.ReplaceFunc.Params(),
	Type:   function.StaticReturnType(cty.String),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		if pattern, ok := slashed(args[1].AsString()); ok {
			return stdlib.RegexReplace(args[0], cty.StringVal(pattern), args[2])
		}
		return stdlib.Replace(args[0], args[1], args[2])
	},
})

// slashed returns the pattern in a search string of the form /pattern/.
func slashed(search string) (pattern string, ok bool) {
	if len(search) < 2 || search[0] != '/' || search[len(search)-1] != '/' {
		return "", false
	}
	return search[1 : len(search)-1], true
}
