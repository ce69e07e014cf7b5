package records

import (
	"maps"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/check/selftest"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/suggest"
)

var (
	unknownMetric = model.Define("record.unknown_metric", `the run has no metric "{metric}".{hint} Its metrics are: {metrics}`, "metric", "hint", "metrics")
	withheld      = model.Define("record.withheld", "{path} is required, but data.{withheld} was withheld from the evidence; change the importer's redact", "path", "withheld")
	moreFaults    = model.Define("record.more", "{more} more not listed; {faults} of {records} records are at fault", "more", "faults", "records")
	noRecord      = model.Define("record.none", "the rule found nothing to check; it applies to each {subject}", "subject")
	otherInvs     = model.Define("record.other_invariants", "the run has decisions only for {invariants}; check the rule's inv", "invariants")
	unseen        = model.Define("record.partition_unseen", `no passing record is in the partition "{partition}"; add a test that reaches it`, "partition")
	moreUnseen    = model.Define("record.more_unseen", "{more} more partitions were not seen", "more")
	missingScores = model.Define("record.missing_scores", "the metric lacks {missing} of its scores, which the rule could not judge", "missing")
	missingCases  = model.Define("record.missing_cases", "the metric has {found} of the run's {expected} cases", "found", "expected")
	partialTraces = model.Define("record.partial_trace", "decisions may be missing from this trace, so it cannot prove the rule")
	notSelfTested = model.Define("record.not_self_tested", "that the checker reads its records: self_test is off")
	unjudgedInvs  = model.Define("record.unjudged", "that run {run} decided correctly under {invariants}: no checker has that inv", "run", "invariants")
	lookalikeInv  = model.Define("record.lookalike", "the run has decisions of {invariants}, which no checker judges and which look like {inv}; spell the id one way", "invariants", "inv")
	excused       = model.Define("record.excused", "that the checker's answer depends on {paths}, which not_in_verdict excuses", "paths")
)

// Decide returns the decision on a whole run's tally, but for its Rule. Each of
// the partitions must have been seen. test needs only its Judge and Source.
func (t *Tally) Decide(run *bundle.Run, partitions []string, test selftest.Test) (model.Decision, error) {
	if problem := t.cannotDecide(run); problem != nil {
		return model.Decision{State: model.Error, Findings: []model.Finding{*problem}}, nil
	}
	d := model.Decision{State: model.Fail, Findings: t.findings}
	if more := t.faults - len(t.findings); more > 0 {
		d.Findings = append(d.Findings, model.Finding{Note: moreFaults.With(more, t.faults, t.records)})
		d.Breaches = t.breaches
	}
	if !t.SelfTest {
		d.Limits = []model.Note{notSelfTested.With()}
	} else if t.faults == 0 {
		test.Required, test.Excused, test.AnyField = t.Required, t.NotInVerdict, t.excusesAll()
		result, err := test.Run(&t.sample)
		if err != nil {
			return model.Errored(notJudged.With("in the self-test, " + err.Error())), nil
		}
		if d.Findings, d.Limits = result.Findings(), result.Limits(); len(t.NotInVerdict) > 0 {
			d.Limits = append(d.Limits, excused.With(model.List(t.NotInVerdict)))
		}
	}
	if len(d.Findings) > 0 {
		doubts, err := t.doubts(run, nil)
		// With no fault, it is the checker that failed its self-test.
		d.Miss = model.Miss{Breaches: t.faults, MayBeLarger: t.faults == 0 || len(doubts) > 0 || t.mislabelled != nil}
		return d, err
	}
	var err error
	if d.Findings, err = t.doubts(run, partitions); len(d.Findings) > 0 || err != nil {
		d.State = model.Insufficient
		return d, err
	}
	unchecked, err := t.unchecked(run)
	if len(unchecked) > 0 {
		d.Limits = append(d.Limits, unjudgedInvs.With(run.ID, nameInvariants(unchecked)))
	}
	maps.DeleteFunc(unchecked, func(inv string, _ bool) bool { return foldID(inv) != foldID(string(t.inv)) })
	if d.State = model.Pass; len(unchecked) > 0 {
		d.State, d.Findings = model.Insufficient, []model.Finding{{Note: lookalikeInv.With(nameInvariants(unchecked), t.Inv)}}
	} else if t.mislabelled != nil {
		d.State, d.Findings = model.Insufficient, []model.Finding{*t.mislabelled}
	}
	return d, err
}

// foldID returns an id, given as c1 text, without regard to letter case or to what parts its words.
func foldID(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return strings.ContainsRune(`" -_`, r) }), "-")
}

