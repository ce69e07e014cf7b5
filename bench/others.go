package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
)

func init() {
	register("shards", "2M scores and 1M events in four bundles, verified and merged", func(b *bench) {
		cases, traces := b.size(500_000), b.size(6250)
		b.text("shard.hcl", tracePipeline("traces.jsonl", `suite = "talks"`, 1)+scoresPipeline("scores.csv"))
		for shard := range 4 {
			b.write("scores.csv", func(w *bufio.Writer) {
				fmt.Fprintln(w, "case,metric,value")
				for n := range cases {
					fmt.Fprintf(w, "case-%d-%d,faithfulness,%d\n", shard, n, outcome(n))
				}
			})
			b.write("traces.jsonl", func(w *bufio.Writer) {
				for n := shard * traces; n < (shard+1)*traces; n++ {
					for seq, e := range supportTrace(n) {
						e.write(w, traceID(n), seq)
					}
				}
			})
			b.prepare("run", "-f", "shard.hcl", "--out", fmt.Sprintf("shards/%d.evp", shard))
		}
		const merged = "importer \"bundle\" %q {\npath = \"shards/*.evp\"\nshards = 4\nfrom = [%[1]q]\n}\n"
		b.text("pipeline.hcl", fmt.Sprintf(merged, "eval")+floor("importer.bundle.eval", "faithfulness"))
		b.evpipe("run, the scores", "run")
		b.text("pipeline.hcl", fmt.Sprintf(merged, "agent")+contracts("importer.bundle.agent", 1))
		b.evpipe("run, the events", "run")
	})

	register("judge", "a judge's 1M verdicts, a tenth of them with a label", func(b *bench) {
		b.text("pipeline.hcl", judgePipeline(`label_metric = "label"`))
		table := func(name, column string, step int) {
			b.write(name, func(w *bufio.Writer) {
				fmt.Fprintln(w, "case,"+column)
				for n := 0; n < b.size(1_000_000); n += step {
					fmt.Fprintf(w, "order-%07d,%s\n", n, []string{"fail", "pass"}[min(n%13, 1)])
				}
			})
		}
		table("verdicts.csv", "judge", 1)
		table("labels.csv", "label", 10)
		b.evpipe("run", "run")
	})

	register("formal", "100,000 proved properties, for a claim to rest on", func(b *bench) {
		size := b.write("results.jsonl", func(w *bufio.Writer) {
			for n := range b.size(100_000) {
				fmt.Fprintf(w, `{"property":"refund.assertion.%d","model":"shop","status":"proved","tool":"Lean"}`+"\n", n)
			}
		})
		b.text("pipeline.hcl", `importer "formal" "shop" { path = "results.jsonl" }
claim "refunds_are_bounded" {
  supported_by = [importer.formal.shop]
  required     = true
}`)
		rate("run", size, b.evpipe("run", "run"))
	})

	register("simulation", "an Evarness graph run twice on each of 5,000 fixtures", func(b *bench) {
		const example = "examples/governed-assistant/"
		b.copy(example + "graph.json")
		fixture := string(must(os.ReadFile(filepath.Join(b.root, example, "fixtures/happy.yaml"))))
		for n := range b.size(5000) {
			b.text(fmt.Sprintf("fixtures/%d.yaml", n), fixture)
		}
		b.text("pipeline.hcl", `importer "simulation" "desk" {
  graph     = "`+example+`graph.json"
  fixtures  = "fixtures"
  approvals = { sign_off = "approve" }
}
checker "contract" "approved" {
  input      = importer.simulation.desk
  eventually = event.type == "approval_granted"
}`)
		b.evpipe("run", "run")
	})

	register("oloproof", "an Oloproof graph of 500 runs, with 40 decisions each", func(b *bench) {
		size := b.write("graph.json", func(w *bufio.Writer) { writeOloproofGraph(w, b.size(500), 40) })
		b.text("pipeline.hcl", `importer "oloproof" "supplier" { path = "graph.json" }`+"\n"+floor("importer.oloproof.supplier", "passed"))
		rate("run", size, b.evpipe("run", "run"))
	})
}

// floor returns a checker that wants half of a metric's scores to pass.
func floor(input, metric string) string {
	return fmt.Sprintf("checker \"threshold\" \"floor\" {\ninput = %s\nmetric = %q\nat_least = 0.5\n}\n", input, metric)
}

func writeOloproofGraph(w *bufio.Writer, runs, rules int) {
	fmt.Fprint(w, `{"graph":"oloproof.evidence_graph/v1","dangling":[],"stale":[],"contradictions":[],"nodes":[`)
	for run := range runs {
		fmt.Fprintf(w, `%s{"id":"run:r%d","type":"run","attributes":{"status":"DECIDED","system":"router-%[2]d","suite":"tickets"}}`, separator(run), run)
		for rule := range rules {
			fmt.Fprintf(w, `,{"id":"estimate:r%d/m%d","type":"estimate","attributes":{"estimate":0.95,"lower":0.91,"upper":0.98,"n_observed":200}}`+
				`,{"id":"decision:r%[1]d/m%[2]d-floor","type":"decision","attributes":{"state":"PASS","metric":"m%[2]d"}}`+"\n", run, rule)
		}
	}
	fmt.Fprint(w, `],"edges":[`)
	for i := range runs * rules {
		fmt.Fprintf(w, `%s{"source":"estimate:r%d/m%d","target":"run:r%[2]d","type":"computed_from"},`+
			`{"source":"decision:r%[2]d/m%[3]d-floor","target":"estimate:r%[2]d/m%[3]d","type":"reads"}`, separator(i), i/rules, i%rules)
	}
	fmt.Fprint(w, "]}")
}
