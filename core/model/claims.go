package model

import (
	"cmp"
	"maps"
	"slices"
)

var (
	claimRule    = Define("claim.required", "claim {claim} is supported", "claim")
	claimOpen    = Define("claim.open", "claim {claim} is {status}", "claim", "status")
	hazardOpen   = Define("hazard.open", "hazard {hazard} is {status}", "hazard", "status")
	noSupport    = Define("claim.no_support", "it names nothing that supports it")
	noDecision   = Define("claim.no_decision", "{block} made no decision", "block")
	decisionOpen = Define("claim.decision", "decision {decision}: {state}", "decision", "state")
	noProof      = Define("claim.no_proof", "importer {importer} gave no formal result that the claim reads", "importer")
	noProperty   = Define("claim.no_property", "no formal result is about the property {property}", "property")
	proofOpen    = Define("claim.proof", "property {property} of {model} is {status}", "property", "model", "status")
	inConflict   = Define("claim.conflict", "property {property} of {model} is both proved and refuted", "property", "model")
	onlyArgued   = Define("scope.claims", "that the supports of a claim, or the rules of a hazard, are enough: only the pipeline's authors vouch for that")
)

// standings lists a claim's, worst first.
var standings = []Standing{Contradicted, Unsupported, Unsettled, Waived, Supported}

const mostReasons = 10

// A weighing gathers the doubts about a hazard or a claim.
type weighing struct {
	Assessment
	doubts map[Standing][]Note
}

func newWeighing(name string, supports int) *weighing {
	w := &weighing{Assessment{Name: name}, map[Standing][]Note{}}
	if supports == 0 {
		w.doubt(Unsupported, noSupport.With())
	}
	return w
}

func (w *weighing) doubt(standing Standing, why Note) {
	isSame := func(n Note) bool { return n.Code == why.Code && maps.Equal(n.Args, why.Args) }
	if standing != Supported && len(w.doubts[standing]) < mostReasons && !slices.ContainsFunc(w.doubts[standing], isSame) {
		w.doubts[standing] = append(w.doubts[standing], why)
	}
}

// result gives the worst standing that any support has.
func (w *weighing) result() Assessment {
	for _, standing := range standings {
		if len(w.doubts[standing]) > 0 || standing == Supported {
			w.Status, w.Reasons = cmp.Or(w.Status, standing), append(w.Reasons, w.doubts[standing]...)
		}
	}
	// Each side of a conflict gives the same reason.
	w.Reasons = slices.CompactFunc(w.Reasons, func(a, b Note) bool { return a.Code == b.Code && maps.Equal(a.Args, b.Args) })
	w.Reasons = w.Reasons[:min(len(w.Reasons), mostReasons)]
	return w.Assessment
}

func (j *judging) weighDecisions(w *weighing, blocks []string) {
	for _, block := range blocks {
		if len(j.byBlock[block]) == 0 {
			w.doubt(Unsupported, noDecision.With(block))
		}
		for _, d := range j.byBlock[block] {
			w.Decisions = append(w.Decisions, d.ID)
			switch {
			case d.State == Fail:
				w.doubt(Contradicted, decisionOpen.With(d.ID, d.Label()))
			case d.State != Pass:
				w.doubt(Unsettled, decisionOpen.With(d.ID, d.Label()))
			case d.Waiver != "":
				w.doubt(Waived, decisionOpen.With(d.ID, d.Label()))
			}
		}
	}
}

