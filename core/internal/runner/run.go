// Package runner is `evpipe run`: it imports, checks, seals, stores and exports.
package runner

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/export/comment"
	"github.com/evpipe/evpipe/core/internal/exporting"
	"github.com/evpipe/evpipe/core/internal/gitgate"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/importing"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/internal/signing"
	"github.com/evpipe/evpipe/core/internal/store"
	"github.com/evpipe/evpipe/core/internal/verifying"
	"github.com/evpipe/evpipe/core/keys"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/outcome"
	"github.com/evpipe/evpipe/core/verify"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// origins gathers the proof that runs came from bundles which a runner signed. A
// file that cannot be read proves nothing, and its importer has said why.
func origins(plan *pipeline.Plan, evidence *bundle.Evidence) (found []bundle.Origin) {
	for _, block := range plan.Policy.Importers {
		if block.Type != importing.BundleImporter || len(plan.Policy.Runners) == 0 {
			continue
		}
		files, _ := plan.Sources(plan.Block(host.Importer, block.Address()))
		for _, f := range files {
			if source, err := bundle.Open(f.Path); err == nil {
				if origin := source.OriginOf(importing.RunsOf(evidence, block), &plan.Policy); origin != nil {
					found = append(found, *origin)
				}
				source.Close()
			}
		}
	}
	return found
}

// Options has the fields of engine.RunOptions, which describes them.
type Options struct {
	Pipeline api.Source
	Out      string
	SignKey  string
	NoExport bool
	Markdown bool
	api.GateOptions
}

