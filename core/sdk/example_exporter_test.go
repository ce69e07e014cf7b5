package sdk_test

import (
	"context"
	"fmt"
	"io"

	"github.com/evpipe/evpipe/core/sdk"
)

type summarySettings struct {
	Title string `json:"title" default:"Evals" doc:"The first words."`
}

var summary = sdk.Exporter[summarySettings]{
	About: sdk.About{Name: "summary", Summary: "The verdict, and what it leaves open, as plain text."},
	Export: func(_ context.Context, proof *sdk.Proof, s summarySettings, out io.Writer) error {
		text := fmt.Sprintf("%s: %s\n", s.Title, proof.Judgment.Verdict)
		for _, caveat := range proof.Judgment.NotEstablished {
			text += fmt.Sprintf("Not established: %s\n", caveat)
		}
		_, err := io.WriteString(out, text)
		return err
	},
}

// An exporter gets a verified bundle, and writes the bytes of a file. evpipe moves the file into place.
func ExampleExporter() {
	runPipeline(`
		importer "scores" "eval" { path = "scores.csv" }
		checker "threshold" "all" {
		  input    = importer.scores.eval
		  metric   = "correct"
		  at_least = 1
		  sampled  = false
		}
		exporter "summary" "chat" { path = "summary.txt" }`,
		"scores.csv", "case,correct\nlogin,1\nsearch,1\n")
	// Output:
	// pass: mean of correct is at least 1
	// mean 1, 2 cases
	// summary.txt has: Evals: HOLDS
	// Not established: anything about correct on other cases, or on another run of these (sampled = false)
	// Not established: that the imported files are a true and full record of what the system did
	// Not established: behaviour that no rule covers, or behaviour on inputs unlike the recorded ones
}
