package importing

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/ingest/shards"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// joiningImporters read all their files into one run, so there each file is a shard. The files of another importer's
// run, such as a summary and its samples, are together one shard.
var joiningImporters = []string{"ctrf", "junit", "langfuse", "otlp", "trace", "transcript", "witnessbox"}

// mergeShards replaces a part's evidence by that in which the runs of one system and suite are one, each from
// count shards. The settings are those that the importer was given.
func mergeShards(s *session.Session, p *Part, count int, settings []byte) error {
	joined := map[string]bool{}
	if slices.Contains(joiningImporters, p.Block.Type) && count > 1 {
		var given struct{ Path []pipeline.File }
		if err := json.Unmarshal(settings, &given); err != nil {
			return err
		}
		for _, f := range given.Path {
			joined[f.Name] = true
		}
	}
	groups := groupShards(p.Evidence.Runs)
	// An importer that knows no system tells its files apart by their names.
	isNamedOtherwise := func(run *bundle.Run) bool { return run.System.Name != fileio.Stem(fileOf(run)) }
	if !slices.ContainsFunc(p.Evidence.Runs, isNamedOtherwise) && len(groups[0]) != count {
		for _, run := range p.Evidence.Runs {
			run.System.Name = ""
		}
		groups = groupShards(p.Evidence.Runs)
	}
	file, err := os.Create(s.Host.TempPath(s.Host.Scratch()))
	if err != nil {
		return err
	}
	w := bundle.NewWriter(file)
	for _, group := range groups {
		err = cmp.Or(err, mergeGroup(w.NewRun(), group, count, joined))
	}
	if err := cmp.Or(err, errors.Join(w.Close(), file.Close())); err != nil {
		return err
	}
	p.Evidence.Close()
	p.Evidence, err = bundle.OpenEvidence(file.Name())
	return err
}

func fileOf(run *bundle.Run) string {
	if len(run.Sources) == 0 {
		return "a run"
	}
	return run.Sources[0].Path
}

func groupShards(runs []*bundle.Run) (groups [][]shards.Shard) {
	index := map[[2]string]int{}
	for _, run := range runs {
		key := [2]string{run.System.Name, run.Suite.Name}
		if _, seen := index[key]; !seen {
			index[key], groups = len(groups), append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], shards.Shard{Run: run, Name: fileOf(run)})
	}
	return groups
}

func mergeGroup(run *bundle.RunWriter, group []shards.Shard, count int, joined map[string]bool) error {
	defer run.Close()
	var names []string
	for _, shard := range group {
		names, run.Sources = append(names, shard.Name), append(run.Sources, shard.Sources...)
	}
	parts, remedy := len(group), ""
	if len(group) == 1 && len(joined) > 0 {
		names, parts = joinedFiles(run.Sources, joined)
		remedy = "; if a job writes several files, set expect_cases in place of shards"
	}
	if len(names) > count {
		return fmt.Errorf("%s give %d parts of one run, and shards says %d. Remove any that an earlier job left%s", model.List(names), len(names), count, remedy)
	}
	slices.SortFunc(run.Sources, func(a, b model.Source) int { return cmp.Compare(a.Path, b.Path) })
	run.Sources = slices.Compact(run.Sources)
	err := shards.Merge(run, group, false)
	if run.Basis = group[0].Basis; parts < count {
		run.MarkIncomplete(shards.Few.With(parts, count))
	}
	if _, ok := errors.AsType[*shards.OverlapError](err); ok {
		return fmt.Errorf("%w; if these are reruns, number their attempts apart or leave out shards", err)
	}
	return err
}

// joinedFiles names the sources that are shards, and counts them. A copy of one does not stand in for another.
func joinedFiles(sources []model.Source, joined map[string]bool) (names []string, distinct int) {
	contents := map[string]bool{}
	for _, source := range sources {
		if joined[source.Path] {
			names, contents[source.SHA256] = append(names, source.Path), true
		}
	}
	return names, len(contents)
}
