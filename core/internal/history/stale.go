package history

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/export/graph"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/verify"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// againstNewest says how a run differs from the store's newest of its system and suite.
func (c *selection) againstNewest(record *graph.Record, run *graph.RecordedRun) (reasons []string) {
	newest := c.newest[lineageOf(run)]
	if newest == nil || newest.BundleDigest == record.BundleDigest {
		return nil
	}
	var next *graph.RecordedRun
	for i := range newest.Runs {
		if other := &newest.Runs[i]; lineageOf(other) == lineageOf(run) && (next == nil || other.ID == run.ID) {
			next = other
		}
	}
	where := "in the newer run " + next.ID + "@" + graph.Short(newest.BundleDigest)
	reasons = slices.Concat(versionChange(pipeline.System, run.System, next.System.Version, where), versionChange(pipeline.Suite, run.Suite, next.Suite.Version, where))
	for _, evaluator := range run.Evaluators {
		reasons = append(reasons, versionChange(pipeline.Evaluator, evaluator, versionOf(next.Evaluators, evaluator.Name).Version, where)...)
	}
	if !slices.Equal(run.Sources, next.Sources) {
		reasons = append(reasons, "the source files are different "+where)
	} else if len(reasons) == 0 && run.Digest != next.Digest {
		reasons = append(reasons, "the evidence is different "+where)
	}
	if record.PolicyDigest != newest.PolicyDigest {
		reasons = append(reasons, "the policy is different "+where)
	}
	return reasons
}

func versionOf(all []model.Versioned, name string) model.Versioned {
	if i := slices.IndexFunc(all, func(v model.Versioned) bool { return v.Name == name }); i >= 0 {
		return all[i]
	}
	return model.Versioned{Name: name}
}

func versionChange(kind string, was model.Versioned, is, where string) []string {
	if was.Version == is {
		return nil
	}
	return []string{fmt.Sprintf("the %s %s was at version %s, and is at %s %s", kind, was.Name, cmp.Or(graph.Short(was.Version), "none"), cmp.Or(graph.Short(is), "none"), where)}
}

// A currentProject is the project as it is now. It reads each file once, and opens
// only what the project's own pipeline leads to.
type currentProject struct {
	*session.Session
	plan *pipeline.Plan
	// unstarted are the outside plugins, when the user has not asked to start them.
	unstarted map[string]*pipeline.Plugin
	policies  map[string]*model.Policy // the stored ones, by digest

	versions   memo[[2]string, versionNow] // by kind and name
	changes    memo[string, []string]      // by policy digest
	files      memo[string, *importerFiles]
	sums       memo[string, string]      // by path
	unread     memo[[2]string, []string] // by bundle digest and importer
	recognised memo[[2]string, bool]     // by type and path
}

// loadCurrentProject returns nil if the session has no project.
func loadCurrentProject(s *session.Session, startOutside bool) (now *currentProject, err error) {
	if s.Project == nil {
		return nil, nil
	}
	now = &currentProject{Session: s}
	if !startOutside {
		now.unstarted = s.Project.Plugins
	}
	now.plan, err = s.Plan(s.Project, session.Scope{Wants: func(b *pipeline.Block) bool { return session.AffectsVerdict(b) && now.unstarted[b.Type] == nil }})
	return now, err
}

func (p *currentProject) notes() []string {
	notes := []string{"Each run was held against the versions, source files and policy of " + filepath.Base(p.plan.Path) + ", with the variables given here."}
	for _, b := range p.plan.Blocks {
		switch {
		case session.AffectsVerdict(b) && b.Spec == nil:
			notes = append(notes, fmt.Sprintf("The settings and files of %s.%s were not compared, as its plugin is the project's own program; -f starts it.", b.Kind, b.Address()))
		case b.Kind == host.Importer && b.Spec.RunsCode:
			notes = append(notes, fmt.Sprintf("The program of importer.%s was not run, so what it would write now was not compared.", b.Address()))
		}
	}
	return notes
}

// A memo remembers answers. The zero value is empty.
type memo[K comparable, V any] map[K]V

func (m *memo[K, V]) get(question K, answer func() V) V {
	if *m == nil {
		*m = memo[K, V]{}
	}
	if _, known := (*m)[question]; !known {
		(*m)[question] = answer()
	}
	return (*m)[question]
}

func (p *currentProject) reasons(record *graph.Record, run *graph.RecordedRun) (reasons []string) {
	policy := p.policies[record.PolicyDigest]
	// Opening a bundle checks that each run's importer is in its policy, and their order.
	at, _ := slices.BinarySearchFunc(policy.Importers, run.Importer, func(b model.ImporterBlock, address string) int { return cmp.Compare(b.Address(), address) })
	if ties := policy.Importers[at].Ties; run.Error == nil {
		reasons = slices.Concat(p.version(pipeline.System, ties.System, run.System), p.version(pipeline.Suite, ties.Suite, run.Suite))
		for _, name := range ties.Evaluators {
			reasons = append(reasons, p.version(pipeline.Evaluator, name, versionOf(run.Evaluators, name))...)
		}
	}
	return slices.Concat(reasons, p.sources(record, run), p.changes.get(record.PolicyDigest, func() []string { return p.policyChanges(policy) }))
}

