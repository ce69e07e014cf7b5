package store

import (
	"os"
	"path/filepath"

	"github.com/evpipe/evpipe/core/x/fileio"
	"github.com/evpipe/evpipe/core/x/lazy"
)

var storedName = lazy.Regexp(`^[0-9a-f]{16}(-[0-9a-f]{8})*\.evp$`)

// Owns reports whether an entry's file is one that the store would have made, and no link to another.
func (s Store) Owns(entry Entry) bool {
	info, err := os.Lstat(s.Path(entry))
	return err == nil && info.Mode().IsRegular() && storedName().MatchString(entry.File)
}

// Remove deletes the bundles of some entries, each the newest of its bundle, and returns those that it deleted.
// It spares one that has been stored again since. The log is left as it is, as other processes append to it.
func (s Store) Remove(entries []Entry) (removed []Entry, err error) {
	folder, err := filepath.Abs(s.runs())
	if err == nil {
		folder, err = filepath.EvalSymlinks(folder)
	}
	if err != nil {
		return nil, err
	}
	defer fileio.Lock(folder)()
	now, err := s.read()
	newest := map[string]Entry{}
	for _, entry := range now {
		newest[entry.File] = entry
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		if entry := entries[i]; newest[entry.File].Time.Equal(entry.Time) && s.Owns(entry) {
			if err = os.Remove(s.Path(entry)); err == nil {
				removed = append(removed, entry)
			}
		}
	}
	return removed, err
}
