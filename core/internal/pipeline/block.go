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

const forEach = "for_each"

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
	scope  *hcl.EvalContext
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

// loadBlocks lists the blocks of a kind, and lets later expressions refer to them.
func (p *Pipeline) loadBlocks(kind string, blocks hcl.Blocks) (diags hcl.Diagnostics) {
	byType := map[string]map[string]cty.Value{}
	publish := func() {
		types := map[string]cty.Value{}
		for name, references := range byType {
			types[name] = cty.ObjectVal(references)
		}
		if kind != host.Exporter {
			p.scope.Variables[kind] = cty.ObjectVal(types)
		}
	}
	all := make([]*Block, len(blocks))
	for i, syntax := range blocks {
		all[i] = &Block{Kind: kind, Block: model.Block{Type: syntax.Labels[0], Name: syntax.Labels[1]}, syntax: syntax, scope: p.scope}
		if byType[all[i].Type] == nil {
			byType[all[i].Type] = map[string]cty.Value{}
		}
		if byType[all[i].Type][all[i].Name] = cty.DynamicVal; !all[i].repeats() || !all[i].writes(forEach) {
			byType[all[i].Type][all[i].Name] = cty.CapsuleVal(referenceType, all[i])
		}
	}
	for _, block := range all {
		if block.repeats() && block.writes(forEach) {
			if kind == host.Importer { // its for_each lists other importers
				publish()
			}
			var more hcl.Diagnostics
			byType[block.Type][block.Name], more = p.expand(block, block.syntax.Body.(*hclsyntax.Body).Attributes[forEach].Expr)
			diags = append(diags, more...)
		} else {
			p.Blocks = append(p.Blocks, block)
		}
		if len(p.Blocks) > model.MaxBlocks {
			return errorAt(block.syntax.DefRange, "Too many blocks", "With this one there are more than the limit of %d, each instance counted. Split the pipeline.", model.MaxBlocks)
		}
	}
	publish()
	return diags
}

// expand lists a block's instances, and returns references to them by key.
func (p *Pipeline) expand(block *Block, e hcl.Expression) (cty.Value, hcl.Diagnostics) {
	const most = 10_000
	fault := func(detail string, args ...any) (cty.Value, hcl.Diagnostics) {
		return cty.EmptyObjectVal, errorAt(e.Range(), "Invalid for_each", detail, args...)
	}
	if block.Kind == host.Importer && slices.ContainsFunc(e.Variables(), func(t hcl.Traversal) bool { return t.RootName() == "local" }) {
		return fault("An importer's for_each cannot use a local, since locals can refer to importers. Write the list here.")
	}
	items, diags := p.evaluate(e, p.scope)
	switch {
	case diags.HasErrors():
		return cty.EmptyObjectVal, diags
	case items.ContainsMarked():
		return fault("It holds a sensitive value, which would be written into the bundle.")
	case block.Kind == host.Importer && !items.IsWhollyKnown():
		return fault("It refers to an importer whose own for_each is not expanded yet. Move this block below that one.")
	case items.IsNull() || !items.CanIterateElements():
		return fault("It takes a map, or a list or set of strings.")
	case items.LengthInt() == 0:
		return fault("It is empty, so this %s would check nothing. Give it an element, or remove the block.", block.Kind)
	case items.LengthInt() > most:
		return fault("It has more than the limit of %d elements.", most)
	}
	references := map[string]cty.Value{}
	for key, value := range items.Elements() {
		isList := !items.Type().IsMapType() && !items.Type().IsObjectType()
		if isList && block.Kind == host.Importer && value.Type() == referenceType && !value.IsNull() {
			key = cty.StringVal(value.EncapsulatedValue().(*Block).Name)
		} else if isList {
			var err error
			if key, err = convert.Convert(value, cty.String); err != nil || key.IsNull() {
				return fault("A list must hold strings. For other values use a map, whose keys name the instances.")
			}
		}
		name := key.AsString()
		if _, taken := references[name]; taken || strings.ContainsAny(name, "[]") {
			return fault("The key %q is repeated, or has a square bracket.", name)
		}
		if block.Kind == host.Importer && strings.Contains(name, "/") {
			return fault("The key %q has a slash, which the name of a run cannot.", name)
		}
		instance := *block
		instance.Key, instance.scope = &name, p.scope.NewChild()
		instance.scope.Variables = map[string]cty.Value{"each": cty.ObjectVal(map[string]cty.Value{"key": key, "value": value})}
		p.Blocks, references[name] = append(p.Blocks, &instance), cty.CapsuleVal(referenceType, &instance)
	}
	return cty.ObjectVal(references), nil
}
