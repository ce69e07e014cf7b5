package pipeline

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/evpipe/evpipe/core/expr"
	"github.com/evpipe/evpipe/core/x/suggest"
)

type sensitiveMark struct{}

type variable struct {
	Type        *hcl.Attribute `hcl:"type,optional"`
	Default     *hcl.Attribute `hcl:"default,optional"`
	Description string         `hcl:"description,optional"`
	Sensitive   bool           `hcl:"sensitive,optional"`
}

func (p *Pipeline) loadVariables(blocks hcl.Blocks, flags map[string]string) hcl.Diagnostics {
	var names []string
	for _, block := range blocks {
		names = append(names, block.Labels[0])
	}
	given, diags := withEnvironment(flags, names)
	values := map[string]cty.Value{}
	for _, block := range blocks {
		value, more := p.variableValue(block, given)
		values[block.Labels[0]], diags = value, append(diags, more...)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, declared := values[name]; !declared {
			hint := suggest.Hint(name, names)
			diags = append(diags, &hcl.Diagnostic{
				Severity: hcl.DiagError, Summary: "Unknown variable",
				Detail: fmt.Sprintf("--var sets %q, which %s does not declare.%s", name, p.Path, hint),
			})
		}
	}
	p.scope.Variables["var"] = cty.ObjectVal(values)
	return diags
}

func (p *Pipeline) variableValue(block *hcl.Block, given map[string]string) (cty.Value, hcl.Diagnostics) {
	var v variable
	name, value, valueType := block.Labels[0], cty.DynamicVal, cty.DynamicPseudoType
	diags := gohcl.DecodeBody(block.Body, nil, &v)
	if v.Type != nil && !diags.HasErrors() {
		valueType, diags = typeexpr.TypeConstraint(v.Type.Expr)
	}
	if v.Default != nil && !diags.HasErrors() {
		value, diags = expr.Evaluate(v.Default.Expr, &hcl.EvalContext{Functions: p.scope.Functions})
	}
	if diags.HasErrors() {
		return cty.DynamicVal, diags
	}
	if text, set := given[name]; set {
		if v.Type == nil && value.Type().IsPrimitiveType() {
			valueType = value.Type()
		}
		var ok bool
		if value, ok = parseVariable(text, valueType, value.Type()); !ok {
			return cty.DynamicVal, errorAt(block.DefRange, "Invalid variable",
				`The value given for %q is not HCL. Write a list as ["a", "b"] and a map as {a = 1}.`, name)
		}
	}
	p.unset[name] = !value.IsKnown()
	if v.Sensitive {
		p.rememberSecrets(value)
	}
	value, err := convert.Convert(value, valueType)
	if err != nil {
		return cty.DynamicVal, errorAt(block.DefRange, "Invalid variable", "The value of %q does not fit: %s.", name, err)
	}
	if v.Sensitive {
		value = value.Mark(sensitiveMark{})
	}
	return value, nil
}

// parseVariable takes text as it is, unless the variable's type or default is a collection.
func parseVariable(text string, declared, ofDefault cty.Type) (cty.Value, bool) {
	isCollection := func(t cty.Type) bool { return t != cty.DynamicPseudoType && !t.IsPrimitiveType() }
	if !isCollection(declared) && !isCollection(ofDefault) {
		return cty.StringVal(text), true
	}
	e, diags := hclsyntax.ParseExpression([]byte(text), "", hcl.InitialPos)
	if diags.HasErrors() {
		return cty.DynamicVal, false
	}
	value, diags := e.Value(nil)
	return value, !diags.HasErrors()
}

func (p *Pipeline) rememberSecrets(value cty.Value) {
	const shortest = 4 // hiding every "a" would garble messages, and show the value by its absence
	for _, v := range cty.DeepValues(value) {
		if v.IsKnown() && !v.IsNull() && v.Type() == cty.String && len(v.AsString()) >= shortest {
			p.secrets = append(p.secrets, v.AsString())
		}
	}
}

// recordNames are the variables by which the built-in rules read the evidence.
var recordNames = []string{"event", "partner", "trace", "case", "data"}

// evaluateLocal leaves a local that reads the evidence to be written out in each rule that uses it.
func (p *Pipeline) evaluateLocal(e hcl.Expression) (cty.Value, hcl.Diagnostics) {
	if !expr.NeedsRecord(e, p.scope, recordNames...) {
		return p.evaluate(e, p.scope)
	}
	if diags := p.checkReferences(e); diags.HasErrors() {
		return cty.DynamicVal, diags
	}
	return expr.Name(e, p.scope, recordNames...)
}

// loadLocals evaluates each local after those that it refers to.
func (p *Pipeline) loadLocals(blocks hcl.Blocks) (diags hcl.Diagnostics) {
	waiting, values := map[string]*hcl.Attribute{}, map[string]cty.Value{}
	for _, block := range blocks {
		attributes, more := block.Body.JustAttributes()
		diags = append(diags, more...)
		for name, attribute := range attributes {
			if first := waiting[name]; first != nil {
				diags = append(diags, errorAt(attribute.NameRange, "Duplicate local", "%s is already set on line %d.", name, first.Range.Start.Line)...)
			}
			waiting[name], values[name] = attribute, cty.DynamicVal
		}
	}
	waits := func(name string) bool {
		return slices.ContainsFunc(waiting[name].Expr.Variables(), func(t hcl.Traversal) bool {
			return t.RootName() == "local" && (len(t) < 2 || waiting[stepName(t[1])] != nil)
		})
	}
	for !diags.HasErrors() {
		p.scope.Variables["local"] = cty.ObjectVal(values)
		if len(waiting) == 0 {
			break
		}
		names := slices.Sorted(maps.Keys(waiting))
		ready := slices.DeleteFunc(slices.Clone(names), waits)
		if len(ready) == 0 {
			return errorAt(waiting[names[0]].NameRange, "Cycle in locals", "These locals depend on each other: %v.", names)
		}
		for _, name := range ready {
			value, more := p.evaluateLocal(waiting[name].Expr)
			values[name], diags = value, append(diags, more...)
			delete(waiting, name)
		}
	}
	return diags
}
