package page_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/evpipe/evpipe/core/export/graph"
	"github.com/evpipe/evpipe/internal/testkit/browser"
	"github.com/evpipe/evpipe/internal/testkit/testenv"
)

// A visit is a page in a tab. It fails the test on any request, console message or broken viewer.
type visit struct {
	*testing.T
	shown browser.Page
	tab   *browser.Tab // nil in Firefox
	page  sample
}

type step struct {
	name string
	test func(visit)
}

func open(t *testing.T, chromium context.Context, s sample) visit {
	tab, err := browser.NewTab(chromium)
	v := visit{t, tab, tab, s}
	v.must(err)
	t.Cleanup(tab.Close)
	v.must(tab.Open(s.path))
	t.Cleanup(func() {
		v.want(`document.querySelector(".fault")?.textContent ?? ""`, "")
		if complaints := tab.Complaints(); len(complaints) > 0 {
			t.Errorf("the browser noted %q", complaints)
		}
	})
	return v
}

func (v visit) must(err error) {
	v.Helper()
	if err != nil {
		v.Fatal(err)
	}
}

func (v visit) do(steps ...chromedp.Action[chromedp.Void]) {
	v.Helper()
	v.must(chromedp.Do(v.tab, steps...))
}

func (v visit) await(selector, words string) {
	v.Helper()
	v.must(browser.Await(v.shown, selector, words))
}

func (v visit) click(selector string) {
	v.Helper()
	if v.tab == nil {
		v.until(fmt.Sprintf("document.querySelector(%q)", selector))
		v.want(fmt.Sprintf("document.querySelector(%q).click()", selector), "undefined")
		return
	}
	v.do(chromedp.Click(chromedp.CSS(selector)))
}

// set changes a control as a person would.
func (v visit) set(id, value string) {
	v.Helper()
	v.want(fmt.Sprintf(`((e) => { e.value = %q; for (const type of ["input", "change"]) e.dispatchEvent(new Event(type)); return e.value; })(document.getElementById(%q))`, value, id), value)
}

func (v visit) want(expression, want string) {
	v.Helper()
	got, err := v.shown.Text("(async () => String(await (" + expression + ")))()")
	if v.must(err); got != want {
		v.Errorf("%.200s is %q, want %q", expression, got, want)
	}
}

func (v visit) emulate(params emulation.SetEmulatedMediaParams) {
	_, err := chromedp.Call(v.tab, emulation.SetEmulatedMedia, params)
	v.must(err)
}

