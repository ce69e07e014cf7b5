package importing

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/program/reproduce"
)

var reportsUnread = model.Define("command.unread_files", "the program also wrote {files}, which no importer read", "files")

// sharedSettings are those of a command importer that go on to any importer that has them too.
var sharedSettings = []string{"system", "suite", "redact", "event_types", "tags", "case", "ignore", "sparse"}

// addReports adds to a command importer's part the runs in the files that it left for other importers.
func addReports(s *session.Session, plan *pipeline.Plan, p *Part, purpose host.Purpose) error {
	first, second := filepath.Join(purpose.Reports, "first"), filepath.Join(purpose.Reports, "second")
	if _, err := os.Stat(first); err != nil {
		return nil //nolint:nilerr // it left none
	}
	r := reports{s, p.Block, plan.CommandOf(plan.Block(host.Importer, p.Block.Address())), host.Purpose{Named: purpose.Named, Preview: purpose.Preview}}
	own := p.Evidence.Runs[0] // which says how the program fared
	found, err := r.read(first)
	if err != nil {
		if CloseParts([]*Part{found}); len(own.Failures) > 0 {
			return fmt.Errorf("%s, and %w", own.Failures[0], err)
		}
		return fmt.Errorf("the program %w", err)
	}
	runs := found.Evidence.Runs
	if p.Join(found); !own.HasEvidence() {
		p.Evidence.Runs = p.Evidence.Runs[1:]
	}
	if _, err := os.Stat(second); err == nil {
		again, err := r.read(second)
		defer CloseParts([]*Part{again})
		if err != nil {
			return fmt.Errorf("on its second run the program %w", err)
		}
		c, err := reproduce.Compare(s.Ctx, found.Evidence, again.Evidence)
		if err != nil {
			return err
		} else if c.First != "" {
			own.Failures = append(own.Failures, reproduce.Failed.With("", c.First))
		}
	}
	for _, run := range runs {
		run.ExitCode, run.Failures = own.ExitCode, slices.Concat(own.Failures, run.Failures)
		if run.Incomplete = slices.Concat(own.Incomplete, run.Incomplete); !own.HasEvidence() {
			run.Notes = slices.Concat(run.Notes, own.Notes)
		}
	}
	return nil
}

// reports reads the files of one command importer.
type reports struct {
	session *session.Session
	block   model.ImporterBlock
	pipeline.Command
	purpose host.Purpose
}

// read imports a folder. The caller closes the part in any case. Errors complete "the program …".
func (r reports) read(folder string) (*Part, error) {
	all := &Part{Block: r.block}
	files, err := pipeline.Expand(folder, []string{"."}, r.Ignored...)
	if err != nil {
		return all, fmt.Errorf("wrote no file to read: %w", err)
	}
	owned, err := r.recognise(files)
	if err != nil {
		return all, fmt.Errorf("wrote files that could not be recognised: %w", err)
	}
	var names []string
	for _, f := range files {
		names = append(names, f.Name)
	}
	unread, byTool := slices.Clone(names), false
	for _, importer := range slices.Sorted(maps.Keys(owned)) {
		// A folder lets the importer find the files that go with its own, and see those that are damaged.
		paths, ignored := []string{"."}, slices.Clone(r.Ignored)
		if len(names) == 1 || len(owned[importer]) == 0 {
			paths = names
		}
		for other, theirs := range owned {
			if other != importer {
				ignored = append(ignored, theirs...)
			}
		}
		part, err := r.importWith(importer, folder, paths, ignored)
		if all.Join(part); err != nil {
			return all, fmt.Errorf("wrote what the %s importer cannot read: %w", importer, err)
		}
		sources := map[string]bool{}
		for _, run := range part.Evidence.Runs {
			for _, source := range run.Sources {
				sources[source.Path] = true
			}
			// The files are gone, their names may hold the time, and equal bytes do not make two rounds one.
			run.Sources = nil
			run.System.Name, run.Suite.Name = cmp.Or(run.System.Name, r.System), cmp.Or(run.Suite.Name, r.Suite)
		}
		unread = slices.DeleteFunc(unread, func(name string) bool { return sources[name] })
		byTool = byTool || importer != "scores" && importer != "trace"
	}
	// Only a tool's importer knows which files beside its own hold no results.
	if len(unread) > 0 && (!byTool || r.skipsScenario(names, unread)) {
		return all, fmt.Errorf("wrote %s, which no importer recognises as results; name the importer with format, "+
			"or if that is not a result file, list it in %s", model.List(unread), pipeline.IgnoreFiles)
	}
	if len(unread) > 0 {
		all.Evidence.Runs[0].Notes = append(all.Evidence.Runs[0].Notes, reportsUnread.With(model.List(unread)))
	}
	return all, nil
}

// skipsScenario reports whether no file was read from some scenario's folder.
func (r reports) skipsScenario(names, unread []string) bool {
	read := map[string]int{}
	for i, name := range slices.Concat(names, unread) {
		if scenario, _, _ := strings.Cut(name, "/"); i < len(names) {
			read[scenario]++
		} else {
			read[scenario]--
		}
	}
	return r.Scenarios != nil && slices.Contains(slices.Collect(maps.Values(read)), 0)
}

// recognise returns the names of each importer's files.
func (r reports) recognise(files []pipeline.File) (map[string][]string, error) {
	matches, err := Recognise(r.session, files)
	owned := map[string][]string{}
	if r.Format != "" {
		owned[r.Format] = nil
	}
	anySure := slices.ContainsFunc(files, func(f pipeline.File) bool { return matches[f.Path].GetSure() })
	for _, f := range files {
		// A file that only has a general shape may be a tool's data, and on stdout a log.
		mayBeOther := anySure || strings.HasPrefix(filepath.Base(f.Name), "stdout.json")
		if match := matches[f.Path]; match != nil && (r.Format == match.Importer || r.Format == "" && (match.Sure || !mayBeOther)) {
			owned[match.Importer] = append(owned[match.Importer], f.Name)
		}
	}
	return owned, err
}

// importWith runs an importer as a block of its own would, so that it gets its defaults and its checks.
func (r reports) importWith(importer, folder string, paths, ignored []string) (*Part, error) {
	part := new(Part)
	plugin, err := r.session.Plugin(host.Importer, importer)
	if err != nil {
		return part, err
	}
	settings := map[string]string{}
	for _, setting := range plugin.Spec.Settings {
		if value := canon.Member(r.block.Settings, setting.Name); slices.Contains(sharedSettings, setting.Name) && value != nil {
			settings[setting.Name] = string(value)
		}
	}
	unredacted := canon.Member(r.block.Settings, "redact") != nil && settings["redact"] == ""
	if own := canon.Member(r.block.Settings, "settings"); own != nil {
		for name, value := range canon.Members(own) {
			settings[canon.Unquote(name)] = string(value)
		}
	}
	if len(ignored) > 0 {
		list, _ := json.Marshal(ignored) // strings always encode
		settings[pipeline.IgnoreFiles] = string(list)
	}
	plan, err := PlanComposed(r.session, filepath.Join(folder, CommandLine), pipeline.Compose(host.Importer, importer, r.block.Name, paths, settings))
	if err != nil {
		return part, err
	}
	part.Block = plan.Policy.Importers[0]
	if err := importPart(r.session, plan, part, r.purpose, nil); err != nil {
		return part, err
	}
	if unredacted && slices.ContainsFunc(part.Evidence.Runs, func(run *bundle.Run) bool { return run.Traces > 0 }) {
		return part, errors.New("it cannot leave out the fields in redact")
	}
	return part, nil
}
