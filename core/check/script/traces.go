package script

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"go.starlark.net/starlark"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/check/records"
	"github.com/evpipe/evpipe/core/expr/vacuity"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/ordered"
)

// The functions that a script may define.
const (
	CheckTrace  = "check_trace"
	CheckRecord = "check_record"
	CheckScores = "check_scores"
	ScoreTrace  = "score_trace"
	ScoreCase   = "score_case"
)

// Broke is the finding of a script that could not be run, or gave no answer.
var Broke = model.Define("script.error", "{problem}", "problem")

var (
	refused     = model.Define("script.refused", "{function} returned False", "function")
	objected    = model.Define("script.finding", "{message}", "message")
	withPartner = model.Define("script.finding_with_partner", "{message} (see also {partner})", "message", "partner")
	moreFaults  = model.Define("script.more", "{more} more not listed", "more")
	noTraces    = model.Define("script.no_traces", "the run has no traces")
	unfinished  = model.Define("script.unfinished", "the trace did not run to its end (status {status}), so it cannot prove the rule", "status")
	partial     = model.Define("script.partial", "events may be missing from the trace, so it cannot prove the rule")
	moreOpen    = model.Define("script.more_open", "{more} more traces cannot prove the rule", "more")
)

// A reading is what was found in some traces.
type reading struct {
	seen                      *observations
	types, tools, namingTools vacuity.Names
	sample                    []subject
	outcomes                  []outcome
	// failure is the first error of the script, which ends the reading.
	failure *model.Finding
}

// An outcome is what a script made of one trace.
type outcome struct {
	trace    *model.Trace
	findings []model.Finding
	faults   int
	// open says why a trace with no fault proves nothing.
	open   *model.Note
	scores []Score
}

const mostSampled = 12

func (r *reading) noteEvent(event model.Event) {
	r.types.Put(event.Type)
	if bytes.HasPrefix(event.Type, []byte("llm_")) {
		return
	}
	tool := canon.Member(event.Payload(), "tool")
	if tool == nil && bytes.Contains(event.Type, []byte("tool")) {
		tool = canon.Member(event.Payload(), "name")
	}
	if vacuity.KindOf(tool) == vacuity.String {
		var room [longestName]byte
		r.tools.Put(canon.AppendUnquoted(room[:0], tool))
		r.namingTools.Put(event.Type)
	}
}

func (m *machine) list(items [][]byte) *starlark.List {
	values := make([]value, len(items))
	for i, text := range items {
		values[i] = m.newRecord(text, i)
	}
	return frozenList(values)
}

func sizeOfAll(items [][]byte) (size int) {
	for _, item := range items {
		size += len(item)
	}
	return size
}

func frozenDict(pairs ...any) *starlark.Dict {
	dict := starlark.NewDict(len(pairs) / 2)
	for pair := range slices.Chunk(pairs, 2) {
		v, ok := pair[1].(value)
		if !ok {
			v = starlark.String(pair[1].(string))
		}
		_ = dict.SetKey(starlark.String(pair[0].(string)), v) // a string can always be a key
	}
	dict.Freeze()
	return dict
}

func (m *machine) traceValue(trace *model.Trace, events [][]byte) func() value {
	return func() value {
		list := m.list(events)
		pairs := []any{"id", trace.ID, "status", string(trace.Status), "events", list}
		if m.constants["case"]+m.constants["tags"] > 0 {
			pairs = append(pairs, m.labels(trace, list)...)
		}
		return frozenDict(pairs...)
	}
}

