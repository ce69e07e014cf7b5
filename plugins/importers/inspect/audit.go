package inspect

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

// Reasons why a run is incomplete.
var (
	notSuccess     = sdk.Define("inspect.status", "the log's status is {status}, not success", "status")
	invalidated    = sdk.Define("inspect.invalidated", "the log was invalidated after the run; {count} of its samples are marked invalid and count as missing", "count")
	noSamples      = sdk.Define("inspect.no_samples", "the log holds no samples")
	lacksSamples   = sdk.Define("inspect.lacks_samples", "the log holds {found} of the {promised} samples that its header promises", "found", "promised")
	stoppedEarly   = sdk.Define("inspect.stopped_early", "early stopping skipped {count} samples, so the rest are not a fair sample; run the task without early_stopping", "count")
	noPassMark     = sdk.Define("inspect.no_pass_mark", "the log has no results of the reducer {reducer}, and nothing shows which value of {metric} is a pass; recompute the log's metrics", "reducer", "metric")
	surplusSamples = sdk.Define("inspect.surplus_samples", "the log holds {found} samples, but its header counts {promised}", "found", "promised")
)

// What else a reader should know.
var (
	subset           = sdk.Define("inspect.subset", "the run covers {cases} of the dataset's {size} cases", "cases", "size")
	fewerEpochs      = sdk.Define("inspect.fewer_epochs", "the run was set up for {planned} epochs, but the log holds and counts only {found}", "planned", "found")
	erroredSamples   = sdk.Define("inspect.errored", "{count} of {total} samples raised an error and count as missing", "count", "total")
	limitedSamples   = sdk.Define("inspect.limited", "{count} of {total} samples were stopped by a limit and scored as they stood", "count", "total")
	editedSamples    = sdk.Define("inspect.edited", "{count} of {total} samples have a score that was edited after the run", "count", "total")
	hiddenIDs        = sdk.Define("inspect.hidden_ids", "{count} of {total} samples have an id that looks like a prompt, an answer or a path, which is not shown", "count", "total")
	unreadableScores = sdk.Define("inspect.unreadable", "{count} scores of {metric} are not numbers or grades; they count as missing, where Inspect counts 0", "count", "metric")
	ungradedScores   = sdk.Define("inspect.ungraded", "the scorer failed on {count} scores of {metric}, or they were excluded; they count as missing", "count", "metric")
	standIns         = sdk.Define("inspect.fallbacks", "a fallback model answered in {count} of {total} samples, which count as missing; if it is part of the system, set accept_fallbacks = true", "count", "total")
	acceptedStandIns = sdk.Define("inspect.accepted_fallbacks", "a fallback model answered in {count} of {total} samples, which accept_fallbacks counts", "count", "total")
	judgeStandIns    = sdk.Define("inspect.grader_fallbacks", "a fallback model graded {count} of {total} samples", "count", "total")
	cachedSamples    = sdk.Define("inspect.cached", "{count} of {total} samples have answers from Inspect's cache: they are not fresh, and have no latency, tokens or cost", "count", "total")
	replays          = sdk.Define("inspect.replays", "{count} of {total} samples replay the cached answers of another epoch, and do not count as separate attempts; cache with per_epoch=True", "count", "total")
	retriedSamples   = sdk.Define("inspect.retried_samples", "{count} of {total} samples raised an error and were run again; only the last try is scored", "count", "total")
	notNumbers       = sdk.Define("inspect.not_numbers", "these scores are never numbers or grades, and were left out: {metrics}", "metrics")
	neverScored      = sdk.Define("inspect.never_scored", "no sample has a score")
	unchecked        = sdk.Define("inspect.unchecked", "the log's header has no plain mean for these metrics, so their scores could not be checked against it: {metrics}", "metrics")
	reducedBy        = sdk.Define("inspect.reduced", "each case's score is its epochs reduced by {reducer}, as in the log; add :mean to a metric's name for the epochs themselves", "reducer")
	customReducer    = sdk.Define("inspect.custom_reducer", "the results of the reducer {reducer} were taken from the log, and were not recomputed", "reducer")
)

// Reasons why a trace may lack events.
var (
	noModelEvents   = sdk.Define("inspect.no_model_events", "the sample has no record of a model call, so the trace rests on its final conversation")
	unrecordedCalls = sdk.Define("inspect.unrecorded_calls", "the model asked for {count} tool calls that the log does not show being run", "count")
	retried         = sdk.Define("inspect.retried", "{count} earlier tries of the sample raised errors, and what they did is not in the trace", "count")
)

func (l *log) countRows(matches func(*attempt) bool) (n int) {
	for _, a := range l.table.rows {
		if matches(a) {
			n++
		}
	}
	return n
}

// checkMetadataKeys refuses a key that no sample has, which is most likely a typo.
func (l *log) checkMetadataKeys() error {
	lacking := func(has func(*attempt) bool) bool { return len(l.table.rows) > 0 && l.countRows(has) == 0 }
	for _, key := range l.settings.Tags {
		if lacking(func(a *attempt) bool {
			return slices.ContainsFunc(a.tags, func(tag model.Tag) bool { return tag.Name == key })
		}) {
			return fmt.Errorf("no sample has %q in its metadata; correct it in tags", key)
		}
	}
	if key := l.settings.Cluster; key != "" && lacking(func(a *attempt) bool { return a.cluster != "" }) {
		return fmt.Errorf("no sample has %q in its metadata; correct it in cluster", key)
	}
	return nil
}

