package promptfoo

import (
	"fmt"
	"maps"
	"slices"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

// Reasons why a run is incomplete.
var (
	noRows        = sdk.Define("promptfoo.no_rows", "the file holds no result for this provider and prompt")
	stopped       = sdk.Define("promptfoo.stopped", "the eval was interrupted or abandoned before its end: promptfoo recorded no duration")
	lacksTests    = sdk.Define("promptfoo.lacks_tests", "there are results for {found} of the {tests} tests that the eval began", "found", "tests")
	doubled       = sdk.Define("promptfoo.doubled", "{count} results are for a test that already has one; promptfoo appends to a JSONL file, so give each eval a new file", "count")
	partlyGraded  = sdk.Define("promptfoo.partly_graded", `{count} of {total} results have no assertion, so promptfoo passed them without checking; set ungraded = "missing", or ungraded = "accept" if any answer is a pass`, "count", "total")
	nothingGraded = sdk.Define("promptfoo.nothing_graded", `no test has an assertion, so promptfoo passed every answer without checking; to check only latency, tokens and cost, set ungraded = "missing"`)
)

// What else a reader should know.
var (
	subset        = sdk.Define("promptfoo.subset", "the eval ran {found} of the {tests} tests that its config lists", "found", "tests")
	noTotals      = sdk.Define("promptfoo.no_totals", "the file has no totals, so results lost from its end would not show; set expect_cases, or write .json")
	erroredRows   = sdk.Define("promptfoo.errored", "{count} of {total} results are provider errors and count as missing", "count", "total")
	graderErrors  = sdk.Define("promptfoo.grader_errors", "a grader failed on {count} of {total} results; what it would have scored counts as missing", "count", "total")
	ungradedRows  = sdk.Define("promptfoo.ungraded", "{count} of {total} results have no assertion and count as {outcome}", "count", "total", "outcome")
	copiedAnswers = sdk.Define("promptfoo.copies", "{count} of {total} results replay the cached answer of another repeat, and do not count as separate attempts; run promptfoo with --no-cache", "count", "total")
	cachedAnswers = sdk.Define("promptfoo.cached", "{count} of {total} answers were replayed from promptfoo's cache: they are not fresh samples, and have no latency", "count", "total")
)

// audit holds each column against the file's totals and the other columns.
func (e *eval) audit(columns []*column) {
	var all counts
	began, distinct := 0, map[int]bool{}
	for _, c := range columns {
		all = counts{all.passed + c.counts.passed, all.failed + c.counts.failed, all.errored + c.counts.errored}
		for _, r := range c.rows {
			began, distinct[r.test] = max(began, r.test+1), true
		}
	}
	for _, c := range columns {
		if e.header.wasStopped() {
			c.run.MarkIncomplete(stopped.With())
		}
		if len(c.rows) == 0 {
			c.run.MarkIncomplete(noRows.With())
			continue
		}
		if e.uneven {
			c.auditTests(len(distinct), began)
		} else {
			c.auditTests(len(c.rows), began)
		}
		if c.auditTotals(e.header.derived) && e.header.stats != nil {
			checkCounts(c.run, " in all", *e.header.stats, all)
		}
		e.noteLimits(c, began)
	}
}

// wasStopped relies on what promptfoo does from 0.121 on. Earlier files have no duration at all.
func (h *header) wasStopped() bool {
	var major, minor int
	_, err := fmt.Sscanf(h.version, "%d.%d", &major, &minor)
	return err == nil && (major > 0 || minor >= 121) && h.stats != nil && !h.timed
}

// auditTests looks for gaps and doubles among the tests, which promptfoo numbers from 0.
func (c *column) auditTests(found, began int) {
	doubles := 0
	for i, r := range c.rows[1:] {
		if r.test >= 0 && r.test == c.rows[i].test {
			doubles++
		}
	}
	if doubles > 0 {
		c.run.MarkIncomplete(doubled.With(doubles))
	} else if found < began {
		c.run.MarkIncomplete(lacksTests.With(found, began))
	}
}

// auditTotals reports whether the column's own totals agree with its rows.
func (c *column) auditTotals(derived map[string]bool) bool {
	if c.stated == nil {
		return true
	}
	if c.stated.counts != nil && !checkCounts(c.run, "", *c.stated.counts, c.counts) {
		return false
	}
	rows := float64(len(c.rows))
	agree := ingest.CheckMean(c.run, scoreMetric, c.stated.score/rows, c.scoreSum.Sum/rows)
	for _, name := range slices.Sorted(maps.Keys(c.stated.named)) {
		stated, metric := c.stated.named[name], c.metrics[name]
		if derived[name] || metric == nil {
			c.run.Figures = append(c.run.Figures, model.Figure{Name: metricName(name), Value: stated})
		} else if !ingest.CheckMean(c.run, "the total of "+metricName(name), stated, metric.total.Sum) {
			agree = false
		}
	}
	return agree
}

func checkCounts(run *sdk.RunWriter, where string, stated, found counts) bool {
	// Some releases count an error among the failures as well.
	if stated.failed == found.failed+found.errored && stated.errored <= found.errored {
		stated.errored = 0
	}
	return ingest.CheckCount(run, "results"+where, stated.total(), found.total()) &&
		ingest.CheckCount(run, "passing results"+where, stated.passed, found.passed)
}

func (e *eval) noteLimits(c *column, began int) {
	note := func(message model.Message, count int) {
		if count > 0 {
			c.run.AddNote(message.With(count, len(c.rows)))
		}
	}
	note(erroredRows, c.counts.errored)
	note(graderErrors, c.graderErrors)
	note(cachedAnswers, c.cached)
	note(copiedAnswers, c.copies)
	if began == 0 {
		return
	}
	cases := map[string]bool{}
	for _, r := range c.rows {
		cases[r.id] = true
	}
	if len(cases) < e.header.tests {
		c.run.AddNote(subset.With(len(cases), e.header.tests))
		// Tests that are alike give one case, and a test may pick its providers.
		if began%e.header.tests != 0 && !e.uneven {
			c.run.AddNote(model.SubsetOf(len(cases), e.header.tests))
		}
	}
	if e.header.stats == nil && c.stated == nil {
		c.run.AddNote(noTotals.With())
	}
}
