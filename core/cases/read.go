// Package cases groups a run's scores into cases, and turns cases into the
// independent units that package stats needs: repeats reduced, clusters
// averaged, and whatever is missing kept in. It also pairs the runs and cases
// of a candidate and a baseline.
//
// No figure, example or error depends on the order of the rows.
package cases

import (
	"cmp"
	"hash/maphash"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/internal/numbering"
	"github.com/evpipe/evpipe/core/model"
)

// A Request says what to read. Values and clusters always are.
type Request struct {
	// Metrics that the run lacks are passed over.
	Metrics []string
	// Tags are those that [Metric.Split] may be given.
	Tags     []string
	Attempts bool
	Content  bool
	// Fill makes a metric with fewer than the run's expected cases take the
	// rest from the other metrics, as missing scores with their ids, clusters
	// and tags. Without it they are only counted, in [Metric.Absent].
	Fill bool
	// Last says that the Reader will read no more, which frees most of its memory.
	Last bool
}

// A Reader reads runs. Metrics that come from one Reader can be paired. The
// zero value is ready; neither it nor its metrics are safe for concurrent use.
type Reader struct {
	// Number 0 is "" among clusters and labels, which are attempts and tag values.
	ids, clusters, labels *numbering.Index
	idText                numbering.List
	labelText             []string
}

// Close ends the use of the Reader's metrics. The ids of a large run wait in a
// temporary file; if one could not be read back, Close says so in *err.
func (r *Reader) Close(err *error) { *err = cmp.Or(r.idText.Close(), *err) }

func (r *Reader) addLabel(text string) { r.labelText = append(r.labelText, strings.Clone(text)) }

// contentSeed need not be fixed, since hashes of content are only tested for equality.
var contentSeed = maphash.MakeSeed()

// Read returns the requested metrics by name, from one pass over the run.
func (r *Reader) Read(run *bundle.Run, request Request) (map[string]*Metric, error) {
	if r.labelText == nil {
		r.ids, r.clusters, r.labels = new(numbering.Index), new(numbering.Index), new(numbering.Index)
		r.clusters.Append(nil, []string{""}, nil)
		r.labels.Append(nil, []string{""}, r.addLabel)
	}
	metrics := map[string]*Metric{}
	most := 0
	for _, name := range request.Metrics {
		if described, ok := run.Metric(name); ok {
			metrics[name] = &Metric{Metric: described, reader: r, tags: map[string][]uint32{}}
			most = max(most, bundle.RoomFor(described))
		}
	}
	if len(metrics) == 0 {
		return metrics, nil
	}
	reclaim(most)
	r.ids.Reserve(most)
	err := run.ScanScoreBlocks(request.Metrics, func(block *bundle.ScoreBlock) error {
		if m := metrics[block.Metric]; m != nil {
			m.addBlock(block, request)
		}
		return r.idText.Err()
	})
	if err == nil && request.Fill && run.ExpectedCases > 0 {
		err = r.fill(run, metrics, request)
	}
	if err != nil {
		return nil, err
	}
	if request.Last {
		r.ids, r.clusters, r.labels = nil, nil, nil
		reclaim(most)
	}
	for _, m := range metrics {
		m.group()
		m.Absent = max(run.ExpectedCases-m.Len(), 0)
	}
	return metrics, nil
}

// reclaim has the collector find large columns that were just dropped, so that
// the next ones take their place. Columns hold no pointers, so it is quick.
func reclaim(rows int) {
	if rows >= 1<<20 {
		runtime.GC()
	}
}

func (m *Metric) addBlock(block *bundle.ScoreBlock, request Request) {
	r, before, room := m.reader, len(m.values), bundle.RoomFor(m.Metric)
	m.values = append(reserved(m.values, room), block.Value...)
	m.numbers = r.ids.Append(reserved(m.numbers, room), block.Case, r.idText.Add)
	if block.Cluster != nil {
		m.clusters = r.clusters.Append(pad(reserved(m.clusters, room), before), block.Cluster, nil)
	}
	label := func(column []uint32, names []string) []uint32 {
		return r.labels.Append(pad(reserved(column, room), before), names, r.addLabel)
	}
	if request.Attempts && block.Attempt != nil {
		m.attempts = label(m.attempts, block.Attempt)
	}
	for name, values := range block.Tags {
		column := m.tags[name]
		if slices.Contains(request.Tags, name) {
			column = label(column, values)
		}
		m.tags[name] = column
	}
	if request.Content && block.Content != nil {
		m.content = pad(reserved(m.content, room), len(m.values))
		for row, digest := range block.Content {
			if digest != "" {
				m.content[before+row] = maphash.String(contentSeed, digest) | 1
			}
		}
	}
}

// fill gives each metric a missing score wherever another has a case that it lacks.
func (r *Reader) fill(run *bundle.Run, metrics map[string]*Metric, request Request) error {
	short := map[*Metric][]bool{}
	for _, m := range metrics {
		has, count := make([]bool, r.ids.Len()), 0
		for _, number := range m.numbers {
			if !has[number] {
				has[number] = true
				count++
			}
		}
		if count < run.ExpectedCases {
			short[m] = has
		}
	}
	if len(short) == 0 {
		return nil
	}
	var numbers, lacking []uint32
	return run.ScanScoreBlocks(nil, func(block *bundle.ScoreBlock) error {
		numbers = r.ids.Append(numbers[:0], block.Case, r.idText.Add)
		for m, has := range short {
			lacking = lacking[:0]
			for row, number := range numbers {
				if int(number) >= len(has) || !has[number] {
					lacking = append(lacking, uint32(row))
				}
			}
			if len(lacking) > 0 {
				m.addBlock(asMissing(block, lacking), request)
			}
		}
		return r.idText.Err()
	})
}

// asMissing returns some rows of a block, without their values.
func asMissing(block *bundle.ScoreBlock, rows []uint32) *bundle.ScoreBlock {
	missing := &bundle.ScoreBlock{
		Case: pick(block.Case, rows), Cluster: pick(block.Cluster, rows), Content: pick(block.Content, rows),
		Value: slices.Repeat([]float64{model.Missing()}, len(rows)), Tags: maps.Clone(block.Tags),
	}
	for name, values := range missing.Tags {
		missing.Tags[name] = pick(values, rows)
	}
	return missing
}
