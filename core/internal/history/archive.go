package history

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/export/graph"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/internal/store"
	"github.com/evpipe/evpipe/core/x/fileio"
	"github.com/evpipe/evpipe/core/x/lazy"
)

// A File is a stored bundle or a named baseline.
type File struct {
	Path string
	// Sum is the SHA-256 of its bytes. Key is a digest of that and of this build: whatever is cached goes under it.
	Sum, Key string
	// Summary is nil if the file has a Problem.
	*Summary
	Problem string

	baseline string // its name, if it is one
}

// Refuse leaves the file's figures out of the history.
func (f *File) Refuse(problem string) { f.Summary, f.Problem = nil, problem }

// An Event is one time that a bundle was stored, or a named baseline that the store lacks.
type Event struct {
	*File
	// Time is zero for such a baseline.
	Time   time.Time
	Commit string
	Names  []string
}

// An Archive is all that a project has kept. Log and the site are both drawn from it.
type Archive struct {
	Files []*File

	store  store.Store
	stored []Event // oldest first
	build  string
}

// OpenArchive summarises each of a project's bundles, or takes its summary from the cache. It verifies none.
func OpenArchive(ctx context.Context, config *session.Config, project string) (*Archive, error) {
	a := &Archive{store: store.Of(project)}
	entries, err := a.store.Entries()
	if err != nil {
		return nil, err
	}
	names, err := a.store.Baselines()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		a.Files = append(a.Files, &File{Path: fileio.ShortPath(a.store.Baseline(name)), baseline: name})
	}
	byName := map[string]*File{}
	for _, entry := range entries {
		if byName[entry.File] == nil {
			byName[entry.File] = &File{Path: fileio.ShortPath(a.store.Path(entry))}
			a.Files = append(a.Files, byName[entry.File])
		}
		a.stored = append(a.stored, Event{File: byName[entry.File], Time: entry.Time, Commit: entry.Commit})
	}
	if len(a.Files) == 0 {
		return a, nil
	}
	a.build = buildOf(config)
	if err := a.Each(ctx, a.load); err != nil {
		return nil, err
	}
	a.sweepCache()
	return a, nil
}

// buildOf returns a digest of this program and of the one that serves its checkers, or "" if it cannot read them.
func buildOf(config *session.Config) (build string) {
	self, _ := os.Executable() // "" cannot be hashed
	server, _ := config.Executable()
	for _, program := range slices.Compact([]string{self, cmp.Or(server, self)}) {
		sum, err := fileio.Hash(program)
		if err != nil {
			return ""
		}
		build += sum
	}
	return build
}

// Each works on the files that have no problem, several at once. Large ones take turns, to bound memory.
func (a *Archive) Each(ctx context.Context, work func(*File) error) error {
	const large = 128 << 10
	var alone sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for _, f := range a.Files {
		group.Go(func() error {
			if f.Problem != "" || ctx.Err() != nil {
				return ctx.Err()
			}
			if info, err := os.Stat(f.Path); err == nil && info.Size() > large {
				alone.Lock()
				defer alone.Unlock()
			}
			return work(f)
		})
	}
	return group.Wait()
}

func (a *Archive) load(f *File) error {
	sum, err := fileio.Hash(f.Path)
	if err == nil {
		// A build that is not known matches no other.
		f.Sum, f.Key = sum, canon.HexSum([]byte(cmp.Or(a.build, time.Now().String())+sum))
		if text, unread := os.ReadFile(a.cacheOf(f)); unread != nil || json.Unmarshal(text, &f.Summary) != nil || f.Summary == nil {
			if f.Summary, err = summarise(f.Path); err == nil {
				a.Remember(f)
			}
		}
	}
	if err == nil && f.baseline == "" {
		err = checkStoredName(filepath.Base(f.Path), f.Digest)
	}
	if err != nil {
		f.Refuse(cmp.Or(fileio.CheckPointer(f.Path), err).Error())
	}
	return nil
}

func checkStoredName(file, digest string) error {
	if !strings.HasPrefix(file, graph.Short(digest)) {
		return errors.New("it is not the bundle that was stored under this name")
	}
	return nil
}

func (a *Archive) cacheOf(f *File) string { return filepath.Join(a.store.Cache(), f.Key+".json") }

// Remember caches a file's summary. Where that cannot be done, or is cut short, the work is only done again.
func (a *Archive) Remember(f *File) {
	// Mkdir fails where there is no store, and a command that only reads should make none.
	_ = os.Mkdir(a.store.Cache(), 0o777)
	if text, err := json.Marshal(f.Summary); err == nil {
		_ = os.WriteFile(a.cacheOf(f), text, 0o666)
	}
}

var cacheName = lazy.Regexp(`^[0-9a-f]{64}\.json$`)

// sweepCache removes the summaries of other builds, and of bundles that are gone.
func (a *Archive) sweepCache() {
	used := map[string]bool{}
	for _, f := range a.Files {
		used[f.Key+".json"] = true
	}
	cached, _ := os.ReadDir(a.store.Cache()) // there may be none
	for _, file := range cached {
		if !used[file.Name()] && cacheName().MatchString(file.Name()) {
			_ = os.Remove(filepath.Join(a.store.Cache(), file.Name())) // it does no harm if it stays
		}
	}
}

// Events returns what was kept, oldest first. Baselines that the store lacks come before the rest, the anchor first.
func (a *Archive) Events() (events []Event) {
	names, inStore := map[string][]string{}, map[string]bool{}
	for _, f := range a.Files {
		if f.Summary != nil && f.baseline != "" {
			names[f.Digest] = append(names[f.Digest], f.baseline)
		} else if f.Summary != nil {
			inStore[f.Digest] = true
		}
	}
	anchor := a.anchor()
	for _, f := range a.Files {
		switch {
		case f.baseline == "":
		case f.Summary == nil:
			events = append(events, Event{File: f, Names: []string{f.baseline}})
		case inStore[f.Digest] || names[f.Digest][0] != f.baseline:
		case anchor != nil && anchor.Summary != nil && anchor.Digest == f.Digest:
			events = slices.Insert(events, 0, Event{File: f})
		default:
			events = append(events, Event{File: f})
		}
	}
	events = append(events, a.stored...)
	for _, e := range session.Pointers(events) {
		if e.Summary != nil {
			e.Names, e.Commit = names[e.Digest], cmp.Or(e.Summary.Commit, e.Commit)
		}
	}
	return events
}

// anchor returns the baseline that the newest run's importer bundle.anchor reads, or else the one named anchor, or nil.
func (a *Archive) anchor() *File {
	name := store.Anchor
	for _, e := range slices.Backward(a.stored) {
		if e.Summary != nil {
			name = cmp.Or(e.Anchor, name)
			break
		}
	}
	if i := slices.IndexFunc(a.Files, func(f *File) bool { return f.baseline == name }); i >= 0 {
		return a.Files[i]
	}
	return nil
}
