package main

import (
	"bufio"
	"fmt"
	"strconv"
)

func init() {
	register("store", "graph and log on 1,000 stored bundles, of 50 systems", func(b *bench) {
		b.write("scores.csv", func(w *bufio.Writer) {
			fmt.Fprintln(w, "case,metric,value")
			for n := range 1000 {
				fmt.Fprintf(w, "case-%d,match,%d\n", n, min(n%50, 1))
			}
		})
		for n := range b.size(1000) {
			b.text("pipeline.hcl", fmt.Sprintf(`
system "s%[1]d" { version = "%[2]d" }
importer "scores" "eval" {
  path   = "scores.csv"
  system = system.s%[1]d
}
checker "threshold" "accuracy" {
  input    = importer.scores.eval
  metric   = "match"
  at_least = 0.9
}`, n%50, n))
			b.prepare("run")
		}
		b.evpipe("graph", "graph", "--out", "graph.json")
		b.evpipe("log", "log")
	})

	register("graph", "graphs of 10,000 and 100,000 nodes: an estimate and a decision for each slice", func(b *bench) {
		for _, nodes := range []int{b.size(10_000), b.size(100_000)} {
			const slices = 500
			folder := strconv.Itoa(nodes)
			b.write(folder+"/scores.csv", func(w *bufio.Writer) {
				fmt.Fprintln(w, "case,topic,metric,value")
				for n := range slices {
					fmt.Fprintf(w, "case-%d,topic-%[1]d,match,1\n", n)
				}
			})
			b.write(folder+"/pipeline.hcl", func(w *bufio.Writer) {
				fmt.Fprintln(w, "importer \"scores\" \"eval\" {\n path = \"scores.csv\"\n tags = [\"topic\"]\n}")
				for n := range max(1, nodes/(2*slices)) {
					fmt.Fprintf(w, `checker "threshold" "r%d" {
  input    = importer.scores.eval
  metric   = "match"
  by       = "topic"
  at_least = 1
  sampled  = false
}
claim "c%[1]d" { supported_by = [checker.threshold.r%[1]d] }
`, n)
				}
			})
			b.evpipe("run, "+strconv.Itoa(nodes/2)+" decisions", "run", "-f", folder+"/pipeline.hcl", "--out", "slices.evp")
			b.evpipe("verify", "verify", "slices.evp")
			b.text(folder+"/scores.csv", "changed, so that every node rests on a stale run")
			b.evpipe("graph of "+folder+" nodes", "graph", "-f", folder+"/pipeline.hcl", "--out", "graph.json")
		}
	})
}
