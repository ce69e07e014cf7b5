package expr

import (
	"errors"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/canon"
)

// FuzzProgram holds any text that compiles to HCL's own evaluator, on any record.
func FuzzProgram(f *testing.F) {
	const record = `{"type":"a","n":2,"m":0.1,"s":"é A","b":true,"l":[1,{"n":2.5}],"o":{"n":1,"x":null}}`
	for _, seed := range []string{
		`event.type == "a" && event.n * 3 - event.m >= 5.9 || !event.b`,
		`try(event.o.x.y, length(event.s) % 2) / abs(-event.m) != max(1, event.l[0])`,
		`anytrue([for k, v in event.o : startswith(upper(k), "N") if v != null])`,
		`["${lower(event.s)}-${event.n}", event.b ? event.l[1].n : "1", can(regex("^é", event.s))]`,
		`contains(["a", 2], event["n"]) == strcontains(trimspace(event.s), "e")`,
		`[detect("card_number", event.o), shares_text(event.l, event.s, 2), matches("^é", event.s)]`,
		`fits_schema(event, { required = ["n"], properties = { m = { multipleOf = 0.1 }, l = { items = { anyOf = [{ type = "integer" }, { enum = [1] }] } } } })`,
	} {
		f.Add(seed, []byte(record))
	}
	f.Add(`[fits_schema(event.v, event.schema), shares_text(event.v, event.schema, 3), detect(event.kind, event.v)]`,
		[]byte(`{"kind":"secret_key","v":{"a":["abc"]},"schema":{"$defs":{"s":{"pattern":"abc","minLength":1}},"additionalProperties":{"items":{"$ref":"#/$defs/s"}}}}`))
	f.Fuzz(func(t *testing.T, text string, record []byte) {
		scope := NewScope("event")
		p, err := scope.Compile(text)
		if err != nil {
			return
		}
		normal, _ := resolveText(text, nil)
		if again, diags := resolveText(normal, nil); again != normal {
			t.Fatalf("%s resolves again to %s: %v", normal, again, diags)
		}
		if record, err = canon.Append(nil, record); err != nil || record[0] != '{' {
			return
		}
		scope.Load(record)
		_, err = p.Value()
		got := programOutcome(t, p)
		if errors.Is(err, ErrLimit) || err != nil && strings.Contains(err.Error(), errNumber.Error()) || !isPlainJSON(record) {
			return // HCL has no limit to its work
		}
		tree, _ := parse(text)
		if want := hclOutcome(t, tree, record); got != want {
			t.Fatalf("%s\non %s\n got %+v (%v)\nwant %+v", text, record, got, err, want)
		}
	})
}

// isPlainJSON reports whether encoding/json reads a record as it is.
func isPlainJSON(record []byte) bool {
	return !strings.Contains(string(record), "NaN") && !strings.Contains(string(record), "Infinity") && !strings.Contains(string(record), `\ud`)
}
