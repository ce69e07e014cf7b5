package expr

import (
	"fmt"
	"slices"
)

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
// at once. root is the name of their main record. It stops at one that does not compile.
func CheckTotal(texts []string, root string) error {
	if len(texts) <= 2 { // none comes to half of the limit
		return nil
	}
	total := 0
	for _, text := range texts {
		p, err := scopeFor(text, root).Compile(text)
		if err != nil {
			return nil //nolint:nilerr // its checker reports that, with the block and the setting
		}
		if total += p.cost + len(text)/4; total > maxTotalWork {
			return errTooMany
		}
	}
	return nil
}

// scopeFor returns a scope with every variable that an expression reads, in which it can be compiled but not run.
func scopeFor(text, root string) *Scope {
	const most = 8 // no checker has so many
	scope := NewScope(root)
	if tree, err := parse(text); err == nil {
		for _, ref := range tree.Variables() {
			if len(scope.roots) < most && !slices.Contains(scope.names(), ref.RootName()) {
				scope.Add(ref.RootName(), nil)
			}
		}
	}
	return scope
}

// ShareLimits holds the programs of two scopes to one limit on their joint work,
// as those of one scope are. Refill both together.
func (s *Scope) ShareLimits(with *Scope) { s.debt = with.debt }
