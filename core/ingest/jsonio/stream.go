// Package jsonio reads other tools' JSON: files far larger than memory, with
// the bare NaN and Infinity that Python writes. A Stream walks the outer
// structure, and a Parser parses each record. encoding/json would refuse NaN.
package jsonio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// maxRecordSize is the limit on one line, or one value that is read whole.
const maxRecordSize = 1 << 30

// ErrCutOff is wrapped by the error for JSON that ends in the middle.
var ErrCutOff = errors.New("the JSON is cut off")

var errTooLarge = fileio.LimitErrorf("one record is larger than the limit of %d GiB; leave its largest fields out of the file", maxRecordSize>>30)

// A Stream walks JSON text without holding it. Errors give the line.
type Stream struct {
	in     io.Reader
	buf    []byte
	pos    int   // next byte of buf
	before int64 // bytes dropped from before buf
	lines  int   // line breaks among them, and in buf up to seen
	seen   int
	err    error
	parser Parser
}

// NewStream returns a stream on r.
func NewStream(r io.Reader) *Stream { return &Stream{in: r, buf: make([]byte, 0, 128<<10)} }

// StreamOf returns a stream on text that is already in memory, and does not copy it.
func StreamOf(text []byte) *Stream { return &Stream{buf: text, err: io.EOF} }

// Reset starts over on other text in memory, keeping the parser's buffers.
func (s *Stream) Reset(text []byte) { *s = Stream{buf: text, err: io.EOF, parser: s.parser} }

// Errorf returns an error that starts with the present line.
func (s *Stream) Errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %w", s.Line(), fmt.Errorf(format, args...))
}

// Line returns the present line, from 1. It is cheap enough to ask at every record.
func (s *Stream) Line() int {
	s.lines, s.seen = s.lines+bytes.Count(s.buf[s.seen:s.pos], []byte("\n")), s.pos
	return s.lines + 1
}

func (s *Stream) offset() int64 { return s.before + int64(s.pos) }

// fill drops what is before pos and reads more. It reports whether it got any.
func (s *Stream) fill() bool {
	if s.err != nil {
		return false
	}
	if s.pos > 0 {
		s.Line()
		s.seen, s.before = 0, s.before+int64(s.pos)
		s.buf, s.pos = s.buf[:copy(s.buf, s.buf[s.pos:])], 0
	}
	if len(s.buf) > maxRecordSize {
		s.err = errTooLarge
		return false
	}
	if len(s.buf) > cap(s.buf)/2 {
		s.buf = grow(s.buf, len(s.buf))
	}
	var n int
	n, s.err = readSome(s.in, s.buf[len(s.buf):cap(s.buf)])
	s.buf = s.buf[:len(s.buf)+n]
	return n > 0
}

// grow makes room for more bytes, but for few past the limit on a record.
func grow(buf []byte, more int) []byte {
	size := len(buf) + more
	if size > maxRecordSize/4 {
		size = maxRecordSize + chunkSize
	}
	if size <= cap(buf) {
		return buf
	}
	return append(make([]byte, 0, size), buf...)
}

// readSome fills buf unless the input ends. Unlike io.ReadFull, it keeps a
// clean end apart from a decompressor's io.ErrUnexpectedEOF.
func readSome(in io.Reader, buf []byte) (n int, err error) {
	for n < len(buf) && err == nil {
		var more int
		more, err = in.Read(buf[n:])
		n += more
	}
	return n, err
}

// Peek returns the first byte of the next value, or 0 at the end of the text.
func (s *Stream) Peek() byte {
	for {
		for ; s.pos < len(s.buf); s.pos++ {
			if c := s.buf[s.pos]; !isSpace(c) {
				return c
			}
		}
		if !s.fill() {
			return 0
		}
	}
}

func (s *Stream) expected(what string) error {
	switch {
	case s.pos < len(s.buf):
		return s.Errorf("expected %s", what)
	case errors.Is(s.err, io.EOF):
		return s.Errorf("%w", ErrCutOff)
	}
	return s.Errorf("%w", s.err)
}

// End checks that nothing but space is left.
func (s *Stream) End() error {
	if s.Peek(); s.pos < len(s.buf) || !errors.Is(s.err, io.EOF) {
		return s.expected("the end of the file")
	}
	return nil
}

// Object calls member at each value of an object. A value that member leaves
// unread is skipped. null counts as an empty object. A key that comes twice is
// an error unless both values were skipped, as the first is gone by then.
func (s *Stream) Object(member func(key string) error) error {
	var seen keySet
	return s.sequence('{', '}', "an object", func() error {
		if s.Peek() != '"' {
			return s.expected("a key in double quotes")
		}
		key, err := s.key()
		if err != nil {
			return err
		}
		if s.Peek() != ':' {
			return s.expected("':'")
		}
		s.pos++
		read, err := s.visit(func() error { return member(key) })
		if err == nil && read && !seen.add(key) {
			return s.Errorf("%w", canon.RepeatedKeyError(key))
		}
		return err
	})
}

// A keySet holds an object's keys. Most objects are small, and need no map.
type keySet struct {
	few   [16]string
	count int
	rest  map[string]bool
}

// add reports whether a key is new.
func (k *keySet) add(key string) bool {
	switch {
	case slices.Contains(k.few[:k.count], key) || k.rest[key]:
		return false
	case k.count < len(k.few):
		k.few[k.count] = key
		k.count++
	case k.rest == nil:
		k.rest = map[string]bool{key: true}
	default:
		k.rest[key] = true
	}
	return true
}

func (s *Stream) key() (string, error) {
	quoted, err := s.Raw()
	if err != nil {
		return "", err
	}
	return canon.Unquote(quoted), nil
}

