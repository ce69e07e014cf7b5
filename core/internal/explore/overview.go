package explore

import (
	"fmt"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/scoreview"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

func messages(lists ...[]model.Note) []string {
	texts := []string{}
	for _, note := range session.Pointers(lists...) {
		texts = append(texts, note.String())
	}
	return texts
}

func reasonsIncomplete(run *model.Run) []model.Note {
	if run.Error != nil {
		return []model.Note{*run.Error}
	}
	return run.Incomplete
}

func labelOf(run *model.Run) api.RunLabel {
	label := api.RunLabel{
		ID: run.ID, System: run.System.Name, Suite: run.Suite.Name, Sources: []string{},
		Complete: run.Complete(), Incomplete: messages(reasonsIncomplete(run)),
		Failures: messages(run.Failures),
	}
	for _, source := range run.Sources {
		label.Sources = append(label.Sources, source.Path)
	}
	return label
}

func describeRun(run *bundle.Run, options DescribeOptions) (*api.RunOverview, error) {
	o := &api.RunOverview{
		RunLabel: labelOf(run.Run), Notes: messages(reasonsIncomplete(run.Run), run.Failures, run.Notes), Remarks: messages(run.Notes),
		Metrics: []api.MetricOverview{}, Figures: append([]model.Figure{}, run.Figures...), Traces: []api.TraceOverview{}, EventTypes: map[string]int{},
	}
	for _, proof := range run.Proofs {
		switch proof.Status {
		case model.Proved:
			o.Proofs.Proved++
		case model.Refuted:
			o.Proofs.Refuted++
		default:
			o.Proofs.Unknown++
		}
	}
	summaries, err := cases.Summarise(run)
	if err != nil {
		return nil, err
	}
	kept, told := keptFields{}, ShowDirections(options.ShowOptions)
	if options.rules != nil {
		told.stored = func(metric string) scoreview.Direction { return options.rules.Direction(metric, run) }
	}
	for i, summary := range summaries {
		m := api.MetricOverview{Summary: summary, Scores: run.Metrics[i].Scores, Unscored: summary.UnscoredAttempts}
		m.Direction, m.DirectionDeclared = told.of(m.Name, run.Run)
		m.LowerIsBetter = m.Direction.IsLower()
		if r, _ := cases.RangeOf(run.Metrics[i]); summary.Lower != nil && summary.Upper != nil {
			m.Range = &[2]float64{r.Lo, r.Hi}
		}
		// Usage has worst cases too, but they would bury the failures.
		if options.Cases > 0 && m.Unit == "" {
			if m.Worst, err = worstCases(run, m, options.Cases); err != nil {
				return nil, fmt.Errorf("metric %q: %w", m.Name, err)
			}
		}
		for _, c := range session.Pointers(m.Worst) {
			kept.want(c.Case, &c.Fields)
		}
		o.Metrics = append(o.Metrics, m)
	}
	if err := kept.fill(run); err != nil {
		return nil, err
	}
	return o, addTraces(o, run, options)
}

// worstCases returns the cases furthest from the best score that there could be, or else that there is.
func worstCases(run *bundle.Run, described api.MetricOverview, most int) (worst []api.CaseOverview, err error) {
	var reader cases.Reader
	defer reader.Close(&err)
	metrics, err := reader.Read(run, cases.Request{Metrics: []string{described.Name}, Last: true})
	if err != nil {
		return nil, err
	}
	m := metrics[described.Name]
	scale, side := stats.Range{Lo: m.Min, Hi: m.Max}, stats.Floor
	if described.Range != nil {
		scale = stats.Range{Lo: described.Range[0], Hi: described.Range[1]}
	}
	best := scale.Hi
	if described.LowerIsBetter {
		best, side = scale.Lo, stats.Ceiling
	}
	if scale.Check() == nil {
		for _, c := range m.Beyond(cases.Method{Range: scale}, side, best, most).First {
			worst = append(worst, api.CaseOverview{Case: c.ID, Value: model.Rounded(c.Value)})
		}
	}
	for _, c := range m.Gaps(most).First {
		worst = append(worst, api.CaseOverview{Case: c.ID})
	}
	return worst, nil
}

// keptFields says, by case, where its kept fields are wanted.
type keptFields map[string][]*map[string]string

func (k keptFields) want(id string, into *map[string]string) { k[id] = append(k[id], into) }

// fill reads the run's details once. Where attempts differ on a field, the later ones are named by attempt.
func (k keptFields) fill(run *bundle.Run) error {
	if len(k) == 0 {
		return nil
	}
	return run.EachDetail(func(detail model.Detail) error {
		for _, into := range k[detail.Case] {
			if *into == nil {
				*into = map[string]string{}
			}
			for name, text := range detail.Fields {
				if held, taken := (*into)[name]; taken && held != text {
					name += " (attempt " + detail.Attempt + ")"
				}
				(*into)[name] = text
			}
		}
		return nil
	})
}
