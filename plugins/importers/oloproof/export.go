package oloproof

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// The files that `oloproof export` writes.
const runFile, casesFile = "run.json", "cases.jsonl"

var otherFiles = []string{"signoffs.jsonl", "diagnoses.jsonl"}

var (
	unfinished = sdk.Define("oloproof.unfinished", "the run is {status} and {completeness}, with {count} not run; run the whole suite, and export it again", "status", "completeness", "count")
	childRun   = sdk.Define("oloproof.child_run", "it ran chosen cases of another run again, to diagnose them; export that run instead")
	replicated = sdk.Define("oloproof.replicates", "the export has the scores of only the first of {count} replicates; to decide on those alone, set first_replicate = true", "count")
	firstOnly  = sdk.Define("oloproof.first_replicate", "anything about the other replicates: the export has the scores of only the first of {count}", "count")
	gateFailed = sdk.Define("oloproof.gate_failed", "Oloproof's own gate failed on {rules}; to decide on the scores alone, as for a baseline, set ignore_gate = true", "rules")
	gateUnused = sdk.Define("oloproof.gate_unused", "that Oloproof's own gate passed: it reports {what}", "what")
)

// isExported reports whether a file is one of an export's.
func isExported(path string, head []byte) bool {
	keys := jsonio.Keys(head)
	has := func(text string) bool { return bytes.Contains(head, []byte(text)) }
	name := filepath.Base(fileio.TrimCompression(path))
	if slices.Contains(otherFiles, name) { // they are mostly empty
		return fileio.IsRegular(filepath.Join(filepath.Dir(path), runFile)) && fileio.IsRegular(filepath.Join(filepath.Dir(path), casesFile))
	}
	return keys["run"] && has(`"completeness"`) && has(`"suite_digest"`) ||
		keys["schema_version"] && keys["scenario"] && (name == casesFile || keys["judgments"])
}

func isExportName(f sdk.File) bool {
	name := filepath.Base(fileio.TrimCompression(f.Path))
	return name == runFile || name == casesFile || slices.Contains(otherFiles, name)
}

// An export is one run's folder, on its way in.
type export struct {
	*settings
	in     *sdk.Import
	out    *sdk.RunWriter
	schema string
	run    struct {
		ID, Status, Completeness string
		Parent                   string `json:"parent_run_id"`
		Metrics                  []struct {
			Metric   string
			Estimate *float64
		}
		Gate struct {
			Decisions []struct {
				ID    string `json:"rule_id"`
				State string
			}
		}
	}
	system     struct{ Name, Digest string }
	evaluators []evaluator
	// These are of the suite.
	source, digest string
	count          int
	structure      struct {
		TimeOrdered bool `json:"time_ordered"`
	}
}

type evaluator struct {
	Criterion, Digest string
	Range             *[2]float64 `json:"score_range"`
	// Only an evaluator of absolute error has a range of targets, and only one of log loss has a clip.
	Config struct {
		Targets any `json:"target_range"`
		Clip    any
	}
	metric string
}

// importExport reads the folder that a file is in.
func importExport(in *sdk.Import, s *settings, f sdk.File) error {
	description, described := ingest.Beside(f, runFile)
	cases, found := ingest.Beside(f, casesFile)
	if !described || !found {
		return fmt.Errorf("%s is read only with both %s and %s in its folder; keep all that `oloproof export` writes", f.Name, runFile, casesFile)
	}
	if !isExportName(f) {
		return fmt.Errorf("%s is a renamed file of an export; give each export a folder of its own, and keep its files' names", f.Name)
	}
	e := &export{settings: s, in: in, out: in.NewRun(description, cases)}
	for _, name := range otherFiles {
		if other, found := ingest.Beside(f, name); found {
			in.AddSource(e.out, other)
		}
	}
	if err := ingest.ReadDocument(in, description, e.readRun); err != nil {
		return err
	}
	e.describe()
	defer e.out.Flush()
	return e.readCases(cases)
}

