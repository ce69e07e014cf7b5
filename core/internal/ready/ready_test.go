package ready

import (
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/canon"
)

// Stored bundles are held to pipelines that name these sources.
func TestReleasedModulesNeverChange(t *testing.T) {
	for source, want := range map[string]string{"evpipe/agent/v1": "0f7c6f0e166c96e374f78d4d05180e8b07138cbbee95390ce2ef1a7b1eb6490a"} {
		text, err := Text(source)
		if got := canon.HexSum([]byte(strings.ReplaceAll(string(text), "\r\n", "\n"))); err != nil || got != want {
			t.Errorf("%s has the digest %s (%v); leave it as it was, and give the new rules the next version", source, got, err)
		}
	}
}
