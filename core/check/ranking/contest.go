package ranking

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/check/scorerule"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

// A contest fills in one table.
type contest struct {
	*Table
	Options
	entries []Entry
	// sides are the systems that have scores. They take the first places in the table.
	sides []*side
	how   cases.Method
}

type side struct {
	*Place
	runs   []*bundle.Run
	metric string
	// readings are ways to count the scores, the plain one first. An ordering must hold in each.
	readings [2]*cases.Metric
	// A partial side can be shown worse and never better. One in doubt can be shown neither.
	partial, inDoubt bool
}

func (t *Table) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(t.Notes, text) {
		t.Notes = append(t.Notes, text)
	}
}

func (c *contest) measure(ctx context.Context) (err error) {
	var reader cases.Reader
	defer reader.Close(&err)
	c.enter()
	read := c.readSample
	if c.OverReruns {
		read = c.readRounds
	}
	if err := read(&reader); err != nil {
		return err
	}
	if err := c.align(); errors.Is(err, cases.ErrTwoClusters) {
		c.Why = scorerule.Refusal(err).Findings[0].String()
	} else if err != nil {
		return err
	}
	c.Why = cmp.Or(c.chooseMethod(), c.Why)
	for _, s := range c.sides {
		if err := c.describe(s); err != nil {
			return fmt.Errorf("system %q: %w", s.System, err)
		}
	}
	if c.Ranked = c.Why == ""; !c.Ranked {
		return nil
	}
	if c.how.Weighting == cases.PerCluster && c.sides[0].readings[0].NamesCluster() {
		c.note("the cases come in clusters, and each cluster counts once")
	}
	return c.testPairs(ctx)
}

// enter gives each system a place.
func (c *contest) enter() {
	var lacking []*Place
	var partial []string
	for _, e := range c.entries {
		s := &side{Place: &Place{System: e.System}, metric: c.Name}
		if e.Columns != nil {
			s.metric = e.Columns[c.Name]
		}
		s.runs = cases.Where(e.Runs, func(run *bundle.Run) bool { _, found := run.Metric(s.metric); return found })
		if len(s.runs) == 0 {
			lacking = append(lacking, s.Place)
			continue
		}
		if s.partial = len(s.runs) < len(e.Runs) || slices.ContainsFunc(s.runs, func(run *bundle.Run) bool { return !run.Complete() }); s.partial {
			partial = append(partial, e.System)
		}
		c.sides, c.Systems = append(c.sides, s), append(c.Systems, s.Place)
	}
	if len(partial) > 0 {
		c.note("a system cannot be shown better than another if one of its runs is incomplete or lacks this metric: %s", few(partial))
	}
	for _, place := range lacking {
		c.Systems = append(c.Systems, place)
		c.note("%s lacks this metric, so it could have any rank", place.System)
	}
}

func (c *contest) readSample(reader *cases.Reader) error {
	for _, s := range c.sides {
		read, err := reader.Read(s.runs[0], cases.Request{Metrics: []string{s.metric}, Content: true, Fill: true})
		if err != nil {
			return err
		}
		m := read[s.metric]
		s.readings = [2]*cases.Metric{m, cmp.Or(m.FirstAttempts(1), m)}
		if s.readings[1] != m {
			c.note("%s tried cases again depending on their scores, so its orderings must also hold on first attempts alone", s.System)
		}
	}
	if slices.ContainsFunc(c.sides, func(s *side) bool { return s.readings[0].NamesCluster() }) {
		return nil
	}
	s := slices.MaxFunc(c.sides, func(a, b *side) int { return a.readings[0].Copies() - b.readings[0].Copies() })
	if _, why := (scorerule.Sampling{Sampled: true, Clusters: "auto"}).ByInput(s.readings[0]); why != nil {
		c.note("%s repeat the input of another case, so the cases that share an input count as one cluster", model.Count(s.readings[0].Copies(), "case"))
		grouped := s.readings[0].ByInput()
		if s.readings[1] == s.readings[0] {
			s.readings = [2]*cases.Metric{grouped, grouped}
		} else {
			s.readings = [2]*cases.Metric{grouped, s.readings[1].ByInput()}
		}
	}
	return nil
}

