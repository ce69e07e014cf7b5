package table

import (
	"errors"
	"fmt"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/jsonio"
)

// maxDepth is how deep objects are flattened.
const maxDepth = 8

var (
	errSyntax    = errors.New("not valid JSON")
	errNotObject = errors.New("expected a JSON object, with a member for each column")
	errComma     = errors.New("not valid JSON: a comma follows the last item; remove it")
)

// records reads JSON objects, or with positional set arrays, one to a line.
type records struct {
	text       string
	line       int // of the start of text
	positional bool

	root   object
	byName map[string]int
	setIn  []int // the last line on which each column was given
}

// An object remembers the keys of the JSON objects at one path.
type object struct {
	prefix  string
	depth   int
	members map[string]*member
	// start.next is the key that came first last time.
	start member
}

// A member is one key. Records mostly repeat their keys in order, so the text
// that led to the next value last time is tried before any parsing.
type member struct {
	name   string
	column int // -1 until it has a value that is not flattened
	inner  *object
	next   *member
	lead   string // from the end of this member's value to the start of next's
}

func (s *records) next(r *Rows) (bool, error) {
	for s.text != "" {
		var line string
		line, s.text, _ = strings.Cut(s.text, "\n")
		r.Number = s.line
		s.line++
		if line = trim(line); line != "" {
			return true, s.parse(r, line)
		}
	}
	return false, nil
}

func (s *records) parse(r *Rows, line string) (err error) {
	if s.byName == nil {
		s.byName, s.setIn = make(map[string]int, len(r.Columns)), make([]int, len(r.Columns))
		for i, name := range r.Columns {
			s.byName[name] = i
		}
	}
	for i := range r.cells {
		r.cells[i] = ""
	}
	var end int
	switch {
	case s.positional:
		end, err = readArray(r, line)
	case line[0] == '{':
		end, err = s.object(r, &s.root, line, 1)
	default:
		return errNotObject
	}
	switch {
	case err != nil || end == len(line):
		return err
	case line[end:] == ",":
		return errors.New("a comma follows the record; JSON Lines has none between records")
	}
	return errors.New("text follows the record; JSON Lines has one record on a line")
}

// object reads the members that start at i, and returns the end of the object.
func (s *records) object(r *Rows, o *object, text string, i int) (end int, err error) {
	for last := &o.start; ; last = last.next {
		if last.next != nil && strings.HasPrefix(text[i:], last.lead) {
			i += len(last.lead)
		} else if at := skipSpace(text, i); at < len(text) && text[at] == '}' {
			return at + 1, nil
		} else if i, err = r.table.readKey(o, last, text, i); err != nil {
			return 0, err
		}
		m := last.next
		if i = skipSpace(text, i); m.inner != nil && i < len(text) && text[i] == '{' {
			if i, err = s.object(r, m.inner, text, i+1); err != nil {
				return 0, err
			}
			continue
		}
		if m.column < 0 {
			if m.column = s.columnOf(r, m.name); m.column >= maxColumns {
				return 0, errTooWide
			}
		}
		if s.setIn[m.column] == s.line {
			return 0, fmt.Errorf("the record has the key %q twice", m.name)
		}
		s.setIn[m.column] = s.line
		if r.cells[m.column], r.escaped[m.column], i, err = readValue(text, i); err != nil {
			return 0, err
		}
	}
}

// readKey reads the comma, key and colon after the member last, and links that to the key's.
func (t *Table) readKey(o *object, last *member, text string, from int) (end int, err error) {
	i := skipSpace(text, from)
	if last != &o.start {
		if i == len(text) || text[i] != ',' {
			return 0, syntaxError(text, i)
		}
		if i = skipSpace(text, i+1); i < len(text) && text[i] == '}' {
			return 0, errComma
		}
	}
	if i == len(text) || text[i] != '"' {
		return 0, syntaxError(text, i)
	}
	key, escaped, i, err := readValue(text, i)
	if err != nil {
		return 0, err
	}
	if i = skipSpace(text, i); i == len(text) || text[i] != ':' {
		return 0, syntaxError(text, i)
	}
	m := o.members[key]
	if m == nil {
		if m = (&member{name: o.prefix + strings.Clone(key), column: -1}); escaped {
			m.name = o.prefix + new(unescaper).unescape(key)
		}
		if o.depth < maxDepth && t.options.Flatten(m.name) {
			m.inner = &object{prefix: m.name + ".", depth: o.depth + 1}
		}
		if o.members == nil {
			o.members = map[string]*member{}
		}
		o.members[key] = m
	}
	last.next, last.lead = m, text[from:i+1]
	return i + 1, nil
}

