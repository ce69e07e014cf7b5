// Package engine runs, verifies and exports pipelines. Each of evpipe's
// commands is one call on an Engine:
//
//	e := engine.Engine{Binary: "evpipe"}
//	result, err := e.Run(ctx, engine.RunOptions{Pipeline: engine.Source{Path: "pipeline.hcl"}})
//
// An error means that the command could not run. A verdict of FAILED, or a
// bundle that does not verify, is a Result.
//
// Most types here are aliases, so that a program needs only this import. For their fields, see
// `go doc -all ./core/outcome` (Result and the exit codes) and `go doc -all ./core/engine/api` (all others).
package engine

import (
	"context"
	"time"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/export/graph"
	"github.com/evpipe/evpipe/core/internal/explore"
	"github.com/evpipe/evpipe/core/internal/exporting"
	"github.com/evpipe/evpipe/core/internal/history"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/proofs"
	"github.com/evpipe/evpipe/core/internal/ruletest"
	"github.com/evpipe/evpipe/core/internal/runner"
	"github.com/evpipe/evpipe/core/internal/scaffold"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/internal/signing"
	"github.com/evpipe/evpipe/core/internal/site"
	"github.com/evpipe/evpipe/core/internal/verifying"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/outcome"
)

// DefaultPipeline is the file that a Source with no Path means.
const DefaultPipeline = pipeline.DefaultFile

// An Engine holds what all commands share. It is safe for concurrent use.
type Engine struct {
	// Binary is the program that serves the built-in plugins: evpipe, or any
	// program that calls ServeIfChild. The default is the running one.
	Binary string
	// Builtin is for package sdktest, which sets it to serve plugins in the test's own process. Leave it nil.
	Builtin any
	// Timeout is how long a plugin may go without progress, unless its block says otherwise.
	Timeout time.Duration
	// Observer, if set, hears of work as it goes on.
	Observer Observer
}

func (e *Engine) config() *session.Config {
	builtin, _ := e.Builtin.(*host.Program)
	return &session.Config{Binary: e.Binary, Builtin: builtin, Timeout: e.Timeout, Observer: e.Observer}
}

// RunOptions are the arguments of Run.
type RunOptions struct {
	Pipeline Source
	// Out, if set, gets a copy of the bundle. The store does too, unless neither the project
	// nor the user's cache can be written.
	Out string
	// SignKey, if set, is the file of the private key to sign with.
	SignKey string
	// NoExport runs no exporter. Earlier exports are still removed, as they are not of this run.
	NoExport bool
	// Markdown asks for the result's comment for a pull request.
	Markdown bool
	GateOptions
}

// Withdraw removes what an earlier run with these options left, as far as that can be told from what the pipeline
// reads. Run calls it when it cannot start. It is for a caller that finds a fault before it calls Run.
func (o RunOptions) Withdraw() error { return runner.Options(o).Withdraw() }

// Run imports, checks, seals, verifies and exports. If only the exports fail,
// it returns both the result and the error.
func (e *Engine) Run(ctx context.Context, options RunOptions) (*Result, error) {
	return runner.Run(ctx, e.config(), runner.Options(options))
}

// Verify checks that a bundle is whole, that each pin holds, and that its
// decisions follow from its evidence, by making them again.
func (e *Engine) Verify(ctx context.Context, options VerifyOptions) (*Result, error) {
	return proofs.AsBundle(ctx, e.config(), options, false, func(options VerifyOptions) (*Result, error) {
		return verifying.Verify(ctx, e.config(), options)
	})
}

// Export verifies a bundle and, only if that succeeds, exports it.
func (e *Engine) Export(ctx context.Context, options ExportOptions) (*Result, error) {
	return proofs.AsBundle(ctx, e.config(), options.VerifyOptions, options.SignKey != "", func(verify VerifyOptions) (*Result, error) {
		options.VerifyOptions = verify
		return exporting.Export(ctx, e.config(), options)
	})
}

// Sign verifies a bundle and, only if that succeeds, adds a signature to it.
func (e *Engine) Sign(ctx context.Context, options SignOptions) (*Result, error) {
	return signing.Sign(ctx, e.config(), options)
}

// Signoff approves the pipeline's policy, or a decision in a bundle that verifies
// against it, and puts the sign-off where the next run finds it.
func (e *Engine) Signoff(ctx context.Context, options SignoffOptions) (*SignedOff, error) {
	return signing.Signoff(ctx, e.config(), options)
}

