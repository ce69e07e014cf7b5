package bundle

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/internal/intern"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/ordered"
)

// A ScoreBlock holds up to a few thousand scores of one metric, as columns of
// equal length. A column that no score has a value in is nil. A case's repeats
// may be spread over several blocks.
type ScoreBlock struct {
	Metric string
	Case   []string
	Value  []float64 // see model.IsMissing

	Attempt, Cluster, Content []string
	Tags                      map[string][]string

	text, unescaped []byte // what the strings point into
}

// At returns a column's value in a row, which is "" throughout a nil column.
func At(column []string, row int) string {
	if column == nil {
		return ""
	}
	return column[row]
}

// EachScoreBlock passes the blocks of some metrics, or with nil of all, to use.
// They come in the importer's order, and use may keep them.
func (r *Run) EachScoreBlock(metrics []string, use func(*ScoreBlock) error) error {
	return r.decodeBlocks(metrics, func() *ScoreBlock { return new(ScoreBlock) }, use)
}

// ScanScoreBlocks is like [Run.EachScoreBlock], but reuses the blocks' memory:
// use must keep no part of one, not even a string.
func (r *Run) ScanScoreBlocks(metrics []string, use func(*ScoreBlock) error) error {
	return r.decodeBlocks(metrics, func() *ScoreBlock { return spareBlocks.Get().(*ScoreBlock) }, func(block *ScoreBlock) error {
		defer spareBlocks.Put(block)
		return use(block)
	})
}

var spareBlocks = sync.Pool{New: func() any { return new(ScoreBlock) }}

func (r *Run) decodeBlocks(metrics []string, newBlock func() *ScoreBlock, use func(*ScoreBlock) error) error {
	wanted := make(map[string]bool, len(metrics))
	for _, name := range metrics {
		wanted[name] = true
	}
	read := func(name string) (blocks []*ScoreBlock, err error) {
		err = r.eachLine(name, func(line []byte) error {
			metric, columns, err := splitBlock(line)
			if err == nil && (metrics == nil || wanted[metric]) {
				block := newBlock()
				block.Metric = metric
				blocks, err = append(blocks, block), block.decode(columns)
			}
			if err != nil {
				return invalid(name, "%v", err)
			}
			return nil
		})
		return blocks, err
	}
	return ordered.Map(r.numbered(r.folder+scoresPrefix), read, func(blocks []*ScoreBlock) error {
		for _, block := range blocks {
			if err := use(block); err != nil {
				return err
			}
		}
		return nil
	})
}

var errBlock = errors.New("a line is not a block of scores")

func splitBlock(line []byte) (metric string, columns []byte, err error) {
	rest, ok := bytes.CutPrefix(line, []byte(`{"metric":`))
	end := canon.Skip(rest, 0)
	columns, found := bytes.CutPrefix(rest[end:], []byte(`,"scores":{`))
	if !ok || !found || rest[0] != '"' || !bytes.HasSuffix(columns, []byte("}}")) {
		return "", nil, errBlock
	}
	return canon.Unquote(rest[:end]), columns[:len(columns)-2], nil
}

// decode reads `"attempt":[…],"case":[…],…,"value":[…]` in one pass. The
// strings share one copy of the text.
func (b *ScoreBlock) decode(columns []byte) error {
	b.text = append(b.text[:0], columns...)
	s := columnScanner{text: view(b.text), plain: bytes.IndexByte(columns, '\\') < 0, unescaped: b.unescaped[:0]}
	b.Attempt = s.strings(`"attempt":[`, b.Attempt)
	b.Case = s.strings(`"case":[`, b.Case)
	b.Cluster = s.strings(`"cluster":[`, b.Cluster)
	b.Content = s.strings(`"content":[`, b.Content)
	oldTags := b.Tags
	b.Tags = nil
	if s.take(`"tags":{`) {
		b.Tags = map[string][]string{}
		for !s.bad && !s.take("},") {
			name := strings.Clone(s.string())
			b.Tags[name] = s.strings(":[", oldTags[name])
			s.bad = s.bad || b.Tags[name] == nil
		}
	}
	if b.unescaped, b.Value = s.unescaped, s.values(b.Value); s.bad || b.Case == nil {
		return errBlock
	}
	return nil
}

