// Package proofs lets verify and export take an Evarness proof in place of a bundle.
package proofs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/compat/evarness"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/adhoc"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/importing"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/runner"
	"github.com/evpipe/evpipe/core/internal/scaffold"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/keys"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/outcome"
	"github.com/evpipe/evpipe/core/x/fileio"
)

const importer = "evarness"

// A Command is one that verifies a bundle.
type Command func(api.VerifyOptions) (*outcome.Result, error)

// AsBundle calls a command with its options as they are, unless they name a proof. That is judged by the pipeline
// that init would write for it, and the command gets the bundle, which is not kept.
func AsBundle(ctx context.Context, config *session.Config, options api.VerifyOptions, signs bool, command Command) (*outcome.Result, error) {
	if !fileio.IsRegular(options.Bundle) || bundle.Is(options.Bundle) {
		return command(options)
	}
	s, err := config.OpenProject(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	path, err := filepath.Abs(options.Bundle)
	if err != nil {
		return nil, err
	}
	// If no importer can be asked, the command says what it makes of the file.
	matches, _ := importing.Recognise(s, []pipeline.File{{Name: options.Bundle, Path: path, Named: true}})
	switch match := matches[path]; {
	case match.GetImporter() != importer || !match.GetSure():
		return command(options)
	case options.Pipeline != nil || options.Sources || signs:
		return nil, fmt.Errorf("%s is an Evarness proof, and --pipeline, --sources and --sign are for bundles; `evpipe init %[1]s` and `evpipe run --out FILE` make one of it", options.Bundle)
	}
	p := &proof{Session: s, name: options.Bundle, path: path, settings: map[string]string{}}
	if err := p.demand(options.Key); err != nil {
		return nil, err
	}
	return p.judge(command)
}

// A proof is one that is being judged.
type proof struct {
	*session.Session
	name, path string // as it was given, and absolute
	settings   map[string]string
	signer     string // the fingerprint of the key that is demanded
}

// demand reads the key first, so that a fault in it is never blamed on the proof.
func (p *proof) demand(keyFile string) error {
	if keyFile == "" {
		return nil
	}
	text, err := evarness.ReadAll(os.Open(keyFile))
	if err != nil {
		return fmt.Errorf("--key %s: %w", keyFile, fileio.WithoutPath(err))
	}
	key, err := evarness.ParseKey(text)
	if err != nil {
		return fmt.Errorf("--key %s: %w", keyFile, err)
	}
	path, err := filepath.Abs(keyFile)
	p.signer, p.settings["public_key"] = keys.Fingerprint(key), adhoc.Quote(path)
	return err
}

func (p *proof) refuse(verification outcome.Verification, problem string) (*outcome.Result, error) {
	return (&outcome.Result{Bundle: p.name}).Refuse(verification, problem), nil
}

func (p *proof) judge(command Command) (*outcome.Result, error) {
	read := &adhoc.Loader{Session: p.Session}
	defer read.Close()
	in := &adhoc.Input{Importer: importer, Paths: []string{p.path}, Settings: p.settings}
	if err := read.AddNamed(in, "proof"); err != nil && !p.readsWithOwnDefinitions(read, in) {
		if _, broke := errors.AsType[*host.Error](err); broke || p.Ctx.Err() != nil {
			return nil, err
		}
		return p.refuse(outcome.Failed, err.Error())
	}
	dir := filepath.Dir(p.path)
	composed := scaffold.ForProof(in, dir)
	plan, err := importing.PlanComposed(p.Session, filepath.Join(dir, "(no pipeline)"), composed.Text)
	if err != nil {
		return nil, err
	}
	b, err := runner.Seal(p.Session, plan)
	if err != nil {
		return nil, err
	}
	defer b.Close()
	switch run := b.Runs[0]; {
	case run.Error != nil: // the graph or the definitions show it to be false
		return p.refuse(outcome.Failed, run.Error.String())
	case len(composed.Decided) == 0 && len(composed.Undefined) > 0 && len(run.Failures) == 0:
		return p.refuse(outcome.Incomplete, "none of its invariants can be decided again, as no definition of "+
			model.List(composed.Undefined)+" was found; put the invariants.yaml that it was proved with beside it")
	case len(composed.Undefined) > 0 && len(run.Failures) == 0 && run.Complete() && p.signer == "":
		return p.refuse(outcome.Incomplete, "it declares "+model.List(composed.Undefined)+", for which no definition was found, so only the "+
			"proof says that it holds; put the invariants.yaml that it was proved with beside it, or take its signer's word with --key")
	}
	result, err := command(api.VerifyOptions{Bundle: b.Path()})
	if result == nil {
		return nil, err
	}
	if result.Bundle = p.name; result.Verification == outcome.Verified {
		result.Proof = describe(composed, b.Runs[0].Traces)
		if result.Pins.Key = p.signer; p.signer != "" {
			result.Signers = []string{p.signer}
		}
	}
	return result, err
}

// readsWithOwnDefinitions tries again with the invariants beside the proof, which may redefine a standard one.
func (p *proof) readsWithOwnDefinitions(read *adhoc.Loader, in *adhoc.Input) bool {
	own := filepath.Join(filepath.Dir(p.path), "invariants.yaml")
	if !fileio.IsRegular(own) {
		return false
	}
	in.Settings["contracts"] = adhoc.Quote(own)
	return read.AddNamed(in, "proof") == nil
}

// describe says what was checked. What was not is among the judgment's caveats too.
func describe(composed scaffold.Proof, traces int) []string {
	if traces == 0 {
		return []string{"Only that its counts and verdict agree: it has no events."}
	}
	said := []string{"The digests, statuses and verdict of " + model.Count(traces, "scenario") + ", from their events, and any signature."}
	if len(composed.Decided) > 0 {
		said = append(said, "The invariants "+model.List(composed.Decided)+", decided again.")
	}
	if beside := slices.Clone(composed.Beside); len(beside) > 0 {
		for i, path := range beside {
			beside[i] = fileio.ShortPath(path)
		}
		said = append(said, "The proof was compared with "+model.List(beside)+".")
	}
	if len(composed.Undefined) > 0 {
		said = append(said, "Not "+model.List(composed.Undefined)+": no definition lies beside the proof, so the result that it states is taken on trust.")
	}
	return append(said, "Nothing was run again, so this does not show that the events happened.")
}
