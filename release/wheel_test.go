package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/internal/testkit/testenv"
)

func TestPythonVersions(t *testing.T) {
	for version, want := range map[string]string{
		"v1.2.3": "1.2.3", "v1.2.3-rc.1": "1.2.3rc1", "v1.2.3-Beta02": "1.2.3b2", "v1.2.3-dev": "1.2.3.dev0",
		"v1.2.3-rc.x": "1.2.3.dev0+rc.x", "v1.2.3-nightly_7": "1.2.3.dev0+nightly.7",
	} {
		if got := pythonVersion(version); got != want {
			t.Errorf("%s gives %s, want %s", version, got, want)
		}
	}
	for platform := range strings.SplitSeq(allPlatforms, ",") {
		if wheelTags[platform] == nil {
			t.Errorf("%s has no wheel", platform)
		}
	}
}

// checkRecord is given a wheel, and holds its RECORD to its files.
const checkRecord = `import base64, csv, hashlib, sys, zipfile
wheel = zipfile.ZipFile(sys.argv[1])
*names, record = wheel.namelist()
digest = lambda name: "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(wheel.read(name)).digest()).decode().rstrip("=")
want = [[name, digest(name), str(len(wheel.read(name)))] for name in names] + [[record, "", ""]]
assert list(csv.reader(wheel.read(record).decode().splitlines())) == want and "evpipe/py.typed" in names`

// TestWheelWorksWithNoGo installs a wheel into a new virtual environment, and there runs the package's tests, which
// include the README's lines and the pytest example.
func TestWheelWorksWithNoGo(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it takes a virtual environment to have the folders of Unix")
	}
	root, work := testenv.Root(t), t.TempDir()
	python := filepath.Join(filepath.Dir(testenv.Tool(t, "pytest")), "python3")
	if _, err := os.Stat(python); err != nil {
		python = testenv.Tool(t, "python3")
	}
	tools, code := run(t, work, nil, python, "-c", `import importlib.util as u, pathlib
assert all(map(u.find_spec, ["pandas", "pip", "pytest_rerunfailures", "xdist"]))
print(pathlib.Path(u.find_spec("pytest").origin).parents[1])`)
	if code != 0 {
		testenv.Lacks(t, "the Python packages in .ci/requirements.txt")
	}

	// The release's own flags would compile everything again. The test of installs covers them.
	must(t, root, nil, "go", "build", "-ldflags=-s -w -X main.version=v9.9.9", "-o", work, "./cmd/evpipe")
	built := []file{{"evpipe", 0o755, testenv.ReadFile(t, filepath.Join(work, "evpipe"))}}
	name, files, err := wheel(root, "v9.9.9", runtime.GOOS+"/"+runtime.GOARCH, built)
	if err != nil {
		t.Fatal(err)
	}
	packed, err := zipOf(files)
	if err == nil {
		err = os.WriteFile(filepath.Join(work, name), packed, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	must(t, work, nil, python, "-c", checkRecord, name)

	bin := filepath.Join(work, "venv", "bin")
	inside, noGo := filepath.Join(bin, "python"), []string{"PATH=" + bin, "EVPIPE_BINARY=", "PYTHONPATH="}
	must(t, work, nil, python, "-m", "venv", "--without-pip", "venv")
	must(t, work, noGo, python, "-m", "pip", "--python", inside, "install", "--no-index", "--disable-pip-version-check", name)
	for _, command := range [][]string{{filepath.Join(bin, "evpipe"), "version"}, {inside, "-m", "evpipe", "version"}} {
		if version := must(t, work, noGo, command...); !strings.Contains(version, "v9.9.9") {
			t.Errorf("%v says %s", command, version)
		}
	}
	// So far it has had no other package. The tests borrow pytest and pandas, which would be slow to install.
	packages := must(t, work, noGo, inside, "-c", "import sysconfig; print(sysconfig.get_path('purelib'), end='')")
	if err := os.WriteFile(filepath.Join(packages, "tools.pth"), []byte(tools), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Log(must(t, work, noGo, inside, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", "--basetemp=tests",
		filepath.Join(root, "release", "python", "tests")))
}
