package ingest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/ingest/events"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

// CaseKeys are an importer's settings case, attempt and tags: where each trace names its test case.
type CaseKeys struct {
	Case, Attempt string
	Tags          []string
}

// Check refuses settings that would do nothing. Call it from the settings' Validate.
func (k CaseKeys) Check() error {
	if k.Attempt != "" && k.Case == "" {
		return sdk.BadSetting("attempt", "an attempt is a repeat of a case; set case too")
	} else if slices.Contains(k.Tags, "") {
		return sdk.BadSetting("tags", "a name is empty")
	}
	return nil
}

// List returns the names in the order of [CaseValues], or nil if none is set.
func (k CaseKeys) List() []string {
	if k.Case == "" && len(k.Tags) == 0 {
		return nil
	}
	return append([]string{k.Case, k.Attempt}, k.Tags...)
}

// CaseValues are what a trace has under the case, the attempt and then each tag. It is nil if the trace has none.
type CaseValues []string

// Fill takes the values that are lacking from more. It reports false if the two name different cases or attempts.
func (v *CaseValues) Fill(more CaseValues) (agree bool) {
	if len(*v) == 0 {
		*v = slices.Clone(more)
		return true
	}
	agree = !v.Differs(more)
	for i, value := range more {
		(*v)[i] = cmp.Or((*v)[i], value)
	}
	return agree
}

// Differs reports whether the two name different cases or attempts.
func (v CaseValues) Differs(other CaseValues) bool {
	differs := func(i int) bool { return v[i] != "" && other[i] != "" && v[i] != other[i] }
	return len(v) > 0 && len(other) > 0 && (differs(0) || differs(1))
}

// A TraceCase is one trace's place in a suite.
type TraceCase struct {
	// ID is for the trace: the case, with "#" and the attempt after it if there is one.
	ID, Case, Attempt string
	Tags              []model.Tag
	named             bool
}

// AddTo returns the c1 payload of run_started with case, attempt and tags. What the payload has already stays.
func (c TraceCase) AddTo(payload []byte) []byte {
	if c.named {
		payload = events.WithMember(payload, "case", canon.AppendString(nil, c.Case))
	}
	if c.Attempt != "" {
		payload = events.WithMember(payload, "attempt", canon.AppendString(nil, c.Attempt))
	}
	for _, tag := range c.Tags {
		payload = events.WithMember(payload, "tags", events.WithMember(nil, tag.Name, canon.AppendString(nil, tag.Value)))
	}
	return payload
}

// A CaseNamer names the traces of one run after their cases.
type CaseNamer struct {
	CaseKeys
	found            []bool
	uses             map[Key]int
	unnamed, doubled Tally
	repeats          bool
}

// Name gives a trace its case. One that names none keeps its own id. Repeats with no attempt are numbered from 2.
func (n *CaseNamer) Name(id string, values CaseValues) TraceCase {
	if n.found == nil {
		n.found, n.uses = make([]bool, 2+len(n.Tags)), map[Key]int{}
	}
	c := TraceCase{Case: id}
	for i, value := range values {
		if n.found[i] = n.found[i] || value != ""; i >= 2 && value != "" {
			c.Tags = append(c.Tags, model.Tag{Name: n.Tags[i-2], Value: value})
		}
	}
	if c.named = len(values) > 0 && values[0] != ""; c.named {
		c.Case, c.Attempt = DistinctName(values[0]), DistinctName(values[1])
	} else if n.Case != "" {
		n.unnamed.Add(id)
	}
	for stated := c.Attempt; ; {
		if c.ID = c.Case; c.Attempt != "" {
			c.ID += "#" + c.Attempt
		}
		key := KeyOf(c.ID)
		if n.uses[key]++; n.uses[key] == 1 {
			return c
		}
		n.repeats = true
		number := strconv.Itoa(n.uses[key])
		if c.Attempt != "" {
			number = c.Attempt + "." + number
		}
		if stated != "" {
			n.doubled.Add(c.ID)
		}
		c.Attempt = number
	}
}

// AllDistinct reports whether each trace so far named a case and attempt that no other did.
func (n *CaseNamer) AllDistinct() bool { return n.Case != "" && n.unnamed.Count == 0 && !n.repeats }

var (
	noCase      = model.Define("cases.unnamed_traces", `{traces} lack "{key}" and keep their own ids, so they cannot be paired with the traces of another run; the first is {trace}`, "traces", "key", "trace")
	sameAttempt = model.Define("cases.same_attempt", "several traces have the case and attempt {trace}; if they are turns of one conversation, give them one session id, and otherwise give them different attempts", "trace")
)

// Report notes on the run the traces that have no case, and those that may be turns of one attempt.
func (n *CaseNamer) Report(run *sdk.RunWriter) {
	if n.unnamed.Count > 0 {
		run.AddNote(noCase.With(model.Count(n.unnamed.Count, "trace"), n.Case, n.unnamed.First))
	}
	if n.doubled.Count > 0 {
		run.AddNote(model.MaybeSplit.With(sameAttempt.With(n.doubled.First)))
	}
}

// RefuseUnseen takes a name that no trace of any of the runs had for a typo. what is "attribute" or "key".
func (k CaseKeys) RefuseUnseen(what string, runs ...*CaseNamer) error {
	for i, name := range k.List() {
		if name != "" && !slices.ContainsFunc(runs, func(n *CaseNamer) bool { return n.found != nil && n.found[i] }) {
			return fmt.Errorf("no trace has the %s %q; record it, or correct %s", what, name, [...]string{"case", "attempt", "tags"}[min(i, 2)])
		}
	}
	return nil
}

// IsStockSession reports whether a session's id is one that programs write for every run, and so joins nothing.
func IsStockSession(id []byte) bool {
	var room [24]byte
	if len(id) > len(room) {
		return string(id) == "00000000-0000-0000-0000-000000000000"
	}
	letters := room[:0]
	for _, c := range id {
		if c != '_' && c != '-' && c != ' ' {
			letters = append(letters, c|0x20)
		}
	}
	switch string(letters) {
	case "default", "defaultsession", "defaultsessionid", "defaultthread", "defaultconversation", "defaultuser", "session", "sessionid",
		"test", "testsession", "eval", "evalsession", "global", "anonymous", "local", "none", "null", "undefined", "unknown":
		return true
	}
	return false
}
