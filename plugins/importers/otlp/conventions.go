package otlp

import (
	"bytes"
	"slices"
	"strings"
	"sync"
)

// A fact is something that each convention has its own attribute for.
type fact uint8

const (
	operation fact = iota
	spanKind
	vercelOperation
	mcpMethod
	toolName
	toolCallID
	toolArgs
	toolResult
	modelName
	modelInput
	modelOutput
	responseID
	finishReason
	vercelToolCalls
	inputTokens
	outputTokens
	agentName
	errorType
	toolParameters
	metadata
	session
	spokenText
	usageDetails
	level
	toolStatus
	deferral
	finalResult
	adkEvent
	graphNode
	testCase
	facts
)

// usageAttribute is MLflow's name for an object of token counts, under which LangSmith's is put too.
const usageAttribute = "mlflow.chat.tokenUsage"

// attributeNames gives the attributes that may state each fact, the most trusted first.
var attributeNames = [facts][]string{
	operation:       {"gen_ai.operation.name", "llm.request.type"},
	spanKind:        {"openinference.span.kind", "traceloop.span.kind", "langfuse.observation.type", "langsmith.span.kind", "mlflow.spanType"},
	vercelOperation: {"ai.operationId"},
	mcpMethod:       {"mcp.method.name"},
	toolName:        {"gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name"},
	toolCallID:      {"gen_ai.tool.call.id", "tool_call.id", "tool.id", "ai.toolCall.id", "metadata.lc_tool_call_id"},
	toolArgs: {
		"gen_ai.tool.call.arguments", "ai.toolCall.args", "ai.toolCall.input",
		"gcp.vertex.agent.tool_call_args", "tool_arguments", "input.value", "traceloop.entity.input",
		"langfuse.observation.input", "gen_ai.tool.arguments", "gen_ai.prompt", "mlflow.spanInputs",
	},
	toolResult: {
		"gen_ai.tool.call.result", "ai.toolCall.result", "ai.toolCall.output",
		"gcp.vertex.agent.tool_response", "tool_response", "output.value", "traceloop.entity.output",
		"langfuse.observation.output", "gen_ai.tool.result", "gen_ai.completion", "mlflow.spanOutputs",
	},
	modelName:  {"gen_ai.request.model", "llm.model_name", "ai.model.id", "gen_ai.response.model", "langfuse.observation.model.name", "mlflow.llm.model"},
	modelInput: {"gen_ai.input.messages", "ai.prompt.messages", "input.value", "langfuse.observation.input", "gcp.vertex.agent.llm_request", "gen_ai.prompt", "ai.prompt", "mlflow.spanInputs"},
	modelOutput: {
		"gen_ai.output.messages", "ai.response.text", "output.value", "ai.response.object", "langfuse.observation.output",
		"gcp.vertex.agent.llm_response", "gen_ai.completion", "mlflow.spanOutputs",
	},
	responseID:      {"gen_ai.response.id", "ai.response.id"},
	finishReason:    {"gen_ai.response.finish_reasons", "llm.finish_reason", "ai.response.finishReason", "gen_ai.completion.0.finish_reason"},
	vercelToolCalls: {"ai.response.toolCalls"},
	inputTokens: {
		"gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt", "ai.usage.inputTokens", "ai.usage.promptTokens",
	},
	outputTokens: {
		"gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion", "ai.usage.outputTokens", "ai.usage.completionTokens",
	},
	agentName: {"gen_ai.agent.name", "agent.name", "ai.telemetry.functionId"},
	errorType: {"error.type"},

	toolParameters: {"tool.parameters", "gen_ai.tool.json_schema"},
	metadata:       {"metadata"},
	session:        sessionAttributes(),
	spokenText:     {"ai.response.text", "ai.response.object"},
	usageDetails:   {"langfuse.observation.usage_details", usageAttribute},
	level:          {"langfuse.observation.level"},
	toolStatus:     {"gen_ai.tool.status"},
	deferral:       {"pydantic_ai.tool.deferral.name"},
	finalResult:    {"final_result"},
	adkEvent:       {"gcp.vertex.agent.event_id"},
	graphNode:      {"graph.node.id"},
	testCase:       {"eval.case_id", "test.case.id", "test.case.name", "langfuse.experiment.item.id", "reference_example_id"},
}

// sessionKeys name a conversation among the metadata that a program hands to its framework.
var sessionKeys = []string{"session_id", "sessionId", "thread_id", "threadId", "conversation_id", "conversationId", "chat_id", "chatId"}

// metadataPrefixes start the attributes in which frameworks record that metadata.
var metadataPrefixes = []string{
	"traceloop.association.properties.", "ai.telemetry.metadata.", "ai.settings.context.", "langsmith.metadata.",
	"langfuse.trace.metadata.", "langfuse.observation.metadata.", "metadata.",
}

// sessionAttributes leaves out thread.id and mcp.session.id, which are a system thread and a connection.
func sessionAttributes() []string {
	names := []string{
		"gen_ai.conversation.id", "session.id", "gen_ai.session.id", "gen_ai.thread.id", "conversation.id", "langfuse.session.id",
		"gcp.vertex.agent.session_id", "session_id", "conversation_id", "mlflow.trace.session",
	}
	for _, prefix := range metadataPrefixes {
		for _, key := range sessionKeys {
			names = append(names, prefix+key)
		}
	}
	return names
}

// A meaning is a fact that an attribute states. The higher trust wins.
type meaning struct {
	name  string
	fact  fact
	trust uint8
}

