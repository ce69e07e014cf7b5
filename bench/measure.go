package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A bench is what a scenario works with. Keep it small in memory: on Linux a
// child's peak starts at its parent's.
type bench struct {
	root, dir string // the repository; the scenario's folder
	binary    string
	library   string // bench/library's binary, with -engine
	scale     float64
	repeats   int
	withPeers bool
	timed     coverage
	// shrunkFrom names a large scenario that is run on small inputs. Then any
	// verdict will do, and only what has not been timed yet is.
	shrunkFrom string
	setUp      []func() // called before each run of a command
}

// pending is the exit code of that verdict.
const pending = 3

// before returns a bench that calls setUp before each run, for a command that changes its own inputs.
func (b *bench) before(setUp func()) *bench {
	again := *b
	again.setUp = append(slices.Clone(b.setUp), setUp)
	return &again
}

// without returns a bench that removes some paths before each run.
func (b *bench) without(names ...string) *bench {
	return b.before(func() {
		for _, name := range names {
			check(os.RemoveAll(filepath.Join(b.dir, name)))
		}
	})
}

// size returns a count at the chosen scale.
func (b *bench) size(n int) int { return max(1, int(float64(n)*b.scale)) }

// write streams an input file, and returns its size.
func (b *bench) write(name string, fill func(w *bufio.Writer)) int64 {
	path := filepath.Join(b.dir, name)
	check(os.MkdirAll(filepath.Dir(path), 0o777))
	file := must(os.Create(path))
	w := bufio.NewWriterSize(file, 1<<20)
	fill(w)
	check(w.Flush())
	check(file.Close())
	return must(os.Stat(path)).Size()
}

// text writes a small input file.
func (b *bench) text(name, content string) {
	b.write(name, func(w *bufio.Writer) { fmt.Fprint(w, content) })
}

// copy brings files and folders of the repository into the scenario's folder.
func (b *bench) copy(names ...string) {
	for _, name := range names {
		if from := filepath.Join(b.root, name); must(os.Stat(from)).IsDir() {
			check(os.CopyFS(filepath.Join(b.dir, name), os.DirFS(from)))
		} else {
			b.text(name, string(must(os.ReadFile(from))))
		}
	}
}

// A timing is one command's cost. The zero value is a peer that was not run.
type timing struct {
	wall, cpu time.Duration
	peak      int64 // bytes, of the largest single process
}

// evpipe measures a command that must exit 0.
func (b *bench) evpipe(label string, args ...string) timing { return b.evpipeExits(0, label, args...) }

// evpipeExits measures a command that must end with an exit code. With -engine
// it then measures the same call from a Go program.
func (b *bench) evpipeExits(code int, label string, args ...string) timing {
	command := append([]string{b.binary}, args...)
	if isNew := b.timed.add(b.dir, args); b.shrunkFrom != "" && !isNew {
		return b.once(label, code, command)
	} else if b.shrunkFrom != "" {
		label += " (" + b.shrunkFrom + ")"
	}
	t := b.measure("evpipe "+label, code, command)
	if b.library != "" && exec.Command(b.library, append([]string{"knows"}, args...)...).Run() == nil {
		b.measure("  through core/engine", code, append([]string{b.library}, args...))
	}
	return t
}

// prepare runs an evpipe command that is not measured.
func (b *bench) prepare(args ...string) { b.once(args[0], 0, append([]string{b.binary}, args...)) }

// peer measures a program from a Python package, which is installed on first
// use. The program is a pattern, from the environment's bin folder. It runs with no network, where that can be had.
func (b *bench) peer(label, requirement, program string, args ...string) timing {
	if !b.withPeers {
		return timing{}
	}
	path := must(filepath.Glob(filepath.Join(install(requirement), program)))[0]
	check(os.Chmod(path, 0o755))
	command := append([]string{path}, args...)
	if exec.Command("unshare", "-n", "true").Run() == nil {
		command = append([]string{"unshare", "-n"}, command...)
	}
	return b.measure(label, 0, command)
}

