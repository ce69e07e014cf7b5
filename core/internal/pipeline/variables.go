package pipeline

import (
	"fmt"
	"maps"
	"slices"
	"strings"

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
	Validations []struct {
		Condition hcl.Expression `hcl:"condition"`
		Message   hcl.Expression `hcl:"error_message"`
	} `hcl:"validation,block"`
}

func (p *Pipeline) loadVariables(flags map[string]string) hcl.Diagnostics {
	blocks := p.root.blocks.OfType("variable")
	var names []string
	for _, block := range blocks {
		names = append(names, block.Labels[0])
	}
	given, diags := withEnvironment(flags, names)
	values := map[string]cty.Value{}
	for _, block := range blocks {
		value, more := p.variableValue(p.root, block, given)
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
	if p.root.scope.Variables["var"] = cty.ObjectVal(values); diags.HasErrors() {
		return diags
	}
	return p.validateVariables(p.root, false)
}

// variableValue returns an unknown value for a variable that has none.
func (p *Pipeline) variableValue(m *module, block *hcl.Block, flags map[string]string) (cty.Value, hcl.Diagnostics) {
	var v variable
	var defaults *typeexpr.Defaults
	name, value, valueType, at := block.Labels[0], cty.DynamicVal, cty.DynamicPseudoType, block.DefRange
	diags := gohcl.DecodeBody(block.Body, nil, &v)
	if v.Type != nil && !diags.HasErrors() {
		valueType, defaults, diags = typeexpr.TypeConstraintWithDefaults(v.Type.Expr)
	}
	if v.Default != nil && !diags.HasErrors() {
		value, diags = p.evaluateLocal(v.Default.Expr, m.constants())
	}
	if diags.HasErrors() {
		return cty.DynamicVal, diags
	}
	if given, set := m.given()[name]; set {
		value, at = given.value, given.at
		if plain, _ := value.UnmarkDeep(); plain.IsWhollyKnown() {
			if err := checkAttributeNames(plain, valueType); err != nil {
				return cty.DynamicVal, errorAt(at, "Invalid variable", "The value of %q does not fit: %s.", name, err)
			}
		}
	} else if text, set := flags[name]; set {
		if v.Type == nil && value.Type().IsPrimitiveType() {
			valueType = value.Type()
		}
		var ok bool
		if value, ok = parseVariable(text, valueType, value.Type()); !ok {
			return cty.DynamicVal, errorAt(at, "Invalid variable",
				`The value given for %q is not HCL. Write a list as ["a", "b"] and a map as {a = 1}.`, name)
		}
	}
	if v.Sensitive {
		p.rememberSecrets(value)
	}
	if defaults != nil {
		value = defaults.Apply(value)
	}
	value, err := convert.Convert(value, valueType)
	if err != nil {
		return cty.DynamicVal, errorAt(at, "Invalid variable", "The value of %q does not fit: %s.", name, err)
	}
	if v.Sensitive {
		value = value.Mark(sensitiveMark{})
	}
	return value, nil
}

// validateVariables holds each variable that has a value to its validation blocks: those that read a local,
// or the others.
func (p *Pipeline) validateVariables(m *module, withLocals bool) (diags hcl.Diagnostics) {
	for _, block := range m.blocks.OfType("variable") {
		var v variable
		name, at := block.Labels[0], block.DefRange
		if gohcl.DecodeBody(block.Body, nil, &v).HasErrors() || !m.scope.Variables["var"].GetAttr(name).IsKnown() || slices.Contains(p.standIns, name) {
			continue
		}
		if given, set := m.given()[name]; set {
			at = given.at
		}
		for _, validation := range v.Validations {
			references := slices.Concat(validation.Condition.Variables(), validation.Message.Variables())
			if slices.ContainsFunc(references, func(t hcl.Traversal) bool { return t.RootName() == "local" }) != withLocals {
				continue
			}
			holds, more := p.evaluateSwitch(&hcl.Attribute{Name: "condition", Expr: validation.Condition}, m.scope)
			if diags = append(diags, more...); !holds && !more.HasErrors() {
				message, _ := p.evaluate(validation.Message, m.scope) // the value is refused whatever the words
				diags = append(diags, errorAt(at, "Invalid variable", "The value of %q is refused. %s", name, strings.Join(textsIn(message), " "))...)
			}
		}
	}
	return diags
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
	for _, text := range textsIn(value) {
		if len(text) >= shortest {
			p.secrets = append(p.secrets, text)
		}
	}
}

// textsIn returns the strings in a value that are not empty.
func textsIn(value cty.Value) (texts []string) {
	value, _ = value.UnmarkDeep()
	for _, v := range cty.DeepValues(value) {
		if v.IsKnown() && !v.IsNull() && v.Type() == cty.String && v.AsString() != "" {
			texts = append(texts, v.AsString())
		}
	}
	return texts
}

// recordNames are the variables by which the built-in rules read the evidence.
var recordNames = []string{"event", "partner", "trace", "case", "data"}

// evaluateLocal leaves a local that reads the evidence to be written out in each rule that uses it.
func (p *Pipeline) evaluateLocal(e hcl.Expression, scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	if !expr.NeedsRecord(e, scope, recordNames...) {
		return p.evaluate(e, scope)
	}
	if diags := p.checkReferences(e, scope); diags.HasErrors() {
		return cty.DynamicVal, diags
	}
	return expr.Name(e, scope, recordNames...)
}
