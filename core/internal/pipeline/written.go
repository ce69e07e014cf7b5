package pipeline

import (
	"maps"
	"math/big"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/evpipe/evpipe/core/expr"
	"github.com/evpipe/evpipe/core/internal/fetch"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/wire"
)

// A version is one state of a pipeline and its modules, read for comparing it with another. It may be a stranger's, so
// reading it starts no plugin and fetches nothing, and its variables have only their defaults.
type version struct {
	*Pipeline
	specs  map[[2]string]*host.Spec // by kind and type
	blocks map[string]writtenBlock  // by kind and address
	// hidden has, as var.NAME and local.NAME, what is used by a setting that could not be worked out. A change to one
	// of those does not show in the setting.
	hidden map[string]bool
	// unread has the names of the modules whose files could not be had.
	unread []string
}

type writtenBlock struct {
	kind     string
	module   *module
	outside  bool // its plugin may mean anything by a setting's name
	settings map[string]written
}

// A written is a setting's value in words. The zero value is a setting that is not set.
type written struct {
	text   string
	number *big.Float
	// items are those of a list or a map, or the one value. They are nil if text is an expression.
	items []string
}

// readVersion reports false for a pipeline that is not there, or is not HCL.
func readVersion(path, dir string, tree Tree, specs map[[2]string]*host.Spec) (*version, bool) {
	v := &version{Pipeline: newPipeline(path, dir), specs: specs, blocks: map[string]writtenBlock{}, hidden: map[string]bool{}}
	v.tree, v.tolerant = tree, true
	source, err := v.read(filepath.Base(path))
	if err != nil || v.parse(source) != nil {
		return nil, false
	}
	// What has a fault stays unknown, and is compared as it is written.
	content, _, _ := v.file.Body.PartialContent(fileSchema)
	v.root.blocks = content.Blocks
	_ = v.load(v.root, func() hcl.Diagnostics {
		variables := map[string]cty.Value{}
		for _, block := range content.Blocks.OfType("variable") {
			variables[block.Labels[0]], _ = v.variableValue(v.root, block, nil)
		}
		v.root.scope.Variables["var"] = cty.ObjectVal(variables)
		return nil
	})
	type use struct {
		module *module
		body   hcl.Body
	}
	loaded := map[use]bool{}
	for _, b := range v.Blocks {
		loaded[use{b.module, b.syntax.Body}] = true
		v.add(b.Kind+"."+b.Address(), b, true)
	}
	for _, m := range v.modules {
		loaded[use{m.parent, m.call.Body}] = true
	}
	for _, m := range append([]*module{v.root}, v.modules...) {
		blocks := m.blocks
		if m == v.root { // also those with a wrong type or too few labels
			blocks = nil
			for _, block := range v.file.Body.(*hclsyntax.Body).Blocks {
				blocks = append(blocks, block.AsHCLBlock())
			}
		}
		for _, block := range blocks {
			b, labels := &Block{Kind: block.Type, syntax: block, module: m, scope: m.scope}, slices.Clone(block.Labels)
			isLoaded := loaded[use{m, block.Body}]
			if isLoaded && b.Kind != moduleKind || m != v.root && b.Kind == testHeader.Type || v.isOff(b) {
				continue
			}
			if len(labels) == 2 {
				b.Type = labels[0]
			}
			if last := len(labels) - 1; last >= 0 {
				if labels[last] = m.qualify(labels[last]); b.Kind == moduleKind && !isLoaded {
					v.unread = append(v.unread, labels[last])
				}
			} else if m != v.root {
				labels = []string{m.name}
			}
			v.add(strings.Join(append([]string{block.Type}, labels...), "."), b, false)
		}
	}
	return v, true
}

// isOff reports whether a module's variables leave a rule out.
func (v *version) isOff(b *Block) bool {
	attribute := b.switches()[enabled]
	if attribute == nil {
		return false
	}
	on, diags := v.evaluateSwitch(attribute.AsHCLAttribute(), b.scope)
	return !on && !diags.HasErrors()
}

// textOf returns some of a file's text on one line.
func (v *version) textOf(at hcl.Range) string {
	return oneLine(at.SliceBytes(v.files[at.Filename].Bytes))
}

