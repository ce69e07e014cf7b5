package derive

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/ordered"
)

// An attempt is one try at a case: its labels, and its scores in the metrics that the block reads.
type attempt struct {
	Case, Attempt, Cluster string
	input                  string // the digest in its scores' Content
	tags                   []model.Tag
	cells                  []cell // in the order of attempts.metrics
	// repeat is the next that has the same case and label.
	repeat *attempt
	traced bool
	// turns counts the further unlabelled traces of its case, and latest is the attempt of the last.
	turns  int
	latest *attempt
}

// A cell is an attempt's score in one metric. An absent one was never given, and is not model.Missing.
type cell struct {
	present bool
	value   float64
	grading string
}

// labels returns a score with all but its metric and value. Its grading stands for those of the scores read.
func (a *attempt) labels() model.Score {
	var checks, judges []string
	for _, c := range a.cells {
		if c.grading != "" {
			g := model.ParseGrading(c.grading)
			if checks = append(checks, g.Checks...); g.Judge != "" {
				judges = append(judges, g.Judge)
			}
		}
	}
	digest := func(parts []string) string { return canon.HexSum([]byte(strings.Join(parts, ",")))[:16] }
	var g model.Grading
	if len(checks) > 0 {
		g.Checks = []string{digest(checks)}
	}
	if len(judges) > 0 {
		g.Judge = digest(judges)
	}
	return model.Score{Case: a.Case, Attempt: a.Attempt, Cluster: a.Cluster, Content: g.Content(a.input), Tags: a.tags}
}

func (a *attempt) tag(name string) string {
	for _, tag := range a.tags {
		if tag.Name == name {
			return tag.Value
		}
	}
	return ""
}

// attempts are the scores of some runs, joined by case and attempt.
type attempts struct {
	all []*attempt
	// metrics are those that the block reads, and others the rest. Both are sorted.
	metrics, others []string
	tags            map[string]bool
	graded          bool
	// inIDs says that a trace with no run_started event has its attempt in its id.
	inIDs bool
	// lastTags are those of the attempt before, which the next can often share.
	lastTags []model.Tag

	first map[[2]string]*attempt
}

// keyOf takes an unlabelled attempt for the first, since importers differ in whether they label that.
func keyOf(id, label string) [2]string {
	if label == "1" {
		label = ""
	}
	return [2]string{id, label}
}

func readAttempts(runs []*bundle.Run, wanted reads) (*attempts, error) {
	t := &attempts{first: map[[2]string]*attempt{}, tags: map[string]bool{}}
	for _, run := range runs {
		t.inIDs = t.inIDs || slices.ContainsFunc(run.Notes, func(note model.Note) bool { return note.Code == model.AttemptsInIDs.Code })
		for _, name := range run.MetricNames() {
			if slices.Contains(t.metrics, name) {
				return t, fmt.Errorf("two runs of its input have the metric %q; give one of them another name", name)
			} else if wanted.allScores || slices.Contains(wanted.scores, name) {
				t.metrics = append(t.metrics, name)
			} else {
				t.others = append(t.others, name)
			}
		}
	}
	slices.Sort(t.metrics)
	slices.Sort(t.others)
	// latest has, for each metric, the attempt that took the last score of a case and label that repeat.
	latest := map[string]map[*attempt]*attempt{}
	for _, run := range runs {
		err := run.EachScore(nil, func(s model.Score) error {
			column, isRead := slices.BinarySearch(t.metrics, s.Metric)
			a := t.first[keyOf(s.Case, s.Attempt)]
			if a == nil {
				a = t.add(s)
				t.first[keyOf(a.Case, strings.Clone(s.Attempt))] = a
			} else if isRead && a.cells[column].present {
				if latest[s.Metric] == nil {
					latest[s.Metric] = map[*attempt]*attempt{}
				}
				before := cmp.Or(latest[s.Metric][a], a)
				if before.repeat == nil {
					before.repeat = t.add(s)
				}
				latest[s.Metric][a], a = before.repeat, before.repeat
			}
			grading := t.label(a, s)
			if isRead {
				a.cells[column], t.graded = cell{true, s.Value, grading}, t.graded || grading != ""
			}
			return nil
		})
		if err != nil {
			return t, err
		}
	}
	if len(latest) > 0 {
		t.unpairUneven()
	}
	return t, nil
}

func (t *attempts) add(s model.Score) *attempt {
	a := &attempt{Case: strings.Clone(s.Case), cells: make([]cell, len(t.metrics))}
	t.all = append(t.all, a)
	return a
}

