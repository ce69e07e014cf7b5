// Package labelling is `evpipe label`, which draws answers of a run into a sheet for people to label.
package labelling

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/check/draw"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/adhoc"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/fileio"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// Label writes or extends a sheet.
func Label(ctx context.Context, config *session.Config, options api.LabelOptions) (*api.LabelSheet, error) {
	if err := check(options); err != nil {
		return nil, err
	}
	sheet, err := openSheet(options)
	if err != nil {
		return nil, fmt.Errorf("%s is left as it is: %w", options.Out, err)
	}
	s, err := config.Open(ctx, options.Plugins)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	found, err := adhoc.Detect(s, options.Paths, options.Reading)
	if err != nil {
		return nil, err
	}
	read := &adhoc.Loader{Session: s, Named: []model.NamedMetric{{Name: options.Metric, Answers: true}}}
	defer read.Close()
	for _, importer := range found.Importers() {
		if err := read.Add(&adhoc.Input{Importer: importer, Paths: found.Paths[importer], Settings: options.Settings}, found.Files[importer]); err != nil {
			return nil, err
		}
	}
	report := &api.LabelSheet{Path: options.Out, Metric: options.Metric, For: string(sheet.purpose), Notes: []string{}}
	if report.Unread, err = found.Unread(read.Runs()); err != nil {
		return nil, err
	}
	in, run, err := chooseRun(read, options)
	if err != nil {
		return nil, err
	}
	for _, why := range run.Incomplete {
		report.Notes = append(report.Notes, fmt.Sprintf("the run is incomplete, so mend that before anyone labels it: %s", why))
	}
	answers, err := draw.Read(run, options.Metric)
	if errors.Is(err, draw.ErrNoAnswers) {
		return nil, noAnswers(in)
	} else if err != nil {
		return nil, err
	}
	passAt, err := passMark(run, answers, options)
	if err != nil {
		return nil, err
	}
	d := draw.New(answers, sheet.purpose, passAt)
	report.Run, report.Seed, report.Cases, report.PassRate = run.ID, d.Seed(), len(answers), model.Round(d.PassRate)
	item := sheet.nextDraw(d.Seed(), options.Count, len(answers), report)
	picks := d.First(item.Count)
	texts, err := textsOf(run, picks)
	if errors.Is(err, draw.ErrNoAnswers) {
		return nil, noAnswers(in)
	} else if err != nil {
		return nil, err
	}
	sheet.update(item, picks, texts, report)
	advise(report, d, options.Floors)
	report.HCL = blocks(in, run, report, options)
	return report, sheet.save(options.Out)
}

func check(o api.LabelOptions) error {
	switch ext := fileio.Ext(o.Out); {
	case o.Metric == "":
		return errors.New("--metric must name the judge's metric; `evpipe show` lists them")
	case o.Count < 1 || o.Count > draw.MaxCount:
		return fmt.Errorf("--count must say how many answers to draw, from 1 to %d, such as 200", draw.MaxCount)
	case ext != ".csv" && ext != ".xlsx" || !strings.HasSuffix(strings.ToLower(o.Out), ext):
		return errors.New("--out must name the sheet to write, a file that ends in .csv or .xlsx")
	case o.For != "" && o.For != string(draw.Validation) && o.For != string(draw.Rate):
		return errors.New("--for takes validation or rate")
	case slices.ContainsFunc(o.Floors, func(floor float64) bool { return !(floor > 0 && floor <= 1) }):
		return errors.New("--floor takes a share above 0 and at most 1, such as 0.8")
	case slices.Contains(o.Raters, "") || len(slices.Compact(slices.Sorted(slices.Values(o.Raters)))) < len(o.Raters):
		return errors.New("--raters takes different names with commas between them, such as a,b,c")
	}
	return nil
}

// chooseRun returns the one run to draw from, and the input that it is in.
func chooseRun(read *adhoc.Loader, o api.LabelOptions) (*adhoc.Input, *bundle.Run, error) {
	var metrics, all, fitting []string
	var from *adhoc.Input
	var chosen *bundle.Run
	for _, in := range read.Inputs {
		for _, run := range in.Runs {
			if metrics = append(metrics, run.MetricNames()...); !slices.Contains(run.MetricNames(), o.Metric) {
				continue
			}
			name := fmt.Sprintf("system %q on suite %q", run.System.Name, run.Suite.Name)
			if all = append(all, name); cmp.Or(o.System, run.System.Name) == run.System.Name && cmp.Or(o.Suite, run.Suite.Name) == run.Suite.Name {
				from, chosen, fitting = in, run, append(fitting, name)
			}
		}
	}
	metrics = slices.Compact(slices.Sorted(slices.Values(metrics)))
	switch {
	case len(metrics) == 0:
		return nil, nil, errors.New("these files have no scores, so there is no judge to label for")
	case len(all) == 0:
		return nil, nil, fmt.Errorf("no run has the metric %q; there are %s.%s", o.Metric, model.List(metrics), suggest.Hint(o.Metric, metrics))
	case len(fitting) == 0:
		return nil, nil, fmt.Errorf("no run has that system and suite; there are %s", model.List(all))
	case len(fitting) > 1:
		return nil, nil, fmt.Errorf("a sheet is for one run, and these are %s; name one file, or pick one with --system or --suite", model.List(fitting))
	}
	return from, chosen, nil
}

func noAnswers(in *adhoc.Input) error {
	switch in.Importer {
	case "bundle":
		return errors.New("the bundle does not hold the text of the answers; name the files that it was made from, or list the input and the answer in its importer's keep")
	case "scores", "ragas", "mlflow":
		return errors.New("no column holds the answers that people are to label; name it with --set answer=COLUMN")
	}
	return fmt.Errorf("the %s importer gave no answers for people to label; save the inputs, answers and scores as a table", in.Importer)
}

// passMark returns the least score that is a pass.
func passMark(run *bundle.Run, answers []*draw.Answer, o api.LabelOptions) (float64, error) {
	if o.PassAt != nil {
		return *o.PassAt, nil
	}
	metric, _ := run.Metric(o.Metric)
	r, _ := cases.RangeOf(metric)
	for _, a := range answers {
		if a.Score != r.Lo && a.Score != r.Hi && !model.IsMissing(a.Score) {
			return 0, fmt.Errorf("%s has scores such as %v, and not only %v and %v; give the lowest passing score with --pass-at", o.Metric, a.Score, r.Lo, r.Hi)
		}
	}
	return r.Hi, nil
}

type text struct{ input, answer string }

// textsOf returns what people are to see of some answers, by case.
func textsOf(run *bundle.Run, picks []*draw.Answer) (map[string]text, error) {
	wanted, texts := map[string]*draw.Answer{}, map[string]text{}
	for _, a := range picks {
		wanted[a.Case] = a
	}
	err := run.EachDetail(func(detail model.Detail) error {
		if a := wanted[detail.Case]; a != nil && a.Attempt == detail.Attempt {
			input, answer := draw.Texts(detail.Fields)
			texts[a.Case] = text{cmp.Or(texts[a.Case].input, input), cmp.Or(texts[a.Case].answer, answer)}
		}
		return nil
	})
	if err == nil && slices.ContainsFunc(picks, func(a *draw.Answer) bool { return !a.IsEmpty() && texts[a.Case].answer == "" }) {
		err = draw.ErrNoAnswers
	}
	return texts, err
}
