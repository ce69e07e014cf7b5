package command

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/selftest"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/program"
	"github.com/evpipe/evpipe/core/program/batch"
)

var (
	refused      = check.Define("command.refused", "{reason}", "reason")
	moreRefused  = check.Define("command.more_refused", "{more} more not listed; the program refuses {refused} of {total}", "more", "refused", "total")
	moreUnjudged = check.Define("command.more_unjudged", "{more} more could not be sent to the program", "more")
	nothingSent  = check.Define("command.nothing_sent", "the run has no {subject} to send to the program", "subject")
	neverRefuses = check.Define("command.never_refuses", "the self-test changed each field of a {subject}, and dropped and repeated its parts, and the program refused none; correct it, or set self_test = false", "subject")
	notTested    = check.Define("command.not_self_tested", "that the program can refuse a {subject}: it was not self-tested", "subject")
)

const mostFindings = 20

// decideWholes puts each trace, or each case's scores, to the program.
func decideWholes(ctx context.Context, run *check.Run, block *check.Block[settings], p program.Program) (check.Decision, error) {
	s := &block.Settings
	walk, err := s.wholes(run)
	if err != nil {
		return check.Decision{}, err
	}
	var (
		faults, doubts        []check.Finding
		sent, failed, unknown int
		sample                selftest.Sample
		accepted              [][]byte
		breaches              model.Breaches
		problem               *check.Finding
	)
	answers := newAnswers(nil)
	err = batch.Ask(ctx, p, func(send func([]byte) error) error {
		question := s.questions()
		return walk(func(w whole) error {
			if w.data == nil {
				return nil
			}
			return send(question(w.data))
		})
	}, func(next func() ([]byte, error)) error {
		return walk(func(w whole) error {
			if w.data == nil {
				if unknown++; unknown <= mostFindings {
					doubts = append(doubts, w.place)
				}
				return nil
			}
			line, err := next()
			if err != nil {
				return err
			}
			answer, err := answers.parse(line)
			switch sent++; {
			case err != nil:
				problem = new(w.cite(broke, err.Error()))
				return errCited
			case !answer.Holds:
				breaches.Add(w.place.Breach())
				if failed++; failed <= mostFindings {
					faults = append(faults, w.cite(refused, cmp.Or(answer.Reason, "the rule does not hold")))
				}
			default:
				sample.Add(w.data)
				accepted = keepVaried(accepted, w.data)
			}
			return nil
		})
	})
	if errors.Is(err, errCited) {
		return check.Decision{State: check.Error, Findings: []check.Finding{*problem}}, nil
	} else if err != nil {
		return check.Decision{}, err
	}
	if unknown > len(doubts) {
		doubts = append(doubts, check.Finding{Note: moreUnjudged.With(unknown - len(doubts))})
	} else if sent+unknown == 0 {
		doubts = append(doubts, check.Finding{Note: nothingSent.With(s.Each)})
	}
	doubts = append(doubts, s.doubtsOfRun(run, sent+unknown)...)
	if failed > 0 {
		d := check.Decision{State: check.Fail, Findings: faults, Miss: model.Miss{Breaches: failed, MayBeLarger: len(doubts) > 0}}
		if more := failed - len(faults); more > 0 {
			d.Findings, d.Breaches = append(faults, check.Finding{Note: moreRefused.With(more, failed, sent)}), breaches
		}
		return d, nil
	}
	if len(doubts) > 0 {
		return check.Decision{State: check.Insufficient, Findings: doubts}, nil
	}
	if slips, err := s.misspelt(run, walk); err != nil {
		return check.Decision{}, err
	} else if len(slips) > 0 {
		return check.Decision{State: check.Insufficient, Findings: slips}, nil
	}
	if finding, err := s.readsWithheld(ctx, run, block.Address, p, accepted, answers); finding != nil {
		return check.Decision{State: check.Insufficient, Findings: []check.Finding{*finding}}, nil
	} else if err != nil {
		return check.Decision{}, err
	}
	return s.selfTestWholes(&sample, accepted, func(witnesses [][]byte) ([]selftest.Outcome, error) {
		return s.probe(ctx, p, witnesses, answers)
	})
}

// keepVaried keeps the first few, and then the longest in the last place, as it is the likeliest to meet the rule.
func keepVaried(kept [][]byte, data []byte) [][]byte {
	const largest = 1 << 20
	switch {
	case len(kept) > 0 && len(data) > largest:
	case len(kept) < mostTried:
		return append(kept, bytes.Clone(data))
	case len(data) > len(kept[mostTried-1]):
		kept[mostTried-1] = bytes.Clone(data)
	}
	return kept
}

// selfTestWholes passes a program that accepted everything only if some change makes it refuse.
func (s *settings) selfTestWholes(sample *selftest.Sample, accepted [][]byte, judge func([][]byte) ([]selftest.Outcome, error)) (check.Decision, error) {
	if !s.SelfTest {
		return check.Decision{State: check.Pass, Limits: []model.Note{notTested.With(s.Each)}}, nil
	}
	// A rule on the order or number of events may depend on no one value.
	const mostCrashes = 4
	for left, crashes := rearranged(accepted), 0; len(left) > 0 && crashes < mostCrashes; crashes++ {
		outcomes, err := judge(left)
		if err != nil || slices.Contains(outcomes, selftest.Refused) {
			return check.Decision{State: check.Pass}, err
		}
		left = left[len(outcomes):]
	}
	result, err := selftest.Test{AnyField: true, Source: s.source(), Judge: judge}.Run(sample)
	if len(result.Findings()) > 0 {
		return check.Decision{State: check.Insufficient, Findings: []check.Finding{{Note: neverRefuses.With(s.Each)}}}, err
	}
	return check.Decision{State: check.Pass, Limits: result.Limits()}, err
}

// rearranged returns copies of traces with their events reversed, repeated, or one of them dropped.
func rearranged(traces [][]byte) (changed [][]byte) {
	const mostDropped, mostBytes = 64, 1 << 20
	for _, trace := range traces {
		list := canon.Member(trace, "events")
		if list == nil || len(list) > mostBytes {
			continue
		}
		add := func(events [][]byte) {
			changed = append(changed, bytes.Replace(trace, list, slices.Concat([]byte("["), bytes.Join(events, []byte(",")), []byte("]")), 1))
		}
		events := slices.Collect(canon.Elements(list))
		for i := range min(len(events), mostDropped, mostBytes/len(list)) {
			add(slices.Concat(events[:i], events[i+1:]))
		}
		add(slices.Repeat(events, max(2, min(1000, mostBytes/len(list)))))
		slices.Reverse(events)
		add(events)
	}
	return changed
}
