package model

import (
	"encoding/json"
	"slices"

	"github.com/evpipe/evpipe/core/canon"
)

// These notes on a run say that its evidence reports a failure, or is not whole. Each keeps the verdict from holding
// until a rule reads what it is about, or the importer's block sets [AcceptFailures]. Runs that were stored before
// these notes existed have none, and are judged as they were.
var (
	// FailedCases is for an importer whose cases are tests, of which the metric says whether each passed.
	FailedCases = Define("run.failed_cases", "{count} of {total} tests failed, as the metric {metric} shows", "count", "total", "metric")
	// NotOK is added by the writer of a run, once for each invariant.
	NotOK = Define("traces.not_ok", `the application recorded ok = false for {count} of "{inv}", the first in trace {trace}`, "count", "inv", "trace")

	someRefuted = Define("run.refuted", "that its model is right: {count} did not hold", "count")
	notWhole    = Define("run.not_whole", "what the missing part of this run would have shown")

	// failedTests is what importers wrote before FailedCases.
	failedTests = Define("tests.failed", "{count} of {total} tests failed, which only a rule on the metric pass takes into account", "count", "total")
)

// AcceptFailures is the setting, of any importer block, that lets the verdict hold beside those notes.
const AcceptFailures = "accept_failures"

const orAccept = ", or set " + AcceptFailures + " = true on importer.{importer}"

var (
	reportedRule  = Define("reported.rule", "a rule deals with each failure and gap that the evidence reports")
	casesUnjudged = Define("reported.cases", `{count} of {total} tests failed, and no rule covers them all; add a checker with metric = "{metric}" and no where`+orAccept,
		"count", "total", "metric", "importer")
	invUnjudged = Define("reported.decisions", `the application recorded ok = false for {count}, and no rule judges them all; add a checker with inv = "{inv}" and no where`+orAccept,
		"count", "inv", "importer")
	proofsUnread = Define("reported.refuted", "{properties} did not hold, and no claim reads that; add a claim with supported_by = [importer.{importer}]"+orAccept,
		"properties", "importer")
	notByAdvisory = Define("reported.advisory", "an advisory rule reads this run, but only a rule that can block the release counts here")
	gapUnread     = Define("reported.incomplete", "run {run} is incomplete, and no rule reads it; import a complete run"+orAccept, "run", "importer")
)

// NoteFaults adds the notes that follow from the rest of the run's description, whichever importer wrote it.
// evpipe calls it on each run that it is about to judge.
func (r *Run) NoteFaults() {
	r.Notes = slices.DeleteFunc(slices.Clone(r.Notes), func(n Note) bool { return n.Code == someRefuted.Code || n.Code == notWhole.Code })
	for i, note := range r.Notes {
		if note.Code == failedTests.Code {
			r.Notes[i] = FailedCases.With(note.Args["count"], note.Args["total"], "pass")
		}
	}
	if refuted := r.refutedOutside(nil); len(refuted) > 0 {
		r.Notes = append(r.Notes, someRefuted.With(Count(len(refuted), "formal result")))
	}
	if len(r.Incomplete) > 0 {
		r.Notes = append(r.Notes, notWhole.With())
	}
}

// refutedOutside lists the run's refuted properties that none of the claims reads.
func (r *Run) refutedOutside(claims []Claim) (properties []string) {
	for _, proof := range r.Proofs {
		if proof.Status == Refuted && !slices.ContainsFunc(claims, func(c Claim) bool { return c.Reads(r, proof) }) {
			properties = append(properties, proof.Property)
		}
	}
	return properties
}

// NeedsRule reports whether the verdict rule acts on a note, so that whatever passes the note on must keep its code.
func (n Note) NeedsRule() bool {
	switch n.Code {
	case FailedCases.Code, failedTests.Code, NotOK.Code, someRefuted.Code, notWhole.Code, Ungraded.Code:
		return true
	}
	return false
}

// JudgesEveryInvariant reports whether the block judges all recorded decisions, whatever their inv.
func (c *CheckerBlock) JudgesEveryInvariant() bool { return c.Type == "spec" }

// A scope is what a checker block judges of each run that it decides.
type scope struct{ Metric, Inv, Where string }

// A coverage works out what the policy leaves unjudged of the faults that runs report.
type coverage struct {
	policy   *Policy
	scopes   []scope         // by checker block
	accepted map[string]bool // by importer
	// Baselines are not what is being released, so their faults count only as their checkers say.
	baselineImporters, baselineRuns map[string]bool

	byID map[string]*Run
	// derivedFrom has the runs that rules read by way of derived ones, each with the metrics that they judge whole.
	derivedFrom map[string]map[string]bool
}

func newCoverage(policy *Policy, byID map[string]*Run, decisions []Decision) *coverage {
	c := &coverage{
		policy: policy, scopes: make([]scope, len(policy.Checkers)), accepted: map[string]bool{}, byID: byID,
		baselineImporters: map[string]bool{}, baselineRuns: map[string]bool{}, derivedFrom: map[string]map[string]bool{},
	}
	for _, block := range policy.Importers {
		c.accepted[block.Address()] = string(canon.Member(block.Settings, AcceptFailures)) == "true"
	}
	for i, block := range policy.Checkers {
		if json.Unmarshal(block.Settings, &c.scopes[i]) != nil {
			c.scopes[i] = scope{} // an outside checker means something else by these names
		}
	}
	c.findBaselines(decisions)
	c.followDerivations()
	return c
}

