package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/engine/enginetest"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/internal/testkit/browser"
	"github.com/evpipe/evpipe/internal/testkit/testenv"
)

const markupCase = "<img src=x onerror=alert(1)>é"

// storeForged adds to the store a bundle that is whole, and whose passes do not follow from its evidence.
func (p project) storeForged(from string) {
	p.t.Helper()
	must := func(err error) {
		if p.t.Helper(); err != nil {
			p.t.Fatal(err)
		}
	}
	b, err := bundle.Open(p.path(from))
	must(err)
	defer b.Close()
	var unjudged, forged strings.Builder
	w := bundle.NewWriter(&unjudged)
	for _, run := range b.Runs {
		w.AddRun(run.Run, run)
	}
	w.AddPolicy(b.Policy, nil)
	must(w.Close())
	evidence, err := bundle.ReadEvidence(strings.NewReader(unjudged.String()), int64(unjudged.Len()))
	must(err)
	checked := b.Judgment.Checked()
	for i := range checked {
		checked[i].State = model.Pass
	}
	must(bundle.Seal(&forged, evidence, model.Judge(b.Policy, b.Descriptions(), checked), b.Context, nil, nil))
	sealed, err := bundle.Read(strings.NewReader(forged.String()), int64(forged.Len()))
	must(err)
	name := ".evpipe/runs/" + strings.TrimPrefix(sealed.Digest(), "sha256:")[:16] + ".evp"
	p.write(name, forged.String())
	must(enginetest.RecordInStore(p.dir, name))
}

func TestSiteInChromium(t *testing.T) {
	t.Parallel()
	chromium := testenv.Tool(t, "chromium")
	axe, err := exec.CommandContext(t.Context(), testenv.Tool(t, "node"), "-p", `require("axe-core").source`).Output()
	if err != nil {
		testenv.Lacks(t, "axe-core, on NODE_PATH,")
	}
	p := newProject(t, nil)
	// There are enough scores that they are split over several files.
	for release := range 10 {
		p.write("results.csv", slidingRelease(release)+fmt.Sprintf("%s,%d\n", markupCase, 1-min(release/5, 1)))
		if release == 0 {
			p.exits(0, "init --history @results.csv -f @pipeline.hcl")
		}
		p.states()
		if p.exits(0, "promote -f @pipeline.hcl --as main --force"); release == 0 {
			p.exits(0, "promote -f @pipeline.hcl --as anchor")
		}
	}
	p.storeForged("baselines/main.evp")
	p.mustSay(p.exits(4, "site -f @pipeline.hcl --out @public/team/evals"), "on 10 verified bundles")
	server := httptest.NewServer(http.FileServer(http.Dir(p.path("public"))))
	defer server.Close()

	ctx, stop, err := browser.Start(chromium)
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	for _, view := range []struct {
		root, scheme string
		width        int64
	}{{server.URL + "/team/evals/", "light", 1280}, {"file://" + filepath.ToSlash(p.path("public/team/evals")) + "/", "dark", 360}} {
		t.Run(view.scheme, func(t *testing.T) {
			must := func(err error) {
				if t.Helper(); err != nil {
					t.Fatal(err)
				}
			}
			tab, err := browser.NewTab(ctx)
			must(err)
			defer tab.Close()
			want := func(expression, want string) {
				t.Helper()
				got, err := browser.Eval[string](tab, "(async () => String(await ("+expression+")))()")
				if must(err); got != want {
					t.Errorf("%.200s is %q, want %q", expression, got, want)
				}
			}
			checkAccess := func() {
				t.Helper()
				_, err := browser.Eval[bool](tab, string(axe)+";true")
				must(err)
				want(`axe.run({resultTypes: ["violations"], preload: false}).then(({violations}) => violations.map(({id, nodes}) => id + " at " + nodes[0].target))`, "")
				want(`document.documentElement.scrollWidth <= innerWidth`, "true")
			}
			follow := func(selector string) {
				t.Helper()
				address, err := browser.Eval[string](tab, "document.querySelector("+selector+").href")
				must(err)
				must(chromedp.Do(tab, chromedp.Navigate(address)))
			}
			_, err = chromedp.Call(tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: view.scheme}},
			})
			must(err)
			must(chromedp.Do(tab, chromedp.EmulateViewport(view.width, 800), chromedp.Navigate(view.root+"index.html")))
			must(browser.Await(tab, ".newest", "Not verified"))
			must(browser.Await(tab, "#drift .alert", "correct: drifted, worse"))
			want(`document.querySelectorAll(".chart circle").length`, "10")
			want(`[...document.querySelectorAll(".chart text")].map((e) => e.textContent)`, "anchor,main")
			want(`getComputedStyle(document.body).backgroundColor === "rgb(255, 255, 255)"`, fmt.Sprint(view.scheme == "light"))
			want(`document.querySelector("details").open = true`, "true")
			checkAccess()

			follow(`'#drift a'`)
			must(browser.Await(tab, "#status", "“c216” is in 10 of the 10"))
			must(chromedp.Do(tab, chromedp.Navigate(view.root+"case.html?id="+url.QueryEscape(markupCase))))
			must(browser.Await(tab, "#status", "“"+markupCase+"” is in 10 of the 10 verified runs"))
			want(`[...document.querySelectorAll("tbody tr")].map((row) => row.cells[1].textContent).join("")`, "0000011111")
			want(`document.querySelector(".changed").cells[2].textContent + " " + document.images.length`, "was 1 0")
			checkAccess()
			follow(`'tbody a'`)
			must(browser.Await(tab, "body", "FAILED"))
			for _, complaint := range tab.Complaints() {
				if !strings.HasPrefix(complaint, "request: "+view.root) {
					t.Errorf("the browser noted %q", complaint)
				}
			}
		})
	}
	if pages, err := os.ReadDir(p.path("public/team/evals/runs")); err != nil || len(pages) != 10 {
		t.Errorf("there are %d pages of runs, want none for the forged one: %v", len(pages), err)
	}
}
