package main

import (
	"bufio"
	"fmt"
)

const cartSpec = `[req.REQ-CART]
[inv.INV-CART]
req = "REQ-CART"
checker = %q
witness = ["lines", "discount", "subtotal", "off", "result"]
partitions = ["percent", "fixed"]
`

const cartChecks = `from witnessbox.api import Verdict, WitnessError

def cart(w, inv):
    subtotal = sum(price * qty for price, qty in w["lines"])
    kind, value = w["discount"]["type"], w["discount"]["value"]
    if kind not in ("percent", "fixed"):
        raise WitnessError("unknown discount")
    off = subtotal * value // 100 if kind == "percent" else min(value, subtotal)
    return Verdict((w["subtotal"], w["off"], w["result"]) == (subtotal, off, subtotal - off), "wrong total", {kind})

CHECKERS = {"cart": cart}
`

// Witnessbox is in no package registry, so there is no peer to run.
func init() {
	register("spec", "1M Witnessbox records through a built-in checker and through checks.py, with the self-test on", func(b *bench) {
		records := b.size(1_000_000)
		b.write("evidence.jsonl", func(w *bufio.Writer) {
			for i := range records {
				first, second, value := 100+i%49_900, 990+i%977, 1+i%60
				subtotal := first + 3*second
				kind, off := "fixed", value
				if i%2 == 0 {
					kind, off = "percent", subtotal*value/100
				}
				fmt.Fprintf(w, `{"seq":%d,"scope":"checkout_%d","req":"REQ-CART","inv":"INV-CART","ok":true,"data":{"lines":[[%d,1],[%d,3]],`+
					`"discount":{"type":%q,"value":%d},"subtotal":%d,"off":%d,"result":%d}}`+"\n", i+1, i/50, first, second, kind, value, subtotal, off, subtotal-off)
			}
		})
		b.text("checks.py", cartChecks)
		for _, c := range [][3]string{{"built-in checker", "cart_total", ""}, {"checks.py", "cart", `checks = "checks.py"`}} {
			b.text("spec.toml", fmt.Sprintf(cartSpec, c[1]))
			b.text("pipeline.hcl", `importer "witnessbox" "app" { path = "evidence.jsonl" }
				checker "spec" "approved" {
				input = importer.witnessbox.app
				spec = "spec.toml"
				`+c[2]+"\n}")
			took := b.evpipe(c[0], "run", "--out", "spec.evp")
			remark("%s: %.0f records a second", c[0], float64(records)/took.wall.Seconds())
		}
	})
}
