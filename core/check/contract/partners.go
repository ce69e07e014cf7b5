package contract

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/model"
)

// This file has the forms that relate an event to a partner. An event looks for its partner first, then cancels, and
// only then is kept for later ones. So it is never its own partner, and does not cancel itself.

type precededBy struct {
	pairing
	// served and cancels have the calls that found a partner and that cancelled one, by call_id and value of same.
	served, cancels table[bool]
}

func (f *precededBy) event(may possible) {
	is := f.roles(may)
	if is.subject {
		f.applied = true
		f.needPartner()
	}
	if is.cancel {
		f.checkSpelling()
		f.cancelPartners()
		if f.noteCall(&f.cancels); f.ranBesideAny(&f.served) {
			f.breach(func() (place, model.Note) { return f.here(), cancelsBeside.With(f.at.eventType) })
		}
	}
	if is.companion && !f.ranBesideAny(&f.cancels) {
		f.addPartner()
	}
}

func (f *precededBy) addPartner() {
	if f.CancelledBy != nil {
		f.noteSpelling()
	}
	in := f.groups.open(f.key)
	// One partner that any event can have does for them all.
	if last := len(in.free) - 1; last >= 0 && !f.Once && f.SuchThat == "" && in.free[last].call == nil {
		in.free[last].place = f.here()
		return
	}
	in.free = append(in.free, f.keep(held{place: f.here(), eventType: f.at.eventType}))
}

func (f *precededBy) needPartner() {
	in, event := f.groups.find(f.key), new(f.current())
	if f.Once && f.SuchThat != "" {
		event = f.keep(*event)
	}
	if in != nil && (f.Once && f.take(in, event) || !f.Once && f.find(in, event) >= 0) {
		f.noteCall(&f.served)
	} else if !f.unsettled(in, event) && len(f.at.trace.Gaps) == 0 {
		f.breach(func() (place, model.Note) { return f.whyNoPartner(in, event) })
	}
}

func (f *precededBy) whyNoPartner(in *pool, event *held) (place, model.Note) {
	switch at, note, isTested := whyNoneSuits(event); {
	case isTested:
		return at, note
	case in == nil:
		return event.place, f.forValue(noEarlier, noEarlierFor, string(f.key), event.eventType)
	case len(in.free) > 0:
		return event.with(in.free[len(in.free)-1].place), stillRunning.With(event.eventType)
	case in.voided != nil && !in.used:
		return event.with(in.voided.place), cancelled.With(event.eventType, in.voided.number(), in.voidedBy.number())
	}
	return event.place, f.forValue(usedUp, usedUpFor, string(f.key), event.eventType)
}

func (f *precededBy) noteCall(calls *table[bool]) {
	if f.CancelledBy != nil && f.at.callOf() != nil {
		calls.open(slices.Concat(f.at.callOf(), f.key))
	}
}

// ranBesideAny reports whether the current event began while one of some calls with its value of same was running.
func (f *precededBy) ranBesideAny(calls *table[bool]) bool {
	if len(calls.rows) == 0 {
		return false
	}
	for id := range f.at.overlapsOf() {
		if calls.find(append([]byte(id), f.key...)) != nil {
			return true
		}
	}
	return false
}

func (f *precededBy) end() {
	f.reset()
	f.served.reset()
	f.cancels.reset()
}

// followedBy keeps the events that have no later partner yet.
type followedBy struct{ pairing }

func (f *followedBy) event(may possible) {
	is := f.roles(may)
	if is.companion {
		f.answer()
	}
	if is.subject {
		f.applied = true
		in := f.groups.open(f.key)
		in.free = append(in.free, f.keep(held{place: f.here(), eventType: f.at.eventType}))
	}
}

func (f *followedBy) answer() {
	in := f.groups.find(f.key)
	switch {
	case in == nil || len(in.free) == 0 && f.SuchThat == "":
	case !f.Once:
		partner := f.current()
		in.free = slices.DeleteFunc(in.free, func(event *held) bool { return f.suits(in, event, &partner) })
	case f.SuchThat == "":
		f.take(in, new(f.current()))
	case len(in.free) > 0: // or else no swap can gain anything, now or later
		f.take(in, f.keep(f.current()))
	}
}

func (f *followedBy) end() {
	defer f.reset()
	type waiter struct {
		*held
		key string
	}
	var left []waiter
	for i, row := range f.groups.rows {
		for _, event := range row.value.free {
			if !f.unsettled(&f.groups.rows[i].value, event) && f.at.trace.Whole() {
				left = append(left, waiter{event, row.key})
			}
		}
	}
	slices.SortFunc(left, func(a, b waiter) int { return cmp.Compare(a.position, b.position) })
	for _, w := range left {
		f.breach(func() (place, model.Note) {
			if at, note, isTested := whyNoneSuits(w.held); isTested {
				return at, note
			}
			return w.place, f.forValue(noLater, noLaterFor, w.key, w.eventType)
		})
	}
}

// neverAfter forbids an event that has an earlier partner.
type neverAfter struct {
	pairing
	// calls has the value of same of each tool call that is a partner, by call_id.
	calls table[string]
}

// cancelsItsCall lets a result or an error that does not repeat its call's arguments take them from that call.
func (f *neverAfter) cancelsItsCall(may possible) bool {
	if len(f.calls.rows) == 0 || may != (possible{cancel: true}) || f.at.eventType != model.ToolError && f.at.eventType != model.ToolResult {
		return false
	}
	key := f.calls.find(canon.Member(f.at.Event.Payload(), "call_id"))
	if key == nil || canon.Member(f.at.Event.Payload(), "args") != nil || !f.matches(&f.cancel) {
		return false
	}
	f.key = append(f.key[:0], *key...)
	f.cancelPartners()
	return true
}

func (f *neverAfter) event(may possible) {
	if f.cancelsItsCall(may) {
		return
	}
	is := f.roles(may)
	if is.subject {
		f.checkSpelling()
		f.forbid()
	}
	if is.cancel {
		f.cancelPartners()
	}
	if is.companion {
		if f.applied = true; f.CancelledBy != nil && strings.Contains(f.Same, "event.payload.args") {
			if id := f.at.callOf(); len(id) > 0 && string(id) != `""` && string(id) != "null" {
				*f.calls.open(id) = string(f.key)
			}
		}
		if f.noteSpelling(); f.SuchThat != "" || len(f.groups.open(f.key).free) == 0 {
			in := f.groups.open(f.key)
			in.free = append(in.free, f.keep(f.current()))
		}
	}
}

func (f *neverAfter) forbid() {
	in, event := f.groups.find(f.key), f.current()
	if in == nil {
		return
	}
	if i := f.find(in, &event); i < 0 {
		f.unsettled(in, &event)
	} else if partner := in.free[i]; f.CancelledBy == nil || len(f.at.trace.Gaps) == 0 {
		f.breach(func() (place, model.Note) {
			return event.with(partner.place), forbiddenAfter.With(event.eventType, partner.number())
		})
	}
}

func (f *neverAfter) end() {
	f.reset()
	f.calls.reset()
}
