package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/evpipe/evpipe/internal/testkit/browser"
)

func init() {
	register("page", "pages of 1M events and 1M scores: export, verify, first screen and scrolling in Chromium", func(b *bench) {
		chromium, stop := startChromium(b)
		defer stop()
		writeTraces(b, "many.jsonl", b.size(25_000))
		b.write("one.jsonl", func(w *bufio.Writer) {
			for seq := range b.size(1_000_000) {
				fmt.Fprintf(w, `{"seq":%d,"type":"tool_called","node_id":"tools","payload":{"tool":"search","call_id":"c%08x"}}`+"\n", seq, uint32(seq)*2654435761)
			}
		})
		b.write("scores.csv", func(w *bufio.Writer) {
			fmt.Fprintln(w, "case,metric,value")
			for i := range b.size(1_000_000) {
				fmt.Fprintf(w, "case-%07d,match,0.%04d\n", i, uint32(i)*2654435761%10_000)
			}
		})
		for _, p := range []struct{ label, importer, file, section, list string }{
			{"1M events in 25,000 traces", "trace", "many.jsonl", "traces", "traces"},
			{"1M events in one trace", "trace", "one.jsonl", "traces", "events"},
			{"1M cases", "scores", "scores.csv", "cases", "cases"},
		} {
			rule := `checker "threshold" "rule" {` + "\ninput = importer.scores.it\nmetric = \"match\"\nat_least = 0.1\n}"
			if p.importer == "trace" {
				rule = `checker "contract" "rule" {` + "\ninput = importer.trace.it\neventually = event.type == \"tool_called\"\n}"
			}
			b.text("pipeline.hcl", fmt.Sprintf("importer %q \"it\" { path = %q }\n%s\n", p.importer, p.file, rule))
			b.evpipe("run, "+p.label, "run", "--out", "proof.evp")
			b.evpipe("export --to html", "export", "proof.evp", "--to", "html", "--out", "page.html")
			b.evpipe("verify the page", "verify", "page.html")
			if chromium != nil {
				browse(chromium, filepath.Join(b.dir, "page.html"), p.section, p.list)
			}
		}
	})
	register("page-search", "a page of 50,000 cases with kept text and a baseline: searches and filters in Chromium", searchCases)
	register("page-traces", "a page of 5,000 traces, a third of which break a rule: searches and filters in Chromium", searchTraces)
}

// startChromium returns a nil context if no page is to be opened.
func startChromium(b *bench) (chromium context.Context, stop func()) {
	program, err := exec.LookPath("chromium")
	if err != nil {
		remark("chromium is not on PATH, so no page is opened")
	}
	if err != nil || b.shrunkFrom != "" {
		return nil, func() {}
	}
	chromium, stop, err = browser.Start(program)
	check(err)
	return chromium, stop
}

// timeToAnswer sets a control, and gives the milliseconds until a count has its figure and is painted.
const timeToAnswer = `new Promise((done) => {
	const [control, count, start] = [document.getElementById(%q), document.getElementById(%q), performance.now()];
	new MutationObserver((_, observer) => {
		if (!/^\d/.test(count.textContent)) return;
		observer.disconnect();
		requestAnimationFrame(() => done(performance.now() - start));
	}).observe(count, {childList: true});
	control.value = %q;
	for (const type of ["input", "change"]) control.dispatchEvent(new Event(type));
})`

func searchCases(b *bench) {
	var pipeline string
	for side, name := range []string{"main", "new"} {
		b.write(name+".csv", func(w *bufio.Writer) {
			fmt.Fprintln(w, "case,correct,lang,tier,question,answer")
			for i := range b.size(50_000) {
				score := min(i%(10-3*side), 1)
				fmt.Fprintf(w, "case-%d,%d,%s,%d,Can I return order %d?,You have %d days from delivery to send it back.\n",
					i, score, []string{"en", "en-GB", "de"}[i%3], i%12, i, 7+23*score)
			}
		})
		pipeline += fmt.Sprintf("importer \"scores\" %q {\npath = \"%[1]s.csv\"\nmetrics = [\"correct\"]\ntags = [\"lang\", \"tier\"]\nkeep = [\"question\", \"answer\"]\n}\n", name)
	}
	b.text("pipeline.hcl", pipeline+"checker \"compare\" \"rule\" {\ninput = importer.scores.new\nbaseline = importer.scores.main\nmetric = \"correct\"\nno_worse_by = 0.9\n}\n")
	timeSearches(b, "cases", "#cases-detail", "Candidate", [][2]string{
		{"search", "lang=en"}, {"search", "lang=de tier=5"}, {"search", `"order 49"`}, {"search", "absent"}, {"search", ""}, {"kind", "worse"},
	})
}

