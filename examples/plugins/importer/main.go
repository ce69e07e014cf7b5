// Command importer is an outside importer for files of lines such as "PASS login".
package main

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"github.com/evpipe/evpipe/core/sdk"
)

type settings struct {
	Path sdk.Files `json:"path" required:"true" doc:"The files to read."`
}

// A case that errored has a missing score. To leave it out would raise the pass rate.
var values = map[string]float64{"PASS": 1, "FAIL": 0, "ERROR": sdk.Missing()}

var plugin = sdk.Importer[settings]{
	About: sdk.About{Name: "passfail", Summary: "Lines of PASS, FAIL or ERROR, each with a case's name."},
	Recognise: func(_ string, head []byte) sdk.Match {
		word, _, _ := strings.Cut(string(head), " ")
		if _, known := values[word]; known {
			return sdk.Yes
		}
		return sdk.No
	},
	Import: func(_ context.Context, in *sdk.Import, s settings) error {
		return in.EachFile(s.Path, func(file sdk.File) error { return read(in, file) })
	},
}

func main() { sdk.Serve(plugin) }

func read(in *sdk.Import, file sdk.File) error {
	text, err := in.OpenText(file)
	if err != nil {
		return err
	}
	defer text.Close()
	run, lines := in.NewRun(file), bufio.NewScanner(text)
	for number := 1; lines.Scan(); number++ {
		word, name, _ := strings.Cut(lines.Text(), " ")
		value, known := values[word]
		if !known {
			return fmt.Errorf("line %d: start it with PASS, FAIL or ERROR", number)
		}
		run.AddScore(sdk.Score{Case: name, Metric: "pass", Value: value})
	}
	return lines.Err()
}
