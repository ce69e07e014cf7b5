// Package bundle imports the runs of verified bundles, and merges those that are shards of one run.
package bundle

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/ingest/shards"
	"github.com/evpipe/evpipe/core/keys"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/x/suggest"
)

//go:embed doc.md
var doc string

type settings struct {
	Path   sdk.Files  `json:"path" verified:"true" doc:"The bundles: a file, folder, glob or list. Set this or name."`
	Name   string     `json:"name" doc:"The name that evpipe promote gave a baseline. It is read from baselines/NAME.evp."`
	Key    sdk.Signer `json:"key" doc:"A public key that must have signed each bundle. The policy pins its fingerprint."`
	From   []string   `json:"from" doc:"The importers whose runs are wanted, as TYPE.NAME or NAME. The default is every importer except named baselines. With name, the default is the importers that your rules compare with this one."`
	Shards *int       `json:"shards" doc:"How many bundles there must be."`
	Merge  bool       `json:"merge" default:"true" doc:"Whether runs of one system and suite in different bundles become one."`

	MixedVersions bool `json:"allow_mixed_versions" doc:"Whether shards may give different versions of the system, suite, graph, evaluators or patterns. If so, the run has a note and stays complete."`
}

func (s *settings) Validate() error {
	if s.Shards != nil && *s.Shards < 1 {
		return sdk.BadSetting("shards", "must be 1 or more")
	}
	return nil
}

// Plugin is the bundle importer.
var Plugin = sdk.Importer[settings]{
	About: sdk.About{
		Name:    "bundle",
		Summary: "Runs from verified bundles: a baseline, or the shards of a CI matrix",
		Doc:     doc,
		Example: `importer "bundle" "candidate" {
  path   = "shards/*.evp"
  shards = 4
}

importer "bundle" "main" {
  name = "main"
}

importer "bundle" "baseline" {
  path = "releases/v1.4.evp"
  from = "inspect.candidate"
  key  = "ci.pub"
}`,
	},
	Recognise: func(path string, head []byte) sdk.Match {
		if strings.HasPrefix(string(head[:min(len(head), 2)]), "PK") && bundle.Is(path) {
			return sdk.Yes
		}
		return sdk.No
	},
	Extensions: []string{".evp"},
	Import:     importBundles,
}

var unsigned = sdk.Define("bundle.no_key", "who made {bundles}: no signature was checked; to demand one, set key", "bundles")

// A shard is one run of one bundle.
type shard struct {
	shards.Shard
	file sdk.File
}

func importBundles(_ context.Context, in *sdk.Import, s settings) error {
	if len(s.Path) == 0 && s.Name == "" {
		return errors.New("it needs path or name")
	} else if len(s.Path) == 0 {
		run := in.NewRun()
		run.MarkIncomplete(model.NoBaselineYet.With(s.Name))
		run.Flush()
		return nil
	}
	if s.Shards != nil && len(s.Path) > *s.Shards {
		return fmt.Errorf("path matches %d bundles, and shards says %d: %s. Remove any that an earlier job left",
			len(s.Path), *s.Shards, model.List(names(s.Path)))
	}
	var bundles [][]shard
	holders := map[string]string{} // by the evidence's digest
	for _, f := range s.Path {
		b, err := in.OpenBundle(f)
		if err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
		defer b.Close()
		if duplicate := holders[b.EvidenceDigest()]; duplicate != "" && (s.Merge || s.Shards != nil) {
			return fmt.Errorf("%s holds the same evidence as %s, so one shard is there twice; remove one, or for reruns set merge = false and no shards", f.Name, duplicate)
		}
		holders[b.EvidenceDigest()] = f.Name
		shards, err := s.pick(b, f)
		if err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
		bundles = append(bundles, shards)
	}
	for _, group := range s.group(bundles) {
		files, parts := make([]sdk.File, len(group)), make([]shards.Shard, len(group))
		for i, shard := range group {
			files[i], parts[i] = shard.file, shard.Shard
		}
		run := in.NewRun(files...)
		err := shards.Merge(run, parts, s.MixedVersions)
		if _, ok := errors.AsType[*shards.OverlapError](err); ok {
			return fmt.Errorf("%w; if these are reruns or separate runs, set merge = false", err)
		} else if err != nil {
			return err
		}
		if s.demandAllShards(run, len(group)); s.Key == "" {
			run.AddNote(unsigned.With(model.List(names(files))))
		}
		run.Flush()
	}
	return nil
}