func (s *records) columnOf(r *Rows, name string) int {
	column, found := s.byName[name]
	if !found {
		column = len(r.Columns)
		s.byName[name], s.setIn = column, append(s.setIn, 0)
		r.Columns, r.cells, r.escaped = append(r.Columns, name), append(r.cells, ""), append(r.escaped, false)
	}
	return column
}

// readArray reads a row that has a value for each column, in order.
func readArray(r *Rows, text string) (i int, err error) {
	wrongWidth := func() error { return fmt.Errorf("expected a list of %d values, one for each column", len(r.cells)) }
	lead := byte('[')
	for column := range r.cells {
		if i == len(text) || text[i] != lead {
			return 0, wrongWidth()
		}
		if r.cells[column], r.escaped[column], i, err = readValue(text, skipSpace(text, i+1)); err != nil {
			return 0, err
		}
		i, lead = skipSpace(text, i), ','
	}
	if i == len(text) || text[i] != ']' {
		return 0, wrongWidth()
	}
	return i + 1, nil
}

// readValue returns the cell for the value at i, and its end. Of a list or an
// object, only the quotes and brackets are checked.
func readValue(text string, i int) (cell string, escaped bool, end int, err error) {
	if i == len(text) {
		return "", false, 0, jsonio.ErrCutOff
	}
	switch text[i] {
	case '"':
		if end, escaped = stringEnd(text, i); end < 0 {
			return "", false, 0, jsonio.ErrCutOff
		}
		if cell = text[i+1 : end]; !isTrimmed(cell) {
			cell = strings.TrimSpace(cell)
		}
		return cell, escaped, end + 1, nil
	case '{', '[':
		if end = nestedEnd(text, i); end < 0 {
			return "", false, 0, jsonio.ErrCutOff
		}
		return text[i:end], false, end, nil
	}
	end = i
	for end < len(text) && (text[end] > ',' && text[end] != '}' && text[end] != ']' || text[end] == '+') {
		end++
	}
	switch cell = text[i:end]; {
	case cell == "null":
		return "", false, end, nil
	case cell != "" && (cell[0]-'0' <= 9 || cell[0] == '-'), cell == "true", cell == "false", cell == "NaN", cell == "Infinity":
		return cell, false, end, nil
	}
	return "", false, 0, syntaxError(text, end)
}

// stringEnd returns the index of the quote that closes the one at start, or -1.
func stringEnd(text string, start int) (end int, escaped bool) {
	const short = 48 // past this a vector search is faster
	if end = indexEither(text[:min(len(text), start+short)], start+1, '"', '\\'); end < len(text) && text[end] == '"' {
		return end, false
	}
	for from := end; ; end++ {
		n := strings.IndexByte(text[end:], '"')
		if n < 0 {
			return -1, false
		}
		end += n
		slashes := 0
		for text[end-slashes-1] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return end, strings.IndexByte(text[from:end], '\\') >= 0
		}
	}
}

// nestedEnd returns the end of the list or object at start, or -1.
func nestedEnd(text string, start int) int {
	for i, depth := start, 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			if i, _ = stringEnd(text, i); i < 0 {
				return -1
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

func skipSpace(text string, i int) int {
	for i < len(text) && text[i] <= ' ' && (text[i] == ' ' || text[i] == '\t' || text[i] == '\r' || text[i] == '\n') {
		i++
	}
	return i
}

func syntaxError(text string, at int) error {
	if at >= len(text) {
		return jsonio.ErrCutOff
	}
	return fmt.Errorf("%w at byte %d of the record", errSyntax, at+1)
}

// An unescaper holds the buffers for reading JSON strings.
type unescaper struct {
	encoder      canon.Encoder
	quoted, text []byte
}

// unescape returns the text of a JSON string's inside. With a faulty escape it stays as it is.
func (u *unescaper) unescape(inside string) string {
	u.quoted = append(append(append(u.quoted[:0], '"'), inside...), '"')
	// Python writes strings in c1 form, so most need no conversion to be checked.
	if canon.CheckString(u.quoted, 0) != len(u.quoted) {
		var err error
		if u.text, err = u.encoder.Append(u.text[:0], u.quoted); err != nil {
			return strings.Clone(inside)
		}
		u.quoted, u.text = u.text, u.quoted
	}
	u.text = canon.AppendUnquoted(u.text[:0], u.quoted)
	return string(u.text)
}
