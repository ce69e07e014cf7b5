package pipeline

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/model"
)

const forEach, enabled = "for_each", "enabled"

// A Block is one importer, checker or exporter, or one instance of a block with for_each.
type Block struct {
	Kind string
	// Block has the settings that belong in the policy. Plan sets them.
	model.Block
	// Spec is the plugin's own. The caller sets it before Plan, which passes over a block without one.
	Spec *host.Spec
	// Shards is how many parts evpipe merges into each run of an importer, or 0.
	Shards int

	syntax *hcl.Block
	module *module
	scope  *hcl.EvalContext
	// rules has the addresses of the checkers in a module, for the block that stands for all of it.
	rules []string
	// values has every setting as JSON-ready Go values, but for those in sources.
	values map[string]any
	// sources has the patterns of an importer's file settings, which are expanded only when it runs.
	sources map[string][]string
	ignored []string // the patterns of ignore_files
	// code has the patterns of the settings that name code for a checker to run.
	code []string
	// signer is the absolute path of the public key that the block's bundles must be signed by, or "".
	signer string
}

// Range returns the lines of the block.
func (b *Block) Range() hcl.Range {
	return hcl.RangeBetween(b.syntax.DefRange, b.syntax.Body.(*hclsyntax.Body).SrcRange)
}

// Definition returns text that all uses of one block of a module share, and no two blocks of the pipeline file do.
func (b *Block) Definition() string {
	if b.module.isModule() {
		return b.syntax.DefRange.String()
	}
	return b.Address()
}

// Fault returns a diagnostic at one of the block's settings, or at its first line if that is not written.
func (b *Block) Fault(setting, summary, detail string) hcl.Diagnostics {
	subject := b.syntax.DefRange
	if attribute := b.syntax.Body.(*hclsyntax.Body).Attributes[setting]; attribute != nil {
		subject = attribute.Range()
	}
	return errorAt(subject, summary, "%s", detail)
}

// repeats reports whether the block may have for_each.
func (b *Block) repeats() bool {
	return b.Kind == host.Checker || b.Kind == host.Importer && b.writes(input)
}

// mayBeOff reports whether the block may have enabled, by which a module's variables leave a rule out.
func (b *Block) mayBeOff() bool { return b.Kind == host.Checker && b.module.isModule() }

// switches returns the settings that say which instances the block has.
func (b *Block) switches() map[string]*hclsyntax.Attribute {
	found := map[string]*hclsyntax.Attribute{}
	for name, may := range map[string]bool{forEach: b.repeats(), enabled: b.mayBeOff()} {
		if may && b.writes(name) {
			found[name] = b.syntax.Body.(*hclsyntax.Body).Attributes[name]
		}
	}
	return found
}

// A listing has a module's blocks of one kind, and the references to them.
type listing struct {
	module *module
	kind   string
	blocks []*Block
	byType map[string]map[string]cty.Value
}

func newListing(m *module, kind string, blocks hcl.Blocks) *listing {
	l := &listing{module: m, kind: kind, byType: map[string]map[string]cty.Value{}}
	for _, syntax := range blocks {
		b := &Block{Kind: kind, Block: model.Block{Type: syntax.Labels[0], Name: m.qualify(syntax.Labels[1])}, syntax: syntax, module: m, scope: m.scope}
		if l.blocks = append(l.blocks, b); l.byType[b.Type] == nil {
			l.byType[b.Type] = map[string]cty.Value{}
		}
		if l.byType[b.Type][syntax.Labels[1]] = cty.DynamicVal; len(b.switches()) == 0 {
			l.byType[b.Type][syntax.Labels[1]] = cty.CapsuleVal(referenceType, b)
		}
	}
	return l
}

// publish lets later expressions refer to the blocks.
func (l *listing) publish() {
	types := map[string]cty.Value{}
	for name, references := range l.byType {
		types[name] = cty.ObjectVal(references)
	}
	if l.kind != host.Exporter {
		l.module.scope.Variables[l.kind] = cty.ObjectVal(types)
	}
}

