package canon_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evpipe/evpipe/core/canon"
)

func TestValuesCountsAtEveryLevel(t *testing.T) {
	for text, want := range map[string]int{
		`0`: 1, `[]`: 1, `{ }`: 1, `[0]`: 2, `"a,[b\",{"`: 1, `["",""]`: 3, `{"a,":[1, {}], "b":{"c":[[ ]]}}`: 7,
	} {
		if got := canon.Values([]byte(text)); got != want {
			t.Errorf("%s has %d values, want %d", text, got, want)
		}
	}
}

type base struct {
	Code string `json:"code"`
}

type tree struct {
	base
	Hidden string            `json:"-"`
	Count  int               `json:"count,omitempty"`
	Args   map[string]string `json:"args,omitempty"`
	Kids   []tree            `json:"kids,omitempty"`
	Next   *tree             `json:"next,omitempty"`
	Own    base              `json:"own,omitzero"`
	Raw    json.RawMessage   `json:"raw,omitempty"`
}

func drawTree(t *rapid.T, depth int) tree {
	text := rapid.SampledFrom([]string{"", "a", "é", strings.Repeat("long é", 4000)})
	n := tree{base: base{text.Draw(t, "code")}, Count: rapid.IntRange(0, 1).Draw(t, "count"), Own: base{text.Draw(t, "own")}}
	n.Args = rapid.MapOfN(text, text, 0, 2).Draw(t, "args")
	if rapid.Bool().Draw(t, "raw") {
		n.Raw = json.RawMessage(`["` + text.Draw(t, "raw text") + `"]`)
	}
	for range rapid.IntRange(0, depth).Draw(t, "kids") {
		n.Kids = append(n.Kids, drawTree(t, depth-1))
	}
	if depth > 0 && rapid.Bool().Draw(t, "next") {
		n.Next = new(drawTree(t, 0))
	}
	return n
}

// Reading in pieces must accept exactly what reading whole and writing again does.
func TestUnmarshalInPiecesIsUnmarshalWhole(t *testing.T) {
	edits := [][2]string{
		{"", ""}, {`"code":"",`, ``}, {`"code":"a",`, ``}, {`"code"`, `"Code"`}, {`"count":1`, `"count":0`}, {`"count":1`, `"count":1.0`},
		{`"count":1`, `"count":null`}, {`"count":1`, `"count":1,"count":1`}, {`"count"`, `"cow"`}, {`{"code"`, `{"-":"","code"`},
		{`"kids":[`, `"kids":[0,`}, {`"kids":[`, `"kids":[{},`}, {`"kids":[`, `"kids":[null,`}, {`"kids":[`, `"kids": [`},
		{`\u00e9"`, `\ud800"`}, {`\u00e9"`, `é"`}, {`"raw":[`, `"raw":[NaN,`}, {`"own":{`, `"own":{"a":1,`}, {`{"code"`, `{"args":{},"code"`},
	}
	rapid.Check(t, func(t *rapid.T) {
		text, err := canon.Marshal(drawTree(t, 2))
		if err != nil {
			t.Fatal(err)
		}
		edit, from := rapid.SampledFrom(edits).Draw(t, "edit"), rapid.IntRange(0, len(text)).Draw(t, "from")
		text = append(text[:from:from], bytes.Replace(text[from:], []byte(edit[0]), []byte(edit[1]), 1)...)
		var whole, pieces tree
		err = json.Unmarshal(text, &whole)
		again, _ := canon.Marshal(whole)
		sound := err == nil && bytes.Equal(again, text)
		if err := canon.Unmarshal(text, &pieces); (err == nil) != sound || sound && !reflect.DeepEqual(whole, pieces) {
			t.Fatalf("sound is %v, and reading in pieces gave %v", sound, err)
		}
	})
}
