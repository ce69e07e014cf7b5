package page

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/compat/evarness"
	"github.com/evpipe/evpipe/core/export/graph"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/ordered"
)

const mostNodes = 300

// A traceSurvey is what the viewer knows of a run's traces before it reads any.
type traceSurvey struct {
	Count int `json:"count"`
	// Wordings has the template of each note that a trace's gaps use.
	Wordings map[string]string `json:"wordings,omitempty"`
	// Graph is nil unless it can be drawn. GraphNote says why not, or how far it is known to be the one that ran.
	Graph     *agentGraph `json:"graph,omitempty"`
	GraphNote string      `json:"graphNote,omitempty"`

	statuses map[model.Status]int
}

// An agentGraph has its nodes in topological order, and its edges as pairs of their places.
type agentGraph struct {
	Name  string      `json:"name"`
	Nodes []agentNode `json:"nodes"`
	Edges [][2]int    `json:"edges"`
}

type agentNode struct {
	ID    string `json:"id"`
	Label string `json:"label"`
	Type  string `json:"type"`
	// Layer is above that of every node that feeds it.
	Layer int `json:"layer"`
}

func surveyTraces(runs []*bundle.Run) ([]traceSurvey, error) {
	known := model.Wordings()
	surveys := make([]traceSurvey, len(runs))
	for i, run := range runs {
		s := &surveys[i]
		s.Count, s.Wordings, s.statuses = run.Traces, map[string]string{}, map[model.Status]int{}
		if run.Traces == 0 {
			continue
		}
		if s.Graph, s.GraphNote = layOut(run.Graph); s.Graph != nil {
			s.GraphNote = "The graph “" + s.Graph.Name + "” matches its pin."
			if slices.ContainsFunc(run.Notes, func(n model.Note) bool { return n.Code == "graph.not_pinned" }) {
				s.GraphNote = "The traces pin no graph, so nothing shows that “" + s.Graph.Name + "” is the version that ran."
			}
		}
		err := ordered.Map(run.TraceParts(), bundle.TracePart.Traces, func(traces []model.Trace) error {
			for _, trace := range traces {
				s.statuses[trace.Status]++
				for _, gap := range trace.Gaps {
					s.Wordings[gap.Code] = known[gap.Code]
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return surveys, nil
}

func layOut(pinned *model.Graph) (g *agentGraph, whyNot string) {
	switch {
	case pinned == nil:
		return nil, ""
	case len(pinned.Definition) == 0 || !pinned.Sound():
		return nil, "No graph is drawn: the run pins graph " + graph.Short(pinned.Pin) + ", and the bundle has none that matches that pin."
	}
	parsed, err := evarness.ParseGraph(pinned.Definition)
	switch {
	case err != nil || len(parsed.Nodes) == 0:
		return nil, "No graph is drawn: it is not nodes and edges without a cycle."
	case len(parsed.Nodes) > mostNodes:
		return nil, fmt.Sprintf("No graph is drawn: it has more than %d nodes.", mostNodes)
	}
	g = &agentGraph{Name: cmp.Or(parsed.Name, parsed.ID), Edges: [][2]int{}}
	places := map[string]int{}
	for i, node := range parsed.InOrder() {
		label := node.ID
		if node.Label != nil {
			label = cmp.Or(*node.Label, label)
		}
		places[node.ID], g.Nodes = i, append(g.Nodes, agentNode{ID: node.ID, Label: label, Type: node.Type})
	}
	for _, edge := range parsed.Edges {
		g.Edges = append(g.Edges, [2]int{places[edge.From], places[edge.To]})
	}
	slices.SortFunc(g.Edges, func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
	g.Edges = slices.Compact(g.Edges)
	g.assignLayers()
	return g, ""
}

// assignLayers puts each node just before the first that it feeds, which keeps edges short.
func (g *agentGraph) assignLayers() {
	for _, edge := range g.Edges {
		g.Nodes[edge[1]].Layer = max(g.Nodes[edge[1]].Layer, g.Nodes[edge[0]].Layer+1)
	}
	moved := map[int]bool{}
	for _, edge := range slices.Backward(g.Edges) {
		from, latest := &g.Nodes[edge[0]], g.Nodes[edge[1]].Layer-1
		if !moved[edge[0]] || latest < from.Layer {
			from.Layer, moved[edge[0]] = latest, true
		}
	}
}
