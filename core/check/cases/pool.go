package cases

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/model"
)

// Faults in rounds.
var (
	ErrUnlabelled   = errors.New("it has repeated attempts with no labels to put them in order")
	ErrSparseRounds = errors.New("most rounds lack most of the cases")
)

// RerunsOf returns those of the runs that are of the same system and suite as one, in name and version, and so are
// further rounds of it. Stored runs come first, and then the order is that of the files' names.
func RerunsOf(run *bundle.Run, runs []*bundle.Run) []*bundle.Run {
	same := Where(runs, func(other *bundle.Run) bool { return other.System == run.System && other.Suite == run.Suite })
	SortRounds(same)
	return same
}

// SortRounds puts runs in the order of [RerunsOf].
func SortRounds(runs []*bundle.Run) {
	key := func(run *bundle.Run) string {
		age, path := "1", ""
		if IsStored(run) {
			age = "0"
		}
		if len(run.Sources) > 0 {
			path = run.Sources[0].Path
		}
		return age + path + "\x00" + run.ID
	}
	slices.SortFunc(runs, func(a, b *bundle.Run) int { return CompareNames(key(a), key(b)) })
}

// IsStored reports whether a run was taken from another bundle, or is derived from one that was.
func IsStored(run *bundle.Run) bool { return strings.HasPrefix(run.Origin().Importer, "bundle.") }

// CompareNames orders names as people number them, with "run-9" before "run-10".
func CompareNames(a, b string) int {
	digits := func(s string) (number, rest string) {
		rest = strings.TrimLeft(s, "0123456789")
		return s[:len(s)-len(rest)], rest
	}
	for x, y := a, b; x != "" || y != ""; {
		m, afterM := digits(x)
		n, afterN := digits(y)
		var order int
		switch {
		case m != "" && n != "":
			m, n, x, y = strings.TrimLeft(m, "0"), strings.TrimLeft(n, "0"), afterM, afterN
			order = cmp.Or(cmp.Compare(len(m), len(n)), cmp.Compare(m, n))
		case x == "" || y == "":
			order = cmp.Compare(len(x), len(y))
		default:
			order, x, y = cmp.Compare(x[0], y[0]), x[1:], y[1:]
		}
		if order != 0 {
			return order
		}
	}
	return cmp.Compare(a, b)
}

// A Part is what one run gives to a [Pool]. Its attempts must have been requested.
type Part struct {
	Scores *Metric
	// Timings is an amount, such as latency, that differs between real calls. It may be nil.
	Timings *Metric
	// Answers stands in for Timings. By case and attempt, it has a number that differs where the model's output does.
	Answers map[[2]string]float64
	// Cached says that the run's answers may be those of another part.
	Cached bool
	// Duplicates are the places of earlier parts that may be the same run, read again. Its scores then tell.
	Duplicates []int
}

// A Pool is the attempts of some runs of one system, in rounds. A round is one attempt at each case.
type Pool struct {
	// Unused counts the attempts that came after their run's last whole round.
	Unused int

	parts   []Part
	numbers []uint32 // of every case, in rising order
	rounds  []round
	ragged  []round // those of the unused attempts that have most of the cases
	ends    []int   // 0, and then where each part's rounds end
}

type round struct {
	of      *Metric
	rows    []int32   // for each of the pool's cases, its row in the metric, or -1
	timings []float64 // by row, or nil
	isCopy  bool
}

// at returns a case's entry in a column of the round's metric.
func (r round) at(column []float64, i int) float64 {
	if column == nil || r.rows[i] < 0 {
		return model.Missing()
	}
	return column[r.rows[i]]
}