func (l *log) auditStatus() {
	switch status := l.header.status; status {
	case statusSuccess:
	case statusStarted, "cancelled", "error":
		l.run.MarkIncomplete(notSuccess.With(status))
	default:
		l.run.MarkIncomplete(notSuccess.With("unknown"))
	}
	if n := l.countRows(func(a *attempt) bool { return a.invalidated }); n > 0 || l.header.invalidated {
		l.run.MarkIncomplete(invalidated.With(n))
	}
}

func (l *log) auditCount(cases, epochs int) {
	h, found := &l.header, len(l.table.rows)
	switch promised := max(h.total, cases*epochs); {
	case found < promised && h.earlyStops > 0:
		l.run.MarkIncomplete(stoppedEarly.With(h.earlyStops))
	case found < promised:
		l.run.MarkIncomplete(lacksSamples.With(found, promised))
	case found == 0:
		l.run.MarkIncomplete(noSamples.With())
	case found > h.total && h.total > 0:
		l.run.MarkIncomplete(surplusSamples.With(found, h.total))
	case cases < h.datasetSize:
		l.run.AddNote(subset.With(cases, h.datasetSize))
		if !h.drawnAtRandom {
			l.run.AddNote(model.SubsetOf(cases, h.datasetSize))
		}
	}
}

func (l *log) auditSamples() {
	note := func(message model.Message, matches func(*attempt) bool) {
		if n := l.countRows(matches); n > 0 {
			l.run.AddNote(message.With(n, len(l.table.rows)))
		}
	}
	note(erroredSamples, func(a *attempt) bool { return a.errored })
	note(limitedSamples, func(a *attempt) bool { return a.limited })
	note(editedSamples, func(a *attempt) bool { return a.edited })
	note(retriedSamples, func(a *attempt) bool { return a.retried })
	note(standIns, func(a *attempt) bool { return a.standIn })
	note(acceptedStandIns, func(a *attempt) bool { return a.fellBack && !a.standIn })
	note(judgeStandIns, func(a *attempt) bool { return a.judgeFellBack })
	note(cachedSamples, func(a *attempt) bool { return a.cached })
	note(replays, func(a *attempt) bool { return a.replay })
	note(hiddenIDs, func(a *attempt) bool { return a.name != a.id })
}

func (s statedMean) metricKey() metricKey {
	if s.name == s.scorer {
		return metricKey{scorer: s.scorer}
	}
	return metricKey{s.scorer, s.name}
}

// auditMeans holds each mean in the header against the samples.
func (l *log) auditMeans(columns []*column, cases []*testCase) {
	if len(l.table.rows) == 0 {
		return
	}
	var unstated []string
	for _, c := range columns {
		checked := false
		for _, stated := range l.header.stated {
			// A dict's key can have its scorer's name.
			if stated.scorer == c.scorer && stated.name == cmp.Or(c.key, c.scorer) {
				l.auditMean(stated, c, cases)
				checked = true
			}
		}
		if !checked {
			unstated = append(unstated, c.String())
			l.auditPassMark(c)
		}
	}
	if len(unstated) > 0 && l.header.status == statusSuccess {
		l.run.AddNote(unchecked.With(model.List(unstated)))
	}
}

// auditPassMark is for a metric that the header gives no mean of, which would show a wrong mark.
func (l *log) auditPassMark(c *column) {
	between := c.hasPartialCredit()
	for _, name := range l.header.reducers {
		if between && len(l.header.reductions) == 0 && needsLog(name) && builtinReducer(name) != nil {
			l.run.MarkIncomplete(noPassMark.With(name, c.String()))
		}
	}
}

// auditMean works a mean out as Inspect does, which is not as evpipe does: it
// leaves out what is unscored, keeps errored samples, and reads labels as 0.
func (l *log) auditMean(stated statedMean, c *column, cases []*testCase) {
	var all, reduced []float64
	for _, tc := range cases {
		first := len(all)
		for _, row := range tc.rows {
			if v := c.at(row); v.kind != unscored {
				all = append(all, v.number)
			}
		}
		if v := l.reduce(cmp.Or(stated.reducer, meanReducer), c, tc, all[first:]); !model.IsMissing(v) {
			reduced = append(reduced, v)
		}
	}
	name := c.String()
	if stated.reducer != "" && stated.reducer != meanReducer {
		name += " under " + stated.reducer
	}
	switch found := mean(reduced); {
	case len(reduced) == 0 && (len(all) > 0 || stated.mean == 0):
		// The metric is missing throughout, so nothing can pass on it.
	case stated.reducer == "" && agrees(stated.mean, mean(all)):
		// With reduction turned off, Inspect averages the epochs of all cases.
	case !agrees(stated.mean, found):
		ingest.CheckMean(l.run, name, stated.mean, found)
	}
}

// agrees allows for R's vitals, which states a percentage and rounds to four places.
func agrees(stated, found float64) bool {
	rounded := math.Round(stated*1e4)/1e4 == stated
	near := func(x float64) bool { return ingest.Agrees(stated, x) || rounded && math.Abs(stated-x) <= 0.5e-4 }
	return near(found) || stated > 1 && found <= 1 && near(100*found)
}
