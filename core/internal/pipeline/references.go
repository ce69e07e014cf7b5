package pipeline

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/evpipe/evpipe/core/expr"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// referenceType is the type of importer.TYPE.NAME and its like. No string can pass for one.
var referenceType = cty.Capsule("block reference", reflect.TypeFor[Block]())

// evaluate is Expression.Value, with better errors for references.
func (p *Pipeline) evaluate(e hcl.Expression, scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	if diags := p.checkReferences(e, scope); diags.HasErrors() {
		return cty.DynamicVal, diags
	}
	return expr.Evaluate(e, scope)
}

// checkReferences finds references to blocks and variables that do not exist or have no value.
func (p *Pipeline) checkReferences(e hcl.Expression, scope *hcl.EvalContext) (diags hcl.Diagnostics) {
	for scope.Parent() != nil {
		scope = scope.Parent()
	}
	for _, traversal := range e.Variables() {
		root := traversal.RootName()
		depth := depths[root]
		if declaredSettings[root] != nil {
			depth = 1
		}
		value, defined := scope.Variables[root]
		given, whole := nameIn(traversal, depth)
		if !defined || !whole || depth == 0 {
			continue
		}
		if root == moduleKind {
			diags = append(diags, checkMember(traversal, value)...)
		}
		if depth == 1 && root != "var" && value.Type().HasAttribute(stepName(traversal[1])) {
			continue // without listing what may be thousands of claims
		}
		known := addresses(root, value, depth)
		if !slices.Contains(known, given) {
			diags = append(diags, errorAt(traversal.SourceRange(), "Unknown reference",
				"%s is not declared.%s", given, suggest.Hint(given, known))...)
		} else if name := stepName(traversal[1]); root == "var" && !value.GetAttr(name).IsKnown() {
			if p.IsModule() {
				diags = append(diags, errorAt(traversal.SourceRange(), "Variable has no value",
					"Give it one with --var %[1]s=VALUE, or with variables = { %[1]s = VALUE } in each test.", name)...)
				continue
			}
			diags = append(diags, errorAt(traversal.SourceRange(), "Variable has no value",
				"Give it one with --var %[1]s=VALUE or %[2]s%[1]s, or declare a default.", name, variablePrefix)...)
		}
	}
	return diags
}

// checkMember refuses module.NAME.OUTPUT where the module has no such output.
func checkMember(reference hcl.Traversal, modules cty.Value) hcl.Diagnostics {
	if len(reference) < 3 || !modules.Type().HasAttribute(stepName(reference[1])) {
		return nil
	}
	members, name := modules.Type().AttributeType(stepName(reference[1])), stepName(reference[2])
	if !members.IsObjectType() || !members.HasAttribute(wholeModule) || members.HasAttribute(name) {
		return nil
	}
	return errorAt(reference.SourceRange(), "Unknown output", "module.%s has no output %q.%s One of its rules is module.%[1]s.checker.TYPE.NAME.",
		stepName(reference[1]), name, suggest.Hint(name, slices.Collect(maps.Keys(members.AttributeTypes()))))
}

// addresses lists the dotted names that go depth steps into nested objects.
func addresses(prefix string, value cty.Value, depth int) []string {
	if depth == 0 {
		return []string{prefix}
	}
	var all []string
	for name := range value.Type().AttributeTypes() {
		all = append(all, addresses(prefix+"."+name, value.GetAttr(name), depth-1)...)
	}
	return all
}

func stepName(step hcl.Traverser) string {
	switch step := step.(type) {
	case hcl.TraverseAttr:
		return step.Name
	case hcl.TraverseIndex:
		if step.Key.Type() == cty.String {
			return step.Key.AsString()
		}
	}
	return ""
}

// referenced returns the sorted addresses of the blocks in a reference, or in any collection of them.
func referenced(value cty.Value, kind string) ([]string, error) {
	found, err := referencesIn(value, []string{kind})
	if err != nil {
		return nil, fmt.Errorf("it takes a reference such as %s.TYPE.NAME, without quotes, or a list of them", kind)
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("it must refer to at least one %s", kind)
	}
	return found[kind], nil
}
