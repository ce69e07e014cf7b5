package cases

import (
	"slices"

	"github.com/evpipe/evpipe/core/stats"
)

// Align puts the metrics of one [Reader] on the same cases. Those that only others have count as Absent, or with
// onlyShared are left out of all. A case is in the cluster that any of the metrics names for it.
//
// The results may be paired, keeping no examples, on several goroutines at once.
func Align(metrics []*Metric, onlyShared bool) ([]*Metric, error) {
	size := 0
	for _, m := range metrics {
		if m.Len() > 0 {
			size = max(size, int(m.numbers[m.Len()-1])+1)
		}
	}
	having, total := make([]int, size), 0
	var clusters []uint32
	for _, m := range metrics {
		own, err := m.clusterOfEach()
		if err != nil {
			return nil, err
		}
		for i, number := range m.numbers {
			if having[number]++; having[number] == 1 {
				total++
			}
			if own != nil {
				if clusters = pad(clusters, size); !agree(own[i], clusters[number]) {
					return nil, &CaseError{Case{m, i}.ID(), ErrTwoClusters}
				}
				clusters[number] = max(clusters[number], own[i])
			}
		}
	}
	for _, m := range metrics {
		total = max(total, m.Len()+m.Absent)
	}
	aligned := make([]*Metric, len(metrics))
	for i, m := range metrics {
		own := new(*m)
		if own.Absent = total - m.Len(); onlyShared {
			own = m.only(func(c Case) bool { return having[c.number()] == len(metrics) })
			own.Absent = 0
		}
		if clusters != nil {
			own.clusters = make([]uint32, 0, len(own.values))
			for c := range own.All() {
				for range c.Values() {
					own.clusters = append(own.clusters, clusters[c.number()])
				}
			}
		}
		aligned[i] = own
	}
	return aligned, nil
}

// ReduceOnce works out each case's value now, so that the many pairs that a metric is in need not. From then on the
// metric serves only this method, which must have given a sample.
func (m *Metric) ReduceOnce(how Method) {
	if m.starts == nil {
		return
	}
	reduced := slices.Grow([]stats.Case(nil), m.Len())
	for c := range m.All() {
		reduced = append(reduced, how.value(c))
	}
	m.reduced = reduced
}
