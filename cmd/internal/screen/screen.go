// Package screen prints text safely, and a verdict, in the same way for evpipe and evpipe-verify.
package screen

import (
	"fmt"
	"io"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"github.com/evpipe/evpipe/core/model"
)

// A Screen is an output stream.
type Screen struct {
	// Fancy turns on colour and line drawing.
	Fancy bool
	// Width is where lines are wrapped, or 0 for nowhere.
	Width int

	out io.Writer
	err error
}

// New returns a plain screen for a stream.
func New(out io.Writer) *Screen { return &Screen{out: ForLogs(out)} }

// A Style is an ANSI graphic rendition.
type Style string

// The styles.
const (
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "1;31"
	Green  Style = "1;32"
	Yellow Style = "1;33"
)

// Styled is text that Line prints as it is.
type Styled string

// Paint returns text, made harmless, in a style.
func (s *Screen) Paint(style Style, text string) Styled {
	if !s.Fancy {
		return Styled(model.Visible(text))
	}
	return Styled("\x1b[" + string(style) + "m" + model.Visible(text) + "\x1b[0m")
}

// Line prints one line. Strings, errors and Stringers among the arguments are
// made harmless, so that users' text cannot move the cursor or forge a line.
func (s *Screen) Line(format string, args ...any) {
	for i, arg := range args {
		switch arg.(type) {
		case string, error, fmt.Stringer:
			args[i] = model.Visible(fmt.Sprint(arg))
		}
	}
	if s.err == nil {
		_, s.err = fmt.Fprintln(s.out, strings.TrimRight(fmt.Sprintf(format, args...), " "))
	}
}

// Err returns the error that stopped the output, if one did.
func (s *Screen) Err() error { return s.err }

// Block prints text of several lines, each after a prefix.
func (s *Screen) Block(prefix, text string) {
	for line := range strings.SplitSeq(strings.ReplaceAll(text, "\t", "    "), "\n") {
		s.Line("%s%s", prefix, strings.TrimSuffix(line, "\r"))
	}
}

// Wrap prints text after a prefix. A terminal gets it broken into lines that
// fit; a pipe gets one line, which can be searched.
func (s *Screen) Wrap(prefix, text string) {
	const narrowest = 30
	if text = model.Visible(text); s.Width-len(prefix) >= narrowest {
		text = wordwrap.WrapString(text, uint(s.Width-len(prefix)-1))
	}
	for line := range strings.SplitSeq(text, "\n") {
		s.Line("%s%s", prefix, line)
		prefix = strings.Repeat(" ", len(prefix))
	}
}

// List prints the first few items as bullets, and counts the rest.
func List[T any](s *Screen, indent string, items []T, most int) {
	for _, item := range items[:min(len(items), most)] {
		text := fmt.Sprint(item)
		if note, ok := any(item).(interface{ InReadersWords(string) string }); ok {
			text = note.InReadersWords(text)
		}
		s.Wrap(indent+"- ", text)
	}
	if rest := len(items) - most; rest > 0 {
		s.Line("%s%s", indent, s.Paint(Dim, fmt.Sprintf("  and %d more; --json lists them", rest)))
	}
}
