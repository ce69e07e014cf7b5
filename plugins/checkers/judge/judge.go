// Package judge is the checker that holds an LLM judge's verdicts against people's labels.
package judge

import (
	"context"
	_ "embed"
	"slices"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/check/draw"
	"github.com/evpipe/evpipe/core/check/scorerule"
	"github.com/evpipe/evpipe/core/model"
)

//go:embed doc.md
var doc string

// Plugin is the checker.
var Plugin = check.Checker[settings]{
	About: check.About{
		Name:    "judge",
		Summary: "Checks whether an LLM judge agrees with people's labels, and corrects its pass rate",
		Doc:     doc,
		Example: `checker "judge" "grader" {
  input                = importer.scores.results
  metric               = "judge"
  label_metric         = "human"
  sensitivity_at_least = 0.85
  specificity_at_least = 0.7
}`,
	},
	Revision: 2,
	Check:    checkRun,
}

var (
	ownLabels   = check.Define("judge.own_labels", `the judge's "{metric}" would be its own labels: set label_metric, or name another importer in labels`, "metric")
	whichLabels = check.Define("judge.which_labels", "exactly one run of labels must belong to run {run} by suite and system, and the labels are in {runs}", "run", "runs")
	whoseLabels = check.Define("judge.whose_labels", "labels are of one system's answers, and {labels} could be of any of {systems}: set system", "labels", "systems")
	copied      = check.Define("judge.copied_labels", `the labels in "{labels}" are a copy of the judge's scores in "{metric}": set label_metric to the metric that holds people's labels`, "labels", "metric")
	whichColumn = check.Define("judge.which_label_metric", `"{metric}" in the labels may be the judge's own verdicts, and they also have {others}: set label_metric to the one that holds people's labels, and leave any copy of the verdicts out with the importer's metrics`, "metric", "others")
	maybeCopied = check.Define("judge.maybe_copied", `the labels have the judge's name and its verdict on every case, so they may be a copy: if people gave them, set label_metric = "{metric}"`, "metric")
	otherGrader = check.Define("judge.other_verdicts", "the verdicts in {labels} are from the evaluator {evaluator}, and run {run} was graded by another, or by another version: have the present one grade the labelled answers", "labels", "evaluator", "run")
	whichData   = check.Define("judge.which_data", `the labels come with verdicts of the judge: set labels_from = "other_data" if it was validated on those, or "this_run" if they are a sample of this run`)
)

func checkRun(ctx context.Context, run *check.Run, blocks []*check.Block[settings]) error {
	for _, block := range blocks {
		decisions, err := decideBlock(run, block)
		if err != nil {
			return err
		}
		for _, d := range decisions {
			if d.Rule.Code == "" {
				d.Rule = overallRule.With(block.Settings.Metric)
			}
			block.Decide(d)
		}
		check.Alive(ctx)
	}
	return nil
}

func decideBlock(run *check.Run, block *check.Block[settings]) (decisions []check.Decision, err error) {
	s := block.Settings
	labels, problem := findLabels(run, block)
	if problem != nil {
		return []check.Decision{model.Errored(*problem)}, nil
	}
	if _, mayBeSheet := labels.Metric(draw.LabelMetric); mayBeSheet && s.Drawn == 0 {
		if err := needsDrawn(labels); err != nil {
			return []check.Decision{scorerule.Refusal(err)}, nil
		}
	}
	type need struct {
		run     *check.Run
		metrics []string
		peers   []*check.Run
	}
	var reader cases.Reader
	defer reader.Close(&err)
	var read []*cases.Metric
	// The verdicts that the labels are on, the labels, and the verdicts to correct if those are others.
	needs := []need{{run, []string{s.Metric}, block.Runs}, {labels, s.labelMetrics(), nil}}
	if s.otherData() {
		needs = []need{{labels, []string{s.Metric}, nil}, needs[1], needs[0]}
	} else if s.Drawn > 0 {
		needs = needs[:1]
	}
	for i, n := range needs {
		// Only some cases are meant to have labels, so those are never filled.
		request := cases.Request{Metrics: n.metrics, Attempts: true, Content: true, AllTags: i == 0, Fill: n.peers != nil, Last: i == len(needs)-1}
		metrics, err := reader.Read(n.run, request)
		if err != nil {
			return nil, err
		}
		var each []*cases.Metric
		for _, name := range n.metrics {
			if each = append(each, metrics[name]); metrics[name] == nil {
				return []check.Decision{scorerule.Lacks(n.run, name, n.peers)}, nil
			}
		}
		if len(each) > 1 {
			each[0] = cases.Join(each...)
		}
		read = append(read, each[0])
	}
	var t *trial
	if s.Drawn > 0 {
		t, err = drawnTrial(s, run, labels, read[0])
	} else {
		t, err = newTrial(s, read[0], read[1])
	}
	if err == nil {
		t.revision = block.Revision
		if problem := t.ownCopy(labels); problem != nil {
			return []check.Decision{model.Errored(*problem)}, nil
		}
		if s.otherData() {
			t.target = read[2]
		}
		decisions, err = t.decide(run.ID)
	}
	if err != nil {
		decisions = []check.Decision{scorerule.Refusal(err)}
	}
	for i := range decisions {
		if labels != run {
			decisions[i].Also = []string{labels.ID}
		}
	}
	return decisions, nil
}

