package helm

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

var (
	noInstances = model.Define("helm.no_instances", "no instance has stats")
	unscored    = model.Define("helm.unscored", "{count} in scenario_state.json have no entry in per_instance_stats.json", "count")
	twoValues   = model.Define("helm.two_values", "an instance has two different values of {metric} in one trial", "metric")
	notMean     = model.Define("helm.not_mean", "{metric} weighs its instances unequally, so it is shown as a summary figure, which no rule can pass on", "metric")
)

type split struct {
	name     string
	run      *sdk.RunWriter
	variants []*variant
}

// A variant is a split's instances as they are, or under one perturbation.
type variant struct {
	label  string // empty for the instances as they are
	table  ingest.Table
	stated []stated
	stats  map[string]*stat // by HELM's name
	// scored holds the rows that per_instance_stats.json has.
	scored map[int]bool
	// ungraded holds, by stat, the rows that a jury could not grade.
	ungraded map[string][]int
}

// A stated is one entry of stats.json.
type stated struct {
	name string
	// computedOn is "worst" or "original" for a figure that HELM derives from several variants.
	computedOn string
	mean       float64
}

// A stat follows one of HELM's stats through the instances.
type stat struct {
	metric string // empty for bookkeeping
	// trials pools the values of each trial as HELM does. An instance may add several.
	trials      map[string]*ingest.Mean
	weighted    bool
	conflicting bool
}

func (s *split) variant(label string) *variant {
	for _, v := range s.variants {
		if v.label == label {
			return v
		}
	}
	s.variants = append(s.variants, &variant{label: label, stats: map[string]*stat{}, scored: map[int]bool{}, ungraded: map[string][]int{}})
	return s.variants[len(s.variants)-1]
}

var usage = map[string]string{
	"num_prompt_tokens":     model.InputTokens.Name,
	"num_completion_tokens": model.OutputTokens.Name,
	"inference_runtime":     model.Latency.Name,
}

var bookkeeping = []string{
	"num_references", "num_train_trials", "num_output_tokens", "num_train_instances", "num_perplexity_tokens", "num_bytes", "num_instances",
	"batch_size", "logprob", "max_prob", "predicted_index", "prompt_truncated", "training_co2_cost", "training_energy_cost",
}

// metricName returns evpipe's name for a stat, or "" for one that says nothing of quality or usage.
func metricName(name string, qualifiers ...string) string {
	qualifiers = slices.DeleteFunc(qualifiers, func(q string) bool { return q == "" })
	switch {
	case slices.Contains(bookkeeping, name) || strings.HasPrefix(name, "finish_reason_"):
		return ""
	case usage[name] != "" && len(qualifiers) > 0:
		return ""
	case usage[name] != "":
		return usage[name]
	case len(qualifiers) > 0:
		return ingest.DistinctName(name) + "[" + strings.Join(qualifiers, ", ") + "]"
	}
	return ingest.DistinctName(name)
}

func (v *variant) add(row int, entry *jsonio.Value) error {
	name := entry.GetStringBytes("name", "name")
	s := v.stats[string(name)]
	if s == nil {
		s = &stat{metric: metricName(string(name), v.label), trials: map[string]*ingest.Mean{}}
		v.stats[string(name)] = s
	}
	v.scored[row] = true
	if s.metric == "" {
		return nil
	}
	value, hasMean := ingest.Number(entry.Get("mean"))
	if !hasMean || math.IsNaN(value) {
		return nil
	}
	if earlier, set := v.table.Get(row, s.metric); set { // two metric classes can give one stat
		s.conflicting = s.conflicting || earlier != value
		return nil
	}
	attempt, count := v.table.Rows[row].Attempt, entry.GetInt("count")
	if s.trials[attempt] == nil {
		s.trials[attempt] = new(ingest.Mean)
	}
	s.trials[attempt].Sum += value * float64(count)
	s.trials[attempt].Count += count
	s.weighted = s.weighted || count != 1
	return v.table.Set(row, s.metric, value)
}

// mean works out HELM's figure: the mean of the trials' means.
func (s *stat) mean() float64 {
	var means []float64
	for _, trial := range s.trials {
		means = append(means, trial.Value())
	}
	slices.Sort(means) // the order of a map must not reach the sum
	var mean ingest.Mean
	for _, value := range means {
		mean.Add(value)
	}
	return mean.Value()
}

func (s *split) isScored() bool {
	return slices.ContainsFunc(s.variants, func(v *variant) bool { return len(v.scored) > 0 })
}

func (s *split) write() {
	perturbed := slices.ContainsFunc(s.variants, func(v *variant) bool { return v.label != "" && len(v.table.Rows) > 0 })
	for _, v := range s.variants {
		// With nothing perturbed, the worst case over robustness and fairness only repeats each figure.
		if v.label == "" || perturbed {
			v.write(s.run)
		}
	}
	s.run.Flush()
}

func (v *variant) write(run *sdk.RunWriter) {
	if lacking := len(v.table.Rows) - len(v.scored); lacking > 0 {
		run.MarkIncomplete(unscored.With(model.Count(lacking, "instance")))
	}
	figureOnly := map[string]bool{}
	for _, figure := range v.stated {
		metric, s := metricName(figure.name, v.label, figure.computedOn), v.stats[figure.name]
		switch {
		case figure.name == "num_instances" && figure.computedOn == "":
			v.checkCount(run, figure.mean)
		case metric == "":
		case figure.computedOn != "" || s == nil || len(s.trials) == 0:
			ingest.AddFigure(run, metric, figure.mean)
		case v.table.Infinite(metric) > 0:
		case !ingest.CheckMean(run, metric, figure.mean, s.mean()):
		case s.conflicting:
			run.MarkIncomplete(twoValues.With(metric))
		case s.weighted && !ingest.Agrees(figure.mean, v.table.Mean(metric).Value()):
			figureOnly[metric] = true
			ingest.AddFigure(run, metric, figure.mean)
			run.AddNote(notMean.With(metric))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(v.ungraded)) {
		metric := metricName(name, v.label)
		rows := slices.DeleteFunc(v.ungraded[name], func(row int) bool {
			_, set := v.table.Get(row, metric)
			return !set
		})
		for _, row := range rows {
			_ = v.table.Set(row, metric, model.Missing()) // the cell is there already
		}
		ingest.Ungraded{CountAs: "missing"}.NoteUngraded(run, metric, len(rows))
	}
	for _, metric := range v.table.Metrics {
		if !figureOnly[metric] {
			v.table.Write(run, metric)
		}
	}
	v.table.NoteErrors(run)
}

// checkCount holds the rows to num_instances, which is a mean over the trials.
func (v *variant) checkCount(run *sdk.RunWriter, perTrial float64) {
	trials := map[string]bool{"": true}
	for _, row := range v.table.Rows {
		trials[row.Attempt] = true
	}
	what := strings.TrimSpace(v.label + " instances")
	if len(trials) > 1 {
		what += " over all trials"
	}
	ingest.CheckCount(run, what, int(math.Round(perTrial*float64(len(trials)))), len(v.scored))
}
