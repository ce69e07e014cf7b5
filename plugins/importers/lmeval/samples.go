package lmeval

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/model"
)

// A sample is one row: a document as one filter read its answer.
type sample struct {
	id, filter, content string
	values              []value
	kept                map[string]string
}

type value struct {
	metric   string
	number   float64
	isScalar bool
}

func (e *evaluation) parseSample(v *jsonio.Value) (sample, error) {
	id := v.Get("doc_id")
	if id == nil || id.Type() != jsonio.TypeNumber {
		return sample{}, errors.New("the sample has no number in doc_id")
	}
	s := sample{id: id.String(), filter: jsonio.Text(v.Get("filter"))}
	// The prompt is left out, as a chat template changes it and the case stays the same.
	if hash := v.GetStringBytes("doc_hash"); hash != nil {
		s.content = ingest.Digest(string(hash), string(v.GetStringBytes("target_hash")))
	} else if doc := v.Get("doc"); doc != nil {
		s.content = jsonio.Digest(doc)
	}
	v.GetObject().Visit(func(key []byte, member *jsonio.Value) {
		switch string(key) {
		case "doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics", "doc_hash", "prompt_hash", "target_hash":
		default:
			number, isScalar := scalar(member)
			s.values = append(s.values, value{string(key), number, isScalar})
		}
	})
	s.kept = e.keep.Fields(func(field string) *jsonio.Value { return v.Get(field) })
	return s, nil
}

// unread lists the fields of a sample that can be large, and that parseSample has no use for.
func (e *evaluation) unread(members map[string]byte) []string {
	return slices.DeleteFunc(slices.Clone(textFields), func(field string) bool {
		return field == "doc" && members["doc_hash"] != '"' ||
			slices.ContainsFunc(e.keep, func(kept string) bool { return strings.HasPrefix(kept+".", field+".") })
	})
}

// readSamples reads one samples file into its tasks.
func (e *evaluation) readSamples(p part) error {
	if p.shape == sampleObject {
		return ingest.ReadDocument(e.in, p.File, func(s *jsonio.Stream) error { return e.readByTask(s, p) })
	}
	t := e.taskFrom(p, e.taskOf(p))
	if p.shape == sampleArray {
		return ingest.ReadDocument(e.in, p.File, func(s *jsonio.Stream) error { return ingest.EachRecord(s, e.parseSample, t.add) })
	}
	return ingest.ReadText(e.in, p.File, func(r io.Reader) error {
		lines := jsonio.Shorten(r, e.unread)
		defer lines.Close()
		damage, err := ingest.ReadLog(lines, e.parseSample, t.add)
		damage.Mark(t.run, p.File)
		return err
	})
}

func (e *evaluation) readByTask(s *jsonio.Stream, p part) error {
	return s.Object(func(name string) error { return ingest.EachRecord(s, e.parseSample, e.taskFrom(p, name).add) })
}

// taskOf works out a file's task from its name, as the rows do not say.
func (e *evaluation) taskOf(p part) string {
	stem, stamp := splitName(p.File)
	if name, found := strings.CutPrefix(stem, "samples_"); found && stamp != "" {
		return name
	}
	// Early releases put the model's arguments before the task, and people rename files.
	longest := ""
	for _, t := range e.tasks {
		if strings.HasSuffix("_"+stem, "_"+t.name) && len(t.name) > len(longest) {
			longest = t.name
		}
	}
	if longest == "" && len(e.tasks) == 1 && len(e.samples) == 1 {
		return e.tasks[0].name
	}
	return cmp.Or(longest, strings.TrimPrefix(stem, "samples_"))
}

// A filterRows tracks the rows of one filter of a task.
type filterRows struct {
	name    string
	has     []bool // by the table's row
	count   int
	columns map[string]string // the table's name for each metric
}

func (f *filterRows) holds(row int) bool { return row < len(f.has) && f.has[row] }

func (t *task) filter(name string) *filterRows {
	for _, f := range t.filters {
		if f.name == name {
			return f
		}
	}
	t.filters = append(t.filters, &filterRows{name: name, columns: map[string]string{}})
	return t.filters[len(t.filters)-1]
}

// filterOf returns a sample's filter. Early builds name none, and write a document's rows in the order of filter_list.
func (t *task) filterOf(s sample, row int) *filterRows {
	if s.filter != "" {
		return t.filter(s.filter)
	}
	for _, f := range t.filters {
		if !f.holds(row) {
			return f
		}
	}
	switch {
	case len(t.filters) == 0:
		return t.filter("none")
	case t.isStated:
		return t.filters[0] // a row too many
	}
	return t.filter("filter-" + strconv.Itoa(len(t.filters)+1))
}

const maxFilters = 1000

func (t *task) add(s sample) error {
	row := t.table.Row(s.id, "")
	f := t.filterOf(s, row)
	if len(t.filters) > maxFilters {
		return errors.New("a task has more than the limit of " + strconv.Itoa(maxFilters) + " filters")
	}
	if f.holds(row) {
		t.doubled++
		return nil
	}
	for len(f.has) <= row {
		f.has = append(f.has, false)
	}
	f.has[row] = true
	f.count++
	if t.table.Rows[row].Content == "" {
		t.table.Rows[row].Content = s.content
	}
	for _, v := range s.values {
		column, known := f.columns[v.metric]
		if !known {
			column = metricName(v.metric, f.name)
			f.columns[v.metric] = column
		}
		if !v.isScalar {
			t.notScalar[column] = true
		}
		if err := t.table.Set(row, column, v.number); err != nil {
			return err
		}
	}
	t.keep(s, f)
	return nil
}

// keep stores a document's kept fields with its first filter's row, and only what differs with the others.
func (t *task) keep(s sample, f *filterRows) {
	fields := s.kept
	if len(fields) > 0 && f != t.filters[0] {
		fields = map[string]string{}
		for name, text := range s.kept {
			if strings.HasPrefix(name, "filtered_resps") {
				fields[metricName(name, f.name)] = text
			}
		}
	}
	t.run.AddDetail(model.Detail{Case: s.id, Fields: fields})
}