// labels returns the keys and values of a trace's case and tags, which its first run_started event gives. Each is
// read only for a script that names it, since it may have been withheld.
func (m *machine) labels(trace *model.Trace, events *starlark.List) []any {
	var name, tags value = starlark.String(trace.ID), frozenDict()
	for event := range events.Elements() {
		start := event.(*object)
		if !bytes.HasSuffix(start.text, []byte(`"type":"`+model.RunStarted+`"}`)) {
			continue
		}
		payload, ok := start.lookup(starlark.String("payload")).(*object)
		read := func(key string) value {
			if ok && (payload.find(key) != nil || slices.Contains(m.root.withheld, "payload."+key)) {
				return payload.lookup(starlark.String(key))
			}
			return nil
		}
		for _, key := range []string{"test_case", "case_id", "case"} {
			if m.constants["case"] > 0 {
				name = cmp.Or(read(key), name)
			}
		}
		if m.constants["tags"] > 0 {
			tags = cmp.Or(read("tags"), tags)
		}
		break
	}
	return []any{"case", name, "tags", tags}
}

func (m *machine) askTrace(trace *model.Trace, events [][]byte) (answer, error) {
	return m.ask(CheckTrace, sizeOfAll(events), len(events), m.traceValue(trace, events))
}

func whyOpen(trace *model.Trace) *model.Note {
	if trace.Whole() {
		return nil
	} else if trace.Status.Ended() {
		return new(partial.With())
	}
	return new(unfinished.With(trace.Status))
}

func (m *machine) checkTrace(trace *model.Trace, events [][]byte) (outcome, error) {
	o := outcome{trace: trace, open: whyOpen(trace)}
	a, err := m.askTrace(trace, events)
	if err != nil || a.count == 0 {
		return o, err
	}
	if o.open != nil && !slices.ContainsFunc(a.objections, func(own objection) bool { return own.event >= 0 }) {
		// A script that refuses even an empty trace asks for an event, which may be among those that are lacking.
		m.isQuiet = true
		empty, err := m.askTrace(trace, nil)
		if m.isQuiet = false; err == nil && empty.count >= a.count {
			return o, nil
		}
	}
	o.faults, o.findings = a.count, a.findings(CheckTrace, func(position int) model.Finding {
		if position < 0 {
			return model.Finding{Trace: trace.ID}
		}
		return records.CiteEvent(model.Note{}, trace.ID, position, canon.Member(events[position], "seq"))
	})
	return o, nil
}

func (a answer) findings(function string, cite func(position int) model.Finding) (findings []model.Finding) {
	for _, own := range a.objections {
		f, message := cite(own.event), cmp.Or(own.message, "the script objects to this")
		switch {
		case own.partner >= 0:
			partner := cite(own.partner)
			if f.Note = withPartner.With(message, partner.Place()); partner.Event != nil {
				f.Partner = &model.Partner{Event: *partner.Event, Seq: partner.Seq}
			}
		case own.message == "" && own.event < 0:
			f.Note = refused.With(function)
		default:
			f.Note = objected.With(message)
		}
		findings = append(findings, f)
	}
	return findings
}

var errFailed = errors.New("the script failed")

// readTraces puts each trace to judge on all cores, and passes the outcomes to use in order. It returns a machine
// that has all the observations.
func (p *Program) readTraces(ctx context.Context, run *bundle.Run, judge func(*machine, *model.Trace, [][]byte) (outcome, error), use func(outcome)) (*machine, *reading, error) {
	total := p.newMachine(ctx, "event", inEvents(run.Withheld))
	all := &reading{seen: total.seen}
	work, cancel := context.WithCancel(ctx)
	defer cancel()
	err := ordered.Map(run.TraceParts(), func(part bundle.TracePart) (*reading, error) {
		return p.newMachine(work, total.noun, total.root.withheld).readPart(part, judge)
	}, func(next *reading) error {
		for _, o := range next.outcomes {
			use(o)
		}
		if all.failure = next.failure; all.failure != nil {
			cancel()
			return errFailed
		}
		met := all.seen.met
		all.seen.add(next.seen)
		all.types.Add(next.types)
		all.tools.Add(next.tools)
		all.namingTools.Add(next.namingTools)
		if len(all.sample) < mostSampled || all.seen.met > met && len(all.sample) < 4*mostSampled {
			all.sample = append(all.sample, next.sample...)
		}
		return nil
	})
	if errors.Is(err, errFailed) {
		err = ctx.Err()
	}
	return total, all, err
}