func (c *contest) readRounds(reader *cases.Reader) error {
	var metrics []string
	var pools [][]*bundle.Run
	for _, s := range c.sides {
		metrics, pools = append(metrics, s.metric), append(pools, s.runs)
	}
	all, err := scorerule.Reruns{Deterministic: c.Deterministic}.ReadSystems(reader, metrics, pools)
	for i, rounds := range all {
		s := c.sides[i]
		if rounds.Fault != nil {
			return fmt.Errorf("system %q: %s", s.System, rounds.Fault)
		}
		s.readings, s.inDoubt = [2]*cases.Metric{rounds.Counted, rounds.WithCopies}, len(rounds.Doubts) > 0
		for _, note := range slices.Concat(rounds.Remarks, rounds.Doubts) {
			if note.Code != scorerule.Pooled.Code {
				c.note("%s: %s", s.System, note.String())
			}
		}
		if _, s.Rounds = rounds.Counted.Attempts(); s.Rounds < stats.MinRounds {
			c.note("%s has fewer than two rounds, so it could have any rank; give its reruns as one folder or quoted glob", s.System)
		}
	}
	return err
}

// readings counts the readings that differ.
func (c *contest) readings() int {
	if slices.ContainsFunc(c.sides, func(s *side) bool { return s.readings[0] != s.readings[1] }) {
		return 2
	}
	return 1
}

// align puts all sides on the same cases.
func (c *contest) align() error {
	for reading := c.readings() - 1; reading >= 0; reading-- {
		var metrics []*cases.Metric
		for _, s := range c.sides {
			metrics = append(metrics, s.readings[reading])
		}
		aligned, err := cases.Align(metrics, c.SharedCases)
		if err != nil {
			return err
		}
		alike := c.readings() == 1
		for i, s := range c.sides {
			switch before, now := metrics[i], aligned[i]; {
			case now.Len() == 0:
				return errors.New("no case is in the results of every system; leave out --shared-cases, or pick systems with --system")
			case now.Len() < before.Len():
				c.note("left out: %s of %s that some other system lacks", model.Count(before.Len()-now.Len(), "case"), s.System)
			case now.Absent > before.Absent:
				c.note("%s lacks %s of the others, counted as missing; --shared-cases ranks on those that all have", s.System, model.Count(now.Absent-before.Absent, "case"))
			}
			if s.readings[reading] = aligned[i]; alike {
				s.readings[1] = aligned[i]
			}
		}
	}
	return nil
}

// chooseMethod settles the metric's range and direction, and returns any reason why it cannot be ranked.
func (c *contest) chooseMethod() (why string) {
	metric, agreed := c.sides[0].readings[0].Metric, true
	lowest, highest := c.sides[0].readings[0].Min, c.sides[0].readings[0].Max
	var runs []*model.Run
	for _, s := range c.sides {
		var agrees bool
		metric, agrees = cases.Merge(metric, s.readings[0].Metric)
		for _, m := range s.readings {
			lowest, highest = min(lowest, m.Min), max(highest, m.Max)
		}
		agreed, runs = agreed && agrees, append(runs, s.runs[0].Run)
	}
	direction, declared := c.Direction(c.Name, runs...)
	r, known := cases.RangeOf(metric)
	c.Unit, c.LowerIsBetter, c.how = metric.Unit, direction.IsLower(), cases.Method{Range: r, Weighting: cases.PerCluster}
	if c.OverReruns {
		c.how.Weighting = cases.PerCase // the suite is fixed, so its clusters' sizes are known
	}
	fits := r.Differences().Check() == nil && lowest >= r.Lo && highest <= r.Hi
	c.Amount = agreed && metric.Range == nil && (known || cases.IsAmount(c.Name) || !fits && cases.IsNoScore(c.Name))
	giveRange := fmt.Sprintf("give its scale with --range %s=LOW,HIGH", c.Name)
	switch {
	case !agreed:
		return "the systems declare different ranges or units; if they are alike, " + giveRange
	case c.Amount:
		return "it has no highest value, so no number of cases bounds its mean"
	case !fits:
		return fmt.Sprintf("its scores, from %v to %v, leave the range %v; %s", lowest, highest, r, giveRange)
	case direction == cases.Unclear:
		return "nothing says which way is better; give --lower-is-better or --higher-is-better"
	case len(c.sides) < 2:
		return "only one system has it"
	case c.LowerIsBetter && !declared:
		c.note("only its name says that lower is better; if higher is, give --higher-is-better %s", c.Name)
	}
	return ""
}

// describe gives a side its mean.
func (c *contest) describe(s *side) error {
	m := s.readings[0]
	if c.Why != "" {
		summary, err := m.Summarise()
		s.Mean, s.atWorst, s.Cases, s.Missing = summary.Mean, summary.Mean, summary.Cases, summary.Missing
		return err
	}
	var scores interface {
		Estimate(alpha float64) (stats.Estimate, error)
	}
	var err error
	if c.OverReruns {
		scores, err = m.Series(c.how, 1)
	} else if scores, err = m.Mean(c.how); err == nil {
		m.ReduceOnce(c.how)
	}
	if err != nil {
		return errors.New(scorerule.Refusal(err).Findings[0].String())
	}
	e, err := scores.Estimate(stats.DefaultAlpha)
	if s.set(e, c.LowerIsBetter); e.Least != e.Most {
		c.note("a missing score counts against each ordering that it could undo")
	}
	return err
}

