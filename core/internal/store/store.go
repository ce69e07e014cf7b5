// Package store keeps a project's bundles in .evpipe/runs, named by digest,
// the order in which they were made in .evpipe/log.jsonl, and its named baselines in baselines/.
package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// Latest stands for the newest stored bundle wherever a command takes one.
const Latest = "latest"

// A Store is a folder. Many processes can use one at the same time.
type Store struct{ dir, project string }

// Of returns the store of the project in a folder: its own, or its stand-in if that was used last.
func Of(project string) Store {
	own, spare := places(project)
	if used, err := os.Stat(spare.log()); err == nil && spare.dir != "" {
		if ownUsed, err := os.Stat(own.log()); err != nil || used.ModTime().After(ownUsed.ModTime()) {
			return spare
		}
	}
	return own
}

// places returns a project's own store, and the one in the user's cache that stands in for it while the project
// is read-only. That has no folder if the user has no cache.
func places(project string) (own, spare Store) {
	own.dir, own.project, spare.project = filepath.Join(project, ".evpipe"), project, project
	cache, noCache := os.UserCacheDir()
	project, err := filepath.Abs(project)
	if err == nil {
		project, err = filepath.EvalSymlinks(project)
	}
	if err == nil && noCache == nil {
		spare.dir = filepath.Join(cache, "evpipe", canon.HexSum([]byte(project))[:16], ".evpipe")
	}
	return own, spare
}

// ErrReadOnly says that neither a project nor the user's cache can be written.
var ErrReadOnly = errors.New("there is no place for a store")

// Create returns the store that a run in a project can write, and makes it if need be.
func Create(project string) (Store, error) {
	own, spare := places(project)
	if err := own.create(); !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EROFS) {
		return own, err
	}
	if spare.dir == "" || spare.create() != nil {
		return Store{}, ErrReadOnly
	}
	return spare, nil
}

func (s Store) create() error {
	if err := os.MkdirAll(s.runs(), 0o777); err != nil {
		return err
	}
	if err := fileio.WriteNew(filepath.Join(s.dir, ".gitignore"), []byte("*\n"), 0o666); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	return s.append(nil)
}

// Unsettle notes that a run in a project has begun or broken off, so that Latest means nothing until a run ends.
func Unsettle(project string) error {
	if _, err := os.Stat(Of(project).log()); err != nil {
		return nil // nothing is stored
	}
	s, err := Create(project)
	if err == nil {
		err = s.Record(unsettled, "")
	}
	if errors.Is(err, ErrReadOnly) {
		return nil
	}
	return err
}

// unsettled is the file of an entry that stands for a run with no bundle.
const unsettled = "unfinished"

func (s Store) runs() string { return filepath.Join(s.dir, "runs") }
func (s Store) log() string  { return filepath.Join(s.dir, "log.jsonl") }

// Cache returns the folder for what can be worked out again from the bundles.
func (s Store) Cache() string { return filepath.Join(s.dir, "cache") }

// PathFor returns where a bundle belongs. A signed
// bundle has a name of its own, so that running again unsigned loses no signature.
func (s Store) PathFor(b *bundle.Bundle) string {
	name := strings.TrimPrefix(b.Digest(), "sha256:")[:16]
	for _, key := range b.Signers {
		name += fmt.Sprintf("-%x", []byte(key[:4]))
	}
	return filepath.Join(s.runs(), name+".evp")
}

// An Entry says when a bundle was stored. The same bundle can have several.
type Entry struct {
	Time time.Time `json:"time"`
	File string    `json:"file"`
	// Commit is the one that was checked out. Unlike the commit that a gate records, it is not in the bundle.
	Commit string `json:"commit,omitempty"`
}

// Record notes that the bundle at a path from PathFor has just been stored.
func (s Store) Record(path, commit string) error {
	line, err := json.Marshal(Entry{time.Now().UTC(), filepath.Base(path), commit})
	if err != nil {
		return err
	}
	// One appending write does not mix with another's. The first line break ends any line that a full disk cut short.
	return s.append(slices.Concat([]byte("\n"), line))
}

func (s Store) append(text []byte) error { return appendTo(s.log(), text) }

func appendTo(path string, text []byte) error {
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = log.Write(text)
	return errors.Join(err, log.Close())
}

// Entries returns the log, oldest first, less bundles that have been deleted.
func (s Store) Entries() ([]Entry, error) {
	entries, err := s.read()
	return slices.DeleteFunc(entries, func(entry Entry) bool { return !fileio.IsRegular(s.Path(entry)) }), err
}

// Unsettled reports whether the last run has no bundle in the store, or has not ended yet.
func (s Store) Unsettled() bool {
	entries, _ := s.read() // an unreadable log resolves nothing in any case
	return len(entries) > 0 && !fileio.IsRegular(s.Path(entries[len(entries)-1]))
}

func (s Store) read() ([]Entry, error) {
	text, err := os.ReadFile(s.log())
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	var entries []Entry
	for line := range bytes.Lines(text) {
		var entry Entry
		if json.Unmarshal(line, &entry) == nil {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// Path returns the file of an entry's bundle.
func (s Store) Path(entry Entry) string { return filepath.Join(s.runs(), filepath.Base(entry.File)) }

// Resolve returns the baseline of a name, or else the newest stored bundle that Latest or the start of a digest
// means. A name that is a file, or that means nothing, comes back as it is.
func (s Store) Resolve(name string) string {
	const shortest, named = 6, 16
	if _, err := os.Stat(name); err == nil || name == Latest && s.Unsettled() {
		return name
	}
	if CheckName(name) == nil && fileio.IsRegular(s.Baseline(name)) {
		return s.Baseline(name)
	}
	prefix := strings.TrimPrefix(name, "sha256:")
	prefix = prefix[:min(len(prefix), named)]
	entries, _ := s.Entries() // an unreadable log resolves nothing
	for _, entry := range slices.Backward(entries) {
		if name == Latest || len(prefix) >= shortest && strings.HasPrefix(entry.File, prefix) {
			return s.Path(entry)
		}
	}
	return name
}

// WhyNoLatest explains why Resolve gave Latest back.
func (s Store) WhyNoLatest() error {
	if s.Unsettled() {
		return errors.New("there is no latest, as the last run here left no bundle or has not ended; run again, or take an older one's digest from `evpipe log`")
	}
	return errors.New("no run is stored here yet, so there is no latest; `evpipe run` stores one")
}
