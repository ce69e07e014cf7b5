package labelsheet

import (
	"strings"
	"unicode"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/scorefile"
)

// A check is a short digest of a text's letters and digits, which shows whether a row still has the text that it was
// written with. After the digest come marks for what a spreadsheet may do to that text.
const (
	digestLength = 4
	mayConvert   = "n" // it may be taken for a number, a date or a formula
	mayGarble    = "u" // it has letters that are lost in a file that is not saved as Unicode
)

// essence is what a spreadsheet leaves of a text.
type essence struct {
	digest            string
	letters           int
	hasDigit, hasWide bool
}

func essenceOf(text string) (e essence) {
	// A wrong encoding turns other letters into Latin ones with accents, so those are left out.
	const afterLatin = 0x370
	e.digest = ingest.Digest(strings.Map(func(r rune) rune {
		switch {
		case r >= '0' && r <= '9':
			e.hasDigit = true
		case r >= 'a' && r <= 'z':
			e.letters++
		case r >= afterLatin && unicode.IsLetter(r):
			e.letters, e.hasWide = e.letters+1, true
		default:
			return -1
		}
		return r
	}, scorefile.Fold(text)))[:digestLength]
	return e
}

// checkOf returns the check of a text, or "" if a spreadsheet could make anything of it.
func checkOf(text string) string {
	const mostInDate = 20
	word := scorefile.Fold(text)
	if word == "" || word[0] == '=' || word == "true" || word == "false" {
		return ""
	}
	e := essenceOf(text)
	check := e.digest
	if e.hasDigit && e.letters < mostInDate && !plainNumber().MatchString(text) || strings.ContainsAny(strings.TrimSpace(text)[:1], "+-@") {
		check += mayConvert
	}
	if e.hasWide {
		check += mayGarble
	}
	return check
}

// matches reports whether a cell could have been written with a check.
func matches(cell, check string) bool {
	if whole := strings.TrimSuffix(strings.TrimPrefix(cell, "'"), ".0"); plainNumber().MatchString(whole) && essenceOf(whole).digest == check {
		return true // a data frame writes whole numbers so
	}
	e := essenceOf(cell)
	// The result is such as 1E+05, 1:30 PM, 5-Sep-20 or #NAME?.
	isDate := e.letters <= 5 && strings.ContainsAny(cell, "-./")
	isConverted := e.hasDigit && (e.letters <= 2 || isDate) || strings.HasPrefix(cell, "#")
	return cell == "" || check == "" || strings.HasPrefix(check, e.digest) ||
		strings.Contains(check, mayConvert) && isConverted || strings.Contains(check, mayGarble) && !e.hasWide
}
