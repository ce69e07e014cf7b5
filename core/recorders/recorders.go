// Package recorders holds the files that a project copies in to record
// decisions and trace events, one for each language, and pins them by digest.
package recorders

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/x/fileio"
)

//go:embed files/*.py files/*.ts files/*.java files/*.dart files/recorder/*.go
var files embed.FS

// A Recorder is the file for one language.
type Recorder struct {
	Language string
	// Path is where a project usually keeps it.
	Path     string
	embedded string
}

// All lists the recorders.
var All = []Recorder{
	{"dart", "lib/evpipe_recorder.dart", "recorder.dart"},
	{"go", "internal/recorder/recorder.go", "recorder/recorder.go"},
	{"java", "src/main/java/evpipe/Recorder.java", "Recorder.java"},
	{"python", "evpipe_recorder.py", "evpipe_recorder.py"},
	{"typescript", "src/evpipe-recorder.ts", "recorder.ts"},
}

// For returns a language's recorder.
func For(language string) (Recorder, error) {
	var names []string
	for _, r := range All {
		if names = append(names, r.Language); r.Language == language {
			return r, nil
		}
	}
	return Recorder{}, fmt.Errorf("there is no recorder for %q; give one of %s", language, strings.Join(names, ", "))
}

// At returns the recorder that a copy is of, by the ending of its name.
func At(path string) (Recorder, error) {
	for _, r := range All {
		if filepath.Ext(r.Path) == filepath.Ext(path) {
			return r, nil
		}
	}
	return Recorder{}, fmt.Errorf("%s is not a recorder's name, which must end in .dart, .go, .java, .py or .ts", path)
}

// Content returns the file's text.
func (r Recorder) Content() []byte {
	content, _ := files.ReadFile("files/" + r.embedded) // the conformance test reads each
	return content
}

// SHA256 returns the pin of this evpipe's version of the file.
func (r Recorder) SHA256() string { return digest(r.Content()) }

// digest ignores the line endings that git may check a file out with.
func digest(content []byte) string {
	return canon.HexSum(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")))
}

// Matches reports whether the file at path is there, and has the pinned digest.
func Matches(path, pin string) bool {
	content, err := os.ReadFile(path)
	return err == nil && digest(content) == pin
}

// Block returns the pipeline block that pins a copy, whose path starts at the pipeline's folder.
func (r Recorder) Block(name, path string) []byte {
	file := hclwrite.NewEmptyFile()
	body := file.Body().AppendNewBlock("recorder", []string{name}).Body()
	body.SetAttributeValue("path", cty.StringVal(filepath.ToSlash(path)))
	body.SetAttributeValue("sha256", cty.StringVal(r.SHA256()))
	return file.Bytes()
}

// Write puts a copy at path. It replaces a recorder, edited or not, and no other file.
func (r Recorder) Write(path string) error {
	switch old, err := os.ReadFile(path); {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case len(old) > 0 && !bytes.Contains(old, []byte("evpipe wrote this file, and the pipeline pins its digest")):
		return fmt.Errorf("%s is not a recorder, so it was left alone; remove it, or choose another path", path)
	case err == nil:
		return fileio.Replace(path, r.Content())
	}
	return fileio.WriteAllNew(map[string][]byte{path: r.Content()})
}
