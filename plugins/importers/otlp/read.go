package otlp

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/evpipe/evpipe/core/ingest/regroup"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/x/ordered"
)

const (
	batchSize = 256 << 10
	// headSize is as much as recognise is shown, so that both come to one answer.
	headSize = 256 << 10
	// These bound what is held beside the regrouping.
	maxMetrics = 1000
	maxLoose   = 500_000
)

// A reader is the first pass.
type reader struct {
	in       *sdk.Import
	batches  sync.Pool
	buffered *bufio.Reader
	// traces has a record for each span: the number of its resource, then the span.
	traces regroup.Grouper
	// resources are shared by those that say the same.
	resources []*resource
	distinct  map[string]*resource
	caseKeys  []string

	survey
	joins *joins // nil if each trace stands alone
	// loose has the evaluations that name no trace, by the response that they are about.
	loose    map[string][]evaluation
	unplaced int // evaluations and marks that name neither
	cutFiles []string
	// openPage names a file with a page that says that more follow, and lastPage says that some page does not.
	openPage string
	lastPage bool
}

// A survey is what the second pass must know of all spans before it writes the first.
type survey struct {
	spans     int
	hasTokens bool
	metrics   map[string]bool
	longest   longest
}

// A batch is some items on their way to becoming records.
type batch struct {
	text      []byte
	items     []item
	resources []int

	reducer *reducer
	out     []byte // for each record, its trace id and then itself
	ends    [][2]int
	loose   []span
	links   []link
	models  modelSpans
	survey
}

func newReader(in *sdk.Import, s *settings) *reader {
	r := &reader{in: in, buffered: bufio.NewReaderSize(nil, headSize), distinct: map[string]*resource{}, caseKeys: s.caseKeys().List(), loose: map[string][]evaluation{}, survey: survey{metrics: map[string]bool{}}}
	if !s.SeparateTraces {
		r.joins = newJoins()
	}
	r.batches.New = func() any { return &batch{reducer: newReducer(s), text: make([]byte, 0, batchSize)} }
	return r
}

func (r *reader) close() {
	if r.traces.Close(); r.joins != nil {
		r.joins.models.Close()
	}
}

func (r *reader) readFile(f sdk.File) error {
	text, err := r.in.OpenText(f)
	if err != nil {
		return err
	}
	defer text.Close()
	r.buffered.Reset(text)
	queue := ordered.NewQueue(r.collect)
	b := r.batches.Get().(*batch)
	send := func() error {
		full := b
		b = r.batches.Get().(*batch)
		return queue.Go(func() (*batch, error) { return full, full.reduce() })
	}
	endPage := func(more bool) {
		if r.lastPage = r.lastPage || !more; more {
			r.openPage = f.Name
		}
	}
	err = split(r.buffered, &sink{endResource: r.endResource, endPage: endPage, caseKeys: r.caseKeys, item: func(it item) (err error) {
		if len(b.text)+len(it.text) > batchSize {
			err = send()
		}
		b.add(it, len(r.resources))
		return err
	}})
	if errors.Is(err, errCutOff) {
		r.cutFiles, err = append(r.cutFiles, f.Name+": "+err.Error()), nil
	}
	sendErr := send()
	itemErr := queue.Wait()
	// An item's error comes first, as it is earlier in the file.
	err = cmp.Or(sendErr, itemErr, err)
	r.batches.Put(b)
	return err
}

func (r *reader) endResource(described resource) {
	key := described.service + "\x00" + strings.Join(described.values, "\x00")
	if r.distinct[key] == nil {
		r.distinct[key] = &described
	}
	r.resources = append(r.resources, r.distinct[key])
}

func (b *batch) add(it item, resource int) {
	start := len(b.text)
	b.text = append(b.text, it.text...)
	it.text = b.text[start:]
	b.items, b.resources = append(b.items, it), append(b.resources, resource)
}

func (b *batch) reduce() error {
	b.out, b.ends, b.loose, b.survey = b.out[:0], b.ends[:0], nil, survey{metrics: map[string]bool{}}
	b.links, b.models = b.links[:0], modelSpans{encoded: b.models.encoded[:0]}
	var s span
	var lastID []byte
	var trace uint64 // the hash of that id
	for i, it := range b.items {
		useful, err := b.reducer.reduce(it, &s)
		if err != nil {
			return fmt.Errorf("%s: %w", it.where(), err)
		}
		if !useful {
			continue
		}
		b.take(&s)
		b.longest.take(b.reducer.longest)
		traceID := b.reducer.raw.traceID
		if len(traceID) == 0 {
			b.loose = append(b.loose, s)
			continue
		}
		if !bytes.Equal(traceID, lastID) {
			lastID, trace = append(lastID[:0], traceID...), hash(traceID)
		}
		for _, l := range b.reducer.links {
			l.trace, l.time = trace, s.start
			b.links = append(b.links, l)
		}
		if b.reducer.caseKeys != nil {
			b.links = append(b.links, link{kind: resourceLink, key: uint64(b.resources[i]), trace: trace})
		}
		if s.kind == modelCall && s.outputTokens > 0 {
			b.models.add(&s, trace)
		}
		b.out = append(b.out, traceID...)
		split := len(b.out)
		b.out = s.encode(binary.AppendUvarint(b.out, uint64(b.resources[i])))
		b.ends = append(b.ends, [2]int{split, len(b.out)})
	}
	b.text, b.items, b.resources = b.text[:0], b.items[:0], b.resources[:0]
	return nil
}

func (v *survey) take(s *span) {
	if s.kind != logRecord {
		v.spans++
	}
	v.hasTokens = v.hasTokens || s.kind == modelCall && s.inputTokens+s.outputTokens > 0
	for _, e := range s.evaluations {
		v.metrics[e.name] = true
	}
}

func (r *reader) collect(b *batch) error {
	defer r.batches.Put(b)
	start := 0
	for _, end := range b.ends {
		if err := r.traces.Add(b.out[start:end[0]], b.out[end[0]:end[1]]); err != nil {
			return err
		}
		start = end[1]
	}
	if r.joins != nil {
		r.joins.add(b.links)
		if err := r.joins.addModels(b.models); err != nil {
			return err
		}
	}
	for _, s := range b.loose {
		if r.unplaced += len(s.marks) + len(s.signals); s.callID == "" {
			r.unplaced += len(s.evaluations)
		} else if len(s.evaluations) > 0 {
			r.loose[s.callID] = append(r.loose[s.callID], s.evaluations...)
		}
	}
	r.spans, r.hasTokens = r.spans+b.spans, r.hasTokens || b.hasTokens
	r.longest.take(b.longest)
	for name := range b.metrics {
		r.metrics[name] = true
	}
	switch {
	case len(r.metrics) > maxMetrics:
		return fmt.Errorf("evaluations have more than the limit of %d names", maxMetrics)
	case len(r.loose) > maxLoose:
		return errors.New("more than the limit of 500,000 responses have evaluations that name no trace; record each with its span's context")
	}
	return nil
}
