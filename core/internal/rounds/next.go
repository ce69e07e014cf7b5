package rounds

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check/scorerule"
	"github.com/evpipe/evpipe/core/internal/importing"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/verifying"
	"github.com/evpipe/evpipe/core/model"
)

// A rule is a checker block, with its decisions on the rounds so far.
type rule struct {
	model.CheckerBlock
	decisions []model.Decision
	// attempts has, for each imported run that the rule reads by way of a derived one, that one's attempts at each case.
	attempts map[string]int
}

type ruleSettings struct {
	Metric string
	Ratio  [2]int
	K      int
}

func (r rule) settings() (settings ruleSettings) {
	_ = json.Unmarshal(r.Settings, &settings) // the checker has validated them
	return settings
}

func importersOf(block model.CheckerBlock) []string { return slices.Concat(block.Input, block.Also) }

// decide tries the rules that read a repeated importer. These decisions only steer the rounds: those in the bundle
// are made afterwards, from all the evidence.
func (l *loop) decide(justRun []string) (rules []rule, err error) {
	var pooling, others []model.CheckerBlock
	for _, block := range l.plan.Policy.Checkers {
		block.Judges = nil
		switch reads := l.plan.Policy.WithInputs(importersOf(block)...); {
		case pipeline.OverReruns(block) && slices.ContainsFunc(reads, func(address string) bool { return l.repeated[address] != nil }):
			pooling = append(pooling, block)
		case !block.Advisory && slices.ContainsFunc(reads, func(address string) bool { return slices.Contains(justRun, address) }):
			others = append(others, block)
		}
	}
	if rules, err = l.judge(pooling, false); err != nil {
		return nil, err
	}
	// The other rules decide each run by itself, so only the last round can have news for them.
	more, err := l.judge(others, true)
	return append(rules, more...), err
}

func (l *loop) judge(blocks []model.CheckerBlock, onlyLatest bool) (rules []rule, err error) {
	if len(blocks) == 0 {
		return nil, nil
	}
	policy := model.Policy{Importers: l.plan.Policy.Importers, Checkers: blocks}
	policy.Waivers = l.plan.Policy.Waivers // a waived fail must not end the rounds of other rules
	var parts []*importing.Part
	var read []string
	for _, block := range blocks {
		read = append(read, policy.WithInputs(importersOf(block)...)...)
	}
	for _, importer := range policy.Importers {
		address := importer.Address()
		if !slices.Contains(read, address) {
			continue
		}
		part := *l.parts[address]
		if r := l.repeated[address]; r != nil && onlyLatest {
			part.Evidence = &bundle.Evidence{Runs: r.latest}
		}
		parts = append(parts, &part)
	}
	evidence, err := importing.Assemble(l.Session, l.plan, parts)
	if err != nil {
		return nil, err
	}
	defer os.Remove(evidence.Path())
	defer evidence.Close()
	checked, err := verifying.Check(l.Session, evidence, blocks, l.plan)
	if err = cmp.Or(l.Ctx.Err(), err); err != nil {
		return nil, err
	}
	judgment := model.JudgeIn(model.JudgeInputs{Date: model.Day(time.Now())}, &policy, evidence.Descriptions(), checked)
	byBlock := model.ByBlock(judgment.Decisions)
	for _, block := range blocks {
		rules = append(rules, rule{block, byBlock[block.Address()], map[string]int{}}.onImported(&policy, evidence))
	}
	return rules, nil
}

// onImported restates a rule on derived runs as one on the runs that they come from, since only those have rounds.
func (r rule) onImported(policy *model.Policy, evidence *bundle.Evidence) rule {
	imported := func(addresses []string) []string {
		return slices.DeleteFunc(policy.WithInputs(addresses...), func(address string) bool { return policy.Importer(address).IsDerived() })
	}
	origins := map[string][]string{}
	for _, run := range evidence.RunsOf(importersOf(r.CheckerBlock)...) {
		m, scored := run.Metric(r.settings().Metric)
		if run.Derived == nil || !scored {
			continue
		}
		cases, _ := run.CountCases() // the audit says why one cannot be read
		for inputs := run.Inputs(); len(inputs) > 0; inputs = append(inputs[1:], inputs[0].Inputs()...) {
			origins[run.ID], r.attempts[inputs[0].ID] = append(origins[run.ID], inputs[0].ID), max(m.Scores/max(cases, 1), 1)
		}
	}
	r.Input, r.Also, r.decisions = imported(r.Input), imported(r.Also), slices.Clone(r.decisions)
	for i, d := range r.decisions {
		for _, id := range d.Reads() {
			r.decisions[i].Also = slices.Concat(r.decisions[i].Also, origins[id])
		}
	}
	return r
}

