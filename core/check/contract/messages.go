package contract

import (
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/model"
)

// withValues ends the code of a breach that shows what its event held.
const withValues = "_with_values"

// defineBreach declares a message that cites an event, and another that also shows the event's values.
func defineBreach(code, template string, args ...string) model.Message {
	model.Define(code+withValues, template+" ({values})", append(args, "values")...)
	return model.Define(code, template, args...)
}

// Why a contract is broken.
var (
	forbidden      = defineBreach("contract.forbidden", "this {type} event is forbidden", "type")
	forbiddenAfter = defineBreach("contract.forbidden_after", "this {type} event is forbidden after event {after}", "type", "after")
	neverHappened  = model.Define("contract.never_happened", "the trace has no such event")
	unmet          = defineBreach("contract.unmet", "this {type} event does not meet the requirement", "type")
	noEarlier      = defineBreach("contract.no_earlier", "this {type} event has no earlier partner", "type")
	noEarlierFor   = defineBreach("contract.no_earlier_for", "this {type} event has no earlier partner for {value}", "type", "value")
	usedUp         = defineBreach("contract.used_up", "every earlier partner of this {type} event was already used", "type")
	usedUpFor      = defineBreach("contract.used_up_for", "every earlier partner of this {type} event for {value} was already used", "type", "value")
	noLater        = defineBreach("contract.no_later", "this {type} event has no later partner", "type")
	noLaterFor     = defineBreach("contract.no_later_for", "this {type} event has no later partner for {value}", "type", "value")
	tooMany        = defineBreach("contract.too_many", "this event is one more than the {at_most} allowed; the trace has {count}", "at_most", "count")
	tooManyFor     = defineBreach("contract.too_many_for", "this event is one more than the {at_most} allowed; the trace has {count} for {value}", "at_most", "count", "value")
	tooFew         = model.Define("contract.too_few", "the trace has {count} of the {at_least} matching events needed", "count", "at_least")
	tooFewFor      = defineBreach("contract.too_few_for", "the trace has {count} of the {at_least} matching events needed for {value}", "count", "at_least", "value")
	noneSuits      = defineBreach("contract.none_suits", "this {type} event and event {partner} do not meet such_that, and it has no other partner that does", "type", "partner")
	allTaken       = defineBreach("contract.all_taken", "this {type} event has no partner of its own: each that meets such_that, as event {partner} does, is needed for another event", "type", "partner")
	cancelled      = defineBreach("contract.cancelled", "the partner of this {type} event, event {partner}, was cancelled by event {by}", "type", "partner", "by")
	cancelsBeside  = defineBreach("contract.cancels_beside", "this {type} event cancels the partner of a call that ran side by side with it", "type")
	overBudget     = defineBreach("contract.over_budget", "with this event the sum passes the {at_most} allowed; the trace has {sum}", "at_most", "sum")
	overBudgetFor  = defineBreach("contract.over_budget_for", "with this event the sum passes the {at_most} allowed; the trace has {sum} for {value}", "at_most", "sum", "value")
	underSum       = model.Define("contract.under_sum", "the sum in the trace is {sum}, short of the {at_least} needed", "sum", "at_least")
	underSumFor    = defineBreach("contract.under_sum_for", "the sum in the trace is {sum}, short of the {at_least} needed for {value}", "sum", "at_least", "value")
	noPartnerShown = model.Define("contract.no_partner_shown", "the source of this run cannot show {types} events; record them, or name a partner that it can show", "types")
	moreBreaches   = model.Define("contract.more_breaches", "{more} more not listed; the contract is broken in {broken} of {traces} traces", "more", "broken", "traces")
)

