package script

import (
	"strings"

	"github.com/evpipe/evpipe/core/x/lazy"
)

// This file lets a script use the commonest Python that Starlark lacks, and says what to write for the rest.

var (
	token = lazy.Regexp(`^(?s:#[^\n]*|(?i:[rbf]{0,2})(?:"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|` +
		`"(?:\\.|[^\\"\n])*"|'(?:\\.|[^\\'\n])*')|is[ \t]+not\b|` +
		`import[ \t]+(?:json|math|re)\b(?:[ \t]*,[ \t]*(?:json|math|re)\b)*|\w+|\s+|.)`)
	placeholder = lazy.Regexp(`\{\{|\}\}|\{((?:[^{}:!'"\[]|!=|\[[^\]]*\]|'[^']*'|"[^"]*")+)(![rs])?(?::([^{}]*))?\}`)
)

// fromPython turns `is`, f-strings, generator expressions, set literals and imports of our own modules into
// Starlark. Every line keeps its number.
func fromPython(source string, depth int) string {
	type bracket struct {
		at               int
		hasFor, hasColon bool
		forEnd           int // the comma that ends a generator, or 0
		isFilled, inVars bool
	}
	var out []string
	var open []bracket
	for source != "" {
		word := token().FindString(source)
		source = source[len(word):]
		top := &bracket{}
		if len(open) > 0 {
			top = &open[len(open)-1]
		}
		isBlank := word[0] == '#' || strings.TrimSpace(word) == ""
		quote := strings.IndexAny(word, `"'`)
		switch {
		case isBlank:
		case word == "(" || word == "[" || word == "{":
			top.isFilled = true
			open = append(open, bracket{at: len(out)})
			isBlank = true
		case (word == ")" || word == "]" || word == "}") && len(open) > 0:
			if word == ")" && top.hasFor && top.forEnd > 0 {
				out[top.at], out[top.forEnd] = out[top.at]+"[", "],"
			} else if word == ")" && top.hasFor {
				out[top.at], word = out[top.at]+"[", "])"
			} else if word == "}" && top.isFilled && !top.hasColon {
				out[top.at], word = "set([", "])"
			}
			open = open[:len(open)-1]
		case word == "for":
			top.hasFor, top.inVars = true, true
		case word == "in":
			top.inVars = false
		case word == "," && top.hasFor && !top.inVars && top.forEnd == 0:
			top.forEnd = len(out)
		case word == ":":
			top.hasColon = true
		case word == "is":
			word = "=="
		case quote < 0 && strings.ContainsAny(word, " \t") && strings.HasPrefix(word, "is"):
			word = "!="
		case quote < 0 && strings.ContainsAny(word, " \t"): // an import
			word = "pass"
		case quote > 0 && strings.ContainsAny(word[:quote], "fF") && depth < 2:
			word = fromFString(strings.Trim(word[:quote], "fF")+word[quote:], depth)
		}
		top.isFilled = top.isFilled || !isBlank
		out = append(out, word)
	}
	return strings.Join(out, "")
}

func fromFString(literal string, depth int) string {
	var values []string
	template := placeholder().ReplaceAllStringFunc(literal, func(found string) string {
		parts := placeholder().FindStringSubmatch(found)
		if parts[1] == "" {
			return found
		}
		value := fromPython("("+parts[1]+")", depth+1)
		if parts[2] == "!r" {
			value = "repr(" + value + ")"
		}
		if parts[3] != "" {
			value = "format(" + value + `, "` + parts[3] + `")`
		}
		values = append(values, value)
		return "{}"
	})
	return template + ".format(" + strings.Join(values, ", ") + ")"
}

// Each row of advice is a pattern and what to say. The first table is for a line that does not parse.
var (
	adviceOnLines = [][2]string{
		{`^\s*(import|from)\b`, "a script imports nothing; json, math and re are there already, as in re.search(pattern, text)"},
		{`^\s*(try|except|finally)\b`, `Starlark has no try; test first, as in "key" in payload or payload.get("key", 0)`},
		{`^\s*(raise|assert)\b`, `return a finding where the rule is broken, or call fail("why") where it cannot be judged`},
		{`^\s*class\b`, "Starlark has no classes; use dicts and functions"},
		{`^\s*(global|nonlocal)\b`, "a function cannot change outer variables; pass it a list or a dict"},
		{`^\s*del\b`, "write items.pop(key) in place of del"},
		{`\byield\b`, "append to a list and return it, in place of yield"},
		{`^\s*def .*(->|\w\s*:\s*\w.*\))|^\s*\w+\s*:\s*\w.*=`, "Starlark has no type annotations; leave them out"},
		{`[\w)\]]\s*\*\*`, "write math.pow(x, y) in place of x ** y"},
		{`:=`, "assign on a line of its own, in place of :="},
	}
	adviceOnProblems = [][2]string{
		{`does not associate`, "write a < b and b < c in place of a < b < c"},
		{`invalid escape sequence`, `write a pattern as a raw string, as in r"\d+"`},
		{`frozen`, "the evidence and the script's globals are read-only; change a copy, made with list(x) or dict(x)"},
		{`string value is not iterable|got string, want iterable`, "write text.codepoints() to go through its characters"},
		{`unknown conversion %|format spec features`, `write f"{x:.2f}" to format a number`},
		{`undefined: (next|iter)\b`, "write the generator inside the call, as in next((x for x in items if x), None)"},
		{`undefined: (map|filter)\b`, "write a comprehension, as in [f(x) for x in items if x]"},
		{`read-only dict value does not support|dict has no \.\w+$`, `read a field as in event["type"]; to change one, copy it with dict(x)`},
	}
)

func withAdvice(problem, line string) string {
	for i, text := range []string{problem, line} {
		for _, row := range [][][2]string{adviceOnProblems, adviceOnLines}[i] {
			if lazy.Regexp(row[0])().MatchString(text) {
				return problem + "; " + row[1]
			}
		}
	}
	return problem
}
