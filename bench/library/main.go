// Command library is a Go program that uses evpipe as a library, for the bench
// to time beside the CLI. It takes the CLI's arguments, makes the one call on
// core/engine that they stand for, and prints nothing.
//
// With "knows" before the arguments, it only says by its exit code whether it has that call.
package main

import (
	"cmp"
	"context"
	"log"
	"os"

	"github.com/spf13/pflag"

	"github.com/evpipe/evpipe/cmd/evpipe/builtin"
	"github.com/evpipe/evpipe/core/engine"
)

func main() {
	engine.ServeIfChild(builtin.Plugins...)
	engine.PaceCollector()
	if os.Args[1] == "knows" {
		if callFor(os.Args[2:]) == nil {
			os.Exit(1)
		}
		return
	}
	result, err := callFor(os.Args[1:])(context.Background())
	if err != nil {
		log.Print(err)
		os.Exit(engine.ExitError)
	}
	if verdict, ok := result.(interface{ ExitCode(allowPending bool) int }); ok {
		os.Exit(verdict.ExitCode(false))
	}
}

type call func(context.Context) (result any, err error)

// with binds a method of the engine to its options.
func with[Options, Result any](method func(context.Context, Options) (Result, error), options Options) call {
	return func(ctx context.Context) (any, error) { return method(ctx, options) }
}

// callFor returns nil for a command or a flag that it does not know.
func callFor(args []string) call {
	var e engine.Engine
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	text := func(name string) *string { return flags.String(name, "", "") }
	file, out, to, key, sign := flags.StringP("file", "f", "", ""), text("out"), text("to"), text("key"), text("sign")
	as, trace, sources, margin := text("as"), text("trace"), flags.Bool("sources", false, ""), flags.Float64("no-worse-by", 0, "")
	set, metric, count := flags.StringToString("set", nil, ""), text("metric"), flags.Int("count", 0, "")
	flags.Bool("policy", false, "") // it stands for no decision
	if flags.Parse(args[1:]) != nil {
		return nil
	}
	source, reading := engine.Source{Path: *file}, engine.Reading{As: *as, Settings: *set}
	pins := engine.VerifyOptions{Bundle: flags.Arg(0), Key: *key, Sources: *sources}
	switch args[0] {
	case "run":
		return with(e.Run, engine.RunOptions{Pipeline: source, Out: *out, SignKey: *sign})
	case "verify":
		return with(e.Verify, pins)
	case "export":
		return func(ctx context.Context) (any, error) {
			result, err := e.Export(ctx, engine.ExportOptions{VerifyOptions: pins, To: *to, Out: *out, SignKey: *sign})
			if err == nil && result.Verification == engine.Verified {
				return nil, nil // whatever the verdict
			}
			return result, err
		}
	case "show":
		return with(e.Show, engine.ShowOptions{Paths: flags.Args(), Reading: reading, Trace: *trace})
	case "diff":
		options := engine.DiffOptions{Baseline: flags.Arg(0), Candidate: cmp.Or(flags.Arg(1), flags.Arg(0)), Reading: reading, Cases: 5}
		if !flags.Changed("no-worse-by") {
			return with(e.Diff, options)
		}
		options.NoWorseBy = margin
		return func(ctx context.Context) (any, error) {
			comparison, err := e.Diff(ctx, options)
			if err != nil {
				return nil, err
			}
			return comparison.Gate, nil
		}
	case "rank":
		return with(e.Rank, engine.RankOptions{Paths: flags.Args(), Reading: reading})
	case "plan":
		return with(e.Plan, engine.PlanOptions{Path: flags.Arg(0), Reading: reading})
	case "label":
		return with(e.Label, engine.LabelOptions{Paths: flags.Args(), Metric: *metric, Count: *count, Out: *out})
	case "promote":
		return with(e.Promote, engine.PromoteOptions{Project: ".", Names: []string{*as}})
	case "site":
		return with(e.Site, engine.SiteOptions{Project: ".", Out: *out})
	case "get":
		return with(e.Get, engine.GetOptions{Pipeline: source})
	case "graph":
		return with(e.Graph, engine.GraphOptions{Run: flags.Arg(0), Pipeline: source, Out: *out})
	case "log":
		return with(e.Log, ".")
	case "init":
		return with(e.Init, engine.InitOptions{Paths: flags.Args(), As: *as, Out: *file})
	case "validate":
		return with(e.Validate, source)
	case "test":
		return with(e.Test, source)
	case "sign":
		pins.Key = ""
		return with(e.Sign, engine.SignOptions{VerifyOptions: pins, PrivateKey: *key, Out: *out})
	case "signoff":
		return with(e.Signoff, engine.SignoffOptions{Pipeline: source, Decision: flags.Arg(0), PrivateKey: *key})
	}
	return nil
}
