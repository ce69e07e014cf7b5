// Package outcome defines the result of running or verifying a pipeline, with its exit code and its JSON.
package outcome

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/keys"
	"github.com/evpipe/evpipe/core/model"
)

// An UnsoundError says that a bundle which a command reads is not whole, or does not verify.
type UnsoundError struct {
	Bundle, Problem string
}

func (e *UnsoundError) Error() string {
	return fmt.Sprintf("bundle %s is not verified: %s", e.Bundle, e.Problem)
}

// A PageCheck says what became of the text of a page. It is empty for a bare bundle.
type PageCheck string

// The outcomes for a page whose bundle is verified. One that was edited is not verified at all.
const (
	PageChecked   PageCheck = "checked"
	PageUnchecked PageCheck = "unchecked" // it claims another render version, or the program renders none
)

// Attested is the outcome for a decision record that the demanded key has
// signed. Nothing in it was replayed, so it is the signer's word.
const Attested Verification = "attested"

// A Verification says how far a bundle can be trusted.
type Verification string

// The outcomes of verifying.
const (
	Verified   Verification = "verified"
	Incomplete Verification = "incomplete" // nothing is wrong so far, but a decision could not be replayed
	Failed     Verification = "failed"
)

// The exit codes of run and verify.
const (
	ExitHolds       = 0
	ExitFailed      = 1
	ExitError       = 2 // could not run, or an error decision
	ExitPending     = 3
	ExitNotVerified = 4
)

// A Result is the outcome of Run, Verify, Export or Sign.
type Result struct {
	Verification Verification
	// Problems say why a bundle is not verified, and what would settle it.
	Problems []string
	// Judgment is nil unless the bundle is verified, so that a forged verdict is never repeated.
	Judgment *model.Judgment
	Pins     model.Pins
	Page     PageCheck

	Bundle                                     string // its path
	BundleDigest, EvidenceDigest, PolicyDigest string
	// Signers are fingerprints. They show origin only when one is Pins.Key.
	Signers []string
	Exports []string
	// Changes say how the rules differ from those of the base that a run was given.
	Changes []model.RuleChange
	// Proof says what was checked of an Evarness proof that stood in for a bundle. The digests are then those of a
	// bundle that was made of it, and not kept.
	Proof []string
	// Markdown is the comment for a pull request, if a run was asked for one and sealed a bundle.
	Markdown string
}

// Of describes a bundle that has been verified against some pins. It checks nothing itself.
func Of(b *bundle.Bundle, pins model.Pins) *Result {
	pins.Expired = b.Judgment.ExpiredWaivers(b.Policy, model.Day(time.Now()))
	r := &Result{Verification: Verified, Judgment: b.Judgment.Without(pins.Expired), Pins: pins}
	r.Identify(b)
	return r
}

// Identify fills in the digests and signers of a bundle.
func (r *Result) Identify(b *bundle.Bundle) {
	r.BundleDigest, r.EvidenceDigest, r.PolicyDigest, r.Signers = b.Digest(), b.EvidenceDigest(), b.PolicyDigest(), keys.Fingerprints(b.Signers)
}

// Refuse marks the bundle as not verified, drops its judgment and pins, and returns r.
func (r *Result) Refuse(verification Verification, problems ...string) *Result {
	r.Verification, r.Problems, r.Judgment, r.Pins = verification, problems, nil, model.Pins{}
	return r
}

// ExitCode returns the code for CI. With allowPending, a verdict that is
// PENDING only for intervals that are too wide gives 0.
func (r *Result) ExitCode(allowPending bool) int {
	if r.Verification != Verified && r.Verification != Attested {
		return ExitNotVerified
	}
	return exitCode(r.Judgment, allowPending)
}

func exitCode(j *model.Judgment, allowPending bool) int {
	switch {
	case j.Count(model.Error) > 0:
		return ExitError
	case j.Verdict == model.Holds || allowPending && j.OnlyUndecided():
		return ExitHolds
	case j.Verdict == model.Pending:
		return ExitPending
	}
	return ExitFailed
}

