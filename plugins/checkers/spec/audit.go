package spec

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/records"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/suggest"
	"github.com/evpipe/evpipe/plugins/internal/witness"
)

// codes has Witnessbox's findings on a record, which all take an invariant, a place and a reason.
var codes = map[string]model.Message{}

func code(name string) string {
	codes[name] = check.Define(name, name+" {inv}{at}: {reason}", "inv", "at", "reason")
	return name
}

var (
	unknownInv         = code("UNKNOWN_INV")
	reqMismatch        = code("REQ_MISMATCH")
	noChecker          = code("NO_CHECKER")
	witnessIncomplete  = code("WITNESS_INCOMPLETE")
	witnessMalformed   = code("WITNESS_MALFORMED")
	checkerError       = code("CHECKER_ERROR")
	falseProof         = code("FALSE_PROOF")
	confirmedViolation = code("CONFIRMED_VIOLATION")
	checkerDisagrees   = code("CHECKER_DISAGREES")
)

// mostFindings is how many findings or limits of each kind are listed.
const mostFindings = 30

// An audit is one block at work on one run.
type audit struct {
	*settings
	revision int
	spec     *specification
	specText string
	python   *python // nil without checks
	waivers  []*waiver
	baseline *baseline // nil without one

	findings    []check.Finding
	breaches    model.Breaches
	counts      map[string]int // of findings, by code
	partial     string         // the first trace that may lack records
	mislabelled *check.Finding // the first event that may be a decision under another type
}

func newAudit(ctx context.Context, block *check.Block[settings], run Python) (a *audit, err error) {
	a = &audit{settings: &block.Settings, revision: block.Revision, counts: map[string]int{}}
	read := func(files check.DataFiles, use func(text []byte) error) {
		for _, file := range files {
			var text []byte
			if err != nil {
				return
			}
			if text, err = block.ReadFile(file); err == nil {
				err = use(text)
			}
			if err != nil {
				err = fmt.Errorf("%s: %w", file.Path, err)
			}
		}
	}
	source := ""
	if len(a.Checks) > 0 {
		if a.python, err = openPython(a.Checks[0], a.Timeout, run); err != nil {
			return nil, err
		}
		source = a.python.source
	}
	read(a.Spec, func(text []byte) (err error) {
		a.specText = string(text)
		a.spec, err = parseSpec(text, source)
		return err
	})
	read(a.Known, func(text []byte) (err error) {
		a.waivers, err = parseKnown(text, a.spec)
		return err
	})
	if len(a.Baseline) > 0 {
		a.baseline = &baseline{groups: map[groupKey]*group{}}
		read(a.Baseline, a.baseline.load)
	}
	for _, id := range a.Scope {
		if err == nil && a.spec.byID[quote(id)] == nil {
			err = fmt.Errorf("scope names %q, which is not an invariant of the spec.%s", id, suggest.Hint(id, a.spec.ids()))
		}
	}
	if err == nil && a.python != nil {
		err = a.python.attach(ctx, a.spec, a.specText)
	}
	return a, err
}

// refuseWithheld keeps a checker from passing a witness of which it sees only a part.
func (a *audit) refuseWithheld(paths []string) error {
	for _, path := range paths {
		for _, inv := range a.spec.invariants {
			if slices.ContainsFunc(inv.witness, func(key string) bool { return strings.HasPrefix(path+".", "data."+key+".") }) {
				return fmt.Errorf("%s is in the witness of %s, and was withheld from the evidence; change the importer's redact", path, inv.id)
			}
		}
		key := path[strings.LastIndexByte(path, '.')+1:]
		if a.revision > 1 && a.python != nil && strings.HasPrefix(path, "data.") && spells(a.python.source, key) {
			return fmt.Errorf("%s names %q, and %s was withheld from the evidence; change the importer's redact", a.python.file.Name, key, path)
		}
	}
	return nil
}

// A record is one recorded decision, valid during a call.
type record struct {
	witness.Record
	inv      *invariant // nil if the spec lacks it
	trace    *check.Trace
	position int
	event    check.Event
}

func (a *audit) walk(run *check.Run, mislabelled **check.Finding, use func(*record) error) error {
	var r record
	return records.EachDecision(run, func(trace *check.Trace, position int, event check.Event, isMislabelled bool) error {
		if isMislabelled {
			if *mislabelled == nil {
				*mislabelled = &check.Finding{Note: records.MislabelledDecision.With(event.TypeName()), Trace: trace.ID, Event: new(position)}
			}
			return nil
		}
		r = record{Record: witness.View(event.Payload()), trace: trace, position: position, event: event}
		r.inv = a.spec.byID[string(r.Inv)]
		return use(&r)
	})
}

// evaluateAll walks the evidence once more for checks.py, which may so fall any way behind.
func (a *audit) evaluateAll(ctx context.Context, run *check.Run) error {
	receive := func(next func() (answer, error)) error {
		return a.walk(run, &a.mislabelled, func(r *record) error { return a.evaluate(r, next) })
	}
	if a.python == nil {
		return receive(nil)
	}
	return a.python.ask(ctx, func(put func(*invariant, []byte) error) error {
		return a.walk(run, new(*check.Finding), func(r *record) error {
			if r.inv == nil || !r.inv.inPython {
				return nil
			}
			if kind, _ := a.admit(r); kind != "" {
				return nil
			}
			return put(r.inv, r.Data)
		})
	}, receive)
}

