package page

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/model"
)

// keepExamples has, by importer, the fields that hold a case's input and its answer.
var keepExamples = map[string]string{
	"inspect": `"input", "output", "target"`, "promptfoo": `"vars", "output"`, "lm-eval": `"doc", "filtered_resps"`,
	"openai-evals": `"prompt", "sampled"`, "junit": `"message"`, "ctrf": `"message"`, "swe-bench": `"failed_tests"`,
	"deepeval": `"input", "output"`, "helm": `"input", "output"`, "langfuse": `"input", "output"`, "eee": `"input", "output"`,
}

// keepNoCases are the importers that have no setting which keeps the text of a case.
var keepNoCases = []string{"evarness", "formal", "oloproof", "otlp", "trace", "transcript", "witnessbox"}

// howToKeep says which setting would have kept the text of a run's cases, or "" if none would.
func howToKeep(run *bundle.Run) string {
	kind, name, _ := strings.Cut(run.Importer, ".")
	switch fields, known := keepExamples[kind]; {
	case cases.IsStored(run):
		return "Set keep on the importer of the pipeline that made this stored run, and run that again."
	case slices.Contains(keepNoCases, kind):
		return ""
	case kind == "derive":
		return "A derived score has none: look the case up in the run that it was derived from."
	case kind == "command":
		return fmt.Sprintf("Add settings = { keep = [...] } with the fields of the input and the answer to importer %q %q, and run again.", kind, name)
	case known:
		return fmt.Sprintf("Add keep = [%s] to importer %q %q, and run again.", fields, kind, name)
	}
	return fmt.Sprintf("Add keep = [...] with the fields of the input and the answer to importer %q %q, and run again.", kind, name)
}

// howToKeepInput says which setting would have kept what the users in a run's traces said.
func howToKeepInput(run *bundle.Run, policy *model.Policy) string {
	kind, name, _ := strings.Cut(run.Importer, ".")
	if kind != "transcript" && kind != "otlp" {
		return ""
	}
	for _, block := range policy.Importers {
		var settings struct{ Keep []string }
		if block.Address() == run.Importer && json.Unmarshal(block.Settings, &settings) == nil && !slices.Contains(settings.Keep, "input") {
			return fmt.Sprintf(`Users’ messages were not kept. To see them, add "input" to keep in importer %q %q, and run again.`, kind, name)
		}
	}
	return ""
}
