package main

import (
	"bufio"
	"fmt"
)

func init() {
	register("commands", "1M events through the commands and exporters that need a key, or no pipeline", func(b *bench) {
		writeTraces(b, "traces.jsonl", b.size(25_000))
		b.text("pipeline.hcl", tracePipeline("traces.jsonl", "", 1)+`
approver "lead" { key = "ci.pub" }
approval "release" {
  of = [checker.contract.c0]
  by = [approver.lead]
}`)
		b.prepare("keygen", "--out", "ci")
		b.evpipe("show, the file", "show", "traces.jsonl")
		b.without("new.hcl").evpipe("init", "init", "traces.jsonl", "-f", "new.hcl")
		b.evpipeExits(pending, "run --sign, awaiting approval", "run", "--sign", "ci.key")
		b.without("signoffs").evpipe("signoff", "signoff", "contract.c0/trace.agent", "--key", "ci.key")
		b.prepare("run", "--out", "events.evp")
		b.evpipe("sign", "sign", "events.evp", "--key", "ci.key", "--out", "signed.evp")
		b.evpipe("verify --key --sources", "verify", "signed.evp", "--key", "ci.pub", "--sources")
		b.evpipe("show, the bundle", "show", "events.evp")
		b.evpipe("diff, the bundle with the file", "diff", "events.evp", "traces.jsonl")
		for _, format := range []string{"graph", "intoto", "junit", "markdown", "record"} {
			args := []string{"export", "signed.evp", "--to", format, "--out", "out", "--key", "ci.pub"}
			if format == "intoto" || format == "record" {
				args = append(args, "--sign", "ci.key")
			}
			b.without("out").evpipe("export to "+format, args...)
		}
	})

	register("language", "a pipeline of 2,000 checkers, with a test for every tenth", func(b *bench) {
		write := func() {
			b.write("pipeline.hcl", func(w *bufio.Writer) {
				fmt.Fprint(w, tracePipeline("traces.jsonl", "", b.size(2000)))
				for n := 0; n < b.size(2000); n += 10 {
					fmt.Fprintf(w, `checker "threshold" "t%d" {
input = importer.trace.agent
metric = "match"
at_least = 0.9
}
test "half_right_%[1]d" {
checker = checker.threshold.t%[1]d
scores = [for i in range(100) : { value = i %% 2 }]
expect = "fail"
}
`, n)
				}
			})
		}
		b.text("traces.jsonl", "")
		b.before(write).evpipe("fmt", "fmt")
		b.evpipe("validate", "validate")
		b.evpipe("test", "test")
	})

	register("command", "a program that prints 1M events, and one that is sent them", func(b *bench) {
		size := writeTraces(b, "traces.jsonl", b.size(25_000))
		const importer = `importer "command" "agent" { command = ["cat", "traces.jsonl"] }`
		pipeline := importer + contracts("importer.command.agent", 1)
		b.text("pipeline.hcl", pipeline)
		rate("run, which reads them twice", 2*size, b.evpipe("run", "run"))
		b.text("pipeline.hcl", pipeline+`exporter "command" "count" {
  command = ["wc", "-l"]
  include = ["events"]
  path    = "count.txt"
}`)
		b.evpipe("run, with the exporter", "run")
	})
}
