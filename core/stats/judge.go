package stats

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// With fewer labels or smaller blocks, the labels alone give the narrower interval.
const (
	minLabels    = 50
	minBlockSize = 4
)

// ErrJudgeDrift reports a judge whose pass rate on a run cannot be reconciled
// with its error rates on the data that it was validated on.
var ErrJudgeDrift = errors.New("the judge's pass rate on this run does not fit its validated error rates")

// Judged is one case of a run that a judge graded.
type Judged struct {
	ID string
	// Pass is the judge's verdict. Give false where there is none, labelled
	// case or not: the labels correct for that like any other mistake.
	Pass bool
}

// Labelled is a judged case that was drawn at random for a person to label.
type Labelled struct {
	Judged
	// Human is the label on [0, 1]; a missing case if it was never given.
	Human Case
}

// JudgeCorrected estimates the rate at which people would pass the cases of a
// run, from their labels on a random sample of it and a judge's verdicts on all.
// The estimate counts labelled cases. BlockSize is the number of unlabelled
// cases set against each, or 0 if the labels alone were used.
func JudgeCorrected(labelled []Labelled, unlabelled []Judged, alpha float64) (e Estimate, blockSize int, err error) {
	if len(labelled) == 0 {
		return Estimate{}, 0, ErrEmpty
	}
	unit := Range{0, 1}
	labels := &Sample{r: unit}
	for _, l := range labelled {
		if err := labels.AddCase(l.Human); err != nil {
			return Estimate{}, 0, fmt.Errorf("label of case %q: %w", l.ID, err)
		}
	}
	labelOrder, otherOrder, err := hashOrder(labelled, unlabelled)
	if err != nil {
		return Estimate{}, 0, err
	}
	blockSize = len(unlabelled) / len(labelled)
	if len(labelled) < minLabels || blockSize < minBlockSize {
		e, err = labels.Estimate(alpha)
		return e, 0, err
	}

	blocks := &Sample{r: Range{-0.5, 1.5}}
	for block, i := range labelOrder {
		var lead int // passes in the block, less as many as the labelled case stands for
		for _, j := range otherOrder[block*blockSize:][:blockSize] {
			if unlabelled[j].Pass {
				lead++
			}
		}
		if labelled[i].Pass {
			lead -= blockSize
		}
		shift := float64(lead) / float64(2*blockSize)
		c := labelled[i].Human
		c.Value, c.Least, c.Most = c.Value+shift, c.Least+shift, c.Most+shift
		if err := blocks.AddCase(c); err != nil {
			return Estimate{}, 0, err
		}
	}
	e, err = blocks.Estimate(alpha)
	for _, x := range []*float64{&e.Value, &e.Least, &e.Most, &e.Lower, &e.Upper} {
		*x = unit.clip(*x)
	}
	return e, blockSize, err
}

// hashOrder returns the indexes of each set in the order of the SHA-256 of the
// ids, which has nothing to do with the scores or the order of the file.
func hashOrder(labelled []Labelled, unlabelled []Judged) (labelOrder, otherOrder []int, err error) {
	id := func(i int) string {
		if i < len(labelled) {
			return labelled[i].ID
		}
		return unlabelled[i-len(labelled)].ID
	}
	sum := func(i int) [sha256.Size]byte { return sha256.Sum256([]byte(id(i))) }
	type entry struct {
		start uint64 // of the hash, which nearly always settles the order
		index int
	}
	entries := make([]entry, len(labelled)+len(unlabelled))
	for i := range entries {
		hash := sum(i)
		entries[i] = entry{binary.BigEndian.Uint64(hash[:]), i}
	}
	compare := func(a, b entry) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		x, y := sum(a.index), sum(b.index)
		return bytes.Compare(x[:], y[:])
	}
	slices.SortFunc(entries, compare)
	otherOrder = make([]int, 0, len(unlabelled))
	for i, e := range entries {
		switch {
		case i > 0 && compare(e, entries[i-1]) == 0:
			return nil, nil, fmt.Errorf("case %q is given twice", id(e.index))
		case e.index < len(labelled):
			labelOrder = append(labelOrder, e.index)
		default:
			otherOrder = append(otherOrder, e.index-len(labelled))
		}
	}
	return labelOrder, otherOrder, nil
}

// RoganGladen corrects a judge's pass rate on a run with error rates measured
// on other data: its verdicts on cases that people passed (onGood), and on cases
// that they failed (onBad). It assumes that those rates carry over to the run.
//
// If the run refutes that, by a corrected rate wholly outside [0, 1], the error
// is ErrJudgeDrift: clipped to [1, 1], such an interval would pass any floor.
// For a judge no better than chance, Value is the uncorrected rate.
func RoganGladen(run, onGood, onBad Rate, alpha float64) (Estimate, error) {
	if err := checkAlpha(alpha); err != nil {
		return Estimate{}, err
	}
	p, err := run.estimate(alpha / 3)
	if err != nil {
		return Estimate{}, fmt.Errorf("the judged run: %w", err)
	}
	s, err := onGood.estimate(alpha / 3)
	if err != nil {
		return Estimate{}, fmt.Errorf("among labelled passes: %w", err)
	}
	f, err := onBad.estimate(alpha / 3)
	if err != nil {
		return Estimate{}, fmt.Errorf("among labelled fails: %w", err)
	}
	if p.Lower > max(s.Upper, f.Upper) || p.Upper < min(s.Lower, f.Lower) {
		return Estimate{}, ErrJudgeDrift
	}
	correct := func(rate, sensitivity, falsePositives, otherwise float64) float64 {
		if sensitivity <= falsePositives {
			return otherwise
		}
		return Range{0, 1}.clip((rate - falsePositives) / (sensitivity - falsePositives))
	}
	e := p
	e.Value = correct(p.Value, s.Value, f.Value, p.Value)
	e.Least = correct(p.Least, s.Most, f.Most, 0)
	e.Most = correct(p.Most, s.Least, f.Least, 1)
	e.Lower = correct(p.Lower, s.Upper, f.Upper, 0)
	e.Upper = correct(p.Upper, s.Lower, f.Lower, 1)
	return e, nil
}
