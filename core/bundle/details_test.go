package bundle

import (
	"reflect"
	"testing"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/model"
)

func FuzzDetail(f *testing.F) {
	for _, line := range []string{
		`{"case":"a","fields":{"answer":"caf\u00e9\n","input":""}}`, `{"attempt":"2","case":"","fields":{}}`, `{"case":"a","fields":null}`,
		`{"attempt":"","case":"a","fields":{}}`, `{"case":"a"}`, `{"fields":{}}`, `{"case":1,"fields":{}}`, `{"case":null,"fields":{}}`,
		`{"case":"a","fields":{"n":12}}`, `{"case":"a","fields":["b"]}`, `{"case":"a","fields":{},"more":"b"}`, `{"Case":"a","fields":{}}`,
		`{"case":"\ud800","fields":{}}`, `{"case":"a","fields":{"\udc00":""}}`, `{"case":"a","case":"b","fields":{}}`,
		`{"case":"a","fields":{"b":"","a":""}}`, `{"case":"a","fields":{"a":"","a":""}}`, `{"case":"a", "fields":{}}`, `{"case":"a`, `[]`, `null`, ``,
	} {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		var want model.Detail
		err := canon.Unmarshal(line, &want)
		if got, ok := parseDetail(new(canon.Encoder), line); ok != (err == nil) || ok && !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v and %v; by reflection it gives %+v and %v", line, got, ok, want, err)
		}
	})
}
