package bundle

import (
	"maps"
	"slices"

	"github.com/evpipe/evpipe/core/internal/intern"
	"github.com/evpipe/evpipe/core/model"
)

// EachAbsentBlock finds the cases that each of the metrics lacks and another
// metric of the run has. It passes on the other metrics' rows for those cases as
// blocks of missing scores, so a case can come many times. Whether an absent
// score counts as missing is for the caller to say: see [model.Run.AbsentMeansMissing].
func (r *Run) EachAbsentBlock(metrics []string, use func(*ScoreBlock) error) error {
	return r.eachAbsent(metrics, false, use)
}

// EachAbsent is [Run.EachAbsentBlock] with one missing score for each metric and case.
func (r *Run) EachAbsent(metrics []string, use func(model.Score) error) error {
	return r.eachAbsent(metrics, true, func(block *ScoreBlock) error { return block.each(use) })
}

// eachAbsent looks at every row, or with once at only the first of each case.
func (r *Run) eachAbsent(metrics []string, once bool, use func(*ScoreBlock) error) error {
	if len(metrics) == 0 {
		return nil
	}
	var ids intern.Index
	var last uint32
	number := func(block *ScoreBlock) []uint32 {
		numbers := ids.Number(block.Case, last, nil)
		last = numbers[len(numbers)-1]
		return numbers
	}
	scored := map[string][]bool{}
	err := r.ScanScoreBlocks(metrics, func(block *ScoreBlock) error {
		numbers, has := number(block), scored[block.Metric]
		has = append(has, make([]bool, ids.Len()-len(has))...)
		for _, n := range numbers {
			has[n] = true
		}
		scored[block.Metric] = has
		return nil
	})
	if err != nil {
		return err
	}
	var rows, absent []int
	var seen []bool
	return r.EachScoreBlock(nil, func(block *ScoreBlock) error {
		numbers := number(block)
		rows, seen = rows[:0], append(seen, make([]bool, ids.Len()-len(seen))...)
		for row, n := range numbers {
			if !seen[n] {
				rows, seen[n] = append(rows, row), once
			}
		}
		for _, metric := range metrics {
			has := scored[metric]
			absent = absent[:0]
			for _, row := range rows {
				if n := numbers[row]; int(n) >= len(has) || !has[n] {
					absent = append(absent, row)
				}
			}
			if len(absent) == 0 {
				continue
			}
			if err := use(block.missing(metric, absent)); err != nil {
				return err
			}
		}
		return nil
	})
}

// missing returns some of a block's rows as missing scores of another metric.
func (b *ScoreBlock) missing(metric string, rows []int) *ScoreBlock {
	pick := func(column []string) (picked []string) {
		if len(column) > 0 {
			for _, row := range rows {
				picked = append(picked, column[row])
			}
		}
		return picked
	}
	missing := &ScoreBlock{
		Metric: metric, Case: pick(b.Case), Cluster: pick(b.Cluster), Content: pick(b.Content),
		Value: slices.Repeat([]float64{model.Missing()}, len(rows)), Tags: maps.Clone(b.Tags),
	}
	for name, values := range missing.Tags {
		missing.Tags[name] = pick(values)
	}
	return missing
}
