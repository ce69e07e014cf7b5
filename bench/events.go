package main

import (
	"bufio"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/model"
)

const evarness = "evarness==0.1.0a1"

func init() {
	register("events", "1M events in 25,000 traces, against Evarness verifying the same events", func(b *bench) {
		traces := b.size(25_000)
		size := writeTraces(b, "traces.jsonl", traces)
		writeProof(b, "proof.json", traces)
		for _, n := range []int{1, 8, 20} {
			b.text(fmt.Sprintf("contracts%d.hcl", n), tracePipeline("traces.jsonl", "", n)+`exporter "junit" "ci" { path = "junit.xml" }`)
		}
		peer := b.peer("evarness verify (replays nothing)", evarness, "evarness", "verify", "proof.json")
		run := b.evpipe("run, 8 contracts", "run", "-f", "contracts8.hcl", "--out", "8.evp")
		verify := b.evpipe("verify, 8 contracts", "verify", "8.evp")
		one := b.evpipe("run, 1 contract", "run", "-f", "contracts1.hcl", "--out", "1.evp")
		twenty := b.evpipe("run, 20 contracts", "run", "-f", "contracts20.hcl", "--out", "20.evp")
		verifyOne := b.evpipe("verify, 1 contract", "verify", "1.evp")
		verifyTwenty := b.evpipe("verify, 20 contracts", "verify", "20.evp")
		rate("run", size, run)
		faster("run against evarness verify", run, peer)
		faster("verify against evarness verify", verify, peer)
		faster("run, 1 contract against 20", one, twenty)
		faster("verify, 1 contract against 20", verifyOne, verifyTwenty)
	})
	register("script", "a Starlark script that reads 1M events", func(b *bench) {
		traces := b.size(25_000)
		writeTraces(b, "traces.jsonl", traces)
		b.text("rules.star", `def check_trace(trace):
    approved, findings = set(), []
    for event in trace["events"]:
        payload = event["payload"]
        if event["type"] == "tool_result" and payload["tool"] == "approve":
            approved.add(payload["args"]["order"])
        elif event["type"] == "tool_called" and payload["tool"] == "refund":
            if payload["args"]["order"] not in approved:
                findings.append(finding("the refund has no approval", event))
        elif event["type"] == "llm_request" and payload["prompt_tokens"] > 5000:
            findings.append(finding("the prompt is too long", event))
    return findings
`)
		b.text("pipeline.hcl", tracePipeline("traces.jsonl", "", 0)+`
checker "script" "rules" {
  input = importer.trace.agent
  file  = "rules.star"
}`)
		run := b.evpipe("run", "run", "--out", "script.evp")
		verify := b.evpipe("verify", "verify", "script.evp")
		events := float64(40 * traces)
		remark("run reads %.0f events a second, and verify %.0f; the target is 200,000", events/run.wall.Seconds(), events/verify.wall.Seconds())
	})
	register("events-growth", "1M events and then 10M, with 8 contracts", func(b *bench) {
		b.text("pipeline.hcl", tracePipeline("traces.jsonl", "", 8))
		var runs, verifies [2]timing
		for i, traces := range []int{b.size(25_000), b.size(250_000)} {
			writeTraces(b, "traces.jsonl", traces)
			runs[i] = b.evpipe(fmt.Sprintf("run, %d events", 40*traces), "run", "--out", "events.evp")
			verifies[i] = b.evpipe("verify", "verify", "events.evp")
		}
		growth("run", runs[0], runs[1])
		growth("verify", verifies[0], verifies[1])
	})
}

// An event is a generated event, with its payload's keys in the order that a program might write them.
type event struct{ node, kind, payload string }

// supportTrace returns the 40 events of one conversation. The same number always gives the same events.
func supportTrace(number int) []event {
	random := rand.New(rand.NewPCG(uint64(number), 1))
	order := 100_000 + random.IntN(900_000)
	events := []event{{"agent", "run_started", fmt.Sprintf(`{"scenario":"ticket-%d","input":"Where is my order %d? It was due last week."}`, number, order)}}
	think := func() {
		events = append(events,
			event{"planner", "llm_request", fmt.Sprintf(`{"provider":"sim:helpful-v1","temperature":0.2,"prompt_tokens":%d}`, 200+random.IntN(3000))},
			event{"planner", "llm_response", fmt.Sprintf(`{"tokens":%d,"cost_usd":0.00%d,"preview":"I will check order %d now."}`, 10+random.IntN(400), 11+2*random.IntN(400), order)})
	}
	for _, tool := range []string{"search", "lookup", "search", "lookup", "search", "lookup", "approve", "refund", "notify"} {
		think()
		call := fmt.Sprintf(`"tool":%q,"call_id":"c%08x","args":{"order":%d,"amount":%d}`, tool, random.Uint32(), order, random.IntN(500))
		events = append(events, event{"tools", "tool_called", "{" + call + "}"}, event{"tools", "tool_result", "{" + call + `,"ok":true}`})
	}
	think()
	return append(events, event{"agent", "run_finished", fmt.Sprintf(`{"total_tokens":%d,"events":40}`, random.IntN(30_000))})
}

// A recording yields the events of each trace in turn. It can be read again.
type recording = iter.Seq2[string, iter.Seq[event]]

