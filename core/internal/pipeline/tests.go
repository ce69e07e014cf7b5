package pipeline

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/model"
)

// A Test is a test block: inline evidence for one checker, and the state that it must give.
type Test struct {
	Name string `json:"-"`
	File string `json:"-"`
	Line int    `json:"-"`
	// Checker holds the address of one checker block.
	Checker   []string       `json:"checker"`
	Scores    []TestScore    `json:"scores"`
	Baseline  []TestScore    `json:"baseline"`
	Events    []TestEvent    `json:"events"`
	Decisions []TestDecision `json:"decisions"`
	Expect    model.State    `json:"expect"`
	Finding   string         `json:"finding"`
}

// A TestScore is an inline score. Its Value is nil if it is missing.
type TestScore struct {
	Case    string            `json:"case"`
	Metric  string            `json:"metric"`
	Value   *float64          `json:"value"`
	Attempt string            `json:"attempt"`
	Cluster string            `json:"cluster"`
	Tags    map[string]string `json:"tags"`
	System  string            `json:"system"`
}

// A TestEvent is an inline event.
type TestEvent struct {
	Type    string          `json:"type"`
	NodeID  string          `json:"node_id"`
	Payload json.RawMessage `json:"payload"`
}

// A TestDecision is the payload of an inline decision_recorded event.
type TestDecision struct {
	Inv  string          `json:"inv,omitempty"`
	Req  string          `json:"req,omitempty"`
	OK   json.RawMessage `json:"ok"`
	Data json.RawMessage `json:"data"`
}

// testVariables is the setting by which a module's test gives values to its variables.
const testVariables = "variables"

const testScores = `list(object({value=number, case=optional(string), metric=optional(string), attempt=optional(string),
	cluster=optional(string), tags=optional(map(string)), system=optional(string)}))`

var (
	testHeader   = hcl.BlockHeaderSchema{Type: "test", LabelNames: []string{"name"}}
	testSchema   = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{testHeader}}
	testSettings = []*host.Setting{
		{Name: "checker", Role: roleCheckers, Required: true},
		{Name: "scores", Type: testScores},
		{Name: "baseline", Type: testScores},
		// A list's elements would be converted to one type, and payloads differ.
		{Name: "events", Type: "any"},
		{Name: "decisions", Type: "any"},
		{Name: "expect", Type: "string", Required: true},
		{Name: "finding", Type: "string"},
	}
)

// testFile returns the path of the sibling file for a pipeline's tests: NAME.test.hcl beside NAME.hcl.
func (p *Pipeline) testFile() string {
	return strings.TrimSuffix(p.Path, filepath.Ext(p.Path)) + ".test.hcl"
}

// ownTests decodes the pipeline's test blocks, then those of its testFile. They are no part of the policy.
func (p *Pipeline) ownTests() ([]Test, error) {
	tests, err := p.decodeTests(p.root, p.root.blocks.OfType(testHeader.Type), nil)
	if _, absent := os.Stat(p.testFile()); err != nil || os.IsNotExist(absent) {
		return tests, err
	}
	source, err := readSource(p.testFile())
	if err == nil {
		err = p.Error(p.parseFile(p.testFile(), source))
	}
	if err != nil {
		return nil, err
	}
	content, diags := p.files[p.testFile()].Body.Content(testSchema)
	more, err := p.decodeTests(p.root, content.Blocks, append(diags, checkLabels(content.Blocks)...))
	return append(tests, more...), err
}

func (p *Pipeline) decodeTests(m *module, blocks hcl.Blocks, diags hcl.Diagnostics) ([]Test, error) {
	tests := make([]Test, len(blocks))
	for i, syntax := range blocks {
		tests[i] = Test{Name: m.qualify(syntax.Labels[0]), File: syntax.DefRange.Filename, Line: syntax.DefRange.Start.Line}
		diags = append(diags, p.decodeTest(&Block{Kind: "test", syntax: syntax, module: m, scope: m.scope}, &tests[i])...)
	}
	return tests, p.Error(diags)
}

func (p *Pipeline) decodeTest(b *Block, t *Test) hcl.Diagnostics {
	settings := testSettings
	if b.module.isModule() {
		settings = append(slices.Clone(settings), &host.Setting{Name: testVariables})
	}
	attributes, diags := b.attributes(settings)
	if diags.HasErrors() {
		return diags
	}
	values, diags := p.decodeAll(b, testSettings, attributes)
	if diags.HasErrors() {
		return diags
	}
	shapes := map[string]string{"events": "type, payload and node_id", "decisions": "inv, req, ok and data"}
	for _, s := range testSettings {
		text, _ := json.Marshal(map[string]any{s.Name: values[s.Name]}) // the values are JSON already
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(t); err != nil && shapes[s.Name] != "" {
			return b.Fault(s.Name, "Invalid setting", fmt.Sprintf("%q is a list of objects, whose only keys are %s.", s.Name, shapes[s.Name]))
		} else if err != nil {
			return b.Fault(s.Name, "Invalid setting", "A number here is out of range.")
		}
	}
	switch {
	case len(t.Checker) != 1:
		return b.Fault("checker", "Invalid setting", `A test is of one checker. Under for_each, pick one with ["KEY"].`)
	case p.Block(host.Checker, t.Checker[0]) == nil:
		return b.Fault("checker", "Invalid setting", "A module's test is of one of its own checkers.")
	case !slices.Contains(model.States, t.Expect):
		return b.Fault("expect", "Invalid setting", fmt.Sprintf(`"expect" is one of %q.`, model.States))
	case slices.ContainsFunc(t.Events, func(e TestEvent) bool { return e.Type == "" }):
		return b.Fault("events", "Invalid setting", "Each event needs a type.")
	}
	return nil
}
