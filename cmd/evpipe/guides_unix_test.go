//go:build unix

package main

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/internal/testkit/testenv"
)

// A fencedBlock's first line has a language, and then may have "run", or a redirection that sends the block to a file.
var fencedBlock = regexp.MustCompile("(?s)```(\\w+) ?([^\n]*)\n(.*?)```")

// follow does what a page says, in the folder work/. A block marked "run" must succeed. In a console
// block, each line that is shown of a command's output must be printed, in order.
func (p project) follow(page string) {
	p.t.Helper()
	root, steps := testenv.Root(p.t), 0
	const enter = "mkdir -p work; cd work; "
	for _, block := range fencedBlock.FindAllStringSubmatch(string(testenv.ReadFile(p.t, filepath.Join(root, page))), -1) {
		switch language, mark, text := block[1], block[2], block[3]; {
		case strings.HasPrefix(mark, ">"):
			p.shell(enter+`printf %s "$TEXT" `+mark, "TEXT="+text)
		case mark == "run":
			p.shell(enter+text, "CLONE="+root)
			steps++
		case language == "console":
			for _, step := range strings.Split("\n"+text, "\n$ ")[1:] {
				command, shown, _ := strings.Cut(strings.TrimSpace(step), "\n")
				if shown != "" {
					command = "set +e; " + command + "; true" // what it prints tells how it ended
				}
				output := p.shell(enter+command, "CLONE="+root)
				for line := range strings.Lines(shown) {
					_, rest, found := strings.Cut(output, strings.TrimSpace(line))
					if !found {
						p.t.Fatalf("%s shows %q, and there is only:\n%s", page, line, output)
					}
					output = rest
				}
				steps++
			}
		}
	}
	if steps == 0 {
		p.t.Errorf("%s has no command to follow", page)
	}
}

func TestGuidesWorkFromAnEmptyFolder(t *testing.T) {
	t.Parallel()
	for page, tools := range map[string][]string{
		"assurance":                     nil,
		"recorders":                     {"python3"},
		"guides/agent-release":          nil,
		"guides/agent-traces":           nil,
		"guides/choosing-a-system":      nil,
		"guides/comparing-inspect-runs": nil,
		"guides/gate":                   {"git", "pytest"},
		"guides/history":                {"awk"},
		"guides/one-job-ci":             {"awk", "git"},
		"guides/project-checkers":       nil,
		"guides/promptfoo":              nil,
		"guides/pull-request":           nil,
		"guides/sharded-eval":           nil,
		"guides/sharing-rules":          {"git"},
		"guides/spreadsheet":            nil,
		"guides/validated-judge":        {"python3"},
		"guides/witnessbox":             {"python3"},
	} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			for _, tool := range tools {
				testenv.Tool(t, tool)
			}
			newProject(t, nil).follow("docs/" + page + ".md")
		})
	}
}

func TestReadmeAndThePagesThatUseItsBundle(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "jq")
	testenv.Tool(t, "sha256sum")
	p := newProject(t, nil)
	p.shell(`mkdir work; cp -r "$EXAMPLE"/{results,traces} work`, "EXAMPLE="+filepath.Join(testenv.Root(t), "examples", "support-agent"))
	p.follow("README.md")
	p.mustSay(p.shell("cd work; evpipe run --out proof.evp --sign ci.key"), "out/report.html")
	for _, page := range []string{"page", "evidence-graph", "consumers/README", "consumers/tables", "consumers/opentelemetry"} {
		p.follow("docs/" + page + ".md")
	}
}
