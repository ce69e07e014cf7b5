// Package lmeval imports the output of lm-evaluation-harness: a results file
// with the samples files that --log_samples writes beside it.
package lmeval

import (
	"bytes"
	"context"
	_ "embed" // for the reference page
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/x/fileio"
	"github.com/evpipe/evpipe/core/x/lazy"
)

//go:embed doc.md
var doc string

// Plugin is the lm-eval importer.
var Plugin = sdk.Importer[settings]{
	About: sdk.About{
		Name:    "lm-eval",
		Summary: "Scores from lm-evaluation-harness results and samples files",
		Doc:     doc,
		Example: `importer "lm-eval" "candidate" {
  path = "output/candidate"
  keep = ["doc.question", "filtered_resps"]
}`,
	},
	Recognise: func(_ string, head []byte) sdk.Match {
		if shapeOf(head) == foreign {
			return sdk.No
		}
		return sdk.Yes
	},
	InputField:   "doc",
	AnswerFields: []string{"resps"},
	Extensions:   []string{".json", ".jsonl"},
	Import:       importAll,
}

type settings struct {
	Path sdk.Files   `json:"path" required:"true" doc:"Results files, samples files or their folders. If you name one file of an evaluation, the others are read too."`
	Keep ingest.Keep `json:"keep" doc:"Fields of each sample to bring into the bundle: doc or doc.KEY, target, arguments, resps, filtered_resps."`
}

// textFields are the private fields of a sample.
var textFields = []string{"doc", "target", "arguments", "resps", "filtered_resps"}

// Validate checks the names in keep.
func (s *settings) Validate() error {
	return s.Keep.Check(textFields...)
}

// A shape is one of the ways in which lm-eval, or a script that calls it, saves its output.
type shape int

const (
	foreign      shape = iota
	resultsFile        // with or without a samples key
	sampleLines        // JSON Lines
	sampleArray        // one task's rows, as releases before 0.4.3 wrote them
	sampleObject       // rows keyed by task
)

var errSeen = errors.New("seen enough")

func shapeOf(head []byte) shape {
	keys := jsonio.Keys(head)
	isArray := bytes.HasPrefix(bytes.TrimSpace(head), []byte("["))
	switch {
	case isSample(keys) && isArray:
		return sampleArray
	case isSample(keys):
		return sampleLines
	case isArray:
		return foreign
	case keys["results"] && (keys["group_subtasks"] || keys["n-shot"] || keys["versions"] && keys["config"]),
		keys["configs"] && keys["n-shot"]: // saved with sorted keys
		return resultsFile
	}
	// With many tasks or long rows, the head shows only the start of the first member.
	found, stream := foreign, jsonio.StreamOf(head)
	_ = stream.Object(func(key string) error { // the first member settles it
		first := func() map[string]bool {
			keys := map[string]bool{}
			_ = stream.Object(func(key string) error { keys[key] = true; return nil }) // it may be cut off
			return keys
		}
		if key == "results" && stream.Peek() == '{' {
			return stream.Object(func(string) error {
				if first()["alias"] {
					found = resultsFile
				}
				return errSeen
			})
		}
		_ = stream.Array(func() error {
			if isSample(first()) {
				found = sampleObject
			}
			return errSeen
		})
		return errSeen
	})
	return found
}

// isSample allows for a document or prompt so long that the head ends inside it.
func isSample(keys map[string]bool) bool {
	return keys["doc_id"] && (keys["filtered_resps"] || keys["doc"] && (len(keys) == 2 || keys["target"] && keys["arguments"]))
}

// A part is one file of an evaluation.
type part struct {
	sdk.File
	shape shape
}

var timestamp = lazy.Regexp(`_?\d{4}-\d\d-\d\d[T _-]\d\d[-:_]\d\d[-:_]\d\d(\.\d+)?`)

// splitName returns a file's name without its ending and timestamp, and the timestamp.
func splitName(f sdk.File) (stem, stamp string) {
	name := fileio.TrimCompression(filepath.Base(f.Path))
	name = strings.TrimSuffix(name, filepath.Ext(name))
	if places := timestamp().FindAllStringIndex(name, -1); places != nil {
		last := places[len(places)-1]
		return name[:last[0]], strings.TrimPrefix(name[last[0]:last[1]], "_")
	}
	return name, ""
}

func importAll(ctx context.Context, in *sdk.Import, s settings) error {
	// The files of one evaluation share a folder and a timestamp.
	var keys [][2]string
	given := map[[2]string]sdk.Files{}
	for _, f := range s.Path {
		_, stamp := splitName(f)
		key := [2]string{filepath.Dir(ingest.Place(f)), stamp}
		if given[key] == nil {
			keys = append(keys, key)
		}
		given[key] = append(given[key], f)
	}
	for _, key := range keys {
		results, samples, err := partsOf(in, given[key], key[1])
		if err != nil {
			return err
		}
		for _, e := range pair(results, samples, given[key]) {
			e.in, e.keep = in, s.Keep
			if err := errors.Join(e.read(), ctx.Err()); err != nil {
				return err
			}
		}
	}
	return nil
}

// partsOf finds the files that have a timestamp in the folder of the given ones.
func partsOf(in *sdk.Import, given sdk.Files, stamp string) (results, samples []part, err error) {
	files := slices.Clone(given)
	for _, f := range ingest.Neighbours(given[0]) {
		if _, its := splitName(f); its == stamp && !holds(given, f) {
			files = append(files, f)
		}
	}
	for i, f := range files {
		head, err := ingest.Head(in, f)
		isGiven, shape := i < len(given), shapeOf(head)
		switch {
		case err != nil && isGiven:
			return nil, nil, err
		case shape == resultsFile:
			results = append(results, part{f, shape})
		case shape != foreign:
			samples = append(samples, part{f, shape})
		case stamp != "" && strings.HasPrefix(filepath.Base(f.Path), "samples_"):
			samples = append(samples, part{f, sampleLines}) // empty, or damaged in its first line
		case isGiven:
			return nil, nil, fmt.Errorf("%s: is empty, cut off or not from lm-eval, whose results file has the keys results and configs, and whose samples have doc_id and filtered_resps", f.Name)
		}
	}
	return results, samples, nil
}

func holds(files sdk.Files, f sdk.File) bool {
	return slices.ContainsFunc(files, func(other sdk.File) bool { return filepath.Base(other.Path) == filepath.Base(f.Path) })
}

// pair gives the samples to their results file. Where several could be theirs, none gets them.
func pair(results, samples []part, given sdk.Files) (evaluations []*evaluation) {
	if len(results) == 1 {
		return []*evaluation{{results: &results[0].File, samples: samples}}
	}
	for _, p := range results {
		if holds(given, p.File) {
			evaluations = append(evaluations, &evaluation{results: &p.File, unpaired: len(samples) > 0})
		}
	}
	for _, p := range samples {
		if holds(given, p.File) {
			evaluations = append(evaluations, &evaluation{samples: []part{p}})
		}
	}
	return evaluations
}
