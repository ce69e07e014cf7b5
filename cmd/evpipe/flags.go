package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/evpipe/evpipe/core/engine"
	"github.com/evpipe/evpipe/core/keys"
	"github.com/evpipe/evpipe/core/stats"
)

// assignments is a repeatable NAME=VALUE flag. Unlike pflag's own, it leaves commas and quotes alone.
type assignments map[string]string

func (assignments) String() string { return "" }
func (assignments) Type() string   { return "NAME=VALUE" }

func (a assignments) Set(text string) error {
	name, value, found := strings.Cut(text, "=")
	if !found || name == "" {
		return errors.New("write it as NAME=VALUE")
	}
	a[name] = value
	return nil
}

// pipelineFlags adds -f and --var, for a command that needs a pipeline.
func pipelineFlags(cmd *cobra.Command, source *engine.Source) {
	source.Vars = map[string]string{}
	cmd.Flags().StringVarP(&source.Path, "file", "f", engine.DefaultPipeline, "the pipeline `FILE`")
	cmd.Flags().Var(assignments(source.Vars), "var", "set a variable of the pipeline; repeatable")
}

// pluginsFlags adds -f and --var, for a command that takes only a pipeline's
// outside plugins. It starts none unless -f names the file.
func pluginsFlags(cmd *cobra.Command) func() *engine.Source {
	source := &engine.Source{Vars: map[string]string{}}
	cmd.Flags().StringVarP(&source.Path, "file", "f", "", "also use the outside plugins that this pipeline `FILE` declares")
	cmd.Flags().Var(assignments(source.Vars), "var", "set a variable of that pipeline; repeatable")
	return func() *engine.Source {
		if source.Path == "" {
			return nil
		}
		return source
	}
}

// pinFlags adds the pins, the one for the signer under the name keyFlag.
func pinFlags(cmd *cobra.Command, keyFlag string) func(bundle string) engine.VerifyOptions {
	options := engine.VerifyOptions{Vars: map[string]string{}}
	source := engine.Source{Vars: options.Vars}
	cmd.Flags().Var((*fileName)(&options.Key), keyFlag, "demand a signature by the public key in this `FILE`")
	cmd.Flags().Var((*fileName)(&source.Path), "pipeline", "demand the policy of this pipeline `FILE`, and replay its project checkers")
	cmd.Flags().Var(assignments(options.Vars), "var", "set a variable of that pipeline; repeatable")
	onlyOnce(cmd, keyFlag, "pipeline")
	cmd.Flags().BoolVar(&options.Sources, "sources", false, "import the source files again and compare")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if len(options.Vars) > 0 && source.Path == "" && !options.Sources {
			return errors.New("--var sets a variable of the pinned pipeline; give --pipeline too")
		}
		return nil
	}
	return func(bundle string) engine.VerifyOptions {
		if options.Bundle = bundle; source.Path != "" {
			options.Pipeline = &source
		}
		return options
	}
}

// A fileName is a flag that cannot be empty, so that an unset shell variable never turns a pin off.
type fileName string

func (f *fileName) String() string { return string(*f) }
func (f *fileName) Type() string   { return "FILE" }

func (f *fileName) Set(text string) error {
	if *f = fileName(text); text == "" {
		return errors.New("it needs a file's name")
	}
	if keys.HoldsPrivate(text) {
		return errors.New("it needs a file's name, not the text of a key")
	}
	return nil
}

// A revision is a flag that cannot be empty, for the same reason.
type revision string

func (r *revision) String() string { return string(*r) }
func (r *revision) Type() string   { return "REV" }

func (r *revision) Set(text string) error {
	if *r = revision(text); text == "" {
		return errors.New("it needs a git revision")
	}
	return nil
}

// onlyOnce refuses a second value for flags that each make a demand, since it would replace the first unseen.
func onlyOnce(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		flag := cmd.Flags().Lookup(name)
		flag.Value = &single{Value: flag.Value, flag: flag}
	}
}

type single struct {
	pflag.Value
	flag *pflag.Flag
}

func (s *single) Set(text string) error {
	if s.flag.Changed && text != s.String() {
		return errors.New("it takes one value; run the command once for each")
	}
	return s.Value.Set(text)
}

func allowPendingFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("allow-pending", false, "exit 0 if rules are undecided only because their confidence intervals are too wide")
}

func require(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
}

// ifGiven returns a flag's value, or nil if the flag was not given.
func ifGiven[T any](cmd *cobra.Command, name string, value *T) *T {
	if cmd.Flags().Changed(name) {
		return value
	}
	return nil
}

// wordFlag adds a flag that takes the word of a checker's setting. Off is the word for the default, if it has one.
func wordFlag(cmd *cobra.Command, value *bool, name, on, off, usage string) {
	cmd.Flags().Func(name, usage, func(word string) error {
		if *value = word == on; word != on && (word != off || off == "") {
			return fmt.Errorf("write --%s %s", name, on)
		}
		return nil
	})
}

// cutName splits NAME=VALUE at the last sign, since a metric's name may hold one. With none, the name is "".
func cutName(text string) (name, value string) {
	at := strings.LastIndex(text, "=")
	return text[:max(at, 0)], text[at+1:]
}

func rangeFlag(cmd *cobra.Command, general **[2]float64, byName *map[string][2]float64) {
	*byName = map[string][2]float64{}
	cmd.Flags().Func("range", "a metric's scale as `NAME=LOW,HIGH`, if it is not 0,1; with no NAME, that of all; repeatable", func(text string) error {
		name, ends := cutName(text)
		first, second, _ := strings.Cut(ends, ",")
		low, errLow := strconv.ParseFloat(strings.TrimSpace(first), 64)
		high, errHigh := strconv.ParseFloat(strings.TrimSpace(second), 64)
		if cmp.Or(errLow, errHigh, stats.Range{Lo: low, Hi: high}.Check()) != nil {
			return errors.New("it takes the lowest and the highest score possible, as in 1,5 or stars=1,5")
		}
		if name == "" {
			*general = &[2]float64{low, high}
		} else {
			(*byName)[name] = [2]float64{low, high}
		}
		return nil
	})
}

func capFlag(cmd *cobra.Command, caps *map[string]float64) {
	*caps = map[string]float64{}
	cmd.Flags().Func("cap", "for a gate: `NAME=HIGHEST` counts a larger amount as that, which bounds its mean; repeatable", func(text string) error {
		name, value := cutName(text)
		highest, err := strconv.ParseFloat(value, 64)
		if name == "" || err != nil || !(highest > 0) || math.IsInf(highest, 0) {
			return errors.New("it takes a metric and a number above 0, as in latency_s=30")
		}
		(*caps)[name] = highest
		return nil
	})
}
