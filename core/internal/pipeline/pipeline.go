// Package pipeline turns an HCL file into a checked plan. Load reads what
// needs no plugin; Plan decodes each block by its plugin's spec.
package pipeline

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/evpipe/evpipe/core/expr"
	"github.com/evpipe/evpipe/core/internal/fetch"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/fileio"
	"github.com/evpipe/evpipe/core/x/lazy"
)

// DefaultFile is the pipeline that commands use when given none.
const DefaultFile = "pipeline.hcl"

// MaxFileSize is the limit on a pipeline file. HCL's parser can take some hundred times as much.
const MaxFileSize = 1 << 20

// A Pipeline is a parsed file with its variables resolved.
type Pipeline struct {
	// Path is the file as the user named it. Dir is its folder, absolute; the pipeline's paths start there.
	Path, Dir string
	// Plugins are the outside plugins, by name.
	Plugins map[string]*Plugin
	// Blocks are the importers, checkers and exporters in the file's order, with for_each expanded.
	Blocks []*Block
	// Gate is nil unless the pipeline has a gate block.
	Gate *model.Gate
	// Recorders are the pins of the recorder blocks, by name.
	Recorders map[string]model.Source
	// Credentials are the variables in pass_env that are named like a key or a password. Plan sets them.
	Credentials map[string]string
	// StandardInput returns the file for that path. It must be set before an importer runs.
	StandardInput func() (File, error)

	byAddress map[[2]string]*Block // Blocks, by kind and address
	declared  []*Block             // those that have no plugin
	root      *module
	modules   []*module // each use of each, callers first
	file      *hcl.File
	files     map[string]*hcl.File // all that were parsed, by the name that messages give
	secrets   []string

	tree Tree
	// written has the names and patterns of the files beside the pipeline's that its rules are written in.
	written map[string]bool
	// obtain finds a git source for the block of some name. packages has those found, by source.
	obtain   func(source fetch.Source, name string) (fetch.Package, error)
	packages map[string]fetch.Package
	// tolerant goes on after a fault, and leaves unknown what depends on it.
	tolerant bool

	// These are for a module's folder that is loaded with no caller.
	vars     map[string]string
	standIns []string // the variables that were taken for importers
}

var fileSchema = &hcl.BodySchema{Blocks: append(declaredSchemas(), []hcl.BlockHeaderSchema{
	{Type: "variable", LabelNames: []string{"name"}},
	{Type: "locals"},
	{Type: moduleKind, LabelNames: []string{"name"}},
	{Type: model.GateID},
	{Type: "recorder", LabelNames: []string{"name"}},
	testHeader,
	{Type: "plugin", LabelNames: []string{"name"}},
	{Type: host.Importer, LabelNames: []string{"type", "name"}},
	{Type: host.Checker, LabelNames: []string{"type", "name"}},
	{Type: host.Exporter, LabelNames: []string{"type", "name"}},
}...)}

// Load reads a pipeline file. vars gives variables their values, as text.
func Load(path string, vars map[string]string) (*Pipeline, error) {
	p, err := open(path, false)
	if err != nil {
		return nil, err
	}
	return p, p.loadAll(vars)
}

func readSource(path string) ([]byte, error) {
	source, err := fileio.ReadLimited(path, MaxFileSize, "use for_each, or split the pipeline")
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("there is no pipeline file %s; `evpipe init` writes one for your results, and -f FILE names another", path)
	}
	return source, err
}

// Parse is Load for text that is already in memory.
func Parse(path string, source []byte, vars map[string]string) (*Pipeline, error) {
	p, err := openText(path, source)
	if err != nil {
		return nil, err
	}
	return p, p.loadAll(vars)
}

func openText(path string, source []byte) (*Pipeline, error) {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	p := newPipeline(path, dir)
	if err := p.parse(source); err != nil {
		return nil, err
	}
	content, diags := p.file.Body.Content(fileSchema)
	p.root.blocks = content.Blocks
	return p, p.Error(append(diags, checkLabels(content.Blocks)...))
}

func (p *Pipeline) loadAll(vars map[string]string) error {
	diags := p.load(p.root, func() hcl.Diagnostics { return p.loadVariables(vars) })
	if !diags.HasErrors() {
		diags = p.index()
	}
	return p.Error(diags)
}

