// Package junit exports a verdict as a JUnit XML report.
package junit

import (
	"context"
	_ "embed"
	"encoding/xml"
	"io"
	"strings"

	"github.com/evpipe/evpipe/core/export"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

//go:embed doc.md
var doc string

// Plugin is the junit exporter.
var Plugin = sdk.Exporter[struct{}]{
	About: sdk.About{
		Name:    "junit",
		Summary: "Each decision as a test case, for GitLab, Jenkins and other CI report viewers",
		Doc:     doc,
		Example: `exporter "junit" "ci" { path = "out/junit.xml" }`,
	},
	Export: write,
}

type counts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
}

type report struct {
	XMLName xml.Name `xml:"testsuites"`
	counts
	Suite suite `xml:"testsuite"`
}

type suite struct {
	counts
	Skipped    int        `xml:"skipped,attr,omitempty"`
	Properties []property `xml:"properties>property"`
	Cases      []testCase `xml:"testcase"`
	Output     string     `xml:"system-out"`
}

type property struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type testCase struct {
	Name    string   `xml:"name,attr"`
	Class   string   `xml:"classname,attr"`
	Failure *problem `xml:"failure"`
	Error   *problem `xml:"error"`
	Skipped *problem `xml:"skipped"`
	Output  string   `xml:"system-out,omitempty"`
}

type problem struct {
	Type    string `xml:"type,attr,omitempty"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func write(_ context.Context, proof *sdk.Proof, _ struct{}, out io.Writer) error {
	s := suite{
		Properties: []property{
			{"verdict", string(proof.Judgment.Verdict)},
			{"bundle_digest", proof.Digest()},
			{"evidence_digest", proof.EvidenceDigest()},
			{"pins", model.Visible(proof.Pins.String())},
		},
		Output: "Not established:\n" + lines(proof.Judgment.NotEstablished),
	}
	for _, a := range proof.Judgment.Hazards {
		s.Properties = append(s.Properties, property{model.Visible("hazard." + a.Name), string(a.Status)})
	}
	for _, a := range proof.Judgment.Claims {
		s.Properties = append(s.Properties, property{model.Visible("claim." + a.Name), string(a.Status)})
	}
	for _, d := range proof.Judgment.Decisions {
		s.Cases = append(s.Cases, caseOf(d))
	}
	if !proof.Policy.Asserts() {
		why := &problem{Type: string(model.Fail), Message: model.NothingAsserted.With().String()}
		s.Cases = append(s.Cases, testCase{Name: "something is asserted", Class: "evpipe", Failure: why})
	}
	s.counts = counts{Name: "evpipe", Tests: len(s.Cases)}
	for _, c := range s.Cases {
		if c.Failure != nil {
			s.Failures++
		} else if c.Error != nil {
			s.Errors++
		} else if c.Skipped != nil {
			s.Skipped++
		}
	}
	text, err := xml.MarshalIndent(report{counts: s.counts, Suite: s}, "", "  ")
	if err == nil {
		_, err = io.WriteString(out, xml.Header+string(text)+"\n")
	}
	return err
}

// caseOf names a case by the decision's id, as GitLab keeps only the first of equal names.
func caseOf(d model.Decision) testCase {
	c := testCase{Name: model.Visible(d.ID), Class: model.Visible(d.Block), Output: model.Visible(d.Rule.String())}
	if d.Estimate != nil {
		c.Output += "\n" + model.Visible(d.Estimate.String())
	}
	if d.Advisory {
		c.Output = d.Label() + ": " + c.Output
	}
	why := &problem{Type: d.Label(), Message: d.Label(), Text: lines(d.Reasons())}
	if first, _, found := strings.Cut(why.Text, "\n"); found {
		why.Message += ": " + first
	}
	switch {
	case !d.Blocks() && (d.Waiver != "" || d.State != model.Pass):
		c.Skipped = &problem{Message: why.Message, Text: why.Text}
	case d.State == model.Pass:
		if len(d.ApprovedBy) > 0 {
			c.Output += "\n" + lines(d.Overruled)
		}
	case d.State == model.Fail:
		c.Failure = why
	default:
		c.Error = why
	}
	return c
}

func lines[T interface{ String() string }](items []T) string {
	var text strings.Builder
	for _, line := range export.Lines(items) {
		text.WriteString(line + "\n")
	}
	return text.String()
}
