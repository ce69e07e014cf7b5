package gitgate

import (
	"path/filepath"
	"slices"

	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/store"
	"github.com/evpipe/evpipe/core/model"
)

// Changes says in words how the protected files differ from the base.
func (g *Gate) Changes() []model.RuleChange { return g.changes }

// describeChanges compares two commits, or one with the working tree if after is "". The gate fails on any difference
// whatever is said here, so a version that git cannot give is no error.
func (g *Gate) describeChanges(differing []string, before, after string) {
	pipelineName, _ := g.repo.Name(pipeline.RealPath(filepath.Join(g.plan.Dir, filepath.Base(g.plan.Path))))
	var files []model.RuleChange
	for _, name := range slices.Compact(slices.Sorted(slices.Values(differing))) {
		message := "the file differs"
		if baseline := g.baselineAt(name); baseline != "" {
			message = "the baseline " + baseline + " differs, which changes what the candidate is compared with"
		}
		if name == pipelineName {
			was, err := g.repo.File(g.Ctx, before, name, pipeline.MaxFileSize)
			now := g.plan.Text()
			if err == nil && after != "" {
				now, err = g.repo.File(g.Ctx, after, name, pipeline.MaxFileSize)
			}
			if err == nil {
				g.changes = g.plan.Changes(was, now)
				continue
			}
			message = "the file is new, gone or too large, so its rules were not compared"
		}
		files = append(files, model.RuleChange{Effect: model.Changed, About: name, Message: message})
	}
	g.changes = append(g.changes, files...)
	model.SortChanges(g.changes)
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
