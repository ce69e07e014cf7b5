package expr

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// A named is an expression that reads a record, and so has no value until a rule is run.
type named struct {
	expression hcl.Expression
	ctx        *hcl.EvalContext
	reads      []string // the records that it reads, itself or through other such expressions
}

var namedType = cty.Capsule("part of a rule", reflect.TypeFor[named]())

func isNamed(v cty.Value) bool { return v.Type() == namedType && !v.IsMarked() }

// Name returns a value that stands for an expression on some of the records roots. Where a reference such as
// local.is_refund leads to it, [Resolve] writes the expression out, and [Evaluate] refuses it.
func Name(e hcl.Expression, ctx *hcl.EvalContext, roots ...string) (cty.Value, hcl.Diagnostics) {
	if _, diags := Resolve(e, ctx, roots...); diags.HasErrors() {
		return cty.DynamicVal, diags
	}
	return cty.CapsuleVal(namedType, &named{e, ctx, recordsRead(e, ctx, roots)}), nil
}

// NeedsRecord reports whether an expression reads one of roots, or refers to a value that [Name] gave.
func NeedsRecord(e hcl.Expression, ctx *hcl.EvalContext, roots ...string) bool {
	return len(recordsRead(e, ctx, roots)) > 0
}

func recordsRead(e hcl.Expression, ctx *hcl.EvalContext, roots []string) (reads []string) {
	for _, ref := range e.Variables() {
		if slices.Contains(roots, ref.RootName()) {
			reads = append(reads, ref.RootName())
		} else if inner := namedAt(ref, ctx); inner != nil {
			reads = append(reads, inner.reads...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(reads)))
}

// namedAt returns what a reference such as local.NAME leads to, if Name gave that.
func namedAt(ref hcl.Traversal, ctx *hcl.EvalContext) *named {
	v, diags := ref[:1].TraverseAbs(ctx)
	for i := 1; i < len(ref) && !diags.HasErrors(); i++ {
		if v, diags = ref[i].TraversalStep(v); !diags.HasErrors() && isNamed(v) {
			return v.EncapsulatedValue().(*named)
		}
	}
	return nil
}

func refuseNamed(e hcl.Expression, ctx *hcl.EvalContext) hcl.Diagnostics {
	for _, ref := range e.Variables() {
		if n := namedAt(ref, ctx); n != nil {
			return hcl.Diagnostics{{
				Severity: hcl.DiagError, Summary: "Value is not known here", Subject: ref.SourceRange().Ptr(),
				Detail: fmt.Sprintf("This reads %s, on line %d, so it has a value only in the condition of a rule. Use a constant here.",
					n.reads[0], n.expression.Range().Start.Line),
			}}
		}
	}
	return nil
}

// expand prints a named expression in place of a reference to it, and then the reference's further steps.
func (r *resolver) expand(v cty.Value, ref, steps hcl.Traversal) piece {
	n, name := v.EncapsulatedValue().(*named), ref.RootName()+r.steps(ref[1:])
	e := n.expression
	for _, root := range n.reads {
		if slices.Contains(r.names[r.roots:], root) {
			return r.refuse(ref.SourceRange(), "Hidden variable", "%s reads %s, which is also the variable of a for around it. Rename that variable.", name, root)
		} else if !slices.Contains(r.names, root) {
			return r.refuse(ref.SourceRange(), "Unknown variable", "%s reads %s, on line %d, and this setting has only %q.",
				name, root, e.Range().Start.Line, r.names[:r.roots])
		}
	}
	// Of an object of conditions only the one that is asked for is written out, as the others may fail on this record.
	for len(steps) > 0 && memberOf(e, stepKey(steps[0])) != nil {
		e, steps = memberOf(e, stepKey(steps[0])), steps[1:]
	}
	if r.inlined > maxTextBytes {
		return term("null") // already refused
	} else if r.inlined += e.Range().End.Byte - e.Range().Start.Byte; r.inlined > maxTextBytes {
		return r.refuse(ref.SourceRange(), "Expression cannot be stored", "With its locals written out, %s.", errTooLong)
	}
	ctx, names := r.ctx, r.names
	r.ctx, r.names = n.ctx, slices.Clip(names[:r.roots])
	p := r.print(e)
	if r.ctx, r.names = ctx, names; len(steps) == 0 {
		return p
	}
	return term(p.within(bindsTerm) + r.steps(steps))
}

// memberOf returns the expression under a key of an object that is written out, or nil.
func memberOf(e hcl.Expression, key cty.Value) hcl.Expression {
	if object, ok := e.(*hclsyntax.ObjectConsExpr); ok {
		for _, item := range slices.Backward(object.Items) {
			if own, diags := item.KeyExpr.Value(nil); diags.HasErrors() {
				return nil
			} else if own.RawEquals(key) {
				return item.ValueExpr
			}
		}
	}
	return nil
}