// install returns the bin folder of a cached virtual environment that has a requirement.
func install(requirement string) string {
	name := regexp.MustCompile(`[^\w.]+`).ReplaceAllString(requirement, "-")
	venv := filepath.Join(must(os.UserCacheDir()), "evpipe-bench", name)
	marker := filepath.Join(venv, "installed")
	if _, err := os.Stat(marker); err != nil {
		log.Printf("installing %s", requirement)
		output(exec.Command("python3", "-m", "venv", venv))
		output(exec.Command(filepath.Join(venv, "bin", "pip"), "install", "--quiet", requirement))
		check(os.WriteFile(marker, nil, 0o666))
	}
	return filepath.Join(venv, "bin")
}

// measure prints and returns the median run. It starts no more runs once they have taken ten seconds.
func (b *bench) measure(label string, code int, command []string) timing {
	var runs []timing
	for start := time.Now(); len(runs) == 0 || len(runs) < b.repeats && time.Since(start) < 10*time.Second; {
		runs = append(runs, b.once(label, code, command))
	}
	slices.SortFunc(runs, func(x, y timing) int { return cmp.Compare(x.wall, y.wall) })
	t := runs[(len(runs)-1)/2]
	for _, run := range runs {
		t.peak = max(t.peak, run.peak)
	}
	fmt.Printf("  %-52s %8.3f s wall %8.3f s CPU %5.2f cores busy %6d MB peak\n",
		label, t.wall.Seconds(), t.cpu.Seconds(), t.cpu.Seconds()/t.wall.Seconds(), t.peak/1e6)
	return t
}

// once runs a command that must end with an exit code.
func (b *bench) once(label string, code int, command []string) timing {
	for _, setUp := range b.setUp {
		setUp()
	}
	var said opening
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = b.dir, &said, &said
	cmd.Env = append(os.Environ(), "HOME="+b.dir, "DO_NOT_TRACK=1")
	start := time.Now()
	err := cmd.Run()
	wall, state := time.Since(start), cmd.ProcessState
	if got := state.ExitCode(); got != code && (b.shrunkFrom == "" || !slices.Contains([]int{0, 1, pending}, got)) {
		log.Panicf("%s in %s: %v, want exit code %d\n%s", label, filepath.Base(b.dir), err, code, said)
	}
	return timing{wall, state.UserTime() + state.SystemTime(), peakMemory(state)}
}

// An opening keeps the start of what a command prints. All of it could swell the bench, and so each later peak.
type opening []byte

func (o *opening) Write(text []byte) (int, error) {
	*o = append(*o, text[:min(len(text), 4000-len(*o))]...)
	return len(text), nil
}

var remarks io.Writer = os.Stdout

// remark prints what follows from the timings above it.
func remark(format string, values ...any) { fmt.Fprintf(remarks, "    => "+format+"\n", values...) }

// faster prints how many times faster ours was than a peer, if that ran.
func faster(label string, ours, theirs timing) {
	if theirs.wall > 0 {
		remark("%s: %.2fx as fast", label, theirs.wall.Seconds()/ours.wall.Seconds())
	}
}

// growth prints what a larger input cost, over a smaller one.
func growth(label string, small, large timing) {
	remark("%s: %.1fx the time, %.1fx the CPU, %.2fx the memory", label,
		large.wall.Seconds()/small.wall.Seconds(), large.cpu.Seconds()/small.cpu.Seconds(), float64(large.peak)/float64(small.peak))
}

// rate prints how fast a command got through its input.
func rate(label string, bytes int64, t timing) {
	remark("%s: %d MB at %.0f MB/s", label, bytes/1e6, float64(bytes)/1e6/t.wall.Seconds())
}

func output(cmd *exec.Cmd) string {
	cmd.Stderr = os.Stderr
	return strings.TrimSpace(string(must(cmd.Output())))
}
