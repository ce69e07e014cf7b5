package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/evpipe/evpipe/core/expr/vacuity"
)

// ErrLimit is the error of an expression that takes more work than is allowed.
var ErrLimit = errors.New("the expression takes too much work, or builds too large a value")

// A FieldError says that an expression needed a field that it could not read.
type FieldError struct {
	Path     string // as the expression has it, such as event.payload.args.card
	Withheld string // the withheld path that it overlaps, if that is the cause
	Cause    error  // why a field that is present cannot be read
}

func (e *FieldError) Error() string {
	switch {
	case e.Withheld != "":
		return fmt.Sprintf("%s cannot be read, because %s was withheld from the evidence", e.Path, e.Withheld)
	case e.Cause != nil:
		return fmt.Sprintf("%s cannot be read: %v", e.Path, e.Cause)
	}
	return e.Path + " is absent"
}

func (e *FieldError) Unwrap() error { return e.Cause }

// Absent reports whether the record simply has no such field.
func (e *FieldError) Absent() bool {
	return e.Withheld == "" && e.Cause == nil
}

// A Program is a compiled expression. It reads the current record of its scope.
type Program struct {
	scope *Scope
	size  int // bytes of text
	cost  int // the steps that it took to compile

	fast     closure
	fastKeys []closure // the elements, when the expression is a list written out
	tree     *node
	ctx      *hcl.EvalContext
	compared map[*field][]string
	members  map[*field][]string // by the records that it reads

	allowance int   // work left
	exceeded  error // set once the current evaluation has met a limit
	probe     probe // set while MayGive runs
	// doubts counts the unseen fields that HCL has passed over although they
	// could have changed a result; doubt holds the errors of the latest.
	doubts int
	doubt  hcl.Diagnostics

	watch      *vacuity.Watch
	uses       []*use
	unreviewed bool   // the watch has something to see
	hidIn      *node  // the latest try or can that hid a wrong type
	hidAt      uint64 // and when
}

// Compile compiles the text that [Resolve] gave. The text may be hostile: one
// past a limit is refused here or, if that depends on the record, when it runs.
func (s *Scope) Compile(text string) (*Program, error) {
	tree, err := parse(text)
	if err != nil {
		return nil, err
	}
	normal, diags := Resolve(tree, nil, s.names()...)
	if diags.HasErrors() {
		return nil, plain(diags)
	}
	if normal != text {
		if tree, err = parse(normal); err != nil {
			return nil, err
		}
	}
	p := &Program{
		scope: s, size: len(normal), compared: map[*field][]string{}, members: map[*field][]string{},
		allowance: min(maxWork, workToCompile+workPerByte*len(normal)),
		ctx:       &hcl.EvalContext{Functions: map[string]function.Function{}},
	}
	p.cost = p.allowance
	if p.tree = p.adopt(tree, nil); p.exceeded != nil {
		return nil, p.exceeded
	}
	p.cost, p.allowance = p.cost-p.allowance, maxWork
	p.compileClosures()
	s.programs = append(s.programs, p)
	return p, nil
}

func (p *Program) compileClosures() {
	var c compiler
	p.fast = c.compile(p.tree)
	if list, ok := p.tree.Expression.(*hclsyntax.TupleConsExpr); ok {
		p.fastKeys = c.compileAll(list.Exprs)
	}
}

// Bool evaluates a condition. Any result but true or false is an error.
func (p *Program) Bool() (bool, error) {
	if v := p.fast(); v.kind == kindBool {
		if p.unreviewed {
			p.review(v.truth)
		}
		return v.truth, nil
	}
	v, err := p.Value()
	if err != nil {
		return false, err
	}
	if v.IsNull() {
		return false, errors.New("the condition is null, not true or false")
	}
	truth, err := convert.Convert(v, cty.Bool)
	if err != nil {
		return false, fmt.Errorf("the condition is a value of type %s, not true or false", v.Type().FriendlyName())
	}
	if p.unreviewed {
		p.review(truth.True())
	}
	return truth.True(), nil
}

// Value evaluates the expression with HCL's evaluator. It takes microseconds,
// where Bool and AppendKey mostly take nanoseconds.
func (p *Program) Value() (cty.Value, error) {
	if *p.scope.debt > maxTotalWork {
		return cty.NilVal, errGivenUp
	}
	before := max(p.allowance, 0)
	size := p.size + len(p.scope.root.raw)
	for _, other := range p.scope.roots[1:] {
		if _, isRead := p.members[other]; isRead {
			size += len(other.text())
		}
	}
	p.allowance = min(maxWork, before+workPerRecord+workPerByte*size)
	p.exceeded = nil
	v, diags := p.tree.Value(p.ctx)
	*p.scope.debt += before - max(p.allowance, 0)
	switch {
	case p.exceeded != nil:
		return cty.NilVal, p.exceeded
	case diags.HasErrors():
		return cty.NilVal, explain(diags)
	case !v.IsWhollyKnown():
		return cty.NilVal, errors.New("the expression has no value, because a function was given null")
	}
	return v, nil
}

// explain picks the error to report: one that no guard could have caught, if any.
func explain(diags hcl.Diagnostics) error {
	first := diags[max(0, slices.IndexFunc(diags, isUncatchable))]
	if err, ok := first.Extra.(*FieldError); ok {
		return err
	}
	// Past its first line, a failed call's text can hold a stack trace.
	detail, _, _ := strings.Cut(first.Detail, "\n")
	return fmt.Errorf("%s: %.300s", first.Summary, detail)
}

// A probe stands in for a record of which some fields are known.
type probe map[*field]cty.Value

// MayBeTrue reports whether the condition could be true of some record whose
// top-level member is the given string. False is certain; true is not.
func (p *Program) MayBeTrue(member, is string) bool {
	return p.mayGive(true, probe{p.scope.root.member(member): cty.StringVal(is)})
}

// MayGive is like MayBeTrue, for either answer and for a record with the given strings at some dotted paths.
func (p *Program) MayGive(answer bool, known map[string]string) bool {
	fields := probe{}
	for path, is := range known {
		fields[p.scope.fieldAt(strings.Split(path, "."))] = cty.StringVal(is)
	}
	return p.mayGive(answer, fields)
}

func (p *Program) mayGive(answer bool, known probe) bool {
	allowance := p.allowance
	defer func() { p.probe, p.allowance = nil, allowance }()
	p.probe = known
	p.allowance, p.exceeded = min(maxWork, workPerRecord+workPerByte*p.size), nil
	v, diags := p.tree.Value(p.ctx)
	return p.exceeded != nil || diags.HasErrors() || !v.RawEquals(cty.BoolVal(!answer))
}

// ComparedWith returns, sorted, the constant strings that the expression
// compares a top-level member of any record with, by ==, != or contains.
func (p *Program) ComparedWith(member string) []string {
	var all []string
	for f, constants := range p.compared {
		if f.parent != nil && f.parent.parent == nil && f.name == member {
			all = append(all, constants...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// MembersRead returns, sorted, the top-level members that the expression reads by name.
func (p *Program) MembersRead() []string {
	members, _ := p.Reads(p.scope.root.name)
	return members
}

// Reads is like MembersRead for the variable of some name, and also tells whether the expression reads it at all.
func (p *Program) Reads(variable string) (members []string, isRead bool) {
	for root, members := range p.members {
		if root.name == variable {
			return slices.Compact(slices.Sorted(slices.Values(members))), true
		}
	}
	return nil, false
}
