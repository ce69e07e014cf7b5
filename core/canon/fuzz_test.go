package canon_test

import (
	"bytes"
	"strconv"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/canon"
)

// FuzzShortcuts holds Check and Fields, which skip work, to Append.
func FuzzShortcuts(f *testing.F) {
	for _, seed := range []string{`{"a":[1,-0.5,{"b":null}],"c":"\u00e9\n","d":1e+22}`, `{ "b": 1.50, "a": {"z": true, "y": NaN} }`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, src []byte) {
		text, err := canon.Append(nil, src)
		isCanonical := err == nil && bytes.Equal(text, src)
		if checked := new(canon.Encoder).Check(src); (checked == nil) != isCanonical {
			t.Fatalf("Check gives %v, and Append %s, %v", checked, text, err)
		}
		fields, fieldsErr := new(canon.Encoder).Fields(src)
		if err != nil || text[0] != '{' {
			if fieldsErr == nil {
				t.Fatalf("Fields takes what Append refuses with %v", err)
			}
			return
		}
		if fieldsErr != nil {
			if !hasRepeatedKey(src) {
				t.Fatal(fieldsErr)
			}
			return
		}
		last := map[string][]byte{}
		for _, field := range fields {
			last[canon.Unquote([]byte(`"`+string(field.Key)+`"`))] = field.Value
		}
		for key, value := range last {
			if bytes.ContainsAny(value[:1], "-0123456789") {
				value, _ = canon.Append(nil, value) // a float stays as written
			}
			if want := canon.Member(text, key); !bytes.Equal(value, want) {
				t.Fatalf("field %q is %s, want %s", key, value, want)
			}
		}
	})
}

func hasRepeatedKey(src []byte) bool {
	var encoder canon.Encoder
	_, err := encoder.Append(nil, src)
	return err == nil && encoder.RepeatedKey()
}

func FuzzParseDecimal(f *testing.F) {
	f.Add("0.30000000000000004")
	f.Add("9007199254740993.")
	f.Fuzz(func(t *testing.T, text string) {
		got, hasPoint, ok := canon.ParseDecimal(text)
		if want, err := strconv.ParseFloat(text, 64); ok && (err != nil || got != want || hasPoint != strings.Contains(text, ".")) {
			t.Fatalf("got %v and %t, want %v, %v", got, hasPoint, want, err)
		}
	})
}
