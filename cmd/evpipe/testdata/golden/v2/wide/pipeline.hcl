# The plugins and settings that came with format 2. The importers are read only when the bundle is written.
variable "examples" { default = "../../../../../../examples" }

importer "transcript" "candidate" {
  path   = "${var.examples}/refund-agent/release/conversations/overpays.jsonl.gz"
  keep   = ["args", "result.total"]
  detect = ["secret_key", "card_number"]
}
importer "transcript" "released" {
  path = "${var.examples}/refund-agent/release/conversations/released.jsonl.gz"
  keep = ["args", "result.total"]
}
importer "scores" "verdicts" { path = "${var.examples}/validated-judge/verdicts.csv" }
importer "scores" "labels" { path = ["first.csv", "second.csv"] }
importer "scores" "votes" { path = "votes.csv" }

locals {
  refund = event.type == "tool_called" && event.payload.tool == "refund"
  lookup = event.type == "tool_result" && event.payload.tool == "lookup_order"
}

importer "derive" "within_total" {
  for_each    = [importer.transcript.candidate, importer.transcript.released]
  input       = each.value
  metric      = "within_total"
  every       = local.refund
  preceded_by = local.lookup
  same        = event.payload.args.order
  such_that   = event.payload.args.amount <= partner.payload.result.total
}
importer "derive" "cost" {
  input  = importer.transcript.candidate
  metric = "cost_usd"
  prices = "prices.json"
  count  = event.type == "llm_response"
  value  = (event.payload.input_tokens * event.price.input + event.payload.output_tokens * event.price.output) / 1e6
}
importer "derive" "calls" {
  input  = importer.transcript.candidate
  metric = "calls"
  file   = "calls.star"
}
importer "derive" "both" {
  input  = [importer.derive.within_total.candidate, importer.derive.calls]
  metric = "both"
  value  = case.scores.within_total == 1 && case.scores.calls <= 4
}

checker "contract" "within_total" {
  input        = importer.transcript.candidate
  every        = local.refund
  preceded_by  = local.lookup
  cancelled_by = event.type == "tool_result" && event.payload.tool == "refund"
  same         = event.payload.args.order
  such_that    = event.payload.args.amount <= partner.payload.result.total
}
checker "contract" "tokens" {
  input   = importer.transcript.candidate
  count   = event.type == "llm_response"
  sum     = event.payload.input_tokens + event.payload.output_tokens
  at_most = 100
}
checker "script" "few_calls" {
  input = importer.transcript.candidate
  file  = "calls.star"
}
checker "trajectory" "expected" {
  input     = importer.transcript.candidate
  expected  = "expected.jsonl"
  match     = "in_order"
  arguments = "partial"
}
checker "rule" "cheap" {
  input   = importer.derive.cost
  metric  = "cost_usd"
  require = data.value <= 0.05
}
checker "threshold" "both" {
  input      = importer.derive.both
  metric     = "both"
  at_least   = 0.8
  sequential = true
}
checker "compare" "no_worse" {
  input      = importer.derive.within_total.candidate
  baseline   = importer.derive.within_total.released
  metric     = "within_total"
  max_broken = 0
}
checker "threshold" "preferred" {
  input    = importer.scores.votes
  metric   = "win_rate"
  at_least = 0.3
}
checker "judge" "grader" {
  input              = importer.scores.verdicts
  metric             = "judge"
  labels             = importer.scores.labels
  drawn              = 40
  ties               = "fail"
  agreement_at_least = 0.6
  kappa_at_least     = 0.3
  sampled            = false
}

module "agent" {
  source       = "evpipe/agent/v1"
  traces       = importer.transcript.candidate
  tools        = ["ask_approval", "lookup_order", "refund", "send_email"]
  side_effects = ["refund", "send_email"]
}
