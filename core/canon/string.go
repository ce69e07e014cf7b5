package canon

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// The two-character escapes, and what they stand for.
const (
	escapeLetters = `"\btnfr`
	escapedBytes  = "\"\\\b\t\n\f\r"
)

const hexDigits = "0123456789abcdef"

// AppendString appends s as a c1 string. A lone surrogate, as Unquote returns
// it, is kept. Any other byte that is not UTF-8 becomes the surrogate
// U+DC00+byte, so that different strings stay different.
func AppendString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for {
		n := skipPlain([]byte(s), 0) // the compiler makes no copy
		dst, s = append(dst, s[:n]...), s[n:]
		// Other scripts come in runs, which need no search.
		for s != "" && !isPlain[s[0]] {
			r, size := utf8.DecodeRuneInString(s)
			if r == utf8.RuneError && size == 1 {
				r, size = decodeFault(s)
			}
			dst, s = appendRune(dst, r), s[size:]
		}
		if s == "" {
			return append(dst, '"')
		}
	}
}

// Unquote returns the text of a c1 string. A lone surrogate takes the three
// bytes that UTF-8's scheme would give it.
func Unquote(quoted []byte) string {
	if len(quoted) < 2 {
		return ""
	}
	if bytes.IndexByte(quoted, '\\') < 0 {
		return string(quoted[1 : len(quoted)-1])
	}
	var buffer [128]byte
	return string(AppendUnquoted(buffer[:0], quoted))
}

// AppendUnquoted appends what [Unquote] returns for a string, which must have its quotes.
func AppendUnquoted(dst, quoted []byte) []byte {
	for rest := quoted[1 : len(quoted)-1]; len(rest) > 0; {
		if rest[0] != '\\' {
			n := max(skipPlain(rest, 0), 1)
			dst, rest = append(dst, rest[:n]...), rest[n:]
			continue
		}
		r, size := readEscape(rest)
		switch {
		case size == 0:
			dst, size = append(dst, rest[0]), 1
		case utf16.IsSurrogate(r):
			dst = append(dst, 0xED, 0x80|byte(r>>6)&0x3F, 0x80|byte(r)&0x3F)
		default:
			dst = utf8.AppendRune(dst, r)
		}
		rest = rest[size:]
	}
	return dst
}

// decodeFault returns the surrogate for a start of s that is not UTF-8.
func decodeFault(s string) (rune, int) {
	if len(s) >= 3 && s[0] == 0xED && s[1]&0xE0 == 0xA0 && s[2]&0xC0 == 0x80 {
		return 0xD000 | rune(s[1]&0x3F)<<6 | rune(s[2]&0x3F), 3
	}
	return 0xDC00 + rune(s[0]), 1
}

func appendRune(dst []byte, r rune) []byte {
	if r < utf8.RuneSelf {
		if isPlain[r] {
			return append(dst, byte(r))
		}
		if i := strings.IndexByte(escapedBytes, byte(r)); i >= 0 {
			return append(dst, '\\', escapeLetters[i])
		}
	}
	if r > 0xFFFF {
		high, low := utf16.EncodeRune(r)
		return appendUnit(appendUnit(dst, high), low)
	}
	return appendUnit(dst, r)
}

func appendUnit(dst []byte, r rune) []byte {
	return append(dst, '\\', 'u', hexDigits[r>>12&15], hexDigits[r>>8&15], hexDigits[r>>4&15], hexDigits[r&15])
}

