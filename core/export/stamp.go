// Package export holds what exports to other tools' formats share: the
// stamp that each carries, the header from which its runs can be imported
// again, and the manifest of a folder of them.
package export

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/model"
)

// A Stamp ties an export to its bundle, and says what it does not show.
type Stamp struct {
	BundleDigest   string        `json:"bundle_digest"`
	EvidenceDigest string        `json:"evidence_digest"`
	PolicyDigest   string        `json:"policy_digest"`
	Verdict        model.Verdict `json:"verdict"`
	Pins           model.Pins    `json:"pins"`
	PinsChecked    string        `json:"pins_checked"`
	NotEstablished []string      `json:"not_established"`
}

// StampOf returns the stamp of a bundle that was verified under some pins.
func StampOf(b *bundle.Bundle, pins model.Pins) Stamp {
	return Stamp{
		BundleDigest: b.Digest(), EvidenceDigest: b.EvidenceDigest(), PolicyDigest: b.PolicyDigest(),
		Verdict: b.Judgment.Verdict, Pins: pins, PinsChecked: model.Visible(pins.String()), NotEstablished: Lines(b.Judgment.NotEstablished),
	}
}

// A Header is a stamp with all that the runs say of themselves, which rows of evidence cannot.
type Header struct {
	Stamp
	Runs []model.Run `json:"runs"`
}

// HeaderOf returns a bundle's header. It leaves out graphs, which can hold prompts.
func HeaderOf(b *bundle.Bundle, pins model.Pins) Header {
	h := Header{Stamp: StampOf(b, pins), Runs: make([]model.Run, len(b.Runs))}
	for i, run := range b.Runs {
		h.Runs[i] = *run.Run
		h.Runs[i].Graph = nil
	}
	return h
}

// Lines returns each item in words, on one line.
func Lines[T interface{ String() string }](items []T) []string {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = model.Visible(item.String())
	}
	return lines
}

// Decisions returns a bundle's decisions, worst first. Where the verdict fails
// because nothing was asserted it adds one that says so, lest no failure read as a pass.
func Decisions(b *bundle.Bundle) []model.Decision {
	decisions := b.Judgment.WorstFirst()
	for _, caveat := range b.Judgment.NotEstablished {
		if caveat.Code == model.NothingAsserted.Code {
			const id = "policy"
			empty := model.Decision{ID: id, Block: id, Checker: id, State: model.Fail, Findings: []model.Finding{{Note: caveat.Note}}}
			return slices.Insert(decisions, 0, empty)
		}
	}
	return decisions
}

// Explain returns the lines that tell a reader why a decision stands as it does, the most telling first.
func Explain(d model.Decision) []string {
	lines := Lines(d.Reasons())
	if d.Estimate != nil {
		lines = append(lines, model.Visible(d.Estimate.String()))
	}
	if rule := d.Rule.String(); rule != "" {
		lines = append(lines, "rule: "+model.Visible(rule))
	}
	return lines
}

// RangeOf returns where a decision's block stands in the pipeline file, or else that file's first line.
func RangeOf(b *bundle.Bundle, d model.Decision) model.Range {
	for _, key := range []string{"checker." + d.Block, d.Block} {
		if lines, found := b.Context.Ranges[key]; found {
			return lines
		}
	}
	file := ""
	for _, lines := range b.Context.Ranges {
		if !strings.Contains(lines.File, "/") { // the others are modules' files
			file = max(file, lines.File)
		}
	}
	return model.Range{File: cmp.Or(file, "pipeline.hcl"), Start: 1, End: 1}
}

// WriteJSON writes a document for people and programs alike.
func WriteJSON(out io.Writer, document any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}

// Compact returns a value's JSON on one line. The value must have a JSON form.
func Compact(value any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return string(bytes.TrimSpace(text.Bytes()))
}
