// Package comment writes a verdict or a diff as Markdown for a pull request: one sentence, one table, the cases that
// broke, and the rest folded.
package comment

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/model"
)

// GitHub refuses a comment of more than 65,536 characters. These budgets, in bytes, leave room for the sentence.
const (
	tableBudget = 12 << 10
	casesBudget = 12 << 10
	foldsBudget = 32 << 10
	rulesBudget = 4 << 10
	mostRows    = 20
	mostNamed   = 3
)

// The marks. Only a pass on the evidence alone, or a gain, gets markGood.
const (
	markGood      = "✅"
	markBad       = "❌"
	markError     = "💥"
	markUndecided = "⏳"
	markReview    = "👀"
	markWarning   = "⚠️"
	markSigned    = "✍️"
	markAside     = "ℹ️"
)

const undecided = model.UndecidedWord

// A comment's strings are all Markdown, in which users' text is inert already.
type comment struct {
	sentence string
	rows     []row
	// hidden counts the rows that there was no room for.
	hidden int
	// remarks go under the table.
	remarks []string
	changes []model.RuleChange
	losses  []*loss
	folds   []fold
	footer  string
}

type row struct{ metric, baseline, candidate, change, answer string }

func (r row) String() string { return tableRow(r.metric, r.baseline, r.candidate, r.change, r.answer) }

// A fold is a list among the details. Its items are written only as far as they fit.
type fold struct {
	heading string
	count   int
	item    func(i int) string
}

func addFold[T any](c *comment, heading string, all []T, item func(T) string) {
	if len(all) > 0 {
		c.folds = append(c.folds, fold{heading, len(all), func(i int) string { return item(all[i]) }})
	}
}

func (c *comment) write() (string, error) {
	var out strings.Builder
	out.WriteString(c.sentence + "\n")
	if len(c.rows) > 0 {
		out.WriteString("\n| Metric | Baseline | Candidate | Change | Answer |\n|---|--:|--:|--:|---|\n")
		shown := writeWithin(&out, tableBudget, min(len(c.rows), mostRows), func(i int) string { return c.rows[i].String() })
		if rest := c.hidden + len(c.rows) - shown; rest > 0 {
			fmt.Fprintf(&out, "\nThe worst come first, and the table leaves out %d more.\n", rest)
		}
	}
	for _, remark := range c.remarks[:min(len(c.remarks), mostNamed)] {
		out.WriteString("\n" + remark + "\n")
	}
	c.writeChanges(&out)
	if err := writeLosses(&out, c.losses); err != nil {
		return "", err
	}
	out.WriteString("\n<details><summary>Intervals, findings, and what was not established</summary>\n")
	for _, f := range c.folds {
		out.WriteString("\n#### " + f.heading + "\n\n")
		if rest := f.count - writeWithin(&out, foldsBudget/len(c.folds), f.count, f.item); rest > 0 {
			fmt.Fprintf(&out, "\n%d more do not fit; `--json` lists them all.\n", rest)
		}
	}
	out.WriteString("\n" + c.footer + "\n\n</details>\n")
	return out.String(), nil
}

// writeChanges lists the changes to the rules outside the fold, as a reviewer must not miss them.
func (c *comment) writeChanges(out *strings.Builder) {
	shown := writeWithin(out, rulesBudget, len(c.changes), func(i int) string {
		item := bullet(c.changes[i].String())
		if effect := c.changes[i].Effect; i == 0 || effect != c.changes[i-1].Effect {
			return "\n**" + effect.Heading() + "**\n\n" + item
		}
		return item
	})
	if rest := len(c.changes) - shown; rest > 0 {
		fmt.Fprintf(out, "\n%d more changes do not fit; `--json` lists them all.\n", rest)
	}
}

// writeWithin writes the first items that fit in some bytes, and counts them.
func writeWithin(out *strings.Builder, budget, count int, itemAt func(i int) string) int {
	for i := range count {
		item := itemAt(i)
		if budget -= len(item); budget < 0 {
			return i
		}
		out.WriteString(item)
	}
	return count
}

// A clause says one thing of some rules or metrics, with the verb for one of them and for several.
type clause struct {
	one, many string
	names     []string
	// counted is set where the names are of no interest.
	counted bool
}

// sentence joins clauses, the worst first. Only the first two name what they are about.
func sentence(mark, verdict, noun string, clauses []clause) string {
	clauses = slices.DeleteFunc(clauses, func(c clause) bool { return len(c.names) == 0 })
	var parts []string
	for i, c := range clauses {
		subject, verb := model.Count(len(c.names), noun), c.many
		if len(c.names) == 1 {
			verb = c.one
		}
		if !c.counted && i < 2 && len(c.names) <= mostNamed {
			subject = listOf(c.names)
		}
		parts = append(parts, subject+" "+verb)
	}
	return fmt.Sprintf("%s **%s**: %s.", mark, verdict, cmp.Or(strings.Join(parts, "; "), "no "+noun+" has an answer"))
}

func listOf(names []string) string {
	var shown []string
	for _, name := range names {
		shown = append(shown, text(name, longestName))
	}
	last := len(shown) - 1
	if last == 0 {
		return shown[0]
	}
	return strings.Join(shown[:last], ", ") + " and " + shown[last]
}
