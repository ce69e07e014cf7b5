package expr

import (
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

func pipelineContext() *hcl.EvalContext {
	return &hcl.EvalContext{Variables: map[string]cty.Value{
		"var": cty.ObjectVal(map[string]cty.Value{
			"tool":   cty.StringVal("refund"),
			"tricky": cty.StringVal("${a} \"$\"\n$"),
			"limit":  cty.NumberIntVal(-3),
			"tools":  cty.ListVal([]cty.Value{cty.StringVal("a"), cty.StringVal("b")}),
			"caps":   cty.MapVal(map[string]cty.Value{"for": cty.NumberFloatVal(0.1), "x": cty.Zero}),
			"secret": cty.StringVal("hunter2").Mark("sensitive"),
			"login":  cty.ObjectVal(map[string]cty.Value{"user": cty.StringVal("u"), "key": cty.StringVal("hunter2").Mark("sensitive")}),
			"later":  cty.UnknownVal(cty.String),
		}),
	}}
}

func resolveText(text string, ctx *hcl.EvalContext) (string, hcl.Diagnostics) {
	e, diags := hclsyntax.ParseExpression([]byte(text), "pipeline.hcl", hcl.InitialPos)
	if diags.HasErrors() {
		return "", diags
	}
	return Resolve(e, ctx, "event")
}

func TestResolvePrintsOneNormalForm(t *testing.T) {
	for _, c := range [][2]string{
		{"( (event.type==var.tool) /* why */\n&& (event[\"seq\"]>1.50) )", `event.type == "refund" && event.seq > 1.5`},
		{`(event.a || event.b) && !(event.c && event.d)`, `(event.a || event.b) && !(event.c && event.d)`},
		{`event.a - (event.b - var.limit) * 1e40`, `event.a - (event.b - -3) * 1e+40`},
		{`contains(var.tools, event.a.0)`, `contains(tolist(["a", "b"]), event.a[0])`},
		{`var.caps[event.a]`, `tomap({ "for" = 0.1, x = 0 })[event.a]`},
		{`"${var.tool}-${event.a}"`, `"refund-${event.a}"`},
		{`"${var.tricky}${event.a}"`, `"\u0024{a} \"$\"\n\u0024${event.a}"`},
		{`"${""}${event.a}"`, `"${""}${event.a}"`},
		{`"%{ for x in event.a }${x},%{ endfor }"`, `"%{for x in event.a}${x},%{endfor}"`},
		{`[for var in event.a: var.tool if var.ok]`, `[for var in event.a : var.tool if var.ok]`},
		{`{for k,v in event.a: k=>v...}`, `{ for k, v in event.a : k => v... }`},
		{`event.a.*.b[0]`, `(event.a[*].b)[0]`},
		{`{"a": 1, (var.tool): 2, (event.k): 3}`, `{ a = 1, refund = 2, (event.k) = 3 }`},
		{`try(var.caps.y, 5)`, `try({}.y, 5)`},
		{`var.login.user`, `"u"`},
	} {
		got, diags := resolveText(c[0], pipelineContext())
		if diags.HasErrors() || got != c[1] {
			t.Errorf("%s\n got %s (%v)\nwant %s", c[0], got, diags, c[1])
		}
		if again, diags := resolveText(got, nil); again != got {
			t.Errorf("%s resolves again to %s (%v)", got, again, diags)
		}
	}
}

func TestResolveRefuses(t *testing.T) {
	for _, c := range [][2]string{
		{`evnt.type`, `pipeline.hcl:1,1-5: Unknown variable; There is no variable named "evnt". Did you mean "event"?`},
		{`approved`, `There is no variable named "approved". To read a field of that name, start from event`},
		{`try(var.tol, 1)`, `var has nothing named "tol". Did you mean "tool"?`},
		{`event.a && var.caps.y`, `var.caps has nothing named "y"`},
		{`1 + lengths(event.a)`, `1,5-12: Call to unknown function; There is no function named "lengths". Did you mean "length"?`},
		{`file("x")`, `no function named "file"`},
		{`lower()`, `Not enough function arguments`},
		{`event.a == "x${var.secret}"`, `sensitive`},
		{`var.login[event.a]`, `sensitive`},
		{`try(var.secret.x, 1)`, `sensitive`},
		{`var.later`, `not known`},
		{`1e99999999`, `outside the range`},
	} {
		text, diags := resolveText(c[0], pipelineContext())
		if text != "" || !strings.Contains(diags.Error(), c[1]) || strings.Contains(diags.Error(), "hunter2") {
			t.Errorf("%s: got %q, %v; want an error with %s", c[0], text, diags, c[1])
		}
	}
}
