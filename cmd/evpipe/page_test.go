package main

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/internal/testkit/testenv"
)

func TestPageStandsForItsBundle(t *testing.T) {
	t.Parallel()
	p := newProject(t, gateFiles())
	p.exits(0, "keygen --out @ci")
	p.exits(0, "keygen --out @other")
	p.exits(1, "run -f @pipeline.hcl --out @proof.evp --sign @ci.key --var scores=bad.csv")
	p.exits(0, "export @proof.evp --to html --out @page.html --key @ci.pub")
	page := string(testenv.ReadFile(t, p.path("page.html")))

	p.mustSay(p.exits(1, "verify @page.html --key @ci.pub --json"), `"page": "checked"`)
	p.exits(4, "verify @page.html --key @other.pub")
	p.mustSay(p.exits(0, "show @page.html"), "scores.eval")
	p.exits(0, "diff @page.html @proof.evp")
	p.mustSay(p.exits(2, "sign @page.html --key @other.key"), "is a page")
	p.exits(0, "sign @page.html --key @other.key --out @twice.evp")
	p.exits(1, "verify @twice.evp --key @other.pub")

	p.write("mailed.html", "\uFEFF"+strings.ReplaceAll(page, "\n", "\r\n"))
	p.exits(0, "export @mailed.html --to html --out @again.html --key @ci.pub")
	if string(testenv.ReadFile(t, p.path("again.html"))) != page {
		t.Error("the page of a page differs")
	}

	edit := func(pattern, replacement string) string {
		edited := regexp.MustCompile(pattern).ReplaceAllString(page, replacement)
		if edited == page {
			t.Fatalf("the page has no %s", pattern)
		}
		return edited
	}
	claim := func(pins string) string {
		return edit(`("evpipe-pins" content=")[^"]*`, "${1}"+base64.StdEncoding.EncodeToString([]byte(pins)))
	}
	zip := string(testenv.ReadFile(t, p.path("proof.evp")))
	for name, forged := range map[string]struct{ text, says string }{
		"verdict":        {edit(`FAILED</h1>`, "HOLDS</h1>"), "the page was edited"},
		"style":          {edit(`--bad: #\w+`, "--bad: green"), "the page was edited"},
		"island":         {edit(`"deflated":true`, `"deflated":false`), "the page was edited"},
		"appended":       {page + "<h1>HOLDS</h1>", "text after its end"},
		"no version":     {edit(`<meta name="evpipe-render"[^>]*>`, ""), "names no render version"},
		"pins":           {claim(`{"pipeline":true,"sources":true}`), "the page was edited"},
		"words as a key": {claim(`{"key":"none, and yet it HOLDS"}`), "pins that this bundle cannot have met"},
		"words as rules": {claim(`{"pipeline":true,"vouched":["it HOLDS"]}`), "pins that this bundle cannot have met"},
		"cut short":      {page[:len(page)-100], "cut short"},
		"zip stuck on":   {"<h1>HOLDS</h1>" + zip, "carries no bundle"},
		"text and a zip": {"HOLDS" + zip, "named like a page"},
	} {
		t.Run(name, func(t *testing.T) {
			p := project{t, p.dir}
			p.write("forged.html", forged.text)
			p.mustSay(p.exits(4, "verify @forged.html"), forged.says)
			p.exits(4, "export @forged.html --to junit --out @junit.xml")
		})
	}

	var island struct{ Record string }
	if err := json.Unmarshal([]byte(regexp.MustCompile(`id="evpipe-data">(.*)</script>`).FindStringSubmatch(page)[1]), &island); err != nil {
		t.Fatal(err)
	}
	p.write("record.json", island.Record)
	p.mustSay(p.exits(4, "verify @record.json"), "a decision record with no signature")

	p.write("other.html", edit(`("evpipe-render" content=")\d+`, "${1}0"))
	p.mustSay(p.exits(1, "verify @other.html"), "PAGE NOT CHECKED")
	p.mustSay(p.exits(0, "export @other.html --to html --out @fresh.html"), "only its bundle was checked")
	p.mustSay(p.exits(1, "verify @other.html --json"), `"page": "unchecked"`)
	p.mustSay(p.exits(1, "verify @fresh.html --json"), `"page": "checked"`)
}

// TestGoldenPage demands a new render version for new bytes, without which an honest old page would be called edited.
func TestGoldenPage(t *testing.T) {
	root, p := testenv.Root(t), newProject(t, nil)
	golden := filepath.Join(root, "cmd", "evpipe", "testdata", "golden")
	bundle := filepath.Join(golden, "v1", "bundle.evp")
	p.exits(0, "export "+bundle+" --to html --out @page.html")
	page := testenv.ReadFile(t, p.path("page.html"))
	sum := sha256.New()
	sum.Write(page)
	// One bundle does not reach every part of the templates.
	templates := os.DirFS(filepath.Join(root, "core", "export", "page", "templates"))
	names, _ := fs.Glob(templates, "*.html")
	for _, name := range names {
		text, _ := fs.ReadFile(templates, name)
		sum.Write([]byte(strings.ReplaceAll(string(text), "\r", "")))
	}

	version := regexp.MustCompile(`"evpipe-render" content="([^"]+)`).FindSubmatch(page)[1]
	subject := fmt.Sprintf("bundle %.8x, render version %s: ", sha256.Sum256(testenv.ReadFile(t, bundle)), version)
	got, record := fmt.Sprintf("%s%x", subject, sum.Sum(nil)), project{t, golden}
	switch want := strings.TrimSpace(string(testenv.ReadFile(t, record.path("page.txt")))); {
	case got == want:
	case strings.HasPrefix(want, subject):
		t.Error("the page's bytes changed, and its render version did not; raise layoutVersion in core/export/page, then run: go test ./cmd/evpipe -run GoldenPage -update")
	case *update:
		record.write("page.txt", got+"\n")
	default:
		t.Error("the render version or the golden bundle is new; run: go test ./cmd/evpipe -run GoldenPage -update")
	}
}

// TestPageDocsAreTrue rebuilds the example's page, and runs the documented Python on it.
func TestPageDocsAreTrue(t *testing.T) {
	t.Parallel()
	root, p := testenv.Root(t), newProject(t, nil)
	if err := os.CopyFS(p.dir, os.DirFS(filepath.Join(root, "examples", "governed-assistant"))); err != nil {
		t.Fatal(err)
	}
	p.exits(3, "run -f @pipeline.hcl --out @proof.evp")
	p.exits(0, "export @proof.evp --to html --out @page.html")
	blocks := regexp.MustCompile("(?s)```python\n(.*?)```.*?```text\n(.*?)```").FindSubmatch(testenv.ReadFile(t, filepath.Join(root, "docs", "page.md")))
	printed, err := exec.CommandContext(t.Context(), testenv.Tool(t, "python3"), "-c", string(blocks[1]), p.path("page.html")).CombinedOutput()
	if err != nil || string(printed) != string(blocks[2]) {
		t.Errorf("docs/page.md says that its Python prints\n%sand it prints\n%s(%v)", blocks[2], printed, err)
	}
}
