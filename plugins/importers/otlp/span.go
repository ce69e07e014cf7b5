package otlp

import (
	"encoding/binary"
	"math"

	"github.com/evpipe/evpipe/core/ingest"
)

// A kind is what a span stands for, whichever convention describes it.
type kind uint8

const (
	plumbing  kind = iota // HTTP, queues and all else that no convention claims
	otherStep             // a chain, retriever, embedding or the like
	agentRun
	modelCall
	toolCall
	logRecord
)

// A flag is a yes-or-no fact about a span.
type flag uint32

const (
	failed      flag = 1 << iota // by its status, an error type or an exception
	errorStatus                  // by its status
	lostEvents
	lostAttributes
	asksForTools // by its finish reason, which names none
	inSession
	fromLogs // its reply is in log records, one for each choice
	resumes  // its input ends with what came of a call

	// The tracer did not record a field that the pipeline keeps, or cut it short.
	unknownArgs
	unknownResult
	unknownText
	unknownInput
	unknownOutput

	unnamedArgs // they are a bare value, or are listed by position
	hasArgs
	hasResult
	handoff
	hosted        // the provider ran the call
	needsApproval // the call was held for a decision, and did not run
	deferred      // the call was handed to another program, and did not run
	declined      // its result reads as a rejection
	interrupted   // the agent stopped here to wait for someone
	gated         // once resumed, the step lets a call through only if it was granted

	// The frameworks in which the span of a held call looks like any other.
	fromADK
	fromGraph
)

var unknownFlags = map[string]flag{
	argsField: unknownArgs, resultField: unknownResult, textField: unknownText, inputField: unknownInput, outputField: unknownOutput,
}

// unless gives the flag if a condition does not hold.
func (f flag) unless(condition bool) flag {
	if condition {
		return 0
	}
	return f
}

// when gives the flag if a condition holds.
func (f flag) when(condition bool) flag { return f.unless(!condition) }

// A span is all that the second pass needs of a span or log record. Private
// text is in it only if the pipeline keeps it.
type span struct {
	id, parent uint64
	start, end uint64
	kind       kind
	flags      flag
	// Token counts are stored plus one, so that 0 is unknown.
	inputTokens, outputTokens uint64
	// These are hashes, or 0: of a tool's arguments or a model's text; of the arguments' values; of the span's name.
	contentHash, values, label uint64
	// cites and quotes are hashes of the last call and the last words that a model's input has of an earlier reply.
	cites, quotes uint64
	// treeSpans and treeTokens are what it says that its trace has, of spans and of output tokens, or 0.
	treeSpans, treeTokens uint64
	// longest is its longest attribute's length, and ifAtLimit the fields that are unknown if that is the limit.
	longest   uint64
	ifAtLimit flag

	name   string // of the tool, model or agent
	callID string // of a tool call, or a model's response
	// These are c1 text: what was kept of the call's input, its output, and its error.
	input, output, errorText string
	text                     string // c1 text of what a model said
	errorType                string

	requests []toolRequest
	marks    []mark
	// signals are the framework's own records of approvals, which may repeat each other.
	signals []mark
	// mentions has a hash of each word with which an interrupt was raised.
	mentions    []uint64
	evaluations []evaluation
	caseValues  ingest.CaseValues
}

func (s *span) has(f flag) bool { return s.flags&f != 0 }

// A toolRequest is a tool call in a model's reply.
type toolRequest struct {
	id, name     string
	args, result string // c1 text
	values       uint64
	flags        flag
}

// A mark is a span event or log record that stands for an event of the vocabulary.
type mark struct {
	time         uint64
	eventType    string
	tool, callID string
	args         string // c1 text
	// implied says that only the wording of a result suggests a signal.
	implied bool
}

type evaluation struct {
	name        string
	value       float64
	explanation string
}

