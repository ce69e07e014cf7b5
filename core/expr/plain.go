package expr

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// plainWork is the work allowed for one value of a pipeline file.
const plainWork = 4 * maxWork

// Evaluate is e.Value(ctx) for a value in a pipeline file, which reads no
// record. It stops one that builds too much, as nested loops or locals that
// double each other do. It is not safe for concurrent use on one expression.
func Evaluate(e hcl.Expression, ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	tree, ok := e.(hclsyntax.Expression)
	if !ok {
		return e.Value(ctx)
	}
	if diags := refuseNamed(e, ctx); diags.HasErrors() {
		return cty.DynamicVal, diags
	}
	p := &Program{allowance: plainWork}
	ctx = ctx.NewChild()
	ctx.Functions = map[string]function.Function{}
	for _, place := range p.growthPoints(tree, ctx) {
		if own := *place; own != nil {
			*place = &weighed{own, p}
			defer func() { *place = own }()
		}
	}
	value, diags := (&weighed{tree, p}).Value(ctx)
	if p.exceeded != nil {
		return cty.DynamicVal, hcl.Diagnostics{{
			Severity: hcl.DiagError, Summary: "Value is past a limit", Subject: e.Range().Ptr(),
			Detail: fmt.Sprintf("It cannot be worked out: %s. Make it smaller.", p.exceeded),
		}}
	}
	return value, diags
}

// growthPoints lists the places in a tree whose values may be repeated or
// copied, and meters in ctx the functions that can give far more than they take.
func (p *Program) growthPoints(tree hclsyntax.Expression, ctx *hcl.EvalContext) (places []*hclsyntax.Expression) {
	each := func(list []hclsyntax.Expression) {
		for i := range list {
			places = append(places, &list[i])
		}
	}
	_ = hclsyntax.VisitAll(tree, func(n hclsyntax.Node) hcl.Diagnostics {
		switch n := n.(type) {
		case *hclsyntax.ForExpr:
			places = append(places, &n.CollExpr, &n.KeyExpr, &n.ValExpr)
		case *hclsyntax.TemplateExpr:
			each(n.Parts)
		case *hclsyntax.FunctionCallExpr:
			switch n.Name {
			case "try", "can": // these take syntax, not values
			case "setproduct", "format", "replace", "jsondecode", "split", "join":
				ctx.Functions[n.Name] = p.metered(n.Name)
			default:
				each(n.Args)
			}
		}
		return nil
	})
	return places
}

// A weighed expression pays for its value.
type weighed struct {
	hclsyntax.Expression
	program *Program
}

func (w *weighed) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	p := w.program
	if p.exceeded != nil {
		return cty.DynamicVal, nil
	}
	value, diags := w.Expression.Value(ctx)
	if !p.spend(p.weigh(value) + workPerError*len(diags)) {
		return cty.DynamicVal, nil
	}
	return value, diags
}
