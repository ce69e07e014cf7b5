package page_test

import (
	"fmt"
	"html"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/sdk/sdktest"
	"github.com/evpipe/evpipe/plugins/checkers/compare"
	"github.com/evpipe/evpipe/plugins/checkers/threshold"
)

const regressionRules = `
checker "compare" "a_steady" {
  input       = importer.fixture.new
  baseline    = importer.fixture.old
  metric      = "correct"
  no_worse_by = 0.5
}
checker "compare" "no_regression" {
  input      = importer.fixture.new
  baseline   = importer.fixture.main
  metric     = "correct"
  max_broken = 0
}
checker "compare" "marks" {
  input       = importer.fixture.new
  baseline    = importer.fixture.main
  metric      = "mark"
  range       = [1, 5]
  no_worse_by = 3
}
checker "compare" "wobble_elsewhere" {
  input           = importer.fixture.old
  baseline        = importer.fixture.main
  metric          = "wobble"
  lower_is_better = true
  no_worse_by     = 0.9
}
checker "threshold" "wobble" {
  input    = importer.fixture.new
  metric   = "wobble"
  at_least = 0.01
  at_most  = 0.9
}
checker "threshold" "perfect" {
  input    = importer.fixture.new
  metric   = "near"
  at_least = 1
  sampled  = false
  advisory = true
}
checker "threshold" "reliable" {
  input    = importer.fixture.new
  metric   = "correct"
  reducer  = "pass^k"
  k        = 2
  at_least = 0.1
}
checker "threshold" "tiers" {
  input    = importer.fixture.main
  metric   = "correct"
  by       = "tier"
  at_least = 0.5
  sampled  = false
}
checker "threshold" "rounds" {
  input    = importer.fixture.old
  metric   = "correct"
  over     = "reruns"
  at_least = 0.01
  advisory = true
}
`

func caseID(i int) string { return "support/refund-policy/case-" + strconv.Itoa(i) }

// system scores 120 cases twice. In "new" and "old", the 30 cases in en-GB fail, and case 1 fails once.
// Only "new" has no mark for case 2, and none at all for case 3. Only "old" keeps no text.
func system(name string) func(*sdk.Import) {
	return func(in *sdk.Import) {
		run := in.NewRun()
		run.System.Name = name
		for i := range 120 {
			for _, attempt := range []string{"1", "2"} {
				lang := []string{"en-GB", "en", "de", ""}[i%4]
				tags := []model.Tag{{Name: "lang", Value: lang}, {Name: "tier", Value: strconv.Itoa(i%30 + 1)}}
				if i == 5 && attempt == "2" {
					tags = append(tags, model.Tag{Name: "note", Value: "second try"})
				}
				scores := map[string]float64{"correct": 1, "mark": 4, "wobble": 0.25, "near": 0.99998}
				answer := "Yes, within 30 days.\n\tKeep the receipt."
				if name != "main" && (lang == "en-GB" || i == 1 && attempt == "2") {
					scores["correct"], answer = 0, "No, within 7 days.\n\tKeep the receipt."
				}
				switch {
				case name == "new" && i == 4:
					answer, scores["wobble"] = "", 0.75
				case name == "new" && i == 2:
					scores["mark"] = model.Missing()
				case name == "new" && i == 3:
					delete(scores, "mark")
				case i == 2:
					scores["mark"] = 1
				}
				for _, metric := range []string{"correct", "mark", "near", "wobble"} {
					if value, scored := scores[metric]; scored {
						run.AddScore(sdk.Score{Case: caseID(i), Attempt: attempt, Metric: metric, Value: value, Tags: tags})
					}
				}
				if name != "old" {
					question := fmt.Sprintf("Can I return order %d?", 7000+i)
					run.AddDetail(model.Detail{Case: caseID(i), Attempt: attempt, Fields: map[string]string{"answer": answer, "question": question}})
				}
			}
		}
	}
}

func regressed(t *testing.T) sample {
	return renderWith(t, regressionRules, compare.Plugin, threshold.Plugin, sdktest.Fixtures{"new": system("new"), "main": system("main"), "old": system("old")})
}

var anyTag = regexp.MustCompile(`<[^>]*>`)

// shown returns the words of some markup.
func shown(markup string) string {
	return strings.Join(strings.Fields(html.UnescapeString(anyTag.ReplaceAllString(markup, " "))), " ")
}

// says checks the words of one part of a page.
func (s sample) says(t *testing.T, start, end string, all ...string) {
	t.Helper()
	text := shown(between(t, s.text, start, end))
	for _, words := range all {
		if !strings.Contains(text, words) {
			t.Errorf("%s does not say %q:\n%.1500s", start, words, text)
		}
	}
}

// failing scores some cases once, and fails the first few.
func failing(cases, failed int) func(*sdk.Import) {
	return func(in *sdk.Import) {
		run := in.NewRun()
		for i := range cases {
			score := sdk.Score{Case: caseID(i), Metric: "correct", Tags: []model.Tag{{Name: "half", Value: strconv.Itoa(i % 2)}}}
			if i >= failed {
				score.Value = 1
			}
			run.AddScore(score)
		}
	}
}

