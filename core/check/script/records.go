package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/check/records"
	"github.com/evpipe/evpipe/core/check/selftest"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/ordered"
)

func (m *machine) askRecord(data []byte) (answer, error) {
	return m.ask(CheckRecord, len(data), 1, func() value { return m.newRecord(data, 0) })
}

// CheckRecords decides whether check_record accepts each record that some settings select. Each of the partitions
// must be reached. The error is one of reading the run.
func (p *Program) CheckRecords(ctx context.Context, run *bundle.Run, selected *records.Settings, partitions []string, s Settings) (model.Decision, error) {
	type result struct {
		tally *records.Tally
		seen  *observations
	}
	withheld := selected.Withheld(run.Run)
	if slices.Contains(run.Withheld, "data") && selected.Inv != "" {
		withheld = append(withheld, "")
	}
	total, tally := p.newMachine(ctx, "data", withheld), selected.NewTally()
	queue := ordered.NewQueue(func(next result) error {
		total.seen.add(next.seen)
		if tally.Merge(next.tally); tally.Failed() {
			return errFailed
		}
		return nil
	})
	err := records.Read(run, selected.Metric, func(chunk *records.Chunk) error {
		return queue.Go(func() (result, error) {
			m, own := p.newMachine(ctx, total.noun, withheld), selected.NewTally()
			return result{own, m.seen}, chunk.Each(func(r records.Record) error {
				if !own.Selects(r) || own.Failed() || !own.Admit(r) {
					return nil
				}
				a, err := m.askRecord(r.Data)
				if err != nil {
					own.Fail(r, err.Error())
					return ctx.Err()
				}
				given := records.Answer{Holds: a.count == 0}
				given.Partitions = slices.DeleteFunc(a.partitions, func(name string) bool { return !slices.Contains(partitions, name) })
				if a.count > 0 {
					given.Reason = a.objections[0].message
				}
				own.Add(r, given)
				return nil
			})
		})
	})
	if err = cmp.Or(err, queue.Wait()); err != nil && !errors.Is(err, errFailed) {
		return model.Decision{}, err
	}
	d, err := tally.Decide(run, partitions, selftest.Test{Source: p.source, Judge: p.newMachine(ctx, total.noun, withheld).judgeChanged()})
	if err == nil && d.State == model.Pass {
		if d.Findings = total.doubts(s, nil); len(d.Findings) > 0 {
			d.State = model.Insufficient
		}
	}
	return d, err
}

// judgeChanged returns the judge for the self-test of records, whose calls share one bound on steps.
func (m *machine) judgeChanged() func([][]byte) ([]selftest.Outcome, error) {
	left := 10 * baseSteps
	m.isQuiet = true
	return func(witnesses [][]byte) ([]selftest.Outcome, error) {
		outcomes := make([]selftest.Outcome, len(witnesses))
		for i, witness := range witnesses {
			a, err := m.askRecord(witness)
			if left -= m.steps() + m.taken/bytesPerStep; left < 0 {
				return nil, fmt.Errorf("%s took too many steps on changed records; bound its loops, or set self_test = false", m.name)
			}
			// A script that stops with an error refuses to pass the record, but may not have judged it.
			if err != nil {
				outcomes[i] = selftest.Crashed
			} else if a.count > 0 {
				outcomes[i] = selftest.Refused
			}
		}
		return outcomes, nil
	}
}

var noScores = model.Define("script.no_scores", "the run has no scores")

// CheckScores decides whether check_scores accepts a run's scores: all of them, or those of a metric. The error is
// one of reading the run.
func (p *Program) CheckScores(ctx context.Context, run *bundle.Run, metric string, s Settings) (model.Decision, error) {
	metrics := run.MetricNames()
	if metric != "" {
		metrics = []string{metric}
	}
	var doubts []model.Finding
	for _, name := range metrics {
		problem, lost, err := records.LostScores(run, name)
		if err != nil || problem != nil {
			return model.Decision{State: model.Error, Findings: problem}, err
		}
		doubts = append(doubts, lost[:min(len(lost), mostFindings-len(doubts))]...)
	}
	var rows [][]byte
	err := run.EachScore(metrics, func(score model.Score) error {
		if !model.IsMissing(score.Value) {
			rows = append(rows, records.AppendScore(nil, score))
		}
		return nil
	})
	if err != nil || len(rows) == 0 {
		return model.Decision{State: model.Insufficient, Findings: append(doubts, model.Finding{Note: noScores.With()})}, err
	}
	m := p.newMachine(ctx, "score", nil)
	ask := func(m *machine, rows [][]byte) (answer, error) {
		return m.ask(CheckScores, sizeOfAll(rows), len(rows), func() value { return m.list(rows) })
	}
	a, err := ask(m, rows)
	if err != nil {
		return model.Errored(Broke.With(err)), ctx.Err()
	}
	findings := a.findings(CheckScores, func(position int) model.Finding {
		if position < 0 {
			return model.Finding{}
		}
		return model.Finding{Case: canon.Unquote(canon.Member(rows[position], "case"))}
	})
	return m.decide(s, CheckScores, findings, a.count, append(m.doubts(s, nil), doubts...), []subject{{rows, ask}}), nil
}
