package events

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/ordered"
	"github.com/evpipe/evpipe/core/x/suggest"
)

var nodeRedacted = model.Define("events.node_redacted", `a "node_id" held a redacted value and was left out, so rules see an event with no node; keep private values out of node_id`)

// Rewrite writes an importer's runs again, without the named fields and without the fields that
// repeat their values, and lists both as withheld. A copy may come before its source, so this
// takes all the evidence. After an error none of it may be kept.
func (r *Redaction) Rewrite(from *bundle.Evidence, to *bundle.Writer) error {
	for _, run := range from.Runs {
		if r.leftNamed {
			if err := r.learn(run); err != nil {
				return err
			}
		}
	}
	if err := r.refuseUnmatched(from.Runs); err != nil {
		return err
	}
	found := r.secrets
	r.secrets = nil // they are all known, and are now read without a lock
	for _, run := range from.Runs {
		c, meta := newCleaner(found), *run.Run
		meta.Withheld = slices.Concat(meta.Withheld, slices.Collect(maps.Keys(r.spellings)))
		for _, rule := range r.rules {
			meta.Withheld = append(meta.Withheld, rule.name)
		}
		meta.Withheld = slices.Compact(slices.Sorted(slices.Values(meta.Withheld)))
		c.notes(slices.Concat(meta.Notes, meta.Incomplete, meta.Failures))
		changes, err := r.changes(run, found)
		if err == nil && changes {
			err = r.rewriteRun(run, &meta, c, to.NewRun())
		} else if err == nil {
			to.AddRun(&meta, run)
		}
		if err != nil {
			return err
		}
	}
	return to.Err()
}

// learn reads the values of a run whose importer has not dropped the named fields itself.
func (r *Redaction) learn(run *bundle.Run) error {
	return ordered.Map(run.TraceParts(), func(part bundle.TracePart) (none struct{}, err error) {
		var payload []byte
		return none, part.Visit(bundle.TraceVisitor{Event: func(_ *model.Trace, _ int, event model.Event) (err error) {
			payload, err = r.Append(payload[:0], event.Payload())
			return err
		}})
	}, func(struct{}) error { return nil })
}

var errFound = errors.New("found")

// changes reports whether anything in a run is to be taken out.
func (r *Redaction) changes(run *bundle.Run, found *secrets) (bool, error) {
	if r.leftNamed || len(found.hashes) > 0 && len(run.Metrics) > 0 {
		return true, nil
	} else if len(found.hashes) == 0 {
		return false, nil
	}
	err := ordered.Map(run.TraceParts(), func(part bundle.TracePart) (none struct{}, err error) {
		c := newCleaner(found)
		var payload []byte
		return none, part.Visit(bundle.TraceVisitor{Event: func(t *model.Trace, position int, event model.Event) error {
			payload, _ = c.clean(payload[:0], event.Payload())
			if !bytes.Equal(payload, event.Payload()) || c.isCopyNode(event.NodeID()) || position == 0 && c.holdsCopy(t.ID) {
				return errFound
			}
			return nil
		}})
	}, func(struct{}) error { return nil })
	if errors.Is(err, errFound) {
		return true, nil
	}
	return false, err
}

func (r *Redaction) rewriteRun(run *bundle.Run, meta *model.Run, c *cleaner, w *bundle.RunWriter) error {
	// The writer counts the traces again.
	counts := func(note model.Note) bool { return strings.HasPrefix(note.Code, "traces.") }
	w.Counted = !slices.ContainsFunc(meta.Notes, func(note model.Note) bool { return note.Code == bundle.UnmarkedTraces.Code })
	w.Run, w.Traces = *meta, 0
	w.Notes, w.Incomplete = slices.DeleteFunc(w.Notes, counts), slices.DeleteFunc(w.Incomplete, counts)
	var named, payload, line []byte
	lostNode := false
	err := run.VisitTraces(bundle.TraceVisitor{
		Event: func(_ *model.Trace, _ int, event model.Event) (err error) {
			if named, err = r.Append(named[:0], event.Payload()); err != nil {
				return err
			}
			node := event.NodeID()
			if c.isCopyNode(node) {
				node, lostNode = nil, true
			}
			payload, _ = c.clean(payload[:0], named)
			line = model.AppendEvent(line[:0], node, payload, event.Seq(), canon.AppendString(nil, event.TypeName()))
			w.AddEvent(line)
			return nil
		},
		End: func(t *model.Trace) error {
			w.EndTrace(model.Trace{ID: c.name(t.ID), Reproduced: t.Reproduced, Gaps: c.notes(t.Gaps)})
			return w.Err()
		},
	})
	if lostNode {
		w.MarkIncomplete(nodeRedacted.With())
	}
	w.Withheld = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(w.Withheld, maps.Keys(c.withheld)))))
	err = cmp.Or(err, c.copyScores(run, w))
	w.Close()
	return err
}

func (c *cleaner) copyScores(run *bundle.Run, w *bundle.RunWriter) error {
	for _, metric := range run.Metrics {
		w.DescribeMetric(metric)
	}
	return cmp.Or(run.EachScore(nil, func(score model.Score) error {
		score.Case, score.Cluster, score.Attempt = c.name(score.Case), c.name(score.Cluster), c.name(score.Attempt)
		for i := range score.Tags {
			score.Tags[i].Value = c.name(score.Tags[i].Value)
		}
		w.AddScore(score)
		return nil
	}), run.EachDetail(func(detail model.Detail) error {
		detail.Case, detail.Attempt = c.name(detail.Case), c.name(detail.Attempt)
		for name, text := range detail.Fields {
			if c.holdsCopy(text) {
				detail.Fields[name] = redactedText
			}
		}
		w.AddDetail(detail)
		return nil
	}))
}

// refuseUnmatched takes a name that matched nothing for a typo, which would leak the field that it meant.
func (r *Redaction) refuseUnmatched(runs []*bundle.Run) error {
	for _, rule := range r.rules {
		// An export that is read back has had its fields dropped already.
		dropped := !slices.ContainsFunc(runs, func(run *bundle.Run) bool { return !slices.Contains(run.Withheld, rule.name) })
		if !rule.optional && !rule.matched.Load() && !dropped {
			return fmt.Errorf("redact names %q, which no payload has, so nothing was imported in case it is misspelt.%s If the field may be absent, write %q",
				rule.name, hint(rule.name, runs), rule.name+"?")
		}
	}
	return nil
}

// hint suggests a path from the first payloads.
func hint(name string, runs []*bundle.Run) string {
	const most = 1000
	paths, sampled := map[string]bool{}, 0
	for _, run := range runs {
		_ = run.VisitTraces(bundle.TraceVisitor{Event: func(_ *model.Trace, _ int, event model.Event) error { // only to stop
			if sampled++; sampled > most {
				return errFound
			}
			EachField(event.Payload(), func(path, _, _ []byte) bool {
				paths[string(path)] = true
				return len(paths) < most
			})
			return nil
		}})
	}
	seen := slices.Sorted(maps.Keys(paths))
	leaf := name[strings.LastIndexByte(name, '.')+1:]
	for _, other := range seen {
		if strings.HasSuffix("."+other, "."+leaf) {
			return fmt.Sprintf(" Did you mean %q?", other)
		}
	}
	return suggest.Hint(name, seen)
}
