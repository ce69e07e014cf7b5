package pipeline

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/hcl/v2"

	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/fileio"
)

var gateSettings = []*host.Setting{
	{Name: "clean", Type: "bool"},
	{Name: "protect", Type: "list(string)"},
	{Name: "accept_uncommitted", Type: "list(string)"},
}

func (p *Pipeline) loadGate(blocks hcl.Blocks) hcl.Diagnostics {
	if len(blocks) == 0 {
		return nil
	}
	if len(blocks) > 1 {
		return errorAt(blocks[1].DefRange, "Duplicate block", "There is already a gate on line %d.", blocks[0].DefRange.Start.Line)
	}
	b := &Block{Kind: model.GateID, syntax: blocks[0], module: p.root, scope: p.root.scope}
	attributes, diags := b.attributes(gateSettings)
	if diags.HasErrors() {
		return diags
	}
	values, diags := p.decodeAll(b, gateSettings, attributes)
	if diags.HasErrors() {
		return diags
	}
	p.Gate = new(model.Gate)
	unusable := func(pattern string) bool {
		return pattern == "" || filepath.IsAbs(pattern) || !doublestar.ValidatePattern(pattern)
	}
	if err := recode(values, p.Gate); err != nil || slices.ContainsFunc(p.Gate.Protect, unusable) {
		return b.Fault("protect", "Invalid setting", `"protect" lists files, folders and globs, starting from the pipeline's folder.`)
	}
	if slices.ContainsFunc(p.Gate.AcceptUncommitted, func(pattern string) bool { return pattern == "" || !doublestar.ValidatePattern(pattern) }) {
		return b.Fault("accept_uncommitted", "Invalid setting", `"accept_uncommitted" lists files, folders and globs.`)
	}
	return nil
}

// AcceptsUncommitted reports whether the gate lets a file be evidence though it is in no commit.
func (p *Pipeline) AcceptsUncommitted(f File) bool {
	return p.Gate != nil && ignoring(p.Dir, p.Gate.AcceptUncommitted)(f)
}

// RulePatterns returns the patterns of all that the rules are made of: the
// pipeline, its modules and lock, the files that its policy pins, and its plugins' code.
func (plan *Plan) RulePatterns() []string {
	patterns := append([]string{filepath.Base(plan.Path)}, plan.pinned...)
	patterns = slices.AppendSeq(patterns, maps.Keys(plan.written))
	for _, plugin := range plan.Plugins {
		patterns = append(patterns, plugin.code...)
	}
	return slices.Compact(slices.Sorted(slices.Values(patterns)))
}

// RuleFiles returns the files that the RulePatterns match now.
func (plan *Plan) RuleFiles() (files []File) {
	for _, pattern := range plan.RulePatterns() {
		// A pattern that matches nothing any more shows by its files' absence.
		matches, _ := Expand(plan.Dir, []string{pattern})
		files = append(files, slices.DeleteFunc(matches, func(f File) bool {
			return !fileio.IsRegular(f.Path) // such as a pipeline that comes down a pipe
		})...)
	}
	return files
}

// Covering returns a test for whether a change at a path, which need not exist
// and whose folders' links are resolved, could change what some patterns match.
func (p *Pipeline) Covering(patterns []string) func(path string) bool {
	type start struct{ base, glob string }
	var starts []start
	links := map[string]bool{}
	for _, pattern := range patterns {
		base, glob := splitGlob(RealPath(p.Dir), pattern)
		starts = append(starts, start{base, glob}, start{RealPath(base), glob})
		for _, step := range Route(base) {
			links[step] = true
		}
	}
	return func(path string) bool {
		return links[path] || slices.ContainsFunc(starts, func(s start) bool {
			if within := path + string(filepath.Separator); strings.HasPrefix(s.base, within) {
				return true // a link or a submodule on the way there
			}
			return matchesBelow(s.base, s.glob, path)
		})
	}
}

// Route returns each link on the way to an absolute path, and then where they lead, which need not exist.
func Route(path string) (steps []string) {
	const mostLinks = 255
	top := func(path string) string { return filepath.VolumeName(path) + string(filepath.Separator) }
	names := func(path string) []string {
		return strings.Split(filepath.ToSlash(path[len(filepath.VolumeName(path)):]), "/")
	}
	at, rest := top(path), names(path)
	for len(rest) > 0 && len(steps) < mostLinks {
		at, rest = filepath.Join(at, rest[0]), rest[1:]
		if target, err := os.Readlink(at); err == nil {
			steps, at, rest = append(steps, at), filepath.Dir(at), append(names(target), rest...)
			if filepath.IsAbs(target) {
				at = top(target)
			}
		}
	}
	return append(steps, at)
}

// IsClutter reports whether a path with forward slashes is among what tools leave in folders.
func IsClutter(path string) bool { return slices.ContainsFunc(strings.Split(path, "/"), isClutter) }

// PluginCode returns the digests of an outside plugin's code, as the policy would pin them.
func (p *Pipeline) PluginCode(name string) ([]model.Source, error) {
	return (&Plan{Pipeline: p}).pinCode(p.Plugins[name].code)
}
