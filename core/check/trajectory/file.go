package trajectory

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/compat/evarness"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// mostExpected bounds the work of pairing one trace's calls.
const mostExpected = 1000

// An expectation is what the file says of one case.
type expectation struct {
	name  string
	calls []expectedCall
	// fromMessages says that the calls were taken from reference messages, where a step is one reply of the model.
	fromMessages bool
}

type expectedCall struct {
	tool string
	args []byte // c1 text, or nil for any arguments
	step int    // the calls of one step may come in any order
}

// forbidsCalls reports whether the case has an empty list of calls, which demands that none is made.
func (e *expectation) forbidsCalls() bool { return len(e.calls) == 0 && !e.fromMessages }

// steps returns where each step starts and ends among the calls.
func (e *expectation) steps() (spans [][2]int) {
	for i, call := range e.calls {
		if i == 0 || call.step != e.calls[i-1].step {
			spans = append(spans, [2]int{i, i})
		}
		spans[len(spans)-1][1]++
	}
	return spans
}

var (
	caseKeys    = []string{"case", "case_id", "id"}
	messageKeys = []string{"messages", "reference_outputs"}
	recordKeys  = slices.Concat(caseKeys, messageKeys, []string{"calls", "description", "input", "inputs", "note", "tags"})
)

// parseFile passes on each case of a file.
func parseFile(name string, text []byte, use func(*expectation) error) (err error) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	ending := strings.ToLower(path.Ext(name))
	isYAML := ending == ".yaml" || ending == ".yml"
	if isYAML {
		document, err := evarness.ParseYAML(text)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		text, _ = document.MarshalJSON() // it cannot fail
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	var encoder canon.Encoder
	for {
		rest := bytes.TrimLeft(text[decoder.InputOffset():], " \t\r\n")
		var raw json.RawMessage
		if err = decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			err = errors.New("this is not valid JSON, or is cut off; give JSON, JSON Lines, or YAML in a file named .yaml")
		} else if raw, err = encoder.Append(nil, raw); err == nil && encoder.RepeatedKey() {
			err = errors.New("an object has a key twice; keep one")
		} else if err == nil {
			err = parseDocument(raw, use)
		}
		if err != nil && isYAML {
			return fmt.Errorf("%s: %w", name, err)
		} else if err != nil {
			return fmt.Errorf("%s:%d: %w", name, 1+bytes.Count(text[:len(text)-len(rest)], []byte("\n")), err)
		}
	}
}

// parseDocument takes one record, a list of records, or a map from each case to its calls.
func parseDocument(value []byte, use func(*expectation) error) error {
	add := func(e *expectation, err error) error {
		switch {
		case err != nil && e != nil:
			return fmt.Errorf("case %q: %w", e.name, err)
		case err != nil:
			return err
		case len(e.calls) > mostExpected:
			return fmt.Errorf("case %q expects more than the limit of %d calls; split it", e.name, mostExpected)
		}
		return use(e)
	}
	if value[0] == '[' {
		for record := range canon.Elements(value) {
			if err := add(parseRecord(record)); err != nil {
				return err
			}
		}
		return nil
	}
	if value[0] != '{' || first(value, slices.Concat(caseKeys, messageKeys, []string{"calls"})...) != nil {
		return add(parseRecord(value))
	}
	for key, calls := range canon.Members(value) {
		e := &expectation{name: canon.Unquote(key)}
		if err := add(e, e.addCalls(calls)); err != nil {
			return err
		}
	}
	return nil
}

func parseRecord(record []byte) (*expectation, error) {
	e := &expectation{name: nameOf(first(record, caseKeys...))}
	if e.name == "" {
		return nil, errors.New(`a record names no case; write it as {"case": "NAME", "calls": ["TOOL"]}`)
	}
	if err := refuseOtherKeys(record, recordKeys); err != nil {
		return e, err
	}
	calls, messages := canon.Member(record, "calls"), first(record, messageKeys...)
	if count(record, "calls")+count(record, messageKeys...) != 1 {
		return e, errors.New(`give either calls or messages; "calls": [] demands that no tool is called`)
	}
	if calls != nil {
		return e, e.addCalls(calls)
	}
	return e, e.addMessages(messages)
}

// addCalls takes a list of steps. A step is a call, or a list of calls whose order is free.
func (e *expectation) addCalls(list []byte) error {
	if list[0] != '[' {
		return errors.New("its calls are not a list; [] demands that no tool is called")
	}
	for entry := range canon.Elements(list) {
		step, calls := len(e.calls), [][]byte{entry}
		if entry[0] == '[' {
			calls = slices.Collect(canon.Elements(entry))
		}
		for _, call := range calls {
			if err := refuseOtherKeys(call, callKeys); err != nil {
				return err
			}
			if err := e.addCall(call, step); err != nil {
				return err
			}
		}
	}
	return nil
}

