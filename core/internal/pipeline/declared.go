package pipeline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/wire"
	"github.com/evpipe/evpipe/core/model"
)

// The kinds of block that have one label and no plugin.
const (
	System    = "system"
	Suite     = "suite"
	Evaluator = "evaluator"

	hazard   = "hazard"
	claim    = "claim"
	waiver   = "waiver"
	approval = "approval"
	approver = "approver"
	runner   = "runner"
)

// roleBlocks is for references to blocks of the kinds in the setting's Roots.
const roleBlocks wire.Setting_Role = -3

func blocksOf(name string, required bool, kinds ...string) *host.Setting {
	return &host.Setting{Name: name, Role: roleBlocks, Required: required, Roots: kinds}
}

var (
	versionSettings = []*host.Setting{{Name: "version", Type: "string"}, {Name: "files", Role: wire.Setting_ROLE_SOURCES}}
	keySettings     = []*host.Setting{{Name: "key", Type: "string", Required: true}}
	description     = &host.Setting{Name: "description", Type: "string"}

	declaredSettings = map[string][]*host.Setting{
		System:    versionSettings,
		Suite:     versionSettings,
		Evaluator: append(slices.Clone(versionSettings), &host.Setting{Name: "metrics", Type: "list(string)"}),
		hazard:    {description, {Name: "severity", Type: "string"}, blocksOf("measured_by", false, host.Checker)},
		claim: {
			description, {Name: "required", Type: "bool"}, {Name: "properties", Type: "list(string)"},
			blocksOf("supported_by", false, host.Checker, hazard, host.Importer, claim),
		},
		waiver: {
			blocksOf("of", true, host.Checker, host.Importer), {Name: "only", Type: "list(string)"},
			{Name: "reason", Type: "string", Required: true}, {Name: "expires", Type: "string", Required: true},
			{Name: "at_least", Type: "number"}, {Name: "at_most", Type: "number"}, {Name: "max_breaches", Type: "number"},
		},
		approval: {
			blocksOf("of", false, host.Checker), {Name: "policy", Type: "bool"},
			blocksOf("by", true, approver), {Name: "needed", Type: "number", DefaultJson: "1"},
		},
		approver: keySettings,
		runner:   keySettings,
	}
)

func declaredSchemas() (schemas []hcl.BlockHeaderSchema) {
	for _, kind := range []string{System, Suite, Evaluator, hazard, claim, waiver, approval, approver, runner} {
		schemas = append(schemas, hcl.BlockHeaderSchema{Type: kind, LabelNames: []string{"name"}})
	}
	return schemas
}

// loadDeclared lists those blocks of a module, and lets expressions refer to them.
func (p *Pipeline) loadDeclared(m *module, byKind map[string]hcl.Blocks) hcl.Diagnostics {
	for kind := range declaredSettings {
		references := map[string]cty.Value{}
		for _, syntax := range byKind[kind] {
			b := &Block{Kind: kind, Block: model.Block{Type: kind, Name: m.qualify(syntax.Labels[0])}, syntax: syntax, module: m, scope: m.scope}
			p.declared, references[syntax.Labels[0]] = append(p.declared, b), cty.CapsuleVal(referenceType, b)
		}
		m.scope.Variables[kind] = cty.ObjectVal(references)
	}
	return nil
}

// decodeDeclared decodes such a block into a struct.
func (p *Pipeline) decodeDeclared(b *Block, into any) hcl.Diagnostics {
	attributes, diags := b.attributes(declaredSettings[b.Kind])
	if diags.HasErrors() {
		return diags
	}
	values, diags := p.decodeAll(b, declaredSettings[b.Kind], attributes)
	if values["name"] = b.Name; !diags.HasErrors() && recode(values, into) != nil {
		return b.Fault("needed", "Invalid setting", "It takes a whole number.")
	}
	return diags
}

// references has, by kind and in order, the addresses of plugins' blocks and the names of others.
type references map[string][]string

func referencesIn(value cty.Value, kinds []string) (references, error) {
	found := references{}
	err := cty.Walk(value, func(_ cty.Path, v cty.Value) (bool, error) {
		if !v.IsNull() && v.Type().IsObjectType() && v.Type().HasAttribute(wholeModule) && slices.Contains(kinds, host.Checker) {
			if whole := v.GetAttr(wholeModule); whole.Type() == referenceType && len(whole.EncapsulatedValue().(*Block).rules) > 0 {
				found[host.Checker] = append(found[host.Checker], whole.EncapsulatedValue().(*Block).rules...)
				return false, nil
			}
		}
		if !v.IsNull() && v.CanIterateElements() {
			return true, nil
		}
		if v.IsNull() || v.Type() != referenceType || !slices.Contains(kinds, v.EncapsulatedValue().(*Block).Kind) {
			return false, fmt.Errorf("it takes references, without quotes, to blocks of the kind %s", strings.Join(kinds, " or "))
		}
		b := v.EncapsulatedValue().(*Block)
		if declaredSettings[b.Kind] != nil {
			found[b.Kind] = append(found[b.Kind], b.Name)
		} else {
			found[b.Kind] = append(found[b.Kind], b.Address())
		}
		return false, nil
	})
	if err != nil {
		return nil, err
	}
	for kind, names := range found {
		found[kind] = slices.Compact(slices.Sorted(slices.Values(names)))
	}
	return found, nil
}

// nameOfReference lets `system = system.NAME` stand for the name wherever that setting takes text. So for suite.
func nameOfReference(value cty.Value, s *host.Setting) cty.Value {
	if s.Type == "string" && !value.IsNull() && value.Type() == referenceType {
		if b := value.EncapsulatedValue().(*Block); b.Kind == s.Name {
			return cty.StringVal(b.Name)
		}
	}
	return value
}
