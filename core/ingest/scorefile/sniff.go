package scorefile

import (
	"bytes"
	"io"
	"maps"
	"slices"

	"github.com/evpipe/evpipe/core/ingest/jsonio"
)

// A Shape is what the head of a file shows of it as a table.
type Shape struct {
	Columns []string
	// HasScores is set if some column seems to hold scores.
	HasScores bool
	// IsPlain is set if a column has a usual name for the case or its input,
	// and the file is not more like a tool's log or a lone object.
	IsPlain bool
	// IsSummary is set if the file is one JSON object that has a number with the name of a score.
	IsSummary bool
	// Tool names the program that wrote the file, if it is one of those that were given.
	Tool string
	// NeedsSetting is set if the scores are where only a setting would read them.
	NeedsSetting bool
	// HasScorers is set if some scores stand in an object or a list of scores.
	HasScorers bool
	// Partial is set if the head shows no sound row, so that there may be more columns.
	Partial bool
}

// Sniff reads the head of a file, for an importer's Recognise. It looks
// past faults that the importer can name, such as a code fence.
func Sniff(head []byte, tools ...Tool) (g Shape) {
	if bytes.HasPrefix(head, []byte("```")) || bytes.HasPrefix(head, []byte("//")) {
		_, head, _ = bytes.Cut(head, []byte("\n"))
		head = bytes.TrimSuffix(bytes.TrimSpace(head), []byte("```"))
	}
	if bytes.HasPrefix(head, []byte("<")) {
		return g
	}
	m := &Mapping{Tools: tools}
	t, _ := m.open(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(head)), nil })
	if t == nil {
		return g
	}
	g.Tool, g.NeedsSetting = m.tool.Name, listOfCases(t) != ""
	// The head is often cut off, so an error only ends what can be seen.
	const fewRows = 20
	tallies, _ := survey(t, fewRows)
	if len(tallies) == 0 {
		tallies, _ = survey(t, 1)
	}
	if g.Columns, g.Partial = t.Columns, len(tallies) == 0; g.Partial {
		if len(g.Columns) == 0 {
			g.Columns = slices.Sorted(maps.Keys(jsonio.Keys(head)))
		}
		return g
	}
	p, _ := m.plan(t.Columns, tallies)
	g.HasScores = slices.ContainsFunc(p.values, func(column int) bool { return tallies[column].numbers() > tallies[column].count[fine] })
	voting := &Mapping{Preferences: new(Preferences), Preview: true}
	if b, _ := voting.findBallot(t.Columns, tallies); b != nil {
		g.HasScores, g.IsPlain, p.isLog = true, !t.LoneObject, false
	}
	g.NeedsSetting = g.NeedsSetting || (p.isLog || !g.HasScores) && len(scoresWithin(t)) > 0
	g.HasScorers = slices.ContainsFunc(p.values, func(column int) bool {
		return p.scorers[column] != "" || withoutObject(t.Columns[column]) != t.Columns[column]
	})
	g.IsSummary = t.IsOneObject && !p.isLog && slices.ContainsFunc(p.values, func(column int) bool {
		return tallies[column].values() > 0 && namesScore(t.Columns[column])
	})
	for column, name := range t.Columns {
		if isAmong(name, inputNames) || isAmong(name, caseNames, looseCaseNames) && tallies[column].count[nested] == 0 {
			g.IsPlain = !p.isLog && !t.LoneObject
		}
	}
	return g
}

// Has reports whether there is a column of one of some names, as [Fold] has them.
func Has(columns []string, names ...string) bool {
	folded := make([]string, len(names))
	for i, name := range names {
		folded[i] = Fold(name)
	}
	return slices.ContainsFunc(columns, func(column string) bool { return isAmong(column, folded) })
}
