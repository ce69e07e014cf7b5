package page_test

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/export/page"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

// opened writes some bytes at an offset of a new file, and opens that as a bundle.
func opened(t *testing.T, at int64, content []byte) *bundle.Bundle {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "file"))
	if err != nil {
		t.Fatal(err)
	}
	_, err = file.WriteAt(content, at)
	if err = cmp.Or(err, file.Close()); err != nil {
		t.Fatal(err)
	}
	b, err := bundle.Open(file.Name())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { b.Close() })
	return b
}

func TestPageOfAnExpiredWaiverChecks(t *testing.T) {
	later := *waived(t).Bundle
	pins := model.Pins{Expired: []string{"w"}}
	later.Judgment = later.Judgment.Without(pins.Expired)
	var text bytes.Buffer
	if err := page.Render(&text, &later, pins); err != nil {
		t.Fatal(err)
	}
	if err := page.Check(opened(t, 0, text.Bytes())); err != nil || !strings.Contains(text.String(), "PENDING</h1>") {
		t.Errorf("the page is not PENDING, or does not check: %v", err)
	}
}

func TestRewordingIsAnotherVersion(t *testing.T) {
	// The page is made by a build that has no wording for the note, and checked by one that has.
	code := "test.reworded_" + filepath.Base(filepath.Dir(t.TempDir()))
	s := render(t, baseline, "", sdk.Decision{State: model.Pass, Rule: model.Note{Code: code}})
	b := opened(t, 0, []byte(s.text))
	if err := page.Check(b); err != nil {
		t.Fatal(err)
	}
	model.Define(code+"_unused", "words that this bundle does not use")
	if err := page.Check(b); err != nil {
		t.Fatal(err)
	}
	model.Define(code, "other words")
	if _, other := errors.AsType[*page.OtherVersionError](page.Check(b)); !other {
		t.Errorf("after the rewording, Check gives %v", page.Check(b))
	}
}

func TestLargeBundleIsRefused(t *testing.T) {
	zip, err := os.ReadFile(render(t, baseline, "").Path())
	if err != nil {
		t.Fatal(err)
	}
	// A zip may start anywhere in its file, and the hole before it takes no room.
	if err := page.Render(io.Discard, opened(t, page.MaxBundleSize, zip), model.Pins{}); err == nil || !strings.Contains(err.Error(), "split the pipeline") {
		t.Errorf("got %v", err)
	}
}
