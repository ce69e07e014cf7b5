package jsonio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// maxValues is the limit on the values in one record, each of which takes some hundred bytes once parsed.
const maxValues = 1_000_000

var (
	errTooMany = fileio.LimitErrorf("one record holds more than the limit of %d values; leave its largest fields out of the file", maxValues)
	errComma   = errors.New("not valid JSON: a comma follows the last item; remove it")
)

// A Parser parses one record at a time, and reuses its memory for the next. The
// zero value is ready. Its errors quote no value, which may be private.
type Parser struct {
	text, copied []byte
	values       []Value
	open         []*Value // the items so far of every array and object now open, innermost last
	items        []*Value // the items of those that have closed
	count        int
}

// Parse parses text, which is one JSON value. The value is valid until the
// parser is next used. The error wraps ErrCutOff if the text ends early.
func (p *Parser) Parse(text []byte) (*Value, error) {
	p.copied = append(p.copied[:0], text...)
	return p.ParseInPlace(p.copied)
}

// ParseInPlace is Parse with no copy, so the value is valid only while text stays as it is.
func (p *Parser) ParseInPlace(text []byte) (*Value, error) {
	p.text, p.values, p.open, p.items, p.count = text, p.values[:0], p.open[:0], p.items[:0], 0
	v, end, err := p.value(p.skipSpace(0), 0)
	if err != nil {
		return nil, err
	}
	switch end = p.skipSpace(end); {
	case end == len(text):
		return v, nil
	case string(bytes.TrimSpace(text[end:])) == ",":
		return nil, errors.New("not valid JSON: a comma follows the record; JSON Lines has none between records")
	}
	return nil, fmt.Errorf("not valid JSON: text follows the record at byte %d; JSON Lines has one record on a line", end+1)
}

// at returns the byte at i, or 0 past the end.
func (p *Parser) at(i int) byte {
	if i < len(p.text) {
		return p.text[i]
	}
	return 0
}

