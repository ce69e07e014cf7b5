package jsonio

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/internal/scratch"
)

// longLine is the length from which a line is worth shortening.
const longLine = 1 << 20

// Shorten reads JSON Lines, with null in place of the members of a long line that will not be read. Such a line
// goes through a temporary file, so those members are never in memory. unread is given the first byte of each
// member's value, by its key, and returns keys.
func Shorten(r io.Reader, unread func(members map[string]byte) []string) io.ReadCloser {
	return &shortener{in: bufio.NewReaderSize(r, longLine), unread: unread, ready: bytes.NewReader(nil)}
}

type shortener struct {
	in     *bufio.Reader
	unread func(map[string]byte) []string
	ready  io.Reader // what is to be passed on before more is read
	err    error     // what follows that
	file   *os.File
}

func (s *shortener) Read(p []byte) (int, error) {
	for {
		if n, err := s.ready.Read(p); n > 0 || len(p) == 0 {
			return n, nil
		} else if !errors.Is(err, io.EOF) {
			return 0, scratch.Error(err)
		} else if s.err != nil {
			return 0, s.err
		}
		var text []byte
		if text, s.err = s.in.Peek(longLine); s.err == nil {
			text = text[:bytes.LastIndexByte(text, '\n')+1]
		}
		if len(text) > 0 || s.err != nil {
			s.ready = bytes.NewReader(text)
			_, _ = s.in.Discard(len(text)) // they are buffered, and stay until the next Peek
		} else if err := s.readLong(); err != nil {
			s.err = scratch.Error(err)
		}
	}
}

// readLong moves the next line to a temporary file, and returns that file's error.
func (s *shortener) readLong() (err error) {
	if s.file == nil {
		if s.file, s.err = scratch.Create(); s.err != nil {
			return nil
		}
	}
	var size int64
	for s.err = bufio.ErrBufferFull; errors.Is(s.err, bufio.ErrBufferFull); {
		var piece []byte
		piece, s.err = s.in.ReadSlice('\n')
		if _, err := s.file.WriteAt(piece, size); err != nil {
			return err
		}
		if size += int64(len(piece)); size > maxRecordSize {
			s.err = errTooLarge
			return nil
		}
	}
	s.ready = s.shortened(size)
	return nil
}

// shortened returns the line in the file. One that is not sound stays as it is, for the parser to explain.
func (s *shortener) shortened(size int64) io.Reader {
	type member struct {
		key        string
		start, end int64
	}
	part := func(start, end int64) io.Reader { return io.NewSectionReader(s.file, start, end-start) }
	var members []member
	firsts, stream := map[string]byte{}, NewStream(part(0, size))
	err := stream.Object(func(key string) error {
		if firsts[key] = stream.Peek(); len(members) == maxValues {
			return errTooMany
		}
		start := stream.offset()
		err := stream.Skip()
		members = append(members, member{key, start, stream.offset()})
		return err
	})
	if err != nil {
		return part(0, size)
	}
	var parts []io.Reader
	from, unread := int64(0), s.unread(firsts)
	for _, m := range members {
		if slices.Contains(unread, m.key) {
			parts, from = append(parts, part(from, m.start), strings.NewReader("null")), m.end
		}
	}
	return io.MultiReader(append(parts, part(from, size))...)
}

func (s *shortener) Close() error {
	scratch.Discard(s.file)
	return nil
}