// followDerivations lets a rule on a derived run count as reading its inputs, from the last step back to the first.
func (c *coverage) followDerivations() {
	steps, _ := c.policy.DerivingSteps()
	byImporter := map[string][]*Run{}
	for _, run := range c.byID {
		if run.Derived != nil {
			byImporter[run.Importer] = append(byImporter[run.Importer], run)
		}
	}
	for _, block := range slices.Backward(slices.Concat(steps...)) {
		for _, run := range byImporter[block.Address()] {
			isRead, _, judged := c.judged(run)
			isWhole := run.Derived.EveryCase && slices.ContainsFunc(run.Metrics, func(m Metric) bool { return judged[scope{Metric: m.Name}] })
			for _, id := range run.InputIDs() {
				if isRead && c.derivedFrom[id] == nil {
					c.derivedFrom[id] = map[string]bool{}
				}
				for i := 0; isWhole && i < len(run.Derived.Metrics); i++ {
					c.derivedFrom[id][run.Derived.Metrics[i]] = true
				}
			}
		}
	}
}

// judged says whether a rule of the verdict reads a run, whether one judges all its invariants, and what they judge.
func (c *coverage) judged(run *Run) (isRead, everyInv bool, judged map[scope]bool) {
	isRead, judged = c.derivedFrom[run.ID] != nil, map[scope]bool{}
	for metric := range c.derivedFrom[run.ID] {
		judged[scope{Metric: metric}] = true
	}
	for i := range c.policy.Checkers {
		if block := &c.policy.Checkers[i]; !block.Advisory && block.decides(run) {
			// A block with where has a scope of its own, which no note is looked up by.
			isRead, everyInv, judged[c.scopes[i]] = true, everyInv || block.JudgesEveryInvariant(), true
		}
	}
	return isRead, everyInv, judged
}

// findBaselines lets an advisory rule show that evidence is a baseline, unless some rule takes it for a candidate.
// An advisory rule on another rule's baseline leaves it a baseline.
func (c *coverage) findBaselines(decisions []Decision) {
	// importers returns those behind one side of all rules, or of those that make the verdict.
	importers := func(side func(CheckerBlock) []string, advisoryToo bool) map[string]bool {
		var addresses []string
		for _, block := range c.policy.Checkers {
			if advisoryToo || !block.Advisory {
				addresses = append(addresses, side(block)...)
			}
		}
		set := map[string]bool{}
		for _, address := range c.policy.WithInputs(addresses...) {
			set[address] = true
		}
		return set
	}
	input, also := func(b CheckerBlock) []string { return b.Input }, func(b CheckerBlock) []string { return b.Also }
	anyInput, bindingInput, bindingAlso := importers(input, true), importers(input, false), importers(also, false)
	for importer := range importers(also, true) {
		c.baselineImporters[importer] = !anyInput[importer] || bindingAlso[importer] && !bindingInput[importer]
	}
	decided := map[string]bool{}
	for i := range decisions {
		decided[decisions[i].Run] = true
	}
	for i := range decisions {
		for _, id := range decisions[i].Also {
			if !decided[id] || !decisions[i].Advisory {
				c.baselineRuns[id] = true
			}
		}
	}
	markInputs(c.baselineRuns, c.byID)
}

// unjudged returns the failures that a run reports and no rule deals with, and why it must be whole if none reads it.
func (c *coverage) unjudged(run *Run) (failures, gaps []Finding) {
	if !c.policy.Asserts() || c.accepted[run.Importer] || c.baselineImporters[run.Importer] || !slices.ContainsFunc(run.Notes, Note.NeedsRule) {
		return nil, nil
	}
	isRead, everyInv, judged := c.judged(run)
	if !isRead && c.baselineRuns[run.ID] {
		return nil, nil
	}
	delete(judged, scope{})
	has := map[string]bool{}
	for _, note := range run.Notes {
		switch a := note.Args; {
		case note.Code == FailedCases.Code && !judged[scope{Metric: a["metric"]}]:
			failures = append(failures, Finding{Note: casesUnjudged.With(a["count"], a["total"], a["metric"], run.Importer)})
		case note.Code == NotOK.Code && !everyInv && !judged[scope{Inv: a["inv"]}]:
			failures = append(failures, Finding{Note: invUnjudged.With(a["count"], a["inv"], run.Importer), Trace: a["trace"]})
		}
		has[note.Code] = true
	}
	failures = failures[:min(len(failures), mostReasons)]
	if properties := run.refutedOutside(c.policy.Claims); has[someRefuted.Code] && len(properties) > 0 {
		failures = append(failures, Finding{Note: proofsUnread.With(List(properties), run.Importer)})
	}
	isRead = isRead || slices.ContainsFunc(c.policy.Claims, func(claim Claim) bool { return slices.Contains(claim.Importers, run.Importer) })
	if has[notWhole.Code] && !isRead {
		gaps = asFindings(append([]Note{gapUnread.With(run.ID, run.Importer)}, run.Incomplete...))
	}
	if slices.ContainsFunc(c.policy.Checkers, func(b CheckerBlock) bool { return b.Advisory && b.decides(run) }) {
		if len(gaps) > 0 {
			gaps = append(gaps, Finding{Note: notByAdvisory.With()})
		} else if len(failures) > 0 {
			failures = append(failures, Finding{Note: notByAdvisory.With()})
		}
	}
	return failures, gaps
}
