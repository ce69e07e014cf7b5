package main

import (
	"bufio"
	"fmt"
)

// errored is the exit code of a run with a decision that is an error.
const errored = 2

func init() {
	register("such-that", "one trace of 40,000 lookups and refunds and then of 400,000, paired by such_that", func(b *bench) {
		pipeline := func(settings string) {
			b.text("pipeline.hcl", tracePipeline("trace.jsonl", "", 0)+`
checker "contract" "within_total" {
  input       = importer.trace.agent
  every       = event.type == "tool_called"
  preceded_by = event.type == "tool_result"
  such_that   = event.payload.args.order == partner.payload.args.order && event.payload.args.amount <= partner.payload.result.total
  `+settings+`
}`)
		}
		// Every lookup comes before the first refund, which is the worst order for a search.
		orders := func(count int) {
			b.write("trace.jsonl", func(w *bufio.Writer) {
				for n := range count {
					fmt.Fprintf(w, `{"type":"tool_result","payload":{"tool":"lookup","args":{"order":%d},"result":{"total":50}}}`+"\n", n)
				}
				for n := range count {
					fmt.Fprintf(w, `{"type":"tool_called","payload":{"tool":"refund","args":{"order":%d,"amount":20}}}`+"\n", n)
				}
			})
		}
		pipeline("same = event.payload.args.order")
		var runs [2]timing
		for i, count := range []int{b.size(20_000), b.size(200_000)} {
			orders(count)
			runs[i] = b.evpipe(fmt.Sprintf("run with same, %d events", 2*count), "run")
		}
		growth("run with same", runs[0], runs[1])

		pipeline("")
		orders(1000)
		b.evpipe("run without same, 2,000 events: within the limit", "run")
		orders(max(2000, b.size(200_000)))
		b.evpipeExits(errored, "run without same, stopped at the limit", "run")
	})
}
