package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/x/fileio"
	"github.com/evpipe/evpipe/core/x/lazy"
)

// baselineFolder is beside the store and not in it, as many projects tell git to ignore the whole store.
const baselineFolder = "baselines"

// Anchor is the usual name of the baseline that stays fixed while others move.
const Anchor = "anchor"

var (
	// Names have no capitals, since two that differ only in case are one file on macOS and Windows.
	baselineName = lazy.Regexp(`^[a-z0-9]([a-z0-9._-]{0,62}[a-z0-9])?$`)
	deviceName   = lazy.Regexp(`^(con|prn|aux|nul|com[0-9]|lpt[0-9])(\.|$)`)
)

// CheckName refuses a baseline's name unless it is one and the same file on every platform.
func CheckName(name string) error {
	switch {
	case !baselineName().MatchString(name):
		return fmt.Errorf("%.80q cannot name a baseline: use up to 64 small letters and digits, with . _ or - between them, as in main or v1.4", name)
	case deviceName().MatchString(name):
		return fmt.Errorf("%q cannot name a baseline, as Windows has a device of that name; choose another", name)
	case name == Latest:
		return fmt.Errorf("%q cannot name a baseline, as it stands for the last run; choose another name, such as main", name)
	}
	return nil
}

// BaselineFile returns the path of a named baseline from the project's folder, with forward slashes.
func BaselineFile(name string) string { return baselineFolder + "/" + name + ".evp" }

// Baseline returns the path that a named baseline has, or would have.
func (s Store) Baseline(name string) string {
	return filepath.Join(s.project, filepath.FromSlash(BaselineFile(name)))
}

// Baselines returns the names of the project's baselines, in order.
func (s Store) Baselines() (names []string, err error) {
	folder := filepath.Join(s.project, baselineFolder)
	if info, err := os.Stat(folder); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		return nil, nil
	}
	files, err := os.ReadDir(folder)
	for _, file := range files {
		if name, is := strings.CutSuffix(file.Name(), ".evp"); is && CheckName(name) == nil && fileio.IsRegular(s.Baseline(name)) {
			names = append(names, name)
		}
	}
	return names, err
}

// PrepareBaselines makes the baselines' folder, and tells git to convert no line ends in them and not to ignore them.
func (s Store) PrepareBaselines() error {
	folder := filepath.Join(s.project, baselineFolder)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	return errors.Join(addLine(filepath.Join(folder, ".gitattributes"), "*.evp binary"), addLine(filepath.Join(folder, ".gitignore"), "!*.evp"))
}

// addLine appends a line to a file that lacks it.
func addLine(path, line string) error {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if slices.Contains(strings.Split(strings.ReplaceAll(string(text), "\r", ""), "\n"), line) {
		return nil
	}
	if len(text) > 0 && text[len(text)-1] != '\n' {
		line = "\n" + line
	}
	return appendTo(path, []byte(line+"\n"))
}