// MarshalJSON gives the output of --json, which docs/commands.md describes.
func (r *Result) MarshalJSON() ([]byte, error) {
	out := struct {
		Verdict        *model.Verdict     `json:"verdict"`
		Verification   Verification       `json:"verification"`
		Problems       []string           `json:"problems"`
		Pins           model.Pins         `json:"pins"`
		Bundle         string             `json:"bundle"`
		BundleDigest   string             `json:"bundle_digest"`
		EvidenceDigest string             `json:"evidence_digest"`
		PolicyDigest   string             `json:"policy_digest"`
		Signers        []string           `json:"signers"`
		Exports        []string           `json:"exports"`
		Decisions      []decisionJSON     `json:"decisions"`
		NotEstablished []string           `json:"not_established"`
		Hazards        []assessmentJSON   `json:"hazards,omitempty"`
		Claims         []assessmentJSON   `json:"claims,omitempty"`
		Page           PageCheck          `json:"page,omitempty"`
		Changes        []model.RuleChange `json:"changes,omitempty"`
		Proof          []string           `json:"proof,omitempty"`
		Markdown       string             `json:"markdown,omitempty"`
	}{
		nil, r.Verification, append([]string{}, r.Problems...), r.Pins, r.Bundle, r.BundleDigest, r.EvidenceDigest, r.PolicyDigest,
		append([]string{}, r.Signers...), append([]string{}, r.Exports...), []decisionJSON{}, []string{}, nil, nil, r.Page, r.Changes, r.Proof,
		r.Markdown,
	}
	if r.Judgment == nil {
		out.NotEstablished = append(out.NotEstablished, "anything: the bundle is not verified")
		return json.Marshal(out)
	}
	out.Verdict = &r.Judgment.Verdict
	out.Decisions, out.NotEstablished = describeJudgment(r.Judgment)
	out.Hazards, out.Claims = describeAssessments(r.Judgment.Hazards), describeAssessments(r.Judgment.Claims)
	return json.Marshal(out)
}

// A Finding is a finding with its message written out.
type Finding struct {
	model.Finding
	Message string `json:"message"`
}

type decisionJSON struct {
	ID       string          `json:"id"`
	Checker  string          `json:"checker"`
	Run      string          `json:"run"`
	Slice    string          `json:"slice,omitempty"`
	State    model.State     `json:"state"`
	Rule     string          `json:"rule"`
	Estimate *model.Estimate `json:"estimate"`
	Findings []Finding       `json:"findings"`
	Breaches model.Breaches  `json:"breaches,omitempty"`
	Advisory bool            `json:"advisory,omitempty"`
	// With these a pass rests on people.
	Waiver     string   `json:"waiver,omitempty"`
	ApprovedBy []string `json:"approved_by,omitempty"`
}

type assessmentJSON struct {
	model.Assessment
	Reasons []string `json:"reasons"`
}

func describeAssessments(all []model.Assessment) (described []assessmentJSON) {
	for _, a := range all {
		reasons := []string{}
		for _, note := range a.Reasons {
			reasons = append(reasons, note.String())
		}
		described = append(described, assessmentJSON{a, reasons})
	}
	return described
}

func describeJudgment(j *model.Judgment) (decisions []decisionJSON, caveats []string) {
	decisions, caveats = []decisionJSON{}, []string{}
	for _, d := range j.Decisions {
		findings := []Finding{}
		for _, f := range d.Reasons() {
			findings = append(findings, Finding{f, f.String()})
		}
		decisions = append(decisions, decisionJSON{
			d.ID, d.Checker, d.Run, d.Slice, d.State, d.Rule.String(), d.Estimate, findings, d.Breaches, d.Advisory, d.Waiver, d.ApprovedBy,
		})
	}
	for _, caveat := range j.NotEstablished {
		caveats = append(caveats, caveat.String())
	}
	return decisions, caveats
}
