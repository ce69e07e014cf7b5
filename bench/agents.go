package main

import (
	"bufio"
	"fmt"
	"strconv"
)

const (
	agentevals = "agentevals==0.0.9"
	invariant  = "invariant-ai==0.3.5"
)

const chatImporter = `importer "transcript" "agent" {
  path = "chats.jsonl"
  keep = ["args", "result"]
}
`

func init() {
	register("trajectory", "10,000 conversations held to their reference messages, against agentevals", func(b *bench) {
		writeErrands(b, "chats.jsonl", b.size(10_000), false)
		writeErrands(b, "expected.jsonl", b.size(10_000), false)
		b.copy("bench/peers")
		b.text("pipeline.hcl", chatImporter+`checker "trajectory" "expected" {
  input    = importer.transcript.agent
  expected = "expected.jsonl"
}
`)
		peer := b.peer("agentevals, strict", agentevals, "python", "bench/peers/with_agentevals.py", "chats.jsonl", "expected.jsonl")
		faster("run against agentevals", b.evpipe("run", "run", "--out", "errands.evp"), peer)
	})
	register("data-flow", "10,000 conversations held to a rule that relates two events, against Invariant", func(b *bench) {
		leaks := writeErrands(b, "chats.jsonl", b.size(10_000), true)
		b.copy("bench/peers")
		b.text("pipeline.hcl", chatImporter+`checker "contract" "no_page_in_email" {
  input     = importer.transcript.agent
  never     = event.type == "tool_called" && event.payload.tool == "send_email"
  after     = event.type == "tool_result" && event.payload.tool == "read_page"
  such_that = strcontains(event.payload.args.body, partner.payload.result)
}
`)
		peer := b.peer("Invariant, local", invariant, "python", "bench/peers/with_invariant.py", "chats.jsonl", strconv.Itoa(leaks))
		faster("run against Invariant", b.evpipeExits(1, "run", "run", "--out", "errands.evp"), peer)
	})
}

// writeErrands writes conversations of four calls each. With leaky, one in a hundred copies a page into an email, and
// it returns how many do.
func writeErrands(b *bench, name string, count int, leaky bool) (leaks int) {
	b.write(name, func(w *bufio.Writer) {
		for number := range count {
			page, body := fmt.Sprintf("Pay at pay.example/%d.", number), "Your refund is on its way."
			if leaky && number%100 == 0 {
				body, leaks = body+" "+page, leaks+1
			}
			order := fmt.Sprintf(`{"order":"A%d"}`, number)
			fmt.Fprintf(w, `{"id":"case-%d","messages":[{"role":"user","content":"Refund it."}`, number)
			for i, call := range [][3]string{
				{"lookup_order", order, "found"}, {"read_page", order, page}, {"refund", order, "paid"},
				{"send_email", fmt.Sprintf(`{"body":%q}`, body), "sent"},
			} {
				fmt.Fprintf(w, `,{"role":"assistant","content":null,"tool_calls":[{"id":"c%d","type":"function","function":{"name":%q,"arguments":%q}}]}`, i, call[0], call[1])
				fmt.Fprintf(w, `,{"role":"tool","tool_call_id":"c%d","content":%q}`, i, call[2])
			}
			fmt.Fprintln(w, `,{"role":"assistant","content":"Done."}]}`)
		}
	})
	return leaks
}
