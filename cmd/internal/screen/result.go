package screen

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/outcome"
)

// How much is shown before --json is the better tool.
const (
	MostDecisions = 40
	MostFindings  = 6
	MostCaveats   = 20
)

var stateStyles = map[model.State]Style{
	model.Pass: Green, model.Fail: Red, model.Error: Red, model.Insufficient: Yellow, model.Review: Yellow,
}

// VerdictStyles gives the colour of each verdict.
var VerdictStyles = map[model.Verdict]Style{model.Holds: Green, model.Pending: Yellow, model.Failed: Red}

// Result prints each decision, what was not established, and last the verdict.
func (s *Screen) Result(r *outcome.Result) {
	if r.Judgment == nil {
		s.Refusal(r)
		return
	}
	s.Judgment(r.Judgment)
	s.Line("")
	s.ruleChanges(r.Changes)
	s.Files(r)
	s.Verdict(r.Judgment)
}

// ruleChanges prints every change from the base, however many there are.
func (s *Screen) ruleChanges(all []model.RuleChange) {
	for _, effect := range model.Effects {
		changes := slices.DeleteFunc(slices.Clone(all), func(c model.RuleChange) bool { return c.Effect != effect })
		if len(changes) > 0 {
			s.Line("%s", s.Paint(Bold, effect.Heading()))
			List(s, "  ", changes, len(changes))
			s.Line("")
		}
	}
}

// Judgment prints the decisions, the hazards and claims, and what was not established.
func (s *Screen) Judgment(j *model.Judgment) {
	decisions := j.WorstFirst()
	for _, d := range decisions[:min(len(decisions), MostDecisions)] {
		s.Decision(d)
	}
	if rest := (&model.Judgment{Decisions: decisions[min(len(decisions), MostDecisions):]}); len(rest.Decisions) > 0 {
		s.Line("%s\n", s.Paint(Dim, "and "+model.ForReaders(rest.Tally())+"; --json lists them"))
	}
	s.assessments("hazard", j.Hazards)
	s.assessments("claim", j.Claims)
	s.Line("%s", s.Paint(Bold, "Not established"))
	List(s, "  ", j.NotEstablished, MostCaveats)
}

// Verdict prints the closing line.
func (s *Screen) Verdict(j *model.Judgment) {
	s.Line("\n%s  %s", s.Paint(VerdictStyles[j.Verdict], string(j.Verdict)), model.ForReaders(j.Tally()))
}

// Decision prints a decision's rule, its interval against the threshold, and why it did not pass.
func (s *Screen) Decision(d model.Decision) {
	const indent = "              "
	style := stateStyles[d.State]
	if d.Waiver != "" || d.Advisory && style == Red {
		style = Yellow
	}
	label := model.ForReaders(d.Label())
	s.Line("%s%s%s", s.Paint(style, label), indent[min(len(label), len(indent)-1):], s.Paint(Bold, d.ID))
	if d.Rule.String() != "" {
		s.Wrap(indent, d.Rule.String())
	}
	if d.Estimate != nil {
		if plot := s.Plot(d.Estimate, style); plot != "" {
			s.Line("%s%s", indent, plot)
		}
		s.Line("%s%s", indent, d.Estimate)
	}
	if !d.IsPlainPass() {
		List(s, indent, d.Reasons(), MostFindings)
	}
	s.Line("")
}

// Files prints where a verified bundle and its exports are, and what was checked.
func (s *Screen) Files(r *outcome.Result) {
	if r.Verification == outcome.Attested {
		s.field("record", r.Bundle)
		s.field("of bundle", r.BundleDigest)
		s.field("attested", r.Pins.String())
		return
	}
	if r.Proof == nil {
		s.field("bundle", cmp.Or(r.Bundle, "not kept, as this folder is read-only; --out FILE keeps it"))
		s.field("digest", r.BundleDigest)
	} else {
		s.field("proof", r.Bundle)
	}
	for _, what := range r.Proof {
		s.field("checked", what)
	}
	for _, signer := range r.Signers {
		s.field("signed by", signer)
	}
	for _, path := range r.Exports {
		s.field("exported", path)
	}
	s.field("verified", r.Pins.String())
	switch r.Page {
	case outcome.PageChecked:
		s.field("page", "It shows just what its bundle renders to.")
	case outcome.PageUnchecked:
		why := r.Judgment.NotEstablished[0].Args["why"] // verify puts this caveat first
		s.Line("\n%s  As %s, only its bundle was checked.", s.Paint(Red, "PAGE NOT CHECKED"), why)
		s.Line("Its text may be forged. Read a fresh copy: evpipe export %s --to html --out fresh.html", r.Bundle)
	}
}

func (s *Screen) field(name, value string) {
	s.Line("%s  %s", s.Paint(Dim, fmt.Sprintf("%-9s", name)), value)
}

// Refusal prints why a bundle is not verified, and nothing that the bundle claims.
func (s *Screen) Refusal(r *outcome.Result) {
	s.Line("%s  %s (verification %s)", s.Paint(Red, "NOT VERIFIED"), r.Bundle, r.Verification)
	List(s, "  ", r.Problems, MostCaveats)
}

// Plot draws an interval against its thresholds: [===o==] and |. It is empty
// when there is nothing to draw.
func (s *Screen) Plot(e *model.Estimate, style Style) Styled {
	const width = 44
	var points []float64
	for _, point := range []*float64{e.Lower, e.Value, e.Upper, e.AtLeast, e.AtMost} {
		if point != nil {
			points = append(points, *point)
		}
	}
	if e.Value == nil || slices.Min(points) == slices.Max(points) {
		return ""
	}
	low, high := slices.Min(points), slices.Max(points)
	column := func(point *float64, unbounded int) int {
		if point == nil {
			return unbounded
		}
		return 3 + int((*point/2-low/2)/(high/2-low/2)*(width-7)+0.5)
	}
	glyphs := []rune("-=[]o|")
	if s.Fancy {
		glyphs = []rune("─━┣┫●│")
	}
	cells := slices.Repeat(glyphs[:1], width)
	from, to := column(e.Lower, 0), column(e.Upper, width-1)
	for i := from; i <= to; i++ {
		cells[i] = glyphs[1]
	}
	if e.Lower != nil {
		cells[from] = glyphs[2]
	}
	if e.Upper != nil {
		cells[to] = glyphs[3]
	}
	cells[column(e.Value, 0)] = glyphs[4]
	legend := ""
	for _, threshold := range []*float64{e.AtLeast, e.AtMost} {
		if threshold != nil {
			cells[column(threshold, 0)] = glyphs[5]
			legend += fmt.Sprintf("  %c %v", glyphs[5], *threshold)
		}
	}
	to = max(from, to) + 1
	return s.Paint(Dim, string(cells[:from])) + s.Paint(style, string(cells[from:to])) + s.Paint(Dim, string(cells[to:])+legend)
}
