package scaffold

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"runtime/debug"
	"slices"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v3"

	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/gitrun"
	"github.com/evpipe/evpipe/core/x/lazy"
	"github.com/evpipe/evpipe/core/x/suggest"
)

//go:embed ci templates
var files embed.FS

// A File is one file to write. Its path has forward slashes, and starts at the top of the project.
type File struct {
	Path    string
	Content []byte
}

// A service says where a CI service keeps its files, and which of them make each form of the gate.
type service struct {
	folder            string
	twoStages, oneJob []string
}

var services = map[string]service{
	"github": {".github/workflows", []string{"evpipe-evidence.yml", "evpipe-verdict.yml"}, []string{"evpipe.yml"}},
	"gitlab": {".gitlab", []string{"evpipe.yml"}, nil},
}

// Services lists the CI services that have workflows.
func Services() []string { return slices.Sorted(maps.Keys(services)) }

var (
	// A source holds no password, and nothing that YAML, a shell or a service would expand.
	plainSource = lazy.Regexp(`^(\w+://)?([\w.-]+@)?[\w/][\w.:/+~-]*$`)
	fullCommit  = lazy.Regexp(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
)

// A ciDraft has the workflows that are still to be written, the paths that a gate should protect, and what the user
// must do next.
type ciDraft struct {
	workflows      []File
	protect, notes []string
}

// draftCI drafts the workflows of a service. With no service, the draft is empty.
func draftCI(options api.InitGateOptions) (*ciDraft, error) {
	s, known := services[options.Service]
	switch {
	case !plainName().MatchString(options.Pipeline):
		return nil, fmt.Errorf("a gate's pipeline goes in the working folder, under a plain name such as gate.hcl, not %q", options.Pipeline)
	case options.Service == "":
		return new(ciDraft), nil
	case !known:
		return nil, unknown("CI service", options.Service, Services())
	case options.OneJob && s.oneJob == nil:
		return nil, errors.New("--one-job is for GitHub; evpipe's docs/consumers/gitlab.md has a plain job for GitLab")
	case options.Source != "" && !plainSource().MatchString(options.Source):
		return nil, errors.New("--evpipe-source takes a plain git URL, with no password, as it is written into the workflows")
	case options.Commit != "" && !fullCommit().MatchString(options.Commit):
		return nil, errors.New("--evpipe-commit takes a commit's full id, as `git rev-parse` prints it")
	}
	ci, names := &ciDraft{protect: []string{s.folder}}, s.twoStages
	next := "the workflows need a signing key and some settings; see evpipe's docs/guides/two-stage-ci.md"
	if options.OneJob {
		names, next = s.oneJob, `require the check "evpipe" on the default branch; see evpipe's docs/guides/one-job-ci.md`
	}
	source, commit := thisBuild()
	if options.Commit = cmp.Or(options.Commit, commit); options.Source == "" || options.Commit == "" {
		ci.notes = append(ci.notes, "the workflows build evpipe from EVPIPE_SOURCE at EVPIPE_COMMIT; set both there to a clone that CI can read")
	}
	options.Source, ci.notes = cmp.Or(options.Source, source), append(ci.notes, next)
	if below := folderInRepository(); below != "" {
		ci.notes = append(ci.notes, fmt.Sprintf("no gate runs until you move %s to the top of the repository, set PIPELINE there to %s, "+
			"and take it out of the gate's protect", s.folder, path.Join(below, options.Pipeline)))
	}

	// GitHub's own expressions have the usual braces.
	all, err := template.New("").Delims("<%", "%>").ParseFS(files, "ci/"+options.Service+"/*")
	if err != nil {
		return nil, err
	}
	values := map[string]string{"Pipeline": options.Pipeline, "Source": options.Source, "Commit": options.Commit, "Stage": gitlabStage()}
	for _, name := range names {
		var text bytes.Buffer
		if err := all.ExecuteTemplate(&text, name, values); err != nil {
			return nil, err
		}
		ci.workflows = append(ci.workflows, File{path.Join(s.folder, name), text.Bytes()})
	}
	ci.workflows, err = missingFiles(ci.workflows, options.Pipeline)
	return ci, err
}

// folderInRepository returns the path from the top of a repository to the working folder, or "" if it is below none.
func folderInRepository() string {
	below, _ := gitrun.Git{}.Run(context.Background(), "rev-parse", "--show-prefix") // the repository may be made later
	return strings.TrimSpace(below)
}

// thisBuild says where the running evpipe came from. The commit is "" unless the build recorded one.
func thisBuild() (source, commit string) {
	const module = "github.com/evpipe/evpipe"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Path == module {
		if i := slices.IndexFunc(info.Settings, func(s debug.BuildSetting) bool { return s.Key == "vcs.revision" }); i >= 0 {
			commit = info.Settings[i].Value
		}
	}
	return "https://" + module, commit
}

// gitlabStage returns a stage that the project has. The two that every project has would not do, since GitLab
// does not run a pipeline whose jobs are all in .pre and .post.
func gitlabStage() string {
	const usual = "test"
	text, _ := os.ReadFile(".gitlab-ci.yml") // a project without one has the usual stages
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var config struct{ Stages []string }
		if documents.Decode(&config) != nil || slices.Contains(config.Stages, usual) {
			return usual
		}
		if i := slices.IndexFunc(config.Stages, func(stage string) bool { return stage != ".pre" && stage != ".post" }); i >= 0 {
			return config.Stages[i]
		}
	}
}

func unknown(what, name string, names []string) error {
	return fmt.Errorf("there is no %s %q.%s There are %s", what, name, suggest.Hint(name, names), strings.Join(names, ", "))
}