// record returns a recording of numbered traces.
func record(traces int, eventsOf func(number int) []event) recording {
	return func(yield func(string, iter.Seq[event]) bool) {
		for number := range traces {
			if !yield(traceID(number), slices.Values(eventsOf(number))) {
				return
			}
		}
	}
}

func traceID(number int) string { return fmt.Sprintf("t%06d", number) }

// write writes the event's line. With no id it has no trace key.
func (e event) write(w *bufio.Writer, id string, seq int) {
	if id != "" {
		id = `"trace":"` + id + `",`
	}
	fmt.Fprintf(w, `{%s"seq":%d,"type":"%s","node_id":"%s","payload":%s}`+"\n", id, seq, e.kind, e.node, e.payload)
}

// writeTraces writes support conversations.
func writeTraces(b *bench, name string, traces int) int64 {
	return writeRecording(b, name, record(traces, supportTrace))
}

func writeRecording(b *bench, name string, traces recording) int64 {
	return b.write(name, func(w *bufio.Writer) {
		for id, events := range traces {
			seq := 0
			for e := range events {
				e.write(w, id, seq)
				seq++
			}
		}
	})
}

// writeProof writes the same conversations as writeTraces, as a proof.
func writeProof(b *bench, name string, traces int) int64 {
	return writeProofOf(b, name, record(traces, supportTrace))
}

// writeProofOf writes traces as an Evarness proof, which Evarness's own verifier then accepts.
func writeProofOf(b *bench, name string, traces recording) int64 {
	return b.write(name, func(w *bufio.Writer) {
		fmt.Fprint(w, `{"proof_version":"p2","subject":{"graph_id":"support","graph_name":"support","graph_sha256":null,"seed":null,"provider":null,"pattern":null,"invariants_declared":["no-delete"],"invariant_defs_sha256":"`,
			canon.Digest([]byte(proofInvariants)), `"},"scenarios":[`)
		count := 0
		for id, events := range traces {
			if count++; count > 1 {
				fmt.Fprint(w, ",")
			}
			writeScenario(w, id, events)
		}
		fmt.Fprintf(w, `],"verdict":{"scenarios":%d,"invariants_pass":true,"reproduced":true,"ok":true,"note":null},"not_proven":[],"engine":{"evarness":"0.1.0a1","canonicalization":"c1"}}`, count)
	})
}

func writeScenario(w *bufio.Writer, id string, events iter.Seq[event]) {
	var (
		digest canon.TraceDigest
		chain  canon.Chain
		text   []byte
	)
	seq := 0
	textOf := func(e event) []byte {
		text = model.AppendEvent(text[:0], canon.AppendString(nil, e.node), must(canon.Append(nil, []byte(e.payload))),
			fmt.Append(nil, seq), canon.AppendString(nil, e.kind))
		seq++
		return text
	}
	// Evarness writes the digests first, so a trace too long to hold is made twice.
	for e := range events {
		digest.Add(textOf(e))
		chain.Add(text)
	}
	fmt.Fprintf(w, `{"fixture":%q,"status":"completed","deterministic":true,"reproduced":true,"trace_digest":%q,"event_chain":%q,"events_count":%d,`+
		`"invariants":{"passed":1,"failed":0,"results":[{"id":"no-delete","ok":true,"detail":"no forbidden event","evidence_seq":[]}]},"events":[`,
		id, digest.Sum(), chain.Sum(), seq)
	seq = 0
	for e := range events {
		if seq > 0 {
			fmt.Fprint(w, ",")
		}
		must(w.Write(textOf(e)))
	}
	fmt.Fprint(w, "]}")
}

// tracePipeline imports a path with more settings, and holds it to some contracts.
func tracePipeline(path, settings string, rules int) string {
	return fmt.Sprintf("importer \"trace\" \"agent\" {\npath = %q\n%s\n}", path, settings) + contracts("importer.trace.agent", rules)
}

// contracts returns n contracts that hold on supportTrace. They go through every form, then again with other limits.
func contracts(input string, n int) string {
	forms := []string{
		`every = event.type == "tool_called" && event.payload.tool == "refund"
		 preceded_by = event.type == "tool_result" && event.payload.tool == "approve" && event.payload.args.amount < LIMIT
		 same = event.payload.args.order`,
		`never = event.type == "tool_called" && event.payload.tool == "delete_LIMIT"`,
		`every = event.type == "tool_called" && event.payload.args.amount < LIMIT
		 followed_by = event.type == "tool_result"
		 same = event.payload.call_id
		 once = true`,
		`eventually = event.type == "run_finished" && event.payload.events < LIMIT`,
		`every = event.type == "llm_request"
		 require = event.payload.prompt_tokens <= LIMIT`,
		`count = event.type == "tool_called"
		 same = event.payload.tool
		 at_most = LIMIT`,
		`never = event.type == "tool_called" && event.payload.tool == "search" && event.payload.args.amount < LIMIT
		 after = event.type == "tool_result" && event.payload.tool == "refund"`,
		`every = event.type == "llm_response"
		 require = event.payload.cost_usd < 0.5 && event.payload.tokens < LIMIT`,
	}
	var text strings.Builder
	for i := range n {
		form := strings.ReplaceAll(forms[i%len(forms)], "LIMIT", fmt.Sprint(5000+i))
		fmt.Fprintf(&text, "\nchecker \"contract\" \"c%d\" {\ninput = %s\n%s\n}\n", i, input, form)
	}
	return text.String()
}
