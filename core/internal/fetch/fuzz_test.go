package fetch

import (
	"maps"
	"path/filepath"
	"testing"
)

// FuzzSource demands that a source reads back from its key in the lock, and stays inside its repository.
func FuzzSource(f *testing.F) {
	for _, seed := range []string{
		"git::https://ci:secret@host.example:8443/b.git//./x/?depth=1&ref=a%2Fb", "git@host.example:a/b.git//x?ref=v1",
		"github.com/a/b", "git::../rules//x", "ssh://git@host.example/b.git",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse(text)
		if err != nil {
			return
		}
		again, err := Parse(s.String())
		if again.remote = s.remote; err != nil || again != s || !filepath.IsLocal(s.Folder) {
			t.Fatalf("%+v reads back as %+v, %v", s, again, err)
		}
	})
}

// FuzzLock demands that a lock reads back from its text, and leads to no folder outside the cache.
func FuzzLock(f *testing.F) {
	const id = "0123456789abcdef0123456789abcdef01234567"
	f.Add(Lock{"git::https://host.example/b.git//x?ref=v1": {id, id + id[:24]}}.Text())
	f.Fuzz(func(t *testing.T, text []byte) {
		lock, err := ParseLock(text)
		if err != nil {
			return
		}
		if again, err := ParseLock(lock.Text()); err != nil || !maps.Equal(again, lock) {
			t.Fatalf("%v reads back as %v, %v", lock, again, err)
		}
		for _, pin := range lock {
			if dir := (Package{Pin: pin}).Dir(); filepath.ToSlash(filepath.Dir(dir)) != Cache {
				t.Fatalf("%v leads to %s", pin, dir)
			}
		}
	})
}
