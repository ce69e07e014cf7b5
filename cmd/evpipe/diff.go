package main

import (
	"cmp"
	"errors"
	"io"
	"math"

	"github.com/spf13/cobra"

	"github.com/evpipe/evpipe/core/engine"
)

func (a *app) diffCommand() *cobra.Command {
	var options engine.DiffOptions
	cmd := &cobra.Command{
		Use:   "diff BASELINE CANDIDATE",
		Short: "Say whether results got better or worse, with no pipeline",
		Long: `Compare two result files, folders or bundles, case by case: whether each metric is
worse or better than chance explains, which cases broke or are flaky, which slice
holds the loss, and where traces diverge. For two systems in one file, give it once,
with --baseline-system and --system.

With --over reruns the claim is about these same cases, run again, and the files of
a folder or a quoted glob pool as rounds.

It exits 0 whatever it finds. With --no-worse-by, --no-worse-by-percent or
--max-broken it is a gate: the compare checker decides each metric, and the exit
codes are those of run.`,
		Example: `  evpipe diff baseline.eval candidate.eval
  evpipe diff main/ branch/ --over reruns --no-worse-by 0.05 --new-cases list
  evpipe diff before.csv after.csv --range stars=1,5 --no-worse-by 0.05
  evpipe diff results.json --baseline-system old --system new`,
		Args: cobra.RangeArgs(1, 2),
	}
	reading, flags := readingFlags(cmd), cmd.Flags()
	flags.StringArrayVar(&options.Metrics, "metric", nil, "compare only the metric of this `NAME`; repeatable")
	directionFlags(cmd, &options.LowerIsBetter, &options.HigherIsBetter)
	rangeFlag(cmd, &options.Range, &options.Ranges)
	flags.StringVar(&options.System, "system", "", "take only the system of this `NAME` from the candidate")
	flags.StringVar(&options.BaselineSystem, "baseline-system", "", "take only the system of this `NAME` from the baseline")
	flags.StringVar(&options.Suite, "suite", "", "compare only the suite of this `NAME`")
	flags.StringVar(&options.BaselineSuite, "baseline-suite", "", "take the baseline's suite of this `NAME`, whatever the candidate's is called")
	flags.StringVar(&options.Trace, "trace", "", "compare only the trace with this `ID`")
	flags.StringVar(&options.BaselineTrace, "baseline-trace", "", "with --trace: the `ID` of the baseline's trace, if it is another")
	flags.IntVar(&options.Cases, "cases", 5, "name `N` cases or traces of each kind")
	margin := flags.Float64("no-worse-by", 0, "be a gate: pass only if no metric is worse by more than this `MARGIN`")
	percent := flags.Float64("no-worse-by-percent", 0, "be a gate: pass only if no amount, such as cost or latency, is worse by more than this `PERCENT`")
	broken := flags.Int("max-broken", 0, "be a gate: pass only if at most `N` cases that passed now fail")
	capFlag(cmd, &options.Caps)
	wordFlag(cmd, &options.OverReruns, "over", "reruns", "", "`reruns`: the claim is about these same cases, run again, and each side's files pool as rounds")
	flags.BoolVar(&options.Deterministic, "deterministic", false, "with --over reruns: rounds that have the same scores were separate calls, and no cache")
	wordFlag(cmd, &options.ListNewCases, "new-cases", "list", "block", "`list`: name the cases that only the candidate has, and compare the rest")
	sampled := flags.Bool("sampled", true, "for a gate: false if the cases are a fixed suite whose scores never vary, so that the observed means decide")
	flags.BoolVar(&options.MixedGrading, "mixed-grading", false, "compare even though the two sides were graded differently")
	flags.BoolVar(&options.Markdown, "markdown", false, "print a comment for a pull request; with --json, add it as the key markdown")
	onlyOnce(cmd, "system", "baseline-system", "suite", "baseline-suite")
	allowPending := allowPendingFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options.Baseline, options.Candidate, options.Reading, options.Fixed = args[0], args[len(args)-1], reading(), !*sampled
		options.NoWorseBy, options.NoWorseByPercent = ifGiven(cmd, "no-worse-by", margin), ifGiven(cmd, "no-worse-by-percent", percent)
		options.MaxBroken = ifGiven(cmd, "max-broken", broken)
		isGate := options.IsGate()
		switch {
		case options.BaselineTrace != "" && options.Trace == "":
			return errors.New("--baseline-trace needs --trace, to name the candidate's")
		case len(args) == 1 && (options.System == "" || options.BaselineSystem == "") && options.BaselineTrace == "":
			return errors.New("diff takes two paths, the baseline first; or one with --baseline-system and --system, which `evpipe show` lists")
		case !isGate && (flags.Changed("sampled") || *allowPending || len(options.Caps) > 0):
			return errors.New("--sampled, --cap and --allow-pending are for a gate; give --no-worse-by too")
		case !(*margin >= 0) || math.IsInf(*margin, 0):
			return errors.New("--no-worse-by takes a number, 0 or more, on the scale of the scores")
		case !(*percent >= 0) || math.IsInf(*percent, 0) || *broken < 0:
			return errors.New("--no-worse-by-percent and --max-broken take a number, 0 or more")
		case options.OverReruns && options.Fixed:
			return errors.New("--over reruns already takes the cases as fixed, and allows for noise; leave out --sampled=false")
		case options.Deterministic && !options.OverReruns:
			return errors.New("--deterministic is for --over reruns; for one round of a system that never varies, give --sampled=false")
		case options.Cases < 0:
			return errNegativeCases
		}
		options.BaselineTrace = cmp.Or(options.BaselineTrace, options.Trace)
		comparison, err := a.engine.Diff(cmd.Context(), options)
		if err != nil {
			return err
		}
		if isGate {
			a.exitCode = comparison.Gate.ExitCode(*allowPending)
		}
		if options.Markdown && !a.json {
			_, err := io.WriteString(a.stdout, comparison.Markdown)
			return err
		}
		return a.print(comparison, func() { a.out.Comparison(comparison) })
	}
	return cmd
}