func (e *export) readRun(stream *jsonio.Stream) error {
	// The suite's scenarios, which are most of the file, are passed over.
	suite := map[string]any{"source": &e.source, "digest": &e.digest, "scenario_count": &e.count, "structure": &e.structure}
	members := map[string]any{"schema_version": &e.schema, "run": &e.run, "system": &e.system, "evaluators": &e.evaluators}
	err := stream.Object(func(key string) error {
		if key == "suite" {
			return stream.Object(func(key string) error { return decodeMember(stream, suite, key) })
		}
		return decodeMember(stream, members, key)
	})
	criteria := map[string]bool{"": true}
	for _, v := range e.evaluators {
		criteria[v.Criterion] = true
	}
	switch {
	case err != nil:
		return err
	case e.schema != "v1":
		return fmt.Errorf("its schema_version is %.20q, and this evpipe reads v1", e.schema)
	case e.run.ID == "" || e.count < 1 || len(e.evaluators) == 0 || len(criteria) != len(e.evaluators)+1:
		return errors.New("it lacks its run, its count of scenarios, or an evaluator for each criterion; export the run again")
	}
	return nil
}

// decodeMember reads a member into its place, if it has one, and only once.
func decodeMember(stream *jsonio.Stream, places map[string]any, key string) error {
	place, wanted := places[key]
	if !wanted {
		return nil
	}
	text, err := stream.Raw()
	if places[key] = nil; err == nil && (place == nil || json.Unmarshal(text, place) != nil) {
		return stream.Errorf("%q appears twice, or is not as Oloproof writes it; export the file again", key)
	}
	return err
}

