package derive

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/lazy"
)

// describeRun says what the new metrics are, and what they were computed from.
func (j *job) describeRun() {
	j.read = slices.Compact(slices.Sorted(slices.Values(j.read)))
	j.out.Derived.Metrics = j.read
	if _, onCases := j.sources()[0].(values); onCases {
		j.out.Derived.EveryCase = j.Where == ""
	}
	// As an evaluator, so that a comparison with a stored baseline notices that the definition has changed.
	definition := model.Versioned{Name: model.DeriveImporter + ":" + j.Metric, Version: j.version()}
	for _, run := range j.runs {
		for _, evaluator := range run.Evaluators {
			if evaluator.Name != definition.Name && !slices.Contains(j.out.Evaluators, evaluator) {
				j.out.Evaluators = append(j.out.Evaluators, evaluator)
			}
		}
		for _, note := range run.Notes {
			if note.Code == model.PassMark.Code && slices.Equal(j.read, []string{note.Args["metric"]}) {
				j.out.AddNote(model.PassMark.With(j.Metric, note.Args["above"], note.Args["at_most"]))
			}
		}
	}
	j.out.Evaluators = append(j.out.Evaluators, definition)

	for _, r := range j.rows {
		for _, s := range r.scores {
			if name := cmp.Or(s.metric, j.Metric); j.described[name].Name == "" {
				j.describe(usage(name))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(j.described)) {
		m := j.described[name]
		if m.Evaluator = definition.Name; name == j.Metric {
			m.Range, m.Unit = cmp.Or(j.Range, m.Range), cmp.Or(j.Unit, m.Unit)
			if m.LowerIsBetter = *cmp.Or(j.LowerIsBetter, &m.LowerIsBetter); j.LowerIsBetter != nil && !m.LowerIsBetter {
				cases.DeclareHigher(j.out, name)
			}
		}
		j.out.DescribeMetric(m)
	}
}

// declareHigher says that higher is better whatever the metric is called, unless the block says which is.
func (j *job) declareHigher() {
	if j.LowerIsBetter == nil {
		cases.DeclareHigher(j.out, j.Metric)
	}
}

// usage describes a metric as importers do, if it has one of their names for time, tokens and cost.
func usage(name string) model.Metric {
	for _, m := range []model.Metric{model.Latency, model.InputTokens, model.OutputTokens, model.TotalTokens, model.Cost} {
		if m.Name == name {
			return m
		}
	}
	return model.Metric{Name: name}
}

// version is a digest of all that decides what a score is: the settings, and the evaluators and patterns read.
func (j *job) version() string {
	s := *j.Settings
	s.Input, s.Where, s.Range, s.LowerIsBetter, s.Unit, s.Settings = nil, "", nil, nil, "", s.withoutAllowances()
	var parts map[string]json.RawMessage
	text, _ := json.Marshal(s) // it was decoded from JSON
	_ = json.Unmarshal(text, &parts)
	// A setting that a later release adds must not change the digest.
	maps.DeleteFunc(parts, func(_ string, value json.RawMessage) bool {
		return slices.Contains([]string{"null", `""`, "false", "[]", "{}"}, string(value))
	})
	var evaluators []model.Versioned
	for _, run := range j.runs {
		for _, name := range j.read {
			m, has := run.Metric(name)
			for _, e := range run.Evaluators {
				rest, isNamesake := strings.CutPrefix(name, e.Name)
				// What the scores say of their own grading is more exact than the run's list.
				isNamesake = isNamesake && (rest == "" || rest[0] == '/' || rest[0] == ':') && !j.attempts().graded
				if has && (e.Name == m.Evaluator || m.Evaluator == "" && isNamesake) {
					evaluators = append(evaluators, e)
				}
			}
		}
	}
	text, _ = canon.Marshal([]any{parts, append(evaluators, j.patternsRead(text)...)})
	return canon.Digest(text)
}

var detectedPath = lazy.Regexp(`\bdetected\b(\.[\w-]+)?`)

// patternsRead returns the importer's patterns whose answers some settings read. A script, or an expression that does
// not write out the name, may read any.
func (j *job) patternsRead(settings []byte) (read []model.Versioned) {
	paths := detectedPath().FindAllString(string(settings), -1)
	readsAny := slices.Contains(paths, "detected")
	for _, file := range j.File {
		text, _ := j.readFile(file) // the script has run
		readsAny = readsAny || detectedPath().Match(text)
	}
	for _, note := range j.run.Patterns() {
		if name := note.Args["name"]; readsAny || slices.Contains(paths, "detected."+name) {
			read = append(read, model.Versioned{Name: name, Version: note.Args["digest"]})
		}
	}
	return read
}
