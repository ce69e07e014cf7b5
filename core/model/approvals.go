package model

import (
	"maps"
	"slices"
)

var (
	policyRule   = Define("approval.policy", "the policy has the sign-off of {needed} of {approvers}", "needed", "approvers")
	approvedBy   = Define("approval.given", "approved by {approvers}", "approvers")
	awaited      = Define("approval.awaited", "approval {approval} has {found} of the {needed} sign-offs that it needs from {approvers}; `evpipe signoff` makes one", "approval", "found", "needed", "approvers")
	tooEarly     = Define("approval.too_early", "it also needs approval {approval}, which no sign-off can give in this state", "approval")
	notCounted   = Define("signoff.void", "the sign-off by {signer} does not count: {why}", "signer", "why")
	policyLapsed = Define("signoff.policy_changed", "the policy has changed since it was signed")
	runsLapsed   = Define("signoff.runs_changed", "the evidence has changed since it was signed")
	notApprover  = Define("signoff.not_approver", "the policy does not let that key approve this")
	notAwaited   = Define("signoff.not_awaited", "nothing of that name awaits a sign-off")
)

// approve holds back each decision that needs an approval and lacks it, and
// returns a decision for each approval that the policy itself needs.
func (j *judging) approve() (ofPolicy []Decision) {
	j.signoffs = map[string][]*WeighedSignoff{}
	for _, signoff := range j.Signoffs {
		j.judgment.Signoffs = append(j.judgment.Signoffs, WeighedSignoff{signoff, HolderOf(j.policy.Approvers, signoff.Key), new(notAwaited.With())})
	}
	for i := range j.judgment.Signoffs {
		s := &j.judgment.Signoffs[i]
		j.signoffs[s.Decision] = append(j.signoffs[s.Decision], s)
	}
	needs := map[string][]Approval{}
	for _, approval := range j.policy.Approvals {
		for _, block := range approval.Checkers {
			needs[block] = append(needs[block], approval)
		}
		if approval.Policy {
			d := Decision{State: Review, Rule: policyRule.With(approval.Needed, List(approval.By))}
			d.identify(Block{Name: approval.Name}, "approval."+approval.Name)
			j.weigh(&d, Statement{Policy: j.PolicyDigest}, []Approval{approval})
			ofPolicy = append(ofPolicy, d)
		}
	}
	for i := range j.judgment.Decisions {
		switch d := &j.judgment.Decisions[i]; {
		case len(needs[d.Block]) == 0:
		case j.canApprove(d):
			j.weigh(d, j.statementOn(d), needs[d.Block])
		case d.State != Fail && d.State != Error:
			// Overruling it keeps --allow-pending from forgiving the lack.
			d.overrule(d.State, tooEarly.With(needs[d.Block][0].Name))
		}
	}
	return ofPolicy
}

// canApprove looks behind a review, as an unsound judge turns even a failure into one.
func (j *judging) canApprove(d *Decision) bool {
	hidesWorse := d.Checked == Fail || d.Checked == Insufficient
	return (d.State == Pass || d.State == Review && !hidesWorse) && j.readWholeRuns(d)
}

// statementOn binds the judges' runs too, or a sign-off would outlast the judge that the approver saw.
func (j *judging) statementOn(d *Decision) Statement {
	s := Statement{Policy: j.PolicyDigest, Decision: d.ID, Runs: map[string]string{}}
	seen := map[string]bool{}
	for queue := []*Decision{d}; len(queue) > 0; queue = queue[1:] {
		for _, id := range queue[0].Reads() {
			s.Runs[id] = j.RunDigests[id]
		}
		if block := queue[0].Block; !seen[block] {
			seen[block], queue = true, append(queue, j.decisionsOf(j.judges[block])...)
		}
	}
	return s
}

// weigh passes a decision if each approval has enough sign-offs on the statement, and else sends it to review.
func (j *judging) weigh(d *Decision, wanted Statement, approvals []Approval) {
	signers := map[string]bool{} // the names of those whose sign-offs count
	var void []*WeighedSignoff
	for _, s := range j.signoffs[wanted.Decision] {
		allowed := s.Approver != "" && slices.ContainsFunc(approvals, func(a Approval) bool { return slices.Contains(a.By, s.Approver) })
		var why Message
		switch {
		case s.Policy != wanted.Policy:
			why = policyLapsed
		case !maps.Equal(s.Runs, wanted.Runs):
			why = runsLapsed
		case !allowed:
			why = notApprover
		default:
			s.Void, signers[s.Approver] = nil, true
			continue
		}
		if s.Void != nil { // else another approval of the policy has counted it
			s.Void, void = new(why.With()), append(void, s)
		}
	}
	d.ApprovedBy = slices.Sorted(maps.Keys(signers))
	var lacking []Note
	for _, a := range approvals {
		// A key has one name, so distinct names are distinct keys.
		found := slices.DeleteFunc(slices.Clone(d.ApprovedBy), func(name string) bool { return !slices.Contains(a.By, name) })
		if len(found) < max(a.Needed, 1) {
			lacking = append(lacking, awaited.With(a.Name, len(found), a.Needed, List(a.By)))
		}
	}
	if len(lacking) == 0 {
		d.overrule(Pass, approvedBy.With(List(d.ApprovedBy)))
		return
	}
	for _, s := range void {
		if !signers[s.Signer()] {
			signers[s.Signer()], lacking = true, append(lacking, notCounted.With(s.Signer(), s.Void))
		}
	}
	d.overrule(Review, lacking...)
}

// Signer returns the approver's name, or the fingerprint of a key that has none.
func (s *WeighedSignoff) Signer() string {
	if s.Approver == "" {
		return s.Key
	}
	return s.Approver
}

// Awaits returns the statement that would approve one of the judgment's decisions,
// and false if no sign-off could act on it.
func (j *Judgment) Awaits(d *Decision, policy *Policy, runs []*Run, c JudgeInputs) (Statement, bool) {
	judging := newJudging(policy, runs, c)
	judging.take(j)
	return judging.statementOn(d), judging.canApprove(d)
}
