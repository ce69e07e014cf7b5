// Package rounds gathers a run's evidence. It runs each command importer that has max_rounds again, until the rules
// that read it are decided. Each round is a run of its own, which rules over reruns pool.
package rounds

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/importing"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/internal/verifying"
	"github.com/evpipe/evpipe/core/model"
)

var (
	lostRound  = model.Define("rounds.lost", "round {round} gave no evidence", "round")
	otherRuns  = model.Define("rounds.other_runs", "round {round} has other systems, suites or versions than round 1, so it is not a rerun of that one", "round")
	fewerCases = model.Define("rounds.fewer_cases", "anything about the cases that this round lacks: it has {found}, and another has {most}", "found", "most")
)

// A repeated importer is one that has max_rounds.
type repeated struct {
	*importing.Part
	most, done int
	latest     []*bundle.Run // of the last round
	first      map[subject]bool
	took       time.Duration
	// ended says why it may not run again, whatever the rules lack. stuck is a rule that its rounds cannot settle.
	ended, stuck string
}

// A subject is what runs must share to be rounds of each other.
type subject struct{ system, suite model.Versioned }

func subjectOf(run *bundle.Run) subject { return subject{run.System, run.Suite} }

// A loop is the importers of one run.
type loop struct {
	*session.Session
	plan     *pipeline.Plan
	parts    map[string]*importing.Part // by address
	repeated map[string]*repeated
	cases    map[*bundle.Run]int
}

// Import runs the plan's importers. The caller closes the parts, also after an error.
func Import(s *session.Session, plan *pipeline.Plan) ([]*importing.Part, error) {
	l := &loop{s, plan, map[string]*importing.Part{}, map[string]*repeated{}, map[*bundle.Run]int{}}
	var once []model.ImporterBlock
	for _, block := range plan.Policy.Importers {
		if most := plan.CommandOf(plan.Block(host.Importer, block.Address())).MaxRounds; most > 0 {
			l.repeated[block.Address()] = &repeated{Part: &importing.Part{Block: block}, most: most}
			l.parts[block.Address()] = l.repeated[block.Address()].Part
		} else {
			once = append(once, block)
		}
	}
	parts, err := importing.All(s, plan, once, importing.ForRules(&plan.Policy), verifying.InputVerifier(s))
	if len(l.repeated) == 0 {
		return parts, err
	}
	for _, p := range parts {
		l.parts[p.Block.Address()] = p
	}
	if err == nil {
		err = l.run()
	}
	parts = nil
	for _, block := range plan.Policy.Importers {
		parts = append(parts, l.parts[block.Address()])
	}
	return parts, err
}

// run gives the importers their turns, one after another, so that a drift in a model reaches both sides alike.
func (l *loop) run() (err error) {
	all := slices.Sorted(maps.Keys(l.repeated))
	defer func() {
		for _, address := range all {
			l.finish(l.repeated[address], err)
		}
	}()
	for turn, wanted := 1, all; len(wanted) > 0; {
		// Deciding reads every round, so a long series is decided only each time that it has grown by 2%.
		for range max(1, turn/50) {
			for _, address := range wanted {
				if r := l.repeated[address]; r.ended == "" && r.done < r.most {
					if err := l.addRound(r); err != nil {
						return err
					}
				}
			}
			turn++
		}
		decisions, err := l.decide(wanted)
		if err != nil {
			return err
		}
		l.showRound(wanted, decisions)
		wanted = l.next(decisions)
	}
	return nil
}

// addRound runs an importer's program once more. A round that goes wrong stays in the evidence, and is the last.
func (l *loop) addRound(r *repeated) error {
	r.done++
	purpose, start := importing.ForRules(&l.plan.Policy)(r.Block.Address()), time.Now()
	purpose.Round = r.done
	parts, err := importing.All(l.Session, l.plan, []model.ImporterBlock{r.Block}, func(string) host.Purpose { return purpose }, nil)
	r.took += time.Since(start)
	if round := parts[0]; err != nil || round.Failure != nil {
		importing.CloseParts(parts)
		if r.ended = fmt.Sprintf("round %d gave no evidence", r.done); r.done == 1 {
			r.Failure = cmp.Or(err, round.Failure)
			return err
		}
		for _, run := range r.latest {
			run.Incomplete = append(run.Incomplete, lostRound.With(r.done))
			run.Failures = append(run.Failures, l.ErrorNote(cmp.Or(err, round.Failure)))
		}
		return err
	}
	r.latest = parts[0].Evidence.Runs
	r.Join(parts[0])
	subjects := map[subject]bool{}
	for _, run := range r.latest {
		subjects[subjectOf(run)] = true
	}
	if r.done == 1 {
		r.first = subjects
	}
	if !maps.Equal(subjects, r.first) {
		for _, run := range r.Evidence.Runs {
			run.Incomplete = append(run.Incomplete, otherRuns.With(r.done))
		}
	}
	if slices.ContainsFunc(r.latest, func(run *bundle.Run) bool { return len(run.Failures) > 0 || !run.Complete() }) {
		r.ended = fmt.Sprintf("round %d failed or is incomplete", r.done)
	}
	return nil
}

// casesIn counts a run's cases once. One that cannot be read has none, and the audit says why.
func (l *loop) casesIn(run *bundle.Run) int {
	if _, counted := l.cases[run]; !counted {
		l.cases[run], _ = run.CountCases()
	}
	return l.cases[run]
}

func (l *loop) runsOf(addresses ...string) (runs []*bundle.Run) {
	for _, address := range addresses {
		if p := l.parts[address]; p != nil && p.Failure == nil && p.Evidence != nil {
			runs = append(runs, p.Evidence.Runs...)
		}
	}
	return runs
}

// finish notes the rounds that dropped cases, which rules count as missing, and says what was spent.
func (l *loop) finish(r *repeated, stopped error) {
	runs, most := l.runsOf(r.Block.Address()), map[subject]int{}
	for _, run := range runs {
		most[subjectOf(run)] = max(most[subjectOf(run)], l.casesIn(run))
	}
	for _, run := range runs {
		if found, most := l.casesIn(run), most[subjectOf(run)]; found < most {
			run.Notes = append(run.Notes, fewerCases.With(found, most))
		}
	}
	why := cmp.Or(r.ended, r.stuck, "no rule needs more")
	if stopped != nil {
		why = "the run was cut short"
	}
	if r.done > 0 {
		l.Report("%s stopped, as %s. It spent %s.", r.Block.Address(), why, spent(r, runs))
	}
}
