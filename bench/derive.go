package main

import "fmt"

func init() {
	register("derive", "1M events to scores to a verdict, against the same contract alone", func(b *bench) {
		const rule = `
every       = event.type == "tool_called" && event.payload.tool == "refund"
preceded_by = event.type == "tool_result" && event.payload.tool == "approve"
same        = event.payload.args.order`
		writeTraces(b, "traces.jsonl", b.size(25_000))
		traces := tracePipeline("traces.jsonl", "", 0)
		b.text("contract.hcl", fmt.Sprintf("%s\nchecker \"contract\" \"approved\" {\ninput = importer.trace.agent%s\n}\n", traces, rule))
		b.text("derive.hcl", traces+`
importer "derive" "approved" {
input  = importer.trace.agent
metric = "approved"`+rule+`
}
checker "threshold" "approved" {
input    = importer.derive.approved
metric   = "approved"
at_least = 0.5
}
`)
		alone := b.evpipe("run, the contract alone", "run", "-f", "contract.hcl", "--out", "contract.evp")
		derived := b.evpipe("run, scores and a threshold", "run", "-f", "derive.hcl", "--out", "derive.evp")
		verifyAlone := b.evpipe("verify, the contract alone", "verify", "contract.evp")
		verifyDerived := b.evpipe("verify, scores and a threshold", "verify", "derive.evp")
		growth("run", alone, derived)
		growth("verify", verifyAlone, verifyDerived)
	})
}
