package canon_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/evpipe/evpipe/core/canon"
)

func TestParseDecimalAgreesWithStrconv(t *testing.T) {
	random, read := rand.New(rand.NewPCG(1, 2)), 0
	for range 50_000 {
		f := random.Float64() * math.Pow10(random.IntN(24)-6)
		// Text near the midpoint of two floats is the hardest to round.
		midpoint := new(big.Float).SetPrec(64).Add(big.NewFloat(f/2), big.NewFloat(math.Nextafter(f, math.Inf(1))/2))
		for _, text := range []string{strconv.FormatFloat(f, 'f', -1, 64), midpoint.Text('f', random.IntN(25))} {
			want, _ := strconv.ParseFloat(text, 64)
			if got, _, ok := canon.ParseDecimal(text); ok && got != want {
				t.Fatalf("%s gives %v, want %v", text, got, want)
			} else if ok {
				read++
			}
		}
	}
	if read < 60_000 {
		t.Errorf("only %d of 100,000 numbers were read", read)
	}
	for _, text := range []string{"", ".5", "-1", "1e5", "1.2.3", "1,5", "99999999999999999999"} {
		if _, _, ok := canon.ParseDecimal(text); ok {
			t.Errorf("%q was read", text)
		}
	}
}