func TestLossAcrossTheBoardBlamesNoSlice(t *testing.T) {
	for setting, words := range map[string]string{"": "0 better. The loss is more than chance explains", "sampled = false": "0 better. " + caseID(0)} {
		s := renderWith(t, fmt.Sprintf(`checker "compare" "steady" {
			input       = importer.fixture.new
			baseline    = importer.fixture.main
			metric      = "correct"
			no_worse_by = 0.05
			%s
		}`, setting), compare.Plugin, sdktest.Fixtures{"new": failing(80, 40), "main": failing(80, 0)})
		s.says(t, `<section id="causes"`, "</section>", words, "of cases Worse in half=0 (20 of 40), half=1 (20 of 40). Cases there are not shown")
	}
}

func TestAPoolLeavesTheOthersRanked(t *testing.T) {
	rounds := func(in *sdk.Import) {
		failing(20, 1)(in)
		failing(20, 2)(in)
	}
	s := renderWith(t, `checker "threshold" "rounds" {
		input    = importer.fixture.pool
		metric   = "correct"
		over     = "reruns"
		at_least = 0.1
	}
	checker "threshold" "floor" {
		input    = [importer.fixture.a, importer.fixture.b, importer.fixture.c]
		metric   = "correct"
		at_least = 0.1
	}`, threshold.Plugin, sdktest.Fixtures{"pool": rounds, "a": failing(80, 0), "b": failing(80, 30), "c": failing(80, 60)})
	s.says(t, "Systems side by side", `id="cases"`, "do not all have the same cases", "fixture.a rank 1 ", "fixture.c rank 3 ", "not ranked: it pools rounds")
}

func TestRegressionIsExplained(t *testing.T) {
	s := regressed(t)
	for _, part := range []struct {
		start, end string
		says       []string
	}{
		{"<header", "</header>", []string{"What failed, and what to do no_regression fail", "30 cases that passed now failed", "Read the 31 cases that got worse"}},
		{`<section id="causes"`, "</section>", []string{
			"correct 1 → 0.7458 fail fixture.new against fixture.main; higher is better (assumed)", "30 cases broke ; each of the others could be chance",
			caseID(0) + " broke, from 1 to 0", "lang=en-GB : 30 of 30 cases got worse, and the loss is concentrated here", "both passed and failed 1 case : " + caseID(1),
		}},
		{`<section id="decisions"`, "</section>", []string{"pass tiers 30 decisions", "mean 0.99998"}},
		{`<div id="comparisons"`, "</table>", []string{
			// Each rule keeps its own baseline and reducer.
			"correct fixture.new against fixture.main higher is better (assumed) 1 0.7458 -0.2542", "correct fixture.new against fixture.old higher is better (assumed) 0.7458 0.7458 0 ",
			"correct pass^2 fixture.new against fixture.main higher is better (by the rule's bound) 1 0.7417 -0.2583",
			// The baseline's low mark is for a case that the candidate did not score, and the rule's range gives an interval.
			"mark fixture.new against fixture.main higher is better (assumed) 4 4 0 -0.",
			"wobble fixture.new against fixture.main lower is better (as the rule sets) 0.25 0.2542 0.004167",
		}},
		{"Systems side by side", `id="cases"`, []string{"main rank 1 1 ", "The mean of each round: 0.75, 0.7417", "0.99998", "tier has 6 more values", "lang (no value)"}},
	} {
		s.says(t, part.start, part.end, part.says...)
	}
	if first := between(t, s.text, "<header", "</header>"); strings.Contains(first, "sha256") || strings.Contains(first, "no rule covers") {
		t.Error("the first screen has a digest or a standing caveat")
	}
	tiers := regexp.MustCompile(`/ tier=(\d+)`).FindAllStringSubmatch(s.text, -1)
	for i, tier := range tiers {
		if tier[1] != strconv.Itoa(i+1) || len(tiers) != 30 {
			t.Fatalf("decision %d of %d is on tier %s", i+1, len(tiers), tier[1])
		}
	}
}

func TestSmallWords(t *testing.T) {
	advice := sdk.Finding{Note: said.With("run `evpipe signoff` on `this`")}
	s := render(t, baseline, "", sdk.Decision{Slice: "a", State: model.Fail, Findings: []sdk.Finding{advice}}, sdk.Decision{Slice: "b", State: model.Fail})
	for _, words := range []string{"Both decisions fail.", "run <code>evpipe signoff</code> on `this`", "needs no other to be checked"} {
		if !strings.Contains(s.text, words) {
			t.Errorf("the page does not say %q", words)
		}
	}
	s.Policy.Checkers[0].Code = []model.Source{{Path: "rule.py"}}
	verify := shown(between(t, rendered(t, s), `<section id="verify"`, "</section>"))
	if !strings.Contains(verify, "PAGE.html --pipeline pipeline.hcl") || strings.Contains(verify, "needs no other") || strings.Contains(verify, "every decision") {
		t.Errorf("with a project checker, the page says: %s", verify)
	}
}
