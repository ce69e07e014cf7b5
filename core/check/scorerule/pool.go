package scorerule

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

var (
	// Pooled is the finding that names the runs behind a side's rounds.
	Pooled  = model.Define("reruns.pooled", "the {side}'s rounds come from {count} runs, {first} to {last}", "side", "count", "first", "last")
	notUsed = model.Define("reruns.unused", "not used: {attempts} of the {side}, in last rounds that lack some cases", "attempts", "side")
	// Copies is the finding on rounds that look replayed.
	Copies = model.Define("reruns.copies", "left out: {rounds} of the {side}, because they repeat earlier scores, as if a file was given twice or answers were cached. "+
		"Turn off any cache. If the calls were real, record their latency, or set deterministic = true for a system whose scores never vary", "rounds", "side")
	replayed = model.Define("reruns.replayed", "the candidate repeats the baseline score for score in {rounds}, as a copy or a cache would: "+
		"run it afresh. If both really ran, as on the same seeds, set deterministic = true", "rounds")
	frozen = model.Define("reruns.frozen", "{cases} of the {side} took exactly the same time in every round, as answers from a cache do: "+
		"turn off the cache. If those calls were real, set deterministic = true", "cases", "side")
	unusedMiss   = model.Define("reruns.unused_miss", "counting the last rounds, which lack some cases, the rule is not met: run every case in each round")
	copiesDecide = model.Define("reruns.copies_decide", "the result would be different if the rounds that were left out are real")
	shock        = model.Define("reruns.shock", "the {side}'s scores jump in round {round} by more than chance explains, as in an outage or after a change: "+
		"record failed calls as errors and not as scores, and pool only runs of one system", "side", "round")
	notRerun  = model.Define("reruns.not_a_rerun", "{run} has other inputs, grading or scales than {first}, so it is not a rerun of that one: leave out the older one", "run", "first")
	notPooled = model.Define("reruns.not_pooled", "{runs} did not add rounds, as the system or the suite has another name or version there. "+
		"If those are reruns of this, give them one system, as with system on the importer", "runs")
)

var sideNames = [2]string{"candidate", "baseline"}

// CheckReruns gives each block whose claim is about reruns to check, and returns the other blocks.
func CheckReruns[S interface{ OverReruns() bool }](ctx context.Context, run *check.Run, blocks []*check.Block[S],
	check func(context.Context, *check.Run, *check.Block[S]) error) (others []*check.Block[S], err error) {
	for _, block := range blocks {
		if !block.Settings.OverReruns() {
			others = append(others, block)
		} else if err := check(ctx, run, block); err != nil {
			return nil, err
		}
	}
	return others, nil
}

// DecidePools decides a rule over reruns. Each pool is the runs of one side, as [cases.RerunsOf] gives them: the
// candidate's, and then any baseline's. Decide is given a metric in rounds for each. Peers are the block's runs.
func (r Reruns) DecidePools(s Sampling, metric, tag string, peers []*check.Run, pools [][]*check.Run, decide func(sides []*cases.Metric) []model.Decision) (all []model.Decision, err error) {
	first := pools[0][0]
	defer func() {
		// The baseline's first run leads, since readers of a comparison look for it there.
		for i := range all {
			all[i].Also = nil
			for _, run := range slices.Concat(slices.Concat(pools[1:]...), pools[0][1:]) {
				all[i].Also = append(all[i].Also, run.ID)
			}
		}
	}()
	for _, run := range slices.Concat(pools...) {
		if _, ok := run.Metric(metric); !ok {
			return []model.Decision{Lacks(run, metric, peers)}, nil
		}
	}
	var reader cases.Reader
	defer reader.Close(&err)
	sides := make([]side, len(pools))
	for i, runs := range pools {
		sides[i] = side{name: sideNames[i], runs: runs}
		if err := sides[i].read(&reader, metric, tag, pools); err != nil {
			return nil, err
		}
	}
	var once []*cases.Metric
	var remarks, doubts []model.Note
	copies, unused := 0, 0
	for i := range sides {
		side := &sides[i]
		if err := side.arrange(r.Deterministic, s); err != nil {
			if i > 0 {
				err = fmt.Errorf("in the baseline, %w", err)
			}
			return []model.Decision{Refusal(err)}, nil
		}
		once, copies, unused = append(once, side.once), copies+side.copies, unused+side.pool.Unused
		remarks, doubts = append(remarks, side.remarks...), append(doubts, side.doubts...)
	}
	doubts = append(doubts, r.replayDoubts(sides)...)
	all = decide(once)
	decideOn := func(join func(*cases.Pool) *cases.Metric) []model.Decision {
		var metrics []*cases.Metric
		for _, side := range sides {
			metrics = append(metrics, join(side.pool))
		}
		return decide(metrics)
	}
	var withCopies []model.Decision
	if copies > 0 {
		// Leaving out a real round shifts the mean, as counting a copy narrows the interval, so both must agree.
		withCopies = decideOn((*cases.Pool).WithCopies)
		reopenUnlessAgreed(all, withCopies)
	}
	if unused > 0 {
		reopenIfRefuted(all, decideOn((*cases.Pool).WithUnused))
	}
	others := lookAlikes(first, peers)
	for i := range all {
		d := &all[i]
		Withhold(d, Findings(doubts...)...)
		notes := slices.Clip(remarks)
		if d.State == model.Insufficient && sides[0].seemsCached(d.Slice, withCopies) {
			notes = append(notes, model.FromCache.With())
		}
		if d.State == model.Insufficient && len(others) > 0 {
			notes = append(notes, notPooled.With(model.List(cases.IDs(others))))
		}
		// These say where the rounds went, so they come before the cases that a long list would hide them behind.
		at := slices.IndexFunc(d.Findings, func(f model.Finding) bool { return f.Code == RoundsUsed.Code })
		if at++; at == 0 {
			at = len(d.Findings)
		}
		d.Findings, d.Limits = slices.Insert(d.Findings, at, Findings(notes...)...), slices.Concat(sides[0].coverage, d.Limits)
	}
	return all, nil
}

