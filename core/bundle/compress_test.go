package bundle_test

import (
	"archive/zip"
	"bytes"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/model"
)

// sealed returns a bundle of 12 MB of events, whose texts come from a function.
func sealed(t *testing.T, text func() string) *bundle.Bundle {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	run := write(t, func(run *bundle.RunWriter) {
		run.ID, run.Importer = "trace.t", "trace.t"
		for range 120 {
			run.Emit("note", "", map[string]string{"text": text()})
		}
		run.EndTrace(model.Trace{ID: "t"})
	})
	var joined, copied bytes.Buffer
	w := bundle.NewWriter(&joined)
	w.AddRun(run.Run, run)
	policy := &model.Policy{Importers: []model.ImporterBlock{{Block: model.Block{Type: "trace", Name: "t", Settings: []byte("{}")}}}}
	w.AddPolicy(policy, nil)
	must(w.Close())
	path := filepath.Join(t.TempDir(), "bundle")
	must(os.WriteFile(path, joined.Bytes(), 0o666))
	evidence, err := bundle.OpenEvidence(path)
	must(err)
	defer evidence.Close()

	judgment := model.Judge(policy, evidence.Descriptions(), nil)
	must(bundle.Seal(&copied, evidence, judgment, new(model.Context), nil, nil))
	must(bundle.SealInPlace(evidence, judgment, new(model.Context), nil, nil))
	b, err := bundle.Open(path)
	must(err)
	t.Cleanup(func() { b.Close() })
	_, err = b.Audit(t.Context())
	must(err)
	if b.Zip().Size() != int64(copied.Len()) || b.Digest() != read(t, &copied).Digest() {
		t.Fatal("sealing in place and sealing a copy give different bundles")
	}
	return b
}

func read(t *testing.T, file *bytes.Buffer) *bundle.Bundle {
	t.Helper()
	b, err := bundle.Read(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err == nil {
		_, err = b.Audit(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestOnlyWhatShrinksWellIsDeflatedInALargeBundle(t *testing.T) {
	t.Parallel()
	if b := sealed(t, func() string { return strings.Repeat("again ", 17_000) }); !b.IsCompressed() || b.Zip().Size() > 1<<20 {
		t.Errorf("text that repeats takes %d bytes", b.Zip().Size())
	}
	random, noise := rand.NewChaCha8([32]byte{}), make([]byte, 50_000)
	b := sealed(t, func() string {
		_, _ = random.Read(noise)
		return hex.EncodeToString(noise)
	})
	var file bytes.Buffer
	if err := b.WriteCompressed(&file); err != nil {
		t.Fatal(err)
	}
	smaller := read(t, &file)
	if b.IsCompressed() || !smaller.IsCompressed() || smaller.Zip().Size() >= b.Zip().Size() || smaller.Digest() != b.Digest() {
		t.Errorf("random text takes %d bytes, and %d after WriteCompressed", b.Zip().Size(), smaller.Zip().Size())
	}
}

func TestTheWriterRefusesAnEventThatIsNotCanonical(t *testing.T) {
	t.Parallel()
	w := bundle.NewWriter(new(bytes.Buffer))
	run := w.NewRun()
	run.AddEvent([]byte(`{"node_id":null,"payload":{"b":1,"a":2},"seq":0,"type":"note"}`))
	run.EndTrace(model.Trace{ID: "t"})
	run.Close()
	if err := w.Close(); err == nil || !strings.Contains(err.Error(), "invalid event") {
		t.Errorf("Close gives %v", err)
	}
}

func TestExtendingAFileGivesWhatACopyGives(t *testing.T) {
	run := write(t, func(run *bundle.RunWriter) {
		run.ID, run.Importer = "trace.t", "trace.t"
		run.Emit("note", "", nil)
		run.EndTrace(model.Trace{ID: "t"})
	})
	evidence := run.Evidence()
	if !evidence.CanExtend() {
		t.Fatal("the file of one run cannot be extended")
	}
	// The file shrinks the second time, and the run changes its place both times.
	for _, index := range []int{2, 0} {
		fill := func(w *bundle.Writer) {
			for n := range index {
				w.AddRun(&model.Run{ID: fmt.Sprint("empty.", n), Importer: "empty", Basis: model.Imported}, nil)
			}
			w.AddRun(run.Run, run)
			if err := w.Close(); err != nil {
				t.Fatal(err)
			}
		}
		var copied bytes.Buffer
		fill(evidence.Extend(evidence.Path(), index))
		fill(bundle.NewWriter(&copied))
		extended, err := os.ReadFile(evidence.Path())
		if err != nil {
			t.Fatal(err)
		}
		// Each name stands before its entry and in the directory, and unzip compares the two.
		names := bytes.Count(extended, fmt.Appendf(nil, "evidence/%06d/events-", index))
		if len(extended) != copied.Len() || names != 2 || !maps.Equal(contents(t, extended), contents(t, copied.Bytes())) {
			t.Errorf("as run %d, the extended file differs from the copy", index)
		}
	}
}

func contents(t *testing.T, file []byte) map[string]string {
	t.Helper()
	z, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	found := map[string]string{}
	for _, f := range z.File {
		content, err := fs.ReadFile(z, f.Name)
		if err != nil {
			t.Fatal(err)
		}
		found[f.Name] = string(content)
	}
	return found
}
