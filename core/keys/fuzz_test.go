package keys_test

import (
	"crypto/ed25519"
	"encoding/json"
	"testing"

	"github.com/evpipe/evpipe/core/keys"
)

// FuzzEnvelope demands that an envelope opens to nothing but what was signed, and by whom.
func FuzzEnvelope(f *testing.F) {
	const payloadType, signed = "application/test", "the payload"
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	public := private.Public().(ed25519.PublicKey)
	sealed, err := keys.Seal(private, payloadType, []byte(signed), keys.Text(public))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(sealed)
	f.Fuzz(func(t *testing.T, text []byte) {
		var envelope keys.Envelope
		if json.Unmarshal(text, &envelope) != nil {
			return
		}
		payload, signers, err := envelope.Open(payloadType)
		if err != nil && string(text) != string(sealed) {
			return
		}
		if string(payload) != signed || len(signers) != 1 || !public.Equal(signers[0]) {
			t.Fatalf("it opens to %q, signed by %v: %v", payload, signers, err)
		}
	})
}
