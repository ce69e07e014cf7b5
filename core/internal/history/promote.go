package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/exporting"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/internal/store"
	"github.com/evpipe/evpipe/core/internal/verifying"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/outcome"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// Promote is engine.Promote.
func Promote(ctx context.Context, config *session.Config, options api.PromoteOptions) (*api.Promotion, error) {
	if len(options.Names) == 0 {
		return nil, errors.New("give the baseline a name, as in --as main")
	}
	for _, name := range options.Names {
		if err := store.CheckName(name); err != nil {
			return nil, err
		}
	}
	project := store.Of(options.Project)
	path := project.Resolve(cmp.Or(options.Bundle, store.Latest))
	if path == store.Latest && !fileio.IsRegular(path) {
		return nil, project.WhyNoLatest()
	} else if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("%s is not a file, a stored run or a named baseline; `evpipe log` lists those", path)
	}
	s, err := config.OpenProject(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	// It is verified as the importer will verify it, so that a baseline which is accepted here can be used.
	b, result, err := verifying.Open(s, api.VerifyOptions{Bundle: path, Key: options.Key})
	if err != nil {
		return nil, err
	} else if b == nil && result.Verification == outcome.Incomplete {
		return nil, &outcome.UnsoundError{Bundle: fileio.ShortPath(path), Problem: "it has decisions that cannot be replayed here " +
			"(`evpipe verify` names them); sign it, give --key NAME.pub, and set the same key on the importer"}
	} else if b == nil {
		return nil, &outcome.UnsoundError{Bundle: fileio.ShortPath(path), Problem: strings.Join(result.Problems, "; ")}
	}
	defer b.Close()
	if err := checkHasEvidence(b); err != nil {
		return nil, fmt.Errorf("%s cannot be a baseline: %w", fileio.ShortPath(path), err)
	}
	p := &api.Promotion{Bundle: fileio.ShortPath(path), BundleDigest: b.Digest(), Verdict: result.Judgment.Verdict}
	var staged []session.StagedFile
	for _, name := range slices.Compact(slices.Sorted(slices.Values(options.Names))) {
		named := api.Promoted{Name: name, File: fileio.ShortPath(project.Baseline(name))}
		// Git may hold the file, so a damaged one is replaced like any other. Another kind of file is not.
		_, absent := os.Lstat(named.File)
		if was, err := readStored(named.File); err == nil {
			named.Replaced = was.BundleDigest
		} else if err := exporting.CheckBundleOutput(named.File); err != nil && fileio.CheckPointer(named.File) == nil {
			return nil, fmt.Errorf("%s %w; remove it, or choose another name", named.File, err)
		}
		if !options.Force && named.Replaced != b.Digest() {
			if err := checkHeld(b, result.Judgment, name, absent != nil); err != nil {
				return nil, fmt.Errorf("%s %w", p.Bundle, err)
			}
		}
		file, err := StageBaseline(s, project, name, b)
		if err != nil {
			return nil, err
		}
		p.Names, staged = append(p.Names, named), append(staged, file)
	}
	return p, CommitBaselines(project, staged...)
}

// StageBaseline writes a bundle that is to be a named baseline, as small as it can be, since git will keep it.
// Of a page it takes the bundle alone.
func StageBaseline(s *session.Session, project store.Store, name string, b *bundle.Bundle) (session.StagedFile, error) {
	return s.Stage(project.Baseline(name), func(out io.Writer) error {
		if !b.IsCompressed() {
			return b.WriteCompressed(out)
		}
		_, err := io.Copy(out, io.NewSectionReader(b.Zip(), 0, b.Zip().Size()))
		return err
	})
}

// CommitBaselines moves staged baselines into place, ready to be added to git.
func CommitBaselines(project store.Store, staged ...session.StagedFile) error {
	err := project.PrepareBaselines()
	for i := 0; i < len(staged) && err == nil; i++ {
		err = staged[i].Commit()
	}
	return err
}

// checkHasEvidence refuses a bundle that no importer could take a run from.
func checkHasEvidence(b *bundle.Bundle) error {
	runs := ownRuns(b)
	if slices.ContainsFunc(runs, func(run *bundle.Run) bool { return run.HasEvidence() }) {
		return nil
	}
	if len(runs) > 0 && runs[0].Error != nil {
		return fmt.Errorf("its importer %s broke (%s); mend that and run again", runs[0].Importer, runs[0].Error)
	}
	return errors.New("it holds no scores or traces of its own")
}

// ownRuns returns a bundle's runs, less those that they were measured against.
func ownRuns(b *bundle.Bundle) []*bundle.Run {
	own := b.Policy.OwnImporters()
	return slices.DeleteFunc(slices.Clone(b.Runs), func(run *bundle.Run) bool { return !slices.Contains(own, run.Importer) })
}

// checkHeld refuses a run that did not hold. One that lacked only a baseline may start a name, and may replace none.
func checkHeld(b *bundle.Bundle, j *model.Judgment, name string, isNew bool) error {
	if j.Verdict == model.Holds {
		return nil
	}
	runs := map[string]*bundle.Run{}
	for _, run := range b.Runs {
		runs[run.ID] = run
	}
	awaited := func(id string) bool { return runs[id] != nil && runs[id].AwaitsPromotion() }
	partial := func(id string) bool { return runs[id] == nil || !runs[id].Complete() && !awaited(id) }
	const advice = "If you accept it as the level to keep, give --force"
	for _, d := range j.WorstFirst() {
		if d.Blocks() && (d.State != model.Insufficient || !slices.ContainsFunc(d.Reads(), awaited) || slices.ContainsFunc(d.Reads(), partial)) {
			return fmt.Errorf("did not hold: it is %s, and %s did not pass. %s", j.Verdict, d.ID, advice)
		}
	}
	switch {
	case j.Verdict != model.Pending:
		return fmt.Errorf("did not hold, as nothing was asserted of it. %s", advice)
	case !isNew:
		return fmt.Errorf("is PENDING for lack of a baseline, so it may not replace %s; run the pipeline again, and promote that run. %s", name, advice)
	}
	return nil
}
