package events

import (
	"maps"
	"slices"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/model"
)

var (
	droppedKeys = model.Define("events.dropped_keys", "these top-level keys are not part of an event, and were dropped: {keys}", "keys")
	lostFields  = model.Define("events.lost_fields", `events that have no "payload" have {keys} in its place, which no rule can read; move their fields into "payload"`, "keys")
)

// DroppedKeys gathers the top-level keys that conversion dropped. The zero value has none.
type DroppedKeys struct {
	// besidePayload says of each key whether some event has it as well as a
	// payload. Such a key is the logger's own, like a host name.
	besidePayload map[string]bool
}

// Add takes a converted event.
func (s *DroppedKeys) Add(e *Event) {
	for _, field := range e.Dropped {
		s.add(field.Key, len(e.Payload) > len("{}"))
	}
}

func (s *DroppedKeys) add(key []byte, besidePayload bool) {
	const mostKeys, longest = 256, 64
	key = key[:min(len(key), longest)]
	was, known := s.besidePayload[string(key)]
	if known && (was || !besidePayload) {
		return
	}
	if !known && len(s.besidePayload) >= mostKeys {
		if key = []byte("..."); besidePayload {
			return
		}
	}
	if s.besidePayload == nil {
		s.besidePayload = map[string]bool{}
	}
	s.besidePayload[string(key)] = besidePayload
}

// Merge adds what another goroutine gathered.
func (s *DroppedKeys) Merge(other *DroppedKeys) {
	for _, key := range slices.Sorted(maps.Keys(other.besidePayload)) {
		s.add([]byte(key), other.besidePayload[key])
	}
}

// Report notes the dropped keys on a run. Keys that only ever stand in place of
// a payload are what the events had to say, so losing them makes it incomplete.
func (s *DroppedKeys) Report(run *model.Run) {
	var beside, instead []string
	for _, key := range slices.Sorted(maps.Keys(s.besidePayload)) {
		if name := canon.Unquote([]byte(`"` + key + `"`)); s.besidePayload[key] {
			beside = append(beside, name)
		} else {
			instead = append(instead, name)
		}
	}
	if len(beside) > 0 {
		run.Notes = append(run.Notes, droppedKeys.With(model.List(beside)))
	}
	if len(instead) > 0 {
		run.Incomplete = append(run.Incomplete, lostFields.With(model.List(instead)))
	}
}
