// Package verify checks that a bundle is whole, that its pins hold, and that its decisions follow from its
// evidence, by making them again. It opens no path and starts no process. The checkers, and whatever needs
// more than the bundle, are given to it: by evpipe, which has them all, or by evpipe-verify, which has few.
package verify

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/internal/scratch"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/outcome"
)

// Options say what to replay a bundle with, and what to hold it against.
type Options struct {
	// Name is what the user called the bundle, for messages.
	Name     string
	Checkers Checkers
	// Derivers make derived runs again. Without them, a bundle that has one is not verified.
	Derivers Derivers

	// Key, if set, must have signed. Its signer's word is then taken for a decision that cannot be replayed.
	Key     ed25519.PublicKey
	KeyFile string // for messages
	// Policy, if set, must be the bundle's. It is the user's own, so Checkers is then called for project checkers too.
	Policy       *model.Policy
	PipelineFile string // for messages

	// CheckPage holds the text of a page to the bundle in it, or says why it could not. Without it, no text is checked.
	CheckPage func(*bundle.Bundle) (unchecked string, err error)
	// CheckSources, if set, holds the evidence to its source files, and returns the importers that it could not check.
	CheckSources func(*bundle.Bundle) (unchecked []string, err error)
	// OnAudit, if set, is called when the pass over all the evidence starts, and done when it ends.
	OnAudit func() (done func())
}

// A Refusal is a reason why a bundle is not verified.
type Refusal struct {
	Verification outcome.Verification
	Problems     []string
}

func (r *Refusal) Error() string { return strings.Join(r.Problems, "; ") }

// Failed returns the refusal of a bundle that is wrong.
func Failed(format string, args ...any) error {
	return &Refusal{outcome.Failed, []string{fmt.Sprintf(format, args...)}}
}

// Verify verifies the bytes of a bundle, or of a page that carries one. A bundle that does not verify is
// a result; an error means that it could not be checked.
func Verify(ctx context.Context, r io.ReaderAt, size int64, options Options) (*outcome.Result, error) {
	b, err := bundle.Read(r, size)
	if err != nil {
		return Refuse(ctx, &outcome.Result{Bundle: options.Name}, err)
	}
	return Bundle(ctx, b, options)
}

// Bundle is [Verify] for a bundle that is open.
func Bundle(ctx context.Context, b *bundle.Bundle, options Options) (*outcome.Result, error) {
	v := &verifier{Options: options, bundle: b}
	if err := v.check(ctx); err != nil {
		result := &outcome.Result{Bundle: options.Name}
		result.Identify(b)
		return Refuse(ctx, result, err)
	}
	result := outcome.Of(b, v.pins)
	result.Bundle = options.Name
	v.describePage(result)
	return result, nil
}

// Refuse puts an error into the result if the bundle is at fault, and else returns it.
func Refuse(ctx context.Context, result *outcome.Result, err error) (*outcome.Result, error) {
	switch refused, isRefusal := errors.AsType[*Refusal](err); {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case scratch.IsError(err.Error()): // the fault is this machine's, not the bundle's
		return nil, fmt.Errorf("%s could not be checked: %w", result.Bundle, err)
	case isRefusal:
		return result.Refuse(refused.Verification, refused.Problems...), nil
	case bundle.IsInvalid(err):
		return result.Refuse(outcome.Failed, err.Error()), nil
	}
	return nil, err
}

// A verifier is one verification in progress.
type verifier struct {
	Options
	bundle *bundle.Bundle
	pins   model.Pins // those that have held so far
	// pageUnchecked says why the text of a page was not checked.
	pageUnchecked string
}

func (v *verifier) check(ctx context.Context) error {
	if err := v.checkKey(); err != nil {
		return err
	}
	if err := v.checkPolicy(); err != nil {
		return err
	}
	var auditErr error
	var auditing sync.WaitGroup
	auditing.Go(func() {
		if v.OnAudit != nil {
			defer v.OnAudit()()
		}
		_, auditErr = v.bundle.Audit(ctx)
	})
	var vouched []string
	var deriveErr error
	auditing.Go(func() { vouched, deriveErr = v.deriveAgain(ctx) })
	replayErr := v.replay(ctx)
	if auditing.Wait(); auditErr != nil {
		return auditErr
	}
	v.pins.Vouched = append(v.pins.Vouched, vouched...)
	// A bundle that is only incomplete so far can still fail on its page or its sources.
	for _, err := range []error{deriveErr, replayErr} {
		if refused, ok := errors.AsType[*Refusal](err); err != nil && (!ok || refused.Verification == outcome.Failed) {
			return err
		}
	}
	if err := v.checkPage(); err != nil {
		return err
	}
	return cmp.Or(v.checkSources(), deriveErr, replayErr)
}
