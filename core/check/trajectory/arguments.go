package trajectory

import (
	"bytes"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
)

// A likeness says whether a call is the one that is expected. The least of its parts' is that of the whole.
type likeness uint8

const (
	differs likeness = iota
	unknown          // what would tell was withheld or not recorded
	same
)

// withheldPaths are the run's withheld fields that are, or lie in, args.
type withheldPaths []string

func (w withheldPaths) covers(path string) bool {
	return slices.ContainsFunc(w, func(hidden string) bool { return strings.HasPrefix(path+".", hidden+".") })
}

// mayLackMembers reports whether an object at the path may have lost a member.
func (w withheldPaths) mayLackMembers(path string) bool {
	return w.covers(path) || slices.ContainsFunc(w, func(hidden string) bool {
		rest, inside := strings.CutPrefix(hidden, path+".")
		return inside && !strings.Contains(rest, ".")
	})
}

// compare takes the c1 text of an expected value, and of the actual one at a path, which is nil if there is none.
// With isPartial, an object may have members beside the expected ones.
func (w withheldPaths) compare(expected, actual []byte, path string, isPartial bool) likeness {
	if len(w) == 0 && bytes.Equal(expected, actual) || isPartial && string(expected) == "{}" {
		return same
	}
	isHidden := w.covers(path)
	switch {
	case actual == nil && isHidden:
		return unknown
	case actual == nil:
		return differs
	case expected[0] == '{' && actual[0] == '{':
		return w.compareObjects(expected, actual, path, isPartial)
	// Inside a withheld field, a string, number or bool is there only if it was kept.
	case isHidden && (slices.Contains(w, path) || strings.IndexByte("{[n", actual[0]) >= 0):
		return unknown
	case expected[0] == '[' && actual[0] == '[':
		return w.compareLists(expected, actual, path)
	case bytes.Equal(expected, actual) || isNumber(expected) && isNumber(actual) && sameNumber(expected, actual):
		return same
	}
	return differs
}

func (w withheldPaths) compareObjects(expected, actual []byte, path string, isPartial bool) likeness {
	result, members := same, map[string][]byte{}
	for key, value := range canon.Members(actual) {
		members[string(key)] = value
	}
	for key, value := range canon.Members(expected) {
		inner := path
		if len(w) > 0 {
			inner += "." + canon.Unquote(key)
		}
		if result = min(result, w.compare(value, members[string(key)], inner, false)); result == differs {
			return differs
		}
		delete(members, string(key))
	}
	switch {
	case isPartial:
		return result
	case len(members) > 0:
		return differs
	case w.mayLackMembers(path):
		return unknown
	}
	return result
}

func (w withheldPaths) compareLists(expected, actual []byte, path string) likeness {
	result, left := same, slices.Collect(canon.Elements(actual))
	for value := range canon.Elements(expected) {
		if len(left) == 0 {
			return differs
		}
		result, left = min(result, w.compare(value, left[0], path, false)), left[1:]
	}
	if len(left) > 0 {
		return differs
	}
	return result
}

func isNumber(value []byte) bool { return len(value) > 0 && (value[0] == '-' || value[0]-'0' <= 9) }

// sameNumber reports whether two different texts are one number, as 40 and 40.0 are. In c1, one of them is then an
// integer, which must not be rounded.
func sameNumber(a, b []byte) bool {
	if bytes.ContainsAny(a, ".eI") {
		a, b = b, a
	}
	const longest = 310 // digits of the largest float
	if len(a) > longest || !bytes.ContainsAny(b, ".e") {
		return false
	}
	whole, isWhole := new(big.Int).SetString(string(a), 10)
	float, err := strconv.ParseFloat(string(b), 64)
	return isWhole && err == nil && new(big.Float).SetInt(whole).Cmp(big.NewFloat(float)) == 0
}
