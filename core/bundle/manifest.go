// Package bundle writes, reads and signs evpipe's proof file: a zip whose
// manifest gives the size and SHA-256 of every entry. docs/bundle-format.md
// specifies it.
//
// Everything read through this package has been checked against the manifest.
// Whether the decisions follow from the evidence takes a replay, which is
// package engine's job.
package bundle

import (
	"errors"
	"fmt"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
)

// FormatVersion is the newest version of the format that this build reads and writes. Each bundle has the oldest
// version that can store it: see [model.FormatOf].
const FormatVersion = 2

const (
	formatName = "evpipe.bundle"

	manifestName   = "manifest.json"
	signaturesName = "signatures.json"
	judgmentName   = "judgment.json"
	contextName    = "context.json"
	policyFolder   = "policy/"
	policyName     = policyFolder + "policy.json"
	dataFolder     = policyFolder + "files/"
	evidenceFolder = "evidence/"
	runName        = "run.json"
)

type manifest struct {
	Format  string  `json:"format"`
	Version int     `json:"version"`
	Entries []entry `json:"entries"` // in order of name
}

type entry struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// An InvalidError says that a file is not a sound bundle, as against a file
// that could not be read at all.
type InvalidError struct {
	Entry   string // "" when the fault is not in one entry
	Problem string
}

func (e *InvalidError) Error() string {
	if e.Entry == "" {
		return e.Problem
	}
	return e.Entry + ": " + e.Problem
}

func invalid(entry, format string, args ...any) error {
	return &InvalidError{Entry: entry, Problem: fmt.Sprintf(format, args...)}
}

// IsInvalid reports whether err is or wraps an InvalidError.
func IsInvalid(err error) bool {
	_, ok := errors.AsType[*InvalidError](err)
	return ok
}

// decode reads c1 text into v. Writing v must give the same text, so that no
// entry can show one reader what it hides from another.
func decode(name string, text []byte, v any) error {
	if err := checkValues(name, text); err != nil {
		return err
	}
	switch err := canon.Unmarshal(text, v); {
	case errors.Is(err, canon.ErrNotCanonical):
		return invalid(name, notCanonical)
	case err != nil:
		return invalid(name, "%.300v", err)
	}
	return nil
}

const notCanonical = "not in canonical form, or has fields that this version of evpipe does not know"

func checkValues(name string, text []byte) error {
	if len(text) > MaxValues && canon.Values(text) > MaxValues {
		return invalid(name, "holds more than the limit of %d values; split the pipeline", MaxValues)
	}
	return nil
}

// digestOf names a folder's entries by their manifest lines, less the folder's own name.
func digestOf(folder string, entries []entry) string {
	text := []byte{'['}
	for i, e := range entries {
		if i > 0 {
			text = append(text, ',')
		}
		text = canon.AppendString(append(text, `{"name":`...), strings.TrimPrefix(e.Name, folder))
		text = fmt.Appendf(text, `,"sha256":"%s","size":%d}`, e.SHA256, e.Size)
	}
	return canon.Digest(append(text, ']'))
}
