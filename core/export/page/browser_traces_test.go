package page_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/sdk/sdktest"
	"github.com/evpipe/evpipe/internal/testkit/browser"
)

// traceSteps are for the page of agents, in either browser.
var traceSteps = []step{
	{"every breach", everyBreach}, {"finding traces", findingTraces}, {"findings", findingsShowTheirEvents}, {"conversation", conversation},
	{"agent graph", agentGraph}, {"links", linksBetweenParts},
}

// TestInFirefox runs only if EVPIPE_TEST_FIREFOX names the program.
func TestInFirefox(t *testing.T) {
	program := os.Getenv("EVPIPE_TEST_FIREFOX")
	if program == "" {
		t.Skip("set EVPIPE_TEST_FIREFOX to the path of Firefox")
	}
	firefox, err := browser.StartFirefox(t.Context(), program, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer firefox.Close()
	for _, page := range []struct {
		sample
		steps []step
	}{{agents(t), traceSteps}, {regressed(t), []step{{"search", searching}}}} {
		if err := firefox.Open(page.path); err != nil {
			t.Fatal(err)
		}
		for _, step := range slices.Concat(page.steps, []step{{"no fault", func(v visit) { v.want(each(".fault", "e.textContent"), "") }}}) {
			t.Run(step.name, func(t *testing.T) { step.test(visit{t, firefox, nil, page.sample}) })
		}
	}
}

// spoken gives the visible words of some elements.
func spoken(selector string) string {
	return each(selector, `e.innerText.trim().split(/\s+/).join(" ")`)
}

// wiresBehind gives a point at which some wire is inside some box.
func wiresBehind(wires, boxes string) string {
	return fmt.Sprintf(`(() => {
		const [wires, boxes] = [%s, %s];
		if (!wires.length || !boxes.length) return "nothing is drawn";
		for (const wire of wires) for (let along = 0, end = wire.getTotalLength(), toScreen = wire.getScreenCTM(); along < end; along += 6) {
			const {x, y} = wire.getPointAtLength(along).matrixTransform(toScreen);
			if (boxes.some((box) => x > box.left + 2 && x < box.right - 2 && y > box.top + 2 && y < box.bottom - 2)) return x + " " + y;
		}
		return "";
	})()`, each(wires, "e"), each(boxes, "e.getBoundingClientRect()"))
}

// showTrace follows a link to a trace, and waits until all of it is shown.
func (v visit) showTrace(id, more string) {
	v.Helper()
	v.goTo("#traces?trace=" + id + more)
	v.untilTrace(id)
}

func (v visit) untilTrace(id string) {
	v.Helper()
	v.until(fmt.Sprintf(`document.querySelector("#trace-head h3")?.textContent === %q && document.getElementById("viewer").ariaBusy === "false"`, id))
}

func everyBreach(v visit) {
	v.await("#traces .tallies", "30 with a breach")
	v.click(`#decisions a[href*="rule%3Dwithin_total"]`)
	v.await("#traces-count", "30 of 40 traces")
	v.showTrace("new-39", "")
	v.await("#trace-head", "breaks a rule")
	v.want(each(".finding .ruling a", "e.textContent"), "within_total,desk.declared/asks-first,house,calls")
	v.want(spoken(".finding:first-child .who"), "Cited event 5 tool_called,Partner event 4 tool_result")
	v.showTrace("new-3", "")
	v.want(spoken("#trace-head .badge, .others .toned"), "completed,not cited,not cited,not cited,not cited")
}

func findingTraces(v visit) {
	for _, search := range [][2]string{
		{"tool=approve", "10 of 40"}, {"tool=approv", "0 of 40"}, {"rule=calls", "30 of 40"}, {"case=c1", "1 of 40"},
		{`rule=house "order 701"`, "10 of 40"}, {"payload", "0 of 40"}, {"Declined", "1 of 40"},
	} {
		v.set("traces-search", search[0])
		v.until(fmt.Sprintf(`document.getElementById("traces-count").textContent.startsWith(%q)`, search[1]))
	}
	v.untilTrace("new-2")
	v.await(".talk .current", "card declined")
	v.want(`[...CSS.highlights.get("hit")]`, "declined")
	v.set("traces-filter", "tool=approve")
	v.await("#traces-count", "10 of 40")
}

func findingsShowTheirEvents(v visit) {
	v.await("#decisions", "trace new-10, event 5")
	v.click(`#decisions a[href*="trace=new-10"]`)
	v.untilTrace("new-10")
	v.await("#trace-position", "event 5 / 8")
	v.await("#event-detail", "event 5")
	v.want(spoken(".finding:first-child .fields"), `tool refund args {"amount":400} call_id c,tool lookup call_id a result {"total":40}`)
	v.want(each(".calls", `[...e.children].map((li) => li.querySelector("code").textContent + (li.matches(".diverges") ? "!" : "")).join(" ")`), "lookup approve! refund,lookup refund!")
	v.want(each(".calls .toned", "e.textContent"), "missing")
	v.click(".finding:first-child .answer:last-child button")
	v.await("#trace-position", "event 4 / 8")
}

func conversation(v visit) {
	v.showTrace("new-4", "")
	v.want(each("#trace-talk .user .said", "e.textContent"), "Refund it.")
	v.showTrace("new-2", "")
	v.want(each("#trace-talk .said", "e.textContent"), "Refund order 7002, please.,card declined,I have sent 40 euros.")
	v.want(each("#trace-talk .exchange", `[...e.children].map((box) => (box.querySelector("b") ?? box).textContent).join(" > ")`),
		"Calls lookup > Result,Calls approve > No result was recorded,Calls refund > Error")
	v.want(each("#trace-talk .exchange", "e.firstChild.offsetTop === e.lastChild.offsetTop"), "true,true,true")

	// A derived score leads to its trace, which stands beside the baseline's.
	v.click(`.lost > li:first-child .answer:last-child a[href^="#traces"]`)
	v.untilTrace("new-10")
	v.await("#other-head", "Baselinefixture.main, trace main-10")
	v.want(each(".talk .call:has(ins) code", "e.textContent"), "refund,approve,refund")
	v.click("#traces-table-1")
	v.await("#other-head", "main-11")
	v.until(`location.hash.includes("beside=")`)
}

// discreet has a chat of two turns. The second turn's prompt was withheld, and so was a tool's result.
func discreet(t *testing.T) sample {
	return renderWith(t, "", sdktest.Fixtures{"chat": func(in *sdk.Import) {
		run := in.NewRun()
		run.Withheld = []string{"input.content", "result"}
		for seq, event := range [][2]string{
			{"run_started"}, {"llm_request", `"input":[{"content":"Hi","role":"user"}]`}, {"run_finished"},
			{"run_started"}, {"llm_request", `"input":[{"role":"user"}]`}, {"tool_called", `"tool":"refund"`}, {"tool_result", `"tool":"refund"`},
			{"llm_request"}, {"run_finished"},
		} {
			run.AddEvent(fmt.Appendf(nil, `{"node_id":null,"payload":{%s},"seq":%d,"type":%q}`, event[1], seq, event[0]))
		}
		run.EndTrace(model.Trace{ID: "chat"})
	}})
}

func withheldTextIsMarked(v visit) {
	v.showTrace("chat", "")
	v.want(spoken("#trace-talk .box"), "run started #0,User #1 Hi,run finished #2,run started #3,Prompt (no text from a user was kept) #4,"+
		"Calls refund #5,Result #6 result not kept,run finished #8")
}

func agentGraph(v visit) {
	states := each(".step .state", "e.textContent")
	lit := `document.querySelectorAll(".wire.taken").length`
	v.showTrace("new-0", "")
	v.await("#trace-notes", "The traces pin no graph")
	v.want(wiresBehind(".wire .shaft", ".step rect"), "")
	v.want(states+" + ' ' + "+lit, "done,done,done,done,done 4")
	v.showTrace("new-1", "")
	v.want(states, "done,done,blocked,done,done")
	v.showTrace("new-2", "")
	v.want(states, "done,done,done,failed,done")
	v.showTrace("new-20", "&event=7")
	v.want(states+" + ' ' + "+lit, "done,done,not reached,done,done 3")
	v.want(each(".step:has(.flag) .name", "e.textContent"), "pay")
}

func linksBetweenParts(v visit) {
	v.want(each(".decision .file mark", "e.textContent.trim()"), `return first["paylod"] != {}`)
	v.want(each(`a[href^="#"]:not([href*="?"])`, "e.hash")+".filter((hash) => !document.querySelector(hash))", "")
	v.want(each(".blocks:has(#module-1) h4", "e.textContent"), "invariants.desk.declared")
	v.want(each(`.decision a[href="#module-1"]`, "e.textContent"), "module desk")
	v.click(`#claims a[href*="claim%3Acareful"]`)
	v.await("#graph-detail", "decision claim.careful")
	v.want(wiresBehind(".sheet path", ".node"), "")
	v.until(`document.getElementById("graph-detail").getBoundingClientRect().bottom <= innerHeight + 1`)
	v.click("#graph-detail button")
	v.click("#graph-detail .title a")
	v.until(`document.querySelector(".decision:target")`)
	v.goTo("#graph?node=run:gone")
	v.await("#graph .unknown", "run:gone")
}

func tracesByKeyboard(v visit) {
	v.showTrace("new-12", "&event=4")
	v.until(`document.activeElement.matches(".finding")`)
	v.do(chromedp.KeyEvent(kb.ArrowRight))
	v.await(".talk .current", "paid")
	for _, pane := range []string{"event-detail", "trace-talk"} {
		v.do(chromedp.Focus(chromedp.ID(pane)), chromedp.KeyEvent(kb.End))
		v.want(`document.getElementById("trace-position").textContent`, "event 6 / 8")
	}
	v.do(chromedp.Focus(chromedp.ID("traces-table")), chromedp.KeyEvent(kb.ArrowDown))
	v.untilTrace("new-13")
}

func tracesInAllMedia(v visit) {
	v.click(`.lost > li:first-child .answer:last-child a[href^="#traces"]`)
	v.untilTrace("new-10")
	v.axeIsClean()
	v.until(`document.querySelector("#trace-picture svg").clientWidth < 360`)
	v.want(wiresBehind(".wire .shaft", ".step rect")+" + "+wiresBehind(".sheet path", ".node"), "")
	v.showTrace("new-15", "&event=4")
	v.until(`(({top, bottom}) => top >= 0 && bottom <= innerHeight)(document.querySelector(".finding .answer").getBoundingClientRect())`)
	v.await("#events-table-4", `tool: "refund"`)
	v.emulate(emulation.SetEmulatedMediaParams{Media: "print"})
	v.want(each(".picker, #trace-findings, #trace-talk", "e.checkVisibility() && e.scrollHeight <= e.clientHeight + 1"), "false,true,true")
}
