package pipeline

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/evpipe/evpipe/core/expr"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// This file expands module blocks into the blocks of their folders.

const (
	moduleKind    = "module"
	allowPrograms = "allow_programs"
	maxNesting    = 16
	// wholeModule is the member of module.NAME by which it stands for all its rules. No output can have this name.
	wholeModule = "all rules"
)

// moduleSettings are those of a module block that are not its variables.
var moduleSettings = []string{sourceSetting, forEach, allowPrograms}

// notInModules are the blocks that could lift the caller's rules, speak for its project or write its files.
var notInModules = []string{waiver, approval, approver, runner, model.GateID, "recorder", host.Exporter, System, Suite, Evaluator}

// A module is one use of a folder of blocks, or the pipeline file itself.
type module struct {
	place
	// name is the start of its blocks' names, such as safety[eu].limits. It is "" for the pipeline.
	name   string
	parent *module
	call   *hcl.Block
	// arguments are the values that the caller gave its variables.
	arguments map[string]argument
	// ofTest are the values that one of its tests gives in their place.
	ofTest map[string]argument
	// mayRun says that it may run programs, which a fetched module does only if its caller says so.
	mayRun bool
	// isFolder marks a module that is loaded with no caller.
	isFolder bool

	blocks hcl.Blocks
	scope  *hcl.EvalContext
}

// An argument is the value of a module's variable, and where it was written.
type argument struct {
	value cty.Value
	at    hcl.Range
}

// isModule is false for the pipeline file.
func (m *module) isModule() bool { return m.call != nil || m.isFolder }

// qualify returns the name that one of the module's blocks has in the policy.
func (m *module) qualify(name string) string { return strings.TrimPrefix(m.name+"."+name, ".") }

func (p *Pipeline) newScope(m *module) {
	functions := maps.Clone(expr.Functions())
	functions["file"] = p.fileFunction(m)
	here := map[string]cty.Value{moduleKind: cty.StringVal(".")} // every path starts at the module's folder
	m.scope = &hcl.EvalContext{Variables: map[string]cty.Value{"path": cty.ObjectVal(here)}, Functions: functions}
}

// fileFunction gives the text of a file, which is then among the rules' files.
func (p *Pipeline) fileFunction(m *module) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "path", Type: cty.String}},
		Type:   function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			name, err := m.locate(args[0].AsString(), true)
			if err != nil {
				return cty.NilVal, err
			}
			text, err := p.read(name)
			return cty.StringVal(string(plainText(text))), err
		},
	})
}

// loadModule expands a module block, and returns what module.NAME stands for.
func (p *Pipeline) loadModule(parent *module, call *hcl.Block) (cty.Value, hcl.Diagnostics) {
	template, diags := p.openModule(parent, call)
	if diags.HasErrors() {
		return cty.DynamicVal, diags
	}
	each := call.Body.(*hclsyntax.Body).Attributes[forEach]
	if each == nil {
		return p.useModule(*template, parent.scope)
	}
	scopes, diags := p.instances(moduleKind, each.Expr, parent.scope)
	uses := map[string]cty.Value{}
	for _, instance := range scopes {
		m := *template
		m.name += "[" + instance.key + "]"
		value, more := p.useModule(m, instance.scope)
		if uses[instance.key], diags = value, append(diags, more...); diags.HasErrors() && !p.tolerant {
			break
		}
	}
	return cty.ObjectVal(uses), diags
}

// openModule finds and parses the files of a module block.
func (p *Pipeline) openModule(parent *module, call *hcl.Block) (*module, hcl.Diagnostics) {
	m := &module{name: parent.qualify(call.Labels[0]), parent: parent, call: call}
	var diags hcl.Diagnostics
	if m.place, diags = p.findSource(parent, call); diags.HasErrors() {
		return nil, diags
	}
	at := call.Body.(*hclsyntax.Body).Attributes[sourceSetting].Expr.Range()
	chain := []string{call.Labels[0]}
	for above := parent; above != nil; above = above.parent {
		if above.call != nil {
			chain = append([]string{above.call.Labels[0]}, chain...)
		}
		if above.dir == m.dir || SameFile(absolute(p.Dir, above.dir), absolute(p.Dir, m.dir)) {
			return nil, errorAt(at, "Cycle in modules", "This folder would include itself, by way of module.%s.", strings.Join(chain, " and module."))
		} else if len(chain) > maxNesting {
			return nil, errorAt(at, "Modules are nested too deep", "The limit is %d.", maxNesting)
		}
	}
	if diags, err := p.readModule(m); err != nil {
		return nil, errorAt(at, "Unusable module", "%s.", err)
	} else if diags.HasErrors() {
		return nil, diags
	}
	return m, nil
}

