package fetch

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/x/fileio"
	"github.com/evpipe/evpipe/core/x/lazy"
)

// Cache is the folder, below a project's, that holds what was fetched.
const Cache = ".evpipe/modules"

// Limits on one fetched folder.
const maxFiles, maxBytes = 10_000, 256 << 20

// A Pin is what a source stood for when it was fetched.
type Pin struct {
	Commit string `json:"commit"`
	// SHA256 is the digest of the folder's files.
	SHA256 string `json:"sha256"`
}

// A Lock has the pins of a pipeline, by Source.String.
type Lock map[string]Pin

type lockFile struct {
	Version int  `json:"version"`
	Sources Lock `json:"sources"`
}

var validPin = lazy.Regexp(`^[0-9a-f]{40} [0-9a-f]{64}$`)

// ParseLock reads a lock file's text.
func ParseLock(text []byte) (Lock, error) {
	var file lockFile
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &file); err != nil || file.Sources == nil {
		return nil, errors.New("it is not a lock file, as after a merge conflict")
	} else if file.Version != 1 {
		return nil, errors.New("another version of evpipe wrote it")
	}
	for _, pin := range file.Sources {
		if !validPin().MatchString(pin.Commit + " " + pin.SHA256) {
			return nil, errors.New("a pin in it lacks a whole commit id or digest")
		}
	}
	return file.Sources, nil
}

// Text returns the lock file's text.
func (l Lock) Text() []byte {
	text, _ := json.MarshalIndent(lockFile{1, l}, "", "  ") // it holds only strings
	return append(text, '\n')
}

// A Package is a source with its pin.
type Package struct {
	Source
	Pin
}

// Dir returns the package's folder, from the project's. The URL is no part of it, so a mirror gives the
// same policy.
func (p Package) Dir() string {
	return path.Join(Cache, p.Commit[:12]+"-"+canon.HexSum([]byte(p.Folder))[:6])
}

// Check says how a project's copy of the package falls short of its pin.
func (p Package) Check(project string) error {
	folder := filepath.Join(project, p.Dir())
	if _, err := os.Lstat(folder); errors.Is(err, fs.ErrNotExist) {
		return errors.New("is not fetched yet")
	}
	if sum, err := digestFolder(folder); err != nil || sum != p.SHA256 {
		return fmt.Errorf("has a copy in %s that is not what the lock pins", p.Dir())
	}
	return nil
}

// isLeftover names what running or browsing a package leaves in it. No such file is fetched.
func isLeftover(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return part == "__pycache__" || part == ".DS_Store" })
}

// Sums returns the digest of each file in a fetched folder, by its name there.
func Sums(folder string) (map[string]string, error) {
	sums := map[string]string{}
	err := fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || isLeftover(name) {
			return err
		} else if !entry.Type().IsRegular() || len(sums) == maxFiles {
			return fs.ErrInvalid
		}
		content, err := fileio.ReadLimited(filepath.Join(folder, name), maxBytes, "")
		if bytes.IndexByte(content, 0) < 0 { // git may change the line endings of text, and the rules stay the same
			content = bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
		}
		sums[name] = canon.HexSum(content)
		return err
	})
	return sums, err
}

func digestFolder(folder string) (string, error) {
	sums, err := Sums(folder)
	var list []byte
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		list = fmt.Appendf(list, "%s %s\x00", sums[name], name)
	}
	return canon.HexSum(list), err
}
