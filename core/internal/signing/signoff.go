package signing

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/internal/store"
	"github.com/evpipe/evpipe/core/internal/verifying"
	"github.com/evpipe/evpipe/core/keys"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/outcome"
	"github.com/evpipe/evpipe/core/x/fileio"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// Signoff approves the pipeline's policy, or a decision in a bundle that verifies
// against it, and puts the sign-off where the next run finds it.
func Signoff(ctx context.Context, config *session.Config, options api.SignoffOptions) (*api.SignedOff, error) {
	key, err := keys.ReadPrivate(options.PrivateKey)
	if err != nil {
		return nil, err
	}
	s, err := config.Open(ctx, &options.Pipeline)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	made := &api.SignedOff{Signoff: model.Signoff{Key: keys.Fingerprint(key.Public().(ed25519.PublicKey))}}
	var policy *model.Policy
	if options.Decision == "" {
		policy, err = statePolicy(s, made)
	} else {
		policy, err = stateDecision(s, made, options)
	}
	if err != nil {
		return nil, err
	}
	if err := checkApprover(made, policy); err != nil {
		return nil, err
	}
	made.Comment = options.Comment
	envelope, err := bundle.SignStatement(made.Statement, key)
	if err != nil {
		return nil, err
	}
	// The name ends in a digest, so that no sign-off replaces another.
	path := filepath.Join(s.Project.SignoffFolder(), made.Approver+"-"+canon.HexSum([]byte(envelope.Payload))[:12]+".json")
	made.File = fileio.ShortPath(path)
	return made, s.Replace(path, func(out io.Writer) error { return json.NewEncoder(out).Encode(envelope) })
}

func statePolicy(s *session.Session, made *api.SignedOff) (*model.Policy, error) {
	plan, err := s.Plan(s.Project, session.Scope{Wants: session.AffectsVerdict, PolicyOnly: true})
	if err != nil {
		return nil, err
	}
	text, err := canon.Marshal(plan.Policy)
	made.Policy = canon.Digest(text)
	return &plan.Policy, err
}

func stateDecision(s *session.Session, made *api.SignedOff, options api.SignoffOptions) (*model.Policy, error) {
	stored := store.Of(s.Project.Dir)
	path := stored.Resolve(cmp.Or(options.Bundle, store.Latest))
	if path == store.Latest && stored.Unsettled() {
		return nil, stored.WhyNoLatest()
	}
	b, result, err := verifying.Open(s, api.VerifyOptions{Bundle: path})
	if err != nil {
		return nil, err
	}
	if b == nil {
		return nil, &outcome.UnsoundError{Bundle: fileio.ShortPath(path), Problem: strings.Join(result.Problems, "; ")}
	}
	defer b.Close()
	var waiting []string
	for i, d := range b.Judgment.Decisions {
		if d.ID == options.Decision {
			made.Approved = &b.Judgment.Decisions[i]
		} else if d.State == model.Review && d.Run != "" {
			waiting = append(waiting, d.ID)
		}
	}
	if made.Approved == nil {
		return nil, fmt.Errorf("%s has no decision %s; in review are [%s].%s", fileio.ShortPath(path), options.Decision, model.List(waiting), suggest.Hint(options.Decision, waiting))
	}
	if made.Approved.Run == "" && made.Approved.State == model.Review {
		return nil, fmt.Errorf("%s waits for a sign-off on the policy; give --policy in its place", options.Decision)
	}
	var awaits bool
	if made.Statement, awaits = b.Judgment.Awaits(made.Approved, b.Policy, b.Descriptions(), b.JudgeInputs("", nil)); !awaits {
		return nil, fmt.Errorf("decision %s (%s) cannot be approved: a sign-off cannot pass a claim, an incomplete run, or a rule that fails, is undecided or has an error", options.Decision, made.Approved.State)
	}
	return b.Policy, nil
}

// checkApprover refuses a sign-off that would not count.
func checkApprover(made *api.SignedOff, policy *model.Policy) error {
	var allowed []string
	what := "the policy"
	if made.Approved != nil {
		what = made.Approved.ID
	}
	for _, a := range policy.Approvals {
		if made.Approved == nil && a.Policy || made.Approved != nil && slices.Contains(a.Checkers, made.Approved.Block) {
			allowed = append(allowed, a.By...)
		}
	}
	switch made.Approver = model.HolderOf(policy.Approvers, made.Key); {
	case len(allowed) == 0:
		return fmt.Errorf("no approval block asks for a sign-off on %s; evpipe's docs/assurance.md shows how to write one", what)
	case !slices.Contains(allowed, made.Approver):
		return fmt.Errorf("the key %s may not approve %s; only the keys of %s may", made.Key, what, model.List(allowed))
	}
	return nil
}
