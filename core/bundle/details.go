package bundle

import (
	"unicode/utf8"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/model"
)

// EachDetail passes each attempt's kept fields to use, in the importer's order.
func (r *Run) EachDetail(use func(model.Detail) error) error {
	var checker canon.Encoder
	for _, name := range r.numbered(r.folder + detailsPrefix) {
		err := r.eachLine(name, func(line []byte) error {
			if err := checkValues(name, line); err != nil {
				return err
			}
			detail, ok := parseDetail(&checker, line)
			if !ok {
				return invalid(name, notCanonical)
			}
			return use(detail)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// parseDetail accepts what [canon.Unmarshal] does. A run can have millions of lines, too many for reflection.
func parseDetail(checker *canon.Encoder, line []byte) (detail model.Detail, ok bool) {
	if checker.Check(line) != nil {
		return detail, false
	}
	ok = true
	text := func(quoted []byte) string {
		s := canon.Unquote(quoted)
		ok = ok && quoted[0] == '"' && utf8.ValidString(s)
		return s
	}
	hasCase, hasFields := false, false
	for key, value := range canon.Members(line) {
		switch string(key) {
		case `"attempt"`:
			detail.Attempt = text(value)
			ok = ok && detail.Attempt != ""
		case `"case"`:
			detail.Case, hasCase = text(value), true
		case `"fields"`:
			isObject := value[0] == '{'
			hasFields = isObject || string(value) == "null"
			if isObject {
				detail.Fields = map[string]string{}
			}
			for name, field := range canon.Members(value) {
				detail.Fields[text(name)] = text(field)
			}
		default:
			ok = false
		}
	}
	return detail, ok && hasCase && hasFields
}
