package model

import (
	"bytes"
	"errors"

	"github.com/evpipe/evpipe/core/canon"
)

// An Event is a view of one line of c1 text,
// {"node_id":…,"payload":…,"seq":…,"type":"…"}. It parses no payload, and is
// valid only as long as the text is.
type Event struct {
	Text []byte
	// Type is the event's type as c1 writes it, without the quotes.
	Type []byte
}

const (
	nodeKey    = `{"node_id":`
	payloadKey = `,"payload":`
	seqKey     = `,"seq":`
	typeKey    = `,"type":"`
)

// errNotEvent reports text that does not have the shape of an event.
var errNotEvent = errors.New("not an event with exactly node_id, payload, seq and type")

// ViewEvent returns the view of an event's c1 text. It reads the type from
// the end of the line, so its cost does not grow with the payload.
func ViewEvent(text []byte) (Event, error) {
	if eventType := typeOf(text); eventType != nil {
		return Event{Text: text, Type: eventType}, nil
	}
	return Event{}, errNotEvent
}

// typeOf returns the type that an event's text ends with, or nil.
func typeOf(text []byte) []byte {
	end := len(text) - len(`"}`)
	// The type's opening quote is the last one that no backslash precedes.
	open := end - 1
	for open > 0 && (text[open] != '"' || text[open-1] == '\\') {
		open--
	}
	if open < len(nodeKey+payloadKey+seqKey+typeKey) || string(text[open+1-len(typeKey):open+1]) != typeKey {
		return nil
	}
	return text[open+1 : end]
}

// TypeName returns the event's type as a string.
func (e Event) TypeName() string {
	return canon.Unquote(e.Text[len(e.Text)-len(e.Type)-len(`""}`) : len(e.Text)-1])
}

// NodeID returns the c1 text of the node id, which is usually a string or null.
func (e Event) NodeID() []byte { return e.Text[len(nodeKey):nodeEnd(e.Text)] }

// Payload returns the c1 text of the payload.
func (e Event) Payload() []byte {
	start, _ := seqSpan(e.Text, e.Type)
	end := max(start-len(seqKey), 0)
	return e.Text[min(nodeEnd(e.Text)+len(payloadKey), end):end]
}

// Seq returns the c1 text of the sequence number: an integer or null.
func (e Event) Seq() []byte {
	start, end := seqSpan(e.Text, e.Type)
	return e.Text[start:end]
}

// These two take slices, as copying an Event would be most of their work.

func nodeEnd(text []byte) int { return canon.Skip(text, len(nodeKey)) }

func seqSpan(text, eventType []byte) (start, end int) {
	end = len(text) - len(`"}`) - len(eventType) - len(typeKey)
	return bytes.LastIndexByte(text[:end], ':') + 1, end
}

// CheckEvent returns the view of text if it is canonical and an event.
func CheckEvent(encoder *canon.Encoder, text []byte) (Event, error) {
	if err := encoder.Check(text); err != nil {
		return Event{}, err
	}
	eventType := typeOf(text)
	if eventType == nil {
		return Event{}, errNotEvent
	}
	// Keys are sorted, so four members that start with node_id and end with
	// seq and type leave room for one more: it must be payload.
	start, end := seqSpan(text, eventType)
	if !bytes.HasPrefix(text, []byte(nodeKey)) || !bytes.HasSuffix(text, []byte(`"}`)) || encoder.Members() != 4 ||
		!bytes.HasPrefix(text[nodeEnd(text):], []byte(payloadKey)) ||
		!bytes.HasSuffix(text[:start], []byte(seqKey)) || !isSeq(text[start:end]) {
		return Event{}, errNotEvent
	}
	return Event{Text: text, Type: eventType}, nil
}

func isSeq(text []byte) bool {
	for _, c := range text {
		if c-'0' > 9 && c != '-' {
			return string(text) == "null"
		}
	}
	return true
}

// AppendEvent appends an event's c1 text, given the c1 text of its parts. An
// empty part is null. The type must be a string, and seq an integer or null.
func AppendEvent(dst, nodeID, payload, seq, quotedType []byte) []byte {
	dst = appendOrNull(append(dst, nodeKey...), nodeID)
	dst = appendOrNull(append(dst, payloadKey...), payload)
	dst = appendOrNull(append(dst, seqKey...), seq)
	dst = append(append(dst, typeKey[:len(typeKey)-1]...), quotedType...)
	return append(dst, '}')
}

func appendOrNull(dst, text []byte) []byte {
	if len(text) == 0 {
		return append(dst, "null"...)
	}
	return append(dst, text...)
}
