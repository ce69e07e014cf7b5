package scratch_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/evpipe/evpipe/core/internal/scratch"
)

func TestAColumnGivesBackWhatWasPut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var column scratch.Column[float64]
		defer column.Close()
		var want []float64
		sizes := rapid.SampledFrom([]int{1, 1000, 40_000})
		for i := range rapid.IntRange(1, 4).Draw(t, "puts") {
			values := slices.Repeat([]float64{float64(i) + 0.5}, sizes.Draw(t, "values"))
			want = append(want, make([]float64, sizes.Draw(t, "gap")-1)...)
			column.Put(len(want), values)
			want = append(want, values...)
		}
		if got, err := column.Load(len(want) + 1); err != nil || !slices.Equal(got, append(want, 0)) {
			t.Fatalf("the %d values differ, or %v", len(got), err)
		}
	})
}