func each(selector, value string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => %s)`, selector, value)
}

func TestInChromium(t *testing.T) {
	chromium, stop, err := browser.Start(testenv.Tool(t, "chromium"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	// The steps on one page share its tab, and run in order.
	inOneTab := func(s sample, steps []step) {
		tab := open(t, chromium, s).tab
		for _, step := range steps {
			t.Run(step.name, func(t *testing.T) {
				v := visit{t, tab, tab, s}
				v.do(chromedp.EmulateViewport(1280, 900))
				step.test(v)
				v.want(`document.querySelector(".fault")?.textContent ?? ""`, "")
			})
		}
	}
	inOneTab(rich(t), []step{
		{"axe", axe}, {"scrubbing", scrubbing}, {"trace address", traceAddress}, {"events", events}, {"cases", cases},
		{"graph", evidenceGraph}, {"downloads", downloads}, {"no script", noScript},
	})
	inOneTab(regressed(t), []step{
		{"cause", opensOnItsCause}, {"search", searching}, {"views", viewsOfAMetric}, {"address", addressHoldsTheView}, {"media", phoneAndPrint},
	})
	inOneTab(agents(t), slices.Concat(traceSteps, []step{{"traces by keyboard", tracesByKeyboard}, {"traces in all media", tracesInAllMedia}}))
	t.Run("markup", func(t *testing.T) { markupStaysText(open(t, chromium, hostile(t))) })
	t.Run("judges", func(t *testing.T) { judgesOnAPhone(open(t, chromium, judged(t))) })
	t.Run("withheld text", func(t *testing.T) { withheldTextIsMarked(open(t, chromium, discreet(t))) })
	t.Run("unlisted breaches", func(t *testing.T) {
		v := open(t, chromium, unlisted(t))
		v.showTrace("other", "")
		v.want(spoken("#traces-table .toned"), "breaks a rule,not known")
		v.await("#traces .tallies", "1 or more with a breach")
		v.await(".others", "not known, as it lists only its first breaches")
		v.want(each("#claims .good, .node.good", "e.textContent"), "")
		v.goTo("#graph?node=proof:fixture.now/0")
		v.await("#graph-detail", "rests onrun fixture.now")
	})
	t.Run("unpinned graph", func(t *testing.T) {
		v := open(t, chromium, paused(t))
		v.await("#trace-notes", "No graph is drawn")
		v.await(".lanes", "run_paused")
		v.want(each(".step, .good", "e"), "")
	})
}

func scrubbing(v visit) {
	states := each(".step", "e.classList[1]")
	v.await("#event-detail", "run_failed")
	v.await("#trace-head", "a second run reproduced it")
	v.want(states, "done,blocked,dim")
	v.set("playhead", "1")
	v.want(states, "lit,dim,dim")
	v.do(chromedp.Focus(chromedp.ID("events-table")), chromedp.KeyEvent(kb.ArrowRight+kb.ArrowDown))
	v.want(states, "done,lit,dim")
	v.do(chromedp.KeyEvent(kb.Home))
	v.want(states, "dim,dim,dim")
	v.do(chromedp.KeyEvent(" "))
	v.await("#trace-position", "event 5")
	v.await("#trace-play", "Play")
	v.click("#events-table-2")
	v.await("#event-detail", "node_finished")
}

func events(v visit) {
	v.click(`a[href*="event=39000"]`)
	for _, words := range []string{"12345678901234567890123", "NaN", "KÖln"} {
		v.await("#event-detail", words)
	}
	v.await(`#events-table [aria-selected="true"]`, "39000")
	v.await("#trace-findings", "it said too much")
	v.want(`document.querySelectorAll("#events-table .row").length < 20`, "true")
	v.set("playhead", "0")
	v.do(chromedp.KeyEvent("/"))
	v.want("document.activeElement.id", "events-search")
	v.set("events-search", "köln")
	v.await("#events-count", "1 of 40,000 events")
	v.await("#trace-position", "event 39000")
	v.set("events-search", "")
	v.set("events-type", "1")
	v.await("#events-count", "20,000 of 40,000 events")
	v.want(`void document.getElementById("events-table").scrollTo(0, 1e9)`, "undefined")
	v.await("#events-table .body", "39999")
	v.set("traces-search", "köln")
	v.await("#traces-count", "1 of 2 traces")
	v.await("#trace-talk", "KÖln")
	v.set("traces-search", "STOP")
	v.await("#trace-head", "stopped")
	v.await("#traces-count", "1 of 2 traces")
}

func cases(v visit) {
	ids := each("#cases-table .body .row > :first-child", "e.textContent")
	v.await("#cases-count", "5,000 cases")
	v.want(ids+".slice(0, 4)", "c4321,c77,c9,c0")
	// The table's own counts agree with those that Go worked out.
	v.want(each("#cases-kind option", "e.textContent"), "All cases,worse (2),not scored (1),same (4,996),better (1)")
	v.want(each("#comparisons td", "e.textContent")+".slice(4, 7)", "2,1,1")
	v.want(each(".slice th", "e.textContent"), "lang de,lang fr")
	v.click("#cases-table .header > :nth-child(4) button")
	v.click("#cases-table .header > :nth-child(4) button")
	v.until(ids + `[0] === "c5"`)
	v.set("cases-search", "C432")
	v.await("#cases-count", "11 of 5,000")
	v.set("cases-search", "lang=fr")
	v.await("#cases-count", "2,500 of 5,000")
	v.click(`a[href*="case=c77"]`)
	v.await("#cases-detail", "forty-two")
}

