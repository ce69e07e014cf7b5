// Package testreport turns the tests of any report format into one run, with
// the rules that a release gate needs: a skipped test is not a pass, and a
// report in which nothing ran is never whole.
package testreport

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/internal/intern"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/x/ordered"
)

// Settings are those of an importer of test reports.
type Settings struct {
	Path        sdk.Files   `json:"path" required:"true" doc:"The reports to read. Together they give one run."`
	Skipped     string      `json:"skipped" default:"missing" oneof:"missing,ignore" doc:"What a skipped test counts as. With missing, it counts against every rule. With ignore, it is left out, with a note."`
	Flaky       string      `json:"flaky" default:"pass" oneof:"pass,fail" doc:"What a test counts as if it passed only on a retry."`
	CheckCounts bool        `json:"check_counts" default:"true" doc:"Check each report's tests against the counts that it states. Turn this off for a tool that writes wrong counts."`
	Keep        ingest.Keep `json:"keep" doc:"Fields to bring into the bundle: name (in full), message and trace (of a failure or a skip)."`
}

// Validate checks the names in keep.
func (s *Settings) Validate() error { return s.Keep.Check("name", "message", "trace") }

// An Outcome is how a test ended. Of two outcomes of one test, the greater stands.
type Outcome int

// The outcomes.
const (
	Passed      Outcome = iota
	Flaky               // passed on a retry
	Skipped             // left out on purpose
	Unknown             // gave no result, and was not meant to be left out
	Interrupted         // was running when the session was stopped, so later tests may never have run
	Failed              // or raised an error
)

func (o Outcome) lacksResult() bool { return o == Skipped || o == Unknown || o == Interrupted }

// A Test is one entry of a report.
type Test struct {
	Groups  []string // its suites and class, outermost first
	Name    string
	Outcome Outcome
	Seconds float64 // or model.Missing
	// Repeat marks another run of an earlier test of this name. Otherwise, in
	// one file, tests of one name are different tests.
	Repeat bool
	// Placeholder marks an entry that stands for any number of tests which the runner could not list.
	Placeholder    bool
	Message, Trace string
	Properties     []Property
}

func (t Test) size() int { return len(t.Name) + len(t.Message) + len(t.Trace) + 64*len(t.Properties) }

var (
	noTests      = model.Define("tests.none", "the report holds no test")
	interrupted  = model.Define("tests.interrupted", "the session was stopped before {count} could end, and later tests may not have run; run them again", "count")
	noneRan      = model.Define("tests.none_ran", "none of the report's {count} tests ran", "count")
	emptyFiles   = model.Define("tests.empty_files", "these reports hold no test: {files}", "files")
	skippedTests = model.Define("tests.skipped", `{count} of {total} tests were skipped and count as missing; to leave them out, set skipped = "ignore"`, "count", "total")
	ignoredTests = model.Define("tests.ignored", "{count} of {total} tests were skipped and are left out", "count", "total")
	unknownTests = model.Define("tests.unknown", "{count} of {total} tests have no result and count as missing", "count", "total")
	flakyTests   = model.Define("tests.flaky", "{count} of {total} tests passed only on a retry and count as a {outcome}", "count", "total", "outcome")
	placeholders = model.Define("tests.placeholders", "the tests behind {count} of the report's entries were never listed, "+
		"as when a file does not load or a test is given no parameters", "count")
	sharedNames = model.Define("tests.shared_names", "{count} tests have an earlier test's name, and are numbered in the report's order", "count")
)

const passMetric = "pass"

// A Writer adds the tests of one or more files to a run, holding little of each in memory.
type Writer struct {
	// Run takes notes. Its scores are the Writer's to add.
	Run      *sdk.RunWriter
	send     func(Test)
	settings Settings
	recorded *properties // nil unless properties are read
	file     uint32
	ids      intern.Index
	uses     []nameUse // by the number of an id
	outcomes [Failed + 1]int
	total    int
	numbered int
	standIns int
	unlisted int // only the reader touches it
	timed    bool
	// Neighbours mostly share their groups, so the latest are kept with their safe names.
	groups, safeGroups []string
	tags               []model.Tag
	untimed            []model.Score // waiting to learn whether any test has a time
}

type nameUse struct {
	file     uint32 // the latest to have the name
	inFile   uint32 // tests of the name in that file
	attempts uint32
}

