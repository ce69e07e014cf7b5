package script

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/expr/vacuity"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/suggest"
)

var (
	mixedKinds   = model.Define("script.never_equal", `{place} compares {value} with the string "{value}", and the two are never equal; give both one type, as with str or int`, "place", "value")
	unknownType  = model.Define("script.unknown_type", `{place} names the event type "{type}", which is not a standard type and is not in the evidence.{hint} If it is right, list it in event_types`, "place", "type", "hint")
	cannotShow   = model.Define("script.cannot_show", "{place} looks for {type} events, which the source of this run cannot show; record them, and list them in the importer's event_types if it has that setting", "place", "type")
	noCalls      = model.Define("script.no_calls", `{place} looks for tool_called events, and the run has none, but has "{own}" events that name a tool; record calls as tool_called, or add unrelated = ["{own}"] if those are something else`, "place", "own")
	untracedTool = model.Define("script.untraced_tool", `the script looks at tools, and the importer says that calls of "{tool}" are never traced; trace them, or add unrelated = ["{tool}"] if the script is not about that tool`, "tool")
)

// Settings are a block's settings of these names, by which it settles a doubt about its script.
type Settings struct {
	Unrelated      []string
	OptionalFields []string
	EventTypes     []string
	SelfTest       bool
}

func (p *Program) placeOf(constant string) string {
	if p.constants[constant] == 0 {
		return p.name
	}
	return fmt.Sprintf("%s:%d", p.name, p.constants[constant])
}

func (m *machine) watched(path []string) *vacuity.Field {
	if len(path) > 0 && path[0] == vacuity.Decoded {
		return &vacuity.Field{Root: "json", Path: path[1:], Role: vacuity.Data}
	}
	return &vacuity.Field{Root: m.noun, Path: path, Role: vacuity.Data}
}

func newWatch(s Settings, place string, fields ...*vacuity.Field) *vacuity.Watch {
	return &vacuity.Watch{
		Settings: vacuity.Settings{Unrelated: s.Unrelated, OptionalFields: s.OptionalFields},
		Setting:  place, Against: vacuity.False, Fields: fields,
		Cite: func(note model.Note) model.Finding { return model.Finding{Note: note} },
	}
}

// doubts lists why a script that refused nothing could not have been relied on to. It puts what the script read to
// the tests that a contract's conditions get. tools are those of the run.
func (m *machine) doubts(s Settings, tools vacuity.Names) (findings []model.Finding) {
	if mixed := m.seen.mixed; mixed != nil && !slices.Contains(s.Unrelated, mixed.text) {
		findings = append(findings, model.Finding{Note: mixedKinds.With(fmt.Sprintf("%s:%d", m.name, mixed.line), mixed.text)})
	}
	findings = slices.Concat(findings, m.doubtFields(s), m.doubtNames(s, tools))
	return findings[:min(len(findings), mostFindings)]
}

func (m *machine) doubtFields(s Settings) (findings []model.Finding) {
	keys := slices.Sorted(maps.Keys(m.seen.reads))
	// A placeholder that the script itself names is no surprise to it.
	for constant := range m.constants {
		if vacuity.MayBeHidden(canon.AppendString(nil, constant)) {
			s.Unrelated = append(slices.Clip(s.Unrelated), constant)
		}
	}
	for _, key := range keys {
		r := m.seen.reads[key]
		if len(r.lacking)+len(r.suspects) == 0 || len(findings) >= mostFindings {
			continue
		}
		last := r.path[len(r.path)-1]
		f := m.watched(r.path)
		f.MayLack, f.Probed, f.Shallow = r.found, m.probes[last], true
		w := newWatch(s, m.placeOf(last), f)
		for _, other := range keys {
			if sibling := m.seen.reads[other]; other != key {
				w.Fields = append(w.Fields, m.watched(sibling.path))
			}
		}
		records := r.suspects
		if !r.found {
			records = slices.Concat(records, r.lacking)
		}
		for _, w.Record = range records {
			w.See(f, w.Record, 0, vacuity.Favoured)
		}
		for _, finding := range w.Findings(w.Take(), nil) {
			if !r.found || finding.Args["similar"] == "" {
				findings = append(findings, finding)
			}
		}
	}
	return findings
}

