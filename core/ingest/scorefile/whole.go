package scorefile

import (
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/ingest/table"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/lazy"
)

var (
	saysPartial = model.Define("table.partial", `its key "{key}" says that it holds only part of the run; save the whole run in one file, `+
		`or set ignore = ["{key}"] if the file is complete`, "key")
	saysMoreRows = model.Define("table.rows_elsewhere", `its key "{key}" counts {stated}, and the rows show only {found}; give each case a row, `+
		`with an empty score if it errored, or set ignore = ["{key}"] if that key counts something else`, "key", "stated", "found")
	hasMoreRows = model.Define("table.rows_within", `its key "{key}" holds more rows, which were not read; move them into the list of rows, `+
		`or set ignore = ["{key}"] if they are not cases`, "key")
	titleSaysPartial = model.Define("table.partial_title", "a line above its header says that it holds only part of the run; "+
		"save the whole run in one file, or remove that line if the file is complete")
)

// The keys beside a list of rows that say how much of the run it holds, as Fold gives them.
var (
	// The members of these objects count as keys of the file.
	aboutRunKeys = strings.Fields("meta metadata summary stats statistics totals counts resultcounts pagination paging page pageinfo links run info")
	partialKeys  = strings.Fields(`hasmore hasnext hasnextpage hasprevious haspreviouspage more partial ispartial incomplete truncated istruncated
		cancelled canceled aborted interrupted stoppedearly earlystop timedout crashed`)
	wholeKeys   = strings.Fields("complete completed iscomplete finished done islastpage")
	nextKeys    = strings.Fields("next nextcursor nextpage nextpagetoken nexttoken nexturl nextlink continuationtoken previous prev error exception")
	pageKeys    = strings.Fields("page pages totalpages numpages pagecount")
	totalKeys   = strings.Fields("total count totalcount totalitems totalrows totalcases totalsamples totaltests totalresults ntotal numcases numsamples numexamples nsamples ncases")
	erroredKeys = strings.Fields(`errors errored errorcount numerrors nerrors errorids erroredids erroredcases exceptions timeouts skipped skippedids
		ungraded unscored missing pending remaining unfinished cancelled canceled`)
	failedKeys = strings.Fields("failed failures failedids failedcases")
	// Lists of records under these keys describe the run, and hold no cases.
	setupKeys = strings.Fields("columns models providers prompts evaluators scorers graders judges metrics summary")
)

const partialWords = `(partial|incomplete|cancell?ed|aborted|interrupted|truncated)`

var partialTitle = lazy.Regexp(`(?im)\b(run|eval\w*|job|status|export|results?)\W+(was |is |are )?` + partialWords + `\b|` +
	partialWords + ` (run|results?|export)\b|^\W*` + partialWords + `\W*$|\bpage \d+ ?(of|/) ?([2-9]|\d\d)`)

// whyPartial returns each statement of the file that it is not the whole run.
func (r *reading) whyPartial() (notes []model.Note) {
	if partialTitle().MatchString(r.table.Titles) {
		notes = append(notes, titleSaysPartial.With())
	}
	for _, aside := range r.table.Asides {
		if note, found := r.checkAside(aside); found {
			notes = append(notes, note)
		}
	}
	return notes
}

func (m *Mapping) ignores(aside table.Aside) bool {
	object, _, _ := strings.Cut(aside.Key, ".")
	return slices.Contains(m.Ignore, aside.Key) || slices.Contains(m.Ignore, object)
}

// holdsRows reports whether a list within an object beside the rows has scores or errors of cases.
func (r *reading) holdsRows(aside table.Aside) bool {
	object, _, _ := strings.Cut(aside.Key, ".")
	if r.naming == none || !slices.Contains(aside.Columns, r.table.Columns[r.naming]) || r.mapping.ignores(aside) || isAmong(object, setupKeys) {
		return false
	}
	return errorWords.hasAny(wordsOf(aside.Key)) || isAmong(object, failedKeys) || slices.ContainsFunc(aside.Columns, func(name string) bool {
		return slices.Contains(r.names(r.values), name) || isAmong(name, scoreObjects) || errorWords.hasAny(wordsOf(name))
	})
}

// keyOfAside returns the folded key by which an aside speaks of the run, or "".
func (m *Mapping) keyOfAside(aside table.Aside) string {
	object, member, isMember := strings.Cut(aside.Key, ".")
	switch {
	case m.ignores(aside):
		return ""
	case !isMember:
		return Fold(object)
	case isAmong(object, aboutRunKeys):
		return Fold(member)
	}
	return ""
}

func (r *reading) checkAside(aside table.Aside) (_ model.Note, found bool) {
	if r.holdsRows(aside) {
		return hasMoreRows.With(aside.Key), true
	}
	key := r.mapping.keyOfAside(aside)
	is := func(keys ...string) bool { return slices.Contains(keys, key) }
	value, k := parseCell(aside.Text)
	isWord := aside.Text != "" && aside.Text[0] > '9'
	stated := aside.Items
	if !isWord && k == plain && value < 1e15 {
		stated = int(value)
	}
	var unscored, imperfect int
	for _, column := range r.values {
		t := &r.tallies.tallies[column]
		unscored, imperfect = unscored+t.count[absent], imperfect+t.cells()-t.ones
	}
	for _, n := range r.errored {
		unscored, imperfect = unscored+n, imperfect+n
	}
	for _, count := range []struct {
		keys  []string
		found int
	}{{totalKeys, r.rows + len(r.mapping.skip) + r.totals}, {erroredKeys, unscored}, {failedKeys, imperfect}} {
		if is(count.keys...) && stated > count.found {
			return saysMoreRows.With(aside.Key, stated, count.found), true
		}
	}
	isStatus := is("status", "state", "runstatus")
	return saysPartial.With(aside.Key), is(partialKeys...) && isWord && value == 1 || is(wholeKeys...) && isWord && value == 0 ||
		is(nextKeys...) && (k == text || aside.Items > 0 || value > 0 && key != "error") || is(pageKeys...) && stated > 1 || is("offset") && stated > 0 ||
		isStatus && (errorPhrase().MatchString(aside.Text) || partialTitle().MatchString(aside.Text) || isWord && value == 0 && imperfect == 0)
}
