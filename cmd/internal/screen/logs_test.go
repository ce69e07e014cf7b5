package screen

import (
	"io"
	"strings"
	"testing"
)

func TestForLogsLeavesNoCommand(t *testing.T) {
	var out strings.Builder
	w := ForLogs(&out)
	for _, piece := range []string{"a ###[error]b\n\u00a0 ::warning::c\ntest.py::d\n", "#", "#", "[group]e #[f]\n"} {
		if n, err := io.WriteString(w, piece); n != len(piece) || err != nil {
			t.Fatal(n, err)
		}
	}
	if want := "a ###\\u005berror]b\n\u00a0 \\u003a:warning::c\ntest.py::d\n##\\u005bgroup]e #[f]\n"; out.String() != want {
		t.Errorf("got %q", &out)
	}
}
