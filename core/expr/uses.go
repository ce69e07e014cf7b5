package expr

import (
	"maps"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/evpipe/evpipe/core/expr/vacuity"
)

// A use is one place where an expression reads the record, followed up the tree for as long as its value can be named.
type use struct {
	*vacuity.Field
	from  *node // the reference that it starts at
	depth int   // the steps of Path that the reference takes
	// many says that the value at hand is a list of the field's values.
	many bool
	// optional says that the expression goes on without an error if the field is absent.
	optional bool
}

// A binding is what a for expression's variable stands for.
type binding struct {
	uses      []*use
	constants []cty.Value
}

// A finder lists the uses in a tree.
type finder struct {
	program *Program
	roles   map[string]vacuity.Role
	bound   map[string]binding
	// narrowed says that a test on a loop's variable decides whether the current node counts.
	inLoop, narrowed bool
}

// find returns the uses whose value is the node's. gives is the answer that the node's being true leads to.
func (f finder) find(child hclsyntax.Expression, gives vacuity.Outcome) (uses []*use) {
	n := asNode(child)
	if n == nil || n.constant {
		return nil
	}
	switch e := n.Expression.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		return f.reference(n, e.Traversal)
	case *hclsyntax.RelativeTraversalExpr:
		return extend(f.find(e.Source, vacuity.Either), stepNames(e.Traversal)...)
	case *hclsyntax.IndexExpr:
		return f.member(e.Collection, e.Key)
	case *hclsyntax.SplatExpr:
		uses = elementsOf(f.find(e.Source, vacuity.Either))
		if each, ok := asNode(e.Each).Expression.(*hclsyntax.RelativeTraversalExpr); ok {
			return asMany(extend(uses, stepNames(each.Traversal)...))
		}
		return nil
	case *hclsyntax.UnaryOpExpr:
		expect(f.find(e.Val, gives.Not()), e.Op)
		return nil
	case *hclsyntax.BinaryOpExpr:
		f.binary(n, e, gives)
		return nil
	case *hclsyntax.TupleConsExpr:
		const most = 16 // nested loops multiply them
		for _, element := range e.Exprs {
			uses = append(uses, single(f.find(element, vacuity.Either))...)
		}
		return asMany(uses[:min(len(uses), most)])
	case *hclsyntax.ForExpr:
		return f.loop(e, gives)
	case *hclsyntax.FunctionCallExpr:
		if !e.ExpandFinal {
			return f.call(e, gives)
		}
	}
	for _, operand := range n.operands {
		f.find(operand, vacuity.Either)
	}
	return nil
}

func (f finder) add(u *use, path []string) *use {
	u.Field = &vacuity.Field{Root: u.from.field.top().name, Path: path, Role: vacuity.Data}
	u.from.uses, f.program.uses = append(u.from.uses, u), append(f.program.uses, u)
	return u
}

func (f finder) reference(n *node, ref hcl.Traversal) (uses []*use) {
	add := func(u *use, path []string) { uses = append(uses, f.add(u, path)) }
	role := vacuity.Data
	if n.field == nil {
		for _, outer := range f.bound[ref.RootName()].uses {
			add(&use{from: outer.from, depth: outer.depth}, slices.Concat(outer.Path, stepNames(ref[1:])))
			uses[len(uses)-1].MayLack = f.narrowed
		}
	} else {
		add(&use{from: n, depth: len(ref) - 1}, stepNames(ref[1:]))
		if special, ok := f.roles[uses[0].Name()]; ok {
			role, uses[0].Role = special, special
		}
	}
	for above := n; above != nil; above = above.parent {
		above.role, above.local = max(above.role, role), above.local || n.field == nil && f.isInsideLoop(above)
	}
	return uses
}

// isInsideLoop reports whether a for expression encloses the node.
func (finder) isInsideLoop(n *node) bool {
	for ; n.parent != nil; n = n.parent {
		if loop, ok := n.parent.Expression.(*hclsyntax.ForExpr); ok && asNode(loop.CollExpr) != n {
			return true
		}
	}
	return false
}

