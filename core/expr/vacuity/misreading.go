package vacuity

import (
	"regexp"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/lazy"
)

// This file finds tests that do not mean what their author took them to.

var (
	swapped = model.Define("vacuous.swapped", "in `{setting}`, {function} has its arguments the wrong way round: it looks for {path} in \"{text}\"; swap them",
		"setting", "function", "path", "text")
	notAPattern = model.Define("vacuous.not_a_pattern", "`{setting}` compares {path} with \"{text}\" letter for letter, which misses the run's \"{value}\"; "+
		`use matches for a pattern and contains for a list, or add unrelated = ["{value}"] if that is something else`, "setting", "path", "text", "value")
	slashedPattern = model.Define("vacuous.slashed_pattern", "in `{setting}`, the slashes around \"{text}\" are part of the pattern, "+
		"and make it miss {path}; leave them out, or write [/] for a real one", "setting", "text", "path")
	wrongCase = model.Define("vacuous.wrong_case", "`{setting}` changes the letter case of {path}, which then never has \"{text}\" in it; write \"{changed}\"",
		"setting", "path", "text", "changed")
	alwaysCan = model.Define("vacuous.always_can", "in `{setting}`, can is true whether the test inside it is true or false; "+
		"leave can out, or write try(TEST, false)", "setting")
)

// A misreading is what a test was likely to be meant as, which shows once a value meets that and not the test.
type misreading struct {
	gives Outcome
	meets func(value string) bool
	note  func(setting string) model.Note
}

// SoughtIn notes that a function looks for the field in a constant text. pattern looks for that text in the field.
func (f *Field) SoughtIn(function, text, pattern string, gives Outcome) {
	if re, err := regexp.Compile(pattern); err == nil && text != "" {
		f.misreadings = append(f.misreadings, misreading{
			gives, func(value string) bool { return value != text && re.MatchString(value) },
			func(setting string) model.Note { return swapped.With(setting, function, f.Name(), text) },
		})
	}
}

// inSlashes matches a pattern that is written as in JavaScript, and is no path.
var inSlashes = lazy.Regexp(`^/([^/]*[\[\\{|^$][^/]*)/([gimsu]*)$|^/([^/]+)/(g?i)$`)

// Search notes that the field is tested with a regular expression. text is the constant as the rule has it.
func (f *Field) Search(text, pattern string, gives Outcome) {
	tests := Match(text, pattern, gives)
	f.Tests = append(f.Tests, tests...)
	parts := inSlashes().FindStringSubmatch(text)
	if parts == nil || text != pattern || len(tests) == 0 {
		return
	}
	inner := parts[1] + parts[3]
	if strings.Contains(parts[2]+parts[4], "i") {
		inner = "(?i)" + inner
	}
	if re, err := regexp.Compile(inner); err == nil {
		f.misreadings = append(f.misreadings, misreading{
			gives, func(value string) bool { return re.MatchString(value) && !tests[0].accepts(value) },
			func(setting string) model.Note { return slashedPattern.With(setting, text, f.Name()) },
		})
	}
}

// CanOfTest notes that can is put around a test, and so gives the same answer whatever the test does.
func (w *Watch) CanOfTest(gives Outcome) { w.alwaysCan = w.alwaysCan || gives&w.Against == 0 }

func (w *Watch) misread(f *Field, value string) (model.Note, bool) {
	for _, m := range f.misreadings {
		if m.gives&w.Against != 0 && !slices.Contains(w.Unrelated, value) && m.meets(f.changed(value)) {
			return m.note(w.Setting), true
		}
	}
	return model.Note{}, false
}

// asPattern returns a value that a test for equality would match if its text were a list of names or globs.
func (f *Field) asPattern(t Test, values, unrelated []string) (string, bool) {
	if t.pattern != nil || !strings.ContainsAny(t.Text, "*|,^") || !strings.ContainsFunc(t.Text, isLetter) || len(t.Text) > longestName {
		return "", false
	}
	// In data, a star or a comma is more often meant as it stands.
	if f.Role == Data && !strings.Contains(t.Text, "|") || slices.Contains(values, t.Text) {
		return "", false
	}
	choices := strings.FieldsFunc(t.Text, func(r rune) bool { return strings.ContainsRune("|, ^$()", r) })
	for i, choice := range choices {
		choices[i] = strings.ReplaceAll(regexp.QuoteMeta(strings.ReplaceAll(choice, ".*", "*")), `\*`, ".*")
	}
	re, err := regexp.Compile("^(" + strings.Join(choices, "|") + ")$")
	i := slices.IndexFunc(values, func(value string) bool {
		return err == nil && re.MatchString(f.changed(value)) && !slices.Contains(unrelated, value) && !slices.Contains(t.Beside, value)
	})
	if i < 0 {
		return "", false
	}
	return values[i], true
}

func isLetter(r rune) bool { return r|0x20 >= 'a' && r|0x20 <= 'z' }

// inWrongCase returns a piece of a test that lower or upper leaves in no value.
func (f *Field) inWrongCase(t Test) (string, bool) {
	if probe := f.changed("aA"); probe != "aa" && probe != "AA" || t.pattern != nil && strings.Contains(t.pattern.String(), "(?i") {
		return "", false
	}
	pieces := t.pieces
	if t.pattern == nil {
		pieces = []string{t.Text}
	}
	for _, piece := range pieces {
		// A class such as [Ss] is parsed as a capital that ignores case.
		isWritten := strings.Contains(t.Text, piece) && len(piece) > 1
		if changed := f.changed(piece); isWritten && changed != piece && strings.EqualFold(changed, piece) &&
			!slices.Contains(pieces, changed) && !slices.Contains(t.Beside, changed) {
			return piece, true
		}
	}
	return "", false
}
