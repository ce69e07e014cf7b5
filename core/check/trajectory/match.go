package trajectory

import (
	"cmp"
	"slices"
)

// A call is one that a trace shows.
type call struct {
	tool     string // "" if the event names none
	id       string
	node     string
	hasEnded bool
	args     []byte // nil if they were not recorded
	seq      []byte
	position int // of its event
	reply    int // how many replies of a model came before it
	// lastBeside is the index of the last call that began while this one ran, or its own.
	lastBeside int
}

const unpaired = -1

// A comparison sets one trace's calls against those of its case.
type comparison struct {
	*Rule
	want  *expectation
	calls []call
	// least is the likeness at which two calls count as a pair: same to prove a match, and unknown to prove that
	// there is none.
	least likeness
}

func (c *comparison) likeness(e, a int) likeness {
	expected, actual := &c.want.calls[e], &c.calls[a]
	if actual.tool == "" {
		return unknown
	} else if actual.tool != expected.tool {
		return differs
	}
	way := c.argumentsOf(expected.tool)
	if expected.args == nil || way == ignore {
		return same
	} else if actual.args == nil && (way == exact || len(expected.args) > len("{}")) {
		return unknown
	}
	return c.withheld.compare(expected.args, actual.args, "args", way == partial)
}

// pair finds a maximum matching between a span of the expected calls and the candidates, and returns the actual call
// of each expected one. It takes the candidates in order, and a later one only if the earlier ones do not suffice.
func (c *comparison) pair(span [2]int, candidates []int) (partners []int, pairs int) {
	size := span[1] - span[0]
	partners, visited := slices.Repeat([]int{unpaired}, size), make([]bool, size)
	fitting := map[int][]int{}
	var place func(a int) bool
	place = func(a int) bool {
		if _, isKnown := fitting[a]; !isKnown {
			var fits []int
			for e := range size {
				if c.likeness(span[0]+e, a) < c.least {
					continue
				} else if partners[e] == unpaired {
					partners[e] = a
					return true
				}
				fits = append(fits, e)
			}
			fitting[a] = fits
		}
		for _, e := range fitting[a] {
			if !visited[e] {
				if visited[e] = true; place(partners[e]) {
					partners[e] = a
					return true
				}
			}
		}
		return false
	}
	for _, a := range candidates {
		if pairs == size {
			break
		} else if place(a) {
			pairs++
			clear(visited) // after a failure the marks still hold, as nothing moved
		} else {
			delete(fitting, a)
		}
	}
	return partners, pairs
}

func indexes(from, to int) []int {
	list := make([]int, 0, max(0, to-from))
	for i := from; i < to; i++ {
		list = append(list, i)
	}
	return list
}

func (c *comparison) pairAll() (partners []int, pairs int) {
	return c.pair([2]int{0, len(c.want.calls)}, indexes(0, len(c.calls)))
}

// A divergence is the first place at which a trace leaves its expectation. Either index may be unpaired.
type divergence struct {
	expected, actual int
	cause            cause
}

type cause uint8

const (
	otherCall  cause = iota
	ranBeside        // the call began while one of an earlier step ran
	askedApart       // the calls of one reference message came from several replies
)

// diverges returns nil if the calls match in that way.
func (c *comparison) diverges(match string) *divergence {
	switch match {
	case strict:
		return c.divergesStrictly()
	case inOrder:
		return c.divergesInOrder()
	}
	partners, _ := c.pairAll()
	d := divergence{expected: unpaired, actual: unpaired}
	if match != subset {
		d.expected = slices.Index(partners, unpaired)
	}
	if match != superset {
		d.actual = firstOutside(partners, 0, len(c.calls))
	}
	if d.expected == unpaired && d.actual == unpaired {
		return nil
	}
	return &d
}

// firstOutside returns the first index in a range that is no partner.
func firstOutside(partners []int, from, to int) int {
	for a := from; a < to; a++ {
		if !slices.Contains(partners, a) {
			return a
		}
	}
	return unpaired
}

func (c *comparison) divergesStrictly() *divergence {
	busyUntil := unpaired
	for _, span := range c.want.steps() {
		end := min(span[1], len(c.calls))
		partners, pairs := c.pair(span, indexes(span[0], end))
		if pairs < len(partners) {
			return &divergence{span[0] + slices.Index(partners, unpaired), firstOutside(partners, span[0], end), otherCall}
		}
		if busyUntil >= span[0] {
			return &divergence{span[0] + slices.Index(partners, span[0]), span[0], ranBeside}
		}
		if c.want.fromMessages && c.calls[span[0]].reply != c.calls[end-1].reply {
			return &divergence{span[0] + slices.Index(partners, end-1), end - 1, askedApart}
		}
		busyUntil = c.lastBeside(partners)
	}
	if len(c.calls) > len(c.want.calls) {
		return &divergence{unpaired, len(c.want.calls), otherCall}
	}
	return nil
}

// divergesInOrder gives each step the calls that end first, which leaves the most for the later steps.
func (c *comparison) divergesInOrder() *divergence {
	candidates := indexes(0, len(c.calls))
	slices.SortStableFunc(candidates, func(a, b int) int { return cmp.Compare(c.calls[a].lastBeside, c.calls[b].lastBeside) })
	lastBegun, busyUntil := unpaired, unpaired
	for _, span := range c.want.steps() {
		partners, pairs := c.pair(span, candidates)
		if pairs < len(partners) {
			d := &divergence{span[0] + slices.Index(partners, unpaired), unpaired, otherCall}
			for a := lastBegun + 1; a <= busyUntil; a++ {
				if c.likeness(d.expected, a) >= c.least {
					d.actual, d.cause = a, ranBeside
				}
			}
			return d
		}
		lastBegun, busyUntil = slices.Max(partners), c.lastBeside(partners)
		candidates = slices.DeleteFunc(candidates, func(a int) bool { return a <= busyUntil })
	}
	return nil
}

func (c *comparison) lastBeside(calls []int) (last int) {
	for _, a := range calls {
		last = max(last, c.calls[a].lastBeside)
	}
	return last
}
