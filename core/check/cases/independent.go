package cases

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mathext"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

const (
	// Rounds that repeat others are taken for copies if real calls would give so many less often than copiesChance.
	copiesChance = 0.01
	// replayChance is the same for rounds that repeat the other side's. It is lower, as those block a pass.
	replayChance = 0.001
	// shockChance is how often a sound round may be taken for an outage, in each direction.
	shockChance = 0.0001
)

// FindCopies marks the rounds that look replayed from a cache, and counts them with those of cached parts and
// duplicates. Such a round has every score of an earlier one, and no timing that differs. Real calls on a small suite
// do that too, and leaving those out would shift the mean, so repeats that the suite's noise explains are kept.
func (p *Pool) FindCopies(deterministic bool) (copies int) {
	p.markDuplicates()
	var repeats []*round
	var counted []round
	alike := map[string][]round{}
	for i := range p.rounds {
		r := &p.rounds[i]
		if r.isCopy {
			copies++
		} else if key, scored := r.key(); scored {
			if slices.ContainsFunc(alike[key], func(earlier round) bool { return r.timingsChanged(earlier) == 0 }) {
				repeats = append(repeats, r)
			} else {
				alike[key] = append(alike[key], *r)
			}
			counted = append(counted, *r)
		}
	}
	switch timed := slices.ContainsFunc(counted, func(r round) bool { return 2*r.timingsChanged(counted[0]) > len(r.rows) }); {
	case len(repeats) == 0, len(alike) == 1 && deterministic:
		return copies
	case len(alike) > 1 && !timed:
		chance := mathext.RegIncBeta(float64(len(repeats)), float64(len(counted)-len(repeats)), chanceOfRepeat(counted, alike))
		if model.Round(chance) > copiesChance {
			return copies
		}
	}
	for _, r := range repeats {
		r.isCopy = true
	}
	return copies + len(repeats)
}

// Frozen counts the cases that have one score and one time in every round, as when a cache covers only a part of
// the suite. It is 0 if they are few, or if the times of the other cases repeat often enough to explain them.
func (p *Pool) Frozen() int {
	const fewestDigits, leastShare = 3, 0.05
	rounds := withoutCopies(p.rounds)
	if len(rounds) < 2 {
		return 0
	}
	frozen, pairs, repeats, times := 0, 0, 0, map[float64]bool{}
	for i := range p.numbers {
		timed, same := 0, 0
		for j, r := range rounds[1:] {
			if change := r.at(r.timings, i) - rounds[j].at(rounds[j].timings, i); !math.IsNaN(change) {
				if timed++; change == 0 && r.bits(i) == rounds[j].bits(i) {
					same++
				}
			}
		}
		// A short or a round time may be a fast path's or a timeout's.
		time := rounds[0].at(rounds[0].timings, i)
		if same == len(rounds)-1 && significantDigits(time) >= fewestDigits {
			frozen, times[time] = frozen+1, true
		} else {
			pairs, repeats = pairs+timed, repeats+same
		}
	}
	if len(times) < 2 || float64(frozen) < leastShare*float64(len(p.numbers)) {
		return 0
	}
	each := math.Pow(float64(repeats+1)/float64(pairs+2), float64(len(rounds)-1))
	if model.Round(mathext.RegIncBeta(float64(len(times)), float64(len(p.numbers)-len(times)+1), each)) > replayChance {
		return 0
	}
	return frozen
}

func significantDigits(x float64) int {
	digits, _, _ := strings.Cut(strconv.FormatFloat(model.Round(math.Abs(x)), 'e', -1, 64), "e")
	return len(strings.Replace(digits, ".", "", 1))
}

// markDuplicates marks the rounds of each part that repeats one of its Duplicates, round for round.
func (p *Pool) markDuplicates() {
	roundsOf := func(part int) []round { return p.rounds[p.ends[part]:p.ends[part+1]] }
	repeats := func(earlier, later round) bool {
		for i := range earlier.rows {
			if earlier.bits(i) != later.bits(i) {
				return false
			}
		}
		return !earlier.isCopy && later.timingsChanged(earlier) == 0
	}
	for i, part := range p.parts {
		if own := roundsOf(i); slices.ContainsFunc(part.Duplicates, func(duplicate int) bool { return slices.EqualFunc(roundsOf(duplicate), own, repeats) }) {
			for j := range own {
				own[j].isCopy = true
			}
		}
	}
}

// key returns a text that rounds share if they have the same scores.
func (r round) key() (key string, scored bool) {
	text := make([]byte, 0, 8*len(r.rows))
	for i := range r.rows {
		scored = scored || !model.IsMissing(r.at(r.of.values, i))
		text = binary.LittleEndian.AppendUint64(text, r.bits(i))
	}
	return string(text), scored
}

// bits returns a case's score in a form in which missing ones are equal.
func (r round) bits(i int) uint64 {
	if value := r.at(r.of.values, i); !model.IsMissing(value) {
		return math.Float64bits(value)
	}
	return math.MaxUint64
}

