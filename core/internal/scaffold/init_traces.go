package scaffold

import (
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/adhoc"
	"github.com/evpipe/evpipe/core/model"
)

// A starterContract suits any agent whose every run has some event of a type.
// Without such events it would be vacuous, and prove nothing.
type starterContract struct {
	name, comment, needs string
	settings             []string
}

var starterContracts = []starterContract{
	{"finishes", "Each trace reaches its end, or is stopped by a guard.", model.RunStarted, []string{
		`eventually = event.type == "run_finished" || event.type == "policy_violation"`,
	}},
	{"no_runaway_loop", "No trace calls the model without end.", model.LLMRequest, []string{
		`count = event.type == "llm_request"`, "at_most = 25",
	}},
	{"silent_after_block", "Once a guard has blocked a trace, the model is not called again.", model.PolicyViolation, []string{
		`never = event.type == "llm_request"`, `after = event.type == "policy_violation"`,
	}},
	{"every_call_answered", "Each tool call has its own result or error.", model.ToolCalled, []string{
		`every = event.type == "tool_called"`, `followed_by = event.type == "tool_result" || event.type == "tool_error"`, "once = true",
	}},
}

func contractRecipe(d *draft) error {
	for _, in := range d.inputs {
		if in.HasRules || !slices.ContainsFunc(in.Runs, func(run *bundle.Run) bool { return run.Traces > 0 }) {
			continue
		}
		hasModule, err := d.offerAgentModule(in)
		if err != nil {
			return err
		}
		for _, c := range starterContracts {
			if !everyRunHas(in, c.needs) || hasModule && (c.needs == model.ToolCalled || c.needs == model.LLMRequest) {
				continue
			}
			settings := append([]string{"input = " + in.Reference()}, c.settings...)
			if c.needs == model.ToolCalled {
				if facts, err := factsOf(in.Runs); err != nil {
					return err
				} else if !facts.lacksIDs {
					settings = append(settings, "same = event.payload.call_id")
				}
			}
			d.check(c.comment, "contract", c.name, settings...)
		}
		d.comment(`The rules that matter most are your own. For example:
checker "contract" "refund_was_approved" {
  input       = ` + in.Reference() + `
  every       = event.type == "tool_called" && event.payload.tool == "refund"
  preceded_by = event.type == "approval_granted"
}`)
	}
	return nil
}

func everyRunHas(in *adhoc.Input, eventType string) bool {
	return !slices.ContainsFunc(in.Overviews, func(run *api.RunOverview) bool { return run.EventTypes[eventType] == 0 })
}
