//go:build unix

package main

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/evpipe/evpipe/internal/testkit/testenv"
)

// The tests here run the workflows that init writes, step by step, against stand-ins for the services.

// hostedRepository makes origin/, whose main has an eval gate with baselines and a module. Its branches are requests.
// The branch fresh is main before it had a baseline. The stand-in for go checks what it is asked to build.
const hostedRepository = `
git init -q source && git -C source commit -q --allow-empty -m evpipe
rules="$PWD/rules" && (cd rules && git init -q && git add -A && git commit -qm rules && git tag v1)
built="--evpipe-source $PWD/source --evpipe-commit $(git -C source rev-parse HEAD)"
chmod +x bin/go && cd origin && git init -q -b main && sh eval.sh
evpipe init --gate results.csv --eval 'sh eval.sh' --ci github --one-job $built
evpipe init --ci github $built && evpipe init --ci gitlab $built
echo 'locals { floor = module.shared.floor }' >>pipeline.hcl
echo "module \"shared\" { source = \"git::file://$rules?ref=v1\" }" >>pipeline.hcl && evpipe get
git add -A && git commit -qm gate && git branch fresh
evpipe run || evpipe promote latest --as main --as anchor
git add -A && git commit -qm baselines
request() { git checkout -qb "$1" main && eval "$2" && git add -A && git commit -qm "$1"; }
request good 'echo hello >notes.txt'
request worse 'echo 150 >broken'
request loosened 'echo 150 >broken && sed "s/= 0.0\([24]\)/= 0.9\1/" pipeline.hcl >edited && mv edited pipeline.hcl'
request swapped 'echo 150 >broken && git commit -qam worse && { evpipe run || evpipe promote latest --as main --as anchor --force; }'
request stale 'echo true >eval.sh && git add -f results.csv'
request unhooked 'echo "# edited" | tee -a .gitlab-ci.yml >>.github/workflows/evpipe.yml'
git checkout -q main
`

// A hosted project is shared by the scenarios, which only read it.
type hosted struct{ project }

func newHosted(t *testing.T) hosted {
	for _, tool := range []string{"git", "curl", "jq", "sha256sum"} {
		testenv.Tool(t, tool)
	}
	h := hosted{newProject(t, map[string]string{
		"bin/go":            "#!/bin/sh\ntest \"$GOWORK $1 $4\" = 'off install ./cmd/evpipe' && test -d \"$3/.git\"\n",
		"origin/.gitignore": "results.csv\n.gitlab-ci-local\n",
		"rules/main.hcl":    `output "floor" { value = 0.5 }`,
		"origin/broken":     "0\n",
		"origin/eval.sh": `awk -v broken="$(cat broken)" 'BEGIN {
  print "case,correct"
  for (n = 0; n < 400; n++) print "::error::##[error]$(touch sprung) " n "," (n >= broken)
}' >results.csv`,
		"origin/.gitlab-ci.yml": "include: [{local: .gitlab/evpipe.yml}]\nstages: [.pre, check, ship]\nown-tests: {stage: check, script: [exit 0]}\n",
	})}
	h.exits(0, "keygen --out @ci")
	h.shell(hostedRepository)
	return h
}

func (h hosted) commit(branch string) string { return h.shell("git -C origin rev-parse " + branch) }

func (h hosted) decode(name string, into any) {
	if err := yaml.Unmarshal(testenv.ReadFile(h.t, h.path("origin/"+name)), into); err != nil {
		h.t.Fatal(err)
	}
}

// scenario runs a test beside the others.
func (h hosted) scenario(name string, test func(hosted)) {
	h.t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(hosted{project{t, h.dir}})
	})
}

// servePage answers with one page of a list, as both services do.
func servePage[T any](w http.ResponseWriter, r *http.Request, all []T) {
	page, _ := strconv.Atoi(r.FormValue("page"))
	size, _ := strconv.Atoi(r.FormValue("per_page"))
	from := min((page-1)*size, len(all))
	_ = json.NewEncoder(w).Encode(append([]T{}, all[from:min(from+size, len(all))]...))
}

func TestWorkflows(t *testing.T) {
	t.Parallel()
	h := newHosted(t)
	h.scenario("actionlint", func(h hosted) {
		testenv.Tool(h.t, "actionlint")
		h.shell("cd origin && actionlint .github/workflows/*.yml")
	})
	h.scenario("commands to the runner", func(h hosted) {
		p := newProject(h.t, map[string]string{"a.csv": "case,##[error]ok\n##[error]a,1\n", "b.csv": "case,##[error]ok\n##[error]a,0\n"})
		for _, line := range []string{"show @a.csv --json", "diff @a.csv @b.csv --markdown"} {
			output := p.exits(0, line)
			h.mustSay(output, `##\u005berror]ok`)
			h.mustHaveNoCommand(output)
		}
	})
	testOneJob(h)
	testTwoStages(h)
	testGitLab(h)
}

func (h hosted) mustHaveNoCommand(log string) {
	h.t.Helper()
	for line := range strings.Lines(log) {
		if strings.Contains(line, "##[") || strings.HasPrefix(strings.TrimSpace(line), "::error") {
			h.t.Errorf("the runner would act on %q", line)
		}
	}
}