// Why the evidence does not settle it.
var (
	noTraces       = model.Define("contract.no_traces", "the run has no traces")
	vacuous        = model.Define("contract.vacuous", "no event in the run matches `{setting}`, so the contract never applied; if that is expected, set allow_vacuous = true", "setting")
	noRejections   = model.Define("contract.no_rejections", "that nobody rejected an action outside these traces, whose source records no approvals or rejections")
	sameCall       = model.Define("contract.same_call", "each call has an id of its own, so with same = event.payload.call_id no call could follow an earlier one; compare an argument, such as event.payload.args.order")
	cannotShow     = model.Define("contract.cannot_show", "the source of this run cannot show {types} events, so their absence proves nothing; record them, and list them in the importer's event_types if it has that setting", "types")
	lookalike      = model.Define("contract.lookalike", `the run has "{own}" events, which the contract does not take for "{named}"; correct the one or the other, or list "{own}" in event_types if it is something else`, "own", "named")
	standIn        = model.Define("contract.stand_in", `the run has "{own}" events, which may be what the contract calls "{named}"; record them under that type, name "{own}" in the contract, or add unrelated = ["{own}"] if they are something else`, "own", "named")
	untracedTool   = model.Define("contract.untraced_tool", `a call of "{tool}" could break the contract, and the importer says that such calls are never traced; trace them, or add unrelated = ["{tool}"] if the contract is not about that tool`, "tool")
	unnamedCall    = model.Define("vacuous.unnamed_call", `some tool_called events name no tool, and may be the calls that the contract is about; record payload.tool, or add unrelated = [""] if they are not`)
	resultOnly     = model.Define("vacuous.result_only", `the run has a tool_result of "{tool}" and no tool_called, so the contract did not see the call; record it, or add unrelated = ["{tool}"] if that tool did not run`, "tool")
	onlyAsked      = model.Define("vacuous.only_asked", "a model asked for tools, and the run has no tool_called events; record each call, or set allow_vacuous = true if none ran")
	twoTools       = model.Define("vacuous.two_tools", "`{setting}` asks for a tool that is both \"{first}\" and \"{second}\"; join the two tests with ||", "setting", "first", "second")
	noAnswers      = model.Define("vacuous.no_answers", "`{setting}` reads what a model said, and the run has no llm_response events; record them, or set allow_vacuous = true if no model answers", "setting")
	emptyKey       = model.Define("contract.empty_key", "same is {value} on this {type} event, and an empty id pairs nothing; record an id, or pair by another field", "value", "type")
	nearKey        = model.Define("vacuous.near_key", `same is {value} here and {other} on an earlier event, which are not equal; make them alike with tostring or lower, or add unrelated = ["{text}"] if they are different things`, "value", "other", "text")
	overlapsHidden = model.Define("contract.overlaps_hidden", "{withheld} was withheld from the evidence, so calls that ran side by side cannot be told from calls in order; take it out of the importer's redact", "withheld")
	unfinished     = model.Define("contract.unfinished", "the trace did not run to its end (status {status}), so it cannot prove the contract", "status")
	partial        = model.Define("contract.partial", "events may be missing from the trace, so it cannot prove the contract")
	moreOpen       = model.Define("contract.more_open", "{more} more traces cannot prove the contract", "more")
)

