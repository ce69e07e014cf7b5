package bundle

import (
	"bytes"

	"github.com/evpipe/evpipe/core/canon"
)

var textColumnOpenings = [...]string{`"attempt":[`, `"case":[`, `"cluster":[`, `"content":[`}

// A blockAuditor checks the blocks of one segment, and may keep parts of their lines.
type blockAuditor struct {
	encoder canon.Encoder
	// last holds each text column of the block before, which the next metric's often repeats.
	last map[string]*plainColumn
	rows int // of the columns so far in this block
}

// A plainColumn is the `"a","b"]` of a column in c1 form.
type plainColumn struct {
	text []byte
	rows int
}

// audit checks that a line is canonical and can be decoded, and counts its rows.
func (a *blockAuditor) audit(line []byte) (metric string, rows int, err error) {
	metric, columns, err := splitBlock(line)
	if err != nil {
		return "", 0, err
	}
	name := line[len(`{"metric":`) : len(line)-len(columns)-len(`,"scores":{}}`)]
	if rows = a.plainRows(columns); rows > 0 && a.encoder.Check(name) == nil {
		return metric, rows, nil
	}
	if err := a.encoder.Check(line); err != nil {
		return "", 0, err
	}
	var block ScoreBlock
	err = block.decode(columns)
	return metric, len(block.Value), err
}

// plainRows counts the rows of a sound block without decoding it. It returns 0
// for any that it cannot vouch for.
func (a *blockAuditor) plainRows(text []byte) int {
	if a.rows = 0; a.last == nil {
		a.last = map[string]*plainColumn{}
	}
	for _, opening := range textColumnOpenings {
		if bytes.HasPrefix(text, []byte(opening)) {
			text = after(a.skipColumn(text, len(opening)), ",")
		} else if opening == `"case":[` {
			return 0
		}
	}
	if tags := after(text, `"tags":{`); tags != nil {
		text = a.skipTags(tags)
	}
	text, closed := bytes.CutSuffix(after(text, `"value":[`), []byte("]"))
	if !closed || a.rows > blockRows || a.plainValues(text) != a.rows {
		return 0
	}
	return a.rows
}

// after returns what follows a prefix, or nil if text does not start with it.
func after(text []byte, prefix string) []byte {
	if rest, found := bytes.CutPrefix(text, []byte(prefix)); found {
		return rest
	}
	return nil
}

// skipTags returns what follows `"a":[…],"b":[…]},`, or nil.
func (a *blockAuditor) skipTags(text []byte) []byte {
	for before := []byte(nil); ; text = after(text, ",") {
		end := canon.CheckString(text, 0)
		if end < 0 || after(text[end:], ":[") == nil || before != nil && canon.Unquote(before) >= canon.Unquote(text[:end]) {
			return nil
		}
		before, text = text[:end], a.skipColumn(text, end+len(":["))
		if rest := after(text, "},"); rest != nil {
			return rest
		}
	}
}

// skipColumn returns what follows a column whose strings begin at start, or nil
// unless they are in c1 form, and as many as in the block's other columns.
func (a *blockAuditor) skipColumn(text []byte, start int) []byte {
	opening, text := text[:start], text[start:]
	last := a.last[string(opening)]
	if last == nil {
		last = new(plainColumn)
		a.last[string(opening)] = last
	}
	if last.rows == 0 || !bytes.HasPrefix(text, last.text) {
		*last = plainStrings(text)
	}
	if last.rows == 0 || a.rows != 0 && a.rows != last.rows {
		return nil
	}
	a.rows = last.rows
	return text[len(last.text):]
}

// plainStrings returns the column that text starts with, or one of no rows.
func plainStrings(text []byte) plainColumn {
	for i, rows := 0, 1; ; i, rows = i+1, rows+1 {
		switch i = canon.CheckString(text, i); {
		case i < 0 || i == len(text) || text[i] != ',' && text[i] != ']':
			return plainColumn{}
		case text[i] == ']':
			return plainColumn{text[:i+1], rows}
		}
	}
}

// plainValues counts the values between commas, or returns 0 unless each is null or a canonical, finite number.
func (a *blockAuditor) plainValues(text []byte) (rows int) {
	const longest = 32 // a longer integer could overflow
	for start := 0; start <= len(text); rows++ {
		end := start
		for end < len(text) && text[end] != ',' {
			end++
		}
		token := text[start:end]
		switch start = end + 1; {
		case len(token) == 1 && token[0]-'0' <= 9, string(token) == "null":
		case len(token) < 2 || len(token) > longest || token[len(token)-1]-'0' > 9 || a.encoder.Check(token) != nil:
			return 0
		}
	}
	return rows
}
