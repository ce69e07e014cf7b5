package otlp

import (
	"bufio"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/evpipe/evpipe/core/canon"
)

const (
	maxItemSize = 128 << 20
	maxFields   = 1_000_000 // in one item, at every level
	untilEOF    = math.MaxInt64
)

var errBadProto = errors.New("not valid OTLP protobuf")

// A protoSplitter walks requests down to their items, which generated code
// could only do with a whole request in memory. Traces, logs and metrics share
// the field numbers of the outer three levels.
type protoSplitter struct {
	in     *bufio.Reader
	to     *sink
	offset int64
	buf    []byte
}

func (p *protoSplitter) request(end int64) error {
	return p.message(end, func(field protowire.Number, size int64) error {
		if field != 1 {
			return p.errorf("%w", errBadProto)
		}
		return p.resource(p.offset + size)
	})
}

func (p *protoSplitter) resource(end int64) error {
	var described resource
	defer func() { p.to.finishResource(described) }()
	return p.message(end, func(field protowire.Number, size int64) error {
		if field == 2 || field == 1000 { // the latter is the scope's former number
			return p.scope(p.offset + size)
		}
		text, err := p.read(size)
		if field == 1 && err == nil {
			described = p.to.describe(protoAttributes(text, 1))
		}
		return err
	})
}

func (p *protoSplitter) scope(end int64) error {
	return p.message(end, func(field protowire.Number, size int64) error {
		text, err := p.read(size)
		if field != 2 || err != nil {
			return err
		}
		return p.to.item(item{text: text, place: p.offset - size})
	})
}

// message calls visit at each field, which must consume it. All fields at these levels have a size.
func (p *protoSplitter) message(end int64, visit func(field protowire.Number, size int64) error) error {
	for p.offset < end && (end != untilEOF || !p.atEOF()) {
		tag, err := p.size()
		if err != nil {
			return err
		}
		field, wireType := protowire.DecodeTag(uint64(tag))
		if wireType != protowire.BytesType {
			return p.errorf("%w", errBadProto)
		}
		size, err := p.size()
		if err != nil {
			return err
		}
		if size > end-p.offset {
			return p.errorf("%w", errBadProto)
		}
		if err := visit(field, size); err != nil {
			return err
		}
	}
	return nil
}

func (p *protoSplitter) atEOF() bool {
	_, err := p.in.Peek(1)
	return errors.Is(err, io.EOF)
}

func (p *protoSplitter) size() (int64, error) {
	n, err := binary.ReadUvarint(p.in)
	if err == nil && n > 1<<40 {
		err = errBadProto
	}
	p.offset += int64(protowire.SizeVarint(n))
	return int64(n), p.explain(err)
}

// read returns the next bytes, which are valid until the input is next read.
func (p *protoSplitter) read(size int64) ([]byte, error) {
	if size > maxItemSize {
		return nil, p.errorf("a record is larger than the limit of %d MiB; leave its largest attributes out of the file", maxItemSize>>20)
	}
	if size <= int64(p.in.Buffered()) {
		text, _ := p.in.Peek(int(size))
		_, _ = p.in.Discard(len(text))
		p.offset += size
		return text, nil
	}
	p.buf = slices.Grow(p.buf[:0], int(size))[:size]
	n, err := io.ReadFull(p.in, p.buf)
	p.offset += int64(n)
	if err == nil && n > 2*maxFields && countFields(p.buf, 0) > maxFields {
		return nil, p.errorf("a record holds more than the limit of %d values; leave its largest attributes out of the file", maxFields)
	}
	return p.buf, p.explain(err)
}

// countFields counts what decoding could hold of a message. It takes any field with
// a size for a message, which adds little for a text, as that soon fails to be one.
func countFields(message []byte, depth int) (count int) {
	const deepest = 1000 // no value is decoded that far down
	for f := (protoFields{rest: message}); depth < deepest && f.next(); {
		if f.tag&7 == sized {
			count += 1 + countFields(f.bytes, depth+1)
		}
	}
	return count
}