func (p *Parser) skipSpace(i int) int {
	for i < len(p.text) && p.text[i] <= ' ' && isSpace(p.text[i]) {
		i++
	}
	return i
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

func (p *Parser) expected(i int, what string) error {
	if i >= len(p.text) {
		return ErrCutOff
	}
	return fmt.Errorf("not valid JSON: expected %s at byte %d", what, i+1)
}

// value parses the value at i, and returns the index after it.
func (p *Parser) value(i, depth int) (v *Value, end int, err error) {
	if p.count++; p.count > maxValues {
		return nil, i, errTooMany
	}
	if len(p.values) == cap(p.values) {
		// The values so far stay where they are, as others point at them.
		p.values = make([]Value, 0, max(2*cap(p.values), 16))
	}
	p.values = p.values[:len(p.values)+1]
	v = &p.values[len(p.values)-1]
	v.escaped = false
	switch c := p.at(i); c {
	case '"':
		v.kind = TypeString
		end, v.escaped, err = p.stringEnd(i)
	case '{', '[':
		if depth == canon.MaxDepth {
			return nil, i, fmt.Errorf("not valid JSON: nested deeper than %d levels at byte %d", canon.MaxDepth, i+1)
		}
		end, err = p.container(v, i, depth+1)
	case 'n':
		v.kind = TypeNull
		end, err = p.word(i, "null")
	case 't':
		v.kind = TypeTrue
		end, err = p.word(i, "true")
	case 'f':
		v.kind = TypeFalse
		end, err = p.word(i, "false")
	default:
		v.kind = TypeNumber
		end, err = p.number(i)
	}
	if err != nil {
		return nil, end, err
	}
	v.raw = p.text[i:end]
	return v, end, nil
}

func (p *Parser) word(i int, word string) (int, error) {
	for n := range len(word) {
		if p.at(i+n) != word[n] {
			return i, p.expected(i+n, "a JSON value")
		}
	}
	return i + len(word), nil
}

func (p *Parser) number(i int) (_ int, err error) {
	if p.at(i) == 'N' {
		return p.word(i, "NaN")
	}
	if p.at(i) == '-' {
		i++
	}
	switch c := p.at(i); {
	case c == 'I':
		return p.word(i, "Infinity")
	case c-'0' > 9:
		return i, p.expected(i, "a JSON value")
	}
	if i, err = p.digits(i); err == nil && p.at(i) == '.' {
		i, err = p.digits(i + 1)
	}
	if err == nil && p.at(i)|0x20 == 'e' {
		if i++; p.at(i) == '+' || p.at(i) == '-' {
			i++
		}
		return p.digits(i)
	}
	return i, err
}

func (p *Parser) digits(from int) (int, error) {
	i := from
	for i < len(p.text) && p.text[i]-'0' <= 9 {
		i++
	}
	if i == from {
		return i, p.expected(i, "a digit")
	}
	return i, nil
}

// stringEnd returns the index after the string that starts at start, and whether it has an escape.
func (p *Parser) stringEnd(start int) (end int, escaped bool, err error) {
	const short = 48 // past this a vector search is faster
	text := p.text
	for end = start + 1; end+8 <= min(len(text), start+short); end += 8 {
		if found := findEither(binary.LittleEndian.Uint64(text[end:]), '"', '\\'); found != 0 {
			if end += bits.TrailingZeros64(found) / 8; text[end] == '"' {
				return end + 1, false, nil
			}
			break
		}
	}
	quote := new(scanner).closingQuote(text, end)
	if quote == len(text) {
		return quote, false, ErrCutOff
	}
	return quote + 1, bytes.IndexByte(text[end:quote], '\\') >= 0, nil
}

// container parses the object or array at i into v.
func (p *Parser) container(v *Value, i, depth int) (_ int, err error) {
	closing, first := byte(']'), len(p.open)
	if v.kind = TypeArray; p.text[i] == '{' {
		v.kind, closing = TypeObject, '}'
	}
	// Each key sets one bit. Only where two share theirs can a key be there twice.
	var keyBits uint64
	mayRepeat := false
	for i = p.skipSpace(i + 1); p.at(i) != closing; {
		var key []byte
		if v.kind == TypeObject {
			if key, i, err = p.key(i); err != nil {
				return i, err
			}
			bit := bitOf(key)
			mayRepeat, keyBits = mayRepeat || keyBits&bit != 0, keyBits|bit
		}
		var item *Value
		if item, i, err = p.value(i, depth); err != nil {
			return i, err
		}
		item.key, p.open = key, append(p.open, item)
		if i = p.skipSpace(i); p.at(i) == ',' {
			if i = p.skipSpace(i + 1); p.at(i) == closing {
				return i, errComma
			}
		} else if p.at(i) != closing {
			return i, p.expected(i, "',' or '"+string(closing)+"'")
		}
	}
	items := p.open[first:]
	if mayRepeat {
		if items, err = withoutRepeats(items); err != nil {
			return i, err
		}
	}
	from := len(p.items)
	if p.open = p.open[:first]; len(items) == 1 { // which is not worth a call to copy
		p.items = append(p.items, items[0])
	} else {
		p.items = append(p.items, items...)
	}
	v.items = slices.Clip(p.items[from:])
	return i + 1, nil
}

// key reads the key at i and its colon, and returns where the value starts.
func (p *Parser) key(i int) (key []byte, next int, err error) {
	if p.at(i) != '"' {
		return nil, i, p.expected(i, "a key in double quotes")
	}
	end, escaped, err := p.stringEnd(i)
	if err != nil {
		return nil, i, err
	}
	if key = p.text[i+1 : end-1]; escaped {
		key = canon.AppendUnquoted(nil, p.text[i:end])
	}
	if end = p.skipSpace(end); p.at(end) != ':' {
		return nil, end, p.expected(end, "':'")
	}
	return key, p.skipSpace(end + 1), nil
}

func bitOf(key []byte) uint64 {
	if len(key) == 0 {
		return 1
	}
	return 1 << ((uint(key[0])*7 + uint(key[len(key)-1])*3 + uint(len(key))*11) % 64)
}

// withoutRepeats drops each member that repeats an earlier one, and refuses a key that has two values.
func withoutRepeats(members []*Value) ([]*Value, error) {
	const few = 24 // up to here, a search beats a map
	var byKey map[string]*Value
	if len(members) > few {
		byKey = make(map[string]*Value, len(members))
	}
	kept := members[:0]
	for _, m := range members {
		var earlier *Value
		if byKey == nil {
			earlier = memberOf(kept, view(m.key))
		} else if earlier = byKey[view(m.key)]; earlier == nil {
			byKey[view(m.key)] = m
		}
		if earlier == nil {
			kept = append(kept, m)
		} else if !bytes.Equal(earlier.raw, m.raw) {
			return nil, canon.RepeatedKeyError(string(m.key))
		}
	}
	return kept, nil
}
