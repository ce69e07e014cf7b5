// Package flat presents a bundle as three tables, for the exporters that write rows.
package flat

import (
	"strconv"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/export"
	"github.com/evpipe/evpipe/core/model"
)

// A Kind is the type of a column. Every cell is passed as text, and is null if it is empty.
type Kind int

// The kinds.
const (
	Text    Kind = iota
	Number       // it always has a point or an exponent, so that no reader takes the column for integers
	Integer      // of 64 bits, unless a producer's seq is longer
	JSON
	Label // JSON that is nearly always a string; see Plain
)

// A Column is one column of a table.
type Column struct {
	Name string
	Kind Kind
}

// A Table is one view of a bundle.
type Table struct {
	Name    string
	Columns []Column
	// Each passes on the rows in order. It reuses the slice.
	Each func(b *bundle.Bundle, use func(row []string) error) error
}

const (
	// StateColumn holds export.StateOf each row's run. It also marks a table as an export.
	StateColumn = "evpipe_run_state"
	// HeaderKey holds the export.Header, on the first line of JSON Lines and in Parquet's metadata.
	HeaderKey = "evpipe_export"
)

// Scores has a row for each score, missing ones and repeats included.
var Scores = &Table{
	Name: "scores",
	Columns: []Column{
		{"run", Text}, {StateColumn, Text}, {"system", Text}, {"suite", Text}, {"case", Text}, {"metric", Text}, {"value", Number},
		{"attempt", Text}, {"cluster", Text}, {"content", Text}, {"tags", JSON},
	},
	Each: func(b *bundle.Bundle, use func([]string) error) error {
		for _, run := range b.Runs {
			state := export.StateOf(run.Run)
			sparse, err := export.IsTooSparse(run)
			if err != nil {
				return err
			} else if sparse && state == export.Complete {
				state = export.Uneven
			}
			row := []string{run.ID, state, run.System.Name, run.Suite.Name}
			err = export.EachScore(run, func(s model.Score) error {
				row = append(row[:4], s.Case, s.Metric, number(&s.Value), s.Attempt, s.Cluster, s.Content, export.TagsText(s.Tags))
				return use(row)
			})
			if err != nil {
				return err
			}
		}
		return nil
	},
}

// Events has a row for each event. Only the first of a trace has its digest and gaps.
var Events = &Table{
	Name: "events",
	Columns: []Column{
		{"run", Text}, {StateColumn, Text}, {"trace", Text}, {"position", Integer}, {"seq", Integer}, {"type", Text}, {"node_id", Label},
		{"payload", JSON}, {"trace_digest", Text}, {"trace_gaps", JSON},
	},
	Each: func(b *bundle.Bundle, use func([]string) error) error {
		for _, run := range b.Runs {
			row := []string{run.ID, export.StateOf(run.Run)}
			err := run.VisitTraces(bundle.TraceVisitor{Event: func(trace *model.Trace, position int, e model.Event) error {
				digest, gaps := "", ""
				if position == 0 {
					digest, gaps = trace.Digest, export.GapsText(trace)
				}
				row = append(row[:2], trace.ID, strconv.Itoa(position), unlessNull(e.Seq()), e.TypeName(), unlessNull(e.NodeID()), string(e.Payload()), digest, gaps)
				return use(row)
			}})
			if err != nil {
				return err
			}
		}
		return nil
	},
}

// Decisions has a row for each decision, worst first.
var Decisions = &Table{
	Name: "decisions",
	Columns: []Column{
		{"decision", Text}, {"state", Text}, {"verdict", Text}, {"bundle_digest", Text}, {"block", Text}, {"run", Text}, {"slice", Text}, {"rule", Text},
		{"findings", JSON}, {"waiver", Text}, {"approved_by", JSON}, {"metric", Text}, {"statistic", Text},
		{"value", Number}, {"lower", Number}, {"upper", Number}, {"at_least", Number}, {"at_most", Number}, {"cases", Integer}, {"missing", Integer},
	},
	Each: func(b *bundle.Bundle, use func([]string) error) error {
		digest := b.Digest()
		for _, d := range export.Decisions(b) {
			row := []string{
				d.ID, d.Label(), string(b.Judgment.Verdict), digest, d.Block, d.Run, d.Slice, d.Rule.String(),
				export.Compact(export.Lines(d.Reasons())), d.Waiver, export.Compact(append([]string{}, d.ApprovedBy...)),
			}
			estimate := make([]string, 9)
			if e := d.Estimate; e != nil {
				estimate = []string{
					e.Metric, e.Statistic, number(e.Value), number(e.Lower), number(e.Upper), number(e.AtLeast), number(e.AtMost),
					strconv.Itoa(e.Cases), strconv.Itoa(e.Missing),
				}
			}
			if err := use(append(row, estimate...)); err != nil {
				return err
			}
		}
		return nil
	},
}

func number(value *float64) string {
	if value == nil || model.IsMissing(*value) {
		return ""
	}
	return string(canon.AppendFloat(make([]byte, 0, 32), *value))
}

func unlessNull(text []byte) string {
	if string(text) == "null" {
		return ""
	}
	return string(text)
}

// Plain returns a Label as text: a string without its quotes, and any other value as JSON.
func Plain(label string) string {
	if label != "" && label[0] == '"' {
		return canon.Unquote([]byte(label))
	}
	return label
}
