package otlp

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/chat"
	"github.com/evpipe/evpipe/core/ingest/regroup"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

const maxServices = 100

// A writer is the second pass.
type writer struct {
	in       *sdk.Import
	settings *settings
	read     *reader
	metrics  []string
	runs     map[string]*run // by service

	conversation conversation
	// turns has the traces that belong to a longer conversation, a record each, until all are known.
	turns     regroup.Grouper
	groupRuns map[string]*run // the first run that has turns of each conversation
	held      []byte
	timeline  timeline
	// leftOut counts the traces that have nothing to do with an agent.
	leftOut int
}

// A run is one service's traces, and what they have shown so far.
type run struct {
	*sdk.RunWriter
	service             string
	namer               ingest.CaseNamer
	models, marks       map[string]bool
	unknown             flag // the fields that some event lacks
	repeats, tied       int
	cases               int // that have scores
	joinedTurns, joined int
	split               bool
	explained           []string // the kinds of gap that a note has given an instance of
}

func newWriter(in *sdk.Import, s *settings, r *reader) *writer {
	return &writer{in: in, settings: s, read: r, metrics: slices.Sorted(maps.Keys(r.metrics)), runs: map[string]*run{}, groupRuns: map[string]*run{}}
}

func (w *writer) writeAll(ctx context.Context) error {
	defer w.turns.Close()
	w.timeline = timeline{kept: chat.NewKeeper(w.settings.Keep, w.settings.Redact), detector: w.settings.Detector()}
	keeper := w.timeline.kept.Searching(w.timeline.detector)
	w.conversation = conversation{separate: w.settings.SeparateTraces, keepsArgs: keeper.Wants(argsField), limit: w.read.longest.limit()}
	if w.read.joins != nil {
		if err := w.read.joins.finish(w.read.resources); err != nil {
			return err
		}
	}
	for _, pass := range []struct {
		groups *regroup.Grouper
		write  func(string, iter.Seq[[]byte]) error
	}{{&w.read.traces, w.writeTrace}, {&w.turns, w.writeJoined}} {
		err := pass.groups.Each(func(key string, records iter.Seq[[]byte]) error {
			sdk.Alive(ctx)
			return cmp.Or(pass.write(key, records), ctx.Err())
		})
		if err != nil {
			return err
		}
	}
	if err := w.writeLoose(); err != nil {
		return err
	}
	if len(w.runs) == 0 {
		return w.nothingFound()
	}
	var namers []*ingest.CaseNamer
	for _, r := range w.runs {
		w.describe(r)
		namers = append(namers, &r.namer)
	}
	return w.settings.caseKeys().RefuseUnseen("attribute", namers...)
}

func (w *writer) nothingFound() error {
	name := w.settings.Path[0].Name
	if more := len(w.settings.Path) - 1; more > 0 {
		name += " and " + model.Count(more, "other file")
	}
	switch {
	case len(w.read.cutFiles) > 0:
		return errors.New(w.read.cutFiles[0] + ", before the first span of an agent")
	case w.read.spans == 0:
		return errors.New(name + ": there are no spans and no evaluations")
	}
	return fmt.Errorf("%s: of %s, none follows the GenAI, OpenInference or Vercel AI conventions; set gen_ai.operation.name on model and tool spans",
		name, model.Count(w.read.spans, "span"))
}

func (w *writer) runOf(service string) (*run, error) {
	if w.settings.System != "" {
		service = ""
	}
	if r := w.runs[service]; r != nil {
		return r, nil
	}
	if len(w.runs) == maxServices {
		return nil, fmt.Errorf("the traces come from more than %d services; set system to read them as one", maxServices)
	}
	r := &run{RunWriter: w.in.NewRun(w.settings.Path...), service: service, models: map[string]bool{}, marks: map[string]bool{}}
	r.System.Name, r.Suite.Name = cmp.Or(w.settings.System, ingest.DistinctName(service)), w.settings.Suite
	w.runs[service], r.namer.CaseKeys = r, w.settings.caseKeys()
	return r, nil
}