// NewPool puts the parts' attempts in rounds, part after part. Their [Reader] must read no more.
func NewPool(parts []Part) (*Pool, error) {
	p, rows := &Pool{parts: parts, ends: []int{0}}, 0
	for _, part := range parts {
		p.numbers, rows = append(p.numbers, part.Scores.numbers...), rows+len(part.Scores.values)
	}
	slices.Sort(p.numbers)
	p.numbers = slices.Compact(p.numbers)
	for _, part := range parts {
		m := part.Scores
		places, present, err := m.roundOfEachRow()
		if err != nil {
			return nil, err
		}
		// Rounds after the last that has every case may be retries of some cases only.
		whole := cmp.Or(countUpTo(present, 1), len(present))
		count := max(whole, countUpTo(present, 0.5))
		// Holes take memory too, so there is a limit to them.
		if (len(p.rounds)+len(p.ragged)+count)*len(p.numbers) > 16*rows+1<<16 {
			return nil, ErrSparseRounds
		}
		timings, own := m.alongside(part.Timings), make([]round, count)
		if timings == nil {
			timings = m.lookUp(part.Answers)
		}
		for place := range own {
			own[place] = round{m, slices.Repeat([]int32{-1}, len(p.numbers)), timings, part.Cached}
		}
		for c := range m.All() {
			i, _ := slices.BinarySearch(p.numbers, c.number())
			for attempt, place := range rowsOf(c, places) {
				if place < count {
					own[place].rows[i] = int32(c.firstRow() + attempt)
				}
				if place >= whole {
					p.Unused++
				}
			}
		}
		p.rounds, p.ragged = append(p.rounds, own[:whole]...), append(p.ragged, own[whole:]...)
		p.ends = append(p.ends, len(p.rounds))
	}
	return p, nil
}

// countUpTo counts the rounds up to the last that has at least some share of the cases.
func countUpTo(present []float64, share float64) int {
	for place, has := range slices.Backward(present) {
		if has >= share {
			return place + 1
		}
	}
	return 0
}

func (c Case) firstRow() int {
	if c.m.starts == nil {
		return c.i
	}
	return int(c.m.starts[c.i])
}

// roundOfEachRow orders the attempts by their labels. It also returns the share of the cases that each round has,
// leaving aside those with no score at all.
func (m *Metric) roundOfEachRow() (places []int, present []float64, err error) {
	places = make([]int, len(m.values))
	if m.starts == nil {
		return places, []float64{1}, nil
	}
	err = m.FirstFault(func(c Case) error {
		switch {
		case !c.Scored() || len(c.Values()) == 1:
			return nil
		case m.attempts == nil || slices.Contains(rowsOf(c, m.attempts), 0):
			return ErrUnlabelled
		}
		return c.checkAttempts()
	})
	if err != nil || m.attempts == nil {
		return places, []float64{1}, err
	}
	text := m.reader.labelText
	labels := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(m.attempts))), func(label uint32) bool { return label == 0 })
	slices.SortFunc(labels, func(a, b uint32) int { return CompareNames(text[a], text[b]) })
	rank := make(map[uint32]int, len(labels))
	for place, label := range labels {
		rank[label] = place
	}
	for row, label := range m.attempts {
		places[row] = rank[label]
	}
	// Labels such as times are each case's own, and order only its attempts.
	_, most := m.Attempts()
	ownLabels := len(labels) > 2*most
	scored, count, present := 0, 0, make([]float64, max(len(labels), 1))
	for c := range m.All() {
		own := rowsOf(c, places)
		if ownLabels {
			sorted := slices.Compact(slices.Sorted(slices.Values(own)))
			for i, place := range own {
				own[i], _ = slices.BinarySearch(sorted, place)
			}
		}
		count = max(count, slices.Max(own)+1)
		if c.Scored() {
			scored++
			for _, place := range own {
				present[place]++
			}
		}
	}
	for place := range present {
		present[place] /= float64(max(scored, 1))
	}
	return places, present[:count], nil
}

