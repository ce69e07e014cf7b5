package verify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/expr"
	"github.com/evpipe/evpipe/core/model"
)

// Checkers finds checkers by the type of their blocks. It must be safe for concurrent use.
type Checkers interface {
	// Find returns ErrNoChecker, perhaps wrapped, if there is none of that name.
	Find(name string) (Checker, error)
	// Settings returns the JSON that a block's checker is to get: the policy's, and any that stay out of it.
	Settings(block model.CheckerBlock) ([]byte, error)
	// ErrorNote says that a checker broke, in words that are safe in a bundle.
	ErrorNote(err error) model.Note
}

// ErrNoChecker says that a checker is not known here.
var ErrNoChecker = errors.New("there is no such checker")

// A Checker decides blocks, in this process or in another.
type Checker interface {
	Describe() Description
	Check(ctx context.Context, evidence *bundle.Evidence, tasks []model.Task) ([]model.Decision, error)
}

// A Description is what must be known of a checker before it is called.
type Description struct {
	Revision int
	// Outside is set for a checker of the project's own, which its pipeline pins.
	Outside bool
	// AlwaysRunsCode is set if it starts the project's code whatever its settings are.
	AlwaysRunsCode bool
	Settings       []Setting
}

// A Setting is one of a checker's settings.
type Setting struct {
	Name string
	// NamesCode is set if it names code for the checker to start.
	NamesCode bool
	// Roots are the names that it may read, if it is an expression.
	Roots []string
}

// RunsCode reports whether the checker, given the JSON of its settings, may start the project's code.
func (d Description) RunsCode(settings []byte) bool {
	var given map[string]json.RawMessage
	unreadable := json.Unmarshal(settings, &given) != nil
	return d.AlwaysRunsCode || slices.ContainsFunc(d.Settings, func(s Setting) bool {
		return s.NamesCode && (unreadable || given[s.Name] != nil)
	})
}

// Decide has each checker decide all its blocks in one call, the checkers side by side. One that breaks
// leaves an error decision for each of its blocks. stored has each block's decisions in a bundle that is
// being replayed, and is nil in a first run.
func Decide(ctx context.Context, checkers Checkers, evidence *bundle.Evidence, blocks []model.CheckerBlock,
	stored map[string][]model.Decision) ([]model.Decision, error) {
	runs := evidence.Descriptions()
	tasks := map[string][]model.Task{}
	var types []string
	for _, block := range blocks {
		targets, problem := block.Targets(runs)
		if problem != nil {
			continue // model.Judge reports it
		}
		settings, err := checkers.Settings(block)
		if err != nil {
			return nil, err
		}
		task := model.Task{Address: block.Address(), Settings: settings, System: block.System, Suite: block.Suite}
		task.Revision = RevisionOf(stored[task.Address])
		for _, run := range targets {
			task.Runs = append(task.Runs, run.ID)
		}
		if tasks[block.Type] == nil {
			types = append(types, block.Type)
		}
		tasks[block.Type] = append(tasks[block.Type], task)
	}
	results := make([][]model.Decision, len(types))
	var checking sync.WaitGroup
	for i, name := range types {
		checking.Go(func() {
			var err error
			if results[i], err = call(ctx, checkers, name, evidence, tasks[name]); err != nil {
				results[i] = errorDecisions(tasks[name], checkers.ErrorNote(err))
			}
		})
	}
	checking.Wait()
	return slices.Concat(results...), ctx.Err()
}

func call(ctx context.Context, checkers Checkers, name string, evidence *bundle.Evidence, tasks []model.Task) ([]model.Decision, error) {
	checker, err := checkers.Find(name)
	if err != nil {
		return nil, err
	}
	description := checker.Describe()
	if err := checkExpressions(description, tasks); err != nil {
		return nil, err
	}
	decisions, err := checker.Check(ctx, evidence, tasks)
	for i := range decisions {
		decisions[i].Revision = description.Revision
	}
	return decisions, err
}

// checkExpressions holds the expressions that one checker would compile to their joint limit.
func checkExpressions(checker Description, tasks []model.Task) error {
	var texts []string
	root := ""
	for _, task := range tasks {
		var settings map[string]json.RawMessage
		_ = json.Unmarshal(task.Settings, &settings) // the checker refuses what is no object
		for _, setting := range checker.Settings {
			var text string
			if len(setting.Roots) > 0 && json.Unmarshal(settings[setting.Name], &text) == nil && text != "" {
				texts, root = append(texts, text), setting.Roots[0]
			}
		}
	}
	return expr.CheckTotal(texts, root)
}

func errorDecisions(tasks []model.Task, why model.Note) []model.Decision {
	decisions := make([]model.Decision, len(tasks))
	for i, task := range tasks {
		decisions[i] = model.Errored(why)
		decisions[i].Block = task.Address
	}
	return decisions
}

// Answers collects the decisions of one call of a checker, and holds them to a bundle's limits.
type Answers struct {
	Decisions []model.Decision

	asked        map[string]bool
	size, values int
	// listSize and listValues are of the decisions that came with Breaches.
	listSize, listValues int
}

// AnswersTo returns an empty collection for the decisions on some tasks.
func AnswersTo(tasks []model.Task) *Answers {
	a := &Answers{asked: make(map[string]bool, len(tasks))}
	for _, task := range tasks {
		a.asked[task.Address] = true
	}
	return a
}

// Add takes the JSON of a decision. The error completes a sentence that starts with the checker's name.
func (a *Answers) Add(text []byte) error {
	text = a.fitBreaches(text)
	a.size, a.values = a.size+len(text), a.values+canon.Values(text)
	if a.size > bundle.MaxEntrySize || a.values > bundle.MaxValues || len(a.Decisions) == model.MaxDecisions {
		return fmt.Errorf("sent more decisions than the limit of %d, in %d values and %d MiB; use fewer blocks or slices",
			model.MaxDecisions, bundle.MaxValues, bundle.MaxEntrySize>>20)
	}
	var d model.Decision
	if err := json.Unmarshal(text, &d); err != nil || !a.asked[d.Block] {
		return errors.New("sent something that is not a decision on one of its blocks")
	}
	if len(a.Decisions) > 0 {
		d.Share(&a.Decisions[len(a.Decisions)-1])
	}
	a.Decisions = append(a.Decisions, d)
	return nil
}

// fitBreaches takes a decision's Breaches out once such lists have had their share of the limits. It is better to
// give a verdict without them than none.
func (a *Answers) fitBreaches(text []byte) []byte {
	const share = 4
	if !bytes.Contains(text, []byte(`"breaches":[`)) {
		return text
	}
	a.listSize, a.listValues = a.listSize+len(text), a.listValues+canon.Values(text)
	var members map[string]json.RawMessage
	if a.listSize <= bundle.MaxEntrySize/share && a.listValues <= bundle.MaxValues/share || json.Unmarshal(text, &members) != nil {
		return text
	}
	delete(members, "breaches")
	text, _ = json.Marshal(members) // it was read from JSON
	return text
}
