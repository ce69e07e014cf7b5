package script

import (
	"runtime"
	"strings"
	"testing"
)

const sampleEvent = `{"node_id":null,"payload":{"args":{"amount":80,"items":[{"n":1}],"order":"A1"},"tool":"refund"},"seq":7,"type":"tool_called"}`

// evaluate runs the body of a function of the event e, and returns its result or its error as text.
func evaluate(t *testing.T, body string, withheld ...string) string {
	t.Helper()
	p, err := Compile("rules.star", []byte("def f(e):\n  "+strings.ReplaceAll(body, "\n", "\n  ")+"\n"))
	if err != nil {
		return err.Error()
	}
	m, got := p.newMachine(t.Context(), "event", inEvents(withheld)), ""
	err = m.call("f", 0, func() value { return m.newRecord([]byte(sampleEvent), 0) }, func(result value) error {
		got = result.String()
		return nil
	})
	if err != nil {
		return err.Error()
	}
	return got
}

func TestEventsAreDictsAndPythonWorks(t *testing.T) {
	for expression, want := range map[string]string{
		`e["payload"]["args"] == {"order": "A1", "amount": 80.0, "items": [{"n": 1}]}`: `True`,
		`{"n": 1} in e["payload"]["args"]["items"], [{"n": 2}] == [e]`:                 `(True, False)`,
		`e.get("x", 3), e.get("seq"), "type" in e, type(e), isinstance(e, dict)`:       `(3, 7, True, "dict", True)`,
		`[k for k, v in e["payload"].items()], dict(e)["seq"], (e | {"a": 1})["a"]`:    `(["args", "tool"], 7, 1)`,
		`json.encode(e["payload"]["args"]["items"]), json.dumps({"a": [1, ",:"]})`:     `("[{\"n\":1}]", "{\"a\": [1, \",:\"]}")`,
		`json.loads('{"a": [1.5]}')["a"], json.decode("x", 0)`:                         `([1.5], 0)`,
		`f"{e['seq']} is {2 / 3:.2f} {{}} {'a'!r}", "is" # is`:                         `("7 is 0.67 {} 'a'", "is")`,
		`e["node_id"] is None, e is not None`:                                          `(True, True)`,
		`sum(n > 1 for n in [1, 2, 3]), round(2.5), round(0.126, 2), True == 1`:        `(2, 2, 0.13, True)`,
		`max((a for a, b in [(1, 2)]), default=0), min([], default=4)`:                 `(1, 4)`,
		`"a" in {"a", "b"}, len({n % 2 for n in range(9)}), {}, [1, 1].count(1)`:       `(True, 2, {}, 2)`,
		`sorted(["bb", "a"], key=len, reverse=True), math.floor(2.5)`:                  `(["bb", "a"], 2)`,
		`re.findall(r"\d+", "a1 22"), re.match("b", "ab"), re.split(",", "a,b")`:       `(["1", "22"], None, ["a", "b"])`,
		`re.compile("(A)b", re.I).search("xab").group(1), re.sub("(a)", r"\1$", "a")`:  `("a", "a$")`,
	} {
		if got := evaluate(t, "return "+expression); got != want {
			t.Errorf("%s: got %s, want %s", expression, got, want)
		}
	}
	const inPlace = "import json, re\na = [[1], [2]]\nb = a[0]\nkeys = [0]\na[keys.pop()] += [3]\nn = 2\nn *= 4\nwhile n > 5:\n  n -= 1\nb.sort(reverse=True)\nreturn b, n"
	if got := evaluate(t, inPlace); got != "([3, 1], 5)" {
		t.Errorf("got %s", got)
	}
}

// Each of these is true in Python. Were one false here, a rule that rests on it would find nothing, and pass.
func TestPythonsAnswersAreKept(t *testing.T) {
	for _, expression := range []string{
		`type(e) == dict and type("a") is str and type(1) in (int, float) and type(1.5) != int`,
		`str(e["payload"]["args"]) == "{'amount': 80, 'items': [{'n': 1}], 'order': 'A1'}"`,
		`repr(["it's", 'a"', "\\", ("'\"",), None, set()]) == r"""["it's", 'a"', '\\', ('\'"',), None, set()]"""`,
		`str(1234567.5) == "1234567.5" and f"{1234567.5}" == "1234567.5" and str(2e6) == "2000000.0"`,
		`"{a} {}".format(["x"], a=1e16) == "1e+16 ['x']" and f"{-123456.5:,.2f} {1000:,} {999:,}" == "-123,456.50 1,000 999"`,
		`"%s %r %d%% %.2f" % (1234567.5, "a", True, 2) == "1234567.5 'a' 1% 2.00" and "%s" % True == "True"`,
		`next(n for n in [1, 2, 3] if n > 1) == 2 and next((n for n in []), None) is None`,
		`re.findall(r"[\w-.]+@\w+", "an josé@bär.") == ["josé@bär"] and re.split(r"\W", "für sie") == ["für", "sie"]`,
		`re.search(r"\d{4}\s\d{4}", "4111\u00a0１１１１") != None and re.search(r"[\s\S]\\w", "é\\w") != None`,
		`re.search(r"\d+$", "ends in 12\n").group() == "12" and re.fullmatch(r"a$", "a\n") == None`,
		`re.search(r"\bZürich\b", "in Zürich.") != None`,
	} {
		if got := evaluate(t, "return "+expression); got != "True" {
			t.Errorf("%s: got %s", expression, got)
		}
	}
}

