// Package gitrun runs the git program.
package gitrun

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// A Git runs commands in one folder.
type Git struct {
	Dir string
	// Env is added to evpipe's own environment, and Input is each command's standard input.
	Env   []string
	Input string
}

// overrides undo the settings that would let git pass over a change.
var overrides = []string{
	"--no-replace-objects", "--no-optional-locks",
	"-c", "core.fsmonitor=false", "-c", "core.trustctime=true", "-c", "core.checkStat=default", "-c", "diff.autoRefreshIndex=true",
}

// Run returns what a command prints.
func (g Git) Run(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", slices.Concat(overrides, args)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stderr = g.Dir, strings.NewReader(g.Input), &stderr
	// A hook gets these, and they would point git at another tree than the one in Dir.
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE"
	}), g.Env...)
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return "", errors.New("git is not installed")
	} else if err != nil {
		first, _, _ := strings.Cut(stderr.String(), "\n")
		return "", fmt.Errorf("git %s: %s", args[0], cmp.Or(strings.TrimPrefix(first, "fatal: "), err.Error()))
	}
	return string(out), nil
}

// List is Run for a command that ends each item with a zero byte.
func (g Git) List(ctx context.Context, args ...string) ([]string, error) {
	text, err := g.Run(ctx, args...)
	return strings.FieldsFunc(text, func(c rune) bool { return c == 0 }), err
}

// Commit returns the full id of the commit that a revision names.
func (g Git) Commit(ctx context.Context, revision string) (string, error) {
	id, err := g.Run(ctx, "rev-parse", "--verify", "--end-of-options", revision+"^{commit}")
	return strings.TrimSpace(id), err
}
