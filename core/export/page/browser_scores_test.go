package page_test

import (
	"fmt"
	"net/url"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const chosenCase = `#cases-table [aria-selected="true"]`

// until waits for an expression to hold.
func (v visit) until(expression string) {
	v.Helper()
	v.want(fmt.Sprintf(`(async () => { for (let i = 0; i < 3000 && !(%[1]s); i++) await new Promise((go) => setTimeout(go, 10)); return Boolean(%[1]s); })()`, expression), "true")
}

func (v visit) goTo(hash string) {
	v.Helper()
	v.want(fmt.Sprintf("void (location.hash = %q)", hash), "undefined")
}

func opensOnItsCause(v visit) {
	const first = ".lost > li:first-child "
	v.await(first+".answers", "Candidate")
	v.want(each(first+"> .fields > *", "e.textContent"), "question,Can I return order 7000?")
	v.want(each(first+".who", "e.innerText.split(/\\s+/).join(' ')"), "Baseline main scored 1,Candidate new scored 0")
	v.want(each(first+":is(del, ins)", "e.localName + ' ' + e.textContent"), "del Yes,del 30,ins No,ins 7")
	v.await(first+".answer", "days.\n\tKeep")
	v.await(".lost > li:nth-child(2) .answer:last-child", "(empty)")
	v.want(each("#cases-metric :checked", "e.textContent"), "correct against fixture.main")
	v.click(`.cause a[href*="kind=broke"]`)
	v.await("#cases-count", "30 of 120 cases; mean 1 → 0")
	v.until(`document.activeElement.id === "cases-table"`)
	v.do(chromedp.KeyEvent(kb.End))
	v.await("#cases-detail", caseID(116))
	v.click(`.cause a[href*="kind=flaky"]`)
	v.await("#cases-detail", "2 attempts: 1, 0")
	v.await("#cases-detail .answer:last-child > .count", "Attempt 2, scored 0")
}

func searching(v visit) {
	v.set("cases-kind", "")
	for _, search := range [][2]string{
		{"lang=en", "30 of 120 cases; mean 1 → 0.9833"}, {"tier=1", "4 of 120"}, {"lang=(no value)", "30 of 120 cases; mean 1 → 1"}, {"lang=de tier=3", "2 of 120"},
		{"lang=de LANG=en", "60 of 120"}, {"note=second try", "1 of 120"}, {"lang=e", "0 of 120"}, {`"order 7017"`, "1 of 120"},
	} {
		v.set("cases-search", search[0])
		v.await("#cases-count", search[1])
	}
	v.await("#cases-detail", caseID(17))
	v.until(`String([...CSS.highlights.get("hit")]) === "order 7017"`)
	v.set("cases-search", "nothing at all")
	v.await("#cases-detail", "No case matches")
	v.click(`.places a[href*="en-GB"]`)
	v.await("#cases-count", "30 of 120 cases; mean 1 → 0")
}

func viewsOfAMetric(v visit) {
	view := func(title string) {
		v.Helper()
		v.want(fmt.Sprintf(`((e) => { e.value = [...e.options].find(({text}) => text === %q).value; e.dispatchEvent(new Event("change")); })(document.getElementById("cases-metric"))`, title), "undefined")
	}
	v.set("cases-search", "")
	v.click(`.lost a[href*="case-4&"]`)
	v.await(chosenCase, "case-4")
	view("wobble against fixture.main")
	v.await(chosenCase, "0.250.75worse by 0.5")
	v.await("#cases-reading", "lower is better")
	view("correct against fixture.old")
	v.await(chosenCase, "00same")
	v.await("#cases-detail .advice", `Add keep = [...] with the fields of the input and the answer to importer "fixture" "old"`)
	view("near against fixture.main")
	v.await(chosenCase, "0.999980.99998same")
	view("correct pass^2 against fixture.main")
	v.set("cases-kind", "flaky")
	v.await(chosenCase, "10worse by 1")
	view("mark against fixture.main")
	v.set("cases-kind", "dropped")
	v.await("#cases-detail", "The candidate does not have this case")
	v.await("#cases-detail", "within 30 days")
}

func addressHoldsTheView(v visit) {
	v.set("cases-kind", "")
	v.set("cases-search", "lang=de")
	v.await("#cases-count", "30 of 120")
	v.click("#cases-table .header > :first-child button")
	v.until(each("#cases-table .body .row > :first-child", "e.textContent.split('-').pop()") + `.slice(0, 3).join() === "2,6,10"`)
	v.click("#cases-table-2")
	v.until(`location.hash.includes("case-10")`)
	v.do(chromedp.Reload())
	v.await("#cases-detail", caseID(10))
	v.await("#cases-count", "30 of 120")
	v.want(each("#cases-metric :checked, [aria-sort]", "e.textContent"), "mark against fixture.main,Case")

	v.do(chromedp.Focus(chromedp.CSS(".lost a")), chromedp.KeyEvent(kb.Enter))
	v.await("#cases-detail", caseID(0))
	v.want("void history.back()", "undefined")
	v.await("#cases-detail", caseID(10))
	v.until(`document.activeElement.matches(".lost a")`)

	v.goTo("#cases?metric=correct&case=" + url.QueryEscape("no such"))
	v.await("#cases .unknown", "the case “no such”")
	v.want(each(chosenCase+", #cases-detail h4", "e"), "")
	v.goTo("#cases?metric=nil")
	v.await("#cases .unknown", "the metric “nil”")
	v.goTo("#cases?metric=correct")
	v.await("#cases-detail", "Candidate")
}

func phoneAndPrint(v visit) {
	v.want(`["#scores", "#cases-detail"].map((part) => (document.querySelector(part + " details").open = true))`, "true,true")
	// axe is slow, and these repeat others.
	v.want(each(".slice:nth-child(n+5), #policy .block + .block, .folded .decision + .decision", "e.remove()")+".length > 0", "true")
	v.axeIsClean()
	v.do(chromedp.EmulateViewport(390, 664))
	v.want("void scrollTo(0, 0)", "undefined")
	v.want(`document.querySelector(".troubles .next").getBoundingClientRect().bottom < innerHeight`, "true")
	// No figure or end of an id is cut, or off the screen.
	cut := each("#scores td.n, #cases-table .body .n, .squeezed :last-child", "(e.scrollWidth > e.clientWidth || e.getBoundingClientRect().right > e.parentNode.getBoundingClientRect().right + 1) && e.textContent")
	v.want(cut+".filter(Boolean)", "")
	v.want(`document.documentElement.scrollWidth <= innerWidth`, "true")

	v.emulate(emulation.SetEmulatedMediaParams{Media: "print"})
	v.do(chromedp.EmulateViewport(700, 1000))
	v.want(each(".ends span, td.n", "((r) => (r.selectNodeContents(e), r.getClientRects().length))(new Range())")+".every((lines) => lines === 1)", "true")
	v.want(`document.querySelector(".lost ins").checkVisibility()`, "true")
}

// traceAddress checks the player's part of the address.
func traceAddress(v visit) {
	v.goTo("#traces?trace=stopped&event=2")
	v.await("#event-detail", "node_finished")
	v.until(`document.activeElement.id === "events-table"`)
	v.do(chromedp.KeyEvent(kb.ArrowRight))
	v.until(`location.hash.includes("event=3")`)
	v.do(chromedp.Reload())
	v.await("#trace-position", "event 3")
	v.goTo("#traces?trace=stopped&event=999")
	v.await("#traces .unknown", "event 999")
	v.goTo("#traces?trace=gone")
	v.await("#traces .unknown", "the trace “gone”")
	v.want(`document.getElementById("trace-head").checkVisibility({visibilityProperty: true})`, "false")
}
