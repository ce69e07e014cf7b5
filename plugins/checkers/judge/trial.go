package judge

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/check/scorerule"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

// A verdict is what the judge or people made of a case.
type verdict int

const (
	unasked verdict = iota // the case was not picked for labelling
	unknown                // there should be a verdict, and is none
	failed
	passed
)

// asCase returns 1 if the verdict is the wanted one, and otherwise 0 or a missing case.
func (v verdict) asCase(wanted verdict) stats.Case {
	switch v {
	case wanted:
		return stats.Known(1)
	case passed, failed:
		return stats.Known(0)
	}
	return stats.Range{Hi: 1}.Missing()
}

// A scale turns scores into verdicts.
type scale struct {
	passAt float64
	// tie, if it is set, is the score that is a vote for neither side. onTie is the verdict of an even split.
	tie   *float64
	onTie verdict
}

func newScale(m *cases.Metric, passAt *float64, setting string, takesTies bool) (scale, error) {
	if passAt != nil {
		return scale{passAt: *passAt, onTie: unknown}, nil
	}
	r, _ := cases.RangeOf(m.Metric)
	s, middle := scale{passAt: r.Hi, onTie: unknown}, (r.Lo+r.Hi)/2
	if takesTies {
		s.tie = &middle
	}
	return s, m.FirstFault(func(c cases.Case) error {
		var others []float64
		for _, score := range c.Values() {
			if score != r.Lo && score != r.Hi && !model.IsMissing(score) && (!takesTies || score != middle) {
				others = append(others, score)
			}
		}
		if len(others) > 0 {
			return fmt.Errorf("%s is %v, and not %v or %v: set %s to the lowest passing score", m.Name, slices.Min(others), r.Hi, r.Lo, setting)
		}
		return nil
	})
}

// majority returns the verdict of most of some scores. It is unknown if the missing ones could overturn it.
func (s scale) majority(scores []float64) verdict {
	v := s.votes(scores)
	switch lead := v.Passes - v.Fails; {
	case len(scores) == 0:
		return unknown
	case lead > v.Missing, lead == v.Missing && s.onTie == passed:
		return passed
	case -lead > v.Missing, -lead == v.Missing && s.onTie == failed:
		return failed
	}
	return unknown
}

// firstVerdict returns the verdict on the first attempt at a case.
func (s scale) firstVerdict(c cases.Case) verdict {
	return s.majority(scoresAt(c, firstAttempt(c, false)))
}

// A trial is a judge's verdicts beside people's labels.
type trial struct {
	settings
	// pairs has the judge as its candidate, and the labels as its baseline.
	pairs         *cases.Pairs
	judge, people scale
	// skipBlanks says that a blank label marks a case that was not picked.
	skipBlanks bool
	// target is the judge's metric in the run to correct, if that is not the one that has labels.
	target *cases.Metric
	// drawing is set if the labels are a sheet that `evpipe label` drew.
	drawing *drawing
	// revision is that of the checker which decides. With unrevised, the figures are worked out as revision 1 did.
	revision  int
	unrevised bool
	// byShare says that clusters count by the share of their cases that have labels.
	byShare bool
}

var errWhichAttempt = errors.New("the judge scored several attempts, and no label says which it is on: give both an attempt")

func newTrial(s settings, verdicts, labels *cases.Metric) (t *trial, err error) {
	t = &trial{settings: s, pairs: cases.Pair(verdicts, labels, scorerule.Cited)}
	if t.pairs.Shared == 0 {
		return nil, fmt.Errorf("no label is on a case that the judge has: the labels have ids such as %q, and the judge %q",
			t.pairs.Dropped.First[0].ID, t.pairs.Added.First[0].ID)
	}
	if t.judge, err = newScale(verdicts, s.PassAt, "pass_at", false); err != nil {
		return nil, err
	}
	if t.people, err = newScale(labels, s.LabelPassAt, "label_pass_at", s.Ties != "" || s.Drawn > 0); err != nil {
		return nil, err
	}
	switch s.Ties {
	case "fail":
		t.people.onTie = failed
	case "pass":
		t.people.onTie = passed
	}
	t.skipBlanks = s.BlankLabels == "unlabelled" || s.BlankLabels == "auto" && t.pairs.Added.Count == 0
	var vague []string
	for judged, labelled := range t.pairs.All() {
		if len(judged.Values()) > 1 && labelled.Scored() && firstAttempt(labelled, true) == "" {
			vague = append(vague, judged.ID())
		}
	}
	if len(vague) > 0 {
		return nil, &cases.CaseError{ID: slices.Min(vague), Err: errWhichAttempt}
	}
	return t, nil
}

