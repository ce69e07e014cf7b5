// Package csv exports scores, events and decisions as CSV.
package csv

import (
	_ "embed"
	"io"
	"strings"

	"github.com/evpipe/evpipe/core/export/flat"
	"github.com/evpipe/evpipe/core/sdk"
)

//go:embed doc.md
var doc string

// Plugin is the csv exporter.
var Plugin = flat.Format{
	About: sdk.About{
		Name:    "csv",
		Summary: "Scores, events and decisions as CSV, for spreadsheets and DuckDB",
		Doc:     doc,
		Example: `exporter "csv" "tables" { path = "out/tables/" }`,
	},
	First:   flat.Scores,
	Sidecar: true,
	Write:   write,
}.Exporter()

func write(out io.Writer, proof *sdk.Proof, table *flat.Table) error {
	var line []byte
	for _, column := range table.Columns {
		line = append(append(line, column.Name...), ',')
	}
	endLine := func() error {
		line[len(line)-1] = '\n'
		_, err := out.Write(line)
		line = line[:0]
		return err
	}
	if err := endLine(); err != nil {
		return err
	}
	return table.Each(proof.Bundle, func(row []string) error {
		for i, cell := range row {
			line = append(appendCell(line, table.Columns[i].Kind, cell), ',')
		}
		return endLine()
	})
}

// appendCell quotes every text, as DuckDB tells from the first rows whether a file has quotes.
func appendCell(line []byte, kind flat.Kind, cell string) []byte {
	switch {
	case cell == "" || kind == flat.Number || kind == flat.Integer:
		return append(line, cell...)
	case kind == flat.JSON:
		cell = flat.DefuseJSON(cell)
	case kind == flat.Label:
		cell = flat.Defuse(flat.Plain(cell))
	default:
		cell = flat.Defuse(cell)
	}
	line = append(line, '"')
	for part := range strings.SplitAfterSeq(cell, `"`) {
		if line = append(line, part...); strings.HasSuffix(part, `"`) {
			line = append(line, '"')
		}
	}
	return append(line, '"')
}