// transfer writes the span to the codec, or reads it from there.
func (s *span) transfer(c *codec) {
	small := uint64(s.ifAtLimit)<<40 | uint64(s.flags)<<8 | uint64(s.kind)
	c.fixed(&s.id, &s.parent, &s.start, &s.end)
	c.number(&small, &s.inputTokens, &s.outputTokens, &s.contentHash, &s.values, &s.label, &s.cites, &s.quotes, &s.treeSpans, &s.treeTokens, &s.longest)
	s.kind, s.flags, s.ifAtLimit = kind(small), flag(small>>8), flag(small>>40)
	c.text(&s.name, &s.callID, &s.input, &s.output, &s.text, &s.errorText, &s.errorType)
	if c.skipLists(len(s.requests) + len(s.marks) + len(s.signals) + len(s.caseValues) + len(s.mentions) + len(s.evaluations)) {
		return
	}
	for i := range resize(c, &s.requests) {
		r := &s.requests[i]
		flags := uint64(r.flags)
		c.number(&flags)
		r.flags = flag(flags)
		c.number(&r.values)
		c.text(&r.id, &r.name, &r.args, &r.result)
	}
	for _, marks := range [...]*[]mark{&s.marks, &s.signals} {
		for i := range resize(c, marks) {
			(*marks)[i].transfer(c)
		}
	}
	for i := range resize(c, (*[]string)(&s.caseValues)) {
		c.text(&s.caseValues[i])
	}
	for i := range resize(c, &s.mentions) {
		c.fixed(&s.mentions[i])
	}
	for i := range resize(c, &s.evaluations) {
		e := &s.evaluations[i]
		bits := math.Float64bits(e.value)
		c.fixed(&bits)
		e.value = math.Float64frombits(bits)
		c.text(&e.name)
		c.text(&e.explanation)
	}
}

func (m *mark) transfer(c *codec) {
	var implied uint64
	if m.implied {
		implied = 1
	}
	c.number(&implied)
	m.implied = implied == 1
	c.fixed(&m.time)
	c.text(&m.eventType, &m.tool, &m.callID, &m.args)
}

// A codec carries spans through the regrouping. One list of fields serves both
// directions, so that the two cannot drift apart.
type codec struct {
	reading bool
	data    []byte // what has been written
	rest    string // what is left to read, which the texts share
}

func (s *span) encode(dst []byte) []byte {
	c := codec{data: dst}
	s.transfer(&c)
	return c.data
}

func (s *span) decode(record string) { s.transfer(&codec{reading: true, rest: record}) }

func (c *codec) fixed(numbers ...*uint64) {
	for _, n := range numbers {
		if c.reading {
			*n, c.rest = binary.LittleEndian.Uint64([]byte(c.rest[:8])), c.rest[8:]
		} else {
			c.data = binary.LittleEndian.AppendUint64(c.data, *n)
		}
	}
}

func (c *codec) number(numbers ...*uint64) {
	data, rest := c.data, c.rest
	for _, n := range numbers {
		if c.reading {
			*n, rest = cutNumber(rest)
		} else {
			data = binary.AppendUvarint(data, *n)
		}
	}
	c.data, c.rest = data, rest
}

// cutNumber reads a varint that this process wrote.
func cutNumber(text string) (n uint64, rest string) {
	for i := 0; ; i++ {
		if n |= uint64(text[i]&0x7f) << (7 * i & 63); text[i] < 0x80 {
			return n, text[i+1:]
		}
	}
}

func (c *codec) text(texts ...*string) {
	data, rest := c.data, c.rest
	for _, text := range texts {
		if c.reading {
			size, after := cutNumber(rest)
			*text, rest = after[:size], after[size:]
		} else if data = binary.AppendUvarint(data, uint64(len(*text))); *text != "" {
			data = append(data, *text...)
		}
	}
	c.data, c.rest = data, rest
}

// skipLists transfers the six lists that end a span at once if they are all empty, as they mostly are.
func (c *codec) skipLists(elements int) bool {
	const empty = "\x00\x00\x00\x00\x00\x00"
	if c.reading {
		return c.rest == empty
	}
	if elements == 0 {
		c.data = append(c.data, empty...)
	}
	return elements == 0
}

// resize transfers a list's length, and returns it.
func resize[T any](c *codec, list *[]T) int {
	size := uint64(len(*list))
	if c.number(&size); c.reading && size > 0 {
		*list = make([]T, size)
	}
	return int(size)
}