// verdicts returns what each side made of a case. Attempts at one case are not
// independent, so just one counts: the first that has a label.
func (t *trial) verdicts(judged, labelled cases.Case) (judge, people verdict) {
	scores, labels := judged.Values(), labelled.Values()
	if !labelled.Exists() || t.skipBlanks && !labelled.Scored() {
		return t.judge.firstVerdict(judged), unasked
	}
	if !judged.Exists() {
		// The label may be of another run, so it must not lift the corrected rate.
		return unknown, unknown
	}
	if len(scores) > 1 {
		attempt := firstAttempt(labelled, true)
		scores, labels = scoresAt(judged, attempt), scoresAt(labelled, attempt)
	}
	if t.skipBlanks {
		labels = slices.DeleteFunc(slices.Clone(labels), model.IsMissing)
	}
	return t.judge.majority(scores), t.people.majority(labels)
}

// firstAttempt returns the first name of an attempt at a case, or of one that has a score.
func firstAttempt(c cases.Case, scored bool) (first string) {
	for i, score := range c.Values() {
		if name := c.Attempt(i); name != "" && (first == "" || name < first) && !(scored && model.IsMissing(score)) {
			first = name
		}
	}
	return first
}

func scoresAt(c cases.Case, attempt string) (scores []float64) {
	if len(c.Values()) == 1 {
		return c.Values()
	}
	for i, score := range c.Values() {
		if c.Attempt(i) == attempt {
			scores = append(scores, score)
		}
	}
	return scores
}

// A table counts cases by people's verdict, and then the judge's.
type table [passed + 1][passed + 1]int

func (t *trial) count() (counts table) {
	for judged, labelled := range t.pairs.All() {
		judge, people := t.verdicts(judged, labelled)
		counts[people][judge]++
	}
	return counts
}

func (c *table) total(people verdict) int {
	return c[people][unknown] + c[people][failed] + c[people][passed]
}

// passRate returns how often the judge passed the cases that people gave a
// verdict. A case whose label is unknown could be one of them.
func (c *table) passRate(people verdict) stats.Rate {
	row := c[people]
	return stats.Rate{Passes: row[passed], Scored: row[passed] + row[failed], Missing: row[unknown] + c.total(unknown)}
}

// favoursLargeClusters reports whether a cluster's size could have had a say in whether it has a label.
func (t *trial) favoursLargeClusters() bool {
	sizes, reached, missed := map[uint32]int{}, map[uint32]bool{}, false
	for judged, labelled := range t.pairs.All() {
		if !judged.Exists() {
			continue
		}
		_, people := t.verdicts(judged, labelled)
		if cluster := judged.Cluster(); cluster == 0 {
			sizes[0], reached[0], missed = 1, true, missed || people == unasked
		} else {
			sizes[cluster]++
			reached[cluster] = reached[cluster] || people != unasked
		}
	}
	missed = missed || slices.Contains(slices.Collect(maps.Values(reached)), false)
	return missed && len(slices.Compact(slices.Sorted(maps.Values(sizes)))) > 1
}

// rate returns the sample of a value over some labelled cases, or nil if there are none.
func (t *trial) rate(sampling scorerule.Sampling, value func(judge, people verdict) (stats.Case, bool)) (*cases.Sample, error) {
	how := sampling.Method(stats.Range{Hi: 1})
	how.ByShare = t.byShare
	sample, err := t.pairs.Rate(how, func(judged, labelled cases.Case) (stats.Case, bool) {
		if !labelled.Exists() {
			return stats.Case{}, false
		}
		judge, people := t.verdicts(judged, labelled)
		c, counts := value(judge, people)
		return c, counts && people != unasked
	})
	if errors.Is(err, stats.ErrEmpty) {
		return nil, nil
	}
	return sample, err
}
