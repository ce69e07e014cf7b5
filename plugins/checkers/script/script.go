// Package script is the checker that holds traces, records or scores to a project's Starlark script.
package script

import (
	"context"
	_ "embed"
	"fmt"
	"slices"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/records"
	"github.com/evpipe/evpipe/core/check/script"
	"github.com/evpipe/evpipe/core/model"
)

//go:embed doc.md
var doc string

// Plugin is the checker "script".
var Plugin = check.Checker[settings]{
	About: check.About{
		Name:    "script",
		Summary: "Checks whether a Starlark script accepts each trace or record, or a run's scores",
		Doc:     doc,
		Example: `checker "script" "house_rules" {
  input = importer.trace.agent
  file  = "rules.star"
}`,
	},
	Revision: 1,
	Check:    checkRun,
}

type settings struct {
	File check.DataFiles `json:"file" required:"true" doc:"The script, which defines check_trace, check_record or check_scores. The bundle gets a copy."`
	records.Settings
	Partitions     []string `json:"partitions" doc:"With check_record: classes of input that the evidence must reach. The script must assign each to at least one passing record."`
	OptionalFields []string `json:"optional_fields" doc:"Fields that the script reads and that a whole run may lack, as dotted paths."`
	EventTypes     []string `json:"event_types" doc:"Event types of your own that the script names and the evidence may lack."`
}

func (s *settings) isAboutRecords() bool {
	return s.Inv+s.Req != "" || len(s.Required)+len(s.NotInVerdict)+len(s.Partitions) > 0
}

// Validate checks the settings.
func (s *settings) Validate() error {
	if len(s.File) != 1 {
		return check.BadSetting("file", "it matches %d files; name one script, and give each other a block of its own", len(s.File))
	}
	if s.isAboutRecords() {
		return s.Settings.Validate()
	}
	return nil
}

// ValidateFiles compiles the script, so that its errors show before anything is imported.
func (s *settings) ValidateFiles(read func(model.Source) ([]byte, error)) error {
	if _, _, err := s.load(read); err != nil {
		return check.BadSetting("file", "%s", err)
	}
	return nil
}

// load compiles the script, and returns the function that the block calls.
func (s *settings) load(read func(model.Source) ([]byte, error)) (*script.Program, string, error) {
	p, err := script.Load(s.File[0], read)
	if err != nil {
		return nil, "", err
	}
	wanted := []string{script.CheckTrace, script.CheckScores, script.CheckRecord}
	if s.isAboutRecords() {
		wanted = []string{script.CheckRecord}
	} else if s.Metric != "" {
		wanted = wanted[1:]
	}
	defined, err := p.Defines(wanted...)
	if err != nil {
		return nil, "", err
	}
	if s.Inv+s.Metric == "" {
		defined = slices.DeleteFunc(defined, func(name string) bool { return name == script.CheckRecord })
	}
	switch name := s.File[0].Path; len(defined) {
	case 0:
		return nil, "", fmt.Errorf("%s has check_record; give the block inv, to judge recorded decisions, or metric, to judge scores", name)
	case 1:
		return p, defined[0], nil
	default:
		return nil, "", fmt.Errorf("%s has both %s and %s, and a block calls one; give each its own file", name, defined[0], defined[1])
	}
}

var demands = check.Define("script.rule", "{function} in {file} accepts {subject}", "function", "file", "subject")

func checkRun(ctx context.Context, run *check.Run, blocks []*check.Block[settings]) error {
	for _, block := range blocks {
		s := &block.Settings
		p, function, err := s.load(block.ReadFile)
		if err != nil {
			block.Decide(model.Errored(script.Broke.With(err)))
			continue
		}
		own := script.Settings{Unrelated: s.Unrelated, OptionalFields: s.OptionalFields, EventTypes: s.EventTypes, SelfTest: s.SelfTest}
		var d check.Decision
		subject := "each trace"
		switch function {
		case script.CheckTrace:
			d, err = p.CheckTraces(ctx, run, own)
		case script.CheckRecord:
			subject = "each " + s.Subject()
			d, err = p.CheckRecords(ctx, run, &s.Settings, s.Partitions, own)
		default:
			if subject = "the scores"; s.Metric != "" {
				subject += " of " + s.Metric
			}
			d, err = p.CheckScores(ctx, run, s.Metric, own)
		}
		if err != nil {
			return err
		}
		d.Rule = demands.With(function, s.File[0].Path, subject)
		block.Decide(d)
	}
	return nil
}
