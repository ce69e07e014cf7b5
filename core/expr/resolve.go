package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/evpipe/evpipe/core/x/suggest"
)

// Resolve prints an expression as the self-contained text that a policy stores.
// Comments, spacing and needless parentheses are dropped. A reference to
// anything but one of roots is replaced by its value in ctx, which may be nil.
// Resolving the result again gives the same text.
func Resolve(e hcl.Expression, ctx *hcl.EvalContext, roots ...string) (string, hcl.Diagnostics) {
	r := resolver{ctx: ctx, names: slices.Clone(roots), roots: len(roots)}
	text := r.print(e).text
	if !r.diags.HasErrors() {
		if _, err := parse(text); err != nil {
			r.refuse(e.Range(), "Expression cannot be stored", "With its variables filled in, %s.", err)
		}
	}
	if r.diags.HasErrors() {
		return "", r.diags
	}
	return text, r.diags
}

// A resolver prints a syntax tree and checks the names in it.
type resolver struct {
	ctx     *hcl.EvalContext
	names   []string // the roots, then the variables of the enclosing for expressions
	roots   int      // how many of the names are roots
	guards  int      // how many try and can calls enclose the current node
	depth   int
	inlined int // bytes of values printed so far
	diags   hcl.Diagnostics
}

// refuse records an error. It carries no value, so none can be printed from it.
func (r *resolver) refuse(at hcl.Range, summary, format string, args ...any) piece {
	r.diags = append(r.diags, &hcl.Diagnostic{
		Severity: hcl.DiagError, Summary: summary, Detail: fmt.Sprintf(format, args...), Subject: &at,
	})
	return term("null")
}

