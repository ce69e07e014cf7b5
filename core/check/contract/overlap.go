package contract

import (
	"slices"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/model"
)

// A call that was still running when another began did not precede it: the two ran side by side, and either could
// have started first. The later one lists the call_id of the earlier under overlaps.

var stillRunning = defineBreach("contract.partner_still_running", "this {type} event began while the call that should precede it was still running", "type")

// callOf returns the c1 text of the current event's call_id, if it starts a tool call.
func (at *Cursor) callOf() []byte {
	if at.eventType != model.ToolCalled {
		return nil
	}
	return canon.Member(at.Event.Payload(), "call_id")
}

// overlapsOf returns the ids of the calls that were running as the current event began, or nil.
func (at *Cursor) overlapsOf() (ids map[string]bool) {
	for id := range canon.Elements(canon.Member(at.Event.Payload(), "overlaps")) {
		if ids == nil {
			ids = map[string]bool{}
		}
		ids[string(id)] = true
	}
	return ids
}

// ordersCalls reports whether the contract may rely on which of two tool calls began first.
func (m *monitor) ordersCalls() bool {
	return (m.PrecededBy != nil || m.FollowedBy != nil) && m.companion.MayMatch(model.ToolCalled) && m.subject.MayMatch(model.ToolCalled)
}

// hiddenOverlaps returns a withheld path without which the contract cannot see that two calls overlap, or "".
func (m *monitor) hiddenOverlaps(run *model.Run) string {
	if i := slices.IndexFunc(run.Withheld, func(path string) bool { return path == "overlaps" || path == "call_id" }); i >= 0 && !m.Terse && m.ordersCalls() {
		return run.Withheld[i]
	}
	return ""
}
