package model

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/evpipe/evpipe/core/canon"
)

// Broke is the finding of the one decision left by a plugin that crashed, hung
// or answered nonsense. It can only give FAILED, so it needs no replay unless it is advisory.
var Broke = Define("plugin.broke", "{problem}", "problem")

var (
	undecidedRun = Define("checker.no_decision", "the checker gave no decision on this run")
	emptyRun     = Define("run.empty", "run {run} holds no evidence", "run")
	partialRun   = Define("run.incomplete", "run {run} is incomplete", "run")
	judgeUnsound = Define("judge.not_passed", "its judge {judge} has not passed", "judge")
	judgeStale   = Define("judge.other_grader", "its judge {judge} validated the evaluator {evaluator}, and run {run} was graded by another, or by another version; "+
		"label answers that the present one graded, and give those to the judge block", "judge", "evaluator", "run")
)

// Judge makes the judgment that follows from what the checkers decided. It
// trusts them as little as it can: every run that a block targets gets a
// decision, and nothing passes on an empty or incomplete run.
//
// Judging a judgment's own Checked decisions gives that judgment again. It must
// leave checked as it is, since a verifier compares the result with that very list.
func Judge(policy *Policy, runs []*Run, checked []Decision) *Judgment {
	return JudgeIn(JudgeInputs{}, policy, runs, checked)
}

// JudgeIn is Judge with a date for waivers, and with sign-offs.
func JudgeIn(c JudgeInputs, policy *Policy, runs []*Run, checked []Decision) *Judgment {
	byBlock := ByBlock(checked)
	judging := newJudging(policy, runs, c)
	byID, ungraded, bounded := judging.byID, ungradedIn(runs), policy.boundedBlocks()
	subsets := subsetsIn(policy, runs, byID)

	j := &Judgment{Decisions: make([]Decision, 0, len(checked)+len(policy.Approvals)+len(policy.Claims))}
	for i := range policy.Checkers {
		block := &policy.Checkers[i]
		metric, ofLevel := block.metric(), block.judgesLevel()
		for _, d := range blockDecisions(block, runs, byID, byBlock[block.Address()]) {
			d.identify(block.Block, block.Address())
			d.demandWholeRuns(byID)
			d.demandGrades(metric, ungraded, func(id string) bool { return id == d.Run || block.pools(byID[d.Run], byID[id]) })
			if ofLevel {
				d.demandWholeSuite(subsets)
			}
			if d.Advisory = block.Advisory; !bounded[d.Block] {
				d.Miss = Miss{} // or every bundle with a fail would need format 2
			}
			j.Decisions = append(j.Decisions, d)
		}
	}
	j.Decisions = slices.Insert(j.Decisions, 0, importerDecisions(policy, runs, newCoverage(policy, byID, j.Decisions))...)
	judging.take(j)
	judging.demandSameGraders()
	tieToJudges(judging.judges, j.Decisions)
	waivers := judging.waive()
	ofPolicy := judging.approve()
	required := judging.assess()
	j.Decisions = append(append(j.Decisions, ofPolicy...), required...)
	j.Verdict = verdictOf(policy, j.Decisions)
	j.NotEstablished = caveats(policy, runs, byID, j, waivers)
	return j
}

// ByBlock groups decisions by their block's address. A group may be part of the list itself.
func ByBlock(decisions []Decision) map[string][]Decision {
	groups := map[string][]Decision{}
	for len(decisions) > 0 {
		block, n := decisions[0].Block, 1
		for n < len(decisions) && decisions[n].Block == block {
			n++
		}
		if groups[block] == nil {
			groups[block] = decisions[:n:n]
		} else {
			groups[block] = append(groups[block], decisions[:n]...)
		}
		decisions = decisions[n:]
	}
	return groups
}

