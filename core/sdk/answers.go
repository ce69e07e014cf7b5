package sdk

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/evpipe/evpipe/core/check/draw"
	"github.com/evpipe/evpipe/core/internal/setting"
	"github.com/evpipe/evpipe/core/model"
)

// askForAnswers has the importer keep its answers, if labels are to be tied to them, and stores their digests in
// place of the text that the user did not ask for.
func (p Importer[S]) askForAnswers(in *Import, settings reflect.Value) {
	if len(p.AnswerFields) == 0 || !slices.ContainsFunc(in.Named, func(named model.NamedMetric) bool { return named.Answers }) {
		return
	}
	var added []string
	for _, f := range setting.Fields(settings.Type()) {
		if setting.Name(f) != "keep" {
			continue
		}
		keep := settings.FieldByIndex(f.Index)
		kept := keep.Convert(reflect.TypeFor[[]string]()).Interface().([]string)
		if added = slices.Clone(p.AnswerFields); in.Preview && p.InputField != "" {
			added = append(added, p.InputField)
		}
		added = slices.DeleteFunc(added, func(name string) bool { return slices.Contains(kept, name) })
		keep.Set(reflect.ValueOf(slices.Concat(kept, added)).Convert(keep.Type()))
	}
	in.writer.KeptFields = func(fields map[string]string) map[string]string {
		stored := map[string]string{}
		for name, text := range fields {
			if !slices.Contains(added, name) {
				stored[name] = text
			}
		}
		answer := ""
		for _, name := range p.AnswerFields {
			answer = cmp.Or(answer, fields[name])
		}
		draw.AddAnswer(stored, fields[p.InputField], answer, in.Preview)
		return stored
	}
}
