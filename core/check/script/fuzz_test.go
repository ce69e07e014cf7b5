package script

import (
	"strings"
	"testing"
)

// FuzzScript demands that any script ends, with the same result each time, and never breaks the interpreter.
func FuzzScript(f *testing.F) {
	for _, seed := range []string{
		"import json, re\na = [[1], {2, 3}]\na[0] += [e['seq'] << 2]\nwhile len(a) < 5:\n  a.append(a[:-1] * 2)\nreturn json.dumps(a[0]), sorted(a[1], key=lambda n: -n)",
		`return f"{e['seq']:>5,.2f} {{}} {e!r}" % (), "%s %5d" % (e, 2), "{0}{a}".format(1, a=2.5), next((k for k in e if k is not None), 0)`,
		`return re.sub(r"(?P<a>\w+)\b[\s\S]$", r"\1\g<a>", str(e), count=1), re.compile("a|b", re.I).split("cAb"), re.search("(a)?", "").span(1)`,
		`return sum(range(9)), round(2.5, 1), max([], default=0), math.pow(2, 3), int("12", 8), dict(e) | {1: 2}, list(zip(e, "ab".elems()))`,
		`return "a,b".rsplit(",", 1), "-".join(e.keys()).replace("e", "é").title(), json.loads("[1]"), finding("x", e), isinstance(e, (dict, str))`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		if first, second := evaluate(t, body), evaluate(t, body); first != second || strings.Contains(first, "the interpreter broke") {
			t.Fatalf("%s\ngives %.500s\nand then %.500s", body, first, second)
		}
	})
}

// FuzzFromPython demands that the rewriting keeps each line's number.
func FuzzFromPython(f *testing.F) {
	f.Add("x = f'''{a!r}\n{b['c']:.2f}''' is not {n for n in (m for m in y)} # is\nimport re\n")
	f.Fuzz(func(t *testing.T, source string) {
		if got := fromPython(source, 0); strings.Count(got, "\n") != strings.Count(source, "\n") {
			t.Fatalf("%q becomes %q", source, got)
		}
	})
}
