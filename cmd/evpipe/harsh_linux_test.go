package main

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/evpipe/evpipe/core/engine/enginetest"
	"github.com/evpipe/evpipe/internal/testkit/testenv"
)

// harshProject has a gate with two exports, and enough scores to keep it busy for a moment.
func harshProject(t *testing.T) project {
	files := gateFiles()
	var scores strings.Builder
	scores.WriteString("case,metric,value\n")
	random := rand.New(rand.NewPCG(1, 1))
	for range 50_000 {
		fmt.Fprintf(&scores, "%x,match,1\n", random.Uint64())
	}
	files["good.csv"], files["tmp/.keep"] = scores.String(), ""
	files["pipeline.hcl"] += "exporter \"junit\" \"ci\" { path = \"out/junit.xml\" }\nexporter \"markdown\" \"ci\" { path = \"out/summary.md\" }\n"
	return newProject(t, files)
}

func (p project) command(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = p.dir, append(os.Environ(), "TMPDIR="+p.path("tmp"))
	return cmd
}

// processesIn returns the live processes whose working folder is the project's.
func (p project) processesIn() (pids []int) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if folder, _ := os.Readlink(link); folder == p.dir {
			pid, _ := strconv.Atoi(strings.Split(link, "/")[2])
			pids = append(pids, pid)
		}
	}
	return pids
}

// mustBeTidy demands that no process or temporary file is left, and that each stored bundle verifies.
func (p project) mustBeTidy() {
	p.t.Helper()
	eventually(p.t, "no process is left", func() bool { return len(p.processesIn()) == 0 })
	for _, folder := range []string{".", "tmp", "out", ".evpipe/runs"} {
		if left, _ := filepath.Glob(p.path(folder + "/.evpipe-*")); len(left) > 0 {
			p.t.Errorf("left behind: %v", left)
		}
	}
	stored, _ := filepath.Glob(p.path(".evpipe/runs/*"))
	for _, path := range stored {
		if output, _ := p.command("evpipe", "verify", path).CombinedOutput(); bytes.Contains(output, []byte("NOT VERIFIED")) || !bytes.Contains(output, []byte("digest")) {
			p.t.Errorf("%s: %s", path, output)
		}
	}
}

func TestKillsAtRandomMoments(t *testing.T) {
	t.Parallel()
	p := harshProject(t)
	start := time.Now()
	if output, err := p.command("evpipe", "run").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	whole, wantReport := time.Since(start), testenv.ReadFile(t, p.path("out/junit.xml"))
	random := rand.New(rand.NewPCG(2, 2))
	for round := range 16 {
		cmd := p.command("evpipe", "run")
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Duration(random.Float64() * float64(whole)))
		victim, choice := cmd.Process.Pid, random.IntN(1000)
		if others := p.processesIn(); round%2 == 1 && len(others) > 0 {
			victim = others[choice%len(others)]
		}
		_ = syscall.Kill(victim, syscall.SIGKILL) // it may have ended already
		passed := cmd.Wait() == nil
		report, err := os.ReadFile(p.path("out/junit.xml"))
		switch isTrue := bytes.Equal(report, wantReport); {
		case passed && !isTrue:
			t.Errorf("round %d passed with another report:\n%s", round, report)
		case err == nil && !isTrue && (!bytes.Contains(report, []byte("<error")) || !bytes.HasSuffix(report, []byte("</testsuites>\n"))):
			t.Errorf("round %d left a report that is neither true nor an error:\n%s", round, report)
		}
	}
	p.mustBeTidy()
}

func needMounts(t *testing.T) {
	if exec.Command("unshare", "-rm", "mount", "-t", "tmpfs", "none", t.TempDir()).Run() != nil {
		testenv.Lacks(t, "the right to mount in a namespace")
	}
}

const floorPipeline = `variable "floor" { default = 0.5 }
importer "scores" "eval" { path = "scores.csv" }
checker "threshold" "rule" {
  input    = importer.scores.eval
  metric   = "correct"
  at_least = var.floor
  sampled  = false
}`

