package contract

import (
	"maps"
	"slices"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// decide turns a contract's tally over a whole run into a decision.
func (m *monitor) decide(run *model.Run, all *reading, t tally) model.Decision {
	seen := slices.Sorted(maps.Keys(all.types))
	form, values := m.Contract.form()
	d := model.Decision{Rule: rules[form].With(values...)}
	known := slices.Concat(model.Vocabulary, m.EventTypes, run.EventTypes, seen)

	if d.Findings = m.typeErrors(known); len(d.Findings) > 0 {
		d.State = model.Error
	} else if t.err != nil {
		d.State, d.Findings = model.Error, []model.Finding{*t.err}
	} else if unseen := m.unshowableWanted(run, known); t.breaches > 0 && len(unseen) > 0 && m.Every == nil {
		d.State, d.Findings = model.Insufficient, []model.Finding{{Note: cannotShow.With(model.List(unseen))}}
	} else if t.breaches > 0 {
		d.State, d.Findings = model.Fail, t.findings
		d.Miss = model.Miss{Breaches: t.breaches, MayBeLarger: len(unseen)+len(m.doubts(run, known, seen, all, t)) > 0}
		if more := t.breaches - len(t.findings); more > 0 {
			d.Findings = append(d.Findings, model.Finding{Note: moreBreaches.With(more, t.broken, all.traces)})
			d.Breaches = t.firsts
		}
		if len(unseen) > 0 {
			d.Findings = append(d.Findings, model.Finding{Note: noPartnerShown.With(model.List(unseen))})
		}
	} else if d.Findings = m.doubts(run, known, seen, all, t); len(d.Findings) > 0 {
		d.State = model.Insufficient
	} else {
		d.State = model.Pass
		if m.canBeVacuous() && !t.applied {
			d.Limits = []model.Note{heldVacuously.With(m.trigger().condition)}
		}
		if m.hasNoRejectionsToMiss(run, known) {
			d.Limits = append(d.Limits, noRejections.With())
		}
	}
	return d
}

// trigger returns the condition that must match for the contract to say anything.
func (c *Contract) trigger() clause {
	if c.After != nil {
		return c.companions()[0]
	}
	return c.subjects()[0]
}

// typeErrors finds the event types that are likely to be typos.
func (m *monitor) typeErrors(known []string) (findings []model.Finding) {
	for _, t := range m.tests() {
		var notes []model.Note
		for _, name := range t.Named() {
			if len(notes) == maxFindings || slices.Contains(known, name) {
				continue
			}
			if nearest := suggest.Name(name, known); nearest != "" {
				notes = append(notes, misspeltType.With(t.setting, name, nearest))
			} else {
				notes = append(notes, unknownType.With(t.setting, name))
			}
		}
		if len(notes) == 0 && t.setting != "require" && t.setting != "such_that" && !slices.ContainsFunc(known, t.MayMatch) {
			notes = append(notes, matchesNothing.With(t.setting))
		}
		for _, note := range notes {
			findings = append(findings, model.Finding{Note: note})
		}
	}
	return findings
}

// doubts lists why a contract that was not broken is still not proved.
func (m *monitor) doubts(run *model.Run, known, seen []string, all *reading, t tally) (findings []model.Finding) {
	if all.traces == 0 {
		return []model.Finding{{Note: noTraces.With()}}
	}
	if unseen := unshowable(run, m.breakers(known)); len(unseen) > 0 && !m.hasNoRejectionsToMiss(run, known) {
		findings = append(findings, model.Finding{Note: cannotShow.With(model.List(unseen))})
	} else if m.canBeVacuous() && !t.applied && !m.AllowVacuous {
		findings = append(findings, model.Finding{Note: vacuous.With(m.trigger().setting)})
	}
	for _, note := range run.Notes {
		splitCouldHide := m.After != nil || m.CancelledBy != nil || m.Sum != nil && m.hasCeiling()
		if note.Code == model.MaybeSplit.Code && splitCouldHide || note.Code == model.Unordered.Code && m.hasPartners() {
			findings = append(findings, model.Finding{Note: note})
		}
	}
	if path := m.hiddenOverlaps(run); path != "" {
		findings = append(findings, model.Finding{Note: overlapsHidden.With(path)})
	}
	lookalikes := m.lookalikes(run, seen)
	if findings = append(findings, lookalikes...); len(lookalikes) == 0 && (!m.Terse || len(findings)+all.open == 0) {
		findings = append(m.whyVacuous(run, known, all, t), findings...)
	}
	for _, note := range run.Notes {
		if note.ExplainsGap() && all.open > 0 && !m.Terse { // only the importer knows the cause, and what mends it
			findings = append(findings, model.Finding{Note: note})
		}
	}
	findings = append(findings, all.openFindings...)
	if more := all.open - len(all.openFindings); more > 0 {
		findings = append(findings, model.Finding{Note: moreOpen.With(more)})
	}
	return findings
}

// hasNoRejectionsToMiss reports whether all that the run cannot show is a rejection that would cancel a partner, in a
// source that has no approvals at all, such as a plain chat. One that shows only the approvals may be hiding the rest.
func (m *monitor) hasNoRejectionsToMiss(run *model.Run, known []string) bool {
	rejection := []string{model.ApprovalRejected}
	return m.PrecededBy != nil && m.CancelledBy != nil && !run.CanShow(model.ApprovalGranted) && !run.CanShow(model.ApprovalRequested) &&
		slices.Equal(unshowable(run, m.breakers(known)), rejection) && !slices.Contains(targets(known, m.subject.Named(), m.subject), rejection[0])
}

// unshowable keeps the types of event that the run's source could not have recorded.
func unshowable(run *model.Run, types []string) []string {
	return slices.DeleteFunc(types, run.CanShow)
}

// breakers lists the types of event that could break the contract, and that it is aimed at.
func (m *monitor) breakers(known []string) []string {
	if m.onlyDemands() {
		return nil
	}
	tests, named := []test{m.subject}, m.subject.Named()
	if m.After != nil {
		tests = append(tests, m.companion)
	}
	if m.After != nil || m.Require != nil {
		named = append(named, m.companion.Named()...)
	}
	if m.PrecededBy != nil && m.CancelledBy != nil {
		tests, named = append(tests, m.cancel), append(named, m.cancel.Named()...)
	}
	return targets(known, named, tests...)
}

// unshowableWanted lists the types of event whose absence is the only way to
// break the contract, and that the run's source could not have recorded.
func (m *monitor) unshowableWanted(run *model.Run, known []string) []string {
	switch {
	case m.Eventually != nil || m.Count != nil && !m.hasCeiling():
		return unshowable(run, targets(known, m.subject.Named(), m.subject))
	case m.PrecededBy != nil || m.FollowedBy != nil:
		return unshowable(run, targets(known, m.companion.Named(), m.companion))
	case m.CancelledBy != nil:
		return unshowable(run, targets(known, m.cancel.Named(), m.cancel))
	}
	return nil
}

func targets(known, named []string, tests ...test) (types []string) {
	for _, t := range tests {
		// A condition that takes any type, even this one, is aimed only at those it names.
		aimedAt := known
		if t.MayMatch("\x00") {
			aimedAt = named
		}
		for _, eventType := range aimedAt {
			if t.MayMatch(eventType) {
				types = append(types, eventType)
			}
		}
	}
	slices.Sort(types)
	return slices.Compact(types)
}

// lookalikes finds the run's own types that seem to misspell one of the
// vocabulary that the contract names. Events of such a type would escape it.
func (m *monitor) lookalikes(run *model.Run, seen []string) (findings []model.Finding) {
	var named []string
	for _, t := range m.tests() {
		named = append(named, t.Named()...)
	}
	deliberate := slices.Concat(model.Vocabulary, m.EventTypes, m.Unrelated, run.EventTypes, named)
	for _, own := range seen {
		if len(findings) == maxFindings || slices.Contains(deliberate, own) {
			continue
		}
		meant := func(name string) bool { return slices.Contains(model.Vocabulary, name) && suggest.SameWord(own, name) }
		if i := slices.IndexFunc(named, meant); i >= 0 {
			findings = append(findings, model.Finding{Note: lookalike.With(own, named[i])})
		}
	}
	return findings
}