// Why it cannot be decided.
var (
	invalid        = model.Define("contract.invalid", "{problem}", "problem")
	unknownType    = model.Define("contract.unknown_type", "`{setting}` names the event type \"{type}\", which is not a standard type and is not in the evidence; if it is right, list it in event_types", "setting", "type")
	misspeltType   = model.Define("contract.misspelt_type", "`{setting}` names the event type \"{type}\", which is not a standard type and is not in the evidence; did you mean \"{nearest}\"? If not, list it in event_types", "setting", "type", "nearest")
	matchesNothing = model.Define("contract.matches_nothing", "`{setting}` cannot be true of any known type of event; if it is meant for another type, list that in event_types", "setting")
	absentField    = model.Define("contract.absent_field", "`{setting}` reads {path}, which this {type} event lacks; correct the path, or first test event.type and event.payload.tool with &&; `evpipe show` lists the fields", "setting", "path", "type")
	absentLabel    = model.Define("contract.absent_label", "`{setting}` reads {path}, which this trace lacks; set the importer's case or tags, or give a default, as in lookup(trace.tags, \"NAME\", \"\")", "setting", "path")
	withheldField  = model.Define("contract.withheld_field", "`{setting}` reads {path}, but {withheld} was withheld from the evidence; change the importer's keep or redact", "setting", "path", "withheld")
	absentOrHidden = model.Define("contract.absent_or_withheld", "`{setting}` reads {path}, which is not a string, number or bool in this {type} event, and {withheld} was withheld from the evidence in whole or part; check the name, or change the importer's keep or redact", "setting", "path", "type", "withheld")
	lateStart      = model.Define("contract.late_start", "the contract reads the trace's case or tags on events that come before this run_started event, which gives them; record run_started first")
	tooManyPairs   = model.Define("contract.too_many_pairs", "such_that passes its limit of {limit} tests in this trace; add same, so that only events with one value are paired, or narrow the conditions", "limit")
	tooMuchKept    = model.Define("contract.too_much_kept", "the events that such_that needs from this trace pass the limit of {limit} MiB; narrow the conditions, or keep less in the importer", "limit")
	notEvaluated   = model.Define("contract.not_evaluated", "`{setting}` cannot be evaluated on this {type} event: {problem}", "setting", "type", "problem")
)

// heldVacuously is a limit on a pass.
var heldVacuously = model.Define("contract.held_vacuously", "that a contract would hold if an event matched {condition}: none did", "condition")

// rules has the wording of each form, by the name that Contract.form gives.
var rules = func() map[string]model.Message {
	messages := map[string]model.Message{}
	define := func(form, wording string, args ...string) {
		messages[form] = model.Define("contract.rule_"+form, wording, args...)
	}
	// An option is a setting that a form may have or lack. All but once are also arguments.
	type option struct{ setting, wording string }
	var withOptions func(form, wording string, args []string, options ...option)
	withOptions = func(form, wording string, args []string, options ...option) {
		if len(options) == 0 {
			define(form, wording, args...)
			return
		}
		withOptions(form, wording, args, options[1:]...)
		if options[0].setting != "once" {
			args = append(slices.Clip(args), options[0].setting)
		}
		withOptions(form+"_"+options[0].setting, wording+options[0].wording, args, options[1:]...)
	}
	same, once := option{"same", ", with the same {same}"}, option{"once", ", each used once"}
	suchThat, cancelledBy := option{"such_that", ", such that {such_that}"}, option{"cancelled_by", ", unless cancelled by one that matches {cancelled_by}"}

	define("never", "no event matches {never}", "never")
	define("eventually", "each trace has an event that matches {eventually}", "eventually")
	define("every_require", "every event that matches {every} also meets {require}", "every", "require")
	withOptions("never_after", "no event matches {never} after one matches {after}", []string{"never", "after"}, same, suchThat, cancelledBy)
	withOptions("every_preceded_by", "every event that matches {every} comes after one that matches {preceded_by}", []string{"every", "preceded_by"},
		same, once, suchThat, option{"cancelled_by", ", and that none matching {cancelled_by} has cancelled"})
	withOptions("every_followed_by", "every event that matches {every} is followed by one that matches {followed_by}", []string{"every", "followed_by"},
		same, once, suchThat)
	for bounds, wording := range map[string]string{"at_most": "at most {at_most}", "at_least": "at least {at_least}", "at_least at_most": "{at_least} to {at_most}"} {
		args, form, each := strings.Fields(bounds), strings.ReplaceAll(bounds, " ", "_"), option{"same", " for each {same}"}
		withOptions("count_"+form, "in each trace, the events that match {count} number "+wording, append([]string{"count"}, args...), each)
		withOptions("count_sum_"+form, "in each trace, over the events that match {count}, {sum} adds up to "+wording, append([]string{"count", "sum"}, args...), each)
	}
	return messages
}()
