package pipeline

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/internal/fetch"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/model"
)

// Changes lists in words how two versions of the plan's pipeline and modules differ, with those that make passing
// easier first. A nil after is the files on disk. It also returns the names of the files that it compared.
func (plan *Plan) Changes(before, after Tree) (changes []model.RuleChange, compared []string) {
	specs := map[[2]string]*host.Spec{}
	for _, b := range plan.Blocks {
		specs[[2]string{b.Kind, b.Type}] = b.Spec
	}
	was, couldReadOld := readVersion(plan.Path, plan.Dir, before, specs)
	now, couldReadNew := readVersion(plan.Path, plan.Dir, cmp.Or(after, plan.tree), specs)
	if name := filepath.Base(plan.Path); !couldReadOld || !couldReadNew {
		return []model.RuleChange{{Effect: model.Changed, About: name, Message: "one of its versions cannot be read as a pipeline"}}, []string{name}
	}
	unread := slices.Compact(slices.Sorted(slices.Values(slices.Concat(was.unread, now.unread))))
	for _, name := range unread {
		changes = append(changes, model.RuleChange{Effect: model.Changed, About: moduleKind + "." + name,
			Message: "its rules were not compared, as one version cannot be read; if that is in git, run `" + plan.getCommand() + " --base REV` first"})
	}
	changes = append(changes, movedPins(was, now)...)
	if len(unread) == 0 {
		changes = append(changes, excusedTests(was, now)...)
	}
	for _, address := range keysOf(was.blocks, now.blocks) {
		old, existed := was.blocks[address]
		block, exists := now.blocks[address]
		add := func(effect model.Effect, message string) {
			changes = append(changes, model.RuleChange{Effect: effect, About: address, Message: message})
		}
		m := cmp.Or(block.module, old.module)
		switch kind := cmp.Or(block.kind, old.kind); {
		case slices.ContainsFunc(unread, func(name string) bool {
			return strings.HasPrefix(m.name+".", name+".") || strings.HasPrefix(m.name, name+"[")
		}):
		case kind == "variable" || kind == "locals":
			// Their values mostly show in the settings that use them, and may be secrets.
			for _, name := range keysOf(old.settings, block.settings) {
				reference := "local." + m.qualify(name)
				if variable, is := strings.CutPrefix(address, "variable."); is {
					reference = "var." + variable
				}
				if (was.hidden[reference] || now.hidden[reference]) && old.settings[name].text != block.settings[name].text {
					add(model.Changed, name+" changed")
				}
			}
		case !exists:
			add(wholeBlocks[kind].removed(), nounOf(kind)+" removed")
		case !existed:
			add(wholeBlocks[kind].added(), nounOf(kind)+" added"+block.summary())
		default:
			for _, name := range keysOf(old.settings, block.settings) {
				if from, to := old.settings[name], block.settings[name]; from.text != to.text {
					add(block.meaningOf(name).describe(name, from, to))
				}
			}
		}
	}
	model.SortChanges(changes)
	return changes, keysOf(was.written, now.written)
}

// movedPins also names the files that a move changed, as a change to a script or a program shows in no setting.
func movedPins(was, now *version) (changes []model.RuleChange) {
	before, after := was.places(), now.places()
	for _, name := range keysOf(before, after) {
		from, to := before[name].within, after[name].within
		if from == nil || to == nil || from.Pin == to.Pin {
			continue
		}
		// Both were held to their pins as the versions were read.
		old, _ := fetch.Sums(absolute(was.Dir, before[name].dir))
		sums, _ := fetch.Sums(absolute(now.Dir, after[name].dir))
		message := fmt.Sprintf("its pin moved from commit %.12s to %.12s", from.Commit, to.Commit)
		if files := slices.DeleteFunc(keysOf(old, sums), func(file string) bool { return old[file] == sums[file] }); len(files) > 0 {
			message += ", which changes " + model.List(files)
		}
		changes = append(changes, model.RuleChange{Effect: model.Changed, About: name, Message: message})
	}
	return changes
}

// excusedTests lists the test reports in which any failed test used to fail the verdict, and now is left to a rule.
func excusedTests(was, now *version) (changes []model.RuleChange) {
	before, after := was.rulesOnTests(), now.rulesOnTests()
	for _, importer := range keysOf(before, after) {
		old, existed := was.blocks[importer]
		demandsAll := func(rule string) bool {
			return now.blocks[rule].settings["at_least"].text == "1" && strings.HasPrefix(rule, host.Checker+".threshold.")
		}
		if existed && old.settings[model.AcceptFailures].text != "true" && before[importer] == nil && !slices.ContainsFunc(after[importer], demandsAll) {
			changes = append(changes, model.RuleChange{Effect: model.Easier, About: importer,
				Message: "a failed test no longer fails the verdict by itself, but is left to " + strings.Join(after[importer], " and ")})
		}
	}
	return changes
}

