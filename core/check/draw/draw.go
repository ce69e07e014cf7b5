// Package draw picks the answers of a run that people are to label. The pick follows from a digest of the run's
// inputs, answers and scores, so `evpipe label` and the judge checker arrive at the same one.
package draw

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

// ErrNoAnswers reports a run that has neither its answers nor their digests.
var ErrNoAnswers = errors.New("the run has no answers to tie labels to")

// An Answer is the first attempt at a case, with the judge's score.
type Answer struct {
	Case, Attempt string
	Score         float64

	input, text string // digests
	repeated    bool   // several scores or texts have this attempt's name
	digest      [10]byte
}

// Digest stands for the input and the answer. A label counts only for the answer that has its digest.
func (a *Answer) Digest() string { return hex.EncodeToString(a.digest[:]) }

// IsEmpty reports whether the system gave no answer.
func (a *Answer) IsEmpty() bool { return a.text == "" }

// Read returns the answers that a metric has a row for. Their order depends neither on the file's, nor on the cases'
// ids where the inputs tell them apart, since some importers write ids by their settings.
func Read(run *bundle.Run, metric string) ([]*Answer, error) {
	var answers []*Answer
	described, _ := run.Metric(metric)
	byCase := make(map[string]*Answer, min(described.Scores, MaxCount))
	err := run.ScanScoreBlocks([]string{metric}, func(block *bundle.ScoreBlock) error {
		for row, id := range block.Case {
			a, attempt := byCase[id], bundle.At(block.Attempt, row)
			switch {
			case a == nil:
				a = &Answer{Case: strings.Clone(id)}
				byCase[a.Case], answers = a, append(answers, a)
			case attempt == a.Attempt:
				a.repeated = true
				continue
			case attempt == "" || a.Attempt != "" && attempt > a.Attempt:
				continue
			}
			input, _ := model.CutGrading(bundle.At(block.Content, row))
			*a = Answer{Case: a.Case, Attempt: strings.Clone(attempt), Score: block.Value[row], input: strings.Clone(input)}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = run.EachDetail(func(detail model.Detail) error {
		if a := byCase[detail.Case]; a != nil && a.Attempt == detail.Attempt {
			if text := answerDigest(detail.Fields); text != "" {
				a.repeated, a.text = a.repeated || a.text != "" && a.text != text, text
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := checkAnswers(answers); err != nil {
		return nil, err
	}
	identify(answers)
	return answers, nil
}

func checkAnswers(answers []*Answer) error {
	var repeated []string
	found := false
	for _, a := range answers {
		if found = found || !a.IsEmpty(); a.repeated {
			repeated = append(repeated, a.Case)
		}
	}
	if !found {
		return ErrNoAnswers
	} else if len(repeated) > 0 {
		return fmt.Errorf("case %s has several scores or answers, and nothing says which belong together: name the column that tells them apart in the importer's attempt", slices.Min(repeated))
	}
	return nil
}

// identify gives each answer a digest of its own, and sorts them by it.
func identify(answers []*Answer) {
	var buffer []byte
	name := func(a *Answer, id string) {
		buffer = buffer[:0]
		for _, part := range [...]string{a.input, a.text, id} {
			buffer = append(binary.AppendUvarint(buffer, uint64(len(part))), part...)
		}
		sum := sha256.Sum256(buffer)
		copy(a.digest[:], sum[:])
	}
	counts := make(map[[10]byte]int32, len(answers))
	for _, a := range answers {
		if a.input != "" {
			name(a, "")
			counts[a.digest]++
		}
	}
	for _, a := range answers {
		if a.input == "" || counts[a.digest] > 1 {
			name(a, a.Case)
		}
	}
	slices.SortFunc(answers, func(a, b *Answer) int { return bytes.Compare(a.digest[:], b.digest[:]) })
}

// A Draw is an endless list of picks from the answers of a run.
type Draw struct {
	stats.LabelDraw
	purpose      Purpose
	seed         [sha256.Size]byte
	all          []*Answer
	passes, rest []*Answer
}

// New returns the draw for a purpose, from what [Read] gave. passAt is the least score that is a pass.
//
// The seed covers every answer and score. Otherwise, mending the cases that were drawn, in the system or in the
// judge, would improve the sample and leave the rest of the run as it was.
func New(answers []*Answer, purpose Purpose, passAt float64) *Draw {
	d := &Draw{purpose: purpose, all: answers}
	hash := sha256.New()
	var buffer []byte
	for _, a := range answers {
		score := uint64(math.MaxUint64)
		if !model.IsMissing(a.Score) {
			score = math.Float64bits(a.Score + 0) // without the sign of a zero
		}
		buffer = binary.BigEndian.AppendUint64(append(buffer[:0], a.digest[:]...), score)
		hash.Write(buffer)
		if a.Score >= passAt {
			d.passes = append(d.passes, a)
		} else {
			d.rest = append(d.rest, a)
		}
	}
	if hash.Write([]byte(purpose)); purpose == Rate {
		hash.Write(binary.BigEndian.AppendUint64(nil, uint64(len(d.passes))))
	}
	hash.Sum(d.seed[:0])
	d.PassRate = float64(len(d.passes)) / float64(len(answers))
	return d
}

// Seed returns the start of the digest that the picks follow from.
func (d *Draw) Seed() string { return hex.EncodeToString(d.seed[:4]) }

// First returns the first picks. For validation they are all different, and so no more than the run has.
func (d *Draw) First(count int) (picks []*Answer) {
	if d.purpose == Validation {
		count = min(count, len(d.all))
	}
	moved := map[int]*Answer{} // the places that a shuffle has changed so far
	for i := range count {
		sum := sha256.Sum256(binary.BigEndian.AppendUint64(d.seed[:], uint64(i)))
		place := func(size int) int { return int(binary.BigEndian.Uint64(sum[:]) % uint64(size)) }
		switch chance := float64(binary.BigEndian.Uint64(sum[8:])>>11) / (1 << 53); {
		case d.purpose == Validation:
			j := i + place(len(d.all)-i)
			picks = append(picks, cmp.Or(moved[j], d.all[j]))
			moved[j] = cmp.Or(moved[i], d.all[i])
		case chance < d.Chance():
			picks = append(picks, d.passes[place(len(d.passes))])
		default:
			picks = append(picks, d.rest[place(len(d.rest))])
		}
	}
	return picks
}
