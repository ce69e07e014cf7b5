// Package trajectory compares the tool calls in each trace with those that a data file expects of its test case. It is
// the logic of the checker "trajectory", and of `expected` on the importer "derive".
package trajectory

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// Settings say which calls are expected, and how closely a trace must follow them. Embed them in the plugin's own.
type Settings struct {
	Expected     check.DataFiles   `json:"expected" doc:"The files that give each case's tool calls, as JSON Lines, JSON or YAML. They are copied into the bundle."`
	Match        string            `json:"match" doc:"With expected: how the calls must match. It is strict (the default), in_order, unordered, subset or superset."`
	Arguments    string            `json:"arguments" doc:"With expected: how a call's arguments must match. It is exact (the default), partial or ignore."`
	ArgumentsFor map[string]string `json:"arguments_for" doc:"With expected: another value of arguments for some tools, by name."`
	IgnoreTools  []string          `json:"ignore_tools" doc:"With expected: tools whose calls are left out of the comparison."`
}

// The values of match.
const (
	strict    = "strict"
	inOrder   = "in_order"
	unordered = "unordered"
	subset    = "subset"
	superset  = "superset"
)

// The values of arguments.
const (
	exact   = "exact"
	partial = "partial"
	ignore  = "ignore"
)

// IsSet reports whether any of the settings is given.
func (s *Settings) IsSet() bool {
	return s.Expected != nil || s.Match != "" || s.Arguments != "" || s.ArgumentsFor != nil || s.IgnoreTools != nil
}

// Validate checks the settings, and reads no file.
func (s *Settings) Validate() error {
	if len(s.Expected) == 0 {
		return check.BadSetting("expected", `name the file that gives each case's tool calls, as in expected = "calls.jsonl"`)
	}
	ways := []string{exact, partial, ignore}
	err := cmp.Or(oneOf("match", s.match(), strict, inOrder, unordered, subset, superset),
		oneOf("arguments", cmp.Or(s.Arguments, exact), ways...))
	for _, tool := range slices.Sorted(maps.Keys(s.ArgumentsFor)) {
		err = cmp.Or(err, oneOf("arguments_for", s.ArgumentsFor[tool], ways...))
	}
	return err
}

func oneOf(setting, value string, allowed ...string) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return check.BadSetting(setting, "%q is not one of %s.%s", value, strings.Join(allowed, ", "), suggest.Hint(value, allowed))
}

func (s *Settings) match() string { return cmp.Or(s.Match, strict) }

func (s *Settings) argumentsOf(tool string) string {
	return cmp.Or(s.ArgumentsFor[tool], s.Arguments, exact)
}

func allowsExtra(match string) bool { return match == inOrder || match == superset }

func isOrdered(match string) bool { return match == strict || match == inOrder }
