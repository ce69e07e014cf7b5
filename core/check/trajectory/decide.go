package trajectory

import (
	"cmp"

	"github.com/evpipe/evpipe/core/model"
)

const mostFindings = 20

// Demand says in words what the settings ask for.
func (s *Settings) Demand() model.Note {
	paths := make([]string, len(s.Expected))
	for i, file := range s.Expected {
		paths[i] = file.Path
	}
	return demands.With(model.List(paths), s.match(), cmp.Or(s.Arguments, exact))
}

// Decide holds every trace of the run, and every case of the files, to the rule.
func (r *Rule) Decide() (model.Decision, error) {
	var failures, doubts []model.Finding
	var failed, undecided int
	var breaches model.Breaches
	add := func(list *[]model.Finding, count *int, f model.Finding) {
		if *count++; *count <= mostFindings {
			*list = append(*list, f)
		}
	}
	untried, ofRun, err := r.Each(func(o Outcome) {
		if o.State == model.Fail {
			add(&failures, &failed, o.Finding)
			breaches.Add(o.Finding.Breach())
		} else if o.State != model.Pass {
			add(&doubts, &undecided, o.Finding)
		}
	})
	if undecided > len(doubts) {
		doubts = append(doubts, model.Finding{Note: moreUndecided.With(undecided - len(doubts))})
	}
	if len(untried) > 0 {
		doubts = append([]model.Finding{{Note: Untried(untried)}}, doubts...)
	}
	for _, note := range ofRun {
		doubts = append(doubts, model.Finding{Note: note})
	}
	switch {
	case failed > 0:
		d := model.Decision{State: model.Fail, Findings: failures, Miss: model.Miss{Breaches: failed, MayBeLarger: len(doubts) > 0}}
		if more := failed - len(failures); more > 0 {
			d.Findings, d.Breaches = append(failures, model.Finding{Note: moreFailures.With(more, failed, r.run.Traces)}), breaches
		}
		return d, err
	case len(doubts) > 0:
		return model.Decision{State: model.Insufficient, Findings: doubts}, err
	}
	return model.Decision{State: model.Pass}, err
}

// Untried returns the note on cases that have no trace.
func Untried(cases []string) model.Note {
	return noTrace.With(model.Count(len(cases), "expected case"), model.List(cases))
}
