// Package rule is the checker that holds each recorded decision or score to an HCL condition.
package rule

import (
	"context"
	_ "embed"
	"slices"
	"strings"
	"sync"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/records"
	"github.com/evpipe/evpipe/core/check/selftest"
	"github.com/evpipe/evpipe/core/x/ordered"
)

//go:embed doc.md
var doc string

// Plugin is the checker "rule".
var Plugin = check.Checker[settings]{
	About: check.About{
		Name:    "rule",
		Summary: "Checks whether each recorded decision or score meets a condition or a table of transitions",
		Doc:     doc,
		Example: `checker "rule" "refund_limit" {
  input    = importer.trace.shop
  inv      = "REFUND-LIMIT"
  required = ["amount", "limit", "approved"]
  require  = data.approved == (data.amount <= data.limit)
  partitions = {
    at_limit   = data.amount == data.limit
    over_limit = data.amount > data.limit
  }
}`,
	},
	Revision: 2,
	Check:    checkRun,
}

type settings struct {
	records.Settings
	Require     check.Expr `json:"require" roots:"data" doc:"The condition that each record must meet."`
	Where       check.Expr `json:"where" roots:"data" doc:"Check only the records that meet this condition."`
	Partitions  check.Expr `json:"partitions" roots:"data" doc:"Classes of input that the evidence must reach, as { name = condition }. Each condition must be true of at least one passing record."`
	Transitions [][]string `json:"transitions" doc:"The allowed rows of [from, event, to]. Each record must be a row, and each row must be seen."`
	Transition  check.Expr `json:"transition" roots:"data" doc:"With transitions: how to read from, event and to out of a record. The default is [data.from, data.event, data.to]."`

	OptionalFields []string `json:"optional_fields" doc:"Fields that the rule reads but that may be absent from every record. Spell them as the rule does."`
}

// Validate refuses a block that demands nothing, or that does not compile.
func (s *settings) Validate() error {
	switch {
	case s.Require == "" && len(s.Transitions) == 0:
		return check.BadSetting("require", "give a condition here, or a table in transitions")
	case s.Transition != "" && len(s.Transitions) == 0:
		return check.BadSetting("transition", "goes with transitions")
	case slices.ContainsFunc(s.Transitions, func(row []string) bool { return len(row) != 3 }):
		return check.BadSetting("transitions", "each row is three strings: from, event and to")
	}
	if _, err := compile(s, nil); err != nil {
		return err
	}
	return s.Settings.Validate()
}

var demands = check.Define("rule.rule", "each {subject} {demand}", "subject", "demand")

func (s *settings) demand() string {
	var parts []string
	if s.Require != "" {
		parts = append(parts, "meets "+string(s.Require))
	}
	if len(s.Transitions) > 0 {
		parts = append(parts, "is a row of the transitions")
	}
	if s.Where != "" {
		return "where " + string(s.Where) + " " + strings.Join(parts, " and ")
	}
	return strings.Join(parts, " and ")
}

// check reads the decisions once for all the blocks that judge them, and each metric once.
func checkRun(ctx context.Context, run *check.Run, blocks []*check.Block[settings]) error {
	byMetric := map[string][]*check.Block[settings]{}
	for _, block := range blocks {
		byMetric[block.Settings.Metric] = append(byMetric[block.Settings.Metric], block)
	}
	for metric, blocks := range byMetric {
		if err := checkRecords(ctx, run, metric, blocks); err != nil {
			return err
		}
	}
	return nil
}

func checkRecords(ctx context.Context, run *check.Run, metric string, blocks []*check.Block[settings]) error {
	compileAll := func() (rules []*rule, err error) {
		rules = make([]*rule, len(blocks))
		for i := 0; i < len(blocks) && err == nil; i++ {
			rules[i], err = compile(&blocks[i].Settings, blocks[i].Settings.Withheld(run.Run))
			if err == nil {
				rules[i].scope.ShareLimits(rules[0].scope)
				rules[i].showsValues = blocks[i].Revision >= 2
				for _, w := range rules[i].watches {
					w.Stored = blocks[i].Revision < 2
				}
			}
		}
		return rules, err
	}
	rules, err := compileAll()
	if err != nil {
		return err
	}
	idle := sync.Pool{New: func() any {
		rules, _ := compileAll() // it did not fail above
		return &rules
	}}
	totals := newTallies(rules)
	queue := ordered.NewQueue(func(tallies []*records.Tally) error {
		for i, tally := range tallies {
			totals[i].Merge(tally)
		}
		return nil
	})
	err = records.Read(run, metric, func(chunk *records.Chunk) error {
		return queue.Go(func() ([]*records.Tally, error) {
			own := idle.Get().(*[]*rule)
			defer idle.Put(own)
			return evaluateChunk(*own, chunk)
		})
	})
	if _ = queue.Wait(); err != nil { // no job fails
		return err
	}
	for i, r := range rules {
		d, err := totals[i].Decide(run, r.partitionNames(), selftest.Test{Source: r.source(), Judge: func(witnesses [][]byte) ([]selftest.Outcome, error) {
			check.Alive(ctx)
			return r.outcomes(witnesses), nil
		}})
		if err != nil {
			return err
		}
		if d.State == check.Pass {
			for j, w := range r.watches {
				d.Findings = append(d.Findings, w.Findings(totals[i].Observed[j], nil)...)
			}
			if len(d.Findings) > 0 {
				d.State = check.Insufficient
			}
		}
		d.Rule = demands.With(r.Subject(), r.demand())
		blocks[i].Decide(d)
	}
	return nil
}

func newTallies(rules []*rule) []*records.Tally {
	tallies := make([]*records.Tally, len(rules))
	for i, r := range rules {
		r.scope.Refill()
		tallies[i] = r.NewTally()
	}
	return tallies
}

func evaluateChunk(rules []*rule, chunk *records.Chunk) ([]*records.Tally, error) {
	tallies := newTallies(rules)
	err := chunk.Each(func(record records.Record) error {
		for i, tally := range tallies {
			if !tally.Selects(record) || tally.Failed() {
				continue
			}
			if err := rules[i].evaluate(record, tally); err != nil {
				tally.Fail(record, err.Error())
			}
		}
		return nil
	})
	for i, r := range rules {
		for _, w := range r.watches {
			tallies[i].Observed = append(tallies[i].Observed, w.Take())
		}
	}
	return tallies, err
}