func (a *audit) evaluate(r *record, next func() (answer, error)) (err error) {
	if !r.trace.Whole() {
		a.partial = cmp.Or(a.partial, r.trace.ID)
	}
	if a.baseline != nil {
		a.baseline.compare(r)
	}
	if r.inv != nil {
		r.inv.records++
	}
	kind, reason := a.admit(r)
	if kind == "" {
		var found answer
		if r.inv.builtin != nil {
			found = r.inv.builtin.evaluate(r.inv, r.Data)
		} else if found, err = next(); err != nil {
			return err
		}
		kind, reason = found.against(r.OK)
		r.inv.take(r.Data, found, kind == "")
	}
	if kind != "" {
		a.find(r, kind, reason)
	}
	return nil
}

// admit returns the finding that keeps a record from its checker, if there is one.
func (a *audit) admit(r *record) (kind, reason string) {
	switch {
	case r.inv == nil:
		return unknownInv, "the spec lacks this invariant; a new one must be approved"
	case string(r.Req) != r.inv.quotedReq:
		return reqMismatch, "the record's req is " + show(r.Req) + ", and the spec's " + r.inv.quotedReq
	case r.inv.builtin == nil && !r.inv.inPython:
		return noChecker, a.whyNoChecker(r.inv)
	case !startsWith(r.Data, '{'):
		return witnessIncomplete, "the record has no data object"
	}
	var room [16]bool
	present := append(room[:0], make([]bool, len(r.inv.witness))...)
	for key, value := range canon.Members(r.Data) {
		for i, wanted := range r.inv.quotedKeys {
			present[i] = present[i] || wanted == string(key) && string(value) != "null"
		}
	}
	var absent []string
	for i, key := range r.inv.witness {
		if !present[i] {
			absent = append(absent, key)
		}
	}
	if len(absent) > 0 {
		return witnessIncomplete, "its data lacks " + strings.Join(absent, ", ")
	}
	return "", ""
}

func (a *audit) whyNoChecker(inv *invariant) string {
	if a.python == nil {
		return fmt.Sprintf("the checker %q is not built in, and the block has no checks", inv.checker)
	}
	return fmt.Sprintf("the checker %q is neither built in nor in CHECKERS", inv.checker)
}

// against compares a checker's answer with the application's claim.
func (found answer) against(claim []byte) (kind, reason string) {
	reason = cmp.Or(found.reason, "the checker refuses it")
	claimsRight, claimsWrong := string(claim) == "true", string(claim) == "false"
	switch {
	case found.outcome == crashed:
		return checkerError, reason
	case found.outcome == malformed:
		return witnessMalformed, reason
	case found.outcome == broken && claimsRight:
		return falseProof, reason
	case found.outcome == broken && claimsWrong:
		return confirmedViolation, reason
	case found.outcome == broken:
		return checkerDisagrees, "ok is neither true nor false, and the rule is broken: " + reason
	case claimsRight:
		return "", ""
	case claimsWrong:
		return checkerDisagrees, "the application says that this decision is wrong, but the rule holds"
	}
	return checkerDisagrees, "ok is neither true nor false; the rule holds"
}

// take keeps an accepted witness for the self-test. Only a clean record covers anything.
func (inv *invariant) take(data []byte, found answer, clean bool) {
	if found.outcome == holds {
		inv.sample.Add(data)
	}
	if !clean {
		return
	}
	inv.clean++
	for _, name := range found.partitions {
		if !inv.covered[name] && slices.Contains(inv.partitions, name) {
			inv.covered[name] = true
			inv.sample.AddClass(name, data)
		}
	}
}

func (a *audit) find(r *record, kind, reason string) {
	if i := slices.IndexFunc(a.waivers, func(w *waiver) bool { return w.covers(r.inv, kind, r.Data) }); i >= 0 {
		a.waivers[i].used++
		return
	}
	a.breaches.Add(model.Breach{Trace: r.trace.ID, Event: new(r.position)})
	if a.counts[kind]++; a.counts[kind] > mostFindings {
		return
	}
	id, at := nameOf(r.Inv, "?"), ""
	switch kind {
	case unknownInv:
		reason += strings.Replace(suggest.Hint(id, a.spec.ids()), " ", ". ", 1)
	case noChecker:
		reason += a.checkerHint(r.inv)
	}
	if node := nameOf(r.event.NodeID(), ""); node != "" {
		at = " at " + node
	}
	note := codes[kind].With(shorten(id), shorten(at), shorten(reason))
	a.findings = append(a.findings, records.CiteEvent(note, r.trace.ID, r.position, r.event.Seq()))
}

func (a *audit) checkerHint(inv *invariant) string {
	names := slices.Collect(maps.Keys(builtins))
	if a.python != nil {
		names = append(names, a.python.names...)
	}
	return strings.Replace(suggest.Hint(inv.checker, names), " ", ". ", 1)
}

// nameOf returns the string in c1 text, or a stand-in if it is empty or no string.
func nameOf(text []byte, standIn string) string {
	if !startsWith(text, '"') {
		return standIn
	}
	return cmp.Or(canon.Unquote(text), standIn)
}

func show(value []byte) string { return cmp.Or(shorten(string(value)), "null") }

func shorten(text string) string {
	const longest = 300
	return strings.ToValidUTF8(model.Shorten(text, longest), "")
}