func names(files []sdk.File) (all []string) {
	for _, f := range files {
		all = append(all, f.Name)
	}
	return all
}

// pick returns the runs that are wanted of a bundle.
func (s *settings) pick(b *bundle.Bundle, f sdk.File) (picked []shard, err error) {
	signers := keys.Fingerprints(b.Signers)
	if s.Key != "" && !slices.Contains(signers, string(s.Key)) {
		return nil, fmt.Errorf("is not signed by the key %s", s.Key)
	}
	wanted, err := s.wanted(b.Policy)
	if err != nil {
		return nil, err
	}
	runs := b.Runs
	if len(s.From) == 0 {
		runs = b.JoinDerived()
	}
	for _, run := range runs {
		switch {
		case !slices.Contains(wanted, run.Importer):
		case run.Error != nil:
			return nil, fmt.Errorf("its importer %s broke, so it has no evidence to give: %s", run.Importer, run.Error)
		default:
			if b.Context.Untrusted != "" {
				run.Notes = append(run.Notes, model.UntrustedEvidence.With())
			}
			picked = append(picked, shard{shards.Shard{Run: run, Name: f.Name}, f})
		}
	}
	if len(picked) == 0 {
		return nil, fmt.Errorf("holds no run")
	}
	return picked, nil
}

// wanted returns the importers whose runs are taken. The named baselines within a bundle are not passed on, unless
// path and from ask for one.
func (s *settings) wanted(policy *model.Policy) (wanted []string, err error) {
	if s.Name != "" && len(s.From) == 0 {
		return policy.OwnImporters(), nil
	}
	var importers []string
	byName := map[string][]string{}
	for _, block := range policy.Importers {
		if block.BaselineName() == "" || s.Name == "" && len(s.From) > 0 {
			importers, byName[block.Name] = append(importers, block.Address()), append(byName[block.Name], block.Address())
		}
	}
	if len(s.From) == 0 {
		return importers, nil
	}
	for _, name := range s.From {
		_, label, _ := strings.Cut(name, ".")
		switch {
		case slices.Contains(importers, name):
			wanted = append(wanted, name)
		case byName[name] != nil:
			wanted = append(wanted, byName[name]...)
		case s.Name == "":
			return nil, fmt.Errorf("has no importer %q, only %s.%s", name, model.List(importers), suggest.Hint(name, importers))
		case len(byName[label]) == 1: // the results have moved to another format
			wanted = append(wanted, byName[label]...)
		default:
			return nil, fmt.Errorf(`has no importer %q, only %s; if it was renamed, set from = "OLD_NAME" on this importer until the next promotion`, name, model.List(importers))
		}
	}
	return wanted, nil
}

// group gathers the shards of each run, in order of first appearance.
func (s *settings) group(bundles [][]shard) (groups [][]shard) {
	type identity struct {
		importer, system, suite string
		duplicate               int // tells apart runs of one bundle that are otherwise alike
	}
	index := map[identity]int{}
	for _, shards := range bundles {
		// Shards' pipelines may name their one importer differently.
		mixed := slices.ContainsFunc(shards, func(other shard) bool { return other.Importer != shards[0].Importer })
		duplicates := map[identity]int{}
		for _, shard := range shards {
			id := identity{system: shard.System.Name, suite: shard.Suite.Name}
			if mixed {
				id.importer = shard.Importer
			}
			duplicates[id]++
			id.duplicate = duplicates[id]
			if _, seen := index[id]; !seen || !s.Merge {
				index[id], groups = len(groups), append(groups, nil)
			}
			groups[index[id]] = append(groups[index[id]], shard)
		}
	}
	return groups
}

// demandAllShards marks a run incomplete unless something says that none of it is lost.
func (s *settings) demandAllShards(run *sdk.RunWriter, found int) {
	bundles := len(s.Path)
	if !s.Merge {
		found = bundles
	}
	allListed := !slices.ContainsFunc(s.Path, func(f sdk.File) bool { return !f.Listed })
	switch wanted := *cmp.Or(s.Shards, &bundles); {
	case found < wanted:
		run.MarkIncomplete(shards.Few.With(found, wanted))
	case s.Shards == nil && s.Merge && !allListed: // also for one bundle, which may be all that is left of several
		run.MarkIncomplete(model.Uncounted.With(model.Count(found, "part")))
	}
}