func (e *export) describe() {
	e.out.System = model.Versioned{Name: ingest.SafeName(e.system.Name), Version: e.system.Digest}
	source := e.source[strings.LastIndexAny(e.source, `/\`)+1:]
	e.out.Suite = model.Versioned{Name: ingest.SafeName(source), Version: e.digest}
	for i := range e.evaluators {
		v := &e.evaluators[i]
		v.metric = ingest.MetricName(v.Criterion)
		e.out.Evaluators = append(e.out.Evaluators, model.Versioned{Name: v.metric, Version: v.Digest})
	}
	for _, m := range e.run.Metrics {
		if m.Estimate != nil && !slices.ContainsFunc(e.evaluators, func(v evaluator) bool { return v.Criterion == m.Metric }) {
			ingest.AddFigure(e.out, m.Metric, *m.Estimate)
		}
	}
	if e.run.Parent != "" {
		e.out.MarkIncomplete(childRun.With())
	}
	var fails, reviews, unused []string
	for _, d := range e.run.Gate.Decisions {
		switch {
		case d.State == "PASS":
		case e.IgnoreGate || d.State == "INSUFFICIENT_EVIDENCE": // the pipeline's rules weigh the same cases
			unused = append(unused, fmt.Sprintf("%s: %.40s", d.ID, d.State))
		case d.State == "FAIL":
			fails = append(fails, d.ID)
		default:
			reviews = append(reviews, fmt.Sprintf("rule %s: %.40s", d.ID, d.State))
		}
	}
	if fails != nil {
		e.out.Failures = append(e.out.Failures, gateFailed.With(model.List(fails)))
	}
	if reviews != nil {
		e.out.Failures = append(e.out.Failures, model.LeftOpen.With("Oloproof", model.List(reviews)+"; to decide on the scores alone, set ignore_gate = true"))
	}
	if unused != nil {
		e.out.AddNote(gateUnused.With(model.List(unused)))
	}
}

func (e *export) readCases(f sdk.File) error {
	var columns ingest.SpendingColumns
	err := ingest.ReadText(e.in, f, func(r io.Reader) error {
		_, err := ingest.ReadLog(r, spendingOf, func(s ingest.Spending) error {
			columns.Include(s)
			return nil
		})
		return err
	})
	if err != nil {
		return err
	}
	seen := map[ingest.Key]bool{}
	tagged := map[string]bool{}
	notRun, replicates := 0, 1
	err = ingest.ReadText(e.in, f, func(r io.Reader) error {
		damage, err := ingest.ReadLog(r, e.parseCase, func(c *scenario) error {
			key := ingest.KeyOf(c.labels.Case)
			switch {
			case seen[key]:
				return errors.New("its scenario is in the file twice; export the run again")
			case c.run == "":
				notRun++
			case c.run != e.run.ID:
				return errors.New("it is of another run than " + runFile + "; export the run again, into an empty folder")
			}
			seen[key], replicates = true, max(replicates, c.replicates)
			for _, tag := range c.labels.Tags {
				tagged[tag.Name] = true
			}
			for _, score := range c.scores {
				e.out.AddScore(score)
			}
			columns.Write(e.out, c.labels, c.spending)
			return nil
		})
		damage.Mark(e.out, f)
		return err
	})
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(e.Tags, func(name string) bool { return !tagged[name] }); i >= 0 {
		return fmt.Errorf("%s: no scenario has %q in its metadata; correct it in tags", f.Name, e.Tags[i])
	}
	for _, metric := range e.out.Scored() {
		if i := slices.IndexFunc(e.evaluators, func(v evaluator) bool { return v.metric == metric.Name }); i >= 0 {
			by := e.evaluators[i]
			e.out.DescribeMetric(model.Metric{
				Name: metric.Name, Range: cmp.Or(by.Range, &[2]float64{0, 1}), LowerIsBetter: by.Config.Targets != nil || by.Config.Clip != nil,
			})
		}
	}
	ingest.CheckCount(e.out, "scenarios", e.count, len(seen))
	if decided := e.run.Status == "DECIDED" || e.run.Status == "DECIDED_EARLY"; !decided || e.run.Completeness != "COMPLETE" || notRun > 0 {
		e.out.MarkIncomplete(unfinished.With(fmt.Sprintf("%.40s", e.run.Status), fmt.Sprintf("%.40s", e.run.Completeness), model.Count(notRun, "case")))
	}
	if replicates > 1 && e.FirstReplicate {
		e.out.AddNote(firstOnly.With(replicates))
	} else if replicates > 1 {
		e.out.MarkIncomplete(replicated.With(replicates))
	}
	return nil
}

// A scenario is one line of the cases.
type scenario struct {
	run        string // "" if it was never run
	replicates int
	labels     sdk.Score
	scores     []sdk.Score
	spending   ingest.Spending
}

func (e *export) parseCase(v *jsonio.Value) (*scenario, error) {
	about := v.Get("scenario")
	c := &scenario{run: jsonio.Text(v.Get("link", "run_id")), replicates: 1 + len(v.GetArray("link", "extra"))}
	if c.labels.Case = jsonio.Text(about.Get("id")); c.labels.Case == "" {
		return nil, errors.New("it has no scenario with an id")
	}
	c.labels.Tags, _ = (&ingest.Slicing{Tags: e.Tags}).Read(about.Get("metadata"))
	if group := jsonio.Text(about.Get("group_id")); e.structure.TimeOrdered {
		c.labels.Cluster = "time_ordered" // each case may depend on all before it
	} else if group != "" {
		c.labels.Cluster = ingest.Digest(group)
	}
	c.labels.Content = jsonio.Digest(about.Get("input"))
	c.spending, _ = spendingOf(v)
	ran := c.run != "" && jsonio.Text(v.Get("execution", "status")) == "OK"
	expected := jsonio.Digest(about.Get("expected"))
	for _, by := range e.evaluators {
		judgment := v.Get("judgments", by.Criterion)
		status := jsonio.Text(judgment.Get("status"))
		if status == "NOT_APPLICABLE" {
			continue
		}
		score := c.labels
		score.Metric, score.Value = by.metric, model.Missing()
		score.Content = model.Grading{Checks: []string{ingest.Check(by.Digest, expected)}}.Content(score.Content)
		// A score with bounds stands for a range, and is no measurement.
		if outcome := judgment.Get("outcome"); ran && status == "OK" && len(outcome.GetArray("score_bounds")) == 0 {
			if score.Value, _ = ingest.Number(outcome.Get("passed")); model.IsMissing(score.Value) {
				score.Value = ingest.FirstNumber(outcome.Get("score"))
			}
		}
		c.scores = append(c.scores, score)
	}
	for _, judgment := range v.Get("judgments").Members() {
		if !slices.ContainsFunc(e.evaluators, func(by evaluator) bool { return v.Get("judgments", by.Criterion) == judgment }) {
			return nil, errors.New("it has a judgment that appears twice, or whose evaluator is not in " + runFile)
		}
	}
	return c, nil
}

// spendingOf gives nothing for an execution that broke off, as that would be too little.
func spendingOf(v *jsonio.Value) (ingest.Spending, error) {
	execution := v.Get("execution")
	if jsonio.Text(execution.Get("status")) != "OK" {
		execution = nil
	}
	input, output := ingest.FirstNumber(execution.Get("usage", "input_tokens")), ingest.FirstNumber(execution.Get("usage", "output_tokens"))
	return ingest.Spending{
		Seconds: ingest.FirstNumber(execution.Get("latency_ms")) / 1000, InputTokens: input, OutputTokens: output,
		TotalTokens: input + output, Dollars: ingest.FirstNumber(execution.Get("usage", "cost_usd")),
	}, nil
}
