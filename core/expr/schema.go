package expr

import (
	"errors"
	"fmt"
	"math/big"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// This file holds a value to a JSON Schema. A keyword that it does not know is an error, as passing over one would
// accept what the schema's author meant to refuse.

var fitsSchemaFunc = onKnown(func(args []cty.Value) (bool, error) {
	if err := checkSchema(args[1]); err != nil {
		return false, err
	}
	s := fitting{root: args[1]}
	return s.fits(args[0], args[1]), s.err
}, anything("value"), anything("schema"))

// priceSchema tries the call, since references can make its work far more than its arguments weigh.
func (p *Program) priceSchema(v, schema cty.Value) int {
	s := fitting{root: schema, err: checkSchema(schema)}
	if s.fits(v, schema); s.err != nil {
		p.exceeded = s.err
	}
	return s.steps
}

// keywords gives the shape of each keyword's value.
var keywords = map[string]string{
	"schema":  "additionalProperties items additionalItems contains propertyNames not if then else",
	"list":    "allOf anyOf oneOf prefixItems",
	"object":  "properties patternProperties $defs definitions",
	"number":  "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems minProperties maxProperties",
	"string":  "pattern $ref",
	"bool":    "uniqueItems nullable",
	"strings": "required type",
	"values":  "enum",
	"any": "const title description default examples example format deprecated readOnly writeOnly discriminator $schema $id $comment " +
		"contentEncoding contentMediaType propertyOrdering enumNames enumDescriptions markdownDescription externalDocs",
}

var jsonTypes = []string{"null", "boolean", "integer", "number", "string", "array", "object"}

func shapeOf(keyword string) string {
	for shape, names := range keywords {
		if strings.Contains(" "+names+" ", " "+keyword+" ") && !strings.Contains(keyword, " ") {
			return shape
		}
	}
	return ""
}

func is(v cty.Value, t cty.Type) bool { return !v.IsNull() && v.Type() == t }
func isObject(v cty.Value) bool       { return !v.IsNull() && isMapping(v.Type()) }
func isList(v cty.Value) bool         { return !v.IsNull() && isSequence(v.Type()) }

// checkSchema refuses a schema with a fault in any part, whether or not a value would reach that part.
func checkSchema(schema cty.Value) error {
	if is(schema, cty.Bool) {
		return nil
	} else if !isObject(schema) {
		return errors.New("fits_schema takes the value first, and then a schema, which is an object; read JSON text with jsondecode")
	}
	for key, v := range schema.Elements() {
		keyword, inner, ok := key.AsString(), []cty.Value(nil), true
		switch shape := shapeOf(keyword); {
		case shape == "" && !strings.HasPrefix(keyword, "x-"):
			return fmt.Errorf("the schema has the keyword %.60q, which fits_schema does not know; correct it, or take it out", keyword)
		case shape == "list" || keyword == "items" && isList(v):
			ok, inner = isList(v), elementsIn(v)
		case shape == "schema":
			inner = []cty.Value{v}
		case shape == "object":
			if ok = isObject(v); ok {
				inner = v.AsValueSlice()
			}
		case shape == "number":
			ok = is(v, cty.Number) && !v.AsBigFloat().IsInf() && (keyword != "multipleOf" || v.AsBigFloat().Sign() > 0)
		case shape == "string":
			ok = is(v, cty.String)
		case shape == "bool":
			ok = is(v, cty.Bool)
		case shape == "values":
			ok = isList(v)
		case shape == "strings":
			ok = (isList(v) || keyword == "type") && !slices.ContainsFunc(oneOrMany(v), func(name cty.Value) bool {
				return !is(name, cty.String) || keyword == "type" && !slices.Contains(jsonTypes, name.AsString())
			})
		}
		if !ok {
			return fmt.Errorf("the schema's %q has a value that JSON Schema does not allow there", keyword)
		}
		for _, part := range inner {
			if err := checkSchema(part); err != nil {
				return err
			}
		}
	}
	return nil
}

func oneOrMany(v cty.Value) []cty.Value {
	if isList(v) {
		return elementsIn(v)
	}
	return []cty.Value{v}
}

// A fitting is one value being held to a schema that checkSchema has passed.
type fitting struct {
	root         cty.Value
	steps, depth int
	err          error
}

func (s *fitting) spend(steps int) bool {
	if s.steps += steps; (s.steps > maxWork || s.depth > maxDepth) && s.err == nil {
		s.err = ErrLimit
	}
	return s.err == nil
}

func (s *fitting) fits(v, schema cty.Value) bool {
	s.depth++
	defer func() { s.depth-- }()
	if !s.spend(1) || is(schema, cty.Bool) {
		return s.err == nil && schema.True()
	}
	all := schema.AsValueMap()
	if nullable, ok := all["nullable"]; ok && nullable.True() && v.IsNull() {
		return true
	}
	for key, rule := range schema.Elements() {
		if !s.spend(1) || !s.meets(v, key.AsString(), rule, all) {
			return false
		}
	}
	return true
}

func (s *fitting) meets(v cty.Value, keyword string, rule cty.Value, all map[string]cty.Value) bool {
	fitted := func() (count int) {
		for _, schema := range elementsIn(rule) {
			if s.fits(v, schema) {
				count++
			}
		}
		return count
	}
	switch keyword {
	case "type":
		return s.spend(len(oneOrMany(rule))) && slices.ContainsFunc(oneOrMany(rule), func(name cty.Value) bool { return hasType(v, name.AsString()) })
	case "const":
		return s.key(v) == s.key(rule)
	case "enum":
		own := s.key(v)
		return slices.ContainsFunc(elementsIn(rule), func(choice cty.Value) bool { return s.key(choice) == own })
	case "$ref":
		return s.fits(v, s.follow(rule.AsString()))
	case "allOf":
		return fitted() == rule.LengthInt()
	case "anyOf":
		return fitted() > 0
	case "oneOf":
		return fitted() == 1
	case "not":
		return !s.fits(v, rule)
	case "if":
		branch, has := all[map[bool]string{true: "then", false: "else"}[s.fits(v, rule)]]
		return !has || s.fits(v, branch)
	}
	switch {
	case is(v, cty.Number):
		return s.spend(32) && numberMeets(v.AsBigFloat(), keyword, rule)
	case is(v, cty.String) && keyword == "pattern":
		return s.matches(rule.AsString(), v.AsString())
	case is(v, cty.String):
		return s.spend(len(v.AsString())/bytesPerStep) && sizeMeets(utf8.RuneCountInString(v.AsString()), "Length", keyword, rule)
	case isList(v):
		return s.spend(v.LengthInt()) && sizeMeets(v.LengthInt(), "Items", keyword, rule) && s.listMeets(elementsIn(v), keyword, rule, all)
	case isObject(v):
		return s.spend(v.LengthInt()) && sizeMeets(v.LengthInt(), "Properties", keyword, rule) && s.objectMeets(v, keyword, rule, all)
	}
	return true
}

func hasType(v cty.Value, name string) bool {
	switch name {
	case "null":
		return v.IsNull()
	case "boolean":
		return is(v, cty.Bool)
	case "integer", "number":
		return is(v, cty.Number) && (name == "number" || v.AsBigFloat().IsInt())
	case "string":
		return is(v, cty.String)
	case "array":
		return isList(v)
	}
	return isObject(v)
}

func sizeMeets(size int, unit, keyword string, rule cty.Value) bool {
	order := func() int { return big.NewFloat(float64(size)).Cmp(rule.AsBigFloat()) }
	return (keyword != "min"+unit || order() >= 0) && (keyword != "max"+unit || order() <= 0)
}

func numberMeets(n *big.Float, keyword string, rule cty.Value) bool {
	switch keyword {
	case "minimum":
		return n.Cmp(rule.AsBigFloat()) >= 0
	case "maximum":
		return n.Cmp(rule.AsBigFloat()) <= 0
	case "exclusiveMinimum":
		return n.Cmp(rule.AsBigFloat()) > 0
	case "exclusiveMaximum":
		return n.Cmp(rule.AsBigFloat()) < 0
	case "multipleOf":
		var x, step big.Rat
		return asDecimal(&x, n) && asDecimal(&step, rule.AsBigFloat()) && x.Quo(&x, &step).IsInt()
	}
	return true
}

func (s *fitting) listMeets(items []cty.Value, keyword string, rule cty.Value, all map[string]cty.Value) bool {
	misfits := func(item cty.Value) bool { return !s.fits(item, rule) }
	after := func(other string) []cty.Value {
		if first, has := all[other]; has {
			return items[min(len(items), len(elementsIn(first))):]
		}
		return items
	}
	switch {
	case keyword == "prefixItems" || keyword == "items" && isList(rule):
		n := min(len(items), rule.LengthInt())
		return s.spend(rule.LengthInt()) && slices.EqualFunc(items[:n], elementsIn(rule)[:n], s.fits)
	case keyword == "items":
		return !slices.ContainsFunc(after("prefixItems"), misfits)
	case keyword == "additionalItems":
		first, has := all["items"]
		return !has || !isList(first) || !slices.ContainsFunc(after("items"), misfits)
	case keyword == "contains":
		return slices.ContainsFunc(items, func(item cty.Value) bool { return s.fits(item, rule) })
	case keyword == "uniqueItems" && rule.True():
		seen := map[string]bool{}
		for _, item := range items {
			seen[s.key(item)] = true
		}
		return len(seen) == len(items)
	}
	return true
}

func (s *fitting) objectMeets(object cty.Value, keyword string, rule cty.Value, all map[string]cty.Value) bool {
	if keyword == "required" {
		return s.spend(rule.LengthInt()) && !slices.ContainsFunc(elementsIn(rule), func(name cty.Value) bool { return len(s.under(object, name, false)) == 0 })
	}
	for name, member := range object.Elements() {
		var schemas []cty.Value
		switch keyword {
		case "properties", "patternProperties":
			schemas = s.under(rule, name, keyword == "patternProperties")
		case "additionalProperties":
			if len(s.under(all["properties"], name, false))+len(s.under(all["patternProperties"], name, true)) == 0 {
				schemas = []cty.Value{rule}
			}
		case "propertyNames":
			member, schemas = name, []cty.Value{rule}
		}
		if slices.ContainsFunc(schemas, func(schema cty.Value) bool { return !s.fits(member, schema) }) {
			return false
		}
	}
	return true
}

// under returns what an object has under a name, or under each key that is a pattern which matches the name.
func (s *fitting) under(object, name cty.Value, arePatterns bool) (found []cty.Value) {
	if !isObject(object) {
		return nil
	} else if !arePatterns {
		if v, diags := hcl.Index(object, name, nil); !diags.HasErrors() {
			return []cty.Value{v}
		}
		return nil
	}
	for pattern, v := range object.Elements() {
		if s.matches(pattern.AsString(), name.AsString()) {
			found = append(found, v)
		}
	}
	return found
}

func (s *fitting) matches(pattern, text string) bool {
	if s.err != nil || !s.spend(1+priceSearch(pattern, text)) {
		return false
	}
	matched, err := regexp.MatchString(pattern, text)
	if err != nil {
		s.err = fmt.Errorf("the schema's pattern %.100q does not compile; patterns are RE2, which has no lookahead, lookbehind or backreference", pattern)
	}
	return matched
}

// key gives text that equal values share.
func (s *fitting) key(v cty.Value) string {
	if s.err != nil {
		return ""
	}
	key := appendCtyKey(nil, v)
	s.spend(1 + len(key)/4)
	return string(key)
}

// follow returns the part of the schema that a $ref names.
func (s *fitting) follow(ref string) cty.Value {
	pointer, err := url.PathUnescape(ref)
	steps := strings.Split(pointer, "/")
	target, ok := s.root, err == nil && steps[0] == "#"
	for _, step := range steps[1:] {
		next, diags := hcl.Index(target, cty.StringVal(strings.NewReplacer("~1", "/", "~0", "~").Replace(step)), nil)
		target, ok = next, ok && !diags.HasErrors() && (isObject(target) || isList(target))
	}
	if !ok {
		s.err = fmt.Errorf("the schema's $ref %.100q names no part of the schema itself; put that part under $defs", ref)
	} else if s.spend(countParts(target)) {
		s.err = checkSchema(target)
	}
	return target
}
