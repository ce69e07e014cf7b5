package pipeline

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/evpipe/evpipe/core/internal/fetch"
	"github.com/evpipe/evpipe/core/internal/ready"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// This file finds the folder that a source names, and reads the files that rules are written in.

const sourceSetting = "source"

// A Tree is one version of a project's files. Names start at the pipeline's folder, and have forward slashes.
type Tree interface {
	// List returns the names in a folder, in order.
	List(folder string) ([]string, error)
	// Read returns a file of at most MaxFileSize bytes.
	Read(name string) ([]byte, error)
}

// A folderTree is the files as they are on disk.
type folderTree string

func (t folderTree) List(folder string) (names []string, err error) {
	entries, err := os.ReadDir(absolute(string(t), folder))
	for _, entry := range entries {
		if !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, fileio.WithoutPath(err)
}

func (t folderTree) Read(name string) ([]byte, error) {
	return fileio.ReadLimited(absolute(string(t), name), MaxFileSize, "split it")
}

// Vouches reports whether a file is in a package that the lock pins, so that git need not know it.
func (p *Pipeline) Vouches(f File) bool {
	for _, fetched := range p.packages {
		if strings.HasPrefix(f.Name, fetched.Dir()+"/") && !strings.Contains(f.Name, "/__pycache__/") {
			return true
		}
	}
	return false
}

func isFetched(name string) bool { return strings.HasPrefix(name, fetch.Cache+"/") }

// readyFolder starts the names of the ready modules' files, which no project has.
const readyFolder = "(built in)/"

func (p *Pipeline) treeOf(name string) Tree {
	if isFetched(name) {
		return folderTree(p.Dir)
	}
	return p.tree
}

func (p *Pipeline) list(folder string) ([]string, error) {
	if strings.HasPrefix(folder, readyFolder) {
		return []string{"main.hcl"}, nil
	}
	if !isFetched(folder) {
		p.written[path.Join(literally(folder), "*.hcl")] = true // so that a new file counts as a change too
	}
	return p.treeOf(folder).List(folder)
}

func (p *Pipeline) read(name string) ([]byte, error) {
	if source, isReady := strings.CutPrefix(name, readyFolder); isReady {
		return ready.Text(path.Dir(source))
	}
	text, err := p.treeOf(name).Read(name)
	if err != nil {
		p.written[literally(name)] = true // try() may go on without the file, so its loss changes the rules
		return nil, fmt.Errorf("%s cannot be read: %w", name, fileio.WithoutPath(err))
	}
	p.written[name] = true
	return text, nil
}

// literally returns a pattern that matches just this path, even if no file has it.
var literally = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]", "{", "[{]").Replace

// A place is the folder of a module or a plugin.
type place struct {
	// dir starts at the pipeline's folder, and has forward slashes.
	dir string
	// within is the fetched package that holds the folder, if any.
	within *fetch.Package
}

func (at place) isReady() bool { return strings.HasPrefix(at.dir, readyFolder) }

// isForeignTo reports whether the folder is from a repository that its caller is not from.
func (at place) isForeignTo(caller *module) bool {
	return at.within != nil && (caller.within == nil || caller.within.Repository != at.within.Repository || caller.within.Commit != at.within.Commit)
}

func (at place) describe() string { return at.origin().Source }

func (at place) origin() model.Origin {
	if at.within == nil && (at.isReady() || filepath.IsAbs(at.dir) || fetch.IsRelative(at.dir)) {
		return model.Origin{Source: strings.TrimPrefix(at.dir, readyFolder)}
	} else if at.within == nil {
		return model.Origin{Source: "./" + at.dir}
	}
	source := at.within.Source
	source.Folder = path.Join(source.Folder, strings.TrimPrefix(at.dir, at.within.Dir()))
	return model.Origin{Source: source.String(), Commit: at.within.Commit, SHA256: at.within.SHA256}
}

// join returns a path of the folder's as it is from the pipeline's. That of a fetched folder must stay in its package.
func (at place) join(name string) (string, error) {
	if at.dir == "." {
		return name, nil
	}
	joined := filepath.ToSlash(filepath.Join(at.dir, name))
	if filepath.IsAbs(name) || path.IsAbs(name) {
		joined = name
	}
	if at.within != nil && !strings.HasPrefix(joined+"/", at.within.Dir()+"/") {
		return "", fmt.Errorf("%s leaves the fetched folder; keep the file in it, or have the caller give its path as a variable", name)
	}
	return joined, nil
}

// locate is join for a module, where a path that came from the caller starts at the caller's folder.
func (m *module) locate(name string, mayBeGiven bool) (string, error) {
	for _, given := range m.arguments {
		if mayBeGiven && m.parent != nil && slices.Contains(textsIn(given.value), name) {
			return m.parent.locate(name, true)
		}
	}
	return m.join(name)
}

// LockName returns the name of the lock file, which is beside the pipeline.
func (p *Pipeline) LockName() string {
	return strings.TrimSuffix(filepath.Base(p.Path), ".hcl") + ".lock"
}

// readLock returns an empty lock if there is no file.
func (p *Pipeline) readLock() (fetch.Lock, error) {
	text, err := p.read(p.LockName())
	if errors.Is(err, fs.ErrNotExist) {
		return fetch.Lock{}, nil
	} else if err != nil {
		return nil, err
	}
	lock, err := fetch.ParseLock(text)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be used: %w. Restore it from git, or delete it and run `%s`", p.LockName(), err, p.getCommand())
	}
	return lock, nil
}

func (p *Pipeline) getCommand() string {
	switch {
	case p.IsModule() && p.Path != aloneFile:
		return "evpipe get " + filepath.Dir(p.Path)
	case p.IsModule() || p.Path == DefaultFile:
		return "evpipe get"
	}
	return "evpipe get -f " + p.Path
}

// fromLock returns a source's package, if the project has it as the lock pins it. It never fetches.
func (p *Pipeline) fromLock(source fetch.Source, _ string) (fetch.Package, error) {
	if found, checked := p.packages[source.String()]; checked {
		return found, nil
	}
	lock, err := p.readLock()
	pin, isPinned := lock[source.String()]
	found := fetch.Package{Source: source, Pin: pin}
	if err != nil {
		return found, err
	} else if !isPinned {
		return found, fmt.Errorf("%s does not pin %s. Run `%s`, and commit that file", p.LockName(), source, p.getCommand())
	}
	if err := found.Check(p.Dir); err != nil {
		return found, fmt.Errorf("%s %w. Run `%s`, which fetches commit %.12s", source, err, p.getCommand(), pin.Commit)
	}
	// A program may use any file of the folder, and the pin leaves out those that running it makes.
	p.packages[source.String()], p.written[found.Dir()] = found, true
	return found, nil
}

// findSource returns the folder that the source of a module or plugin block names.
func (p *Pipeline) findSource(caller *module, block *hcl.Block) (place, hcl.Diagnostics) {
	attribute := block.Body.(*hclsyntax.Body).Attributes[sourceSetting]
	if attribute == nil {
		return place{}, errorAt(block.DefRange, "Missing setting", `A module needs a "source": a folder such as "./rules", or a git URL.`)
	}
	// `evpipe get` must know every source before any module is loaded.
	for _, reference := range attribute.Expr.Variables() {
		if root := reference.RootName(); root != "path" && (root != "var" || caller != p.root) {
			return place{}, errorAt(reference.SourceRange(), "Invalid source", "A source is plain text, and can use only the pipeline's own variables.")
		}
	}
	value, diags := p.evaluate(attribute.Expr, caller.scope)
	if value, _ = value.Unmark(); diags.HasErrors() {
		return place{}, diags
	} else if value.Type() != cty.String || value.IsNull() || !value.IsKnown() {
		return place{}, errorAt(attribute.Expr.Range(), "Invalid source", "A source is text in quotes.")
	}
	found, err := p.follow(caller, value.AsString(), caller.qualify(block.Labels[0]))
	if err != nil {
		return found, errorAt(attribute.Expr.Range(), "Unusable source", "%s.", err)
	}
	return found, nil
}

func (p *Pipeline) follow(caller *module, text, name string) (place, error) {
	var source fetch.Source
	var err error
	switch {
	case strings.HasPrefix(text, ready.Prefix):
		_, err := ready.Text(text)
		return place{dir: readyFolder + text}, err
	case fetch.IsGit(text):
		if source, err = fetch.Parse(text); err != nil {
			return place{}, fmt.Errorf("this git source is not right: %w", err)
		} else if p.hideSensitive(source.String()) != source.String() {
			return place{}, errors.New("a source is written into the lock and the bundle, so only its credentials can be sensitive")
		} else if caller.within != nil && source.IsOnDisk() && !caller.within.IsOnDisk() {
			return place{}, errors.New("a module from a server cannot name a repository on this machine")
		} else if fetch.IsRelative(source.Repository) && caller.dir != "." {
			return place{}, errors.New("only the pipeline can name a repository by a relative path; write a file:// URL")
		}
	case !fetch.IsRelative(text) && !filepath.IsAbs(text):
		return place{}, fmt.Errorf(`a source is a folder that starts with ./ or ../, a git URL such as "git::https://HOST/REPO.git//FOLDER?ref=TAG", or %q`, ready.Agent)
	default:
		dir, err := caller.join(text)
		if err == nil {
			if relative, err := filepath.Rel(p.Dir, dir); err == nil { // it is absolute, and the bundle should not say so
				dir = filepath.ToSlash(relative)
			}
			if dir = path.Clean(dir); caller.within == nil && isFetched(dir) {
				return place{}, errors.New("only the lock vouches for a fetched folder; name it by its git URL")
			}
			return place{dir, caller.within}, nil
		}
		// Another folder of the caller's repository is a package of its own, from the same commit.
		source = caller.within.Source
		source.Folder = path.Join(source.Folder, "."+strings.TrimPrefix(caller.dir, caller.within.Dir()), text)
		if !filepath.IsLocal(source.Folder) || filepath.IsAbs(text) {
			return place{}, fmt.Errorf("%s leaves the repository that this module was fetched from", text)
		}
		source.Ref = caller.within.Commit
	}
	found, err := p.obtain(source, name)
	if err != nil {
		return place{}, err
	}
	return place{found.Dir(), &found}, nil
}
