package cases

import (
	"cmp"
	"iter"
	"slices"
)

// orderOf returns the positions of the keys in rising order of key, keeping
// the order of equal ones.
func orderOf(keys []uint32) []uint32 {
	if len(keys) == 0 {
		return nil
	}
	order := make([]uint32, len(keys))
	low := slices.Min(keys)
	span := int(slices.Max(keys)-low) + 1
	if span > 32*len(keys) {
		for i := range order {
			order[i] = uint32(i)
		}
		slices.SortStableFunc(order, func(a, b uint32) int { return cmp.Compare(keys[a], keys[b]) })
		return order
	}
	next := make([]uint32, span+1)
	for _, key := range keys {
		next[key-low+1]++
	}
	for i := range span {
		next[i+1] += next[i]
	}
	for i, key := range keys {
		order[next[key-low]] = uint32(i)
		next[key-low]++
	}
	return order
}

// groups yields each distinct key with the positions that hold it, given their orderOf.
func groups(keys, order []uint32) iter.Seq2[uint32, []uint32] {
	return func(yield func(uint32, []uint32) bool) {
		for rest := order; len(rest) > 0; {
			key, n := keys[rest[0]], 1
			for n < len(rest) && keys[rest[n]] == key {
				n++
			}
			if !yield(key, rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// pick returns some rows of a column. A nil column stays nil.
func pick[T any](column []T, rows []uint32) []T {
	if column == nil {
		return nil
	}
	picked := make([]T, len(rows))
	for i, row := range rows {
		picked[i] = column[row]
	}
	return picked
}

// pad lengthens a column with zeros.
func pad[T any](column []T, rows int) []T { return append(column, make([]T, rows-len(column))...) }

// An Example is a case that is worth showing.
type Example struct {
	ID    string
	Value float64
	// Baseline is the other side's value, in a comparison.
	Baseline float64

	rank float64
}

// KeepAll, as a number of examples to keep, keeps every one and leaves them in no order.
const KeepAll = -1

// Examples counts cases of some kind, and keeps the most telling.
type Examples struct {
	Count int
	// First holds the most telling ones in order. Ties go by id, so the order of the rows plays no part.
	First []Example
}

// Add counts a case, and keeps it if it is among the few with the first ids.
func (e *Examples) Add(c Case, keep int) { e.add(c, Example{}, keep) }

// add counts a case, and keeps its example if it is among the few of lowest
// rank. It looks up the id only if that could matter.
func (e *Examples) add(c Case, x Example, keep int) {
	e.Count++
	if keep == 0 || len(e.First) == keep && x.rank > e.First[keep-1].rank {
		return
	}
	if x.ID = c.ID(); keep == KeepAll {
		e.First = append(e.First, x)
		return
	}
	compare := func(a, b Example) int {
		if a.rank != b.rank {
			return cmp.Compare(a.rank, b.rank)
		}
		return cmp.Or(cmp.Compare(len(a.ID), len(b.ID)), cmp.Compare(a.ID, b.ID))
	}
	if len(e.First) == keep {
		if compare(x, e.First[keep-1]) >= 0 {
			return
		}
		e.First = e.First[:keep-1]
	}
	at, _ := slices.BinarySearchFunc(e.First, x, compare)
	e.First = slices.Insert(e.First, at, x)
}
