package comment

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/internal/scoreview"
	"github.com/evpipe/evpipe/core/model"
)

const (
	mostLosses = 5
	mostFields = 3
)

// A loss is a case that scored worse on a metric.
type loss struct {
	id, metric    string
	before, after float64
	// broke is set if the loss is more than chance explains.
	broke bool
	// among counts the metric's cases of that kind, which may not all be cited.
	among                 int
	baselines, candidates []*bundle.Run
}

func number(text string) float64 {
	value, _ := strconv.ParseFloat(text, 64) // a note's own figure
	return value
}

// writeLosses shows the cases that broke, or if none did, those that scored worse. Each case comes once.
func writeLosses(out *strings.Builder, losses []*loss) error {
	heading := "**Cases that scored worse**, each of which could be chance"
	if slices.ContainsFunc(losses, func(l *loss) bool { return l.broke }) {
		heading, losses = "**Cases that broke**", slices.DeleteFunc(losses, func(l *loss) bool { return !l.broke })
	}
	type key struct {
		id  string
		run *bundle.Run
	}
	seen, total := map[key]bool{}, 0
	losses = slices.DeleteFunc(losses, func(l *loss) bool {
		total = max(total, l.among)
		if len(l.candidates) == 0 || seen[key{l.id, l.candidates[0]}] {
			return true
		}
		seen[key{l.id, l.candidates[0]}] = true
		return false
	})
	if len(losses) == 0 {
		return nil
	}
	rows, hasInput := make([][]string, min(len(losses), mostLosses)), false
	for i := range rows {
		var err error
		if rows[i], err = losses[i].cells(); err != nil {
			return err
		}
		hasInput = hasInput || rows[i][inputColumn] != ""
	}
	line := func(cells []string) string {
		if !hasInput {
			cells = slices.Delete(cells, inputColumn, inputColumn+1)
		}
		return tableRow(cells...)
	}
	fmt.Fprintf(out, "\n%s\n\n%s%s", heading, line([]string{"Case", "Input", "Baseline", "Candidate"}), line(slices.Repeat([]string{"---"}, 4)))
	shown := writeWithin(out, casesBudget, len(rows), func(i int) string { return line(rows[i]) })
	if rest := max(total, len(losses)) - shown; rest > 0 {
		fmt.Fprintf(out, "\nAnd at least %d more.\n", rest)
	}
	return nil
}

const inputColumn = 1

// cells returns the case, its input, and each side's score and answer.
func (l *loss) cells() ([]string, error) {
	fell := l.after < l.before
	was, err := l.kept(l.baselines, fell)
	if err != nil {
		return nil, err
	}
	now, err := l.kept(l.candidates, !fell)
	if err != nil {
		return nil, err
	}
	input := map[string]string{}
	for _, sides := range [][2]map[string]string{{now, was}, {was, now}} {
		for name, value := range sides[0] {
			other, onBoth := sides[1][name]
			field, _, _ := strings.Cut(name, ".")
			if !slices.Contains(scoreview.AnswerFields, field) && (onBoth && other == value || len(sides[1]) == 0) {
				input[name] = value
			}
		}
	}
	var scores row
	scores.compared(&l.before, &l.after, nil)
	side := func(score string, fields map[string]string) string {
		maps.DeleteFunc(fields, func(name, _ string) bool { _, shown := input[name]; return shown })
		return strings.Join(append([]string{text(l.metric, longestName) + " " + score}, fieldLines(fields)...), "<br>")
	}
	return []string{text(l.id, longestName), strings.Join(fieldLines(input), "<br>"), side(scores.baseline, was), side(scores.candidate, now)}, nil
}

// fieldLines shows a few fields, answers first. One alone needs no name.
func fieldLines(fields map[string]string) (lines []string) {
	rank := func(name string) int {
		if slices.Contains(scoreview.AnswerFields, name) || name == "input" {
			return 0
		}
		return 1
	}
	names := slices.SortedFunc(maps.Keys(fields), func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) })
	for _, name := range names[:min(len(names), mostFields)] {
		line := quoted(fields[name])
		if len(names) > 1 {
			line = text(name, longestName) + ": " + line
		}
		lines = append(lines, line)
	}
	return lines
}

// kept returns what one side kept of the case. It takes the attempt with the highest or the lowest score, since on a
// noisy system the first could show a right answer for the side that got it wrong.
func (l *loss) kept(runs []*bundle.Run, highest bool) (fields map[string]string, err error) {
	best := model.Missing()
	for _, run := range runs {
		byAttempt := map[string]map[string]string{}
		err := run.EachDetail(func(detail model.Detail) error {
			if detail.Case == l.id {
				if byAttempt[detail.Attempt] == nil {
					byAttempt[detail.Attempt] = map[string]string{}
				}
				maps.Copy(byAttempt[detail.Attempt], detail.Fields)
			}
			return nil
		})
		if err == nil && len(byAttempt) > 0 {
			err = run.EachScore([]string{l.metric}, func(s model.Score) error {
				if s.Case != l.id || !model.IsMissing(best) && !(highest && s.Value > best || !highest && s.Value < best) {
					return nil
				}
				for _, attempt := range []string{"", s.Attempt} {
					if found := byAttempt[attempt]; found != nil {
						best, fields = s.Value, found
					}
				}
				return nil
			})
		}
		if err != nil {
			return nil, err
		}
	}
	return fields, nil
}
