package junit

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"

	"github.com/evpipe/evpipe/core/ingest/testreport"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

var unclearTime = sdk.Define("junit.unclear_time", "{file} has times that are not plain numbers of seconds; they count as missing", "file")

var errNotReport = errors.New("is not a JUnit report, which has testsuites or testsuite at its root or just below")

// A report is one file being read.
type report struct {
	xml      *scanner
	file     string
	settings testreport.Settings
	out      *testreport.Writer
	decoder  *encoding.Decoder // nil for UTF-8

	suites  []*suite
	test    *testreport.Test // the testcase that is open
	hasRoot bool
}

// read passes every test to the writer.
func (r *report) read() error {
	for {
		t, err := r.xml.next()
		switch {
		case errors.Is(err, io.EOF) && r.hasRoot:
			return nil
		case errors.Is(err, io.EOF):
			return errNotReport
		case err == nil && t.name == "?xml":
			err = r.readDeclaration(t)
		case err == nil && t.starts:
			err = r.start(t)
		}
		if err != nil {
			return err
		}
		if t.finishes {
			r.finish(t.name)
		}
	}
}

func (r *report) readDeclaration(t tag) error {
	r.decoder = nil
	name := r.attributes(t, "encoding")[0]
	// UTF-16 was decoded by its byte-order mark, or else is a false claim: the tag could be read.
	if name == "" || strings.HasPrefix(strings.ToLower(name), "utf") {
		return nil
	}
	charset, err := ianaindex.IANA.Encoding(name)
	if err != nil || charset == nil {
		return r.xml.errorf("the encoding that the XML declares is not known; write the report as UTF-8")
	}
	r.decoder = charset.NewDecoder()
	return nil
}

func (r *report) decode(raw []byte) string {
	if r.decoder != nil {
		if decoded, err := r.decoder.Bytes(raw); err == nil {
			raw = decoded
		}
	}
	return strings.TrimSpace(unescape(raw))
}

// attributes returns the values of up to five attributes, in the order of their names.
func (r *report) attributes(t tag, names ...string) (values [5]string) {
	eachAttribute(t.attributes, func(name, value []byte) {
		for i, wanted := range names {
			if len(name) == len(wanted) && strings.EqualFold(string(name), wanted) {
				values[i] = r.decode(value)
			}
		}
	})
	return values
}

// outcomes gives the meaning of a testcase's children, and of the status that GoogleTest and CTest write.
var outcomes = map[string]testreport.Outcome{
	"failure": testreport.Failed, "error": testreport.Failed, "rerunfailure": testreport.Failed, "rerunerror": testreport.Failed,
	"fail": testreport.Failed, "failed": testreport.Failed, "errored": testreport.Failed, "timeout": testreport.Failed,
	"timedout": testreport.Failed, "broken": testreport.Failed, "crashed": testreport.Failed, "regression": testreport.Failed,
	"flakyfailure": testreport.Flaky, "flakyerror": testreport.Flaky, "rerun": testreport.Flaky, "flaky": testreport.Flaky,
	"skipped": testreport.Skipped, "skip": testreport.Skipped, "disabled": testreport.Skipped, "ignored": testreport.Skipped,
	"notrun": testreport.Skipped, "suppressed": testreport.Skipped, "pending": testreport.Skipped, "untested": testreport.Skipped,
	"filtered": testreport.Skipped, "todo": testreport.Skipped, "aborted": testreport.Unknown,
	"interrupted": testreport.Interrupted, "cancelled": testreport.Interrupted, "canceled": testreport.Interrupted,
}

// fineStatuses say that a test passed, or only that it ran.
var fineStatuses = []string{"", "run", "completed", "executed", "finished", "done", "pass", "passed", "success", "successful", "succeeded", "ok", "fixed"}

// outcomeOf reads a status. One that is not known is no pass.
func outcomeOf(status string) testreport.Outcome {
	status = strings.ToLower(status)
	if slices.Contains(fineStatuses, status) {
		return testreport.Passed
	}
	return cmp.Or(outcomes[strings.ReplaceAll(strings.ReplaceAll(status, "_", ""), " ", "")], testreport.Unknown)
}

func (r *report) start(t tag) error {
	switch {
	case r.test != nil && (t.name == "testcase" || isSuite(t.name)):
		return r.xml.errorf("a testcase holds a %s; only a testsuite may", t.name)
	case isSuite(t.name):
		r.startSuite(t)
	case len(r.suites) == 0 && !r.hasRoot && len(r.xml.open) == 1 && !t.finishes: // a tool's own root
	case len(r.suites) == 0:
		return errNotReport
	case t.name == "testcase":
		r.startTest(t)
	case t.name == "property":
		return r.readProperty(t)
	case r.test != nil:
		r.startOutcome(t)
	case t.name == "failure" || t.name == "error": // of the suite itself, such as its setup
		r.suite().found.failures++
		r.suite().add(testreport.Test{Groups: r.suite().groups, Name: "[suite failed]", Outcome: testreport.Failed, Seconds: model.Missing()})
	}
	return nil
}

// mostProperties bounds what one test may record.
const mostProperties = 100_000

func (r *report) readProperty(t tag) error {
	a := r.attributes(t, "name", "value")
	r.suite().isGo = r.suite().isGo || a[0] == "go.version"
	if r.test == nil || a[0] == "" {
		return nil
	}
	if len(r.test.Properties) == mostProperties {
		return r.xml.errorf("a testcase has more than %d properties; record fewer, or write them to a table", mostProperties)
	}
	const longestScore = 64
	if len(a[1]) > longestScore {
		a[1] = "(a long text)"
	}
	r.test.Properties = append(r.test.Properties, testreport.Property{Name: a[0], Value: a[1]})
	return nil
}

