package scoreview

import (
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/model"
)

// A Source is where a direction comes from. A later one is surer.
type Source int

// The sources.
const (
	Assumed   Source = iota // from the metric's name, or by default
	FromBound               // the rules set only floors, or only ceilings
	FromFile
	FromSetting
)

// A Direction says which way a metric is better, and who says so.
type Direction struct {
	cases.Direction
	Source Source
}

func toward(lower bool, source Source) Direction {
	if lower {
		return Direction{cases.Lower, source}
	}
	return Direction{cases.Higher, source}
}

func (d Direction) String() string {
	text := "higher is better"
	if d.IsLower() {
		text = "lower is better"
	}
	return text + [...]string{" (assumed)", " (by the rule's bound)", " (according to the importer)", " (as the rule sets)"}[d.Source]
}

// Declared returns the direction that some runs declare, or else the one that the metric's name suggests.
func Declared(metric string, runs ...*model.Run) Direction {
	d, declared := cases.DirectionOf(metric, runs...)
	if declared {
		return Direction{d, FromFile}
	}
	return Direction{d, Assumed}
}

// Described returns the descriptions of some runs.
func Described(runs []*bundle.Run) (all []*model.Run) {
	for _, run := range runs {
		all = append(all, run.Run)
	}
	return all
}

// Direction returns a metric's direction in a run. What is said of that run comes before what is said of another.
// With a nil run, it answers for the metric's name alone.
func (x *Index) Direction(metric string, run *bundle.Run) Direction {
	if _, known := x.declared[metric]; !known {
		x.declared[metric] = Declared(metric, Described(x.runs)...)
	}
	own, others := x.rulesOn(metric, run)
	fallback := Declared(metric)
	if run != nil {
		fallback = Declared(metric, run.Run)
	}
	for _, d := range []Direction{setBy(own), fallback, setBy(others), x.declared[metric], boundedBy(own), boundedBy(slices.Concat(own, others))} {
		if d.Source != Assumed {
			return d
		}
	}
	return fallback
}

func setBy(rules []Rule) Direction {
	return agreed(rules, FromSetting, func(r Rule) (lower, higher bool) {
		return r.LowerIsBetter != nil && *r.LowerIsBetter, r.LowerIsBetter != nil && !*r.LowerIsBetter
	})
}

func boundedBy(rules []Rule) Direction {
	return agreed(rules, FromBound, func(r Rule) (lower, higher bool) { return r.AtMost != nil, r.AtLeast != nil })
}

// agreed returns the direction that some rules point in, or an assumed one if they point both ways or in neither.
func agreed(rules []Rule, source Source, points func(Rule) (lower, higher bool)) Direction {
	var anyLower, anyHigher bool
	for _, rule := range rules {
		lower, higher := points(rule)
		anyLower, anyHigher = anyLower || lower, anyHigher || higher
	}
	if anyLower == anyHigher {
		return Direction{}
	}
	return toward(anyLower, source)
}

// directionOf returns the direction that a decision was made in. Its findings say "worse" in that one, whatever other
// rules suggest.
func (x *Index) directionOf(d *model.Decision, rule Rule, v *View) Direction {
	if !rule.Compares {
		return x.Direction(v.Metric, v.Candidates[0])
	}
	if rule.LowerIsBetter != nil {
		return toward(*rule.LowerIsBetter, FromSetting)
	}
	declared := Declared(v.Metric, Described(slices.Concat(v.Candidates, v.Baselines))...)
	// The first revision read no names.
	if word, stated := d.Rule.Args["direction"]; stated && (word == "lower") != declared.IsLower() {
		return toward(word == "lower", Assumed)
	}
	return declared
}
