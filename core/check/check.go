// Package check says what a checker is, apart from how it is served. It links no gRPC, so a checker
// that is written on it can also be called in process, as evpipe-verify does. Package sdk has the same
// names, explains settings, and serves plugins.
package check

import (
	"context"
	"os"
	"path/filepath"
	"reflect"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/internal/setting"
	"github.com/evpipe/evpipe/core/model"
)

// The parts of packages model and bundle that most checkers need.
type (
	Run          = bundle.Run
	TraceVisitor = bundle.TraceVisitor
	Trace        = model.Trace
	Event        = model.Event
	Decision     = model.Decision
	Finding      = model.Finding
)

// The states that a checker can decide.
const (
	Pass         = model.Pass
	Fail         = model.Fail
	Insufficient = model.Insufficient
	Error        = model.Error
)

// Define declares a kind of finding or note, as model.Define describes.
func Define(code, template string, args ...string) model.Message {
	return model.Define(code, template, args...)
}

// About is what a plugin says of itself in `plugin list` and `plugin docs`.
type About struct {
	Name    string // the block's type: lower-case letters, digits, - and _
	Summary string // one line, with no final full stop
	Doc     string // Markdown, without a title or a table of settings
	Example string // a block of HCL
}

// A Plugin is a [Checker], or an importer or exporter of package sdk.
type Plugin interface {
	Component() Component
}

// A Component is a plugin without the type of its settings, so that plugins can be kept in one list.
type Component struct {
	Kind string // importer, checker or exporter
	About
	Revision int
	RunsCode bool
	// Settings is the struct that declares them, and Validate checks their JSON.
	Settings reflect.Type
	Validate func(settings []byte) error
	// Check has a checker decide its tasks, and passes each decision to emit. It is nil for the other kinds.
	Check func(ctx context.Context, evidence *bundle.Evidence, tasks []Task, emit func(Decision) error) error
	// Calls is for evpipe's own use: how an importer or exporter is served.
	Calls any
}

// NewComponent describes a plugin whose settings are S.
func NewComponent[S any](kind string, about About) Component {
	return Component{Kind: kind, About: about, Settings: reflect.TypeFor[S](), Validate: func(text []byte) error {
		settings, err := setting.Decode[S](text)
		if validator, ok := any(&settings).(fileValidator); ok && err == nil {
			err = validateFiles(validator)
		}
		return err
	}}
}

// A fileValidator is settings that check the content of their [DataFiles]. That is done only for a pipeline, and never
// for a bundle, whose paths nothing may open.
type fileValidator interface {
	ValidateFiles(read func(model.Source) ([]byte, error)) error
}

// validateFiles reads data files from the pipeline's folder, in which a plugin runs. A file outside it is named by the
// end of its path alone, so its faults show only when the bundle's copy is read.
func validateFiles(settings fileValidator) error {
	isElsewhere := false
	err := settings.ValidateFiles(func(file model.Source) ([]byte, error) {
		content, err := os.ReadFile(filepath.FromSlash(file.Path))
		isElsewhere = isElsewhere || err != nil || canon.HexSum(content) != file.SHA256
		return content, err
	})
	if isElsewhere {
		return nil
	}
	return err
}

type aliveKey struct{}

// OnAlive returns a context on which [Alive] calls report.
func OnAlive(ctx context.Context, report func()) context.Context {
	return context.WithValue(ctx, aliveKey{}, report)
}

// Alive tells evpipe that long work is still going on. A plugin that neither
// reads its input nor calls Alive for a minute is taken to hang.
func Alive(ctx context.Context) {
	if report, ok := ctx.Value(aliveKey{}).(func()); ok {
		report()
	}
}
