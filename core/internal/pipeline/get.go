package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/fetch"
	"github.com/evpipe/evpipe/core/internal/gitrun"
	"github.com/evpipe/evpipe/core/x/fileio"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// A getter is `evpipe get`. It evaluates nothing but sources, so it needs none of the values that only a run has.
type getter struct {
	*Pipeline
	ctx      context.Context
	options  api.GetOptions
	was, now fetch.Lock
	updating bool
	visited  map[string]bool // folders
	report   api.GetReport
}

// Get fetches the modules and plugins that a pipeline names, or a module's folder does, and writes the lock.
func Get(ctx context.Context, path string, options api.GetOptions) (*api.GetReport, error) {
	if options.Locked && options.Update {
		return nil, errors.New("--update moves pins and --locked forbids that; give one")
	}
	p, err := open(path, true)
	if err != nil {
		return nil, err
	}
	g := &getter{Pipeline: p, ctx: ctx, options: options, now: fetch.Lock{}, visited: map[string]bool{}}
	g.report = api.GetReport{Lock: filepath.Join(filepath.Dir(p.Path), p.LockName()), Sources: []api.Fetched{}}
	if g.was, err = p.readLock(); err != nil {
		return nil, err
	}
	p.obtain = g.get
	_ = p.loadVariables(options.Pipeline.Vars) // a fault matters here only if a source uses that variable
	var names []string
	for _, block := range sourced(p.root) {
		names = append(names, block.Labels[0])
	}
	for _, name := range options.Only {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("the pipeline has no module or plugin %q with a source.%s", name, suggest.Hint(name, names))
		}
	}
	// Those to update go first, as another block may share a source with one of them.
	for _, g.updating = range []bool{true, false} {
		for _, block := range sourced(p.root) {
			if g.updating == (options.Update && (len(options.Only) == 0 || slices.Contains(options.Only, block.Labels[0]))) {
				if diags := g.visit(p.root, block); diags.HasErrors() {
					return nil, p.Error(diags)
				}
			}
		}
	}
	if err := g.writeLock(); err != nil {
		return nil, err
	}
	return &g.report, g.getBase()
}

// sourced returns the blocks of a module that name a source.
func sourced(m *module) hcl.Blocks {
	return slices.DeleteFunc(slices.Clone(m.blocks), func(b *hcl.Block) bool {
		return b.Type != moduleKind && (b.Type != "plugin" || b.Body.(*hclsyntax.Body).Attributes[sourceSetting] == nil)
	})
}

func (g *getter) visit(caller *module, block *hcl.Block) hcl.Diagnostics {
	if block.Type != moduleKind {
		_, diags := g.findSource(caller, block)
		return diags
	}
	m, diags := g.openModule(caller, block)
	if diags.HasErrors() || g.visited[m.dir] {
		return diags
	}
	g.newScope(m)
	for _, inner := range sourced(m) {
		if diags := g.visit(m, inner); diags.HasErrors() {
			return diags
		}
	}
	g.visited[m.dir] = true
	return nil
}

func (g *getter) get(source fetch.Source, name string) (found fetch.Package, err error) {
	key := source.String()
	if found, done := g.packages[key]; done {
		return found, nil
	}
	old, isPinned := g.was[key]
	if !isPinned && g.options.Locked {
		return found, fmt.Errorf("%s does not pin %s. Run `%s` without --locked, and commit that file", g.LockName(), key, g.getCommand())
	}
	if found = (fetch.Package{Source: source, Pin: old}); g.updating {
		found.Pin = fetch.Pin{}
	}
	if found.Commit == "" || found.Check(g.Dir) != nil {
		if found, err = fetch.Fetch(g.ctx, g.Dir, source, found.Pin); err != nil {
			return found, fmt.Errorf("%s could not be fetched: %w", key, err)
		}
	}
	g.packages[key], g.now[key] = found, found.Pin
	g.report.Sources = append(g.report.Sources, api.Fetched{Name: name, Source: key, Commit: found.Commit, SHA256: found.SHA256, Was: old.Commit})
	return found, nil
}

func (g *getter) writeLock() error {
	switch g.report.Changed = !maps.Equal(g.was, g.now); {
	case !g.report.Changed:
		return nil
	case g.options.Locked:
		return fmt.Errorf("%s pins a source that the pipeline no longer has. Run `%s` without --locked, and commit that file", g.LockName(), g.getCommand())
	}
	return fileio.Replace(g.report.Lock, g.now.Text())
}

// getBase also fetches what another commit's lock pins, so that a run can compare the two versions' rules.
func (g *getter) getBase() error {
	if g.options.Base == "" {
		return nil
	}
	git := gitrun.Git{Dir: g.Dir}
	commit, err := git.Commit(g.ctx, g.options.Base)
	if err != nil {
		return fmt.Errorf("--base %s is not a commit of this repository; check the name with `git branch -a`, or fetch it first", g.options.Base)
	}
	text, err := git.Run(g.ctx, "cat-file", "blob", commit+":./"+g.LockName())
	if err != nil {
		return nil // that commit has no lock
	}
	lock, err := fetch.ParseLock([]byte(text))
	if err != nil {
		return fmt.Errorf("the base's %s cannot be used: %w", g.LockName(), err)
	}
	for _, key := range slices.Sorted(maps.Keys(lock)) {
		source, err := fetch.Parse(key)
		for _, known := range g.packages {
			if known.Repository == source.Repository { // the pipeline's way of writing it has the credentials
				known.Folder, known.Ref = source.Folder, source.Ref
				source = known.Source
			}
		}
		if err == nil && (fetch.Package{Source: source, Pin: lock[key]}).Check(g.Dir) != nil {
			_, err = fetch.Fetch(g.ctx, g.Dir, source, lock[key])
		}
		if err != nil {
			return fmt.Errorf("%s, which the base pins, could not be fetched: %w", fetch.Hide(key), err)
		}
	}
	return nil
}
