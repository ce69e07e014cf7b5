package evarness_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/sdk/sdktest"
	"github.com/evpipe/evpipe/internal/testkit/corpustest"
	"github.com/evpipe/evpipe/internal/testkit/testenv"
	"github.com/evpipe/evpipe/plugins/importers/evarness"
)

// outcome imports a text, and says how the run stands.
func outcome(t *testing.T, text string, settings ...string) (string, *sdk.Run) {
	t.Helper()
	runs, err := sdktest.Import(t, evarness.Plugin, corpustest.File(t, "proof", text), settings...)
	switch {
	case err != nil:
		return "error: " + err.Error(), nil
	case len(runs[0].Failures) > 0:
		return fmt.Sprint("failure: ", runs[0].Failures), runs[0]
	case !runs[0].Complete():
		return fmt.Sprint("incomplete: ", runs[0].Incomplete), runs[0]
	}
	return fmt.Sprint("sound: ", runs[0].Notes), runs[0]
}

// The sample is what Evarness 0.1.0a1 proved of two fixtures of examples/governed-assistant.
func TestAProofOfTheExample(t *testing.T) {
	proof := corpustest.Text(t, "testdata/governed.proof.json.gz")
	if got, run := outcome(t, proof); !strings.HasPrefix(got, "sound") || run.Traces != 2 || run.System.Name != "library-desk" {
		t.Fatalf("got %s: %+v", got, run)
	}
	if got, _ := outcome(t, strings.Replace(proof, `"type": "approval_granted"`, `"type": "approval_rejected"`, 1)); strings.HasPrefix(got, "sound") {
		t.Errorf("an edited event gives %s", got)
	}
}

// longProof returns a proof of one scenario that spans several batches, with its members out of order.
func longProof(events int) string {
	var (
		digest canon.TraceDigest
		chain  canon.Chain
		lines  []string
	)
	for seq := range events {
		eventType := map[int]string{0: "run_started", events - 1: "run_finished"}[seq]
		if eventType == "" {
			eventType = "llm_request"
		}
		line := fmt.Appendf(nil, `{"node_id":null,"payload":{"cost":0.0},"seq":%d,"type":%q}`, seq, eventType)
		digest.Add(line)
		chain.Add(line)
		lines = append(lines, strings.Replace(string(line), "{", `{"ts":1.50,`, 1))
	}
	return fmt.Sprintf(`{"scenarios":[{"events":[%s],"fixture":"long","status":"completed","deterministic":true,"reproduced":true,
		"trace_digest":%q,"event_chain":%q,"events_count":%d,"invariants":{"passed":1,"failed":0,"results":[{"id":"run-completes","ok":true}]}}],
		"proof_version":"p2","subject":{"invariants_declared":["run-completes"]},
		"verdict":{"scenarios":1,"invariants_pass":true,"reproduced":true,"ok":true}}`, strings.Join(lines, ","), digest.Sum(), chain.Sum(), events)
}

func TestAStreamedSignatureAgreesWithTheStandardLibrary(t *testing.T) {
	proof := longProof(10_000)
	message, err := canon.Append(nil, []byte(proof))
	if err != nil {
		t.Fatal(err)
	}
	key, encode := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{7}, ed25519.SeedSize)), base64.StdEncoding.EncodeToString
	public := encode(key.Public().(ed25519.PublicKey))
	signed := fmt.Sprintf(`{"attestation":{"algorithm":"ed25519","public_key":%q,"signature":%q},`, public, encode(ed25519.Sign(key, message))) + proof[1:]
	for _, test := range [][3]string{
		{signed, public, "sound"},
		{strings.Replace(signed, `"ts":1.50`, `"ts":2`, 1), public, "signature does not hold"},
		{signed, encode(make([]byte, 32)), "not the one in public_key"},
		{proof, public, "is not signed"},
	} {
		if got, _ := outcome(t, test[0], fmt.Sprintf("public_key = %q", corpustest.File(t, "key.pub", test[1]+"\n"))); !strings.Contains(got, test[2]) {
			t.Errorf("got %s, want %s", got, test[2])
		}
	}
}

