package pipeline

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/evpipe/evpipe/core/expr"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/store"
	"github.com/evpipe/evpipe/core/x/fileio"
	"github.com/evpipe/evpipe/core/x/lazy"
)

// An Outline is what can be told of a pipeline's files with no plugin, and despite faults in it or its variables.
type Outline struct {
	// Exports are the absolute paths of its exporters.
	Exports []string

	dir string
	// inputs has all text in its other settings, as any of that may be a path, and bundles those of the importers
	// that can read a bundle. words are those that count only as the path of one file, as in a command.
	inputs, bundles, words []string
}

var (
	blockStart = lazy.Regexp(`(?m)^[ \t]*(\w+[ \t]+"[^"\n]*"[ \t]*["{]|(locals|gate)[ \t]*\{)`)
	quoted     = lazy.Regexp(`"([^"\n]+)"`)
)

// ReadOutline outlines a pipeline file. One that cannot be read has no files.
func ReadOutline(path string, vars map[string]string) *Outline {
	dir, _ := filepath.Abs(filepath.Dir(path)) // without it the paths stay relative
	o := &Outline{dir: dir}
	if !fileio.IsRegular(path) {
		return o
	}
	source, _ := readSource(path)
	p := newPipeline(path, dir)
	body, faulty := p.soundPart(source)
	content, _, _ := body.PartialContent(fileSchema)
	blocks := content.Blocks
	p.root.blocks, p.tolerant = blocks, true
	for _, match := range quoted().FindAllSubmatch(faulty, -1) {
		o.inputs = append(o.inputs, string(match[1]))
	}
	if slices.Contains(o.inputs, "bundle") {
		o.bundles = slices.Concat(o.inputs, slices.Collect(maps.Values(vars)))
	}
	// A value with a fault stays unknown, and the rest can be used.
	_ = p.loadVariables(vars)
	_ = p.loadBlocks(p.root, host.Importer, blocks.OfType(host.Importer))
	_ = p.loadInOrder(p.root, blocks.ByType())
	o.inputs = slices.AppendSeq(o.inputs, maps.Keys(p.written))
	for _, block := range body.Blocks { // also those with a wrong type or too few labels
		o.add(p, block, vars)
	}
	return o
}

// soundPart returns the blocks that can be parsed, and the text of the others. After a fault each block is
// parsed alone, so that a missing brace hides no other.
func (p *Pipeline) soundPart(source []byte) (sound *hclsyntax.Body, faulty []byte) {
	sound = new(hclsyntax.Body)
	pieces := [][]byte{source}
	if p.parse(source) != nil {
		pieces = nil
		for _, at := range slices.Backward(blockStart().FindAllIndex(source, -1)) {
			pieces, source = append(pieces, source[at[0]:]), source[:at[0]]
		}
	}
	for _, piece := range pieces {
		var body hcl.Body
		if p.parse(piece) == nil {
			body = p.file.Body
		} else if body = salvage(piece); body == nil || !exporterStart().Match(piece) {
			faulty = append(faulty, piece...)
		}
		if body != nil {
			sound.Blocks = append(sound.Blocks, body.(*hclsyntax.Body).Blocks...)
		}
	}
	return sound, faulty
}

var (
	exporterStart = lazy.Regexp(`^\s*exporter\s`)
	keyLine       = lazy.Regexp(`^([^{\n]*\{)(?s:.*?)\b((?:path|default)[ \t]*=[ \t]*(?:"[^"\n]*"|[\w.]+))`)
)

// salvage returns a faulty block with only its path or its default, or nil.
func salvage(piece []byte) hcl.Body {
	match := keyLine().FindSubmatch(piece)
	if match == nil {
		return nil
	}
	p := newPipeline("", "")
	if p.parse(slices.Concat(match[1], []byte("\n"), match[2], []byte("\n}\n"))) != nil {
		return nil
	}
	return p.file.Body
}

func (o *Outline) add(p *Pipeline, block *hclsyntax.Block, vars map[string]string) {
	if block.Type == "variable" || block.Type == "locals" || block.Type == "gate" || block.Type == testHeader.Type {
		return
	}
	for name, attribute := range block.Body.Attributes {
		texts, known := p.textsOf(attribute.Expr)
		if !known && name == "path" && block.Type == host.Importer {
			texts = slices.AppendSeq(texts, maps.Values(vars)) // a misspelt --var may hold it
		}
		switch {
		case block.Type == host.Exporter && name == "path":
			if known && len(texts) == 1 {
				o.Exports = append(o.Exports, absolute(o.dir, texts[0]))
			}
		case name == "command" || name == "env" || name == "files":
			o.words = append(o.words, texts...)
		case block.Type == host.Importer && name == IgnoreFiles:
		case slices.Contains(block.Labels, "bundle"):
			o.inputs, o.bundles = append(o.inputs, texts...), append(o.bundles, texts...)
		default:
			o.inputs = append(o.inputs, texts...)
		}
	}
}

// textsOf returns the strings in an expression's value, and whether that value is all there.
func (p *Pipeline) textsOf(e hcl.Expression) (texts []string, known bool) {
	value, diags := expr.Evaluate(e, p.root.scope)
	if value == cty.NilVal {
		return nil, false
	}
	return textsIn(value), !diags.HasErrors() && value.IsWhollyKnown()
}

// Names reports whether a setting other than an exporter's path is the path of this very file.
func (o *Outline) Names(path string) bool {
	return namesFile(o.dir, slices.Concat(o.inputs, o.words), path)
}

// MayRead reports whether the pipeline could take an absolute path for an input.
func (o *Outline) MayRead(path string) bool { return o.matches(o.inputs, path) }

// MayReadBundle is MayRead for a path that holds a bundle.
func (o *Outline) MayReadBundle(path string) bool {
	isBaseline := func(name string) bool { return SameFile(absolute(o.dir, store.BaselineFile(name)), path) }
	return o.matches(o.bundles, path) || slices.ContainsFunc(o.bundles, isBaseline)
}

func (o *Outline) matches(patterns []string, path string) bool {
	return o.Names(path) || slices.ContainsFunc(patterns, func(pattern string) bool { return reads(o.dir, pattern, path) })
}

func namesFile(dir string, texts []string, path string) bool {
	return fileio.IsRegular(path) && slices.ContainsFunc(texts, func(text string) bool { return SameFile(absolute(dir, text), path) })
}

// holdsPipeline goes by content too, as -f takes a file of any name.
func holdsPipeline(path string) bool {
	if !fileio.IsRegular(path) {
		return false
	}
	source, _ := readSource(path) // what is too large is no pipeline
	p := newPipeline("", "")
	return fileio.Ext(path) == ".hcl" || blockStart().Match(source) && p.parse(source) == nil
}
