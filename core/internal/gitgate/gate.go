// Package gitgate ties a run to a git commit. It checks that the rules are the base branch's and do not change
// during the run, and takes in evidence that untrusted code made.
package gitgate

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/importing"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/rounds"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// A Gate records which commit and rules a run used. With no gate block and no gate option, it only
// watches the rules' files.
type Gate struct {
	*session.Session
	options api.GateOptions
	plan    *pipeline.Plan
	seen    *model.Provenance
	repo    *Repository // nil without a gate
	tree    *Tree       // as it was when the run began; nil if no importer is run under a gate

	watched []string          // protected files of the repository, beside the rules' own
	digests map[string]string // of every file watched, when the run began
	changes []model.RuleChange
	// outdated are the protected paths that the base has changed since untrusted evidence's commit left it.
	outdated []string
}

// SetPlan gives the gate the plan to watch. What the gate sees goes in that plan's provenance.
func (g *Gate) SetPlan(plan *pipeline.Plan) { g.plan, g.seen = plan, &plan.Context.Provenance }

// Gather gets the evidence for a plan, and notes all that the gate sees before and after.
func (g *Gate) Gather() ([]*importing.Part, error) {
	if g.options.Evidence != "" {
		return g.takeEvidence()
	}
	if g.plan.Gate != nil || g.options != (api.GateOptions{}) {
		if err := g.inspect(); err != nil {
			return nil, err
		}
	}
	g.digests = g.snapshot()
	parts, err := rounds.Import(g.Session, g.plan)
	g.watch()
	if g.tree != nil {
		g.seen.Uncommitted = firstPaths(g.uncommitted(parts))
	}
	return parts, err
}

// Pins says what the run has held its own bundle to. It saw no source file of
// untrusted evidence, and a program's output has none.
func (g *Gate) Pins() model.Pins {
	pins := model.Pins{Pipeline: true, Sources: g.options.Evidence == ""}
	imported := 0
	for _, block := range g.plan.Policy.Importers {
		if block.IsDerived() {
			continue
		}
		if imported++; pins.Sources && g.plan.Block(host.Importer, block.Address()).Spec.RunsCode {
			pins.Unsourced = append(pins.Unsourced, block.Address())
		}
	}
	if len(pins.Unsourced) > 0 && len(pins.Unsourced) == imported {
		pins.Sources, pins.Unsourced = false, nil
	}
	return pins
}

func (g *Gate) openRepository(dir string) (head string, err error) {
	if g.repo, err = findRepository(g.Ctx, dir); err != nil {
		return "", fmt.Errorf("the gate needs the pipeline to be in a git repository; if it is in none, run `git init` and commit it (%w)", err)
	}
	if head, err = g.repo.Commit(g.Ctx, "HEAD"); err != nil {
		return "", errors.New("the gate needs a commit, and this repository has none yet; make one")
	}
	return head, nil
}

func (g *Gate) resolve(flag, revision string) (string, error) {
	id, err := g.repo.Commit(g.Ctx, revision)
	if err != nil {
		return "", fmt.Errorf("%s %s is not a commit of this repository; check the name with `git branch -a`, or fetch it first", flag, revision)
	}
	return id, nil
}

// inspect records the commit, the state of the tree, and how it differs from the base.
func (g *Gate) inspect() (err error) {
	if g.seen.Commit, err = g.openRepository(g.plan.Dir); err != nil {
		return err
	}
	if want := g.options.Commit; want != "" && !strings.EqualFold(want, g.seen.Commit) {
		return fmt.Errorf("--commit is %s, and the working tree is at %s", want, g.seen.Commit)
	}
	tree, err := g.repo.Tree(g.Ctx)
	if err != nil {
		return err
	}
	g.describeTree(tree)
	g.tree, g.watched = tree, g.protected(tree.Tracked)
	if g.options.Base != "" {
		if g.seen.Base, err = g.resolve("--base", g.options.Base); err != nil {
			return err
		}
		differing, err := g.differingFromBase(tree)
		g.describeChanges(differing, g.seen.Base, "")
		if g.seen.Differing = firstPaths(differing); err != nil || len(differing) > 0 {
			return err
		}
	}
	return g.checkProtect()
}

func (g *Gate) describeTree(tree *Tree) {
	var unclean []string
	add := func(state model.Tree, paths []string, what string) {
		for _, name := range paths {
			g.seen.Tree, unclean = state, append(unclean, name+what)
		}
	}
	g.seen.Tree = model.CleanTree
	add(model.UntrackedTree, tree.Untracked, " is not tracked")
	add(model.ModifiedTree, tree.Modified, " is modified")
	add(model.ModifiedTree, tree.Hidden, " is marked skip-worktree or assume-unchanged, which hides changes")
	if g.plan.Gate != nil && g.plan.Gate.Clean {
		g.seen.Unclean = firstPaths(unclean)
	}
}

func (g *Gate) protectList() []string {
	if g.plan.Gate == nil {
		return nil
	}
	return g.plan.Gate.Protect
}

