package cases

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/evpipe/evpipe/core/stats"
)

// A Weighting says what to make of clusters. A case that names none is a cluster by itself.
type Weighting int

// The weightings.
const (
	EqualClusters Weighting = iota // demands one size, at which the next two agree
	PerCluster                     // each cluster counts once
	PerCase                        // each cluster counts by its size
	Unclustered                    // cases are taken as independent
)

// Faults in clusters.
var (
	ErrUnequalClusters = errors.New("the clusters differ in size")
	ErrLargeCluster    = errors.New("a cluster is larger than declared")
	ErrTwoClusters     = errors.New("its scores name more than one cluster")
)

// A Sample is the independent units behind a mean: cases, or their clusters.
type Sample struct {
	// Units is for planning. Take figures from [Sample.Estimate], which counts cases.
	Units *stats.Sample
	// Clusters is how many there are, or 0 if the units are cases.
	Clusters int
	// Attempts is how many there are, if they are the units.
	Attempts int

	summary stats.Summary
	// An open end of the range leaves that side without a bound.
	openBelow, openAbove bool
	// noise is the size below which a figure is zero but for rounding.
	noise float64
}

// Estimate returns the mean with its interval. At an alpha of 0 the cases are
// the whole population, and the interval spans only what is missing.
func (s *Sample) Estimate(alpha float64) (e stats.Estimate, err error) {
	if alpha > 0 {
		if e, err = s.Units.Estimate(alpha); err != nil {
			return e, err
		}
	}
	e.Summary = s.summary
	for _, figure := range []*float64{&e.Value, &e.Least, &e.Most} {
		if math.Abs(*figure) <= s.noise {
			*figure = 0
		}
	}
	gaps := e.Missing+e.Partial > 0
	if s.openBelow {
		if e.Lower = math.Inf(-1); gaps {
			e.Least = e.Lower
		}
	}
	if s.openAbove {
		if e.Upper = math.Inf(1); gaps {
			e.Most = e.Upper
		}
	}
	if alpha == 0 {
		e.Lower, e.Upper = e.Least, e.Most
	}
	return e, nil
}

// A source is some cases or pairs, each with a value in the range r.
type source struct {
	count, absent int
	r             stats.Range
	value         func(i int) stats.Case
	clusters      []uint32 // of each; nil for none
	// sizes, if set, has each cluster's size in the whole run, of which these cases are a part.
	sizes map[uint32]int
}

func (from source) gather(how Method) (*Sample, error) {
	units, err := stats.NewSample(from.r)
	if err != nil {
		return nil, err
	}
	units.Sequential = how.Sequential
	s := &Sample{Units: units}
	if from.clusters == nil && how.weighsCases() {
		from.clusters = make([]uint32, from.count)
	}
	if from.clusters != nil {
		return s, from.gatherClusters(s, how)
	}
	units.AddMissing(from.absent)
	for i := range from.count {
		if c := from.value(i); c.Scored && c.Least == c.Most {
			err = units.Add(c.Value)
		} else {
			err = units.AddCase(c)
		}
		if err != nil {
			return nil, err
		}
	}
	s.summary, err = units.Summary()
	return s, err
}

func (from source) gatherClusters(s *Sample, how Method) error {
	clusters := from.eachCluster(orderOf(from.clusters))
	smallest, largest := from.count, 0
	for members := range clusters {
		smallest, largest = min(smallest, len(members)), max(largest, len(members))
		s.Clusters++
	}
	switch {
	case how.Weighting == EqualClusters && smallest != largest:
		return fmt.Errorf("%w, from %d to %d cases", ErrUnequalClusters, smallest, largest)
	case how.Weighting == PerCase && how.MaxClusterSize > 0 && largest > how.MaxClusterSize:
		return fmt.Errorf("%w: it has %d cases", ErrLargeCluster, largest)
	}
	add := func(members []stats.Case, label uint32) error {
		cluster, err := stats.Cluster(from.r, members)
		if err != nil {
			return err
		}
		if size := from.sizes[label]; size > 0 && label != 0 {
			return s.Units.AddWeighted(cluster, float64(len(members))/float64(size))
		}
		if how.Weighting != PerCase {
			return s.Units.AddCase(cluster)
		}
		return s.Units.AddWeighted(cluster, float64(len(members))/float64(max(largest, how.MaxClusterSize)))
	}

	var scored stats.Sum
	var members []stats.Case
	partial := 0
	for positions := range clusters {
		members = members[:0]
		for _, i := range positions {
			c := from.value(int(i))
			if members = append(members, c); c.Scored {
				scored.Add(c.Value)
			}
			if c.Scored && c.Least != c.Most {
				partial++
			}
		}
		if err := add(members, from.clusters[positions[0]]); err != nil {
			return err
		}
	}
	s.Units.AddMissing(from.absent)

	var err error
	s.summary, err = s.Units.Summary()
	s.summary.Cases, s.summary.Missing, s.summary.Partial = scored.Len(), from.count+from.absent-scored.Len(), partial
	if how.Weighting != PerCluster && scored.Len() > 0 {
		s.summary.Value = scored.Mean()
	}
	return err
}

// eachCluster yields the positions of each cluster's members.
func (from source) eachCluster(order []uint32) func(yield func([]uint32) bool) {
	return func(yield func([]uint32) bool) {
		for label, members := range groups(from.clusters, order) {
			size := len(members)
			if label == 0 {
				size = 1
			}
			for cluster := range slices.Chunk(members, size) {
				if !yield(cluster) {
					return
				}
			}
		}
	}
}

// clusterOfEach returns the cluster of each case, or nil if none has one.
func (m *Metric) clusterOfEach() ([]uint32, error) {
	each := m.clusters
	if m.starts != nil && each != nil {
		each = make([]uint32, m.Len())
		err := m.FirstFault(func(c Case) error {
			for _, label := range rowsOf(c, m.clusters) {
				if !agree(label, each[c.i]) {
					return ErrTwoClusters
				}
				each[c.i] = max(each[c.i], label)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	if len(each) == 0 || slices.Max(each) == 0 {
		return nil, nil
	}
	return each, nil
}

// agree reports whether two labels are the same, or one is lacking.
func agree(a, b uint32) bool { return a == b || a == 0 || b == 0 }
