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

// judged has a judge in each state that its card must explain.
func judged(t *testing.T) sample {
	oneSided := func(in *sdk.Import) {
		run := in.NewRun()
		for i := range 100 {
			run.AddScore(sdk.Score{Case: strconv.Itoa(i), Metric: "judge", Value: float64(min(i, 1))})
			run.AddScore(sdk.Score{Case: strconv.Itoa(i), Metric: "a", Value: 1})
		}
	}
	return renderWith(t, `checker "judge" "misspelt" {
		input              = importer.fixture.now
		metric             = "judge"
		label_metric       = "nope"
		agreement_at_least = 0.5
	}
	checker "judge" "easy" {
		input              = importer.fixture.easy
		metric             = "judge"
		label_metric       = "a"
		agreement_at_least = 0.5
		confidence         = 0.99
	}
	checker "judge" "fixed" {
		input              = importer.fixture.now
		metric             = "judge"
		raters             = ["a", "b", "c"]
		agreement_at_least = 0.5
		sampled            = false
		advisory           = true
	}`, judge.Plugin, sdktest.Fixtures{"now": graded, "easy": oneSided})
}

func TestJudgesSayWhatTheirFiguresAreWorth(t *testing.T) {
	s := judged(t)
	s.says(t, "<header", "</header>", "1 advisory decision, which passed.")
	s.says(t, `id="judge-1"`, `id="judge-2"`, "misspelt", "error", "has no metric")
	s.says(t, `id="judge-2"`, `id="judge-3"`, "99% interval", "no case is labelled a fail")
	s.says(t, `id="judge-3"`, "</section>", "with the label 0.9 – 0.5 advisory pass", "same case agree 0.833 – – –", "describe only these cases")
}

func judgesOnAPhone(v visit) {
	v.axeIsClean()
	v.want(each("#judges tbody th", "e.clientWidth > 250")+".every(Boolean)", "true")
	v.want(each("#judges .badge", `e.getBoundingClientRect().right <= e.closest(".card").getBoundingClientRect().right`), "true,true,true")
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
		"The raters against one another rater agreement how often two people who label the same case agree 0.833 ", "gives 0 the whole interval is below 0.9 0.6667 ", " 0.9 fail")
	if strings.Contains(between(t, s.text, "<header", "</header>"), "got worse") {
		t.Error("the judge's fail is put down to the baseline")
	}
}
