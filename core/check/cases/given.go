package cases

import "slices"

// Given returns a metric that gives scores to some of m's cases, and can be paired with it. For each case, scores
// returns which of its Values they are about, and no scores to leave the case out.
func (m *Metric) Given(name string, scores func(Case) (about int, values []float64)) *Metric {
	given := &Metric{reader: m.reader}
	given.Name = name
	for c := range m.All() {
		about, values := scores(c)
		for _, value := range values {
			given.numbers, given.values = append(given.numbers, c.number()), append(given.values, value)
			if m.attempts != nil {
				given.attempts = append(given.attempts, rowsOf(c, m.attempts)[about])
			}
		}
	}
	given.group()
	return given
}

// Join returns the scores of some metrics that one [Reader] read as repeats of the first. Tags are left out.
func Join(metrics ...*Metric) *Metric {
	all := &Metric{Metric: metrics[0].Metric, reader: metrics[0].reader}
	for _, m := range metrics {
		before := len(all.values)
		for c := range m.All() {
			all.numbers = append(all.numbers, slices.Repeat([]uint32{c.number()}, len(c.Values()))...)
		}
		all.values = append(all.values, m.values...)
		all.attempts = joinColumn(all.attempts, m.attempts, before, len(all.values))
		all.clusters = joinColumn(all.clusters, m.clusters, before, len(all.values))
		all.content = joinColumn(all.content, m.content, before, len(all.values))
	}
	all.group()
	return all
}

// joinColumn adds the rows from start to end to a column. Either part may be nil.
func joinColumn[T any](column, more []T, start, end int) []T {
	if column == nil && more == nil {
		return nil
	}
	joined := make([]T, end)
	copy(joined, column)
	copy(joined[start:], more)
	return joined
}
