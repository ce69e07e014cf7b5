package model

import (
	"fmt"
	"slices"
)

// Limits on what is judged. They are part of the bundle format, which gives
// the two sums in full: a later version may raise one, and must never lower it.
const (
	MaxRuns      = 50_000
	MaxBlocks    = 20_000 // of all kinds in a policy
	MaxDecisions = 250_000

	maxJudgeChain = 100
	// A small policy and few runs can multiply: into links, each of which may leave a
	// note in the judgment, and into comparisons, which only take time.
	maxLinks       = 2_000_000
	maxComparisons = 500_000_000
	bytesPerLink   = 512
)

// CheckSize refuses what would be too much to Judge, in time that follows the
// size of its arguments. With no decisions it refuses what no checker need start on.
func CheckSize(p *Policy, runs []*Run, checked []Decision, signoffs int) error {
	blocks := len(p.Importers) + len(p.Checkers) + len(p.Hazards) + len(p.Claims) + len(p.Waivers) + len(p.Approvals) + len(p.Approvers) + len(p.Runners)
	w := workload{policy: p, runs: runs, signoffs: float64(signoffs), decisions: map[string]float64{}, links: map[string]float64{}}
	for _, count := range []struct {
		what  string
		limit float64
		of    func() float64
	}{
		{"blocks in the policy", MaxBlocks, func() float64 { return float64(blocks) }},
		{"runs", MaxRuns, func() float64 { return float64(len(runs)) }},
		{"comparisons of blocks with runs", maxComparisons, w.compareWithRuns},
		{"decisions", MaxDecisions, func() float64 { return w.countDecisions(checked) }},
		{"judges in a chain", maxJudgeChain, w.followJudges},
		{"links between decisions and the blocks that name them", maxLinks, w.countLinks},
		{"comparisons of blocks with decisions", maxComparisons, w.compareWithDecisions},
	} {
		if count.of() > count.limit {
			return fmt.Errorf("there are more %s than the limit of %.0f; split the pipeline", count.what, count.limit)
		}
	}
	return nil
}

// A workload adds up the work of judging. Each sum relies on those before it being within their limits.
type workload struct {
	policy   *Policy
	runs     []*Run
	signoffs float64
	// These are by block. Sums are floats, which cannot overflow.
	decisions map[string]float64
	links     map[string]float64 // of one mention of the block
	behind    map[string]float64 // the links of its judges, their judges and so on
	copied    float64            // the links of notes that decisions copy from runs
}

// weight gives the links that a note takes, as it has its own copy of some texts.
func weight(texts ...string) float64 {
	size := 0
	for _, text := range texts {
		size += len(text)
	}
	return float64(1 + size/bytesPerLink)
}

func (w *workload) compareWithRuns() float64 {
	perRun, perProof, proofs := len(w.policy.Importers), 0, 0
	for _, block := range w.policy.Checkers {
		perRun += len(block.Input) + len(block.Also) + 1
	}
	for _, block := range w.policy.Importers {
		perRun += len(block.Input)
	}
	for _, claim := range w.policy.Claims {
		perRun += len(claim.Importers) + 1
		perProof += len(claim.Importers) + len(claim.Properties)
	}
	for _, run := range w.runs {
		proofs += len(run.Proofs)
	}
	return float64(perRun)*float64(len(w.runs)) + float64(perProof)*float64(proofs)
}

// countDecisions counts those that a block gave, or those that it must give if they are more.
func (w *workload) countDecisions(checked []Decision) (total float64) {
	byID := make(map[string]*Run, len(w.runs))
	for _, run := range w.runs {
		byID[run.ID] = run
	}
	for _, d := range checked {
		w.decisions[d.Block]++
		w.links[d.Block] += weight(d.Block, d.Run, d.Slice) + float64(len(d.Also))
		for _, id := range d.Reads() {
			if run := byID[id]; run != nil {
				w.copied += float64(len(run.Incomplete))
			}
		}
	}
	for _, run := range w.runs {
		w.links["importer."+run.Importer] += weight(run.Importer, run.ID)
		for _, id := range run.InputIDs() {
			if input := byID[id]; input != nil {
				w.copied += float64(1 + len(input.Incomplete) + len(input.Failures) + len(input.Notes) + len(run.Derived.Metrics))
			}
		}
	}
	for _, block := range w.policy.Checkers {
		address, links := block.Address(), 0.0
		targets, problem := block.Targets(w.runs)
		if problem != nil {
			links = weight(address, problem.String())
		}
		for _, run := range targets {
			links += weight(address, run.ID)
		}
		w.decisions[address], w.links[address] = max(w.decisions[address], float64(len(targets)), 1), max(w.links[address], links)
		if total += w.decisions[address]; total > MaxDecisions {
			break
		}
	}
	return total
}

// followJudges returns the length of the longest chain, and stops past the limit, as on a cycle.
func (w *workload) followJudges() float64 {
	judges := map[string][]string{}
	for _, block := range w.policy.Checkers {
		judges[block.Address()] = block.Judges
	}
	w.behind = map[string]float64{}
	lengths, longest := map[string]int{}, 0
	var follow func(block string) int
	follow = func(block string) int {
		if length, seen := lengths[block]; seen {
			return length
		}
		lengths[block] = maxJudgeChain
		length := 0
		for _, judge := range judges[block] {
			length = max(length, 1+follow(judge))
			w.behind[block] += w.links[judge] + w.behind[judge]
		}
		lengths[block] = length
		return length
	}
	for block := range judges {
		longest = max(longest, follow(block))
	}
	return float64(longest)
}

func (w *workload) linksOf(blocks []string) (links float64) {
	for _, block := range blocks {
		links += max(w.links[block], 1)
	}
	return links
}

func (w *workload) countLinks() float64 {
	p, links := w.policy, w.copied
	for _, block := range p.Checkers {
		links += w.links[block.Address()]
	}
	for _, hazard := range p.Hazards {
		links += w.linksOf(hazard.MeasuredBy)
	}
	for _, claim := range p.Claims {
		links += w.linksOf(claim.Checkers) + float64(len(claim.Hazards)+len(claim.Claims))
		for _, run := range w.runs {
			if slices.Contains(claim.Importers, run.Importer) {
				links += weight(run.ID)
				for _, proof := range run.Proofs {
					if claim.Reads(run, proof) {
						links += weight(proof.Property, proof.Model)
					}
				}
			}
		}
	}
	for _, waiver := range p.Waivers {
		links += w.linksOf(waiver.Blocks) * weight(waiver.Name, waiver.Reason)
	}
	for _, approval := range p.Approvals {
		links += w.linksOf(approval.Checkers) * weight(approval.Name, List(approval.By))
		if approval.Policy {
			links += w.signoffs
		}
	}
	return links
}

func (w *workload) compareWithDecisions() (comparisons float64) {
	const perJudge = 20 // each is looked up again for every link in its chain
	for _, block := range w.policy.Checkers {
		address := block.Address()
		comparisons += w.links[address] * float64(len(block.Also)+perJudge*len(block.Judges))
	}
	for _, waiver := range w.policy.Waivers {
		comparisons += w.linksOf(waiver.Blocks) * float64(len(waiver.Only))
	}
	for _, approval := range w.policy.Approvals {
		comparisons += w.signoffs * float64(len(approval.By))
		for _, block := range approval.Checkers {
			comparisons += w.decisions[block] * (float64(len(approval.By)) + perJudge*w.behind[block])
		}
	}
	return comparisons
}
