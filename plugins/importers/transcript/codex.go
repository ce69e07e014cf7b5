package transcript

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/lazy"
)

var (
	// codexLines are the types of line in a rollout. A token_usage_record repeats a token_count.
	codexLines = []string{"session_meta", "response_item", "event_msg", "turn_context", "compacted", "token_usage_record", "world_state"}
	// quietEvents hold no call and no answer, or repeat a response_item.
	quietEvents = []string{
		"user_message", "agent_message", "agent_reasoning", "agent_reasoning_raw_content", "agent_reasoning_section_break", "item_started",
		"context_compacted", "thread_settings_applied", "thread_name_updated", "thread_rolled_back", "entered_review_mode",
		"exited_review_mode", "exec_command_begin", "exec_command_output_delta", "patch_apply_begin", "mcp_tool_call_begin",
		"web_search_begin", "web_search_end", "view_image_tool_call", "plan_update", "turn_diff", "warning", "stream_error", "error",
	}
	quietItems = []string{"usermessage", "reasoning", "todolist", "plan", "error", "contextcompaction", "imageview"}
)

// codexLine reads a line of a rollout, Codex's session log.
func (r *reducer) codexLine(p *piece, v *jsonio.Value, kind string) {
	p.format = codexLog
	switch inner := text(v, "type"); {
	case kind == "session_meta":
		p.session, p.opens = cmp.Or(text(v, "id"), text(v, "session_id")), true
		if v.Exists("source", "subagent") {
			p.addGap(lostStart.With())
		}
	case kind == "turn_context":
		p.model = r.name(text(v, "model"))
	case kind == "compacted":
		p.add(item{kind: compaction})
	case kind == "response_item" && inner != "ghost_snapshot":
		r.message(p, v)
		for i := range p.items {
			if it := &p.items[i]; it.kind == call && it.name == "spawn_agent" {
				it.flags |= delegates
			} else if it.kind == call && strings.HasPrefix(text(v, "namespace"), "mcp__") {
				it.name = r.name(strings.TrimSuffix(text(v, "namespace"), "__") + "__" + text(v, "name"))
			}
		}
	case kind == "event_msg":
		r.codexNotice(p, v, inner)
	}
}

func (r *reducer) codexNotice(p *piece, v *jsonio.Value, kind string) {
	switch kind {
	case "task_started", "turn_started":
		p.add(item{kind: begin})
	case "task_complete", "turn_complete":
		if ending := p.add(item{kind: end, name: model.RunFinished}); v.Get("error").Type() != jsonio.TypeNull {
			ending.name = model.RunFailed
		} else if text(v, "last_agent_message") != "" {
			ending.flags |= afterAnswer
		}
	case "turn_aborted":
		p.add(item{kind: end, name: model.RunPaused})
	case "token_count":
		if total := v.GetObject("info", "total_token_usage"); total != nil {
			p.add(item{kind: usage, tokens: usageOf(total), flags: cumulative})
		}
	case "item_completed":
		r.codexItem(p, v.Get("item"), true)
	case "exec_command_end", "patch_apply_end", "mcp_tool_call_end":
		didFail := v.GetInt("exit_code") != 0 || v.Get("success").Type() == jsonio.TypeFalse || v.Exists("result", "Err") || v.GetBool("result", "Ok", "isError")
		p.add(item{
			kind: outcome, id: ingest.DistinctName(text(v, "call_id")),
			flags: echo | flagged | failed.when(didFail) | rejected.when(text(v, "status") == "declined"),
		})
	default:
		if !slices.Contains(quietEvents, kind) {
			r.passOver(p, kind, v)
		}
	}
}

// codexEvent reads a line of codex exec --json.
func (r *reducer) codexEvent(p *piece, v *jsonio.Value, kind string) {
	p.format, p.uncounted = codexStream, true
	if digits, isNumbered := strings.CutPrefix(text(v, "item", "id"), "item_"); isNumbered {
		if number, err := strconv.Atoi(digits); err == nil {
			p.number = number + 1
		}
	}
	switch kind {
	case "thread.started":
		p.session, p.opens = text(v, "thread_id"), true
	case "turn.started":
		p.add(item{kind: begin})
	case "turn.completed":
		p.add(item{kind: usage, tokens: tokensOf(v), flags: cumulative})
		p.add(item{kind: end, name: model.RunFinished})
	case "turn.failed":
		p.add(item{kind: end, name: model.RunFailed})
	case "item.started", "item.completed":
		r.codexItem(p, v.Get("item"), kind == "item.completed")
	case "item.updated":
	default:
		r.passOver(p, kind, v)
	}
}

