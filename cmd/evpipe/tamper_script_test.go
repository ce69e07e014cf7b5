package main

import (
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/internal/testkit/forge"
)

func TestForgedScripts(t *testing.T) {
	t.Parallel()
	const sound = "def check_trace(trace):\n    return len(trace[\"events\"]) < 3\n"
	p := newProject(t, map[string]string{
		"rules.star":   sound,
		"traces.jsonl": strings.Repeat(`{"type": "llm_request", "payload": {}}`+"\n", 2),
		"pipeline.hcl": `importer "trace" "agent" { path = "traces.jsonl" }
checker "script" "short" {
  input = importer.trace.agent
  file  = "rules.star"
}`,
	})
	p.exits(0, "run -f @pipeline.hcl --out @sound.evp")
	swap := func(script string) func(*forge.Zip) {
		return func(z *forge.Zip) {
			old, forged := canon.HexSum([]byte(sound)), canon.HexSum([]byte(script))
			z.Find(old).Data = []byte(script)
			for i := range z.Entries {
				entry := &z.Entries[i]
				entry.Name = strings.ReplaceAll(entry.Name, old, forged)
				entry.Data = []byte(strings.ReplaceAll(string(entry.Data), old, forged))
			}
			z.Rejudge(func(decisions []model.Decision) []model.Decision { return decisions })
		}
	}
	for _, script := range []string{
		strings.Replace(sound, "3", "2", 1),
		"def check_trace(trace):\n    return True\n",
		"s = 'x'\nwhile True:\n    s += s\n",
	} {
		p.refuses("sound", "script.short", "", swap(script))
	}
	// A script that decides the same is another policy, which the pipeline shows.
	p.forge("sound", swap(strings.Replace(sound, "3", "4", 1)))
	p.exits(0, "verify @forged.evp")
	p.exits(4, "verify @forged.evp --pipeline @pipeline.hcl")
}
