// Package jsonl exports events, scores and decisions as JSON Lines.
package jsonl

import (
	"io"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/export/flat"
	"github.com/evpipe/evpipe/core/sdk"
)

// Plugin is the jsonl exporter.
var Plugin = flat.Format{
	About: sdk.About{
		Name:    "jsonl",
		Summary: "Canonical events, scores and decisions, one to a line, for jq and scripts",
		Doc: "An event's `node_id`, `payload`, `seq` and `type` are as in the bundle, so you can recompute each trace's digest.\n" +
			"A missing score has the value `null`. The first line of a file also has `" + flat.HeaderKey + "`, with the digests, the pins,\n" +
			"what was not established, and the runs.",
		Example: `exporter "jsonl" "events" { path = "out/events.jsonl" }`,
	},
	First: flat.Events,
	Write: write,
}.Exporter()

func write(out io.Writer, proof *sdk.Proof, table *flat.Table) error {
	header := `"` + flat.HeaderKey + `":` + flat.Header(proof) + ","
	line := []byte{'{'}
	endLine := func() error {
		line = append(line, header...)
		line = append(line[:len(line)-1], "}\n"...)
		_, err := out.Write(line)
		line, header = line[:1], ""
		return err
	}
	err := table.Each(proof.Bundle, func(row []string) error {
		for i, cell := range row {
			line = appendMember(line, table.Columns[i], cell)
		}
		return endLine()
	})
	if err == nil && header != "" {
		return endLine()
	}
	return err
}

// appendMember leaves out an absent text, list or object, as most rows have several.
func appendMember(line []byte, column flat.Column, cell string) []byte {
	if cell == "" && (column.Kind == flat.Text || column.Kind == flat.JSON) {
		return line
	}
	switch line = append(append(append(line, '"'), column.Name...), `":`...); {
	case cell == "":
		line = append(line, "null"...)
	case column.Kind == flat.Text:
		line = canon.AppendString(line, cell)
	default:
		line = append(line, cell...)
	}
	return append(line, ',')
}
