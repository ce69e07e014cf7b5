package contract

import (
	"bytes"
	"slices"
	"sync"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/ordered"
)

// Check decides each contract on a run, in one pass over its traces on all
// cores. The decisions are in the order of the contracts, and do not depend on
// the order of threads or on each other. The error is one of reading the run.
func Check(run *bundle.Run, contracts []*Contract) ([]model.Decision, error) {
	monitors, total, err := readRun(run, contracts, nil)
	if err != nil {
		return nil, err
	}
	decisions := make([]model.Decision, len(contracts))
	for i, m := range monitors {
		if m == nil {
			decisions[i] = model.Errored(invalid.With(contracts[i].Validate()))
		} else {
			decisions[i] = m.decide(run.Run, total, total.tallies[i])
		}
		decisions[i].Run = run.ID
	}
	return decisions, addDetail(run, monitors, decisions)
}

// readRun makes the one pass. If each is not nil, it is given the outcomes of the first contract.
func readRun(run *bundle.Run, contracts []*Contract, each func(Outcome) error) ([]*monitor, *reading, error) {
	idle := sync.Pool{New: func() any { return newReader(run.Run, contracts, each != nil) }}
	total := &reading{tallies: make([]tally, len(contracts)), types: map[string]*typeSeen{}}
	err := ordered.Map(run.TraceParts(), func(part bundle.TracePart) (*reading, error) {
		r := idle.Get().(*reader)
		found, err := r.read(part)
		if err == nil {
			idle.Put(r)
		}
		return found, err
	}, func(next *reading) error {
		total.add(next)
		for _, outcome := range next.outcomes {
			if err := each(outcome); err != nil {
				return err
			}
		}
		return nil
	})
	return idle.Get().(*reader).monitors, total, err
}

// A reading is what was found in some traces.
type reading struct {
	tallies []tally // one for each contract
	types   map[string]*typeSeen
	traces  int
	// open counts the traces that may lack events, and openFindings cites the first.
	open         int
	openFindings []model.Finding
	outcomes     []Outcome
}

func (r *reading) add(next *reading) {
	for i := range r.tallies {
		r.tallies[i].add(next.tallies[i])
	}
	for eventType, seen := range next.types {
		if earlier := r.types[eventType]; earlier == nil {
			r.types[eventType] = seen
		} else {
			earlier.tools.Add(seen.tools)
			earlier.mentions.Add(seen.mentions)
			earlier.unnamed = earlier.unnamed || seen.unnamed
			earlier.asksForTools = earlier.asksForTools || seen.asksForTools
		}
	}
	r.traces += next.traces
	r.open += next.open
	r.openFindings = appendCapped(r.openFindings, next.openFindings)
}

func (r *reading) addTrace(trace *model.Trace) {
	r.traces++
	if trace.Whole() {
		return
	}
	r.open++
	r.openFindings = appendCapped(r.openFindings, []model.Finding{whyOpen(trace)})
}

func whyOpen(trace *model.Trace) model.Finding {
	if !trace.Status.Ended() {
		return model.Finding{Note: unfinished.With(trace.Status), Trace: trace.ID}
	}
	return model.Finding{Note: partial.With(), Trace: trace.ID}
}

// A reader runs every contract's monitor over one part at a time.
type reader struct {
	at       *Cursor
	monitors []*monitor // nil for a contract that is not valid
	routes   map[string]*route
	recent   [256]*route // spares most events the map
	current  *reading
	// listsOutcomes says that the first contract's outcome on each trace is wanted.
	listsOutcomes bool
}

// A route lists the monitors that care about one type of event.
type route struct {
	spelling  string // the type as c1 writes it
	eventType string
	stops     []stop
	seenIn    *reading
	seen      *typeSeen // in that reading
	// notesTools says that a monitor tests the event's tool. Of an unknown type, the whole payload is looked at.
	notesTools, isUnknown, readsAsTool, isReply, isStart bool
}

type stop struct {
	monitor *monitor
	may     possible
}

// possible says which of a contract's conditions an event's type lets it match.
type possible struct{ subject, companion, cancel bool }

func newReader(run *model.Run, contracts []*Contract, listsOutcomes bool) *reader {
	r := &reader{at: newCursor(run.Withheld), monitors: make([]*monitor, len(contracts)), routes: map[string]*route{}}
	r.listsOutcomes = listsOutcomes
	for i, c := range contracts {
		r.monitors[i], _ = newMonitor(c, r.at) // Check reports the error
	}
	return r
}

