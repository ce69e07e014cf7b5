package judge

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

// tooUnlikely is how often each test of the pick refuses a random one.
const tooUnlikely = 0.001

var (
	notAtRandom = check.Define("judge.not_at_random", "the labels were not picked at random, so they do not stand for the run: they are on {picked} of the {size} {group}, and on {others} of the other {rest}. Label a random sample", "picked", "size", "group", "others", "rest")
	oneStretch  = check.Define("judge.picked_by_position", "the labels were not picked at random, so they do not stand for the run: in the order of the {order}, they are on {picked} of {size} {units} in a row, and on {others} of the other {rest}. Label a random sample, or set shuffled = true if that order is itself random", "order", "picked", "size", "units", "others", "rest")
	fewClusters = check.Define("judge.picked_by_cluster", `the labels were picked by cluster, and reach {picked} of {clusters}: label a random sample of cases, or take out clusters = "ignore"`, "picked", "clusters")
)

// A unit is what may have been picked for labelling: a case, or the cases of a cluster.
type unit struct {
	// first is the case, or the cluster's one with the first id.
	first             cases.Case
	sum               float64 // of the judge's scores
	passes            int32
	row               int32
	size, clusterSize int32 // how many cases it has, and its cluster
	picked            bool
}

// A split is a group of units, and all the units.
type split struct{ group, all stats.Pick }

func (s split) note(group string) *model.Note {
	return new(notAtRandom.With(s.group.Picked, s.group.Of, group, s.all.Picked-s.group.Picked, s.all.Of-s.group.Of))
}

func count(p *stats.Pick, picked bool) {
	if p.Of++; picked {
		p.Picked++
	}
}

// unrandom returns what shows that the labelled cases are no random pick, if anything does. It looks only at cases
// with a verdict: an error may have wiped out a label, and the corrected rate allows for that.
func (t *trial) unrandom() *model.Note {
	units, ids := make([]unit, 0, t.pairs.Candidate.Len()), make([]string, 0, t.pairs.Candidate.Len())
	for judged, labelled := range t.pairs.All() {
		// The first attempt stands for the case, since it does not depend on the pick.
		if first := t.judge.firstVerdict(judged); first != unknown {
			_, people := t.verdicts(judged, labelled)
			u := unit{first: judged, row: int32(len(units)), picked: people != unasked, size: 1, sum: math.Inf(-1)}
			u.passes = int32(first.asCase(passed).Value)
			for _, score := range scoresAt(judged, firstAttempt(judged, false)) {
				if !model.IsMissing(score) {
					u.sum = max(u.sum, score)
				}
			}
			units, ids = append(units, u), append(ids, judged.ID())
		}
	}
	// Every list of units from here on is in this order.
	slices.SortFunc(units, func(a, b unit) int {
		return cmp.Or(cmp.Compare(len(ids[a.row]), len(ids[b.row])), strings.Compare(ids[a.row], ids[b.row]))
	})
	if !t.pairs.Candidate.NamesCluster() {
		return t.uneven(units, "cases")
	}

	var all stats.Pick
	var clusters []unit
	var picks []stats.Pick
	places, placeOf := map[uint32]int{}, make([]int, len(units))
	for i, u := range units {
		place, seen := places[u.first.Cluster()]
		if !seen || u.first.Cluster() == 0 {
			place, places[u.first.Cluster()] = len(clusters), len(clusters)
			clusters, picks = append(clusters, unit{first: u.first, row: u.row}), append(picks, stats.Pick{})
		}
		c := &clusters[place]
		c.picked, c.passes, c.sum, c.size, c.row = c.picked || u.picked, c.passes+u.passes, c.sum+u.sum, c.size+1, min(c.row, u.row)
		c.clusterSize, placeOf[i] = c.size, place
		count(&all, u.picked)
		count(&picks[place], u.picked)
	}
	var inPicked []unit
	for i := range units {
		if units[i].clusterSize = clusters[placeOf[i]].size; clusters[placeOf[i]].picked {
			inPicked = append(inPicked, units[i])
		}
	}
	reached := slices.DeleteFunc(slices.Clone(picks), func(p stats.Pick) bool { return p.Picked == 0 })
	_, crowded := leastLikely(all, picks)
	byCluster := crowded != nil || all.ChanceOfSoFew(picks) < tooUnlikely
	switch {
	case byCluster && t.Clusters == "ignore":
		return new(fewClusters.With(len(reached), model.Count(len(clusters), "cluster")))
	case t.Clusters == "ignore" || !byCluster && len(inPicked) > all.Picked:
		return t.uneven(units, "cases")
	}
	// An interval that counts clusters allows a random pick of clusters, and then of their cases.
	if _, s := leastLikely(stats.Pick{Picked: all.Picked, Of: len(inPicked)}, reached); s != nil {
		return s.note("cases of one cluster")
	}
	if len(inPicked) > all.Picked {
		if note := t.uneven(inPicked, "cases"); note != nil {
			return note
		}
	}
	return t.uneven(clusters, "clusters")
}