// importerDecisions turns what importers saw go wrong into decisions, so that
// it counts even when no checker reads the run.
func importerDecisions(policy *Policy, runs []*Run, covered *coverage) []Decision {
	decisions, blocks := []Decision{}, map[string]Block{}
	for _, block := range policy.Importers {
		blocks[block.Address()] = block.Block
	}
	for _, run := range runs {
		own := ownNotes(run, covered.byID, func(r *Run) []Note { return r.Failures })
		d := Decision{Run: run.ID, State: Fail, Findings: asFindings(own)}
		failures, gaps := covered.unjudged(run)
		if len(d.Findings) == 0 {
			d.Findings = slices.Concat(failures, gaps)
			if len(d.Findings) > 0 {
				d.Rule = reportedRule.With()
			}
		} else {
			d.Findings = append(d.Findings, failures...)
		}
		if run.Error != nil {
			d.State, d.Findings = Error, []Finding{{Note: *run.Error}}
		} else if len(failures) == 0 && !slices.ContainsFunc(own, func(n Note) bool { return n.Code != LeftOpen.Code }) {
			d.State = Insufficient
		}
		if block, known := blocks[run.Importer]; known && len(d.Findings) > 0 {
			d.identify(block, "importer."+run.Importer)
			decisions = append(decisions, d)
		}
	}
	return decisions
}

// blockDecisions returns a block's decisions in order, with an error wherever
// one is lacking or unsound.
func blockDecisions(block *CheckerBlock, runs []*Run, byID map[string]*Run, given []Decision) []Decision {
	targets, problem := block.Targets(runs)
	if problem != nil {
		return []Decision{Errored(*problem)}
	}
	if len(given) == 1 && given[0].IsBreakdown() {
		return []Decision{Errored(given[0].Findings[0].Note)}
	}
	byRun := map[string][]Decision{}
	for _, d := range given {
		byRun[d.Run] = append(byRun[d.Run], d)
	}
	pooled := block.pooledRuns(given, byID)
	var decisions []Decision
	for _, run := range targets {
		own := byRun[run.ID]
		delete(byRun, run.ID)
		if len(own) == 0 && pooled[run.ID] {
			continue
		}
		if len(own) == 0 {
			own = []Decision{Errored(undecidedRun.With())}
			own[0].Run = run.ID
		}
		slices.SortStableFunc(own, func(a, b Decision) int { return cmp.Compare(a.Slice, b.Slice) })
		if err := checkDecisions(block, own, byID); err != nil {
			return []Decision{Errored(Broke.With(err))}
		}
		decisions = append(decisions, own...)
	}
	if len(byRun) > 0 {
		return []Decision{Errored(Broke.With("the checker decided a run that it was not given"))}
	}
	return decisions
}

// pooledRuns returns the runs that need no decision of their own, as they are further rounds of one that has.
func (c *CheckerBlock) pooledRuns(given []Decision, byID map[string]*Run) map[string]bool {
	pooled := map[string]bool{}
	for _, d := range given {
		for _, id := range d.Also {
			if c.pools(byID[d.Run], byID[id]) {
				pooled[id] = true
			}
		}
	}
	return pooled
}

// pools reports whether the block takes two runs as rounds of one.
func (c *CheckerBlock) pools(a, b *Run) bool {
	return a != nil && b != nil && a.System == b.System && a.Suite == b.Suite && c.decides(a) && c.decides(b) &&
		string(canon.Member(c.Settings, "over")) == `"reruns"`
}

func checkDecisions(block *CheckerBlock, ofOneRun []Decision, byID map[string]*Run) error {
	for i, d := range ofOneRun {
		if !slices.Contains(States, d.State) {
			return fmt.Errorf("the checker gave the unknown state %q", d.State)
		}
		if i > 0 && d.Slice == ofOneRun[i-1].Slice {
			return fmt.Errorf("the checker decided run %s twice", d.Run)
		}
		for _, id := range d.Also {
			if run := byID[id]; run == nil || !slices.Contains(block.Also, run.Importer) && !slices.Contains(block.Input, run.Importer) {
				return fmt.Errorf("the checker read run %s, which it was not given", id)
			}
		}
	}
	return nil
}