func (r *reader) read(part bundle.TracePart) (*reading, error) {
	r.current = &reading{tallies: make([]tally, len(r.monitors)), types: map[string]*typeSeen{}}
	r.at.refill()
	err := part.Visit(bundle.TraceVisitor{Begin: r.begin, Event: r.event, End: r.end})
	for i, m := range r.monitors {
		if m != nil {
			r.current.tallies[i] = m.takeTally()
			for _, w := range m.watches {
				r.current.tallies[i].observed = append(r.current.tallies[i].observed, w.Take())
			}
		}
	}
	return r.current, err
}

func (r *reader) begin(trace *model.Trace) error {
	r.at.begin(trace)
	r.current.addTrace(trace)
	return nil
}

func (r *reader) event(_ *model.Trace, position int, event model.Event) error {
	to := r.routeOf(event)
	if to.seenIn != r.current {
		if to.seenIn, to.seen = r.current, r.current.types[to.eventType]; to.seen == nil {
			to.seen = new(typeSeen)
			r.current.types[to.eventType] = to.seen
		}
	}
	if to.isStart {
		r.takeStart(position, event)
	}
	if to.isUnknown && (to.readsAsTool || r.current.types[model.ToolCalled] == nil) {
		to.seen.noteMentions(event.Payload(), 2)
	}
	if to.isReply && !to.seen.asksForTools && r.current.types[model.ToolCalled] == nil {
		to.seen.asksForTools = bytes.HasPrefix(canon.Member(event.Payload(), "tool_calls"), []byte("[{"))
	}
	if len(to.stops) == 0 && !to.notesTools {
		return nil
	}
	r.at.Event, r.at.eventType, r.at.position = event, to.eventType, position
	r.at.scope.Load(event.Text)
	if to.notesTools {
		to.seen.noteTool(r.at.tool())
	}
	for _, s := range to.stops {
		if s.monitor.err == nil {
			s.monitor.hasRead = true
			s.monitor.form.event(s.may)
		}
	}
	return nil
}

// takeStart learns the trace's case and tags. A rule that has already gone without them cannot be decided.
func (r *reader) takeStart(position int, event model.Event) {
	if !r.at.labels.TakeStart(event) || position == 0 {
		return
	}
	for _, m := range r.monitors {
		if m != nil && m.hasRead && m.err == nil && slices.ContainsFunc(m.watches, readsLabels) {
			m.err = new(m.finding(place{position: position}, lateStart.With()))
		}
	}
}

func (r *reader) routeOf(event model.Event) *route {
	var hash byte
	if n := len(event.Type); n > 0 {
		hash = byte(n)*37 + event.Type[0]*11 + event.Type[n-1]
	}
	slot := &r.recent[hash]
	if *slot == nil || (*slot).spelling != string(event.Type) {
		if *slot = r.routes[string(event.Type)]; *slot == nil {
			*slot = r.addRoute(event)
		}
	}
	return *slot
}

func (r *reader) addRoute(event model.Event) *route {
	const mostRoutes = 4096
	if len(r.routes) == mostRoutes {
		clear(r.routes)
	}
	to := &route{spelling: string(event.Type), eventType: event.TypeName()}
	to.isReply, to.isStart = to.eventType == model.LLMResponse, to.eventType == model.RunStarted
	if to.isUnknown = !slices.Contains(model.Vocabulary, to.eventType); to.isUnknown {
		to.readsAsTool = slices.ContainsFunc(toolTypes, func(eventType string) bool { return meansTheSame(to.eventType, eventType) })
	}
	for _, m := range r.monitors {
		if m == nil {
			continue
		}
		// A result shows that a tool ran, even if its call was not recorded.
		to.notesTools = to.notesTools || to.eventType == model.ToolResult && readsTool(m.subject.watch) && m.subject.MayMatch(model.ToolCalled)
		// A requirement is tested on what every selects, whatever its type.
		may := possible{m.subject.mayMatch(to.eventType), m.Require == nil && m.companion.mayMatch(to.eventType), m.cancel.mayMatch(to.eventType)}
		if may != (possible{}) {
			to.stops = append(to.stops, stop{m, may})
			to.notesTools = to.notesTools || slices.ContainsFunc(m.watches, readsTool)
		}
	}
	r.routes[to.spelling] = to
	return to
}

func (r *reader) end(*model.Trace) error {
	for _, m := range r.monitors {
		if m != nil {
			m.endTrace()
		}
	}
	if r.listsOutcomes {
		r.current.outcomes = append(r.current.outcomes, r.monitors[0].outcome())
	}
	return nil
}
