package bundle

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/model"
)

// A traceWriter groups traces into parts that can be read on their own. A
// part is an index of whole traces, and their events in one or more segments.
type traceWriter struct {
	index, events segmenter
	digest        canon.TraceDigest
	status        model.StatusTracker
	count         int // events of the open trace
	line          []byte
	flawed        map[model.Status]*tally // by the status, or "" for gaps
	notOK         notOK
}

// A tally counts traces and keeps the first one's id.
type tally struct {
	count int
	first string
}

// UnmarkedTraces is the note on a run that is not Counted, and has traces that mark no end.
var UnmarkedTraces = model.Define("traces.unmarked", "{count} of {total} traces have no run_started or run_finished event, so there is no way to tell whether their last events were lost; the first is trace {trace}", "count", "total", "trace")

var traceNotes = []struct {
	status  model.Status
	message model.Message
}{
	{model.CutOff, model.Define("traces.cut_off", "{count} of {total} traces start but have no ending, the first being {trace}", "count", "total", "trace")},
	{model.Paused, model.Define("traces.paused", "{count} of {total} traces end paused, the first being {trace}", "count", "total", "trace")},
	{model.Crashed, model.Define("traces.failed", "{count} of {total} traces end in a failure that no guardrail caused, the first being {trace}", "count", "total", "trace")},
	{model.Unmarked, UnmarkedTraces},
	{"", model.Define("traces.gaps", "{count} of {total} traces may lack events, the first being {trace}", "count", "total", "trace")},
}

// AddEvent appends an event to the open trace, opening one if need be. It
// takes c1 text, as model.AppendEvent makes it, and keeps none of it.
func (r *RunWriter) AddEvent(text []byte) {
	t := &r.traces
	event, err := model.ViewEvent(text)
	if err == nil && len(text) > maxRecordSize {
		err = fmt.Errorf("an event is larger than the limit of %d MiB; redact its largest fields", maxRecordSize>>20)
	}
	if err != nil {
		r.w.fail(err)
		return
	}
	if t.events.w == nil {
		t.events = segmenter{w: r.w, prefix: eventsPrefixOf(r.folder, t.index.count), check: checkEvents}
	}
	if t.events.size() >= segmentSize+segmentSize/8 { // only a long trace is split
		t.events.cut()
	}
	if r.OnEvent != nil {
		r.OnEvent(event)
	}
	t.events.addLine(text)
	t.digest.Add(text)
	t.status.Add(event.Type)
	if string(event.Type) == model.DecisionRecorded {
		t.notOK.add(event)
	}
	t.count++
}

// checkEvents refuses the one thing that an importer writes as it is given, unless that is in c1 form.
func checkEvents(segment []byte) error {
	var encoder canon.Encoder
	for line := range bytes.Lines(segment) {
		if _, err := model.CheckEvent(&encoder, line[:len(line)-1]); err != nil {
			return fmt.Errorf("the importer wrote an invalid event: %w", err)
		}
	}
	return nil
}

// Emit appends an event made from Go values, numbering it from 0. An empty
// nodeID is null. It is easier than AddEvent, and several times slower.
func (r *RunWriter) Emit(eventType, nodeID string, payload any) {
	text, err := canon.Marshal(payload)
	r.w.fail(err)
	var node []byte
	if nodeID != "" {
		node = canon.AppendString(nil, nodeID)
	}
	seq := strconv.AppendInt(nil, int64(r.traces.count), 10)
	r.AddEvent(model.AppendEvent(nil, node, text, seq, canon.AppendString(nil, eventType)))
}

// TraceStatus returns the status that the open trace would have if it ended now.
func (r *RunWriter) TraceStatus() model.Status { return r.traces.status.Status() }

// EndTrace closes the open trace, and returns it with its digest, event count
// and status. A trace that has not ended makes the run incomplete.
func (r *RunWriter) EndTrace(trace model.Trace) model.Trace {
	t := &r.traces
	trace.Digest, trace.Events, trace.Status = t.digest.Sum(), t.count, t.status.Status()
	t.count, t.status = 0, model.StatusTracker{}
	if trace.ID == "" {
		r.w.fail(errors.New("a trace has no id"))
	}
	var err error
	t.line, err = appendTrace(t.line[:0], &trace)
	r.w.fail(err)
	t.index.addLine(t.line)
	r.Traces++
	t.notOK.endTrace(trace.ID)
	if trace.Status != model.Completed && trace.Status != model.Blocked {
		t.tally(trace.Status, trace.ID)
	}
	if len(trace.Gaps) > 0 {
		t.tally("", trace.ID)
	}
	if t.events.count > 0 || t.events.size()+t.index.size() >= segmentSize {
		r.cutTracePart()
	}
	return trace
}

func (t *traceWriter) tally(status model.Status, id string) {
	if t.flawed == nil {
		t.flawed = map[model.Status]*tally{}
	}
	if t.flawed[status] == nil {
		t.flawed[status] = &tally{first: strings.Clone(id)} // id may point into a reused buffer
	}
	t.flawed[status].count++
}

func (r *RunWriter) cutTracePart() {
	if t := &r.traces; t.count == 0 {
		t.index.cut()
		t.events.cut()
		t.events = segmenter{}
	}
}

func (r *RunWriter) closeTraces() {
	if r.traces.count > 0 {
		r.w.fail(errors.New("the importer left a trace open"))
	}
	r.Notes = append(r.Notes, r.traces.notOK.notes()...)
	for _, kind := range traceNotes {
		found := r.traces.flawed[kind.status]
		if found == nil || kind.status == model.Unmarked && r.Counted {
			continue
		}
		if note := kind.message.With(found.count, r.Traces, found.first); kind.status == "" || kind.status.Ended() {
			r.AddNote(note)
		} else {
			r.MarkIncomplete(note)
		}
	}
}

// appendTrace appends a trace's line of the index.
func appendTrace(dst []byte, t *model.Trace) ([]byte, error) {
	dst = canon.AppendString(append(dst, `{"digest":`...), t.Digest)
	dst = strconv.AppendInt(append(dst, `,"events":`...), int64(t.Events), 10)
	if len(t.Gaps) > 0 {
		gaps, err := canon.Marshal(t.Gaps)
		if err != nil {
			return dst, err
		}
		dst = append(append(dst, `,"gaps":`...), gaps...)
	}
	dst = canon.AppendString(append(dst, `,"id":`...), t.ID)
	if t.Reproduced != nil {
		dst = strconv.AppendBool(append(dst, `,"reproduced":`...), *t.Reproduced)
	}
	dst = canon.AppendString(append(dst, `,"status":`...), string(t.Status))
	return append(dst, '}'), nil
}
