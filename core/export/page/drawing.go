package page

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/export/graph"
	"github.com/evpipe/evpipe/core/model"
)

// A drawing is what the tree of claims and the picture of the evidence graph both add to that graph.
type drawing struct {
	// Statuses replace some nodes' own.
	Statuses map[string]string `json:"statuses"`
	// Ties are the dependencies for which the graph's format has no type of edge.
	Ties []graph.Edge `json:"ties"`
	// Links has, by node, the place on the page that describes it.
	Links map[string]string `json:"links"`
}

func (r *report) newDrawing() drawing {
	d := drawing{Statuses: map[string]string{}, Ties: []graph.Edge{}, Links: map[string]string{}}
	nodes := map[string]graph.Node{}
	for _, node := range r.Graph.Nodes {
		nodes[node.ID] = node
	}
	for _, c := range r.Graph.Contradictions {
		for _, id := range c.Nodes {
			if nodes[id].Status() == string(model.Proved) {
				d.Statuses[id] = string(model.Contradicted)
			}
		}
	}
	for _, row := range r.Decisions.Shown {
		d.Links[graph.Decision.ID(row.ID)] = "#" + row.Anchor
	}
	for i, run := range r.Listed().Shown {
		d.Links[graph.Run.ID(run.ID)] = "#run-" + strconv.Itoa(i+1)
	}
	for _, node := range r.Graph.Nodes {
		var target string
		if name, ofClaim := strings.CutPrefix(node.ID, graph.Decision.ID("claim.")); ofClaim {
			target = graph.Claim.ID(name)
		} else if node.Type == graph.Proof {
			target, _ = node.Attributes["run"].(string)
		}
		if _, there := nodes[target]; there {
			d.Ties = append(d.Ties, graph.Edge{Source: node.ID, Target: target})
		}
	}
	return d
}

// A runLink names a run. It has no Link if the page does not list the run.
type runLink struct{ ID, Link string }

func (d drawing) linksTo(runs []string) (links []runLink) {
	for _, id := range limit(runs, mostFindings).Shown {
		links = append(links, runLink{id, d.Links[graph.Run.ID(id)]})
	}
	return links
}

// nodeLink returns the address of a node in the evidence graph.
func nodeLink(id string) string { return "#graph?node=" + url.QueryEscape(id) }

// A listedRun is a run with its links.
type listedRun struct {
	*model.Run
	Anchor, InGraph string
	// TracesLink is "" if it has no traces.
	TracesLink string
	From       []runLink
}

// RunBlocks returns the runs that Listed does, with their links.
func (r *report) RunBlocks() (all []listedRun) {
	for _, run := range r.Listed().Shown {
		id := graph.Run.ID(run.ID)
		listed := listedRun{Run: run.Run, Anchor: r.data.Drawing.Links[id][1:], InGraph: nodeLink(id), From: r.data.Drawing.linksTo(run.InputIDs())}
		if traced := r.traced(run.ID); len(traced) > 0 {
			listed.TracesLink = "#traces?run=" + strconv.Itoa(traced[0])
		}
		all = append(all, listed)
	}
	return all
}
