// Package derive is the importer that makes scores from other importers' traces and scores.
package derive

import (
	"context"
	_ "embed"

	"github.com/evpipe/evpipe/core/check/derive"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

//go:embed doc.md
var doc string

// Plugin is the importer "derive".
var Plugin = sdk.Importer[derive.Settings]{
	About: sdk.About{
		Name:    model.DeriveImporter,
		Summary: "Scores made from other importers' traces or scores, which verification makes again",
		Doc:     doc,
		Example: `importer "derive" "approved" {
  input       = importer.transcript.agent
  metric      = "approved"
  every       = event.type == "tool_called" && event.payload.tool == "refund"
  preceded_by = event.type == "approval_granted"
}`,
	},
	Revision: derive.Revision,
	Import: func(ctx context.Context, in *sdk.Import, s derive.Settings) error {
		return derive.Runs(ctx, &s, in.RunsOf(s.Input), in.NewRunFrom)
	},
}
