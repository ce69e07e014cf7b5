package main

import "fmt"

func init() {
	registerSmall("small", "the root pipeline, against Evarness verifying a proof of 22 events", func(b *bench) {
		defer func(repeats int) { b.repeats = repeats }(b.repeats)
		b.repeats *= 5
		b.copy("pipeline.hcl", "examples/support-agent")
		b.peer("evarness prove", evarness, "evarness", "prove", "approval_gated_send", "--approve", "n3=approve", "-o", "proof.json")
		peer := b.peer("evarness verify", evarness, "evarness", "verify", "proof.json")
		faster("run against evarness verify", b.evpipe("run", "run"), peer)
		faster("verify against evarness verify", b.evpipe("verify", "verify", "latest"), peer)
	})

	registerSmall("small-examples", "the pipelines in examples/, and the commands that read no large input", func(b *bench) {
		b.copy("examples")
		for _, example := range []string{"compare-inspect", "promptfoo", "refund-agent", "spreadsheet", "validated-judge"} {
			b.evpipe("run, "+example, "run", "-f", fmt.Sprintf("examples/%s/pipeline.hcl", example))
		}
		b.evpipeExits(pending, "run, governed-assistant", "run", "-f", "examples/governed-assistant/pipeline.hcl")

		b.evpipe("version", "version")
		b.evpipe("module", "module", "evpipe/agent/v1")
		b.evpipe("plugin list", "plugin", "list")
		b.evpipe("plugin docs", "plugin", "docs", "threshold")
		b.without("mine").evpipe("plugin new", "plugin", "new", "mine", "--lang", "python")
		b.without("ci.key", "ci.pub").evpipe("keygen", "keygen", "--out", "ci")
		b.before(func() { b.text("pipeline.hcl", "") }).without("recorder.py").evpipe("recorder write", "recorder", "write", "python", "recorder.py")
		b.evpipe("recorder check", "recorder", "check")
		b.evpipe("recorder sync", "recorder", "sync")
		for _, shell := range []string{"bash", "fish", "powershell", "zsh"} {
			b.evpipe("completion "+shell, "completion", shell)
		}
	})
}
