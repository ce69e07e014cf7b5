package inspect

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/model"
)

// readGrading reads what the header says of how each scorer grades.
func (h *header) readGrading(spec *jsonio.Value) {
	h.scorers, h.panels = map[string]string{}, map[string]panel{}
	for _, scorer := range spec.GetArray("scorers") {
		kind, options := jsonio.Text(scorer.Get("name")), scorer.Get("options")
		kind = kind[strings.LastIndexByte(kind, '/')+1:]
		settings := []string{kind, settingOf(options)}
		if strings.HasPrefix(kind, "model_graded") && jsonio.Text(options.Get("model")) == "" {
			settings = append(settings, settingOf(spec.Get("model_roles", cmp.Or(jsonio.Text(options.Get("model_role")), "grader"))))
		}
		// Inspect numbers the scores of a second scorer of one name.
		name := kind
		for n := 1; h.scorers[name] != ""; n++ {
			name = kind + strconv.Itoa(n)
		}
		h.scorers[name] = ingest.Digest(settings...)
		if p := panelOf(kind, options, spec.Get("model_roles")); p.members > 1 && p.graders > 0 {
			h.panels[name] = p
		}
	}
}

// settingOf describes an option, less what is unset, and less where a model is served and how it is reached.
func settingOf(v *jsonio.Value) string {
	var parts []string
	switch {
	case v.Exists("model") && v.Exists("config"):
		return jsonio.Text(v.Get("model"))
	case v.GetObject() != nil:
		v.GetObject().Visit(func(key []byte, v *jsonio.Value) {
			if text := settingOf(v); text != "" {
				parts = append(parts, ingest.Digest(string(key), text))
			}
		})
		slices.Sort(parts)
	case v.GetArray() != nil:
		for _, element := range v.GetArray() {
			parts = append(parts, ingest.Digest(settingOf(element)))
		}
	default:
		return jsonio.Text(v)
	}
	return strings.Join(parts, " ")
}

// graded returns a copy of the grid whose rows say how a scorer graded them, under a reducer.
func (l *log) graded(g grid, scorer, reducer string) grid {
	options, described := l.header.scorers[scorer]
	g.rows = slices.Clone(g.rows)
	epochs := len(g.cases[0].rows)
	// These estimate one chance whatever the number of epochs. The best of ten is not the best of two.
	if reducer != meanReducer && !strings.HasPrefix(reducer, "pass_") {
		reducer += " of " + strconv.Itoa(epochs)
	}
	var how model.Grading
	if described { // older logs do not list their scorers
		how.Checks = []string{ingest.Check(options, reducer)}
	}
	for i, tc := range g.cases {
		how.Judge = l.judgeOf(tc, scorer)
		content := how.Content(tc.first.content)
		for epoch := range epochs {
			g.rows[i*epochs+epoch].Content = content
		}
	}
	return g
}

// judgeOf returns a digest of the models that a scorer called on a case, or "" if it called none.
func (l *log) judgeOf(tc *testCase, scorer string) string {
	var models []string
	for _, row := range tc.rows {
		if row == absent {
			continue
		}
		for _, j := range l.table.rows[row].judges {
			if j.scorer == scorer || l.header.scorers[j.scorer] == "" {
				models = append(models, j.model)
			}
		}
	}
	if slices.Sort(models); len(models) == 0 {
		return ""
	}
	return ingest.Check(slices.Compact(models)...)
}