func TestFullAndReadOnlyDisks(t *testing.T) {
	needMounts(t)
	for _, c := range []struct{ folder, options, want string }{
		{"tmp", "size=100k", "no space left"},
		{".evpipe", "size=100k", "no space left"},
		{"out", "size=4k", "no space left"},
		{"tmp", "ro", "read-only"},
		{"out", "ro", "read-only"},
	} {
		t.Run(c.folder+" "+c.options, func(t *testing.T) {
			t.Parallel()
			p := harshProject(t)
			script := `mkdir -p "$0" && mount -t tmpfs -o "$1" none "$0" && { evpipe run; echo "exit $?"; find "$0" -name '.evpipe-*'; grep -rs HOLDS out; }`
			output, _ := p.command("unshare", "-rm", "sh", "-c", script, c.folder, c.options).CombinedOutput()
			if p.mustSay(string(output), c.want); !bytes.HasSuffix(output, []byte("exit 2\n")) {
				t.Errorf("want exit 2, no temporary file and no passing export:\n%s", output)
			}
			p.mustBeTidy()
		})
	}
}

func TestVerifyDoesNotBlameABundleForAFullDisk(t *testing.T) {
	needMounts(t)
	t.Parallel()
	scores := []byte("id,correct\n")
	for i := range 60_000 {
		scores = fmt.Appendf(scores, "case-%d,1\n", i)
	}
	p := newProject(t, map[string]string{"tmp/.keep": "", "scores.csv": string(scores), "pipeline.hcl": floorPipeline})
	p.exits(0, "run -f @pipeline.hcl --out @a.evp")
	const script = `mount -t tmpfs -o size=64k none tmp && TMPDIR=$PWD/tmp evpipe verify a.evp; echo "exit $?"`
	output, _ := p.command("unshare", "-rm", "sh", "-c", script).CombinedOutput()
	if p.mustSay(string(output), "set TMPDIR"); !bytes.HasSuffix(output, []byte("exit 2\n")) {
		t.Errorf("want exit 2:\n%s", output)
	}
}

func TestRunInAReadOnlyCheckout(t *testing.T) {
	needMounts(t)
	t.Parallel()
	p := newProject(t, map[string]string{
		"tmp/.keep": "", "checkout/scores.csv": "id,correct\na,1\nb,0\n",
		"checkout/pipeline.hcl": floorPipeline,
	})
	// The first run leaves a pass in the checkout's own store, which must not stay the latest.
	const script = `code() { evpipe "$@" >/dev/null; printf %s $?; }
		export XDG_CACHE_HOME=$PWD/cache; code run checkout/pipeline.hcl
		mount --bind checkout checkout && mount -o remount,ro,bind checkout && cd checkout || exit
		code run --var floor=0.9; code verify latest
		XDG_CACHE_HOME=$PWD; code run --out ../proof.evp; code verify ../proof.evp`
	if output, _ := p.command("unshare", "-rm", "sh", "-c", script).CombinedOutput(); string(output) != "01100" {
		t.Errorf("want the exit codes 01100:\n%s", output)
	}
}

// keptProject has what a team would hate to lose: a named baseline, a filled sheet, a lock and a site.
// Each of keptChanges has work to do in it.
func keptProject(t *testing.T) project {
	files := gateFiles()
	files["tmp/.keep"], files["judged.csv"] = "", "id,input,output,judge\n"
	for i := range 40 {
		files["judged.csv"] += fmt.Sprintf("q%d,question %[1]d,answer %[1]d,%d\n", i, i%2)
	}
	rules := newProject(t, map[string]string{"a/main.hcl": `variable "a" {}`, "b/main.hcl": `variable "b" {}`})
	const commit = "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a"
	if output, err := rules.command("sh", "-c", commit).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	module := func(name string) string {
		return fmt.Sprintf("module %q { source = \"git::file://%s//%[1]s\" }\n", name, rules.dir)
	}
	files["shared.hcl"], files["unlocked.hcl"] = module("a"), module("b")
	p := newProject(t, files)
	for _, line := range []string{
		"run @pipeline.hcl", "promote -f @pipeline.hcl --as main", "site -f @pipeline.hcl --out @site", "get @shared.hcl",
		"run @pipeline.hcl --var floor=0.6", "run @pipeline.hcl --var floor=0.7", "label @judged.csv --metric judge --count 10 --out @sheet.csv",
	} {
		p.exits(0, line)
	}
	p.write("shared.hcl", module("a")+module("b"))
	p.write("sheet.csv", strings.ReplaceAll(string(testenv.ReadFile(t, p.path("sheet.csv"))), ",,,", ",pass,,"))
	return p
}

