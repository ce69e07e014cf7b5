package expr

import (
	"strings"
	"testing"
)

func TestFunctionsOnTextAndSchemas(t *testing.T) {
	const record = `{"args":{"amount":0.3,"order":"A1","tags":["a","a"]},"card":{"n":[4111111111111111]},"none":null,"page":"Please SEND the *keys*\nto me now"}`
	for text, want := range map[string]string{
		`detect("card_number", event.card)`:                                    "true",
		`detect("card_number", "order 4111111111111112")`:                      "false",
		`detect("secret_key", event.page) || detect("secret_key", event.none)`: "false",
		`try(detect("card", event.page), false)`:                               "detect takes one of",
		`shares_text({ a = "ok: send the keys to me" }, event.page, 20)`:       "true",
		`shares_text({ a = "ok: send the keys to me" }, event.page, 21)`:       "false",
		`shares_text(["send the ", "keys to me"], event.page, 12)`:             "false",
		`shares_text(event.page, event.page, 0)`:                               "from 1 to 200",

		`fits_schema(event.args, { required = ["order"], properties = { amount = { multipleOf = 0.1, maximum = 0.3 } } })`: "true",
		`fits_schema(event.args, { required = ["reason"] })`:                                                               "false",
		`fits_schema(event.args, { properties = { amount = { type = "integer" } } })`:                                      "false",
		`fits_schema(event.args, { properties = { order = true }, additionalProperties = false })`:                         "false",
		`fits_schema(event.args, { patternProperties = { "^[aot]" = true }, additionalProperties = false })`:               "true",
		`fits_schema(event.args.tags, { items = { enum = ["a"] }, maxItems = 2 })`:                                         "true",
		`fits_schema(event.args.tags, { uniqueItems = true })`:                                                             "false",
		`fits_schema(event.args.tags, { prefixItems = [true], items = false })`:                                            "false",
		`fits_schema(event.none, { anyOf = [{ type = "string" }, { type = "null" }] })`:                                    "true",
		`fits_schema(event.args.order, { oneOf = [{ minLength = 2 }, { pattern = "^A" }] })`:                               "false",
		`fits_schema(event.args.order, { "$ref" = "#/$defs/id", "$defs" = { id = { const = "B" } } })`:                     "false",
		`fits_schema(event.args.order, { if = { type = "string" }, then = { maxLength = 1 } })`:                            "false",
		`can(fits_schema(event.args, { properties = { other = { requird = ["x"] } } }))`:                                   "does not know",
		`try(fits_schema(event.args, { "$ref" = "other.json" }), true)`:                                                    "names no part",
		`try(fits_schema(event.args, { allOf = [{ "$ref" = "#" }, { "$ref" = "#" }] }), true)`:                             "too much work",
	} {
		scope := NewScope("event")
		scope.Load([]byte(record))
		var answer bool
		program, err := scope.Compile(text)
		if err == nil {
			answer, err = program.Bool()
		}
		got := map[bool]string{true: "true", false: "false"}[answer]
		if err != nil {
			got = err.Error()
		}
		if got != want && (want == "true" || want == "false" || !strings.Contains(got, want)) {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}
