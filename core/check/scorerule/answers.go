package scorerule

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/model"
)

var storedDerived = model.Define("reruns.stored_derived", "importer.{importer} gives derived scores without the traces or timings that would show its rounds to be real: "+
	"list it in the derive block's for_each, and have this rule read that instance", "importer")

// lacksOrigin reports whether a part's scores were derived, and nothing shows whether the calls behind them were real.
func lacksOrigin(part cases.Part) bool {
	return strings.HasPrefix(part.Scores.Evaluator, model.DeriveImporter+":") && part.Timings == nil && part.Answers == nil
}

// outputsOf lists, by type of event, the payload fields that hold what a model wrote. Ids and times are not among
// them, since they change even when a cache answers. Nor is a field that some run withholds: a copy that was imported
// with other settings must still look like a copy.
func outputsOf(runs []*check.Run) map[string][]string {
	withheld := map[string]bool{}
	for _, run := range runs {
		for _, path := range run.Withheld {
			field, _, _ := strings.Cut(path, ".")
			withheld[field] = true
		}
	}
	kept := func(fields ...string) []string {
		return slices.DeleteFunc(fields, func(field string) bool { return withheld[field] })
	}
	return map[string][]string{model.LLMResponse: kept("text", "output_tokens"), model.ToolCalled: kept("tool", "args")}
}

// readAnswers returns [cases.Part.Answers] for scores that were derived from traces, and else nil.
func readAnswers(run *check.Run, outputs map[string][]string) (map[[2]string]float64, error) {
	origin := run.Origin()
	if origin.Traces == 0 {
		return nil, nil
	}
	// The first step from the traces names the trace of each attempt, and later steps keep its labels.
	for run != origin && run.Inputs()[0] != origin {
		run = run.Inputs()[0]
	}
	attempts := map[string][2]string{}
	err := run.EachDetail(func(d model.Detail) error {
		if id := d.Fields[model.TraceField]; id != "" {
			attempts[id] = [2]string{d.Case, d.Attempt}
		}
		return nil
	})
	if err != nil || len(attempts) == 0 {
		return nil, err
	}
	answers, hash := map[[2]string]float64{}, sha256.New()
	return answers, origin.VisitTraces(bundle.TraceVisitor{
		Event: func(_ *model.Trace, _ int, event model.Event) error {
			for _, field := range outputs[string(event.Type)] {
				hash.Write(canon.Member(event.Payload(), field))
				hash.Write([]byte{0})
			}
			return nil
		},
		End: func(trace *model.Trace) error {
			if attempt, scored := attempts[trace.ID]; scored {
				answers[attempt] = float64(binary.LittleEndian.Uint32(hash.Sum(nil)))
			}
			hash.Reset()
			return nil
		},
	})
}
