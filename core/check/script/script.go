// Package script runs a project's Starlark scripts on evidence. A script can reach nothing but what it is given, and
// its steps and memory are counted, so anyone can replay it from a bundle and get the same answer.
package script

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/evpipe/evpipe/core/check/script/internal/startup"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/suggest"
)

const largestSource = 256 << 10

func init() { startup.Done() }

// A Program is a compiled script. Its globals are frozen, so any number of goroutines can use it.
type Program struct {
	// Print takes each line that the script prints, with control characters escaped. It may be nil.
	Print func(line string)

	name, source string
	globals      starlark.StringDict
	outline
}

// Compile compiles a script and runs its top level. An error names the file and the line.
func Compile(name string, source []byte) (*Program, error) {
	if len(source) > largestSource {
		return nil, fmt.Errorf("%s is larger than the limit of %d KiB; split it into several scripts", name, largestSource>>10)
	}
	// The interpreter would end the script at a NUL, and garble an accent so that a test for it never matches.
	if !utf8.Valid(source) || slices.Contains(source, 0) {
		return nil, fmt.Errorf("%s is not UTF-8 text; save it as UTF-8", name)
	}
	p := &Program{name: name, source: strings.ReplaceAll(strings.TrimPrefix(string(source), "\ufeff"), "\r\n", "\n")}
	options := &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true}
	file, err := options.Parse(name, fromPython(p.source, 0), 0)
	if err != nil {
		return nil, p.explain(err)
	}
	if p.outline, err = rewrite(file); err != nil {
		return nil, p.explain(err)
	}
	compiled, err := starlark.FileProgram(file, predeclared().Has)
	if err != nil {
		return nil, p.explain(err)
	}
	m := p.newMachine(context.Background(), "", nil)
	err = m.within(0, func() (err error) {
		if p.globals, err = compiled.Init(m.thread, predeclared()); err == nil {
			for _, name := range p.globals.Keys() {
				m.weigh(p.globals[name]) // freezing walks them too
			}
			p.globals.Freeze()
		}
		return err
	})
	return p, err
}

// Defines returns those of some functions that the script has. It must have one, and each must take one argument.
func (p *Program) Defines(names ...string) (defined []string, _ error) {
	for _, name := range names {
		if f, ok := p.globals[name].(*starlark.Function); ok {
			if f.NumParams() == 0 || f.NumParams() > 1 && f.ParamDefault(1) == nil {
				return nil, p.errorAt(int(f.Position().Line), name+" must take one argument")
			}
			defined = append(defined, name)
		}
	}
	if len(defined) > 0 {
		return defined, nil
	}
	problem := fmt.Sprintf("%s has no function %s", p.name, strings.Join(names, " or "))
	if near := suggest.Name(names[0], p.globals.Keys()); near != "" && near != names[0] {
		problem += "; it has " + near
	}
	return nil, errors.New(problem)
}

func (p *Program) errorAt(line int, problem string) error {
	const longest = 400
	if line == 0 {
		return fmt.Errorf("%s: %s", p.name, model.Shorten(problem, longest))
	}
	return fmt.Errorf("%s:%d: %s", p.name, line, model.Shorten(problem, longest))
}

// explain gives any error of the interpreter its line, and says what to write in place of Python.
func (p *Program) explain(err error) error {
	line, problem, isSyntax := 0, err.Error(), false
	if bad, ok := errors.AsType[syntax.Error](err); ok {
		line, problem, isSyntax = int(bad.Pos.Line), bad.Msg, true
	} else if list, ok := errors.AsType[resolve.ErrorList](err); ok {
		line, problem = int(list[0].Pos.Line), list[0].Msg
	} else if failed, ok := errors.AsType[*starlark.EvalError](err); ok {
		line, problem = p.lineOf(failed.CallStack), failed.Msg
	}
	text := ""
	if lines := strings.Split(p.source, "\n"); isSyntax && line >= 1 && line <= len(lines) {
		text = lines[line-1]
	}
	return p.errorAt(line, withAdvice(problem, text))
}

// lineOf returns the script's innermost line in a stack, or 0.
func (p *Program) lineOf(stack starlark.CallStack) int {
	for _, frame := range slices.Backward(stack) {
		if frame.Pos.Filename() == p.name && frame.Pos.Line > 0 {
			return int(frame.Pos.Line)
		}
	}
	return 0
}
