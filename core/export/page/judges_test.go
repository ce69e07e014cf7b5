package page_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/sdk/sdktest"
	"github.com/evpipe/evpipe/plugins/checkers/compare"
	"github.com/evpipe/evpipe/plugins/checkers/judge"
	"github.com/evpipe/evpipe/plugins/checkers/threshold"
)

// graded scores 100 cases. The judge errs on every tenth, and one of three raters on every fourth.
func graded(in *sdk.Import) {
	run := in.NewRun()
	for i := range 100 {
		for _, voice := range []struct {
			name string
			errs bool
		}{{"judge", i%10 == 0}, {"a", false}, {"b", false}, {"c", i%4 == 1}} {
			score := sdk.Score{Case: strconv.Itoa(i), Metric: voice.name}
			if i < 50 != voice.errs {
				score.Value = 1
			}
			run.AddScore(score)
		}
	}
}

func TestJudgeHasItsFigures(t *testing.T) {
	perfect := func(in *sdk.Import) {
		run := in.NewRun()
		for i := range 100 {
			run.AddScore(sdk.Score{Case: strconv.Itoa(i), Metric: "judge", Value: 1})
		}
	}
	s := renderWith(t, `checker "judge" "grader" {
		input          = importer.fixture.now
		metric         = "judge"
		raters         = ["a", "b", "c"]
		kappa_at_least = 0.9
		sensitivity_at_least = 0.5
	}
	checker "threshold" "tied" {
		input    = importer.fixture.now
		metric   = "judge"
		at_least = 0.1
		judge    = checker.judge.grader
	}
	checker "compare" "lax" {
		input       = importer.fixture.now
		baseline    = importer.fixture.before
		metric      = "judge"
		no_worse_by = 0.9
	}`, judge.Plugin, threshold.Plugin, compare.Plugin, sdktest.Fixtures{"now": graded, "before": perfect})
	s.says(t, "<header", "</header>", "See all the figures of the judge and its raters", "Get its judge to pass")
	s.says(t, `<section id="judges"`, "</section>",
		"passed 45 of 50 that people passed", "agrees with the label 0.9 0.823 to 0.951 – –", "the judge passes 0.9 0.7818 to 0.9668 0.5 pass",
		"The raters against one another rater agreement how often two people who label the same case agree 0.833 ", "gives 0 0.6667 ", " 0.9 fail")
	if strings.Contains(between(t, s.text, "<header", "</header>"), "got worse") {
		t.Error("the judge's fail is put down to the baseline")
	}
}
