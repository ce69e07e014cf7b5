// Package sarif exports the decisions that did not pass as SARIF 2.1.0.
package sarif

import (
	"cmp"
	"context"
	_ "embed"
	"io"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/export"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

//go:embed doc.md
var doc string

// Plugin is the sarif exporter.
var Plugin = sdk.Exporter[settings]{
	About: sdk.About{
		Name:    "sarif",
		Summary: "Each decision that did not pass, at its rule in the pipeline file, for GitHub code scanning",
		Doc:     doc,
		Example: `exporter "sarif" "alerts" { path = "out/results.sarif" }`,
	},
	Export: write,
}

type settings struct {
	Folder string `json:"folder" doc:"The pipeline file's folder within the repository, if that is not the top."`
}

// Validate keeps paths of this machine out of the file.
func (s *settings) Validate() error {
	if s.Folder != "" && !filepath.IsLocal(s.Folder) {
		return sdk.BadSetting("folder", "must lead down from the top of the repository, as evals/release does")
	}
	return nil
}

// GitHub's limits. The messages of all results also stay under its 10 MB.
const (
	mostResults        = 5000
	longestName        = 255
	longestDescription = 1024
	longestMessage     = 1500
)

type object = map[string]any

var leftOut = model.Define("sarif.left_out", "{count} more decisions are not listed; see the bundle", "count")

func write(_ context.Context, proof *sdk.Proof, s settings, out io.Writer) error {
	decisions := slices.DeleteFunc(export.Decisions(proof.Bundle), func(d model.Decision) bool { return d.State == model.Pass && d.Waiver == "" })
	if len(decisions) > mostResults {
		rest := decisions[mostResults-1:]
		rest[0] = model.Decision{
			ID: "more", Block: "more", State: rest[0].State, Waiver: rest[0].Waiver, Advisory: rest[0].Advisory,
			Findings: []model.Finding{{Note: leftOut.With(len(rest))}},
		}
		decisions = decisions[:mostResults]
	}
	rules, results := []object{}, []object{}
	made := map[string]int{}
	for _, d := range proof.Judgment.Decisions {
		made[d.Block]++
	}
	for i, d := range decisions {
		name := d.Block
		if made[d.Block] > 1 {
			name = d.ID
		}
		rules = append(rules, ruleOf(d, name))
		level := "error"
		if d.State == model.Pass {
			level = "note"
		} else if d.Advisory {
			level = "warning"
		}
		place := export.RangeOf(proof.Bundle, d)
		file := url.URL{Path: path.Join(filepath.ToSlash(s.Folder), place.File)}
		lines := append([]string{d.Label() + ": " + model.Visible(d.ID)}, export.Explain(d)...)
		results = append(results, object{
			"ruleId": rules[i]["id"], "ruleIndex": i, "level": level,
			"message": message(strings.Join(lines, "\n"), longestMessage),
			"locations": []object{{"physicalLocation": object{
				"artifactLocation": object{"uri": file.String()},
				"region":           object{"startLine": max(place.Start, 1), "endLine": max(place.End, place.Start, 1)},
			}}},
			"partialFingerprints": object{"evpipeDecision/v1": fingerprint(d.ID)},
			"properties":          object{"state": d.Label()},
		})
	}
	return export.WriteJSON(out, object{
		"$schema": "https://schemastore.azurewebsites.net/schemas/json/sarif-2.1.0-rtm.5.json", "version": "2.1.0",
		"runs": []object{{
			"tool":       object{"driver": object{"name": "evpipe", "rules": rules}},
			"results":    results,
			"properties": export.StampOf(proof.Bundle, proof.Pins),
		}},
	})
}

func ruleOf(d model.Decision, fullName string) object {
	name := model.Visible(fullName)
	id := name
	if len(id) > longestName {
		id = cut(id, longestName-32) + fingerprint(fullName)
	}
	return object{
		"id":               id,
		"shortDescription": message(name+" did not pass", longestName),
		"fullDescription":  message(model.Visible(cmp.Or(d.Rule.String(), d.Block)), longestDescription),
		"help":             object{"text": "Run evpipe verify on the bundle to see every finding and what was not established."},
	}
}

func fingerprint(id string) string { return canon.HexSum([]byte(id))[:16] }

// In SARIF's plain text, brackets make links and braces make placeholders.
var plainText = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

// message cuts before it escapes, so that no escape is halved.
func message(text string, limit int) object {
	for room := limit; ; room = room * 9 / 10 {
		if escaped := plainText.Replace(cut(text, room)); len(escaped) <= limit {
			return object{"text": escaped}
		}
	}
}

// cut shortens text to a limit that the mark of the cut must fit in too.
func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return model.Shorten(text, limit-len("…"))
}