// rulesOnTests returns, by importer of test reports, the rules that may deal with its failed tests.
func (v *version) rulesOnTests() map[string][]string {
	rules := map[string][]string{}
	for _, address := range keysOf(v.blocks, nil) {
		block := v.blocks[address]
		if s := block.settings; block.kind == host.Checker && s["metric"].text == `"pass"` && s["where"].text == "" && s[advisory].text != "true" {
			for _, importer := range s[input].items {
				if strings.HasPrefix(importer, host.Importer+".junit.") || strings.HasPrefix(importer, host.Importer+".ctrf.") {
					rules[importer] = append(rules[importer], address)
				}
			}
		}
	}
	return rules
}

func keysOf[T any](a, b map[string]T) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}

func nounOf(kind string) string {
	if kind == host.Checker {
		return "rule"
	}
	return kind
}

// summary says what a new waiver lifts.
func (b writtenBlock) summary() (text string) {
	for _, name := range slices.Sorted(maps.Keys(b.settings)) {
		if b.kind == waiver && name != "reason" {
			text += fmt.Sprintf(", %s = %s", name, b.settings[name].short())
		}
	}
	return text
}

func (w written) short() string { return model.Shorten(w.text, 300) }

// A sense says what more of something does to passing: a block that is added, a larger number, true, or a longer list.
type sense int

const (
	unknown sense = iota
	demands
	excuses
	// demandsUnlessNew is for what may excuse as it comes, as a new rule does for the failed tests that it reads.
	demandsUnlessNew
)

func (s sense) added() model.Effect {
	return cmp.Or(map[sense]model.Effect{demands: model.Harder, excuses: model.Easier}[s], model.Changed)
}

func (s sense) removed() model.Effect {
	return cmp.Or(map[sense]model.Effect{demands: model.Easier, demandsUnlessNew: model.Easier, excuses: model.Harder}[s], model.Changed)
}

var wholeBlocks = map[string]sense{
	moduleKind: demandsUnlessNew, host.Checker: demandsUnlessNew, host.Importer: demandsUnlessNew, claim: demandsUnlessNew, hazard: demandsUnlessNew,
	approval: demands, model.GateID: demands, "recorder": demands, waiver: excuses, approver: excuses,
}

// A meaning says how a setting bears on passing. With the zero value, any change is listed as changed.
type meaning struct {
	sense
	// limit says that leaving the setting out sets no limit, which is the easiest of all.
	limit bool
	// noun, up and down describe a number that moves, as in "floor lowered".
	noun, up, down string
	// easiest is the one value of a choice that makes passing easier.
	easiest string
}

var (
	floor   = meaning{sense: demands, limit: true, noun: "floor"}
	ceiling = meaning{sense: excuses, limit: true, noun: "ceiling"}
	margin  = meaning{sense: excuses, noun: "margin", up: "widened", down: "narrowed"}
	demand  = meaning{sense: demands}
	excuse  = meaning{sense: excuses}
	// allowance is for what excuses more as it grows, and all if it is left out.
	allowance = meaning{sense: excuses, limit: true}
)

// meanings has the settings of evpipe's own blocks and plugins, by name or by kind and name.
var meanings = map[string]meaning{
	"at_least": floor, "at_most": ceiling, "no_worse_by": margin, "no_worse_by_percent": margin, "max_broken": allowance,
	"better_by": {sense: demands, limit: true, noun: "required gain"}, "expect_cases": demand, "shards": demand,
	"max_new_share": allowance,

	"sampled": demand, "confidence": demand, "looks": demand, "self_test": demand, "once": demand, "reproduce": demand,
	"check_counts": demand, "required": demand, "partitions": demand, "judge": demand, "scenarios": demand,
	"clean": demand, "protect": demand, "supported_by": demand, "measured_by": demand, "needed": demand, "policy": demand,
	"input": {sense: demandsUnlessNew}, "checker.by": {sense: demandsUnlessNew}, "importer.key": demand, "approval.of": demand,

	advisory: excuse, "over": excuse, "deterministic": excuse, "new_cases": excuse, "mixed_grading": excuse, "shuffled": excuse,
	"unrelated": excuse, "optional_fields": excuse, "not_in_verdict": excuse, "known": excuse, "sparse": excuse, "ignore": excuse,
	"untraced_tools": excuse, "checker.event_types": excuse, "where": excuse, "approval.by": excuse,

	"waiver.of": excuse, "waiver.only": allowance, "waiver.max_breaches": allowance,
	"waiver.expires": {sense: excuses, noun: "expiry", up: "put back", down: "brought forward"},

	"skipped": {easiest: `"ignore"`}, "clusters": {easiest: `"ignore"`}, "flaky": {easiest: `"pass"`},
	"ungraded": {easiest: `"accept"`}, "reducer": {easiest: `"pass@k"`},
}

