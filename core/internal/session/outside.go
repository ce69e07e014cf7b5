package session

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/ingest/events"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/model"
)

// ReadsPayload is a setting of every outside checker, and outside importer with an input. evpipe keeps it to itself,
// unless the plugin declares it.
var ReadsPayload = &host.Setting{
	Name: "reads_payload", Type: "list(string)",
	Doc: "All the payload fields that the checker reads, as dotted paths. It may then pass where others were withheld.",
}

// setGuarded marks a checker that evpipe did not write. Its passes are overruled where the evidence lacks
// events or fields that it may have read.
func (p *Plugin) setGuarded() {
	p.Guarded = true
	if !slices.ContainsFunc(p.Spec.Settings, func(s *host.Setting) bool { return s.Name == ReadsPayload.Name }) {
		p.Spec.Settings = append(p.Spec.Settings, ReadsPayload)
	}
}

// OwnSettings returns a block's settings without the one that the plugin does not know.
func (p *Plugin) OwnSettings(text []byte) []byte {
	var settings map[string]json.RawMessage
	if !slices.Contains(p.Spec.Settings, ReadsPayload) || json.Unmarshal(text, &settings) != nil || settings[ReadsPayload.Name] == nil {
		return text
	}
	delete(settings, ReadsPayload.Name)
	text, _ = json.Marshal(settings) // it was JSON
	return text
}

// PayloadRead returns the fields that a block's settings list in ReadsPayload, or nil if they have no such list.
func PayloadRead(text []byte) (paths []string) {
	if json.Unmarshal(canon.Member(text, ReadsPayload.Name), &paths) != nil {
		return nil
	}
	return paths
}

// Hides reports whether a withheld path takes anything from the field at a path. A Go struct
// takes a key in any letter case, so that does not count.
func Hides(run *bundle.Run, withheld, path string) (bool, error) {
	within := func(inner, outer string) bool {
		return strings.HasPrefix(strings.ToLower(inner)+".", strings.ToLower(outer)+".")
	}
	if within(withheld, path) || !within(path, withheld) {
		return within(withheld, path), nil
	}
	// Of a withheld object, a value may be kept. It must be there, and no event of its type may lack the object.
	holds, lacks := map[string]bool{}, map[string]bool{}
	err := run.VisitTraces(bundle.TraceVisitor{Event: func(_ *model.Trace, _ int, event model.Event) error {
		hasObject := false
		events.EachField(event.Payload(), func(at, _, value []byte) bool {
			hasObject = hasObject || string(at) == withheld
			if bytes.EqualFold(at, []byte(path)) && value[0] != '{' && value[0] != '[' {
				holds[string(event.Type)] = true
			}
			return within(path, string(at))
		})
		if !hasObject {
			lacks[string(event.Type)] = true
		}
		return nil
	}})
	for eventType := range holds {
		if lacks[eventType] {
			return true, err
		}
	}
	return len(holds) == 0, err
}

// WithoutEvents returns a copy of some evidence in which reading any event is an error.
func (s *Session) WithoutEvents(evidence *bundle.Evidence) (*bundle.Evidence, error) {
	file, err := os.CreateTemp(s.Host.Scratch(), "scores")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(evidence.WriteWithoutEvents(file), file.Close()); err != nil {
		return nil, err
	}
	return bundle.OpenEvidence(file.Name())
}
