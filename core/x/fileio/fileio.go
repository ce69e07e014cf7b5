// Package fileio has the few things that evpipe does with files in many places.
// Those in limits.go and zip.go refuse input past a size limit; docs/limits.md lists the limits.
package fileio

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// TrimCompression returns a file's name without the ending of gzip or zstd.
func TrimCompression(name string) string {
	for _, ending := range []string{".gz", ".zst"} {
		if strings.EqualFold(path.Ext(name), ending) {
			name = name[:len(name)-len(ending)]
		}
	}
	return name
}

// Ext returns the extension of a file once it is decompressed, in lower case.
func Ext(name string) string { return path.Ext(TrimCompression(strings.ToLower(name))) }

// Stem returns the last part of a path with forward slashes, decompressed and without its extension.
func Stem(name string) string {
	name = TrimCompression(path.Base(name))
	return strings.TrimSuffix(name, path.Ext(name))
}

// IsRegular reports whether a path leads to a regular file. To open or read
// anything else, such as a pipe or a device, may never end.
func IsRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// Unchanged reports whether two looks at a path found the same file, not written to in between.
func Unchanged(before, after fs.FileInfo) bool {
	return os.SameFile(before, after) && before.Size() == after.Size() && before.ModTime().Equal(after.ModTime())
}

// WithoutPath drops the path from an error that may reach a bundle.
func WithoutPath(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}

// WriteNew writes a file that must not exist yet, and leaves none if that fails.
func WriteNew(path string, content []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		os.Remove(path)
	}
	return err
}

// Replace makes or replaces a user's file all at once, so that a full disk or a kill cannot cost them its content.
func Replace(path string, content []byte) error {
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		target = path
	} else if err != nil {
		return err
	}
	mode := fs.FileMode(0o666)
	info, absent := os.Stat(target)
	if absent == nil {
		mode = info.Mode()
	}
	temp := filepath.Join(filepath.Dir(target), ".evpipe-"+rand.Text()[:10])
	defer os.Remove(temp)
	if err = WriteNew(temp, content, mode); err == nil && absent == nil {
		err = os.Chmod(temp, mode) // whatever the umask is
	}
	if err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: WithoutPath(err)}
	}
	return os.Rename(temp, target)
}

// UTF8 returns a text without its byte-order mark, and decodes it if that is UTF-16's, as Windows PowerShell writes.
func UTF8(text []byte) []byte {
	text, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), text) // it replaces what it cannot decode
	return text
}

// WriteAllNew writes files that must not exist yet, by path, and makes their folders.
// If one fails it removes them all, so that the command can be given again.
func WriteAllNew(files map[string][]byte) error {
	paths := slices.Sorted(maps.Keys(files))
	for i, path := range paths {
		err := os.MkdirAll(filepath.Dir(path), 0o777)
		if err == nil {
			err = WriteNew(path, files[path], 0o666)
		}
		if err != nil {
			for _, written := range paths[:i] {
				os.Remove(written)
			}
			return err
		}
	}
	return nil
}

// Hash returns a file's SHA-256 in hex.
func Hash(path string) (string, error) { return HashWatched(path, func() {}) }

// HashWatched is Hash for a plugin, which must show signs of life. It calls onRead at every read.
func HashWatched(path string, onRead func()) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	room := int64(256 << 10)
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		room = min(room, info.Size()+512) // an input may be many thousands of small files
	}
	hash := sha256.New()
	if _, err := io.CopyBuffer(hash, watched{file, onRead}, make([]byte, room)); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

type watched struct {
	file   *os.File
	onRead func()
}

func (w watched) Read(p []byte) (int, error) {
	w.onRead()
	return w.file.Read(p)
}
