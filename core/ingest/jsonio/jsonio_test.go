package jsonio_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
)

// Strings of quotes and backslashes are placed across the stream's buffer boundary.
func TestStreamFindsValuesAtAnyAlignment(t *testing.T) {
	tricky := rapid.StringOf(rapid.RuneFrom([]rune(`\"{}[], a`)))
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(tricky, 1, 6).Draw(t, "texts")
		skipped, _ := json.Marshal(map[string]any{"x": want})
		list, _ := json.Marshal(want)
		padding := strings.Repeat(" ", 128<<10-rapid.IntRange(0, 150).Draw(t, "shift"))
		s := jsonio.NewStream(strings.NewReader(padding + `{"skip":` + string(skipped) + `,"n":NaN,"r\u0065ad":` + string(list) + "}\n"))
		var got []string
		err := s.Object(func(key string) error {
			if key != "read" {
				return nil
			}
			return s.Array(func() error {
				v, err := s.Value()
				got = append(got, jsonio.Text(v))
				return err
			})
		})
		if err = errors.Join(err, s.End()); err != nil || strings.Join(got, "|") != strings.Join(want, "|") {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestEveryCutIsReported(t *testing.T) {
	const text = `{"a": [1, {"b": "x\\"}], "c": 12, "d": null}`
	for n := range len(text) {
		err := jsonio.NewStream(strings.NewReader(text[:n])).Object(func(string) error { return nil })
		if !errors.Is(err, jsonio.ErrCutOff) {
			t.Errorf("%q: %v", text[:n], err)
		}
	}
}

func TestErrorsGiveTheLineAndQuoteNothing(t *testing.T) {
	s := jsonio.NewStream(strings.NewReader("[\n1,\n{\"a\": secret}]"))
	err := s.Array(func() error {
		_, err := s.Value()
		return err
	})
	if err == nil || !strings.HasPrefix(err.Error(), "line 3:") || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func TestLinesKeepTheirNumbersAcrossChunks(t *testing.T) {
	long := strings.Repeat("x", 1_500_000)
	lengths := map[int]int{}
	err := jsonio.EachLine(strings.NewReader("a\r\n\n"+long+"\n"+long+"y\nbc"), func(number int, line []byte) error {
		lengths[number] = len(line)
		return nil
	})
	if err != nil || len(lengths) != 4 || lengths[1] != 1 || lengths[3] != len(long) || lengths[4] != len(long)+1 || lengths[5] != 2 {
		t.Errorf("got %v, %v", lengths, err)
	}
}

func TestACutCompressedFileIsNoCleanEnd(t *testing.T) {
	cut := func() io.Reader {
		return io.MultiReader(strings.NewReader("1\n"), iotest.ErrReader(io.ErrUnexpectedEOF))
	}
	if err := jsonio.EachLine(cut(), func(int, []byte) error { return nil }); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("lines: %v", err)
	}
	s := jsonio.NewStream(cut())
	if err := errors.Join(s.Skip(), s.End()); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("stream: %v", err)
	}
}

func TestValues(t *testing.T) {
	v, err := new(jsonio.Parser).Parse([]byte(`[1.1e-7, NaN, -Infinity, "Infinity", {"b":1,"a":2}, {"a": 2, "b": 1}]`))
	if err != nil || jsonio.Text(v.Get("3")) != "Infinity" {
		t.Fatalf("got %v, %v", v, err)
	}
	small, _ := jsonio.Float(v.Get("0"))
	nan, _ := jsonio.Float(v.Get("1"))
	inf, _ := jsonio.Float(v.Get("2"))
	if _, isNumber := jsonio.Float(v.Get("3")); small != 1.1e-7 || !math.IsNaN(nan) || !math.IsInf(inf, -1) || isNumber {
		t.Errorf("got %v %v %v %v", small, nan, inf, isNumber)
	}
	if jsonio.Digest(v.Get("4")) != jsonio.Digest(v.Get("5")) || jsonio.Digest(v.Get("4")) == jsonio.Digest(v.Get("3")) {
		t.Error("a digest should depend on content alone")
	}
	if keys := jsonio.Keys([]byte(`[ {"a": {"z": 1}, "b": "cut`)); len(keys) != 2 || !keys["a"] || !keys["b"] {
		t.Errorf("keys %v", keys)
	}
}

// Every reader of other programs' JSON gives one answer on a key that comes twice.
func TestAKeyWithTwoValuesIsRefused(t *testing.T) {
	var many strings.Builder
	for i := range 40 {
		fmt.Fprintf(&many, `"k%d":0,`, i)
	}
	readers := map[string]func(text []byte) error{
		"parser": func(text []byte) error { _, err := new(jsonio.Parser).Parse(text); return err },
		"fields": func(text []byte) error { _, err := new(canon.Encoder).Fields(text); return err },
		"stream": func(text []byte) error {
			s := jsonio.StreamOf(text)
			return s.Object(func(string) error { _, err := s.Value(); return err })
		},
	}
	for name, read := range readers {
		for _, text := range []string{
			`{"ok":true,"ok":false}`, `{"ok":1,"\u006fk":0}`, `{"a":[{"ok":1,"b":2,"ok":0}]}`, `{"ok":1,` + many.String() + `"ok":0}`,
		} {
			if err := read([]byte(text)); err == nil || !strings.Contains(err.Error(), `key "ok" twice`) {
				t.Errorf("%s on %s: %v", name, text, err)
			}
		}
		if err := read([]byte(`{"a":{"ok":1,"ok":1},"b":{"ok":0},` + many.String() + `"ok":2}`)); err != nil {
			t.Errorf("%s refuses a key that has one value in each object: %v", name, err)
		}
	}
}

func TestRawEndsWithTheValue(t *testing.T) {
	text := rapid.Map(rapid.StringOfN(rapid.RuneFrom([]rune(`\"{}[]  aaaaaaaaaaaaaaaaaaaaé`)), 0, 70, -1), func(s string) any { return s })
	var value *rapid.Generator[any]
	value = rapid.OneOf(text, text, text, rapid.Deferred(func() *rapid.Generator[any] {
		return rapid.Map(rapid.SliceOfN(value, 0, 3), func(list []any) any { return map[string]any{"k": list} })
	}))
	rapid.Check(t, func(t *rapid.T) {
		want, _ := json.Marshal(rapid.SliceOfN(value, 1, 8).Draw(t, "values"))
		if got, err := jsonio.StreamOf([]byte(string(want) + `,[{"next":"]"}]]]]]]]]]`)).Raw(); err != nil || string(got) != string(want) {
			t.Fatalf("got %s, %v; want %s", got, err, want)
		}
	})
}

func TestShortenDropsOnlyTheUnreadMembersOfSoundLongLines(t *testing.T) {
	long := `"` + strings.Repeat(`a\"} `, 250_000) + `"`
	lines := [][2]string{
		{`{"drop": "short"}` + "\n\n", `{"drop": "short"}` + "\n\n"},
		{`{"id": 1, "drop": {"x": ` + long + `}, "keep": ` + long + "} \r\n", `{"id": 1, "drop": null, "keep": ` + long + "} \r\n"},
		{`{"id": 2, "drop": ` + long + ` "id"}` + "\n", `{"id": 2, "drop": ` + long + ` "id"}` + "\n"},
		{`{"drop": ` + long + `, "id": "text"}` + "\n", `{"drop": ` + long + `, "id": "text"}` + "\n"},
		{`{"id": 3, "drop": ` + long + `}`, `{"id": 3, "drop": null}`},
	}
	var text, want string
	for _, line := range lines {
		text, want = text+line[0], want+line[1]
	}
	r := jsonio.Shorten(strings.NewReader(text), func(members map[string]byte) []string {
		if members["id"] == '"' {
			return nil
		}
		return []string{"drop"}
	})
	defer r.Close()
	if got, err := io.ReadAll(r); err != nil || string(got) != want {
		t.Errorf("got %d bytes, %v; want %d", len(got), err, len(want))
	}
}
