package ranking

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/model"
)

// A Section is a part of a ranking as a reader sees it, in any medium. All of its text may hold users' names.
type Section struct {
	Title, Answer string
	// Rows start with the heading.
	Rows  [][]string
	Notes []string
}

// Sections lays the ranking out: each metric with the suite's amounts beside it, and then any summary.
func (r *Ranking) Sections() (sections []Section) {
	for _, t := range r.Metrics {
		var amounts []*Table
		hasQuality := false
		for _, other := range r.Metrics {
			if other.Suite == t.Suite && other.Amount {
				amounts = append(amounts, other)
			}
			hasQuality = hasQuality || other.Suite == t.Suite && !other.Amount
		}
		if !t.Amount {
			sections = append(sections, t.section(amounts))
		} else if !hasQuality {
			sections = append(sections, t.section(nil))
		}
	}
	if len(r.Summary) > 0 {
		sections = append(sections, r.summarySection())
	}
	return sections
}

// Claim says what the ranking's confidence covers.
func (r *Ranking) Claim() string {
	about := "other cases like these, if these are a random sample"
	if r.OverReruns {
		about = "these same cases, run again"
	}
	if r.Tests == 0 {
		return "Nothing was ranked. The means are as observed."
	}
	return fmt.Sprintf("All the ranks above hold together with 95%% confidence (%d tests, with Holm's correction), for %s. "+
		"Systems that are not separated may still differ. Each interval holds by itself at 95%%, and a mean that has none is only as observed.", r.Tests, about)
}

// Ranks writes the range of possible ranks, as in "1" or "2 to 4".
func (p *Place) Ranks() string {
	if p.BestRank == p.WorstRank {
		return strconv.Itoa(p.BestRank)
	}
	return fmt.Sprintf("%d to %d", p.BestRank, p.WorstRank)
}

func (t *Table) title() string {
	if t.Suite == "" {
		return t.Name
	}
	return t.Name + " on " + t.Suite
}

func (t *Table) place(system string) *Place {
	if i := slices.IndexFunc(t.Systems, func(p *Place) bool { return p.System == system }); i >= 0 {
		return t.Systems[i]
	}
	return &Place{}
}

// few lists the first names, and counts the rest.
func few(names []string) string {
	const most = 4
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
	}
	return strings.Join(names, ", ")
}

func (t *Table) answer() string {
	var first []string
	separated := false
	for _, p := range t.Systems {
		if p.BestRank == 1 {
			first = append(first, p.System)
		}
		separated = separated || len(p.BetterThan) > 0
	}
	switch {
	case !t.Ranked:
		return "not ranked: " + t.Why
	case !separated:
		return "not separated: no system is shown to be better than another"
	case len(first) == 0:
		return "each system is shown to lose to some other"
	case t.place(first[0]).WorstRank == 1:
		return first[0] + " is better than every other system"
	case len(first) == 1:
		return "only " + first[0] + " could be first"
	}
	return "not separated at the top: any of " + few(first) + " could be first"
}

func (p *Place) mean() string {
	if p.Mean == nil {
		return "none"
	}
	return model.FormatFigure(*p.Mean)
}

func (t *Table) section(amounts []*Table) Section {
	s := Section{Title: t.title(), Answer: t.answer(), Notes: t.Notes, Rows: make([][]string, len(t.Systems)+1)}
	if t.LowerIsBetter {
		s.Title += " (lower is better)"
	}
	column := func(heading string, cell func(*Place) string) {
		if !slices.ContainsFunc(t.Systems, func(p *Place) bool { return cell(p) != "" }) {
			return
		}
		s.Rows[0] = append(s.Rows[0], heading)
		for i, p := range t.Systems {
			s.Rows[i+1] = append(s.Rows[i+1], cell(p))
		}
	}
	if t.Ranked {
		column("rank", (*Place).Ranks)
	}
	column("system", func(p *Place) string { return p.System })
	column("mean", (*Place).mean)
	column("95% interval", func(p *Place) string {
		if p.Lower == nil {
			return ""
		}
		return (&model.Estimate{Lower: p.Lower, Upper: p.Upper}).Span()
	})
	column("cases", func(p *Place) string { return strconv.Itoa(p.Cases) + p.gaps() })
	if t.Systems[0].Rounds > 0 {
		column("rounds", func(p *Place) string { return strconv.Itoa(p.Rounds) })
	}
	for _, amount := range amounts {
		column(amount.Name, func(p *Place) string { return amount.place(p.System).mean() + amount.place(p.System).gaps() })
	}
	column("better than", func(p *Place) string { return few(p.BetterThan) })
	return s
}

func (p *Place) gaps() string {
	if p.Missing == 0 {
		return ""
	}
	return fmt.Sprintf(" (%d missing)", p.Missing)
}

func (r *Ranking) summarySection() Section {
	const mostColumns = 6
	ranked := slices.DeleteFunc(slices.Clone(r.Metrics), func(t *Table) bool { return !t.Ranked })
	total := len(ranked)
	if total > mostColumns {
		ranked = nil
	}
	s := Section{Title: "across the suites", Rows: [][]string{{"system", "shown first", "could be first"}}}
	for _, t := range ranked {
		s.Rows[0] = append(s.Rows[0], t.title())
	}
	var leaders []string
	for _, standing := range r.Summary {
		of := func(n int) string { return fmt.Sprintf("%d of %d", n, standing.Tables) }
		row := []string{standing.System, of(standing.ShownFirst), of(standing.CouldBeFirst)}
		for _, t := range ranked {
			ranks := "not run"
			if p := t.place(standing.System); p.BestRank > 0 {
				ranks = p.Ranks()
			}
			row = append(row, ranks)
		}
		if s.Rows = append(s.Rows, row); standing.CouldBeFirst == total {
			leaders = append(leaders, standing.System)
		}
	}
	s.Answer = cmp.Or(few(leaders), "no system that ran on all of them") + " could be first in every table"
	return s
}
