package tracefile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/events"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// An importer is one attempt at reading a block's files.
type importer struct {
	Options
	files       []file
	links       *links // nil until some event turns out to have an id other than "trace"
	droppedKeys events.DroppedKeys
	cut, lost   ingest.Tally
	out         writer
}

// A file is one input, and what its lines have shown so far.
type file struct {
	Input
	id        []byte // of its trace, if its events name none
	numbering events.Numbering
	recording recording

	firstLine int
	keyed     bool // its events have a trace key
	progress  progress
	stretch   int
	// cases has the last case and attempt, by a run's id and the case that a line states, if any.
	cases map[[2]string]string
}

// newFiles names each file's trace after it: by its stem, or by its whole name where stems clash.
func newFiles(given []Input) []file {
	stems := map[string]int{}
	for _, f := range given {
		stems[fileio.Stem(f.Name)]++
	}
	files := make([]file, len(given))
	for i, f := range given {
		files[i] = file{Input: f, id: []byte(fileio.Stem(f.Name))}
		if f.ID != "" {
			files[i].id = []byte(f.ID)
		} else if len(files[i].id) == 0 || stems[fileio.Stem(f.Name)] > 1 {
			files[i].id = []byte(f.Name)
		}
	}
	return files
}

// An eventFunc takes an entry, which it must not keep, before its file's numbering has.
type eventFunc func(*entry) error

// readFiles converts on all cores, and calls use in the order of the lines.
func (im *importer) readFiles(use eventFunc) error {
	for i := range im.files {
		if err := im.readFile(i, use); err != nil {
			return fmt.Errorf("%s: %w", im.files[i].Name, err)
		}
	}
	return nil
}

func (im *importer) readFile(index int, use eventFunc) error {
	f := &im.files[index]
	text, err := f.Open()
	if err != nil {
		return err
	}
	defer text.Close()
	buffered := bufio.NewReaderSize(text, 32<<10)
	head, err := buffered.Peek(buffered.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	inPayload := payloadRoles(head)
	parse := func(chunk jsonio.Chunk) (*batch, error) { return parseChunk(chunk, &im.Options, inPayload) }
	var e entry
	err = jsonio.MapChunks(buffered, parse, func(b *batch) error {
		defer batches.Put(b)
		im.droppedKeys.Merge(&b.droppedKeys)
		if b.cutLine > 0 {
			im.cut.Add(fmt.Sprintf("%s, line %d", f.Name, b.cutLine))
		}
		for i := range b.lines {
			l := &b.lines[i]
			if !f.recording.add(l.frame) {
				continue
			}
			e = entry{mark: l.mark, text: b.text[l.start:l.split], id: f.id, ids: l.ids, values: l.values}
			e.from = index
			err := f.add(&e, b.text[l.split:l.end])
			if err == nil {
				err = use(&e)
			}
			if err != nil {
				return fmt.Errorf("line %d: %w", l.line, err)
			}
			f.numbering.Add(l.seq)
		}
		return nil
	})
	if f.recording.finish(); f.recording.problem != "" {
		im.lost.Add(f.recording.problem)
	}
	if err == nil && f.firstLine == 0 {
		err = use(&entry{mark: mark{from: index, seq: events.NoSeq}, id: f.id})
	}
	return err
}

// add gives an entry what its "trace" key and the lines before it say. It refuses
// to guess, as an event in the wrong trace could satisfy a contract there.
func (f *file) add(e *entry, key []byte) error {
	keyed := len(key) > 0
	if f.firstLine == 0 {
		f.firstLine, f.keyed = e.line, keyed
	}
	if keyed != f.keyed {
		return fmt.Errorf(`only one of this line and line %d has a "trace" key; give one to every event of the file, or to none`, f.firstLine)
	}
	if keyed {
		e.trace = idText(key)
		e.id = e.trace
	}
	f.addCase(e)
	// What comes before the first start, or between a pause and its resume, is of the same stretch.
	if e.kind == started && f.progress.depth == 0 && (f.progress.ended || f.stretch == 0) {
		f.stretch++
	}
	f.progress.add(e.kind)
	e.stretch = max(f.stretch, 1)
	return nil
}

var (
	cutFiles  = sdk.Define("trace.cut_line", "the last line is cut off in {files}, the first being {place}", "files", "place")
	misnumber = sdk.Define("trace.misnumbered", "the events of {traces} are not numbered in order, the first being {trace}", "traces", "trace")
	misdated  = sdk.Define("trace.misdated", "in {traces} the timestamps contradict the order of the lines, first at {place}; sort the lines by time, or leave out timestamps that do not give the order", "traces", "place")
	undated   = sdk.Define("trace.undated", "timestamps such as that at {place} are in no known form; write them as RFC 3339, or number the events with seq", "place")
	unplaced  = sdk.Define("trace.unplaced", "the event at {place} has no id of a run or conversation, and those around it have several; give one to every event", "place")
	// Bundles of the first release have this note.
	_ = sdk.Define("trace.restarted", "in {traces} a run starts after another has ended, and contracts read both as one; the first is {trace}", "traces", "trace")
)

// report records on the run what reading found amiss.
func (im *importer) report() {
	run := im.out.run
	im.droppedKeys.Report(&run.Run)
	run.Counted = !slices.ContainsFunc(im.files, func(f file) bool { return !f.recording.framed })
	if t := im.cut; t.Count > 0 {
		run.MarkIncomplete(cutFiles.With(model.Count(t.Count, "file"), t.First))
	}
	if t := im.lost; t.Count > 0 {
		run.MarkIncomplete(brokenRecordings.With(model.Count(t.Count, "recording"), t.First))
	}
	if t := im.out.misnumbered; t.Count > 0 {
		run.MarkIncomplete(misnumber.With(model.Count(t.Count, "trace"), t.First))
	}
	if t := im.out.misdated; t.Count > 0 {
		run.MarkIncomplete(misdated.With(model.Count(t.Count, "trace"), t.First))
	}
	if t := im.out.undated; t.Count > 0 {
		run.AddNote(model.Unordered.With(undated.With(t.First)))
	}
	if im.links != nil && im.links.unplaced.Count > 0 {
		run.MarkIncomplete(unplaced.With(im.links.unplaced.First))
	}
	if im.out.namer != nil {
		im.out.namer.Report(run)
	}
	if im.out.unstarted.Count > 0 {
		run.AddNote(model.AttemptsInIDs.With(im.out.unstarted.First))
	}
	if why := im.whyMaybeSplit(); why != "" {
		run.AddNote(model.MaybeSplit.With(why))
	}
}

func (im *importer) whyMaybeSplit() string {
	switch w := &im.out; {
	case im.links != nil && im.links.doubts.Count > 0:
		return im.links.doubts.First
	case im.links != nil && im.links.stock != "" && w.run.Traces > 1 && (w.namer == nil || !w.namer.AllDistinct()):
		return im.links.stock
	case w.unanswered.Count > 0 && w.unasked.Count > 0:
		return fmt.Sprintf(`%q ends with an approval open, and %q answers one that it did not ask for; give a pause and its resume one "session_id"`,
			w.unanswered.First, w.unasked.First)
	}
	return im.out.doubts.First
}
