package contract

import (
	"github.com/evpipe/evpipe/core/model"
)

// A form holds the state of one kind of contract within a trace.
//
// A breach that a missing event could explain is not reported on a trace that
// may lack that event. Such a trace keeps the contract from passing anyway.
type form interface {
	// event takes the current event.
	event(may possible)
	// end settles the trace, and forgets it.
	end()
}

func newForm(m *monitor) form {
	switch {
	case m.After != nil && (m.Same != "" || m.SuchThat != "" || m.CancelledBy != nil):
		return &neverAfter{pairing: pairing{monitor: m}}
	case m.Never != nil:
		return &never{monitor: m}
	case m.Eventually != nil:
		return &eventually{monitor: m}
	case m.Require != nil:
		return require{m}
	case m.PrecededBy != nil:
		return &precededBy{pairing: pairing{monitor: m}}
	case m.FollowedBy != nil:
		return &followedBy{pairing{monitor: m}}
	case m.Sum != nil:
		return newTotal(m)
	}
	return &count{monitor: m}
}

type never struct {
	*monitor
	triggered bool
	trigger   place
}

func (f *never) event(may possible) {
	switch {
	case f.After != nil && !f.triggered:
		if may.companion && f.matches(&f.companion) {
			f.triggered, f.trigger, f.applied = true, f.here(), true
		}
	case may.subject && f.matches(&f.subject):
		f.breach(func() (place, model.Note) {
			if f.triggered {
				return f.here().with(f.trigger), forbiddenAfter.With(f.at.Event.TypeName(), f.trigger.number())
			}
			return f.here(), forbidden.With(f.at.Event.TypeName())
		})
	}
}

func (f *never) end() { f.triggered = false }

type eventually struct {
	*monitor
	seen bool
}

func (f *eventually) event(possible) {
	f.seen = f.seen || f.matches(&f.subject)
}

func (f *eventually) end() {
	if !f.seen && f.at.trace.Whole() {
		f.breach(func() (place, model.Note) { return wholeTrace, neverHappened.With() })
	}
	f.seen = false
}

type require struct{ *monitor }

func (f require) event(may possible) {
	if !may.subject || !f.matches(&f.subject) {
		return
	}
	f.applied = true
	if !f.matches(&f.companion) {
		f.breach(func() (place, model.Note) { return f.here(), unmet.With(f.at.Event.TypeName()) })
	}
}

func (require) end() {}

type count struct {
	*monitor
	groups table[group]
}

// A group is the matching events that agree on same.
type group struct {
	events        int
	first, excess place // excess is the first event past at_most
}

func (f *count) event(possible) {
	if !f.matches(&f.subject) {
		return
	}
	f.applied = true
	f.readKey(f.AtLeast != nil)
	g := f.groups.open(f.key)
	if g.events == 0 && f.AtLeast != nil {
		g.first = f.here()
	}
	if f.AtMost != nil && g.events == *f.AtMost {
		g.excess = f.here()
	}
	g.events++
}

func (f *count) end() {
	if f.same == nil {
		f.groups.open(nil).first = wholeTrace // none at all is a count too
	}
	for _, row := range f.groups.rows {
		switch g := row.value; {
		case f.AtMost != nil && g.events > *f.AtMost:
			f.breach(func() (place, model.Note) {
				return g.excess, f.forValue(tooMany, tooManyFor, row.key, *f.AtMost, g.events)
			})
		case f.AtLeast != nil && g.events < *f.AtLeast && f.at.trace.Whole():
			f.breach(func() (place, model.Note) {
				return g.first, f.forValue(tooFew, tooFewFor, row.key, g.events, *f.AtLeast)
			})
		}
	}
	f.groups.reset()
}
