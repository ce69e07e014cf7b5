// Package vacuity finds why a rule could not have failed on the records that it was run on: it reads a field that none
// has, compares with a misspelt name, or reads a value that the producer hid. It changes no answer of a condition.
// A checker asks it only whether a pass is earned.
package vacuity

import (
	"cmp"
	"slices"

	"github.com/evpipe/evpipe/core/model"
)

// Settings are how a block settles a doubt. Embed them in the plugin's own.
type Settings struct {
	Unrelated      []string `json:"unrelated" doc:"Names or values in the run that evpipe should not take for a misspelling of a name in the rule, or for a redacted value."`
	OptionalFields []string `json:"optional_fields" doc:"Fields that the rule reads but that may be absent from a whole run. Spell them as the rule does."`
}

// An Outcome is a set of a condition's two answers.
type Outcome uint8

// The outcomes.
const (
	True Outcome = 1 << iota
	False
	Either = True | False
)

// Not returns the opposite answers.
func (o Outcome) Not() Outcome { return o&True<<1 | o&False>>1 }

// A Watch follows what one condition reads, on one goroutine.
type Watch struct {
	Settings
	// Setting is the condition's name in messages.
	Setting string
	// Against is the answer that counts against the record, as true does for never.
	Against Outcome
	// Cite places a note at the current record.
	Cite   func(model.Note) model.Finding
	Fields []*Field
	// Record is the c1 text of the current record, if the condition's fields may be sought elsewhere in it.
	Record []byte
	// Stored says that a checker's first revision made the decision. Its pass is not doubted on a mere guess.
	Stored bool

	doubt     *model.Finding
	alwaysCan bool
}

// Relevance returns the relevance of a field that counted towards an answer.
func (w *Watch) Relevance(answer bool) Relevance {
	if answer && w.Against == True || !answer && w.Against == False {
		return Read
	}
	return Favoured
}

// HidError notes that try or can hid an error other than an absent field, in reading some fields of a record.
func (w *Watch) HidError(record []byte, fields []*Field) {
	if w.doubt == nil {
		w.raise(hiddenError.With(w.Setting, cmp.Or(Describe(record, fields), "it is evaluated")))
	}
}

func (w *Watch) raise(note model.Note) {
	if w.doubt == nil {
		w.doubt = new(w.Cite(note))
	}
}

// Observations are what a watch saw in some records.
type Observations struct {
	fields []seen
	doubt  *model.Finding // the first record that the condition could not read
}

// Take returns what was seen so far, and starts again. Call it at points that depend on the data alone.
func (w *Watch) Take() Observations {
	s := Observations{fields: make([]seen, len(w.Fields)), doubt: w.doubt}
	for i, f := range w.Fields {
		s.fields[i], f.seen = f.seen, seen{}
	}
	w.doubt = nil
	return s
}

// Add takes in what the same condition saw in later records.
func (s *Observations) Add(later Observations) {
	s.doubt = cmp.Or(s.doubt, later.doubt)
	s.fields = append(s.fields, make([]seen, max(len(later.fields)-len(s.fields), 0))...)
	for i, next := range later.fields {
		s.fields[i].add(next)
	}
}

// Names is a set of names that stops growing at a limit, since a field with so many values holds data.
type Names map[string]struct{}

const (
	longestName = 200
	mostValues  = 256 // of one field, between two calls of Take
	mostNames   = 1 << 14
)

// Put adds a name, unless it is too long for one or the set is full.
func (n *Names) Put(name []byte) {
	if _, has := (*n)[string(name)]; has || len(name) > longestName || len(*n) >= mostNames {
		return
	}
	if *n == nil {
		*n = Names{}
	}
	(*n)[string(name)] = struct{}{}
}

// Add puts in the names of another set.
func (n *Names) Add(other Names) {
	for _, name := range other.Sorted() {
		n.Put([]byte(name))
	}
}

// Sorted lists the names.
func (n Names) Sorted() []string {
	names := make([]string, 0, len(n))
	for name := range n {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}
