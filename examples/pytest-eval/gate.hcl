variable "pytest" { description = "The folder of the session's records, which the pytest plugin sets." }

importer "scores" "tests" { path = "${var.pytest}/scores.jsonl" }
importer "trace" "tests" { path = "${var.pytest}/events.jsonl" }

checker "threshold" "routing" {
  input    = importer.scores.tests
  metric   = "correct"
  at_least = 0.9
}

checker "contract" "looks_up_first" {
  input       = importer.trace.tests
  every       = event.type == "tool_called" && event.payload.tool == "assign"
  preceded_by = event.type == "tool_called" && event.payload.tool == "lookup"
}