func (v *version) add(address string, b *Block, expanded bool) {
	block, found := v.blocks[address] // there may be several blocks of locals
	if !found {
		block = writtenBlock{b.Kind, b.module, v.Plugins[b.Type] != nil, map[string]written{}}
		v.blocks[address] = block
	}
	roots := map[string][]string{}
	for _, s := range slices.Concat(v.specs[[2]string{b.Kind, b.Type}].GetSettings(), declaredSettings[b.Kind]) {
		if s.Role == wire.Setting_ROLE_EXPRESSION {
			roots[s.Name] = s.Roots
		}
		var value ctyjson.SimpleJSONValue
		if s.DefaultJson != "" && value.UnmarshalJSON([]byte(s.DefaultJson)) == nil {
			block.settings[s.Name] = writtenOf(value.Value)
		}
	}
	body := b.syntax.Body.(*hclsyntax.Body)
	for name, attribute := range body.Attributes {
		if b.switches()[name] != nil && expanded {
			continue
		}
		if value := v.valueOf(b, attribute.Expr, roots[name]); value.text != "" {
			if name == sourceSetting {
				value = written{text: fetch.Hide(value.text)}
			}
			block.settings[name] = value
		}
	}
	for _, inner := range body.Blocks {
		block.settings[inner.Type] = written{text: block.settings[inner.Type].text + v.textOf(inner.Range())}
	}
}

func (v *version) valueOf(b *Block, e hclsyntax.Expression, roots []string) written {
	switch {
	case b.Kind == "variable" || b.Kind == "locals":
		return written{text: v.textOf(e.Range())}
	case len(roots) > 0:
		if text, diags := expr.Resolve(e, b.scope, roots...); !diags.HasErrors() {
			return written{text: text}
		}
	default:
		if value, diags := expr.Evaluate(e, b.scope); !diags.HasErrors() && value.IsWhollyKnown() && !value.ContainsMarked() {
			return writtenOf(value)
		}
	}
	v.hide(b.module, e)
	if each := b.syntax.Body.(*hclsyntax.Body).Attributes[forEach]; each != nil {
		v.hide(b.module, each.Expr)
	}
	return written{text: v.textOf(e.Range())}
}

func (v *version) hide(m *module, e hcl.Expression) {
	for _, traversal := range e.Variables() {
		root := traversal.RootName()
		if root != "var" && root != "local" {
			continue
		}
		var names []string
		if len(traversal) > 1 {
			names = []string{stepName(traversal[1])}
		} else if all := m.scope.Variables[root]; all.Type().IsObjectType() {
			names = slices.Collect(maps.Keys(all.Type().AttributeTypes()))
		}
		for _, name := range names {
			key := root + "." + m.qualify(name)
			seen := v.hidden[key]
			if v.hidden[key] = true; seen || root != "local" {
				continue
			}
			for _, block := range m.blocks.OfType("locals") {
				if local := block.Body.(*hclsyntax.Body).Attributes[name]; local != nil {
					v.hide(m, local.Expr)
				}
			}
		}
	}
}

// oneLine keeps the spaces within a line, as they may be in a string.
func oneLine(source []byte) string {
	var lines []string
	for line := range strings.Lines(string(source)) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return strings.Join(lines, " ")
}

func writtenOf(value cty.Value) (w written) {
	switch t := value.Type(); {
	case value.IsNull():
		return w
	case t == referenceType:
		b := value.EncapsulatedValue().(*Block)
		if w.text = b.Address(); declaredSettings[b.Kind] == nil && b.Kind != moduleKind {
			w.text = b.Kind + "." + w.text
		}
	case t == cty.String:
		w.text = strconv.Quote(value.AsString())
	case t == cty.Bool:
		w.text = strconv.FormatBool(value.True())
	case t == cty.Number:
		f, _ := value.AsBigFloat().Float64() // as a plugin gets it
		w.text, w.number = strconv.FormatFloat(f, 'f', -1, 64), big.NewFloat(f)
	case t.IsCapsuleType():
		w.text = "a condition"
	case t.IsObjectType() && t.HasAttribute(wholeModule):
		return writtenOf(value.GetAttr(wholeModule))
	case t.IsMapType() || t.IsObjectType():
		members := value.AsValueMap()
		w.items = []string{}
		for _, name := range slices.Sorted(maps.Keys(members)) {
			w.items = append(w.items, name+" = "+writtenOf(members[name]).text)
		}
		return written{text: "{" + strings.Join(w.items, ", ") + "}", items: w.items}
	case value.CanIterateElements():
		w.items = []string{}
		for _, item := range value.Elements() {
			w.items = append(w.items, writtenOf(item).text)
		}
		return written{text: "[" + strings.Join(w.items, ", ") + "]", items: w.items}
	}
	w.items = []string{w.text}
	return w
}
