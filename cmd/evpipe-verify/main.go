// Command evpipe-verify checks a bundle by making its decisions again, and does nothing else. It is for
// auditors, who can read all that it links: no plugin host, importer or exporter, and no way to start a process.
package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"github.com/evpipe/evpipe/cmd/internal/screen"
	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/derive"
	"github.com/evpipe/evpipe/core/check/inprocess"
	"github.com/evpipe/evpipe/core/keys"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/outcome"
	"github.com/evpipe/evpipe/core/verify"
	"github.com/evpipe/evpipe/plugins/checkers/compare"
	"github.com/evpipe/evpipe/plugins/checkers/contract"
	"github.com/evpipe/evpipe/plugins/checkers/invariants"
	"github.com/evpipe/evpipe/plugins/checkers/judge"
	"github.com/evpipe/evpipe/plugins/checkers/rule"
	"github.com/evpipe/evpipe/plugins/checkers/script"
	"github.com/evpipe/evpipe/plugins/checkers/spec"
	"github.com/evpipe/evpipe/plugins/checkers/threshold"
	"github.com/evpipe/evpipe/plugins/checkers/trajectory"
)

const usage = `Usage: evpipe-verify BUNDLE [--key FILE] [--json]

Check that a bundle is whole, and that its verdict follows from its evidence, by
deriving its scores and making its decisions again. BUNDLE can also be an
exported HTML page.

  --key FILE   demand a signature by the public key in this file
  --json       print the result as JSON, as evpipe verify does
  --version    print the version

Exit codes: 0 HOLDS, 1 FAILED, 2 could not run, 3 PENDING, 4 not verified.

It does not check:
  - who made the bundle, unless you give --key;
  - what a project's own plugins decided or derived, as it runs no code. Without
    --key that leaves the bundle not verified; with it that is the signer's word;
  - that the policy is the agreed one (evpipe verify --pipeline);
  - that the evidence matches its source files (evpipe verify --sources);
  - the text of a page, or a decision record (evpipe verify).`

// checkers are evpipe's built-in ones, without their ways to run a project's code.
var checkers = inprocess.Checkers{
	compare.Plugin, contract.Plugin, invariants.Plugin, judge.Plugin, rule.Plugin, script.Plugin, spec.New(nil), threshold.Plugin,
	trajectory.Plugin,
	// This one is never called. It is listed so that a policy which pins no code for it is refused.
	check.Checker[struct{}]{About: check.About{Name: "command"}, RunsCode: true},
}

// wordings has the words for those notes that code which is not linked here puts in a bundle. A test writes it.
//
//go:embed wordings.json
var wordings []byte

// version is set when a release is linked. Other builds take the module's.
var version string

func main() {
	out := screen.New(os.Stdout)
	args, err := parse(os.Args[1:])
	code := 0
	switch {
	case errors.Is(err, flag.ErrHelp):
		out.Block("", usage)
		err = nil
	case err != nil:
		err = fmt.Errorf("%w; see `evpipe-verify --help`", err)
	case args.version:
		if info, ok := debug.ReadBuildInfo(); ok && version == "" {
			version = info.Main.Version
		}
		out.Line("evpipe-verify %s (bundle format %d)", version, bundle.FormatVersion)
	default:
		code, err = run(args, out)
	}
	if err != nil {
		// The error may quote the arguments, where a script can have put a key's text for its file.
		message := keys.Hide(err.Error(), strings.Join(os.Args[1:], " "))
		screen.New(os.Stderr).Block("", "Error: "+message)
		if code = outcome.ExitError; args.json {
			_ = printJSON(map[string]string{"error": message}) // stderr already has it
		}
	}
	os.Exit(code)
}

type arguments struct {
	bundle, key   string
	json, version bool
}

func parse(words []string) (args arguments, err error) {
	flags := flag.NewFlagSet("evpipe-verify", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.BoolVar(&args.json, "json", false, "")
	flags.BoolVar(&args.version, "version", false, "")
	flags.Func("key", "", func(file string) error {
		// An unset variable in a script, or a second key, must not drop a pin in silence.
		if file == "" || args.key != "" || keys.HoldsPrivate(file) {
			return errors.New("give the name of one public key's file, once")
		}
		args.key = file
		return nil
	})
	var files []string
	// Package flag stops at the first word that is no flag.
	for err = flags.Parse(words); err == nil && flags.NArg() > 0; err = flags.Parse(flags.Args()[1:]) {
		files = append(files, flags.Arg(0))
	}
	if err != nil || args.version {
		return args, err
	}
	if len(files) != 1 {
		return args, fmt.Errorf("give one bundle, not %d", len(files))
	}
	args.bundle = files[0]
	return args, nil
}

func run(args arguments, out *screen.Screen) (exitCode int, err error) {
	var templates map[string]string
	if err := json.Unmarshal(wordings, &templates); err != nil {
		return 0, err
	}
	model.RegisterTemplates(templates)
	result, err := verifyFile(args.bundle, args.key)
	if err != nil {
		return 0, err
	}
	if args.json {
		return result.ExitCode(false), printJSON(result)
	}
	if result.Judgment == nil {
		out.Refusal(result)
		return result.ExitCode(false), out.Err()
	}
	out.Judgment(result.Judgment)
	out.Line("")
	out.Files(result)
	out.Line("unchecked  Whether the policy is the agreed one, and the evidence matches its source files: " +
		"`evpipe verify` has --pipeline and --sources.")
	out.Verdict(result.Judgment)
	return result.ExitCode(false), out.Err()
}

func verifyFile(path, keyFile string) (_ *outcome.Result, err error) {
	options := verify.Options{Name: path, Checkers: checkers, Derivers: derive.InProcess, KeyFile: keyFile}
	if keyFile != "" {
		if options.Key, err = keys.ReadPublic(keyFile); err != nil {
			return nil, err
		}
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("there is no file %s that can be read; give the path of a bundle", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	result, err := verify.Verify(context.Background(), file, info.Size(), options)
	first := make([]byte, 1)
	if n, _ := file.ReadAt(first, 0); err == nil && result.BundleDigest == "" && string(first[:n]) == "{" {
		result.Problems = append(result.Problems,
			"it looks like JSON. A decision record holds no evidence to replay; `evpipe verify` checks its signature")
	}
	return result, err
}

func printJSON(value any) error {
	encoder := json.NewEncoder(screen.ForLogs(os.Stdout))
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
