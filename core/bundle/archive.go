package bundle

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// An archive is a zip whose entries are exactly those of its manifest.
type archive struct {
	file     *os.File          // nil for one that was given as a reader
	zip      *io.SectionReader // all of the file, unless that is a page
	page     *io.SectionReader
	members  map[string]*zip.File
	inOrder  []*zip.File
	manifest []byte
	entries  []entry
	budget   budget
	// version is the manifest's, and needed the one that the entries decoded so far call for.
	version, needed int
}

func openArchive(path string) (*archive, error) {
	path, err := filepath.Abs(path) // plugins open it again, from their own folders
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a file", path)
	}
	var a *archive
	if err == nil {
		a, err = readArchive(file, info.Size())
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	a.file = file
	return a, nil
}

func readArchive(r io.ReaderAt, size int64) (*archive, error) {
	a := new(archive)
	if err := a.findZip(io.NewSectionReader(r, 0, size)); err != nil {
		return nil, err
	}
	if err := a.readDirectory(); err != nil {
		return nil, err
	}
	return a, a.readManifest()
}

func (a *archive) readDirectory() error {
	z, err := fileio.OpenZip(a.zip, a.zip.Size(), maxEntries)
	if errors.Is(err, fileio.ErrEntries) {
		return invalid("", "%v; split the pipeline", err)
	} else if err != nil {
		return invalid("", "not a bundle, or one that is cut short (%v)", err)
	}
	a.members, a.inOrder = make(map[string]*zip.File, len(z.File)), z.File
	var compressed uint64
	for _, f := range z.File {
		if err := a.budget.addSize(f.Name, f.UncompressedSize64); err != nil {
			return err
		}
		switch {
		case a.members[f.Name] != nil:
			return invalid(f.Name, "is in the bundle twice")
		case f.CompressedSize64 > 2*MaxEntrySize:
			return invalid(f.Name, "is larger than the limit of %d MiB", MaxEntrySize>>20)
		}
		a.members[f.Name] = f
		compressed += f.CompressedSize64
	}
	if compressed > uint64(a.zip.Size()) {
		return invalid("", "its entries overlap")
	}
	return nil
}

func (a *archive) readManifest() (err error) {
	if a.members[manifestName] == nil {
		return invalid("", "not a bundle: it has no %s", manifestName)
	}
	if a.manifest, err = decompress(nil, a.members[manifestName]); err != nil {
		return err
	}
	if err := a.budget.addValues(manifestName, a.manifest); err != nil {
		return err
	}
	var kind struct {
		Format  string
		Version int
	}
	if json.Unmarshal(a.manifest, &kind) != nil || kind.Format != formatName {
		return invalid(manifestName, "is not the manifest of an evpipe bundle")
	}
	if a.version, a.needed = kind.Version, 1; a.version < 1 || a.version > FormatVersion {
		return invalid(manifestName, "has format version %d, and this evpipe reads 1 to %d; use a newer evpipe", a.version, FormatVersion)
	}
	var m manifest
	if err := decode(manifestName, a.manifest, &m); err != nil {
		return err
	}
	a.entries = m.Entries
	for i, e := range a.entries {
		switch f := a.members[e.Name]; {
		case i > 0 && a.entries[i-1].Name >= e.Name:
			return invalid(manifestName, "lists %s twice or out of order", e.Name)
		case f == nil:
			return invalid(e.Name, "is in the manifest but missing from the bundle")
		case e.Size < 0 || f.UncompressedSize64 != uint64(e.Size):
			return invalid(e.Name, "does not have the size that the manifest gives")
		}
	}
	var surplus []string
	for name, f := range a.members {
		_, listed := a.find(name)
		// Zip tools add an empty entry for each folder.
		isFolder := strings.HasSuffix(name, "/") && f.UncompressedSize64 == 0 && len(a.under(name)) > 0
		if !listed && !isFolder && name != manifestName && name != signaturesName {
			surplus = append(surplus, name)
		}
	}
	if len(surplus) > 0 {
		return invalid(slices.Min(surplus), "is in the bundle but not in the manifest")
	}
	return nil
}

