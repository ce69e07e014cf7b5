package pipeline

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/x/fileio"
	"github.com/evpipe/evpipe/core/x/lazy"
	"github.com/evpipe/evpipe/core/x/suggest"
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
		return fileio.OnDisk(filepath.Clean(path))
	}
	return fileio.OnDisk(filepath.Join(dir, path))
}

// Expand lists the files that files, folders and globs stand for, starting from
// dir, each once and in order of name. A pattern that matches none is an error.
// It leaves out what the ignored patterns match.
func Expand(dir string, patterns []string, ignored ...string) ([]File, error) {
	var files []File
	index := map[string]int{} // by real path, so that a link does not count a file twice
	for entry, pattern := range patterns {
		matched := false
		err := eachMatch(dir, pattern, ignored, func(f File) error {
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

// StandardInput is the path that stands for it in an importer's settings.
const StandardInput = "-"

func withoutStandardInput(patterns []string) []string {
	return slices.DeleteFunc(slices.Clone(patterns), func(pattern string) bool { return pattern == StandardInput })
}

// expandSources is Expand for one of a block's file settings.
func (p *Pipeline) expandSources(b *Block, setting string) ([]File, error) {
	files, err := Expand(p.Dir, withoutStandardInput(b.sources[setting]), b.ignored...)
	entry := slices.Index(b.sources[setting], StandardInput)
	if err != nil || entry < 0 {
		return files, err
	}
	for i := range files {
		if files[i].Entry >= entry {
			files[i].Entry++
		}
	}
	f, err := p.StandardInput()
	f.Entry = entry
	return append(files, f), err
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
	return absolute(dir, filepath.FromSlash(base)), widen(glob)
}

var (
	globWord      = lazy.Regexp(`\[[^\]]*\]|\\.|[^/*?\[{},\\]+`)
	globExtension = lazy.Regexp(`\*(\.[A-Za-z]+)+$`)
)

// widen makes a glob match both spellings of an accent, and an extension after a star in any letter case.
func widen(glob string) string {
	glob = globWord().ReplaceAllStringFunc(glob, func(word string) string {
		if word[0] == '[' || word[0] == '\\' || norm.NFD.IsNormalString(word) {
			return word
		}
		return "{" + word + "," + norm.NFD.String(word) + "}"
	})
	return globExtension().ReplaceAllStringFunc(glob, func(ending string) (either string) {
		for _, r := range ending {
			if unicode.IsLetter(r) {
				either += string([]rune{'[', unicode.ToLower(r), unicode.ToUpper(r), ']'})
			} else {
				either += string(r)
			}
		}
		return either
	})
}

// hasAccentVariant reports whether another file has the same path but for the spelling of its accents.
func hasAccentVariant(path string) bool {
	variant := filepath.Join(filepath.Dir(path), norm.NFD.String(filepath.Base(path)))
	return variant != path && fileio.IsRegular(variant) && !SameFile(variant, path)
}

// ignoring returns a test for the files that some patterns match, by path or by their name in a bundle.
func ignoring(dir string, patterns []string) func(File) bool {
	return func(f File) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			base, glob := splitGlob(dir, pattern)
			return pattern == norm.NFC.String(f.Name) || matchesBelow(base, glob, f.Path)
		})
	}
}

func eachMatch(dir, pattern string, ignored []string, use func(File) error) error {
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
	} else if hasAccentVariant(base) {
		return errors.New("two files have this name, with their accents spelt differently; rename one")
	}
	slices.Sort(matches)
	isIgnored := ignoring(dir, ignored)
	for _, match := range matches {
		if slices.ContainsFunc(strings.Split(match, "/"), func(name string) bool { return isClutter(name) && !strings.Contains(glob, name) }) {
			continue
		}
		err := walk(filepath.Join(base, match), nil, func(path string, named bool, err error) error {
			f := File{Name: nameOf(dir, pattern, path, anchor), Path: path, Named: named, Listed: named && glob == ""}
			switch {
			case isIgnored(f):
				return nil
			case err == nil:
				return use(f)
			case errors.Is(err, fs.ErrNotExist):
				err = errors.New("it is a link to nothing")
			}
			if f.Listed {
				return fileio.WithoutPath(err)
			}
			return fmt.Errorf("%s cannot be read (%w). %s", f.Name, fileio.WithoutPath(err), IgnoreAdvice(f.Name))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// IgnoreFiles is the setting with which an importer passes over files that its paths match.
const IgnoreFiles = "ignore_files"

// IgnoreAdvice returns the sentence that says how to pass over a file.
func IgnoreAdvice(name string) string {
	return fmt.Sprintf("If it is not a result file, set %s = [%q] on its importer, or give --set %[1]s=%[2]q where there is no pipeline", IgnoreFiles, name)
}

// walk visits a file, or the files below a folder, and what it cannot look at. It follows links, but not in circles.
func walk(path string, parents []fs.FileInfo, use func(path string, named bool, err error) error) error {
	info, err := os.Stat(path)
	switch {
	case err != nil || !info.IsDir() && (len(parents) == 0 || info.Mode().IsRegular()):
		return use(path, len(parents) == 0, err)
	case !info.IsDir() || slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
		return nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return use(path, len(parents) == 0, err)
	}
	for _, entry := range entries {
		if err == nil && !isClutter(entry.Name()) {
			err = walk(filepath.Join(path, entry.Name()), append(parents, info), use)
		}
	}
	return err
}

// isClutter names what tools leave in folders, which is never input or code.
func isClutter(name string) bool {
	return strings.HasPrefix(name, "._") || strings.HasPrefix(name, ".#") || strings.HasPrefix(name, "~$") || strings.HasPrefix(name, ".evpipe") ||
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
		if err = fileio.CheckPointer(files[i].Path); err != nil {
			return nil, fmt.Errorf("%s %w", files[i].Name, err)
		}
		sources[i].SHA256, err = digest(files[i])
	}
	return sources, err
}