func TestEditsToAProof(t *testing.T) {
	for want, edits := range map[string][]string{
		"failure: [a second run":         {`"reproduced":true,"ok":true`, `"reproduced":false,"ok":false`, `"reproduced":true`, `"reproduced":false`},
		"reproduced must be":             {`"reproduced":true`, `"reproduced":null`},
		"sound":                          {`"p2"`, `"p1"`, `"event_chain"`, `"unread"`},
		"has no event_chain":             {`"event_chain"`, `"unread"`},
		"does not match its event_chain": {`chain-sha256:`, `chain-sha256:0`},
		"events_count is 4":              {`"events_count":3`, `"events_count":4`},
		"not one for each":               {`["run-completes"]`, `["run-completes","other"]`},
		`proof_version is "p3"`:          {`"p2"`, `"p3"`},
		"two lists of events":            {`"fixture"`, `"events":[],"fixture"`},
		"is given twice":                 {`"verdict"`, `"verdict":{},"verdict"`},
	} {
		if got, _ := outcome(t, strings.NewReplacer(edits...).Replace(longProof(3))); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestPagesTracesAndSettings(t *testing.T) {
	text := func(name string) string { return string(testenv.ReadFile(t, corpus(t, name))) }
	page := func(data string) string {
		return `<!DOCTYPE html><p>` + strings.Repeat("x", 100_000) + `<script type="application/json" id="evarness-data">` + data + `</script>`
	}
	lines := strings.Split(strings.TrimSpace(text("governed-happy.trace.jsonl")), "\n")
	runPage := `{"meta":{"deterministic":true,"scenario":"s","status":"completed","trace_digest":` +
		`"c1:sha256:e0513e746ea1d229cc33ed576624882efb1eef7124830022dd2e6cdaeca98086"},"canonical_events":[` + strings.Join(lines, ",") + `]}`
	edited := corpustest.File(t, "contracts.yaml", strings.Replace(text("contracts.yaml"), "type: llm_request", "type: llm_error", 1))
	key := setting(t, "public_key", "governed.pub")
	for _, test := range [][3]string{
		{page(text("governed.island.json")), key, "sound"},
		{page(runPage), "", "sound"},
		{page(strings.Replace(runPage, "vacation", "holiday", 1)), "", "give the digest"},
		{page(runPage), key, "only a proof"},
		{"<html></html>", "", "holds no data"},
		{strings.Join(lines, "\n"), key, "only a proof"},
		{strings.Join(lines[1:], "\n"), "", "incomplete"},
		{strings.Join(append(lines[:9:9], lines[10:]...), "\n"), "", "incomplete"},
		{strings.Join(lines, "\n"), setting(t, "graph", "single_shot_qa/graph.json"), "is not attached"},
		{text("governed.proof.json"), fmt.Sprintf("contracts = %q", edited), "not those that the proof was made with"},
		{text("approved.proof.json"), setting(t, "contracts", "contracts.yaml"), `does not define "no-send-after-rejection"`},
		{text("approved.proof.json"), "", `"no-send-after-rejection" are imported`},
	} {
		if got, _ := outcome(t, test[0], test[1]); !strings.Contains(got, test[2]) {
			t.Errorf("got %s, want %s", got, test[2])
		}
	}

	got, run := outcome(t, text("approved.proof.json"), setting(t, "graph", "ungated_send/graph.json"))
	if !strings.HasPrefix(got, "incomplete") || run.Graph.Definition != nil || !strings.HasPrefix(run.Graph.Pin, "sha256:eb397e75") {
		t.Errorf("with another graph: got %s, %+v", got, run.Graph)
	}
	got, run = outcome(t, text("governed.proof.json"), key, `redact = ["input", "text"]`)
	if !strings.HasPrefix(got, "sound") || strings.Contains(sdktest.Text(t, run), "123-45-6789") {
		t.Errorf("with redact: got %s, or the input is in the bundle", got)
	}
}
