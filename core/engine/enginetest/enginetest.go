// Package enginetest lets evpipe's own tests reach past the engine, to call an exporter or write to the store
// with none of its checks. It is not part of the promised API; plugins are tested with package sdktest.
package enginetest

import (
	"bytes"
	"io"
	"os"
	"testing"

	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/htmlzip"
	"github.com/evpipe/evpipe/core/internal/store"
)

// An Export calls an exporter on the file at path, and tells it that the file verified with this digest.
type Export func(exporter string, settings []byte, path, digest string, out io.Writer) error

// StartExporters starts the test's binary, which must call engine.ServeIfChild, until the test ends.
func StartExporters(t testing.TB) Export {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	h, err := host.New(self)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = h.Close() })
	process, err := h.Start(t.Context(), "exporters", host.Program{Command: []string{self, host.ServeArgument}})
	if err != nil {
		t.Fatal(err)
	}
	return func(exporter string, settings []byte, path, digest string, out io.Writer) error {
		return process.Export(t.Context(), exporter, settings, host.Proof{Path: path, Digest: digest}, out, func(int64) {})
	}
}

// StoreEntries counts the entries in the log of a project's store.
func StoreEntries(project string) (int, error) {
	entries, err := store.Of(project).Entries()
	return len(entries), err
}

// RecordInStore adds a file in a project's store to its log, as the latest bundle.
func RecordInStore(project, path string) error { return store.Of(project).Record(path, "") }

// WriteBarePage writes the start of a page that carries a zip, which need not be a bundle.
func WriteBarePage(page *bytes.Buffer, zip []byte) error {
	page.WriteString("<html>" + htmlzip.Mark + ">")
	return htmlzip.Write(page, io.NewSectionReader(bytes.NewReader(zip), 0, int64(len(zip))))
}
