package comment

import (
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/check/ranking"
)

// OfRanking writes a ranking as Markdown, with notes on how the results were read and the files that were not.
func OfRanking(r *ranking.Ranking, notes, unread []string) string {
	var out strings.Builder
	bullets := func(lines []string) {
		if len(lines) > 0 {
			out.WriteString("\n")
		}
		for _, line := range lines {
			out.WriteString(bullet(line))
		}
	}
	for _, section := range r.Sections() {
		out.WriteString("**" + text(section.Title, longestCell) + "**: " + text(section.Answer, longestLine) + "\n\n")
		for i, row := range section.Rows {
			cells := make([]string, len(row))
			for column, cell := range row {
				cells[column] = text(cell, longestCell)
			}
			if out.WriteString(tableRow(cells...)); i == 0 {
				out.WriteString("|" + strings.Repeat("---|", len(row)) + "\n")
			}
		}
		bullets(section.Notes)
		out.WriteString("\n")
	}
	out.WriteString(r.Claim() + "\n")
	notes = slices.Clone(notes)
	for _, file := range unread {
		notes = append(notes, "not read: "+file)
	}
	bullets(notes)
	return out.String()
}
