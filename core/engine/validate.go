package engine

import (
	"context"
	"fmt"

	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/ruletest"
	"github.com/evpipe/evpipe/core/internal/session"
)

// A Validation describes a pipeline that is sound.
type Validation struct {
	Importers int `json:"importers"`
	Checkers  int `json:"checkers"`
	Exporters int `json:"exporters"`
	// Warnings are what would fail a run now, but may be as meant before the evals have run.
	Warnings []string `json:"warnings"`
}

// Validate checks a pipeline's settings and wiring, and reads no evidence. A
// fault in the pipeline is a *PipelineError.
func (e *Engine) Validate(ctx context.Context, source Source) (*Validation, error) {
	p, err := pipeline.LoadOrModule(session.PipelineFile(source), source.Vars)
	if err != nil {
		return nil, err
	}
	s, err := e.config().OpenProject(ctx, p)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if p.IsModule() {
		return validateModule(s)
	}
	plan, err := s.Plan(p, session.Scope{})
	if err != nil {
		return nil, err
	}
	if err := s.CheckFormats(plan, true); err != nil {
		return nil, err
	}
	if _, err := p.Suites(); err != nil {
		return nil, err
	}
	v := &Validation{len(plan.Policy.Importers), len(plan.Policy.Checkers), len(plan.Exports), []string{}}
	for _, b := range plan.Blocks {
		if _, err := plan.Sources(b); err != nil {
			v.Warnings = append(v.Warnings, fmt.Sprintf("%s.%s: %v", b.Kind, b.Address(), err))
		}
	}
	if !plan.Policy.Asserts() {
		v.Warnings = append(v.Warnings, "there is no checker, or only advisory ones, so a run would assert nothing and give FAILED")
	}
	return v, nil
}

// validateModule checks a module's folder, with each set of variables that its tests give.
func validateModule(s *session.Session) (*Validation, error) {
	suites, err := s.Project.Suites()
	if err != nil {
		return nil, err
	}
	v := &Validation{Warnings: []string{}}
	for _, suite := range suites {
		plan, err := ruletest.Plan(s, suite)
		if err != nil {
			return nil, err
		}
		v.Importers, v.Checkers = max(v.Importers, len(plan.Policy.Importers)), max(v.Checkers, len(plan.Policy.Checkers))
	}
	return v, nil
}

// Format returns a pipeline file's text as it is, and in the standard layout. It writes nothing.
func Format(path string) (source, formatted []byte, err error) { return pipeline.Format(path) }
