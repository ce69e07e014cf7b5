package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/internal/gitrun"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// Fetch copies a source into a project's Cache: as a pin has it, or as its ref stands now if the pin is empty.
// It reads git's objects and checks nothing out, so no hook, filter or line-ending setting has a say.
func Fetch(ctx context.Context, project string, s Source, pin Pin) (Package, error) {
	p := Package{s, pin}
	if err := os.MkdirAll(filepath.Join(project, Cache), 0o777); err != nil {
		return p, err
	}
	if err := fileio.WriteNew(filepath.Join(project, path.Dir(Cache), ".gitignore"), []byte("*\n"), 0o666); err != nil && !errors.Is(err, fs.ErrExist) {
		return p, err
	}
	work, err := os.MkdirTemp(filepath.Join(project, Cache), ".fetching")
	if err != nil {
		return p, err
	}
	defer func() { _ = os.RemoveAll(work) }() // what stays is ignored by git and by evpipe
	if IsRelative(s.remote) {
		s.remote = filepath.Join(project, s.remote)
	}
	git := gitrun.Git{Dir: work, Env: []string{"GIT_DIR=" + filepath.Join(work, "git"), "GIT_ALLOW_PROTOCOL=" + strings.Join(protocols, ":")}}
	if p.Commit, err = fetchCommit(ctx, git, s.remote, cmp.Or(pin.Commit, s.Ref, "HEAD")); err != nil {
		return p, s.hide(err)
	}
	if pin.Commit != "" && p.Commit != pin.Commit {
		return p, fmt.Errorf("the repository no longer has commit %.12s", pin.Commit)
	}
	files := filepath.Join(work, "files")
	if err := extract(ctx, git, p, files); err != nil {
		return p, err
	}
	if p.SHA256, err = digestFolder(files); err != nil {
		return p, err
	} else if pin.SHA256 != "" && pin.SHA256 != p.SHA256 {
		return p, fmt.Errorf("commit %.12s does not have the digest that the lock gives it", pin.Commit)
	}
	defer fileio.Lock(filepath.Join(project, Cache))() // another process may be fetching the same package
	if p.Check(project) == nil {
		return p, nil
	}
	if err := os.RemoveAll(filepath.Join(project, p.Dir())); err != nil {
		return p, err
	}
	return p, os.Rename(files, filepath.Join(project, p.Dir()))
}

func fetchCommit(ctx context.Context, git gitrun.Git, remote, ref string) (string, error) {
	if _, err := git.Run(ctx, "init", "--quiet", "--bare", "--template=", "--object-format=sha1"); err != nil {
		return "", err
	}
	if _, err := git.Run(ctx, "fetch", "--quiet", "--no-tags", "--depth=1", "--", remote, ref); err == nil {
		return git.Commit(ctx, "FETCH_HEAD")
	}
	// Some servers give no single commit, and none takes a short id.
	if _, err := git.Run(ctx, "fetch", "--quiet", "--", remote, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"); err != nil {
		return "", err
	}
	id, err := git.Commit(ctx, ref)
	if err != nil {
		return "", fmt.Errorf("the repository has no tag, branch or commit %s", ref)
	}
	return id, nil
}

// A blob is a file or a link of a commit.
type blob struct{ name, mode, content string }

const linkMode, programMode = "120000", "100755"

// readBlobs returns what is below the package's folder.
func readBlobs(ctx context.Context, git gitrun.Git, p Package) (blobs []blob, err error) {
	entries, err := git.List(ctx, "ls-tree", "-r", "-z", "--long", p.Commit+":"+strings.TrimSuffix(p.Folder+"/", "./"))
	if err != nil || len(entries) == 0 {
		return nil, fmt.Errorf("commit %.12s has no folder %s", p.Commit, p.Folder)
	}
	var ids strings.Builder
	var sizes []int
	total := 0
	for _, entry := range entries { // MODE TYPE OBJECT SIZE\tPATH
		about, name, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(about)
		size, _ := strconv.Atoi(fields[3])
		switch total += size; {
		case fields[1] != "blob":
			return nil, fmt.Errorf("%q is a submodule, which is not fetched; name a folder without one after //", name)
		case !fs.ValidPath(name) || !filepath.IsLocal(name) || strings.Contains(name, `\`) || slices.Contains(strings.Split(strings.ToLower(name), "/"), ".git"):
			return nil, fmt.Errorf("%q is not a safe name for a file", name)
		case total > maxBytes || len(entries) > maxFiles:
			return nil, errTooLarge
		case !isLeftover(name):
			blobs, sizes = append(blobs, blob{name: name, mode: fields[0]}), append(sizes, size)
			ids.WriteString(fields[2] + "\n")
		}
	}
	git.Input = ids.String()
	text, err := git.Run(ctx, "cat-file", "--batch")
	for i := 0; i < len(blobs) && err == nil; i++ { // a line about each, its content, and a line break
		if _, text, _ = strings.Cut(text, "\n"); len(text) <= sizes[i] {
			return nil, fmt.Errorf("git did not give all of %q", blobs[i].name)
		}
		blobs[i].content, text = text[:sizes[i]], text[sizes[i]+1:]
	}
	return blobs, err
}

var errTooLarge = fmt.Errorf("it is larger than the limit of %d files or %d MiB; name a smaller folder after //", maxFiles, maxBytes>>20)

// extract writes a package's files. A link becomes a copy of what it leads to, so that every system has the same files.
func extract(ctx context.Context, git gitrun.Git, p Package, folder string) error {
	blobs, err := readBlobs(ctx, git, p)
	if err != nil {
		return err
	}
	const deepest = 8
	count, total := 0, 0
	var write func(name string, b blob, depth int) error
	write = func(name string, b blob, depth int) error {
		if count, total = count+1, total+len(b.content); count > maxFiles || total > maxBytes {
			return errTooLarge
		}
		if b.mode != linkMode {
			return b.writeTo(filepath.Join(folder, name))
		}
		target, found := path.Join(path.Dir(b.name), b.content), false
		for _, other := range blobs {
			if below, ok := strings.CutPrefix(other.name+"/", target+"/"); ok && !path.IsAbs(b.content) && depth < deepest {
				if err := write(path.Join(name, below), other, depth+1); err != nil {
					return err
				}
				found = true
			}
		}
		if !found {
			return fmt.Errorf("%q is a link that leaves the fetched folder, or leads to no file in it", b.name)
		}
		return nil
	}
	for _, b := range blobs {
		if err := write(b.name, b, 0); err != nil {
			return err
		}
	}
	return nil
}

func (b blob) writeTo(path string) error {
	mode := fs.FileMode(0o666)
	if b.mode == programMode {
		mode = 0o777
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return fileio.WriteNew(path, []byte(b.content), mode)
}
