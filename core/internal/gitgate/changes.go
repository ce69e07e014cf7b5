package gitgate

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/store"
	"github.com/evpipe/evpipe/core/model"
)

// Changes says in words how the protected files differ from the base.
func (g *Gate) Changes() []model.RuleChange { return g.changes }

// describeChanges compares two commits, or one with the working tree if after is "". The gate fails on any difference
// whatever is said here, so a version that git cannot give is no error.
func (g *Gate) describeChanges(differing []string, before, after string) {
	if len(differing) == 0 {
		return
	}
	var now pipeline.Tree
	if after != "" {
		now = commitTree{g, after}
	}
	changes, compared := g.plan.Changes(commitTree{g, before}, now)
	pipelineName, described := g.nameOf(filepath.Base(g.plan.Path)), map[string]bool{}
	for _, name := range compared {
		described[g.nameOf(name)] = name != g.plan.LockName() || len(changes) > 0
	}
	for _, commit := range []string{before, after} {
		if _, err := g.repo.File(g.Ctx, commit, pipelineName, pipeline.MaxFileSize); commit != "" && err != nil {
			changes, described = nil, nil
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(differing))) {
		message := "the file differs"
		if baseline := g.baselineAt(name); baseline != "" {
			message = "the baseline " + baseline + " differs, which changes what the candidate is compared with"
		} else if described[name] {
			continue
		} else if name == pipelineName {
			message = "the file is new, gone or too large, so its rules were not compared"
		}
		changes = append(changes, model.RuleChange{Effect: model.Changed, About: name, Message: message})
	}
	model.SortChanges(changes)
	g.changes = changes
}

// nameOf returns the repository's name for a path that starts at the pipeline's folder.
func (g *Gate) nameOf(path string) string {
	name, _ := g.repo.Name(pipeline.RealPath(filepath.Join(g.plan.Dir, path))) // git has no file of a name outside
	return name
}

// A commitTree is the project's files as a commit has them.
type commitTree struct {
	gate   *Gate
	commit string
}

func (t commitTree) List(folder string) ([]string, error) {
	name := strings.TrimSuffix(t.gate.nameOf(folder)+"/", "./")
	return t.gate.repo.list(t.gate.Ctx, "ls-tree", "-z", "--name-only", t.commit+":"+name)
}

func (t commitTree) Read(name string) ([]byte, error) {
	return t.gate.repo.File(t.gate.Ctx, t.commit, t.gate.nameOf(name), pipeline.MaxFileSize)
}

// baselineAt returns the name of the baseline that the pipeline reads at a path of the repository, or "".
func (g *Gate) baselineAt(path string) string {
	for _, block := range g.plan.Policy.Importers {
		if name := block.BaselineName(); name != "" && g.repo.Path(path) == store.Of(pipeline.RealPath(g.plan.Dir)).Baseline(name) {
			return name
		}
	}
	return ""
}
