package terminal

import (
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/engine"
	"github.com/evpipe/evpipe/core/model"
)

// LabelSheet prints what was drawn, how many labels some floors need, and the blocks that read the sheet.
func (s *Screen) LabelSheet(l *engine.LabelSheet) {
	s.Line("Wrote %s: %s to label, of %d drawn for %s", s.Paint(Bold, l.Path), model.Count(l.Unlabelled, "answer"), l.Drawn, l.For)
	s.Line("  %s from %s, by the run's digest %s", model.Count(l.Count, "draw"), model.Count(l.Cases, "case"), l.Seed)
	s.Line("  Write pass or fail in each row, and save the sheet.")
	List(s, "  ", l.Notes, mostCaveats)
	s.Line("")
	rows := [][]Styled{s.heading("floor", "--count that is likely to pass it")}
	for _, needed := range l.Needed {
		count := "out of reach"
		if needed.Count != nil {
			count = strconv.Itoa(*needed.Count)
		}
		rows = append(rows, []Styled{plain(needed.Setting + " = " + figure(&needed.Floor)), plain(count)})
	}
	s.table("  ", rows)
	s.Line("  These assume that %s.", l.Assuming)
	s.Line("\nAdd this to pipeline.hcl, with floors of your own:\n")
	for line := range strings.Lines(l.HCL) {
		s.Line("%s", strings.TrimSuffix(line, "\n"))
	}
	s.unread(l.Unread)
}
