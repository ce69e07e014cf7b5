package script

import (
	"math/big"
	"strconv"
	"strings"
	"unsafe"

	"go.starlark.net/syntax"
)

// The interpreter counts only calls and turns of loops, and one operator can take any time or memory. So each
// operator, method and literal is rewritten as a call that counts its cost. The names of those start with $, which
// no script can spell.

// An outline is what a script's text shows.
type outline struct {
	// constants has the line where each string is first written.
	constants map[string]int
	// written has the one copy of each, by its address, which tells it from the same text in the evidence.
	written map[*byte]string
	// beside has the strings that are listed together with one.
	beside map[string][]string
	// probes are the keys of which the script asks only whether they have a value.
	probes map[string]bool
	// mayRefuse says of each function whether it returns something other than True or an empty list.
	mayRefuse map[string]bool
	// ignoresInput has those that never name their first parameter.
	ignoresInput map[string]bool
}

type rewriter struct {
	outline
	copies       map[string]string
	function     string
	nodes, depth int
	uses         map[string]int // of each name so far
	err          error
}

func rewrite(file *syntax.File) (outline, error) {
	r := &rewriter{outline: outline{
		constants: map[string]int{}, written: map[*byte]string{}, beside: map[string][]string{},
		probes: map[string]bool{}, mayRefuse: map[string]bool{}, ignoresInput: map[string]bool{},
	}, copies: map[string]string{}, uses: map[string]int{}}
	file.Stmts = r.statements(file.Stmts)
	return r.outline, r.err
}

func hook(name string, at syntax.Position, args ...syntax.Expr) syntax.Expr {
	return &syntax.CallExpr{Fn: ident("$"+name, at), Lparen: at, Args: args, Rparen: at}
}

func ident(name string, at syntax.Position) *syntax.Ident {
	return &syntax.Ident{NamePos: at, Name: name}
}

func integer(n int, at syntax.Position) syntax.Expr {
	return &syntax.Literal{Token: syntax.INT, TokenPos: at, Raw: strconv.Itoa(n), Value: int64(n)}
}

func made(x syntax.Expr, at syntax.Position, size int) syntax.Expr {
	return hook("made", at, x, integer(size, at))
}

// longBody is how many nodes a loop may have before its turns are counted by their length.
const longBody = 100

// entry counts the nodes since a mark, and checks the depth of calls. Its value is True.
func (r *rewriter) entry(at syntax.Position, mark int) syntax.Expr {
	return hook("enter", at, integer((r.nodes-mark)/longBody*10, at))
}

func (r *rewriter) loop(at syntax.Position, mark int, body []syntax.Stmt) []syntax.Stmt {
	if body = r.statements(body); r.nodes-mark < longBody {
		return body
	}
	return append([]syntax.Stmt{&syntax.ExprStmt{X: r.entry(at, mark)}}, body...)
}

func (r *rewriter) statements(list []syntax.Stmt) (out []syntax.Stmt) {
	for _, stmt := range list {
		r.nodes++
		mark := r.nodes
		switch s := stmt.(type) {
		case *syntax.AssignStmt:
			out = r.assignment(out, s)
		case *syntax.DefStmt:
			outer := r.function
			r.function = s.Name.Name
			if _, isDefined := r.mayRefuse[r.function]; !isDefined {
				r.mayRefuse[r.function] = false
			}
			out = append(out, &syntax.ExprStmt{X: made(ident("None", s.Def), s.Def, dictSize+itemSize*len(s.Params))})
			held := r.parameters(s.Params)
			input := ""
			if len(s.Params) > 0 {
				if first, ok := s.Params[0].(*syntax.Ident); ok {
					input = first.Name
				}
			}
			uses := r.uses[input]
			s.Body = r.statements(s.Body)
			r.ignoresInput[s.Name.Name] = input != "" && r.uses[input] == uses
			s.Body = append([]syntax.Stmt{&syntax.ExprStmt{X: held(r.entry(s.Def, mark))}}, s.Body...)
			r.function = outer
		case *syntax.ExprStmt:
			s.X = r.expr(s.X)
		case *syntax.IfStmt:
			s.Cond, s.True, s.False = r.condition(s.Cond), r.statements(s.True), r.statements(s.False)
		case *syntax.ForStmt:
			s.Vars, s.X = r.target(s.Vars), r.expr(s.X)
			s.Body = r.loop(s.For, mark, s.Body)
		case *syntax.WhileStmt:
			s.Cond = r.condition(s.Cond)
			s.Body = r.loop(s.While, mark, s.Body)
		case *syntax.ReturnStmt:
			name, _ := s.Result.(*syntax.Ident)
			items, _ := s.Result.(*syntax.ListExpr)
			if (name == nil || name.Name != "True") && (items == nil || len(items.List) > 0) {
				r.mayRefuse[r.function] = true
			}
			s.Result = r.expr(s.Result)
		case *syntax.LoadStmt:
			r.err = syntax.Error{Pos: s.Load, Msg: "a script cannot load another file; copy what it needs into this one"}
		}
		out = append(out, stmt)
	}
	return out
}

