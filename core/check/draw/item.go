package draw

import (
	"fmt"
	"strconv"

	"github.com/evpipe/evpipe/core/x/lazy"
)

// LabelMetric is the metric under which the labels of a sheet are stored. Each rater is an attempt.
const LabelMetric = "label"

// Tie is the score of a label that is neither a pass nor a fail.
const Tie = 0.5

// MaxCount is the limit on the size of a draw.
const MaxCount = 1_000_000

// A Purpose says what labels are drawn for.
type Purpose string

// The purposes.
const (
	Validation Purpose = "validation" // a plain random sample, without replacement
	Rate       Purpose = "rate"       // with replacement, favouring the judge's passes
)

// An Item names a row of a sheet. Each row repeats the draw, so that sorting or deleting rows cannot lose it.
type Item struct {
	Purpose Purpose
	// Count is the size of the draw, and Looks how many sizes it has had with labels on it.
	Count, Looks int
	// Seed is the start of the digest that the draw came from, and Answer is an [Answer.Digest].
	Seed, Answer string
}

// String returns the item as a text that no spreadsheet takes for a number or a date.
func (i Item) String() string {
	return fmt.Sprintf("%s-%d-%d-%s-%s", i.Purpose, i.Count, i.Looks, i.Seed, i.Answer)
}

var itemText = lazy.Regexp(`^(validation|rate)-([1-9]\d{0,6})-([1-9]\d{0,2})-([0-9a-f]{8})-([0-9a-f]{20})$`)

// ParseItem undoes [Item.String].
func ParseItem(text string) (item Item, ok bool) {
	m := itemText().FindStringSubmatch(text)
	if m == nil {
		return item, false
	}
	item = Item{Purpose: Purpose(m[1]), Seed: m[4], Answer: m[5]}
	item.Count, _ = strconv.Atoi(m[2]) // the pattern admits only numbers
	item.Looks, _ = strconv.Atoi(m[3])
	return item, item.Count <= MaxCount
}
