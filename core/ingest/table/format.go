package table

import (
	"errors"
	"strings"
)

var errLostDigits = errors.New("the last number has fewer decimals than all above it and no line break follows, so the file is cut off; " +
	"if it is complete, end it with a line break")

// A fixedFormat watches for a column whose writer pads every number to the same decimals, as in 0.50.
type fixedFormat struct {
	rows, decimals int
	padded, varies bool
}

func (f *fixedFormat) add(cell string) {
	if f.varies || cell == "" {
		return
	}
	_, decimals, _ := strings.Cut(cell, ".")
	f.varies = decimals == "" || f.rows > 0 && len(decimals) != f.decimals
	f.rows, f.decimals, f.padded = f.rows+1, len(decimals), f.padded || strings.HasSuffix(decimals, "0")
}

// isCut reports whether a cell is the start of a number that such a writer would have gone on with.
func (f *fixedFormat) isCut(cell string) bool {
	const fewest = 5 // a few numbers that were typed may agree by chance
	_, decimals, pointed := strings.Cut(cell, ".")
	isNumber := strings.Trim(cell, "-.0123456789") == ""
	return isNumber && !f.varies && f.rows > 0 && (pointed && decimals == "" || f.padded && f.rows >= fewest && len(decimals) < f.decimals)
}
