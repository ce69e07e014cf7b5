package derive

import (
	"encoding/json"
	"testing"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// FuzzPrices demands that a price list gives each model that encoding/json finds in it, as c1 text.
func FuzzPrices(f *testing.F) {
	f.Add([]byte(`{"a": {"input": 2.50, "output": 1e-6}, "\u00e9": 3}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		prices, want := map[string][]byte{}, map[string]json.RawMessage{}
		if addPrices(prices, text) != nil {
			return
		}
		if json.Unmarshal(fileio.UTF8(text), &want) == nil && len(prices) < len(want) {
			t.Fatalf("got %q, want %q", prices, want)
		}
		for name, entry := range prices {
			if err := new(canon.Encoder).Check(entry); err != nil {
				t.Fatalf("%q has the entry %s: %v", name, entry, err)
			}
		}
	})
}

func TestPricesAsPowerShellWritesThem(t *testing.T) {
	prices := map[string][]byte{}
	if err := addPrices(prices, []byte("\xff\xfe{\x00\"\x00\xe9\x00\"\x00:\x003\x00}\x00")); err != nil || string(prices["é"]) != "3" {
		t.Errorf("got %q, %v", prices, err)
	}
}