// A columnScanner reads c1 columns, all of which must have one length.
type columnScanner struct {
	text  string
	plain bool // text has no escape
	rows  int
	bad   bool

	unescaped []byte // the strings that had escapes
}

// view returns a buffer's text without copying it.
func view(buffer []byte) string { return unsafe.String(unsafe.SliceData(buffer), len(buffer)) }

func (s *columnScanner) take(prefix string) (found bool) {
	s.text, found = strings.CutPrefix(s.text, prefix)
	return found
}

func (s *columnScanner) string() string {
	if text := s.text; s.plain && s.take(`"`) {
		if end := strings.IndexByte(s.text, '"'); end >= 0 {
			s.text = s.text[end+1:]
			return text[1 : 1+end]
		}
	}
	text := unsafe.Slice(unsafe.StringData(s.text), len(s.text))
	end, start := canon.CheckString(text, 0), len(s.unescaped)
	if end < 0 {
		s.bad = true
		return ""
	}
	s.text, s.unescaped = s.text[end:], canon.AppendUnquoted(s.unescaped, text[:end])
	return view(s.unescaped[start:])
}

// strings reads the column that opening starts into a buffer, or returns nil.
func (s *columnScanner) strings(opening string, buffer []string) []string {
	if !s.take(opening) {
		return nil
	}
	column := slices.Grow(buffer[:0], min(cmp.Or(s.rows, cutRows), len(s.text)/3))
	for more := true; more && !s.bad && len(column) < blockRows; more = s.take(",") {
		column = append(column, s.string())
	}
	s.bad = s.bad || !s.take("]") || (s.rows != 0 && s.rows != len(column))
	s.take(",")
	s.rows = len(column)
	return column
}

// values reads the last column into a buffer.
func (s *columnScanner) values(buffer []float64) []float64 {
	opened := s.take(`"value":[`)
	text, closed := strings.CutSuffix(s.text, "]")
	if !opened || !closed || strings.Count(text, ",")+1 != s.rows {
		s.bad = true
		return nil
	}
	column := slices.Grow(buffer[:0], s.rows)[:s.rows]
	for row := range column {
		end := 0
		for end < len(text) && text[end] != ',' {
			end++
		}
		switch token := text[:end]; {
		case end == 1 && token[0]-'0' <= 9:
			column[row] = float64(token[0] - '0')
		case token == "null":
			column[row] = model.Missing()
		default:
			value, _, ok := canon.ParseDecimal(token)
			if !ok {
				var err error
				value, err = strconv.ParseFloat(token, 64)
				s.bad = s.bad || err != nil || math.IsNaN(value) || math.IsInf(value, 0)
			}
			column[row] = value
		}
		text = text[min(end+1, len(text)):]
	}
	return column
}

// CountCases returns how many distinct cases the run's scores name, or, if it
// has no scores, how many traces it has, or else formal results.
func (r *Run) CountCases() (int, error) {
	if len(r.Metrics) == 0 {
		return cmp.Or(r.Traces, len(r.Proofs)), nil
	}
	var ids intern.Index
	var last uint32
	ids.Reserve(slices.MaxFunc(r.Metrics, func(a, b model.Metric) int { return cmp.Compare(a.Scores, b.Scores) }).Scores)
	err := r.ScanScoreBlocks(nil, func(block *ScoreBlock) error {
		last = ids.Number(block.Case, last, nil)[len(block.Case)-1]
		return nil
	})
	return ids.Len(), err
}

// CheckCaseCount marks the run as incomplete unless it has the expected number of cases.
func (r *Run) CheckCaseCount() error {
	if r.ExpectedCases == 0 {
		return nil
	}
	r.Incomplete = slices.DeleteFunc(r.Incomplete, func(why model.Note) bool { return why.Code == model.Uncounted.Code })
	if i := slices.IndexFunc(r.Notes, func(note model.Note) bool { return note.Code == model.OpenEnd.Code }); i >= 0 {
		r.Incomplete, r.Notes = append(r.Incomplete, r.Notes[i]), slices.Delete(slices.Clone(r.Notes), i, i+1)
	}
	found, err := r.CountCases()
	if found != r.ExpectedCases {
		r.Incomplete = append(r.Incomplete, model.WrongCount.With(found, r.ExpectedCases))
	}
	return err
}
