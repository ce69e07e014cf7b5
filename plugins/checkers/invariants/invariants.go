// Package invariants is the checker that holds traces to Evarness's invariants.
package invariants

import (
	"context"
	_ "embed"
	"errors"
	"slices"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/contract"
	"github.com/evpipe/evpipe/core/compat/evarness"
	"github.com/evpipe/evpipe/core/model"
)

//go:embed doc.md
var doc string

// Plugin is the checker "invariants".
var Plugin = check.Checker[settings]{
	About: check.About{
		Name:    "invariants",
		Summary: "Checks whether every trace obeys the rules in an invariants.yaml file",
		Doc:     doc,
		Example: `checker "invariants" "declared" {
  input = importer.evarness.proof
  files = ["invariants.yaml"]
}`,
	},
	Revision: 2,
	Check:    checkRun,
}

type settings struct {
	Files        check.DataFiles `json:"files" doc:"The files of invariants. A later one overrides an earlier one by id."`
	IDs          []string        `json:"ids" doc:"The invariants to check. By default, those that the run declares, or else all in the files."`
	AllowVacuous *bool           `json:"allow_vacuous" doc:"Let an invariant pass even if it never applied. By default, only an invariant that the run declares may pass in that way."`
	EventTypes   []string        `json:"event_types" doc:"Event types of your own that the invariants name and the evidence may lack."`
	Unrelated    []string        `json:"unrelated" doc:"Names or values in the run that evpipe should not take for a misspelling of a name in an invariant, or for a redacted value."`
}

// Validate refuses an empty ids, which would read as no choice at all.
func (s *settings) Validate() error {
	if s.IDs != nil && len(s.IDs) == 0 {
		return check.BadSetting("ids", "is empty; name an invariant, or leave it out")
	}
	return nil
}

var (
	unusable    = check.Define("invariants.unusable", "{problem}", "problem")
	undefined   = check.Define("invariants.undefined", "the proof declares {id}, and no file defines it, so it was not checked: add its file to files, or list only the others in ids", "id")
	absentField = check.Define("invariants.absent_field", "no event that was searched has the field {fields}; correct the path, or set allow_vacuous = true", "fields")
	notPinned   = check.Define("invariants.not_pinned", "that {id} was checked as the proof defined it: the files do not give the proof's digest of its definitions", "id")
	byStandard  = check.Define("invariants.standard", "that {id} has no definition of your own: no file has it, so the standard one was checked", "id")
)

// A job is one invariant of one block.
type job struct {
	*evarness.Invariant
	block  *check.Block[settings]
	id     string
	limits []model.Note
}

func checkRun(_ context.Context, run *check.Run, blocks []*check.Block[settings]) error {
	var (
		jobs      []job
		contracts []*contract.Contract
	)
	for _, block := range blocks {
		more, err := plan(run.Run, block)
		if err != nil {
			block.Decide(model.Errored(unusable.With(err)))
		}
		jobs = append(jobs, more...)
	}
	for _, j := range jobs {
		contracts = append(contracts, &j.Contract)
	}
	decisions, err := contract.Check(run, contracts)
	for i, d := range decisions {
		jobs[i].decide(d)
	}
	return err
}

// plan compiles a block's invariants for a run, and decides at once those that cannot be.
func plan(run *model.Run, block *check.Block[settings]) (jobs []job, err error) {
	s := &block.Settings
	library, err := readLibrary(block)
	if err != nil {
		return nil, err
	}
	declared, pin := evarness.Declared(run)
	ids := s.IDs
	if len(ids) == 0 {
		ids = declared
	}
	if len(ids) == 0 {
		ids = library.IDs()
	}
	if len(ids) == 0 {
		return nil, errors.New("the run declares no invariant; give files or ids")
	}
	pinned := pin == "" || library.Digest(declared) == pin
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		j := job{block: block, id: id}
		if j.Invariant, err = library.Compile(id, run.Withheld); err != nil {
			d := model.Errored(unusable.With(err))
			// A proof often travels without its definitions, which is no fault in it or in the pipeline.
			if errors.Is(err, evarness.ErrUndefined) && block.Revision != 1 && pin != "" && len(s.IDs) == 0 {
				d = check.Decision{State: check.Insufficient, Findings: []check.Finding{{Note: undefined.With(id)}}}
			}
			d.Slice = id
			block.Decide(d)
			continue
		}
		isDeclared := slices.Contains(declared, id)
		if j.AllowVacuous = isDeclared; s.AllowVacuous != nil {
			j.AllowVacuous = *s.AllowVacuous
		}
		j.EventTypes = slices.Concat(j.EventTypes, s.EventTypes)
		j.Unrelated, j.Terse = s.Unrelated, block.Revision < 2
		if !library.Defines(id) {
			j.limits = append(j.limits, byStandard.With(id))
		} else if isDeclared && !pinned {
			j.limits = append(j.limits, notPinned.With(id))
		}
		jobs = append(jobs, j)
	}
	return jobs, nil
}

func readLibrary(block *check.Block[settings]) (*evarness.Library, error) {
	library := new(evarness.Library)
	for _, file := range block.Settings.Files {
		text, err := block.ReadFile(file)
		if err == nil {
			err = library.Add(file.Path, text)
		}
		if err != nil {
			return nil, err
		}
	}
	return library, nil
}

func (j job) decide(d check.Decision) {
	d.Slice = j.id
	allowed := j.block.Settings.AllowVacuous
	// An earlier revision that found a path absent looked no further.
	isUnbroken := d.State == check.Pass || j.Terse && contract.IsOnlyVacuous(d)
	if absent := j.AbsentFields(); isUnbroken && len(absent) > 0 && (allowed == nil || !*allowed) {
		d.State, d.Findings = check.Insufficient, []check.Finding{{Note: absentField.With(model.List(absent))}}
	}
	if d.State == check.Pass {
		d.Limits = append(d.Limits, j.limits...)
	}
	j.block.Decide(d)
}
