package vacuity

import (
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/suggest"
)

var (
	hiddenError = model.Define("vacuous.hidden_error", "in `{setting}`, try or can hid an error that is not an absent field, where {values}; "+
		"read a value of the type that is needed, or wrap a list or an object in jsonencode", "setting", "values")
	hiddenValue = model.Define("vacuous.hidden_value", "`{setting}` reads {path}, where the producer wrote \"{value}\" in place of a value; "+
		`record the value, or add unrelated = ["{value}"] if that is the real one`, "setting", "path", "value")
	notAnObject = model.Define("vacuous.not_an_object", "`{setting}` reads {path}, but {holder} is {kind} here, not an object; "+
		"open a string with jsondecode, or go through a list with for", "setting", "path", "holder", "kind")
	neverEqual = model.Define("vacuous.never_equal", "`{setting}` compares {path}, which is {kind}, with {other}, and the two are never equal; "+
		"give both one type, as with tostring, tonumber or tolist", "setting", "path", "kind", "other")
	absentField = model.Define("vacuous.absent_field", "`{setting}` reads {path}, which the run never has; "+
		`correct the path, or add optional_fields = ["{path}"] if a whole run may lack it`, "setting", "path")
	misspeltField = model.Define("vacuous.misspelt_field", "`{setting}` reads {path}, and the run has \"{similar}\" in place of \"{name}\"; "+
		`correct the path, or add unrelated = ["{similar}"] if that is something else`, "setting", "path", "name", "similar")
	movedField = model.Define("vacuous.moved_field", "`{setting}` reads {path}, and this record has {other} in its place; "+
		`read that too, or add unrelated = ["{other}"] if it is something else`, "setting", "path", "other")
	onlyNull = model.Define("vacuous.only_null", "`{setting}` searches {path}, which is null wherever it is read; "+
		`record it, or add optional_fields = ["{path}"] if a whole run may lack it`, "setting", "path")
	misspeltName = model.Define("vacuous.misspelt_name", "`{setting}` tests {path} for \"{name}\", which does not match the run's \"{similar}\"; "+
		`correct the name, or add unrelated = ["{similar}"] if that is something else`, "setting", "path", "name", "similar")
	tooManyNames = model.Define("vacuous.too_many_names", "`{setting}` has too many names to check against those of the run; split the rule", "setting")
)

const (
	mostFindings = 10
	mostEffort   = 1 << 21 // a bundle may come from anyone
)

// Findings lists why a condition, which saw s in a whole run, could not have been relied on to fail it.
// names gives the run's values for the roles other than Data, which the caller collects once for all its rules.
func (w *Watch) Findings(s Observations, names map[Role][]string) (findings []model.Finding) {
	if s.doubt != nil {
		return []model.Finding{*s.doubt}
	}
	all := map[*Field]seen{}
	for i := range s.fields {
		all[w.Fields[i]] = s.fields[i]
	}
	if w.alwaysCan {
		findings = append(findings, model.Finding{Note: alwaysCan.With(w.Setting)})
	}
	effort := mostEffort
	for _, f := range w.Fields {
		values := names[f.Role]
		if f.Role == Data {
			values = all[f].values.Sorted()
		}
		for _, note := range slices.Concat(w.absence(f, all), w.mismatch(f, all), w.misspellings(f, values, &effort)) {
			isSaid := slices.ContainsFunc(findings, func(said model.Finding) bool { return said.Key() == note.Key() })
			if !isSaid && len(findings) < mostFindings {
				findings = append(findings, model.Finding{Note: note})
			}
		}
	}
	if effort < 0 {
		findings = append(findings, model.Finding{Note: tooManyNames.With(w.Setting)})
	}
	return findings
}

func (w *Watch) absence(f *Field, all map[*Field]seen) []model.Note {
	isListed := f.MayLack || f.isAmong(w.OptionalFields)
	isSearched := f.Searched&w.Against != 0 || slices.ContainsFunc(f.Tests, func(t Test) bool { return t.pattern != nil && t.Gives&w.Against != 0 })
	if all[f].kinds == Null && isSearched && f.isContent(len(f.Path)-1) && !isListed && len(f.Fallbacks) < 2 {
		return []model.Note{onlyNull.With(w.Setting, f.Name())}
	}
	if !all[f].missed || all[f].kinds != 0 {
		return nil
	}
	for _, pair := range all[f].beside.Sorted() {
		name, similar, _ := strings.Cut(pair, "\x00")
		isFallback := slices.ContainsFunc(f.Fallbacks, func(other *Field) bool { return slices.Contains(other.Path, similar) })
		if suggest.Similar(name, similar) && !isFallback && !slices.Contains(w.Unrelated, similar) {
			return []model.Note{misspeltField.With(w.Setting, f.Name(), name, similar)}
		}
	}
	// The rule says what to do without the field, and nothing in the run could be it.
	isOptional := all[f].leftOut && !all[f].rivalled
	if isListed || isOptional || all[f].found || slices.ContainsFunc(f.Fallbacks, func(other *Field) bool { return all[other].found }) {
		return nil
	}
	return []model.Note{absentField.With(w.Setting, f.Name())}
}

func (w *Watch) mismatch(f *Field, all map[*Field]seen) []model.Note {
	kindsOf := func(f *Field) Kinds {
		kinds := all[f].kinds &^ Null
		if f.Change != nil && kinds != 0 {
			return String
		}
		return kinds
	}
	own, other := kindsOf(f), f.Equals
	if f.Other != nil {
		other = kindsOf(f.Other)
	}
	if own == 0 || other == 0 || own&other != 0 {
		return nil
	}
	return []model.Note{neverEqual.With(w.Setting, f.Name(), own, other)}
}

func (w *Watch) misspellings(f *Field, values []string, effort *int) (notes []model.Note) {
	for i := 0; i < len(values) && f.Role != Data && len(f.misreadings) > 0 && *effort >= 0; i++ {
		*effort -= len(f.misreadings)
		if note, found := w.misread(f, values[i]); found {
			return []model.Note{note}
		}
	}
	for _, t := range f.Tests {
		if t.Gives&w.Against == 0 || len(notes) == mostFindings {
			continue
		}
		similar, found := f.similar(t, values, w.Unrelated, effort)
		if !found && !w.Stored && *effort >= 0 {
			similar, found = f.shortened(t, values, w.Unrelated)
		}
		if found {
			notes = append(notes, misspeltName.With(w.Setting, f.Name(), t.Text, similar))
		} else if piece, found := f.inWrongCase(t); found {
			notes = append(notes, wrongCase.With(w.Setting, f.Name(), piece, f.changed(piece)))
		} else if *effort < 0 {
			break
		} else if value, found := f.asPattern(t, values, w.Unrelated); found {
			notes = append(notes, notAPattern.With(w.Setting, f.Name(), t.Text, value))
		}
	}
	return notes
}
