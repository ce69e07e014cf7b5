package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// judgePipeline holds verdicts.csv against labels.csv.
func judgePipeline(settings string) string {
	return `importer "scores" "verdicts" { path = "verdicts.csv" }
importer "scores" "labels" { path = "labels.csv" }
checker "judge" "grader" {
  input                = importer.scores.verdicts
  metric               = "judge"
  labels               = importer.scores.labels
  sensitivity_at_least = 0.9
  specificity_at_least = 0.6
  ` + settings + `
}
checker "threshold" "quality" {
  input    = importer.scores.verdicts
  metric   = "judge"
  at_least = 0.8
  judge    = checker.judge.grader
}
`
}

func judgedAnswers(b *bench, cases int) {
	b.write("verdicts.csv", func(w *bufio.Writer) {
		fmt.Fprintln(w, "case,question,answer,judge")
		for n := range cases {
			fmt.Fprintf(w, "order-%07d,Where is order %[1]d?,Order %[1]d %s\n", n, []string{"is lost.,fail", "has shipped.,pass"}[min(n%13, 1)])
		}
	})
}

func init() {
	register("label", "1,000 labels drawn from 1M answers, and the run that checks the draw", func(b *bench) {
		const count = 1000
		judgedAnswers(b, max(b.size(1_000_000), count))
		label := func(sheet string) []string {
			return []string{"label", "verdicts.csv", "--metric", "judge", "--count", strconv.Itoa(count), "--out", sheet}
		}
		b.without("labels.xlsx").evpipe("label", label("labels.xlsx")...)
		b.prepare(label("labels.csv")...)
		sheet, err := os.ReadFile(filepath.Join(b.dir, "labels.csv"))
		check(err)
		b.text("labels.csv", strings.NewReplacer("lost.,,", "lost.,fail,", "shipped.,,", "shipped.,pass,").Replace(string(sheet)))
		b.text("pipeline.hcl", judgePipeline("drawn = "+strconv.Itoa(count)))
		b.evpipe("run", "run")
	})

	register("raters", "three raters' labels on 100,000 verdicts, with a floor on kappa", func(b *bench) {
		cases := max(b.size(100_000), 1000)
		judgedAnswers(b, cases)
		b.write("labels.csv", func(w *bufio.Writer) {
			fmt.Fprintln(w, "case,first,second,third")
			for n := range cases {
				fmt.Fprintf(w, "order-%07d,%d,%[2]d,%d\n", n, min(n%13, 1), min(n%13, n%50, 1))
			}
		})
		b.text("pipeline.hcl", judgePipeline(`raters = ["first", "second", "third"]`+"\n  kappa_at_least = 0.6"))
		b.evpipe("run", "run")
	})
}