// readModule parses all the .hcl files of a module's folder.
func (p *Pipeline) readModule(m *module) (diags hcl.Diagnostics, err error) {
	names, err := p.list(m.dir)
	if err != nil {
		return nil, fmt.Errorf("the folder %s cannot be read: %w", m.dir, err)
	}
	schema := &hcl.BodySchema{Blocks: append(slices.Clone(fileSchema.Blocks), hcl.BlockHeaderSchema{Type: "output", LabelNames: []string{"name"}})}
	for _, name := range names {
		if !strings.EqualFold(path.Ext(name), ".hcl") || name[0] == '.' {
			continue
		}
		name = path.Join(m.dir, name)
		shown := filepath.Join(filepath.Dir(p.Path), name)
		if m.isReady() || filepath.IsAbs(name) {
			shown = name
		}
		if p.files[shown] == nil || p.files[shown].Body == nil {
			text, err := p.read(name)
			if err != nil {
				return nil, err
			}
			if more := p.parseFile(shown, text); more.HasErrors() {
				return more, nil
			}
		}
		content, more := p.files[shown].Body.Content(schema)
		m.blocks, diags = append(m.blocks, content.Blocks...), append(diags, more...)
	}
	if len(m.blocks) == 0 && !diags.HasErrors() {
		return nil, fmt.Errorf("the folder %s has no .hcl file with a block in it, so the module would check nothing", m.describe())
	}
	for _, block := range m.blocks {
		if slices.Contains(notInModules, block.Type) {
			diags = append(diags, errorAt(block.DefRange, "Block is not allowed in a module",
				"Only the pipeline itself can have this %s, since a module must not lift its caller's rules, speak for it or write files. Move it there.", block.Type)...)
		}
	}
	return append(diags, checkLabels(m.blocks)...), nil
}

// useModule loads one instance of a module, with its block's settings evaluated in a scope of the caller's.
func (p *Pipeline) useModule(m module, scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	attributes, diags := m.call.Body.JustAttributes()
	m.arguments, m.mayRun = map[string]argument{}, m.parent.mayRun && !m.isForeignTo(m.parent)
	for name, attribute := range attributes {
		if name == allowPrograms {
			allowed, more := p.evaluateSwitch(attribute, scope)
			m.mayRun, diags = m.parent.mayRun && allowed, append(diags, more...)
		} else if !slices.Contains(moduleSettings, name) {
			value, more := p.evaluateLocal(attribute.Expr, scope)
			m.arguments[name], diags = argument{value, attribute.Range}, append(diags, more...)
		}
	}
	if diags.HasErrors() && !p.tolerant {
		return cty.DynamicVal, diags
	}
	return p.instantiate(&m)
}

// instantiate adds the blocks of a module that has its arguments.
func (p *Pipeline) instantiate(m *module) (cty.Value, hcl.Diagnostics) {
	if p.modules = append(p.modules, m); len(p.modules) > model.MaxBlocks {
		return cty.DynamicVal, errorAt(m.call.DefRange, "Too many modules", "With this one there are more than the limit of %d, each use counted.", model.MaxBlocks)
	}
	p.newScope(m)
	firstBlock, firstDeclared := len(p.Blocks), len(p.declared)
	if diags := p.load(m, func() hcl.Diagnostics { return p.loadArguments(m) }); diags.HasErrors() && !p.tolerant {
		return cty.DynamicVal, diags
	}
	whole := &Block{Kind: moduleKind, Block: model.Block{Type: moduleKind, Name: m.name}}
	for _, b := range p.Blocks[firstBlock:] {
		if b.Kind == host.Checker {
			whole.rules = append(whole.rules, b.Address())
		}
	}
	members := map[string]cty.Value{wholeModule: cty.CapsuleVal(referenceType, whole)}
	for _, kind := range []string{host.Checker, host.Importer, claim, hazard, moduleKind} {
		members[kind] = m.scope.Variables[kind]
	}
	outputs := m.blocks.OfType("output")
	if m.call != nil && len(whole.rules) == 0 && len(p.declared) == firstDeclared {
		if diags := m.refuseIdle(len(p.Blocks) > firstBlock); diags.HasErrors() {
			return cty.DynamicVal, diags
		}
	}
	var diags hcl.Diagnostics
	for _, block := range outputs {
		if _, taken := members[block.Labels[0]]; taken {
			return cty.DynamicVal, errorAt(block.DefRange, "Output name is taken", "The caller reaches the module's blocks of that kind by this name. Choose another.")
		}
		value, more := p.outputValue(m, block)
		members[block.Labels[0]], diags = value, append(diags, more...)
	}
	return cty.ObjectVal(members), diags
}

// refuseIdle returns the fault for a module that gave no rule, unless it serves for its outputs or its evidence.
func (m *module) refuseIdle(imports bool) hcl.Diagnostics {
	hasOutputs, hasRules := len(m.blocks.OfType("output")) > 0, len(m.blocks.OfType(host.Checker)) > 0
	why := "gives no rule and no output, so it would check nothing. Add one"
	switch {
	case imports && !hasRules, (imports || hasOutputs) && m.parent.refersTo(moduleKind, m.call.Labels[0]):
		return nil
	case hasRules:
		why = "has all its rules turned off by its variables, so it would check nothing. Turn one on"
	case hasOutputs:
		why = "gives no rule, and nothing uses its outputs, so it would check nothing. Use one"
	}
	return errorAt(m.call.DefRange, "Empty module", "%s %s, or remove this block.", m.describe(), why)
}

