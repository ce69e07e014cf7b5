package records

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/check/selftest"
	"github.com/evpipe/evpipe/core/expr/vacuity"
	"github.com/evpipe/evpipe/core/model"
)

var (
	falseProof  = model.Define("record.false_proof", "the application claims that this decision is right, but {reason}", "reason")
	confirmed   = model.Define("record.confirmed_violation", "the application admits that this decision is wrong, and {reason}", "reason")
	disagrees   = model.Define("record.checker_disagrees", "the application says that this decision is wrong, but the rule holds; one of the two is mistaken")
	broken      = model.Define("record.broken", "{reason}", "reason")
	badClaim    = model.Define("record.bad_claim", "the decision's ok is neither true nor false")
	incomplete  = model.Define("record.witness_incomplete", "the required field {path} is absent from data, or null", "path")
	noData      = model.Define("record.no_data", "the decision has no data object")
	reqMismatch = model.Define("record.req_mismatch", "the decision's req is {found}, not {expected}", "found", "expected")
	notJudged   = model.Define("record.not_judged", "{problem}", "problem")
)

const (
	mostFindings   = 20
	mostInvariants = 1000
)

// An Answer is what a rule made of one record.
type Answer struct {
	Holds bool
	// Reason says why it does not hold.
	Reason string
	// Partitions names the classes of input that the record belongs to.
	Partitions []string
}

// A Tally is what one block has found in some records.
type Tally struct {
	*Settings
	inv, req []byte
	required [][]string

	records, faults int
	findings        []model.Finding
	breaches        model.Breaches
	err             *model.Finding
	mislabelled     *model.Finding // the first event that may be one of its decisions under another type
	// Observed has what each of a checker's conditions saw, if it watches them.
	Observed []vacuity.Observations
	seen     map[string]bool
	sample   selftest.Sample
	// invs has the c1 text of the invariants that the run's decisions are of, if the block is about one.
	invs map[string]bool
}

// NewTally returns an empty tally.
func (s *Settings) NewTally() *Tally {
	t := &Tally{Settings: s, seen: map[string]bool{}, invs: map[string]bool{}}
	if s.Inv != "" {
		t.inv, t.req = canon.AppendString(nil, s.Inv), canon.AppendString(nil, s.Req)
	}
	for _, path := range s.Required {
		t.required = append(t.required, strings.Split(path, "."))
	}
	return t
}

// Selects reports whether the block is about a record.
func (t *Tally) Selects(r Record) bool {
	if eventType := r.place.wrongType; eventType != "" {
		if t.mislabelled == nil && (r.inv == nil || foldID(string(r.inv)) == foldID(string(t.inv))) && !slices.Contains(t.Unrelated, eventType) {
			t.mislabelled = new(r.Cite(MislabelledDecision.With(eventType)))
		}
		return false
	}
	if t.Inv != "" && !t.invs[string(r.inv)] && len(t.invs) < mostInvariants {
		t.invs[string(r.inv)] = true
	}
	return bytes.Equal(r.inv, t.inv)
}

// Admit counts a selected record, and reports whether it is fit to put to the
// rule. If it is, pass the outcome to Add or Fail.
func (t *Tally) Admit(r Record) bool {
	t.records++
	switch {
	case t.Req != "" && !bytes.Equal(r.req, t.req):
		t.fault(r, reqMismatch, cmp.Or(shorten(string(r.req)), "absent"), string(t.req))
		return false
	case len(r.Data) == 0 || r.Data[0] != '{':
		t.fault(r, noData)
		return false
	}
	for i, path := range t.required {
		value := r.Data
		for _, key := range path {
			value = canon.Member(value, key)
		}
		if value == nil || string(value) == "null" {
			t.fault(r, incomplete, t.Required[i])
			return false
		}
	}
	return true
}

// Add compares the rule's answer with the application's claim, if it made one.
// Only a record with no finding counts towards a partition.
func (t *Tally) Add(r Record, answer Answer) {
	reason := cmp.Or(shorten(answer.Reason), "the rule does not hold")
	switch claim := string(r.claim); {
	case !answer.Holds && claim == "true":
		t.fault(r, falseProof, reason)
	case !answer.Holds && claim == "false":
		t.fault(r, confirmed, reason)
	case !answer.Holds:
		t.fault(r, broken, reason)
	case claim == "false":
		t.fault(r, disagrees)
	case claim != "true" && claim != "null" && claim != "":
		t.fault(r, badClaim)
	default:
		t.sample.Add(r.Data)
		for _, name := range answer.Partitions {
			t.seen[name] = true
			t.sample.AddClass(name, r.Data)
		}
	}
}

// Fail notes that the rule could give no answer, which makes the decision an error.
func (t *Tally) Fail(r Record, problem string) {
	if t.err == nil {
		t.err = new(r.Cite(notJudged.With(shorten(problem))))
	}
}

// Failed reports whether Fail was called, after which no record matters.
func (t *Tally) Failed() bool { return t.err != nil }

// IsListing reports whether the next record at fault would be listed, and not only counted.
func (t *Tally) IsListing() bool { return len(t.findings) < mostFindings }

// Seen reports whether a partition has been covered.
func (t *Tally) Seen(partition string) bool { return t.seen[partition] }

func (t *Tally) fault(r Record, message model.Message, args ...any) {
	t.breaches.Add(r.Cite(model.Note{}).Breach())
	if t.faults++; len(t.findings) < mostFindings {
		t.findings = append(t.findings, r.Cite(message.With(args...)))
	}
}

// Merge takes in the tally of later records.
func (t *Tally) Merge(later *Tally) {
	t.records, t.faults, t.err = t.records+later.records, t.faults+later.faults, cmp.Or(t.err, later.err)
	t.findings = slices.Concat(t.findings, later.findings)[:min(t.faults, mostFindings)]
	t.breaches.Add(later.breaches...)
	t.mislabelled = cmp.Or(t.mislabelled, later.mislabelled)
	for i := range later.Observed {
		if i == len(t.Observed) {
			t.Observed = append(t.Observed, vacuity.Observations{})
		}
		t.Observed[i].Add(later.Observed[i])
	}
	maps.Copy(t.seen, later.seen)
	if len(t.invs) < mostInvariants {
		maps.Copy(t.invs, later.invs)
	}
	t.sample.Merge(&later.sample)
}

func shorten(text string) string {
	const longest = 500
	return model.Shorten(text, longest)
}
