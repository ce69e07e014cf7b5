// Package openaievals imports the logs of the open-source OpenAI Evals framework.
package openaievals

import (
	"context"
	_ "embed" // for the reference page
	"errors"
	"io"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/sdk"
)

//go:embed doc.md
var doc string

// Plugin is the openai-evals importer.
var Plugin = sdk.Importer[settings]{
	About: sdk.About{
		Name:    "openai-evals",
		Summary: "Scores and tokens from the logs of OpenAI Evals (oaieval)",
		Doc:     doc,
		Example: `importer "openai-evals" "candidate" {
  path = "logs/candidate.jsonl"
  keep = ["expected", "sampled"]
}`,
	},
	Recognise:    recognise,
	InputField:   "prompt",
	AnswerFields: []string{"sampled"},
	Extensions:   []string{".jsonl", ".json"},
	Import: func(ctx context.Context, in *sdk.Import, s settings) error {
		for _, f := range s.Path {
			err := ingest.ReadText(in, f, func(r io.Reader) error { return readLog(in, f, r, s) })
			if err := errors.Join(err, ctx.Err()); err != nil {
				return err
			}
		}
		return nil
	},
}

type settings struct {
	Path sdk.Files   `json:"path" required:"true" doc:"The logs to read. Each spec line starts a run."`
	Keep ingest.Keep `json:"keep" doc:"Fields of a case's events to bring into the bundle: prompt, sampled, expected, picked, choice, error."`
	ingest.Ungraded
}

// Validate checks the names in keep.
func (s *settings) Validate() error {
	return s.Keep.Check("prompt", "sampled", "expected", "picked", "choice", "error")
}

func recognise(_ string, head []byte) sdk.Match {
	match, stream := sdk.No, jsonio.StreamOf(head)
	// The head may be cut off, so an error only ends the search.
	_ = stream.Object(func(key string) error {
		if key != "spec" {
			return errNotLog
		}
		return stream.Object(func(key string) error {
			if key == "eval_name" {
				match = sdk.Yes
			}
			return nil
		})
	})
	return match
}

var errNotLog = errors.New(`is empty, cut off or not a log of OpenAI Evals, whose first line is {"spec": …}`)

// readLog reads one file. Logs that were joined end to end give a run each.
func readLog(in *sdk.Import, f sdk.File, r io.Reader, s settings) error {
	var runs []*run
	byID := map[string]*run{}
	damage, err := ingest.ReadLog(r, parser{s.Keep}.parse, func(l line) error {
		if l.spec != nil && byID[l.runID] != nil {
			return errors.New("the same run starts again; remove the second copy")
		}
		if l.spec != nil {
			byID[l.runID] = newRun(in.NewRun(f), l.spec)
			runs = append(runs, byID[l.runID])
			return nil
		}
		if len(runs) == 0 {
			return errNotLog
		}
		owner := byID[l.runID]
		switch {
		case l.runID == "": // early reports name no run
			owner = runs[len(runs)-1]
		case owner == nil:
			runs[len(runs)-1].strays++
			return nil
		}
		return owner.add(l)
	})
	if err != nil {
		return err
	}
	if len(runs) == 0 {
		return errNotLog
	}
	for _, run := range runs {
		damage.Mark(run.out, f)
		run.write(s.Ungraded)
	}
	return nil
}
