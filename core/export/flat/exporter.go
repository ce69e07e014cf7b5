package flat

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/export"
	"github.com/evpipe/evpipe/core/sdk"
)

// Settings are those of every exporter of tables.
type Settings struct {
	Table string `json:"table" oneof:"scores,events,decisions" doc:"The one table to write."`
}

// A Format writes tables in one kind of file.
type Format struct {
	// About's name is also the files' extension.
	sdk.About
	// First is the table for a single file when nothing else chooses, if the bundle has rows for it.
	First *Table
	// Sidecar is as in sdk.Exporter.
	Sidecar bool
	Write   func(out io.Writer, proof *sdk.Proof, table *Table) error
}

// Exporter returns the plugin.
func (f Format) Exporter() sdk.Exporter[Settings] {
	f.Doc += `

There are three tables: ` + "`scores`, `events` and `decisions`" + `. A folder gets each one that has rows.
A single file holds the table that ` + "`table`" + ` names, or else the one in the file's name. Failing that, it holds
` + "`" + f.First.Name + "`" + `, or the first table that has rows. Unless you set ` + "`table`" + `, a note names the tables left out.
[Tables](../consumers/tables.md) lists the columns.`
	return sdk.Exporter[Settings]{About: f.About, Sidecar: f.Sidecar, Export: f.file, ExportFolder: f.folder}
}

func (f Format) file(_ context.Context, proof *sdk.Proof, s Settings, out io.Writer) error {
	wish := strings.ToLower(cmp.Or(s.Table, proof.FileName))
	tables := filled(proof)
	chosen := tables[max(0, slices.Index(tables, f.First))]
	for _, table := range []*Table{Scores, Events, Decisions} {
		if strings.Contains(wish, table.Name) {
			chosen = table
		}
	}
	var others []string
	for _, table := range tables {
		if table != chosen {
			others = append(others, table.Name)
		}
	}
	if len(others) > 0 && s.Table == "" {
		fmt.Fprintf(os.Stderr, "%s has only the %s. The bundle also has %s: a folder gets every table, and the setting \"table\" picks one.\n",
			proof.FileName, chosen.Name, strings.Join(others, " and "))
	}
	return f.Write(out, proof, chosen)
}

func (f Format) folder(_ context.Context, proof *sdk.Proof, s Settings, out *sdk.Folder) error {
	for _, table := range []*Table{Scores, Events, Decisions} {
		if s.Table == table.Name || s.Table == "" && slices.Contains(filled(proof), table) {
			if err := out.Add(table.Name+"."+f.Name, func(w io.Writer) error { return f.Write(w, proof, table) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func filled(proof *sdk.Proof) (tables []*Table) {
	if slices.ContainsFunc(proof.Runs, func(run *sdk.Run) bool { return len(run.Metrics) > 0 }) {
		tables = append(tables, Scores)
	}
	if slices.ContainsFunc(proof.Runs, func(run *sdk.Run) bool { return run.Traces > 0 }) {
		tables = append(tables, Events)
	}
	return append(tables, Decisions)
}

// Header returns the JSON for a file's HeaderKey.
func Header(proof *sdk.Proof) string {
	return export.Compact(export.HeaderOf(proof.Bundle, proof.Pins))
}