// timingsChanged counts the cases that both rounds timed, and differently.
func (r round) timingsChanged(other round) (n int) {
	for i := range r.rows {
		if math.Abs(r.at(r.timings, i)-other.at(other.timings, i)) > 0 {
			n++
		}
	}
	return n
}

// chanceOfRepeat returns the chance that a new round is one of those seen, if each case draws from its own scores.
func chanceOfRepeat(rounds []round, alike map[string][]round) float64 {
	counts := map[uint64]float64{}
	var seen []round
	for _, group := range alike {
		seen = append(seen, group[0])
	}
	logs := make([]stats.Sum, len(seen))
	cases := len(rounds[0].rows)
	for i := range cases {
		clear(counts)
		for _, r := range rounds {
			counts[r.bits(i)]++
		}
		for j, r := range seen {
			logs[j].Add(math.Log(counts[r.bits(i)] / float64(len(rounds))))
		}
	}
	var total stats.Sum
	for j := range logs {
		total.Add(math.Exp(logs[j].Mean() * float64(cases)))
	}
	return min(total.Mean()*float64(len(seen)), 1)
}

// Replays counts the rounds that are another pool's over again, as when a file was copied or a cache serves both. It
// is 0 if separate calls could well be so alike, as those of a system that never varies are.
func (p *Pool) Replays(other *Pool) int {
	ours, theirs := p.roundsOnCasesOf(other), other.roundsOnCasesOf(p)
	alike := map[string][]round{}
	for _, r := range theirs {
		if key, scored := r.key(); scored {
			alike[key] = append(alike[key], r)
		}
	}
	// Rounds of ours that are alike count as one sign, since cases that slip together make such rounds likelier.
	repeats, inStep, kinds, repeated := 0, 0, map[string]bool{}, map[string]bool{}
	for i, r := range ours {
		key, _ := r.key()
		if kinds[key] = true; !slices.ContainsFunc(alike[key], func(earlier round) bool { return r.timingsChanged(earlier) == 0 }) {
			continue
		}
		repeated[key] = true
		if repeats++; inStep == i && i < len(theirs) && r.timingsChanged(theirs[i]) == 0 {
			if theirKey, _ := theirs[i].key(); key == theirKey {
				inStep++
			}
		}
	}
	if repeats == 0 {
		return 0
	}
	anywhere := mathext.RegIncBeta(float64(len(repeated)), float64(len(kinds)-len(repeated)+1), chanceOfRepeat(slices.Concat(ours, theirs), alike))
	if model.Round(anywhere) > replayChance && model.Round(chanceOfOrder(ours[:inStep])) > replayChance {
		return 0
	}
	return repeats
}

// roundsOnCasesOf returns the rounds that count, cut down to the cases that another pool has too.
func (p *Pool) roundsOnCasesOf(other *Pool) []round {
	var shared []uint32
	for i, number := range p.numbers {
		if _, found := slices.BinarySearch(other.numbers, number); found {
			shared = append(shared, uint32(i))
		}
	}
	rounds := withoutCopies(p.rounds)
	for i := range rounds {
		rounds[i].rows = pick(rounds[i].rows, shared)
	}
	return rounds
}

// chanceOfOrder returns the chance that each case's attempts, if shuffled, would come in just the order that they have.
func chanceOfOrder(rounds []round) float64 {
	if len(rounds) == 0 {
		return 1
	}
	chance, counts := 1.0, map[[2]uint64]float64{}
	for i := range rounds[0].rows {
		clear(counts)
		for place, r := range rounds {
			attempt := [2]uint64{r.bits(i)}
			if timing := r.at(r.timings, i); !model.IsMissing(timing) {
				attempt[1] = math.Float64bits(timing)
			}
			counts[attempt]++
			chance *= counts[attempt] / float64(place+1)
		}
	}
	return chance
}

// Shock returns the first round of a pool's metric, from 1, whose scores rose or fell from each case's last by more
// than chance explains, as when an outage is scored 0. It returns 0 if there is none.
func (m *Metric) Shock(weighting Weighting) (int, error) {
	from := source{count: m.Len()}
	if weighting != Unclustered {
		var err error
		if from.clusters, err = m.clusterOfEach(); err != nil {
			return 0, err
		}
	}
	units, last := from.units(), slices.Repeat([]float64{model.Missing()}, m.Len())
	for place := range len(m.values) / m.Len() {
		flips := stats.NewSignFlips(max(m.Max, -m.Min))
		var sum, squares float64
		for _, members := range units {
			var change float64
			for _, i := range members {
				if value := (Case{m, int(i)}).Values()[place]; !model.IsMissing(value) {
					if !model.IsMissing(last[i]) {
						change += value - last[i]
					}
					last[i] = value
				}
			}
			flips.Add(change)
			sum, squares = sum+change, squares+change*change
		}
		// The exact test is slow, and within two standard errors it is far from shockChance.
		if sum*sum > 4*squares && model.Round(min(flips.Lower(), flips.Higher())) <= shockChance {
			return place + 1, nil
		}
	}
	return 0, nil
}
