package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/internal/testkit/testenv"
)

// lastReleasedFormat is the newest format version whose golden files -update must not rewrite.
const lastReleasedFormat = 2

// TestGoldenBundles holds every build to the bundles, pages, records and pipelines of earlier ones.
func TestGoldenBundles(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "python3")
	for version := 1; version <= bundle.FormatVersion; version++ {
		p := project{t, filepath.Join(testenv.Root(t), "cmd", "evpipe", "testdata", "golden", fmt.Sprint("v", version))}
		if version > 1 {
			checkLaterGolden(p, version)
			continue
		}
		p.mustSay(p.exits(1, "verify @bundle.evp"), "2 fail, 1 undecided, 2 pass")
		p.exits(1, "verify @bundle.evp --key @signer.pub --pipeline @pipeline.hcl")
		old, fresh := decompressed(t, p.path("page.html.gz")), filepath.Join(t.TempDir(), "fresh.html")
		p.mustSay(p.exits(1, "verify "+old+" --key @signer.pub --json"), `"verification": "verified"`)
		p.exits(0, "export "+old+" --key @signer.pub --to html --out "+fresh)
		p.mustSay(p.exits(1, "verify "+fresh+" --key @signer.pub --json"), `"page": "checked"`)

		want := string(testenv.ReadFile(t, p.path("wide/outcome.txt")))
		for _, pin := range []string{"--key @signer.pub", "--pipeline @wide/pipeline.hcl"} {
			if got := outcome(p, "@wide/bundle.evp "+pin); got != want {
				t.Errorf("with %s, format %d now gives:\n%s\nwant:\n%s", pin, version, got, want)
			}
		}
		p.exits(1, "verify @wide/record.json --key @signer.pub")
		p.exits(0, "export @wide/bundle.evp --key @signer.pub --to all --out "+t.TempDir())
	}
}

// outcome verifies a bundle whose verdict is FAILED, and returns its digest and decisions.
func outcome(p project, arguments string) string {
	var result struct {
		Digest    string `json:"bundle_digest"`
		Decisions []struct{ ID, State string }
	}
	if err := json.NewDecoder(strings.NewReader(p.exits(1, "verify --json "+arguments))).Decode(&result); err != nil {
		p.t.Fatal(err)
	}
	lines := []string{result.Digest}
	for _, d := range result.Decisions {
		lines = append(lines, d.State+" "+d.ID)
	}
	return strings.Join(lines, "\n") + "\n"
}

// decompressed returns the path of a temporary file with the content of a gzip file.
func decompressed(t *testing.T, path string) string {
	var content []byte
	r, err := gzip.NewReader(bytes.NewReader(testenv.ReadFile(t, path)))
	if err == nil {
		content, err = io.ReadAll(r)
	}
	if err != nil {
		t.Fatal(err)
	}
	return newProject(t, map[string]string{"page.html": string(content)}).path("page.html")
}

// checkLaterGolden checks a format after the first. Its bundle has each key that the format added, and the one in wide/
// each plugin and setting that came with it.
func checkLaterGolden(p project, version int) {
	if *update && version > lastReleasedFormat {
		writeGolden(p)
	}
	b, err := bundle.Open(p.path("bundle.evp"))
	if err != nil {
		p.t.Fatal(err)
	}
	defer b.Close()
	if b.Format() != version {
		p.t.Errorf("%s has format %d", b.Path(), b.Format())
	}
	for arguments, wanted := range map[string]string{
		"@bundle.evp --pipeline @pipeline.hcl":           "outcome.txt",
		"@record.json":                                   "outcome.txt",
		decompressed(p.t, p.path("page.html.gz")):        "outcome.txt",
		"@wide/bundle.evp":                               "wide/outcome.txt",
		"@wide/bundle.evp --pipeline @wide/pipeline.hcl": "wide/outcome.txt",
	} {
		if got, want := outcome(p, arguments+" --key @signer.pub"), string(testenv.ReadFile(p.t, p.path(wanted))); got != want {
			p.t.Errorf("%s of format %d now gives:\n%s\nwant:\n%s", arguments, version, got, want)
		}
	}
	p.exits(0, "export @wide/bundle.evp --key @signer.pub --to all --out "+p.t.TempDir())
}

func writeGolden(p project) {
	scratch := newProject(p.t, nil)
	scratch.exits(0, "keygen --out @signer")
	key := scratch.path("signer.key")
	p.write("signer.pub", string(testenv.ReadFile(p.t, scratch.path("signer.pub"))))
	for _, folder := range []string{"", "wide/"} {
		p.exits(1, fmt.Sprintf("run -f @%spipeline.hcl --out @%[1]sbundle.evp --sign %s", folder, key))
		p.write(folder+"outcome.txt", outcome(p, "@"+folder+"bundle.evp --key @signer.pub"))
	}
	p.exits(0, "export @bundle.evp --key @signer.pub --to record --out @record.json --sign "+key)
	p.exits(0, "export @bundle.evp --key @signer.pub --to html --out "+scratch.path("page.html"))
	var page strings.Builder
	w := gzip.NewWriter(&page)
	_, err := w.Write(testenv.ReadFile(p.t, scratch.path("page.html")))
	if err = errors.Join(err, w.Close()); err != nil {
		p.t.Fatal(err)
	}
	p.write("page.html.gz", page.String())
}

// TestGoldenSources holds bundles of the first release against their files, of which later releases record more.
func TestGoldenSources(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	if err := os.CopyFS(p.dir, os.DirFS(filepath.Join(testenv.Root(t), "cmd", "evpipe", "testdata", "golden", "v1", "sources"))); err != nil {
		t.Fatal(err)
	}
	verify := func(code int, name string, says ...string) {
		output := p.exits(code, fmt.Sprintf("verify @%[1]s.evp --pipeline @%[1]s.hcl --sources", name))
		for _, text := range says {
			p.mustSay(output, text)
		}
	}
	verify(0, "sound")
	verify(4, "unruled", "verification incomplete", "1 of 2 tests failed")
	verify(4, "regraded", "verification incomplete", "graded differently")
	verify(4, "ungraded", "verification incomplete", "other scores")

	changed := bytes.Replace(testenv.ReadFile(t, p.path("tests.xml")), []byte("<failure/>"), nil, 1)
	if err := os.WriteFile(p.path("tests.xml"), changed, 0o666); err != nil {
		t.Fatal(err)
	}
	verify(4, "sound", "verification failed", "tests.xml has changed")
}
