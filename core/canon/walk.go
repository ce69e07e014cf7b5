package canon

import (
	"bytes"
	"iter"
)

// The functions here find values inside c1 text without parsing it. On text
// that is not c1 they give nonsense, but end and do not panic.

// Member returns the text of an object's member, or nil if it has none or is
// not an object.
func Member(object []byte, key string) []byte {
	var buf [64]byte
	want := AppendString(buf[:0], key)
	for quoted, value := range Members(object) {
		if string(quoted) == string(want) {
			return value
		}
	}
	return nil
}

// Members yields each quoted key and value of an object, in key order. It
// yields nothing for another kind of value.
func Members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(quotedKey, value []byte) bool) {
		if len(object) == 0 || object[0] != '{' {
			return
		}
		for i := 1; i < len(object)-1; {
			colon := skipString(object, i)
			if colon >= len(object)-1 {
				return
			}
			end := Skip(object, colon+1)
			if !yield(object[i:colon], object[colon+1:end]) {
				return
			}
			i = end + 1
		}
	}
}

// Elements yields each value of an array. It yields nothing for another kind
// of value.
func Elements(array []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if len(array) == 0 || array[0] != '[' {
			return
		}
		for i := 1; i < len(array)-1; {
			end := Skip(array, i)
			if !yield(array[i:end]) {
				return
			}
			i = end + 1
		}
	}
}

// Skip returns the index just after the value that starts at text[i].
func Skip(text []byte, i int) int {
	for depth := 0; i < len(text); {
		switch text[i] {
		case '"':
			if i = skipString(text, i); depth == 0 {
				return i
			}
			continue
		case '{', '[':
			depth++
		case '}', ']':
			if depth == 0 {
				return i
			}
			if depth--; depth == 0 {
				return i + 1
			}
		case ',':
			if depth == 0 {
				return i
			}
			// Within a list of numbers, only a quote or a bracket matters.
			for i+1 < len(text) && opensOrCloses[text[i+1]] == 0 {
				i++
			}
		}
		i++
	}
	return len(text)
}

var opensOrCloses = setOf(`"[]{}`)

// CheckString returns the index just after the string that starts at text[i],
// or -1 unless there is one in c1 form.
func CheckString(text []byte, i int) int {
	if i >= len(text) || text[i] != '"' {
		return -1
	}
	if i = skipPlain(text, i+1); i < len(text) && text[i] == '\\' {
		i = skipCanonical(text, i)
	}
	if i < len(text) && text[i] == '"' {
		return i + 1
	}
	return -1
}

func skipString(text []byte, i int) int {
	if i = skipPlain(text, i+1); i < len(text) && text[i] == '"' {
		return i + 1
	}
	// Past one escape there are often many, so go from quote to quote.
	for ; i < len(text); i++ {
		length := bytes.IndexByte(text[i:], '"')
		if length < 0 {
			break
		}
		i += length
		backslashes := 0
		for backslashes < length && text[i-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return i + 1
		}
	}
	return len(text)
}