func (m *machine) doubtNames(s Settings, tools vacuity.Names) (findings []model.Finding) {
	for _, constant := range slices.Sorted(maps.Keys(m.seen.names)) {
		n := m.seen.names[constant]
		if len(constant) > longestName || len(findings) >= mostFindings {
			continue
		}
		f := &vacuity.Field{Root: "a value", Role: vacuity.Data}
		if isAmong(n.others, tools) {
			f.Root, f.Role = "a tool", vacuity.Tool
		}
		f.CompareWith([]string{string(canon.AppendString(nil, constant))}, vacuity.Either)
		others := slices.DeleteFunc(n.others.Sorted(), func(other string) bool {
			return other != constant && (slices.Contains(m.beside[constant], other) || m.constants[other] == m.constants[constant])
		})
		if isInVocabulary(constant) {
			// A type can go by two spellings in one run, as a tool can.
			f.Root, f.Role, others = "an event's type", vacuity.Type, slices.DeleteFunc(others, isInVocabulary)
		} else if n.isMet && f.Role != vacuity.Tool {
			continue
		}
		w := newWatch(s, m.placeOf(constant), f)
		for _, other := range others {
			w.See(f, canon.AppendString(nil, other), 0, vacuity.Read)
		}
		findings = append(findings, w.Findings(w.Take(), map[vacuity.Role][]string{f.Role: others})...)
	}
	return findings
}

func isInVocabulary(eventType string) bool { return slices.Contains(model.Vocabulary, eventType) }

// isAmong reports whether there are names, and most of them are in a set.
func isAmong(names, set vacuity.Names) bool {
	in := 0
	for name := range names {
		if _, ok := set[name]; ok {
			in++
		}
	}
	return 2*in > len(names)
}

// doubtEvents lists what a run's traces may not show of what the script looked for.
func (m *machine) doubtEvents(s Settings, run *model.Run, all *reading) (findings []model.Finding) {
	add := func(note model.Note) { findings = append(findings, model.Finding{Note: note}) }
	known := slices.Concat(model.Vocabulary, s.EventTypes, run.EventTypes, all.types.Sorted())
	isAboutTools := m.seen.reads["payload\x01tool"] != nil
	for _, constant := range slices.Sorted(maps.Keys(m.seen.names)) {
		n, place := m.seen.names[constant], m.placeOf(constant)
		_, isPiece := m.seen.searches[constant]
		if isAboutTools = isAboutTools || constant == model.ToolCalled; n.isMet || isPiece || !isAmong(n.others, all.types) {
			continue
		}
		own := slices.DeleteFunc(all.types.Sorted(), func(eventType string) bool {
			return isInVocabulary(eventType) || m.constants[eventType] > 0 || slices.Contains(s.Unrelated, eventType) || slices.Contains(s.EventTypes, eventType)
		})
		switch i := slices.IndexFunc(own, func(eventType string) bool { _, ok := all.namingTools[eventType]; return ok }); {
		case !slices.Contains(known, constant):
			add(unknownType.With(place, constant, suggest.Hint(constant, known)))
		case !run.CanShow(constant):
			add(cannotShow.With(place, constant))
		case constant == model.ToolCalled && i >= 0:
			add(noCalls.With(place, own[i]))
		}
	}
	for _, note := range run.Notes {
		if note.Code != model.UntracedTool.Code && note.LimitsRules() {
			add(note)
		} else if tool := note.Args["tool"]; note.LimitsRules() && isAboutTools && !slices.Contains(s.Unrelated, tool) {
			add(untracedTool.With(tool))
		}
	}
	return findings[:min(len(findings), mostFindings)]
}

// inEvents returns the withheld paths as an event has them.
func inEvents(withheld []string) (paths []string) {
	for _, path := range withheld {
		paths = append(paths, strings.TrimSuffix("payload."+path, "."))
	}
	return paths
}
