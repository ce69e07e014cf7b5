package ingest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/ingest/events"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// Keep is an importer's keep setting: the private fields that may enter the
// bundle. A dot reaches into an object, as in "vars.question".
type Keep []string

// Check refuses a name that does not start with one of the importer's fields.
// Call it from the settings' Validate.
func (k Keep) Check(fields ...string) error {
	for _, name := range k {
		if field, _, _ := strings.Cut(name, "."); !slices.Contains(fields, field) {
			return sdk.BadSetting("keep", "%q is not one of %s.%s", field, strings.Join(fields, ", "), keepHint(field, fields))
		}
	}
	return nil
}

func keepHint(field string, fields []string) string {
	if strings.HasPrefix(field, "[") { // a shell took the quotes out of --set keep=["args"]
		return ` On a command line, put a list in single quotes, as in --set 'keep=["NAME"]'.`
	}
	return cmp.Or(suggest.Hint(field, fields), " To keep a part of one, write its name, a dot and the part's name.")
}

// Has reports whether a field is kept whole.
func (k Keep) Has(field string) bool { return slices.Contains(k, field) }

// WithRedacted also keeps what a redact setting names. Import.Redact drops it again, and must see a
// value to find its copies.
func (k Keep) WithRedacted(paths []string) Keep {
	for _, path := range paths {
		k = append(slices.Clip(k), strings.TrimSuffix(path, "?"))
	}
	return k
}

// Fields collects the Fields of a model.Detail. It returns nil if nothing is
// kept. lookup gives a field's value in the record at hand, or nil.
func (k Keep) Fields(lookup func(field string) *jsonio.Value) map[string]string {
	return k.Texts(func(name string) string {
		path := strings.Split(name, ".")
		return jsonio.Text(lookup(path[0]).Get(path[1:]...))
	})
}

// Texts is Fields for a record that is not JSON, or whose fields must be put together.
func (k Keep) Texts(lookup func(name string) string) map[string]string {
	var fields map[string]string
	for _, name := range k {
		if text := lookup(name); text != "" {
			if fields == nil {
				fields = map[string]string{}
			}
			fields[name] = text
		}
	}
	return fields
}

// CheckRedact refuses a malformed path in an importer's redact setting. Call it
// from the settings' Validate.
func CheckRedact(paths []string) error {
	if _, err := events.NewRedaction(paths); err != nil {
		return sdk.BadSetting("redact", "%v", err)
	}
	return nil
}
