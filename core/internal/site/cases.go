package site

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/internal/history"
	"github.com/evpipe/evpipe/core/model"
)

// The scores of cases are written in batches of consecutive bundles, so that a new run rewrites only the last batch.
// A batch is split into parts by a hash of the case's id, so that a browser loads little to show one case.
const (
	batchBundles = 64
	batchScores  = 1 << 20
	partScores   = 1 << 14
)

type batch struct {
	Name  string `json:"name"`
	Parts int    `json:"parts"`

	files []*history.File
}

// batchesOf ends a batch at certain digests, so that pruning old runs leaves the later batches as they are.
func batchesOf(files []*history.File) (batches []batch) {
	start, scores, keys := 0, 0, ""
	for i, f := range files {
		scores, keys = scores+f.Scores, keys+f.Key
		if i == len(files)-1 || i+1-start == batchBundles || scores >= batchScores || shortID(f.Digest) < "08" {
			batches = append(batches, batch{canon.HexSum([]byte(keys))[:16], scores/partScores + 1, files[start : i+1]})
			start, scores, keys = i+1, 0, ""
		}
	}
	return batches
}

// writeCases writes what case.js reads. They are scripts and not JSON, as a page at file:// may fetch nothing.
func (b *builder) writeCases(events []history.Event) error {
	var files []*history.File
	var runs []runRow
	seen := map[string]bool{}
	for _, e := range events {
		if e.Summary == nil || e.Scores == 0 {
			continue
		}
		if row := b.rowOf(e); len(runs) == 0 || runs[len(runs)-1].ID != row.ID {
			runs = append(runs, row)
		}
		if !seen[e.Digest] {
			seen[e.Digest], files = true, append(files, e.File)
		}
	}
	batches := batchesOf(files)
	for _, batch := range batches {
		if err := b.writeBatch(batch); err != nil {
			return err
		}
	}
	return b.out.write("cases/index.js", "", script("index", map[string]any{"runs": append([]runRow{}, runs...), "batches": append([]batch{}, batches...)}))
}

// script writes a value as a script that hands it to case.js under a name.
func script(name string, value any) func(io.Writer) error {
	return func(out io.Writer) error {
		text, err := json.Marshal(value)
		if err == nil {
			_, err = fmt.Fprintf(out, "evpipeData.set(%q, %s);\n", name, text)
		}
		return err
	}
}

// A column is one metric of one run.
type column struct {
	Run    string `json:"run"`
	Metric string `json:"metric"`
	Source string `json:"source"` // the importer and the suite
	System string `json:"system"`
}

// A cell is one case's attempts in a column.
type cell struct {
	column, scored, missing int
	mean                    float64
}

func (c cell) MarshalJSON() ([]byte, error) {
	mean := ""
	if c.scored > 0 {
		mean = model.FormatFigure(c.mean)
	}
	return fmt.Appendf(nil, "[%d,%q,%d,%d]", c.column, mean, c.scored, c.missing), nil
}

type scoreTable struct {
	columns []column
	cases   map[string][]cell
}

func (b *builder) writeBatch(batch batch) error {
	nameOf := func(part int) string { return fmt.Sprintf("%s-%d", batch.Name, part) }
	current := true
	for part := range batch.Parts {
		current = current && b.out.keep("cases/"+nameOf(part)+".js", batch.Name)
	}
	if current {
		return nil
	}
	t := &scoreTable{cases: map[string][]cell{}}
	for _, f := range batch.files {
		if err := t.add(f); err != nil {
			return err
		}
	}
	// Pairs and not an object, in which an id such as __proto__ would be lost.
	parts := make([][][2]any, batch.Parts)
	for _, id := range slices.Sorted(maps.Keys(t.cases)) {
		hash := fnv.New32a()
		hash.Write([]byte(id))
		part := hash.Sum32() % uint32(batch.Parts)
		parts[part] = append(parts[part], [2]any{id, t.cases[id]})
	}
	for part, cases := range parts {
		content := script(nameOf(part), map[string]any{"columns": t.columns, "cases": append([][2]any{}, cases...)})
		if err := b.out.write("cases/"+nameOf(part)+".js", batch.Name, content); err != nil {
			return err
		}
	}
	return b.Ctx.Err()
}

// add reads the scores of a bundle's own runs. Rounds of one system share their columns.
func (t *scoreTable) add(f *history.File) error {
	b, err := f.Open()
	if err != nil {
		return err
	}
	defer b.Close()
	own, first := b.Policy.OwnImporters(), len(t.columns)
	for _, run := range b.Runs {
		if !slices.Contains(own, run.Importer) || len(run.Metrics) == 0 {
			continue
		}
		columns := map[string]int{}
		for _, metric := range run.MetricNames() {
			c := column{shortID(f.Digest), metric, strings.TrimSpace(run.Importer + " " + run.Suite.Name), run.System.Name}
			if columns[metric] = first + slices.Index(t.columns[first:], c); columns[metric] < first {
				columns[metric], t.columns = len(t.columns), append(t.columns, c)
			}
		}
		err := run.EachScore(run.MetricNames(), func(s model.Score) error {
			t.count(s.Case, columns[s.Metric], first, s.Value)
			return nil
		})
		if err != nil {
			return fmt.Errorf("%s: %w", f.Path, err)
		}
	}
	return nil
}

// count adds a score to its cell. Only the cells from the column first onward can be this bundle's.
func (t *scoreTable) count(id string, column, first int, value float64) {
	cells := t.cases[id]
	i := len(cells) - 1
	for i >= 0 && cells[i].column >= first && cells[i].column != column {
		i--
	}
	if i < 0 || cells[i].column != column {
		i, cells = len(cells), append(cells, cell{column: column})
		t.cases[strings.Clone(id)] = cells
	}
	if c := &cells[i]; model.IsMissing(value) {
		c.missing++
	} else {
		c.scored++
		c.mean += (value - c.mean) / float64(c.scored)
	}
}