// readEscape decodes the escape that text starts with, joining a surrogate
// pair. The size is 0 when there is none.
func readEscape(text []byte) (r rune, size int) {
	if len(text) < 2 || text[0] != '\\' {
		return 0, 0
	}
	if text[1] == '/' {
		return '/', 2
	}
	if text[1] != 'u' {
		if i := strings.IndexByte(escapeLetters, text[1]); i >= 0 {
			return rune(escapedBytes[i]), 2
		}
	}
	if r = readUnit(text); r < 0 {
		return 0, 0
	}
	if utf16.IsSurrogate(r) {
		if pair := utf16.DecodeRune(r, readUnit(text[6:])); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return r, 6
}

// readUnit decodes a leading \uXXXX, or returns a negative number.
func readUnit(text []byte) rune {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	return rune(hexValue[text[2]])<<12 | rune(hexValue[text[3]])<<8 | rune(hexValue[text[4]])<<4 | rune(hexValue[text[5]])
}

// hexValue is -1 for a byte that is no hexadecimal digit.
var hexValue = func() (values [256]int8) {
	for c := range values {
		values[c] = int8(max(strings.IndexByte(hexDigits, byte(c)), strings.IndexByte("0123456789ABCDEF", byte(c))))
	}
	return values
}()

// skipCanonical is skipPlain that also passes each escape that is as c1 writes it.
func skipCanonical(text []byte, i int) int {
	for {
		switch rest := text[i:]; {
		case len(rest) >= 6 && string(rest[:2]) == `\u`:
			if lowerHex[rest[2]]&lowerHex[rest[3]]&lowerHex[rest[4]]&lowerHex[rest[5]] == 0 ||
				string(rest[2:4]) == "00" && hasShorterForm(byte(readUnit(rest))) {
				return i
			}
			i += 6
		case len(rest) >= 2 && rest[0] == '\\' && escapeLetter[rest[1]] != 0:
			i = skipPlain(text, i+2)
		case len(rest) >= 1 && isPlain[rest[0]]:
			i = skipPlain(text, i+1)
		default:
			return i
		}
	}
}

func hasShorterForm(c byte) bool { return isPlain[c] || strings.IndexByte(escapedBytes, c) >= 0 }

var lowerHex, escapeLetter = setOf(hexDigits), setOf(escapeLetters)

// setOf returns a table that has 1 for each of some bytes.
func setOf(members string) (set [256]uint8) {
	for _, c := range []byte(members) {
		set[c] = 1
	}
	return set
}

// string converts the string whose opening quote is at i.
func (e *Encoder) string(i int) (int, error) {
	src, from := e.src, i
	for i++; ; from = i {
		if i = skipPlain(src, i); e.at(i) == '\\' {
			i = skipCanonical(src, i)
		}
		if i == len(src) {
			return i, e.expected(i, "a closing quote")
		}
		if src[i] == '"' {
			e.dst = append(e.dst, src[from:i+1]...)
			return i + 1, nil
		}
		e.dst = append(e.dst, src[from:i]...)
		switch c := src[i]; {
		case c < ' ':
			return i, &SyntaxError{i, "a control character or line break inside a string"}
		case c == '\\':
			r, size := readEscape(src[i:])
			if size == 0 {
				return i, &SyntaxError{i, "a backslash that starts no JSON escape"}
			}
			e.dst, i = appendRune(e.dst, r), i+size
		default:
			start := i
			if e.dst, i = appendScript(e.dst, src, i); i == start {
				return i, &SyntaxError{i, "text that is not UTF-8"}
			}
		}
	}
}

// appendScript converts the characters from i on that are past plain ASCII, and
// the spaces among them. It stops at any byte that is not UTF-8.
func appendScript(dst, src []byte, i int) ([]byte, int) {
	for i < len(src) {
		switch r, size := utf8.DecodeRune(src[i:]); {
		case r == ' ':
			dst, i = append(dst, ' '), i+1
		case r <= '~' || r == utf8.RuneError && size == 1:
			return dst, i
		case r <= 0xFFFF:
			dst, i = appendUnit(dst, r), i+size
		default:
			dst, i = appendRune(dst, r), i+size
		}
	}
	return dst, i
}

// isPlain marks the bytes that stand for themselves in a c1 string.
var isPlain = func() (plain [256]bool) {
	for c := ' '; c <= '~'; c++ {
		plain[c] = c != '"' && c != '\\'
	}
	return plain
}()

// skipPlain returns the index of the first byte from i on that is not plain,
// testing eight bytes at a time.
func skipPlain(text []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(text); i += 8 {
		w := binary.LittleEndian.Uint64(text[i:])
		// Each term sets a byte's high bit: for a quote, a backslash, a control, DEL and non-ASCII.
		special := (w ^ '"'*ones - ones) | (w ^ '\\'*ones - ones) | (w - ' '*ones) | (w + ones) | w
		if special &= highs; special != 0 {
			return i + bits.TrailingZeros64(special)/8
		}
	}
	for i < len(text) && isPlain[text[i]] {
		i++
	}
	return i
}
