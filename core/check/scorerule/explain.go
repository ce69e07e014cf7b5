package scorerule

import (
	"errors"
	"slices"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// Cited is how many cases of one kind a decision cites.
const Cited = 5

var (
	unknownMetric = model.Define("gate.unknown_metric", `run {run} has no metric "{metric}"; it has {metrics}.{hint}`, "run", "metric", "metrics", "hint")
	noScores      = model.Define("gate.no_scores", `run {run} has no scores, so no metric "{metric}"`, "run", "metric")
	onlyFigure    = model.Define("gate.only_figure", `"{metric}" is one figure for the whole of run {run}, with no score for each case, so no rule can use it; the metrics are {metrics}`, "metric", "run", "metrics")
	otherRuns     = model.Define("gate.metric_in_other_runs", "the metric is in {runs}: to decide those alone, set {setting}", "runs", "setting")
	unusable      = model.Define("gate.unusable", "{problem}", "problem")
	gapCount      = model.Define("gate.gaps", "scores are missing in {cases}, and count against the result", "cases")
	gap           = model.Define("gate.gap", "a score is missing")

	notRandom      = model.Define("gate.assumes_sample", "that the cases are a random and independent sample of real inputs, or that the rule was chosen before they were scored")
	onlyThese      = model.Define("gate.only_these_cases", "anything about {metric} on other cases, or on another run of these (sampled = false)", "metric")
	clusterUnits   = model.Define("gate.assumes_clusters", "that the clusters behind {metric} are independent of each other: its interval counts them, not cases", "metric")
	clusterIgnored = model.Define("gate.clusters_ignored", "that the cases of {metric} are independent, although their scores name clusters", "metric")
	sameInput      = model.Define("gate.same_input", "that the cases of {metric} are independent: another case's input is repeated in {cases}. Give the repeats one case id, or put them in one cluster", "metric", "cases")
	rangeAssumed   = model.Define("gate.assumes_range", "that {metric} can only lie in [0, 1]: no range is declared", "metric")
	aboveCap       = model.Define("gate.capped", "the true mean of {metric}: scores above {cap} were counted as that (here: {count})", "metric", "cap", "count")
	unevenAttempts = model.Define("gate.uneven_attempts", "that how often a case was tried has nothing to do with its {metric}: cases have {fewest} to {most} attempts", "metric", "fewest", "most")
	fewerCases     = model.Define("gate.fewer_cases", "{metric} on every case of run {run}: it covers {count}, and {other} covers {more}. With expect_cases on the importer, the rest count as missing", "metric", "run", "count", "other", "more")
)

// Lacks returns the error decision for a run that does not have a metric.
// Peers are the runs that the block decides: passing over those that lack the
// metric would pass a system or suite whose scorer never ran.
func Lacks(run *check.Run, metric string, peers []*check.Run) model.Decision {
	names := run.MetricNames()
	note := unknownMetric.With(run.ID, metric, model.List(names), suggest.Hint(metric, names))
	if slices.ContainsFunc(run.Figures, func(f model.Figure) bool { return f.Name == metric }) {
		note = onlyFigure.With(metric, run.ID, model.List(names))
	} else if len(names) == 0 {
		note = noScores.With(run.ID, metric)
	}
	d := model.Errored(note)
	d.Findings = append(d.Findings, Findings(run.Incomplete...)...)

	having := cases.Where(peers, func(peer *check.Run) bool { return slices.Contains(peer.MetricNames(), metric) })
	switch suites, systems := cases.Suites(having), cases.Systems(having); {
	case len(having) == 0:
		return d
	case !slices.Contains(suites, run.Suite.Name):
		note = otherRuns.With(model.List(suites), "suite")
	case !slices.Contains(systems, run.System.Name):
		note = otherRuns.With(model.List(systems), "system")
	default:
		note = otherRuns.With(model.List(cases.IDs(having)), "system and suite, or narrow the importer's path")
	}
	d.Findings = append(d.Findings, Findings(note)...)
	return d
}

var remedies = []struct {
	fault  error
	remedy string
}{
	{stats.ErrOutOfRange, "set range to the lowest and highest score possible"},
	{stats.ErrTooFewAttempts, "lower k, or run more attempts"},
	{stats.ErrNotPassFail, "pass@k and pass^k need scores at the two ends of the range"},
	{cases.ErrSameAttempt, "remove the duplicate, which would count as another attempt"},
	{cases.ErrUnlabelled, `over = "reruns" needs each attempt numbered, as by a column named attempt, or each round in a file of its own`},
	{cases.ErrSparseRounds, "run every case in each round, and merge the shards of a round into one run"},
	{cases.ErrTagVaries, `with over = "reruns", slice by a tag of the case`},
	{cases.ErrUnequalClusters, `set clusters = "per_cluster" to count each once, or "per_case" with max_cluster_size for the mean over cases`},
	{cases.ErrLargeCluster, "raise max_cluster_size"},
	{cases.ErrGraded, "use no_worse_by in place of max_broken, or give it a pass/fail metric"},
	{cases.ErrTwoClusters, "give each case one cluster, or different cases different ids"},
}

// Refusal returns the error decision for scores that do not suit the
// settings. It cites the case, and says what to set.
func Refusal(err error) model.Decision {
	var id string
	problem := err.Error()
	if in, ok := err.(*cases.CaseError); ok { //nolint:errorlint // a wrapper's words must stay
		id, problem = in.ID, in.Err.Error()
	}
	for _, r := range remedies {
		if errors.Is(err, r.fault) {
			problem += ": " + r.remedy
		}
	}
	d := model.Errored(unusable.With(problem))
	d.Findings[0].Case = id
	return d
}

// Gaps returns findings on the cases whose scores are missing, if any are.
func Gaps(m *cases.Metric) []model.Finding {
	gaps := m.Gaps(Cited)
	gaps.Count += m.Absent
	return Listed(gaps, gapCount, gap)
}

// Limits returns what a decision on a metric assumes of its cases.
func (s Sampling) Limits(m *cases.Metric) []model.Note {
	var limits []model.Note
	if fewest, most := m.Attempts(); fewest != most {
		limits = append(limits, unevenAttempts.With(m.Name, fewest, most))
	}
	switch {
	case !s.Sampled:
		return append(limits, onlyThese.With(m.Name))
	case m.Clustered() && s.Clusters == "ignore":
		limits = append(limits, clusterIgnored.With(m.Name))
	case m.Clustered():
		limits = append(limits, clusterUnits.With(m.Name))
	default:
		if n := m.Copies(); n > 0 {
			limits = append(limits, sameInput.With(m.Name, model.Count(n, "case")))
		}
	}
	return append(limits, notRandom.With())
}

// Limits returns what a decision on a metric's mean assumes of its scores, on one side or two.
func (s Scale) Limits(metric model.Metric, sides ...*cases.Metric) []model.Note {
	if s.Cap != nil {
		capped := 0
		for _, m := range sides {
			capped += m.Above(*s.Cap)
		}
		return []model.Note{aboveCap.With(metric.Name, *s.Cap, capped)}
	}
	// Scores that are all passes and fails show their own scale.
	r, known := s.rangeOf(metric)
	if !known && slices.ContainsFunc(sides, func(m *cases.Metric) bool { return !m.PassFail(r) }) {
		return []model.Note{rangeAssumed.With(metric.Name)}
	}
	return nil
}

// WithWidest returns the metrics to read for [Coverage] to tell whether one
// covers the run: itself, and the one with the most scores if that has more.
func WithWidest(run *check.Run, metric string) []string {
	widest, ok := run.Metric(metric)
	if !ok {
		return nil
	}
	for _, m := range run.Metrics {
		if m.Scores > widest.Scores {
			widest = m
		}
	}
	return slices.Compact([]string{metric, widest.Name})
}

// Coverage returns a limit if a metric covers fewer cases than another of its run.
func Coverage(run *check.Run, read map[string]*cases.Metric, metric string) []model.Note {
	names := WithWidest(run, metric)
	m, widest := read[metric], read[names[len(names)-1]]
	if m.Len()+m.Absent >= widest.Len() {
		return nil
	}
	return []model.Note{fewerCases.With(metric, run.ID, model.Count(m.Len(), "case"), widest.Name, widest.Len())}
}
