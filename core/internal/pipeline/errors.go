package pipeline

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/fetch"
	"github.com/evpipe/evpipe/core/keys"
	"github.com/evpipe/evpipe/core/model"
)

// An Error holds only so much, however large and faulty the file.
const mostProblems, longestLine = 20, 2000

// An Error is one or more faults in a pipeline, and a Problem is one of them.
type (
	Error   = api.PipelineError
	Problem = api.Problem
)

// Error turns diagnostics on this pipeline into an *Error, or nil if there are none.
func (p *Pipeline) Error(diags hcl.Diagnostics) error {
	if !diags.HasErrors() {
		return nil
	}
	e := new(Error)
	var text strings.Builder
	line := func(d *hcl.Diagnostic) int { return cmp.Or(d.Subject, new(hcl.Range)).Start.Line }
	slices.SortStableFunc(diags, func(a, b *hcl.Diagnostic) int {
		return cmp.Or(cmp.Compare(cmp.Or(a.Subject, new(hcl.Range)).Filename, cmp.Or(b.Subject, new(hcl.Range)).Filename), line(a)-line(b))
	})
	for _, d := range diags {
		if len(e.Problems) == mostProblems {
			text.WriteString("Later faults are not shown.")
			break
		}
		problem := Problem{Summary: d.Summary, Detail: keys.Hide(p.Redact(d.Detail)), Line: line(d)}
		if d.Subject != nil {
			problem.File = d.Subject.Filename
		}
		if slices.Contains(e.Problems, problem) { // for_each repeats a fault in each instance
			continue
		}
		e.Problems = append(e.Problems, problem)
		p.writeDiagnostic(&text, d)
	}
	if len(p.standIns) > 0 {
		fmt.Fprintf(&text, "The module has no caller, so %s stood for importers. Give any other value with --var, or in each test's variables.", model.List(p.standIns))
	}
	var sources []string
	for _, file := range p.files {
		sources = append(sources, string(file.Bytes))
	}
	lines := strings.Split(keys.Hide(p.Redact(strings.TrimSpace(text.String())), sources...), "\n")
	for i := range lines {
		lines[i] = model.Shorten(lines[i], longestLine)
	}
	e.Text = strings.Join(lines, "\n")
	return e
}

func (p *Pipeline) writeDiagnostic(text *strings.Builder, d *hcl.Diagnostic) {
	d.Expression, d.EvalContext = nil, nil // with these, HCL would print variables' values
	// HCL goes through all the lines that it is given, slowly, so it gets none after the fault.
	name := cmp.Or(d.Subject, new(hcl.Range)).Filename
	file := *cmp.Or(p.files[name], new(hcl.File))
	end := min(max(cmp.Or(d.Subject, new(hcl.Range)).End.Byte, cmp.Or(d.Context, new(hcl.Range)).End.Byte), len(file.Bytes))
	if rest := bytes.IndexByte(file.Bytes[end:], '\n'); rest >= 0 {
		file.Bytes = file.Bytes[:end+rest+1]
	}
	// Writing to a strings.Builder cannot fail.
	_ = hcl.NewDiagnosticTextWriter(text, map[string]*hcl.File{name: &file}, 0, false).WriteDiagnostic(d)
}

// Redact hides the values of sensitive variables in text, and the credentials in URLs.
func (p *Pipeline) Redact(text string) string { return fetch.Hide(p.hideSensitive(text)) }

func (p *Pipeline) hideSensitive(text string) string {
	for _, secret := range p.secrets {
		text = strings.ReplaceAll(text, secret, "(sensitive)")
	}
	return text
}

func errorAt(subject hcl.Range, summary, detail string, args ...any) hcl.Diagnostics {
	return hcl.Diagnostics{{Severity: hcl.DiagError, Subject: &subject, Summary: summary, Detail: fmt.Sprintf(detail, args...)}}
}
