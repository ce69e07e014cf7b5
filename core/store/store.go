// Package store keeps a project's bundles in .evpipe/runs, named by digest,
// and the order in which they were made in .evpipe/log.jsonl.
package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/fileio"
)

// Latest stands for the newest stored bundle wherever a command takes one.
const Latest = "latest"

// A Store is a folder. Many processes can use one at the same time.
type Store struct{ dir string }

// Of returns the store of the project in a folder.
func Of(project string) Store { return Store{filepath.Join(project, ".evpipe")} }

func (s Store) runs() string { return filepath.Join(s.dir, "runs") }
func (s Store) log() string  { return filepath.Join(s.dir, "log.jsonl") }

// PathFor returns where a bundle belongs, creating the store if need be. A signed
// bundle has a name of its own, so that running again unsigned loses no signature.
func (s Store) PathFor(b *bundle.Bundle) (string, error) {
	if err := os.MkdirAll(s.runs(), 0o777); err != nil {
		return "", err
	}
	if err := fileio.WriteNew(filepath.Join(s.dir, ".gitignore"), []byte("*\n"), 0o666); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	name := strings.TrimPrefix(b.Digest(), "sha256:")[:16]
	for _, key := range b.Signers {
		name += fmt.Sprintf("-%x", []byte(key[:4]))
	}
	return filepath.Join(s.runs(), name+".evp"), nil
}

// An Entry says when a bundle was stored. The same bundle can have several.
type Entry struct {
	Time time.Time `json:"time"`
	File string    `json:"file"`
}

// Record notes that the bundle at a path from PathFor has just been stored.
func (s Store) Record(path string) error {
	line, err := json.Marshal(Entry{time.Now().UTC(), filepath.Base(path)})
	if err != nil {
		return err
	}
	log, err := os.OpenFile(s.log(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	// One appending write does not mix with another's. The first line break ends any line that a full disk cut short.
	_, err = log.Write(slices.Concat([]byte("\n"), line))
	return errors.Join(err, log.Close())
}

// Entries returns the log, oldest first, less bundles that have been deleted.
func (s Store) Entries() ([]Entry, error) {
	text, err := os.ReadFile(s.log())
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	var entries []Entry
	for line := range bytes.Lines(text) {
		var entry Entry
		if json.Unmarshal(line, &entry) != nil {
			continue
		}
		if _, err := os.Stat(s.Path(entry)); err == nil {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// Path returns the file of an entry's bundle.
func (s Store) Path(entry Entry) string { return filepath.Join(s.runs(), filepath.Base(entry.File)) }

// Resolve returns the newest stored bundle that Latest or the start of a digest
// means. A name that is a file, or that means nothing, comes back as it is.
func (s Store) Resolve(name string) string {
	const shortest, named = 6, 16
	if _, err := os.Stat(name); err == nil {
		return name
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
