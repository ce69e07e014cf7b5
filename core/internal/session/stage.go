package session

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// LockFolders keeps other commands from changing the files at some paths, and those beside them.
func LockFolders(paths ...string) (unlock func()) {
	var folders []string
	for _, path := range paths {
		if path, err := filepath.Abs(path); err == nil {
			folders = append(folders, pipeline.RealPath(nearestFolder(path)))
		}
	}
	return fileio.Lock(folders...)
}

// A StagedFile is written in full beside its target, and appears there only on commit.
type StagedFile struct{ Temp, Target string }

// Create opens a file that the host removes unless it is committed. It makes
// no folder, so a failure leaves nothing behind.
func (s *Session) Create(target string) (StagedFile, *os.File, error) {
	staged := StagedFile{s.Host.TempPath(nearestFolder(target)), target}
	file, err := os.OpenFile(staged.Temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	return staged, file, staged.WrapError(err)
}

// nearestFolder returns the innermost of a path's folders that exists.
func nearestFolder(path string) string {
	folder := filepath.Dir(path)
	for _, err := os.Stat(folder); errors.Is(err, os.ErrNotExist) && filepath.Dir(folder) != folder; _, err = os.Stat(folder) {
		folder = filepath.Dir(folder)
	}
	return folder
}

// Stage writes a file under a temporary name. It reaches its target on Commit.
func (s *Session) Stage(target string, write func(io.Writer) error) (StagedFile, error) {
	staged, file, err := s.Create(target)
	if err == nil {
		err = staged.WrapError(errors.Join(write(file), file.Close()))
	}
	return staged, err
}

// WrapError puts the target's name in an error about the temporary file.
func (f StagedFile) WrapError(err error) error {
	if pathError, ok := errors.AsType[*os.PathError](err); ok && pathError.Path == f.Temp {
		return &os.PathError{Op: "write", Path: fileio.ShortPath(f.Target), Err: pathError.Err}
	}
	return err
}

// Commit moves the file to its target, making folders as needed.
func (f StagedFile) Commit() error {
	if err := os.MkdirAll(filepath.Dir(f.Target), 0o777); err != nil {
		return err
	}
	return os.Rename(f.Temp, f.Target)
}

// Replace writes a file all at once or not at all.
func (s *Session) Replace(target string, write func(io.Writer) error) error {
	staged, err := s.Stage(target, write)
	if err != nil {
		return err
	}
	return staged.Commit()
}

// StageCopy is Stage with the content of another file.
func (s *Session) StageCopy(from, to string) (StagedFile, error) {
	source, err := os.Open(from)
	if err != nil {
		return StagedFile{}, err
	}
	defer source.Close()
	return s.Stage(to, func(out io.Writer) error {
		_, err := io.Copy(out, source)
		return err
	})
}

// StageLink is StageCopy for a scratch file that will not change again. On one file system it copies nothing.
func (s *Session) StageLink(from, to string) (StagedFile, error) {
	staged := StagedFile{s.Host.TempPath(nearestFolder(to)), to}
	if os.Link(from, staged.Temp) == nil {
		return staged, nil
	}
	return s.StageCopy(from, to)
}
