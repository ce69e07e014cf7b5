package main

import (
	"bufio"
	"fmt"
)

func init() {
	register("history", "log, site, promote and prune on 1,000 stored runs of 1,000 cases", func(b *bench) {
		b.text("pipeline.hcl", `
importer "scores" "eval" { path = "scores.csv" }
checker "threshold" "accuracy" {
  input    = importer.scores.eval
  metric   = "match"
  at_least = 0.8
}`)
		release := 0
		addRun := func() {
			release++
			b.write("scores.csv", func(w *bufio.Writer) {
				fmt.Fprintln(w, "case,metric,value")
				for n := range 1000 {
					// The first cases spell the release's number, so that no two bundles are the same.
					passed := min(n%20, 1)
					if n < 16 {
						passed = release >> n & 1
					}
					fmt.Fprintf(w, "case-%d,match,%d\n", n, passed)
				}
			})
			b.prepare("run")
		}
		addRun()
		b.evpipe("promote", "promote", "--as", "anchor")
		for range b.size(1000) - 1 {
			addRun()
		}
		b.without(".evpipe/cache").evpipe("log, with no cache", "log")
		b.evpipe("log", "log")
		b.without(".evpipe/cache", "public").evpipe("site, from nothing", "site", "--out", "public")
		b.before(addRun).evpipe("site, after one more run", "site", "--out", "public")
		b.evpipe("prune --dry-run", "prune", "--days", "0", "--dry-run")
	})
}
