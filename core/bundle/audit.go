package bundle

import (
	"context"
	"maps"
	"slices"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/ordered"
)

// Audit reads every byte of the run, and checks that it is canonical and is
// what the run's description and its trace digests claim.
func (r *Run) Audit(ctx context.Context) error {
	if err := r.AuditDescription(); err != nil {
		return err
	}
	if err := r.EachDetail(func(model.Detail) error { return ctx.Err() }); err != nil {
		return err
	}
	if err := r.auditScores(ctx, r.numbered(r.folder+scoresPrefix)); err != nil {
		return err
	}
	if err := r.auditTraces(ctx, r.TraceParts()); err != nil {
		return err
	}
	if r.ExpectedCases == 0 || !r.Complete() {
		return nil
	}
	cases, err := r.CountCases()
	if err == nil && cases != r.ExpectedCases {
		return invalid(r.folder+runName, "claims to be complete with %d cases of the %d expected", cases, r.ExpectedCases)
	}
	return err
}

// AuditDescription is the part of [Run.Audit] that reads no segment. It is enough for a run that a trusted
// program has just written, since a [RunWriter] checks each event and works out all the rest itself.
func (r *Run) AuditDescription() error {
	scores, parts := r.numbered(r.folder+scoresPrefix), r.TraceParts()
	known := len(scores) + len(parts) + len(r.numbered(r.folder+detailsPrefix))
	for _, part := range parts {
		known += len(part.events)
	}
	if known != len(r.segments()) {
		return invalid(r.folder, "holds an entry that is no segment of the run, or its segments are not numbered from 0")
	}
	if r.Graph != nil && !r.Graph.Sound() {
		return invalid(r.folder+runName, "its graph does not match its pin")
	}
	if r.ExitCode != nil && *r.ExitCode != 0 && len(r.Failures) == 0 {
		return invalid(r.folder+runName, "its program exited with %d, yet it records no failure", *r.ExitCode)
	}
	return nil
}

func (r *Run) auditScores(ctx context.Context, segments []string) error {
	count := func(name string) (map[string]int, error) {
		var auditor blockAuditor
		counts := map[string]int{}
		return counts, r.eachLine(name, func(line []byte) error {
			metric, rows, err := auditor.audit(line)
			if err != nil {
				return invalid(name, "%v", err)
			}
			counts[metric] += rows
			return ctx.Err()
		})
	}
	totals := map[string]int{}
	err := ordered.Map(segments, count, func(counts map[string]int) error {
		for metric, n := range counts {
			totals[metric] += n
		}
		return nil
	})
	if err != nil {
		return err
	}
	matches := func(name string, m model.Metric) bool { return name == m.Name && totals[name] == m.Scores }
	if !slices.EqualFunc(slices.Sorted(maps.Keys(totals)), r.Metrics, matches) {
		return invalid(r.folder+runName, "its list of metrics does not match the scores")
	}
	return nil
}

func (r *Run) auditTraces(ctx context.Context, parts []TracePart) error {
	total := 0
	err := ordered.Map(parts, func(p TracePart) (int, error) { return p.audit(ctx) }, func(traces int) error {
		total += traces
		return nil
	})
	if err == nil && total != r.Traces {
		return invalid(r.folder+runName, "claims %d traces and has %d", r.Traces, total)
	}
	return err
}

func (p TracePart) audit(ctx context.Context) (traces int, err error) {
	var (
		encoder canon.Encoder
		digest  canon.TraceDigest
		status  model.StatusTracker
	)
	err = p.Visit(TraceVisitor{
		Event: func(t *model.Trace, position int, event model.Event) error {
			if _, err := model.CheckEvent(&encoder, event.Text); err != nil {
				return invalid(p.index, "event %d of trace %q: %v", position, t.ID, err)
			}
			digest.Add(event.Text)
			status.Add(event.Type)
			if position%4096 == 0 {
				return ctx.Err()
			}
			return nil
		},
		End: func(t *model.Trace) error {
			switch {
			case digest.Sum() != t.Digest:
				return invalid(p.index, "the events of trace %q do not give its digest", t.ID)
			case status.Status() != t.Status:
				return invalid(p.index, "trace %q claims to be %s, and its events say %s", t.ID, t.Status, status.Status())
			case !t.Status.Ended() && p.run.Complete():
				return invalid(p.index, "trace %q has not ended, yet its run claims to be complete", t.ID)
			case t.Reproduced != nil && !*t.Reproduced && len(p.run.Failures) == 0:
				return invalid(p.index, "trace %q did not reproduce, yet its run records no failure", t.ID)
			}
			traces, status = traces+1, model.StatusTracker{}
			return nil
		},
	})
	return traces, err
}
