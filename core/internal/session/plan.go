package session

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/model"
)

// AffectsVerdict reports whether a block is an importer or a checker.
func AffectsVerdict(b *pipeline.Block) bool { return b.Kind != host.Exporter }

// A Scope says how much of a pipeline a command needs.
type Scope struct {
	// Wants picks the blocks whose plugins are started; nil picks all.
	Wants func(*pipeline.Block) bool
	// PolicyOnly leaves out importers' paths, commands and environment.
	PolicyOnly bool
	// Tolerant lets a plugin fail to start, so that its blocks give error decisions.
	Tolerant bool
	// Stored says that the plan only serves to verify a bundle, which may be older than some built-in plugins.
	Stored bool
}

// Plan starts the plugins that a pipeline uses, all at once, and decodes and validates its blocks.
func (s *Session) Plan(p *pipeline.Pipeline, scope Scope) (*pipeline.Plan, error) {
	blocks := slices.DeleteFunc(slices.Clone(p.Blocks), func(b *pipeline.Block) bool { return scope.Wants != nil && !scope.Wants(b) })
	var starting sync.WaitGroup
	for _, b := range blocks {
		starting.Go(func() { _, _ = s.Plugin(b.Kind, b.Type) }) // the loop below takes the results in order
	}
	starting.Wait()

	var diags hcl.Diagnostics
	for _, b := range blocks {
		plugin, err := s.Plugin(b.Kind, b.Type)
		_, unknown := errors.AsType[*UnknownPluginError](err)
		switch {
		case err == nil:
			b.Spec = plugin.Spec
		case unknown:
			diags = append(diags, b.Fault("", "Unknown "+b.Kind, err.Error())...)
		case scope.Tolerant && s.Ctx.Err() == nil:
			b.AssumeSpec()
		default:
			return nil, err
		}
	}
	if diags = append(diags, s.checkPluginNames(blocks, scope)...); diags.HasErrors() {
		return nil, p.Error(diags)
	}
	p.StandardInput = s.StandardInput
	plan, err := p.Plan(scope.PolicyOnly)
	if err != nil {
		return nil, err
	}
	for _, b := range blocks {
		if scope.PolicyOnly && b.Kind == host.Importer && !b.TakesInput() {
			continue
		}
		diags = append(diags, s.checkReader(plan, b)...)
		more, err := s.validate(plan, b)
		if diags = append(diags, more...); err != nil && (!scope.Tolerant || s.Ctx.Err() != nil) {
			return nil, err
		}
	}
	return plan, p.Error(diags)
}

// checkReader refuses, before its program runs, a command importer whose format names no importer of files.
func (s *Session) checkReader(plan *pipeline.Plan, b *pipeline.Block) hcl.Diagnostics {
	format := plan.CommandOf(b).Format
	if format == "" {
		return nil
	}
	plugin, err := s.Plugin(host.Importer, format)
	if unknown, ok := errors.AsType[*UnknownPluginError](err); ok {
		return b.Fault("format", "Invalid setting", unknown.Error())
	}
	if err == nil && (plugin.Spec.RunsCode || format == model.DeriveImporter && s.DeclaredPlugins()[format] == nil || slices.ContainsFunc(plugin.Spec.Settings, (*host.Setting).GetVerified)) {
		return b.Fault("format", "Invalid setting", fmt.Sprintf("The %s importer reads no tool's results. Name the one for the tool that the program runs.", format))
	}
	return nil
}

// CheckFormats refuses, before any work, a plan with a checker or an exporter that is too old to read its bundle.
func (s *Session) CheckFormats(plan *pipeline.Plan, withExporters bool) error {
	var diags hcl.Diagnostics
	version, told := model.FormatOf(&plan.Policy), map[string]bool{}
	for _, b := range plan.Blocks {
		if told[b.Type] || b.Kind == host.Importer && !b.TakesInput() || b.Kind == host.Exporter && !withExporters {
			continue
		}
		plugin, err := s.Plugin(b.Kind, b.Type)
		if err != nil {
			continue // its blocks will say why it did not start
		}
		needed := version
		if b.Kind == host.Exporter { // only these read the context
			needed = max(version, model.FormatOf(&plan.Context))
		}
		if err := plugin.CheckFormat(needed); err != nil {
			told[b.Type] = true
			diags = append(diags, b.Fault("", "Plugin is too old", "The "+err.Error()+". A module, an advisory rule, a waiver with a bound or an importer with an input needs format 2.")...)
		}
	}
	return plan.Error(diags)
}

// laterBuiltins came after the first release. A pipeline may already have a plugin of such a name, which then counts.
// The name derive is not among them, since a verifier takes every such importer in a new bundle for the built-in one.
var laterBuiltins = []string{"script", "trajectory", "transcript"}

// checkPluginNames keeps an outside plugin from passing for a built-in one in a bundle.
func (s *Session) checkPluginNames(blocks []*pipeline.Block, scope Scope) (diags hcl.Diagnostics) {
	for _, b := range blocks {
		declared := s.DeclaredPlugins()[b.Type]
		if declared == nil || slices.Contains(laterBuiltins, b.Type) || scope.Stored && b.Type == model.DeriveImporter && !b.TakesInput() {
			continue
		}
		builtins, err := s.builtins()
		if err != nil || slices.ContainsFunc(builtins.Specs(), func(spec *host.Spec) bool { return spec.Name == b.Type }) {
			diags = append(diags, declared.Fault("", "Plugin name is taken", fmt.Sprintf("%q is a built-in plugin. Give yours another name.", b.Type))...)
		}
	}
	return diags
}

func (s *Session) validate(plan *pipeline.Plan, b *pipeline.Block) (hcl.Diagnostics, error) {
	plugin, err := s.Plugin(b.Kind, b.Type)
	if err != nil {
		return nil, err
	}
	settings, err := plan.PluginSettings(b, false)
	if err != nil {
		return nil, err
	}
	setting, problem, err := plugin.Validate(s.Ctx, b.Spec, plugin.OwnSettings(settings))
	switch {
	case err != nil || problem == "":
		return nil, err
	case setting == "":
		return b.Fault("", "Invalid "+b.Kind, problem), nil
	}
	return b.Fault(setting, "Invalid setting", setting+": "+problem), nil
}

// Open loads a pipeline, if one is given, and opens a session for it.
func (c *Config) Open(ctx context.Context, source *api.Source) (*Session, error) {
	if source == nil {
		return c.OpenProject(ctx, nil)
	}
	p, err := LoadPipeline(*source)
	if err != nil {
		return nil, err
	}
	return c.OpenProject(ctx, p)
}

// A program is a process, with those of its plugins that a pipeline can use.
type program struct {
	*Plugin
	Specs []*host.Spec
}

// Programs starts evpipe's own binary, and then each one that the project declares.
func (s *Session) Programs() ([]program, error) {
	builtins, err := s.builtins()
	if err != nil {
		return nil, err
	}
	programs := []program{{builtins, builtins.Specs()}}
	for _, name := range slices.Sorted(maps.Keys(s.DeclaredPlugins())) {
		p, err := s.Plugin("plugin", name)
		if err != nil {
			return nil, err
		}
		isOther := func(spec *host.Spec) bool { return spec.Name != name }
		programs = append(programs, program{p, slices.DeleteFunc(slices.Clone(p.Specs()), isOther)})
	}
	return programs, nil
}
