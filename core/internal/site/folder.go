package site

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/x/fileio"
	"github.com/evpipe/evpipe/core/x/lazy"
)

// manifestName is the file that lists what the site wrote.
const manifestName = ".evpipe-site.json"

// ownName matches all that a site writes, so that no manifest can lead it to another file.
var ownName = lazy.Regexp(`^((index|case)\.html|site\.css|case\.js|runs/[0-9a-f-]+\.html|cases/(index|[0-9a-f-]+)\.js)$`)

// A written file is one that the site made.
type written struct {
	// Recipe stands for all that its content depends on, or is "" if it is written every time.
	Recipe string `json:"recipe,omitempty"`
	SHA256 string `json:"sha256"`
	// While these two are unchanged, the file is not hashed again.
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"`
}

// A folder is the site's place on disk, which may hold other files too. It is safe for concurrent use.
type folder struct {
	session *session.Session
	path    string
	unlock  func()
	before  map[string]written

	mu  sync.Mutex
	now map[string]written
}

func openFolder(s *session.Session, path string) (*folder, error) {
	absolute, err := filepath.Abs(path)
	switch {
	case path == "":
		return nil, errors.New("give --out DIR, the folder to write")
	case err != nil:
		return nil, err
	case pipeline.CheckFolder(absolute) != nil:
		return nil, fmt.Errorf("--out %s is a file, and a site is a folder; choose another path", path)
	case strings.Contains(filepath.ToSlash(pipeline.RealPath(absolute))+"/", "/.evpipe/"):
		return nil, fmt.Errorf("--out %s is inside evpipe's store; choose another path", path)
	}
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, err
	}
	f := &folder{session: s, path: path, before: map[string]written{}, now: map[string]written{}}
	f.unlock = session.LockFolders(f.pathOf(manifestName))
	text, err := os.ReadFile(f.pathOf(manifestName))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	} else if err == nil && (json.Unmarshal(text, &f.before) != nil || f.before == nil) {
		err = fmt.Errorf("%s is damaged, so it is not clear which files are the site's; write the site to an empty folder", f.pathOf(manifestName))
	}
	if _, absent := os.Lstat(f.pathOf(indexPage)); err == nil && absent == nil && f.before[indexPage].SHA256 == "" {
		err = f.inTheWay(indexPage) // before any work is done
	}
	if err == nil {
		err = f.reserve(indexPage, "case.html", "site.css", "case.js", "cases/index.js")
	}
	if err != nil {
		f.unlock()
		return nil, err
	}
	return f, nil
}

// reserve lists files that are not there yet, so that they are known as the site's even if this update is killed.
func (f *folder) reserve(names ...string) error {
	listed := len(f.before)
	for _, name := range names {
		if _, absent := os.Lstat(f.pathOf(name)); absent != nil && f.before[name].SHA256 == "" {
			f.before[name] = written{SHA256: "unknown"}
		}
	}
	if len(f.before) == listed {
		return nil
	}
	return f.writeManifest(f.before)
}

func (f *folder) writeManifest(files map[string]written) error {
	return f.session.Replace(f.pathOf(manifestName), func(out io.Writer) error { return json.NewEncoder(out).Encode(files) })
}

func (f *folder) pathOf(name string) string { return filepath.Join(f.path, filepath.FromSlash(name)) }

func (f *folder) inTheWay(name string) error {
	return fmt.Errorf("%s was not written by `evpipe site`, so it was kept; move it, or choose another folder", f.pathOf(name))
}

// unchanged reports whether a file is still as the site wrote it, and returns its present entry.
func (f *folder) unchanged(name string) (entry written, same bool) {
	entry, listed := f.before[name]
	info, err := os.Lstat(f.pathOf(name))
	if !listed || err != nil || !info.Mode().IsRegular() || info.Size() != entry.Size {
		return entry, false
	}
	if modified := info.ModTime().UnixNano(); modified != entry.Modified {
		sum, err := fileio.Hash(f.pathOf(name))
		entry.Modified = modified
		return entry, err == nil && sum == entry.SHA256
	}
	return entry, true
}

// keep leaves a file in the site if it was made to the same recipe and is unchanged, and reports whether it did.
func (f *folder) keep(name, recipe string) bool {
	if f.before[name].Recipe != recipe {
		return false
	}
	entry, same := f.unchanged(name)
	if same {
		f.list(name, entry)
	}
	return same
}

func (f *folder) list(name string, entry written) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.now[name] = entry
}

// write makes or replaces one of the site's files, all at once.
func (f *folder) write(name, recipe string, content func(io.Writer) error) error {
	path, hash := f.pathOf(name), sha256.New()
	staged, err := f.session.Stage(path, func(out io.Writer) error { return content(io.MultiWriter(out, hash)) })
	if err != nil {
		return err
	}
	sum := hex.EncodeToString(hash.Sum(nil))
	// An update that was killed leaves files that no manifest lists. They are known by their content.
	if _, absent := os.Lstat(path); absent == nil && f.before[name].SHA256 == "" {
		if found, _ := fileio.Hash(path); found != sum {
			return f.inTheWay(name)
		}
	}
	info, err := os.Stat(staged.Temp)
	if err == nil {
		err = staged.Commit()
	}
	if err == nil {
		f.list(name, written{recipe, sum, info.Size(), info.ModTime().UnixNano()})
	}
	return err
}

// close writes the manifest. After a whole update it first removes the site's files that are no longer part of it,
// unless someone has changed them.
func (f *folder) close(whole bool) (err error) {
	defer f.unlock()
	for name, entry := range f.before {
		if _, current := f.now[name]; current || !ownName().MatchString(name) || !fileio.IsRegular(f.pathOf(name)) {
			continue
		}
		if !whole {
			f.now[name] = entry
		} else if _, same := f.unchanged(name); same {
			if failure := os.Remove(f.pathOf(name)); failure != nil {
				f.now[name], err = entry, failure
			}
		}
	}
	return errors.Join(err, f.writeManifest(f.now))
}
