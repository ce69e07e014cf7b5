package bundle

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/model"
)

// segmentSize is the size at which a segment is cut: large enough to compress
// well, and small enough to stay in cache and share among cores.
const segmentSize = 1 << 20

// A RunWriter takes one run's evidence. The importer may change the embedded
// description until Close. Errors stick to the Writer.
type RunWriter struct {
	// Counted says that the events came with a count, so that a lost tail shows even in a trace that marks no end.
	Counted bool
	model.Run
	// OnEvent, if set, sees each event that is added. It must not keep the bytes.
	OnEvent func(model.Event)

	w       *Writer
	folder  string
	scores  scoreWriter
	traces  traceWriter
	details segmenter
	closed  bool
	copied  bool
}

// NewRun starts a run. Many can be open at once.
func (w *Writer) NewRun() *RunWriter {
	r := &RunWriter{w: w, folder: w.nextRunFolder()}
	r.scores.segments = segmenter{w: w, prefix: r.folder + scoresPrefix}
	r.details = segmenter{w: w, prefix: r.folder + detailsPrefix}
	r.traces.index = segmenter{w: w, prefix: r.folder + tracesPrefix}
	return r
}

// Err returns the first error so far, for an importer that would stop early.
func (r *RunWriter) Err() error { return r.w.err }

// MarkIncomplete records a reason why the run is not whole.
func (r *RunWriter) MarkIncomplete(why model.Note) { r.Incomplete = append(r.Incomplete, why) }

// AddNote records something that a reader of the run should know.
func (r *RunWriter) AddNote(note model.Note) { r.Notes = append(r.Notes, note) }

// AddDetail stores the kept fields of an attempt, if there are any.
func (r *RunWriter) AddDetail(detail model.Detail) {
	if r.w.KeptFields != nil {
		detail.Fields = r.w.KeptFields(detail.Fields)
	}
	if len(detail.Fields) == 0 {
		return
	}
	text, err := canon.Marshal(detail)
	r.w.fail(err)
	if len(text) > maxRecordSize {
		r.w.fail(fmt.Errorf("the kept fields of case %q pass the limit of %d MiB; keep fewer", detail.Case, maxRecordSize>>20))
	}
	r.details.addLine(text)
	r.details.cutIfFull()
}

// Flush writes out the evidence held in memory. An importer that fills many
// runs in turn calls it after each.
func (r *RunWriter) Flush() {
	r.flushScores()
	for _, c := range r.scores.metrics {
		*c = metricColumns{metric: c.metric}
	}
	r.scores.line = nil
	r.scores.segments.cut()
	r.details.cut()
	r.cutTracePart()
}

// Copy makes the run a copy of another, with its own sources. It takes the place of adding evidence.
func (r *RunWriter) Copy(from *Run) {
	r.w.copy(from.archive, from.segments(), from.folder, r.folder)
	sources := r.Sources
	derived := r.Derived
	r.Run, r.copied = *from.Run, true
	r.Derived = derived
	r.Sources, r.Basis, r.Notes, r.Incomplete = sources, "", slices.Clone(r.Notes), slices.Clone(r.Incomplete)
}

// Discard drops the run, for an importer that must start it over.
func (r *RunWriter) Discard() { r.closed = true }

// Scored lists, by name, the metrics that have scores so far.
func (r *RunWriter) Scored() (metrics []model.Metric) {
	for _, column := range r.scores.metrics {
		if column.metric.Scores > 0 {
			metrics = append(metrics, column.metric)
		}
	}
	slices.SortFunc(metrics, func(a, b model.Metric) int { return cmp.Compare(a.Name, b.Name) })
	return metrics
}

// Close ends the run. Closing again does nothing.
func (r *RunWriter) Close() {
	if r.closed {
		return
	}
	r.closed = true
	if !r.copied {
		r.Flush()
		r.closeTraces()
		r.Metrics = r.Scored()
	}
	r.Basis = cmp.Or(r.Basis, model.Imported)
	r.w.addJSON(r.folder+runName, &r.Run)
}

// A segmenter gathers lines into numbered entries.
type segmenter struct {
	w      *Writer
	prefix string
	buf    *[]byte
	count  int
	check  func(segment []byte) error // if set, it is called in the background
}

func segmentName(prefix string, n int) string { return fmt.Sprintf("%s%06d.jsonl", prefix, n) }

func (s *segmenter) addLine(line []byte) {
	if s.buf == nil {
		s.buf = getBuffer()
	}
	*s.buf = append(append(*s.buf, line...), '\n')
}

func (s *segmenter) size() int {
	if s.buf == nil {
		return 0
	}
	return len(*s.buf)
}

func (s *segmenter) cutIfFull() {
	if s.size() >= segmentSize {
		s.cut()
	}
}

func (s *segmenter) cut() {
	if s.buf != nil {
		s.w.add(segmentName(s.prefix, s.count), s.buf, s.check)
		s.buf = nil
		s.count++
	}
}
