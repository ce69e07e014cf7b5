package site

import (
	"bytes"
	"embed"
	"html/template"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/history"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/verify"
)

const (
	indexPage = "index.html"
	// A chart's table has so many runs, and a run's entry so many changes to the rules.
	mostFigures, mostChanges = 100, 50
)

//go:embed assets
var assets embed.FS

// A runRow says which run is meant, wherever the site lists one.
type runRow struct {
	ID      string        `json:"id"`
	Page    string        `json:"page"` // "" if the bundle is too large for one
	Stored  string        `json:"stored"`
	Commit  string        `json:"commit"`
	Names   string        `json:"names"`
	Verdict model.Verdict `json:"-"`
	Tally   string        `json:"-"`
	Problem string        `json:"-"`
}

func (b *builder) rowOf(e history.Event) runRow {
	row := runRow{Stored: storedAt(e.Time), Commit: e.Commit[:min(len(e.Commit), 8)], Names: strings.Join(e.Names, ", ")}
	if e.Summary == nil {
		// Where the project is on this machine is not for the site's readers.
		row.ID = filepath.Base(e.Path)
		row.Problem = strings.NewReplacer(e.Path, row.ID).Replace(e.Problem)
		if key := b.options.Key; key != "" {
			row.Problem = strings.ReplaceAll(row.Problem, key, filepath.Base(key))
		}
		return row
	}
	row.ID, row.Page, row.Verdict, row.Tally = shortID(e.Digest), b.pages[e.Key], e.Verdict, model.ForReaders(e.Tally)
	return row
}

func storedAt(t time.Time) string {
	if t.IsZero() {
		return "not in the store"
	}
	return t.UTC().Format("2006-01-02 15:04")
}

type index struct {
	Reveals, Signer string
	Newest          runRow
	Runs, Baselines []runRow // newest first
	NotVerified     []runRow
	Drift           []api.Drift
	Levels          []levelView
	Changes         []ruleChanges
	NewRules        bool // the newest run is the first under its rules
	Notes           []string
}

type levelView struct {
	*api.Level
	Chart         *chart
	First, Newest figureRow
	Rows          []figureRow
}

type figureRow struct {
	api.LevelPoint
	Run                runRow
	MeanText, Interval string
}

// ruleChanges are how a run's rules differ from those of the run before.
type ruleChanges struct {
	Run   runRow
	Lines []string
	More  int
}

func (b *builder) writePages(h *api.History, events []history.Event) error {
	view := index{Reveals: reveals, Signer: b.signer, Drift: h.Drift, Notes: h.Notes, Changes: b.changesIn(events)}
	rows, listed := map[string]runRow{}, map[*history.File]bool{}
	for _, e := range slices.Backward(events) {
		row := b.rowOf(e)
		view.Runs = append(view.Runs, row)
		if listed[e.File] {
			continue
		}
		if listed[e.File] = true; e.Summary == nil {
			view.NotVerified = append(view.NotVerified, row)
		} else if _, found := rows[e.Digest]; !found {
			rows[e.Digest] = row
		} else {
			continue
		}
		if row.Names != "" {
			view.Baselines = append(view.Baselines, row)
		}
	}
	view.Newest = view.Runs[0]
	view.NewRules = len(view.Changes) > 0 && view.Changes[0].Run == view.Newest
	for _, level := range h.Levels {
		figures := func(p api.LevelPoint) figureRow {
			row := figureRow{LevelPoint: p, Run: rows[p.BundleDigest]}
			row.Run.Stored, row.Run.Commit = storedAt(p.Time), p.Commit[:min(len(p.Commit), 8)]
			row.MeanText, row.Interval = p.Figures()
			return row
		}
		v := levelView{Level: level, Chart: chartOf(level.Points), First: figures(level.Points[0])}
		for _, p := range slices.Backward(level.Points[max(0, len(level.Points)-mostFigures):]) {
			v.Rows = append(v.Rows, figures(p))
		}
		v.Newest = v.Rows[0]
		view.Levels = append(view.Levels, v)
	}
	functions := template.FuncMap{
		"visible": model.Visible, "count": model.Count,
		"caseLink": func(id string) string { return "case.html?" + url.Values{"id": {id}}.Encode() },
	}
	templates, err := template.New("").Funcs(functions).ParseFS(assets, "assets/*.html")
	if err != nil {
		return err
	}
	for _, name := range []string{"site.css", "case.js"} {
		text, _ := assets.ReadFile("assets/" + name) // it is embedded
		if err := b.writeText(name, text); err != nil {
			return err
		}
	}
	// The first page comes last, so that all that it links to is there.
	for _, name := range []string{"case.html", indexPage} {
		var text bytes.Buffer
		if err := templates.ExecuteTemplate(&text, name, view); err != nil {
			return err
		}
		if err := b.writeText(name, text.Bytes()); err != nil {
			return err
		}
	}
	return nil
}

// changesIn lists, newest first, the stored runs whose rules or anchor are not those of the verified run before.
func (b *builder) changesIn(events []history.Event) (changes []ruleChanges) {
	var before *history.Summary
	for _, e := range events {
		if e.Summary == nil || e.Time.IsZero() {
			continue
		}
		var lines []string
		if before != nil && before.AnchorSum != "" && e.AnchorSum != "" && before.AnchorSum != e.AnchorSum {
			lines = append(lines, "the baseline "+e.Anchor+" was replaced")
		}
		if before != nil && before.Policy != e.Policy {
			if lines = append(lines, verify.PolicyChanges([]byte(before.Policy), []byte(e.Policy))...); len(lines) == 0 {
				lines = []string{"the policy changed; each run's page has its own"}
			}
		}
		if before = e.Summary; len(lines) > 0 {
			changes = append(changes, ruleChanges{b.rowOf(e), lines[:min(len(lines), mostChanges)], max(0, len(lines)-mostChanges)})
		}
	}
	slices.Reverse(changes)
	return changes
}
