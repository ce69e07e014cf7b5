package numbering

import (
	"encoding/binary"
	"os"
	"slices"

	"github.com/evpipe/evpipe/core/internal/scratch"
)

const (
	pageStrings = 32      // how many are found from one offset
	heldBytes   = 1 << 20 // a longer list goes to a temporary file
)

// A List holds strings by number, all but the latest megabyte of them in a
// temporary file. The zero value is empty. Its first error sticks.
type List struct {
	count   int
	starts  []int64 // of each page, in the file and then in tail
	tail    []byte  // the pages that are not written; each string follows its length
	file    *os.File
	written int64
	err     error

	page   []byte // the last one that was read
	pageAt int64
}

// Add gives a copy of a string the next number.
func (l *List) Add(s string) {
	if l.count%pageStrings == 0 {
		if len(l.tail) >= heldBytes {
			l.write()
		}
		l.starts = append(l.starts, l.written+int64(len(l.tail)))
	}
	l.tail = append(binary.AppendUvarint(l.tail, uint64(len(s))), s...)
	l.count++
}

func (l *List) write() {
	if l.file == nil && l.err == nil {
		l.file, l.err = scratch.Create()
	}
	if l.err == nil {
		_, err := l.file.Write(l.tail)
		l.err = scratch.Error(err)
	}
	l.written, l.tail = l.written+int64(len(l.tail)), l.tail[:0]
}

// At returns the string of a number, or "" after an error. It is quickest in rising order.
func (l *List) At(number uint32) string {
	text := l.read(int(number / pageStrings))
	if l.err != nil {
		return ""
	}
	for skip := number % pageStrings; ; skip-- {
		size, n := binary.Uvarint(text)
		if text = text[n:]; skip == 0 {
			return string(text[:size])
		}
		text = text[size:]
	}
}

// read returns text that starts with a page.
func (l *List) read(page int) []byte {
	start := l.starts[page]
	if start >= l.written {
		return l.tail[start-l.written:]
	}
	if l.err == nil && (l.page == nil || l.pageAt != start) {
		size := int(l.starts[page+1] - start)
		l.page, l.pageAt = slices.Grow(l.page[:0], size)[:size], start
		_, err := l.file.ReadAt(l.page, start)
		l.err = scratch.Error(err)
	}
	return l.page
}

// Err returns the first error so far.
func (l *List) Err() error { return l.err }

// Close removes the file, and returns the first error.
func (l *List) Close() error {
	scratch.Discard(l.file)
	return l.err
}
