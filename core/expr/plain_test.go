package expr

import (
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

func TestEvaluateAgreesWithHCLWithinItsLimits(t *testing.T) {
	secret := cty.StringVal("a,b").Mark("sensitive")
	ctx := &hcl.EvalContext{Functions: Functions(), Variables: map[string]cty.Value{"secret": secret, "unset": cty.DynamicVal}}
	for _, text := range []string{
		`format("%s!", secret)`, `split(",", secret)`, `join(secret, ["a", secret])`, `replace(secret, "a", secret)`,
		`setproduct([secret], ["b"])`, `jsondecode(jsonencode(secret))`, `"${secret}/${unset}"`, `format("%s", unset)`, `join(",", unset)`,
		`try([for x in [secret] : x.absent], 1)`, `max([1, 2]...)`, `"%{for x in [1, 2]}${x}%{endfor}"`, `split(",", null)`, `format("%d", "a")`,
		`{ for x in ["a", "a"] : x => x... if x != "" }`,
		`{ for pair in setproduct(range(20), range(20)) : join("-", pair) => { floor = 0.9, metric = "match" } }`,
	} {
		e, _ := hclsyntax.ParseExpression([]byte(text), "", hcl.InitialPos)
		got, diags := Evaluate(e, ctx)
		if want, wantDiags := e.Value(ctx); diags.HasErrors() != wantDiags.HasErrors() || !diags.HasErrors() && want.IsKnown() && !got.RawEquals(want) {
			t.Errorf("%s: got %.200s and %v, want %.200s and %v", text, got.GoString(), diags, want.GoString(), wantDiags)
		}
	}
}
