package tracefile

import (
	"fmt"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/events"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

var (
	timeGoesBack = sdk.Define("trace.time_goes_back", "the event at {place} is dated earlier than the one before it", "place")
	lostStart    = sdk.Define("trace.lost_start", `it resumes a run that is not before it; import that run too, and give both one "session_id"`)
	unordered    = sdk.Define("trace.unordered", "it is in several files, and nothing shows their order; give its events timestamps, or join the files")
)

// recordersTrace is the id that a recorder gives events until the program names a trace.
const recordersTrace = "main"

// A writer puts one trace after another in the run. It starts a new one where
// another execution does, and checks the order of their events.
type writer struct {
	run   *sdk.RunWriter
	files []file
	links *links            // nil if no event has an id other than "trace"
	namer *ingest.CaseNamer // nil unless the pipeline names a case or tags

	misnumbered, misdated, undated, doubts ingest.Tally
	// unstarted has the attempts that lack a run_started event to carry their case.
	unstarted ingest.Tally
	// unanswered has the traces that end with an approval open, and unasked those that answer one of which
	// they show no request.
	unanswered, unasked ingest.Tally

	// The events under one id give count traces.
	id    string
	count int
	file  *file
	group *unit
	// fileWide says that each seq in the file is one more than the last.
	fileWide bool
	openTrace
}

type openTrace struct {
	progress
	events    int
	numbering events.Numbering
	parts     map[int]*events.Numbering // by file and part, where several are joined
	follows   bool                      // the first seq is one more than that of the line before it
	opens     bool                      // the first event is run_started
	latest    mark                      // of the last event that had a time
	goesBack  string
	outerRun  uint64
	lacks     []model.Note
	// afterEnd says that it is what came after the end of a run that had a start.
	afterEnd bool

	waiting    int // requests for approval
	hasUnasked bool

	held   [][]byte
	values ingest.CaseValues
	mixed  bool // its events name different cases
}

func (w *writer) begin(id string, from *file) {
	w.id, w.count, w.file, w.group, w.fileWide, w.openTrace = id, 1, from, nil, false, openTrace{}
	if w.links != nil {
		w.group = w.links.byID[id]
	}
}

func (w *writer) add(e *entry) error {
	if len(e.text) == 0 {
		return nil
	}
	if w.events > 0 && (w.depth == 0 || e.kind == resumed) {
		w.betweenRuns(e)
	}
	if w.depth == 0 && e.run != 0 {
		w.outerRun = e.run
	}
	if w.events++; w.events == 1 {
		if w.opens = e.kind.starts(); e.kind.resumes() {
			w.lacks = append(w.lacks, lostStart.With())
		}
	}
	switch e.kind {
	case asked:
		w.waiting++
	case decided:
		w.hasUnasked, w.waiting = w.hasUnasked || w.waiting == 0, max(w.waiting-1, 0)
	}
	w.progress.add(e.kind)
	w.number(e)
	if e.at.form != noTime {
		w.date(e)
	}
	if w.namer != nil {
		w.hold(e)
	} else {
		w.run.AddEvent(e.text)
	}
	return w.run.Err()
}

// betweenRuns takes an event that no run is open for, and starts a new trace if it is of another execution.
func (w *writer) betweenRuns(e *entry) {
	renumbers := w.numbering.Restarts(e.seq)
	renames := e.run != 0 && w.outerRun != 0 && e.run != w.outerRun && e.kind != trailing
	if !renumbers && !renames && !w.ended && !w.paused {
		return
	}
	if w.ended && w.waiting > 0 && e.kind == decided {
		w.ended, w.paused = false, true // it had stopped to wait for this
	}
	if w.paused || e.kind.resumes() || w.group.joins() {
		if renumbers {
			w.numbering.Restart(e.seq)
		}
		if w.latest.at.form == relative && (renumbers || e.kind.starts() || e.kind == resumed) {
			w.latest = mark{}
		}
		return
	}
	// Where runs mark their start, only the agent at work shows that one has begun without its mark.
	isWork := e.kind == action || e.kind == asked || e.kind == decided || e.kind == other && !w.started
	if !renumbers && !renames && !e.kind.starts() && !isWork {
		return
	}
	if !w.values.Differs(e.values) && (renames || w.file.keyed && (!w.file.recording.framed || w.id != recordersTrace)) {
		w.doubts.Add(fmt.Sprintf(`%q in %s holds several executions; give each its own "trace" key, or give them one "session_id"`, w.id, w.file.Name))
	}
	next := openTrace{follows: w.numbering.Continues(e.seq), afterEnd: w.started && !renumbers}
	w.endTrace()
	w.count, w.openTrace = w.count+1, next
}

func (w *writer) number(e *entry) {
	w.numbering.Add(e.seq)
	if w.group == nil || w.group.members < 2 || e.seq == events.NoSeq {
		return
	}
	key := e.part*len(w.files) + e.from
	if w.parts == nil {
		w.parts = map[int]*events.Numbering{}
	}
	if w.parts[key] == nil {
		w.parts[key] = new(events.Numbering)
	}
	w.parts[key].Add(e.seq)
}

func (w *writer) date(e *entry) {
	place := func() string { return fmt.Sprintf("%s, line %d", w.files[e.from].Name, e.line) }
	if e.at.form == unreadable {
		if w.undated.Count == 0 && e.seq == events.NoSeq && w.events > 1 {
			w.undated.Add(place())
		}
		return
	}
	// Each part may count the time from its own start.
	sameClock := e.at.form != relative || e.part == w.latest.part && e.from == w.latest.from
	if w.goesBack == "" && sameClock && e.at.before(w.latest.at) {
		w.goesBack = place()
	}
	w.latest = e.mark
}

// end closes the open trace, if there is one.
func (w *writer) end() {
	if w.file != nil {
		w.endTrace()
		w.file = nil
	}
}

func (w *writer) endTrace() {
	id := w.id
	if w.count > 1 {
		id = duplicateID(id, w.count)
	}
	if w.namer != nil {
		id = w.release(id)
	}
	gaps := w.gaps()
	if len(gaps) > 0 {
		w.misnumbered.Add(id + " in " + w.file.Name + ", where " + gaps[0].String())
	}
	if w.goesBack != "" {
		gaps = append(gaps, timeGoesBack.With(w.goesBack))
		w.misdated.Add(w.goesBack)
	}
	if w.afterEnd && !w.started {
		w.doubts.Add(fmt.Sprintf("%q in %s comes after the end of a run, and has no run_started; record one, or end that run later", id, w.file.Name))
	}
	if w.waiting > 0 && !w.hasUnasked {
		w.unanswered.Add(id)
	} else if w.hasUnasked {
		w.unasked.Add(id)
	}
	w.run.EndTrace(sdk.Trace{ID: id, Gaps: append(gaps, w.lacks...)})
}

// gaps allows events to be numbered within their trace, within each part of it, or through the file.
func (w *writer) gaps() []model.Note {
	first := w.numbering.First()
	startsLikeFile := first == w.file.numbering.First()
	if w.fileWide && (w.opens || first <= 1 || !startsLikeFile) {
		return nil
	}
	gaps := w.numbering.Gaps(w.follows || w.opens && startsLikeFile)
	for _, part := range w.parts {
		if len(part.Gaps(false)) > 0 {
			return gaps
		}
	}
	if len(w.parts) > 0 {
		return nil
	}
	return gaps
}
