// Package ruletest is `evpipe test`, which runs a pipeline's test blocks.
package ruletest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/importing"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/internal/verifying"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/outcome"
)

// Run runs a pipeline's test blocks: each has one checker decide inline
// evidence. It runs no exporter, and no importer but those that derive, and writes no bundle.
func Run(ctx context.Context, config *session.Config, source api.Source) (*api.TestReport, error) {
	p, err := pipeline.LoadOrModule(session.PipelineFile(source), source.Vars)
	if err != nil {
		return nil, err
	}
	suites, err := p.Suites()
	if err != nil {
		return nil, err
	}
	s, err := config.OpenProject(ctx, p)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	report := &api.TestReport{Passed: true, Tests: []api.TestResult{}, Untested: []string{}}
	tested := map[string]bool{}
	for _, suite := range suites {
		plan, err := Plan(s, suite)
		if err != nil {
			return nil, err
		}
		for _, test := range suite.Tests {
			at := slices.IndexFunc(plan.Policy.Checkers, func(b model.CheckerBlock) bool { return b.Address() == test.Checker[0] })
			decisions, err := decideTest(s, plan, plan.Policy.Checkers[at], test)
			if err != nil {
				return nil, fmt.Errorf("%s line %d: test %q: %w", test.File, test.Line, test.Name, err)
			}
			result := testResult(test, decisions)
			report.Tests, report.Passed = append(report.Tests, result), report.Passed && result.Passed
			tested[plan.Block(host.Checker, test.Checker[0]).Definition()] = true
		}
	}
	for _, b := range suites[0].Blocks {
		if b.Kind == host.Checker && !tested[b.Definition()] {
			report.Untested = append(report.Untested, b.Address())
		}
	}
	slices.Sort(report.Untested)
	report.Passed = report.Passed && len(report.Tests) > 0
	return report, nil
}

// Plan decodes and validates the blocks that a suite's tests can reach.
func Plan(s *session.Session, suite pipeline.TestSuite) (*pipeline.Plan, error) {
	return s.Plan(suite.Pipeline, session.Scope{Wants: func(b *pipeline.Block) bool { return b.Kind == host.Checker || b.TakesInput() }, PolicyOnly: true})
}

func testResult(test pipeline.Test, decisions []model.Decision) api.TestResult {
	r := api.TestResult{
		Name: test.Name, File: test.File, Line: test.Line, Checker: test.Checker[0],
		Expect: test.Expect, Finding: test.Finding, Findings: []outcome.Finding{},
	}
	found, worst := test.Finding == "", len(model.States)-1
	for _, d := range decisions {
		worst = min(worst, slices.Index(model.States, d.State))
		for _, f := range d.Reasons() {
			r.Findings, found = append(r.Findings, outcome.Finding{Finding: f, Message: f.String()}), found || f.Code == test.Finding
		}
	}
	r.State = model.States[worst]
	r.Passed = found && r.State == test.Expect
	return r
}

// decideTest judges the block alone, so no judge, waiver or claim changes its decisions.
func decideTest(s *session.Session, plan *pipeline.Plan, block model.CheckerBlock, test pipeline.Test) ([]model.Decision, error) {
	file, err := os.Create(s.Host.TempPath(s.Host.Scratch()))
	if err != nil {
		return nil, err
	}
	w := bundle.NewWriter(file)
	fed, derived := feed(&plan.Policy, block, test)
	err = writeTestRuns(w, fed, test)
	w.AddPolicy(&plan.Policy, plan.DataFiles)
	if err := errors.Join(err, w.Close(), file.Close()); err != nil {
		return nil, err
	}
	evidence, err := bundle.OpenEvidence(file.Name())
	if err != nil {
		return nil, err
	}
	defer evidence.Close()
	if _, err := s.Audit(evidence); err != nil {
		return nil, err
	}
	if len(derived) > 0 {
		if evidence, err = importing.Assemble(s, plan, append(derived, &importing.Part{Evidence: evidence})); err != nil {
			return nil, err
		}
		defer evidence.Close()
	}
	block.Judges = nil
	alone := &model.Policy{Checkers: []model.CheckerBlock{block}}
	checked, err := verifying.Check(s, evidence, alone.Checkers, plan)
	decisions := model.Judge(alone, evidence.Descriptions(), checked).Decisions
	for _, run := range evidence.Runs {
		if run.Error != nil { // the checker only says that its input broke
			decisions = append(decisions, model.Errored(*run.Error))
		}
	}
	return decisions, err
}

