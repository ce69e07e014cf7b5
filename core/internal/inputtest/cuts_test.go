package inputtest

import (
	"bytes"
	"encoding/csv"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk/sdktest"
	"github.com/evpipe/evpipe/internal/testkit/testenv"
)

var cutsOfAKind = flag.Int("cuts", 3, "how many cuts of each kind to make in each file")

// noEndMark matches, by importer, the files whose format cannot show a cut between two records.
var noEndMark = map[string]string{
	"eee":        "corpus/eee/*-rows-only/*",
	"formal":     "**/*.{txt,jsonl}",
	"langfuse":   "**/*.{csv,jsonl}",
	"mlflow":     "**/*.csv",
	"otlp":       "{corpus,samples}/**/*.{jsonl,pb,binpb}",
	"promptfoo":  "**/*.jsonl",
	"ragas":      "**/*.{csv,jsonl}",
	"scores":     "{corpus,samples}/**/*.{csv,tsv,jsonl}",
	"trace":      "samples/**/*.jsonl",
	"transcript": "**/*.jsonl",
	"witnessbox": "**/*.jsonl",
}

// uncaughtTails has the words in which an importer's doc says that expect_cases cannot see a trace lose its tail.
var uncaughtTails = map[string]string{
	"otlp":       "a span that was written after its trace's root span",
	"transcript": "complete turns or MCP calls lost from the end of a log",
	"witnessbox": "not records lost from the end of the last trace",
}

// A file that is cut short never gives a complete run that differs from the whole file's, but for noEndMark.
func TestFilesCutShort(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	t.Run("own", func(t *testing.T) { r.cutAll(t, r.ownSamples(t)) })
	t.Run("corpus", func(t *testing.T) { r.cutAll(t, r.corpusSamples(t)) })
}

func (r reader) cutAll(t *testing.T, samples []sample) {
	t.Helper()
	seen := map[string]bool{}
	for _, s := range samples {
		form := s.importer + filepath.Ext(s.file)
		firstOfForm := !seen[form]
		seen[form] = true
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			c := cutter{reader: r, t: t, sample: s.copy(t), text: testenv.ReadFile(t, s.file)}
			var err error
			if c.whole, err = c.summarise(c.input); err != nil && !strings.Contains(s.name, "/forged/") {
				t.Fatal(err)
			}
			c.cutPlain()
			c.cutUnderASibling()
			if firstOfForm {
				c.cutCompressed()
				c.cutBesideAWholeFile()
			}
		})
	}
}

// A cutter cuts its own copy of one sample.
type cutter struct {
	reader
	sample
	t     *testing.T
	text  []byte
	whole []runSummary
}

// A runSummary is what a cut must leave as it is, unless the run becomes incomplete.
type runSummary struct {
	complete    bool
	cases       int
	description string             // but for the sources and the notes
	scores      map[string]float64 // by metric, case, attempt and repeat; none is missing
	traces      map[string]string
}

func (c *cutter) summarise(input string) (runs []runSummary, err error) {
	evidence, err := c.read(c.t, c.importer, input)
	if err != nil {
		return nil, err
	}
	defer evidence.Close()
	for _, run := range evidence.Runs {
		runs = append(runs, summaryOf(c.t, run))
	}
	return runs, nil
}

func summaryOf(t *testing.T, run *bundle.Run) (s runSummary) {
	t.Helper()
	if !run.Complete() {
		return s
	}
	description := *run.Run
	description.Sources, description.Notes = nil, nil
	text, err := canon.Marshal(description)
	must(t, err)
	s = runSummary{complete: true, description: string(text), scores: map[string]float64{}}
	s.cases, err = run.CountCases()
	must(t, err)
	s.traces, err = run.TraceDigests()
	must(t, err)
	repeats := map[string]int{}
	for _, score := range sdktest.Scores(t, run) {
		key := fmt.Sprintf("%q %q %q", score.Metric, score.Case, score.Attempt)
		if repeats[key]++; !model.IsMissing(score.Value) {
			s.scores[fmt.Sprint(key, " ", repeats[key])] = score.Value
		}
	}
	return s
}

func isIncomplete(run runSummary) bool { return !run.complete }

// unseen reports whether the file has lost evidence, with no error and no incomplete run to show for it.
func (c *cutter) unseen() bool {
	runs, err := c.summarise(c.input)
	if err != nil {
		return false
	}
	changed := slices.ContainsFunc(runs, func(run runSummary) bool {
		return run.complete && !slices.ContainsFunc(c.whole, func(whole runSummary) bool { return reflect.DeepEqual(run, whole) })
	})
	return changed || len(runs) < len(c.whole) && !slices.ContainsFunc(runs, isIncomplete)
}

func (c *cutter) cutPlain() {
	for _, size := range cutSizes(c.text) {
		if c.write(c.t, c.text[:size]); !c.unseen() {
			continue
		}
		if problem := c.notExcused(c.text[:size]); problem != "" {
			c.t.Errorf("cut to %d of %d bytes, after %q, it reads as complete, %s", size, len(c.text), c.text[max(size-20, 0):size], problem)
		}
	}
}

