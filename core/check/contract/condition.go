package contract

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/expr"
	"github.com/evpipe/evpipe/core/expr/vacuity"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// A Condition selects events. [HCL] is one kind; a checker with another
// language supplies its own.
type Condition interface {
	// Bind returns a matcher of the cursor's current event. It is called once for
	// each goroutine that checks traces. The matcher lists in w the fields that it
	// reads, and shows it their values.
	Bind(at *Cursor, w *vacuity.Watch) (Matcher, error)
	// String gives the condition as it appears in the wording of the rule.
	String() string
}

// A Matcher is a condition bound to a cursor.
type Matcher interface {
	// Matches tests the current event. An error makes the decision an error.
	Matches() (bool, error)
	// MayMatch returns false only if no event of the type can match. Matches is
	// then not called for such events.
	MayMatch(eventType string) bool
	// MayGive returns false only if no event of the type, about the tool, can get the answer.
	MayGive(answer bool, eventType, tool string) bool
	// Named lists the event types that the condition spells out, so that a
	// misspelt one is noticed.
	Named() []string
}

// A Cursor is one goroutine's place in a run's traces.
type Cursor struct {
	// Event is the current event, valid until Matches returns.
	Event model.Event

	eventType string
	position  int
	trace     *model.Trace
	labels    Labels
	scope     *expr.Scope
	pair      pairScope
	tool      func() []byte // the c1 text of the event's payload.tool
}

// The variables of an [HCL] condition.
const (
	rootName    = "event"
	partnerName = "partner"
	traceName   = "trace"
)

// A pairScope holds two events at once, either of which may be one that was kept from earlier in the trace.
type pairScope struct {
	*expr.Scope
	partner []byte
}

var (
	eventMembers = []string{"node_id", "payload", "seq", "type"}
	traceMembers = []string{"case", "id", "tags"}
)

func newCursor(withheld []string) *Cursor {
	paths := make([]string, len(withheld))
	for i, path := range withheld {
		paths[i] = "payload." + path
	}
	at := &Cursor{scope: expr.NewScope(rootName, paths...)}
	at.scope.Provide("node_id", func() []byte { return at.Event.NodeID() })
	at.scope.Provide("payload", func() []byte { return at.Event.Payload() })
	at.scope.Provide("seq", func() []byte { return at.Event.Seq() })
	at.scope.Provide("type", func() []byte {
		end := len(at.Event.Text) - len("}")
		return at.Event.Text[end-len(at.Event.Type)-len(`""`) : end]
	})
	at.labels.AddTo(at.scope, withheld)
	at.pair.Scope = expr.NewScope(rootName, paths...)
	at.pair.Add(partnerName, func() []byte { return at.pair.partner }, paths...)
	at.labels.AddTo(at.pair.Scope, withheld)
	at.pair.ShareLimits(at.scope)
	at.tool = at.scope.Reader("payload", "tool")
	return at
}

func (at *Cursor) refill() {
	at.scope.Refill()
	at.pair.Refill()
}

var roles = map[string]vacuity.Role{
	"event.type": vacuity.Type, "event.payload.tool": vacuity.Tool, "partner.type": vacuity.Type, "partner.payload.tool": vacuity.Tool,
}

// compile refuses a member that no event or trace has, which try or can would hide.
func compile(scope *expr.Scope, text string, w *vacuity.Watch) (*expr.Program, error) {
	program, err := scope.Compile(text)
	if err != nil {
		return nil, err
	}
	for _, variable := range []string{rootName, partnerName, traceName} {
		members, _ := program.Reads(variable)
		for _, member := range members {
			switch {
			case variable == traceName && !slices.Contains(traceMembers, member):
				return nil, fmt.Errorf("a trace has only id, case and tags, not %q; did you mean trace.%s?",
					member, cmp.Or(suggest.Name(member, traceMembers), "tags."+member))
			case variable != traceName && !slices.Contains(eventMembers, member):
				return nil, fmt.Errorf("an event has only type, payload, node_id and seq, not %q; did you mean %s.%s?",
					member, variable, cmp.Or(suggest.Name(member, eventMembers), "payload."+member))
			}
		}
	}
	program.Watch(w, roles)
	return program, nil
}

// HCL is a condition on the variables event and trace, as the text that expr.Resolve gives.
type HCL string

func (h HCL) String() string { return string(h) }

// Bind compiles the condition. All that are bound to one cursor share the
// fields they read.
func (h HCL) Bind(at *Cursor, w *vacuity.Watch) (Matcher, error) {
	program, err := compile(at.scope, string(h), w)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(string(h), `"`) && len(program.MembersRead()) == 0 {
		return nil, errors.New("it is a string, not a condition; write it without the outer quotes")
	}
	return hclMatcher{program}, nil
}

type hclMatcher struct{ program *expr.Program }

func (m hclMatcher) Matches() (bool, error)         { return m.program.Bool() }
func (m hclMatcher) MayMatch(eventType string) bool { return m.program.MayBeTrue("type", eventType) }
func (m hclMatcher) Named() []string                { return m.program.ComparedWith("type") }

func (m hclMatcher) MayGive(answer bool, eventType, tool string) bool {
	return m.program.MayGive(answer, map[string]string{"type": eventType, "payload.tool": tool})
}