var keptChanges = []string{
	"promote --as main", "site --out site", "site --out new", "get shared.hcl", "get unlocked.hcl",
	"label judged.csv --metric judge --count 20 --out sheet.csv", "label judged.csv --metric judge --count 20 --out new.xlsx",
}

// contents returns each file but the hidden ones, which are evpipe's own.
func (p project) contents() map[string]string {
	files := map[string]string{}
	_ = fs.WalkDir(os.DirFS(p.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.Contains("/"+name, "/.") {
			files[name] = string(testenv.ReadFile(p.t, p.path(name)))
		}
		return nil // a temporary folder may go at any time
	})
	return files
}

// A command that is stopped leaves each file old or new. Given again, also several times at once, it ends its work.
func TestCommandsThatAreStoppedOrCrowdedLoseNothing(t *testing.T) {
	t.Parallel()
	kept := keptProject(t)
	before := kept.contents()
	for _, line := range append([]string{"prune --keep 1 --days 0"}, keptChanges...) {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			fresh := func() project {
				p := newProject(t, nil)
				if err := os.CopyFS(p.dir, os.DirFS(kept.dir)); err != nil {
					t.Fatal(err)
				}
				return p
			}
			args := strings.Fields("evpipe " + line)
			finish := func(p project) {
				if output, err := p.command(args...).CombinedOutput(); err != nil {
					t.Errorf("%v\n%s", err, output)
				}
			}
			p, start := fresh(), time.Now()
			finish(p)
			whole, after := time.Since(start), p.contents()
			for _, signal := range []os.Signal{os.Kill, os.Interrupt} {
				p := fresh()
				cmd := p.command(args...)
				if err := cmd.Start(); err != nil {
					t.Fatal(err)
				}
				time.Sleep(rand.N(whole))
				_, _ = cmd.Process.Signal(signal), cmd.Wait() // it may have ended already
				left := p.contents()
				for _, files := range []map[string]string{before, after} {
					for name := range files {
						if left[name] != before[name] && left[name] != after[name] {
							t.Errorf("%v left %s neither old nor new", signal, name)
						}
					}
				}
				var running sync.WaitGroup
				for range 3 {
					running.Go(func() { finish(p) })
				}
				if running.Wait(); !maps.Equal(p.contents(), after) {
					t.Errorf("after %v it ends with other files", signal)
				}
			}
		})
	}
}

// The run's file is a pipe, so the sheet is saved after label has read it and before label writes it.
func TestLabelKeepsASheetThatIsSavedMeanwhile(t *testing.T) {
	t.Parallel()
	const judged = "id,input,output,judge\na,one,yes,1\nb,two,no,0\n"
	p := newProject(t, map[string]string{"tmp/.keep": "", "judged.csv": judged})
	p.exits(0, "label @judged.csv --metric judge --count 1 --out @sheet.csv")
	filled := strings.ReplaceAll(string(testenv.ReadFile(t, p.path("sheet.csv"))), ",,,", ",pass,,")
	cmd := p.command(strings.Fields("evpipe label - --metric judge --count 2 --out sheet.csv")...)
	reader, writer := io.Pipe()
	cmd.Stdin = reader
	go func() {
		fmt.Fprint(writer, judged, strings.Repeat("\n", 1<<20)) // more than a pipe holds
		writer.CloseWithError(os.WriteFile(p.path("sheet.csv"), []byte(filled), 0o600))
	}()
	output, _ := cmd.CombinedOutput()
	if p.mustSay(string(output), "sheet.csv changed"); p.contents()["sheet.csv"] != filled {
		t.Error("the labels are lost")
	}
}

