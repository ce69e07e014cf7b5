package stats

import (
	"bytes"
	"crypto/sha256"
	"slices"
)

// Votes counts the labels that several raters gave one item.
type Votes struct{ Passes, Fails, Ties, Missing int }

// Raters returns how many labels there should be.
func (v Votes) Raters() int { return v.given() + v.Missing }

func (v Votes) given() int { return v.Passes + v.Fails + v.Ties }

// alike counts the pairs of one label from each item that are the same.
func (v Votes) alike(other Votes) int {
	return v.Passes*other.Passes + v.Fails*other.Fails + v.Ties*other.Ties
}

// Agreement returns the share of an item's pairs of raters that agree. A pair with a missing label is missing.
// The item must have two raters or more.
func (v Votes) Agreement() Case {
	all, known := float64(v.Raters()*(v.Raters()-1)), float64(v.given()*(v.given()-1))
	if known == 0 {
		return Range{0, 1}.Missing()
	}
	agree := float64(v.alike(v) - v.given())
	return Case{Scored: true, Value: agree / known, Least: agree / all, Most: (agree + all - known) / all}
}

// disagreement returns the least and the most share of the pairs of labels across two items that differ.
func (v Votes) disagreement(other Votes) (least, most float64) {
	all := float64(v.Raters() * other.Raters())
	return float64(v.given()*other.given()-v.alike(other)) / all, 1 - float64(v.alike(other))/all
}

// A Rated is an item that has two raters or more.
type Rated struct {
	ID string
	// Cluster is a number that dependent items share, or 0.
	Cluster uint32
	Votes
}

// Kappa estimates Fleiss's kappa, which is 1 less the ratio of the disagreement within items to that between them.
// The interval pairs the items in the order of their ids' hashes, and takes one item of each cluster. At an alpha
// of 0 it spans only what is missing. If all labels are the same there is no kappa, and the error is [ErrEmpty].
func Kappa(items []Rated, alpha float64) (e Estimate, err error) {
	items = inHashOrder(items)
	if e.Summary, err = observedKappa(items); err != nil || alpha == 0 {
		e.Lower, e.Upper = e.Least, e.Most
		return e, err
	}
	if err := checkAlpha(alpha); err != nil {
		return e, err
	}
	seen := map[uint32]bool{}
	items = slices.DeleteFunc(items, func(item Rated) bool {
		again := item.Cluster != 0 && seen[item.Cluster]
		seen[item.Cluster] = true
		return again
	})
	e.Lower, e.Upper = -1, 1
	if len(items) < 2 {
		return e, nil
	}
	if kappaIsBeyond(items, Floor, 0, alpha) {
		e.Lower, _ = bisect(func(c float64) bool { return kappaIsBeyond(items, Floor, c, alpha) })
	}
	_, e.Upper = bisect(func(c float64) bool { return !kappaIsBeyond(items, Ceiling, c, alpha) })
	return e, nil
}

func inHashOrder(items []Rated) []Rated {
	hashes, order := make([][sha256.Size]byte, len(items)), make([]int, len(items))
	for i, item := range items {
		hashes[i], order[i] = sha256.Sum256([]byte(item.ID)), i
	}
	slices.SortFunc(order, func(a, b int) int { return bytes.Compare(hashes[a][:], hashes[b][:]) })
	sorted := make([]Rated, len(items))
	for i, from := range order {
		sorted[i] = items[from]
	}
	return sorted
}

func observedKappa(items []Rated) (s Summary, err error) {
	var value, least, most Sum
	var all Votes
	for _, item := range items {
		c := item.Agreement()
		least.Add(c.Least)
		most.Add(c.Most)
		all = Votes{all.Passes + item.Passes, all.Fails + item.Fails, all.Ties + item.Ties, all.Missing + item.Missing}
		if !c.Scored {
			s.Missing++
			continue
		}
		if value.Add(c.Value); item.Missing > 0 {
			s.Partial++
		}
	}
	if s.Cases = value.Len(); s.Cases == 0 || all.alike(all) == all.given()*all.given() {
		return Summary{}, ErrEmpty
	}
	given := Votes{all.Passes, all.Fails, all.Ties, 0}
	between, _ := given.disagreement(given)
	leastBetween, mostBetween := all.disagreement(all)
	kappa := func(agreement *Sum, between float64) float64 { return max(1-(1-agreement.Mean())/between, -1) }
	s.Value, s.Least, s.Most = kappa(&value, between), kappa(&least, leastBetween), kappa(&most, mostBetween)
	return s, nil
}

// kappaIsBeyond tests whether kappa is above a floor c, or below a ceiling. It is above c just when 1 - c times the
// disagreement between two items, less that within them, has a mean above 0.
func kappaIsBeyond(items []Rated, side Side, c, alpha float64) bool {
	s := &Sample{r: Range{-1, 1}}
	for i := 0; i+1 < len(items); i += 2 {
		a, b := items[i].Agreement(), items[i+1].Agreement()
		least, most := items[i].disagreement(items[i+1].Votes)
		worst := (1-c)*least - (1 - (a.Least+b.Least)/2)
		if side == Ceiling {
			worst = (1-c)*most - (1 - (a.Most+b.Most)/2)
		}
		s.plain.known.add(s.r, worst)
	}
	var g tail
	return g.at(s.points(side), 0.5) <= alpha
}

// bisect brackets the point of [0, 1] up to which something holds.
func bisect(holds func(float64) bool) (low, high float64) {
	for high = 1; high-low > 1e-11; {
		if middle := (low + high) / 2; holds(middle) {
			low = middle
		} else {
			high = middle
		}
	}
	return low, high
}
