package scorefile

import (
	"errors"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/lazy"
)

// A kind is what a cell holds.
type kind uint8

const (
	absent      kind = iota // nothing, or a word for no score
	plain                   // a number with no decimal mark, or a word such as pass
	pointed                 // a number with a decimal point
	comma                   // a number with a decimal comma
	eitherComma             // a number such as 1,234, whose comma may part thousands
	grouped                 // a number with thousands separators
	text
	nested // a list or an object
	fine   // a word such as ok, which may be a score or a status
	loose  // a yes or no that could mean something else, such as Y, ja or a tick
	kinds
)

var groupedNumber = lazy.Regexp(`^[-+]?\d{1,3}([,.'’ \x{a0}\x{202f}]\d{3})+([.,]\d+)?$`)

// ParseScore reads a number with no comma, or a word such as pass or NaN.
func ParseScore(cell string) (score float64, ok bool) {
	score, k := parseCell(cell)
	return score, k <= pointed
}

// parseCell returns a cell's kind, and its score, which is Missing if it has none.
func parseCell(cell string) (float64, kind) {
	switch value, hasPoint, ok := canon.ParseDecimal(cell); {
	case !ok:
		return parseRareCell(cell)
	case hasPoint:
		return value, pointed
	default:
		return value, plain
	}
}

func parseRareCell(cell string) (float64, kind) {
	const longestNumber = 40
	switch {
	case cell == "":
		return model.Missing(), absent
	case cell[0] == '[' || cell[0] == '{':
		return model.Missing(), nested
	case len(cell) > longestNumber:
		return model.Missing(), text
	case cell[len(cell)-1]-'0' <= 9 || cell[len(cell)-1] == '%':
		return parseNumber(cell)
	}
	return parseWord(cell)
}

// parseNumber reads a number that may have a sign, an exponent, a decimal comma or a percent sign.
func parseNumber(cell string) (float64, kind) {
	number, percent := strings.CutSuffix(cell, "%")
	if percent {
		number = strings.TrimSpace(number) + "e-2"
	}
	if number[0] > '9' {
		return model.Missing(), text
	}
	k := plain
	if strings.IndexByte(number, '.') >= 0 {
		k = pointed
	} else if whole, fraction, found := strings.Cut(number, ","); found {
		k, number = comma, whole+"."+fraction
		if whole = strings.TrimLeft(whole, "+-"); len(fraction) == 3 && whole != "" && len(whole) <= 3 && whole[0] != '0' {
			k = eitherComma
		}
	}
	value, err := strconv.ParseFloat(number, 64)
	// ParseFloat also takes Go's hexadecimal and underscores.
	if (err == nil || errors.Is(err, strconv.ErrRange)) && strings.IndexByte(number, '_') < 0 && !isHexadecimal(number) {
		return value, k
	}
	if groupedNumber().MatchString(cell) {
		return model.Missing(), grouped
	}
	return model.Missing(), text
}

func isHexadecimal(number string) bool {
	return len(number) > 2 && (number[1]|0x20 == 'x' || number[2]|0x20 == 'x')
}

func appendLower(dst []byte, s string) []byte {
	for i := range len(s) {
		c := s[i]
		if c-'A' < 26 {
			c += 'a' - 'A'
		}
		dst = append(dst, c)
	}
	return dst
}
