package expr

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/evpipe/evpipe/core/expr/vacuity"
)

// watching is what a node holds for its program's watch.
type watching struct {
	parent   *node
	operands []*node
	fast     closure      // nil if the closures do not reach it
	role     vacuity.Role // the latest of the fields that it reads
	local    bool         // it is inside a for expression, and reads a variable of one
	compared []*use       // the comparisons of the chain of && or || that it heads

	// last is the answer that HCL's evaluator gave at the time lastAt.
	last   *value
	lastAt uint64

	// For a reference: its uses, a bit for each kind of value that they need not see, and when it last had another.
	uses   []*use
	quiet  uint16
	readAt uint64
}

// Watch lists in w the fields that the program reads, and from then on shows it what they hold. roles gives the
// fields, by name, that say what kind of record this is. It is for evpipe's own checkers, and may change.
func (p *Program) Watch(w *vacuity.Watch, roles map[string]vacuity.Role) {
	p.watch = w
	finder{program: p, roles: roles, bound: map[string]binding{}}.find(p.tree, vacuity.True)
	shareNames(p.tree)
	for _, u := range p.uses {
		w.Fields = append(w.Fields, u.Field)
	}
	p.uses = slices.DeleteFunc(p.uses, func(u *use) bool { return u.Role == vacuity.Type })
	p.compileClosures()
	p.wake()
}

// wake makes the program show its watch everything again, since the watch starts anew when the scope is refilled.
func (p *Program) wake() {
	for _, u := range p.uses {
		u.from.quiet, p.unreviewed = 0, true
	}
}

// watchedValue reads a reference for the closures. Most values tell a watch nothing new, and cost only this test.
func (n *node) watchedValue() *value {
	f := n.field
	v := f.value()
	if n.quiet>>v.kind&1 == 0 || v.kind >= kindString && vacuity.MayBeHidden(f.raw) || v.kind == kindFailed && !f.isPlainlyAbsent() {
		n.markRead()
	}
	return v
}

func (n *node) markRead() {
	n.readAt, n.program.unreviewed = *n.field.clock, true
}

// nearest returns the text of the field, or else of the closest one above it that is present, and how far up that is.
func (f *field) nearest() (text []byte, up int) {
	for ; f.text() == nil && f.parent != nil; f = f.parent {
		up++
	}
	return f.text(), up
}

func (f *field) isPlainlyAbsent() bool {
	holder, _ := f.nearest()
	return vacuity.KindOf(holder) == vacuity.Object && !vacuity.MayHaveKey(f.record(), f.name)
}

func (f *field) record() []byte { return f.top().text() }

var kindBits = [...]vacuity.Kinds{
	kindFailed: vacuity.Absent, kindNull: vacuity.Null, kindBool: vacuity.Bool, kindInt: vacuity.Number, kindDecimal: vacuity.Number,
	kindString: vacuity.String, kindArray: vacuity.List, kindObject: vacuity.Object,
}

// review shows the watch what the evaluation that gave an answer has read.
func (p *Program) review(answer bool) {
	w, now, again := p.watch, *p.scope.root.clock, false
	if p.hidIn != nil && p.hidAt == now && w.Relevance(answer) == vacuity.Favoured {
		w.HidError(p.scope.root.raw, slices.DeleteFunc(p.hidIn.fieldsRead(), func(f *vacuity.Field) bool { return f.Root != p.scope.root.name }))
	}
	for _, u := range p.uses {
		n := u.from
		if isSought := u.optional && !u.Found(); n.readAt != now && !isSought || n.hidden() {
			continue
		}
		text, up := n.field.nearest()
		if v := n.field.value(); v.kind == kindString && u.depth == len(u.Path) && u.Knows(v.text) {
			continue
		}
		w.Record = n.field.record()
		relevance := vacuity.Irrelevant
		if n.readAt == now && n.counts(u.Role, false) {
			relevance = w.Relevance(answer)
		}
		if w.See(u.Field, text, u.depth-up, relevance); relevance != vacuity.Irrelevant {
			n.quieten()
		}
		again = again || u.optional && !u.Found()
	}
	p.unreviewed = again
}

func (n *node) quieten() {
	quiet := ^vacuity.Kinds(0)
	for _, u := range n.uses {
		switch own := u.Quiet(); {
		case u.depth == len(u.Path):
			quiet &= own
		case own != 0 && len(u.Tests) == 0 && u.Equals == 0 && u.Other == nil:
			quiet &= vacuity.Absent | vacuity.Null | vacuity.List | vacuity.Object
		default:
			quiet = 0
		}
	}
	n.quiet = 0
	for k, bit := range kindBits {
		if quiet&bit != 0 {
			n.quiet |= 1 << k
		}
	}
}