// Run imports, checks, seals, verifies and exports. If only the exports fail,
// it returns both the result and the error.
func Run(ctx context.Context, config *session.Config, options Options) (result *outcome.Result, err error) {
	cleared := false
	defer func() {
		if cleared {
			return
		}
		if stale := options.Withdraw(); stale != nil && !strings.Contains(fmt.Sprint(err), stale.Error()) {
			err = errors.Join(err, stale)
		}
	}()
	s, err := config.Open(ctx, &options.Pipeline)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	p := s.Project
	gate, err := gitgate.New(s, p, options.GateOptions)
	if err != nil {
		return nil, err
	}
	plan, err := s.Plan(p, session.Scope{Tolerant: true, PolicyOnly: options.Evidence != ""})
	if err != nil {
		return nil, err
	}
	gate.SetPlan(plan)
	files, err := options.outputs(plan)
	if err != nil {
		return nil, err
	}
	// Runs take turns to clear and to fill their outputs, so those are always of one run.
	afterClearing := func(fill func() error) error {
		defer session.LockFolders(slices.Concat(files, exporting.ManifestsOf(exporting.JobsOf(plan, exporting.Signer{})), []string{plan.Path})...)()
		if err := exporting.Clear(files, plan); err != nil {
			return err
		}
		return fill()
	}
	if err := afterClearing(func() error { return store.Unsettle(plan.Dir) }); err != nil {
		return nil, err
	}
	cleared = true
	if err := cmp.Or(options.checkSigning(plan), s.CheckFormats(plan, !options.NoExport)); err != nil {
		return nil, err
	}
	var key ed25519.PrivateKey
	if options.SignKey != "" {
		if key, err = keys.ReadPrivate(options.SignKey); err != nil {
			return nil, err
		}
	}

	b, err := seal(s, plan, gate, key)
	if refused, ok := errors.AsType[*verify.Refusal](err); ok {
		return (&outcome.Result{Bundle: options.Evidence}).Refuse(refused.Verification, refused.Problems...), nil
	} else if err != nil {
		return nil, err
	}
	defer b.Close()
	result = outcome.Of(b, gate.Pins())
	result.Changes = gate.Changes()
	if options.Markdown {
		if result.Markdown, err = comment.OfBundle(b, result.Pins, result.Changes...); err != nil {
			return nil, err
		}
	}
	var publish func() error
	if result.Bundle, publish, err = storeBundle(s, b, plan.Dir, options.Out); err != nil {
		return nil, err
	}
	var jobs []*exporting.Job
	if !options.NoExport {
		jobs = exporting.JobsOf(plan, exporting.RunSigner(key))
	}
	exportErr := exporting.Stage(s, jobs, b, result.Pins)
	err = afterClearing(func() error {
		err := publish()
		if err == nil && exportErr == nil {
			result.Exports, exportErr = exporting.Commit(s, jobs, b, result.Pins)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return result, exportErr
}

// checkSigning refuses a run in which an exporter would lack its key after all the work.
func (o Options) checkSigning(plan *pipeline.Plan) error {
	for _, export := range plan.Exports {
		if export.Spec.GetSigns() && o.SignKey == "" && !o.NoExport {
			return fmt.Errorf("exporter.%s signs what it writes; give --sign KEY (`evpipe keygen --out NAME` makes one), or --no-export", export.Address())
		}
	}
	return nil
}

// Seal makes the bundle of a plan that has no gate, in the session's scratch folder. It stores and exports nothing.
func Seal(s *session.Session, plan *pipeline.Plan) (*bundle.Bundle, error) {
	gate, err := gitgate.New(s, plan.Pipeline, api.GateOptions{})
	if err != nil {
		return nil, err
	}
	gate.SetPlan(plan)
	return seal(s, plan, gate, nil)
}

// seal makes the bundle. The checkers decide from the very entries that are
// sealed, which are audited meanwhile, so a replay would only repeat them.
func seal(s *session.Session, plan *pipeline.Plan, gate *gitgate.Gate, key ed25519.PrivateKey) (*bundle.Bundle, error) {
	envelopes, signoffs, err := signing.ReadSignoffs(plan)
	if err != nil {
		return nil, err
	}
	parts, err := gate.Gather()
	defer importing.CloseParts(parts)
	if err != nil {
		return nil, err
	}
	for _, p := range parts {
		p.IsSpare = true
	}
	evidence, checked, err := Decide(s, plan, parts)
	if err != nil {
		return nil, err
	}
	defer evidence.Close()
	if len(plan.Policy.Waivers) > 0 {
		plan.Context.Date = model.Day(time.Now())
	}
	checked = gate.Recheck(checked)
	if err := model.CheckSize(&plan.Policy, evidence.Descriptions(), checked, len(signoffs)); err != nil {
		return nil, fmt.Errorf("%s: %w", plan.Path, err)
	}
	judgment := model.JudgeIn(evidence.JudgeInputs(plan.Context.Date, signoffs), &plan.Policy, evidence.Descriptions(), checked)
	plan.Context.Amend(&plan.Policy, judgment)
	if err := bundle.SealInPlace(evidence, judgment, &plan.Context, envelopes, origins(plan, evidence)); err != nil {
		return nil, fmt.Errorf("cannot write the bundle: %w", err)
	}
	b, err := reopen(evidence.Path())
	if err != nil || key == nil {
		return b, err
	}
	defer b.Close()
	signed, err := s.Stage(filepath.Join(s.Host.Scratch(), "bundle"), func(out io.Writer) error { return b.WriteSigned(out, key) })
	if err != nil {
		return nil, fmt.Errorf("cannot write the bundle: %w", err)
	}
	return reopen(signed.Temp)
}

// Decide checks the parts. An importer whose evidence fails the audit is marked
// as broken, and the rest are decided again without it.
func Decide(s *session.Session, plan *pipeline.Plan, parts []*importing.Part) (*bundle.Evidence, []model.Decision, error) {
	evidence, err := importing.Assemble(s, plan, parts)
	if err != nil {
		return nil, nil, err
	}
	if err := model.CheckSize(&plan.Policy, evidence.Descriptions(), nil, 0); err != nil {
		evidence.Close()
		return nil, nil, fmt.Errorf("%s: %w", plan.Path, err)
	}
	var checked []model.Decision
	var unsound *bundle.Run
	var auditErr error
	var auditing sync.WaitGroup
	auditing.Go(func() { unsound, auditErr = audit(s, evidence, parts) })
	checked, err = verifying.Check(s, evidence, plan.Policy.Checkers, plan)
	auditing.Wait()
	if err == nil && auditErr == nil {
		return evidence, checked, nil
	}
	evidence.Close()
	for _, p := range parts {
		if err == nil && bundle.IsInvalid(auditErr) && p.Failure == nil && p.Block.Address() == unsound.Importer {
			p.Failure = fmt.Errorf("plugin %s wrote invalid evidence: %w", p.Block.Type, auditErr)
			return Decide(s, plan, parts)
		}
	}
	return nil, nil, cmp.Or(err, auditErr)
}

// audit returns the first run that is not what it claims.
func audit(s *session.Session, evidence *bundle.Evidence, parts []*importing.Part) (*bundle.Run, error) {
	defer s.TrackAudit()()
	isTrusted := map[string]bool{}
	for _, p := range parts {
		isTrusted[p.Block.Address()] = p.IsTrusted
	}
	for _, run := range evidence.Runs {
		err := run.AuditDescription()
		if err == nil && !isTrusted[run.Importer] {
			err = run.Audit(s.Ctx)
		}
		if err != nil {
			return run, err
		}
	}
	return nil, nil
}

// reopen opens a bundle that was just written, which checks it.
func reopen(path string) (*bundle.Bundle, error) {
	b, err := bundle.Open(path)
	if err != nil {
		return nil, fmt.Errorf("the bundle would not verify, so it was not kept: %w", err)
	}
	return b, nil
}

// storeBundle copies a bundle into the project's store, and returns the path to tell the user, which is "" if there is
// no place for it. Once publish is called, it is the latest and is at out.
func storeBundle(s *session.Session, b *bundle.Bundle, project, out string) (path string, publish func() error, err error) {
	var steps []func() error
	into, err := store.Create(project)
	if err == nil {
		stored := into.PathFor(b)
		commit := cmp.Or(b.Context.Commit, gitgate.Head(s.Ctx, project))
		path, steps = fileio.ShortPath(stored), append(steps, func() error { return record(s, b, into, commit) })
		err = storeAt(s, b, stored)
	}
	if err != nil && !errors.Is(err, store.ErrReadOnly) {
		return "", nil, fmt.Errorf("cannot keep the bundle in the store: %w", err)
	}
	if out != "" {
		staged, err := s.StageCopy(b.Path(), out)
		if err != nil {
			return "", nil, err
		}
		path, steps = out, slices.Insert(steps, 0, staged.Commit)
	}
	return path, func() (err error) {
		for i := 0; i < len(steps) && err == nil; i++ {
			err = steps[i]()
		}
		return err
	}, nil
}

// storeAt leaves in place a copy of the bundle that `sign latest` has added signatures to.
func storeAt(s *session.Session, b *bundle.Bundle, path string) error {
	staged, err := s.StageLink(b.Path(), path)
	if err != nil {
		return err
	}
	defer session.LockFolders(path)()
	if signed := signing.OpenMoreSigned(path, b); signed != nil {
		return signed.Close()
	}
	return staged.Commit()
}

// record adds a stored bundle to the log. An earlier run may have made the same bundle, which `prune` may have
// removed since storeAt. Prune takes the same lock, and spares what the log has gained.
func record(s *session.Session, b *bundle.Bundle, into store.Store, commit string) error {
	path := into.PathFor(b)
	defer session.LockFolders(path)()
	if !fileio.IsRegular(path) {
		staged, err := s.StageCopy(b.Path(), path)
		if err != nil {
			return err
		}
		if err := staged.Commit(); err != nil {
			return err
		}
	}
	return into.Record(path, commit)
}
