package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/internal/testenv"
)

// lastReleasedFormat is the newest format version whose golden files -update must not rewrite.
const lastReleasedFormat = 1

// TestGoldenBundles holds every build to the bundles, pages, records and pipelines of earlier ones.
func TestGoldenBundles(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "python3")
	for version := 1; version <= bundle.FormatVersion; version++ {
		p := project{t, filepath.Join(testenv.Root(t), "cmd", "evpipe", "testdata", "golden", fmt.Sprint("v", version))}
		if *update && version > lastReleasedFormat {
			writeGolden(p)
		}
		p.mustSay(p.exits(1, "verify @bundle.evp"), "2 fail, 1 insufficient, 2 pass")
		p.exits(1, "verify @bundle.evp --key @signer.pub --pipeline @pipeline.hcl")
		p.exits(1, "verify @page.html --key @signer.pub")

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

func writeGolden(p project) {
	scratch := newProject(p.t, nil)
	scratch.exits(0, "keygen --out @signer")
	key := scratch.path("signer.key")
	p.write("signer.pub", string(testenv.ReadFile(p.t, scratch.path("signer.pub"))))
	p.exits(1, "run -f @pipeline.hcl --out @bundle.evp --sign "+key)
	p.exits(0, "export @bundle.evp --to html --out @page.html")

	const wide = " -f @wide/pipeline.hcl "
	p.exits(1, "run"+wide)
	defer os.RemoveAll(p.path("wide/signoffs"))
	p.exits(0, "signoff"+wide+"--policy --key "+key)
	p.exits(0, "signoff"+wide+"threshold.fixed/scores.graded:candidate --key "+key)
	p.exits(1, "run"+wide+"--out @wide/bundle.evp --sign "+key)
	p.exits(0, "export @wide/bundle.evp --key @signer.pub --to record --out @wide/record.json --sign "+key)
	p.write("wide/outcome.txt", outcome(p, "@wide/bundle.evp --key @signer.pub"))
}
