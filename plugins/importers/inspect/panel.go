package inspect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/x/lazy"
)

// A panel is a scorer that reduces the scores of several. Inspect leaves out a member that failed, and only the
// reducer majority records that, so the graders' own replies have to show it.
type panel struct {
	// graders are the members that ask a model for a grade in Inspect's usual form.
	members, graders int
	// votes says that a grade stands if most members gave it.
	votes bool
}

// panelOf counts the members of a scorer, given its name and options and the log's model roles.
func panelOf(kind string, options, roles *jsonio.Value) (p panel) {
	p.votes = !strings.Contains(jsonio.Text(options.Get("reducer")), meanReducer)
	switch kind = kind[strings.LastIndexByte(kind, '/')+1:]; kind {
	case "multi_scorer":
		for _, member := range options.GetArray("scorers") {
			inner := panelOf(jsonio.Text(member.Get("name")), member.Get("params"), roles)
			p.members, p.graders = p.members+inner.members, p.graders+inner.graders
			p.votes = p.votes && inner.members == 1
		}
	case "model_graded_qa", "model_graded_fact":
		models := cmp.Or(options.First("model"), roles.Get(cmp.Or(jsonio.Text(options.Get("model_role")), "grader")))
		if p.members = max(len(models.GetArray()), 1); options.First("grade_pattern") == nil {
			p.graders = p.members
		}
	default:
		p.members = 1
	}
	return p
}

var gradePattern = lazy.Regexp(`(?i)(?:\b|_)grade[\W_]{0,12}:[\W_]{0,12}([CPI])(?:orrect|artial|ncorrect)?(?:\b|_)`)

const (
	noGrade     = '-'
	unseenGrade = '?'
)

// gradeIn returns the last grade in a grader's reply.
func gradeIn(output *jsonio.Value) byte {
	reply := cmp.Or(jsonio.Text(output.Get("completion")), outputText(output))
	if strings.Contains(reply, "attachment://") || strings.HasPrefix(reply, "tc://") {
		return unseenGrade
	}
	if all := gradePattern().FindAllStringSubmatch(reply, -1); all != nil {
		return strings.ToUpper(all[len(all)-1][1])[0]
	}
	return noGrade
}

// lostGrader reports whether a panel's score rests on fewer grades than it has graders, in a way that could matter.
func (p panel) lostGrader(scorer string, events []*event) bool {
	counts, given := map[byte]int{}, 0
	for _, e := range events {
		if e.grade != 0 && e.scorer == scorer {
			if counts[e.grade]++; e.grade != noGrade {
				given++
			}
		}
	}
	carried := slices.ContainsFunc([]byte("CPI"), func(grade byte) bool { return p.votes && 2*counts[grade] > p.members })
	return counts[noGrade] > 0 && given < p.graders && !carried
}

// voidPanels marks the scores of each panel that lost a grader, unless someone has since edited them.
func (r *sampleReader) voidPanels() {
	for i := range r.scores {
		s := &r.scores[i]
		if p, ok := r.log.header.panels[s.scorer]; ok && !slices.Contains(r.settled, s.scorer) && p.lostGrader(s.scorer, r.transcript.events) {
			s.value.kind = min(s.value.kind, ungraded)
		}
	}
}
