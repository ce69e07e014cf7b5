package langfuse

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/ingest/scorefile"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

var (
	pagesLack      = sdk.Define("langfuse.pages", "the API states {stated} scores, but the pages that were read hold {found}", "stated", "found")
	tracePagesLack = sdk.Define("langfuse.trace_pages", "the API states {stated} traces, but the pages that were read hold {found}; save the other pages too", "stated", "found")
	lastPageLack   = sdk.Define("langfuse.last_page", "the last page of the API's results is missing, as every page points to a next one; save the remaining pages too")
	noteLabels     = sdk.Define("langfuse.labels", "some labels of {metrics} have no number, and count as missing; give them one in categories", "metrics")
	noteTwice      = sdk.Define("langfuse.scored_twice", "some traces or sessions have several scores for {metrics}, which count as repeats of one case", "metrics")
)

// A collection gathers all files, since each may hold as little as one trace.
type collection struct {
	in             *sdk.Import
	settings       *settings
	runs           []*run
	byKey          map[[2]string]*run
	values         map[ingest.Key]float64 // of each score that was seen
	scores, traces list
	// late is set if a trace came after a list of scores, some of which may be its own.
	late    bool
	openEnd string // the column of a score that may be cut short
}

func newCollection(in *sdk.Import, s *settings) *collection {
	return &collection{in: in, settings: s, byKey: map[[2]string]*run{}, values: map[ingest.Key]float64{}}
}

func (c *collection) runOf(f sdk.File, r *record) (*run, error) {
	suite := cmp.Or(c.settings.Suite, r.suite)
	found := c.byKey[[2]string{suite, r.version}]
	if !r.isTrace && c.traces.rows > 0 {
		// A listed score belongs with its trace, whose name and release it may not give.
		if at := slices.IndexFunc(c.runs, func(run *run) bool { return run.knows(r.target) }); at >= 0 {
			found = c.runs[at]
		}
	}
	if found == nil {
		if len(c.runs) == scorefile.MaxRuns {
			return nil, fmt.Errorf("the traces' names and releases give more than the limit of %d runs; set suite", scorefile.MaxRuns)
		}
		suite, version := strings.Clone(suite), strings.Clone(r.version)
		found = &run{RunWriter: c.in.NewRun(), byName: map[string]*metric{}, byTarget: map[ingest.Key]int32{}}
		found.Suite.Name = ingest.DistinctName(suite)
		if found.System.Name = cmp.Or(c.settings.System, ingest.DistinctName(version)); c.settings.System != "" {
			found.System.Version = ingest.DistinctName(version)
		}
		c.runs, c.byKey[[2]string{suite, version}] = append(c.runs, found), found
	}
	if found.lastFile != f.Path {
		found.lastFile = f.Path
		c.in.AddSource(found.RunWriter, f)
	}
	return found, nil
}

func (c *collection) add(f sdk.File, r *record) error {
	run, err := c.runOf(f, r)
	if err != nil {
		return err
	}
	if r.isTrace {
		c.late = c.late || c.scores.rows > 0
	}
	if r.session != "" {
		run.targetOf(&record{target: ingest.KeyOf(r.session), caseID: r.session, kind: ofSession})
	}
	target := run.targetOf(r)
	if !r.isTrace && len(r.scores) == 0 {
		c.scores.rows++ // a text, which the API counts among its scores
		return nil
	}
	for _, s := range r.scores {
		// Pages can overlap, and a trace can be downloaded twice.
		if id := s.id; id != (ingest.Key{}) {
			if earlier, seen := c.values[id]; seen && math.Float64bits(earlier) != math.Float64bits(s.value) {
				return fmt.Errorf("a score for %q was read before with another value; keep only the later export", ingest.SafeName(s.metric))
			} else if seen {
				continue
			}
			c.values[id] = s.value
		}
		if !r.isTrace {
			c.scores.rows++
		}
		run.add(target, r, s)
	}
	if r.isTrace && !target.hasUsage {
		target.hasUsage = true
		c.traces.rows++
		for _, a := range r.usage {
			run.add(target, r, score{metric: a.metric, value: a.value})
		}
	}
	run.AddDetail(model.Detail{Case: r.caseID, Fields: r.kept})
	return run.Err()
}

// finish makes each score that a target lacks a missing one, and says what is not whole.
func (c *collection) finish() error {
	if !slices.ContainsFunc(c.runs, func(r *run) bool { return len(r.metrics) > 0 }) {
		return errors.New("the files hold no score that is a number or a label")
	}
	for _, run := range c.runs {
		run.addMissing()
		run.note(noteLabels, func(m *metric) bool { return m.unmapped })
		run.note(noteTwice, func(m *metric) bool { return m.twice })
		if c.openEnd != "" {
			run.AddNote(model.OpenEnd.With(c.openEnd))
		}
		c.scores.audit(run, pagesLack)
		c.traces.audit(run, tracePagesLack)
	}
	return nil
}

// A list is the traces or the scores that were read, with what their pages say of all of them.
type list struct {
	pages
	rows int // distinct ones
}

func (l *list) include(p pages) {
	l.pages = pages{max(l.total, p.total), l.further || p.further, l.last || p.last}
}

func (l *list) audit(run *run, lacks model.Message) {
	if l.rows < l.total {
		run.MarkIncomplete(lacks.With(l.total, l.rows))
	}
	if l.further && !l.last {
		run.MarkIncomplete(lastPageLack.With())
	}
}

// pages holds what the API's pages say of the whole list.
type pages struct {
	total         int
	further, last bool // whether some page has a cursor, and whether some has none
}

func (p *pages) read(key string, s *jsonio.Stream) error {
	if key != "meta" {
		return nil
	}
	meta, err := s.Value()
	if err != nil {
		return err
	}
	total, _ := jsonio.Float(member(meta, "totalItems"))
	p.total = max(p.total, int(total))
	if jsonio.Text(meta.Get("cursor")) != "" {
		p.further = true
	} else {
		p.last = true
	}
	return nil
}