// Test runs a pipeline's test blocks: each has one checker decide inline
// evidence. It runs no importer or exporter, and writes no bundle.
func (e *Engine) Test(ctx context.Context, source Source) (*TestReport, error) {
	return ruletest.Run(ctx, e.config(), source)
}

// Show describes the runs in result files and bundles, and writes nothing.
// A bundle is audited first; one that is unsound gives an *UnsoundError.
func (e *Engine) Show(ctx context.Context, options ShowOptions) (*Overview, error) {
	return explore.Show(ctx, e.config(), options)
}

// Diff compares two sets of results case by case, and writes nothing. A bundle
// is verified first; one that does not verify gives an *UnsoundError.
func (e *Engine) Diff(ctx context.Context, options DiffOptions) (*Comparison, error) {
	return explore.Diff(ctx, e.config(), options)
}

// Rank orders any number of systems on the same cases, and writes nothing. Bundles are verified first, as by Diff.
func (e *Engine) Rank(ctx context.Context, options RankOptions) (*Ranking, error) {
	return explore.Rank(ctx, e.config(), options)
}

// Plan estimates the smallest drop that the suite of a real run can detect, and what more cases or rounds would buy.
func (e *Engine) Plan(ctx context.Context, options PlanOptions) (*Plan, error) {
	return explore.Plan(ctx, e.config(), options)
}

// Log lists the runs that are stored in a project's folder, with each metric's level and its drift from the anchor.
// It verifies none of them.
func (e *Engine) Log(ctx context.Context, project string) (*History, error) {
	return history.Log(ctx, e.config(), project)
}

// Promote verifies a bundle and makes it a named baseline. It refuses a run that did not hold, but for a first one
// that lacked only a baseline. A bundle that does not verify gives an *UnsoundError.
func (e *Engine) Promote(ctx context.Context, options PromoteOptions) (*Promotion, error) {
	return history.Promote(ctx, e.config(), options)
}

// What Prune keeps by default: so many of the newest bundles, and all of the last so many days.
const (
	DefaultPruneKeep = history.DefaultKeep
	DefaultPruneDays = history.DefaultDays
)

// Prune removes old bundles from a project's store. It spares named baselines, and what sign-offs and kept runs need.
func (e *Engine) Prune(ctx context.Context, options PruneOptions) (*Pruned, error) {
	return history.Prune(ctx, options)
}

// Site verifies a project's stored runs and named baselines, and writes static pages across them.
func (e *Engine) Site(ctx context.Context, options SiteOptions) (*Site, error) {
	return site.Write(ctx, e.config(), options)
}

// Graph draws the evidence graph. It decides nothing, and reads no bundle's evidence.
func (e *Engine) Graph(ctx context.Context, options GraphOptions) (*graph.Graph, error) {
	return history.Graph(ctx, e.config(), options)
}

// Init writes a short pipeline for some result files. It never replaces a
// file, and takes no threshold from the scores.
func (e *Engine) Init(ctx context.Context, options InitOptions) (*Scaffold, error) {
	return scaffold.Init(ctx, e.config(), options)
}

// InitGate writes a gate for a stack, and workflows for a CI service, into the
// working folder. If a file is in the way it writes nothing.
func InitGate(options InitGateOptions) (*GateScaffold, error) { return scaffold.InitGate(options) }

// Stacks lists the stacks that InitGate can write a gate for.
func Stacks() []string { return scaffold.Stacks() }

// Services lists the CI services that InitGate can write workflows for.
func Services() []string { return scaffold.Services() }

// WriteRecorder writes the recorder for a language, and pins it in the pipeline. The path starts
// at the pipeline's folder; with "" it is the usual one for the language.
func WriteRecorder(source Source, language, path string) (*WrittenRecorder, error) {
	return scaffold.WriteRecorder(source, language, path)
}

// CheckRecorders compares each recorder that a pipeline pins with its pin.
func CheckRecorders(source Source) ([]RecorderState, error) { return scaffold.CheckRecorders(source) }

// SyncRecorders replaces each recorder that a pipeline pins with this evpipe's version, and updates its pin.
func SyncRecorders(source Source) ([]RecorderState, error) { return scaffold.SyncRecorders(source) }

// ResultOf describes a bundle that has been verified. A plugin calls outcome.Of, which links less.
func ResultOf(b *bundle.Bundle, pins model.Pins) *Result { return outcome.Of(b, pins) }