// writeTrace writes a trace's scores, and its events unless it is one turn of several.
func (w *writer) writeTrace(id string, records iter.Seq[[]byte]) error {
	group, joined := w.read.joins.groupOf(id)
	if joined {
		w.held = appendPiece(w.held[:0], []byte(id))
		for record := range records {
			w.held = appendPiece(w.held, record)
		}
		_, records = readTurn(w.held)
	}
	w.conversation.reset()
	t := w.conversation.addTurn(id, records)
	lead := t.lead()
	if lead == nil {
		w.leftOut++
		return nil
	}
	r, err := w.runOf(w.read.resources[lead.resource].service)
	if err != nil {
		return err
	}
	if w.settings.Case == "" || w.read.spans == 0 {
		named, err := w.nameCase(r, true)
		if err != nil {
			return err
		}
		w.writeScores(r, named)
	}
	if w.read.spans == 0 {
		return r.Err() // files of log records alone give scores, and claim no traces
	}
	if joined {
		return w.turns.Add(append(binary.BigEndian.AppendUint64(nil, group), r.service...), w.held)
	}
	return w.writeConversation(r)
}

func appendPiece(dst, piece []byte) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(piece))), piece...)
}

func cutPiece(pieces []byte) (piece, rest []byte) {
	end := 4 + binary.BigEndian.Uint32(pieces)
	return pieces[4:end], pieces[end:]
}

// readTurn gives back the id and the records of a trace that was put aside.
func readTurn(held []byte) (string, iter.Seq[[]byte]) {
	id, rest := cutPiece(held)
	return string(id), func(yield func([]byte) bool) {
		for record, rest := []byte(nil), rest; len(rest) > 0; {
			if record, rest = cutPiece(rest); !yield(record) {
				return
			}
		}
	}
}

func (w *writer) writeJoined(key string, turns iter.Seq[[]byte]) error {
	w.conversation.reset()
	for held := range turns {
		w.conversation.addTurn(readTurn(held))
	}
	r := w.runs[key[8:]]
	if len(w.runs) > 1 {
		w.noteSharing(key[:8], r)
	}
	if count := len(w.conversation.turns); count > 1 {
		r.joinedTurns, r.joined = r.joinedTurns+count, r.joined+1
	}
	return w.writeConversation(r)
}

// noteSharing finds a conversation whose turns are in several runs, none of which has it all.
func (w *writer) noteSharing(group string, r *run) {
	first := w.groupRuns[group]
	if first == nil {
		w.groupRuns[strings.Clone(group)] = r
		return
	}
	for _, each := range [...]*run{first, r} {
		each.noteSplit(sharedSession.With())
	}
}

func (r *run) noteSplit(why model.Note) {
	if !r.split {
		r.split = true
		r.AddNote(model.MaybeSplit.With(why))
	}
}

// writeConversation writes one trace, under its case or the id of its first turn: a session's own id may be private.
func (w *writer) writeConversation(r *run) error {
	c := &w.conversation
	c.settle()
	r.take(c)
	if w.timeline.arrange(c) {
		r.tied++
	}
	named, err := w.nameCase(r, w.settings.Case != "")
	if err != nil {
		return err
	}
	if w.settings.Case != "" {
		w.writeScores(r, named)
	}
	w.timeline.write(r.RunWriter, named.AddTo(nil))
	id, gaps := named.ID, c.gaps(w.settings.UntracedTools)
	r.EndTrace(sdk.Trace{ID: id, Gaps: gaps})
	if w.timeline.crowded && !slices.Contains(r.explained, crowded.Code) {
		r.explained = append(r.explained, crowded.Code)
		r.AddNote(model.Unordered.With(crowded.With(maxOverlaps, id)))
	}
	for _, gap := range gaps {
		if !slices.Contains(r.explained, gap.Code) {
			r.explained = append(r.explained, gap.Code)
			r.AddNote(firstGap.With(id, gap))
		}
	}
	if !c.separate && len(w.read.joins.unsure) > 0 && slices.ContainsFunc(c.turns, func(t *tree) bool { return w.read.joins.unsure[hash([]byte(t.id))] }) {
		r.noteSplit(looseSession.With(id))
	}
	if !r.split && !c.separate && c.continuesAnother(w.read.joins) {
		r.noteSplit(goesOn.With(id))
	}
	return r.Err()
}

func (r *run) take(c *conversation) {
	const mostModels = 8
	for _, t := range c.turns {
		r.repeats += t.repeats
		for n := range t.all() {
			for _, m := range n.marks {
				r.marks[m.eventType] = true
			}
		}
	}
	for _, n := range c.calls {
		if n.kind == modelCall && n.name != "" && len(r.models) < mostModels && !r.models[n.name] {
			r.models[strings.Clone(n.name)] = true
		}
		if n.isCall() {
			r.unknown |= n.flags &^ (unknownResult | unknownText | unknownOutput).when(n.has(failed))
		}
	}
	for i := range c.asks {
		a := &c.asks[i]
		if a.ran == nil && a.flags&hosted != 0 {
			r.unknown |= a.flags &^ unknownResult.when(a.flags&failed != 0)
		}
		if a.pause == nil {
			continue
		}
		r.unknown |= a.flags & unknownArgs
		r.marks[model.ApprovalRequested] = true
		// A framework that shows one answer would have shown the other.
		if a.decision != "" {
			r.marks[model.ApprovalGranted], r.marks[model.ApprovalRejected] = true, true
		}
	}
}