func (p *protoSplitter) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = errCutOff
	}
	return p.errorf("%w", err)
}

func (p *protoSplitter) errorf(format string, args ...any) error {
	return fmt.Errorf("byte %d: %w", p.offset, fmt.Errorf(format, args...))
}

// A protoFields steps through a message in memory.
type protoFields struct {
	rest   []byte
	tag    uint64 // the field's number and wire type, as the constants below have them
	bytes  []byte
	number uint64
	broken bool
}

const (
	varint  = uint64(protowire.VarintType)
	fixed64 = uint64(protowire.Fixed64Type)
	sized   = uint64(protowire.BytesType)
)

func (f *protoFields) next() bool {
	if len(f.rest) == 0 {
		return false
	}
	if text, rest, ok := cutShort(f.rest); ok {
		f.tag, f.bytes, f.rest = uint64(f.rest[0]), text, rest
		return true
	}
	field, wireType, n := protowire.ConsumeTag(f.rest)
	if n > 0 {
		f.tag, f.rest = protowire.EncodeTag(field, wireType), f.rest[n:]
		switch wireType {
		case protowire.BytesType:
			f.bytes, n = protowire.ConsumeBytes(f.rest)
		case protowire.VarintType:
			f.number, n = protowire.ConsumeVarint(f.rest)
		case protowire.Fixed64Type:
			f.number, n = protowire.ConsumeFixed64(f.rest)
		default:
			n = protowire.ConsumeFieldValue(field, wireType, f.rest)
		}
	}
	if f.broken = n < 0; f.broken {
		return false
	}
	f.rest = f.rest[n:]
	return true
}

// cutShort cuts off a message's first field if its tag and its size take a byte each, as those of most fields do.
func cutShort(message []byte) (text, rest []byte, ok bool) {
	if len(message) < 2 || message[0]&0x87 != byte(sized) || message[0] < 1<<3 || int(message[1]) > min(len(message)-2, 0x7f) {
		return nil, nil, false
	}
	end := 2 + int(message[1])
	return message[2:end], message[end:], true
}

// decodeProto reads a span or a log record. Of a metric it keeps nothing.
func (r *rawItem) decodeProto(text []byte) error {
	r.reset()
	// Only a span has times in fields 7 and 8, and only a log record no text in field 1.
	named, timed := false, false
	f := protoFields{rest: text}
	for !(named && timed) && f.next() { //nolint:staticcheck // reads as the rule above
		named = named || f.tag == 1<<3|sized
		timed = timed || f.tag == 7<<3|fixed64 || f.tag == 8<<3|fixed64 || f.tag == 6<<3|varint
	}
	switch {
	case f.broken:
		return errBadProto
	case timed:
		return r.decodeProtoSpan(text)
	case named:
		r.isMetric = true
		return nil
	}
	r.decodeProtoLog(text)
	return nil
}

func (r *rawItem) decodeProtoSpan(text []byte) error {
	f, broken := protoFields{rest: text}, false
	for f.next() {
		switch f.tag {
		case 1<<3 | sized:
			r.traceID = hex.AppendEncode(r.traceID[:0], f.bytes)
		case 2<<3 | sized:
			r.id = binaryID(f.bytes)
		case 4<<3 | sized:
			r.parent = binaryID(f.bytes)
		case 5<<3 | sized:
			r.name = f.bytes
		case 7<<3 | fixed64:
			r.start = f.number
		case 8<<3 | fixed64:
			r.end = f.number
		case 9<<3 | sized:
			var ok bool
			r.attributes, ok = appendProtoAttribute(r.attributes, f.bytes)
			broken = broken || !ok
		case 10<<3 | varint:
			r.droppedAttributes = f.number > 0
		case 11<<3 | sized:
			broken = broken || !isMessage(f.bytes)
			r.droppedEvents = r.droppedEvents || protoField(f.bytes, 4<<3|varint).number > 0
			r.events = append(r.events, rawEvent{
				protoField(f.bytes, 2<<3|sized).bytes, protoField(f.bytes, 1<<3|fixed64).number, protoAttributes(f.bytes, 3),
			})
		case 12<<3 | varint:
			r.droppedEvents = r.droppedEvents || f.number > 0
		case 15<<3 | sized:
			r.status, r.message = protoField(f.bytes, 3<<3|varint).number, protoField(f.bytes, 2<<3|sized).bytes
			// What cannot be read may be a failure.
			broken = broken || !isMessage(f.bytes) || r.status > statusError
		}
	}
	if broken || f.broken {
		return errBadProto
	}
	return nil
}

