package model

import (
	"slices"
	"strconv"
	"strings"
)

// gradingMark parts the digest of a case's input from its Grading, in a score's Content.
const gradingMark = "|graded:"

// A Grading says how a score was graded, in digests. Comparisons use it to tell
// whether two scores of one case were held to the same standard.
type Grading struct {
	// Checks has one digest of all that the score depends on. For a score that is 1
	// only if every check passes, it has one for each, since adding one cannot raise it.
	Checks []string
	// Judge stands for the models that graded, or is "" if the source does not show any.
	Judge string
}

// Content returns the Content of a score that was graded so, given the digest of its input.
func (g Grading) Content(input string) string {
	if len(g.Checks) == 0 && g.Judge == "" {
		return input
	}
	text := input + gradingMark + strings.Join(slices.Compact(slices.Sorted(slices.Values(g.Checks))), ",")
	if g.Judge != "" {
		text += ";" + g.Judge
	}
	return text
}

// CutGrading splits a score's Content into the digest of its input and the text of its grading, which may be "".
func CutGrading(content string) (input, grading string) {
	input, grading, _ = strings.Cut(content, gradingMark)
	return input, grading
}

// ParseGrading reads the text that [CutGrading] returns.
func ParseGrading(text string) Grading {
	checks, judge, _ := strings.Cut(text, ";")
	return Grading{strings.FieldsFunc(checks, func(r rune) bool { return r == ',' }), judge}
}

// PassMark is the note on a run whose tool counted passes by a mark that it does not state.
var PassMark = Define("run.pass_mark", "which score is a pass in {metric}: the results show only that the mark lies between {above} and {at_most}",
	"metric", "above", "at_most")

// PassMarksDiffer reports whether no one mark for a pass could have given a metric in both runs.
func PassMarksDiffer(a, b *Run, metric string) bool {
	var above, atMost []float64
	for _, note := range slices.Concat(a.Notes, b.Notes) {
		if note.Code != PassMark.Code || note.Args["metric"] != metric {
			continue
		}
		low, lowErr := strconv.ParseFloat(note.Args["above"], 64)
		high, highErr := strconv.ParseFloat(note.Args["at_most"], 64)
		if lowErr == nil && highErr == nil {
			above, atMost = append(above, low), append(atMost, high)
		}
	}
	return len(above) > 1 && slices.Max(above) >= slices.Min(atMost)
}

// Pattern is the note on a run whose importer searched its text for a pattern of the user's. The text may be gone,
// so only this shows whether two runs mean the same by the pattern's name.
var Pattern = Define("run.pattern", "anything in the text that the pattern {name} ({digest}) does not match", "name", "digest")

// Patterns returns the run's [Pattern] notes.
func (r *Run) Patterns() []Note {
	return slices.DeleteFunc(slices.Clone(r.Notes), func(note Note) bool { return note.Code != Pattern.Code })
}

// ChangedPatterns lists the names that stand for different patterns in some runs.
func ChangedPatterns(runs ...*Run) (names []string) {
	digests := map[string]string{}
	for _, run := range runs {
		for _, note := range run.Patterns() {
			name := note.Args["name"]
			if before, seen := digests[name]; seen && before != note.Args["digest"] {
				names = append(names, name)
			}
			digests[name] = note.Args["digest"]
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// OtherGrader names the declared evaluator of a metric in the validated run, if another run's scores are from a
// different version of it, or if that run has the metric from a different evaluator. Otherwise it returns "".
func OtherGrader(validated *Run, metric string, used *Run) string {
	theirs, _ := validated.Metric(metric)
	ours, _ := used.Metric(metric)
	isOtherVersion := func(e Versioned) bool { return e.Name == theirs.Evaluator && !slices.Contains(validated.Evaluators, e) }
	if ours.Evaluator != "" && ours.Evaluator != theirs.Evaluator || slices.ContainsFunc(used.Evaluators, isOtherVersion) {
		return theirs.Evaluator
	}
	return ""
}
