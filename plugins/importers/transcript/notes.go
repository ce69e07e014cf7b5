package transcript

import "github.com/evpipe/evpipe/core/sdk"

// These say why a trace may lack events.
var (
	unknownType = sdk.Define("transcript.unknown_type", "it has an item of the unknown type {type}; if that type holds no tool calls or answers, list it in ignore_types", "type")
	unanswered  = sdk.Define("transcript.unanswered", "a call of {tool} has no result, so it may or may not have run; list a tool that never gets one in untraced_tools", "tool")
	leftWaiting = sdk.Define("transcript.left_waiting", "it stopped for the approval of {tool}, and does not show whether it was approved", "tool")
	uncalled    = sdk.Define("transcript.uncalled", "it has the result of a call that it does not show; record the messages before any are trimmed")
	lostStart   = sdk.Define("transcript.lost_start", "it continues from earlier messages that it does not show; record the whole conversation")
	lostEnd     = sdk.Define("transcript.lost_end", "it continues in another file")
	endsOpen    = sdk.Define("transcript.ends_open", "it does not end with a model's answer; if conversations may end that way, set open_ended = true")
	lostLines   = sdk.Define("transcript.lost_lines", "its own ids or totals show that lines or steps are missing")
	lostAgent   = sdk.Define("transcript.lost_agent", "it starts a sub-agent whose steps are not all in the files; add any log of the sub-agent to path")
	loneAgent   = sdk.Define("transcript.lone_agent", "it is a sub-agent's log; add the log of its session to path")
	otherList   = sdk.Define("transcript.other_list", "its record has more messages or calls under {key}; if they are not part of the conversation, name the list to read in messages", "key")
)

// These are about a run.
var (
	firstGap    = sdk.Define("transcript.gap", "trace {trace} may lack events: {why}", "trace", "why")
	cutOff      = sdk.Define("transcript.cut_off", "{file} could not be read to the end: {cause}", "file", "cause")
	emptyFile   = sdk.Define("transcript.empty", "{file} has no conversation; if it is not a transcript, list it in ignore_files", "file")
	passedOver  = sdk.Define("transcript.passed_over", "lines of unknown types that show no call and no message were skipped: {types}; list them in ignore_types", "types")
	notRecorded = sdk.Define("transcript.not_recorded", "the transcripts do not always have {field} in full, so it counts as withheld where it is absent", "field")
	compacted   = sdk.Define("transcript.compacted", "the context was compacted in {traces}; the model calls that wrote the summaries are not shown", "traces")
	sameSession = sdk.Define("transcript.same_session", "the session of trace {trace} is in another file too, and counts as a repeat of one case", "trace")
	tiedSteps   = sdk.Define("transcript.tied", "trace {trace} has steps that ran in parallel, and the log does not show their order", "trace")
)
