package contract

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/expr"
	"github.com/evpipe/evpipe/core/model"
)

// Limits on such_that in one trace. They count work and not time, so every machine gives the same answer.
const (
	mostTests     = 1_000_000
	testsPerEvent = 100     // that each event which is kept adds to mostTests
	bytesPerTest  = 4 << 10 // of the two events, for which a test counts once more
	mostKeptMiB   = 256
)

// A pairing is what the forms that relate two events share. It keeps the earlier events of a trace by their value
// of same, and finds among them the ones that suit a later event.
type pairing struct {
	*monitor
	groups      table[pool]
	texts       []byte // of the events that are kept
	tests, kept int
	hasCalls    bool // some event that is kept starts a tool call
}

// A pool is the earlier events that agree on same.
type pool struct {
	free  []*held // oldest first
	taken []*held // with once and such_that: those that serve a later event, and could be swapped for another
	// used says that an event has left free to serve another.
	used bool
	// err is the first pair that could not be tested.
	err *model.Finding
	// voided is the latest event that was cancelled, and voidedBy the event that cancelled it.
	voided   *held
	voidedBy place
}

// A held is an event as a pairing remembers it.
type held struct {
	place
	eventType string
	text      []byte // only with such_that
	call      []byte
	overlaps  map[string]bool

	serves *held // the later event that has taken this one
	// visited says that a search for a swap has been here. If that search failed, any other would fail here too.
	visited bool
	// refused is the latest event that did not meet such_that with this one, and rival the latest that did.
	refused, rival *held
	err            *model.Finding // the first of its pairs that could not be tested
}

// roles tests the current event. If it has a role, roles reads its value of same.
func (p *pairing) roles(may possible) (is possible) {
	is = possible{may.subject && p.matches(&p.subject), may.companion && p.matches(&p.companion), may.cancel && p.matches(&p.cancel)}
	if is != (possible{}) {
		p.readKey(is.subject || is.cancel || p.After != nil)
	}
	return is
}

// current describes the current event, in a way that holds only until the next.
func (p *pairing) current() held {
	e := held{place: p.here(), eventType: p.at.eventType, text: p.at.Event.Text}
	if p.hasCalls {
		e.overlaps = p.at.overlapsOf()
	}
	return e
}

// keep makes the description of the current event last until the trace ends.
func (p *pairing) keep(e held) *held {
	store := func(text []byte) []byte {
		const chunk = 64 << 10
		if len(text) > cap(p.texts)-len(p.texts) {
			p.texts = make([]byte, 0, max(chunk, len(text)))
		}
		p.texts = append(p.texts, text...)
		return p.texts[len(p.texts)-len(text):]
	}
	if e.text = nil; p.SuchThat != "" {
		if p.tests, p.kept = p.tests-testsPerEvent, p.kept+len(p.at.Event.Text); p.kept > mostKeptMiB<<20 {
			p.giveUp(tooMuchKept.With(mostKeptMiB))
		}
		e.text = store(p.at.Event.Text)
	}
	if call := p.at.callOf(); call != nil && p.After == nil {
		e.call, p.hasCalls = store(call), true
	}
	return &e
}

func (p *pairing) giveUp(why model.Note) {
	if p.err == nil {
		p.err = new(p.finding(p.here(), why))
	}
}

func (p *pairing) reset() {
	p.groups.reset()
	p.spellings.reset()
	p.texts, p.tests, p.kept, p.hasCalls = p.texts[:0], 0, 0, false
}

// ranBeside reports whether an earlier call was still running when a later one began.
func ranBeside(earlier, later *held) bool {
	return later.overlaps != nil && later.eventType == model.ToolCalled && later.overlaps[string(earlier.call)]
}

