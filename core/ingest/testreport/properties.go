package testreport

import (
	"slices"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/scorefile"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

// A Property is a name and a value that a test recorded.
type Property struct{ Name, Value string }

// Scoring says which of the tests' properties are scores, beside those that the rules name.
type Scoring struct {
	Metrics []string
	// Sparse leaves a test that passed out of a metric that it did not record.
	Sparse bool
}

var (
	lacksProperty = model.Define("tests.lack_property", "{count} did not record {metric}, and count as missing; "+
		"if only some tests are meant to, set sparse = true", "count", "metric")
	unclearProperty = model.Define("tests.unclear_property", "{count} recorded a {metric} that is no score, and count as missing; "+
		"record a number, True or False", "count", "metric")
)

// A preview looks for metrics that nothing names, within these bounds.
const mostFound, mostWaitingInPreview = 100, 100_000

// properties turns the tests' properties into scores. A metric starts at the first test that has it, so a report
// that lacks it gives the run that it always gave.
type properties struct {
	Scoring
	run     *sdk.RunWriter
	preview bool
	unseen  []string
	metrics []*propertyMetric
	// waiting are the earlier tests, which are missing in any metric that starts later.
	waiting []model.Score
	forgot  bool
}

type propertyMetric struct {
	name             string
	lacking, unclear int
}

func newProperties(in *sdk.Import, run *sdk.RunWriter, scoring Scoring) *properties {
	p := &properties{Scoring: scoring, run: run, preview: in.Preview && len(scoring.Metrics) == 0, unseen: slices.Clone(scoring.Metrics)}
	for _, named := range in.Named {
		p.unseen = append(p.unseen, named.Name)
	}
	p.unseen = slices.DeleteFunc(p.unseen, func(name string) bool { return name == "" || isOwnMetric(name) })
	return p
}

func isOwnMetric(name string) bool { return name == passMetric || name == model.Latency.Name }

// add gives a test's labelled score a value in each metric.
func (p *properties) add(score model.Score, test Test) {
	for _, property := range test.Properties {
		p.start(property)
	}
	isExempt := p.Sparse && test.Outcome == Passed
	for _, m := range p.metrics {
		value, recorded, isClear := meanOf(test.Properties, m.name)
		switch {
		case !recorded && isExempt:
			continue
		case test.Outcome.lacksResult():
			value = model.Missing()
		case !recorded:
			m.lacking++
		case !isClear:
			m.unclear++
		}
		score.Metric, score.Value = m.name, value
		p.run.AddScore(score)
	}
	switch {
	case isExempt:
	case len(p.unseen) > 0 || p.preview && len(p.waiting) < mostWaitingInPreview:
		p.waiting = append(p.waiting, score)
	default:
		p.forgot = true
	}
}

// start makes a property a metric, if it is wanted and is none yet.
func (p *properties) start(property Property) {
	if slices.ContainsFunc(p.metrics, func(m *propertyMetric) bool { return m.name == property.Name }) {
		return
	}
	metric, isLikely := scorefile.GuessMetric(property.Name, property.Value)
	isLikely = isLikely && p.preview && len(p.metrics) < mostFound && !isOwnMetric(metric.Name) && ingest.SafeName(metric.Name) == metric.Name
	if !isLikely && !slices.Contains(p.unseen, property.Name) {
		return
	}
	p.unseen = slices.DeleteFunc(p.unseen, func(name string) bool { return name == property.Name })
	p.metrics = append(p.metrics, &propertyMetric{name: metric.Name, lacking: len(p.waiting)})
	p.run.DescribeMetric(metric)
	p.run.Uneven = p.run.Uneven || p.forgot
	for _, score := range p.waiting {
		score.Metric, score.Value = metric.Name, model.Missing()
		p.run.AddScore(score)
	}
}

// meanOf averages the values that a test recorded under one name, as it does in a loop or on each retry.
func meanOf(all []Property, name string) (mean float64, recorded, isClear bool) {
	sum, count := 0.0, 0
	for _, property := range all {
		if property.Name != name {
			continue
		}
		value, isScore := scorefile.ParseScore(property.Value)
		if !isScore {
			return model.Missing(), true, false
		}
		sum, count = sum+value, count+1
	}
	if count == 0 {
		return model.Missing(), false, true
	}
	return sum / float64(count), true, true
}

func (p *properties) finish() {
	for _, m := range p.metrics {
		if m.lacking > 0 && !p.Sparse {
			p.run.AddNote(lacksProperty.With(model.Count(m.lacking, "test"), m.name))
		}
		if m.unclear > 0 {
			p.run.AddNote(unclearProperty.With(model.Count(m.unclear, "test"), m.name))
		}
	}
}