// loadBlocks lists a module's importers or exporters.
func (p *Pipeline) loadBlocks(m *module, kind string, blocks hcl.Blocks) (diags hcl.Diagnostics) {
	l := newListing(m, kind, blocks)
	for _, block := range l.blocks {
		if len(block.switches()) > 0 { // its for_each lists other importers
			l.publish()
		}
		diags = append(diags, p.addListed(l, block)...)
	}
	l.publish()
	return diags
}

// addListed adds a block's instances to the pipeline.
func (p *Pipeline) addListed(l *listing, block *Block) (diags hcl.Diagnostics) {
	switches, references, name := block.switches(), l.byType[block.Type], block.syntax.Labels[1]
	if len(p.Blocks) > model.MaxBlocks {
		return nil // an earlier block has the fault
	}
	if switches[enabled] != nil {
		if on, diags := p.evaluateSwitch(switches[enabled].AsHCLAttribute(), block.scope); !on {
			delete(references, name) // so that no claim seems to rest on it
			return diags
		}
	}
	if switches[forEach] == nil {
		p.Blocks, references[name] = append(p.Blocks, block), cty.CapsuleVal(referenceType, block)
	} else {
		var instances []instance
		instances, diags = p.instances(block.Kind, switches[forEach].Expr, block.scope)
		byKey := map[string]cty.Value{}
		for _, instance := range instances {
			b := *block
			b.Key, b.scope = &instance.key, instance.scope
			p.Blocks, byKey[instance.key] = append(p.Blocks, &b), cty.CapsuleVal(referenceType, &b)
		}
		references[name] = cty.ObjectVal(byKey)
	}
	if len(p.Blocks) > model.MaxBlocks {
		return errorAt(block.syntax.DefRange, "Too many blocks", "With this one there are more than the limit of %d, each instance counted. Split the pipeline.", model.MaxBlocks)
	}
	return diags
}

// An instance is one element of a for_each, with the scope in which it is each.
type instance struct {
	key   string
	scope *hcl.EvalContext
}

func (p *Pipeline) instances(kind string, e hcl.Expression, scope *hcl.EvalContext) (all []instance, _ hcl.Diagnostics) {
	const most = 10_000
	fault := func(detail string, args ...any) ([]instance, hcl.Diagnostics) {
		return nil, errorAt(e.Range(), "Invalid for_each", detail, args...)
	}
	if kind == host.Importer && slices.ContainsFunc(e.Variables(), func(t hcl.Traversal) bool { return t.RootName() == "local" || t.RootName() == moduleKind }) {
		return fault("An importer's for_each cannot use a local or a module, since those can refer to importers. Write the list here.")
	}
	items, diags := p.evaluate(e, scope)
	switch {
	case diags.HasErrors():
		return nil, diags
	case items.ContainsMarked():
		return fault("It holds a sensitive value, which would be written into the bundle.")
	case !items.IsWhollyKnown():
		return fault("It refers to an importer whose own for_each is not expanded yet. Move this block below that one.")
	case items.IsNull() || !items.CanIterateElements():
		return fault("It takes a map, or a list or set of strings.")
	case items.LengthInt() == 0:
		return fault("It is empty, so this %s would check nothing. Give it an element, or remove the block.", kind)
	case items.LengthInt() > most:
		return fault("It has more than the limit of %d elements.", most)
	}
	taken := map[string]bool{}
	for key, value := range items.Elements() {
		isList := !items.Type().IsMapType() && !items.Type().IsObjectType()
		if isList && kind != host.Checker && value.Type() == referenceType && !value.IsNull() {
			key = cty.StringVal(value.EncapsulatedValue().(*Block).Name)
		} else if isList {
			var err error
			if key, err = convert.Convert(value, cty.String); err != nil || key.IsNull() {
				return fault("A list must hold strings. For other values use a map, whose keys name the instances.")
			}
		}
		name := key.AsString()
		if taken[name] || strings.ContainsAny(name, "[]") {
			return fault("The key %q is repeated, or has a square bracket.", name)
		}
		if kind != host.Checker && strings.Contains(name, "/") {
			return fault("The key %q has a slash, which the name of a run cannot.", name)
		}
		child := scope.NewChild()
		child.Variables = map[string]cty.Value{"each": cty.ObjectVal(map[string]cty.Value{"key": key, "value": value})}
		all, taken[name] = append(all, instance{name, child}), true
	}
	return all, nil
}
