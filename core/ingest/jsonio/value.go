package jsonio

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strconv"
	"sync"

	"github.com/evpipe/evpipe/core/canon"
)

// Float returns a number's value. NaN and the infinities count as numbers.
func Float(v *Value) (float64, bool) {
	if v.Type() != TypeNumber {
		return 0, false
	}
	f, err := strconv.ParseFloat(view(v.raw), 64)
	return f, err == nil || errors.Is(err, strconv.ErrRange)
}

// Text returns a string's value, "" for nil and null, and any other value's JSON.
func Text(v *Value) string {
	switch {
	case v.Type() == TypeNull:
		return ""
	case v.Type() == TypeString:
		return string(v.GetStringBytes())
	}
	return string(Append(nil, v))
}

// Digest returns a short digest of a value that ignores key order and spacing.
// It can name a case, or stand for its content, without revealing it.
func Digest(v *Value) string {
	d := digesters.Get().(*digester)
	defer digesters.Put(d)
	if v != nil { // in one step, as a document may be huge
		d.text = slices.Grow(d.text[:0], len(v.raw))
	}
	d.text = Append(d.text[:0], v)
	text := d.text
	if c1, err := d.encoder.Append(slices.Grow(d.c1[:0], len(text)), text); err == nil {
		text, d.c1 = c1, c1
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

// A digester holds Digest's buffers, as importers call it for every case.
type digester struct {
	encoder  canon.Encoder
	text, c1 []byte
}

var digesters = sync.Pool{New: func() any { return new(digester) }}

// Keys returns the keys that the start of a file shows of its first object, or
// of the first object in its array. It serves an importer's Recognise.
func Keys(head []byte) map[string]bool {
	keys := map[string]bool{}
	head = bytes.TrimPrefix(bytes.TrimSpace(head), []byte("["))
	// The head is usually cut off, so an error only ends the list.
	_ = StreamOf(head).Object(func(key string) error {
		keys[key] = true
		return nil
	})
	return keys
}
