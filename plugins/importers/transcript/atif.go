package transcript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/model"
)

func isATIF(version string) bool { return strings.HasPrefix(version, "ATIF-") }

// trajectory reads a document in the Agent Trajectory Interchange Format.
func (r *reducer) trajectory(p *piece, v *jsonio.Value) {
	r.steps(p, v, "")
	if len(p.items) == 0 {
		p.addGap(lostLines.With())
	}
	sum := tokens{}
	for _, it := range p.items {
		if it.kind == reply {
			sum = sum.plus(it.tokens)
		}
	}
	totals := v.Get("final_metrics")
	stated := tokens{ingest.FirstNumber(totals.Get("total_prompt_tokens")), ingest.FirstNumber(totals.Get("total_completion_tokens"))}
	// Totals may count model calls that are no step, so they show a loss only if nothing counts the steps.
	if stated[0] > sum[0] && totals.Get("total_steps").Type() == jsonio.TypeNull {
		p.addGap(lostLines.With())
	}
	if stated.stated() && !(stated[0] <= sum[0] && stated[1] <= sum[1]) {
		p.add(item{kind: usage, tokens: stated})
	}
	p.add(item{kind: end, name: model.RunFinished})
}

// steps adds the steps of an agent, and those of its sub-agents where it got their results.
func (r *reducer) steps(p *piece, v *jsonio.Value, agent string) {
	steps, unread := v.GetArray("steps"), slices.Clone(v.GetArray("subagent_trajectories"))
	if ingest.WholeNumber(v.Get("final_metrics", "total_steps"), 0) > len(steps) {
		p.addGap(lostLines.With())
	}
	if text(v, "continued_trajectory_ref") != "" {
		p.addGap(lostEnd.With())
	}
	for i, step := range steps {
		if ingest.WholeNumber(step.Get("step_id"), i+1) != i+1 {
			p.addGap(lostLines.With())
		}
		if step.GetBool("is_copied_context") {
			if agent == "" {
				p.addGap(lostStart.With())
			}
			continue
		}
		own := piece{format: trajectory}
		r.step(&own, step, cmp.Or(text(step, "model_name"), text(v, "agent", "model_name")))
		results := len(own.items)
		r.observation(&own, step)
		for k := range own.items {
			own.items[k].agent = cmp.Or(agent, r.name(text(step, "extra", "agent_id")))
		}
		p.items, own.items = append(p.items, own.items[:results]...), own.items[results:]
		unread = r.subagents(p, step, unread)
		p.take(&own)
		p.uncounted = p.uncounted || own.uncounted
	}
	if len(unread) > 0 {
		p.addGap(lostAgent.With())
	}
}

func (r *reducer) step(p *piece, step *jsonio.Value, modelName string) {
	switch source := text(step, "source"); source {
	case "user":
		if it := p.add(item{kind: prompt}); r.keeper.Wants("input") {
			it.value = text(step, "message")
			for _, part := range step.GetArray("message") {
				it.value = joinLines(it.value, text(part, "text"))
			}
		}
	case "system":
	case "agent":
		count := ingest.WholeNumber(step.Get("llm_call_count"), 1)
		if p.uncounted = count > 1; count == 0 {
			break
		}
		it := p.add(item{kind: reply, name: r.name(modelName), tokens: usageOf(step.GetObject("metrics"))})
		if message := step.Get("message"); message.Type() != jsonio.TypeArray {
			r.say(it, message)
		}
		for _, part := range step.GetArray("message") {
			if part.Exists("text") {
				r.say(it, part.Get("text"))
			}
		}
	default:
		r.unknown(p, source, step)
	}
	if calls := step.Get("tool_calls").Type(); calls != jsonio.TypeNull && calls != jsonio.TypeArray {
		r.unknown(p, "tool_calls", step)
	}
	for _, each := range step.GetArray("tool_calls") {
		tool := text(each, "function_name")
		if tool == "" {
			r.unknown(p, "call with no name", each)
			continue
		}
		id := text(each, "tool_call_id")
		refers := slices.ContainsFunc(step.GetArray("observation", "results"), func(result *jsonio.Value) bool {
			return text(result, "source_call_id") == id && len(result.GetArray("subagent_trajectory_ref")) > 0
		})
		r.call(p, id, tool, each.Get("arguments")).flags |= delegates.when(!refers && (tool == "Task" || tool == "Agent" || tool == "spawn_agent"))
	}
}

// observation adds a step's results. One that names no call is what came of all that have none of their own.
func (r *reducer) observation(p *piece, step *jsonio.Value) {
	var answered []string
	var shared []*jsonio.Value
	for _, result := range step.GetArray("observation", "results") {
		if id := text(result, "source_call_id"); id != "" {
			answered = append(answered, id)
			r.observed(p, id, result)
		} else if result.Get("content").Type() != jsonio.TypeNull {
			shared = append(shared, result)
		}
	}
	calls := step.GetArray("tool_calls")
	if len(shared) > 0 && len(calls) == 0 && text(step, "source") == "agent" {
		p.addGap(uncalled.With())
	}
	calls = slices.DeleteFunc(slices.Clone(calls), func(v *jsonio.Value) bool { return slices.Contains(answered, text(v, "tool_call_id")) })
	for i, each := range calls {
		if len(shared) > 0 {
			r.observed(p, text(each, "tool_call_id"), shared[min(i, len(shared)-1)])
		}
	}
}

func (r *reducer) observed(p *piece, id string, result *jsonio.Value) {
	extra := result.Get("extra")
	isError := cmp.Or(extra.Get("tool_result_is_error"), extra.Get("is_error"))
	// Harbor adds to the content of Claude Code's results, and keeps the original.
	content := cmp.Or(extra.Get("tool_result_metadata", "raw_tool_result", "content"), result.Get("content"))
	r.outcome(p, id, content, flagged.when(isError != nil)|failed.when(isError.GetBool()))
}

// subagents adds the steps of the embedded trajectories that a step refers to, and returns those still unread.
func (r *reducer) subagents(p *piece, step *jsonio.Value, unread []*jsonio.Value) []*jsonio.Value {
	for _, result := range step.GetArray("observation", "results") {
		for _, ref := range result.GetArray("subagent_trajectory_ref") {
			id := text(ref, "trajectory_id")
			at := slices.IndexFunc(unread, func(v *jsonio.Value) bool { return id != "" && text(v, "trajectory_id") == id })
			if at < 0 {
				p.addGap(lostAgent.With())
				continue
			}
			p.unordered = p.unordered || len(step.GetArray("tool_calls")) > 1 || len(result.GetArray("subagent_trajectory_ref")) > 1
			r.steps(p, unread[at], r.name(cmp.Or(text(unread[at], "agent", "name"), unnamedAgent)))
			unread = slices.Delete(unread, at, at+1)
		}
	}
	return unread
}
