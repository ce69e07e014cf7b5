package ingest

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/internal/server"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// Damage counts the lines of a log that could not be read.
type Damage struct {
	Lines, First int
	Cause        error // of the first
}

var damaged = model.Define("lines.unreadable", "{file} has {count} that cannot be read; the first is line {line}: {cause}", "file", "count", "line", "cause")

// Mark makes the run incomplete if any line was lost.
func (d *Damage) Mark(run *sdk.RunWriter, f sdk.File) {
	if d.Lines > 0 {
		run.MarkIncomplete(damaged.With(f.Name, model.Count(d.Lines, "line"), d.First, d.Cause))
	}
}

// maxDamage is the limit on the lines of a log that are passed over.
const maxDamage = 100_000

// Add counts a line that cannot be read. It fails once so much is lost that reading on is of no use.
func (d *Damage) Add(line int, cause error) error {
	if d.Lines++; d.Lines == 1 {
		d.First, d.Cause = line, cause
	}
	if d.Lines <= maxDamage {
		return nil
	}
	return fmt.Errorf("more lines than the limit of %d cannot be read, so check that this is the right file; the first is line %d: %w", maxDamage, d.First, d.Cause)
}

var recordParsers = sync.Pool{New: func() any { return new(jsonio.Parser) }}

// ReadLog parses JSON Lines on all cores, and passes the records to use in the
// file's order. parse must copy what it needs. A line that is not JSON, or that
// parse refuses, is counted and passed over: a log that was cut off still shows
// what it has, in a run that [Damage.Mark] makes incomplete.
func ReadLog[T any](r io.Reader, parse func(*jsonio.Value) (T, error), use func(T) error) (Damage, error) {
	type line struct {
		number int
		record T
		err    error
	}
	var damage Damage
	batches := sync.Pool{New: func() any { return new([]line) }}
	err := jsonio.MapChunks(r, func(chunk jsonio.Chunk) (*[]line, error) {
		lines := batches.Get().(*[]line)
		*lines = (*lines)[:0]
		parser := recordParsers.Get().(*jsonio.Parser)
		defer recordParsers.Put(parser)
		for number, text := range chunk.Lines() {
			v, err := parser.ParseInPlace(text)
			parsed := line{number: number, err: err}
			if err == nil {
				parsed.record, parsed.err = parse(v)
			}
			*lines = append(*lines, parsed)
		}
		return lines, nil
	}, func(lines *[]line) error {
		defer batches.Put(lines)
		for _, l := range *lines {
			if l.err != nil {
				if err := damage.Add(l.number, l.err); err != nil {
					return err
				}
			} else if err := use(l.record); err != nil {
				return fmt.Errorf("line %d: %w", l.number, err)
			}
		}
		return nil
	})
	return damage, err
}

// ReadText passes a file's text to read, and puts the file's name before any error.
func ReadText(in *sdk.Import, f sdk.File, read func(io.Reader) error) error {
	text, err := in.OpenText(f)
	if err == nil {
		defer text.Close()
		err = read(text)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	return nil
}

// ReadDocument is ReadText for a file that is one JSON value, which walk must pass over whole.
func ReadDocument(in *sdk.Import, f sdk.File, walk func(*jsonio.Stream) error) error {
	return ReadText(in, f, func(r io.Reader) error {
		stream := jsonio.NewStream(r)
		if err := walk(stream); err != nil {
			return err
		}
		return stream.End()
	})
}

// EachElement parses the elements of an array in turn, and puts the line before any error of use.
func EachElement(s *jsonio.Stream, use func(*jsonio.Value) error) error {
	return s.Array(func() error { return s.With(use) })
}

// EachRecord is [ReadLog] for records in an array, where one that cannot be read is an error.
func EachRecord[T any](s *jsonio.Stream, parse func(*jsonio.Value) (T, error), use func(T) error) error {
	return EachElement(s, func(v *jsonio.Value) error {
		record, err := parse(v)
		if err != nil {
			return err
		}
		return use(record)
	})
}

// Head returns as much of a file's text as an importer's Recognise is shown.
func Head(in *sdk.Import, f sdk.File) (head []byte, err error) {
	err = ReadText(in, f, func(r io.Reader) error {
		head, err = io.ReadAll(io.LimitReader(r, server.HeadSize))
		return err
	})
	return head, err
}

// Beside returns the regular file at a path from f's folder, compressed or not, if there is one.
func Beside(f sdk.File, name string) (sdk.File, bool) {
	for _, ending := range []string{"", ".gz", ".zst"} {
		sibling := f.Sibling(name + ending)
		if fileio.IsRegular(sibling.Path) {
			return sibling, true
		}
	}
	return sdk.File{}, false
}

// Neighbours lists the JSON and JSON Lines files in f's folder, in order of name.
func Neighbours(f sdk.File) (files sdk.Files) {
	entries, _ := os.ReadDir(filepath.Dir(f.Path)) // a run that lacks its other files says so
	for _, entry := range entries {
		ending := strings.ToLower(filepath.Ext(fileio.TrimCompression(entry.Name())))
		if ending != ".json" && ending != ".jsonl" || strings.HasPrefix(entry.Name(), "._") {
			continue
		}
		if entry.Type().IsRegular() {
			files = append(files, f.Sibling(entry.Name()))
		} else if sibling, found := Beside(f, entry.Name()); found { // a link
			files = append(files, sibling)
		}
	}
	return files
}

// Place returns f's path with the links among its folders resolved, which tells
// whether two paths lead to one run. Like f.Path, it must reach no output.
func Place(f sdk.File) string {
	if folder, err := filepath.EvalSymlinks(filepath.Dir(f.Path)); err == nil {
		return filepath.Join(folder, filepath.Base(f.Path))
	}
	return f.Path
}

// Number returns a number's or a boolean's value, and missing for all else. v may be nil.
func Number(v *jsonio.Value) (value float64, ok bool) {
	if v != nil && v.Type() == jsonio.TypeTrue {
		return 1, true
	}
	if v != nil && v.Type() == jsonio.TypeFalse {
		return 0, true
	}
	if value, ok = jsonio.Float(v); !ok {
		return model.Missing(), false
	}
	return value, true
}
