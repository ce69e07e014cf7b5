package bundle

import (
	"archive/zip"
	"bytes"
	"cmp"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"
)

// Deflate is slowest where it gains least: on prose, random ids and long fractions it would take more time than all
// other work on them. So a large file stores an entry as it is unless a sample of it shrinks well.
const (
	alwaysDeflated = 8 << 20 // the bytes of a file's first entries
	sampleSize     = 48 << 10
	worthwhileGain = 5
)

var deflaters = sync.Pool{New: func() any {
	deflater, _ := flate.NewWriter(nil, flate.BestSpeed) // fails on a bad level only
	return deflater
}}

// deflate returns a pooled buffer.
func deflate(content []byte) (*[]byte, error) {
	compressed := getBuffer()
	out := bytes.NewBuffer(*compressed)
	deflater := deflaters.Get().(*flate.Writer)
	defer deflaters.Put(deflater)
	deflater.Reset(out)
	_, err := deflater.Write(content)
	err = cmp.Or(err, deflater.Close())
	*compressed = out.Bytes()
	return compressed, err
}

func isWorthDeflating(content []byte) bool {
	if len(content) < 4*sampleSize {
		return true
	}
	sample, err := deflate(content[len(content)/2:][:sampleSize])
	defer putBuffer(sample)
	return err != nil || len(*sample)*worthwhileGain <= sampleSize
}

// IsCompressed reports whether [Bundle.WriteCompressed] would gain nothing.
func (b *Bundle) IsCompressed() bool {
	return !slices.ContainsFunc(b.archive.entries, b.archive.isStored)
}

func (a *archive) isStored(e entry) bool { return a.members[e.Name].Method == zip.Store }

// WriteCompressed writes the bundle with every entry deflated, for where size matters more than time.
// Its digest and its signatures stay the same.
func (b *Bundle) WriteCompressed(out io.Writer) error {
	w := NewWriter(out)
	w.deflatesAll = true
	for _, e := range b.archive.entries {
		if !b.archive.isStored(e) {
			w.copy(b.archive, []entry{e}, "", "")
			continue
		}
		w.fail(b.archive.view(e.Name, func(content []byte) error {
			w.addBytes(e.Name, content)
			return nil
		}))
	}
	w.addBytes(manifestName, b.archive.manifest)
	if len(b.Signers) > 0 {
		w.addJSON(signaturesName, b.envelope)
	}
	return w.closeZip()
}
