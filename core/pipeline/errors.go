package pipeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/evpipe/evpipe/core/keys"
)

// An Error is one or more faults in a pipeline. Its text shows the file, line and snippet of each.
type Error struct {
	Problems []Problem
	text     string
}

// A Problem is one fault.
type Problem struct {
	Summary string `json:"summary"`
	Detail  string `json:"detail"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
}

func (e *Error) Error() string { return e.text }

// Error turns diagnostics on this pipeline into an *Error, or nil if there are none.
func (p *Pipeline) Error(diags hcl.Diagnostics) error {
	if !diags.HasErrors() {
		return nil
	}
	e := new(Error)
	var text strings.Builder
	writer := hcl.NewDiagnosticTextWriter(&text, map[string]*hcl.File{p.Path: p.file}, 0, false)
	line := func(d *hcl.Diagnostic) int { return cmp.Or(d.Subject, new(hcl.Range)).Start.Line }
	slices.SortStableFunc(diags, func(a, b *hcl.Diagnostic) int { return line(a) - line(b) })
	for _, d := range diags {
		problem := Problem{Summary: d.Summary, Detail: keys.Hide(p.Redact(d.Detail)), Line: line(d)}
		if d.Subject != nil {
			problem.File = d.Subject.Filename
		}
		if slices.Contains(e.Problems, problem) { // for_each repeats a fault in each instance
			continue
		}
		e.Problems = append(e.Problems, problem)
		d.Expression, d.EvalContext = nil, nil // with these, HCL would print variables' values
		_ = writer.WriteDiagnostic(d)          // a strings.Builder cannot fail
	}
	e.text = keys.Hide(p.Redact(strings.TrimSpace(text.String())), string(p.file.Bytes))
	return e
}

// Redact hides the values of sensitive variables in text.
func (p *Pipeline) Redact(text string) string {
	for _, secret := range p.secrets {
		text = strings.ReplaceAll(text, secret, "(sensitive)")
	}
	return text
}

func errorAt(subject hcl.Range, summary, detail string, args ...any) hcl.Diagnostics {
	return hcl.Diagnostics{{Severity: hcl.DiagError, Subject: &subject, Summary: summary, Detail: fmt.Sprintf(detail, args...)}}
}
