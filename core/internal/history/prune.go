package history

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/export/graph"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/signing"
	"github.com/evpipe/evpipe/core/internal/store"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// What Prune keeps unless it is told otherwise.
const (
	DefaultKeep = 100
	DefaultDays = 90
)

// A pruner knows the reasons to keep an old bundle.
type pruner struct {
	baselines map[string]string // a name, by digest
	signoffs  []model.Signoff
	pipelines map[string][]byte // the text of each .hcl file beside the store, by name
	read      map[string]bool   // the names of the files that kept bundles were made from
}

// Prune is engine.Prune.
func Prune(ctx context.Context, options api.PruneOptions) (*api.Pruned, error) {
	keep, days := *cmp.Or(options.Keep, new(DefaultKeep)), *cmp.Or(options.Days, new(DefaultDays))
	if keep < 1 || days < 0 {
		return nil, errors.New("--keep must be 1 or more, so that the latest run stays, and --days 0 or more")
	}
	from := store.Of(options.Project)
	entries, err := from.Entries()
	if err != nil {
		return nil, err
	}
	p, err := newPruner(from, cmp.Or(options.Project, "."))
	if err != nil {
		return nil, fmt.Errorf("nothing was removed, as it is not clear what must stay: %w", err)
	}
	report := &api.Pruned{DryRun: options.DryRun, Removed: []api.PrunedBundle{}, Spared: []api.PrunedBundle{}}
	var old []store.Entry
	seen := map[string]bool{}
	for _, entry := range slices.Backward(entries) {
		if err := ctx.Err(); err != nil {
			return nil, err
		} else if seen[entry.File] {
			continue
		}
		seen[entry.File] = true
		recent := len(seen) <= keep || time.Since(entry.Time).Hours()/24 < float64(days)
		if why := p.whyKeep(from, entry, recent); why != "" && !recent {
			report.Spared = append(report.Spared, describePruned(from, entry, why))
		} else if !recent {
			old = append(old, entry)
		}
	}
	old = p.spareSources(from, old, report)
	described := map[string]api.PrunedBundle{}
	for _, entry := range old {
		described[entry.File] = describePruned(from, entry, "")
	}
	if !options.DryRun && len(old) > 0 {
		old, err = from.Remove(old)
	}
	for _, entry := range old {
		report.Removed, report.Bytes = append(report.Removed, described[entry.File]), report.Bytes+described[entry.File].Bytes
	}
	report.Kept = len(seen) - len(old)
	return report, err
}

func newPruner(from store.Store, project string) (*pruner, error) {
	p := &pruner{baselines: map[string]string{}, pipelines: map[string][]byte{}, read: map[string]bool{}}
	names, err := from.Baselines()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		// The store may hold the only sound copy of a baseline that is damaged.
		b, err := bundle.Open(from.Baseline(name))
		if err != nil {
			return nil, fmt.Errorf("%s cannot be read (%w); restore it or remove it", store.BaselineFile(name), err)
		}
		p.baselines[b.Digest()] = name
		p.noteSources(b)
		b.Close()
	}
	files, err := os.ReadDir(project)
	for i := 0; i < len(files) && err == nil; i++ {
		if file := filepath.Join(project, files[i].Name()); filepath.Ext(file) == ".hcl" && fileio.IsRegular(file) {
			p.pipelines[files[i].Name()], err = os.ReadFile(file)
		}
	}
	if err != nil {
		return nil, err
	}
	_, p.signoffs, err = signing.ReadSignoffFolder((&pipeline.Pipeline{Dir: project}).SignoffFolder())
	return p, err
}

func (p *pruner) noteSources(b *bundle.Bundle) {
	for _, run := range b.Runs {
		for _, source := range run.Sources {
			p.read[path.Base(source.Path)] = true
		}
	}
}

// whyKeep says why a bundle must stay however old it is, or returns "". It notes what one that stays was made from.
func (p *pruner) whyKeep(from store.Store, entry store.Entry, recent bool) (why string) {
	b, err := bundle.Open(from.Path(entry))
	if err != nil {
		return "it cannot be read, so it may not be the store's; delete it yourself if you do not need it"
	}
	defer b.Close()
	defer func() {
		if recent || why != "" {
			p.noteSources(b)
		}
	}()
	switch {
	case !from.Owns(entry) || checkStoredName(entry.File, b.Digest()) != nil:
		return "it is not the file that the store made"
	case p.baselines[b.Digest()] != "":
		return "it is the baseline " + p.baselines[b.Digest()]
	case p.read[entry.File]:
		return readByKept
	case slices.ContainsFunc(p.signoffs, func(s model.Signoff) bool { return approves(s, b) }):
		return "a sign-off approves one of its decisions"
	}
	for name, text := range p.pipelines {
		if bytes.Contains(text, []byte(graph.Short(b.Digest()))) && (why == "" || name+" names it" < why) {
			why = name + " names it"
		}
	}
	return why
}

const readByKept = "a run that stays was made from it"

// spareSources takes out of the old entries those that a bundle which stays was made from. The newest-first pass has
// found them all, but for a source that was stored again after the run that read it.
func (p *pruner) spareSources(from store.Store, old []store.Entry, report *api.Pruned) []store.Entry {
	for {
		i := slices.IndexFunc(old, func(entry store.Entry) bool { return p.read[entry.File] })
		if i < 0 {
			return old
		}
		report.Spared = append(report.Spared, describePruned(from, old[i], p.whyKeep(from, old[i], false)))
		old = slices.Delete(old, i, i+1)
	}
}

// approves reports whether a sign-off is on a decision of the bundle: one under its policy, on its very runs.
func approves(s model.Signoff, b *bundle.Bundle) bool {
	if s.Decision == "" || s.Policy != b.PolicyDigest() {
		return false
	}
	for id, digest := range s.Runs {
		if !slices.ContainsFunc(b.Runs, func(run *bundle.Run) bool { return run.ID == id && run.Digest() == digest }) {
			return false
		}
	}
	return true
}

func describePruned(from store.Store, entry store.Entry, why string) api.PrunedBundle {
	described := api.PrunedBundle{Bundle: fileio.ShortPath(from.Path(entry)), Time: entry.Time, Why: why}
	if info, err := os.Stat(from.Path(entry)); err == nil {
		described.Bytes = info.Size()
	}
	return described
}