type versionNow struct {
	*pipeline.Version
	err error
}

func (p *currentProject) version(kind, block string, was model.Versioned) []string {
	if block == "" {
		return nil
	}
	now := p.versions.get([2]string{kind, block}, func() (v versionNow) {
		v.Version, v.err = p.plan.Version(kind, block)
		return v
	})
	switch {
	case now.err != nil:
		return []string{fmt.Sprintf("the %s %s has no version now: %s", kind, block, p.ErrorNote(now.err))}
	case now.Version == nil:
		return []string{fmt.Sprintf("the %s %s is no longer in the pipeline", kind, block)}
	}
	return versionChange(kind, was, now.Versioned.Version, "now")
}

func (p *currentProject) policyChanges(stored *model.Policy) (reasons []string) {
	was := *stored
	unknown := func(kind string, b model.Block) bool {
		return p.unstarted[b.Type] != nil && p.plan.Block(kind, b.Address()) != nil
	}
	was.Importers = slices.DeleteFunc(slices.Clone(was.Importers), func(b model.ImporterBlock) bool { return unknown(host.Importer, b.Block) })
	was.Checkers = slices.DeleteFunc(slices.Clone(was.Checkers), func(b model.CheckerBlock) bool { return unknown(host.Checker, b.Block) })
	// Both were made from JSON, so they can be written as JSON.
	before, _ := canon.Marshal(was)
	after, _ := canon.Marshal(p.plan.Policy)
	if string(before) == string(after) {
		return nil
	}
	for _, difference := range verify.PolicyDifferences(before, after) {
		reasons = append(reasons, "the policy has changed: "+difference)
	}
	if len(reasons) == 0 {
		return []string{"the policy has changed"}
	}
	return reasons
}

// importerFiles are those that an importer would be given now.
type importerFiles struct {
	block   *pipeline.Block
	all     []pipeline.File
	err     error
	folders map[string]string // the path of each folder that holds one, by its name in a bundle
}

func (p *currentProject) filesOf(importer string) *importerFiles {
	return p.files.get(importer, func() *importerFiles {
		f := &importerFiles{block: p.plan.Block(host.Importer, importer), folders: map[string]string{}}
		if f.block != nil {
			f.all, f.err = p.plan.Sources(f.block)
		}
		for _, file := range f.all {
			f.folders[path.Dir(file.Name)] = filepath.Dir(file.Path)
		}
		return f
	})
}

func (p *currentProject) sources(record *graph.Record, run *graph.RecordedRun) (reasons []string) {
	files := p.filesOf(run.Importer)
	switch {
	case run.Derived != nil:
		return nil // its input says so
	case files.block == nil || files.block.Spec == nil || files.block.Spec.RunsCode:
		return nil // the policy's changes or the notes say so
	case files.err != nil:
		return []string{"its source files cannot be read now: " + p.ErrorNote(files.err).String()}
	case run.Error != nil:
		return nil
	}
	for _, source := range run.Sources {
		if sum := p.sum(files, source.Path); sum == "" {
			reasons = append(reasons, "the source file "+source.Path+" is no longer among the importer's")
		} else if sum != source.SHA256 {
			reasons = append(reasons, "the source file "+source.Path+" has changed")
		}
	}
	return append(reasons, p.unread.get([2]string{record.BundleDigest, run.Importer}, func() []string { return p.newFiles(record, files) })...)
}

// sum returns the SHA-256 of the file that a bundle names, or "". It looks
// only among the importer's files and those beside them, which importers also read.
func (p *currentProject) sum(files *importerFiles, name string) string {
	folder, base := files.folders[path.Dir(name)], path.Base(name)
	if folder == "" || filepath.Base(base) != base {
		return ""
	}
	file := filepath.Join(folder, base)
	return p.sums.get(file, func() string {
		if fileio.IsRegular(file) {
			if sum, err := fileio.Hash(file); err == nil {
				return sum
			}
		}
		return ""
	})
}

func (p *currentProject) newFiles(record *graph.Record, files *importerFiles) []string {
	read := map[string]bool{}
	for _, run := range record.Runs {
		if run.Importer == files.block.Address() {
			for _, source := range run.Sources {
				read[source.Path] = true
			}
		}
	}
	var names []string
	for _, f := range files.all {
		if !read[f.Name] && (f.Named || p.wouldRead(files.block.Type, f.Path)) {
			names = append(names, f.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{"the importer would now read " + model.List(names) + ", which it did not"}
}

// wouldRead reports whether an importer takes a file that a folder brings in. If it cannot say, it may.
func (p *currentProject) wouldRead(importer, file string) bool {
	return p.recognised.get([2]string{importer, file}, func() bool {
		plugin, err := p.Plugin(host.Importer, importer)
		if err != nil {
			return true
		}
		matches, err := plugin.Recognise(p.Ctx, []string{file})
		return err != nil || slices.ContainsFunc(matches, func(m *host.Match) bool { return m.Importer == importer })
	})
}