// meanings has the meanings of all attributes by their [slotOf], which is much quicker to find than a map's hash.
var meanings = sync.OnceValue(func() *[slots][]meaning {
	var table [slots][]meaning
	for f, names := range attributeNames {
		for i, name := range names {
			slot := &table[slotOf([]byte(name))]
			*slot = append(*slot, meaning{name, fact(f), uint8(len(names) - i)})
		}
	}
	return &table
})

const slots = 1 << 10

func slotOf(key []byte) int {
	if len(key) == 0 {
		return 0
	}
	return (len(key)*151 + int(key[0])*61 + int(key[len(key)/2])*17 + int(key[len(key)-1])) % slots
}

// A description is what one span's attributes state.
type description struct {
	values [facts]value
	trust  [facts]uint8
	// metadataCallID is where LangChain has a tool call's id.
	metadataCallID string
}

func (d *description) has(f fact) bool { return d.trust[f] > 0 }

func (d *description) text(f fact) []byte {
	if !d.has(f) {
		return nil
	}
	return d.values[f].text()
}

// tokens returns a count plus one, or 0.
func (v value) tokens() uint64 {
	if v.encoding == 0 && v.json == nil && len(v.proto) == 0 {
		return 0
	}
	if n, ok := v.number(); ok && n >= 0 && n < 1<<53 {
		return uint64(n) + 1
	}
	return 0
}

// kind goes by operation, since HTTP and queue spans carry gen_ai attributes too.
func (d *description) kind(spanName []byte) kind {
	vercel := spanName
	if d.has(vercelOperation) {
		vercel = d.text(vercelOperation)
	}
	k := max(operationKind(plain(d.text(operation))), declaredKind(bytes.TrimSpace(d.text(spanKind))), vercelKind(vercel))
	// A call whose operation is absent or unknown can still be told by its span's name.
	unclaimed := k <= otherStep && !d.has(spanKind)
	switch {
	case string(d.text(toolName)) == "(merged tools)": // ADK's summary of parallel calls, which have spans of their own
		return otherStep
	case unclaimed && len(toolInName(spanName)) < len(spanName),
		unclaimed && string(d.text(mcpMethod)) == "tools/call",
		k == plumbing && d.has(toolName) && (d.has(toolCallID) && d.has(toolArgs) || isNamedAfter(spanName, d.text(toolName))):
		return toolCall
	case unclaimed && (bytes.HasPrefix(spanName, []byte("chat ")) || string(spanName) == "call_llm") && d.has(modelName):
		return modelCall
	}
	return k
}

// isNamedAfter reports whether a span's name is a tool's, alone or as in "tool.refund".
func isNamedAfter(spanName, tool []byte) bool {
	prefix, found := bytes.CutSuffix(spanName, tool)
	return found && len(tool) > 0 && slices.Contains([]string{"", "tool", "tools", "tool_call", "call_tool", "run_tool"}, string(plain(bytes.TrimRight(prefix, " .:/"))))
}

// toolInName returns a span's name, less the operation that GenAI or MCP puts before a tool's.
func toolInName(spanName []byte) []byte {
	return bytes.TrimPrefix(bytes.TrimPrefix(spanName, []byte("execute_tool ")), []byte("tools/call "))
}

// plain returns a name in lower case without space around it, copying only if it must.
func plain(name []byte) []byte {
	if name = bytes.TrimSpace(name); slices.ContainsFunc(name, func(c byte) bool { return 'A' <= c && c <= 'Z' }) {
		return bytes.ToLower(name)
	}
	return name
}

func operationKind(name []byte) kind {
	switch string(name) {
	case "", "create_agent": // an agent that is only made has not run
		return plumbing
	case "chat", "generate_content", "text_completion", "completion":
		return modelCall
	case "execute_tool":
		return toolCall
	case "invoke_agent":
		return agentRun
	}
	return otherStep
}

func declaredKind(name []byte) kind {
	switch {
	case len(name) == 0:
		return plumbing
	case bytes.EqualFold(name, []byte("LLM")), bytes.EqualFold(name, []byte("generation")), bytes.EqualFold(name, []byte("CHAT_MODEL")):
		return modelCall
	case bytes.EqualFold(name, []byte("TOOL")):
		return toolCall
	case bytes.EqualFold(name, []byte("AGENT")):
		return agentRun
	}
	return otherStep
}

func vercelKind(operationID []byte) kind {
	if !bytes.HasPrefix(operationID, []byte("ai.")) {
		return plumbing
	}
	switch name, _, _ := strings.Cut(string(operationID), " "); {
	case name == "ai.toolCall":
		return toolCall
	case strings.HasSuffix(name, ".doGenerate"), strings.HasSuffix(name, ".doStream"):
		return modelCall
	case name == "ai.generateText", name == "ai.streamText", name == "ai.generateObject", name == "ai.streamObject":
		return agentRun
	}
	return otherStep
}

// The prefixes of attributes that spell out a model's messages, field by field.
var (
	flatInput  = [...]string{"llm.input_messages.", "gen_ai.prompt."}
	flatOutput = [...]string{"llm.output_messages.", "gen_ai.completion."}
)

// finishesForTools matches tool_calls, tool-calls, tool_use and function_call, alone or in a list.
func finishesForTools(reason []byte) bool {
	return bytes.Contains(reason, []byte("tool")) || bytes.Contains(reason, []byte("TOOL")) || bytes.Contains(reason, []byte("function_call"))
}
