package command

import (
	"bytes"
	"maps"
	"slices"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/lazy"
	"github.com/evpipe/evpipe/core/x/suggest"
)

var (
	nearMiss = check.Define("command.near_miss", `the program names "{written}", which the run never has, and not the run's "{name}"; correct it, or add unrelated = ["{name}"] if that is something else`, "written", "name")
	notSent  = check.Define("command.metric_not_sent", `the program names the metric "{name}", which it is not sent; add it to metrics, or add unrelated = ["{name}"] if the program means something else`, "name")

	quotedName = lazy.Regexp("[\"'`]([\\w.-]{3,100})[\"'`]")
)

// misspelt finds where the program names a metric, a tool or an event's type that it never meets. The self-test
// cannot: it passes a program with several rules once any one of them refuses.
func (s *settings) misspelt(run *check.Run, walk walk) (findings []check.Finding, err error) {
	written := map[string]bool{}
	for _, match := range quotedName().FindAllStringSubmatch(s.source(), -1) {
		written[match[1]] = true
	}
	names, err := s.namesIn(run)
	if err != nil {
		return nil, err
	}
	// A name that the program spells rightly, or that belongs to an answer, is no slip.
	candidates := slices.DeleteFunc(slices.Sorted(maps.Keys(written)), func(word string) bool {
		return slices.Contains(names, word) || slices.Contains(model.Vocabulary, word) || slices.Contains([]string{"data", "reason", "error"}, word)
	})
	meant := map[string]string{}
	for _, name := range names {
		switch {
		case slices.Contains(s.Unrelated, name):
		case !written[name]:
			if i := slices.IndexFunc(candidates, func(word string) bool { return suggest.Similar(word, name) }); i >= 0 {
				meant[candidates[i]] = name
			}
		case s.Each == eachCase && len(s.Metrics) > 0 && !slices.Contains(s.Metrics, name) && name != "reason" && name != "error":
			findings = append(findings, check.Finding{Note: notSent.With(name)})
		}
	}
	if len(meant) > 0 {
		// Nor is any other key or value that the program was sent.
		err = walk(func(w whole) error {
			maps.DeleteFunc(meant, func(word, _ string) bool { return bytes.Contains(w.data, []byte(`"`+word+`"`)) })
			return nil
		})
	}
	for _, word := range slices.Sorted(maps.Keys(meant)) {
		findings = append(findings, check.Finding{Note: nearMiss.With(word, meant[word])})
	}
	return findings[:min(len(findings), mostFindings)], err
}

// namesIn returns a run's metrics, or the types and tools of its events.
func (s *settings) namesIn(run *check.Run) ([]string, error) {
	if s.Each == eachCase {
		return run.MetricNames(), nil
	}
	const mostNames = 2048
	names := map[string]bool{}
	add := func(name []byte) {
		if !names[string(name)] && len(names) < mostNames {
			names[string(name)] = true
		}
	}
	err := run.VisitTraces(check.TraceVisitor{Event: func(_ *check.Trace, _ int, event check.Event) error {
		add(event.Type)
		if bytes.HasPrefix(event.Type, []byte("tool")) {
			if tool := canon.Member(event.Payload(), "tool"); len(tool) > 0 && tool[0] == '"' {
				add(tool[1 : len(tool)-1])
			}
		}
		return nil
	}})
	return slices.Sorted(maps.Keys(names)), err
}
