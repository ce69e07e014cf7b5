// Command bench generates inputs, and times evpipe beside its peers in one run.
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"time"
)

// A scenario makes its inputs in an empty folder, and measures commands on them.
type scenario struct {
	about string
	run   func(*bench)
	small bool // its inputs do not grow with -scale
}

var scenarios = map[string]scenario{}

func register(name, about string, run func(*bench)) { scenarios[name] = scenario{about, run, false} }

func registerSmall(name, about string, run func(*bench)) {
	scenarios[name] = scenario{about, run, true}
}

func main() {
	log.SetFlags(0)
	var b bench
	only := flag.String("only", "", "run the scenarios whose names match this regular expression")
	list := flag.Bool("list", false, "list the scenarios")
	keep := flag.String("keep", "", "work in this folder, and leave the inputs there")
	flag.Float64Var(&b.scale, "scale", 1, "multiply the size of every input")
	flag.IntVar(&b.repeats, "repeats", 3, "most runs of each command; the median is shown")
	flag.BoolVar(&b.withPeers, "peers", true, "install the peers and run them too")
	flag.StringVar(&b.binary, "evpipe", "", "the binary to measure; by default it is built")
	withEngine := flag.Bool("engine", false, "also time each command as a call on core/engine, from a Go program")
	flag.Parse()

	names := slices.Sorted(maps.Keys(scenarios))
	if *list {
		for _, name := range names {
			fmt.Printf("%-22s %s\n", name, scenarios[name].about)
		}
		return
	}
	work := *keep
	if work == "" {
		work = must(os.MkdirTemp("", "evpipe-bench-"))
		defer os.RemoveAll(work)
	}
	work = must(filepath.Abs(work))
	b.root = filepath.Dir(output(exec.Command("go", "env", "GOMOD")))
	if b.binary == "" {
		b.binary = b.build("cmd/evpipe", work)
	}
	if *withEngine {
		b.library = b.build("bench/library", work)
	}
	b.binary = must(filepath.Abs(b.binary))

	fmt.Printf("%s, %s/%s, %d cores, scale %g\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), b.scale)
	wanted := must(regexp.Compile(*only))
	start := time.Now()
	small, large := newCoverage(b.binary), newCoverage(b.binary)
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return !wanted.MatchString(name) }) {
		s := scenarios[name]
		fmt.Printf("\n%s: %s\n", name, s.about)
		if b.timed = large; s.small {
			b.timed = small
		}
		b.runIn(filepath.Join(work, "inputs", name), s)
		if *keep == "" {
			check(os.RemoveAll(b.dir))
		}
	}
	fmt.Printf("\nthe scenarios took %s\n", time.Since(start).Round(time.Second))
	if *only == "" && !reportCoverage(small, large) {
		log.Panic("add a scenario for each of those")
	}
}

// runIn runs a scenario in a folder, which it empties first.
func (b *bench) runIn(dir string, s scenario) {
	b.dir = dir
	check(os.RemoveAll(dir))
	check(os.MkdirAll(dir, 0o777))
	s.run(b)
}

// build compiles one of the repository's programs into a folder.
func (b *bench) build(program, folder string) string {
	binary := filepath.Join(folder, filepath.Base(program))
	output(exec.Command("go", "build", "-o", binary, filepath.Join(b.root, program)))
	return binary
}

func check(err error) {
	if err != nil {
		log.Panic(err) // a panic, so that the inputs are still removed
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
