package expr

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Limits on the text of an expression, which may come from an untrusted bundle.
const (
	maxTextBytes   = 256 << 10
	maxBrackets    = 100  // brackets, quotes and signs open at one time
	maxDepth       = 1000 // levels of the syntax tree; each operator in a chain is one
	maxNumberChars = 1300
	maxExponent    = 4096 // binary, so about 1e±1233
)

var (
	errTooLong = fmt.Errorf("the expression is longer than %d KiB", maxTextBytes>>10)
	errTooDeep = fmt.Errorf("the expression nests more than %d brackets or %d operators deep", maxBrackets, maxDepth)
	errNumber  = errors.New("a number is outside the range 1e-1233 to 1e1233")
)

// parse reads the text of an expression. HCL's parser recurses without a limit,
// so the tokens are measured before it sees them.
func parse(text string) (hclsyntax.Expression, error) {
	if len(text) > maxTextBytes {
		return nil, errTooLong
	}
	tokens, diags := hclsyntax.LexExpression([]byte(text), "", hcl.InitialPos)
	if diags.HasErrors() {
		return nil, plain(diags)
	}
	if _, err := firstPastLimit(tokens); err != nil {
		return nil, err
	}
	tree, diags := hclsyntax.ParseExpression([]byte(text), "", hcl.InitialPos)
	if diags.HasErrors() {
		return nil, plain(diags)
	}
	return tree, nil
}

// maxOperators limits the chains in one block of a pipeline file, as evaluating recurses along them.
const maxOperators = 50_000

var (
	errOperators = fmt.Errorf("a block has more than %d operators and square brackets", maxOperators)
	chaining     = []hclsyntax.TokenType{
		hclsyntax.TokenPlus, hclsyntax.TokenMinus, hclsyntax.TokenStar, hclsyntax.TokenSlash, hclsyntax.TokenPercent,
		hclsyntax.TokenAnd, hclsyntax.TokenOr, hclsyntax.TokenEqualOp, hclsyntax.TokenNotEqual, hclsyntax.TokenOBrack,
		hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq, hclsyntax.TokenGreaterThan, hclsyntax.TokenGreaterThanEq,
	}
)

// CheckSyntax refuses a pipeline file that would overflow the stack of HCL's
// parser, or that has a number which takes minutes to print.
func CheckSyntax(source []byte, path string) hcl.Diagnostics {
	tokens, _ := hclsyntax.LexConfig(source, path, hcl.InitialPos) // parsing meets the same faults
	// Each block is measured apart, or the conditionals of a long file would add up.
	var start, open, operators int
	for i := range tokens {
		if slices.Contains(chaining, tokens[i].Type) {
			operators++
		}
		open = max(open+nesting(tokens[i].Type), 0)
		if kind := tokens[i].Type; kind != hclsyntax.TokenEOF && (kind != hclsyntax.TokenCBrace || open > 0 || tokens[i+1].Type != hclsyntax.TokenNewline) {
			continue
		}
		at, err := firstPastLimit(tokens[start : i+1])
		if err == nil && operators > maxOperators {
			at, err = tokens[start].Range, errOperators
		}
		if err != nil {
			return hcl.Diagnostics{{Severity: hcl.DiagError, Summary: "Block is past a limit", Subject: &at, Detail: fmt.Sprintf("Here %s. Simplify it.", err)}}
		}
		start, operators = i+1, 0
	}
	return nil
}

// nesting gives the brackets that a token opens, or less than 0 if it closes one.
func nesting(token hclsyntax.TokenType) int {
	switch token {
	case hclsyntax.TokenOParen, hclsyntax.TokenOBrack, hclsyntax.TokenOBrace, hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
		return 1
	case hclsyntax.TokenCParen, hclsyntax.TokenCBrack, hclsyntax.TokenCBrace, hclsyntax.TokenTemplateSeqEnd:
		return -1
	default:
		return 0
	}
}

func firstPastLimit(tokens hclsyntax.Tokens) (hcl.Range, error) {
	// open counts brackets, signs a run of prefix operators, and branches the
	// constructs that nest with no bracket left open: ?:, %{if} and [*].
	var open, signs, branches int
	for i, token := range tokens {
		if token.Type != hclsyntax.TokenNewline && token.Type != hclsyntax.TokenComment &&
			token.Type != hclsyntax.TokenBang && token.Type != hclsyntax.TokenMinus {
			signs = 0
		}
		switch token.Type {
		case hclsyntax.TokenBang, hclsyntax.TokenMinus:
			signs++
		case hclsyntax.TokenTemplateControl, hclsyntax.TokenQuestion:
			branches++
		case hclsyntax.TokenStar:
			if i+1 < len(tokens) && tokens[i+1].Type == hclsyntax.TokenCBrack {
				branches++
			}
		case hclsyntax.TokenNumberLit:
			if len(token.Bytes) > maxNumberChars || spellsHugeNumber(string(token.Bytes)) {
				return token.Range, errNumber
			}
		default:
		}
		if open = max(open+nesting(token.Type), 0); open+signs > maxBrackets || branches > maxDepth {
			return token.Range, errTooDeep
		}
	}
	return hcl.Range{}, nil
}

// isHuge reports whether a known number is so large or small that comparing or
// printing it, which spells out every digit, would take long.
func isHuge(number cty.Value) bool {
	exponent := number.AsBigFloat().MantExp(nil)
	return exponent > maxExponent || exponent < -maxExponent
}

// spellsHugeNumber reports whether HCL would convert s to such a number.
func spellsHugeNumber(s string) bool {
	number, err := cty.ParseNumberVal(s)
	return err == nil && isHuge(number)
}

// plain turns the first of HCL's errors into one without a position, since
// positions in a policy's text are not those of the user's file.
func plain(diags hcl.Diagnostics) error {
	for _, d := range diags {
		if d.Severity == hcl.DiagError {
			return fmt.Errorf("%s: %s", d.Summary, d.Detail)
		}
	}
	return nil
}
