package pipeline

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/evpipe/evpipe/core/internal/host"
)

// A step works out one local, one module, or which instances one checker has.
type step struct {
	at    hcl.Range
	needs []hcl.Traversal
	take  func() hcl.Diagnostics
}

// depths says how many steps of a reference name a block or a value.
var depths = map[string]int{"var": 1, "local": 1, moduleKind: 1, host.Importer: 2, host.Checker: 2}

// nameIn returns the start of a reference, such as local.NAME, and whether that is a whole name.
func nameIn(reference hcl.Traversal, depth int) (name string, whole bool) {
	name = reference.RootName()
	for _, step := range reference[1:min(len(reference), 1+depth)] {
		name += "." + stepName(step)
	}
	return name, len(reference) > depth
}

// loadInOrder loads locals, modules and checkers, each after those of them that it refers to.
func (p *Pipeline) loadInOrder(m *module, blocks map[string]hcl.Blocks) (diags hcl.Diagnostics) {
	waiting := map[string]step{}
	values := map[string]map[string]cty.Value{"local": {}, moduleKind: {}}
	add := func(root, name string, s step, value func() (cty.Value, hcl.Diagnostics)) {
		s.take = func() (diags hcl.Diagnostics) {
			values[root][name], diags = value()
			return diags
		}
		waiting[root+"."+name], values[root][name] = s, cty.DynamicVal
	}
	for _, block := range blocks["locals"] {
		attributes, more := block.Body.JustAttributes()
		diags = append(diags, more...)
		for name, attribute := range attributes {
			if first, taken := waiting["local."+name]; taken {
				diags = append(diags, errorAt(attribute.NameRange, "Duplicate local", "%s is already set %s.", name, whereFrom(first.at, attribute.Range))...)
			}
			add("local", name, step{at: attribute.NameRange, needs: attribute.Expr.Variables()}, func() (cty.Value, hcl.Diagnostics) {
				return p.evaluateLocal(attribute.Expr, m.scope)
			})
		}
	}
	for _, block := range blocks[moduleKind] {
		s := step{at: block.DefRange}
		for _, attribute := range block.Body.(*hclsyntax.Body).Attributes {
			s.needs = append(s.needs, attribute.Expr.Variables()...)
		}
		add(moduleKind, block.Labels[0], s, func() (cty.Value, hcl.Diagnostics) { return p.loadModule(m, block) })
	}
	checkers := newListing(m, host.Checker, blocks[host.Checker])
	for _, b := range checkers.blocks {
		s := step{at: b.syntax.DefRange, take: func() hcl.Diagnostics { return p.addListed(checkers, b) }}
		for _, attribute := range b.switches() {
			s.needs = append(s.needs, attribute.Expr.Variables()...)
		}
		waiting[host.Checker+"."+strings.Join(b.syntax.Labels, ".")] = s
	}
	for len(waiting) > 0 && (p.tolerant || !diags.HasErrors()) {
		checkers.publish()
		m.scope.Variables["local"], m.scope.Variables[moduleKind] = cty.ObjectVal(values["local"]), cty.ObjectVal(values[moduleKind])
		names := slices.SortedFunc(maps.Keys(waiting), func(a, b string) int { return compareRanges(waiting[a].at, waiting[b].at) })
		ready := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return slices.ContainsFunc(waiting[name].needs, func(reference hcl.Traversal) bool {
				start, whole := nameIn(reference, depths[reference.RootName()])
				_, waits := waiting[start]
				return waits || !whole && slices.ContainsFunc(names, func(other string) bool { return strings.HasPrefix(other, start+".") })
			})
		})
		if len(ready) == 0 {
			return errorAt(waiting[names[0]].at, "Cycle in locals or modules", "These depend on each other: %s.", strings.Join(names, ", "))
		}
		for _, name := range ready {
			diags = append(diags, waiting[name].take()...)
			delete(waiting, name)
		}
	}
	checkers.publish()
	m.scope.Variables["local"], m.scope.Variables[moduleKind] = cty.ObjectVal(values["local"]), cty.ObjectVal(values[moduleKind])
	return diags
}