func (b writtenBlock) meaningOf(name string) meaning {
	isCommon := slices.ContainsFunc(CommonSettings[b.kind], func(s *host.Setting) bool { return s.Name == name })
	switch first, _, _ := strings.Cut(name, "_"); {
	case b.kind == moduleKind && name != allowPrograms: // what a variable does shows in the module's rules
		return meaning{}
	case b.kind == host.Exporter || b.kind == testHeader.Type || b.outside && !isCommon:
		return meaning{}
	case first == "accept" || first == "allow" || first == "ignore":
		return excuse
	case b.kind == host.Importer && name == "event_types" && b.settings[input].text != "":
		return excuse // as on a contract
	case strings.HasSuffix(name, "_at_least"):
		return meaning{sense: demands, limit: true}
	}
	return cmp.Or(meanings[b.kind+"."+name], meanings[name])
}

// describe classes a change of one setting, and puts it in words.
func (m meaning) describe(name string, from, to written) (model.Effect, string) {
	message := fmt.Sprintf("%s changed from %s to %s", name, from.short(), to.short())
	if from.text == "" {
		message = fmt.Sprintf("%s = %s added", name, to.short())
	} else if to.text == "" {
		message = fmt.Sprintf("%s = %s removed", name, from.short())
	}
	isOff := func(w written) bool { return w.text == "" || w.text == "false" || w.text == "[]" }
	by := func(more bool) model.Effect {
		if more {
			return m.added()
		}
		return m.removed()
	}
	switch {
	case m.easiest != "" && to.text == m.easiest:
		return model.Easier, message
	case m.sense == unknown, m.up == margin.up && (from.text == "" || to.text == ""):
		// A margin takes the place of another demand.
		return model.Changed, message
	case m.limit && to.text == "":
		return model.Easier, message
	case m.limit && from.text == "":
		return model.Changed, message
	case from.number != nil && to.number != nil, name == "expires" && from.items != nil && to.items != nil:
		more, verb := to.text > from.text, cmp.Or(m.down, "lowered")
		if to.number != nil && from.number != nil {
			more = to.number.Cmp(from.number) > 0
		}
		if more {
			verb = cmp.Or(m.up, "raised")
		}
		return by(more), fmt.Sprintf("%s %s from %s to %s", cmp.Or(m.noun, name), verb, from.short(), to.short())
	case isOff(from) && isOff(to), m.noun != "", !isOff(to) && to.items == nil && from.text != "":
		return model.Changed, message
	case name == advisory && to.text == "true":
		return model.Easier, "rule made advisory"
	case isOff(from) && (to.items != nil || m.sense == excuses), isOff(to) && (from.items != nil || m.sense != excuses):
		return by(isOff(from)), message
	case from.items == nil || to.items == nil || from.number != nil || to.number != nil:
		return model.Changed, message
	}
	return m.describeItems(name, without(to.items, from.items), without(from.items, to.items), message)
}

// describeItems takes a list that both gains and loses for easier if either of the two is.
func (m meaning) describeItems(name string, gained, lost []string, otherwise string) (model.Effect, string) {
	var effects []model.Effect
	var parts []string
	if len(gained) > 0 {
		effects, parts = append(effects, m.added()), append(parts, "gains "+written{text: strings.Join(gained, ", ")}.short())
	}
	if len(lost) > 0 {
		effects, parts = append(effects, m.removed()), append(parts, "loses "+written{text: strings.Join(lost, ", ")}.short())
	}
	for _, effect := range model.Effects {
		if slices.Contains(effects, effect) {
			return effect, name + " " + strings.Join(parts, " and ")
		}
	}
	return model.Changed, otherwise
}

func without(items, others []string) []string {
	listed := map[string]bool{}
	for _, item := range others {
		listed[item] = true
	}
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return listed[item] })
}
