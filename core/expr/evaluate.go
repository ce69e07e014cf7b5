package expr

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Value is how HCL's evaluator reaches a child. Once a limit is met every node
// answers at once, which ends the evaluation whatever guards are around it.
func (n *node) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	p := n.program
	if p.exceeded != nil {
		return cty.DynamicVal, nil
	}
	result, diags, weight := n.result, slices.Clip(n.diags), n.weight
	if !n.constant {
		result, diags = n.evaluate(ctx)
		weight = p.weigh(result)
		if p.watch != nil && p.probe == nil {
			n.remember(result, diags)
		}
	}
	if n.optional && !givesBool(n) && slices.ContainsFunc(diags, isUncatchable) {
		p.doubts, p.doubt = p.doubts+1, slices.Clip(diags)
	}
	if n.unified {
		weight += pairwise(result)
	}
	if p.spend(weight+workPerError*len(diags)) && n.asNumber {
		p.checkNumberText(result)
	}
	if p.exceeded != nil {
		return cty.DynamicVal, nil
	}
	return result, diags
}

func (n *node) evaluate(ctx *hcl.EvalContext) (result cty.Value, diags hcl.Diagnostics) {
	defer func() {
		if recover() != nil { // cty panics on a few odd mixes of types
			result, n.program.exceeded = cty.DynamicVal, errUnsupported
		}
	}()
	if n.field != nil {
		return n.read()
	}
	switch e := n.Expression.(type) {
	case *hclsyntax.FunctionCallExpr:
		if isGuard(e) {
			return n.guard(e, ctx)
		}
	case *hclsyntax.ConditionalExpr:
		return n.choose(ctx)
	case *hclsyntax.ScopeTraversalExpr:
		variable, _ := e.Traversal[:1].TraverseAbs(ctx) // bind found it in scope
		return n.descend(variable, e.Traversal[1:], nil)
	case *hclsyntax.RelativeTraversalExpr:
		source, diags := e.Source.Value(ctx)
		return n.descend(source, e.Traversal, diags)
	case *hclsyntax.IndexExpr:
		source, diags := e.Collection.Value(ctx)
		key, keyDiags := e.Key.Value(ctx)
		return n.descend(source, hcl.Traversal{hcl.TraverseIndex{Key: key}}, append(diags, keyDiags...))
	}
	return n.Expression.Value(ctx)
}

// descend takes steps into a value as HCL does, but first refuses a string
// that would become a huge index.
func (n *node) descend(v cty.Value, steps hcl.Traversal, diags hcl.Diagnostics) (cty.Value, hcl.Diagnostics) {
	for _, step := range steps {
		if isSequence(v.Type()) {
			n.program.checkNumberText(stepKey(step))
		}
		if n.program.exceeded != nil {
			break
		}
		var stepDiags hcl.Diagnostics
		if v, stepDiags = step.TraversalStep(v); stepDiags.HasErrors() {
			return cty.DynamicVal, append(diags, stepDiags...)
		}
	}
	return v, diags
}

// read gives HCL the one field that a reference names, never the whole record.
func (n *node) read() (cty.Value, hcl.Diagnostics) {
	if probe := n.program.probe; probe != nil {
		if v, known := probe[n.field]; known {
			return v, nil
		}
		n.program.doubts, n.program.doubt = n.program.doubts+1, nil
		return cty.DynamicVal, nil
	}
	if n.uses != nil {
		n.markRead()
	}
	var failure FieldError
	if n.hidden() {
		failure.Withheld = n.withheld
	} else if n.field.text() != nil {
		v, err := n.field.ctyValue()
		if err == nil {
			return v, nil
		}
		failure.Cause = err
	}
	for f := n.field; f.parent != nil; f = f.parent {
		if f.index >= 0 {
			failure.Path = fmt.Sprintf("[%d]%s", f.index, failure.Path)
		} else {
			failure.Path = stringPiece(f.name).asStep() + failure.Path
		}
	}
	failure.Path = n.field.top().name + failure.Path
	return cty.DynamicVal, hcl.Diagnostics{{Severity: hcl.DiagError, Summary: "Unreadable field", Extra: &failure}}
}

// isUncatchable reports whether an error is about a field that may well have a
// value. A guard that caught it would decide on something nobody has seen.
func isUncatchable(d *hcl.Diagnostic) bool {
	failure, ok := d.Extra.(*FieldError)
	return ok && !failure.Absent()
}

// guard evaluates try or can. HCL's own would catch every error, and would
// evaluate each argument twice, which nesting makes exponential.
func (n *node) guard(call *hclsyntax.FunctionCallExpr, ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	var diags hcl.Diagnostics
	for i, arg := range call.Args {
		doubts := n.program.doubts
		var v cty.Value
		switch v, diags = arg.Value(ctx); {
		case slices.ContainsFunc(diags, isUncatchable):
			return cty.DynamicVal, diags
		case n.program.doubts != doubts:
			return cty.DynamicVal, n.program.doubt
		case diags.HasErrors():
			n.noteCaught(call, i, diags)
			continue
		case call.Name == "can" && v.IsWhollyKnown():
			return cty.True, nil
		case call.Name == "can":
			return cty.UnknownVal(cty.Bool), nil
		case v.IsWhollyKnown():
			return v, nil
		}
		return cty.DynamicVal, nil
	}
	if call.Name == "can" {
		return cty.False, nil
	}
	return cty.DynamicVal, diags
}

// choose evaluates a conditional, where the type of the branch that is not
// taken can change the one that is.
func (n *node) choose(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	doubts := n.program.doubts
	v, diags := n.Expression.Value(ctx)
	if n.program.doubts != doubts {
		return cty.DynamicVal, n.program.doubt
	}
	return v, diags
}