// parameters rewrites defaults, and returns what adds the cost of *args and **kwargs to a function's entry.
func (r *rewriter) parameters(params []syntax.Expr) func(syntax.Expr) syntax.Expr {
	held := func(entry syntax.Expr) syntax.Expr { return entry }
	for _, param := range params {
		r.nodes++
		switch p := param.(type) {
		case *syntax.BinaryExpr:
			p.Y = r.expr(p.Y)
		case *syntax.UnaryExpr:
			held = func(entry syntax.Expr) syntax.Expr { return made(entry, p.OpPos, dictSize+255*entrySize) }
		}
	}
	return held
}

// assignment turns x += y into x = $+=(x, y), and still evaluates the parts of x once.
func (r *rewriter) assignment(before []syntax.Stmt, s *syntax.AssignStmt) []syntax.Stmt {
	at := s.OpPos
	if s.RHS = r.expr(s.RHS); s.Op == syntax.EQ {
		s.LHS = r.target(s.LHS)
		return before
	}
	var old syntax.Expr
	switch target := unwrap(s.LHS).(type) {
	case *syntax.Ident:
		old = ident(target.Name, at)
	case *syntax.IndexExpr:
		before = append(before,
			&syntax.AssignStmt{OpPos: at, Op: syntax.EQ, LHS: ident("$holder", at), RHS: r.expr(target.X)},
			&syntax.AssignStmt{OpPos: at, Op: syntax.EQ, LHS: ident("$index", at), RHS: hook("key", at, r.expr(target.Y))})
		target.X, target.Y = ident("$holder", at), ident("$index", at)
		old = &syntax.IndexExpr{X: ident("$holder", at), Lbrack: at, Y: ident("$index", at), Rbrack: at}
	default:
		r.err = syntax.Error{Pos: at, Msg: "only a variable or an item can be changed with " + s.Op.String()}
		return before
	}
	s.RHS, s.Op = hook(s.Op.String(), at, old, s.RHS), syntax.EQ
	return before
}

func unwrap(x syntax.Expr) syntax.Expr {
	for {
		inner, ok := x.(*syntax.ParenExpr)
		if !ok {
			return x
		}
		x = inner.X
	}
}

func (r *rewriter) target(x syntax.Expr) syntax.Expr {
	r.nodes++
	switch t := unwrap(x).(type) {
	case *syntax.IndexExpr:
		t.X, t.Y = r.expr(t.X), made(hook("key", t.Lbrack, r.expr(t.Y)), t.Lbrack, entrySize)
	case *syntax.DotExpr:
		t.X = r.expr(t.X)
	case *syntax.TupleExpr:
		each(t.List, r.target)
	case *syntax.ListExpr:
		each(t.List, r.target)
	}
	return x
}

func each(list []syntax.Expr, change func(syntax.Expr) syntax.Expr) {
	for i := range list {
		list[i] = change(list[i])
	}
}

// condition rewrites an expression of which only the truth counts.
func (r *rewriter) condition(x syntax.Expr) syntax.Expr {
	switch e := unwrap(x).(type) {
	case *syntax.CallExpr:
		if dot, ok := e.Fn.(*syntax.DotExpr); ok && dot.Name.Name == "get" && len(e.Args) > 0 {
			r.probe(e.Args[0])
		}
	case *syntax.BinaryExpr:
		if e.Op == syntax.AND || e.Op == syntax.OR {
			e.Y = r.condition(e.Y)
			e.X = r.nested(e.X, r.condition)
			return x
		}
	}
	return r.expr(x)
}