func stepNames(steps hcl.Traversal) (names []string) {
	for _, step := range steps {
		name, _ := asText(stepKey(step))
		names = append(names, name)
	}
	return names
}

func asText(v cty.Value) (string, bool) {
	text, err := convert.Convert(v, cty.String)
	if err != nil || text.IsNull() {
		return "", false
	}
	return text.AsString(), true
}

// single keeps the uses whose value at hand is one of the field's own.
func single(uses []*use) []*use {
	return slices.DeleteFunc(uses, func(u *use) bool { return u.many })
}

// extend follows uses further into their values.
func extend(uses []*use, steps ...string) []*use {
	uses = slices.DeleteFunc(single(uses), func(u *use) bool { return u.Change != nil })
	for _, u := range uses {
		u.Path = append(slices.Clip(u.Path), steps...)
	}
	return uses
}

func elementsOf(uses []*use) (elements []*use) {
	for _, u := range uses {
		if u.many {
			u.many, elements = false, append(elements, u)
		} else {
			elements = append(elements, extend([]*use{u}, vacuity.Each)...)
		}
	}
	return elements
}

func asMany(uses []*use) []*use {
	for _, u := range uses {
		u.many = true
	}
	return uses
}

// constants returns the values that a node can have, if they do not depend on the record.
func (f finder) constants(child hclsyntax.Expression) []cty.Value {
	n := asNode(child)
	if n.isKnownConstant() {
		return []cty.Value{n.result}
	}
	if e, ok := n.Expression.(*hclsyntax.ScopeTraversalExpr); ok && n.field == nil && len(e.Traversal) == 1 {
		return f.bound[e.Traversal.RootName()].constants
	}
	return nil
}

// partsOf returns the keys and the values of a constant collection.
func partsOf(child hclsyntax.Expression) (keys, values []cty.Value) {
	if n := asNode(child); n.isKnownConstant() && !n.result.IsNull() && n.result.CanIterateElements() {
		for key, value := range n.result.Elements() {
			keys, values = append(keys, key), append(values, value)
		}
	}
	return keys, values
}

// member follows collection[key] or lookup(collection, key, …).
func (f finder) member(collection, key hclsyntax.Expression) []*use {
	uses, keyUses := f.find(collection, vacuity.Either), f.find(key, vacuity.Either)
	if keys, _ := partsOf(collection); len(keys) > 0 && keys[0].Type() == cty.String {
		for _, u := range single(keyUses) {
			u.compareWith(keys, vacuity.Either)
			u.Equals = 0 // a key is converted
		}
	}
	if n := asNode(key); n.isKnownConstant() {
		if name, ok := asText(n.result); ok {
			return f.withRoles(extend(uses, name))
		}
	}
	return nil
}

// withRoles gives their roles to uses that a function has led to a special field.
func (f finder) withRoles(uses []*use) []*use {
	for _, u := range uses {
		if role, ok := f.roles[u.Name()]; ok {
			u.Role = role
		}
	}
	return uses
}

func (f finder) binary(n *node, e *hclsyntax.BinaryOpExpr, gives vacuity.Outcome) {
	switch e.Op {
	case hclsyntax.OpLogicalAnd, hclsyntax.OpLogicalOr:
		expect(f.find(e.LHS, gives), e.Op)
		f.narrowed = f.narrowed || f.inLoop
		expect(f.find(e.RHS, gives), e.Op)
		return
	case hclsyntax.OpNotEqual:
		gives = gives.Not()
	}
	if e.Op != hclsyntax.OpEqual && e.Op != hclsyntax.OpNotEqual {
		expect(single(slices.Concat(f.find(e.LHS, vacuity.Either), f.find(e.RHS, vacuity.Either))), e.Op)
		return
	}
	left, right := f.compared(e.LHS, f.constants(e.RHS), gives), f.compared(e.RHS, f.constants(e.LHS), gives)
	for _, u := range left {
		if len(right) > 0 {
			u.Other = right[0].Field
		}
	}
	// The comparisons in one chain of && or || are as one list.
	chain := n
	for chain.parent != nil && isLogical(chain.parent, nil) && (chain == n || isLogical(chain.parent, chain)) {
		chain = chain.parent
	}
	chain.compared = slices.Concat(chain.compared, left, right)
}

