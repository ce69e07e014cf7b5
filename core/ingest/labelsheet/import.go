package labelsheet

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/check/draw"
	"github.com/evpipe/evpipe/core/ingest/scorefile"
	"github.com/evpipe/evpipe/core/ingest/table"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

var copied = model.Define("labels.copied_sheet", "that {file} is another rater's: it has the same labels and notes as {first}, so it counts once. "+
	`If two people did agree on every answer, rename each one's column to "label NAME"`, "file", "first")

// Import reads filled sheets into one run. Each column of labels in each file is a rater, whom the run knows
// only by a number. No text of a sheet is stored.
func Import(in *sdk.Import, settings scorefile.Settings) error {
	options := table.Options{Sheet: settings.Sheet}
	if settings.Delimiter != "" {
		options.Delimiter = settings.Delimiter[0]
	}
	named := slices.Clone(settings.Metrics)
	for _, m := range in.Named {
		if m.Labels {
			named = append(named, m.Name)
		}
	}
	run, raters := in.NewRun(settings.Path...), 0
	run.System.Name, run.Suite.Name = settings.System, settings.Suite
	files := map[string]string{} // by the digest of what was filled in
	return in.EachFile(settings.Path, func(f sdk.File) error {
		s, err := Read(func() (io.ReadCloser, error) { return scorefile.Open(in, f) }, options)
		if err != nil {
			return err
		}
		filled := s.digestOfFilled()
		if first, isCopy := files[filled]; isCopy {
			run.Notes = append(run.Notes, copied.With(f.Name, first))
			return nil
		} else if filled != "" {
			files[filled] = f.Name
		}
		columns, err := s.labelColumns(named, settings.Ignore)
		for _, column := range columns {
			if err := s.addLabels(run, column, &raters); err != nil {
				return err
			}
		}
		return err
	})
}

// digestOfFilled stands for all that people wrote in a sheet, however it is sorted or its labels are spelt.
// It is "" for a blank one.
func (s *Sheet) digestOfFilled() string {
	var cells []string
	for column, name := range s.Columns {
		if IsGiven(name) {
			continue
		}
		for _, row := range s.Rows {
			cell := row.Cells[column]
			if cell == "" {
				continue
			}
			if label, ok := parseLabel(cell); ok {
				cell = fmt.Sprint(label)
			}
			cells = append(cells, fmt.Sprintf("%s %q %q", row.Item, scorefile.Fold(name), strings.ToLower(cell)))
		}
	}
	if len(cells) == 0 {
		return ""
	}
	slices.Sort(cells)
	return canon.Digest([]byte(strings.Join(cells, "\n")))
}

// labelColumns returns the columns of labels. One that nobody used is left out, unless it is the only one.
func (s *Sheet) labelColumns(named, ignored []string) (columns []int, err error) {
	for column, name := range s.Columns {
		filled, verdicts := 0, 0
		for _, row := range s.Rows {
			if cell := row.Cells[column]; cell != "" {
				filled++
				if label, ok := parseLabel(cell); ok && !model.IsMissing(label) {
					verdicts++
				}
			}
		}
		switch {
		case IsGiven(name) || scorefile.Has(ignored, name):
		case IsLabel(name) || scorefile.Has(named, name):
			if filled > 0 || scorefile.Fold(name) != LabelColumn {
				columns = append(columns, column)
			}
		case verdicts*2 > filled && column != s.Column(NoteColumn) && !scorefile.IsRater(name):
			return nil, fmt.Errorf("column %q may hold labels; if it is a rater's, name it %q, and otherwise set ignore = [%[1]q]", name, LabelColumn+" "+name)
		}
	}
	if len(columns) > 0 {
		return columns, nil
	} else if s.Column(LabelColumn) < 0 {
		return nil, errors.New(`no column holds the labels; name it "label" again`)
	}
	return []int{s.Column(LabelColumn)}, nil
}

// addLabels adds one column. An answer that has several rows needs a column that names each row's rater.
func (s *Sheet) addLabels(run *sdk.RunWriter, column int, raters *int) error {
	answers := map[string]bool{}
	for _, row := range s.Rows {
		answers[row.Answer] = true
	}
	who := slices.IndexFunc(s.Columns, scorefile.IsRater)
	numbers, given := map[string]string{}, map[[2]string]Row{}
	for _, row := range s.Rows {
		label, ok := parseLabel(row.Cells[column])
		if !ok {
			return fmt.Errorf("%s: the text in column %q is not a label; write pass or fail, and put any remark under %s", row.place, s.Columns[column], NoteColumn)
		}
		// People who share out the rows of one sheet make one rater between them.
		name := ""
		if who >= 0 && len(answers) < len(s.Rows) {
			name = scorefile.Fold(row.Cells[who])
		}
		if numbers[name] == "" {
			*raters++
			numbers[name] = strconv.Itoa(*raters)
		}
		if first, again := given[[2]string{name, row.Answer}]; again {
			return fmt.Errorf("%s: it has the same answer as %s; remove one, or name each row's rater in a column rater", row.place, first.place)
		}
		given[[2]string{name, row.Answer}] = row
		run.AddScore(sdk.Score{Case: row.String(), Attempt: numbers[name], Metric: draw.LabelMetric, Value: label})
	}
	return nil
}

func parseLabel(cell string) (label float64, ok bool) {
	switch strings.ToLower(cell) {
	case "tie", "tied":
		return draw.Tie, true
	case "?", "unsure", "unclear":
		return model.Missing(), true
	}
	return scorefile.ParseLabel(cell)
}
