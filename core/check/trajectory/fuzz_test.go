package trajectory

import (
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/canon"
)

// FuzzExpected demands that a file is refused by its name, or gives calls that can be compared.
func FuzzExpected(f *testing.F) {
	f.Add(`{"case": "a", "calls": [["x", "y"], {"tool": "z", "args": {"n": 1}}]}`+"\n"+`{"b": []}`, false)
	f.Add(`[{"id": 1, "messages": [{"role": "assistant", "tool_calls": [{"function": {"name": "x", "arguments": "{}"}}]},
		{"type": "ai", "content": [{"type": "tool_use", "name": "y", "input": {}}]}]}]`, false)
	f.Add("a: &calls\n  - x\n  - {tool: y, args: {n: 1.5}}\nb: *calls\n", true)
	f.Fuzz(func(t *testing.T, text string, isYAML bool) {
		name := map[bool]string{true: "calls.yaml", false: "calls.json"}[isYAML]
		err := parseFile(name, []byte(text), func(e *expectation) error {
			for _, call := range e.calls {
				if call.tool == "" || call.args != nil && (call.args[0] != '{' || new(canon.Encoder).Check(call.args) != nil) {
					t.Fatalf("case %q expects %q with %s", e.name, call.tool, call.args)
				}
			}
			return nil
		})
		if err != nil && !strings.HasPrefix(err.Error(), name+":") {
			t.Fatalf("the error names no file: %v", err)
		}
	})
}
