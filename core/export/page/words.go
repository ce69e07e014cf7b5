package page

import (
	"cmp"
	"fmt"
	"html/template"
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/evpipe/evpipe/core/export/graph"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/lazy"
)

var functions = template.FuncMap{
	"count": count, "grouped": grouped, "versioned": versioned, "tone": tone, "phrases": phrases, "contains": strings.Contains,
	"words": words, "note": noteText, "prose": prose, "nodeLink": nodeLink,
	"number": func(f float64) string { return figure(f, 6) },
}

// words writes a status or a type as the terminal does.
func words(name any) string { return model.ForReaders(strings.ReplaceAll(fmt.Sprint(name), "_", " ")) }

// noteText writes a note or a caveat as the terminal does.
func noteText(item any) string {
	if note, ok := item.(interface{ InReadersWords(string) string }); ok {
		return note.InReadersWords(fmt.Sprint(item))
	}
	return fmt.Sprint(item)
}

// tones gives the colour and icon for each status; any other is "open". Only what the
// evidence bears out is "good": a trace that merely completed, or a waived rule, is not.
var tones = sync.OnceValue(func() map[string]string {
	all := map[string]string{}
	for tone, statuses := range map[string][]string{
		"good":  {"HOLDS", "pass", "approved", "supported", "controlled", "proved"},
		"bad":   {"FAILED", "fail", "error", "failed", "contradicted", "uncontrolled", "refuted", "blocked", withBreach, orMoreWithBreach},
		"plain": {"complete", "completed", "unmarked", "counts", ""},
	} {
		for _, status := range statuses {
			all[status] = tone
		}
	}
	return all
})

func tone(status any) string { return cmp.Or(tones()[fmt.Sprint(status)], "open") }

// figure keeps some significant digits, with an exponent only at the extremes.
func figure(f float64, digits int) string {
	short := strconv.FormatFloat(f, 'g', digits, 64)
	if size := math.Abs(f); size != 0 && (size < 1e-6 || size >= 1e12) {
		return short
	}
	rounded, _ := strconv.ParseFloat(short, 64) // a float's own text parses
	if rounded == 0 {
		return "0"
	}
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// figureOr writes a figure as the terminal does, with the digits that keep it apart from some others.
func figureOr(f *float64, none string, apart ...float64) string {
	switch {
	case f == nil:
		return none
	case *f != 0 && (math.Abs(*f) < 1e-6 || math.Abs(*f) >= 1e12):
		return figure(*f, 4)
	}
	thresholds := make([]*float64, len(apart))
	for i := range apart {
		thresholds[i] = &apart[i]
	}
	return model.FormatFigure(*f, thresholds...)
}

// grouped writes a count with commas between its thousands.
func grouped(n int) string {
	digits := strconv.Itoa(n)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

func count(n int, noun string) string {
	return grouped(n) + strings.TrimPrefix(model.Count(n, noun), strconv.Itoa(n))
}

func versioned(v model.Versioned) string {
	if v.Version == "" {
		return v.Name
	}
	return strings.TrimSpace(v.Name + " (version " + graph.Short(v.Version) + ")")
}

// A phrase is part of a sentence.
type phrase struct {
	Text string
	Code bool
}

var quotedCommand = lazy.Regexp("`(evpipe [^`]*|--[a-z][^`]*)`")

// prose splits a sentence around the commands that it has in backticks.
func prose(text string) (all []phrase) {
	from := 0
	for _, at := range quotedCommand().FindAllStringSubmatchIndex(text, -1) {
		all, from = append(all, phrase{Text: text[from:at[0]]}, phrase{text[at[2]:at[3]], true}), at[1]
	}
	return append(all, phrase{Text: text[from:]})
}

// phrases splits a rule around those of its arguments that are expressions, so that the words between them stand out.
func phrases(rule model.Note) (all []phrase) {
	var code []string
	for _, arg := range rule.Args {
		if strings.ContainsAny(arg, "={") || strings.Contains(arg, "event.") {
			code = append(code, arg)
		}
	}
	for rest := rule.String(); rest != ""; {
		next, at := "", len(rest)
		for _, arg := range code {
			if i := strings.Index(rest, arg); i >= 0 && (i < at || i == at && len(arg) > len(next)) {
				next, at = arg, i
			}
		}
		if all, rest = append(all, phrase{Text: rest[:at]}), rest[at+len(next):]; next != "" {
			all = append(all, phrase{next, true})
		}
	}
	return all
}
