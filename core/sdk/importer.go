package sdk

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"sync"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/ingest/events"
	"github.com/evpipe/evpipe/core/internal/server"
	"github.com/evpipe/evpipe/core/internal/setting"
	"github.com/evpipe/evpipe/core/internal/wire"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// An Importer turns another tool's files into runs. S is its settings; name
// the main [Files] setting "path", and `show` can use it too.
//
// A file that cannot be read is an error that names the place and the remedy.
// One that can be read but is cut off, cancelled or at odds with itself gives
// a run marked incomplete. Neither errors nor runs may quote a prompt, answer
// or config value that the settings did not ask to keep.
//
// An importer with an [Input] setting makes its runs from those of other importers: see [Import.RunsOf].
// Verification makes them again, so they must depend on nothing but those runs, the settings and any [DataFiles].
type Importer[S any] struct {
	About
	// Revision goes up whenever an importer with an input would make other runs from old evidence.
	Revision int
	// RunsCode must be set if importing starts the project's programs.
	RunsCode bool
	// Recognise says whether a file is this importer's, given its path and the
	// first 256 KiB of its text. It picks files out of folders, and lets `show`
	// work with no pipeline. It may be nil.
	Recognise func(path string, head []byte) Match
	// Extensions are those that the importer's files usually have, with the dot.
	// Such a file in a folder is never passed over without a note, and if it
	// is cut off or damaged, the runs are incomplete.
	Extensions []string
	// InputField and AnswerFields are the names in the importer's keep setting of the texts that people need to
	// label a case. The answer is the first that a case has. With them, `evpipe label` works on the importer's files.
	InputField   string
	AnswerFields []string
	Import       func(ctx context.Context, in *Import, settings S) error
}

// A Match is an importer's answer on whether a file is its own.
type Match int

// The answers. Maybe is for a general shape, such as any table, and yields to another importer's Yes.
const (
	No Match = iota
	Maybe
	Yes
)

// Component makes an Importer a [Plugin].
func (p Importer[S]) Component() check.Component {
	calls := server.Calls{Import: p.serve}
	if p.Recognise != nil {
		calls.Recognise = func(path string, head []byte) (matches, sure bool) {
			match := p.Recognise(path, head)
			return match != No, match == Yes
		}
	}
	c := check.NewComponent[S](wire.Importer, p.About)
	c.Revision, c.RunsCode, c.Calls = p.Revision, p.RunsCode, calls
	return c
}

func (p Importer[S]) serve(call *server.Call, request *wire.ImportRequest) error {
	settings, err := setting.Decode[S](request.SettingsJson)
	if err != nil {
		return err
	}
	out, err := os.Create(request.OutPath)
	if err != nil {
		return err
	}
	defer out.Close()
	in := &Import{call: call, writer: bundle.NewWriter(out), sources: map[string]*source{}, Preview: request.Preview}
	in.Round, in.Reports = int(request.Round), request.ReportsPath
	if request.EvidencePath != "" {
		if in.inputs, err = bundle.OpenEvidence(request.EvidencePath); err != nil {
			return err
		}
		defer in.inputs.Close()
		if err := call.Watch(in.inputs, request.ManifestDigest); err != nil {
			return err
		}
	}
	for _, m := range request.Metrics {
		in.Named = append(in.Named, model.NamedMetric{Name: m.Name, Labels: m.Labels, Answers: m.Answers, Highest: m.Highest})
	}
	value := reflect.ValueOf(&settings).Elem()
	p.askForAnswers(in, value)
	for _, f := range setting.Fields(value.Type()) {
		if files, ok := value.FieldByIndex(f.Index).Addr().Interface().(*Files); ok && len(*files) > 0 {
			all := namesOf(*files)
			if *files = slices.DeleteFunc(*files, func(f File) bool { return p.passesOver(in, f) }); len(*files) == 0 {
				if len(in.damaged) > 0 {
					return fmt.Errorf("%s %w", in.damaged[0].Name, in.damaged[0].problem)
				}
				return fmt.Errorf("the folder in %s holds no file that the %s importer reads, only %s", setting.Name(f), p.Name, model.List(all))
			}
		}
	}
	if err := p.Import(call.Context, in, settings); err != nil {
		return err
	}
	if in.inputs != nil && in.inputs.Damage() != nil {
		return in.inputs.Damage()
	}
	if err := errors.Join(in.close(), out.Close()); err != nil {
		return err
	}
	return in.redact(request.OutPath)
}

// passesOver reports whether a file that only a folder brought in is not the importer's.
func (p Importer[S]) passesOver(in *Import, f File) bool {
	if f.Named || p.Recognise == nil {
		return false
	}
	in.call.Advance(0)
	head := server.Head(f.Path)
	if p.Recognise(f.Path, head) != No {
		return false
	}
	if !slices.Contains(p.Extensions, fileio.Ext(f.Name)) {
		return true
	}
	in.passedOver = append(in.passedOver, f)
	problem := server.Damage(f.Path)
	if problem == nil && p.startsLate(f, head) {
		problem = errors.New("has other lines before its results")
	}
	if problem != nil {
		in.damaged = append(in.damaged, damagedFile{f, problem})
	}
	return len(head) > 0 // an empty file may be a run that died at once, so the importer must refuse it
}

// startsLate reports whether a file of lines would be the importer's without its first few.
func (p Importer[S]) startsLate(f File, head []byte) bool {
	const most = 3
	if !slices.Contains([]string{".jsonl", ".ndjson", ".csv", ".tsv"}, fileio.Ext(f.Name)) {
		return false
	}
	for range most {
		if _, head, _ = bytes.Cut(head, []byte("\n")); len(head) > 0 && p.Recognise(f.Path, head) == Yes {
			return true
		}
	}
	return false
}

