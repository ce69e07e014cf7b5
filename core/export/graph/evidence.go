package graph

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/model"
)

// A drawing adds one Part to a graph.
type drawing struct {
	*builder
	Part
	suffix string
	runs   map[string]*RecordedRun // by id
	// decided has the blocks that decided some run.
	decided map[string]bool
}

func (d *drawing) id(t NodeType, name string) string { return t.ID(name) + d.suffix }

func (d *drawing) isRoot(run string) bool { return d.Roots == nil || d.Roots[run] }

func (d *drawing) draw() {
	d.runs, d.decided = make(map[string]*RecordedRun, len(d.Runs)), map[string]bool{}
	d.add(Node{Policy.ID(d.PolicyDigest), Policy, "policy " + Short(d.PolicyDigest), Attributes{"digest": d.PolicyDigest}, model.Attested})
	for i := range d.Runs {
		run := &d.Runs[i]
		d.runs[run.ID] = run
	}
	d.addDerivedRoots()
	for i := range d.Runs {
		if run := &d.Runs[i]; d.isRoot(run.ID) {
			d.Graph.Roots = append(d.Graph.Roots, d.drawRun(run))
		}
	}
	d.drawOpponents()
	for i := range d.Decisions {
		decision := &d.Decisions[i]
		d.decided[decision.Block] = d.decided[decision.Block] || decision.Run != ""
		if d.isRoot(decision.Run) || d.AsBaseline && slices.ContainsFunc(decision.Also, d.isRoot) {
			d.drawDecision(decision)
		}
	}
	d.drawArgument()
	d.drawSignoffs()

	d.Notes = append(d.Notes, fmt.Sprintf("The bundle %s gives the verdict %s.", d.BundleDigest, d.Verdict))
	for _, caveat := range d.NotEstablished {
		if d.Roots == nil || caveat.About == "" && d.suffix == "" || d.has(d.id(Run, caveat.About)) || d.has(d.id(Decision, caveat.About)) {
			d.Notes = append(d.Notes, "Not established"+strings.Replace(d.suffix, "@", " in ", 1)+": "+caveat.String())
		}
	}
}

// addDerivedRoots draws what was derived from a root too, since the decisions on that rest on the root.
func (d *drawing) addDerivedRoots() {
	if d.Roots == nil {
		return
	}
	derived := map[string][]string{}
	for i := range d.Runs {
		for _, id := range d.Runs[i].InputIDs() {
			derived[id] = append(derived[id], d.Runs[i].ID)
		}
	}
	roots := reach(derived, slices.DeleteFunc(slices.Collect(maps.Keys(d.Roots)), func(id string) bool { return !d.Roots[id] }))
	for id, isRoot := range d.Roots {
		roots[id] = roots[id] || isRoot
	}
	d.Roots = roots
}

func (d *drawing) drawRun(run *RecordedRun) string {
	id := d.id(Run, run.ID)
	if d.has(id) {
		return id
	}
	status, reasons, basis := "complete", slices.Concat(run.Failures, run.Incomplete), run.Basis
	switch {
	case run.Error != nil:
		status, reasons = string(model.Error), []model.Note{*run.Error}
	case len(run.Failures) > 0:
		status = "failed"
	case !run.Complete():
		status = "incomplete"
	}
	if run.SignedBy != "" {
		basis = model.Signed
	}
	d.add(Node{id, Run, run.ID, Attributes{
		"status": status, "reasons": sentences(reasons), "importer": run.Importer, "digest": run.Digest, "bundle": d.BundleDigest,
		"runner": run.SignedBy, "metrics": run.MetricNames(), "traces": run.Traces,
	}, basis})
	d.linkVersion(id, Evaluates, SystemVersion, run.System, run.Basis)
	d.linkVersion(id, OnSuite, SuiteVersion, run.Suite, run.Basis)
	for _, name := range run.InputIDs() {
		if input := d.runs[name]; input != nil {
			d.link(id, ComputedFrom, d.drawRun(input))
		}
	}
	for _, evaluator := range run.Evaluators {
		d.drawVersion(EvaluatorVersion, evaluator, run.Basis)
	}
	for i, proof := range run.Proofs {
		attributes := Attributes{"status": string(proof.Status), "property": proof.Property, "model": proof.Model, "tool": proof.Tool, "run": id}
		if proof.Why.Code != "" {
			attributes["reasons"] = []string{proof.Why.String()}
		}
		node := d.add(Node{d.proofID(run, i), Proof, proof.Property, attributes, model.Imported})
		d.proofs[proof.Subject()] = append(d.proofs[proof.Subject()], node)
		d.rest(node, id)
	}
	if d.against != nil {
		if reasons := d.against.Reasons(d.Record, run); len(reasons) > 0 {
			d.Stale = append(d.Stale, Stale{Node: id, Against: d.against.Name, Reasons: reasons})
		}
	}
	return id
}

