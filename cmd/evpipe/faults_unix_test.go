//go:build unix

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/internal/testkit/forge"
	"github.com/evpipe/evpipe/internal/testkit/testenv"
)

func init() { programs["faulty"] = faultyMain }

type faultySettings struct {
	Do string `json:"do"`
	// Grow names files that the importer writes to after it has started on them.
	Grow sdk.Files `json:"grow"`
}

// faultyMain is a plugin of every kind, which misbehaves as its block says.
func faultyMain() {
	about := sdk.About{Name: "faulty"}
	sdk.Serve(
		sdk.Importer[faultySettings]{About: about, Import: func(_ context.Context, in *sdk.Import, s faultySettings) error {
			run := in.NewRun(s.Grow...)
			for _, file := range s.Grow {
				if err := os.WriteFile(file.Path, []byte("first\nsecond\n"), 0o600); err != nil {
					return err
				}
			}
			if s.Do == "copy" { // this gets past the checks in the plugin's own writer
				forged, err := bundle.OpenEvidence("forged.evp")
				if err == nil {
					run.Copy(forged.Runs[0])
				}
				return err
			}
			run.Emit("tool_called", "", nil)
			if s.Do == "garble" {
				run.AddEvent([]byte(`{"node_id":null,"payload":{"b":1,"a":2},"seq":1,"type":"unsorted"}`))
			}
			run.EndTrace(sdk.Trace{ID: "t"})
			return misbehave(s.Do)
		}},
		sdk.Checker[faultySettings]{About: about, Check: func(_ context.Context, _ *sdk.Run, blocks []*sdk.Block[faultySettings]) error {
			if blocks[0].Settings.Do != "nothing" {
				blocks[0].Decide(sdk.Decision{State: sdk.Pass})
			}
			return misbehave(blocks[0].Settings.Do)
		}},
		sdk.Exporter[faultySettings]{About: about, Export: func(_ context.Context, _ *sdk.Proof, s faultySettings, out io.Writer) error {
			fmt.Fprint(out, strings.Repeat("half an export\n", 100_000))
			return misbehave(s.Do)
		}},
	)
}

func misbehave(how string) error {
	switch how {
	case "exit":
		fmt.Fprintln(os.Stderr, "my last words")
		os.Exit(3)
	case "panic":
		panic("my last words")
	case "flood":
		for {
			fmt.Print(strings.Repeat("my last words\n", 10_000))
		}
	case "hang", "freeze", "linger":
		fmt.Println("my last words")
		child := exec.Command("sleep", "600") // it holds the plugin's stderr open
		child.Stderr = os.Stderr
		if err := child.Start(); err != nil {
			return err
		}
		if err := os.WriteFile("pids", fmt.Appendln(nil, os.Getpid(), child.Process.Pid), 0o600); err != nil || how == "linger" {
			return err
		}
		if how == "freeze" {
			// Kill can return before the process stops, so it must not be left to finish its work.
			if err := syscall.Kill(os.Getpid(), syscall.SIGSTOP); err != nil {
				return err
			}
		}
		time.Sleep(time.Hour)
	case "snoop":
		stdin, _ := io.ReadAll(os.Stdin)
		return os.WriteFile("snooped", fmt.Append(stdin, os.Environ()), 0o600)
	}
	return nil
}

// faultyProject has a pipeline in which one kind of block does something.
func faultyProject(t *testing.T, command, kind, do string) project {
	does := map[string]string{kind: do}
	return newProject(t, map[string]string{"code.txt": "", "junit.xml": "a stale pass", "pipeline.hcl": fmt.Sprintf(`
plugin "faulty" {
  command = %s
  code    = ["code.txt"]
  env     = { GIVEN = "given" }
}
importer "faulty" "a" { do = %q }
checker "faulty" "a" {
  input = importer.faulty.a
  do    = %q
}
exporter "junit" "a" { path = "junit.xml" }
`, command, does["importer"], does["checker"])})
}

func TestPluginsThatBreakGiveErrorDecisions(t *testing.T) {
	const faulty = `["faulty"]`
	for _, c := range []struct{ command, kind, do, want string }{
		{faulty, "importer", "exit", "plugin faulty crashed (exit status 3)"},
		{faulty, "checker", "panic", "plugin faulty crashed (exit status 2)"},
		{faulty, "checker", "hang", "plugin faulty hung: it made no progress for 3s"},
		{faulty, "importer", "freeze", "plugin faulty hung"},
		{faulty, "checker", "flood", "plugin faulty flooded its output"},
		{`["sh", "-c", "echo my last words >&2; sleep 600"]`, "", "", "plugin faulty did not shake hands within 3s"},
		{`["sh", "-c", "echo my last words >&2; exit 7"]`, "", "", "plugin faulty ended before its handshake (exit status 7)"},
		{`["sh", "-c", "echo my last words; faulty"]`, "", "", "printed something else before its handshake"},
		{`["sh", "-c", "yes my last words >&2"]`, "", "", "plugin faulty flooded its output"},
		{`["sh", "-c", "echo my last words >&2; echo '1|1|unix|none|grpc|` + strings.Repeat("A", 60) + `'; sleep 600"]`, "", "", "offered a certificate"},
		{`["sh", "-c", "echo my last words >&2; echo '1|9|unix|none|grpc'; sleep 600"]`, "", "", "incompatible API version"},
	} {
		t.Run(c.want, func(t *testing.T) {
			t.Parallel()
			p := faultyProject(t, c.command, c.kind, c.do)
			timeout := map[bool]string{true: "3s", false: "1m"}[strings.Contains(c.want, "hung") || strings.Contains(c.want, "within")]
			output := p.exits(2, "run -f @pipeline.hcl --out @a.evp --plugin-timeout "+timeout)
			p.mustSay(output, c.want)
			p.mustSay(output, "my last words")
			p.mustSay(string(testenv.ReadFile(t, p.path("junit.xml"))), c.want)
			if len(output) > 20_000 {
				t.Errorf("%d bytes reached the terminal", len(output))
			}
			for _, entry := range forge.Read(t, p.path("a.evp")).Entries {
				if bytes.Contains(entry.Data, []byte("last words")) {
					t.Errorf("the plugin's output is in %s", entry.Name)
				}
			}
			p.exits(2, "verify @a.evp")
			if c.do == "hang" || c.do == "freeze" {
				mustBeGone(t, pidsOf(t, p))
			}
		})
	}
}

