package page

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/export/graph"
	"github.com/evpipe/evpipe/core/model"
)

const (
	mostBranches = 50 // under one claim or hazard
	deepest      = 40
)

// A branch is one node of the claim tree.
type branch struct {
	graph.Node
	Rule model.Note // of a decision
	// Standing is the node's status as the page shows it, and Link its place on the page, or "".
	Standing, Link string
	// Runs are those that a decision or a proof rests on.
	Runs []runLink
	// Dangling says why a support is not there. Such a branch has nothing else.
	Dangling string
	// Repeated is set where the node's supports are shown elsewhere in the tree.
	Repeated bool
	Supports limited[branch]
}

// argumentOf returns the claims and hazards that support nothing, with all that they rest on.
func argumentOf(g *graph.Graph, j *model.Judgment, drawn drawing) (roots []branch) {
	decisions := map[string]*model.Decision{}
	for i, d := range j.Decisions {
		decisions[graph.Decision.ID(d.ID)] = &j.Decisions[i]
	}
	branchOf := func(node graph.Node) branch {
		b := branch{Node: node, Standing: cmp.Or(drawn.Statuses[node.ID], node.Status()), Link: drawn.Links[node.ID]}
		if d := decisions[node.ID]; d != nil {
			b.Rule, b.Runs = d.Rule, drawn.linksTo(d.Reads())
		} else if run, ofProof := node.Attributes["run"].(string); ofProof {
			b.Runs = drawn.linksTo([]string{strings.TrimPrefix(run, graph.Run.ID(""))})
		}
		return b
	}
	t := tree{nodes: map[string]graph.Node{}, below: map[string][]branch{}, shown: map[string]bool{}}
	for _, node := range g.Nodes {
		t.nodes[node.ID] = node
	}
	argues := func(how graph.EdgeType) bool { return how == graph.SupportedBy || how == graph.MeasuredBy }
	for _, d := range g.Dangling {
		if argues(d.Type) {
			t.below[d.Source] = append(t.below[d.Source], branch{Dangling: d.Why})
		}
	}
	supports := map[string]bool{}
	for _, edge := range g.Edges {
		if node, there := t.nodes[edge.Target]; there && argues(edge.Type) {
			t.below[edge.Source], supports[edge.Target] = append(t.below[edge.Source], branchOf(node)), true
		}
	}
	for _, node := range g.Nodes {
		if (node.Type == graph.Claim || node.Type == graph.Hazard) && !supports[node.ID] {
			roots = append(roots, t.grow(branchOf(node), 0))
		}
	}
	// What a limit cut off stands by itself.
	for _, node := range g.Nodes {
		if len(t.below[node.ID]) > 0 && !t.shown[node.ID] {
			roots = append(roots, t.grow(branchOf(node), 0))
		}
	}
	return roots
}

type tree struct {
	nodes map[string]graph.Node
	below map[string][]branch
	shown map[string]bool
}

func (t tree) grow(b branch, depth int) branch {
	below := t.below[b.ID]
	if b.Repeated = len(below) > 0 && (t.shown[b.ID] || depth == deepest); b.Repeated {
		return b
	}
	t.shown[b.ID] = true
	b.Supports = limit(slices.SortedStableFunc(slices.Values(below), func(x, y branch) int { return x.rank() - y.rank() }), mostBranches)
	for i, support := range b.Supports.Shown {
		b.Supports.Shown[i] = t.grow(support, depth+1)
	}
	return b
}

// rank puts the worst supports first.
func (b branch) rank() int {
	if b.Dangling != "" {
		return 0
	}
	return slices.Index([]string{"bad", "open", "plain", "good"}, tone(b.Standing))
}
