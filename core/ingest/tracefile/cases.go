package tracefile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/events"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

// This file finds the test case of each event and trace, and keeps different cases apart.

// readCase returns an event's values of the keys, which it takes out of those that the event dropped.
func readCase(e *events.Event, keys []string, starts bool) (values ingest.CaseValues) {
	for i, key := range keys {
		if key == "" {
			continue
		}
		if value := caseValue(e, key, starts); value != "" {
			if values == nil {
				values = make(ingest.CaseValues, len(keys))
			}
			values[i] = value
		}
	}
	e.Dropped = slices.DeleteFunc(e.Dropped, func(f canon.Field) bool { return slices.Contains(keys, string(f.Key)) })
	return values
}

func caseValue(e *events.Event, key string, starts bool) string {
	if key == "trace" {
		return textAt(e.Trace, "")
	} else if inside, found := strings.CutPrefix(key, "payload."); found {
		return textAt(e.Unredacted, inside)
	}
	for _, field := range e.Dropped {
		var value string
		if rest, found := strings.CutPrefix(key, string(field.Key)); found && (rest == "" || rest[0] == '.') {
			value = textAt(field.Value, strings.TrimPrefix(rest, "."))
		} else if roleOf(field.Key) == holderRole {
			value = textAt(field.Value, key)
		}
		if value != "" {
			return value
		}
	}
	if starts {
		return textAt(e.Unredacted, key)
	}
	return ""
}

// textAt returns the string, number or bool at a dotted path in c1 text, or "". Keys may have dots of their own.
func textAt(value []byte, path string) string {
	if path == "" && len(value) > 0 && !strings.ContainsRune("{[n", rune(value[0])) {
		return string(idText(value))
	}
	for key, member := range canon.Members(value) {
		if rest, found := strings.CutPrefix(path, canon.Unquote(key)); found && (rest == "" || rest[0] == '.') {
			if text := textAt(member, strings.TrimPrefix(rest, ".")); text != "" {
				return text
			}
		}
	}
	return ""
}

// addCase makes a line's case a part of its run's id: one run of a suite has many cases, and one case may be
// run many times. What the line does not say of its case is as the last line of its run said.
func (f *file) addCase(e *entry) {
	if e.values != nil && e.values[0] != "" {
		e.ids = cmp.Or(e.ids, new([roleCount]string))
		e.ids[caseRole] = e.values[0]
	}
	ids := e.ids
	if ids == nil || ids[caseRole] == "" && f.cases == nil {
		return
	}
	if f.cases == nil {
		f.cases = map[[2]string]string{}
	}
	run, name := ids[runRole], ids[caseRole]
	label := cmp.Or(f.cases[[2]string{run, name}], name, f.cases[[2]string{ids[parentRunRole]}])
	if name != "" && e.values != nil && e.values[1] != "" {
		label = name + "#" + e.values[1]
		f.cases[[2]string{run, name}] = label
	}
	if label == "" {
		return
	}
	if run != "" {
		f.cases[[2]string{run}] = label
	}
	ids[caseRole], ids[runRole] = label, strings.TrimSuffix(label+"/"+run, "/")
	if ids[parentRunRole] != "" {
		ids[parentRunRole] = label + "/" + ids[parentRunRole]
	}
}

// A caseBook has the cases of a survey's lines, and the sessions that several cases share.
type caseBook struct {
	of     map[caseHolder]string
	parted map[string]bool
	named  bool // the pipeline says which key is the case
}

// A caseHolder is a trace or a run, or the stretch of a line that names neither.
type caseHolder struct {
	unit    unitKey
	stretch stretchKey
}

func (b *caseBook) add(e *entry, own *unit) {
	if e.ids != nil && e.ids[caseRole] != "" {
		for _, holder := range [...]caseHolder{{unit: own.unitKey}, {stretch: stretchKey{e.from, e.stretch}}} {
			b.of[holder] = cmp.Or(b.of[holder], e.ids[caseRole])
		}
	}
}

// caseOf returns the case of a line, which an earlier or later line may have named.
func (b *caseBook) caseOf(e *entry, own *unit) string {
	if own != nil {
		return b.of[caseHolder{unit: own.unitKey}]
	}
	return b.of[caseHolder{stretch: stretchKey{e.from, e.stretch}}]
}

// part finds the sessions that have several cases, and reports whether there are any.
func (b *caseBook) part(sightings []sighting) bool {
	first := map[*unit]string{}
	for _, s := range sightings {
		if s.own == nil || s.session == nil {
			continue
		}
		if name := b.caseOf(nil, s.own); name != "" {
			if first[s.session] = cmp.Or(first[s.session], name); first[s.session] != name {
				b.parted[s.session.value] = true
			}
		}
	}
	return len(b.parted) > 0
}

var severalCases = sdk.Define("trace.several_cases", `its events name different cases or attempts; give each its own "trace" key`)

// hold keeps an event until its trace ends, since any line may name the case that run_started is to have.
func (w *writer) hold(e *entry) {
	if !w.values.Fill(e.values) && !w.mixed {
		w.mixed, w.lacks = true, append(w.lacks, severalCases.With())
	}
	w.held = append(w.held, slices.Clone(e.text))
}

// release writes the events that were held, and returns the trace's id.
func (w *writer) release(id string) string {
	c, started := w.namer.Name(id, w.values), false
	for _, text := range w.held {
		if event, err := model.ViewEvent(text); err == nil && string(event.Type) == model.RunStarted {
			started = true
			text = model.AppendEvent(nil, event.NodeID(), c.AddTo(event.Payload()), event.Seq(), canon.AppendString(nil, model.RunStarted))
		}
		w.run.AddEvent(text)
	}
	if !started && c.Attempt != "" {
		w.unstarted.Add(c.ID)
	}
	return c.ID
}
