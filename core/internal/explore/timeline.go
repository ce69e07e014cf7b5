package explore

import (
	"bytes"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/ordered"
)

// How much of a trace a Timeline holds.
const (
	mostEventsByDefault = 200
	mostEvents          = 100_000
	mostTimelineBytes   = 32 << 20
)

// fewTraces is as many as [model.List] names.
const fewTraces = 10

type traceCounts struct {
	traces []api.TraceOverview
	types  map[string]*int
	fields *fieldCounter
}

func countEvents(part bundle.TracePart) (traceCounts, error) {
	counts := traceCounts{types: map[string]*int{}, fields: newFieldCounter()}
	names := map[string]*int{} // by the type's c1 text, which needs no decoding
	err := part.Visit(bundle.TraceVisitor{
		Begin: func(t *model.Trace) error {
			counts.traces = append(counts.traces, api.TraceOverview{
				ID: t.ID, Digest: t.Digest, Events: t.Events, Status: t.Status, Gaps: messages(t.Gaps),
				Reproduced: t.Reproduced,
			})
			return nil
		},
		Event: func(_ *model.Trace, _ int, event model.Event) error {
			count := names[string(event.Type)]
			if count == nil {
				count = new(int)
				names[string(event.Type)], counts.types[event.TypeName()] = count, count
			}
			*count++
			counts.fields.add(event)
			return nil
		},
	})
	return counts, err
}

// addTraces lists the run's traces, and gives the wanted one, or the only one, its timeline.
func addTraces(o *api.RunOverview, run *bundle.Run, options DescribeOptions) error {
	o.Statuses = map[model.Status]int{}
	if !options.WithoutTraces && !options.FewTraces {
		const mostUntrusted = 1 << 22 // until they are read, the count is only the run's claim
		o.Traces = slices.Grow(o.Traces, min(max(run.Traces, 0), mostUntrusted))
	}
	fields := newFieldCounter()
	err := ordered.Map(run.TraceParts(), countEvents, func(counts traceCounts) error {
		fields.types.merge(counts.fields.types)
		fields.tools.merge(counts.fields.tools)
		for _, t := range counts.traces {
			o.Statuses[t.Status]++
			if !options.WithoutTraces && (!options.FewTraces || o.Statuses[t.Status] <= fewTraces || t.ID == options.Trace) {
				o.Traces = append(o.Traces, t)
			}
		}
		for name, count := range counts.types {
			o.EventTypes[name] += *count
		}
		return nil
	})
	fields.describe(o, run.Withheld)
	switch {
	case err != nil:
	case options.Trace != "":
		o.Timeline, err = readTimeline(run, options.Trace, mostEvents)
	case len(o.Traces) == 1:
		o.Timeline, err = readTimeline(run, o.Traces[0].ID, mostEventsByDefault)
	}
	return err
}

// readTimeline returns nil if the run has no such trace.
func readTimeline(run *bundle.Run, id string, most int) (*api.Timeline, error) {
	timeline, size := &api.Timeline{Trace: id, Events: []api.EventText{}}, 0
	found, err := run.VisitTrace(id, func(_ int, event model.Event) {
		if size += len(event.Text); len(timeline.Events) < most && size <= mostTimelineBytes {
			timeline.Events = append(timeline.Events, bytes.Clone(event.Text))
		} else {
			timeline.Omitted++
		}
	})
	if !found {
		return nil, err
	}
	return timeline, err
}