func (r *rewriter) probe(key syntax.Expr) {
	if literal, ok := key.(*syntax.Literal); ok && literal.Token == syntax.STRING {
		r.probes[literal.Value.(string)] = true
	}
}

// nested bounds the depth of a chain such as a + b + c, which the parser does not.
func (r *rewriter) nested(x syntax.Expr, change func(syntax.Expr) syntax.Expr) syntax.Expr {
	if r.depth++; r.depth > 1000 {
		r.err = syntax.Error{Pos: syntax.Start(x), Msg: "this expression is too long; split it"}
	} else if r.err == nil {
		x = change(x)
	}
	r.depth--
	return x
}

func (r *rewriter) expr(x syntax.Expr) syntax.Expr {
	if x == nil {
		return nil
	}
	r.nodes++
	return r.nested(x, r.counted)
}

func (r *rewriter) counted(x syntax.Expr) syntax.Expr {
	mark := r.nodes
	switch e := x.(type) {
	case *syntax.Ident:
		r.uses[e.Name]++
	case *syntax.Literal:
		if text, ok := e.Value.(string); ok {
			if r.constants[text] == 0 {
				r.constants[text] = int(e.TokenPos.Line)
			}
			e.Value = r.copyOf(text)
		} else if n, ok := e.Value.(*big.Int); ok && n.BitLen() > mostBits {
			r.err = syntax.Error{Pos: e.TokenPos, Msg: tooLarge}
		}
	case *syntax.ParenExpr:
		e.X = r.expr(e.X)
	case *syntax.UnaryExpr:
		if e.Op == syntax.NOT {
			e.X = r.condition(e.X)
		} else {
			e.X = r.expr(e.X)
		}
	case *syntax.BinaryExpr:
		return r.binary(e)
	case *syntax.CondExpr:
		e.Cond, e.True, e.False = r.condition(e.Cond), r.expr(e.True), r.expr(e.False)
	case *syntax.IndexExpr:
		_, isConstant := e.Y.(*syntax.Literal)
		if e.X, e.Y = r.expr(e.X), r.expr(e.Y); !isConstant {
			e.Y = hook("key", e.Lbrack, e.Y)
		}
	case *syntax.SliceExpr:
		e.X, e.Lo, e.Hi, e.Step = r.expr(e.X), r.expr(e.Lo), r.expr(e.Hi), r.expr(e.Step)
		return hook("slice", e.Lbrack, e)
	case *syntax.DotExpr:
		return hook("attr", e.Dot, r.expr(e.X), r.nameOf(e))
	case *syntax.CallExpr:
		// A generator that has a name could be asked twice, and as a list it would give the same item again.
		if name, ok := e.Fn.(*syntax.Ident); ok && name.Name == "next" && len(e.Args) > 0 {
			if _, ok := unwrap(e.Args[0]).(*syntax.Comprehension); ok {
				name.Name = "$next"
			}
		}
		each(e.Args, r.argument)
		if dot, ok := e.Fn.(*syntax.DotExpr); ok {
			return hook("method", e.Lparen, append([]syntax.Expr{r.expr(dot.X), r.nameOf(dot)}, e.Args...)...)
		}
		e.Fn = r.expr(e.Fn)
	case *syntax.ListExpr:
		r.items(e.List)
		return made(e, e.Lbrack, itemSize*(1+len(e.List)))
	case *syntax.TupleExpr:
		at := syntax.Start(e)
		r.items(e.List)
		return made(e, at, itemSize*(1+len(e.List)))
	case *syntax.DictExpr:
		r.items(e.List)
		return made(e, e.Lbrace, dictSize+entrySize*len(e.List))
	case *syntax.DictEntry:
		e.Key, e.Value = hook("key", e.Colon, r.expr(e.Key)), r.expr(e.Value)
	case *syntax.LambdaExpr:
		held, body := r.parameters(e.Params), r.expr(e.Body)
		e.Body = &syntax.BinaryExpr{X: held(r.entry(e.Lambda, mark)), OpPos: e.Lambda, Op: syntax.AND, Y: body}
		return made(e, e.Lambda, entrySize+itemSize*(r.nodes-mark)/2)
	case *syntax.Comprehension:
		return r.comprehension(e)
	}
	return x
}

