// Package contract is the checker that holds a run's traces to rules about the
// order and content of their events.
package contract

import (
	"context"
	_ "embed"

	"github.com/evpipe/evpipe/core/check"
	engine "github.com/evpipe/evpipe/core/check/contract"
)

//go:embed doc.md
var doc string

// Plugin is the checker "contract".
var Plugin = check.Checker[engine.Settings]{
	About: check.About{
		Name:    "contract",
		Summary: "Checks whether every trace obeys a rule about the order and content of its events",
		Doc:     doc,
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
