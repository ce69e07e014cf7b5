package contract

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/expr"
	"github.com/evpipe/evpipe/core/expr/vacuity"
	"github.com/evpipe/evpipe/core/model"
)

// maxFindings is how many breaches, or traces that prove nothing, a decision lists.
const maxFindings = 20

// A tally is what one contract came to on some traces.
type tally struct {
	applied  bool            // some event put the contract to the test
	findings []model.Finding // the first breaches
	breaches int
	broken   int                    // traces with a breach
	err      *model.Finding         // the first event that could not be evaluated
	emptyKey *model.Finding         // the first event that was paired by an empty value
	observed []vacuity.Observations // one for each of the monitor's watches
}

// add takes in the tally of the traces that come next.
func (t *tally) add(next tally) {
	t.applied = t.applied || next.applied
	t.findings = appendCapped(t.findings, next.findings)
	t.breaches += next.breaches
	t.broken += next.broken
	t.err, t.emptyKey = cmp.Or(t.err, next.err), cmp.Or(t.emptyKey, next.emptyKey)
	if t.observed == nil {
		t.observed = make([]vacuity.Observations, len(next.observed))
	}
	for i, seen := range next.observed {
		t.observed[i].Add(seen)
	}
}

func appendCapped(findings, more []model.Finding) []model.Finding {
	return append(findings, more[:min(len(more), maxFindings-len(findings))]...)
}

// A test is a matcher under the name of its setting.
type test struct {
	setting string
	Matcher
	watch *vacuity.Watch
}

// A monitor follows one contract through the traces that one goroutine reads.
type monitor struct {
	*Contract
	at *Cursor
	// companion has no Matcher in the forms that have one condition.
	subject, companion test
	same               *expr.Program
	form               form
	watches            []*vacuity.Watch

	tally
	breachesBefore int // before the current trace
	key            []byte
	// first is the first breach in the current trace, if it was worded, and latest that of the trace before.
	first, latest   *model.Finding
	wordsEveryTrace bool
}

func newMonitor(c *Contract, at *Cursor) (*monitor, error) {
	if err := c.checkForm(); err != nil {
		return nil, err
	}
	m := &monitor{Contract: c, at: at}
	tests := []*test{&m.subject, &m.companion}
	for i, clause := range append(c.subjects(), c.companions()...) {
		w := m.newWatch(clause.setting)
		matcher, err := clause.condition.Bind(at, w)
		if err != nil {
			return nil, &SettingError{clause.setting, err.Error()}
		}
		*tests[i] = test{clause.setting, matcher, w}
	}
	if c.Same != "" {
		var err error
		if m.same, err = at.compile(c.Same, m.newWatch("same")); err != nil {
			return nil, &SettingError{"same", err.Error()}
		}
		if len(m.same.MembersRead()) == 0 {
			return nil, &SettingError{"same", "it must read a field of the event, without quotes, such as event.payload.call_id"}
		}
	}
	m.form = newForm(m)
	return m, nil
}

func (m *monitor) newWatch(setting string) *vacuity.Watch {
	w := &vacuity.Watch{Settings: m.Settings, Setting: setting, Against: m.against(setting), Stored: m.Terse}
	w.Cite = func(note model.Note) model.Finding { return m.finding(m.here(), note) }
	m.watches = append(m.watches, w)
	return w
}

// matches tests the current event. An error is recorded, and counts as no match.
func (m *monitor) matches(t *test) bool {
	ok, err := t.Matches()
	if err != nil {
		m.failed(t.setting, err)
		return false
	}
	return ok
}

// readKey sets m.key to the current event's value of same, or to nothing if the
// contract has none. An error is recorded, and so is an empty value if the event needs others to agree with it.
func (m *monitor) readKey(needsOthers bool) {
	if m.same == nil {
		return
	}
	var err error
	if m.key, err = m.same.AppendKey(m.key[:0]); err != nil {
		m.failed("same", err)
	}
	isEmpty := needsOthers && m.emptyKey == nil && isEmptyKey(m.key)
	// Keys are held until the trace ends, and shown in findings.
	const longest, kept = 160, 80
	if len(m.key) > longest {
		m.key = fmt.Appendf(m.key[:kept], "... (sha256 %x)", sha256.Sum256(m.key))
	}
	if isEmpty {
		m.emptyKey = new(m.finding(m.here(), emptyKey.With(string(m.key), m.at.eventType)))
	}
}

func (m *monitor) failed(setting string, err error) {
	if m.err != nil {
		return
	}
	eventType := m.at.Event.TypeName()
	note := notEvaluated.With(setting, eventType, err)
	if field, ok := errors.AsType[*expr.FieldError](err); ok && field.Absent() {
		note = absentField.With(setting, field.Path, eventType)
	} else if ok && field.Withheld != "" && strings.Contains(field.Path, field.Withheld+".") {
		note = absentOrHidden.With(setting, field.Path, eventType, field.Withheld)
	} else if ok && field.Withheld != "" {
		note = withheldField.With(setting, field.Path, field.Withheld)
	}
	m.err = new(m.finding(m.here(), note))
}

// A place is an event of the current trace.
type place struct {
	position int
	seq      int64
	numbered bool // whether it has a seq
}

// wholeTrace is the place of a finding that no one event is to blame for.
var wholeTrace = place{position: -1}

func (m *monitor) here() place {
	text := m.at.Event.Seq()
	if string(text) == "null" {
		return place{position: m.at.position}
	}
	seq, err := strconv.ParseInt(string(text), 10, 64)
	return place{m.at.position, seq, err == nil}
}

// number is what a finding calls the event.
func (p place) number() int64 {
	if p.numbered {
		return p.seq
	}
	return int64(p.position)
}

func (m *monitor) finding(at place, note model.Note) model.Finding {
	f := model.Finding{Note: note, Trace: m.at.trace.ID}
	if at != wholeTrace {
		f.Event = &at.position
	}
	if at.numbered {
		f.Seq = &at.seq
	}
	return f
}

// breach counts a breach, and words it only if it is among the first.
func (m *monitor) breach(word func() (place, model.Note)) {
	if m.breaches++; len(m.findings) < maxFindings || m.wordsEveryTrace && m.first == nil {
		f := m.finding(word())
		m.findings, m.first = appendCapped(m.findings, []model.Finding{f}), cmp.Or(m.first, &f)
	}
}

// forValue words a note with the value of same as its last argument, if there is one.
func (m *monitor) forValue(plain, withValue model.Message, key string, values ...any) model.Note {
	if m.same == nil {
		return plain.With(values...)
	}
	return withValue.With(append(values, key)...)
}

func (m *monitor) endTrace() {
	m.form.end()
	if m.breaches > m.breachesBefore {
		m.broken++
	}
	m.breachesBefore, m.latest, m.first = m.breaches, m.first, nil
}

// takeTally returns the tally so far, and starts a new one.
func (m *monitor) takeTally() tally {
	t := m.tally
	m.tally, m.breachesBefore = tally{}, 0
	return t
}
