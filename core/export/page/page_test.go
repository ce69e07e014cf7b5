package page_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

func between(t *testing.T, text, start, end string) string {
	t.Helper()
	_, rest, opened := strings.Cut(text, start)
	inner, _, closed := strings.Cut(rest, end)
	if !opened || !closed {
		t.Fatalf("the page has no %s…%s", start, end)
	}
	return inner
}

func TestMarkupCannotLeaveItsPlace(t *testing.T) {
	s := hostile(t)
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return base64.StdEncoding.EncodeToString(sum[:])
	}
	want := fmt.Sprintf("default-src 'none'; script-src 'sha256-%s'; style-src 'sha256-%s'; img-src data:; base-uri 'none'; form-action 'none'",
		hash(between(t, s.text, "<script>", "</script>")), hash(between(t, s.text, "<style>", "</style>")))
	if policy := between(t, s.text, `"Content-Security-Policy" content="`, `"`); policy != want {
		t.Errorf("the policy is %s, want %s", policy, want)
	}
	if island := between(t, s.text, `id="evpipe-data">`, "</script>"); strings.Contains(island, "<") || !strings.Contains(island, `\u003cb id=pwn`) {
		t.Errorf("the island has a bare <, or lacks the markup: %.200s", island)
	}
	if shown := between(t, s.text, "<title>", `id="evpipe-data">`); strings.Contains(shown, "<b id") || strings.Contains(shown, "\u202e") || strings.Contains(shown, "ZgotmplZ") {
		t.Error("markup or a direction override is in the page as it was given")
	}
}

func TestScriptSetsOnlyText(t *testing.T) {
	sinks := regexp.MustCompile(`innerHTML|outerHTML|insertAdjacentHTML|setHTML|DOMParser|createContextualFragment|document\.write|srcdoc|\beval\b|\bFunction\(|\bfetch\(|XMLHttpRequest`)
	scripts, _ := filepath.Glob("assets/script/*.js")
	if len(scripts) == 0 {
		t.Fatal("no script was found")
	}
	for _, name := range scripts {
		text, err := os.ReadFile(name)
		if found := sinks.FindString(string(text)); err != nil || found != "" {
			t.Errorf("%s uses %s (%v)", name, found, err)
		}
	}
}

// The modules are joined into one scope, where a second function of one name would replace the first in silence.
func TestScriptsShareNoName(t *testing.T) {
	owners, declared := map[string]string{}, regexp.MustCompile(`(?m)^(?:export )?(?:const|let|class|(?:async )?function\*?) (\w+)`)
	scripts, _ := filepath.Glob("assets/script/*.js")
	for _, script := range scripts {
		text, err := os.ReadFile(script)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range declared.FindAllStringSubmatch(string(text), -1) {
			if other := owners[match[1]]; other != "" {
				t.Errorf("%s and %s both declare %s", other, script, match[1])
			}
			owners[match[1]] = script
		}
	}
}

func TestFooterIsNotEstablished(t *testing.T) {
	s := hostile(t)
	var got, want []string
	for _, item := range regexp.MustCompile(`<li>(.*?)</li>`).FindAllStringSubmatch(between(t, s.text, "<footer", "</footer>"), -1) {
		got = append(got, html.UnescapeString(item[1]))
	}
	for _, caveat := range s.Judgment.NotEstablished {
		want = append(want, model.Visible(caveat.InReadersWords(caveat.String())))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the footer has %q, want %q", got, want)
	}
}

func TestOnlyEvidenceLooksGreen(t *testing.T) {
	green := regexp.MustCompile(`class="[^"]*\bgood\b`)
	for says, s := range map[string]sample{"This is not a pass": paused(t), "Nothing was asserted": render(t, baseline, "")} {
		if green.MatchString(s.text) || !strings.Contains(between(t, s.text, "<header", "</header>"), says) {
			t.Errorf("the page that should say %q does not, or has something green", says)
		}
	}
	if s := waived(t); green.MatchString(between(t, s.text, "<main", "</main>")) || !strings.Contains(s.text, "passes only by a waiver") {
		t.Error("a waived decision looks like a pass")
	}
	if !green.MatchString(render(t, baseline, "", sdk.Decision{State: model.Pass}).text) {
		t.Error("a pass is not green, so this test sees nothing")
	}
}

func TestExtremeFiguresStayOnThePlot(t *testing.T) {
	var decisions []sdk.Decision
	for i, e := range []model.Estimate{
		{Value: new(1e308), Lower: new(-1.7e308), Upper: new(1.7e308), AtLeast: new(0.0)},
		{Value: new(5e-324), Lower: new(0.0), Upper: new(1e-320), AtMost: new(5e-324)},
		{Value: new(0.0), Lower: new(0.0), Upper: new(0.0), AtLeast: new(0.0), AtMost: new(0.0)},
		{Value: new(3.0), AtMost: new(4.0)},
		{AtLeast: new(1.0)},
	} {
		decisions = append(decisions, sdk.Decision{Slice: fmt.Sprint(i), State: model.Pass, Estimate: &e})
	}
	s := render(t, func(in *sdk.Import) {
		run := in.NewRun()
		for i, value := range []float64{-math.MaxFloat64, math.MaxFloat64} {
			run.AddScore(sdk.Score{Case: fmt.Sprint(i), Metric: "wide", Value: value})
			run.AddScore(sdk.Score{Case: fmt.Sprint(i), Metric: "none", Value: model.Missing()})
		}
	}, "", decisions...)
	positions := regexp.MustCompile(` c?x[12]?="([^"]*)%"`).FindAllStringSubmatch(between(t, s.text, "<main", "</main>"), -1)
	for _, position := range positions {
		if !regexp.MustCompile(`^(100|\d\d?)(\.\d\d)?$`).MatchString(position[1]) {
			t.Errorf("a mark is at %s", position[0])
		}
	}
	if len(positions) < 20 {
		t.Errorf("only %d marks were drawn", len(positions))
	}
}