// Rounds are the scores of one side's runs, pooled as a rule over reruns would pool them.
type Rounds struct {
	// Counted leaves out the rounds that look like copies. Both are nil if there is no run, or a Fault.
	Counted, WithCopies *cases.Metric
	// Doubts would keep a rule from passing, and Remarks would not.
	Remarks, Doubts []model.Note
	// Fault says why the attempts cannot be put in rounds.
	Fault *model.Finding
}

// ReadRounds pools a metric for the candidate, and then for any baseline. Every run must have the metric.
func (r Reruns) ReadRounds(reader *cases.Reader, metric string, pools ...[]*check.Run) ([]Rounds, error) {
	sides := make([]side, len(pools))
	for i, runs := range pools {
		sides[i] = side{name: sideNames[i], runs: runs}
		if err := sides[i].read(reader, metric, "", pools); err != nil {
			return nil, err
		}
	}
	all := r.roundsOf(sides)
	if doubts := r.replayDoubts(sides); doubts != nil {
		all[0].Doubts = append(all[0].Doubts, doubts...)
	}
	return all, nil
}

// ReadSystems is like ReadRounds for any number of systems, of which none is a baseline. Each has its metric's name.
func (r Reruns) ReadSystems(reader *cases.Reader, metrics []string, pools [][]*check.Run) ([]Rounds, error) {
	sides := make([]side, len(pools))
	for i, runs := range pools {
		sides[i] = side{name: "system", runs: runs}
		if err := sides[i].read(reader, metrics[i], "", pools[i:i+1]); err != nil {
			return nil, err
		}
	}
	return r.roundsOf(sides), nil
}

func (r Reruns) roundsOf(sides []side) []Rounds {
	all := make([]Rounds, len(sides))
	for i := range sides {
		side := &sides[i]
		if len(side.runs) == 0 {
			continue
		}
		if err := side.arrange(r.Deterministic, Sampling{Sampled: true}); err != nil {
			all[i].Fault = &Refusal(err).Findings[0]
			continue
		}
		all[i] = Rounds{Counted: side.once, WithCopies: side.once, Remarks: side.remarks, Doubts: side.doubts}
		if side.copies > 0 {
			all[i].WithCopies = side.pool.WithCopies()
		}
	}
	return all
}

// replayDoubts doubts a candidate whose rounds are the baseline's. Those would show no difference, whatever changed.
func (r Reruns) replayDoubts(sides []side) []model.Note {
	if r.Deterministic || len(sides) < 2 || sides[0].pool == nil || sides[1].pool == nil {
		return nil
	}
	if count := sides[0].pool.Replays(sides[1].pool); count > 0 {
		return []model.Note{replayed.With(model.Count(count, "round"))}
	}
	return nil
}

// CopiesIn returns how many rounds a decision left out as copies: the candidate's, and then the baseline's.
func CopiesIn(d model.Decision) (counts [2]int) {
	for _, f := range d.Findings {
		if side := slices.Index(sideNames[:], f.Args["side"]); f.Code == Copies.Code && side >= 0 {
			count, _, _ := strings.Cut(f.Args["rounds"], " ")
			counts[side], _ = strconv.Atoi(count) // model.Count wrote it
		}
	}
	return counts
}