func evidenceGraph(v visit) {
	v.await("#claims", "contradicted")
	v.await("#claims", "dangling")
	v.await(".node.absent", "dangling")
	v.want(wiresBehind(".sheet path", ".node"), "")
	v.click(`#claims a[href*="claim%3Asafe"]`)
	v.await("#graph-detail", "the claim safe is contradicted")
	v.click("#graph-detail button")
	v.await("#graph-detail h3", "scripted.rule/fixture.now/a")
}

func downloads(v visit) {
	s := v.page
	folder := v.TempDir()
	_, err := chromedp.CallBrowser(v.tab, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: folder})
	v.must(err)
	stored, err := os.ReadFile(s.Path())
	v.must(err)
	for _, d := range []struct{ what, ending, holds string }{
		{"bundle", ".evp", string(stored)}, {"graph", ".graph.json", graph.Format}, {"record", ".record.json", "evpipe.decision_record/v1"},
	} {
		v.click(`[data-download="` + d.what + `"]`)
		var got []byte
		for end := time.Now().Add(30 * time.Second); len(got) == 0 && time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
			got, _ = os.ReadFile(filepath.Join(folder, graph.Short(s.Digest())+d.ending))
		}
		if !bytes.Contains(got, []byte(d.holds)) || d.what == "bundle" && len(got) != len(stored) {
			v.Errorf("the download of the %s is %.80q", d.what, got)
		}
	}
}

func axe(v visit) {
	v.await("#event-detail", "run_failed")
	v.await("#cases-detail", "c4321")
	v.click(".node")
	v.axeIsClean()
	v.want(each(".step rect", "e.getBoundingClientRect().right < innerWidth"), "true,true,true")
}

// axeIsClean checks a light desktop and then a dark phone, and leaves the tab as that.
func (v visit) axeIsClean() {
	source, err := exec.CommandContext(v.Context(), testenv.Tool(v, "node"), "-p", `require("axe-core").source`).Output()
	if err != nil {
		testenv.Lacks(v, "axe-core, on NODE_PATH,")
	}
	_, err = browser.Eval[bool](v.tab, string(source)+";true")
	v.must(err)
	const faults = `axe.run({resultTypes: ["violations"]}).then(({violations}) => violations.map(({id, nodes}) => id + " at " + nodes[0].target))`
	v.emulate(emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "light"}}})
	v.want(faults, "")
	v.emulate(emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}})
	v.do(chromedp.EmulateViewport(360, 740))
	v.want(faults, "")
	v.want(`document.documentElement.scrollWidth <= innerWidth`, "true")
}

func noScript(v visit) {
	s := v.page
	_, err := chromedp.Call(v.tab, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	v.must(err)
	v.must(v.tab.Open(s.path))
	v.want(`document.documentElement.className`, "")
	for _, medium := range []string{"screen", "print"} {
		v.emulate(emulation.SetEmulatedMediaParams{Media: medium})
		shown, err := browser.Eval[string](v.tab, "document.body.innerText")
		v.must(err)
		for _, words := range []string{"FAILED", "2 of 4 decisions fail", "≥ 0", "it said less", s.Digest(), "has not checked"} {
			if !strings.Contains(shown, words) {
				v.Errorf("on %s the page lacks %q", medium, words)
			}
		}
	}
}

func markupStaysText(v visit) {
	const asText = `<b id=pwn class='x' onclick="pwned()">\u202e<img`
	v.click(`a[href^="#cases?"]`)
	v.click(`a[href^="#traces?"]`)
	v.click(".node.bad")
	for _, part := range []string{
		"title", ".eyebrow", ".decision + .decision h3", ".troubles", ".dashes.findings", "#claims", "#scores tbody", "#cases-table .body", "#cases-detail", "#traces-table .body",
		"#trace-head", "#trace-notes", "#trace-gaps", "#trace-talk", ".step title", "#events-table .body", "#event-detail", "#trace-findings", "#graph", "#graph-detail", "#policy", "footer",
	} {
		v.await(part, strings.TrimSuffix(asText, `"pwned()">\u202e<img`))
	}
	v.await("#cases-detail", asText)
	v.want(each("#pwn, img, [onclick]", "e.outerHTML"), "")
	v.want(`document.body.innerText.includes("\u202e")`, "false")
}
