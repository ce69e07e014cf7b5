package scorefile

import (
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/check/draw"
	"github.com/evpipe/evpipe/core/model"
)

// ParseLabel reads a cell that can only be a label, and so takes words such as Y and ok too.
func ParseLabel(cell string) (score float64, ok bool) {
	score, k := parseCell(cell)
	return score, k <= comma || k == fine || k == loose
}

func (m *Mapping) wantsAnswers() bool {
	return slices.ContainsFunc(m.Named, func(named model.NamedMetric) bool { return named.Answers })
}

// findAnswer adds the answer to the columns whose text is read, if labels are to be tied to it. A preview, which
// writes the sheet, also needs the input. No other setting has a say, so both find the same column.
func (p *planner) findAnswer(plan *plan) {
	column := p.named("answer", p.Answer)
	if !p.wantsAnswers() {
		return
	}
	if column == none {
		column = draw.FindAnswer(p.columns)
	}
	if column == none {
		return
	}
	if plan.texts = []int{column}; p.Preview && plan.input != none {
		plan.texts = append(plan.texts, plan.input)
	}
}

// addAnswer adds a row's answer to its kept fields, given the cells of plan.texts.
func (r *reading) addAnswer(fields map[string]string, cells []string) {
	if len(cells) > 0 {
		draw.AddAnswer(fields, strings.Join(cells[1:], ""), cells[0], r.mapping.Preview)
	}
}
