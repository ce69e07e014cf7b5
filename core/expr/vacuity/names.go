package vacuity

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// A Test compares a field with a constant string.
type Test struct {
	// Text is the constant.
	Text string
	// Gives is the answer that a match moves the whole condition towards.
	Gives Outcome
	// Beside lists the names that the rule treats in the same way. None is a misspelling of this one.
	Beside []string

	pattern *regexp.Regexp // nil for equality
	pieces  []string       // the stretches of plain text in the pattern
}

// CompareWith notes that the field is tested for being equal to one of some constants, given as JSON.
func (f *Field) CompareWith(constants []string, gives Outcome) {
	var names []string
	for _, text := range constants {
		if text == "null" || text == `""` { // these ask only whether there is a value
			f.Probed = true
			continue
		}
		kind := KindOf([]byte(text))
		if f.Equals, f.constants = f.Equals|kind, append(f.constants, text); kind == String {
			names = append(names, canon.Unquote([]byte(text)))
		}
	}
	for _, name := range names {
		f.Tests = append(f.Tests, Test{Text: name, Gives: gives, Beside: names})
	}
}

// Match returns the test that a regular expression matches a field, or none if it does not compile.
// text is the constant as the rule has it.
func Match(text, pattern string, gives Outcome) []Test {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil
	}
	parsed, _ := syntax.Parse(pattern, syntax.Perl)
	t := Test{Text: text, Gives: gives, pattern: re}
	for _, spelling := range spellings(parsed) {
		t.pieces = append(t.pieces, strings.FieldsFunc(spelling, func(r rune) bool { return r == 0 })...)
	}
	t.pieces = slices.Compact(slices.Sorted(slices.Values(t.pieces)))
	return []Test{t}
}

// spellings writes out a pattern's alternatives, with a NUL for each part that is no plain text.
func spellings(re *syntax.Regexp) (all []string) {
	const most = 64
	switch re.Op {
	case syntax.OpLiteral:
		return []string{string(re.Rune)}
	case syntax.OpEmptyMatch:
		return []string{""}
	case syntax.OpCapture, syntax.OpAlternate:
		for _, sub := range re.Sub {
			all = append(all, spellings(sub)...)
		}
		return all[:min(len(all), most)]
	case syntax.OpConcat:
		all = []string{""}
		for _, sub := range re.Sub {
			var longer []string
			for _, tail := range spellings(sub) {
				for _, head := range all[:min(len(all), most-len(longer))] {
					longer = append(longer, head+tail)
				}
			}
			all = longer
		}
		return all
	default:
		return []string{"\x00"}
	}
}

func (t Test) accepts(value string) bool {
	if t.pattern == nil {
		return value == t.Text
	}
	return t.pattern.MatchString(value)
}

// spells reports whether the test asks for a value by name, as against matching it by chance.
func (t Test) spells(value string) bool {
	return t.accepts(value) && (t.pattern == nil || slices.ContainsFunc(t.pieces, func(piece string) bool {
		return len(piece) > 2 && strings.Contains(strings.ToLower(value), strings.ToLower(piece))
	}))
}

// Names reports whether one of the field's tests asks for a value by name.
func (f *Field) Names(value string) bool {
	return slices.ContainsFunc(f.Tests, func(t Test) bool { return t.spells(f.changed(value)) })
}

func (f *Field) changed(value string) string {
	if f.Change == nil {
		return value
	}
	return f.Change(value)
}

// similar returns a value that the test was likely to be meant for, and does not match. Each value tried uses up
// effort.
func (f *Field) similar(t Test, values, unrelated []string, effort *int) (string, bool) {
	if *effort -= len(values); *effort < 0 {
		return "", false
	}
	changed := make([]string, len(values))
	for i, value := range values {
		changed[i] = f.changed(value)
	}
	// A name that is in the run is no slip, but a tool or a tag can still go by two spellings.
	met, alike := slices.ContainsFunc(changed, t.accepts), suggest.Similar
	if met {
		alike = suggest.SameLetters
	}
	isTag := t.pattern == nil && (f.Root == "trace" || f.Root == "case") && len(f.Path) > 1 && f.Path[0] == "tags"
	for i, value := range changed {
		switch {
		case met && f.Role != Tool && !isTag, t.accepts(value), slices.Contains(t.Beside, value), slices.Contains(unrelated, values[i]):
		case t.pattern != nil:
			*effort -= len(t.pieces) * len(value) / 4
			if *effort >= 0 && (f.Role != Data || !strings.Contains(value, " ")) && t.nearlyMatches(value, changed, f.Role) {
				return values[i], true
			}
		case f.Role == Tool && suggest.SameTool(t.Text, value, alike),
			alike(t.Text, value) && (f.Role != Data || max(len(value), len(t.Text)) > 3 || suggest.SameLetters(t.Text, value)):
			return values[i], true
		}
	}
	return "", false
}

// shortened returns a value that is the test's text with one word cut short or written out, as "production" is for
// "prod", if no value meets the test.
func (f *Field) shortened(t Test, values, unrelated []string) (string, bool) {
	if f.Role != Data || t.pattern != nil || len(t.Text) > longestName {
		return "", false
	}
	own, found := suggest.Words(t.Text), ""
	for _, value := range values {
		changed := f.changed(value)
		if t.accepts(changed) {
			return "", false
		}
		if found == "" && !slices.Contains(unrelated, value) && !slices.Contains(t.Beside, changed) && shortensAWord(own, suggest.Words(changed)) {
			found = value
		}
	}
	return found, found != ""
}

func shortensAWord(a, b []string) bool {
	shortened := 0
	return slices.EqualFunc(a, b, func(short, long string) bool {
		if short == long {
			return true
		} else if shortened++; len(short) > len(long) {
			short, long = long, short
		}
		return len(short) >= 3 && len(long) >= len(short)+3 && strings.HasPrefix(long, short) && !strings.ContainsAny(long, "0123456789")
	}) && shortened == 1
}

// nearlyMatches reports whether the pattern would match a value if some of its words were spelt as the pattern has
// them.
func (t Test) nearlyMatches(value string, all []string, role Role) bool {
	forms := []string{value}
	if role == Tool {
		forms = suggest.Bare(value)
	}
	for _, form := range forms {
		words := suggest.Words(form)
		if role != Data && (t.accepts(form) || t.accepts(strings.Join(words, "_"))) {
			return true
		}
		for _, piece := range t.pieces {
			inRun := slices.ContainsFunc(all, func(other string) bool { return t.accepts(other) && strings.Contains(other, piece) })
			if !inRun && t.matchesWith(piece, words) {
				return true
			}
		}
	}
	return false
}

// matchesWith puts a piece of the pattern in place of each run of words that is similar to it, and tries the pattern.
func (t Test) matchesWith(piece string, words []string) bool {
	own := suggest.Words(piece)
	letters := strings.Join(own, "")
	for start := range words {
		for end := start + 1; end <= min(len(words), start+len(own)+1); end++ {
			run := strings.Join(words[start:end], "_")
			// A pattern for delete is not meant for list_deleted.
			rest, longer := strings.CutPrefix(strings.Join(words[start:end], ""), letters)
			if longer && slices.Contains([]string{"s", "d", "r", "es", "ed", "ing"}, rest) && end-start < len(words) {
				continue
			}
			if !suggest.SameLetters(piece, run) && (len(letters) < 4 || !suggest.Similar(piece, run)) {
				continue
			}
			if t.accepts(strings.Join(slices.Concat(words[:start], []string{piece}, words[end:]), "_")) {
				return true
			}
		}
	}
	return false
}