func (n *node) fieldsRead() (fields []*vacuity.Field) {
	for n.local {
		n = n.parent
	}
	for _, u := range n.uses {
		fields = append(fields, u.Field)
	}
	for _, operand := range n.operands {
		if !operand.local {
			fields = append(fields, operand.fieldsRead()...)
		}
	}
	return fields
}

// counts reports whether a node that reads a field of some role had a say in the answer on the current record.
// It had none if a test of an earlier role settled it, or for data, any test that is written before it. Other tests
// are passed over, or two misspelt names would each excuse the other. midway says that HCL is evaluating the node.
func (n *node) counts(role vacuity.Role, midway bool) bool {
	for ; n.parent != nil; n = n.parent {
		first := n.parent.operands[0]
		if e, ok := n.parent.Expression.(*hclsyntax.ConditionalExpr); ok && n != first {
			if v := first.answer(false); v.kind == kindBool && v.truth != (n == asNode(e.TrueResult)) {
				return false
			}
		} else if isLogical(n.parent, nil) {
			other := first
			if n == first {
				other = n.parent.operands[1]
			}
			if other.settles(n.parent, role, n != first, midway) {
				return false
			}
		}
	}
	return true
}

// settles reports whether an operand decides the && or || that it is part of.
func (n *node) settles(chain *node, role vacuity.Role, isBefore, midway bool) bool {
	if isLogical(n, chain) && !n.constant {
		return n.operands[0].settles(chain, role, isBefore, midway) || n.operands[1].settles(chain, role, isBefore, midway)
	}
	if n.role >= role && (!isBefore || role != vacuity.Data) {
		return false
	}
	v := n.answer(isBefore && midway)
	return v.kind == kindBool && v.truth == (chain.Expression.(*hclsyntax.BinaryOpExpr).Op == hclsyntax.OpLogicalOr)
}

// answer gives the node's value on the current record if it is at hand, with no metered work.
// justEvaluated says that HCL has evaluated the node in the current round of any loop around it.
func (n *node) answer(justEvaluated bool) *value {
	switch {
	case n.local && !justEvaluated:
		return unsure
	case n.last != nil && n.lastAt == *n.program.scope.root.clock:
		return n.last
	case n.fast == nil || n.local:
		return unsure
	}
	return n.fast()
}

// remember keeps what HCL's evaluator gave for the node.
func (n *node) remember(result cty.Value, diags hcl.Diagnostics) {
	n.last, n.lastAt = unsure, *n.program.scope.root.clock
	if result.Type() == cty.Bool && result.IsKnown() && !result.IsNull() && !diags.HasErrors() {
		n.last = boolean(result.True())
	}
}

// noteCaught takes the errors that try or can has caught in an argument.
func (n *node) noteCaught(call *hclsyntax.FunctionCallExpr, arg int, diags hcl.Diagnostics) {
	p := n.program
	if p.watch == nil || p.probe != nil || !slices.ContainsFunc(diags, isWrongType) {
		return
	}
	if inner, ok := n.operands[arg].Expression.(*hclsyntax.FunctionCallExpr); ok && call.Name == "can" && slices.Contains(typeTests, inner.Name) {
		return
	}
	// A later argument that reads the same field is the rule's own way to deal with its other types.
	for _, later := range n.operands[arg+1:] {
		if !later.constant && slices.EqualFunc(later.fieldsRead(), n.operands[arg].fieldsRead(), func(a, b *vacuity.Field) bool { return a.Name() == b.Name() }) {
			return
		}
	}
	if n.counts(vacuity.Data, true) {
		p.hidIn, p.hidAt, p.unreviewed = n, *p.scope.root.clock, true
	}
}

// typeTests are the functions that can is put around to ask for a value's type.
var typeTests = []string{"tonumber", "tostring", "tobool", "tolist", "toset", "tomap", "keys", "jsondecode"}

// isWrongType reports whether an error says more than that something is absent, null or not found.
func isWrongType(d *hcl.Diagnostic) bool {
	if _, ok := d.Extra.(*FieldError); ok {
		return false
	}
	if call, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallDiagExtra](d); ok && call.CalledFunctionName() == "jsondecode" && call.FunctionCallError() != nil {
		return false // plain text has no fields, and the watch sees JSON that is cut short
	}
	says := func(words string) bool {
		return strings.Contains(d.Summary, words) || strings.Contains(d.Detail, words)
	}
	return !slices.ContainsFunc([]string{
		"Unsupported attribute", "Invalid index", "Missing map element", "null value", "must not be null", "is null", "pattern did not match",
	}, says)
}