func (r *rawItem) decodeProtoLog(text []byte) {
	r.isLog = true
	for f := (protoFields{rest: text}); f.next(); {
		switch f.tag {
		case 1<<3 | fixed64:
			r.start = f.number
		case 5<<3 | sized:
			r.body = value{proto: f.bytes}
		case 6<<3 | sized:
			r.attributes, _ = appendProtoAttribute(r.attributes, f.bytes)
		case 7<<3 | varint:
			r.droppedAttributes = f.number > 0
		case 9<<3 | sized:
			r.traceID = hex.AppendEncode(r.traceID[:0], f.bytes)
		case 10<<3 | sized:
			r.id = binaryID(f.bytes)
		case 11<<3 | fixed64:
			r.end = f.number
		case 12<<3 | sized:
			r.name = f.bytes
		}
	}
}

func isMessage(text []byte) bool {
	f := protoFields{rest: text}
	for f.next() {
		continue
	}
	return !f.broken
}

// protoField returns a message's field, or an empty one.
func protoField(message []byte, tag uint64) protoFields {
	for f := (protoFields{rest: message}); f.next(); {
		if f.tag == tag {
			return f
		}
	}
	return protoFields{}
}

func appendProtoAttribute(list []attribute, pair []byte) (_ []attribute, ok bool) {
	list = append(list, attribute{})
	a, f := &list[len(list)-1], protoFields{rest: pair}
	if key, rest, ok := cutShort(pair); ok && uint64(pair[0]) == 1<<3|sized {
		a.key, f.rest = key, rest
	}
	for len(f.rest) > 0 && f.next() {
		switch f.tag {
		case 1<<3 | sized:
			a.key = f.bytes
		case 2<<3 | sized:
			a.proto = f.bytes
		}
	}
	if text, _, ok := cutShort(a.proto); ok && uint64(a.proto[0]) == 1<<3|sized {
		a.proto, a.encoding = text, unwrapped
	}
	return list, !f.broken
}

func protoAttributes(message []byte, field uint64) (list []attribute) {
	for f := (protoFields{rest: message}); f.next(); {
		if f.tag == field<<3|sized {
			list, _ = appendProtoAttribute(list, f.bytes)
		}
	}
	return list
}

// readProtoValue unwraps an AnyValue.
func readProtoValue(wrapped []byte) (c content) {
	f := protoFields{rest: wrapped}
	if !f.next() {
		return c
	}
	switch f.tag {
	case 1<<3 | sized:
		return content{form: stringForm, text: f.bytes}
	case 2<<3 | varint:
		return content{form: literalForm, text: strconv.AppendBool(nil, f.number != 0)}
	case 3<<3 | varint:
		return content{form: literalForm, text: strconv.AppendInt(nil, int64(f.number), 10)}
	case 4<<3 | fixed64:
		return content{form: literalForm, text: canon.AppendFloat(nil, math.Float64frombits(f.number))}
	case 5<<3 | sized:
		c.form = listForm
		for element := (protoFields{rest: f.bytes}); element.next(); {
			if element.tag == 1<<3|sized {
				c.members = append(c.members, attribute{value: value{proto: element.bytes}})
			}
		}
	case 6<<3 | sized:
		return content{form: objectForm, members: protoAttributes(f.bytes, 1)}
	case 7<<3 | sized:
		return content{form: stringForm, text: base64.StdEncoding.AppendEncode(nil, f.bytes)}
	}
	return c
}
