package gitgate

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/internal/gitrun"
)

// A Repository is a working tree. Its paths start at Root, and have forward slashes.
// It runs the git program, changes nothing, and checks nothing out.
type Repository struct {
	// Root is absolute, with links resolved.
	Root string
}

// findRepository returns the repository that a folder is in.
func findRepository(ctx context.Context, folder string) (*Repository, error) {
	top, err := (&Repository{folder}).run(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		return nil, err
	}
	root, err := filepath.EvalSymlinks(strings.TrimSuffix(top, "\n"))
	return &Repository{root}, err
}

// Head returns the commit that is checked out in a folder, or "". Outside a repository it starts no program.
func Head(ctx context.Context, folder string) string {
	for dir, below := folder, ""; dir != below; dir, below = filepath.Dir(dir), dir {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			if id, err := (&Repository{folder}).Commit(ctx, "HEAD"); err == nil {
				return id
			}
			break
		}
	}
	return ""
}

// Commit returns the full id of the commit that a revision names.
func (r *Repository) Commit(ctx context.Context, revision string) (string, error) {
	return gitrun.Git{Dir: r.Root}.Commit(ctx, revision)
}

// MergeBase returns the commit at which the histories of two others part.
func (r *Repository) MergeBase(ctx context.Context, a, b string) (string, error) {
	id, err := r.run(ctx, "merge-base", "--end-of-options", a, b)
	return strings.TrimSpace(id), err
}

// Differences lists the tracked paths that differ between two commits, or
// between one and the working tree. A renamed file is listed under both names.
func (r *Repository) Differences(ctx context.Context, commits ...string) ([]string, error) {
	diff := []string{"diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", "--ignore-submodules=none", "--end-of-options"}
	return r.list(ctx, slices.Concat(diff, commits, []string{"--"})...)
}

// File returns a file's content in a commit, if it has at most so many bytes.
func (r *Repository) File(ctx context.Context, commit, name string, most int) ([]byte, error) {
	text, err := r.run(ctx, "cat-file", "-s", commit+":"+name)
	if size, _ := strconv.Atoi(strings.TrimSpace(text)); err != nil || size > most {
		return nil, cmp.Or(err, fmt.Errorf("%s is larger than %d bytes", name, most))
	}
	text, err = r.run(ctx, "cat-file", "blob", commit+":"+name)
	return []byte(text), err
}

// A Tree is the state of the working tree.
type Tree struct {
	// Tracked are the paths in the index. Those of them that are other repositories are also in Submodules.
	Tracked, Submodules []string
	// Modified are the tracked paths that differ from HEAD, staged or not.
	Modified []string
	// Hidden are marked skip-worktree or assume-unchanged, so git would not show a change.
	Hidden []string
	// Untracked are neither tracked nor ignored.
	Untracked []string
}

// Tree reads the state of the working tree.
func (r *Repository) Tree(ctx context.Context) (*Tree, error) {
	entries, err := r.list(ctx, "ls-files", "-z", "-v", "--stage")
	if err != nil {
		return nil, err
	}
	t := new(Tree)
	for _, entry := range entries { // TAG MODE OBJECT STAGE\tPATH
		about, path, _ := strings.Cut(entry, "\t")
		t.Tracked = append(t.Tracked, path)
		if tag := about[0]; tag == 'S' || tag >= 'a' {
			t.Hidden = append(t.Hidden, path)
		}
		if strings.HasPrefix(about[2:], "160000") {
			t.Submodules = append(t.Submodules, path)
		}
	}
	if t.Modified, err = r.Differences(ctx, "HEAD"); err != nil {
		return nil, err
	}
	t.Untracked, err = r.list(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	return t, err
}

// Tracks reports whether git knows a path, itself or through a submodule.
func (t *Tree) Tracks(path string) bool {
	_, tracked := slices.BinarySearch(t.Tracked, path)
	return tracked || slices.ContainsFunc(t.Submodules, func(folder string) bool { return strings.HasPrefix(path, folder+"/") })
}

// Path returns where one of the repository's paths is on this machine.
func (r *Repository) Path(name string) string { return filepath.Join(r.Root, filepath.FromSlash(name)) }

// Name is the reverse of Path, for a path whose links are resolved. It is not ok outside the repository.
func (r *Repository) Name(path string) (name string, ok bool) {
	name, err := filepath.Rel(r.Root, path)
	return filepath.ToSlash(name), err == nil && filepath.IsLocal(name)
}

func (r *Repository) list(ctx context.Context, args ...string) ([]string, error) {
	return gitrun.Git{Dir: r.Root}.List(ctx, args...)
}

func (r *Repository) run(ctx context.Context, args ...string) (string, error) {
	return gitrun.Git{Dir: r.Root}.Run(ctx, args...)
}
