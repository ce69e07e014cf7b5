package canon_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/canon"
)

// Check's shortcut must agree with conversion on every text one edit away from a canonical one.
func TestCheckAgreesWithConversion(t *testing.T) {
	var encoder canon.Encoder
	try := func(text []byte) {
		converted, err := canon.Append(nil, text)
		want := err == nil && bytes.Equal(converted, text)
		if got := encoder.Check(text) == nil; got != want {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
	for _, text := range []string{
		`{"":0,"a":[10,0.5,1.0,0.0001,12345678901234.5,[],{}],"a ":null,"ab":{"b":true,"c":"some long text"},"b":false}`, `10`, `0.0`, `[]`,
		`"\u95ee\ud83d\ude42 \"\\\n\u000b\u007f\u001a\u00e9x"`,
	} {
		for i := range len(text) + 1 {
			try([]byte(text[:i]))
			rest := text[min(i+1, len(text)):]
			try([]byte(text[:i] + rest))
			for c := range 256 {
				try([]byte(text[:i] + string([]byte{byte(c)}) + rest))
				try([]byte(text[:i] + string([]byte{byte(c)}) + text[i:]))
			}
		}
	}
	for _, depth := range []int{canon.MaxDepth, canon.MaxDepth + 1} {
		try([]byte(strings.Repeat("[", depth) + strings.Repeat("]", depth)))
	}
}
