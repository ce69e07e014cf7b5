package terminal

import "github.com/evpipe/evpipe/core/engine"

// Ranking prints a table for each metric, and what the ranks claim.
func (s *Screen) Ranking(r *engine.Ranking) {
	for _, section := range r.Sections() {
		s.Line("%s  %s", s.Paint(Bold, section.Title), section.Answer)
		rows := [][]Styled{s.heading(section.Rows[0]...)}
		for _, cells := range section.Rows[1:] {
			var row []Styled
			for _, cell := range cells {
				row = append(row, plain(cell))
			}
			rows = append(rows, row)
		}
		s.table("  ", rows)
		List(s, "  ", section.Notes, mostCaveats)
		s.Line("")
	}
	s.Block("", r.Claim())
	List(s, "", r.Notes, mostCaveats)
	s.unread(r.Unread)
}
