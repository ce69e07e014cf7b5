package pipeline

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/recorders"
)

var recorderSettings = []*host.Setting{
	{Name: "path", Type: "string", Required: true},
	{Name: "sha256", Type: "string", Required: true},
}

func (p *Pipeline) loadRecorders(blocks hcl.Blocks) hcl.Diagnostics {
	for _, syntax := range blocks {
		b := &Block{Kind: "recorder", syntax: syntax, module: p.root, scope: p.root.scope}
		attributes, diags := b.attributes(recorderSettings)
		if diags.HasErrors() {
			return diags
		}
		values, diags := p.decodeAll(b, recorderSettings, attributes)
		if diags.HasErrors() {
			return diags
		}
		var pin model.Source
		if err := recode(values, &pin); err != nil || !hexDigest().MatchString(pin.SHA256) {
			return b.Fault("sha256", "Invalid setting", "\"sha256\" is 64 hexadecimal digits; `evpipe recorder write` makes the whole block.")
		}
		if _, err := recorders.At(pin.Path); err != nil || filepath.IsAbs(pin.Path) {
			return b.Fault("path", "Invalid setting", `"path" names a .dart, .go, .java, .py or .ts file, starting from the pipeline's folder.`)
		}
		p.Recorders[syntax.Labels[0]] = model.Source{Path: filepath.ToSlash(filepath.Clean(pin.Path)), SHA256: strings.ToLower(pin.SHA256)}
	}
	return nil
}

// RecorderPins returns the pins in order of path.
func (p *Pipeline) RecorderPins() []model.Source {
	return slices.SortedFunc(maps.Values(p.Recorders), func(a, b model.Source) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.SHA256, b.SHA256))
	})
}

// pinRecorders makes the recorders part of the rules, so that the gate protects them.
func (plan *Plan) pinRecorders() {
	plan.Policy.Recorders = plan.RecorderPins()
	for _, pin := range plan.Policy.Recorders {
		plan.pinned, plan.inputs = append(plan.pinned, pin.Path), append(plan.inputs, pin.Path)
	}
}

// DriftedRecorders names the copies that are missing or differ from their pins.
func (p *Pipeline) DriftedRecorders() (paths []string) {
	for _, pin := range p.RecorderPins() {
		if !recorders.Matches(absolute(p.Dir, pin.Path), pin.SHA256) {
			paths = append(paths, pin.Path)
		}
	}
	return paths
}

// Repinned returns the pipeline file's text with each recorder pinned to this
// evpipe's version, and all else as it was.
func (p *Pipeline) Repinned() ([]byte, error) {
	text, err := os.ReadFile(p.Path)
	if err != nil {
		return nil, err
	}
	file, diags := hclsyntax.ParseConfig(text, p.Path, hcl.InitialPos)
	if diags.HasErrors() {
		return nil, p.Error(diags)
	}
	for _, block := range slices.Backward(file.Body.(*hclsyntax.Body).Blocks) {
		if block.Type != "recorder" {
			continue
		}
		pin := p.Recorders[block.Labels[0]]
		if r, err := recorders.At(pin.Path); err == nil && r.SHA256() != pin.SHA256 {
			old := block.Body.Attributes["sha256"].Expr.Range()
			text = slices.Replace(text, old.Start.Byte, old.End.Byte, []byte(`"`+r.SHA256()+`"`)...)
		}
	}
	return text, nil
}
