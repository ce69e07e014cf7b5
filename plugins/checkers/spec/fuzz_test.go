package spec

import (
	"maps"
	"slices"
	"testing"

	"github.com/BurntSushi/toml"
)

// FuzzSpec demands that a spec which is taken loses no invariant, witness or transition that plain decoding finds.
func FuzzSpec(f *testing.F) {
	f.Add([]byte("[meta]\nversion = 1\n[req.R]\ntext = 'r'\n[inv.I]\nreq = 'R'\nchecker = 'transition'\nwitness = ['to']\ntransitions = [['a', 'b', 'c']]\n" +
		"[inv.\"é\"]\nreq = 'R'\nchecker = 'own'\nwitness = []\npartitions = ['p']\nlimit = 3\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		s, err := parseSpec(text, `data["limit"]`)
		if err != nil {
			return
		}
		var plain struct {
			Inv map[string]map[string]any `toml:"inv"`
		}
		if err := toml.Unmarshal(text, &plain); err != nil || !slices.Equal(s.ids(), slices.Sorted(maps.Keys(plain.Inv))) {
			t.Fatalf("it has the invariants %q, and the file %v: %v", s.ids(), plain.Inv, err)
		}
		for _, inv := range s.invariants {
			witness, _ := plain.Inv[inv.id]["witness"].([]any)
			transitions, _ := plain.Inv[inv.id]["transitions"].([]any)
			if !slices.Contains(s.requirements, inv.req) || s.byID[quote(inv.id)] != inv || len(inv.quotedKeys) != len(witness) ||
				inv.checker == "transition" && len(inv.transitions) != len(transitions) {
				t.Fatalf("%+v is not %v", inv, plain.Inv[inv.id])
			}
		}
	})
}