// Array calls element at each value of an array, as Object does.
func (s *Stream) Array(element func() error) error {
	return s.sequence('[', ']', "an array", func() error {
		_, err := s.visit(element)
		return err
	})
}

func (s *Stream) sequence(opening, closing byte, what string, item func() error) error {
	switch s.Peek() {
	case opening:
	case 'n':
		return s.Skip()
	default:
		return s.expected(what)
	}
	if s.pos++; s.Peek() != closing {
		for {
			if err := item(); err != nil {
				return err
			}
			if s.Peek() != ',' {
				break
			}
			if s.pos++; s.Peek() == closing {
				return s.Errorf("%w", errComma)
			}
		}
		if s.Peek() != closing {
			return s.expected("',' or '" + string(closing) + "'")
		}
	}
	s.pos++
	return nil
}

// visit calls read at a value, and skips the value unless read took it.
func (s *Stream) visit(read func() error) (taken bool, err error) {
	s.Peek()
	start := s.offset()
	if err := read(); err != nil || s.offset() != start {
		return true, err
	}
	return false, s.Skip()
}

// Value parses the next value. It is valid until the next call of Value.
func (s *Stream) Value() (*Value, error) {
	raw, err := s.Raw()
	if err != nil {
		return nil, err
	}
	v, err := s.parser.Parse(raw)
	if err != nil {
		return nil, s.Errorf("%w", err)
	}
	return v, nil
}

// Raw returns the next value's text, which is valid until the stream is next
// used. Only its quotes and brackets are checked.
func (s *Stream) Raw() ([]byte, error) { return s.scan(true) }

// Skip passes the next value, however large, as fast as Raw.
func (s *Stream) Skip() error {
	_, err := s.scan(false)
	return err
}

func (s *Stream) scan(keep bool) ([]byte, error) {
	if c := s.Peek(); c == 0 || c == ',' || c == ':' || c == '}' || c == ']' {
		return nil, s.expected("a JSON value")
	}
	var state scanner
	for seen := 0; ; {
		n, done := state.advance(s.buf[s.pos+seen:])
		if seen += n; !done && !keep {
			s.pos, seen = s.pos+seen, 0
		}
		if !done && s.fill() {
			continue
		}
		start := s.pos
		s.pos += seen
		if !done && (state.depth > 0 || state.inString || !errors.Is(s.err, io.EOF)) {
			return nil, s.expected("")
		}
		return s.buf[start:s.pos], nil
	}
}

// A scanner finds the end of a value that arrives in pieces.
type scanner struct {
	depth             int
	inString, escaped bool
}

// advance returns how much of text belongs to the value, and whether that ends it.
func (s *scanner) advance(text []byte) (n int, done bool) {
	slowUntil := 0
	for i := 0; i < len(text); i++ {
		if s.depth > 0 && !s.escaped && i >= slowUntil {
			if i = s.passWords(text, i); i == len(text) {
				break
			}
			slowUntil = i + 8
		}
		if s.inString {
			if i = s.closingQuote(text, i); i == len(text) {
				break
			}
			if s.inString = false; s.depth == 0 {
				return i + 1, true
			}
			continue
		}
		switch text[i] {
		case '"':
			s.inString = true
		case '{', '[':
			s.depth++
		case '}', ']':
			if s.depth == 0 {
				return i, true
			}
			if s.depth--; s.depth == 0 {
				return i + 1, true
			}
		case ',', ' ', '\n', '\r', '\t':
			if s.depth == 0 {
				return i, true
			}
		}
	}
	return len(text), false
}

// passWords passes eight bytes at a time, with no branch on what they hold. It stops before a backslash, before
// what may end the value, and inside a long string, where a vector search is faster.
func (s *scanner) passWords(text []byte, i int) int {
	const ones, lows, longString = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 48
	// is has a 1 in each byte of the word that equals c.
	is := func(word, c uint64) uint64 {
		word ^= c * ones
		return ^(word&lows + lows | word | lows) >> 7
	}
	var inString uint64
	if s.inString {
		inString = 1
	}
	depth := s.depth
	for lastQuote := i; i+8 <= len(text) && i-lastQuote < longString; i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		quotes := is(word, '"')
		// The product sums each byte with those before it, so an odd one is inside a string.
		inside := (quotes + inString) * ones
		folded := word | 0x20*ones // so [ and ] read as { and }
		opened, closed := int(is(folded, '{')&^inside*ones>>56), int(is(folded, '}')&^inside*ones>>56)
		if closed >= depth || is(word, '\\') != 0 {
			break
		}
		depth, inString = depth+opened-closed, inside>>56&1
		if quotes|^inside&ones != 0 {
			lastQuote = i
		}
	}
	s.depth, s.inString = depth, inString == 1
	return i
}

// closingQuote returns the index of the first unescaped quote from i on, or len(text).
func (s *scanner) closingQuote(text []byte, i int) int {
	for i < len(text) {
		if s.escaped {
			s.escaped = false
			i++
			continue
		}
		end := len(text)
		if quote := bytes.IndexByte(text[i:], '"'); quote >= 0 {
			end = i + quote
		}
		for back := end - 1; back >= i && text[back] == '\\'; back-- {
			s.escaped = !s.escaped
		}
		if !s.escaped || end == len(text) {
			return end
		}
		i = end
	}
	return len(text)
}

// Visit parses the next value and passes it to read, which must copy what it keeps.
func (s *Stream) Visit(read func(*Value)) error {
	v, err := s.Value()
	if err == nil {
		read(v)
	}
	return err
}

// With parses the next value and passes it to use. It puts the line before use's error.
func (s *Stream) With(use func(*Value) error) error {
	v, err := s.Value()
	if err != nil {
		return err
	}
	if err := use(v); err != nil {
		return s.Errorf("%w", err)
	}
	return nil
}
