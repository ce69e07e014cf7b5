package trajectory

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/compat/evarness"
	"github.com/evpipe/evpipe/core/x/fileio"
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
	text = fileio.UTF8(text)
	ending := strings.ToLower(path.Ext(name))
	isYAML := ending == ".yaml" || ending == ".yml"
	if isYAML {
		document, err := evarness.ParseYAML(text)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		text, _ = document.MarshalJSON() // it cannot fail
	}
	var encoder canon.Encoder
	for after := text; ; {
		rest := bytes.TrimLeft(after, " \t\r\n")
		if len(rest) == 0 {
			return nil
		}
		var value []byte
		if value, after, err = nextValue(&encoder, rest); err != nil {
			rest = after
		} else if encoder.RepeatedKey() {
			err = errors.New("an object has a key twice; keep one")
		} else {
			err = parseDocument(value, use)
		}
		if err != nil && isYAML {
			return fmt.Errorf("%s: %w", name, err)
		} else if err != nil {
			return fmt.Errorf("%s:%d: %w", name, 1+bytes.Count(text[:len(text)-len(rest)], []byte("\n")), err)
		}
	}
}

// nextValue returns the c1 text of the first JSON value, and what follows it. Most often that is one line.
// With an error, rest starts at the fault.
func nextValue(encoder *canon.Encoder, text []byte) (value, rest []byte, err error) {
	line, rest, _ := bytes.Cut(text, []byte("\n"))
	if value, err = encoder.Append(nil, line); err == nil {
		return value, rest, nil
	}
	var raw json.RawMessage
	decoder := json.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&raw); err != nil {
		if fault, ok := errors.AsType[*json.SyntaxError](err); ok {
			text = text[max(fault.Offset-1, 0):]
		}
		return nil, text, errors.New("this is not valid JSON, or is cut off; give JSON, JSON Lines, or YAML in a file named .yaml")
	}
	if value, err = encoder.Append(nil, raw); err != nil {
		return nil, text, err
	}
	return value, text[decoder.InputOffset():], nil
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
			if err := add(parseRecord(objectOf(record))); err != nil {
				return err
			}
		}
		return nil
	}
	if o := objectOf(value); value[0] != '{' || o.count(caseKeys...)+o.count(messageKeys...)+o.count("calls") > 0 {
		return add(parseRecord(o))
	}
	for key, calls := range canon.Members(value) {
		e := &expectation{name: canon.Unquote(key)}
		if err := add(e, e.addCalls(calls)); err != nil {
			return err
		}
	}
	return nil
}

func parseRecord(record object) (*expectation, error) {
	e := &expectation{name: nameOf(record.first(caseKeys...))}
	if e.name == "" {
		return nil, errors.New(`a record names no case; write it as {"case": "NAME", "calls": ["TOOL"]}`)
	}
	if err := record.refuseOtherKeys(recordKeys); err != nil {
		return e, err
	}
	calls, messages := record.first("calls"), record.first(messageKeys...)
	if record.count("calls")+record.count(messageKeys...) != 1 {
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
			if err := objectOf(call).refuseOtherKeys(callKeys); err != nil {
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
func (e *expectation) addCall(name []byte, step int) error {
	call := objectOf(name)
	if function := call.first("function"); function != nil {
		name, call = function, objectOf(function)
		if err := call.refuseOtherKeys(callKeys); err != nil {
			return err
		}
	}
	args := call.first(argsKeys...)
	if name[0] == '{' {
		name = call.first(toolKeys...)
	}
	if len(name) <= len(`""`) || name[0] != '"' || call.count(toolKeys...) > 1 || call.count(argsKeys...) > 1 {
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
	if inner := canon.Member(messages, "messages"); inner != nil {
		messages = inner
	}
	if !bytes.HasPrefix(messages, []byte("[{")) {
		return errors.New(`its messages are not a list of chat messages; "calls": [] demands that no tool is called`)
	}
	for message := range canon.Elements(messages) {
		calls, err := callsIn(objectOf(message))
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

func callsIn(message object) (calls [][]byte, err error) {
	isSet := func(value []byte) bool { return value != nil && string(value) != "null" }
	listed := message.first("tool_calls")
	if message.first("role", "type") == nil || message.first("content", "tool_calls") == nil || isSet(listed) && listed[0] != '[' {
		return nil, errOtherMessage
	}
	for _, m := range message {
		isCalls := bytes.HasSuffix(m.key, []byte("calls")) || bytes.HasSuffix(m.key, []byte("Calls"))
		if isCalls && string(m.key) != "tool_calls" && bytes.HasPrefix(m.value, []byte("[{")) {
			return nil, errOtherMessage
		}
	}
	if single := message.first("function_call"); isSet(single) {
		calls = append(calls, single)
	}
	// LangChain lists under tool_calls those that the content has too.
	if calls = slices.AppendSeq(calls, canon.Elements(listed)); len(calls) > 0 {
		return calls, nil
	}
	for block := range canon.Elements(message.first("content")) {
		switch kind := nameOf(canon.Member(block, "type")); {
		case kind == "tool_use" || kind == "tool_call":
			calls = append(calls, block)
		case block[0] == '{' && kind == "" && canon.Member(block, "text") == nil,
			(strings.Contains(kind, "tool") || strings.Contains(kind, "call")) && !strings.HasSuffix(kind, "result"):
			return nil, errOtherMessage
		}
	}
	return calls, nil
}