// suits reports whether two events are partners. A pair that cannot be tested is not, and the error is kept in case
// no other pair settles the matter.
func (p *pairing) suits(in *pool, earlier, later *held) bool {
	if earlier.position >= later.position || ranBeside(earlier, later) || p.err != nil {
		return false
	} else if p.SuchThat == "" {
		return true
	}
	event, partner := later, earlier
	if p.FollowedBy != nil {
		event, partner = earlier, later
	}
	if p.tests += 1 + (len(event.text)+len(partner.text))/bytesPerTest; p.tests > mostTests {
		p.giveUp(tooManyPairs.With(mostTests))
		return false
	}
	p.at.pair.partner = partner.text
	p.at.pair.Load(event.text)
	ok, err := p.relation.Matches()
	switch {
	case err != nil && event.err == nil:
		at, other := event, partner
		if field, is := errors.AsType[*expr.FieldError](err); is && strings.HasPrefix(field.Path, partnerName) {
			at, other = partner, event
		}
		event.err = new(p.finding(at.with(other.place), whyFailed("such_that", at.eventType, err)))
		in.err = cmp.Or(in.err, event.err)
	case ok && (event.rival == nil || event.rival.position < partner.position):
		event.rival = &held{place: partner.place}
	case !ok && err == nil && (event.refused == nil || event.refused.position < partner.position && p.FollowedBy == nil):
		event.refused = &held{place: partner.place}
	}
	return ok && err == nil
}

// find returns the place among a pool's free events of one that suits a later event, or -1.
func (p *pairing) find(in *pool, later *held) int {
	// The latest is the likeliest to meet such_that. Where any will do, the oldest is the one that others miss least.
	backward := p.SuchThat != "" && p.FollowedBy == nil
	for n := range in.free {
		if backward {
			n = len(in.free) - 1 - n
		}
		if p.suits(in, in.free[n], later) {
			return n
		} else if p.err != nil {
			break
		}
	}
	return -1
}

// take gives a later event an earlier one of its own. If those that suit it are all taken, it looks for a chain of
// swaps that frees one, so that as many events have partners as can, whatever order they came in.
func (p *pairing) take(in *pool, later *held) bool {
	var visited []*held
	if !p.takeOrSwap(in, later, &visited) {
		return false
	}
	for _, e := range visited {
		e.visited = false
	}
	return true
}

func (p *pairing) takeOrSwap(in *pool, later *held, visited *[]*held) bool {
	if i := p.find(in, later); i >= 0 {
		earlier := in.free[i]
		if in.used = true; i < len(in.free)/2 {
			copy(in.free[1:], in.free[:i])
			in.free = in.free[1:]
		} else {
			in.free = slices.Delete(in.free, i, i+1)
		}
		if p.SuchThat != "" {
			earlier.serves, in.taken = later, append(in.taken, earlier)
		}
		return true
	}
	for _, earlier := range slices.Backward(in.taken) {
		if p.tests++; p.tests > mostTests {
			p.giveUp(tooManyPairs.With(mostTests))
			return false
		} else if earlier.visited || !p.suits(in, earlier, later) {
			continue
		}
		if earlier.visited, *visited = true, append(*visited, earlier); p.takeOrSwap(in, earlier.serves, visited) {
			earlier.serves = later
			return true
		}
	}
	return false
}

// unsettled records the error, if there is one, that keeps an event without a partner from being judged.
func (p *pairing) unsettled(in *pool, event *held) bool {
	if p.err = cmp.Or(p.err, event.err); p.Once && in != nil {
		p.err = cmp.Or(p.err, in.err)
	}
	return p.err != nil
}

// whyNoneSuits words the breach of an event that such_that was tested on, or reports that it was not.
func whyNoneSuits(event *held) (_ place, _ model.Note, ok bool) {
	if event.rival != nil {
		return event.with(event.rival.place), allTaken.With(event.eventType, event.rival.number()), true
	} else if event.refused != nil {
		return event.with(event.refused.place), noneSuits.With(event.eventType, event.refused.number()), true
	}
	return place{}, model.Note{}, false
}

// cancelPartners voids the earlier events with the current one's value of same.
func (p *pairing) cancelPartners() {
	if in := p.groups.find(p.key); in != nil && len(in.free) > 0 {
		*in = pool{voided: in.free[len(in.free)-1], voidedBy: p.here()}
	} else if in != nil {
		in.taken, in.err = nil, nil
	}
}
