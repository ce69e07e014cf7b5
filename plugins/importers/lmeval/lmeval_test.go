package lmeval

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/sdk/sdktest"
	"github.com/evpipe/evpipe/internal/testkit/corpustest"
	"github.com/evpipe/evpipe/internal/testkit/testenv"
)

const sums = "samples_sums_2*"

func TestCorpus(t *testing.T) {
	corpustest.Check(t, Plugin, corpustest.Rows(t, "lm-eval"), corpustest.AsStated)
	corpustest.CheckClaims(t, Plugin.Recognise, "lm-eval")
	for folder, want := range map[string][]string{
		"corpus-f1":               {"figure f1,none = 0.6567", "!\n  f1,none"},
		"infinity-nan":            {"note metric.infinite"},
		"hellaswag-100":           {"google_gemma-2b-it_int4_cw on hellaswag", "!Administrator"},
		"perplexity-results-only": {"figure perplexity,none = 4.257", "figure acc,none", "incomplete lmeval.no_samples"},
		"musr-group-broken-lines": {"incomplete lines.unreadable", "!on leaderboard_musr\n"},
	} {
		corpustest.Want(t, corpustest.Outline(t, Plugin, testenv.Corpus(t, "lm-eval", folder)), want...)
	}
}

func TestEveryKindOfMetricAndGroup(t *testing.T) {
	const want = `adder on by_size
  exact_match,loose = 0.75 of 8
  exact_match,strict = 0.375 of 8
adder on custom
  odd_only,none = 0.5 of 2, 2 missing
  polite,none = 0.75 of 4
  figure words,none = 6
  figure checks,none = 0.75
  note lmeval.not_mean
  note lmeval.not_mean
adder on last_word
  acc,none = 0.6667 of 3
  figure perplexity,none = 2.301
  note lmeval.not_mean
adder on outer
  exact_match,loose = 0.75 of 8
adder on parity
  acc,none = 0.5 of 4
  figure f1,none = 0
  figure mcc,none = 0
  note lmeval.not_mean
  note lmeval.not_mean
adder on prose
  figure word_perplexity,none = 15.64
  figure bits_per_byte,none = 0.7213
  note lmeval.not_mean
  note lmeval.not_mean
adder on sums
  exact_match,loose = 0.6667 of 6
  exact_match,strict = 0.3333 of 6
adder on sums_short
  exact_match,loose = 1 of 2
  exact_match,strict = 0.5 of 2
adder on wording
  figure bleu,none = 52.87
  note lmeval.not_mean
`
	folder := corpustest.NewFolder(t, "testdata/kinds")
	for _, path := range []string{folder.Path, folder.File("results_*"), folder.File(sums), filepath.Join(folder.Path, "*"), filepath.Join(folder.Path, "samples_*")} {
		if got := corpustest.Outline(t, Plugin, path); got != want {
			t.Errorf("%s gives:\n%s", filepath.Base(path), got)
		}
	}
}

func TestTwoEvaluationsInOneFolder(t *testing.T) {
	outline := corpustest.Outline(t, Plugin, "testdata/two-runs")
	corpustest.Want(t, outline, "!incomplete",
		"org/first on by_task\n  figure exact_match,loose = 0.8333\n", // the mean of two unequal tasks
		"org/first on sums\n  exact_match,loose = 0.6667 of 6", "org/second on sums\n  exact_match,loose = 1 of 2")
	if runs := strings.Count(outline, " on "); runs != 4 {
		t.Errorf("got %d runs", runs)
	}
	corpustest.Want(t, corpustest.Outline(t, Plugin, "testdata/two-runs/second_*"), "org/second", "!org/first")
}

func TestCasesPairAcrossEvaluations(t *testing.T) {
	runs, err := sdktest.Import(t, Plugin, "testdata/two-runs")
	if err != nil {
		t.Fatal(err)
	}
	contents := map[string]string{}
	for _, run := range runs {
		for _, score := range sdktest.Scores(t, run) {
			if run.Suite.Name == "sums" {
				contents[score.Content] = score.Case
			}
		}
	}
	if len(contents) != 6 {
		t.Errorf("6 documents have the contents %v", contents)
	}
}

func TestSamplesInsideTheResults(t *testing.T) {
	corpustest.Want(t, corpustest.Outline(t, Plugin, "testdata/api"), "org/api on by_size\n  exact_match,loose = 0.75 of 8", "!incomplete")
}