func (j *judging) weighProofs(w *weighing, claim *Claim, conflicts map[Subject]bool) {
	importers, properties := map[string]bool{}, map[string]bool{}
	for _, run := range j.runs {
		if !slices.Contains(claim.Importers, run.Importer) {
			continue
		}
		// What an incomplete run lacks may be the very result that refutes the claim.
		if !run.Complete() {
			w.doubt(Unsettled, partialRun.With(run.ID))
		}
		for _, proof := range run.Proofs {
			if !claim.Reads(run, proof) {
				continue
			}
			importers[run.Importer], properties[proof.Property] = true, true
			if len(w.Runs) == 0 || w.Runs[len(w.Runs)-1] != run.ID {
				w.Runs = append(w.Runs, run.ID)
			}
			switch {
			case conflicts[proof.Subject()]:
				w.doubt(Contradicted, inConflict.With(proof.Property, proof.Model))
			case proof.Status == Refuted:
				w.doubt(Contradicted, proofOpen.With(proof.Property, proof.Model, Refuted))
			case proof.Status != Proved:
				w.doubt(Unsettled, proofOpen.With(proof.Property, proof.Model, Unknown))
			}
		}
	}
	for _, importer := range claim.Importers {
		if !importers[importer] {
			w.doubt(Unsupported, noProof.With(importer))
		}
	}
	for _, property := range claim.Properties {
		if !properties[property] {
			w.doubt(Unsupported, noProperty.With(property))
		}
	}
}

// assessHazards returns each hazard's standing in a claim's terms, by name.
func (j *judging) assessHazards() map[string]Standing {
	found := map[string]Standing{}
	for _, hazard := range j.policy.Hazards {
		w := newWeighing(hazard.Name, len(hazard.MeasuredBy))
		j.weighDecisions(w, hazard.MeasuredBy)
		a := w.result()
		found[a.Name], a.Status = a.Status, ofHazard(a.Status)
		j.judgment.Hazards = append(j.judgment.Hazards, a)
	}
	return found
}

func ofHazard(s Standing) Standing {
	return cmp.Or(map[Standing]Standing{Supported: Controlled, Contradicted: Uncontrolled, Unsupported: Unmeasured}[s], s)
}

// assess weighs the hazards and claims, and returns a decision for each claim that is required.
func (j *judging) assess() (required []Decision) {
	hazards, conflicts := j.assessHazards(), Conflicts(j.runs)
	claims := map[string]*Claim{}
	for i := range j.policy.Claims {
		claims[j.policy.Claims[i].Name] = &j.policy.Claims[i]
	}
	assessed := map[*Claim]Assessment{nil: {Status: Unsupported}}
	var assess func(*Claim) Assessment
	assess = func(claim *Claim) Assessment {
		if a, done := assessed[claim]; done {
			return a
		}
		assessed[claim] = assessed[nil] // so that a cycle supports nothing
		w := newWeighing(claim.Name, len(claim.Checkers)+len(claim.Importers)+len(claim.Hazards)+len(claim.Claims))
		j.weighDecisions(w, claim.Checkers)
		j.weighProofs(w, claim, conflicts)
		for _, name := range claim.Hazards {
			standing := cmp.Or(hazards[name], Unsupported)
			w.doubt(standing, hazardOpen.With(name, ofHazard(standing)))
		}
		for _, name := range claim.Claims {
			standing := assess(claims[name]).Status
			w.doubt(standing, claimOpen.With(name, standing))
		}
		assessed[claim] = w.result()
		return assessed[claim]
	}
	for i := range j.policy.Claims {
		claim := &j.policy.Claims[i]
		a := assess(claim)
		if j.judgment.Claims = append(j.judgment.Claims, a); claim.Required {
			state := cmp.Or(map[Standing]State{Supported: Pass, Contradicted: Fail}[a.Status], Insufficient)
			d := Decision{State: state, Rule: claimRule.With(claim.Name), Findings: asFindings(a.Reasons)}
			d.identify(Block{Name: claim.Name}, "claim."+claim.Name)
			required = append(required, d)
		}
	}
	return required
}

// openQuestions lists the hazards and claims that do not hold.
func (j *Judgment) openQuestions() (notes []Note) {
	for _, a := range j.Hazards {
		if !a.Status.Holds() {
			notes = append(notes, hazardOpen.With(a.Name, a.Status))
		}
	}
	for _, a := range j.Claims {
		if !a.Status.Holds() {
			notes = append(notes, claimOpen.With(a.Name, a.Status))
		}
	}
	return notes
}

// OpenFirst returns assessments with those that hold last.
func OpenFirst(all []Assessment) []Assessment {
	var open, held []Assessment
	for _, a := range all {
		if a.Status.Holds() {
			held = append(held, a)
		} else {
			open = append(open, a)
		}
	}
	return append(open, held...)
}