// compared finds the uses in a node that is tested for being equal to one of some constants. Lists are compared place
// by place, so that a name in one is looked for in the run as any other is.
func (f finder) compared(child hclsyntax.Expression, constants []cty.Value, gives vacuity.Outcome) []*use {
	if list, ok := asNode(child).Expression.(*hclsyntax.TupleConsExpr); ok {
		for i, element := range list.Exprs {
			f.compared(element, elementsAt(constants, i), gives)
		}
		return nil
	}
	const mostPlaces = 16
	uses := single(f.find(child, vacuity.Either))
	for _, u := range uses {
		u.compareWith(constants, gives)
		for i := 0; i < mostPlaces && u.Change == nil && len(elementsAt(constants, i)) > 0; i++ {
			part := f.add(&use{from: u.from, depth: u.depth}, append(slices.Clip(u.Path), strconv.Itoa(i)))
			part.compareWith(elementsAt(constants, i), gives)
			part.MayLack, part.Equals = true, 0 // lists may well differ in length and in types
		}
	}
	return uses
}

// expect notes the kind of value that an operator takes from some uses.
func expect(uses []*use, op *hclsyntax.Operation) {
	kind := vacuity.Number
	if op.Impl.Params()[0].Type == cty.Bool {
		kind = vacuity.Bool
	}
	for _, u := range uses {
		u.Expects |= kind
	}
}

// isLogical reports whether a node is an && or an ||, and has the same operator as like if that is given.
func isLogical(n, like *node) bool {
	e, ok := n.Expression.(*hclsyntax.BinaryOpExpr)
	if ok && like != nil {
		other, ok := like.Expression.(*hclsyntax.BinaryOpExpr)
		return ok && e.Op == other.Op
	}
	return ok && e.Op.ShortCircuit != nil
}

// compareWith notes that the use is tested for being equal to one of some constants.
func (u *use) compareWith(constants []cty.Value, gives vacuity.Outcome) {
	var texts []string
	for _, c := range constants {
		if c.Type().IsCollectionType() && !c.IsNull() {
			u.Equals |= vacuity.Typed
		} else {
			texts = append(texts, string(appendCtyKey(nil, c)))
		}
	}
	u.CompareWith(texts, gives)
}

func (f finder) loop(e *hclsyntax.ForExpr, gives vacuity.Outcome) []*use {
	over := elementsOf(f.find(e.CollExpr, vacuity.Either))
	keys, values := partsOf(e.CollExpr)
	byKey := binding{constants: keys}
	for _, u := range over {
		if u.Shallow = true; len(u.Path) > 0 && u.Path[len(u.Path)-1] == vacuity.Each {
			path := append(slices.Clone(u.Path[:len(u.Path)-1]), vacuity.EachKey)
			byKey.uses = append(byKey.uses, &use{Field: &vacuity.Field{Path: path}, from: u.from, depth: u.depth})
		}
	}
	f.bound, f.inLoop = maps.Clone(f.bound), true
	f.bound[e.KeyVar], f.bound[e.ValVar] = byKey, binding{over, values}
	f.find(e.CondExpr, vacuity.Either)
	f.narrowed = f.narrowed || e.CondExpr != nil
	f.find(e.KeyExpr, vacuity.Either)
	if uses := single(f.find(e.ValExpr, gives)); e.KeyExpr == nil {
		return asMany(uses[:min(len(uses), 1)])
	}
	return nil
}

// shareNames tells each comparison in a chain of && or || which names the others test the same field for.
func shareNames(n *node) {
	names := map[string][]string{}
	for _, u := range n.compared {
		for _, t := range u.Tests {
			names[u.Name()] = append(names[u.Name()], t.Text)
		}
	}
	for _, u := range n.compared {
		for i := range u.Tests {
			u.Tests[i].Beside = names[u.Name()]
		}
	}
	for _, operand := range n.operands {
		shareNames(operand)
	}
}