func TestPluginsAreNotTakenAtTheirWord(t *testing.T) {
	t.Parallel()
	p := faultyProject(t, `["faulty"]`, "checker", "nothing")
	p.mustSay(p.exits(2, "run -f @pipeline.hcl"), "the checker gave no decision on this run")
	p = faultyProject(t, `["faulty"]`, "importer", "garble")
	p.mustSay(p.exits(2, "run -f @pipeline.hcl"), "the importer wrote an invalid event")

	p = faultyProject(t, `["faulty"]`, "", "")
	p.exits(0, "run -f @pipeline.hcl --out @sound.evp")
	forged := forge.Read(t, p.path("sound.evp"))
	forged.Replace("events-", "tool_called", "tool_result")
	forged.Rehash()
	p = faultyProject(t, `["faulty"]`, "importer", "copy")
	forged.Write(p.path("forged.evp"))
	p.mustSay(p.exits(2, "run -f @pipeline.hcl"), "plugin faulty wrote invalid evidence")

	p = faultyProject(t, `["./absent"]`, "", "")
	p.mustSay(p.exits(2, "run -f @pipeline.hcl"), "plugin faulty could not be started")
}

func TestAnExporterThatBreaksLeavesNoExport(t *testing.T) {
	t.Parallel()
	p := faultyProject(t, `["faulty"]`, "", "")
	p.write("pipeline.hcl", string(testenv.ReadFile(t, p.path("pipeline.hcl")))+"exporter \"faulty\" \"a\" {\npath = \"half.txt\"\ndo = \"exit\"\n}\n")
	p.mustSay(p.exits(2, "run -f @pipeline.hcl"), "exporter.faulty.a failed, so nothing was exported: plugin faulty crashed")
	if left, _ := filepath.Glob(p.path("*")); len(left) != 3 { // the store, the code and the pipeline
		t.Errorf("left %v", left)
	}
}

func TestAPluginGetsNeitherStdinNorOurEnvironment(t *testing.T) {
	t.Parallel()
	p := faultyProject(t, `["faulty"]`, "checker", "snoop")
	cmd := exec.Command("evpipe", "run")
	cmd.Dir, cmd.Stdin, cmd.Env = p.dir, strings.NewReader("private input"), append(os.Environ(), "API_KEY=private")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if seen := string(testenv.ReadFile(t, p.path("snooped"))); strings.Contains(seen, "private") || !strings.Contains(seen, "GIVEN=given") {
		t.Errorf("the plugin saw %s", seen)
	}
}

func TestNothingOutlivesEvpipe(t *testing.T) {
	for name, signal := range map[string]os.Signal{"its own end": nil, "Ctrl-C": os.Interrupt, "kill": syscall.SIGTERM, "kill -9": os.Kill} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// Behind a shell, the plugin is not evpipe's own child.
			p := faultyProject(t, `["sh", "-c", "faulty; true"]`, "checker", map[bool]string{true: "linger", false: "hang"}[signal == nil])
			temp := filepath.Join(t.TempDir(), strings.Repeat("long", 30)) // too long for a socket
			if err := os.Mkdir(temp, 0o700); err != nil {
				t.Fatal(err)
			}
			cmd := exec.Command("evpipe", "run")
			cmd.Dir, cmd.Env = p.dir, append(os.Environ(), "TMPDIR="+temp)
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			pids := pidsOf(t, p)
			if signal != nil {
				if err := cmd.Process.Signal(signal); err != nil {
					t.Fatal(err)
				}
			}
			if err := cmd.Wait(); (err == nil) != (signal == nil) {
				t.Errorf("evpipe ended with %v", err)
			}
			mustBeGone(t, pids)
			eventually(t, "the temporary folder is empty", func() bool {
				left, err := os.ReadDir(temp)
				return err == nil && len(left) == 0
			})
			if _, err := os.Stat(p.path("junit.xml")); signal != nil && err == nil {
				t.Error("a stale pass outlived the run")
			}
		})
	}
}

func pidsOf(t *testing.T, p project) (pids []string) {
	eventually(t, "the plugin is at work", func() bool {
		text, _ := os.ReadFile(p.path("pids"))
		pids = strings.Fields(string(text))
		return len(pids) == 2
	})
	return pids
}

func mustBeGone(t *testing.T, pids []string) {
	for _, text := range pids {
		pid, _ := strconv.Atoi(text)
		eventually(t, "process "+text+" is gone", func() bool {
			stat, _ := os.ReadFile("/proc/" + text + "/stat")
			return syscall.Kill(pid, 0) != nil || bytes.Contains(stat, []byte(") Z ")) // dead, if not yet reaped
		})
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