// codexItem reads what Codex did, under the names that its model calls the tools by. In a rollout
// most such items repeat a response_item.
func (r *reducer) codexItem(p *piece, v *jsonio.Value, done bool) {
	written := cmp.Or(text(v, "type"), text(v, "item_type"))
	var tool string
	var args, result *jsonio.Value
	only := func(wanted string) *jsonio.Value { return v.Only(func(key string) bool { return key == wanted }) }
	switch kind := strings.ToLower(strings.ReplaceAll(written, "_", "")); {
	case kind == "agentmessage" || kind == "assistantmessage":
		if done && p.format == codexStream {
			r.say(p.add(item{kind: reply, tokens: noTokens}), v.Get("text"))
		}
		return
	case kind == "commandexecution":
		tool, args, result = "exec_command", commandArgs(v.Get("command")), v.Get("aggregated_output")
	case kind == "filechange":
		tool, args, result = "apply_patch", only("changes"), v.Get("status")
	case kind == "mcptoolcall":
		tool, args = "mcp__"+text(v, "server")+"__"+text(v, "tool"), v.Get("arguments")
		result = cmp.Or(v.GetObject("error"), v.GetObject("result", "structured_content"), v.Get("result", "content"))
	case kind == "websearch" && p.format == codexStream:
		tool, args = "web_search", only("query")
	case strings.HasPrefix(kind, "collab"):
		p.addGap(lostAgent.With())
		return
	case kind == "websearch" || slices.Contains(quietItems, kind):
		return
	default:
		r.unknown(p, written, v)
		return
	}
	id, status := text(v, "id"), text(v, "status")
	r.call(p, id, tool, args).flags |= started | echo.when(done)
	if done && status != "in_progress" {
		flags := flagged | failed.when(status == "failed" || v.GetInt("exit_code") != 0) | rejected.when(status == "declined")
		// The output is the command's own, so none of its words says how it ended.
		it := r.outcome(p, id, result, flags)
		it.flags = it.flags&^rejected | flags | echo.when(p.format == codexLog)
	}
}

var shellCall = lazy.Regexp(`(?s)^(?:\S*/)?(?:ba|z|da)?sh (-l?c) (.*)$`)

// commandArgs gives the arguments of the exec_command call that ran a command line, or a list of words.
func commandArgs(command *jsonio.Value) *jsonio.Value {
	line, option := jsonio.Text(command), ""
	if words := command.GetArray(); len(words) == 3 && strings.HasSuffix(text(words[0]), "sh") {
		option, line = text(words[1]), text(words[2])
	} else if match := shellCall().FindStringSubmatch(line); match != nil {
		if script, isOneWord := unquoteWord(match[2]); isOneWord {
			option, line = match[1], script
		}
	}
	json := canon.AppendString([]byte(`{"cmd":`), line)
	if option == "-c" { // a login shell is the default, which a model leaves out
		json = append(json, `,"login":false`...)
	}
	args, _ := new(jsonio.Parser).ParseInPlace(append(json, '}')) // it was just written
	return args
}

// unquoteWord undoes a POSIX shell's quoting of one word.
func unquoteWord(quoted string) (word string, ok bool) {
	var out []byte
	var quote byte
	for i := 0; i < len(quoted); i++ {
		switch c := quoted[i]; {
		case quote == 0 && c == ' ':
			return "", false
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case quote != 0 && c == quote:
			quote = 0
		case c == '\\' && i+1 < len(quoted) && (quote == 0 || quote == '"' && strings.IndexByte("\"\\$`", quoted[i+1]) >= 0):
			i++
			out = append(out, quoted[i])
		default:
			out = append(out, c)
		}
	}
	return string(out), quote == 0
}

// codexStatus reads how a call ended from the heading that Codex puts above a command's output.
func codexStatus(v *jsonio.Value) flag {
	var code []byte
	switch {
	case startsWith(v, "Chunk ID: ", "Wall time: ", "Exit code: "):
		heading, _, _ := bytes.Cut(v.Raw(), []byte(`\nOutput:`))
		var found bool
		if _, code, found = bytes.Cut(heading, []byte("exited with code ")); !found {
			_, code, _ = bytes.Cut(heading, []byte("Exit code: "))
		}
	case startsWith(v, `{\"output\":`):
		const mark = `\"metadata\":{\"exit_code\":`
		if at := bytes.LastIndex(v.Raw(), []byte(mark)); at >= 0 {
			code = v.Raw()[at+len(mark):]
		}
	case startsWith(v, "exec command rejected by user", "patch rejected by user"):
		return rejected
	}
	if len(code) == 0 {
		return 0
	}
	return flagged | failed.when(code[0] != '0')
}