// Errored returns an error decision with one finding.
func Errored(why Note) Decision {
	return Decision{State: Error, Findings: []Finding{{Note: why}}}
}

// IsBreakdown reports whether the decision stands for a whole block whose plugin Broke.
func (d *Decision) IsBreakdown() bool {
	return d.State == Error && d.Run == "" && len(d.Findings) == 1 && d.Findings[0].Code == Broke.Code
}

// identify sets the fields that are not the checker's to choose.
func (d *Decision) identify(block Block, address string) {
	d.ID, d.Block, d.Checker = address, address, block.Name
	d.Checked, d.Overruled, d.Waiver, d.ApprovedBy = "", nil, "", nil
	if d.Run != "" {
		d.ID += "/" + d.Run
	}
	if d.Slice != "" {
		d.ID += "/" + d.Slice
	}
}

func (d *Decision) overrule(state State, why ...Note) {
	if d.Checked == "" {
		d.Checked = d.State
	}
	d.State, d.Overruled = state, append(d.Overruled, asFindings(why)...)
}

// demandWholeRuns keeps a decision on partial evidence from passing, now or
// later by way of --allow-pending or an approval.
func (d *Decision) demandWholeRuns(byID map[string]*Run) {
	if d.State == Fail || d.State == Error {
		return
	}
	for _, id := range d.Reads() {
		if run := byID[id]; !run.Complete() {
			d.overrule(Insufficient, append([]Note{partialRun.With(id)}, run.Incomplete...)...)
		} else if !run.HasEvidence() {
			d.overrule(Insufficient, emptyRun.With(id))
		}
	}
}

// demandSameGraders sends to review each decision on scores whose grader is not the one that its judge validated.
func (j *judging) demandSameGraders() {
	metrics := map[string]string{}
	for i := range j.policy.Checkers {
		if block := &j.policy.Checkers[i]; block.Type == "judge" {
			metrics[block.Address()] = block.metric()
		}
	}
	for i := range j.judgment.Decisions {
		d := &j.judgment.Decisions[i]
		for _, judge := range j.judges[d.Block] {
			if run := j.byID[d.Run]; run != nil && d.State != Error && d.State != Fail && metrics[judge] != "" {
				if name := j.otherGrader(judge, metrics[judge], run); name != "" {
					d.overrule(Review, judgeStale.With(judge, name, run.ID))
				}
			}
		}
	}
}

// otherGrader names the evaluator that a judge block validated, unless it validated the one that graded a run.
func (j *judging) otherGrader(judge, metric string, run *Run) (name string) {
	for _, d := range j.byBlock[judge] {
		// The bundles of the first revision were judged without this.
		if j.byID[d.Run] == nil || d.Revision == 1 {
			return ""
		} else if name = OtherGrader(j.byID[d.Run], metric, run); name == "" {
			return ""
		}
	}
	return name
}

// tieToJudges sends to review each decision whose judge has not passed,
// following judges that are themselves tied to judges.
func tieToJudges(judgesOf map[string][]string, decisions []Decision) {
	for changed := true; changed; {
		changed = false
		passed := map[string]bool{}
		for _, d := range decisions {
			soFar, seen := passed[d.Block]
			passed[d.Block] = d.State == Pass && (soFar || !seen)
		}
		for i := range decisions {
			d := &decisions[i]
			for _, judge := range judgesOf[d.Block] {
				if !passed[judge] && d.State != Error && !slices.ContainsFunc(d.Overruled, isJudgeUnsound) {
					d.overrule(Review, judgeUnsound.With(judge))
					changed = true
				}
			}
		}
	}
}

func isJudgeUnsound(f Finding) bool { return f.Code == judgeUnsound.Code || f.Code == judgeStale.Code }

func asFindings(notes []Note) []Finding {
	var findings []Finding
	for _, note := range notes {
		findings = append(findings, Finding{Note: note})
	}
	return findings
}
