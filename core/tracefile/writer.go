package tracefile

import (
	"bytes"

	"github.com/evpipe/evpipe/core/events"
	"github.com/evpipe/evpipe/core/importing"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

// A writer puts one trace after another in the run, checking how their events are numbered.
type writer struct {
	run                    *sdk.RunWriter
	misnumbered, restarted importing.Tally
	openTrace
}

type openTrace struct {
	id        string
	file      *file
	numbering events.Numbering
	events    int
	// follows says that the first seq is one more than that of the line before it,
	// and fileWide that this is so of every line in the file.
	follows, fileWide bool
	opens             bool // the first event is run_started
	restarts          bool
}

func (w *writer) begin(id string, from *file) { w.openTrace = openTrace{id: id, file: from} }

func (w *writer) add(text []byte, seq int64) error {
	if len(text) == 0 {
		return nil
	}
	starts := bytes.HasSuffix(text, []byte(`"type":"`+model.RunStarted+`"}`))
	if w.events++; w.events == 1 {
		w.opens = starts
	} else if starts && !w.restarts {
		status := w.run.TraceStatus()
		w.restarts = status == model.Completed || status == model.Blocked || status == model.Crashed
	}
	w.numbering.Add(seq)
	w.run.AddEvent(text)
	return w.run.Err()
}

// end closes the open trace, if there is one.
func (w *writer) end() {
	if w.file == nil {
		return
	}
	gaps := w.gaps()
	if len(gaps) > 0 {
		w.misnumbered.Add(w.id + " in " + w.file.Name + ", where " + gaps[0].String())
	}
	if w.restarts {
		w.restarted.Add(w.id)
	}
	w.run.EndTrace(sdk.Trace{ID: w.id, Gaps: gaps})
	w.file = nil
}

// gaps allows events to be numbered within their trace or through the file.
func (w *writer) gaps() []model.Note {
	first := w.numbering.First()
	startsLikeFile := first == w.file.numbering.First()
	if w.fileWide && (w.opens || first <= 1 || !startsLikeFile) {
		return nil
	}
	return w.numbering.Gaps(w.follows || w.opens && startsLikeFile)
}
