package main

import (
	"bufio"
	"fmt"
)

func init() {
	register("exports", "1M events and 2M scores through each exporter", func(b *bench) {
		writeEvents(b, b.size(25_000))
		longTable("scores.csv", longHead, longCSV).write(b, 1)
		b.text("scores.hcl", scoresPipeline("scores.csv"))
		for _, input := range []string{"events", "scores"} {
			b.evpipe("run, "+input, "run", "-f", input+".hcl", "--out", input+".evp")
			for _, format := range []string{"jsonl", "otlp", "csv", "parquet", "eee", "sarif", "ctrf", "all"} {
				if input == "scores" || format != "eee" { // which has no place for events
					b.without("out").evpipe("export "+input+" to "+format, "export", input+".evp", "--to", format, "--out", "out")
				}
			}
		}
	})
	register("exports-sparse", "30,000 cases that each have one of 3,000 metrics, through each exporter of scores", func(b *bench) {
		b.write("scores.csv", func(w *bufio.Writer) {
			fmt.Fprintln(w, "case,metric,value")
			for n := range b.size(30_000) {
				fmt.Fprintf(w, "case-%d,m%d,1\n", n, n/10)
			}
		})
		b.text("pipeline.hcl", `importer "scores" "eval" { path = "scores.csv" }
checker "threshold" "some" {
  input    = importer.scores.eval
  metric   = "m0"
  at_least = 0.5
}`)
		b.evpipeExits(3, "run", "run", "--out", "sparse.evp")
		for _, format := range []string{"csv", "jsonl", "parquet", "eee", "otlp"} {
			b.without("out").evpipe("export to "+format, "export", "sparse.evp", "--to", format, "--out", "out")
		}
	})
	// Evarness checks each file's name against all before it, so 25,000 traces would take it far too long.
	register("evarness-export", "40,000 events in 1,000 traces to jsonl and otlp, against Evarness exporting the same", func(b *bench) {
		writeEvents(b, b.size(1000))
		writeProof(b, "proof.json", b.size(1000))
		b.evpipe("run", "run", "-f", "events.hcl", "--out", "events.evp")
		peer := b.peer("evarness export (jsonl and otlp)", evarness, "evarness", "export", "proof.json", "-o", "peer")
		var both timing
		for _, format := range []string{"jsonl", "otlp"} {
			both.wall += b.evpipe("export to "+format, "export", "events.evp", "--to", format, "--out", format+".jsonl").wall
		}
		faster("jsonl and then otlp against evarness export", both, peer)
	})
}

func writeEvents(b *bench, traces int) {
	writeTraces(b, "traces.jsonl", traces)
	b.text("events.hcl", tracePipeline("traces.jsonl", "", 1))
}