// uneven tests whether the pick of some units goes with anything that the file shows of them.
func (t *trial) uneven(units []unit, what string) *model.Note {
	if !slices.ContainsFunc(units, func(u unit) bool { return !u.picked }) {
		return nil
	}
	if s := inOrder(units, func(_ int, u unit) float64 { return float64(u.passes) / float64(u.size) }); s != nil {
		if what == "cases" {
			return s.note("cases that the judge failed")
		}
		return s.note("clusters that the judge passes alike")
	}
	if t.PassAt != nil {
		if s := inOrder(units, func(_ int, u unit) float64 { return model.Round(u.sum / float64(u.size)) }); s != nil {
			return s.note(what + " that the judge scored alike")
		}
	}
	if note := t.byTag(units, what); note != nil {
		return note
	}
	if s := inOrder(units, func(_ int, u unit) float64 { return float64(u.clusterSize) }); s != nil {
		return s.note(what + " that are alike in cluster size")
	}
	// The first cases of a shuffled list are a random pick, and a stored pipeline had no way to say so.
	if t.Shuffled || t.revision == 1 {
		return nil
	}
	order, s := "ids", inOrder(units, func(i int, _ unit) float64 { return float64(i) })
	if s == nil {
		order, s = "rows", inOrder(units, func(_ int, u unit) float64 { return float64(u.row) })
	}
	if s == nil {
		return nil
	}
	return new(oneStretch.With(order, s.group.Picked, s.group.Of, what, s.all.Picked-s.group.Picked, s.all.Of-s.group.Of))
}

func (t *trial) byTag(units []unit, what string) *model.Note {
	var all stats.Pick
	var groups []stats.Pick
	var names []string
	for _, u := range units {
		count(&all, u.picked)
	}
	for _, tag := range t.pairs.Candidate.TagNames() {
		values, onUnlabelled := map[string]stats.Pick{}, false
		for _, u := range units {
			value := u.first.Tag(tag)
			p := values[value]
			count(&p, u.picked)
			values[value], onUnlabelled = p, onUnlabelled || value != "" && !u.picked
		}
		// A tag that only labelled cases have came with the labels, as an annotator's name does.
		if onUnlabelled {
			for _, value := range slices.Sorted(maps.Keys(values)) {
				groups, names = append(groups, values[value]), append(names, tag+"="+value)
			}
		}
	}
	if i, s := leastLikely(all, groups); s != nil {
		return s.note(what + " with " + names[i])
	}
	return nil
}

// inOrder sorts units into about ten bands, which keep equal units together,
// and tests the bands up to each point, and each band by itself.
func inOrder(of []unit, key func(place int, u unit) float64) *split {
	const bands = 10
	type keyed struct {
		key    float64
		picked bool
	}
	units, compare := make([]keyed, len(of)), func(a, b keyed) int { return cmp.Compare(a.key, b.key) }
	for i, u := range of {
		units[i] = keyed{key(i, u), u.picked}
	}
	slices.SortFunc(units, compare)
	steps := 0
	for i := 1; i < len(units); i++ {
		if compare(units[i-1], units[i]) != 0 {
			steps++
		}
	}
	twoValues := steps == 1
	var all, band stats.Pick
	var upTo, alone []stats.Pick
	for i, u := range units {
		count(&all, u.picked)
		count(&band, u.picked)
		// A band also ends before a long run of equal units, which would swamp it.
		ahead := min(i+1+len(units)/bands, len(units)-1)
		if i+1 < len(units) && compare(u, units[i+1]) != 0 && (band.Of*bands >= len(units) || twoValues || compare(units[i+1], units[ahead]) == 0) {
			if upTo = append(upTo, all); band != all {
				alone = append(alone, band)
			}
			band = stats.Pick{}
		}
	}
	_, s := leastLikely(all, append(upTo, alone...))
	return s
}

// leastLikely returns the group that a random pick explains least, if that is too unlikely for so many groups.
func leastLikely(all stats.Pick, groups []stats.Pick) (at int, least *split) {
	limit := tooUnlikely / float64(len(groups))
	for i, group := range groups {
		if chance := all.Chance(group); chance < limit {
			// The margin keeps rounding from choosing between two sides of one split.
			at, least, limit = i, &split{group, all}, chance*0.999
		}
	}
	return at, least
}
