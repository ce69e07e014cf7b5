package scorefile

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/evpipe/evpipe/core/ingest/table"
)

// keyOf returns a hash of all that tells a row from others: its case, and the
// first of its labels. Its last bit says whether the row names an attempt.
func (r *reading) keyOf(id string, labels []string) uint64 {
	key := hashOf(id, labels[:len(r.keyed)])
	if r.attempt != none && labels[len(r.keyed)-1] != "" {
		return key | 1
	}
	return key &^ 1
}

func hashOf(id string, labels []string) uint64 {
	key := xxhash.Sum64String(id)
	for _, label := range labels {
		key = mix(key, label)
	}
	return key
}

func mix(key uint64, text string) uint64 {
	return bits.RotateLeft64(key, 23)*0x9e3779b97f4a7c15 ^ xxhash.Sum64String(text)
}

// A keySet gathers hashes in buckets small enough to be searched in cache.
type keySet struct {
	buckets [256][][]uint64 // each is a list of pages
}

func (s *keySet) add(keys []uint64) {
	const firstPage, largestPage = 8, 1024
	for _, key := range keys {
		pages := &s.buckets[key>>56]
		last := len(*pages) - 1
		if last < 0 || len((*pages)[last]) == cap((*pages)[last]) {
			last++
			*pages = append(*pages, make([]uint64, 0, min(firstPage<<min(last, 16), largestPage)))
		}
		(*pages)[last] = append((*pages)[last], key)
	}
}

// repeated counts the keys that came before, and returns some of each last bit.
func (s *keySet) repeated() (count int, some map[uint64]bool) {
	const most = 1024
	var taken [2]int
	some = map[uint64]bool{}
	var slots []uint64
	for _, pages := range s.buckets {
		size := 0
		for _, page := range pages {
			size += len(page)
		}
		mask := uint64(1)<<bits.Len(uint(2*size)) - 1
		slots = append(slots[:0], make([]uint64, mask+1)...)
		for _, page := range pages {
			for _, key := range page {
				at := key >> 1 & mask
				for slots[at] != 0 && slots[at] != key {
					at = (at + 1) & mask
				}
				if slots[at] == key {
					if count++; taken[key&1] < most && !some[key] {
						some[key] = true
						taken[key&1]++
					}
				}
				slots[at] = key
			}
		}
	}
	return count, some
}

// A duplicate is a row whose key another row has too.
type duplicate struct {
	number  int
	key     string // the cells behind the hash, as hashes can collide
	attempt bool
	spare   []uint64 // hashes of the spare cells, and then of the input
	prose   []bool   // whether each spare cell is a sentence
	clock   int      // the first spare column that gives a time
	when    float64
}

// checkRepeats returns how many rows repeat a case with no attempt to tell them
// apart. It refuses rows that are doubled, or that seem to be no repeats.
func (r *reading) checkRepeats() (int, error) {
	count, some := r.keys.repeated()
	if r.keys = (keySet{}); count == 0 {
		return 0, nil
	}
	if r.attempt == none && !r.guessed && r.headers == 0 && len(r.spare) == 0 && (r.id == none || r.input == none) {
		return count, nil
	}
	const most = 64 // different rows of one key
	groups := map[string][]duplicate{}
	err := table.Map(r.table, func(rows *table.Rows) ([]duplicate, error) { return r.duplicates(rows, some), nil }, func(duplicates []duplicate) error {
		for _, t := range duplicates {
			earlier := groups[t.key]
			if len(earlier) > 0 {
				if err := r.checkDuplicate(earlier[0], t); err != nil {
					return fmt.Errorf("%s: %w", r.table.Place(t.number), err)
				}
			}
			if len(earlier) < most && !slices.ContainsFunc(earlier, func(e duplicate) bool { return slices.Equal(e.spare, t.spare) }) {
				groups[t.key] = append(groups[t.key], t)
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return count, cmp.Or(r.checkSpare(groups), r.checkPauses(groups))
}

func (r *reading) duplicates(rows *table.Rows, keys map[uint64]bool) (duplicates []duplicate) {
	b := newBatch(0)
	defer batches.Put(b)
	for rows.Next() {
		if skip, _ := r.screen(rows); skip || r.mapping.skip[rows.Number] {
			continue
		}
		id := r.caseOf(b, rows)
		b.labels = appendLabels(b.labels[:0], rows, r.keyed)
		if !keys[r.keyOf(id, b.labels)] {
			continue
		}
		t := duplicate{number: rows.Number, clock: none, attempt: r.attempt != none && rows.Text(r.attempt) != ""}
		t.key = id + "\x00" + strings.Join(b.labels, "\x00")
		for _, column := range r.spare {
			cell := rows.Text(column)
			t.spare, t.prose = append(t.spare, xxhash.Sum64String(cell)), append(t.prose, isSentence(cell[:min(len(cell), 200)]))
			if t.clock == none {
				if when, ok := parseTime(rows.Columns[column], cell); ok {
					t.clock, t.when = column, when
				}
			}
		}
		if r.input != none {
			t.spare = append(t.spare, xxhash.Sum64String(b.digests[len(b.digests)-1]))
		}
		duplicates = append(duplicates, t)
	}
	return duplicates
}

func (r *reading) checkDuplicate(earlier, t duplicate) error {
	place, naming := r.table.Place(earlier.number), r.table.Columns[r.naming]
	switch {
	case t.attempt:
		return fmt.Errorf("%s has the same case, metric and attempt; remove one, or name the column that tells them apart in system_column or suite_column", place)
	case r.guessed:
		return fmt.Errorf("%s has the same %q, so that column may not name the case; name the one that does in case", place, naming)
	case r.input != none && earlier.spare[len(r.spare)] != t.spare[len(r.spare)]:
		return fmt.Errorf("%s has the same %q but another %q, so this is not another attempt; name the second column in case, system_column or ignore", place, naming, r.table.Columns[r.input])
	case r.headers > 0:
		return errors.New(place + " has the same case, and the header is repeated, as if files were joined; list the files in path, or add a column named system or attempt")
	}
	return nil
}

// checkSpare refuses to pool rows that some column of few values tells apart,
// as the name of a system or a metric would.
func (r *reading) checkSpare(groups map[string][]duplicate) error {
	for i, column := range r.spare {
		name := r.table.Columns[column]
		if isAmong(name, outputNames, proseNames, givenNames, rowNumberNames) || rowIndex().MatchString(name) {
			continue
		}
		values, largest, varies, perCase, prose := map[uint64]bool{}, 0, 0, 0, true
		for _, group := range groups {
			own := map[uint64]bool{}
			for _, t := range group {
				values[t.spare[i]], own[t.spare[i]], prose = true, true, prose && t.prose[i]
			}
			if largest, perCase = max(largest, len(group)), perCase+len(own); len(own) > 1 {
				varies++
			}
		}
		// A name recurs from case to case. One case alone cannot show that, and in a larger table is a question that comes
		// twice.
		recurs := len(values) < perCase || len(groups) == 1 && !prose && (2*largest > r.rows || isAmong(name, runNames))
		if recurs && 2*varies > len(groups) && (len(values) <= 2*largest || isAmong(name, runNames)) {
			return fmt.Errorf("cases come more than once, and column %q tells their rows apart; name it in attempt if they are repeats, "+
				"or else in system_column, suite_column or metric, or list it in ignore", name)
		}
	}
	return nil
}
