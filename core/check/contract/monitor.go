package contract

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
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
	firsts   model.Breaches
	broken   int                    // traces with a breach
	err      *model.Finding         // the first event that could not be evaluated
	keyDoubt *model.Finding         // the first event whose value of same may have missed its partner
	observed []vacuity.Observations // one for each of the monitor's watches
}

// add takes in the tally of the traces that come next.
func (t *tally) add(next tally) {
	t.applied = t.applied || next.applied
	t.findings = appendCapped(t.findings, next.findings)
	t.breaches += next.breaches
	t.broken += next.broken
	t.firsts.Add(next.firsts...)
	t.err, t.keyDoubt = cmp.Or(t.err, next.err), cmp.Or(t.keyDoubt, next.keyDoubt)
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

func (t test) mayMatch(eventType string) bool { return t.Matcher != nil && t.MayMatch(eventType) }

// A monitor follows one contract through the traces that one goroutine reads.
type monitor struct {
	*Contract
	at *Cursor
	// A test has no Matcher if the contract lacks its setting. relation is such_that, which reads the cursor's pair.
	subject, companion, cancel, relation test
	same, sum                            *expr.Program
	form                                 form
	watches                              []*vacuity.Watch

	tally
	breachesBefore int  // before the current trace
	hasRead        bool // some event of the current trace
	key            []byte
	spellings      table[string] // a value of same in the current trace, by its looseKey
	// first is the first breach in the current trace, and latest that of the trace before.
	first, latest *model.Finding
}

func newMonitor(c *Contract, at *Cursor) (*monitor, error) {
	if err := c.checkForm(); err != nil {
		return nil, err
	}
	m := &monitor{Contract: c, at: at}
	tests := []*test{&m.subject, &m.companion, &m.cancel}
	for i, clause := range slices.Concat(c.subjects(), c.companions(), given(clause{"cancelled_by", c.CancelledBy})) {
		w := m.newWatch(clause.setting)
		matcher, err := clause.condition.Bind(at, w)
		if err != nil {
			return nil, &SettingError{clause.setting, err.Error()}
		}
		*tests[i] = test{clause.setting, matcher, w}
	}
	var err error
	if c.Same != "" {
		m.same, err = m.compileReading(at.scope, "same", c.Same, rootName, "event.payload.call_id")
	}
	if c.Sum != nil && err == nil {
		m.sum, err = m.compileReading(at.scope, "sum", c.Sum.Amount, rootName, "event.payload.output_tokens")
	}
	if c.SuchThat != "" && err == nil {
		var program *expr.Program
		program, err = m.compileReading(at.pair.Scope, "such_that", c.SuchThat, partnerName, "event.payload.args.amount <= partner.payload.result.total")
		m.relation = test{"such_that", hclMatcher{program}, m.watches[len(m.watches)-1]}
	}
	if err != nil {
		return nil, err
	}
	m.form = newForm(m)
	return m, nil
}

// compileReading compiles a setting that makes sense only if it reads some variable.
func (m *monitor) compileReading(scope *expr.Scope, setting, text, variable, example string) (*expr.Program, error) {
	program, err := compile(scope, text, m.newWatch(setting))
	if err != nil {
		return nil, &SettingError{setting, err.Error()}
	}
	if members, isRead := program.Reads(variable); !isRead || setting == "same" && len(members) == 0 {
		return nil, &SettingError{setting, "it must read a field of the " + variable + ", without quotes, such as " + example}
	}
	return program, nil
}

// tests lists the contract's conditions.
func (m *monitor) tests() []test {
	return slices.DeleteFunc([]test{m.subject, m.companion, m.cancel, m.relation}, func(t test) bool { return t.Matcher == nil })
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
	isEmpty := needsOthers && m.keyDoubt == nil && isEmptyKey(m.key)
	// Keys are held until the trace ends, and shown in findings.
	const longest, kept = 160, 80
	if len(m.key) > longest {
		m.key = fmt.Appendf(m.key[:kept], "... (sha256 %x)", sha256.Sum256(m.key))
	}
	if isEmpty {
		m.keyDoubt = new(m.finding(m.here(), emptyKey.With(string(m.key), m.at.eventType)))
	}
}

func (m *monitor) failed(setting string, err error) {
	if m.err == nil {
		m.err = new(m.finding(m.here(), whyFailed(setting, m.at.eventType, err)))
	}
}

func whyFailed(setting, eventType string, err error) model.Note {
	note := notEvaluated.With(setting, eventType, err)
	if field, ok := errors.AsType[*expr.FieldError](err); ok && field.Absent() && strings.HasPrefix(field.Path, traceName) {
		note = absentLabel.With(setting, field.Path)
	} else if ok && field.Absent() {
		note = absentField.With(setting, field.Path, eventType)
	} else if ok && field.Withheld != "" && strings.Contains(field.Path, field.Withheld+".") {
		note = absentOrHidden.With(setting, field.Path, eventType, field.Withheld)
	} else if ok && field.Withheld != "" {
		note = withheldField.With(setting, field.Path, field.Withheld)
	}
	return note
}

// A place is an event of the current trace.
type place struct {
	position int
	seq      int64
	numbered bool // whether it has a seq
	// partner is the other event that a finding here is about, or nil.
	partner *model.Partner
}

// wholeTrace is the place of a finding that no one event is to blame for.
var wholeTrace = place{position: -1}

func (m *monitor) here() place {
	text := m.at.Event.Seq()
	if string(text) == "null" {
		return place{position: m.at.position}
	}
	seq, err := strconv.ParseInt(string(text), 10, 64)
	return place{position: m.at.position, seq: seq, numbered: err == nil}
}

// with returns the place for a finding that also cites a partner.
func (p place) with(other place) place {
	if p.partner = (&model.Partner{Event: other.position}); other.numbered {
		p.partner.Seq = &other.seq
	}
	return p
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
	if !m.Terse {
		f.Partner = at.partner
	}
	if at != wholeTrace {
		f.Event = &at.position
	}
	if at.numbered {
		f.Seq = &at.seq
	}
	return f
}

// breach counts a breach, and words it only if it is among the run's first, or is its trace's first.
func (m *monitor) breach(word func() (place, model.Note)) {
	if m.breaches++; len(m.findings) < maxFindings || m.first == nil {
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
	m.hasRead = false
	if m.breaches > m.breachesBefore {
		m.broken++
		m.firsts.Add(m.first.Breach())
	}
	m.breachesBefore, m.latest, m.first = m.breaches, m.first, nil
}

// takeTally returns the tally so far, and starts a new one.
func (m *monitor) takeTally() tally {
	t := m.tally
	m.tally, m.breachesBefore = tally{}, 0
	return t
}

// noteSpelling and checkSpelling find two values of same, such as 17 and "17", that miss each other where a miss
// would favour the trace.
func (m *monitor) noteSpelling() {
	if m.same != nil {
		*m.spellings.open(looseKey(m.key)) = string(m.key)
	}
}

func (m *monitor) checkSpelling() {
	if m.same == nil || m.keyDoubt != nil {
		return
	}
	other := m.spellings.find(looseKey(m.key))
	if text := strings.ReplaceAll(string(m.key), `"`, ""); other != nil && *other != string(m.key) && !slices.Contains(m.Unrelated, text) {
		m.keyDoubt = new(m.finding(m.here(), nearKey.With(string(m.key), *other, text)))
	}
}

func looseKey(key []byte) []byte { return bytes.ToLower(bytes.ReplaceAll(key, []byte(`"`), nil)) }
