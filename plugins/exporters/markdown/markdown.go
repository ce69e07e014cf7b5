// Package markdown exports a verdict as a comment for a pull request.
package markdown

import (
	"context"
	_ "embed"
	"io"

	"github.com/evpipe/evpipe/core/export/comment"
	"github.com/evpipe/evpipe/core/sdk"
)

//go:embed doc.md
var doc string

// Plugin is the markdown exporter.
var Plugin = sdk.Exporter[struct{}]{
	About: sdk.About{
		Name:    "markdown",
		Summary: "The verdict as a comment for a pull request or a step summary: one sentence, one table, and the cases that broke",
		Doc:     doc,
		Example: `exporter "markdown" "summary" { path = "out/summary.md" }`,
	},
	Export: export,
}

func export(_ context.Context, proof *sdk.Proof, _ struct{}, out io.Writer) error {
	text, err := comment.OfBundle(proof.Bundle, proof.Pins)
	if err == nil {
		_, err = io.WriteString(out, text)
	}
	return err
}
