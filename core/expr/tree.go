package expr

import (
	"fmt"
	"math"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// A node wraps one node of HCL's syntax tree, whose children are nodes in turn.
// HCL evaluates the tree; the nodes meter its work and read the record for it.
type node struct {
	hclsyntax.Expression
	program *Program
	// reach is the outermost variable read: 0 for the record, i+1 for the ith
	// variable of the enclosing for expressions.
	reach int
	// What the parent does with the result: convert a string to a number; look
	// for one type for all its parts; perhaps use nothing but its type.
	asNumber, unified, optional bool

	constant bool
	result   cty.Value
	diags    hcl.Diagnostics
	weight   int

	field    *field // what a reference to the record reads
	withheld string // the withheld path that the field overlaps
	inside   bool   // the field lies strictly inside that path

	watching
}

const readsNothing = math.MaxInt

// asNode returns the node that adopt put in a child's place.
func asNode(e hclsyntax.Expression) *node {
	n, _ := e.(*node)
	return n
}

// adopt wraps a tree in nodes, in place, and evaluates its constant parts.
// bound lists the variables of the enclosing for expressions.
func (p *Program) adopt(e hclsyntax.Expression, bound []string) *node {
	if parens, ok := e.(*hclsyntax.ParenthesesExpr); ok {
		return p.adopt(parens.Expression, bound)
	}
	n := &node{Expression: e, program: p, reach: readsNothing}
	p.cost += workPerNode
	n.adoptChildren(bound)
	if n.reach > len(bound) {
		n.result, n.diags = n.Value(p.ctx)
		n.constant, n.weight = true, p.weigh(n.result)
	}
	return n
}

func (n *node) adoptChildren(bound []string) {
	p := n.program
	child := func(place *hclsyntax.Expression) *node {
		if *place == nil {
			return nil
		}
		adopted := p.adopt(*place, bound)
		*place, n.reach = adopted, min(n.reach, adopted.reach)
		adopted.parent, n.operands = n, append(n.operands, adopted)
		return adopted
	}
	children := func(places []hclsyntax.Expression) {
		for i := range places {
			child(&places[i])
		}
	}
	switch e := n.Expression.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		n.bind(e.Traversal, bound)
	case *hclsyntax.RelativeTraversalExpr:
		child(&e.Source)
		p.checkSteps(e.Traversal)
	case *hclsyntax.IndexExpr:
		child(&e.Collection)
		child(&e.Key)
	case *hclsyntax.SplatExpr:
		child(&e.Source)
		child(&e.Each)
	case *hclsyntax.AnonSymbolExpr:
		n.reach = 0
	case *hclsyntax.UnaryOpExpr:
		child(&e.Val).asNumber = e.Op == hclsyntax.OpNegate
	case *hclsyntax.BinaryOpExpr:
		left, right := child(&e.LHS), child(&e.RHS)
		left.asNumber = e.Op.Impl.Params()[0].Type == cty.Number
		left.optional = e.Op.ShortCircuit != nil
		right.asNumber, right.optional = left.asNumber, left.optional
		if e.Op == hclsyntax.OpEqual || e.Op == hclsyntax.OpNotEqual {
			p.noteComparison(left, right)
			p.noteComparison(right, left)
		}
	case *hclsyntax.ConditionalExpr:
		child(&e.Condition)
		for _, branch := range []*node{child(&e.TrueResult), child(&e.FalseResult)} {
			branch.unified, branch.optional = true, true
		}
	case *hclsyntax.FunctionCallExpr:
		children(e.Args)
		for _, arg := range e.Args {
			asNode(arg).unified = takesCollection(functions[e.Name])
		}
		p.ctx.Functions[e.Name] = p.metered(e.Name)
		p.checkPattern(e)
		p.checkConstantArguments(e)
		if e.Name == "contains" && len(e.Args) == 2 {
			p.noteComparison(asNode(e.Args[1]), asNode(e.Args[0]))
		}
	case *hclsyntax.TupleConsExpr:
		children(e.Exprs)
	case *hclsyntax.ObjectConsExpr:
		for i := range e.Items {
			if key, ok := e.Items[i].KeyExpr.(*hclsyntax.ObjectConsKeyExpr); ok && hcl.ExprAsKeyword(key) == "" {
				child(&key.Wrapped)
			}
			child(&e.Items[i].ValueExpr)
		}
	case *hclsyntax.ForExpr:
		child(&e.CollExpr)
		bound = append(slices.Clip(bound), e.KeyVar, e.ValVar)
		child(&e.KeyExpr)
		child(&e.ValExpr)
		child(&e.CondExpr)
	case *hclsyntax.TemplateExpr:
		children(e.Parts)
	case *hclsyntax.TemplateJoinExpr:
		child(&e.Tuple)
	}
}