func (r *resolver) print(e hcl.Expression) piece {
	r.depth++
	defer func() { r.depth-- }()
	if r.depth > maxDepth {
		return r.refuse(e.Range(), "Expression cannot be stored", "Split it up: %s.", errTooDeep)
	}
	switch e := e.(type) {
	case *hclsyntax.ParenthesesExpr:
		return r.print(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return r.print(e.Wrapped)
	case *hclsyntax.TemplateExpr:
		return r.template(e)
	case *hclsyntax.ScopeTraversalExpr:
		return r.reference(e.Traversal)
	case *hclsyntax.RelativeTraversalExpr:
		return term(r.source(e.Source) + r.steps(e.Traversal))
	case *hclsyntax.IndexExpr:
		return term(r.source(e.Collection) + r.print(e.Key).asStep())
	case *hclsyntax.SplatExpr:
		return piece{text: r.source(e.Source) + "[*]" + r.print(e.Each).text, binds: bindsSplat}
	case *hclsyntax.AnonSymbolExpr:
		return term("")
	case *hclsyntax.UnaryOpExpr:
		return piece{text: operators[e.Op].symbol + r.print(e.Val).within(bindsSign), binds: bindsSign}
	case *hclsyntax.BinaryOpExpr:
		op := operators[e.Op]
		onLeft, onRight := op.binds, op.binds+1
		if op.binds == bindsEquality { // few readers know that a == b < c means a == (b < c)
			onLeft, onRight = bindsSum, bindsSum
		}
		left, right := r.print(e.LHS).within(onLeft), r.print(e.RHS).within(onRight)
		return piece{text: left + " " + op.symbol + " " + right, binds: op.binds}
	case *hclsyntax.ConditionalExpr:
		condition, ifTrue := r.print(e.Condition).within(bindsOr), r.print(e.TrueResult).within(bindsOr)
		return piece{text: condition + " ? " + ifTrue + " : " + r.print(e.FalseResult).text, binds: bindsConditional}
	case *hclsyntax.FunctionCallExpr:
		return r.call(e)
	case *hclsyntax.TupleConsExpr:
		return term(brackets(r.list(e.Exprs)))
	case *hclsyntax.ObjectConsExpr:
		return r.object(e)
	case *hclsyntax.ForExpr:
		return r.loop(e)
	default:
		value, diags := e.Value(r.ctx)
		if r.diags = append(r.diags, diags...); diags.HasErrors() {
			return term("null")
		}
		return r.value(value, e.Range())
	}
}

var operators = map[*hclsyntax.Operation]struct {
	symbol string
	binds  int
}{
	hclsyntax.OpLogicalOr:          {"||", bindsOr},
	hclsyntax.OpLogicalAnd:         {"&&", bindsAnd},
	hclsyntax.OpEqual:              {"==", bindsEquality},
	hclsyntax.OpNotEqual:           {"!=", bindsEquality},
	hclsyntax.OpGreaterThan:        {">", bindsOrder},
	hclsyntax.OpGreaterThanOrEqual: {">=", bindsOrder},
	hclsyntax.OpLessThan:           {"<", bindsOrder},
	hclsyntax.OpLessThanOrEqual:    {"<=", bindsOrder},
	hclsyntax.OpAdd:                {"+", bindsSum},
	hclsyntax.OpSubtract:           {"-", bindsSum},
	hclsyntax.OpMultiply:           {"*", bindsProduct},
	hclsyntax.OpDivide:             {"/", bindsProduct},
	hclsyntax.OpModulo:             {"%", bindsProduct},
	hclsyntax.OpNegate:             {"-", bindsSign},
	hclsyntax.OpLogicalNot:         {"!", bindsSign},
}

func (r *resolver) value(v cty.Value, at hcl.Range) piece {
	if r.inlined > maxTextBytes {
		return term("null") // already refused
	}
	p, err := literal(v)
	if r.inlined += len(p.text); r.inlined > maxTextBytes {
		err = errTooLong
	}
	if err != nil {
		return r.refuse(at, "Value cannot be stored in the policy", "This value cannot be part of a rule: %s.", err)
	}
	return p
}

func (r *resolver) list(expressions []hclsyntax.Expression) []string {
	texts := make([]string, len(expressions))
	for i, e := range expressions {
		texts[i] = r.print(e).text
	}
	return texts
}

// source prints what a step or a splat is applied to.
func (r *resolver) source(e hclsyntax.Expression) string {
	p := r.print(e)
	if _, isSplat := e.(*hclsyntax.SplatExpr); isSplat && startsAtSplatItem(e) {
		r.refuse(e.Range(), "Mixed splat forms", `Write [*] in place of ".*" here, or use a for expression.`)
	}
	return p.within(bindsTerm)
}

// startsAtSplatItem reports whether e is the tail of an enclosing splat, which
// cannot be put in parentheses.
func startsAtSplatItem(e hclsyntax.Expression) bool {
	switch e := e.(type) {
	case *hclsyntax.SplatExpr:
		return startsAtSplatItem(e.Source)
	case *hclsyntax.RelativeTraversalExpr:
		return startsAtSplatItem(e.Source)
	case *hclsyntax.IndexExpr:
		return startsAtSplatItem(e.Collection)
	}
	_, ok := e.(*hclsyntax.AnonSymbolExpr)
	return ok
}

// stepKey gives the name or index that a step of a traversal selects.
func stepKey(step hcl.Traverser) cty.Value {
	switch step := step.(type) {
	case hcl.TraverseAttr:
		return cty.StringVal(step.Name)
	case hcl.TraverseIndex:
		return step.Key
	}
	return cty.DynamicVal
}

func (r *resolver) steps(steps hcl.Traversal) string {
	var b strings.Builder
	for _, step := range steps {
		b.WriteString(r.value(stepKey(step), step.SourceRange()).asStep())
	}
	return b.String()
}

func (r *resolver) reference(ref hcl.Traversal) piece {
	root := ref.RootName()
	if slices.Contains(r.names, root) {
		return term(root + r.steps(ref[1:]))
	}
	value, diags := ref[:1].TraverseAbs(r.ctx)
	if diags.HasErrors() {
		known := slices.Clone(r.names)
		for ctx := r.ctx; ctx != nil; ctx = ctx.Parent() {
			known = slices.AppendSeq(known, maps.Keys(ctx.Variables))
		}
		hint := suggest.Hint(root, known)
		if len(ref) == 1 && r.roots > 0 && suggest.Name(root, r.names) == "" { // a bare name is most often a field
			hint = fmt.Sprintf(" To read a field of that name, start from %s. Put text in quotes.", strings.Join(r.names[:r.roots], " or "))
		}
		return r.refuse(ref[0].SourceRange(), "Unknown variable", "There is no variable named %q.%s", root, hint)
	}
	for i := 1; i < len(ref) && !value.IsMarked(); i++ {
		next, diags := ref[i].TraversalStep(value)
		switch key := stepKey(ref[i]); {
		case !diags.HasErrors() && isNamed(next):
			return r.expand(next, ref[:i+1], ref[i+1:])
		case !diags.HasErrors():
			value = next
		case i > 1 && (r.guards > 0 || value.IsNull()):
			// As in try(each.value.limit, 5): the step must fail later, where it is guarded.
			return term("{}" + r.steps(ref[i:]))
		case isMapping(value.Type()) && !value.IsNull() && value.IsKnown() && key.Type() == cty.String:
			return r.refuse(ref[i].SourceRange(), "Unknown name", "%s has nothing named %q.%s", root+r.steps(ref[1:i]),
				key.AsString(), suggest.Hint(key.AsString(), slices.Collect(maps.Keys(value.AsValueMap()))))
		default:
			r.diags = append(r.diags, diags...)
			return term("null")
		}
	}
	return r.value(value, ref.SourceRange())
}

func isGuard(e *hclsyntax.FunctionCallExpr) bool {
	return e.Name == "try" || e.Name == "can"
}

func (r *resolver) call(e *hclsyntax.FunctionCallExpr) piece {
	f, ok := functions[e.Name]
	if !ok {
		return r.refuse(e.NameRange, "Call to unknown function", "There is no function named %q.%s",
			e.Name, suggest.Hint(e.Name, slices.Collect(maps.Keys(functions))))
	}
	fewest := len(f.Params())
	if isGuard(e) {
		fewest = 1
		r.guards++
		defer func() { r.guards-- }()
	}
	args := strings.Join(r.list(e.Args), ", ")
	switch {
	case e.ExpandFinal && isGuard(e):
		return r.refuse(e.Range(), "Invalid expanding argument", `Write out the arguments of %s: it cannot take "...".`, e.Name)
	case e.ExpandFinal:
		args += "..."
	case len(e.Args) < fewest:
		return r.refuse(e.Range(), "Not enough function arguments", "%s needs %d, and has %d.", e.Name, fewest, len(e.Args))
	case len(e.Args) > fewest && f.VarParam() == nil:
		return r.refuse(e.Range(), "Too many function arguments", "%s takes %d, and has %d.", e.Name, fewest, len(e.Args))
	}
	return term(e.Name + "(" + args + ")")
}

func (r *resolver) object(e *hclsyntax.ObjectConsExpr) piece {
	members := make([]string, len(e.Items))
	for i, item := range e.Items {
		members[i] = r.key(item.KeyExpr).asKey() + " = " + r.print(item.ValueExpr).text
	}
	return term(braces(members))
}

func (r *resolver) key(e hclsyntax.Expression) piece {
	key, ok := e.(*hclsyntax.ObjectConsKeyExpr)
	if !ok {
		return r.print(e)
	}
	if name := hcl.ExprAsKeyword(key); name != "" {
		return stringPiece(name)
	}
	if _, dotted := key.Wrapped.(*hclsyntax.ScopeTraversalExpr); dotted {
		return r.refuse(e.Range(), "Ambiguous attribute key", "Put a reference in parentheses, or a name with dots in quotes.")
	}
	return r.print(key.Wrapped)
}

// enter prints the head of a for expression and brings its variables into scope
// until leave is called.
func (r *resolver) enter(e *hclsyntax.ForExpr) (head string, leave func()) {
	variables := []string{e.ValVar}
	if e.KeyVar != "" {
		variables = []string{e.KeyVar, e.ValVar}
	}
	head = "for " + strings.Join(variables, ", ") + " in " + r.print(e.CollExpr).within(bindsOr)
	outer := len(r.names)
	r.names = append(r.names, variables...)
	return head, func() { r.names = r.names[:outer] }
}

func (r *resolver) loop(e *hclsyntax.ForExpr) piece {
	text, leave := r.enter(e)
	defer leave()
	text += " : "
	if e.KeyExpr != nil {
		text += r.print(e.KeyExpr).text + " => "
	}
	text += r.print(e.ValExpr).text
	if e.Group {
		text += "..."
	}
	if e.CondExpr != nil {
		text += " if " + r.print(e.CondExpr).text
	}
	if e.KeyExpr != nil {
		return term("{ " + text + " }")
	}
	return term("[" + text + "]")
}

func (r *resolver) template(e *hclsyntax.TemplateExpr) piece {
	body, tail, holes := r.templateParts(e.Parts)
	switch {
	case holes == 0:
		return stringPiece(tail)
	case holes == 1 && tail == "" && strings.HasPrefix(body, "${"):
		body = `${""}` + body // a lone interpolation would not be made a string
	}
	return term(`"` + body + escape(cty.NormalizeString(tail), false) + `"`)
}

// templateParts prints a template up to its last interpolation or directive,
// counts those, and returns the constant text after the last one unescaped.
func (r *resolver) templateParts(parts []hclsyntax.Expression) (body, tail string, holes int) {
	var done, pending strings.Builder
	for _, part := range parts {
		hole, isDirective := r.forDirective(part)
		if !isDirective {
			p := r.print(part)
			if p.isString {
				pending.WriteString(p.str)
				continue
			}
			hole = "${" + p.text + "}"
		}
		done.WriteString(escape(cty.NormalizeString(pending.String()), true) + hole)
		pending.Reset()
		holes++
	}
	return done.String(), pending.String(), holes
}

func (r *resolver) forDirective(part hclsyntax.Expression) (string, bool) {
	join, ok := part.(*hclsyntax.TemplateJoinExpr)
	if !ok {
		return "", false
	}
	loop, ok := join.Tuple.(*hclsyntax.ForExpr)
	if !ok {
		return "", false
	}
	content, ok := loop.ValExpr.(*hclsyntax.TemplateExpr)
	if !ok {
		return "", false
	}
	head, leave := r.enter(loop)
	defer leave()
	body, tail, _ := r.templateParts(content.Parts)
	return "%{" + head + "}" + body + escape(cty.NormalizeString(tail), true) + "%{endfor}", true
}
