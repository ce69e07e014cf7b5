// Package verifying joins package verify to the plugins, the pipeline, the source files and the page.
package verifying

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/export/graph"
	"github.com/evpipe/evpipe/core/export/page"
	"github.com/evpipe/evpipe/core/internal/importing"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/internal/store"
	"github.com/evpipe/evpipe/core/keys"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/outcome"
	"github.com/evpipe/evpipe/core/verify"
)

// Verify checks that a bundle is whole, that each pin holds, and that its
// decisions follow from its evidence, by making them again.
func Verify(ctx context.Context, config *session.Config, options api.VerifyOptions) (*outcome.Result, error) {
	s, err := config.Open(ctx, options.Pipeline)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if result, err := verifyRecord(s, options); !errors.Is(err, graph.ErrNotRecord) {
		return result, err
	}
	b, result, err := Open(s, options)
	if b != nil {
		b.Close()
	}
	return result, err
}

// Open returns the open bundle only if it is verified.
func Open(s *session.Session, options api.VerifyOptions) (*bundle.Bundle, *outcome.Result, error) {
	v := &verifier{Session: s, options: options}
	if err := v.prepare(); err != nil {
		return nil, nil, err
	}
	path := store.Of(".").Resolve(options.Bundle)
	b, err := bundle.Open(path)
	switch {
	case err == nil:
	case IsRecord(path):
		return nil, (&outcome.Result{Bundle: path}).Refuse(outcome.Failed, "it is "+RecordRefusal), nil
	case !bundle.IsInvalid(err) && path == store.Latest && store.Of(".").Unsettled():
		return nil, nil, store.Of(".").WhyNoLatest()
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil, fmt.Errorf("there is no bundle %s; `evpipe run --out FILE` writes one", options.Bundle)
	default:
		result, err := verify.Refuse(s.Ctx, &outcome.Result{Bundle: path}, err)
		return nil, result, err
	}
	v.bundle, v.replay = b, v.optionsFor(b)
	result, err := verify.Bundle(s.Ctx, b, v.replay)
	if err == nil {
		if result.Bundle = path; result.Verification == outcome.Verified {
			return b, result, nil
		}
	}
	b.Close()
	return nil, result, err
}

// A verifier is one verification in progress.
type verifier struct {
	*session.Session
	options api.VerifyOptions
	key     ed25519.PublicKey // nil without the key pin
	plan    *pipeline.Plan    // nil without the pipeline pin
	bundle  *bundle.Bundle
	replay  verify.Options
}

// prepare reads the pins, so that a fault in one is never blamed on the bundle.
func (v *verifier) prepare() (err error) {
	if v.options.Key != "" {
		if v.key, err = keys.ReadPublic(v.options.Key); err != nil {
			return err
		}
	}
	if v.Project != nil {
		v.plan, err = v.Plan(v.Project, session.Scope{Wants: session.AffectsVerdict, PolicyOnly: !v.options.Sources, Stored: true})
	}
	return err
}

// optionsFor gives package verify the plugins, and the checks that need more than the bundle.
func (v *verifier) optionsFor(b *bundle.Bundle) verify.Options {
	options := verify.Options{
		Name: v.options.Bundle, Key: v.key, KeyFile: v.options.Key, CheckPage: checkPage,
		Checkers: &plugins{v.Session, v.plan, b.Policy.Checkers, model.ByBlock(b.Judgment.Checked())},
		Derivers: importing.Derivers{Session: v.Session, Plan: v.plan}, OnAudit: v.TrackAudit,
	}
	if v.plan != nil {
		options.Policy, options.PipelineFile = &v.plan.Policy, v.plan.Path
	}
	if v.options.Sources {
		options.CheckSources = func(*bundle.Bundle) ([]string, error) { return v.checkSources() }
	}
	return options
}

func checkPage(b *bundle.Bundle) (unchecked string, err error) {
	err = page.Check(b)
	if other, ok := errors.AsType[*page.OtherVersionError](err); ok {
		return other.Error(), nil
	}
	return "", err
}
