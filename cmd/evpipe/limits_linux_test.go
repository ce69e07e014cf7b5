//go:build !race

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/engine/enginetest"
	"github.com/evpipe/evpipe/core/sdk"
)

// memoryCap is on the address space that each process can write to, which is more than it ever fills.
const memoryCap = 640 * mib

// recordCap is for a record past its limit of 1 GiB, which is held until then in memory.
const recordCap = 2048 * mib

// capped runs evpipe under a cap, which its plugins inherit, and returns its exit code and all that it printed.
func (p project) capped(size int, line string) (int, string) {
	const script = `ulimit -d "$0" && GOMAXPROCS=2 exec timeout 300 evpipe "$@"`
	cmd := p.command(append([]string{"sh", "-c", script, strconv.Itoa(size >> 10)}, strings.Fields(line)...)...)
	output, _ := cmd.CombinedOutput()
	return cmd.ProcessState.ExitCode(), string(output)
}

func init() {
	programs["greedy"] = func() {
		sdk.Serve(sdk.Importer[struct{}]{About: sdk.About{Name: "greedy"}, Import: func(context.Context, *sdk.Import, struct{}) error {
			// The kernel lets the one request through that crosses the cap, and refuses the next.
			var held [][]byte
			for range 2 * memoryCap / (32 * mib) {
				held = append(held, make([]byte, 32*mib))
			}
			return fmt.Errorf("got %d MiB", 32*len(held))
		}})
	}
}

func TestTheMemoryCapReachesPlugins(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"tmp/.keep": "", "pipeline.hcl": "plugin \"greedy\" { command = [\"greedy\"] }\nimporter \"greedy\" \"a\" {}\n"})
	p.mustSay(p.exits(2, "run -f @pipeline.hcl"), "got 1280 MiB")
	_, output := p.capped(memoryCap, "run")
	p.mustSay(output, "plugin greedy crashed")
}

// An excess is an input past a limit. It is made in a project that has a stored run, good.evp and a key.
type excess struct {
	name string
	make func(project)
	// commands has the exit code of each command line, all of which must say want.
	commands map[string]int
	want     string
}

func TestInputPastALimitIsRefusedUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	files := gateFiles()
	files["tmp/.keep"] = ""
	sound := newProject(t, files)
	sound.exits(0, "run -f @pipeline.hcl --out @good.evp")
	sound.exits(0, "keygen --out @k")
	for _, c := range append(excessiveBundles(), excessiveInputs()...) {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, nil)
			if err := os.CopyFS(p.dir, os.DirFS(sound.dir)); err != nil {
				t.Fatal(err)
			}
			c.make(p)
			size := memoryCap
			if strings.Contains(c.want, "limit of 1 GiB") {
				size = recordCap
			}
			for line, want := range c.commands {
				code, output := p.capped(size, line)
				if code != want || !strings.Contains(output, c.want) || strings.Contains(output, "\nHOLDS") || len(output) > 20_000 {
					t.Errorf("evpipe %s: want exit code %d and %q, got %d and:\n%.3000s", line, want, c.want, code, output)
				}
			}
			if written, _ := filepath.Glob(p.path("out*")); len(written) > 0 {
				t.Errorf("it wrote %v", written)
			}
			_ = os.Remove(p.path(".evpipe/runs/" + planted)) // only one case has it
			// A run whose importer or checker refused its input is sealed with that error, and stored.
			entries, err := enginetest.StoreEntries(p.dir)
			if err != nil || entries == 0 {
				t.Fatalf("the store has %d entries: %v", entries, err)
			}
			p.mustBeTidy()
		})
	}
}

// Starlark's interpreter reserves 4 GB as it starts, which fails under the first limit and leaves no room under others.
func TestALimitOnTheAddressSpaceIsMetInSilence(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"tmp/.keep": ""})
	const script = `for kb in 3000000 5500000 5600000 5700000 5800000; do (ulimit -v $kb && evpipe version >/dev/null) || exit; done`
	if output, err := p.command("sh", "-c", script).CombinedOutput(); err != nil || len(output) > 0 {
		t.Errorf("got %v, and the output %.300s", err, output)
	}
}
