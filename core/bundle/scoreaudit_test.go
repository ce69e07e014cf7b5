package bundle

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/evpipe/evpipe/core/canon"
)

// The quick audit must accept just the lines that are canonical and decode.
func TestQuickAuditAgreesWithDecoding(t *testing.T) {
	const sound = `{"metric":"m","scores":{"attempt":["1","","2"],"case":["a","b]","\u95ee\""],"content":["d","e","f"],"tags":{"0":["g","h","i"],"\u00e9":["j","k","l"]},"value":[1,null,-0.25]}}`
	pieces := []string{"", `"`, ",", "]", "[", `\`, " ", "0", "1", "e", ".", "-", "é", "\x7f", `"x",`, "0,", "NaN", "true", "1e999", "}"}
	agree := func(t rapid.TB, line []byte) {
		var auditor blockAuditor
		if _, rows, err := auditor.audit([]byte(sound)); rows != 3 || err != nil {
			t.Fatalf("a sound block gives %d rows, %v", rows, err)
		}
		var block ScoreBlock
		_, columns, err := splitBlock(line)
		want := err == nil && new(canon.Encoder).Check(line) == nil && block.decode(columns) == nil
		if _, rows, err := auditor.audit(line); (err == nil) != want || want && rows != len(block.Value) {
			t.Fatalf("%s: got %d rows, %v", line, rows, err)
		}
	}
	for at := range len(sound) {
		for _, piece := range pieces {
			for dropped := range min(6, len(sound)-at) {
				agree(t, slices.Replace([]byte(sound), at, at+dropped, []byte(piece)...))
			}
		}
	}
}

func TestValuesAreWrittenAsC1(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 100 {
			value := float64(rapid.IntRange(-1e3, 1e9).Draw(t, "digits")) / math.Pow10(rapid.IntRange(1, 10).Draw(t, "places"))
			if got, want := appendValue(nil, value), canon.AppendFloat(nil, value); value != math.Trunc(value) && string(got) != string(want) {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	})
}
