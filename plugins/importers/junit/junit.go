// Package junit imports test reports in JUnit XML, as the common test runners write it.
package junit

import (
	"bytes"
	"context"
	_ "embed" // for the reference page
	"io"

	"github.com/evpipe/evpipe/core/ingest/testreport"
	"github.com/evpipe/evpipe/core/sdk"
)

//go:embed doc.md
var doc string

// settings are those of testreport, and two for properties.
type settings struct {
	testreport.Settings
	Metrics []string `json:"metrics" doc:"Properties of the tests to read as scores, beside those that a rule names."`
	Sparse  bool     `json:"sparse" doc:"A test that passed, and did not record a score, is left out of that metric. Otherwise it counts as missing."`
}

// Plugin is the junit importer.
var Plugin = sdk.Importer[settings]{
	About: sdk.About{
		Name:    "junit",
		Summary: "Test results from JUnit XML reports",
		Doc:     doc,
		Example: `importer "junit" "tests" {
  path    = "reports/*.xml"
  skipped = "ignore"
}`,
	},
	Recognise:  recognise,
	Extensions: []string{".xml"},
	Import: func(_ context.Context, in *sdk.Import, s settings) error {
		scoring := &testreport.Scoring{Metrics: s.Metrics, Sparse: s.Sparse}
		return testreport.ImportScored(in, s.Settings, scoring, func(name string, text io.Reader, w *testreport.Writer) error {
			r := &report{xml: newScanner(text), file: name, settings: s.Settings, out: w}
			return r.read()
		})
	},
}

func recognise(_ string, head []byte) sdk.Match {
	s := newScanner(bytes.NewReader(head))
	first, err := s.next()
	if first.name == "?xml" {
		first, err = s.next()
	}
	if err == nil && !isSuite(first.name) {
		first, err = s.next() // some tools put a root of their own around the suites
	}
	// A report that is damaged before its first tag is claimed too, to be refused and not passed over.
	isDamaged := err != nil && bytes.Contains(head, []byte("<testsuite")) && bytes.HasSuffix(bytes.TrimSpace(head), []byte(">"))
	// Visual Studio's own format has a TestRun too.
	if isSuite(first.name) && (first.name != "testrun" || bytes.Contains(first.attributes, []byte("tests="))) || isDamaged {
		return sdk.Yes
	}
	return sdk.No
}

// isSuite counts the root that Eclipse writes too.
func isSuite(name string) bool {
	return name == "testsuite" || name == "testsuites" || name == "testrun"
}