// items rewrites the items of a literal, and notes which strings it lists together.
func (r *rewriter) items(list []syntax.Expr) {
	var names []string
	for _, item := range list {
		if entry, ok := item.(*syntax.DictEntry); ok {
			item = entry.Key
		}
		if literal, ok := item.(*syntax.Literal); ok && literal.Token == syntax.STRING {
			names = append(names, literal.Value.(string))
		}
	}
	for _, name := range names {
		if len(names) > len(r.beside[name]) {
			r.beside[name] = names
		}
	}
	each(list, r.expr)
}

func (r *rewriter) copyOf(text string) string {
	own, known := r.copies[text]
	if !known {
		own = strings.Clone(text)
		r.copies[text], r.written[unsafe.StringData(own)] = own, own
	}
	return own
}

// isWritten reports whether a string is one of the script's own constants, and not merely equal to one.
func (o *outline) isWritten(text string) bool {
	return text != "" && len(o.written[unsafe.StringData(text)]) == len(text)
}

func (r *rewriter) nameOf(dot *syntax.DotExpr) syntax.Expr {
	return &syntax.Literal{Token: syntax.STRING, TokenPos: dot.NamePos, Value: r.copyOf(dot.Name.Name)}
}

func (r *rewriter) argument(x syntax.Expr) syntax.Expr {
	if named, ok := x.(*syntax.BinaryExpr); ok && named.Op == syntax.EQ {
		named.Y = r.expr(named.Y)
		return x
	}
	if spread, ok := x.(*syntax.UnaryExpr); ok && (spread.Op == syntax.STAR || spread.Op == syntax.STARSTAR) {
		spread.X = hook("spread", spread.OpPos, r.expr(spread.X))
		return x
	}
	return r.expr(x)
}

func (r *rewriter) binary(e *syntax.BinaryExpr) syntax.Expr {
	left, right := r.expr, r.expr
	switch name, _ := e.Y.(*syntax.Ident); {
	case e.Op == syntax.AND || e.Op == syntax.OR:
		e.X, e.Y = r.condition(e.X), r.expr(e.Y)
		return e
	case name != nil && (name.Name == "None" || name.Name == "True" || name.Name == "False"):
		left = r.condition
	case e.Op == syntax.IN || e.Op == syntax.NOT_IN:
		r.probe(e.X)
		// A list that is only searched is dropped at once, and so takes no memory.
		right = func(x syntax.Expr) syntax.Expr {
			switch list := unwrap(x).(type) {
			case *syntax.ListExpr:
				r.items(list.List)
			case *syntax.TupleExpr:
				r.items(list.List)
			default:
				return r.expr(x)
			}
			return x
		}
	}
	return hook(e.Op.String(), e.OpPos, left(e.X), right(e.Y))
}

func (r *rewriter) comprehension(e *syntax.Comprehension) syntax.Expr {
	mark, size := r.nodes, itemSize
	e.Body = r.expr(e.Body)
	if entry, ok := e.Body.(*syntax.DictEntry); ok {
		entry.Value, size = made(entry.Value, e.Lbrack, entrySize), dictSize
	} else {
		e.Body = made(e.Body, e.Lbrack, itemSize)
	}
	for _, clause := range e.Clauses {
		switch c := clause.(type) {
		case *syntax.ForClause:
			c.Vars, c.X = r.target(c.Vars), r.expr(c.X)
		case *syntax.IfClause:
			c.Cond = r.condition(c.Cond)
		}
	}
	var clauses []syntax.Node
	for _, clause := range e.Clauses {
		clauses = append(clauses, clause)
		if c, ok := clause.(*syntax.ForClause); ok && r.nodes-mark >= longBody {
			clauses = append(clauses, &syntax.IfClause{If: c.For, Cond: r.entry(c.For, mark)})
		}
	}
	e.Clauses = clauses
	return made(e, e.Lbrack, size)
}
