package expr

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

var errNegative = errors.New("an amount is negative, and would hide others in the total; if it is meant to count as nothing, write max(AMOUNT, 0)")

// Amount evaluates a number of 0 or more into x. Decimals are taken as they are written, so 0.1 + 0.2 is 0.3.
func (p *Program) Amount(x *big.Rat) error {
	if !p.tree.exact(x) {
		if err := p.slowAmount(x); err != nil {
			return err
		}
	}
	if x.Sign() < 0 || p.tree.addsNegative() {
		return errNegative
	}
	if p.unreviewed {
		p.review(true)
	}
	return nil
}

func (p *Program) slowAmount(x *big.Rat) error {
	v, err := p.Value()
	if err != nil {
		return err
	} else if v.IsNull() {
		return errors.New("the amount is null, not a number")
	} else if p.checkNumberText(v); p.exceeded != nil {
		return p.exceeded
	}
	number, err := convert.Convert(v, cty.Number)
	if err != nil {
		return fmt.Errorf("the amount is a value of type %s, not a number", v.Type().FriendlyName())
	}
	if !asDecimal(x, number.AsBigFloat()) {
		return errors.New("the amount is not finite")
	}
	return nil
}

// asDecimal sets x to the decimal that a finite number of HCL's stands for. Its binary fractions are right to about
// 150 digits, so rounding to fewer gives the decimal back.
func asDecimal(x *big.Rat, n *big.Float) bool {
	_, ok := x.SetString(n.Text('e', 100))
	return ok
}

// Decimal sets x to the shortest decimal that rounds to a finite f, and returns x.
func Decimal(x *big.Rat, f float64) *big.Rat {
	x.SetString(strconv.FormatFloat(f, 'e', -1, 64))
	return x
}

// exact sets x to the node's value if that is plain arithmetic on numbers that are at hand.
func (n *node) exact(x *big.Rat) bool {
	const mostBits = 4096
	if n.fast == nil {
		return false
	}
	switch v := n.fast(); {
	case v.kind == kindInt:
		x.SetInt64(v.whole)
		return true
	case v.kind != kindDecimal || math.IsInf(v.real, 0):
		return false
	case v.slack == 0:
		Decimal(x, v.real)
		return true
	}
	var y big.Rat
	e, ok := n.Expression.(*hclsyntax.BinaryOpExpr)
	if !ok || n.constant || !n.operands[0].exact(x) || !n.operands[1].exact(&y) {
		return false
	}
	switch {
	case e.Op == hclsyntax.OpAdd:
		x.Add(x, &y)
	case e.Op == hclsyntax.OpSubtract:
		x.Sub(x, &y)
	case e.Op == hclsyntax.OpMultiply:
		x.Mul(x, &y)
	case e.Op == hclsyntax.OpDivide && n.operands[1].constant && y.Sign() != 0: // other divisors make a total ever longer
		x.Quo(x, &y)
	default:
		return false
	}
	return x.Num().BitLen()+x.Denom().BitLen() < mostBits
}

// addsNegative reports whether a field that is added in is below 0, as where a producer writes -1 for unknown.
func (n *node) addsNegative() bool {
	switch e := n.Expression.(type) {
	case *hclsyntax.BinaryOpExpr:
		isPart := e.Op == hclsyntax.OpAdd || e.Op == hclsyntax.OpMultiply && !n.scalesByNegative() || e.Op == hclsyntax.OpDivide
		return isPart && !n.constant && (n.operands[0].addsNegative() || n.operands[1].addsNegative())
	case *hclsyntax.FunctionCallExpr:
		return (e.Name == "try" || e.Name == "coalesce") && n.operands[0].addsNegative()
	}
	if n.field == nil {
		return false
	}
	v := n.field.value()
	return v.whole < 0 || v.real < 0 || v.kind == kindString && len(v.text) > 0 && v.text[0] == '-'
}

// scalesByNegative reports whether a product has a constant below 0, which turns a debit into an amount.
func (n *node) scalesByNegative() bool {
	for _, factor := range n.operands {
		if v := factor.result; factor.isKnownConstant() && v.Type() == cty.Number && !v.IsNull() && v.AsBigFloat().Sign() < 0 {
			return true
		}
	}
	return false
}
