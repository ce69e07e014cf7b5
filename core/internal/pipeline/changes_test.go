package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/wire"
	"github.com/evpipe/evpipe/core/model"
)

const basePipeline = `
variable "floor" { default = 0.8 }
variable "given" {}
variable "token" {
  default   = "hush"
  sensitive = true
}
locals { slack = var.given * 1 }
plugin "mine" { command = ["./mine"] }
importer "scores" "eval" {
  expect_cases = 40
  ignore       = ["a"]
  env          = { TOKEN = var.token }
}
importer "junit" "unit" {}
importer "ctrf" "e2e" {}
checker "threshold" "tests" {
  input    = importer.ctrf.e2e
  metric   = "pass"
  at_least = 0.5
}
checker "threshold" "quality" {
  for_each = { one = var.floor }
  at_least = each.value
  # settings
}
checker "compare" "same" { no_worse_by = 0.05 }
checker "compare" "open" { no_worse_by = local.slack }
checker "contract" "calm" { never = event.type == "x" }
checker "mine" "own" { at_least = 5 }
waiver "w" {
  of      = [checker.compare.same]
  at_most = 3
  expires = "2030-01-31"
}
`

func TestChangesAreClassedAndNoneIsLeftOut(t *testing.T) {
	t.Setenv("EVPIPE_VAR_given", "7") // which the other version must not learn
	plan := &Plan{Pipeline: &Pipeline{Path: DefaultFile, Blocks: []*Block{
		{Kind: host.Checker, Block: model.Block{Type: "threshold"}, Spec: &host.Spec{Settings: []*host.Setting{{Name: "sampled", DefaultJson: "true"}}}},
		{Kind: host.Checker, Block: model.Block{Type: "contract"}, Spec: &host.Spec{Settings: []*host.Setting{
			{Name: "never", Role: wire.Setting_ROLE_EXPRESSION, Roots: []string{"event"}},
		}}},
	}}}
	const quality = "checker.threshold.quality[one]: "
	onTests := func(setting string) string {
		return "checker \"threshold\" \"new\" {\ninput = importer.junit.unit\nmetric = \"pass\"\n" + setting + "\n}\nlocals {"
	}
	for _, c := range [][3]string{
		{"# settings", "sampled = true # as by default", ""},
		{`== "x"`, `==  ("x")`, ""},
		{"0.8", "0.6", "easier " + quality + "floor lowered from 0.8 to 0.6"},
		{"0.8", "0.9", "harder " + quality + "floor raised from 0.8 to 0.9"},
		{"at_least = each.value", "", "easier " + quality + "at_least = 0.8 removed"},
		{"each.value", "var.given", "changed " + quality + "at_least changed from 0.8 to var.given"},
		{"# settings", "sampled = false", "easier " + quality + "sampled changed from true to false"},
		{"# settings", `over = "reruns"`, "easier " + quality + `over = "reruns" added`},
		{"# settings", "advisory = true", "easier " + quality + "rule made advisory"},
		{"# settings", "allow_vacuous = var.given", "easier " + quality + "allow_vacuous = var.given added"},
		{"# settings", "novel = 1", "changed " + quality + "novel = 1 added"},
		{"{ one =", "{ two =", "easier " + quality + "rule removed; changed checker.threshold.quality[two]: rule added"},
		{"0.05", "0.1", "easier checker.compare.same: margin widened from 0.05 to 0.1"},
		{"* 1", "* 2", "changed locals: slack changed"},
		{`"hush"`, `"other"`, "changed variable.token: default changed"},
		{`"x"`, `"y"`, `changed checker.contract.calm: never changed from event.type == "x" to event.type == "y"`},
		{"at_least = 5", "at_least = 6", "changed checker.mine.own: at_least changed from 5 to 6"},
		{"expect_cases = 40", "", "easier importer.scores.eval: expect_cases = 40 removed"},
		{"= 40", "= 40\naccept_failures = true", "easier importer.scores.eval: accept_failures = true added"},
		{`["a"]`, `["b"]`, `easier importer.scores.eval: ignore gains "b" and loses "a"`},
		{"2030-01", "2030-03", `easier waiver.w: expiry put back from "2030-01-31" to "2030-03-31"`},
		{"at_most = 3", "", "easier waiver.w: at_most = 3 removed"},
		{"compare.same]", "compare.same, checker.mine.own]", "easier waiver.w: of gains checker.mine.own"},
		{`waiver "w"`, `waiver "v"`, `easier waiver.v: waiver added, at_most = 3, expires = "2030-01-31", of = [checker.compare.same]; harder waiver.w: waiver removed`},
		{"= importer.ctrf.e2e", "= [importer.ctrf.e2e, importer.junit.unit]", "easier importer.junit.unit: a failed test no longer fails the verdict " +
			"by itself, but is left to checker.threshold.tests; changed checker.threshold.tests: input gains importer.junit.unit"},
		{"locals {", onTests("at_least = 0.9"), "easier importer.junit.unit: a failed test no longer fails the verdict " +
			"by itself, but is left to checker.threshold.new; changed checker.threshold.new: rule added"},
		{"locals {", onTests("at_least = 1"), "changed checker.threshold.new: rule added"},
		{"locals {", onTests("advisory = true"), "changed checker.threshold.new: rule added"},
		{"locals {", "locals {{", "changed pipeline.hcl: one of its versions cannot be read as a pipeline"},
	} {
		var got []string
		changes, _ := plan.Changes(oneFile(basePipeline), oneFile(strings.Replace(basePipeline, c[0], c[1], 1)))
		for _, change := range changes {
			got = append(got, fmt.Sprint(change.Effect, " ", change))
		}
		if strings.Join(got, "; ") != c[2] {
			t.Errorf("%s to %s:\n got %s\nwant %s", c[0], c[1], strings.Join(got, "; "), c[2])
		}
	}
}

// oneFile is a project that has only its pipeline.
type oneFile string

func (oneFile) List(string) ([]string, error) { return nil, nil }
func (f oneFile) Read(string) ([]byte, error) { return []byte(f), nil }