// IsCached reports whether a run's importer found cached answers in it.
func IsCached(run *check.Run) bool {
	return slices.ContainsFunc(run.Notes, model.Note.TellsOfCache)
}

// reopenUnlessAgreed takes back each pass or fail that the other decision on its slice does not share.
func reopenUnlessAgreed(decisions, others []model.Decision) {
	for i := range decisions {
		d := &decisions[i]
		agrees := func(other model.Decision) bool { return other.Slice == d.Slice && other.State == d.State }
		if (d.State == model.Pass || d.State == model.Fail) && !slices.ContainsFunc(others, agrees) {
			why := []model.Note{copiesDecide.With()}
			if e := d.Estimate; d.State == model.Pass && e != nil && cmp.Or(e.AtLeast, e.AtMost) != nil {
				why = append(why, model.Undecided.With(Number(*cmp.Or(e.AtLeast, e.AtMost))))
			}
			d.State, d.Findings = model.Insufficient, Findings(why...)
		}
	}
}

// reopenIfRefuted takes back each pass that the unused attempts speak against. They are not whole, so their figure
// counts and their interval does not.
func reopenIfRefuted(decisions, others []model.Decision) {
	for i := range decisions {
		d := &decisions[i]
		refutes := func(other model.Decision) bool {
			e := other.Estimate
			missed := e != nil && e.Value != nil && (e.AtLeast != nil && *e.Value < *e.AtLeast || e.AtMost != nil && *e.Value > *e.AtMost)
			return other.Slice == d.Slice && (missed || slices.ContainsFunc(other.Findings, func(f model.Finding) bool { return f.Code == spareMisses.Code }))
		}
		if d.State == model.Pass && slices.ContainsFunc(others, refutes) {
			Withhold(d, Findings(unusedMiss.With())...)
		}
	}
}

// lookAlikes returns the runs that may have been meant to pool with one: other versions, or systems named by their
// files.
func lookAlikes(run *check.Run, peers []*check.Run) []*check.Run {
	namedByFile := func(run *check.Run) bool {
		return len(run.Sources) == 1 && run.System.Name != "" && strings.Contains(run.Sources[0].Path, path.Base(run.System.Name)+".")
	}
	return cases.Where(peers, func(other *check.Run) bool {
		alike := other.System.Name == run.System.Name || namedByFile(other) || namedByFile(run)
		return alike && other.Suite.Name == run.Suite.Name && (other.System != run.System || other.Suite != run.Suite)
	})
}

// A side is the runs of one system, and what is made of them.
type side struct {
	name     string
	runs     []*check.Run
	parts    []cases.Part
	coverage []model.Note

	pool *cases.Pool
	// once is the pool without its copies.
	once   *cases.Metric
	copies int
	// isTimed says that its timings are times, which real calls do not repeat as they may repeat a count of tokens.
	isTimed bool
	// Doubts keep a decision from passing, and remarks do not.
	remarks, doubts []model.Note
}

// read takes the scores of the side's runs. Pools are the runs of this side and of any that it is compared with.
func (s *side) read(reader *cases.Reader, metric, tag string, pools [][]*check.Run) error {
	timings, compared, outputs := timingsOf(s.runs, metric), len(pools) > 1, outputsOf(slices.Concat(pools...))
	for _, run := range s.runs {
		request := cases.Request{Metrics: append(WithWidest(run, metric), timings), Tags: []string{tag}, Attempts: true, Content: true, Fill: true}
		// A comparison looks for its loss in every tag.
		m, _ := run.Metric(metric)
		request.AllTags = compared && m.Scores <= cases.BlamedScores
		read, err := reader.Read(run, request)
		if err != nil {
			return err
		}
		part := cases.Part{Scores: read[metric], Timings: read[timings]}
		if origin := run.Origin(); origin != run && part.Timings == nil { // it shows whether the calls were real
			timed, err := reader.Read(origin, cases.Request{Metrics: []string{timings}, Attempts: true})
			if err != nil {
				return err
			}
			part.Timings = timed[timings]
		}
		if timings == "" {
			if part.Answers, err = readAnswers(run, outputs); err != nil {
				return err
			}
		}
		s.isTimed = s.isTimed || part.Timings != nil && isTime(part.Timings.Unit)
		s.parts, s.coverage = append(s.parts, part), append(s.coverage, Coverage(run, read, metric)...)
	}
	return nil
}

func isTime(unit string) bool { return unit == "time" || strings.HasSuffix(unit, "seconds") }

