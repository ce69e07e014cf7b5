package page

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/lazy"
)

// layoutVersion must rise whenever a bundle renders to other bytes, for any reason but
// a reworded note. It is the first half of the render version.
const layoutVersion = 3

var noteCode = lazy.Regexp(`"code":"([\w.]+)"`)

// versionOf returns the render version of a bundle's page. Its second half is a
// digest of how this build words the bundle's notes, so that a reworded note
// makes an honest old page one of another version, and not a forgery.
func versionOf(b *bundle.Bundle, traces []traceSurvey) (string, error) {
	text, err := json.Marshal([]any{b.Judgment, b.Descriptions()})
	if err != nil {
		return "", err
	}
	known, used := model.Wordings(), map[string]string{}
	for _, match := range noteCode().FindAllSubmatch(text, -1) {
		used[string(match[1])] = known[string(match[1])]
	}
	for _, survey := range traces {
		maps.Copy(used, survey.Wordings)
	}
	sum := sha256.New()
	for _, code := range slices.Sorted(maps.Keys(used)) {
		fmt.Fprintf(sum, "%q %q\n", code, used[code])
	}
	return fmt.Sprintf("%d.%x", layoutVersion, sum.Sum(nil)[:4]), nil
}