var (
	cutFiles      = sdk.Define("otlp.cut_off", "{files} could not be read to the end, the first being {place}", "files", "place")
	morePages     = sdk.Define("otlp.more_pages", "{file} says that more pages follow, and the last is in no file; fetch them all", "file")
	unplacedLog   = sdk.Define("otlp.unplaced", "{records} with an evaluation or event could not be tied to a trace", "records")
	leftOut       = sdk.Define("otlp.left_out", "{traces} with no model, tool or agent span were left out", "traces")
	repeated      = sdk.Define("otlp.repeated", "{records} had been exported twice, and count once", "records")
	firstGap      = sdk.Define("otlp.gap", "trace {trace} may lack events: {why}", "trace", "why")
	tiedTraces    = sdk.Define("otlp.tied", "in {traces} the clock cannot tell which of two events came first; in such a tie, a call counts as starting before the other call ended", "traces")
	noArgs        = sdk.Define("otlp.no_args", "some tool spans do not record their arguments in full, so absent ones count as withheld")
	notRecorded   = sdk.Define("otlp.not_recorded", "some spans do not record {field} in full, so it counts as withheld; turn on the capture of content, and lift any limit on an attribute's length", "field")
	sharedSession = sdk.Define("otlp.shared_session", "several services have turns of one session; set system to judge them together, or read each with an importer of its own")
	goesOn        = sdk.Define("otlp.goes_on", "trace {trace} shows signs of earlier turns, but has no id that links it to them; give each turn the same session.id, or set separate_traces = true if each trace stands alone", "trace")
	looseSession  = sdk.Define("otlp.loose_session", "the session of trace {trace} is a placeholder or has several test cases, so the trace was not joined to any other; give each conversation its own session.id, or set separate_traces = true if each trace stands alone", "trace")
	joinedTurns   = sdk.Define("otlp.joined", "{traces} are turns of {conversations}, and rules judge each conversation as one trace", "traces", "conversations")
)

// describe fills in what is known of a run only at the end.
func (w *writer) describe(r *run) {
	r.System.Version = strings.Join(slices.Sorted(maps.Keys(r.models)), ", ")
	if len(w.read.cutFiles) > 0 {
		r.MarkIncomplete(cutFiles.With(model.Count(len(w.read.cutFiles), "file"), w.read.cutFiles[0]))
	}
	if w.read.openPage != "" && !w.read.lastPage {
		r.MarkIncomplete(morePages.With(w.read.openPage))
	}
	if w.read.unplaced > 0 {
		r.MarkIncomplete(unplacedLog.With(model.Count(w.read.unplaced, "log record")))
	}
	if w.leftOut > 0 {
		r.AddNote(leftOut.With(model.Count(w.leftOut, "trace")))
	}
	if r.repeats > 0 {
		r.AddNote(repeated.With(model.Count(r.repeats, "record")))
	}
	if r.tied > 0 {
		r.AddNote(tiedTraces.With(model.Count(r.tied, "trace")))
	}
	if r.joined > 0 {
		r.AddNote(joinedTurns.With(model.Count(r.joinedTurns, "trace"), model.Count(r.joined, "conversation")))
	}
	r.namer.Report(r.RunWriter)
	if r.Traces == 0 {
		return
	}
	types := slices.Concat(chat.CallEvents, w.settings.EventTypes, slices.Collect(maps.Keys(r.marks)))
	r.EventTypes = slices.Compact(slices.Sorted(slices.Values(types)))
	// A field that is kept in part is listed too: expressions can read the values that are there.
	for _, field := range chat.PrivateFields {
		unknown := r.unknown&unknownFlags[field] != 0
		if unknown && field == argsField {
			r.AddNote(noArgs.With())
		} else if unknown {
			r.AddNote(notRecorded.With(field))
		}
		if unknown || !w.settings.Keep.Has(field) {
			r.Withheld = append(r.Withheld, field)
		}
	}
	w.timeline.detector.Describe(&r.Run)
	for _, tool := range w.settings.UntracedTools {
		r.AddNote(model.UntracedTool.With(tool))
	}
}
