// Package patterns finds card numbers, keys and email addresses in text, for importers and for rules alike.
package patterns

import (
	"bytes"
	"slices"
	"unicode"

	"github.com/evpipe/evpipe/core/x/lazy"
)

// Ready has each pattern under the name that a pipeline gives it.
var Ready = map[string]func(text []byte) bool{
	"card_number":   hasCardNumber,
	"email_address": func(text []byte) bool { return bytes.IndexByte(text, '@') > 0 && emailAddress().Match(text) },
	"secret_key": func(text []byte) bool {
		return len(text) >= 20 && slices.ContainsFunc(secretKey().FindAll(text, -1), isKey)
	},
}

var (
	emailAddress = lazy.Regexp(`[\pL\pN_%+-]@(?:[\pL\pN-]+\.)+\pL{2,}`)
	secretKey    = lazy.Regexp(`\b(?:sk-|[sr]k_(?:live|test)_|hf_|gsk_|xai-|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|AIza|ya29\.|npm_|pypi-|lsv2_|whsec_)[\w-]{16,}` +
		`|\b(?:AKIA|ASIA)[A-Z0-9]{16}|\beyJ[\w-]{8,}\.[\w-]{8,}\.|-----BEGIN [A-Z ]*PRIVATE KEY|\b(?i:bearer) [\w.~+/-]{20,}`)
	digitGroups = lazy.Regexp(`[0-9]+(?:(?:[\s\p{Zs}\p{Pd}]{1,3}|\.)[0-9]+)*`)
)

// isKey tells a key from words in lower case that start like one, such as sk-learn-compatible-models.
func isKey(match []byte) bool {
	return bytes.ContainsFunc(match, func(c rune) bool { return unicode.IsDigit(c) || unicode.IsUpper(c) }) ||
		bytes.Count(match, []byte("-"))+bytes.Count(match, []byte("_")) < 3
}

const shortestCard, longestCard = 13, 19

// hasCardNumber looks at every stretch of groups of digits, as a date or an amount may stand beside the number.
func hasCardNumber(text []byte) bool {
	digits := 0
	for _, c := range text {
		if c-'0' <= 9 {
			digits++
		}
	}
	if digits < shortestCard || IsRandomID(text) {
		return false
	}
	for _, run := range digitGroups().FindAll(text, -1) {
		groups := bytes.FieldsFunc(run, func(c rune) bool { return c < '0' || c > '9' })
		if len(groups) == 2 && bytes.IndexByte(run, '.') > 0 && len(groups[0]) < shortestCard {
			continue // a fraction
		}
		for i := range groups {
			if startsCard(groups[i:]) {
				return true
			}
		}
	}
	return false
}

// startsCard takes a number with an issuer's first digit and a right check digit, or any four groups of four but years.
func startsCard(groups [][]byte) bool {
	var number []byte
	fours := true
	for i, group := range groups {
		if number = append(number, group...); len(number) > longestCard || len(groups[0]) < 4 {
			return false
		}
		fours = fours && len(group) == 4
		isYear := string(number[:2]) == "19" || string(number[:2]) == "20"
		if i == 3 && fours && !isYear || len(number) >= shortestCard && !isYear && number[0] >= '2' && number[0] <= '6' && passesLuhn(number) {
			return true
		} else if len(group) < 3 {
			return false
		}
	}
	return false
}

// IsRandomID reports whether a text is a UUID or a hash, which has short numbers in it by chance.
func IsRandomID(text []byte) bool {
	return len(text) >= 16 && len(bytes.Trim(text, "0123456789abcdef-")) == 0 && bytes.ContainsAny(text, "abcdef")
}

func passesLuhn(number []byte) bool {
	sum := 0
	for i, c := range number {
		digit := int(c - '0')
		if (len(number)-i)%2 == 0 {
			digit = digit*2%10 + digit/5
		}
		sum += digit
	}
	return sum%10 == 0
}
