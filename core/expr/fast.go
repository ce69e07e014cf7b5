package expr

import (
	"bytes"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/evpipe/evpipe/core/expr/vacuity"
)

// A closure evaluates one node on the current record. It gives what HCL would,
// or else unsure, upon which HCL evaluates the whole expression. The value is
// good until the next call.
type closure func() *value

func always(v *value) closure {
	return func() *value { return v }
}

// A compiler turns nodes into closures.
type compiler struct {
	// item is the current element of the enclosing for expression, if there is one.
	item *field
}

func (c compiler) compileAll(expressions []hclsyntax.Expression) []closure {
	closures := make([]closure, len(expressions))
	for i, e := range expressions {
		closures[i] = c.compile(e)
	}
	return closures
}

func (c compiler) compile(child hclsyntax.Expression) closure {
	n := asNode(child)
	n.fast = c.compileNode(n)
	return n.fast
}

func (c compiler) compileNode(n *node) closure {
	if n.isKnownConstant() {
		return always(new(fromConstant(n.result)))
	}
	switch e := n.Expression.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		if n.field == nil {
			return follow(c.item, e.Traversal[1:]).value
		}
		read := n.field.value
		if n.uses != nil && n.role != vacuity.Type {
			read = n.watchedValue
		}
		if n.withheld == "" {
			return read
		}
		return func() *value {
			if n.hidden() {
				return unsure
			}
			return read()
		}
	case *hclsyntax.UnaryOpExpr:
		return unary(e.Op, c.compile(e.Val))
	case *hclsyntax.BinaryOpExpr:
		return c.binary(e)
	case *hclsyntax.ConditionalExpr:
		return conditional(c.compile(e.Condition), c.compile(e.TrueResult), c.compile(e.FalseResult))
	case *hclsyntax.FunctionCallExpr:
		if !e.ExpandFinal {
			return c.call(e)
		}
	}
	return always(unsure)
}

func unary(op *hclsyntax.Operation, operand closure) closure {
	if op == hclsyntax.OpNegate {
		var result value
		return func() *value {
			result = negate(operand())
			return &result
		}
	}
	return func() *value {
		switch v := operand(); v.kind {
		case kindBool:
			return boolean(!v.truth)
		case kindFailed, kindFailedBool:
			return failedBool
		default:
			return unsure
		}
	}
}

func (c compiler) binary(e *hclsyntax.BinaryOpExpr) closure {
	left, right := c.compile(e.LHS), c.compile(e.RHS)
	switch op := e.Op; op {
	case hclsyntax.OpLogicalAnd, hclsyntax.OpLogicalOr:
		return logical(left, right, op == hclsyntax.OpLogicalOr, givesBool(e.RHS))
	case hclsyntax.OpEqual, hclsyntax.OpNotEqual:
		if other := asNode(e.RHS); other.isKnownConstant() && right().kind == kindString {
			return equalsString(left, other.result.AsString(), op == hclsyntax.OpNotEqual)
		}
		return equality(left, right, op == hclsyntax.OpNotEqual)
	case hclsyntax.OpLessThan:
		return ordering(left, right, [3]bool{true, false, false})
	case hclsyntax.OpLessThanOrEqual:
		return ordering(left, right, [3]bool{true, true, false})
	case hclsyntax.OpGreaterThan:
		return ordering(left, right, [3]bool{false, false, true})
	case hclsyntax.OpGreaterThanOrEqual:
		return ordering(left, right, [3]bool{false, true, true})
	default:
		var result value
		return func() *value {
			a, b := left(), right()
			if a.numeric() && b.numeric() {
				result = arithmetic(op, a, b)
				return &result
			}
			return failure(failedNumber, a, b)
		}
	}
}

// failure gives the error of an operation if an operand is one, and else unsure.
func failure(as, a, b *value) *value {
	if a.kind != kindUnsure && b.kind != kindUnsure && (a.failed() || b.failed()) {
		return as
	}
	return unsure
}

// givesBool reports whether a node's result, even when it is an error, is
// always fit to be an operand of && and ||.
func givesBool(child hclsyntax.Expression) bool {
	switch e := asNode(child).Expression.(type) {
	case *hclsyntax.BinaryOpExpr:
		return e.Op.Type == hclsyntax.OpEqual.Type
	case *hclsyntax.UnaryOpExpr:
		return e.Op == hclsyntax.OpLogicalNot
	case *hclsyntax.FunctionCallExpr:
		switch e.Name {
		case "alltrue", "anytrue", "can", "contains", "detect", "endswith", "fits_schema", "matches", "shares_text", "startswith", "strcontains":
			return true
		}
	}
	return false
}

// logical builds && or ||, which either operand settles by being decisive. HCL
// then passes over an error in the other, but not over a value of another type,
// so the right one can be skipped only when it is sure to be a bool.
func logical(left, right closure, decisive, rightIsBool bool) closure {
	isOperand := func(k kind) bool { return k == kindBool || k == kindFailed || k == kindFailedBool }
	return func() *value {
		a := left()
		settled := a.kind == kindBool && a.truth == decisive
		if settled && rightIsBool {
			return a
		}
		switch b := right(); {
		case !isOperand(a.kind) || !isOperand(b.kind):
			return unsure
		case settled || b.kind == kindBool && b.truth == decisive:
			return boolean(decisive)
		case a.kind == kindBool && b.kind == kindBool:
			return boolean(!decisive)
		}
		return failedBool
	}
}

func equality(left, right closure, negated bool) closure {
	return func() *value {
		a, b := left(), right()
		if same, sure := equal(a, b); sure {
			return boolean(same != negated)
		}
		return failure(failedBool, a, b)
	}
}

// equalsString is equality for the commonest test of all.
func equalsString(left closure, want string, negated bool) closure {
	return func() *value {
		v := left()
		if v.kind < kindNull {
			return failure(failedBool, v, v)
		}
		return boolean((v.kind == kindString && string(v.text) == want) != negated)
	}
}

func equal(a, b *value) (same, sure bool) {
	switch {
	case a.kind == kindString && b.kind == kindString:
		return bytes.Equal(a.text, b.text), true
	case a.kind < kindNull || b.kind < kindNull:
		return false, false
	case a.numeric() && b.numeric():
		order, sure := compare(a, b)
		return order == 0, sure
	case a.kind != b.kind:
		return false, true
	}
	return a.truth == b.truth, a.kind == kindBool || a.kind == kindNull
}

// ordering builds a comparison from its results for less, equal and greater.
func ordering(left, right closure, results [3]bool) closure {
	return func() *value {
		a, b := left(), right()
		if !a.numeric() || !b.numeric() {
			return failure(failedBool, a, b)
		}
		if order, sure := compare(a, b); sure {
			return boolean(results[order+1])
		}
		return unsure
	}
}

// conditional evaluates both branches, since HCL converts the one it takes to
// a type that suits the other too.
func conditional(condition, ifTrue, ifFalse closure) closure {
	return func() *value {
		test, taken, other := condition(), ifTrue(), ifFalse()
		if !test.truth {
			taken, other = other, taken
		}
		switch {
		case test.kind != kindBool:
		case taken.kind == kindBool && (other.kind == kindBool || other.kind == kindFailedBool),
			taken.numeric() && (other.numeric() || other.kind == kindFailedNumber),
			taken.kind == kindString && other.kind == kindString,
			taken.kind > kindNull && other.kind == kindFailed:
			return taken
		}
		return unsure
	}
}
