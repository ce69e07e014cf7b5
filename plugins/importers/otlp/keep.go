package otlp

import (
	"bytes"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/importing"
)

// The private fields of a payload.
const (
	argsField   = "args"
	resultField = "result"
	inputField  = "input"
	outputField = "output"
	errorField  = "error"
)

var payloadFields = []string{argsField, errorField, inputField, outputField, resultField}

// A keeper cuts private values down to what the pipeline keeps.
type keeper struct {
	// paths has, for each field, the dotted paths inside it as c1 writes them. An empty one is the whole.
	paths        map[string][]string
	explanations bool
	encoder      canon.Encoder
	text, kept   []byte
}

func newKeeper(keep importing.Keep) keeper {
	k := keeper{paths: map[string][]string{}, explanations: keep.Has("explanation")}
	for _, name := range keep {
		field, rest, _ := strings.Cut(name, ".")
		quoted := canon.AppendString(nil, rest)
		k.paths[field] = append(k.paths[field], string(quoted[1:len(quoted)-1]))
	}
	return k
}

// keep returns the c1 text of what is kept of a field, or "". A string that
// holds a JSON object or list counts as that. whole is false if the field is
// wanted, and the tracer left it out or cut it short.
func (k *keeper) keep(field string, v value) (text string, whole bool) {
	if len(k.paths[field]) == 0 {
		return "", true
	}
	return k.keepContent(field, v.read())
}

func (k *keeper) keepText(field string, text []byte) string {
	kept, _ := k.keepContent(field, content{form: stringForm, text: text})
	return kept
}

func (k *keeper) keepContent(field string, c content) (text string, whole bool) {
	paths := k.paths[field]
	if len(paths) == 0 || c.form == absentForm {
		return "", len(paths) == 0
	}
	source := bytes.TrimSpace(c.text)
	if c.form != stringForm || len(source) == 0 || source[0] != '{' && source[0] != '[' {
		source = c.appendJSON(nil, 0)
	}
	var err error
	if k.text, err = k.encoder.Append(k.text[:0], source); err != nil || nestsTooDeep(k.text) {
		k.text, whole = canon.AppendString(k.text[:0], string(source)), false
	} else {
		whole = string(c.text) != "__REDACTED__" // as OpenInference hides inputs
	}
	k.kept = project(k.kept[:0], k.text, paths)
	return string(k.kept), whole
}

// nestsTooDeep reports whether a value would pass c1's limit once it is inside an event's payload.
func nestsTooDeep(text []byte) bool {
	if bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("[")) < canon.MaxDepth-2 {
		return false
	}
	_, err := canon.Append(nil, []byte("[["+string(text)+"]]"))
	return err != nil
}

// project appends the parts of a c1 value that lie on the paths, or nothing. Paths pass through lists.
func project(dst, value []byte, paths []string) []byte {
	if slices.Contains(paths, "") {
		return append(dst, value...)
	}
	switch {
	case len(paths) > 0 && value[0] == '{':
		dst = append(dst, '{')
		for key, member := range canon.Members(value) {
			before := len(dst)
			dst = append(append(dst, key...), ':')
			if grown := project(dst, member, pathsInside(paths, key[1:len(key)-1])); len(grown) > len(dst) {
				dst = append(grown, ',')
			} else {
				dst = dst[:before]
			}
		}
		return append(bytes.TrimSuffix(dst, []byte(",")), '}')
	case len(paths) > 0 && value[0] == '[':
		dst = append(dst, '[')
		for element := range canon.Elements(value) {
			before := len(dst)
			if dst = project(dst, element, paths); len(dst) == before {
				dst = append(dst, "{}"...) // keeps the others' positions, and reads as withheld
			}
			dst = append(dst, ',')
		}
		return append(bytes.TrimSuffix(dst, []byte(",")), ']')
	}
	return dst
}

func pathsInside(paths []string, key []byte) (inside []string) {
	for _, path := range paths {
		if len(path) < len(key) || path[:len(key)] != string(key) {
			continue
		}
		if rest := path[len(key):]; rest == "" || rest[0] == '.' {
			inside = append(inside, strings.TrimPrefix(rest, "."))
		}
	}
	return inside
}
