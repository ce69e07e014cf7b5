package junit

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
)

// FuzzScanner demands the same of any size of buffer, and what encoding/xml gives of one sound element.
func FuzzScanner(f *testing.F) {
	f.Add(`<a x='1 &lt; "2"' y = "&#233;&#x41;>"><!-- < --><b/>t&amp;<![CDATA[&<]]><?pi > ?></a >`, uint8(0))
	f.Fuzz(func(t *testing.T, text string, buffer uint8) {
		got, err := scan(text, 16+int(buffer))
		if whole, wholeErr := scan(text, len(text)+16); errors.Is(err, io.EOF) != errors.Is(wholeErr, io.EOF) || errors.Is(err, io.EOF) && !slices.Equal(got, whole) {
			t.Fatalf("in pieces it gives %q, %v; whole, %q, %v", got, err, whole, wholeErr)
		}
		want, refusal := decode(text)
		// The scanner folds names, keeps carriage returns, and takes no DOCTYPE or text outside the root.
		withoutSections := strings.NewReplacer("<!--", "", "<![CDATA[", "").Replace(text)
		if refusal != nil || strings.ContainsAny(text, "\r:") || strings.Contains(withoutSections, "<!") || strings.Contains(text, "<?xml") ||
			err != nil && strings.Contains(err.Error(), "text outside") || len(text) > maxDepth {
			return
		}
		if strings.ContainsFunc(strings.Join(want, ""), func(r rune) bool { return 0x80 <= r && r <= 0x9f }) {
			return // package html reads a reference to one of these controls as Windows-1252
		}
		if !errors.Is(err, io.EOF) || !slices.EqualFunc(got, want, strings.EqualFold) {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}