// seemsCached reports whether a cache, and not chance, leaves a slice's decision open. A steady system that is not
// timed has rounds that look like copies too, so there the copies matter only if counting them gives no pass either.
func (s *side) seemsCached(slice string, withCopies []model.Decision) bool {
	passes := slices.ContainsFunc(withCopies, func(d model.Decision) bool { return d.Slice == slice && d.State == model.Pass })
	_, counted := s.once.Attempts()
	return len(cases.Where(s.runs, IsCached)) == len(s.runs) || s.copies > counted && (s.isTimed || !passes)
}

// timingsOf names the amount that is likeliest to differ between real calls: a time, or else what was written.
func timingsOf(runs []*check.Run, metric string) (name string) {
	best := 0
	for _, run := range runs {
		for _, m := range slices.Concat(run.Metrics, run.Origin().Metrics) {
			rank := 3
			switch {
			case m.Unit == "" || m.Name == metric:
				rank = 0
			case m.Name == model.OutputTokens.Name:
				rank = 2
			case m.Unit == model.OutputTokens.Unit || m.Unit == model.Cost.Unit:
				rank = 1
			}
			if rank > best {
				name, best = m.Name, rank
			}
		}
	}
	return name
}

// arrange puts the side's attempts in rounds, and looks for signs that they are not independent.
func (s *side) arrange(deterministic bool, sampling Sampling) (err error) {
	// An importer sees replays within its file, but one run's cached answers may be those of another.
	anyFresh := len(cases.Where(s.runs, IsCached)) < len(s.runs)
	for i, run := range s.runs {
		s.parts[i].Cached = IsCached(run) && (anyFresh || i > 0)
		neverVaries := deterministic && s.parts[i].Scores.Noise().Kind != cases.Noisy
		for j, earlier := range s.runs[:i] {
			if mayBeOneRun(earlier, run, neverVaries) {
				s.parts[i].Duplicates = append(s.parts[i].Duplicates, j)
			}
		}
		if i > 0 && s.doubts == nil && !s.isRerun(i) {
			s.doubts = append(s.doubts, notRerun.With(run.ID, s.runs[0].ID))
		}
	}
	if s.pool, err = cases.NewPool(s.parts); err != nil {
		return err
	}
	if s.copies = s.pool.FindCopies(deterministic); s.copies > 0 {
		s.remarks = append(s.remarks, Copies.With(model.Count(s.copies, "round"), s.name))
		if i := slices.IndexFunc(s.parts, lacksOrigin); i >= 0 && s.runs[i].Derived == nil {
			s.remarks = append(s.remarks, storedDerived.With(s.runs[i].Importer))
		}
	}
	if s.pool.Unused > 0 {
		s.remarks = append(s.remarks, notUsed.With(model.Count(s.pool.Unused, "attempt"), s.name))
	}
	if len(s.runs) > 1 {
		s.remarks = append(s.remarks, Pooled.With(s.name, len(s.runs), s.runs[0].ID, s.runs[len(s.runs)-1].ID))
	}
	if s.isTimed && !deterministic {
		if count := s.pool.Frozen(); count > 0 {
			s.doubts = append(s.doubts, frozen.With(model.Count(count, "case"), s.name))
		}
	}
	s.once = s.pool.Metric()
	round, err := s.once.Shock(sampling.Method(stats.Range{}).Weighting)
	if round > 0 {
		s.doubts = append(s.doubts, shock.With(s.name, round))
	}
	return err
}

// mayBeOneRun reports whether two runs are one, read twice, if their scores are the same. A stored run names only its
// bundle, so its files could be any. A system that never varies does write the same bytes to a new file.
func mayBeOneRun(a, b *check.Run, neverVaries bool) bool {
	stored := cases.IsStored(a) || cases.IsStored(b)
	return stored && !neverVaries || len(a.Sources) > 0 && slices.EqualFunc(a.Sources, b.Sources, func(x, y model.Source) bool {
		return x.SHA256 == y.SHA256 && (!neverVaries || stored || x.Path == y.Path)
	})
}

// isRerun reports whether a run has the inputs, the grading and the scale of the first.
func (s *side) isRerun(i int) bool {
	first, later := s.parts[0].Scores, s.parts[i].Scores
	pairs := cases.Pair(later, first, 0)
	_, agreed := cases.Merge(first.Metric, later.Metric)
	return agreed && pairs.Differing.Count+pairs.Regraded.Count+pairs.Stricter.Count == 0 &&
		pairs.ChangedEvaluator(s.runs[i].Run, s.runs[0].Run, first.Name) == ""
}
