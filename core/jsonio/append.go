package jsonio

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/valyala/fastjson"
)

// Append appends a value's JSON. fastjson's own MarshalTo quotes a string that
// has been read as Go does, and JSON has no \a, \v, \x or \U.
func Append(dst []byte, v *fastjson.Value) []byte {
	at := len(dst)
	dst = v.MarshalTo(dst)
	for {
		n := bytes.IndexByte(dst[at:], '\\')
		if at += n; n < 0 || at+1 == len(dst) {
			return dst
		}
		if strings.IndexByte("avxU", dst[at+1]) >= 0 {
			return respell(dst[:at], string(dst[at:]))
		}
		at += 2
	}
}

// respell appends text with those escapes in JSON's form.
func respell(dst []byte, text string) []byte {
	for text != "" {
		if text[0] != '\\' || len(text) == 1 {
			dst, text = append(dst, text[0]), text[1:]
			continue
		}
		r, isRune, rest, err := strconv.UnquoteChar(text, '"')
		switch {
		case err != nil || strings.IndexByte("avxU", text[1]) < 0:
			dst, rest = append(dst, text[:2]...), text[2:]
		case r < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, r)
		case isRune:
			dst = utf8.AppendRune(dst, r)
		default:
			dst = append(dst, byte(r))
		}
		text = rest
	}
	return dst
}
