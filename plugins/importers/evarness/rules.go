package evarness

import (
	"errors"
	"fmt"
	"slices"

	"github.com/evpipe/evpipe/core/check/contract"
	"github.com/evpipe/evpipe/core/compat/evarness"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

var (
	broken        = sdk.Define("evarness.broken", "the invariant {id} is broken in {scenarios}, the first being {place}", "id", "scenarios", "place")
	moreBroken    = sdk.Define("evarness.more_broken", "{count} more invariants are broken", "count")
	notGiven      = sdk.Define("evarness.results_imported", "the results of {ids} are imported, not rechecked: contracts does not define them", "ids")
	notCheckable  = sdk.Define("evarness.result_imported", "the result of {id} is imported, not rechecked: {problem}", "id", "problem")
	digestUnknown = sdk.Define("evarness.definitions_imported", "the digest of the invariants' definitions is imported: {ids} were rechecked by their standard definitions, which contracts lacks", "ids")
)

// mostNotes is how many invariants get a note of their own.
const mostNotes = 20

// rules are the invariants that a run declares, of which some can be checked again.
type rules struct {
	ids []string
	// watched gives each id's place among the watcher's contracts, or -1.
	watched []int
	watcher *contract.Watcher
	// pinned says that the definitions are the very ones that the proof was made with.
	pinned bool
	broken []tally
	notes  []model.Note
}

// newRules compiles the invariants of some ids. pin is the digest of their definitions, or "".
func (im *importer) newRules(ids []string, pin string) (*rules, error) {
	const mostInvariants = 10_000
	if len(ids) > mostInvariants {
		return nil, fmt.Errorf("it declares more than the limit of %d invariants", mostInvariants)
	}
	r := &rules{ids: ids, broken: make([]tally, len(ids)), pinned: im.Contracts != nil && im.library.Digest(ids) == pin}
	var (
		contracts           []*contract.Contract
		standard, undefined []string
	)
	for _, id := range ids {
		invariant, err := im.library.Compile(id, nil)
		// A proof that pins no definition for an id was made without one.
		if !im.library.Defines(id) && (r.pinned || errors.Is(err, evarness.ErrUndefined)) {
			r.watched, undefined = append(r.watched, -1), append(undefined, id)
			continue
		}
		if err != nil {
			if r.watched = append(r.watched, -1); len(r.notes) < mostNotes {
				r.notes = append(r.notes, notCheckable.With(id, err))
			}
			continue
		}
		if !im.library.Defines(id) {
			standard = append(standard, id)
		}
		r.watched, contracts = append(r.watched, len(contracts)), append(contracts, &invariant.Contract)
	}
	if im.Contracts != nil && pin != "" && !r.pinned && len(ids) > 0 {
		if undefined != nil {
			return nil, fmt.Errorf("contracts does not define %s, which the proof declares; add the file that does", model.List(undefined))
		}
		if standard == nil {
			return nil, errors.New("the definitions in contracts are not those that the proof was made with, as their digest does not match its invariant_defs_sha256; prove again, or give the files as they were")
		}
	}
	if undefined != nil {
		r.notes = append(r.notes, notGiven.With(model.List(undefined)))
	}
	if standard != nil && pin != "" {
		r.notes = append(r.notes, digestUnknown.With(model.List(standard)))
	}
	var err error
	r.watcher, err = contract.NewWatcher(contracts)
	return r, err
}

// results are what Evarness says of a scenario's invariants.
type results struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Results []struct {
		ID string `json:"id"`
		OK bool   `json:"ok"`
	} `json:"results"`
}

func (r *results) ids() (ids []string) {
	for _, row := range r.Results {
		ids = append(ids, row.ID)
	}
	return ids
}

// check holds stated results to their own counts and, if the scenario has events, to those.
func (r *rules) check(stated *results, id string, o *observed) error {
	if !slices.Equal(stated.ids(), r.ids) {
		return fmt.Errorf("its results are not one for each of the declared invariants %s", model.List(r.ids))
	}
	passed := 0
	for i, row := range stated.Results {
		rechecked := o != nil && r.watched[i] >= 0
		var breach *model.Finding
		if rechecked {
			breach = o.breaches[r.watched[i]]
		}
		switch {
		case row.OK && breach != nil:
			return r.contradicted(row.ID, placeOf(id, breach))
		case row.OK:
			passed++
		case rechecked && breach == nil && r.pinned:
			return fmt.Errorf("it says that %q is broken, but its events satisfy it", row.ID)
		default:
			r.broken[i].Add(placeOf(id, breach))
		}
	}
	if failed := len(r.ids) - passed; stated.Passed != passed || stated.Failed != failed {
		return fmt.Errorf("it counts %d passed and %d failed, and its results have %d and %d", stated.Passed, stated.Failed, passed, failed)
	}
	return nil
}

func (r *rules) contradicted(id, place string) error {
	err := fmt.Errorf("it says that %q holds, and its events break it (%s)", id, place)
	if r.pinned {
		return err
	}
	return fmt.Errorf("%w; if it was proved with another definition, give that file as contracts", err)
}

// observe takes a trace that states no results. One that has not ended is
// broken only by an event, not by the lack of one.
func (r *rules) observe(o *observed) {
	for i, at := range r.watched {
		if at < 0 || o.breaches[at] == nil || len(o.trace.Gaps) > 0 {
			continue
		}
		if breach := o.breaches[at]; breach.Event != nil || o.trace.Whole() {
			r.broken[i].Add(placeOf(o.trace.ID, breach))
		}
	}
}

func placeOf(id string, breach *model.Finding) string {
	if breach == nil || breach.Event == nil {
		return id
	}
	return fmt.Sprintf("%s, event %d", id, *breach.Event)
}

func (r *rules) report(run *model.Run) {
	run.Notes = append(run.Notes, r.notes...)
	var failures []model.Note
	for i, t := range r.broken {
		t.report(&failures, broken, r.ids[i])
	}
	if more := len(failures) - mostNotes; more > 0 {
		failures = append(failures[:mostNotes], moreBroken.With(more))
	}
	run.Failures = append(run.Failures, failures...)
}