// Import reads every file into one run. read passes the tests in a file's text to the writer.
func Import(in *sdk.Import, s Settings, read func(name string, text io.Reader, w *Writer) error) error {
	return ImportScored(in, s, nil, read)
}

// ImportScored is Import for a format whose tests have properties. With a nil Scoring they are not read.
func ImportScored(in *sdk.Import, s Settings, scoring *Scoring, read func(name string, text io.Reader, w *Writer) error) error {
	w := &Writer{Run: in.NewRun(s.Path...), settings: s}
	if scoring != nil {
		w.recorded = newProperties(in, w.Run, *scoring)
		defer w.recorded.finish()
	}
	w.Run.DescribeMetric(model.Metric{Name: passMetric, Range: &[2]float64{0, 1}})
	var empty []string
	err := in.EachFile(s.Path, func(f sdk.File) error {
		text, err := in.OpenText(f)
		if err != nil {
			return err
		}
		defer text.Close()
		w.file++
		before := w.total
		err = ordered.Relay(func(send func(Test)) error {
			w.send = send
			return read(f.Name, text, w)
		}, Test.size, w.record)
		if w.total == before {
			empty = append(empty, f.Name)
		}
		return err
	})
	w.finish(empty)
	return err
}

// Add takes the next test, which must not change afterwards.
func (w *Writer) Add(test Test) { w.send(test) }

// Explain reports whether the tests that a report counts and does not list are just its unlisted skipped tests,
// its earlier attempts, or both. If so, it returns how many of them are skipped tests.
func Explain(lacking, unlistedSkips, retries int) (skips int, explained bool) {
	if unlistedSkips > 0 && (lacking == unlistedSkips || lacking == unlistedSkips+retries) {
		return unlistedSkips, true
	}
	return 0, lacking == 0 || lacking == retries
}

// AddUnlisted adds skipped tests that the report only counts. It returns false if there are too many to believe.
func (w *Writer) AddUnlisted(groups []string, skips int) bool {
	const most = 100_000
	if w.unlisted+skips > most {
		return false
	}
	w.unlisted += skips
	for range skips {
		w.Add(Test{Groups: groups, Name: "[skipped]", Outcome: Skipped})
	}
	return true
}

// record runs beside the reading of the file. It looks a batch's ids up
// together, which is several times quicker than one by one.
func (w *Writer) record(batch []Test) {
	for _, test := range batch {
		w.total++
		w.outcomes[test.Outcome]++
	}
	if w.settings.Skipped == "ignore" {
		batch = slices.DeleteFunc(batch, func(test Test) bool { return test.Outcome == Skipped })
	}
	ids, tags := make([]string, len(batch)), make([][]model.Tag, len(batch))
	for i, test := range batch {
		if test.Placeholder {
			w.standIns++
		}
		ids[i] = w.idOf(test)
		tags[i] = w.tags
	}
	for i, number := range w.number(ids...) {
		score := model.Score{Metric: passMetric, Tags: tags[i]}
		score.Case, score.Attempt = w.place(ids[i], number, batch[i].Repeat)
		w.addScores(score, batch[i])
	}
}

func (w *Writer) number(ids ...string) []uint32 {
	return slices.Clone(w.ids.Number(ids, 0, func(string) { w.uses = append(w.uses, nameUse{}) }))
}

// addScores gives a test's labelled score its values.
func (w *Writer) addScores(score model.Score, test Test) {
	switch {
	case test.Outcome.lacksResult():
		score.Value, test.Seconds = model.Missing(), model.Missing()
	case test.Outcome == Passed || test.Outcome == Flaky && w.settings.Flaky == "pass":
		score.Value = 1
	}
	w.Run.AddScore(score)
	score.Metric, score.Value = model.Latency.Name, test.Seconds
	w.addTime(score)
	if w.recorded != nil {
		w.recorded.add(score, test)
	}
	if len(w.settings.Keep) > 0 {
		texts := map[string]string{"name": test.Name, "message": test.Message, "trace": test.Trace}
		w.Run.AddDetail(model.Detail{Case: score.Case, Attempt: score.Attempt, Fields: w.settings.Keep.Texts(func(name string) string { return texts[name] })})
	}
}

