// Package shards merges the runs that are parts of one, as the jobs of a CI matrix write them.
package shards

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

var metricLacking = sdk.Define("bundle.metric_lacking", "{bundle} has no score for {metrics}, so its cases count as missing there", "bundle", "metrics")

// Few marks a run as incomplete because some of its shards are lost.
var Few = sdk.Define("bundle.few_shards", "it is in {found} of the {wanted} shards", "found", "wanted")

// A Shard is a part of a run.
type Shard struct {
	*sdk.Run
	// Name is that of its file.
	Name string
}

// An OverlapError says that two shards have the same case or trace.
type OverlapError struct{ kind, id, other string }

func (e *OverlapError) Error() string {
	return fmt.Sprintf("%s %q is in %s too. Give each %[1]s to one shard, under an id that is unique in the whole suite", e.kind, e.id, e.other)
}

// A merger copies shards into one run.
type merger struct {
	run     *sdk.RunWriter
	shards  []Shard
	metrics []model.Metric
	// cases and traces give the index of the shard that has each id.
	cases, traces map[ingest.Key]int32
	// attempts does so for each named attempt of a case, and attempted for the first of them.
	attempts, attempted map[ingest.Key]int32
}

// Merge writes some shards as one run. With mixedVersions, it only notes that their versions differ.
func Merge(run *sdk.RunWriter, shards []Shard, mixedVersions bool) (err error) {
	if len(shards) == 1 && shards[0].ExpectedCases == 0 {
		run.Copy(shards[0].Run) // byte for byte, so that a runner's signature still covers it
		return nil
	}
	m := &merger{run: run, shards: shards, cases: map[ingest.Key]int32{}, traces: map[ingest.Key]int32{}}
	m.attempts, m.attempted = map[ingest.Key]int32{}, map[ingest.Key]int32{}
	if m.metrics, err = describe(run, shards, mixedVersions); err != nil {
		return err
	}
	for i, s := range shards {
		for _, step := range []func(int32) error{m.copyScores, m.fillMissing, m.copyDetails, m.copyTraces} {
			if err := cmp.Or(step(int32(i)), run.Err()); err != nil {
				return fmt.Errorf("%s: %w", s.Name, err)
			}
		}
	}
	if len(shards) > 1 {
		m.noteSubset()
	}
	return nil
}

// noteSubset replaces what each shard says of being a part of the suite by what holds of them together.
func (m *merger) noteSubset() {
	var runs []*model.Run
	for _, s := range m.shards {
		runs = append(runs, s.Run.Run)
	}
	others := slices.DeleteFunc(m.run.Notes, func(note model.Note) bool { return note.Code == model.Subset.Code })
	m.run.Notes = append(others, model.MergeSubsets(runs, len(m.cases)+len(m.attempted))...)
}

// claim records that an id is a shard's, and refuses one that is another's.
func (m *merger) claim(owners map[ingest.Key]int32, key ingest.Key, kind, id string, shard int32) error {
	if len(m.shards) == 1 {
		return nil
	}
	err := m.checkFree(owners, key, kind, id, shard)
	owners[key] = shard
	return err
}

func (m *merger) checkFree(owners map[ingest.Key]int32, key ingest.Key, kind, id string, shard int32) error {
	if owner, taken := owners[key]; taken && owner != shard {
		return &OverlapError{kind, id, m.shards[owner].Name}
	}
	return nil
}

// claimScore lets shards share a case only if each has other attempts at it.
func (m *merger) claimScore(score sdk.Score, shard int32) error {
	id, key := score.Case, ingest.KeyOf(score.Case)
	if score.Attempt == "" {
		return cmp.Or(m.claim(m.cases, key, "case", id, shard), m.checkFree(m.attempted, key, "case", id, shard))
	}
	if _, seen := m.attempted[key]; !seen {
		m.attempted[key] = shard
	}
	return cmp.Or(m.claim(m.attempts, ingest.KeyOf(id+"\x00"+score.Attempt), "case", id, shard), m.checkFree(m.cases, key, "case", id, shard))
}

func (m *merger) copyScores(shard int32) error {
	return m.shards[shard].EachScore(nil, func(score sdk.Score) error {
		m.run.AddScore(score)
		return m.claimScore(score, shard)
	})
}

// fillMissing writes out the missing scores that a shard only implies: those of
// a metric that it lacks, and those that it owes.
func (m *merger) fillMissing(shard int32) error {
	s := m.shards[shard]
	var lacking, toFill []string
	for _, metric := range m.metrics {
		_, has := s.Metric(metric.Name)
		if !has {
			lacking = append(lacking, metric.Name)
		}
		if !has || s.AbsentMeansMissing() {
			toFill = append(toFill, metric.Name)
		}
	}
	m.noteLacking(s, lacking)
	return s.EachAbsent(toFill, func(score sdk.Score) error {
		m.run.AddScore(score)
		return nil
	})
}

var shardEmpty = sdk.Define("bundle.shard_empty", "{bundle} has no {what}, and other shards do", "bundle", "what")

// noteLacking says what a shard lacks. One that names no case or trace at all leaves the run incomplete.
func (m *merger) noteLacking(s Shard, metrics []string) {
	if len(metrics) > 0 && len(s.Metrics) == 0 {
		m.run.MarkIncomplete(shardEmpty.With(s.Name, "scores"))
	} else if len(metrics) > 0 {
		m.run.AddNote(metricLacking.With(s.Name, model.List(metrics)))
	}
	if s.Traces == 0 && slices.ContainsFunc(m.shards, func(other Shard) bool { return other.Traces > 0 }) {
		m.run.MarkIncomplete(shardEmpty.With(s.Name, "traces"))
	}
}

func (m *merger) copyDetails(shard int32) error {
	return m.shards[shard].EachDetail(func(detail model.Detail) error {
		m.run.AddDetail(detail)
		return nil
	})
}

func (m *merger) copyTraces(shard int32) error {
	return m.shards[shard].VisitTraces(sdk.TraceVisitor{
		Begin: func(trace *sdk.Trace) error {
			return m.claim(m.traces, ingest.KeyOf(trace.ID), "trace", trace.ID, shard)
		},
		Event: func(_ *sdk.Trace, _ int, event sdk.Event) error {
			m.run.AddEvent(event.Text)
			return nil
		},
		End: func(trace *sdk.Trace) error {
			m.run.EndTrace(*trace)
			return nil
		},
	})
}
