package verify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/outcome"
)

// tolerance is how far a replayed figure may be from the stored one. It allows
// for a last digit that processors round differently.
const tolerance = 2e-8

// replay makes each decision again from the evidence and the policy.
func (v *verifier) replay(ctx context.Context) error {
	policy, stored := v.bundle.Policy, model.ByBlock(v.bundle.Judgment.Checked())
	var blocks []model.CheckerBlock
	var unsettled []string
	// An error can only give FAILED, and a crash need not happen twice. An advisory one could hide a fail unseen.
	decided := slices.DeleteFunc(slices.Clone(policy.Checkers), func(block model.CheckerBlock) bool {
		return !block.Advisory && !slices.ContainsFunc(stored[block.Address()], isNoError)
	})
	v.startCheckers(decided)
	for _, block := range decided {
		switch obstacle, err := v.obstacle(block); {
		case err != nil:
			return err
		case obstacle == "":
			blocks = append(blocks, block)
		case v.pins.Key != "":
			v.pins.Vouched = append(v.pins.Vouched, block.Address())
		default:
			unsettled = append(unsettled, fmt.Sprintf("decision %s %s", stored[block.Address()][0].ID, obstacle))
		}
	}
	checked, err := Decide(ctx, v.Checkers, v.bundle.Evidence, blocks, stored)
	if err != nil {
		return err
	}
	if err := model.CheckSize(policy, v.bundle.Descriptions(), checked, 0); err != nil {
		return Failed("on replay, %v", err)
	}
	replayed := model.ByBlock(model.Judge(policy, v.bundle.Descriptions(), checked).Checked())
	var mismatches []string
	for _, block := range blocks {
		was, now := stored[block.Address()], replayed[block.Address()]
		if hidden := behindError(was, now); block.Advisory && hidden != nil {
			unsettled = append(unsettled, fmt.Sprintf("the advisory decision %s is an error, and a replay gives %s; run the pipeline again", hidden.ID, hidden.State))
			continue
		} else if !slices.ContainsFunc(was, isNoError) {
			continue
		}
		problem := compareDecisions(was, now)
		if problem == "" {
			continue
		}
		old, current := RevisionOf(was), RevisionOf(now)
		// The pipeline pins an outside checker, so only a built-in one can have changed.
		if slices.ContainsFunc(now, isOverruled) {
			unsettled = append(unsettled, problem)
		} else if current == 0 || old == current || v.isOutside(block) {
			mismatches = append(mismatches, problem)
		} else {
			unsettled = append(unsettled, fmt.Sprintf(
				"%s. It was made by revision %d of checker %q, and this is revision %d; run `evpipe verify %s` with the release that made it",
				problem, old, block.Type, current, v.Name))
		}
	}
	if len(mismatches) > 0 {
		return &Refusal{outcome.Failed, mismatches}
	}
	if len(unsettled) > 0 {
		return &Refusal{outcome.Incomplete, unsettled}
	}
	return nil
}

// startCheckers starts side by side the checkers that obstacle would start in turn, and leaves their errors to it.
func (v *verifier) startCheckers(blocks []model.CheckerBlock) {
	const most = 8 // a bundle may name any number
	var starting sync.WaitGroup
	started := map[string]bool{}
	for _, block := range blocks {
		if v.Policy == nil && !block.IsProject() && !started[block.Type] && len(started) < most {
			started[block.Type] = true
			starting.Go(func() { _, _ = v.Checkers.Find(block.Type) })
		}
	}
	starting.Wait()
}

// Replays reports whether a block that has these stored decisions is decided again.
func (o *Options) Replays(block model.CheckerBlock, stored []model.Decision) bool {
	if !slices.ContainsFunc(stored, isNoError) {
		return false
	}
	obstacle, err := o.obstacle(block)
	return err == nil && obstacle == ""
}

// obstacle says why a block cannot be replayed here, or returns "". Without a
// pipeline, only a built-in checker that runs no code is ever called.
func (o *Options) obstacle(block model.CheckerBlock) (string, error) {
	if o.Policy != nil {
		return "", nil
	}
	if block.IsProject() {
		return fmt.Sprintf("needs the project checker %q; settle it with `evpipe verify %s --pipeline pipeline.hcl`, or take the signer's word with --key",
			block.Type, o.Name), nil
	}
	checker, err := o.Checkers.Find(block.Type)
	if errors.Is(err, ErrNoChecker) {
		return fmt.Sprintf("needs the checker %q, which this evpipe lacks; run `evpipe verify %s` with a newer release", block.Type, o.Name), nil
	}
	if err == nil && checker.Describe().RunsCode(block.Settings) {
		return "", Failed("checker %s runs code, and the policy pins none", block.Address())
	}
	return "", err
}