// protected returns those of the repository's paths that are protected.
func (g *Gate) protected(names []string) []string {
	covers := g.plan.Covering(slices.Concat(g.plan.RulePatterns(), g.protectList()))
	targets := map[string]bool{} // a link among the rules' files can lead anywhere
	for _, f := range g.plan.RuleFiles() {
		for _, step := range append(pipeline.Route(f.Path), pipeline.RealPath(f.Path)) {
			targets[step] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		path := g.repo.Path(name)
		return !covers(path) && !targets[path] && !g.runsTheGate(name)
	})
}

// runsTheGate reports whether a path of the repository is a workflow that init writes, or the file that includes
// GitLab's and can replace its jobs. They are protected whatever the pipeline says, as it may be older than they are.
func (g *Gate) runsTheGate(name string) bool {
	const gitlabJobs = ".gitlab/evpipe.yml"
	onGitHub, _ := path.Match(".github/workflows/evpipe*.yml", name) // the pattern is sound
	return onGitHub || name == gitlabJobs || name == ".gitlab-ci.yml" && fileio.IsRegular(g.repo.Path(gitlabJobs))
}

// differingFromBase lists the protected paths that differ from the base, in HEAD or in the working tree.
func (g *Gate) differingFromBase(tree *Tree) ([]string, error) {
	committed, err := g.repo.Differences(g.Ctx, g.seen.Base, "HEAD")
	untracked := slices.DeleteFunc(slices.Clone(tree.Untracked), pipeline.IsClutter)
	differing := g.protected(slices.Concat(committed, tree.Modified, tree.Hidden, untracked))
	// A file that git ignores is in no commit, and may still be a rule.
	for _, f := range g.plan.RuleFiles() {
		switch name, inside := g.repo.Name(pipeline.RealPath(f.Path)); {
		case g.plan.Vouches(f):
		case inside && !tree.Tracks(name):
			differing = append(differing, name)
		case !inside && strings.EqualFold(filepath.Ext(name), ".hcl") && f.Name != filepath.Base(g.plan.Path):
			// It is in a module that git does not watch.
			differing = append(differing, f.Name)
		}
	}
	if name, inside := g.repo.Name(pipeline.RealPath(filepath.Join(g.plan.Dir, filepath.Base(g.plan.Path)))); !inside {
		differing = append(differing, filepath.Base(name))
	}
	return differing, err
}

// checkProtect refuses a pattern that matches nothing, as a typo would protect nothing.
func (g *Gate) checkProtect() error {
	for _, pattern := range g.protectList() {
		if _, err := pipeline.Expand(g.plan.Dir, []string{pattern}); err != nil {
			return fmt.Errorf("the gate's protect: %w", err)
		}
	}
	return nil
}

func firstPaths(paths []string) []string {
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	paths = paths[:min(len(paths), model.MaxGatePaths)]
	for i, path := range paths {
		paths[i] = strings.ToValidUTF8(path, "?")
	}
	return paths
}

// snapshot returns the digest of each file that is watched, by its name from the pipeline's folder.
func (g *Gate) snapshot() map[string]string {
	files := g.plan.RuleFiles()
	for _, name := range g.watched {
		path := g.repo.Path(name)
		if fileio.IsRegular(path) {
			name, _ = filepath.Rel(pipeline.RealPath(g.plan.Dir), path) // both are in one repository
			files = append(files, pipeline.File{Name: filepath.ToSlash(name), Path: path})
		}
	}
	digests := map[string]string{}
	for _, f := range files {
		if _, done := digests[f.Name]; !done {
			digests[f.Name], _ = fileio.Hash(f.Path) // one that cannot be read has no digest, which is a change
		}
	}
	return digests
}

// watch notes what is not as it was when the run began.
func (g *Gate) watch() {
	g.seen.Drifted = firstPaths(append(g.seen.Drifted, g.plan.DriftedRecorders()...))
	now := g.snapshot()
	for _, name := range slices.Concat(slices.Collect(maps.Keys(g.digests)), slices.Collect(maps.Keys(now))) {
		if now[name] != g.digests[name] {
			g.seen.Changed = append(g.seen.Changed, name)
		}
	}
	if g.repo != nil && g.options.Evidence == "" {
		if head, _ := g.repo.Commit(g.Ctx, "HEAD"); head != g.seen.Commit {
			g.seen.Changed = append(g.seen.Changed, "HEAD")
		}
	}
	g.seen.Changed = firstPaths(g.seen.Changed)
}

// Recheck looks at the files once more, after the checkers. If any changed, it
// voids what project checkers decided, as the pinned code may not be what ran.
func (g *Gate) Recheck(checked []model.Decision) []model.Decision {
	if g.watch(); len(g.seen.Changed) == 0 {
		return checked
	}
	for _, block := range g.plan.Policy.Checkers {
		if block.IsProject() {
			void := model.Errored(model.Broke.With("its decisions are void, as the rules' files changed during the run"))
			void.Block = block.Address()
			checked = append(slices.DeleteFunc(checked, func(d model.Decision) bool { return d.Block == void.Block }), void)
		}
	}
	return checked
}
