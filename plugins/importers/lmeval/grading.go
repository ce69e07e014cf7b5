package lmeval

import (
	"slices"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/x/lazy"
)

// address is in Python's name for a function, and differs from one call of lm-eval to the next.
var address = lazy.Regexp(` at 0x[0-9a-fA-F]+`)

// noteGrading records how some tasks grade a metric, as the version of an evaluator with the metric's name.
func (h header) noteGrading(run *sdk.RunWriter, f figure, tasks ...*task) {
	var digests []string
	add := func(v *jsonio.Value) {
		if v == nil || v.Type() == jsonio.TypeNull {
			return
		}
		if steady, err := new(jsonio.Parser).Parse(address().ReplaceAll(jsonio.Append(nil, v), nil)); err == nil {
			v = steady
		}
		digests = append(digests, jsonio.Digest(v))
	}
	for _, t := range tasks {
		config := h["configs"].Get(t.name)
		add(config.Get("process_results"))
		add(entryWith(config.GetArray("metric_list"), "metric", f.metric))
		add(entryWith(config.GetArray("filter_list"), "name", f.filter))
	}
	if len(digests) > 0 {
		slices.Sort(digests)
		run.Evaluators = append(run.Evaluators, model.Versioned{Name: f.name(), Version: ingest.Digest(slices.Compact(digests)...)})
	}
}

func entryWith(entries []*jsonio.Value, key, value string) *jsonio.Value {
	for _, entry := range entries {
		if string(entry.GetStringBytes(key)) == value {
			return entry
		}
	}
	return nil
}

var (
	subset  = model.Define("lmeval.subset", "anything about the whole task: only {count} of its {total} documents were run, and --limit and --samples do not draw at random", "count", "total")
	limited = model.Define("lmeval.limited", "anything about the whole task: --limit {limit} ran only its first documents", "limit")
)

// noteSubset tells of tasks that were cut down.
func (h header) noteSubset(run *sdk.RunWriter, isScored bool, tasks ...*task) {
	count, total := 0, 0
	for _, t := range tasks {
		count += len(t.table.Rows)
		total += max(len(t.table.Rows), h["n-samples"].GetInt(t.name, "original"))
	}
	switch limit := h["config"].GetFloat64("limit"); {
	case !run.Complete():
		return
	case count < total:
		run.AddNote(subset.With(count, total))
	case h["n-samples"] == nil && limit > 0 && float64(count) >= limit: // early releases do not state a task's size
		run.AddNote(limited.With(limit))
	default:
		return
	}
	if isScored {
		run.AddNote(model.SubsetOf(count, total))
	}
}
