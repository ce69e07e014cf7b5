package expr

import "fmt"

// Limits on many expressions together, each of which is within its own. Leaving
// some out never brings the rest past one, so a replay that skips errors agrees with its run.
const (
	maxTotalWork = 8 * maxWork
	workPerNode  = 16
)

var (
	errTooMany = fmt.Errorf("the expressions of this type of checker together pass the limit of %d steps; shorten them, or split the pipeline", maxTotalWork)
	errGivenUp = fmt.Errorf("together with those of the other blocks, %w", ErrLimit)
)

// CheckTotal refuses expressions that would take too much to hold compiled all
// at once. roots are the names of their records. It stops at one that does not compile.
func CheckTotal(texts []string, roots ...string) error {
	if len(texts) <= 2 { // none comes to half of the limit
		return nil
	}
	total := 0
	for _, text := range texts {
		scope := NewScope("")
		for _, root := range roots {
			scope.Add(root, nil)
		}
		p, err := scope.Compile(text)
		if err != nil {
			return nil //nolint:nilerr // its checker reports that, with the block and the setting
		}
		if total += p.cost + len(text)/4; total > maxTotalWork {
			return errTooMany
		}
	}
	return nil
}

// ShareLimits holds the programs of two scopes to one limit on their joint work,
// as those of one scope are. Refill both together.
func (s *Scope) ShareLimits(with *Scope) { s.debt = with.debt }
