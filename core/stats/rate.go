package stats

import "fmt"

// Rate counts pass/fail cases. Scored includes Passes, and not Missing.
type Rate struct{ Passes, Scored, Missing int }

// estimate returns the pass rate with the Clopper-Pearson interval. It takes any
// alpha in (0, 1), as the closed form is accurate for all.
func (r Rate) estimate(alpha float64) (Estimate, error) {
	if r.Passes < 0 || r.Passes > r.Scored || r.Missing < 0 {
		return Estimate{}, fmt.Errorf("%d passes of %d scored, with %d missing, is not possible", r.Passes, r.Scored, r.Missing)
	}
	passes, missing := float64(r.Passes), float64(r.Missing)
	n := float64(r.Scored) + missing
	if n == 0 {
		return Estimate{}, ErrEmpty
	}
	return Estimate{
		Summary: Summary{
			Value:   passes / float64(max(r.Scored, 1)),
			Least:   passes / n,
			Most:    (passes + missing) / n,
			Cases:   r.Scored,
			Missing: r.Missing,
		},
		Lower: clopperPearson(passes, n, alpha),
		Upper: 1 - clopperPearson(float64(r.Scored-r.Passes), n, alpha),
	}, nil
}
