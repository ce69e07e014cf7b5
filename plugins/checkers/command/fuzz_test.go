package command

import (
	"encoding/json"
	"strings"
	"testing"
)

// FuzzAnswer demands that a record holds only if the program plainly said so.
func FuzzAnswer(f *testing.F) {
	for _, seed := range []string{`true`, `{"ok": true, "reason": "r", "partitions": ["p", "q"]}`, `{"ok": false}`, `{"error": "e"}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		answer, err := newAnswers([]string{"p"}).parse(line)
		if err != nil || !answer.Holds {
			return
		}
		var said any
		err = json.Unmarshal(line, &said)
		object, _ := said.(map[string]any)
		for key, value := range object {
			if strings.EqualFold(key, "ok") && value == true {
				said = true
			}
		}
		if err != nil || said != true {
			t.Fatalf("%s is taken to hold: %v", line, err)
		}
	})
}
