package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/internal/testkit/testenv"
)

func run(t *testing.T, dir string, env []string, command ...string) (output string, code int) {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	text, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	return string(text), cmd.ProcessState.ExitCode()
}

func must(t *testing.T, dir string, env []string, command ...string) string {
	t.Helper()
	output, code := run(t, dir, env, command...)
	if code != 0 {
		t.Fatalf("%v: exit code %d\n%s", command, code, output)
	}
	return output
}

// TestInstallsWorkOutsideTheCheckout builds the last commit from two clones,
// and uses both the archive and `go install` on a user's file.
func TestInstallsWorkOutsideTheCheckout(t *testing.T) {
	if !testenv.All() {
		t.Skip("it compiles everything again, so it runs only with EVPIPE_TEST_ALL set")
	}
	work, name := t.TempDir(), "evpipe_v9.9.9_"+runtime.GOOS+"_"+runtime.GOARCH+".tar.gz"
	var sums [][]byte
	for _, clone := range []string{"a", "b"} {
		must(t, work, nil, testenv.Tool(t, "git"), "clone", "--quiet", "file://"+testenv.Root(t), clone)
		dist := filepath.Join(work, "dist-"+clone)
		if err := release(filepath.Join(work, clone), "v9.9.9", dist, []string{runtime.GOOS + "/" + runtime.GOARCH}); err != nil {
			t.Fatal(err)
		}
		must(t, dist, nil, testenv.Tool(t, "sha256sum"), "--check", "SHA256SUMS")
		sums = append(sums, testenv.ReadFile(t, filepath.Join(dist, "SHA256SUMS")))
	}
	if !bytes.Equal(sums[0], sums[1]) || !bytes.Contains(sums[0], []byte(".whl\n")) {
		t.Errorf("two folders should give the same archive and the same wheel:\n%s\n%s", sums[0], sums[1])
	}
	unpacked, installed := filepath.Join(work, "dist-a"), filepath.Join(work, "bin")
	must(t, unpacked, nil, "tar", "-xzf", name)
	if version := must(t, work, nil, filepath.Join(unpacked, "evpipe"), "version"); !strings.Contains(version, "v9.9.9") {
		t.Errorf("the archive says %s", version)
	}
	// The flags only let this build share the release's cache.
	must(t, filepath.Join(work, "a"), []string{"GOBIN=" + installed, "CGO_ENABLED=0"}, "go", "install", "-trimpath", "./cmd/evpipe")
	if err := errors.Join(os.RemoveAll(filepath.Join(work, "a")), os.RemoveAll(filepath.Join(work, "b"))); err != nil {
		t.Fatal(err)
	}

	for _, folder := range []string{unpacked, installed} {
		evpipe, project := filepath.Join(folder, "evpipe"), t.TempDir()
		if err := os.WriteFile(filepath.Join(project, "scores.csv"), []byte("id,correct\na,1\nb,1\nc,0\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		must(t, project, nil, evpipe, "init", "scores.csv")
		if output, code := run(t, project, nil, evpipe, "run"); code != 3 || !strings.Contains(output, "3 cases") {
			t.Errorf("three cases should leave it PENDING; exit code %d\n%s", code, output)
		}
		run(t, project, nil, evpipe, "run", "--out", "proof.evp")
		if output, code := run(t, project, nil, filepath.Join(unpacked, "evpipe-verify"), "proof.evp"); code != 3 {
			t.Errorf("evpipe-verify should find it PENDING too; exit code %d\n%s", code, output)
		}
	}
}
