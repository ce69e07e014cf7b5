package contract

import (
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/expr/vacuity"
	"github.com/evpipe/evpipe/core/model"
)

// A citation is a finding that is still to be told what its event held.
type citation struct {
	*model.Finding
	fields, partnerFields []*vacuity.Field
	values, partnerValues string
}

// addDetail names in each breach the tool, the values that the contract read, and the test case. It reads the cited
// traces again, so that checking keeps nothing for the events that turn out to be sound.
func addDetail(run *bundle.Run, monitors []*monitor, decisions []model.Decision) error {
	cited := map[string][]*citation{}
	for i, m := range monitors {
		if m == nil || m.Terse || decisions[i].State != model.Fail {
			continue
		}
		fields := m.subject.watch.Fields
		if m.Require != nil {
			fields = slices.Concat(m.companion.watch.Fields, fields)
		}
		if m.relation.watch != nil || m.sum != nil { // either is the last to be compiled
			fields = slices.Concat(m.watches[len(m.watches)-1].Fields, fields)
		}
		own := slices.DeleteFunc(slices.Clone(fields), func(f *vacuity.Field) bool { return f.Root == partnerName || f.Root == traceName })
		partners := slices.DeleteFunc(slices.Clone(fields), func(f *vacuity.Field) bool { return f.Root != partnerName })
		for j := range decisions[i].Findings {
			if f := &decisions[i].Findings[j]; f.Trace != "" {
				cited[f.Trace] = append(cited[f.Trace], &citation{Finding: f, fields: own, partnerFields: partners})
			}
		}
	}
	var current []*citation
	visitor := bundle.TraceVisitor{
		Begin: func(trace *model.Trace) error {
			current = cited[trace.ID]
			delete(cited, trace.ID)
			return nil
		},
		Event: func(_ *model.Trace, position int, event model.Event) error {
			for _, c := range current {
				c.take(position, event)
			}
			return nil
		},
		End: func(*model.Trace) error {
			for _, c := range current {
				if values := strings.Join(slices.DeleteFunc([]string{c.values, c.partnerValues}, func(s string) bool { return s == "" }), ", "); values != "" {
					c.Code, c.Args["values"] = c.Code+withValues, values
				}
			}
			return nil
		},
	}
	for _, part := range run.TraceParts() {
		if len(cited) == 0 {
			break
		}
		traces, err := part.Traces()
		if err == nil && slices.ContainsFunc(traces, func(trace model.Trace) bool { return cited[trace.ID] != nil }) {
			err = part.Visit(visitor)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *citation) take(position int, event model.Event) {
	const longest = 200
	// A session has one start for each turn, and the event belongs to the latest.
	if string(event.Type) == model.RunStarted && (c.Case == "" || c.Event != nil && position <= *c.Event) {
		if name := caseOf(event); vacuity.KindOf(name) == vacuity.String {
			c.Case = model.Shorten(canon.Unquote(name), longest)
		}
	}
	if c.Partner != nil && position == c.Partner.Event {
		c.partnerValues = vacuity.Describe(event.Text, c.partnerFields)
	}
	if c.Event == nil || position != *c.Event {
		return
	}
	tool := &vacuity.Field{Path: []string{"payload", "tool"}, Role: vacuity.Data}
	c.values = vacuity.Describe(event.Text, append([]*vacuity.Field{tool}, c.fields...))
}
