// Package spec is the checker that holds recorded decisions to a specification in Witnessbox's format.
package spec

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/model"
)

type settings struct {
	Spec           check.DataFiles `json:"spec" required:"true" doc:"The spec.toml of requirements and invariants."`
	Checks         check.CodeFiles `json:"checks" doc:"The project's checks.py. With it the block is a project checker, and may list further files in code."`
	Known          check.DataFiles `json:"known" doc:"A known.toml of waived findings."`
	Baseline       check.DataFiles `json:"baseline" doc:"Earlier evidence to compare with."`
	Scope          []string        `json:"scope" doc:"The ids of the invariants that must be covered and self-tested. By default, all. Every record is checked either way."`
	AllowUncovered bool            `json:"allow_uncovered" doc:"List coverage gaps as not established, in place of failing on them."`
	SelfTest       bool            `json:"self_test" default:"true" doc:"Change the witnesses of accepted records, and fail if a checker ignores a field."`
	Timeout        string          `json:"timeout" local:"true" default:"10m" doc:"How long checks.py may run each time that it is started."`
}

// Validate checks what needs no file to be read.
func (s *settings) Validate() error {
	counts := map[string]int{"spec": len(s.Spec), "checks": len(s.Checks), "known": len(s.Known)}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if counts[name] > 1 || counts[name] == 0 && name == "spec" {
			return check.BadSetting(name, "must name one file, and names %d", counts[name])
		}
	}
	if s.Scope != nil && len(s.Scope) == 0 {
		return check.BadSetting("scope", "is empty, so nothing would have to be covered; leave it out to cover all")
	}
	return check.ValidateTimeout(s.Timeout)
}

//go:embed doc.md
var doc string

// New returns the checker "spec". It starts no process itself, so that evpipe-verify can link it: python
// runs a project's checks.py, and may be nil where no block that sets checks is ever decided.
func New(python Python) check.Checker[settings] {
	return check.Checker[settings]{
		About:    about,
		Revision: 2,
		Check: func(ctx context.Context, run *check.Run, blocks []*check.Block[settings]) error {
			return checkRun(ctx, run, blocks, python)
		},
	}
}

var about = check.About{
	Name:    "spec",
	Summary: "Checks whether an application's recorded decisions obey a specification in spec.toml",
	Doc:     doc,
	Example: `checker "spec" "approved" {
  input    = importer.witnessbox.app
  spec     = "ebt/spec.toml"
  checks   = "ebt/checks.py"
  known    = "ebt/known.toml"
  baseline = "ebt/baseline.jsonl"
}`,
}

var (
	demands     = check.Define("spec.rule", "each recorded decision obeys {spec}, and what it demands is covered", "spec")
	cannotCheck = check.Define("spec.cannot_check", "{problem}", "problem")
)

func checkRun(ctx context.Context, run *check.Run, blocks []*check.Block[settings], python Python) error {
	for _, block := range blocks {
		d, err := decide(ctx, run, block, python)
		if bundle.IsInvalid(err) || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		} else if err != nil {
			d = model.Errored(cannotCheck.With(err))
		}
		d.Rule = demands.With(block.Settings.Spec[0].Path)
		block.Decide(d)
	}
	return nil
}

func decide(ctx context.Context, run *check.Run, block *check.Block[settings], python Python) (check.Decision, error) {
	a, err := newAudit(ctx, block, python)
	if err == nil {
		err = a.refuseWithheld(run.Withheld)
	}
	if err == nil {
		err = a.evaluateAll(ctx, run)
	}
	if err != nil {
		return check.Decision{}, err
	}
	// A waiver with a date covered the text of one in revision 1. Only a pass that rests on that is wrong.
	d, err := a.decide(ctx, run)
	for _, w := range a.waivers {
		if w.refusal != nil && (block.Revision > 1 || w.used > 0 && d.State == check.Pass) {
			return d, fmt.Errorf("%s: %w", a.Known[0].Path, w.refusal)
		}
	}
	return d, err
}
