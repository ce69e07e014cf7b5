// Package evarness imports Evarness's proofs, pages and traces, and works out
// again all that they claim.
package evarness

import (
	"bytes"
	"context"
	"crypto/ed25519"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/evpipe/evpipe/core/compat/evarness"
	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/events"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/sdk"
)

type settings struct {
	Path      sdk.Files `json:"path" required:"true" doc:"The proofs, pages or JSONL traces."`
	Graph     sdk.Files `json:"graph" doc:"The graph that ran. It is attached to the run if its digest is the proof's graph_sha256."`
	Contracts sdk.Files `json:"contracts" doc:"The files that define the invariants, so that evpipe can check the proof's results again."`
	PublicKey sdk.Files `json:"public_key" doc:"The .pub file of the key that must have signed each proof. If you list several keys, any one of them is enough."`
	Redact    []string  `json:"redact" doc:"Payload fields to leave out, as dotted paths. End one with ? if it may be absent."`
}

// Validate catches a malformed redact path before anything is read.
func (s *settings) Validate() error { return ingest.CheckRedact(s.Redact) }

//go:embed doc.md
var doc string

// Plugin is the importer "evarness".
var Plugin = sdk.Importer[settings]{
	About: sdk.About{
		Name:    "evarness",
		Summary: "Evarness proofs, proof pages and traces, checked again from their events",
		Doc:     doc,
		Example: `importer "evarness" "proof" {
  path       = "proof.json"
  graph      = "graph.json"
  contracts  = ["invariants.yaml"]
  public_key = "signer.pub"
}`,
	},
	Recognise:  recognise,
	Extensions: []string{".json", ".jsonl"},
	Import:     importFiles,
}

func recognise(_ string, head []byte) sdk.Match {
	has := func(text string) bool { return bytes.Contains(head, []byte(text)) }
	if isPage(head) {
		// The data comes last, so the head of a long page shows only its title.
		if has(islandTag) && (has(`"proof_version"`) || has(`"canonical_events"`)) || has("<title>proof · ") && !has("</html>") {
			return sdk.Yes
		}
		return sdk.No
	}
	switch keys := jsonio.Keys(head); {
	case keys["proof_version"], keys["bundle"] && has(`"proof_version"`), keys["canonical_events"] && keys["meta"]:
		return sdk.Yes
	case isEvent(keys) && has(`"run_started"`) && has(`"fixture"`):
		return sdk.Maybe // the trace importer reads it as well
	}
	return sdk.No
}

func isPage(head []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(head), []byte("<")) }

func isEvent(keys map[string]bool) bool {
	return !keys["proof_version"] && (keys["node_id"] || keys["payload"] || keys["seq"])
}

// An importer is one block at work.
type importer struct {
	settings
	in        *sdk.Import
	graphs    []*evarness.Graph // one for each of Graph
	library   evarness.Library
	keys      []ed25519.PublicKey
	redaction *events.Redaction
}

func importFiles(_ context.Context, in *sdk.Import, s settings) error {
	im := &importer{settings: s, in: in}
	if err := im.readSettings(); err != nil {
		return err
	}
	var traces sdk.Files
	err := in.EachFile(s.Path, func(f sdk.File) error {
		head, err := im.head(f)
		switch {
		case err != nil:
			return err
		case len(bytes.TrimSpace(head)) == 0:
			return errors.New("the file is empty")
		case !isEvent(jsonio.Keys(head)):
			return im.importDocument(source{in, f, isPage(head)})
		case im.keys != nil:
			return errUnsignable
		}
		traces = append(traces, f)
		return nil
	})
	if err == nil && traces != nil {
		err = im.importTraces(traces)
	}
	return err
}

func (im *importer) head(f sdk.File) ([]byte, error) {
	text, err := im.in.OpenText(f)
	if err != nil {
		return nil, err
	}
	defer text.Close()
	return io.ReadAll(io.LimitReader(text, 4<<10))
}

// readSettings reads the small files that settings other than path name.
func (im *importer) readSettings() (err error) {
	if im.redaction, err = im.in.Redaction(im.Redact); err != nil {
		return err
	}
	for _, f := range slices.SortedStableFunc(slices.Values(im.Contracts), func(a, b sdk.File) int { return a.Entry - b.Entry }) {
		text, err := evarness.ReadAll(im.in.OpenText(f))
		if err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
		if err := im.library.Add(f.Name, text); err != nil {
			return err
		}
	}
	err = im.in.EachFile(im.Graph, func(f sdk.File) error {
		g, err := evarness.ReadGraph(im.in.OpenText(f))
		im.graphs = append(im.graphs, g)
		return err
	})
	if err != nil {
		return err
	}
	return im.in.EachFile(im.PublicKey, func(f sdk.File) error {
		text, err := evarness.ReadAll(im.in.OpenText(f))
		if err != nil {
			return err
		}
		key, err := evarness.ParseKey(text)
		im.keys = append(im.keys, key)
		return err
	})
}

// newRun starts a run that rests on some files and on those of the settings.
func (im *importer) newRun(from ...sdk.File) *sdk.RunWriter {
	return im.in.NewRun(slices.Concat(from, im.Graph, im.Contracts, im.PublicKey)...)
}