// bind ties a reference to a for expression's variable, or to a field of the record.
func (n *node) bind(ref hcl.Traversal, bound []string) {
	n.program.checkSteps(ref[1:])
	for i, name := range slices.Backward(bound) {
		if name == ref.RootName() {
			n.reach = i + 1
			return
		}
	}
	scope := n.program.scope
	root := scope.roots[slices.Index(scope.names(), ref.RootName())] // Resolve has refused any other name
	n.reach, n.field = 0, follow(root, ref[1:])
	// A withheld path may or may not count the elements of an array as a level.
	var path, members []string
	for f := n.field; f.parent != nil; f = f.parent {
		if path = slices.Insert(path, 0, f.name); f.index < 0 {
			members = slices.Insert(members, 0, f.name)
		}
	}
	n.program.members[root] = append(n.program.members[root], path[:min(len(path), 1)]...)
	n.withheld, n.inside = root.hides(strings.Join(path, "."), strings.Join(members, "."))
}

// hidden reports whether the field is withheld from the current record. A
// string, number or bool inside a withheld object is there only if it was kept.
func (n *node) hidden() bool {
	if !n.inside {
		return n.withheld != ""
	}
	raw := n.field.text()
	return len(raw) == 0 || raw[0] == '{' || raw[0] == '['
}

func follow(f *field, steps hcl.Traversal) *field {
	for _, step := range steps {
		key, err := convert.Convert(stepKey(step), cty.String)
		if err != nil || key.IsNull() {
			return &field{parent: f, name: "null", clock: f.clock, find: func() []byte { return nil }}
		}
		f = f.member(key.AsString())
	}
	return f
}

func (p *Program) checkSteps(steps hcl.Traversal) {
	if len(steps) > maxBrackets {
		p.exceeded = errTooDeep
	}
}

// checkPattern refuses a constant pattern that does not compile, which try or can would take for no match.
func (p *Program) checkPattern(call *hclsyntax.FunctionCallExpr) {
	place, takesPattern := map[string]int{"matches": 0, "regex": 0, "regexall": 0, "replace": 1}[call.Name]
	if !takesPattern || place >= len(call.Args) || p.exceeded != nil || !asNode(call.Args[place]).isKnownConstant() {
		return
	}
	pattern, ok := asText(asNode(call.Args[place]).result)
	if ok && call.Name == "replace" {
		pattern, ok = slashed(pattern)
	}
	if !ok || len(pattern) > maxPatternBytes {
		return
	}
	if _, err := syntax.Parse(pattern, syntax.Perl); err != nil {
		p.exceeded = fmt.Errorf("the pattern %.100q does not compile (%.200s); patterns are RE2, which has no lookahead, lookbehind or backreference",
			pattern, strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
}

func (p *Program) noteComparison(reference, with *node) {
	if with.isKnownConstant() {
		p.noteConstants(reference, append(elementsIn(with.result), with.result))
	}
}

func (p *Program) noteConstants(reference *node, constants []cty.Value) {
	if list, ok := reference.Expression.(*hclsyntax.TupleConsExpr); ok {
		for i, element := range list.Exprs {
			p.noteConstants(asNode(element), elementsAt(constants, i))
		}
	}
	for _, v := range constants {
		if reference.field != nil && v.Type() == cty.String && !v.IsNull() {
			p.compared[reference.field] = append(p.compared[reference.field], v.AsString())
		}
	}
}

// elementsIn returns the elements of a value, if it is a list.
func elementsIn(v cty.Value) []cty.Value {
	if v.IsNull() || !isSequence(v.Type()) {
		return nil
	}
	return v.AsValueSlice()
}

// elementsAt returns what each of some values has at a place, if it is a list that long.
func elementsAt(lists []cty.Value, place int) (elements []cty.Value) {
	const most = 64 // or two long lists would take the square of their length
	for _, list := range lists {
		if t := list.Type(); place < most && !list.IsNull() && (t.IsTupleType() || t.IsListType()) && place < list.LengthInt() {
			elements = append(elements, list.Index(cty.NumberIntVal(int64(place))))
		}
	}
	return elements
}

func (n *node) isKnownConstant() bool {
	return n.constant && !n.diags.HasErrors() && n.result.IsWhollyKnown()
}
