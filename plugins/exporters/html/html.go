// Package html exports a bundle as one page that shows it and carries it.
package html

import (
	"context"
	_ "embed"
	"io"

	"github.com/evpipe/evpipe/core/export/page"
	"github.com/evpipe/evpipe/core/sdk"
)

//go:embed doc.md
var doc string

// Plugin is the html exporter.
var Plugin = sdk.Exporter[struct{}]{
	About: sdk.About{
		Name:    "html",
		Summary: "One offline page that shows the verdict, scores, traces and policy, and carries the bundle",
		Doc:     doc,
		Example: `exporter "html" "report" { path = "out/report.html" }`,
	},
	Export: func(_ context.Context, proof *sdk.Proof, _ struct{}, out io.Writer) error {
		return page.Render(out, proof.Bundle, proof.Pins)
	},
}