func (d *drawing) proofID(run *RecordedRun, i int) string {
	return d.id(Proof, run.ID+"/"+strconv.Itoa(i))
}

// drawOpponents adds the runs that conflict with a root's formal results, so that no scope hides a refutation.
func (d *drawing) drawOpponents() {
	all := make([]*model.Run, len(d.Runs))
	for i := range d.Runs {
		all[i] = &d.Runs[i].Run
	}
	conflicts := model.Conflicts(all)
	opposes := func(p model.Proof) bool { return conflicts[p.Subject()] && len(d.proofs[p.Subject()]) > 0 }
	for i := range d.Runs {
		if slices.ContainsFunc(d.Runs[i].Proofs, opposes) {
			d.drawRun(&d.Runs[i])
		}
	}
}

var escapeAt = strings.NewReplacer("%", "%25", "@", "%40")

// drawVersion adds a node that all bundles share.
func (d *drawing) drawVersion(t NodeType, v model.Versioned, basis model.Basis) string {
	id, label := t.ID(escapeAt.Replace(v.Name)), v.Name
	if v.Version != "" {
		id, label = id+"@"+v.Version, strings.TrimSpace(label+" "+Short(v.Version))
	}
	return d.add(Node{id, t, label, Attributes{"name": v.Name, "version": v.Version}, basis})
}

func (d *drawing) linkVersion(source string, how EdgeType, t NodeType, v model.Versioned, basis model.Basis) {
	if v != (model.Versioned{}) {
		d.link(source, how, d.drawVersion(t, v, basis))
	}
}

func (d *drawing) drawDecision(decision *model.Decision) {
	attributes := Attributes{
		"status": decision.Label(), "state": string(decision.State), "checked": string(decision.Checked), "block": decision.Block,
		"slice": decision.Slice, "rule": decision.Rule.String(), "waiver": decision.Waiver, "approved_by": decision.ApprovedBy,
	}
	if !decision.IsPlainPass() {
		attributes["reasons"] = sentences(decision.Reasons())
	}
	id := d.add(Node{d.id(Decision, decision.ID), Decision, decision.ID, attributes, model.Computed})
	d.link(id, UnderPolicy, Policy.ID(d.PolicyDigest))
	// A block is no node, but stands for its decisions among the dependents.
	d.rest(d.id("block", decision.Block), id)
	for _, judge := range d.Judges[decision.Block] {
		d.rest(id, d.id("block", judge))
	}

	var runs []string
	for _, name := range decision.Reads() {
		if run := d.runs[name]; run != nil {
			runs = append(runs, d.drawRun(run))
			d.rest(id, runs[len(runs)-1])
		}
	}
	switch run := d.runs[decision.Run]; {
	case decision.Estimate == nil && decision.State == model.Error:
		why := cmp.Or(strings.Join(sentences(decision.Reasons()), "; "), "it could not be decided")
		d.dangle(id, Reads, d.id(Estimate, decision.ID), "there is no result to read: "+why)
	case run != nil:
		estimate := d.drawEstimate(decision, run)
		d.link(id, Reads, estimate)
		for _, from := range runs {
			d.link(estimate, ComputedFrom, from)
		}
	}
}

// drawEstimate adds what a decision read. A rule with no figure, such as a contract, read the run as it is.
func (d *drawing) drawEstimate(decision *model.Decision, run *RecordedRun) string {
	id, e := d.id(Estimate, decision.ID), decision.Estimate
	if e == nil {
		label := "the run as a whole"
		if run.Traces > 0 {
			label = model.Count(run.Traces, "trace")
		}
		return d.add(Node{id, Estimate, label, Attributes{"statistic": "none", "traces": run.Traces}, model.Computed})
	}
	d.add(Node{id, Estimate, e.Metric + ": " + e.String(), Attributes{
		"metric": e.Metric, "statistic": e.Statistic, "value": e.Value, "lower": e.Lower, "upper": e.Upper,
		"cases": e.Cases, "missing": e.Missing, "confidence": e.Confidence,
	}, model.Computed})

	// Where nothing says which evaluator gave a score, any of the run's may have.
	metric, _ := run.Metric(e.Metric)
	evaluators := run.Evaluators
	if at := slices.IndexFunc(evaluators, func(v model.Versioned) bool { return v.Name == cmp.Or(metric.Evaluator, e.Metric) }); at >= 0 {
		evaluators = evaluators[at : at+1]
	} else if metric.Unit != "" {
		evaluators = nil
	}
	for _, evaluator := range evaluators {
		d.linkVersion(id, JudgedBy, EvaluatorVersion, evaluator, run.Basis)
	}
	return id
}