// Each command works in a folder that has no room, or room for a file or two, or is read-only.
func TestEveryCommandThatWritesLeavesAHarshDiskAsItWas(t *testing.T) {
	needMounts(t)
	t.Parallel()
	p := keptProject(t)
	p.write("disk/.keep", "")
	p.write("pipeline.hcl", gatePipeline+"approver \"a\" { key = \"k.pub\" }\napproval   \"a\" {\npolicy = true\nby = [approver.a]\n}\n")
	p.exits(0, "keygen --out @k")
	p.exits(3, "run -f @pipeline.hcl --out @a.evp")
	const script = `mount -t tmpfs -o size=1m none disk && cp -r .evpipe baselines site *.* disk && cd disk && eval "$0" && before=$(find . -type f ! -path "*/cache/*" -exec cksum {} +) &&
		{ evpipe "$@"; echo "exit $?"; [ "$before" = "$(find . -type f ! -path "*/cache/*" -exec cksum {} +)" ] && echo unchanged; }`
	const (
		full       = "{ cat /dev/zero > filler 2> /dev/null; true; }"
		nearlyFull = full + " && truncate -s -8k filler"
		readOnly   = "mount -o remount,ro,bind ."
	)
	commands := map[string][]string{
		"export a.evp --to junit --out out.xml": {full, readOnly},
		"export a.evp --to csv --out tables/":   {nearlyFull},
		"sign a.evp --key k.key":                {full, readOnly},
		"signoff --policy --key k.key":          {full, readOnly},
		"keygen --out new":                      {full + " && truncate -s -4k filler", readOnly},
		"init good.csv -f new.hcl":              {full, readOnly},
		"init --gate python -f gate.hcl":        {nearlyFull, readOnly},
		"fmt":                                   {full, readOnly},
		"graph --out graph.json":                {full, readOnly},
		"plugin new mine --lang python":         {nearlyFull, readOnly},
		"recorder write python":                 {full, readOnly},
		"prune --keep 1 --days 0":               {readOnly},
	}
	for _, line := range keptChanges {
		commands[strings.Replace(line, "promote", "promote --force", 1)] = []string{full, readOnly}
	}
	for line, disks := range commands {
		for _, disk := range disks {
			output, _ := p.command(append([]string{"unshare", "-rm", "sh", "-c", script, disk}, strings.Fields(line)...)...).CombinedOutput()
			want := map[bool]string{true: "read-only", false: "no space left"}[disk == readOnly]
			if !bytes.Contains(bytes.ToLower(output), []byte(want)) || !bytes.HasSuffix(output, []byte("exit 2\nunchanged\n")) {
				t.Errorf("evpipe %s: want %q, exit 2 and no change:\n%s", line, want, output)
			}
		}
	}
	p.mustBeTidy()
}

func TestOutputThatCannotBeWritten(t *testing.T) {
	t.Parallel()
	p := harshProject(t)
	p.write("small.csv", gateFiles()["good.csv"])
	reader, closed, err := os.Pipe()
	if err != nil || reader.Close() != nil {
		t.Fatal(err)
	}
	defer closed.Close()
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer full.Close()
	for _, stdout := range []*os.File{closed, full} {
		for _, line := range []string{"run", "run --json", "run --markdown", "log", "module evpipe/agent/v1", "rank bad.csv small.csv", "plan small.csv"} {
			cmd := p.command(strings.Fields("evpipe " + line)...)
			var stderr strings.Builder
			cmd.Stdout, cmd.Stderr = stdout, &stderr
			if cmd.Run() == nil || stdout == full && !strings.Contains(stderr.String(), "no space left") {
				t.Errorf("%s to %s: nobody got its output, and it gave %s\n%s", line, stdout.Name(), cmd.ProcessState, &stderr)
			}
		}
	}
	p.mustBeTidy()
}

func TestAnInputThatChangesWhileItIsRead(t *testing.T) {
	t.Parallel()
	p := faultyProject(t, `["faulty"]`, "", "")
	p.write("log.txt", "first\n")
	p.write("pipeline.hcl", strings.Replace(string(testenv.ReadFile(t, p.path("pipeline.hcl"))), `importer "faulty" "a" { do = "" }`, `importer "faulty" "a" { grow = "log.txt" }`, 1))
	p.mustSay(p.exits(2, "run -f @pipeline.hcl"), "log.txt: changed while it was being read")
}

func TestEightRunsAtOnce(t *testing.T) {
	t.Parallel()
	p := harshProject(t)
	var running sync.WaitGroup
	for i := range 8 {
		running.Go(func() {
			if output, err := p.command("evpipe", "run", "--var", fmt.Sprint("floor=0.", 1+i%4)).CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
	running.Wait()
	entries, err := enginetest.StoreEntries(p.dir)
	if stored, _ := filepath.Glob(p.path(".evpipe/runs/*")); err != nil || entries != 8 || len(stored) != 4 {
		t.Errorf("%d entries for %d bundles: %v", entries, len(stored), err)
	}
	p.mustBeTidy()
}
