package main

import "fmt"

const comparePipeline = `importer "scores" "after" { path = "after.csv" }
importer "scores" "before" { path = "before.csv" }
checker "compare" "no_worse" {
  input       = importer.scores.after
  baseline    = importer.scores.before
  metric      = "faithfulness"
  no_worse_by = 0.02
}
`

// distinctCases returns 2M shuffled cases with one full-precision score each.
func distinctCases(id func(int) string) scoreFile {
	f := longTable("after.csv", longHead, longCSV)
	f.metrics, f.id, f.score, f.shuffled = fourMetrics[:1], id, fullPrecision, true
	return f
}

func init() {
	register("cases", "memory for 2M distinct cases with UUIDs, unsorted with full precision, alone and against 2M more", func(b *bench) {
		f := distinctCases(uuid)
		measureCases(b, f)
		f.name = "before.csv"
		f.write(b, 2)
		b.text("compare.hcl", comparePipeline)
		perCase("compare", 2*f.cases(b), b.evpipe("run, compare", "run", "-f", "compare.hcl"))
		perCase("diff", 2*f.cases(b), b.evpipe("diff", "diff", "before.csv", "after.csv"))
	})
	register("cases-long", "the same with long ids in other scripts", func(b *bench) {
		measureCases(b, distinctCases(func(number int) string { return "退款-استرداد-" + uuid(number) }))
	})
	register("cases-sliced", "the same with a decision for each of three slices", func(b *bench) {
		f := distinctCases(uuid)
		f.head, f.row, f.tags = "case,topic,metric,value\n", "%[1]s,%[4]s,%[2]s,%[3]s\n", []string{"refunds", "shipping", "accounts"}
		measureCases(b, f)
	})
	register("cases-inputs", "the same with each case's question, whose digest is kept", func(b *bench) {
		f := distinctCases(uuid)
		f.head, f.row = "case,question,metric,value\n", "%[1]s,Where is order %[5]d?,%[2]s,%[3]s\n"
		measureCases(b, f)
	})
	register("cases-clustered", "the same in clusters of ten", func(b *bench) {
		f := distinctCases(func(number int) string { return fmt.Sprint(uuid(number), ",", uuid(number/10)) })
		f.head = "case,cluster,metric,value\n"
		measureCases(b, f)
	})
}

func measureCases(b *bench, f scoreFile) {
	f.write(b, 1)
	b.text("pipeline.hcl", f.pipeline())
	perCase("run", f.cases(b), b.evpipe("run, threshold", "run", "--out", "cases.evp"))
	perCase("verify", f.cases(b), b.evpipe("verify", "verify", "cases.evp"))
	perCase("show", f.cases(b), b.evpipe("show", "show", "cases.evp"))
}