func searchTraces(b *bench) {
	b.write("agent.jsonl", func(w *bufio.Writer) {
		for i := range b.size(5000) {
			event := func(eventType, payload string, values ...any) {
				fmt.Fprintf(w, `{"trace":"chat-%d","type":%q,"payload":{%s}}`+"\n", i, eventType, fmt.Sprintf(payload, values...))
			}
			event("run_started", `"case":"case-%d"`, i)
			for call := range 10 {
				tool := []string{"lookup_order", "search", "send_email", "track"}[(i+call)%4]
				if call == 9 && i%3 == 0 {
					tool = "refund"
				}
				event("llm_response", `"text":"Let me look into order %d for you. You have 30 days from delivery to send it back."`, i)
				event("tool_called", `"tool":%q,"call_id":"c%d","args":{"order":%d}`, tool, call, i)
				event("tool_result", `"tool":%q,"call_id":"c%d","result":{"status":"shipped","total":%d}`, tool, call, i%97)
			}
			event("run_finished", "")
		}
	})
	b.text("pipeline.hcl", `importer "trace" "agent" { path = "agent.jsonl" }
checker "contract" "no_refunds" {
  input    = importer.trace.agent
  never    = event.type == "tool_called" && event.payload.tool == "refund"
  advisory = true
}
checker "contract" "ends" {
  input      = importer.trace.agent
  eventually = event.type == "tool_result"
}`)
	timeSearches(b, "traces", "#traces-filter", "Calls refund", [][2]string{
		{"filter", "rule=no_refunds"}, {"filter", "tool=track"}, {"search", `"order 49"`}, {"search", "absent"}, {"search", "tool=refund shipped"}, {"search", ""},
	})
}

// timeSearches makes the pipeline's page, waits until a part of a view has some words, and then sets each of the
// view's controls to a value.
func timeSearches(b *bench, view, part, words string, steps [][2]string) {
	b.evpipe("run", "run", "--out", "proof.evp")
	b.evpipe("export --to html", "export", "proof.evp", "--to", "html", "--out", "page.html")
	chromium, stop := startChromium(b)
	defer stop()
	if chromium == nil {
		return
	}
	tab := must(browser.NewTab(chromium))
	defer tab.Close()
	check(tab.Open(filepath.Join(b.dir, "page.html")))
	must(tab.Text(fmt.Sprintf("location.hash = %q", view)))
	check(browser.Await(tab, part, words))
	for _, step := range steps {
		took := must(browser.Eval[float64](tab, fmt.Sprintf(timeToAnswer, view+"-"+step[0], view+"-count", step[1])))
		remark("%s %q: answered in %.0f ms, of the 300 allowed", step[0], step[1], took)
	}
}

// scrolling moves a list from top to bottom in 120 frames, and gives the frames' lengths in order.
const scrolling = `(async (list) => {
	const frames = [];
	for (let i = 1, last = await new Promise(requestAnimationFrame); i <= 120; i++) {
		list.scrollTop = list.scrollHeight * i / 120;
		const now = await new Promise(requestAnimationFrame);
		frames.push(now - last);
		last = now;
	}
	return frames.sort((a, b) => a - b);
})(document.getElementById("%s-table"))`

func browse(chromium context.Context, path, section, list string) {
	tab := must(browser.NewTab(chromium))
	defer tab.Close()
	check(tab.Open(path))
	painted := must(browser.Eval[float64](tab, `new Promise((done) => new PerformanceObserver((seen) =>
		seen.getEntriesByName("first-contentful-paint").forEach((paint) => done(paint.startTime))).observe({type: "paint", buffered: true}))`))
	start := time.Now()
	must(browser.Eval[string](tab, fmt.Sprintf("location.hash = %q", section)))
	check(browser.Await(tab, "#"+list+"-count", list[:len(list)-1]))
	filled := time.Since(start)
	frames := must(browser.Eval[[]float64](tab, fmt.Sprintf(scrolling, list)))
	remark("%d MB: first screen in %.0f ms; the %s listed in %d ms; frames while scrolling %.0f ms at the median, %.0f ms at p95",
		must(os.Stat(path)).Size()/1e6, painted, list, filled.Milliseconds(), frames[len(frames)/2], frames[len(frames)*95/100])
}
