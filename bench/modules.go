package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
)

func init() {
	register("modules", "a module of 2,000 files from git, and the ready module on 100,000 conversations", func(b *bench) {
		b.text("rules/main.hcl", "variable \"traces\" {}\n"+contracts("var.traces", 1))
		for n := range b.size(2000) {
			b.text(fmt.Sprintf("rules/data/%d.txt", n), question(n))
		}
		rules := filepath.Join(b.dir, "rules")
		for _, args := range [][]string{{"init"}, {"add", "."}, {"commit", "-m", "Add the rules"}} {
			output(exec.Command("git", append([]string{"-C", rules, "-c", "init.defaultBranch=main", "-c", "user.name=bench", "-c", "user.email=bench@example.com"}, args...)...))
		}
		writeErrands(b, "chats.jsonl", b.size(100_000), false)
		b.text("pipeline.hcl", chatImporter+fmt.Sprintf(`module "shared" {
  source = "git::file://%s"
  traces = importer.transcript.agent
}`, filepath.ToSlash(rules)))
		b.without(".evpipe", "pipeline.lock").evpipe("get", "get")
		b.evpipe("validate, which checks the lock", "validate")

		b.text("agent.hcl", `importer "transcript" "agent" {
  path   = "chats.jsonl"
  keep   = ["args"]
  detect = ["secret_key", "card_number"]
}
module "agent" {
  source       = "evpipe/agent/v1"
  traces       = importer.transcript.agent
  tools        = ["lookup_order", "read_page", "refund", "send_email"]
  side_effects = ["refund", "send_email"]
  skip         = ["no_use_of_failed_result"]
}`)
		b.evpipe("run, the ready module", "run", "-f", "agent.hcl")
	})
}
