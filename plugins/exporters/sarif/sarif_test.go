package sarif

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/internal/testkit/exporttest"
	"github.com/evpipe/evpipe/internal/testkit/testenv"
)

type result struct {
	Level, RuleID       string
	Message             struct{ Text string }
	PartialFingerprints struct {
		PrimaryLocationLineHash string
		Decision                string `json:"evpipeDecision/v1"`
	}
	Properties struct{ State string }
	Locations  []struct {
		PhysicalLocation struct {
			ArtifactLocation struct{ URI string }
			Region           struct{ StartLine int }
		}
	}
}

type log struct{ Runs []struct{ Results []result } }

func read(t *testing.T, path string) []result {
	var l log
	exporttest.Schema(t, "sarif", "sarif-2.1.0-rtm.5.json")(testenv.ReadFile(t, path), &l)
	return l.Runs[0].Results
}

func TestEachNonPassIsAResultAtItsRule(t *testing.T) {
	path, outcome := exporttest.EveryState(t, Plugin)
	exporttest.Stamped(t, testenv.ReadFile(t, path), outcome)
	var got []string
	for _, r := range read(t, path) {
		if got = append(got, r.Properties.State+" "+r.Level); fmt.Sprint(r.Locations) != "[{{{pipeline.hcl} {2}}}]" || strings.Contains(r.Message.Text, "[a](b)") {
			t.Errorf("%+v", r)
		}
	}
	if fmt.Sprint(got) != "[error error fail error review error insufficient error waived note]" {
		t.Error(got)
	}
	// It exits 0 on errors, so its own report has the answer.
	check := exec.Command(testenv.Tool(t, "sarif-multitool"), "validate", path, "-o", path+".report")
	check.Env = append(os.Environ(), "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", "DOTNET_CLI_TELEMETRY_OPTOUT=1")
	output, err := check.CombinedOutput()
	var report log
	if err != nil || !strings.Contains(string(output), "1 files scanned") || json.Unmarshal(testenv.ReadFile(t, path+".report"), &report) != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, r := range report.Runs[0].Results {
		if r.Level == "error" {
			t.Errorf("%s\n%s", r.RuleID, output)
		}
	}
}

func TestFingerprintsOutliveFiguresAndLimitsHold(t *testing.T) {
	path, _ := exporttest.Export(t, Plugin, sdk.Decision{Slice: "0", State: sdk.Insufficient})
	before := read(t, path)[0]
	many := []sdk.Decision{{Slice: "0", State: sdk.Fail, Findings: []sdk.Finding{{Note: model.Note{Text: strings.Repeat("{語", 5000)}}}}}
	for i := range mostResults + 1 {
		many = append(many, sdk.Decision{Slice: fmt.Sprint("s", i), State: sdk.Fail})
	}
	path, _ = exporttest.Export(t, Plugin, many...)
	after := read(t, path)
	if len(after) != mostResults || len(after[0].Message.Text) > longestMessage || !strings.Contains(after[mostResults-1].Message.Text, "3 more") {
		t.Errorf("%d results, ending in %+v", len(after), after[len(after)-1])
	}
	if after[0].PartialFingerprints != before.PartialFingerprints || after[1].PartialFingerprints == before.PartialFingerprints {
		t.Error(before.PartialFingerprints, after[0].PartialFingerprints, after[1].PartialFingerprints)
	}
	// upload-sarif warns of a line's hash that is not its own, and gives all results on a line the same one.
	if before.PartialFingerprints.PrimaryLocationLineHash != "" || after[0].RuleID == after[1].RuleID {
		t.Errorf("%+v, and the rules %s and %s", before.PartialFingerprints, after[0].RuleID, after[1].RuleID)
	}
}

func TestNothingAssertedIsAResult(t *testing.T) {
	if path, _ := exporttest.Export(t, Plugin); len(read(t, path)) != 1 {
		t.Error(read(t, path))
	}
}