func (p *Place) set(e stats.Estimate, lowerIsBetter bool) {
	if p.Cases, p.Missing = e.Cases, e.Missing; e.Cases == 0 {
		return
	}
	p.Mean, p.Lower, p.Upper, p.atWorst = model.Rounded(e.Value), model.Rounded(e.Lower), model.Rounded(e.Upper), model.Rounded(e.Least)
	if lowerIsBetter {
		p.atWorst = model.Rounded(e.Most)
	}
}

// untested returns the p-values of some systems before any test.
func untested(systems int) [][]float64 {
	p := make([][]float64, systems)
	for i := range p {
		p[i] = slices.Repeat([]float64{1}, systems)
	}
	return p
}

// testPairs tests each pair of sides in both directions, on all cores.
func (c *contest) testPairs(ctx context.Context) error {
	type job struct {
		i, j int
		note string
		err  error
	}
	var jobs []*job
	for i := range c.sides {
		for j := range i {
			jobs = append(jobs, &job{i: j, j: i})
		}
	}
	c.p = untested(len(c.sides))
	var workers sync.WaitGroup
	count := runtime.GOMAXPROCS(0)
	for worker := range count {
		workers.Go(func() {
			for at := worker; at < len(jobs) && ctx.Err() == nil; at += count {
				jobs[at].note, jobs[at].err = c.testPair(jobs[at].i, jobs[at].j)
			}
		})
	}
	workers.Wait()
	for _, job := range jobs {
		if job.err != nil {
			return job.err
		} else if job.note != "" {
			c.note("%s and %s %s", c.sides[job.i].System, c.sides[job.j].System, job.note)
		}
	}
	return ctx.Err()
}

// A test gives p-values for a mean.
type test interface {
	PValue(side stats.Side, threshold float64) (float64, error)
}

func (c *contest) testPair(i, j int) (note string, err error) {
	a, b := c.sides[i], c.sides[j]
	if a.inDoubt || b.inDoubt {
		return "", nil
	}
	var above, below float64
	for reading := range a.readings {
		if reading > 0 && a.readings[0] == a.readings[1] && b.readings[0] == b.readings[1] {
			break
		}
		pairs := cases.Pair(a.readings[reading], b.readings[reading], 0)
		if !c.MixedGrading && gradedDifferently(pairs, a, b) {
			return "were graded differently, and are not compared; --mixed-grading accepts that", nil
		}
		if !c.MixedGrading && pairs.MixesScales(c.how) {
			return "seem to have different scales, up to 1 and up to 100, and are not compared; --mixed-grading accepts that", nil
		}
		if pairs.Differing.Count > 0 {
			note = fmt.Sprintf("have different inputs in %s of one id, counted as missing", model.Count(pairs.Differing.Count, "case"))
		}
		difference, err := c.difference(pairs)
		if err != nil {
			return "", err
		}
		up, errUp := difference.PValue(stats.Floor, 0)
		down, errDown := difference.PValue(stats.Ceiling, 0)
		if err := cmp.Or(errUp, errDown); err != nil {
			return "", err
		}
		above, below = max(above, up), max(below, down)
	}
	if c.LowerIsBetter {
		above, below = below, above
	}
	if !a.partial {
		c.p[i][j] = above
	}
	if !b.partial {
		c.p[j][i] = below
	}
	return note, nil
}

func (c *contest) difference(pairs *cases.Pairs) (test, error) {
	if c.OverReruns {
		series, err := pairs.Series(c.how, 1, [2]int{1, 1})
		if err != nil {
			return nil, err
		}
		return series.Rounds, nil
	}
	sample, err := pairs.Difference(c.how)
	if err != nil {
		return nil, err
	}
	return sample.Units, nil
}

// gradedDifferently is stricter than a comparison with a baseline, since either side could be the one that gains.
func gradedDifferently(pairs *cases.Pairs, a, b *side) bool {
	ours, theirs := a.runs[0].Run, b.runs[0].Run
	return pairs.Regraded.Count+pairs.Stricter.Count > 0 || model.PassMarksDiffer(ours, theirs, a.metric) ||
		pairs.ChangedEvaluator(ours, theirs, a.metric) != "" || pairs.ChangedEvaluator(theirs, ours, a.metric) != ""
}