var (
	toolKeys = []string{"tool", "name"}
	argsKeys = []string{"args", "arguments", "input"}
	callKeys = slices.Concat(toolKeys, argsKeys, []string{"function", "id", "type"})
)

// addCall takes a tool's name, or a call as evpipe, OpenAI, LangChain or Anthropic writes one.
func (e *expectation) addCall(call []byte, step int) error {
	if function := first(call, "function"); function != nil {
		if err := refuseOtherKeys(function, callKeys); err != nil {
			return err
		}
		call = function
	}
	name, args := call, first(call, argsKeys...)
	if call[0] == '{' {
		name = first(call, toolKeys...)
	}
	if len(name) <= len(`""`) || name[0] != '"' || count(call, toolKeys...) > 1 || count(call, argsKeys...) > 1 {
		return fmt.Errorf(`call %d is neither a tool's name nor of the form {"tool": "NAME", "args": {}}`, len(e.calls)+1)
	}
	tool := canon.Unquote(name)
	if string(args) == `""` {
		args = []byte("{}")
	} else if args != nil && args[0] == '"' {
		if parsed, err := canon.Append(nil, []byte(canon.Unquote(args))); err == nil {
			args = parsed
		}
	}
	if args != nil && args[0] != '{' {
		return fmt.Errorf("the arguments of %s are not an object; give them by name, or leave them out to allow any", tool)
	}
	e.calls = append(e.calls, expectedCall{tool, args, step})
	return nil
}

// addMessages takes the calls of reference chat messages. Those of one message are one step.
func (e *expectation) addMessages(messages []byte) error {
	e.fromMessages = true
	if inner := first(messages, "messages"); inner != nil {
		messages = inner
	}
	if !bytes.HasPrefix(messages, []byte("[{")) {
		return errors.New(`its messages are not a list of chat messages; "calls": [] demands that no tool is called`)
	}
	for message := range canon.Elements(messages) {
		calls, err := callsIn(message)
		step := len(e.calls)
		for i := 0; i < len(calls) && err == nil; i++ {
			err = e.addCall(calls[i], step)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var errOtherMessage = errors.New("a message is not in the form of OpenAI's, LangChain's or Anthropic's chat messages, " +
	"so a call in it could be missed; list the case's calls under calls")

func callsIn(message []byte) (calls [][]byte, err error) {
	isSet := func(value []byte) bool { return value != nil && string(value) != "null" }
	listed := first(message, "tool_calls")
	if first(message, "role", "type") == nil || first(message, "content", "tool_calls") == nil || isSet(listed) && listed[0] != '[' {
		return nil, errOtherMessage
	}
	for key, value := range canon.Members(message) {
		if name := string(key); name != `"tool_calls"` && strings.HasSuffix(strings.ToLower(name), `calls"`) && value[0] == '[' && len(value) > 2 {
			return nil, errOtherMessage
		}
	}
	if single := first(message, "function_call"); isSet(single) {
		calls = append(calls, single)
	}
	// LangChain lists under tool_calls those that the content has too.
	if calls = slices.AppendSeq(calls, canon.Elements(listed)); len(calls) > 0 {
		return calls, nil
	}
	for block := range canon.Elements(first(message, "content")) {
		switch kind := nameOf(first(block, "type")); {
		case kind == "tool_use" || kind == "tool_call":
			calls = append(calls, block)
		case block[0] == '{' && kind == "" && first(block, "text") == nil,
			(strings.Contains(kind, "tool") || strings.Contains(kind, "call")) && !strings.HasSuffix(kind, "result"):
			return nil, errOtherMessage
		}
	}
	return calls, nil
}

func refuseOtherKeys(object []byte, known []string) error {
	for key := range canon.Members(object) {
		if name := canon.Unquote(key); !slices.Contains(known, name) {
			return fmt.Errorf("the key %q is not read; remove it, or use one of %s.%s", name, model.List(known), suggest.Hint(name, known))
		}
	}
	return nil
}

// first returns the first of an object's members that is present.
func first(object []byte, keys ...string) []byte {
	for _, key := range keys {
		if value := canon.Member(object, key); value != nil {
			return value
		}
	}
	return nil
}

func count(object []byte, keys ...string) (present int) {
	for _, key := range keys {
		if canon.Member(object, key) != nil {
			present++
		}
	}
	return present
}

// nameOf returns a string or a number as text, and else "".
func nameOf(value []byte) string {
	switch {
	case len(value) > 0 && value[0] == '"':
		return canon.Unquote(value)
	case isNumber(value):
		return string(value)
	}
	return ""
}
