package pipeline

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// tieSettings are what any importer block can have, beside its plugin's settings.
var tieSettings = []*host.Setting{blocksOf(System, false, System), blocksOf(Suite, false, Suite), blocksOf("evaluators", false, Evaluator)}

// ties reads which system, suite and evaluator blocks an importer names.
func (plan *Plan) ties(b *Block, attributes hcl.Attributes) (ties model.Ties, diags hcl.Diagnostics) {
	for _, s := range tieSettings {
		attribute, kind := attributes[s.Name], s.Roots[0]
		if attribute == nil {
			continue
		}
		value, more := plan.evaluate(attribute.Expr, b.scope)
		value, _ = value.UnmarkDeep()
		found, err := referencesIn(value, s.Roots)
		isPlugins := slices.ContainsFunc(b.Spec.Settings, func(own *host.Setting) bool { return own.Name == s.Name })
		switch {
		case isPlugins && (more.HasErrors() || err != nil), !more.HasErrors() && value.IsNull():
		case more.HasErrors():
			diags = append(diags, more...)
		case err != nil || kind != Evaluator && value.Type() != referenceType:
			diags = append(diags, b.Fault(s.Name, "Invalid setting", fmt.Sprintf("Here %q takes a reference such as %s.NAME, without quotes. Declare that block, with its version or files.", s.Name, kind))...)
		case slices.ContainsFunc(b.Spec.Settings, (*host.Setting).GetVerified):
			diags = append(diags, b.Fault(s.Name, "Invalid setting", "Runs from a bundle keep the versions that they were sealed with. Set this in the pipeline that makes the bundle.")...)
		case kind == System:
			ties.System = found[kind][0]
		case kind == Suite:
			ties.Suite = found[kind][0]
		default:
			ties.Evaluators = found[kind]
		}
	}
	return ties, diags
}

// A Version is a system, suite or evaluator block as the project has it now.
type Version struct {
	// Versioned has the block's label, or the digest of its files.
	model.Versioned
	Files []string `json:"files"`
	// Metrics are those that an evaluator says it gives.
	Metrics []string `json:"metrics"`
}

func (p *Pipeline) decodeVersion(b *Block) (v Version, diags hcl.Diagnostics) {
	if diags = p.decodeDeclared(b, &v); !diags.HasErrors() && (v.Version == "") == (len(v.Files) == 0) {
		diags = b.Fault("version", "Invalid "+b.Kind, `It takes either "version", a label that is not empty, or "files", whose digest is the version.`)
	}
	return v, diags
}

// Version returns the present version of a block of the kind System, Suite or
// Evaluator, or nil if there is no such block. It needs no Plan, and reads the block's files.
func (p *Pipeline) Version(kind, name string) (*Version, error) {
	i := slices.IndexFunc(p.declared, func(b *Block) bool { return b.Kind == kind && b.Name == name })
	if i < 0 {
		return nil, nil
	}
	v, diags := p.decodeVersion(p.declared[i])
	if diags.HasErrors() || len(v.Files) == 0 {
		return &v, p.Error(diags)
	}
	files, err := Expand(p.Dir, v.Files)
	// A sign-off must not lapse by being added to the project.
	files = slices.DeleteFunc(files, func(f File) bool { return filepath.Dir(f.Path) == p.SignoffFolder() })
	sources := make([]model.Source, len(files))
	for i := 0; i < len(files) && err == nil; i++ {
		sources[i].Path = files[i].Name
		sources[i].SHA256, err = fileio.Hash(files[i].Path)
	}
	if err != nil {
		return nil, fmt.Errorf("the files of %s.%s: %w", kind, name, err)
	}
	text, err := canon.Marshal(sources)
	v.Version = canon.Digest(text)
	return &v, err
}
