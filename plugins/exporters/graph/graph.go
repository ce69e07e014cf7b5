// Package graph exports a bundle's evidence graph as JSON, DOT or Mermaid.
package graph

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"io"
	"path"
	"strings"
	"unicode"

	"github.com/evpipe/evpipe/core/export/graph"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

//go:embed doc.md
var doc string

type settings struct {
	Format string `json:"format" oneof:"json,dot,mermaid" doc:"JSON is the whole graph; the other two are drawings of it. The default is dot for a .dot or .gv file, mermaid for .mmd or .mermaid, and otherwise json."`
}

var formatOfEnding = map[string]string{".dot": "dot", ".gv": "dot", ".mmd": "mermaid", ".mermaid": "mermaid"}

// Plugin is the graph exporter.
var Plugin = sdk.Exporter[settings]{
	About: sdk.About{
		Name:    "graph",
		Summary: "The bundle's evidence graph, as JSON, Graphviz DOT or Mermaid",
		Doc:     doc,
		Example: `exporter "graph" "picture" { path = "out/graph.dot" }`,
	},
	Export: export,
}

// A language is the templates of a drawing. Nodes are numbered, so users' text appears only in labels.
type language struct {
	start, end           string
	node, openNode, note string // number, label
	edge, danglingEdge   string // source, target, type
	lineBreak            string
	escape               func(string) string
}

var languages = map[string]language{
	"dot": {
		start: "digraph evidence {\n  rankdir=RL\n  node [shape=box]\n", end: "}\n",
		node:         "  n%d [label=\"%s\\l\"]\n",
		openNode:     "  n%d [label=\"%s\\l\", style=filled, fillcolor=\"#ffdddd\", color=\"#bb0000\"]\n",
		note:         "  n%d [label=\"%s\\l\", shape=note]\n",
		edge:         "  n%d -> n%d [label=%q]\n",
		danglingEdge: "  n%d -> n%d [label=%q, style=dashed]\n",
		lineBreak:    `\l`,
		escape:       strings.NewReplacer(`\`, `\\`, `"`, `\"`, `&`, `&amp;`).Replace,
	},
	"mermaid": {
		start:        "flowchart RL\n  classDef open fill:#fdd,stroke:#b00,color:#000\n",
		node:         "  n%d[\"%s\"]\n",
		openNode:     "  n%d[\"%s\"]:::open\n",
		note:         "  n%d>\"%s\"]\n",
		edge:         "  n%d -->|%[3]s| n%[2]d\n",
		danglingEdge: "  n%d -.->|%[3]s| n%[2]d\n",
		lineBreak:    "<br>",
		escape:       escapeMermaid,
	},
}

// escapeMermaid writes all but words as entity codes, as a label can be read as HTML, Markdown, maths or a directive.
func escapeMermaid(text string) string {
	var out strings.Builder
	for _, r := range text {
		// Mermaid spells entity codes with ﬂ on their way through.
		if (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" .,/", r)) && r != 'ﬂ' {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}

func export(_ context.Context, proof *sdk.Proof, s settings, out io.Writer) error {
	g := graph.Of(proof.Bundle, proof.Pins)
	format := cmp.Or(s.Format, formatOfEnding[strings.ToLower(path.Ext(proof.FileName))], "json")
	if format == "json" {
		return g.WriteJSON(out)
	}
	_, err := io.WriteString(out, languages[format].draw(g))
	return err
}

func (l language) draw(g *graph.Graph) string {
	var out strings.Builder
	out.WriteString(l.start)
	count := 0
	box := func(template string, lines ...string) int {
		for i, line := range lines {
			lines[i] = l.escape(model.Visible(line))
		}
		count++
		fmt.Fprintf(&out, template, count, strings.Join(lines, l.lineBreak))
		return count
	}

	var notes []string
	for _, c := range g.Contradictions {
		notes = append(notes, "Contradiction: "+c.Why)
	}
	box(l.note, append(notes, g.Notes...)...)
	numbers := make(map[string]int, len(g.Nodes))
	for _, n := range g.Nodes {
		template, lines := l.node, []string{fmt.Sprintf("%s, %s", n.Type, n.Basis), n.Label}
		if n.Status() != "" {
			lines = append(lines, strings.ToUpper(n.Status()))
		}
		if n.Open() {
			template = l.openNode
		}
		numbers[n.ID] = box(template, lines...)
	}
	for _, e := range g.Edges {
		fmt.Fprintf(&out, l.edge, numbers[e.Source], numbers[e.Target], e.Type)
	}
	for _, e := range g.Dangling {
		absent := box(l.openNode, "absent", e.Why)
		fmt.Fprintf(&out, l.danglingEdge, numbers[e.Source], absent, e.Type)
	}
	return out.String() + l.end
}
