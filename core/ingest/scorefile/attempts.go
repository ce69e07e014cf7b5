package scorefile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/evpipe/evpipe/core/ingest/table"
	"github.com/evpipe/evpipe/core/model"
)

var noteCached = model.Define("table.cached",
	`left out as cached copies of another attempt: {rows}; set ignore = ["{column}"] if they are repeats`, "rows", "column")

var noteFromCache = model.Define("table.some.cached",
	`the column "{column}" marks {rows} as answered from a cache, so they are not fresh; if they are, set ignore = ["{column}"]`, "column", "rows")

// allKeysUpTo is the size of table up to which a keySample has every row.
const allKeysUpTo = 1 << 15

// A keySample tells how often rows share a key, in little memory. Of a large
// table it has all the rows of some cases. A key's last bit marks those.
type keySample []uint64

// sampled returns the last bit for the keys of a case, and whether a row of it is wanted.
func sampled(id string, row int) (bit uint64, wanted bool) {
	if xxhash.Sum64String(id)&15 == 0 {
		return 1, true
	}
	return 0, row <= allKeysUpTo
}

// A spread says how many rows share each key.
type spread struct{ keys, rows, fewest, most int }

func (s keySample) spread(lastRow int) (sp spread) {
	if lastRow > allKeysUpTo {
		s = slices.DeleteFunc(slices.Clone(s), func(key uint64) bool { return key&1 == 0 })
	}
	slices.Sort(s)
	for sp.rows, sp.fewest = len(s), len(s); len(s) > 0; sp.keys++ {
		n := 1
		for n < len(s) && s[n] == s[0] {
			n++
		}
		sp.fewest, sp.most, s = min(sp.fewest, n), max(sp.most, n), s[n:]
	}
	return sp
}

// A census samples what tells a table's rows apart.
type census struct {
	cases, inputs, attempts keySample
	lastRow                 int
}

func (c *census) merge(later *census) {
	c.cases, c.inputs = append(c.cases, later.cases...), append(c.inputs, later.inputs...)
	c.attempts, c.lastRow = append(c.attempts, later.attempts...), max(c.lastRow, later.lastRow)
}

// count adds a row to its batch's census.
func (r *reading) count(b *batch, rows *table.Rows, id string, labels []string) {
	c := &b.census
	c.lastRow = rows.Number
	if bit, wanted := sampled(id, rows.Number); wanted {
		c.cases = append(c.cases, hashOf(id, labels[:r.unrepeated])&^1|bit)
		if r.attempt != none {
			c.attempts = append(c.attempts, xxhash.Sum64String(labels[r.unrepeated])&^1|bit)
		}
	}
	if r.input == none {
		return
	}
	input := b.digests[len(b.digests)-1]
	if bit, wanted := sampled(input, rows.Number); wanted && input != "" {
		key := hashOf(input, labels[:r.unrepeated])
		for _, column := range r.given {
			key = mix(key, rows.Raw(column))
		}
		c.inputs = append(c.inputs, key&^1|bit)
	}
}

// idsNumberRows reports whether each row has an id of its own, though the table shows that cases recur.
func (r *reading) idsNumberRows() bool {
	c := &r.census
	if !r.mayNumberRows || c.cases.spread(c.lastRow).most > 1 {
		return false
	}
	if r.input == none {
		attempts := c.attempts.spread(c.lastRow)
		return attempts.keys > 1 && attempts.fewest > 1 && attempts.fewest == attempts.most
	}
	// A suite may have a question twice by accident, and one input for all rows is a template.
	inputs := c.inputs.spread(c.lastRow)
	return inputs.most > 1 && 10*(inputs.rows-inputs.keys) >= inputs.rows && (inputs.keys > 1 || r.attempt != none)
}

// A try is one row of a case.
type try struct {
	row    int
	cached bool
	values []float64
}

// cachedCopies reads the table again for the rows that only repeat another attempt's answer from a cache.
func (r *reading) cachedCopies() (map[int]bool, error) {
	if r.naming == none || r.cached == none || r.tallies.tallies[r.cached].ones == 0 {
		return nil, nil
	}
	byCase := map[string][]try{}
	err := table.Map(r.table, r.parse, func(b *batch) error {
		defer batches.Put(b)
		for row, id := range b.ids {
			key := id + "\x00" + strings.Join(b.labels[row*len(r.labels):][:r.unrepeated], "\x00")
			t := b.tries[row]
			t.values = slices.Clone(b.values[row*len(r.values):][:len(r.values)])
			byCase[key] = append(byCase[key], t)
		}
		return nil
	})
	copies := map[int]bool{}
	for _, tries := range byCase {
		for i, t := range tries {
			if r.isCopy(tries, i) {
				copies[t.row] = true
			}
		}
	}
	return copies, err
}

// isCopy reports whether a try came from a cache, and has the scores of one that is kept.
func (r *reading) isCopy(tries []try, i int) bool {
	if !tries[i].cached {
		return false
	}
	for j, other := range tries {
		same := j < i || !other.cached
		for v, value := range other.values {
			same = same && (cmp.Compare(value, tries[i].values[v]) == 0 || r.metric == none && r.metrics[v].Unit != "")
		}
		if same {
			return true
		}
	}
	return false
}