// idOf joins a test's names, leaving out each that the next one repeats. It sets the tags too.
func (w *Writer) idOf(test Test) string {
	const longestID = 400
	if !slices.Equal(test.Groups, w.groups) {
		w.groups, w.safeGroups = test.Groups, w.safeGroups[:0]
		for _, group := range test.Groups {
			w.safeGroups = append(w.safeGroups, ingest.SafeName(group))
		}
	}
	var buf [128]byte
	joined, suite := buf[:0], ""
	for i, group := range test.Groups {
		next := test.Name
		if i+1 < len(test.Groups) {
			next = test.Groups[i+1]
		}
		if group == "" || group == test.Name {
			continue
		}
		suite = w.safeGroups[i]
		if rest, repeats := strings.CutPrefix(next, group); !repeats || rest != "" && rest[0] != ' ' && rest[0] != '.' {
			joined = append(append(joined, suite...), " > "...)
		}
	}
	if suite == "" {
		w.tags = nil
	} else if w.tags == nil || w.tags[0].Value != suite {
		w.tags = []model.Tag{{Name: "suite", Value: suite}}
	}
	name := ingest.WithoutArguments(test.Name)
	if len(name) > longestID || strings.Contains(name, "\n") {
		name = "test-" + ingest.Digest(name)
	}
	id := string(append(joined, ingest.Scrub(name)...))
	if len(id) > 2*longestID || id == "" {
		id = "test-" + ingest.Digest(id)
	}
	return id
}

// place numbers a test whose id is taken in this file, and one that an earlier file has too, which is another attempt.
func (w *Writer) place(id string, number uint32, isRepeat bool) (unique, attempt string) {
	use := &w.uses[number]
	if use.file != w.file {
		use.file, use.inFile = w.file, 0
	}
	if !isRepeat && use.inFile > 0 {
		use.inFile++
		w.numbered++
		id += " #" + strconv.Itoa(int(use.inFile))
		return w.place(id, w.number(id)[0], false)
	}
	use.inFile, use.attempts = max(use.inFile, 1), use.attempts+1
	if use.attempts > 1 {
		attempt = strconv.Itoa(int(use.attempts))
	}
	return id, attempt
}

// addTime gives the run a latency only if the report has times. Past many
// tests without one, it stops waiting and records them as missing.
func (w *Writer) addTime(score model.Score) {
	const mostWaiting = 100_000
	if !w.timed && model.IsMissing(score.Value) && len(w.untimed) < mostWaiting {
		w.untimed = append(w.untimed, score)
		return
	}
	for _, waiting := range w.untimed {
		w.Run.AddScore(waiting)
	}
	w.timed, w.untimed = true, nil
	w.Run.AddScore(score)
}

func (w *Writer) finish(empty []string) {
	note := func(message model.Message, outcome Outcome, more ...any) {
		if count := w.outcomes[outcome]; count > 0 {
			w.Run.AddNote(message.With(append([]any{count, w.total}, more...)...))
		}
	}
	switch {
	case w.total == 0:
		w.Run.MarkIncomplete(noTests.With())
	case w.total == w.outcomes[Skipped]+w.outcomes[Unknown]:
		w.Run.MarkIncomplete(noneRan.With(w.total))
	case len(empty) > 0:
		w.Run.AddNote(emptyFiles.With(model.List(empty)))
	}
	if count := w.outcomes[Interrupted]; count > 0 {
		w.Run.MarkIncomplete(interrupted.With(model.Count(count, "test")))
	}
	if w.settings.Skipped == "ignore" {
		note(ignoredTests, Skipped)
	} else {
		note(skippedTests, Skipped)
	}
	failed := w.outcomes[Failed]
	if w.settings.Flaky == "fail" {
		failed += w.outcomes[Flaky]
	}
	if failed > 0 {
		w.Run.AddNote(model.FailedCases.With(failed, w.total, passMetric))
	}
	if w.standIns > 0 {
		w.Run.AddNote(placeholders.With(w.standIns))
		w.Run.AddNote(model.SubsetOf(len(w.uses), 0))
	}
	note(unknownTests, Unknown)
	note(flakyTests, Flaky, w.settings.Flaky)
	if w.numbered > 0 {
		w.Run.AddNote(sharedNames.With(w.numbered))
	}
}
