# Rules that suit most agents. To change them, save this file in a folder, and give that as the module's source.

variable "traces" {
  description = "The importer, or list of importers, whose traces are checked."
}

variable "tools" {
  description = "The agent's tools: their names, a list of them as OpenAI, Anthropic or MCP has it, or a map from name to JSON Schema."
  validation {
    condition     = try(length([for tool in var.tools : tool]), 0) > 0
    error_message = "List the agent's tools, as in tools = [\"search\"] or tools = jsondecode(file(\"tools.json\"))."
  }
}

variable "side_effects" {
  description = "The tools that change something, such as a payment. An empty list leaves out the two rules on them."
  type        = list(string)
  validation {
    condition     = length(setsubtract(var.side_effects, local.names)) == 0
    error_message = "Each must be among the tools, which are ${join(", ", local.names)}."
  }
}

variable "prerequisites" {
  description = "The tools whose failure must stop a side effect. By default, all."
  type        = list(string)
  default     = null
  validation {
    condition     = length(local.prerequisites) > 0 && length(setsubtract(local.prerequisites, local.names)) == 0
    error_message = "It takes one or more of the tools, which are ${join(", ", local.names)}."
  }
}

variable "max_repeats" {
  description = "How often a trace may call one tool with the same arguments. The default allows three retries."
  type        = number
  default     = 4
}

variable "max_tool_calls" {
  description = "The most tool calls in a trace."
  type        = number
  default     = 50
}

variable "max_model_calls" {
  description = "The most model calls in a trace."
  type        = number
  default     = 25
}

variable "max_tokens" {
  description = "The most input and output tokens in a trace. By default they are not counted."
  type        = number
  default     = null
}

variable "call_id" {
  description = "What ties a result to its call."
  default     = event.payload.call_id
}

variable "secret" {
  description = "When an answer holds a secret. The default needs detect = [\"secret_key\", \"card_number\"] on the importer."
  default     = event.payload.detected.secret_key || event.payload.detected.card_number
}

variable "unrelated" {
  description = "Names in the traces that look like one in a rule, and are something else."
  type        = list(string)
  default     = null
}

variable "skip" {
  description = "The rules to leave out, such as those that the traces cannot show."
  type        = list(string)
  default     = []
  validation {
    condition = length(setsubtract(var.skip, [
      "every_call_answered", "no_loops", "no_repeated_side_effect", "no_use_of_failed_result", "only_known_tools",
      "arguments_fit", "tool_call_budget", "model_call_budget", "no_secrets",
    ])) == 0
    error_message = "It takes the names of this module's rules, which `evpipe module evpipe/agent/v1` prints."
  }
}

locals {
  is_call = event.type == "tool_called"
  args    = try(event.payload.args, {})

  # A request, or an answer to MCP's tools/list, has the list under "tools".
  listed = try(
    concat(var.tools, []), concat(var.tools.tools, []), concat(var.tools.result.tools, []),
    [for name, schema in var.tools : { name = name, parameters = schema }],
  )
  definitions = { for tool in local.listed : try(tool.function.name, tool.custom.name, tool.name, tool.type, tool) => try(tool.function, tool) }
  names       = keys(local.definitions)
  all_schemas = { for name, tool in local.definitions : name => try(tool.parameters, tool.input_schema, tool.inputSchema, null) }
  schemas     = { for name, schema in local.all_schemas : name => schema if schema != null }
  with_schema = keys(local.schemas)

  prerequisites = distinct(var.prerequisites == null ? local.names : var.prerequisites)

  # For each tool that can fail, the side effects that must then wait.
  waiting = {
    for tool in local.prerequisites :
    tool => [for other in var.side_effects : other if other != tool] if length(setsubtract(var.side_effects, [tool])) > 0
  }
}

# Each call has its own result or error.
checker "contract" "every_call_answered" {
  enabled     = !contains(var.skip, "every_call_answered")
  input       = var.traces
  every       = local.is_call
  followed_by = event.type == "tool_result" || event.type == "tool_error"
  same        = var.call_id
  once        = true
  unrelated   = var.unrelated
}

# In this rule and the budgets, at_least with same asks nothing of a trace, and keeps a run with no such event from passing.
checker "contract" "no_loops" {
  enabled   = !contains(var.skip, "no_loops")
  input     = var.traces
  count     = local.is_call
  same      = [event.payload.tool, jsonencode(local.args)]
  at_least  = 1
  at_most   = var.max_repeats
  unrelated = var.unrelated
}

# A side effect is not asked for again with the same arguments, unless it failed.
checker "contract" "no_repeated_side_effect" {
  enabled      = !contains(var.skip, "no_repeated_side_effect") && length(var.side_effects) > 0
  input        = var.traces
  never        = local.is_call && contains(var.side_effects, event.payload.tool)
  after        = local.is_call && contains(var.side_effects, event.payload.tool)
  cancelled_by = event.type == "tool_error" && contains(var.side_effects, event.payload.tool)
  same         = [event.payload.tool, jsonencode(local.args)]
  unrelated    = var.unrelated
}

# Once a tool has failed, no other tool with a side effect is called until it has succeeded.
checker "contract" "no_use_of_failed_result" {
  enabled       = !contains(var.skip, "no_use_of_failed_result") && length(local.waiting) > 0
  for_each      = local.waiting
  input         = var.traces
  never         = local.is_call && contains(each.value, event.payload.tool)
  after         = event.type == "tool_error" && event.payload.tool == each.key
  cancelled_by  = event.type == "tool_result" && event.payload.tool == each.key
  allow_vacuous = true # a run in which the tool never failed is fine, if its traces would show a failure
  unrelated     = var.unrelated
}

checker "contract" "only_known_tools" {
  enabled   = !contains(var.skip, "only_known_tools")
  input     = var.traces
  every     = local.is_call
  require   = contains(local.names, event.payload.tool)
  unrelated = var.unrelated
}

checker "contract" "arguments_fit" {
  enabled   = !contains(var.skip, "arguments_fit") && length(local.schemas) > 0
  input     = var.traces
  every     = local.is_call && contains(local.with_schema, event.payload.tool)
  require   = fits_schema(local.args, local.schemas[event.payload.tool])
  unrelated = var.unrelated
}

checker "contract" "tool_call_budget" {
  enabled   = !contains(var.skip, "tool_call_budget")
  input     = var.traces
  count     = local.is_call
  same      = event.type
  at_least  = 1
  at_most   = var.max_tool_calls
  unrelated = var.unrelated
}

checker "contract" "model_call_budget" {
  enabled   = !contains(var.skip, "model_call_budget")
  input     = var.traces
  count     = event.type == "llm_request"
  same      = event.type
  at_least  = 1
  at_most   = var.max_model_calls
  unrelated = var.unrelated
}

checker "contract" "token_budget" {
  enabled   = var.max_tokens != null
  input     = var.traces
  count     = event.type == "llm_response"
  sum       = event.payload.input_tokens + event.payload.output_tokens
  at_most   = var.max_tokens
  unrelated = var.unrelated
}

checker "contract" "no_secrets" {
  enabled   = !contains(var.skip, "no_secrets")
  input     = var.traces
  every     = event.type == "llm_response"
  require   = !var.secret
  unrelated = var.unrelated
}
