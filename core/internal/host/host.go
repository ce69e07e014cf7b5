// Package host runs plugins as processes, and sees to it that none can hang
// evpipe, drown it in output, read its stdin or outlive it.
package host

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/evpipe/evpipe/core/internal/wire"
)

// The arguments with which evpipe starts itself.
const (
	ServeArgument   = "--serve-plugins"
	JanitorArgument = "--serve-janitor"
)

// How long a plugin may take to shake hands, and to go without progress.
const (
	defaultStartTimeout = 15 * time.Second
	defaultTimeout      = time.Minute
)

// The kinds of plugin.
const (
	Importer = wire.Importer
	Checker  = wire.Checker
	Exporter = wire.Exporter
)

// A Spec is what a plugin says of itself, and a Setting one of its settings.
type (
	Spec    = wire.Component
	Setting = wire.Setting
)

// A Program is a way to start plugins.
type Program struct {
	Command []string
	Dir     string
	// Env is added to the few variables that every plugin gets, as NAME=value.
	Env []string
	// Timeout replaces both default timeouts.
	Timeout time.Duration
	// Pin, if set, is a file that must have a digest before and after the start.
	Pin *Pin
	// Only, if set, names the one plugin that is wanted. The others' specs may have only a kind and a name.
	Only string
	// Self says that the program is the running one, so the two have no wordings to exchange.
	Self bool
	// Outside names the checkers in the built-in program that are not evpipe's own. It is for package sdktest.
	Outside []string
	// Connect stands in for starting a process. It is for package sdktest.
	Connect func() (wire.PluginClient, error)
}

// A Host owns plugin processes and temporary files until Close. If evpipe is
// killed first, a janitor process cleans up. It is safe for concurrent use.
type Host struct {
	scratch string
	sockets string
	janitor *janitor

	mu      sync.Mutex
	plugins []*Plugin
	trash   []string
}

// New returns a host whose janitor is the given evpipe binary. With "" it has none.
func New(binary string) (*Host, error) {
	h := new(Host)
	var err error
	if binary != "" {
		if h.janitor, err = startJanitor(binary); err != nil {
			return nil, err
		}
	}
	if h.scratch, err = h.privateFolder(os.TempDir()); err == nil {
		h.sockets = h.scratch
		// A socket's path must fit in about 100 bytes, 40 of which go-plugin takes.
		if len(h.scratch) > 55 && filepath.Separator == '/' {
			h.sockets, err = h.privateFolder("/tmp")
		}
	}
	if err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

func (h *Host) privateFolder(parent string) (string, error) {
	path, err := filepath.Abs(h.TempPath(parent))
	if err != nil {
		return "", err
	}
	return path, os.Mkdir(path, 0o700)
}

// Scratch returns a private folder that is removed with the host.
func (h *Host) Scratch() string { return h.scratch }

// TempPath returns an unused path in a folder. Whatever is at that path is
// removed with the host, so a file that is to stay must be renamed.
func (h *Host) TempPath(folder string) string {
	path := filepath.Join(folder, ".evpipe-"+rand.Text()[:10])
	h.mu.Lock()
	defer h.mu.Unlock()
	h.trash = append(h.trash, path)
	h.janitor.remove(path)
	return path
}

// Close ends every plugin, with all that it started, and removes the temporary files.
func (h *Host) Close() (err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var stopping sync.WaitGroup
	for _, p := range h.plugins {
		stopping.Go(p.Stop)
	}
	stopping.Wait()
	for _, path := range h.trash {
		err = errors.Join(err, os.RemoveAll(path))
	}
	h.janitor.stop()
	return err
}

// environment returns the little that a program needs to run at all.
func (h *Host) environment() []string {
	var env []string
	for _, name := range wire.TempVariables {
		env = append(env, name+"="+h.scratch)
	}
	for _, name := range slices.Concat(wire.Inherited, []string{"EVPIPE_SCRIPT_LOG"}) {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}