// findLabels returns the run that holds the labels for a run.
func findLabels(run *check.Run, block *check.Block[settings]) (*check.Run, *model.Note) {
	s, labels := block.Settings, run
	if len(s.Labels) > 0 {
		pool := block.RunsOf(s.Labels)
		pairs, _ := cases.Pairing{ByName: true}.Pair(block.Runs, pool)
		if len(pool) == 1 && (s.otherData() || len(cases.Suites(block.Runs)) == 1) {
			pairs, _ = cases.Pairing{OneSuite: true, ByName: true}.Pair(block.Runs, pool)
		}
		matches := pairs[slices.Index(block.Runs, run)].Baselines
		if len(matches) != 1 {
			return nil, new(whichLabels.With(run.ID, model.List(cases.IDs(pool))))
		}
		labels = matches[0]
		var sharing []*check.Run
		for _, pair := range pairs {
			if slices.Contains(pair.Baselines, labels) {
				sharing = append(sharing, pair.Candidate)
			}
		}
		if systems := cases.Systems(sharing); len(systems) > 1 && !s.otherData() {
			return nil, new(whoseLabels.With(labels.ID, model.List(systems)))
		}
	}
	_, hasVerdicts := labels.Metric(s.Metric)
	sameFiles := labels == run || len(run.Sources) > 0 && slices.EqualFunc(labels.Sources, run.Sources, sameBytes) && labels.System == run.System
	switch grader := model.OtherGrader(labels.Run, s.Metric, run.Run); {
	case sameFiles && s.labelMetric() == s.Metric:
		return nil, new(ownLabels.With(s.Metric))
	case block.Revision > 1 && computedFrom(labels, s.labelMetric()) == computedFrom(run, s.Metric):
		return nil, new(copied.With(s.labelMetric(), s.Metric))
	case block.Revision > 1 && s.otherData() && grader != "":
		return nil, new(otherGrader.With(labels.ID, grader, run.ID))
	case !sameFiles && hasVerdicts && s.Drawn == 0 && s.labelMetric() != s.Metric && s.LabelsFrom == "auto":
		return nil, new(whichData.With())
	}
	return labels, nil
}

// computedFrom returns the run and the metric that a derived metric is a function of. Any other metric is its own.
func computedFrom(run *check.Run, metric string) [2]string {
	for range model.MaxDerivingSteps {
		inputs := run.Inputs()
		if len(inputs) != 1 || !run.Derived.EveryCase || len(run.Derived.Metrics) != 1 {
			break
		}
		run, metric = inputs[0], run.Derived.Metrics[0]
	}
	return [2]string{run.ID, metric}
}

// ownCopy returns a note if the labels may be the judge's own verdicts, copied to another file or column.
func (t *trial) ownCopy(labels *check.Run) *model.Note {
	// People do not hit on this many different scores of the judge's exactly.
	const manyScores = 20
	same, scores := true, map[float64]bool{}
	for judged, labelled := range t.pairs.All() {
		for _, label := range labelled.Values() {
			if judged.Scored() && !model.IsMissing(label) {
				if same = same && slices.Contains(judged.Values(), label); len(scores) < manyScores {
					scores[label] = true
				}
			}
		}
	}
	var others []string
	for _, m := range labels.Metrics {
		if m.Name != t.labelMetric() && m.Unit == "" {
			others = append(others, m.Name)
		}
	}
	same = same && len(scores) > 0
	sameName, unsaid := t.labelMetric() == t.Metric && t.Drawn == 0, t.LabelMetric == "" && t.revision > 1
	switch {
	case same && len(scores) == manyScores:
		return new(copied.With(t.labelMetric(), t.Metric))
	case sameName && len(others) > 0 && (same || unsaid):
		return new(whichColumn.With(t.Metric, model.List(others)))
	case same && unsaid && t.Drawn == 0 && len(t.Raters) == 0:
		return new(maybeCopied.With(t.Metric))
	}
	return nil
}

func sameBytes(a, b model.Source) bool { return a.SHA256 == b.SHA256 }
