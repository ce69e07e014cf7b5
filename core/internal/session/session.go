// Package session holds what every command needs: plugin processes, the pipeline's plan, and temporary files.
package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/verify"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// Audit reads every run in full, and returns the first that is not what it claims.
func (s *Session) Audit(evidence *bundle.Evidence) (*bundle.Run, error) {
	defer s.TrackAudit()()
	return evidence.Audit(s.Ctx)
}

// TrackAudit tells the observer that an audit has started. Call done when it ends.
func (s *Session) TrackAudit() (done func()) {
	_, done = s.Track("auditing the evidence")
	return done
}

// StopPlugins ends a session's processes and leaves its host open.
func (s *Session) StopPlugins() {
	for _, start := range s.plugins {
		if p, err := start(); err == nil {
			p.Stop()
		}
	}
}

// A Session is the plugin processes and temporary files of one command.
type Session struct {
	Ctx      context.Context
	Host     *host.Host
	observer api.Observer
	builtin  host.Program
	timeout  time.Duration
	// Project is the pipeline that the user gave, if any. Only it can name a program to start.
	Project *pipeline.Pipeline

	input savedInput

	mu      sync.Mutex
	plugins map[string]func() (*Plugin, error) // by "KIND NAME"
}

// A Plugin is one importer, checker or exporter in a process of its own.
type Plugin struct {
	*host.Plugin
	Spec    *host.Spec
	Outside bool
	Guarded bool // it is a checker that evpipe did not write
}

// OpenProject opens a session for a loaded pipeline, which may be nil.
func (c *Config) OpenProject(ctx context.Context, project *pipeline.Pipeline) (s *Session, err error) {
	s = &Session{
		Ctx: ctx, Project: project, timeout: c.Timeout, observer: cmp.Or[api.Observer](c.Observer, noObserver{}),
		plugins: map[string]func() (*Plugin, error){},
	}
	binary := ""
	if c.Builtin != nil {
		s.builtin = *c.Builtin
	} else {
		if binary, err = c.Executable(); err != nil {
			return nil, err
		}
		s.builtin = host.Program{Command: []string{binary, host.ServeArgument}, Self: c.Binary == ""}
	}
	if project != nil {
		s.builtin.Dir = project.Dir
	}
	s.Host, err = host.New(binary)
	return s, err
}

// WithoutProject returns a session that shares the temporary files of s, and can start only built-in plugins.
// End it with StopPlugins.
func (s *Session) WithoutProject() *Session {
	return &Session{
		Ctx: s.Ctx, Host: s.Host, observer: s.observer, builtin: s.builtin, timeout: s.timeout,
		plugins: map[string]func() (*Plugin, error){},
	}
}

// Close stops the plugins, removes the temporary files, and tells the observer what the plugins printed.
func (s *Session) Close() {
	// What cannot be removed is in a temporary folder, and spoils no result.
	_ = s.Host.Close()
	for _, name := range slices.Sorted(maps.Keys(s.plugins)) {
		var output string
		p, err := s.plugins[name]()
		if broke, ok := errors.AsType[*host.Error](err); ok {
			output = broke.Output
		} else if err == nil {
			output = p.Output()
		}
		if output != "" {
			s.observer.Printed(name, s.redact(output))
		}
	}
}

// A UnknownPluginError says that a program has no plugin of a kind and name.
type UnknownPluginError struct{ text string }

func (e *UnknownPluginError) Error() string { return e.text }

// Is lets a replay tell a checker that is not known from one that broke.
func (e *UnknownPluginError) Is(target error) bool { return target == verify.ErrNoChecker }

// Plugin returns the process for a kind and name, starting it on first use.
func (s *Session) Plugin(kind, name string) (*Plugin, error) {
	s.mu.Lock()
	key := kind + " " + name
	if s.plugins[key] == nil {
		s.plugins[key] = sync.OnceValues(func() (*Plugin, error) { return s.start(kind, name) })
	}
	start := s.plugins[key]
	s.mu.Unlock()
	return start()
}

// builtins returns a process of evpipe's own, to ask about all built-in plugins.
func (s *Session) builtins() (*Plugin, error) { return s.Plugin("built-in", "") }

func (s *Session) start(kind, name string) (*Plugin, error) {
	p, program := new(Plugin), s.builtin
	if declared := s.DeclaredPlugins()[name]; declared != nil {
		p.Outside, program = true, declared.Program
	}
	program.Only, program.Timeout = name, cmp.Or(program.Timeout, s.timeout)
	var err error
	if p.Plugin, err = s.Host.Start(s.Ctx, cmp.Or(name, "host"), program); err != nil {
		return nil, err
	}
	if !p.Outside {
		model.RegisterTemplates(p.Wordings())
	}
	if kind != host.Importer && kind != host.Checker && kind != host.Exporter {
		return p, nil
	}
	var names []string
	for _, spec := range p.Specs() {
		if spec.Kind == kind && spec.Name == name {
			if p.Spec = spec; kind == host.Checker && (p.Outside || slices.Contains(program.Outside, name)) ||
				kind == host.Importer && p.Outside && host.TakesInput(spec) {
				p.setGuarded()
			}
			return p, nil
		} else if spec.Kind == kind {
			names = append(names, spec.Name)
		}
	}
	p.Stop()
	if p.Outside {
		return nil, &UnknownPluginError{fmt.Sprintf("The program of plugin %q has no %s of that name.%s", name, kind, suggest.Hint(name, names))}
	}
	slices.Sort(names)
	hint := suggest.Hint(name, slices.AppendSeq(slices.Clone(names), maps.Keys(s.DeclaredPlugins())))
	return nil, &UnknownPluginError{fmt.Sprintf("There is no %s named %q.%s The built-in ones are %s.", kind, name, hint, strings.Join(names, ", "))}
}

// DeclaredPlugins returns the project's outside plugins.
func (s *Session) DeclaredPlugins() map[string]*pipeline.Plugin {
	if s.Project == nil {
		return nil
	}
	return s.Project.Plugins
}

// Track reports a task to the observer. Call done when it ends.
func (s *Session) Track(task string) (progress func(int64), done func()) {
	s.observer.Progress(task, 0)
	return func(bytes int64) { s.observer.Progress(task, bytes) }, func() { s.observer.Done(task) }
}

// Report gives the observer a line to show, if it takes any.
func (s *Session) Report(format string, args ...any) {
	if reporter, ok := s.observer.(api.Reporter); ok {
		reporter.Report(s.redact(fmt.Sprintf(format, args...)))
	}
}

func (s *Session) redact(text string) string {
	if s.Project == nil {
		return text
	}
	return s.Project.Redact(text)
}

// ErrorNote turns an error into a note that is safe in a bundle.
func (s *Session) ErrorNote(err error) model.Note {
	const longest = 2000
	text := s.redact(err.Error())
	home, _ := os.UserHomeDir()
	for _, folder := range []string{s.Host.Scratch(), s.builtin.Dir, home} {
		if len(folder) > 1 {
			text = strings.ReplaceAll(text, folder+string(filepath.Separator), "")
		}
	}
	return model.Broke.With(strings.ToValidUTF8(text[:min(len(text), longest)], "?"))
}

// RenderNotes stores the full text in an outside plugin's notes, as a verifier does not have their templates.
func (p *Plugin) RenderNotes(notes ...*model.Note) {
	if p.Outside {
		for _, note := range notes {
			note.Render(p.Wordings())
		}
	}
}

// Pointers returns a pointer to each element of some lists, in order.
func Pointers[T any](lists ...[]T) (all []*T) {
	for _, list := range lists {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}
