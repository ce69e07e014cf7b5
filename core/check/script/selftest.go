package script

import (
	"bytes"
	"errors"
	"slices"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/check/selftest"
	"github.com/evpipe/evpipe/core/model"
)

var (
	blind         = model.Define("script.blind", "the self-test changed, dropped and repeated what {function} is given, and it refused nothing, so it checks nothing; correct it, or set self_test = false and add a test block that it fails", "function")
	neverRefused  = model.Define("script.never_refused", "that {file} can fail: the self-test could not make what it looks for", "file")
	notSelfTested = model.Define("script.not_self_tested", "that {file} can fail: self_test is off", "file")
)

// A subject is a list that a script accepted, and the way to ask it about another in its place.
type subject struct {
	items [][]byte
	ask   func(m *machine, items [][]byte) (answer, error)
}

var errSettled = errors.New("the self-test has its answer")

// selfTest looks for a change to some lists that the script refuses. It returns why the script must not pass, or else
// what a pass leaves open.
func (m *machine) selfTest(s Settings, function string, sample []subject) (finding *model.Finding, limits []model.Note) {
	if !s.SelfTest {
		return nil, []model.Note{notSelfTested.With(m.name)}
	}
	if refuses, isDefined := m.mayRefuse[function]; refuses || !isDefined {
		t := &trial{machine: m.newMachine(m.ctx, m.noun, m.root.withheld), left: baseSteps / 10}
		t.isQuiet = true
		for _, round := range []func(subject){t.rearrange, t.changeFields, t.lengthen} {
			for _, own := range sample {
				round(own)
			}
		}
		if t.refused {
			return nil, nil
		}
		// No blind change makes a card number, or a call of a tool that the run never has.
		if m.seen.isSearching() || t.left <= 0 && len(m.seen.reads) > 0 {
			return nil, []model.Note{neverRefused.With(m.name)}
		}
	}
	return &model.Finding{Note: blind.With(function)}, nil
}

type trial struct {
	*machine
	left    int // steps
	refused bool
}

func (t *trial) isOver() bool { return t.refused || t.left <= 0 }

func (t *trial) try(own subject, items [][]byte) {
	if t.isOver() {
		return
	}
	a, err := own.ask(t.machine, items)
	t.left -= t.steps() + 4*len(items) + 16
	t.refused = err == nil && a.count > 0
}

func (t *trial) rearrange(own subject) {
	const most = 64
	reversed := slices.Clone(own.items)
	slices.Reverse(reversed)
	for _, items := range [][][]byte{nil, reversed, slices.Repeat(own.items, 2)} {
		t.try(own, items)
	}
	for i, item := range own.items[:min(len(own.items), most)] {
		t.try(own, slices.Concat(own.items[:i], own.items[i+1:]))
		t.try(own, slices.Concat(own.items[:i], slices.Repeat([][]byte{item}, most), own.items[i:]))
		t.try(own, slices.DeleteFunc(slices.Clone(own.items), func(other []byte) bool { return kindOf(other) == kindOf(item) }))
	}
}

// lengthen comes last, as it is the dearest.
func (t *trial) lengthen(own subject) {
	t.try(own, slices.Repeat(own.items, 1+20_000/(1+len(own.items))))
}

// kindOf tells events of one type and tool, or scores of one metric.
func kindOf(item []byte) string {
	return string(slices.Concat(canon.Member(item, "type"), canon.Member(canon.Member(item, "payload"), "tool"), canon.Member(item, "metric")))
}

// changeFields changes the values of one item of each kind: in its place, and then in place of all of its kind.
func (t *trial) changeFields(own subject) {
	kinds, done := make([]string, len(own.items)), map[string]bool{}
	for i, item := range own.items {
		kinds[i] = kindOf(item)
	}
	for i, item := range own.items {
		if done[kinds[i]] || t.isOver() {
			continue
		}
		done[kinds[i]] = true
		var sample selftest.Sample
		sample.Add(item)
		tried := map[string]bool{string(item): true}
		// The only error is errSettled.
		_, _ = selftest.Test{AnyField: true, Source: t.source, Judge: func(witnesses [][]byte) ([]selftest.Outcome, error) {
			for _, changed := range witnesses {
				if t.isOver() {
					return nil, errSettled
				} else if t.left--; tried[string(changed)] {
					continue
				}
				tried[string(changed)] = true
				items := slices.Clone(own.items)
				items[i] = changed
				t.try(own, items)
				if slices.Contains(kinds[i+1:], kinds[i]) && !bytes.Equal(canon.Member(changed, "value"), canon.Member(item, "value")) {
					for j := range items {
						if kinds[j] == kinds[i] {
							items[j] = changed
						}
					}
					t.try(own, items)
				}
			}
			return make([]selftest.Outcome, len(witnesses)), nil
		}}.Run(&sample)
	}
}
