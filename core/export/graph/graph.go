// Package graph draws what a release rests on, and where that is incomplete,
// stale or in conflict. It decides nothing and reads no scores or events: every
// state is copied from a bundle's judgment. docs/evidence-graph.md describes it.
package graph

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/model"
)

// Format is the value of a graph's "graph" key.
const Format = "evpipe.evidence_graph/v1"

// A Graph is typed nodes and edges, and the gaps among them. Its texts hold
// users' words: escape them for wherever they are shown.
type Graph struct {
	Format string `json:"graph"`
	// BuiltFrom is "store", "bundle" or "record".
	BuiltFrom string `json:"built_from"`
	// Roots are the runs that it was drawn for.
	Roots []string `json:"roots"`

	Dangling       []Dangling      `json:"dangling"`
	Stale          []Stale         `json:"stale"`
	Contradictions []Contradiction `json:"contradictions"`
	Notes          []string        `json:"notes"`

	Nodes []Node `json:"nodes"` // in order of id
	Edges []Edge `json:"edges"` // in order of source, type and target
}

// A NodeType is the kind of a Node, and the start of its id.
type NodeType string

// The types of node.
const (
	SystemVersion    NodeType = "system_version"
	SuiteVersion     NodeType = "suite_version"
	EvaluatorVersion NodeType = "evaluator_version"
	Run              NodeType = "run"
	Estimate         NodeType = "estimate"
	Decision         NodeType = "decision"
	Policy           NodeType = "policy"
	Signoff          NodeType = "signoff"
	Hazard           NodeType = "hazard"
	Claim            NodeType = "claim"
	Proof            NodeType = "proof"
)

// ID returns the id of the node that a bundle calls name. In a graph of several
// bundles, the ids of all but the newest end in @ and the start of the bundle's digest.
func (t NodeType) ID(name string) string { return string(t) + ":" + name }

// A Node is one thing that a release rests on.
type Node struct {
	ID         string      `json:"id"`
	Type       NodeType    `json:"type"`
	Label      string      `json:"label"`
	Attributes Attributes  `json:"attributes"`
	Basis      model.Basis `json:"basis"`
}

// Attributes are a node's facts, by name. One that is empty is left out.
type Attributes map[string]any

// Status returns the word for a run, decision, sign-off, hazard, claim or proof, and "" for any other node.
func (n Node) Status() string {
	status, _ := n.Attributes["status"].(string)
	return status
}

// Reasons returns why the node is Open, as far as that is known.
func (n Node) Reasons() []string {
	reasons, _ := n.Attributes["reasons"].([]string)
	return reasons
}

// Open reports whether the node's status is one that a reviewer must look at. A waived one is.
func (n Node) Open() bool {
	switch strings.TrimPrefix(n.Status(), model.AdvisoryLabel) {
	case "", "complete", "counts", "approved", string(model.Pass), string(model.Proved):
		return false
	}
	return !model.Standing(n.Status()).Holds()
}

// An EdgeType says how an edge's source rests on its target.
type EdgeType string

// The types of edge.
const (
	Evaluates    EdgeType = "evaluates"     // run to system version
	OnSuite      EdgeType = "on_suite"      // run to suite version
	ComputedFrom EdgeType = "computed_from" // estimate or derived run to run
	JudgedBy     EdgeType = "judged_by"     // estimate to evaluator version
	Reads        EdgeType = "reads"         // decision to estimate
	UnderPolicy  EdgeType = "under_policy"  // decision to policy
	Approves     EdgeType = "approves"      // sign-off to decision
	MeasuredBy   EdgeType = "measured_by"   // hazard to decision
	SupportedBy  EdgeType = "supported_by"  // claim to decision, hazard, proof or claim
)

// An Edge joins two nodes, by id.
type Edge struct {
	Source string   `json:"source"`
	Target string   `json:"target"`
	Type   EdgeType `json:"type"`
}

// A Dangling edge has a target that is not in the graph.
type Dangling struct {
	Edge
	Why string `json:"why"`
}

// A Stale run no longer describes what it is held against.
type Stale struct {
	Node string `json:"node"`
	// Against is "project" or "store".
	Against string   `json:"against"`
	Reasons []string `json:"reasons"`
	// Dependents are all the nodes that rest on the run.
	Dependents []string `json:"dependents"`
}

// A Contradiction is formal results that conflict, or a claim and the supports that fail it.
type Contradiction struct {
	Nodes []string `json:"nodes"`
	Why   string   `json:"why"`
}

// Of returns the graph of one bundle that has been verified under pins.
func Of(b *bundle.Bundle, pins model.Pins) *Graph {
	return Build("bundle", []Part{{Record: Summarise(b)}}, nil,
		"The bundle was verified. "+pins.String(), "It was read alone, so nothing is stale.")
}

// WriteJSON writes the graph as docs/schemas/evidence-graph.schema.json describes
// it, with each item of a list on one line. It never holds the whole text.
func (g *Graph) WriteJSON(to io.Writer) error {
	out := bufio.NewWriter(to)
	fmt.Fprintf(out, "{\n  \"graph\": %q,\n  \"built_from\": %q", g.Format, g.BuiltFrom)
	err := errors.Join(
		writeList(out, "roots", g.Roots), writeList(out, "dangling", g.Dangling), writeList(out, "stale", g.Stale),
		writeList(out, "contradictions", g.Contradictions), writeList(out, "notes", g.Notes),
		writeList(out, "nodes", g.Nodes), writeList(out, "edges", g.Edges),
	)
	fmt.Fprint(out, "\n}\n")
	return errors.Join(err, out.Flush())
}

func writeList[T any](out *bufio.Writer, key string, items []T) error {
	fmt.Fprintf(out, ",\n  %q: [", key)
	separator, end := "", "]"
	for i := range items {
		text, err := json.Marshal(&items[i])
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s\n    %s", separator, text)
		separator, end = ",", "\n  ]"
	}
	fmt.Fprint(out, end)
	return nil
}