// behindError returns the first replayed decision that is no error, where the stored one on its run is.
func behindError(stored, replayed []model.Decision) *model.Decision {
	errored := map[[2]string]bool{}
	for _, d := range stored {
		errored[[2]string{d.Run, d.Slice}] = d.State == model.Error
	}
	for i, d := range replayed {
		if isNoError(d) && (errored[[2]string{d.Run, d.Slice}] || errored[[2]string{d.Run}] || errored[[2]string{}]) {
			return &replayed[i]
		}
	}
	return nil
}

func (v *verifier) isOutside(block model.CheckerBlock) bool {
	checker, err := v.Checkers.Find(block.Type)
	return err == nil && checker.Describe().Outside
}

// isOverruled reports whether a decision is a pass that the guards of an outside checker took back.
func isOverruled(d model.Decision) bool {
	return d.State == model.Insufficient && len(d.Findings) > 0 && strings.HasPrefix(d.Findings[0].Code, "outside.")
}

func isNoError(d model.Decision) bool { return d.State != model.Error }

// RevisionOf returns the latest revision of a checker that made one of the decisions, or 0.
func RevisionOf(decisions []model.Decision) (revision int) {
	for _, d := range decisions {
		revision = max(revision, d.Revision)
	}
	return revision
}

// compareDecisions describes the first way in which a block's stored decisions
// differ from its replayed ones, or returns "".
func compareDecisions(stored, replayed []model.Decision) string {
	if replayed[0].IsBreakdown() {
		return fmt.Sprintf("%s cannot be replayed: %s", replayed[0].ID, replayed[0].Findings[0])
	}
	byID, errored := map[string]model.Decision{}, map[string]bool{}
	for _, d := range stored {
		byID[d.ID] = d
		if d.State == model.Error && d.Slice == "" {
			errored[d.Run] = true // it stands for all of the run's slices
		}
	}
	for _, now := range replayed {
		was, found := byID[now.ID]
		delete(byID, now.ID)
		switch {
		case was.State == model.Error || !found && errored[now.Run]:
		case !found:
			return fmt.Sprintf("decision %s is missing; a replay gives %s", now.ID, now.State)
		case (now.State == model.Error || was.State == model.Pass && now.State != model.Pass) && len(now.Findings) > 0:
			return fmt.Sprintf("decision %s says %s, and a replay gives %s: %.500s", now.ID, was.State, now.State, now.Findings[0])
		case was.State != now.State:
			return fmt.Sprintf("decision %s says %s, and a replay gives %s", now.ID, was.State, now.State)
		case !SameDecision(was, now):
			return fmt.Sprintf("decision %s has other figures, findings or limits than a replay gives", now.ID)
		}
	}
	for _, was := range stored {
		if _, left := byID[was.ID]; left && was.State != model.Error {
			return fmt.Sprintf("decision %s is surplus: a replay makes no such decision", was.ID)
		}
	}
	return ""
}

// SameDecision reports whether a replay gave a decision again, whichever revision made it.
func SameDecision(was, now model.Decision) bool {
	now.Revision = was.Revision
	if len(was.Breaches) == 0 {
		now.Breaches = nil // format 1 has no such list, and its findings say how many they leave out
	}
	if was.Estimate != nil && now.Estimate != nil {
		near := *now.Estimate
		near.Value = snap(near.Value, was.Estimate.Value)
		near.Lower = snap(near.Lower, was.Estimate.Lower)
		near.Upper = snap(near.Upper, was.Estimate.Upper)
		now.Estimate = &near
	}
	if reflect.DeepEqual(was, now) {
		return true
	}
	x, errX := canon.Marshal(was)
	y, errY := canon.Marshal(now)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}

// snap returns to if figure is within the tolerance of it, and else figure.
func snap(figure, to *float64) *float64 {
	if figure != nil && to != nil && math.Abs(*figure-*to) <= tolerance*max(math.Abs(*figure), 1e-3) {
		return to
	}
	return figure
}