func (r *report) suite() *suite { return r.suites[len(r.suites)-1] }

func (r *report) startSuite(t tag) {
	a := r.attributes(t, "name")
	s := &suite{out: r.out, isPytest: t.name == "testsuite" && a[0] == "pytest"}
	s.stated, s.started = r.statedCounts(t)
	if len(r.suites) == 0 && t.name == "testsuites" && a[0] == "pytest tests" {
		s.isPytest = true // its suite may have been renamed
	}
	if len(r.suites) > 0 {
		s.groups, s.isPytest = slices.Clip(r.suite().groups), s.isPytest || r.suite().isPytest
	}
	// The root's name, and the one that pytest gives to every suite, say nothing of a test.
	if t.name == "testsuite" && a[0] != "" && a[0] != "pytest" {
		s.groups = append(s.groups, a[0])
	}
	r.suites, r.hasRoot = append(r.suites, s), true
}

func (r *report) startTest(t tag) {
	a := r.attributes(t, "name", "classname", "time", "status", "result")
	r.test = &testreport.Test{
		Groups:  slices.Clip(r.suite().groups),
		Name:    a[0],
		Outcome: max(outcomeOf(a[3]), outcomeOf(a[4]), r.markedOutcome(t, a[0], a[1])),
		Seconds: seconds(a[2]),

		Placeholder: a[0] == "[build failed]" || a[0] == "[setup failed]", // a Go package
	}
	if a[1] != "" {
		r.test.Groups = append(r.test.Groups, a[1])
	}
	if a[2] != "" && model.IsMissing(r.test.Seconds) {
		sayOnce(&r.out.Run.Notes, unclearTime.With(r.file))
	}
	r.suite().found.tests++
	r.suite().onlyErrors, r.suite().failuresBefore = true, r.suite().found.failures
}

// markedOutcome reads the ways, other than a status, in which a testcase's attributes show that it gave no result.
func (r *report) markedOutcome(t tag, name, class string) testreport.Outcome {
	if name == "" {
		// pytest leaves the test that was running without a name. Jest gives one that has no title a space.
		isNamed := false
		eachAttribute(t.attributes, func(key, value []byte) {
			isNamed = isNamed || strings.EqualFold(string(key), "name") && (len(value) > 0 || class != "")
		})
		if !isNamed {
			return testreport.Interrupted
		}
	}
	if bytes.Contains(t.attributes, []byte("true")) { // as Eclipse writes them
		switch a := r.attributes(t, "incomplete", "ignored"); {
		case a[0] == "true":
			return testreport.Interrupted
		case a[1] == "true":
			return testreport.Skipped
		}
	}
	return testreport.Passed
}

// seconds reads a time as Java writes it in any locale, unless its comma could mean either thing.
func seconds(text string) float64 {
	if whole, fraction, hasComma := strings.Cut(text, ","); hasComma {
		switch {
		case strings.Contains(fraction, "."):
			text = strings.ReplaceAll(text, ",", "")
		case whole == "0" || len(fraction) != 3 || len(whole) > 3:
			text = strings.ReplaceAll(whole, ".", "") + "." + fraction
		}
	}
	if value, err := strconv.ParseFloat(text, 64); err == nil && value >= 0 {
		return value
	}
	return model.Missing()
}

// isPlaceholder knows pytest's messages for a module that it could not import, and for a test with no parameters.
func isPlaceholder(message string) bool {
	return message == "collection failure" || message == "collection skipped" ||
		strings.HasPrefix(strings.TrimPrefix(message, "[NOTRUN] "), "got empty parameter set")
}

func (r *report) startOutcome(t tag) {
	outcome, isOutcome := outcomes[t.name]
	if !isOutcome {
		return
	}
	if (t.name == "skipped" || t.name == "error") && isPlaceholder(r.attributes(t, "message")[0]) {
		r.test.Placeholder = true
	}
	if outcome == testreport.Failed {
		r.suite().found.failures++
	}
	if outcome == testreport.Skipped {
		r.suite().skipMarks++
	}
	if outcome == testreport.Flaky {
		r.suite().found.add(counts{retries: 1, flakes: 1})
	} else if strings.HasPrefix(t.name, "rerun") {
		r.suite().found.retries++
	}
	r.suite().onlyErrors = r.suite().onlyErrors && t.name == "error"
	if outcome > r.test.Outcome || outcome == r.test.Outcome && r.test.Message == "" && r.test.Trace == "" {
		r.test.Outcome = outcome
		if r.settings.Keep.Has("message") {
			r.test.Message = r.attributes(t, "message")[0]
		}
		r.xml.wantText, r.xml.text = r.settings.Keep.Has("trace"), r.xml.text[:0]
	}
}

func (r *report) finish(name string) {
	switch {
	case r.xml.wantText && name != "stacktrace":
		r.test.Trace, r.xml.wantText = r.decode(r.xml.text), false
	case name == "testcase":
		s := r.suite()
		switch r.test.Outcome {
		case testreport.Failed:
			s.found.failures = max(s.found.failures, s.failuresBefore+1)
		case testreport.Skipped:
			s.found.skips++
		}
		if s.isPytest && r.test.Name == "internal" && r.test.Outcome == testreport.Failed && slices.Contains(r.test.Groups, "pytest") {
			r.test.Outcome = testreport.Interrupted // pytest itself broke
		}
		s.add(*r.test)
		r.test = nil
	case isSuite(name):
		r.finishSuite()
	}
}

func (r *report) finishSuite() {
	s := r.suite()
	s.flush()
	var parent *suite
	if r.suites = r.suites[:len(r.suites)-1]; len(r.suites) > 0 {
		parent = r.suite()
	}
	if r.settings.CheckCounts {
		r.checkCounts(s, parent)
	}
	if parent != nil {
		parent.found.add(s.found)
	}
}
