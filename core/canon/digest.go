package canon

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
)

// Digest returns "sha256:" and the hex SHA-256 of data.
func Digest(data []byte) string { return "sha256:" + HexSum(data) }

// HexSum returns the hex SHA-256 of data.
func HexSum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// A TraceDigest hashes a trace as the c1 array of its events, one event at a
// time. The zero value is an empty trace.
type TraceDigest struct {
	hash    hash.Hash
	pending []byte // SHA-256 is fastest on long writes
	started bool
}

// Add appends an event's c1 text.
func (d *TraceDigest) Add(event []byte) {
	separator := byte('[')
	if d.started {
		separator = ','
	}
	d.started = true
	if d.pending = append(append(d.pending, separator), event...); len(d.pending) >= 16<<10 {
		d.flush()
	}
}

// Sum returns the "c1:sha256:" digest and starts an empty trace.
func (d *TraceDigest) Sum() string {
	if !d.started {
		d.pending = append(d.pending, '[')
	}
	d.pending = append(d.pending, ']')
	d.flush()
	var text [128]byte
	sum := string(hex.AppendEncode(append(text[:0], "c1:sha256:"...), d.hash.Sum(d.pending)))
	d.hash.Reset()
	d.started = false
	return sum
}

func (d *TraceDigest) flush() {
	if d.hash == nil {
		d.hash = sha256.New()
	}
	d.hash.Write(d.pending)
	d.pending = d.pending[:0]
}

// A Chain hashes each event together with the hash of all before it. The zero
// value is an empty chain.
type Chain struct {
	link []byte // the latest hash, then room for the next event
}

// Add appends an event's c1 text.
func (c *Chain) Add(event []byte) {
	c.link = append(c.head(), event...)
	sum := sha256.Sum256(c.link)
	copy(c.link, sum[:])
}

// Sum returns the "c1:chain-sha256:" digest of the events so far.
func (c *Chain) Sum() string {
	return "c1:chain-sha256:" + hex.EncodeToString(c.head())
}

func (c *Chain) head() []byte {
	if c.link == nil {
		sum := sha256.Sum256(nil)
		c.link = sum[:]
	}
	return c.link[:sha256.Size]
}
