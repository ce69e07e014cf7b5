package model

import "slices"

// GateID is the id and the block of the decision on a run's [Provenance].
const GateID = "gate"

// A Gate is a pipeline's demand that its runs be tied to a commit.
type Gate struct {
	// Clean demands a working tree that is the commit's and no more.
	Clean bool `json:"clean,omitempty"`
	// Protect lists what must not differ from the base, beside the pipeline and the files that it pins.
	Protect []string `json:"protect,omitempty"`
	// AcceptUncommitted lists the evidence that may be read though it is in no commit and the run did not make it.
	AcceptUncommitted []string `json:"accept_uncommitted,omitempty" format:"2"`
}

// A Tree says how a working tree stood to its commit.
type Tree string

// The states of a tree.
const (
	CleanTree     Tree = "clean"
	UntrackedTree Tree = "untracked" // it had more files, and no other change
	ModifiedTree  Tree = "modified"  // tracked files differed, or git was told not to look
)

// MaxGatePaths is how many paths each list of a Provenance names.
const MaxGatePaths = 50

// Provenance is what evpipe saw of the project around a run. It is neither
// evidence nor policy, and is empty for a plain run during which nothing changed.
type Provenance struct {
	Commit string `json:"commit,omitempty"`
	Tree   Tree   `json:"tree,omitempty"`
	// Unclean names what kept the tree from being clean, if the gate demands that.
	Unclean []string `json:"unclean,omitempty"`
	// Base is the commit that protected paths were compared with, and Differing those that differ.
	Base      string   `json:"base,omitempty"`
	Differing []string `json:"differing,omitempty"`
	// Changed names the rules' files that changed during the run.
	Changed []string `json:"changed,omitempty"`
	// Drifted names the recorders that were missing or differed from their pins.
	Drifted []string `json:"drifted,omitempty"`
	// Uncommitted names the evidence that git does not watch, the run did not make, and the gate does not accept.
	Uncommitted []string `json:"uncommitted,omitempty" format:"2"`
	// Untrusted is the digest of the file that the evidence was taken from, if no importer was run.
	Untrusted string `json:"untrusted,omitempty"`
}

// UntrustedEvidence is the caveat of evidence that was taken from an untrusted stage.
var UntrustedEvidence = Define("gate.untrusted", "that the evidence is true: untrusted code made it, and could have forged it")

var (
	gateRule        = Define("gate.rule", "commit {commit} is judged by rules that stay as they are during the run", "commit")
	gateRuleBase    = Define("gate.rule_base", "commit {commit} is judged by the rules of {base}, and changes no protected path", "commit", "base")
	gateNoCommit    = Define("gate.no_commit", "the policy has a gate, and no commit was recorded")
	gateChanged     = Define("gate.changed", "{path} changed during the run", "path")
	gateUnclean     = Define("gate.unclean", "the gate demands a clean working tree; commit, remove or ignore the files that differ")
	gateUncleanAt   = Define("gate.unclean_path", "{path}", "path")
	gateDrifted     = Define("gate.pinned_drift", "the recorder {path} is missing or differs from its pin; restore it with `evpipe recorder sync`", "path")
	gateDiffers     = Define("gate.protected", "{path} is protected, and differs from the base; a person must approve that change", "path")
	gateUncommitted = Define("gate.uncommitted", "{path} is ignored by git or outside the repository, and this run did not make it, so it may be another commit's. "+
		"Have a command importer make it, or commit it; if an earlier step of this job writes it anew, set gate { accept_uncommitted = [\"{path}\"] }", "path")

	gateAccepted  = Define("gate.accepted_uncommitted", "that the evidence in {paths} comes from the commit: the gate accepts it as it finds it", "paths")
	gateNotCommit = Define("gate.not_commit", "that the evidence comes from the commit alone: the tree had {state} files", "state")
	gateNoBase    = Define("gate.no_base", "that the pipeline and its checkers are as approved: they were compared with no base commit")
)

// Amend adds the gate's decision and caveats to what [Judge] made. They come
// last of all steps, so that nothing can waive them.
func (p *Provenance) Amend(policy *Policy, j *Judgment) {
	d := p.decide(policy.Gate)
	if d.State == Pass && p.Commit == "" && p.Untrusted == "" {
		return
	}
	if j.Decisions = append(j.Decisions, d); d.State != Pass {
		j.Verdict = Failed
	}
	var caveats []Caveat
	if p.Untrusted != "" {
		caveats = append(caveats, Caveat{Note: UntrustedEvidence.With()})
	}
	if p.Commit != "" && p.Tree != CleanTree {
		caveats = append(caveats, Caveat{Note: gateNotCommit.With(p.Tree)})
	}
	if policy.Gate != nil && len(policy.Gate.AcceptUncommitted) > 0 {
		caveats = append(caveats, Caveat{Note: gateAccepted.With(List(policy.Gate.AcceptUncommitted))})
	}
	if p.Commit != "" && p.Base == "" {
		caveats = append(caveats, Caveat{Note: gateNoBase.With()})
	}
	j.NotEstablished = slices.Concat(caveats, j.NotEstablished)
}

func (p *Provenance) decide(gate *Gate) Decision {
	d := Decision{ID: GateID, Block: GateID, Checker: GateID, State: Pass}
	if p.Base != "" {
		d.Rule = gateRuleBase.With(p.Commit, p.Base)
	} else if p.Commit != "" {
		d.Rule = gateRule.With(p.Commit)
	}
	find := func(state State, note Note) {
		if d.Findings = append(d.Findings, Finding{Note: note}); d.State != Error {
			d.State = state
		}
	}
	if gate != nil && p.Commit == "" {
		find(Error, gateNoCommit.With())
	}
	for _, path := range p.Changed {
		find(Error, gateChanged.With(path))
	}
	for _, path := range p.Drifted {
		find(Fail, gateDrifted.With(path))
	}
	for _, path := range p.Differing {
		find(Fail, gateDiffers.With(path))
	}
	for _, path := range p.Uncommitted {
		find(Fail, gateUncommitted.With(path))
	}
	if gate != nil && gate.Clean && p.Tree != CleanTree {
		find(Fail, gateUnclean.With())
		for _, path := range p.Unclean {
			find(Fail, gateUncleanAt.With(path))
		}
	}
	return d
}
