package scratch

import (
	"bytes"
	"os"
	"unsafe"
)

// heldBytes is how much a Buffer gathers before it writes.
const heldBytes = 256 << 10

// A Buffer holds bytes in memory while they are few, and else in a temporary
// file. The zero value is empty. Its first error sticks.
type Buffer struct {
	tail    bytes.Buffer // what is not written
	file    *os.File
	written int64
	err     error
}

// Len counts the bytes.
func (b *Buffer) Len() int64 { return b.written + int64(b.tail.Len()) }

// Append adds a copy of some bytes.
func (b *Buffer) Append(data []byte) {
	if b.tail.Len()+len(data) > heldBytes {
		if b.file == nil && b.err == nil {
			b.file, b.err = Create()
		}
		if b.err == nil {
			_, err := b.file.Write(b.tail.Bytes())
			b.err = Error(err)
		}
		b.written = b.Len()
		b.tail.Reset()
	}
	b.tail.Write(data)
}

// Fill copies the bytes from an offset on, of which there must be enough, into data.
func (b *Buffer) Fill(data []byte, offset int64) error {
	inFile := min(max(b.written-offset, 0), int64(len(data)))
	if inFile > 0 && b.err == nil {
		_, err := b.file.ReadAt(data[:inFile], offset)
		b.err = Error(err)
	}
	copy(data[inFile:], b.tail.Bytes()[max(offset-b.written, 0):])
	return b.err
}

// Err returns the first error so far.
func (b *Buffer) Err() error { return b.err }

// Close ends the Buffer's use, and returns its first error.
func (b *Buffer) Close() error {
	Discard(b.file)
	return b.err
}

// A Column is a Buffer of numbers.
type Column[T uint32 | uint64 | float64] struct {
	Buffer
	rows int
}

// Put adds values from a row on. Any rows that it passes over are zero.
func (c *Column[T]) Put(row int, values []T) {
	for c.rows < row {
		c.Put(c.rows, make([]T, min(row-c.rows, 4096)))
	}
	c.Append(bytesOf(values))
	c.rows += len(values)
}

// Load returns the values, followed by zeros up to a length. It returns nil if there are none.
func (c *Column[T]) Load(length int) ([]T, error) {
	if c.rows == 0 {
		return nil, nil
	}
	values := make([]T, length)
	return values, c.Fill(bytesOf(values[:c.rows]), 0)
}

func bytesOf[T any](values []T) []byte {
	var one T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(one)))
}