// load adds the blocks of the pipeline file or of a module.
func (p *Pipeline) load(m *module, loadVariables func() hcl.Diagnostics) (diags hcl.Diagnostics) {
	blocks := m.blocks.ByType()
	// Each step can refer to what the earlier ones defined.
	for _, step := range []func() hcl.Diagnostics{
		loadVariables,
		func() hcl.Diagnostics { return p.loadDeclared(m, blocks) },
		func() hcl.Diagnostics { return p.loadBlocks(m, host.Importer, blocks[host.Importer]) },
		func() hcl.Diagnostics { return p.loadInOrder(m, blocks) },
		func() hcl.Diagnostics { return p.validateVariables(m, true) },
		func() hcl.Diagnostics { return p.loadGate(blocks[model.GateID]) },
		func() hcl.Diagnostics { return p.loadRecorders(blocks["recorder"]) },
		func() hcl.Diagnostics { return p.loadPlugins(m, blocks["plugin"]) },
		func() hcl.Diagnostics { return p.loadBlocks(m, host.Exporter, blocks[host.Exporter]) },
	} {
		if diags = append(diags, step()...); diags.HasErrors() && !p.tolerant {
			break
		}
	}
	return diags
}

// index puts the loaded blocks in order, and checks what only all of them together show.
func (p *Pipeline) index() (diags hcl.Diagnostics) {
	slices.SortFunc(p.declared, func(a, b *Block) int { return cmp.Compare(a.Address(), b.Address()) })
	kinds := []string{host.Importer, host.Checker, host.Exporter}
	slices.SortStableFunc(p.Blocks, func(a, b *Block) int {
		return cmp.Or(slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind), cmp.Compare(a.module.name, b.module.name), compareRanges(a.syntax.DefRange, b.syntax.DefRange))
	})
	p.byAddress = make(map[[2]string]*Block, len(p.Blocks))
	for _, b := range p.Blocks {
		p.byAddress[[2]string{b.Kind, b.Address()}] = b
		diags = append(diags, p.checkPluginOwner(b)...)
	}
	return diags
}

func compareRanges(a, b hcl.Range) int {
	return cmp.Or(cmp.Compare(a.Filename, b.Filename), a.Start.Byte-b.Start.Byte)
}

func newPipeline(path, dir string) *Pipeline {
	p := &Pipeline{
		Path: path, Dir: dir, Plugins: map[string]*Plugin{}, Credentials: map[string]string{}, Recorders: map[string]model.Source{},
		root: &module{place: place{dir: "."}, mayRun: true}, files: map[string]*hcl.File{},
		tree: folderTree(dir), written: map[string]bool{}, packages: map[string]fetch.Package{},
	}
	p.obtain = p.fromLock
	p.newScope(p.root)
	return p
}

// plainText evens out line endings, which would otherwise reach the policy.
func plainText(text []byte) []byte {
	return bytes.ReplaceAll(bytes.TrimPrefix(text, []byte("\uFEFF")), []byte("\r\n"), []byte("\n"))
}

func (p *Pipeline) parse(source []byte) error {
	diags := p.parseFile(p.Path, source)
	p.file = p.files[p.Path]
	return p.Error(diags)
}

func (p *Pipeline) parseFile(name string, source []byte) hcl.Diagnostics {
	source = plainText(source)
	p.files[name] = &hcl.File{Bytes: source} // for an error's snippet
	diags := expr.CheckSyntax(source, name)
	if diags.HasErrors() {
		return diags
	}
	file, diags := hclsyntax.ParseConfig(source, name, hcl.InitialPos)
	if !diags.HasErrors() {
		p.files[name] = file
	}
	for _, d := range diags {
		if d.Subject != nil && string(d.Subject.SliceBytes(source)) == "=" {
			d.Detail += " To compare two values, write == and not =."
		}
	}
	return diags
}

// Format returns a pipeline file's text, and that text in the standard layout.
func Format(path string) (source, formatted []byte, err error) {
	if source, err = readSource(path); err != nil {
		return nil, nil, err
	}
	if err := newPipeline(path, "").parse(source); err != nil {
		return nil, nil, err
	}
	return source, hclwrite.Format(source), nil
}

var validName = lazy.Regexp(`^[\pL_][\pL\pN_-]*$`)

func checkLabels(blocks hcl.Blocks) (diags hcl.Diagnostics) {
	seen := map[string]*hcl.Block{}
	for _, block := range blocks {
		for i, label := range block.Labels {
			if !validName().MatchString(label) {
				diags = append(diags, errorAt(block.LabelRanges[i], "Invalid name",
					"A name starts with a letter, and has only letters, digits, _ and -.")...)
			}
		}
		address := strings.Join(append([]string{block.Type}, block.Labels...), ".")
		if first := seen[address]; first != nil && len(block.Labels) > 0 {
			diags = append(diags, errorAt(block.DefRange, "Duplicate block",
				"%s is already declared %s. Rename one of them.", address, whereFrom(first.DefRange, block.DefRange))...)
		}
		seen[address] = block
	}
	return diags
}
