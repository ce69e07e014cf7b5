package ingest

import (
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

// Ungraded is the setting of an importer whose tool gives the lowest score to a case that it could not grade.
type Ungraded struct {
	CountAs string `json:"ungraded" oneof:"missing,lowest" doc:"What a case that could not be graded counts as. If this is unset, the case keeps the lowest score, as in the tool's own figure, but the run cannot pass an at_most rule or serve as a baseline."`
}

var ungradedMissing = model.Define("cases.ungraded", "{metric} is missing in {count} that could not be graded", "count", "metric")

// AreMissing reports whether ungraded cases must be written as missing scores.
func (u Ungraded) AreMissing() bool { return u.CountAs == "missing" }

// NoteUngraded records how many cases of a metric could not be graded, if any.
func (u Ungraded) NoteUngraded(run *sdk.RunWriter, metric string, count int) {
	switch {
	case count == 0:
	case u.AreMissing():
		run.AddNote(ungradedMissing.With(model.Count(count, "case"), metric))
	case u.CountAs == "":
		run.AddNote(model.Ungraded.With(model.Count(count, "case"), metric))
	}
}
