package events

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	builtin "github.com/evpipe/evpipe/core/internal/patterns"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/lazy"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// DetectedField is the payload field that says, for each pattern, whether the event's text has a match.
const DetectedField = "detected"

// A Detector looks for named patterns in private text. It is safe for concurrent use. A nil one looks for nothing.
type Detector struct {
	names   []string // in c1's order
	matches []func(text []byte) bool
	hidden  func(text []byte) bool
	notes   []model.Note
}

var patternName = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_]*$`)

// NewDetector returns a detector of ready patterns and regular expressions, or nil if there are none.
// hidden tells a text that stands in for content, or is marked as cut short.
func NewDetector(ready []string, own map[string]string, hidden func(text []byte) bool) (*Detector, error) {
	all := map[string]func([]byte) bool{}
	for _, name := range ready {
		if all[name] = builtin.Ready[name]; all[name] == nil {
			known := slices.Sorted(maps.Keys(builtin.Ready))
			return nil, fmt.Errorf("%q is not one of %s; a pattern of your own goes in patterns.%s", name, strings.Join(known, ", "), suggest.Hint(name, known))
		}
	}
	var notes []model.Note
	for _, name := range slices.Sorted(maps.Keys(own)) {
		pattern, err := regexp.Compile(own[name])
		switch {
		case !patternName().MatchString(name):
			return nil, fmt.Errorf("%q cannot name a pattern; use letters, digits and underscores", name)
		case all[name] != nil:
			return nil, fmt.Errorf("%q is in detect too; give it another name", name)
		case err != nil:
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		all[name], notes = pattern.Match, append(notes, model.Pattern.With(name, canon.HexSum([]byte(own[name]))[:12]))
	}
	if len(all) == 0 {
		return nil, nil
	}
	d := &Detector{names: slices.Sorted(maps.Keys(all)), hidden: hidden, notes: notes}
	for _, name := range d.names {
		d.matches = append(d.matches, all[name])
	}
	return d, nil
}

// Withhold adds the field to a run's withheld ones. A rule can then read the answers that are there, while a
// missing answer or a misspelt name is an error that try does not catch.
func (d *Detector) Withhold(withheld []string) []string {
	if d == nil {
		return withheld
	}
	return slices.Compact(slices.Sorted(slices.Values(append(slices.Clip(withheld), DetectedField))))
}

// Describe says of a run that its text was searched, and for which patterns.
func (d *Detector) Describe(run *model.Run) {
	if d != nil {
		run.Withheld, run.Notes = d.Withhold(run.Withheld), append(run.Notes, d.notes...)
	}
}

// Detect returns the c1 text of [DetectedField] for some c1 text, or nil. Unless the value is whole, a
// pattern with no match is left out, since it may be in the part that is lacking.
func (d *Detector) Detect(value []byte, whole bool) []byte {
	if d == nil || len(value) == 0 {
		return nil
	}
	found := make([]bool, len(d.names))
	whole = d.search(value, found) && whole
	object := []byte("{")
	for i, name := range d.names {
		if found[i] || whole {
			object = strconv.AppendBool(append(canon.AppendString(separate(object), name), ':'), found[i])
		}
	}
	if len(object) == 1 {
		return nil
	}
	return append(object, '}')
}

// search looks in each key, string and number, and reports whether none was hidden.
func (d *Detector) search(value []byte, found []bool) (whole bool) {
	whole = true
	switch value[0] {
	case '{':
		for key, member := range canon.Members(value) {
			d.search(key, found)
			whole = d.search(member, found) && whole
		}
		return whole
	case '[':
		for element := range canon.Elements(value) {
			whole = d.search(element, found) && whole
		}
		return whole
	case 't', 'f', 'n':
		return true
	case '"':
		value = canon.AppendUnquoted(nil, value)
	}
	plain := unescape(value)
	for i, matches := range d.matches {
		found[i] = found[i] || matches(value) || len(plain) != len(value) && matches(plain)
	}
	return !d.hidden(value)
}

// textKeys has the payload fields in which programs record the text of each type of event.
var textKeys = map[string][]string{
	model.LLMResponse: {"text", "output", "content", "answer", "response", "completion", "message"},
	model.ToolCalled:  {"args", "arguments", "input", "params"},
	model.ToolResult:  {"result", "output", "content", "response"},
}

var errHasDetected = errors.New(`the payload has a field "detected", where detect and patterns put their answers; rename it`)

// mark returns a recorded event's payload with what was detected in it before it was redacted. An event that is
// not known to have its text gets only the matches.
func (d *Detector) mark(e *Event) ([]byte, error) {
	if canon.Member(e.Payload, DetectedField) != nil {
		return nil, errHasDetected
	}
	keys, isCall := textKeys[string(e.Type[1:len(e.Type)-1])]
	whole := !isCall && len(e.Payload) != len(e.Unredacted)
	var texts [][]byte
	for key, member := range canon.Members(e.Unredacted) {
		name := canon.Unquote(key)
		whole = whole || slices.Contains(keys, name) && string(member) != "null"
		// A result may repeat its call's arguments, and an answer its prompt.
		isInput := string(e.Type) != `"`+model.ToolCalled+`"` && isCall && slices.Contains([]string{"args", "arguments", "input", "prompt"}, name)
		if !isInput && !slices.Contains(programsOwn, string(key)) && name != "call_id" {
			texts = append(texts, member)
		}
	}
	whole = whole && string(canon.Member(e.Unredacted, "truncated")) != "true"
	if found := d.Detect(slices.Concat([]byte("["), bytes.Join(texts, []byte(",")), []byte("]")), whole); found != nil {
		return WithMember(e.Payload, DetectedField, found), nil
	}
	return e.Payload, nil
}