// label gives an attempt those of a score's labels that it lacks, and returns the score's grading.
func (t *attempts) label(a *attempt, s model.Score) (grading string) {
	fill := func(label *string, value string) {
		if *label == "" {
			*label = strings.Clone(value)
		}
	}
	input, grading := model.CutGrading(s.Content)
	fill(&a.Attempt, s.Attempt)
	fill(&a.Cluster, s.Cluster)
	fill(&a.input, input)
	if a.tags == nil && slices.Equal(s.Tags, t.lastTags) {
		a.tags = t.lastTags
	}
	for _, tag := range s.Tags {
		if tag.Value != "" && a.tag(tag.Name) == "" {
			a.tags, t.tags[tag.Name] = append(a.tags, model.Tag{Name: tag.Name, Value: strings.Clone(tag.Value)}), true
		}
	}
	t.lastTags = slices.Clip(a.tags)
	return strings.Clone(grading)
}

// unpairUneven makes a metric's scores missing where it has fewer unlabelled repeats than another, since nothing
// then says which of them belong together.
func (t *attempts) unpairUneven() {
	for _, first := range t.first {
		last := first
		for last.repeat != nil {
			last = last.repeat
		}
		for column := range t.metrics {
			for a := first; a != nil && first.cells[column].present && !last.cells[column].present; a = a.repeat {
				a.cells[column] = cell{present: true, value: model.Missing()}
			}
		}
	}
}

// like returns an attempt with some labels, and with the scores that the run has under them.
func (t *attempts) like(labels model.Score) *attempt {
	a := &attempt{Case: strings.Clone(labels.Case), cells: make([]cell, len(t.metrics))}
	t.label(a, labels)
	scored := t.first[keyOf(labels.Case, labels.Attempt)]
	if scored == nil {
		return a
	}
	shared := scored.labels()
	shared.Attempt = ""
	t.label(a, shared)
	if first := scored; labels.Attempt == "" && first.traced { // unlabelled traces of one case are its attempts in turn
		first.turns++
		scored = cmp.Or(cmp.Or(first.latest, first).repeat, t.first[keyOf(labels.Case, strconv.Itoa(first.turns+1))])
		first.latest = cmp.Or(scored, first.latest)
	}
	if scored != nil {
		a.Attempt, a.cells, scored.traced = cmp.Or(a.Attempt, scored.Attempt), scored.cells, true
	}
	return a
}

// ofTrace returns the attempt that a trace is. Its run_started event may name it, and else its id does.
func (t *attempts) ofTrace(id string, start []byte) *attempt {
	labels := model.Score{Attempt: textOf(canon.Member(start, "attempt"))}
	for _, key := range []string{"case", "case_id", "test_case"} {
		labels.Case = cmp.Or(labels.Case, textOf(canon.Member(start, key)))
	}
	if labels.Case == "" {
		labels.Case = id
		if at := strings.LastIndexByte(id, '#'); at > 0 && t.first[keyOf(id, "")] == nil &&
			(t.inIDs && start == nil || t.first[keyOf(id[:at], id[at+1:])] != nil) {
			labels.Case, labels.Attempt = id[:at], id[at+1:]
		}
	}
	for name, value := range canon.Members(canon.Member(start, "tags")) {
		labels.Tags = append(labels.Tags, model.Tag{Name: canon.Unquote(name), Value: textOf(value)})
	}
	labels.Cluster = textOf(canon.Member(start, "cluster"))
	return t.like(labels)
}

// textOf returns a string, number or bool in c1 text as a label, and "" for anything else.
func textOf(value []byte) string {
	switch {
	case len(value) == 0 || strings.ContainsRune("{[n", rune(value[0])):
		return ""
	case value[0] == '"':
		return canon.Unquote(value)
	}
	return string(value)
}

// readStarts returns the payload of each trace's first run_started event, or nil where it has none.
func readStarts(run *bundle.Run) (all [][]byte, err error) {
	err = ordered.Map(run.TraceParts(), func(part bundle.TracePart) (starts [][]byte, err error) {
		err = part.Visit(bundle.TraceVisitor{
			Begin: func(*model.Trace) error {
				starts = append(starts, nil)
				return nil
			},
			Event: func(_ *model.Trace, _ int, event model.Event) error {
				if last := &starts[len(starts)-1]; *last == nil && string(event.Type) == model.RunStarted {
					*last = bytes.Clone(event.Payload())
				}
				return nil
			},
		})
		return starts, err
	}, func(starts [][]byte) error {
		all = append(all, starts...)
		return nil
	})
	return all, err
}
