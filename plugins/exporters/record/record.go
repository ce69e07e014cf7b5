// Package record exports a signed decision record.
package record

import (
	"context"
	_ "embed"
	"io"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/export/graph"
	"github.com/evpipe/evpipe/core/keys"
	"github.com/evpipe/evpipe/core/sdk"
)

//go:embed doc.md
var doc string

// Plugin is the record exporter.
var Plugin = sdk.Exporter[struct{}]{
	About: sdk.About{
		Name:    "record",
		Summary: "A small signed record of the decisions, with no cases in it",
		Doc:     doc,
		Example: `exporter "record" "release" { path = "out/record.json" }`,
	},
	Export: export,
	Signs:  true,
}

func export(_ context.Context, proof *sdk.Proof, _ struct{}, _ io.Writer) error {
	payload, err := canon.Marshal(graph.RecordOf(proof.Bundle, proof.Pins))
	if err == nil {
		err = graph.CheckRecordSize(payload)
	}
	if err != nil {
		return err
	}
	keyID := ""
	if proof.Signer != nil {
		keyID = keys.Text(proof.Signer)
	}
	return proof.WriteEnvelope(graph.RecordPayloadType, payload, keyID)
}
