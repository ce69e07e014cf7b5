// Package contract is the checker that holds a run's traces to rules about the
// order and content of their events.
package contract

import (
	"context"

	"github.com/evpipe/evpipe/core/check"
	engine "github.com/evpipe/evpipe/core/check/contract"
)

// Plugin is the checker "contract".
var Plugin = check.Checker[engine.Settings]{
	About: check.About{
		Name:    "contract",
		Summary: "Holds each trace to a rule about the order and content of its events",
		Doc: "A block takes one form: `never` with an optional `after`; `eventually`; `every` with `require`, " +
			"`preceded_by` or `followed_by`; or `count` with `at_most` or `at_least`, and an optional `sum`. Conditions are HCL " +
			"expressions on `event`, which has `type`, `payload`, `node_id` and `seq`, and on `trace`, which has `id`, `case` and `tags`. " +
			"`such_that` also reads [`partner`](../contracts.md#partners).\n\n" +
			"A contract that no event put to the test is `insufficient`, as is one on a trace that is paused, cut off " +
			"or partial, unless the trace already breaks it. A misspelt event type, or a field that is absent " +
			"or withheld, is an `error`. A contract that [could not have failed](../contracts.md#rules-that-cannot-fail), " +
			"as one with a misspelt tool could not, is `insufficient`.",
		Example: `checker "contract" "refund_was_approved" {
  input       = importer.trace.agent
  every       = event.type == "tool_called" && event.payload.tool == "refund"
  preceded_by = event.type == "approval_granted"
  same        = event.payload.args.order
  once        = true
}`,
	},
	Revision: 2,
	Check:    checkRun,
}

func checkRun(_ context.Context, run *check.Run, blocks []*check.Block[engine.Settings]) error {
	contracts := make([]*engine.Contract, len(blocks))
	for i, block := range blocks {
		contracts[i] = block.Settings.Contract()
		contracts[i].Terse = block.Revision < 2
	}
	decisions, err := engine.Check(run, contracts)
	for i, d := range decisions {
		blocks[i].Decide(d)
	}
	return err
}
