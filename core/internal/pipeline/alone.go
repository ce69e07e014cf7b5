package pipeline

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/model"
)

// This file loads a module with no caller, as its tests need it.

// aloneFile stands for the pipeline file in a module's folder, where it names the lock.
const aloneFile = "module"

// moduleFolder returns the folder that a path means, if it is one, or is the default file of a folder that has only
// a module's files.
func moduleFolder(path string) (string, bool) {
	info, err := os.Stat(path)
	if err == nil || path != DefaultFile {
		return path, err == nil && info.IsDir()
	}
	names, _ := filepath.Glob("*.hcl") // the pattern is sound
	return ".", len(names) > 0
}

// open parses a pipeline's file, or with orModule a module's folder, and evaluates nothing.
func open(path string, orModule bool) (*Pipeline, error) {
	folder, isModule := moduleFolder(path)
	if !isModule || !orModule {
		source, err := readSource(path)
		if err != nil {
			return nil, err
		}
		return openText(path, source)
	}
	if inner := filepath.Join(folder, DefaultFile); holdsPipeline(inner) {
		return open(inner, false)
	}
	dir, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	p := newPipeline(filepath.Join(folder, aloneFile), dir)
	p.root.isFolder = true
	diags, err := p.readModule(p.root)
	if err != nil {
		return nil, err
	}
	readsFiles := func(b *hcl.Block) bool { return !(&Block{syntax: b}).writes(input) }
	if folder != path && slices.ContainsFunc(p.root.blocks.OfType(host.Importer), readsFiles) {
		return open(path, false) // these are pipelines of other names, and the user meant one of them
	}
	return p, p.Error(diags)
}

// LoadOrModule is Load that also takes a module's folder. Its variables that have neither a type nor a value stand
// for importers.
func LoadOrModule(path string, vars map[string]string) (*Pipeline, error) {
	p, err := open(path, true)
	if err != nil {
		return nil, err
	} else if !p.IsModule() {
		return p, p.loadAll(vars)
	}
	for name := range vars {
		if !slices.ContainsFunc(p.root.blocks.OfType("variable"), func(b *hcl.Block) bool { return b.Labels[0] == name }) {
			return nil, fmt.Errorf("--var sets %q, which the module does not declare", name)
		}
	}
	p.vars, p.modules = vars, []*module{p.root}
	return p, nil
}

// IsModule reports whether this is a module's folder, whose blocks are only in its Suites.
func (p *Pipeline) IsModule() bool { return p.root.isFolder }

// isolate returns a pipeline of one module alone. Its variables have their defaults, unless a test gives others, so
// that its tests mean the same for every caller. One with no default keeps the caller's value.
func (p *Pipeline) isolate(m *module, given map[string]argument) (*Pipeline, hcl.Diagnostics) {
	alone, own := *p, *m
	alone.Blocks, alone.declared, alone.modules, alone.standIns, alone.Gate, alone.Recorders = nil, nil, nil, nil, nil, nil
	own.arguments = map[string]argument{}
	for _, block := range m.blocks.OfType("variable") {
		if value, set := m.arguments[block.Labels[0]]; set && block.Body.(*hclsyntax.Body).Attributes["default"] == nil {
			own.arguments[block.Labels[0]] = value
		}
	}
	own.ofTest = given
	if m == p.root {
		alone.root = &own
	}
	_, diags := alone.instantiate(&own)
	if !diags.HasErrors() {
		diags = alone.index()
	}
	return &alone, diags
}

// standIn returns a reference to an importer that only a test's evidence fills.
func standIn(name string) cty.Value {
	return cty.CapsuleVal(referenceType, &Block{Kind: host.Importer, Block: model.Block{Type: "trace", Name: "var." + name}})
}

func isAnyType(variable *hcl.Block) bool {
	return hcl.ExprAsKeyword(variable.Body.(*hclsyntax.Body).Attributes["type"].Expr) == "any"
}

// A TestSuite is some tests, and the pipeline whose checkers they try.
type TestSuite struct {
	*Pipeline
	Tests []Test
}

// Suites returns the pipeline's own tests, and then those of each module's folder, once however often it is used.
func (p *Pipeline) Suites() (suites []TestSuite, err error) {
	if !p.IsModule() {
		tests, err := p.ownTests()
		if suites = append(suites, TestSuite{p, tests}); err != nil {
			return nil, err
		}
	}
	waiting, seen := slices.Clone(p.modules), map[string]bool{}
	for i := 0; i < len(waiting); i++ {
		m := waiting[i]
		if seen[m.dir] {
			continue
		}
		seen[m.dir] = true
		own, err := p.moduleSuites(m)
		if err != nil {
			return nil, err
		}
		for _, suite := range own {
			suites, waiting = append(suites, suite), append(waiting, suite.modules...)
		}
	}
	return suites, nil
}

// moduleSuites groups a module's tests by the variables that they give.
func (p *Pipeline) moduleSuites(m *module) (suites []TestSuite, err error) {
	tests, index := m.blocks.OfType(testHeader.Type), map[string]int{}
	if len(tests) == 0 && m == p.root {
		alone, diags := p.isolate(m, nil)
		return []TestSuite{{alone, nil}}, alone.Error(diags)
	}
	for _, test := range tests {
		text, given := "", map[string]argument{}
		if attribute := test.Body.(*hclsyntax.Body).Attributes[testVariables]; attribute != nil {
			text = oneLine(attribute.Range().SliceBytes(p.files[attribute.Range().Filename].Bytes))
			pairs, diags := hcl.ExprMap(attribute.Expr)
			for _, pair := range pairs {
				value, more := p.evaluateLocal(pair.Value, m.constants())
				given[hcl.ExprAsKeyword(pair.Key)], diags = argument{value, pair.Value.Range()}, append(diags, more...)
			}
			if diags.HasErrors() {
				return nil, p.Error(diags)
			}
		}
		if _, found := index[text]; !found {
			alone, diags := p.isolate(m, given)
			if diags.HasErrors() {
				return nil, alone.Error(diags)
			}
			index[text], suites = len(suites), append(suites, TestSuite{Pipeline: alone})
		}
		suite := &suites[index[text]]
		decoded, err := suite.decodeTests(suite.modules[0], hcl.Blocks{test}, nil)
		if suite.Tests = append(suite.Tests, decoded...); err != nil {
			return nil, err
		}
	}
	return suites, nil
}

// constants returns a scope with a module's functions and none of its names.
func (m *module) constants() *hcl.EvalContext {
	return &hcl.EvalContext{Functions: m.scope.Functions}
}

// given returns the values of the module's variables that do not come from their defaults.
func (m *module) given() map[string]argument {
	all := map[string]argument{}
	maps.Copy(all, m.arguments)
	maps.Copy(all, m.ofTest)
	return all
}