// refersTo reports whether the module's text names a block. It goes by the text, as variables may choose among blocks.
func (m *module) refersTo(kind, name string) (found bool) {
	for _, block := range m.blocks {
		_ = hclsyntax.VisitAll(block.Body.(*hclsyntax.Body), func(node hclsyntax.Node) hcl.Diagnostics {
			if e, ok := node.(*hclsyntax.ScopeTraversalExpr); ok && e.Traversal.RootName() == kind {
				found = found || len(e.Traversal) == 1 || stepName(e.Traversal[1]) == name // a computed index could be any
			}
			return nil
		})
	}
	return found
}

func (p *Pipeline) outputValue(m *module, block *hcl.Block) (cty.Value, hcl.Diagnostics) {
	var output struct {
		Value       *hcl.Attribute `hcl:"value,optional"`
		Description string         `hcl:"description,optional"`
		Sensitive   bool           `hcl:"sensitive,optional"`
	}
	if diags := gohcl.DecodeBody(block.Body, nil, &output); diags.HasErrors() {
		return cty.DynamicVal, diags
	} else if output.Value == nil {
		return cty.DynamicVal, errorAt(block.DefRange, "Missing setting", `An output needs a "value".`)
	}
	value, diags := p.evaluateLocal(output.Value.Expr, m.scope)
	if output.Sensitive {
		value = value.Mark(sensitiveMark{})
	}
	return value, diags
}

// loadArguments gives a module's variables their values. The environment does not reach them, nor does --var
// unless the module is loaded alone.
func (p *Pipeline) loadArguments(m *module) (diags hcl.Diagnostics) {
	values, given, flags := map[string]cty.Value{}, m.given(), map[string]string{}
	if m == p.root {
		flags = p.vars
	}
	for _, block := range m.blocks.OfType("variable") {
		name := block.Labels[0]
		if slices.Contains(moduleSettings, name) {
			diags = append(diags, errorAt(block.DefRange, "Variable name is taken", "A module block has a setting of this name. Choose another.")...)
		}
		value, more := p.variableValue(m, block, flags)
		if values[name], diags = value, append(diags, more...); more.HasErrors() || value.IsKnown() {
			continue
		}
		if m.call != nil {
			diags = append(diags, errorAt(m.call.DefRange, "Missing variable", "The module needs %q, which has no default (%s). Add %[1]s = VALUE to this block.",
				name, lineOf(block.DefRange))...)
		} else if block.Body.(*hclsyntax.Body).Attributes["type"] == nil || isAnyType(block) {
			values[name], p.standIns = standIn(name), append(p.standIns, name)
		}
	}
	names := slices.Sorted(maps.Keys(values))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(names, name) {
			diags = append(diags, errorAt(given[name].at, "Unknown variable", "The module has no variable %q.%s It takes %q.", name, suggest.Hint(name, names), names)...)
		}
	}
	if m.scope.Variables["var"] = cty.ObjectVal(values); diags.HasErrors() {
		return diags
	}
	return p.validateVariables(m, false)
}

// whereFrom says where something is, to a reader who is at another place.
func whereFrom(at, reader hcl.Range) string {
	if at.Filename == reader.Filename {
		return fmt.Sprintf("on line %d", at.Start.Line)
	}
	return "in " + lineOf(at)
}

func lineOf(at hcl.Range) string { return fmt.Sprintf("%s line %d", at.Filename, at.Start.Line) }

// evaluateSwitch evaluates a setting that is true or false.
func (p *Pipeline) evaluateSwitch(attribute *hcl.Attribute, scope *hcl.EvalContext) (bool, hcl.Diagnostics) {
	value, diags := p.evaluate(attribute.Expr, scope)
	if value, _ = value.Unmark(); !diags.HasErrors() && (value.Type() != cty.Bool || value.IsNull() || !value.IsKnown()) {
		diags = errorAt(attribute.Expr.Range(), "Invalid setting", "%q is true or false.", attribute.Name)
	}
	return !diags.HasErrors() && value.True(), diags
}

// refuseProgram returns the fault for a block that would run a program in a module that may not.
func (b *Block) refuseProgram() hcl.Diagnostics {
	if b.module.mayRun {
		return nil
	}
	outermost := b.module
	for !outermost.parent.mayRun {
		outermost = outermost.parent
	}
	return b.Fault("", "Module may not run programs", fmt.Sprintf("This block runs a program, which can do all that you can. If you trust the module, add %s = true to its block (%s).",
		allowPrograms, lineOf(outermost.call.DefRange)))
}

var errEnvironment = errors.New("a module cannot read the environment; give it the value as a variable")