// next returns the importers that must run again.
func (l *loop) next(rules []rule) []string {
	rules = slices.DeleteFunc(slices.Clone(rules), func(r rule) bool { return r.Advisory })
	for _, rule := range rules {
		if slices.ContainsFunc(rule.decisions, func(d model.Decision) bool { return d.State == model.Fail || d.State == model.Error }) {
			for _, r := range l.repeatedIn(importersOf(rule.CheckerBlock)) {
				r.ended = cmp.Or(r.ended, rule.Address()+" has failed")
			}
		}
	}
	for _, r := range l.repeated {
		r.stuck = ""
	}
	wanted := map[string]bool{}
	for _, rule := range rules {
		for _, d := range rule.decisions {
			if cmp.Or(d.Checked, d.State) != model.Insufficient && d.State != model.Insufficient || !pipeline.OverReruns(rule.CheckerBlock) {
				continue
			}
			helpers, why := l.helpersOf(rule, d)
			for _, r := range helpers {
				wanted[r.Block.Address()] = true
			}
			for _, r := range l.repeatedIn(importersOf(rule.CheckerBlock)) {
				r.stuck = cmp.Or(r.stuck, why)
			}
		}
	}
	return slices.Sorted(maps.Keys(wanted))
}

func (l *loop) repeatedIn(addresses []string) (found []*repeated) {
	for _, address := range addresses {
		if r := l.repeated[address]; r != nil {
			found = append(found, r)
		}
	}
	return found
}

// helpersOf returns the importers whose next round could settle an open decision, or why there are none.
func (l *loop) helpersOf(rule rule, d model.Decision) (helpers []*repeated, why string) {
	// A run that has no baseline yet is to become it, and every later comparison is limited by its rounds.
	if slices.ContainsFunc(l.runsOf(rule.Also...), func(run *bundle.Run) bool { return run.AwaitsPromotion() }) {
		spent := func(r *repeated) bool { return r.ended != "" || r.done >= r.most }
		return slices.DeleteFunc(l.repeatedIn(rule.Input), spent), rule.Address() + " has no baseline yet"
	}
	// A waiver overrules too, but whether it applies must not depend on when the rounds stop.
	waivable := slices.ContainsFunc(l.plan.Policy.Waivers, func(w model.Waiver) bool { return slices.Contains(w.Blocks, rule.Address()) })
	if !scorerule.RoundsCouldSettle(d) || len(d.Overruled) > 0 && !waivable {
		return nil, "more rounds cannot settle " + rule.Address()
	}
	ahead := l.sideAhead(rule, d)
	for side, addresses := range [][]string{rule.Input, rule.Also} {
		if side == ahead || len(addresses) == 0 {
			continue
		}
		all := l.repeatedIn(addresses)
		if len(all) == 1 && l.onlyRepeats(all[0], rule, d, scorerule.CopiesIn(d)[side]) {
			return nil, addresses[0] + " only repeats its earlier answers, which cannot settle " + rule.Address() + ": turn off its cache"
		}
		able := slices.DeleteFunc(slices.Clone(all), func(r *repeated) bool {
			isRead := slices.ContainsFunc(l.runsOf(r.Block.Address()), func(run *bundle.Run) bool { return slices.Contains(d.Reads(), run.ID) })
			return r.ended != "" || r.done >= r.most || !isRead
		})
		switch {
		case len(able) > 0:
			helpers = append(helpers, able...)
		case slices.ContainsFunc(all, func(r *repeated) bool { return r.done >= r.most }):
			return nil, rule.Address() + " is still open at max_rounds"
		default:
			return nil, addresses[0] + " has no more rounds for " + rule.Address()
		}
	}
	return helpers, ""
}

// onlyRepeats reports whether most of a program's attempts, and those of three rounds or more, are plainly copies.
// Scores that are all alike and not timed are no such sign: a steady system gives them until its first slip.
func (l *loop) onlyRepeats(r *repeated, rule rule, d model.Decision, copies int) bool {
	attempts, telling := 0, false
	for _, run := range l.runsOf(r.Block.Address()) {
		attempts += l.attemptsIn(run, rule, d)
		_, timed := run.Metric(model.Latency.Name)
		telling = telling || timed || scorerule.IsCached(run)
	}
	return copies*r.done >= 3*attempts && 2*copies > attempts && (telling || attempts-copies > 1)
}

// attemptsIn counts the attempts at each case that a run gives to a decision.
func (l *loop) attemptsIn(run *bundle.Run, rule rule, d model.Decision) int {
	if !slices.Contains(d.Reads(), run.ID) {
		return 0
	}
	if m, ok := run.Metric(rule.settings().Metric); ok && rule.attempts[run.ID] == 0 {
		return max(m.Scores/max(l.casesIn(run), 1), 1)
	}
	return rule.attempts[run.ID]
}

// sideAhead returns the side that has attempts to spare: 0 for the candidate, 1 for the baseline, or -1.
func (l *loop) sideAhead(rule rule, d model.Decision) int {
	if side := scorerule.SideWithSpare(d); side >= 0 || len(rule.Also) == 0 {
		return side
	}
	// A decision that is open for another reason than its interval does not say, so count.
	settings := rule.settings()
	var rounds [2]int
	for side, addresses := range [][]string{rule.Input, rule.Also} {
		attempts := map[subject]int{}
		for _, run := range l.runsOf(addresses...) {
			if count := l.attemptsIn(run, rule, d); count > 0 {
				attempts[subjectOf(run)] += count
				rounds[side] = max(rounds[side], attempts[subjectOf(run)]/max(settings.Ratio[side], 1)/max(settings.K, 1))
			}
		}
	}
	return slices.Index([]bool{rounds[0] > rounds[1], rounds[1] > rounds[0]}, true)
}
