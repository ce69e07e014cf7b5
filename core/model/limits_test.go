package model_test

import (
	"fmt"
	"testing"

	"github.com/evpipe/evpipe/core/model"
)

func TestALargeRealPipelineIsWithinTheLimits(t *testing.T) {
	var runs []*model.Run
	for i := range 10_000 {
		runs = append(runs, &model.Run{ID: fmt.Sprint("run", i), Importer: "scores.all", Suite: model.Versioned{Name: fmt.Sprint(i % 100)}})
	}
	// A thousand blocks decide a hundred runs each. All have a judge, an approval, a hazard, a claim and a waiver.
	policy := &model.Policy{Checkers: []model.CheckerBlock{{Block: model.Block{Type: "judge", Name: "j"}, Input: []string{"scores.all"}, Suite: "0"}}}
	var all []string
	for i := range 1000 {
		block := model.CheckerBlock{
			Block: model.Block{Type: "threshold", Name: fmt.Sprint("t", i)},
			Input: []string{"scores.all"}, Suite: fmt.Sprint(i % 100), Judges: []string{"judge.j"},
		}
		policy.Checkers, all = append(policy.Checkers, block), append(all, block.Address())
	}
	policy.Assurance = model.Assurance{
		Hazards: []model.Hazard{{MeasuredBy: all}}, Claims: []model.Claim{{Checkers: all}},
		Waivers: []model.Waiver{{Blocks: all, Only: all[:100]}}, Approvals: []model.Approval{{Checkers: all, By: []string{"a", "b"}}},
	}
	if err := model.CheckSize(policy, runs, nil, 10_000); err != nil {
		t.Fatal(err)
	}
	for i := range policy.Checkers {
		policy.Checkers[i].Suite = ""
	}
	if model.CheckSize(policy, runs, nil, 0) == nil {
		t.Error("ten million decisions are within the limits")
	}
}