// excusesAll reports whether no required field is left for the self-test.
func (s *Settings) excusesAll() bool {
	return !slices.ContainsFunc(s.Required, func(path string) bool { return !slices.Contains(s.NotInVerdict, path) })
}

func (t *Tally) cannotDecide(run *bundle.Run) *model.Finding {
	if _, found := run.Metric(t.Metric); t.Metric != "" && !found {
		return &model.Finding{Note: unknownMetric.With(t.Metric, suggest.Hint(t.Metric, run.MetricNames()), model.List(run.MetricNames()))}
	}
	for _, hidden := range t.Withheld(run.Run) {
		isExcused := slices.ContainsFunc(t.NotInVerdict, func(path string) bool { return within(hidden, strings.ReplaceAll(path, "[*]", "")) })
		for _, path := range t.Required {
			if within(path, hidden) || within(hidden, path) && !isExcused {
				return &model.Finding{Note: withheld.With(path, hidden)}
			}
		}
	}
	return t.err
}

// doubts lists why a rule that no record broke is still not proved.
func (t *Tally) doubts(run *bundle.Run, partitions []string) (findings []model.Finding, err error) {
	if t.Metric != "" {
		findings, err = t.lostScores(run)
	} else {
		findings, err = lostDecisions(run)
	}
	if err == nil && t.records == 0 {
		none := []model.Finding{{Note: noRecord.With(t.Subject())}}
		if len(t.invs) > 0 { // the likely cause is a typo
			none = append(none, model.Finding{Note: otherInvs.With(nameInvariants(t.invs))})
		}
		return append(none, findings...), nil
	}
	partitions = slices.DeleteFunc(slices.Clone(partitions), t.Seen)
	for _, name := range partitions[:min(len(partitions), mostFindings)] {
		findings = append(findings, model.Finding{Note: unseen.With(name)})
	}
	if len(partitions) > mostFindings {
		findings = append(findings, model.Finding{Note: moreUnseen.With(len(partitions) - mostFindings)})
	}
	return findings, err
}

// LostScores returns the problem with a metric that the run lacks, or else the signs that it has lost scores.
func LostScores(run *bundle.Run, metric string) (problem, lost []model.Finding, err error) {
	t := (&Settings{Metric: metric}).NewTally()
	if found := t.cannotDecide(run); found != nil {
		return []model.Finding{*found}, nil, nil
	}
	lost, err = t.lostScores(run)
	return nil, lost, err
}

func (t *Tally) lostScores(run *bundle.Run) (findings []model.Finding, err error) {
	missing, first, cases := 0, "", map[string]bool{}
	err = run.EachScore([]string{t.Metric}, func(score model.Score) error {
		if model.IsMissing(score.Value) {
			if missing++; missing == 1 {
				first = score.Case
			}
		}
		if run.AbsentMeansMissing() {
			cases[strings.Clone(score.Case)] = true
		}
		return nil
	})
	if missing > 0 {
		findings = append(findings, model.Finding{Note: missingScores.With(missing), Case: first})
	}
	expected := run.ExpectedCases
	if err == nil && expected == 0 && run.Uneven {
		expected, err = run.CountCases()
	}
	if len(cases) < expected {
		findings = append(findings, model.Finding{Note: missingCases.With(len(cases), expected)})
	}
	return findings, err
}

func lostDecisions(run *bundle.Run) (findings []model.Finding, _ error) {
	for _, part := range run.TraceParts() {
		traces, err := part.Traces()
		if err != nil {
			return nil, err
		}
		for _, trace := range traces {
			if !trace.Whole() && len(findings) < mostFindings {
				findings = append(findings, model.Finding{Note: partialTraces.With(), Trace: trace.ID})
			}
		}
	}
	return findings, nil
}

// nameInvariants lists invariants that are given as c1 text. A decision that has none gives "".
func nameInvariants(invs map[string]bool) string {
	var names []string
	for text := range invs {
		if strings.HasPrefix(text, `"`) {
			text = canon.Unquote([]byte(text))
		}
		names = append(names, shorten(text))
	}
	slices.Sort(names)
	return model.List(names)
}

// unchecked returns the run's invariants that no block is about, such as one that the application misspells.
func (t *Tally) unchecked(run *bundle.Run) (map[string]bool, error) {
	blocks, err := run.Evidence().Checkers()
	left := maps.Clone(t.invs)
	delete(left, string(t.inv))
	for _, block := range blocks {
		if targets, _ := block.Targets([]*model.Run{run.Run}); len(targets) == 0 || block.Advisory {
			continue
		}
		if block.JudgesEveryInvariant() {
			return nil, nil
		}
		delete(left, string(canon.Member(block.Settings, "inv")))
	}
	return left, err
}