func (m *machine) readPart(part bundle.TracePart, judge func(*machine, *model.Trace, [][]byte) (outcome, error)) (*reading, error) {
	r := &reading{seen: m.seen}
	var text []byte
	var ends []int
	err := part.Visit(bundle.TraceVisitor{
		Event: func(_ *model.Trace, _ int, event model.Event) error {
			r.noteEvent(event)
			text = append(text, event.Text...)
			ends = append(ends, len(text))
			return nil
		},
		End: func(trace *model.Trace) error {
			events, start := make([][]byte, len(ends)), 0
			for i, end := range ends {
				events[i], start = text[start:end:end], end
			}
			met := m.seen.met
			o, err := judge(m, trace, events)
			if err != nil {
				r.failure = &model.Finding{Note: Broke.With(err), Trace: trace.ID}
				return errFailed
			}
			r.outcomes = append(r.outcomes, o)
			// A trace in which the script found something new reaches code that the others do not.
			if o.faults == 0 && (len(r.sample) < 2 || m.seen.met > met && len(r.sample) < mostSampled) {
				r.sample = append(r.sample, subject{events, func(m *machine, events [][]byte) (answer, error) { return m.askTrace(trace, events) }})
				text = nil
			}
			text, ends = text[:0], ends[:0]
			return m.ctx.Err()
		},
	})
	if errors.Is(err, errFailed) {
		err = nil
	}
	return r, err
}

// CheckTraces decides whether check_trace accepts each trace of a run. The error is one of reading the run.
func (p *Program) CheckTraces(ctx context.Context, run *bundle.Run, s Settings) (model.Decision, error) {
	var faults, opens int
	var findings, open []model.Finding
	var breaches model.Breaches
	m, all, err := p.readTraces(ctx, run, (*machine).checkTrace, func(o outcome) {
		if faults += o.faults; o.faults > 0 {
			breaches.Add(o.findings[0].Breach())
		}
		findings = append(findings, o.findings[:min(len(o.findings), mostFindings-len(findings))]...)
		if o.open != nil {
			if opens++; opens <= mostFindings {
				open = append(open, model.Finding{Note: *o.open, Trace: o.trace.ID})
			}
		}
	})
	switch {
	case err != nil:
		return model.Decision{}, err
	case all.failure != nil:
		return model.Decision{State: model.Error, Findings: []model.Finding{*all.failure}}, nil
	case run.Traces == 0:
		open = []model.Finding{{Note: noTraces.With()}}
	case opens > len(open):
		open = append(open, model.Finding{Note: moreOpen.With(opens - len(open))})
	}
	doubts := slices.Concat(m.doubts(s, all.tools), m.doubtEvents(s, run.Run, all), open)
	d := m.decide(s, CheckTrace, findings, faults, doubts, all.sample)
	if faults > len(findings) {
		d.Breaches = breaches
	}
	return d, nil
}

// decide gives the decision on a whole run, but for its Rule.
func (m *machine) decide(s Settings, function string, findings []model.Finding, faults int, doubts []model.Finding, sample []subject) model.Decision {
	if faults > 0 {
		if more := faults - len(findings); more > 0 {
			findings = append(findings, model.Finding{Note: moreFaults.With(more)})
		}
		return model.Decision{State: model.Fail, Findings: findings, Miss: model.Miss{Breaches: faults, MayBeLarger: len(doubts) > 0}}
	} else if len(doubts) > 0 {
		return model.Decision{State: model.Insufficient, Findings: doubts}
	}
	finding, limits := m.selfTest(s, function, sample)
	if finding != nil {
		return model.Decision{State: model.Fail, Findings: []model.Finding{*finding}, Miss: model.Miss{MayBeLarger: true}}
	}
	return model.Decision{State: model.Pass, Limits: limits}
}