// alongside returns, for each row, another metric's score of the same attempt.
func (m *Metric) alongside(other *Metric) []float64 {
	if other == nil {
		return nil
	}
	values, byAttempt := slices.Repeat([]float64{model.Missing()}, len(m.values)), map[string]float64{}
	for c := range m.All() {
		i, found := slices.BinarySearch(other.numbers, c.number())
		if !found {
			continue
		}
		clear(byAttempt)
		theirs := Case{other, i}
		for attempt, value := range theirs.Values() {
			if name := theirs.Attempt(attempt); !model.IsMissing(value) {
				byAttempt[name] = max(byAttempt[name], value)
			}
		}
		for attempt := range c.Values() {
			if value, ok := byAttempt[c.Attempt(attempt)]; ok {
				values[c.firstRow()+attempt] = value
			}
		}
	}
	return values
}

// lookUp returns, for each row, the entry of its case and attempt.
func (m *Metric) lookUp(entries map[[2]string]float64) []float64 {
	if len(entries) == 0 {
		return nil
	}
	values := slices.Repeat([]float64{model.Missing()}, len(m.values))
	for c := range m.All() {
		id := c.ID()
		for attempt := range c.Values() {
			if value, ok := entries[[2]string{id, c.Attempt(attempt)}]; ok {
				values[c.firstRow()+attempt] = value
			}
		}
	}
	return values
}

// Metric returns the pool as one metric, in which each case's values are its attempts round by round, labelled from
// 1. A round that lacks a case has a missing score for it.
func (p *Pool) Metric() *Metric { return p.join(withoutCopies(p.rounds)) }

// WithCopies is like Metric, but has the rounds that were marked as copies too.
func (p *Pool) WithCopies() *Metric { return p.join(p.rounds) }

// WithUnused is like Metric, but ends with the unused rounds that have most of the cases.
func (p *Pool) WithUnused() *Metric { return p.join(withoutCopies(slices.Concat(p.rounds, p.ragged))) }

func withoutCopies(rounds []round) []round {
	return slices.DeleteFunc(slices.Clone(rounds), func(r round) bool { return r.isCopy })
}

func (p *Pool) join(rounds []round) *Metric {
	first := p.parts[0].Scores
	m, reader, rows := &Metric{Metric: first.Metric, reader: first.reader, tags: map[string][]uint32{}}, first.reader, len(rounds)*len(p.numbers)
	// A hole takes its cluster, tags and input from a row of the same case.
	type origin struct {
		of  *Metric
		row int
	}
	standIns := make([]origin, len(p.numbers))
	for _, part := range p.parts {
		m.Metric, _ = Merge(m.Metric, part.Scores.Metric)
		m.Absent = max(m.Absent, part.Scores.Len()+part.Scores.Absent-len(p.numbers))
		for name := range maps.Keys(part.Scores.tags) {
			m.tags[name] = nil
		}
		for c := range part.Scores.All() {
			i, _ := slices.BinarySearch(p.numbers, c.number())
			standIns[i] = origin{part.Scores, c.firstRow()}
		}
	}
	firstLabel := uint32(len(reader.labelText))
	for place := range rounds {
		reader.addLabel(strconv.Itoa(place + 1))
	}
	for i, number := range p.numbers {
		for place, r := range rounds {
			from, row := standIns[i], len(m.values)
			if r.rows[i] >= 0 {
				from = origin{r.of, int(r.rows[i])}
			}
			m.values, m.numbers = append(m.values, r.at(r.of.values, i)), append(m.numbers, number)
			m.attempts = append(m.attempts, firstLabel+uint32(place))
			m.clusters = put(m.clusters, rows, row, from.of.clusters, from.row)
			m.gradings = put(m.gradings, rows, row, from.of.gradings, from.row)
			m.content = put(m.content, rows, row, from.of.content, from.row)
			for name, column := range from.of.tags {
				m.tags[name] = put(m.tags[name], rows, row, column, from.row)
			}
		}
	}
	m.group()
	return m
}

// put copies one entry between columns. A column stays nil until it is given one.
func put[T any](column []T, rows, row int, from []T, fromRow int) []T {
	if from != nil {
		column = pad(column, rows)
		column[row] = from[fromRow]
	}
	return column
}
