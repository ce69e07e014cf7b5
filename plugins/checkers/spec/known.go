package spec

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/suggest"
	"github.com/evpipe/evpipe/plugins/internal/witness"
)

// A waiver is one [[known]] table.
type waiver struct {
	inv                    *invariant
	kind, reason, accepted string
	match                  []byte // a c1 object
	used                   int
	refusal                error // why match can equal no record
}

var (
	waived       = check.Define("spec.known", "that {inv} holds where {match}: {findings} of {kind} waived, accepted {accepted}: {reason}", "inv", "match", "findings", "kind", "accepted", "reason")
	unusedWaiver = check.Define("spec.known_unused", "the waiver of {kind} for {inv} where {match} matched nothing; it would still apply, so remove it if you no longer need it", "kind", "inv", "match")
)

func parseKnown(text []byte, spec *specification) (waivers []*waiver, _ error) {
	top, err := parseTOML(text)
	if err != nil {
		return nil, err
	}
	top.only("known")
	entries, _ := top.values["known"].([]map[string]any)
	if entries == nil { // an inline list has another type
		for _, entry := range get[[]any](top, "known", "a list of [[known]] tables") {
			values, _ := entry.(map[string]any)
			entries = append(entries, values)
		}
	}
	kinds := append(slices.Sorted(maps.Keys(codes)), witness.LogGap.Code, witness.MalformedLine.Code)
	for i, values := range entries {
		t := table{fmt.Sprintf("[[known]] number %d", i+1), values, top.err}
		t.only("inv", "kind", "match", "reason", "accepted")
		id, match := t.text("inv"), t.table("match", t.name+", in match,")
		w := &waiver{inv: spec.byID[quote(id)], kind: t.text("kind"), reason: t.text("reason"), accepted: t.text("accepted")}
		switch {
		case w.inv == nil:
			t.fail("names the invariant %q, which the spec lacks.%s", id, suggest.Hint(id, spec.ids()))
		case !slices.Contains(kinds, w.kind):
			t.fail("has the unknown kind %q.%s", w.kind, suggest.Hint(w.kind, kinds))
		case len(match.values) == 0:
			t.fail(`lacks "match", and would waive every record`)
		default:
			match.only(w.inv.witness...)
		}
		if hasDate(match.values) {
			w.refusal = fmt.Errorf("%s has a TOML date or time in match, and no record can have one; write it in quotes, as the record does", t.name)
		}
		if w.match, err = canon.Marshal(keepFloats(match.values)); err != nil {
			match.fail("has a value that no record can have")
		}
		waivers = append(waivers, w)
	}
	return waivers, *top.err
}

func hasDate(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, hasDate)
	case []map[string]any:
		return slices.ContainsFunc(value, func(each map[string]any) bool { return hasDate(each) })
	case map[string]any:
		return hasDate(slices.Collect(maps.Values(value)))
	}
	_, isDate := value.(time.Time)
	return isDate
}

// A float is written so that 1.0 stays apart from 1.
type float float64

func (f float) MarshalJSON() ([]byte, error) { return canon.AppendFloat(nil, float64(f)), nil }

func keepFloats(value any) any {
	switch value := value.(type) {
	case float64:
		return float(value)
	case []any:
		for i := range value {
			value[i] = keepFloats(value[i])
		}
	case []map[string]any:
		for i := range value {
			keepFloats(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = keepFloats(value[key])
		}
	}
	return value
}

func (w *waiver) covers(inv *invariant, kind string, data []byte) bool {
	if w.inv != inv || w.kind != kind {
		return false
	}
	for key, want := range canon.Members(w.match) {
		if !bytes.Equal(canon.Member(data, canon.Unquote(key)), want) {
			return false
		}
	}
	return true
}

func (w *waiver) note() model.Note {
	if w.used == 0 {
		return unusedWaiver.With(w.kind, w.inv.id, show(w.match))
	}
	return waived.With(w.inv.id, show(w.match), model.Count(w.used, "finding"), w.kind, w.accepted, w.reason)
}