func TestErrorsGiveTheLineAndTheRemedy(t *testing.T) {
	for body, want := range map[string]string{
		"try:\n  pass":                 "has no try",
		"import os":                    "imports nothing",
		`load("a.star", "b")`:          "cannot load",
		"return open('x')":             "undefined: open",
		"return 2 ** 3":                "math.pow",
		"return 1 < 2 < 3":             "a < b and b < c",
		`return "\d"`:                  "raw string",
		`return e["payload"]["tol"]`:   `event.payload has no key "tol"; its keys are [args, tool]`,
		`return e.type`:                `event["type"]`,
		`e["a"] = 1`:                   "dict(x)",
		`return re.search("(?=a)","")`: "no lookaround",
		`return "a".lower == "a"`:      ".lower()",
		`return next([1])`:             "inside the call",
		`return {"a": 1}.events`:       `event["type"]`,
		`re.search(r"\bcafé\b", "")`:   "only the letters of ASCII",
		`re.search(r"\b(a|über)", "")`: "only the letters of ASCII",
		`return 1 // 0`:                "division by zero",
	} {
		if got := evaluate(t, body); !strings.HasPrefix(got, "rules.star:2: ") || !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want line 2 and %s", body, got, want)
		}
	}
}

func TestAScriptIsUTF8(t *testing.T) {
	for _, body := range []string{"return 'Z\xfcrich'", "pass # \x00\nreturn False"} {
		if got := evaluate(t, body); !strings.Contains(got, "save it as UTF-8") {
			t.Errorf("%q: got %s", body, got)
		}
	}
}

func TestNoAnswerDependsOnAWithheldField(t *testing.T) {
	for withheld, cases := range map[string]map[string]bool{
		"args.card": {
			`args.get("card")`: true, `"card" in args`: true, `len(args)`: true, `str(e)`: true, `json.encode(e)`: true,
			`args == {}`: true, `list(args)`: true, `args.values()`: true, `dict(args)`: true, `"%s" % e`: true,
			`args["order"]`: false, `args.get("cards")`: false, `bool(args)`: false, `e["payload"].keys()`: false,
		},
		"args":            {`args["order"]`: false, `args.get("x")`: true, `args["items"]`: true},
		"args.items.card": {`args["items"][0].get("card")`: true, `args["items"][0]["n"]`: false},
	} {
		for expression, isRefused := range cases {
			got := evaluate(t, `args = e["payload"]["args"]`+"\nreturn "+expression, withheld)
			if strings.Contains(got, "was withheld") != isRefused || !isRefused && strings.HasPrefix(got, "rules.star") {
				t.Errorf("%s without %s: got %s", expression, withheld, got)
			}
		}
	}
}

func TestNothingRunsOrGrowsWithoutEnd(t *testing.T) {
	const steps, memory, depth = "limit of 20000000 steps", "memory limit of 128 MiB", "nested too deeply"
	const shared = "a = (1,)\nfor i in range(60):\n  a = (a, a)\n"
	// Most steps are used up first, so that the test is quick.
	const late = "s = 'x' * 4000000\nfor i in range(159):\n  s.find('y')\n"
	for body, want := range map[string]string{
		late + "while True:\n  pass":                       steps,
		"f(e)":                                             depth,
		"g = lambda: g()\ng()":                             depth,
		"a = []\na.append(a)\nstr(a)":                      depth,
		"'x' * 1000000000":                                 memory,
		"1000000000 * [0]":                                 memory,
		"s = 'x'\nwhile True:\n  s += s":                   memory,
		"a = [1]\nwhile True:\n  a.extend(a)":              memory,
		"grow = [1].extend\ngrow(range(9000000))":          memory,
		"list(range(2000000000))":                          steps,
		"f(*range(50000000))":                              memory,
		"[{} for i in range(2000000000)]":                  memory,
		"s = 'x' * 100000\ns.join([s[:1]] * 100000)":       memory,
		"s = 'x' * 100000\ns.replace('', s)":               memory,
		"s = 'x' * 100000\n('%(a)s' * 100000) % {'a': s}":  memory,
		"s = 'x' * 100000\n('{0}' * 100000).format(s)":     memory,
		"s = 'x' * 10000\nre.sub('x', s * 9, s)":           memory,
		"(',' * 9000000).split(',')":                       memory,
		"n = 3\nwhile True:\n  n = n * n":                  "1024 bits",
		"int('9' * 1000000)":                               "too long",
		"json.decode('[' * 1000000)":                       "not JSON",
		late + shared + "str(a)":                           steps,
		late + shared + "a == a":                           steps,
		late + shared + "{a: 1}":                           steps,
		late + shared + "sorted([a, a])":                   steps,
		late + shared + "json.encode(a)":                   steps,
		late + "a = [0] * 9999\nwhile 1 not in a:\n  pass": steps,
		late + "set([i << 32 for i in range(50000)])":      steps,
		"re.search('(a*){900}b', 'a' * 9000000)":           steps,
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if got := evaluate(t, body); !strings.Contains(got, want) || !strings.HasPrefix(got, "rules.star:") {
			t.Errorf("%s: got %.200s, want %s", body, got, want)
		}
		if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 400<<20 {
			t.Errorf("%s allocated %d MiB", body, (after.TotalAlloc-before.TotalAlloc)>>20)
		}
	}
}

func TestGlobalsKeepNothingBetweenCalls(t *testing.T) {
	for _, change := range []string{"seen.append(1)", "add(1)"} {
		p, err := Compile("rules.star", []byte("seen = []\nadd = [].append\ndef f(e):\n  "+change))
		if err != nil {
			t.Fatal(err)
		}
		_, err = p.newMachine(t.Context(), "", nil).ask("f", 0, 0, func() value { return tuple{} })
		if err == nil || !strings.Contains(err.Error(), "rules.star:4: ") || !strings.Contains(err.Error(), "read-only") {
			t.Errorf("%s: got %v", change, err)
		}
	}
}