type damagedFile struct {
	File
	problem error
}

// An Import is one importer block at work. Open and OpenText are safe for
// concurrent use; runs must be written from one goroutine at a time.
type Import struct {
	// Named lists the metrics that the rules on this block name. Numbers that do
	// not look like scores belong in the bundle only if they are among these.
	Named []model.NamedMetric
	// Preview says that nothing will be sealed, as in show, diff and init.
	Preview bool
	// Round and Reports are given only to evpipe's own command importer: the round
	// to run, from 1, and a folder for the files that other importers must read.
	Round   int
	Reports string

	call       *server.Call
	inputs     *bundle.Evidence // nil unless the block has an input
	writer     *bundle.Writer
	runs       []*RunWriter
	redaction  *events.Redaction
	passedOver []File
	damaged    []damagedFile // among those
	sourcesOf  map[*RunWriter][]*source
	sourcesMu  sync.Mutex
	sources    map[string]*source // by path
}

// NewRun starts a run that is read from the given files. It is closed when the importer returns.
func (in *Import) NewRun(from ...File) *RunWriter {
	run := in.writer.NewRun()
	in.runs = append(in.runs, run)
	in.AddSource(run, from...)
	return run
}

// RunsOf returns the runs of the importers in a setting.
func (in *Import) RunsOf(input Input) []*Run {
	if in.inputs == nil {
		return nil
	}
	return in.inputs.RunsOf(input...)
}

// NewRunFrom starts a run that is made from some of those of [Import.RunsOf]. evpipe gives it their gaps, and the
// first one's system and suite unless it is given others.
func (in *Import) NewRunFrom(inputs ...*Run) *RunWriter {
	run := in.NewRun()
	run.DeriveFrom(inputs...)
	return run
}

// ReadFile returns the content of one of a setting's [DataFiles], for an importer that has an input.
func (in *Import) ReadFile(file model.Source) ([]byte, error) {
	if in.inputs == nil {
		return nil, errors.New("only an importer with an input has data files; declare the setting as sdk.Files")
	}
	return in.inputs.DataFile(file)
}

// AddSource records more files that a run is read from.
func (in *Import) AddSource(run *RunWriter, files ...File) {
	if in.sourcesOf == nil {
		in.sourcesOf = map[*RunWriter][]*source{}
	}
	for _, f := range files {
		in.sourcesOf[run] = append(in.sourcesOf[run], in.track(f))
	}
}

// Account tells a preview what each part of a file was read as, and what was left unread.
func (in *Import) Account(file string, fields []model.Field) error {
	if !in.Preview {
		return nil
	}
	for i := range fields {
		fields[i].File = file
	}
	text, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	return in.call.Send(&wire.Reply{Content: &wire.Reply_FieldsJson{FieldsJson: text}})
}

// EachFile calls read on each file in turn. It puts the file's name before any
// error, and frees the memory of the runs that each call started.
func (in *Import) EachFile(files Files, read func(File) error) error {
	for _, f := range files {
		first := len(in.runs)
		if err := cmp.Or(read(f), in.writer.Err(), in.call.Context.Err()); err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
		for _, run := range in.runs[first:] {
			run.Flush()
		}
	}
	return nil
}

var passedOver = model.Define("sources.passed_over", "these files in its folder were not read: {files}", "files")

// damageNotes says which files may have held results. An importer may open a file to look for another, so
// only a source has been answered for.
func (in *Import) damageNotes(isSource map[string]bool) (notes []model.Note) {
	const most = 10
	var cut []string
	for _, f := range in.damaged {
		switch {
		case isSource[f.Path]:
		case errors.Is(f.problem, server.ErrCutOff):
			cut = append(cut, f.Name)
		case len(notes) < most:
			notes = append(notes, server.Damaged.With(f.Name, f.problem))
		}
	}
	if len(cut) > 0 {
		notes = append(notes, server.CutOff.With(model.List(cut)))
	}
	return notes
}

func namesOf(files []File) (names []string) {
	for _, f := range files {
		names = append(names, f.Name)
	}
	return names
}

func (in *Import) close() error {
	isSource := map[string]bool{}
	for _, sources := range in.sourcesOf {
		for _, s := range sources {
			isSource[s.file.Path] = true
		}
	}
	unread := namesOf(slices.DeleteFunc(in.passedOver, func(f File) bool { return in.sources[f.Path] != nil }))
	damage := in.damageNotes(isSource)
	for _, run := range in.runs {
		for _, s := range in.sourcesOf[run] {
			sum, err := s.sum()
			if err != nil {
				return fmt.Errorf("%s: %w", s.file.Name, err)
			}
			run.Sources = append(run.Sources, model.Source{Path: s.file.Name, SHA256: sum})
		}
		slices.SortFunc(run.Sources, func(a, b model.Source) int { return cmp.Compare(a.Path, b.Path) })
		run.Sources = slices.Compact(run.Sources)
		if len(unread) > 0 {
			run.AddNote(passedOver.With(model.List(unread)))
		}
		for _, note := range damage {
			run.MarkIncomplete(note)
		}
		run.Close()
	}
	err := in.writer.Close()
	if err != nil && len(in.sources) > 0 {
		var names []string
		for _, s := range in.sources {
			names = append(names, s.file.Name)
		}
		slices.Sort(names)
		return fmt.Errorf("%s: %w", model.List(names), err)
	}
	return err
}
