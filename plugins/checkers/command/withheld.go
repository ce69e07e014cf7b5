package command

import (
	"bytes"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/selftest"
	"github.com/evpipe/evpipe/core/program"
)

var mayReadWithheld = check.Define("command.withheld", "the program accepts the records, but data.{path} was withheld from them, and {why}; change the importer's redact, or list what the program does read in reads_payload", "path", "why")

// mostTried is how many records are tried with a withheld field put back.
const mostTried = 8

// standIns take the place of a withheld value. A program that looks at every field may refuse one.
var standIns = []any{"4111111111111111", "someone@example.org", "", 1e15, -1, true, []any{map[string]any{"a": nil}}}

// withheldAndRead returns the paths in data that were withheld, and reads_payload as paths that start with data.
func (s *settings) withheldAndRead(run *check.Run) (withheld, read []string) {
	if s.Each != eachTrace {
		return s.Withheld(run.Run), s.ReadsPayload
	}
	for _, path := range run.Withheld {
		withheld = append(withheld, "events.payload."+path)
	}
	for _, path := range s.ReadsPayload {
		// Any spelling of the way to a payload must overlap what was withheld from it.
		for _, step := range []string{"data.", "events.", "event.", "payload."} {
			path = strings.TrimPrefix(path+".", step)
			path = strings.TrimSuffix(path, ".")
		}
		read = append(read, strings.TrimSuffix("data.events.payload."+path, "."))
	}
	return withheld, read
}

// readsWithheld returns why a pass may rest on a field that the program was not shown, or nil.
func (s *settings) readsWithheld(ctx context.Context, run *check.Run, address string, p program.Program, accepted [][]byte, answers *answers) (*check.Finding, error) {
	paths, reads := s.withheldAndRead(run)
	if len(paths) == 0 {
		return nil, nil
	}
	code, err := pinnedCode(run, address)
	if err != nil {
		return nil, err
	}
	texts := readSmall(code)
	source := strings.Join(append(texts, s.source()), "\n")
	compiled := len(texts) < len(code) || strings.Contains(source, "\x00")
	for _, path := range paths {
		if slices.Contains(s.NotInVerdict, path) {
			continue
		}
		steps := strings.Split(path, ".")
		named := regexp.MustCompile(`(?i)(^|\W)` + regexp.QuoteMeta(steps[len(steps)-1]) + `(\W|$)`)
		overlaps := func(read string) bool {
			return strings.HasPrefix("data."+path+".", read+".") || strings.HasPrefix(read, "data."+path+".")
		}
		why := ""
		switch {
		case slices.ContainsFunc(reads, overlaps):
			why = "reads_payload has that field"
		case len(s.ReadsPayload) > 0:
		case compiled:
			why = "its code is not text that shows what it reads"
		case named.MatchString(source):
			why = "its code names that field"
		}
		if why != "" {
			return &check.Finding{Note: mayReadWithheld.With(path, why)}, nil
		}
		outcomes, err := s.probe(ctx, p, withStandIns(accepted, steps), answers)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(outcomes, func(o selftest.Outcome) bool { return o != selftest.Accepted }) {
			return &check.Finding{Note: mayReadWithheld.With(path, "its answer changes when that field is there")}, nil
		}
	}
	return nil, nil
}

func withStandIns(records [][]byte, steps []string) (changed [][]byte) {
	for _, record := range records {
		for _, standIn := range standIns {
			var data any
			decoder := json.NewDecoder(bytes.NewReader(record))
			decoder.UseNumber()
			if decoder.Decode(&data) != nil {
				break // it has a NaN
			}
			put(data, steps, standIn)
			if text, err := canon.Marshal(data); err == nil {
				changed = append(changed, text)
			}
		}
	}
	return changed
}

func put(into any, steps []string, value any) {
	switch into := into.(type) {
	case []any:
		for _, element := range into {
			put(element, steps, value)
		}
	case map[string]any:
		if len(steps) > 1 {
			put(into[steps[0]], steps[1:], value)
		} else {
			into[steps[0]] = value
		}
	}
}