func (a *archive) find(name string) (entry, bool) {
	if from := a.from(name); len(from) > 0 && from[0].Name == name {
		return from[0], true
	}
	return entry{}, false
}

func (a *archive) from(name string) []entry {
	return a.entries[sort.Search(len(a.entries), func(i int) bool { return a.entries[i].Name >= name }):]
}

// under returns the entries whose names start with prefix.
func (a *archive) under(prefix string) []entry {
	from := a.from(prefix)
	return from[:sort.Search(len(from), func(i int) bool { return !strings.HasPrefix(from[i].Name, prefix) })]
}

// view passes an entry's checked content to use, which must not keep it.
func (a *archive) view(name string, use func([]byte) error) (err error) {
	e, ok := a.find(name)
	if !ok {
		return invalid(name, "is missing")
	}
	buf := getBuffer()
	defer putBuffer(buf)
	if *buf, err = decompress(*buf, a.members[name]); err != nil {
		return err
	}
	if canon.HexSum(*buf) != e.SHA256 {
		return invalid(name, "does not have the SHA-256 that the manifest gives")
	}
	return use(*buf)
}

// decode reads a .json entry. It is called once for each, while the file is being opened.
func (a *archive) decode(name string, v any) error {
	return a.view(name, func(text []byte) error {
		if err := a.budget.addValues(name, text); err != nil {
			return err
		}
		if err := decode(name, text, v); err != nil {
			return err
		}
		if a.needed = max(a.needed, model.FormatOf(v)); a.needed > a.version {
			return invalid(name, "has a key of format version %d, and the manifest gives version %d", a.needed, a.version)
		}
		return nil
	})
}

var inflaters = sync.Pool{New: func() any { return flate.NewReader(nil) }}

// decompress returns a member's content, reusing buf. It never reads past the size
// that the zip declares.
func decompress(buf []byte, f *zip.File) ([]byte, error) {
	raw, err := f.OpenRaw()
	if err != nil {
		return buf, invalid(f.Name, "%v", err)
	}
	content := raw
	switch f.Method {
	case zip.Store:
	case zip.Deflate:
		compressed := getBuffer()
		defer putBuffer(compressed)
		*compressed = resize(*compressed, f.CompressedSize64)
		if _, err := io.ReadFull(raw, *compressed); err != nil {
			return buf, invalid(f.Name, "is cut short (%v)", err)
		}
		inflater := inflaters.Get().(io.Reader)
		defer inflaters.Put(inflater)
		if err := inflater.(flate.Resetter).Reset(bytes.NewReader(*compressed), nil); err != nil {
			return buf, err
		}
		content = inflater
	default:
		return buf, invalid(f.Name, "is compressed with method %d, not deflate", f.Method)
	}
	buf = resize(buf, f.UncompressedSize64)
	if _, err := io.ReadFull(content, buf); err != nil {
		return buf, invalid(f.Name, "is damaged (%v)", err)
	}
	if n, err := content.Read(make([]byte, 1)); n > 0 || !errors.Is(err, io.EOF) || crc32.ChecksumIEEE(buf) != f.CRC32 {
		return buf, invalid(f.Name, "is damaged (wrong length or CRC)")
	}
	return buf, nil
}

// Segments are about a megabyte and short-lived, so their buffers are reused.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

func getBuffer() *[]byte {
	buf := buffers.Get().(*[]byte)
	if *buf == nil {
		*buf = make([]byte, 0, segmentSize+segmentSize/4)
	}
	*buf = (*buf)[:0]
	return buf
}

func putBuffer(buf *[]byte) {
	if cap(*buf) <= 8*segmentSize { // a larger one would long outlive its use
		buffers.Put(buf)
	}
}

func resize(buf []byte, size uint64) []byte { return slices.Grow(buf[:0], int(size))[:size] }