// notExcused says what is lacking for a cut that went unseen, or returns "".
func (c *cutter) notExcused(left []byte) string {
	switch {
	case !matchesAny([]string{noEndMark[c.importer]}, c.name):
		return "though its format can tell"
	case !c.docSays("still look") || !c.docSays("`expect_cases`"):
		return "and the importer's doc does not say so"
	}
	whole := c.whole[0]
	runs, err := sdktest.Import(c.t, importerNamed(c.importer), c.input, fmt.Sprint("expect_cases = ", whole.cases))
	must(c.t, err)
	run := summaryOf(c.t, runs[0])
	if !run.complete {
		return ""
	}
	if run.cases != whole.cases {
		return "and expect_cases does not count the lost cases"
	}
	// LangSmith's SDK may write a trace's root first, so its tokens go with its tail.
	if strings.Contains(c.name, "/langsmith-runs/") && c.docSays("any child run could be lost") {
		return ""
	}
	// Every case is there, so a score that is lost counts as missing.
	for key, value := range run.scores {
		if strings.HasPrefix(key, `"tool_calls"`) {
			continue // it counts a trace's events, which are compared next
		}
		if was, found := whole.scores[key]; !found || was != value && !c.endsAsLongAsAny(left) {
			return "and under expect_cases has another score for " + key
		}
	}
	if words := uncaughtTails[c.importer]; !maps.Equal(run.traces, whole.traces) && (words == "" || !c.docSays(words)) {
		return "and under expect_cases has other traces"
	}
	return ""
}

// endsAsLongAsAny reports whether a table's last cell is one in which the manual says that a cut is not caught.
func (c *cutter) endsAsLongAsAny(left []byte) bool {
	table := csv.NewReader(bytes.NewReader(left))
	if filepath.Ext(c.file) == ".tsv" {
		table.Comma = '\t'
	}
	rows, err := table.ReadAll()
	if err != nil || len(rows) < 3 {
		return false
	}
	length := func(row []string) int { return len(row[len(row)-1]) }
	isLonger := func(row []string) bool { return length(row) > length(rows[len(rows)-1]) }
	manual := testenv.ReadFile(c.t, filepath.Join(testenv.Root(c.t), "docs", "pipeline.md"))
	return !slices.ContainsFunc(rows[1:], isLonger) && bytes.Contains(manual, []byte("If none has more digits, this is not caught"))
}

func (c *cutter) docSays(words string) bool {
	doc := importerNamed(c.importer).Component().Doc
	return strings.Contains(strings.Join(strings.Fields(doc), " "), words)
}

// cutUnderASibling names another file of the folder, for the importers that then look beside it.
func (c cutter) cutUnderASibling() {
	siblings, err := doublestar.FilepathGlob(filepath.Join(c.input, "**", "*.{json,jsonl}"))
	must(c.t, err)
	if siblings = slices.DeleteFunc(siblings, func(path string) bool { return path == c.file }); len(siblings) == 0 {
		return
	}
	c.write(c.t, c.text)
	c.input = siblings[0]
	if c.whole, err = c.summarise(c.input); err != nil {
		return // no importer starts from this file
	}
	for _, size := range []int{0, 1, len(c.text) / 2} {
		if c.write(c.t, c.text[:size]); c.unseen() {
			c.t.Errorf("cut to %d bytes, it goes unseen from %s", size, filepath.Base(c.input))
		}
	}
}

// cutCompressed allows no exception, as gzip and zstd mark their end.
func (c *cutter) cutCompressed() {
	if ext := filepath.Ext(c.file); ext == ".eval" || ext == ".gz" {
		return
	}
	var gzipped bytes.Buffer
	w := gzip.NewWriter(&gzipped)
	_, err := w.Write(c.text)
	must(c.t, err)
	must(c.t, w.Close())
	for kind, compressed := range map[string][]byte{"gzip": gzipped.Bytes(), "zstd": zstd.EncodeTo(nil, c.text)} {
		for _, size := range cutSizes(compressed) {
			if c.write(c.t, compressed[:size]); c.unseen() {
				c.t.Errorf("compressed with %s and cut to %d of %d bytes, it reads as complete", kind, size, len(compressed))
			}
		}
	}
}

// cutBesideAWholeFile demands that a file in a folder is not passed over because too little is left to recognise.
func (c *cutter) cutBesideAWholeFile() {
	if isText := c.importer == "formal" && !strings.Contains(c.file, ".json"); c.input != c.file || isText && c.docSays("is skipped with a note") {
		return
	}
	folder := filepath.Join(c.t.TempDir(), "both")
	must(c.t, os.Mkdir(folder, 0o700))
	whole, cut := sample{file: filepath.Join(folder, filepath.Base(c.file))}, sample{file: filepath.Join(folder, "cut-"+filepath.Base(c.file))}
	whole.write(c.t, c.text)
	for size := 0; size < len(c.text); size = 3*size + 1 {
		if cut.write(c.t, c.text[:size]); c.recognise(c.t, cut.file) == c.importer {
			return
		}
		if runs, err := c.summarise(folder); err == nil && !slices.ContainsFunc(runs, isIncomplete) {
			c.t.Errorf("cut to %d bytes, it is passed over in a folder: %q", size, c.text[:size])
		}
	}
}

// cutSizes picks the first and last bytes, and seeded places: at random, and after lines and records.
func cutSizes(text []byte) []int {
	random := rand.New(rand.NewPCG(uint64(len(text)), 0))
	sizes := []int{0, 1, len(text) - 1, len(text) - 2, len(text) - 3}
	for _, marks := range []string{"", "\n", "}]>,"} {
		var ends []int
		for i, c := range text {
			if marks == "" || strings.IndexByte(marks, c) >= 0 && i+1 < len(text) {
				ends = append(ends, i+1)
			}
		}
		for i := 0; i < *cutsOfAKind && len(ends) > 0; i++ {
			pick := len(ends) - 1
			if i > 0 {
				pick = random.IntN(len(ends))
			}
			sizes, ends[pick] = append(sizes, ends[pick]), ends[len(ends)-1]
			ends = ends[:len(ends)-1]
		}
	}
	slices.Sort(sizes)
	return slices.DeleteFunc(slices.Compact(sizes), func(size int) bool { return size < 0 || size == len(text) })
}