// feed says where a test's evidence goes. Events, and scores in another metric than the checker's, go to the start
// of a chain of derived importers, so that the test covers the deriving too. It returns the block as if it read
// that start, and the parts to derive.
func feed(policy *model.Policy, block model.CheckerBlock, test pipeline.Test) (_ model.CheckerBlock, derived []*importing.Part) {
	own := canon.Member(block.Settings, "metric")
	isOther := func(score pipeline.TestScore) bool {
		return score.Metric != "" && !bytes.Equal(canon.AppendString(nil, score.Metric), own)
	}
	start := func(addresses []string) []string {
		var imported []string
		for _, address := range policy.WithInputs(addresses[0]) {
			if importer := policy.Importer(address); importer == nil || !importer.IsDerived() {
				imported = append(imported, address)
			} else if !slices.ContainsFunc(derived, func(p *importing.Part) bool { return p.Block.Address() == address }) {
				derived = append(derived, &importing.Part{Block: *importer})
			}
		}
		return imported
	}
	if len(test.Events)+len(test.Decisions) > 0 || slices.ContainsFunc(test.Scores, isOther) {
		block.Input = start(block.Input)
	}
	if len(block.Also) > 0 && slices.ContainsFunc(test.Baseline, isOther) {
		block.Also = start(block.Also)
	}
	return block, derived
}

// writeTestRuns writes the test's evidence as if the block's importers had. What
// a record leaves out, such as its metric, comes from the block's setting of that name.
func writeTestRuns(w *bundle.Writer, block model.CheckerBlock, test pipeline.Test) error {
	setting := func(name string) string {
		if text := canon.Member(block.Settings, name); len(text) > 0 && text[0] == '"' {
			return canon.Unquote(text)
		}
		return ""
	}
	var runs []*bundle.RunWriter
	runOf := func(importer, system, suite string) *bundle.RunWriter {
		if i := slices.IndexFunc(runs, func(r *bundle.RunWriter) bool {
			return r.Importer == importer && r.System.Name == system && r.Suite.Name == suite
		}); i >= 0 {
			return runs[i]
		}
		run := w.NewRun()
		run.ID, run.Importer, run.System.Name, run.Suite.Name = importer+":"+strconv.Itoa(len(runs)+1), importer, system, suite
		runs = append(runs, run)
		return run
	}
	addScores := func(scores []pipeline.TestScore, importer, system, suite string) error {
		counts := map[[2]string]int{}
		for _, given := range scores {
			score := model.Score{Metric: cmp.Or(given.Metric, setting("metric")), Value: model.Missing(), Attempt: given.Attempt, Cluster: given.Cluster}
			if score.Metric == "" {
				return errors.New("each score needs a metric, as the checker has no such setting")
			}
			if given.Value != nil {
				score.Value = *given.Value
			}
			for _, name := range slices.Sorted(maps.Keys(given.Tags)) {
				score.Tags = append(score.Tags, model.Tag{Name: name, Value: given.Tags[name]})
			}
			column := [2]string{cmp.Or(given.System, system), score.Metric}
			counts[column]++
			score.Case = cmp.Or(given.Case, strconv.Itoa(counts[column]))
			runOf(importer, column[0], suite).AddScore(score)
		}
		return nil
	}

	err := addScores(test.Scores, block.Input[0], block.System, block.Suite)
	if len(runs) == 0 || len(test.Events)+len(test.Decisions) > 0 {
		writeTestTrace(runOf(block.Input[0], block.System, block.Suite), test, setting)
	}
	if len(block.Also) > 0 {
		suite := cmp.Or(setting("baseline_suite"), block.Suite)
		baselineErr := addScores(test.Baseline, block.Also[0], setting("baseline_system"), suite)
		err = cmp.Or(err, baselineErr)
	} else if len(test.Baseline) > 0 {
		err = errors.New("it gives a baseline, and the checker has no second input")
	}
	for _, run := range runs {
		run.Close()
	}
	return err
}

func writeTestTrace(run *bundle.RunWriter, test pipeline.Test, setting func(string) string) {
	orElse := func(given json.RawMessage, fallback string) json.RawMessage {
		return json.RawMessage(cmp.Or(string(given), fallback))
	}
	for _, event := range test.Events {
		run.Emit(event.Type, event.NodeID, orElse(event.Payload, "{}"))
	}
	for _, d := range test.Decisions {
		d.Inv, d.Req, d.OK = cmp.Or(d.Inv, setting("inv")), cmp.Or(d.Req, setting("req")), orElse(d.OK, "true")
		run.Emit(model.DecisionRecorded, "", d)
	}
	if len(test.Events)+len(test.Decisions) > 0 {
		run.EndTrace(model.Trace{ID: test.Name})
	}
}
