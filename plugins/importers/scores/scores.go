// Package scores imports any table of scores: CSV, TSV, .xlsx, Parquet, JSON or JSON Lines, long or wide.
package scores

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"

	"github.com/evpipe/evpipe/core/export/flat"
	"github.com/evpipe/evpipe/core/ingest/labelsheet"
	"github.com/evpipe/evpipe/core/ingest/scorefile"
	"github.com/evpipe/evpipe/core/ingest/table"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/x/fileio"
	"github.com/evpipe/evpipe/plugins/importers/internal/roundtrip"
)

//go:embed doc.md
var doc string

type settings struct {
	scorefile.Settings
	Metric string `json:"metric" doc:"The column that names the metric, in a long table."`
	Value  string `json:"value" doc:"The column that holds the score, in a long table."`
	Sparse bool   `json:"sparse" doc:"In a long table, a metric applies only to the cases that have a row for it. Otherwise the rest count as missing."`
	scorefile.Preferences
}

// Plugin is the scores importer.
var Plugin = sdk.Importer[settings]{
	About: sdk.About{
		Name:    "scores",
		Summary: "A table of scores from CSV, TSV, .xlsx, Parquet, JSON or JSON Lines",
		Doc:     doc,
		Example: `importer "scores" "candidate" {
  path = "results.csv"
  tags = ["language"]
}`,
	},
	Recognise:  recognise,
	Extensions: []string{".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx", ".parquet"},
	Import: func(_ context.Context, in *sdk.Import, s settings) error {
		mapping := scorefile.Mapping{Settings: s.Settings, Metric: s.Metric, Value: s.Value, Sparse: s.Sparse, Tools: tools, Check: checkColumns}
		mapping.Preferences = &s.Preferences
		others, _, err := roundtrip.Tables(in, s.Path, flat.Scores)
		if mapping.Path = others; err != nil {
			return err
		}
		if err = mapping.Import(in); errors.Is(err, errLabelSheet) {
			return labelsheet.Import(in, mapping.Settings)
		}
		return err
	},
}

var errLabelSheet = errors.New("this is a sheet of labels")

// checkColumns stops at a sheet of labels, which has a reader of its own. It refuses an export that was not restored,
// as that would lose what it says of its runs.
func checkColumns(columns []string) error {
	if scorefile.Has(columns, labelsheet.ItemColumn) {
		return errLabelSheet
	}
	if scorefile.Has(columns, flat.StateColumn) {
		return fmt.Errorf("this is an export of evpipe's in another form; import the file that evpipe wrote, or remove the column %s to have it read as a plain table", flat.StateColumn)
	}
	return nil
}

func recognise(path string, head []byte) sdk.Match {
	if held := roundtrip.TableOf(head); held == flat.Scores {
		return sdk.Yes
	} else if held != nil {
		return sdk.No
	}
	if table.IsParquet(head) || table.IsBinary(head) && bytes.Contains(head, []byte("xl/work")) {
		return sdk.Maybe
	}
	isSheet := slices.Contains([]string{".csv", ".tsv", ".xlsx", ".parquet"}, fileio.Ext(path))
	switch g := scorefile.Sniff(head, tools...); {
	case g.Tool != "", scorefile.Has(g.Columns, "case") && scorefile.Has(g.Columns, "metric") && scorefile.Has(g.Columns, "value"):
		return sdk.Yes
	case g.IsPlain && g.HasScores, isSheet && len(bytes.TrimSpace(head)) > 0:
		return sdk.Maybe
	}
	return sdk.No
}
