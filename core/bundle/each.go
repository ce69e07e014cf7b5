package bundle

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/model"
)

// EachScore passes each score of some metrics, or with nil of all, to use, which must not keep its Tags.
func (r *Run) EachScore(metrics []string, use func(model.Score) error) error {
	return r.EachScoreBlock(metrics, func(block *ScoreBlock) error { return block.each(use) })
}

// HasSameRecords reports whether the run has the other's scores, less their [model.Grading], and its traces and kept
// fields.
func (r *Run) HasSameRecords(other *Run) bool {
	rest := func(run *Run) string {
		isScores := func(e entry) bool { return strings.HasPrefix(e.Name, run.folder+scoresPrefix) }
		return digestOf(run.folder, slices.DeleteFunc(slices.Clone(run.segments()), isScores))
	}
	// Segments are cut by size, so only the scores of one metric keep their order.
	scores := func(run *Run) (map[string][sha256.Size]byte, error) {
		sums := map[string][sha256.Size]byte{}
		return sums, run.EachScore(nil, func(s model.Score) error {
			if run == other {
				s.Content, _ = model.CutGrading(s.Content)
			}
			tags := slices.DeleteFunc(slices.Clone(s.Tags), func(tag model.Tag) bool { return tag.Value == "" })
			sums[s.Metric] = sha256.Sum256(fmt.Appendf(nil, "%x %q %q %q %q %q %v", sums[s.Metric], s.Case, s.Attempt, s.Cluster, s.Content, tags, s.Value))
			return nil
		})
	}
	if rest(r) != rest(other) {
		return false
	}
	ours, ourErr := scores(r)
	theirs, theirErr := scores(other)
	return ourErr == nil && theirErr == nil && maps.Equal(ours, theirs)
}

func (b *ScoreBlock) each(use func(model.Score) error) error {
	names := slices.Sorted(maps.Keys(b.Tags))
	tags := make([]model.Tag, len(names))
	for row, id := range b.Case {
		for i, name := range names {
			tags[i] = model.Tag{Name: name, Value: b.Tags[name][row]}
		}
		err := use(model.Score{
			Case: id, Metric: b.Metric, Value: b.Value[row], Tags: tags,
			Attempt: At(b.Attempt, row), Cluster: At(b.Cluster, row), Content: At(b.Content, row),
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// TraceDigests returns the digest of each trace, by id.
func (r *Run) TraceDigests() (map[string]string, error) {
	digests := make(map[string]string, r.Traces)
	for _, part := range r.TraceParts() {
		traces, err := part.Traces()
		if err != nil {
			return nil, err
		}
		for _, trace := range traces {
			digests[trace.ID] = trace.Digest
		}
	}
	return digests, nil
}

// VisitTrace passes the events of one trace to use, which must not keep them.
func (r *Run) VisitTrace(id string, use func(position int, event model.Event)) (found bool, err error) {
	for _, part := range r.TraceParts() {
		traces, err := part.Traces()
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(traces, func(t model.Trace) bool { return t.ID == id }) {
			return true, part.Visit(TraceVisitor{Event: func(t *model.Trace, position int, event model.Event) error {
				if t.ID == id {
					use(position, event)
				}
				return nil
			}})
		}
	}
	return false, nil
}

// EventAt returns the text of a trace's event at a position, or nil if the trace is shorter.
func (r *Run) EventAt(id string, position int) (text []byte, err error) {
	_, err = r.VisitTrace(id, func(at int, event model.Event) {
		if at == position {
			text = bytes.Clone(event.Text)
		}
	})
	return text, err
}

// FirstDifference returns the first position at which a trace of each run differs
// in some view of its events, or -1. It holds hashes, as a trace may be too large to hold.
func FirstDifference(runs [2]*Run, ids [2]string, view func(model.Event) []byte) (int, error) {
	seed := maphash.MakeSeed()
	var hashes [2][]uint64
	for side, run := range runs {
		_, err := run.VisitTrace(ids[side], func(_ int, event model.Event) {
			hashes[side] = append(hashes[side], maphash.Bytes(seed, view(event)))
		})
		if err != nil {
			return 0, err
		}
	}
	a, b := hashes[0], hashes[1]
	for i := range max(len(a), len(b)) {
		if i == min(len(a), len(b)) || a[i] != b[i] {
			return i, nil
		}
	}
	return -1, nil
}

// FirstPartialTrace returns the id of the first trace that may lack events, or "".
func (r *Run) FirstPartialTrace() (string, error) {
	for _, part := range r.TraceParts() {
		traces, err := part.Traces()
		if err != nil {
			return "", err
		}
		if i := slices.IndexFunc(traces, func(t model.Trace) bool { return !t.Whole() }); i >= 0 {
			return traces[i].ID, nil
		}
	}
	return "", nil
}
