package pipeline

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/fileio"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/suggest"
)

// Limits on what patterns may match.
const (
	maxFiles        = 200_000
	maxDataFileSize = 64 << 20
)

// A File is one match of a pattern, as an importer gets it.
type File = sdk.File

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Expand lists the files that files, folders and globs stand for, starting from
// dir, each once and in order of name. A pattern that matches none is an error.
func Expand(dir string, patterns []string) ([]File, error) {
	var files []File
	index := map[string]int{} // by real path, so that a link does not count a file twice
	for entry, pattern := range patterns {
		matched := false
		err := eachMatch(dir, pattern, func(f File) error {
			matched, f.Entry = true, entry
			real := RealPath(f.Path)
			if i, seen := index[real]; seen {
				files[i].Named, files[i].Listed = files[i].Named || f.Named, files[i].Listed || f.Listed
			} else {
				index[real], files = len(files), append(files, f)
			}
			if len(files) > maxFiles {
				return fmt.Errorf("matches more than the limit of %d files", maxFiles)
			}
			return nil
		})
		if pathError, ok := errors.AsType[*fs.PathError](err); ok {
			err = fmt.Errorf("%s: %w", filepath.Base(pathError.Path), pathError.Err)
		}
		name := nameOf(dir, pattern, absolute(dir, pattern), filepath.Dir(pattern))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if !matched {
			return nil, fmt.Errorf("%s matches no file (paths start at the pipeline's folder).%s", name, similarFile(absolute(dir, pattern)))
		}
	}
	slices.SortStableFunc(files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	return files, nil
}

func similarFile(path string) string {
	entries, _ := os.ReadDir(filepath.Dir(path)) // with no folder there is nothing to suggest
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return suggest.Hint(filepath.Base(path), slices.DeleteFunc(names, func(name string) bool { return name == filepath.Base(path) }))
}

// splitGlob returns the folder that a pattern starts in, and the glob below it.
// A path that exists is taken as it is, brackets and all.
func splitGlob(dir, pattern string) (base, glob string) {
	if _, err := os.Lstat(absolute(dir, pattern)); err == nil || !strings.ContainsAny(pattern, "*?[{") {
		return absolute(dir, pattern), ""
	}
	base, glob = doublestar.SplitPattern(filepath.ToSlash(pattern))
	return absolute(dir, filepath.FromSlash(base)), glob
}

func eachMatch(dir, pattern string, use func(File) error) error {
	base, glob := splitGlob(dir, pattern)
	matches, anchor := []string{"."}, filepath.Dir(base)
	if glob != "" {
		var err error
		if matches, err = doublestar.Glob(os.DirFS(base), glob, doublestar.WithFailOnIOErrors()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		anchor = base
	} else if _, err := os.Lstat(base); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	slices.Sort(matches)
	for _, match := range matches {
		if slices.ContainsFunc(strings.Split(match, "/"), func(name string) bool { return isClutter(name) && !strings.Contains(glob, name) }) {
			continue
		}
		err := walk(filepath.Join(base, match), nil, func(path string, named bool) error {
			return use(File{Name: nameOf(dir, pattern, path, anchor), Path: path, Named: named, Listed: named && glob == ""})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// walk visits a file, or the files below a folder. It follows links, but not in circles.
func walk(path string, parents []fs.FileInfo, use func(path string, named bool) error) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case !info.IsDir() && (len(parents) == 0 || info.Mode().IsRegular()):
		return use(path, len(parents) == 0)
	case !info.IsDir() || slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
		return nil
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if err == nil && !isClutter(entry.Name()) {
			err = walk(filepath.Join(path, entry.Name()), append(parents, info), use)
		}
	}
	return err
}

// isClutter names what tools leave in folders, which is never input or code.
func isClutter(name string) bool {
	return strings.HasPrefix(name, "._") || strings.HasPrefix(name, ".evpipe") ||
		slices.Contains([]string{".git", ".DS_Store", "__MACOSX", "__pycache__", ".venv", "node_modules"}, name)
}

// nameOf returns the name that a file has in a bundle. An absolute path outside
// the pipeline's folder is cut down to below anchor, as the rest is this machine's.
func nameOf(dir, pattern, path, anchor string) string {
	name, err := filepath.Rel(dir, path)
	if err != nil || (filepath.IsAbs(pattern) && !filepath.IsLocal(name)) {
		if name, err = filepath.Rel(anchor, path); err != nil {
			name = filepath.Base(path)
		}
	}
	return filepath.ToSlash(name)
}

// RealPath resolves the links in as much of a path as exists.
func RealPath(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(RealPath(parent), filepath.Base(path))
	}
	return path
}

func (plan *Plan) copyDataFiles(patterns []string) ([]model.Source, error) {
	return plan.digestFiles(patterns, func(f File) (string, error) {
		if info, err := os.Stat(f.Path); err == nil && info.Size() > maxDataFileSize {
			return "", fmt.Errorf("%s is larger than the limit of %d MiB", f.Name, maxDataFileSize>>20)
		}
		content, err := os.ReadFile(f.Path)
		sum := canon.HexSum(content)
		plan.DataFiles[sum] = content
		return sum, err
	})
}

func (plan *Plan) pinCode(patterns []string) ([]model.Source, error) {
	return plan.digestFiles(patterns, func(f File) (string, error) { return fileio.Hash(f.Path) })
}

func (plan *Plan) digestFiles(patterns []string, digest func(File) (string, error)) ([]model.Source, error) {
	plan.inputs, plan.pinned = append(plan.inputs, patterns...), append(plan.pinned, patterns...)
	files, err := Expand(plan.Dir, patterns)
	// The order of the list is kept, as a later file may override an earlier one.
	slices.SortStableFunc(files, func(a, b File) int { return a.Entry - b.Entry })
	sources := make([]model.Source, len(files))
	for i := 0; i < len(files) && err == nil; i++ {
		sources[i].Path = files[i].Name
		sources[i].SHA256, err = digest(files[i])
	}
	return sources, err
}
