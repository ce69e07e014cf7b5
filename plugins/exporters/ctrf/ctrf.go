// Package ctrf exports a verdict in the Common Test Report Format.
package ctrf

import (
	"context"
	_ "embed"
	"io"
	"strings"

	"github.com/evpipe/evpipe/core/export"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

//go:embed doc.md
var doc string

// Plugin is the ctrf exporter.
var Plugin = sdk.Exporter[struct{}]{
	About: sdk.About{
		Name:    "ctrf",
		Summary: "Each decision as a test in the Common Test Report Format",
		Doc:     doc,
		Example: `exporter "ctrf" "ci" { path = "out/ctrf.json" }`,
	},
	Export: write,
}

type object = map[string]any

func write(_ context.Context, proof *sdk.Proof, _ struct{}, out io.Writer) error {
	tests := []object{}
	summary := map[string]int{"tests": 0, "passed": 0, "failed": 0, "skipped": 0, "pending": 0, "other": 0, "start": 0, "stop": 0}
	for _, d := range export.Decisions(proof.Bundle) {
		status := "passed"
		if d.Blocks() {
			status = "failed"
		} else if d.Waiver != "" || d.State != model.Pass {
			status = "other"
		}
		summary["tests"]++
		summary[status]++
		why, place := strings.Join(export.Explain(d), "\n"), export.RangeOf(proof.Bundle, d)
		first, _, _ := strings.Cut(why, "\n")
		tests = append(tests, object{
			"name": model.Visible(d.ID), "suite": []string{model.Visible(d.Block)}, "status": status, "rawStatus": d.Label(), "duration": 0,
			"message": strings.TrimSuffix(d.Label()+": "+first, ": "), "trace": why, "filePath": place.File, "line": place.Start,
			"extra": object{"estimate": d.Estimate},
		})
	}
	return export.WriteJSON(out, object{
		"reportFormat": "CTRF", "specVersion": "0.0.0", "generatedBy": "evpipe",
		"results": object{"tool": object{"name": "evpipe"}, "summary": summary, "tests": tests},
		"extra":   object{"evpipe": export.StampOf(proof.Bundle, proof.Pins)},
	})
}
