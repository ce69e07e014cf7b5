package bundle

import (
	"archive/zip"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
)

// CanExtend reports whether the evidence is one run, whose segments are the first entries of its file.
func (e *Evidence) CanExtend() bool {
	if len(e.Runs) != 1 || e.Runs[0].archive != e.archive {
		return false
	}
	run := e.Runs[0]
	isOther := func(f *zip.File) bool { return !strings.HasPrefix(f.Name, run.folder) || f.Name == run.folder+runName }
	return !slices.ContainsFunc(e.archive.inOrder[:len(run.segments())], isOther)
}

// Extend returns a Writer that keeps the segments of the evidence's run where they are, and so does not copy them.
// That run must be added as run number index. The path names a hard link to the evidence's file, which a [Writer] must
// have written. The evidence stays readable while it is open, but whatever an earlier Extend wrote is lost.
// Call it only if [Evidence.CanExtend].
func (e *Evidence) Extend(path string, index int) *Writer {
	run := e.Runs[0]
	w := resume(path, e.archive, e.archive.inOrder[:len(run.segments())], run.folder, runFolder(index))
	w.inPlace = run
	return w
}

// resume returns a Writer that continues a file after its first members, which it moves from one folder to another
// whose name is as long. Package zip cannot append. So it is led through those members again, and what it writes of
// them is dropped.
func resume(path string, a *archive, members []*zip.File, oldFolder, newFolder string) *Writer {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	out := &appender{file: file}
	w := NewWriter(out)
	w.err, w.resumed = err, out
	for _, member := range members {
		e, isListed := a.find(member.Name)
		if !isListed || w.err != nil {
			continue
		}
		e.Name = newFolder + strings.TrimPrefix(e.Name, oldFolder)
		size := int64(member.CompressedSize64)
		w.fail(w.put(e, member.FileHeader, io.LimitReader(anyBytes{}, size)))
		w.fail(w.zip.Flush())
		start, err := member.DataOffset()
		if w.fail(err); start+size != out.offset {
			w.fail(errors.New("the evidence's file is not laid out as evpipe writes one"))
		}
		if w.err == nil {
			_, err = file.WriteAt([]byte(e.Name), start-int64(len(e.Name)))
			w.fail(err)
		}
	}
	out.isPastEntries = true
	return w
}

// An appender counts the bytes that a file already has, and writes the rest.
type appender struct {
	file          *os.File
	offset        int64
	isPastEntries bool
}

func (a *appender) Write(data []byte) (n int, err error) {
	if n = len(data); a.isPastEntries {
		n, err = a.file.WriteAt(data, a.offset)
	}
	a.offset += int64(n)
	return n, err
}

// Close drops what is left of the file's old end.
func (a *appender) Close() error { return errors.Join(a.file.Truncate(a.offset), a.file.Close()) }

// anyBytes is an endless reader for bytes that nothing will look at.
type anyBytes struct{}

func (anyBytes) Read(data []byte) (int, error) { return len(data), nil }