func TestChangedFiles(t *testing.T) {
	lines := func(text string) []string { return slices.Collect(strings.Lines(text)) }
	whole := []string{"on sums\n  exact_match,loose = 0.6667 of 6\n  exact_match,strict = 0.3333 of 6", "!incomplete"}
	for name, test := range map[string]struct {
		change func(corpustest.Folder)
		want   []string
	}{
		"rows name no filter": {func(f corpustest.Folder) {
			f.Edit(sums, func(s string) string { return regexp.MustCompile(`"filter": "\w+", `).ReplaceAllString(s, "") })
		}, whole},
		"byte-order mark and CRLF": {func(f corpustest.Folder) {
			f.Edit(sums, func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n\r\n") })
		}, whole},
		"rows in an array": {func(f corpustest.Folder) {
			f.Edit(sums, func(s string) string { return "[" + strings.Join(lines(s), ",") + "]" })
		}, whole},
		"a document longer than the head": {func(f corpustest.Folder) {
			f.Replace(sums, "MARKER-question", strings.Repeat("long ", 100_000))
		}, whole},
		"NumPy's values": {func(f corpustest.Folder) {
			f.Replace(sums, `"exact_match": 1.0`, `"exact_match": "True"`)
			f.Replace(sums, `"exact_match": 1.0`, `"exact_match": "1.0"`)
			f.Replace("results_*", "0.3333333333333333", `"0.33333334"`)
		}, whole},
		"an edited score": {func(f corpustest.Folder) { f.Replace(sums, `"exact_match": 0.0`, `"exact_match": 1.0`) },
			[]string{"incomplete stated.mean", "incomplete lmeval.group_incomplete"}},
		"NaN for a failure": {func(f corpustest.Folder) { f.Replace(sums, `"exact_match": 0.0`, `"exact_match": NaN`) },
			[]string{"of 5, 1 missing", "incomplete stated.mean"}},
		"NaN in the results only": {func(f corpustest.Folder) { f.Replace("results_*", "0.3333333333333333", "NaN") },
			[]string{"incomplete lmeval.no_number"}},
		"an edited group": {func(f corpustest.Folder) { f.Replace("results_*", "0.375", "0.875") },
			[]string{"0.375 of 8\n  incomplete stated.mean"}},
		"a row twice": {func(f corpustest.Folder) { f.Edit(sums, func(s string) string { return s + lines(s)[0] }) },
			[]string{"incomplete lmeval.doubled"}},
		"no results": {func(f corpustest.Folder) { f.Remove("results_*") },
			[]string{"incomplete lmeval.no_results", "!perplexity", "!f1"}},
		"no samples for a task": {func(f corpustest.Folder) { f.Remove(sums) },
			[]string{"incomplete lmeval.no_samples", "incomplete lmeval.group_incomplete", "on sums_short\n  exact_match,loose = 1 of 2"}},
	} {
		t.Run(name, func(t *testing.T) {
			folder := corpustest.NewFolder(t, "testdata/kinds")
			test.change(folder)
			corpustest.Want(t, corpustest.Outline(t, Plugin, folder.Path), test.want...)
		})
	}
}

func TestPrivacy(t *testing.T) {
	for _, path := range []string{"testdata/kinds", "testdata/two-runs", "testdata/api"} {
		corpustest.Want(t, corpustest.Evidence(t, Plugin, path), "!MARKER")
	}
	kept := corpustest.Evidence(t, Plugin, "testdata/kinds", `keep = ["doc.question"]`)
	corpustest.Want(t, kept, "MARKER-question 1 + 6?", "!MARKER-key", "!MARKER-answer")

	broken := corpustest.NewFolder(t, "testdata/kinds")
	broken.Replace(sums, `"MARKER-question`, "MARKER-question")
	corpustest.Want(t, corpustest.Evidence(t, Plugin, broken.Path), "lines.unreadable", "!MARKER")
	broken.Replace("results_*", `"MARKER-key"`, "MARKER-key")
	corpustest.Want(t, corpustest.Outline(t, Plugin, broken.Path), "error: ", "results_", "!MARKER")
}

func TestGradingIsRecorded(t *testing.T) {
	f := corpustest.NewFolder(t)
	f.Write("samples_t_2026-01-01T00-00-00.jsonl", `{"doc_id": 0, "filter": "f", "filtered_resps": [], "exact_match": 1}`+"\n")
	version := func(options, filter string) string {
		f.Write("results_2026-01-01T00-00-00.json", `{"results": {"t": {"exact_match,f": 1}}, "n-shot": {}, "configs": {"t": {
			"metric_list": [{"metric": "exact_match"`+options+`}], "filter_list": [{"name": "f", "filter": "`+filter+`"}]}}}`)
		evaluator := corpustest.Import(t, Plugin, f.Path)[0].Evaluators[1]
		return evaluator.Name + " " + evaluator.Version
	}
	first := version("", "<function f at 0x7f01>")
	if !strings.HasPrefix(first, "exact_match,f ") || version("", "<function f at 0x7f02>") != first {
		t.Errorf("the same grading does not give %s again", first)
	}
	if version(`, "ignore_case": true`, "<function f at 0x7f01>") == first || version("", "<function g at 0x7f01>") == first {
		t.Error("other grading has the same version")
	}
}

func TestALongLineLosesNothingThatIsRead(t *testing.T) {
	e := &evaluation{keep: []string{"arguments.gen_args_0", "filtered_resps"}}
	if got := e.unread(map[string]byte{"doc_hash": '"'}); !slices.Equal(got, []string{"doc", "target", "resps"}) {
		t.Errorf("got %v", got)
	}
	if got := e.unread(map[string]byte{"doc_hash": 'n'}); slices.Contains(got, "doc") {
		t.Error("with no hash, the document itself must give the case's content")
	}
}
