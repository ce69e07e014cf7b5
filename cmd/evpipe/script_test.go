package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/evpipe/evpipe/cmd/evpipe/builtin"
	"github.com/evpipe/evpipe/core/engine"
	"github.com/evpipe/evpipe/internal/testkit/testenv"
)

var update = flag.Bool("update", false, "rewrite generated docs and the expected output in scripts")

// programs are put on the PATH of every test.
var programs = map[string]func(){"evpipe": main}

// TestMain makes the test binary serve as evpipe, and so as its plugins too.
func TestMain(m *testing.M) {
	engine.ServeIfChild(builtin.Plugins...)
	testscript.Main(m, programs)
}

// TestScripts runs testdata/script and its folders. $ROOT is the repository.
// Besides testscript's own commands there are:
//
//	exits CODE PROGRAM ARG...   run a program that must end with this exit code
//	json PATH WANT              the value at a dotted path in the last stdout; # is a list's length
//	borrow FOLDER NAME          make a folder of the repository readable under a name
//	corpus                      set $CORPUS, or skip
//	tool NAME                   skip unless a program is installed
func TestScripts(t *testing.T) {
	root := testenv.Root(t)
	scripts, err := doublestar.FilepathGlob("testdata/script/**/*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Files:         scripts,
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Setenv("ROOT", root)
			env.Values["t"] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exitsCommand,
			"borrow": func(ts *testscript.TestScript, _ bool, args []string) {
				from, to := filepath.Join(root, args[0]), ts.MkAbs(args[1])
				if runtime.GOOS == "windows" { // where a link needs a privilege
					ts.Check(os.CopyFS(to, os.DirFS(from)))
				} else {
					ts.Check(os.Symlink(from, to))
				}
			},
			"json": jsonCommand,
			"corpus": func(ts *testscript.TestScript, _ bool, _ []string) {
				ts.Setenv("CORPUS", testenv.Corpus(ts.Value("t").(testing.TB)))
			},
			"tool": func(ts *testscript.TestScript, _ bool, args []string) {
				testenv.Tool(ts.Value("t").(testing.TB), args[0])
			},
		},
	})
}

func exitsCommand(ts *testscript.TestScript, _ bool, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func jsonCommand(ts *testscript.TestScript, negated bool, args []string) {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &value))
	for step := range strings.SplitSeq(args[0], ".") {
		list, _ := value.([]any)
		object, _ := value.(map[string]any)
		index, err := strconv.Atoi(step)
		member, isMember := object[step]
		switch {
		case isMember:
			value = member
		case step == "#" && list != nil:
			value = len(list)
		case err == nil && index < len(list):
			value = list[index]
		default:
			ts.Fatalf("%s: there is no %q", args[0], step)
		}
	}
	if got := fmt.Sprint(value); (got == args[1]) == negated {
		ts.Fatalf("%s is %s", args[0], got)
	}
}
