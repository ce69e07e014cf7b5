package screen

import (
	"bytes"
	"io"
	"slices"
	"unicode"
)

// ForLogs returns a writer whose lines GitHub's runner cannot take for commands. The runner acts on ##[
// anywhere in a line, and on :: at its start. The escapes are JSON's, so a JSON document keeps its value.
// GitLab's markers need control characters, which model.Visible and JSON already escape.
func ForLogs(out io.Writer) io.Writer { return &logWriter{out: out} }

type logWriter struct {
	out io.Writer
	// hashes are the signs that ended the last write, as a stream may be cut inside ##[.
	hashes []byte
}

func (w *logWriter) Write(text []byte) (int, error) {
	whole := bytes.ReplaceAll(slices.Concat(w.hashes, text), []byte("##["), []byte(`##\u005b`))
	safe := make([]byte, 0, len(whole))
	for line := range bytes.Lines(whole[len(w.hashes):]) {
		if bytes.HasPrefix(bytes.TrimLeftFunc(line, unicode.IsSpace), []byte("::")) {
			line = bytes.Replace(line, []byte("::"), []byte(`\u003a:`), 1)
		}
		safe = append(safe, line...)
	}
	w.hashes = bytes.Clone(whole[len(bytes.TrimRight(whole, "#")):])
	if _, err := w.out.Write(safe); err != nil {
		return 0, err
	}
	return len(text), nil
}
