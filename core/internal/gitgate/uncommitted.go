package gitgate

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/importing"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/model"
)

// uncommitted names the files that were read as the commit's evidence, and that nothing ties to it. Git shows no
// change to such a file, so one that an earlier commit left behind would pass in a clean tree.
func (g *Gate) uncommitted(parts []*importing.Part) (names []string) {
	var shown func(path string) bool
	for _, part := range parts {
		block := g.plan.Block(host.Importer, part.Block.Address())
		if part.Failure != nil || part.Block.IsDerived() || block.Spec.RunsCode || g.isBaseline(part.Block.Address()) {
			continue
		}
		if shown == nil {
			shown = g.shownByGit()
		}
		for _, f := range g.filesRead(block, part.Evidence.Runs) {
			if !shown(pipeline.RealPath(f.Path)) && !g.plan.AcceptsUncommitted(f) && !g.plan.Vouches(f) && !g.isFromEarlierStage(f) {
				names = append(names, f.Name)
			}
		}
	}
	return names
}

// isBaseline reports whether the rules only measure other evidence against an importer's, and decide nothing on it.
func (g *Gate) isBaseline(address string) bool {
	var candidates, baselines []string
	for _, block := range g.plan.Policy.Checkers {
		candidates, baselines = append(candidates, block.Input...), append(baselines, block.Also...)
	}
	return slices.Contains(g.plan.Policy.WithInputs(baselines...), address) && !slices.Contains(g.plan.Policy.WithInputs(candidates...), address)
}

// filesRead returns the runs' sources. An importer passes over some files of a folder, and may read one beside a match.
func (g *Gate) filesRead(block *pipeline.Block, runs []*bundle.Run) (files []pipeline.File) {
	matches, _ := g.plan.Sources(block) // if they are gone, each is looked for by its name
	byName := map[string][]pipeline.File{}
	for _, f := range matches {
		byName[f.Name] = append(byName[f.Name], f)
	}
	seen := map[string]bool{}
	for _, run := range runs {
		for _, source := range run.Sources {
			name := source.Path
			if seen[name] {
				continue
			}
			if seen[name] = true; byName[name] == nil {
				files = append(files, pipeline.File{Name: name, Path: filepath.Join(g.plan.Dir, filepath.FromSlash(name))})
			}
			files = append(files, byName[name]...)
		}
	}
	return files
}

// shownByGit returns a test for whether the state of the tree accounts for a file. Only a gate block makes a demand
// of files outside the repository.
func (g *Gate) shownByGit() func(path string) bool {
	// A file system may open a file under another spelling than git's.
	fold := func(name string) string { return strings.ToLower(norm.NFC.String(name)) }
	known := map[string][]string{}
	for _, name := range slices.Concat(g.tree.Tracked, g.tree.Untracked) {
		known[fold(name)] = append(known[fold(name)], name)
	}
	return func(path string) bool {
		name, inside := g.repo.Name(path)
		if !inside {
			return g.plan.Gate == nil
		}
		return g.tree.Tracks(name) ||
			slices.ContainsFunc(known[fold(name)], func(other string) bool { return pipeline.SameFile(g.repo.Path(other), path) })
	}
}

// isFromEarlierStage reports whether a file is a bundle that is signed, or that a gate tied to this same commit.
func (g *Gate) isFromEarlierStage(f pipeline.File) bool {
	if !importing.StandsForBundle(f) {
		return false
	}
	b, err := bundle.Open(f.Path)
	if err != nil {
		return false
	}
	defer b.Close()
	made := b.Context.Provenance
	return len(b.Signers) > 0 || made.Commit == g.seen.Commit && made.Tree != model.ModifiedTree && len(made.Uncommitted) == 0
}
