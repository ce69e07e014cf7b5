package page

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/export"
	"github.com/evpipe/evpipe/core/internal/scoreview"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

// A view is one way to read a metric, with what the page makes of it.
type view struct {
	*scoreview.View
	told
	// leads is set on the first of the views that differ only in their baselines.
	leads bool
	// caseIsTag is set if by = "case" names a tag, and not each case.
	caseIsTag bool
	// scale holds the view's figures, once it has been read.
	scale stats.Range

	level      *level
	comparison *comparison
	cause      *cause
}

// told is what the script is told of a view, so that it works out none of it.
type told struct {
	// Key is the view's part of an address.
	Key   map[string]string `json:"key"`
	Title string            `json:"title"`
	// Sides has the places of the candidate's runs, and of the baseline's.
	Sides     [2][]int `json:"sides"`
	LowerWins bool     `json:"lowerIsBetter"`
	Reading   string   `json:"reading"`
	// Apart lists the figures that no other may be rounded to.
	Apart []float64 `json:"apart,omitempty"`
	Broke []string  `json:"broke,omitempty"`
	Flaky []string  `json:"flaky,omitempty"`
	// Values has each case's value on each side, unless that is just the mean of its attempts.
	Values []caseValues `json:"values,omitempty"`
}

// caseValues is an id, and then the candidate's and the baseline's value or nil.
type caseValues [3]any

func viewsOf(index *scoreview.Index, places map[string]int) (all []*view) {
	taken := map[string]int{}
	for _, read := range index.Views() {
		v := &view{View: read, told: told{LowerWins: read.Direction.IsLower(), Apart: read.Thresholds(), Title: read.Metric}}
		for side, runs := range [][]*bundle.Run{read.Candidates, read.Baselines} {
			v.Sides[side] = []int{}
			for _, run := range runs {
				v.Sides[side] = append(v.Sides[side], places[run.ID])
			}
		}
		v.Key = map[string]string{"run": strconv.Itoa(v.Sides[0][0]), "metric": v.Metric}
		if len(v.Baselines) > 0 {
			v.Key["baseline"] = strconv.Itoa(v.Sides[1][0])
		}
		key := fmt.Sprint(v.Key)
		if taken[key]++; taken[key] > 1 {
			v.Key["view"] = strconv.Itoa(taken[key])
		}
		v.describe("mean")
		all = append(all, v)
	}
	return all
}

// describe words a view whose cases are valued by some statistic.
func (v *view) describe(statistic string) {
	v.Title, v.Reading = v.Metric, v.Direction.String()
	if statistic != "mean" {
		v.Title += " " + statistic
	}
	if len(v.Baselines) > 0 {
		v.Title += " against " + v.Baselines[0].ID
	}
}

// tell adds what only the scores show.
func (v *view) tell(read *scoreview.Scores, shift cases.Shift) {
	v.describe(v.StatisticFor(nil))
	v.caseIsTag = slices.Contains(read.Cases.TagNames(), "case")
	v.Broke, v.Flaky, v.scale = idsOf(shift.Broke), idsOf(shift.Flaky), read.Held().CaseRange()
	for _, end := range []float64{v.scale.Lo, v.scale.Hi} {
		if !math.IsInf(end, 0) {
			v.Apart = append(v.Apart, end)
		}
	}
	if !v.OverReruns() && v.StatisticFor(nil) == "mean" {
		return
	}
	how := read.Held()
	add := func(either, candidate, baseline cases.Case) {
		v.Values = append(v.Values, caseValues{either.ID(), model.Rounded(how.ValueOf(candidate)), model.Rounded(how.ValueOf(baseline))})
	}
	if read.Pairs == nil {
		for c := range read.Cases.All() {
			add(c, c, cases.Case{})
		}
		return
	}
	for candidate, baseline := range read.Pairs.All() {
		add(cmp.Or(candidate, baseline), candidate, baseline)
	}
}

func idsOf(examples cases.Examples) (ids []string) {
	for _, e := range examples.First {
		ids = append(ids, e.ID)
	}
	slices.SortFunc(ids, cases.CompareNames)
	return ids
}

// merit is higher for a better figure, and lowest for none.
func (v *view) merit(figure *float64) float64 {
	switch {
	case figure == nil:
		return math.Inf(-1)
	case v.LowerWins:
		return -*figure
	}
	return *figure
}

// Link returns the address of the view's cases, with further keys and their values. An empty value is left out.
func (v *view) Link(more ...string) string {
	query := url.Values{}
	for key, value := range v.Key {
		query.Set(key, value)
	}
	for pair := range slices.Chunk(more, 2) {
		if pair[1] != "" {
			query.Set(pair[0], pair[1])
		}
	}
	return "#cases?" + query.Encode()
}

// told returns what the script needs of each view. The first has a cause, or else a rule that did not pass, or else
// cases that got worse.
func (s *scores) told() []told {
	urgency := func(v *view) int {
		blocks := len(v.Decisions) > 0 && v.Decisions[0].Blocks()
		worse := v.comparison != nil && v.comparison.Worse > 0
		return slices.Index([]bool{blocks && v.cause != nil, blocks, worse && len(v.Decisions) > 0, worse && v.level != nil && v.level.Unit == "", true}, true)
	}
	all, titles := []told{}, map[[2]string]int{}
	for _, v := range slices.SortedStableFunc(slices.Values(s.views), func(a, b *view) int { return urgency(a) - urgency(b) }) {
		key, own := [2]string{v.Key["run"], v.Title}, v.told
		if titles[key]++; titles[key] > 1 {
			own.Title += fmt.Sprintf(" (%d)", titles[key])
		}
		all = append(all, own)
	}
	return all
}

// searchFor returns what to type in the table of cases to see one slice, or "" for no tag.
func searchFor(tag, value string) string {
	quote := func(text string) string {
		if strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"=(`, r) }) {
			return export.Compact(text)
		}
		return text
	}
	if tag == "" {
		return ""
	}
	return quote(tag) + "=" + cmp.Or(quote(value), noValue)
}

const noValue = "(no value)"
