package check

import (
	"fmt"
	"path"
	"path/filepath"
	"time"

	"github.com/evpipe/evpipe/core/internal/setting"
	"github.com/evpipe/evpipe/core/model"
)

// Files is an importer's setting that takes a file, a folder, a glob or a list
// of them. Matching nothing is an error.
type Files []File

// DataFiles is a setting, of a checker or an importer with an [Input], that names files.
// They are copied into the
// policy, and read with [Block.ReadFile]. To check their content in `evpipe validate`, give the settings a method
// ValidateFiles(read func(model.Source) ([]byte, error)) error.
type DataFiles []model.Source

// CodeFiles is a checker's setting that names code for it to run. A block that
// sets it is a project checker: the policy pins the files, and only a pipeline replays it.
type CodeFiles []File

// Signer is an importer's setting that names the file of a public key. Its value
// is the key's fingerprint. See sdk's Import.OpenBundle.
type Signer string

// Input is a setting that refers to importer blocks: a checker's baseline, or what an
// importer derives its runs from. See [Block.RunsOf].
type Input []string

// Expr is a setting that holds an HCL expression over the names in its `roots`
// tag, as text with all else resolved. Package expr compiles it.
type Expr string

// Environment is a setting that lists names of variables in evpipe's own
// environment. Its value has those that are set. It is never in the policy, and
// messages hide the values as they do those of sensitive variables.
type Environment map[string]string

// BadSetting returns the error for a Validate method to give. evpipe shows it
// at the setting's line.
func BadSetting(name, format string, args ...any) error {
	return &setting.Error{Setting: name, Problem: fmt.Sprintf(format, args...)}
}

// ValidateTimeout is for a Validate method, on a setting named timeout that may be empty.
func ValidateTimeout(text string) error {
	if limit, err := time.ParseDuration(text); text != "" && (err != nil || limit <= 0) {
		return BadSetting("timeout", `is a length of time, such as "30s" or "5m"`)
	}
	return nil
}

// A File is one input of an importer.
type File struct {
	// Name is for messages and the bundle: relative, with forward slashes.
	Name string `json:"name"`
	// Path is where the file is on this machine. It must reach no output.
	Path string `json:"path"`
	// Named is false for a file that was only found in a folder.
	Named bool `json:"named"`
	// Listed is true for a file whose own path is in the setting, with no glob.
	Listed bool `json:"listed,omitempty"`
	// Verified is for evpipe's own use: the digest that sdk's Import.OpenBundle holds the file to.
	Verified string `json:"verified,omitempty"`
	// Entry is the place in the setting's list, from 0, of what first matched the file.
	Entry int `json:"entry,omitempty"`
}

// Sibling returns the file of another name in the same folder, which may not exist.
func (f File) Sibling(name string) File {
	return File{Name: path.Join(path.Dir(f.Name), name), Path: filepath.Join(filepath.Dir(f.Path), name)}
}
