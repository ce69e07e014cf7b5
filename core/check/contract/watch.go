package contract

import "github.com/evpipe/evpipe/core/model"

// A Watcher follows contracts through traces that are not stored yet, and tells
// which ones each trace breaks as it stands. It decides nothing: whether a
// trace is whole, or put a contract to the test, is left to [Check].
type Watcher struct {
	reader   *reader
	position int
	breaches []*model.Finding
}

// NewWatcher returns a watcher, or the error of a contract that is not valid.
func NewWatcher(contracts []*Contract) (*Watcher, error) {
	for _, c := range contracts {
		if err := c.Validate(); err != nil {
			return nil, err
		}
	}
	r := newReader(&model.Run{}, contracts, false)
	r.current, r.at.trace = &reading{types: map[string]*typeSeen{}}, &model.Trace{Status: model.Completed}
	return &Watcher{reader: r, breaches: make([]*model.Finding, len(contracts))}, nil
}

// Event takes the next event of the current trace.
func (w *Watcher) Event(event model.Event) {
	_ = w.reader.event(nil, w.position, event) // it has an error only to be a visitor
	w.position++
}

// End ends the trace. For each contract it gives the first event that broke it or
// could not be evaluated, or nil if it held. The list is valid until the next End.
func (w *Watcher) End() []*model.Finding {
	for i, m := range w.reader.monitors {
		m.endTrace()
		t := m.takeTally()
		if w.breaches[i] = t.err; t.err == nil && t.breaches > 0 {
			w.breaches[i] = &t.findings[0]
		}
	}
	w.position = 0
	w.reader.current = &reading{types: map[string]*typeSeen{}}
	w.reader.at.refill()
	w.reader.at.begin(w.reader.at.trace)
	return w.breaches
}
