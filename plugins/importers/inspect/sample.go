package inspect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/model"
)

// An attempt is one epoch of one case: what stays in memory of a sample.
type attempt struct {
	id      string // as the log has it; it may be private
	name    string // as evpipe shows it
	epoch   int
	content string
	cluster string
	tags    []model.Tag
	amounts amounts

	calls

	errored, invalidated, limited, edited, retried bool
	// standIn is set if another model answered in place of the one under test, and that is not accepted.
	standIn bool
	// A replay repeats another epoch's cached answers. It is left out if all epochs agree.
	replay, leftOut bool
}

// counts reports whether the attempt's scores stand. Inspect can score a
// sample that raised an error, but that is a score of unfinished work.
func (a *attempt) counts() bool { return !a.errored && !a.invalidated && !a.standIn && !a.replay }

// A sample is an attempt with all that is written out as soon as it is read.
type sample struct {
	attempt
	scores []score
	kept   map[string][]string // texts, by field
	trace  [][]byte            // c1 events
	gaps   []model.Note

	attachments attachments
}

// A sampleReader gathers a sample's members, which may come in any order.
type sampleReader struct {
	sample
	log *log

	listsFallback           bool
	hasID                   bool
	input, choices, targets []string
	settled                 []string // the scorers whose score was edited, or allows for failed members itself
	seconds                 float64
	stated                  usage
	transcript              transcript
}

// readSample reads one sample. It only reads from l, so many can run at once.
func (l *log) readSample(s *jsonio.Stream) (*sample, error) {
	r := &sampleReader{log: l, seconds: model.Missing()}
	r.epoch = 1
	r.transcript.full, r.transcript.hasPanel = l.settings.Traces, len(l.header.panels) > 0
	r.transcript.keep, r.transcript.detector = l.settings.Keep, l.detector
	if err := s.Object(func(key string) error { return r.readMember(s, key) }); err != nil {
		return nil, err
	}
	if !r.hasID || r.epoch < 1 {
		return nil, s.Errorf("a sample needs an id, and an epoch of 1 or more")
	}
	r.name = caseName(r.id, slices.Concat(r.input, r.choices, r.targets))
	r.content = contentDigest(r.input, r.choices, r.targets)
	r.voidPanels()
	own, graders := r.transcript.splitUsage()
	r.calls, r.retried = r.transcript.summarise(), r.transcript.retries > 0
	if r.cached { // the time and usage are not those of answering
		r.seconds, r.stated = model.Missing(), usage{}
	}
	r.amounts = amountsOf(r.seconds, r.stated, own, graders)
	// The sample's list of fallbacks has the graders' too.
	r.fellBack = r.fellBack || r.listsFallback && !r.judgeFellBack
	r.standIn = r.fellBack && !l.settings.AcceptFallbacks
	if l.settings.Traces {
		r.trace, r.gaps = buildTrace(&r.transcript, &r.sample)
	}
	done := r.sample // a copy, so that the transcript can be freed
	return &done, nil
}

func (r *sampleReader) readMember(s *jsonio.Stream, key string) error {
	t := &r.transcript
	switch key {
	case "events":
		return t.readEvents(s, &t.events, 0)
	case "messages":
		if t.full {
			return t.eachPart(s, func() error { return s.Visit(t.readMessage) })
		}
	case "error_retries":
		return s.Array(func() error { t.retries++; return nil })
	case "model_fallbacks":
		return s.Visit(func(v *jsonio.Value) { r.listsFallback = len(v.GetArray()) > 0 })
	case "attachments":
		if len(t.keep) > 0 || t.detector != nil {
			return r.attachments.read(s)
		}
	case "output":
		if t.keep.has(key) {
			return s.Visit(func(v *jsonio.Value) { r.keepText(key, outputText(v)) })
		}
	case "metadata":
		if r.log.readsMetadata() {
			return s.Visit(r.readMetadata)
		}
	case "id", "epoch", "input", "choices", "target", "scores", "model_usage", "total_time", "error", "invalidation", "limit":
		return s.Visit(func(v *jsonio.Value) {
			if v.Type() != jsonio.TypeNull {
				r.readField(key, v)
			}
		})
	}
	return nil
}

func (r *sampleReader) readField(key string, v *jsonio.Value) {
	switch key {
	case "id":
		r.id, r.hasID = jsonio.Text(v), true
		r.keepText(key, r.id)
	case "epoch":
		r.epoch = countOf(v)
	case "input":
		r.input = textsOf(v)
		r.keepText(key, r.input...)
	case "choices":
		r.choices = textsOf(v)
		r.keepText(key, r.choices...)
	case "target":
		r.targets = textsOf(v)
		r.keepText(key, r.targets...)
	case "scores":
		v.GetObject().Visit(r.readScore)
	case "model_usage":
		v.GetObject().Visit(func(_ []byte, v *jsonio.Value) { r.stated.add(v) })
	case "total_time":
		r.seconds = ingest.FirstNumber(v)
	case "error":
		r.errored = true
		r.keepText(key, jsonio.Text(v.Get("message")))
	case "invalidation":
		r.invalidated = true
	case "limit":
		r.limited, r.transcript.limit = true, jsonio.Text(v.Get("type"))
	}
}

func (r *sampleReader) readScore(scorer []byte, v *jsonio.Value) {
	first := len(r.scores)
	r.scores = appendScores(r.scores, string(scorer), v.Get("value"))
	if wasNotGraded(v) {
		for i := first; i < len(r.scores); i++ {
			r.scores[i].value.kind = min(r.scores[i].value.kind, ungraded)
		}
	}
	r.edited = r.edited || len(v.GetArray("history")) > 0
	if len(v.GetArray("history")) > 0 || v.Exists("metadata", "panel", "votes") && r.log.header.panels[string(scorer)].votes {
		r.settled = append(r.settled, string(scorer))
	}
	for _, field := range []string{"answer", "explanation"} {
		if r.transcript.keep.has(field) && v.Exists(field) {
			r.setKept(field+"."+ingest.SafeName(string(scorer)), jsonio.Text(v.Get(field)))
		}
	}
}

func (l *log) clusterKey() string { return cmp.Or(l.settings.Cluster, l.header.cluster) }

func (l *log) readsMetadata() bool {
	return len(l.settings.Tags) > 0 || l.clusterKey() != "" || l.settings.Keep.hasPart("metadata")
}

func (r *sampleReader) readMetadata(metadata *jsonio.Value) {
	for _, key := range r.log.settings.Tags {
		if text := jsonio.Text(lookUp(metadata, key)); text != "" {
			r.tags = append(r.tags, model.Tag{Name: key, Value: text})
		}
	}
	if key := r.log.clusterKey(); key != "" {
		if v := lookUp(metadata, key); jsonio.Text(v) != "" {
			r.cluster = jsonio.Digest(v)
		}
	}
	for _, field := range r.transcript.keep {
		if key, ok := strings.CutPrefix(field, "metadata."); ok {
			r.setKept(field, jsonio.Text(lookUp(metadata, key)))
		} else if field == "metadata" {
			r.setKept(field, jsonio.Text(metadata))
		}
	}
}

// lookUp finds a key, or else the nested one that its dots lead to.
func lookUp(object *jsonio.Value, key string) *jsonio.Value {
	return cmp.Or(object.Get(key), object.Get(strings.Split(key, ".")...))
}

// textsOf returns the texts in a string, a message, a part of one, or a list
// of those. It leaves out messages' ids, which are new in every run.
func textsOf(v *jsonio.Value) []string {
	switch {
	case v == nil:
		return nil
	case v.Type() == jsonio.TypeArray:
		var texts []string
		for _, element := range v.GetArray() {
			texts = append(texts, textsOf(element)...)
		}
		return texts
	case v.Type() == jsonio.TypeObject:
		// A part of a message holds its data under the name of its type.
		return textsOf(cmp.Or(v.Get("content"), v.Get(jsonio.Text(v.Get("type")))))
	}
	return []string{jsonio.Text(v)}
}

// outputText returns what the model said, in one of Inspect's ModelOutput objects.
func outputText(output *jsonio.Value) string {
	return strings.Join(outputParts(output), "")
}

func outputParts(output *jsonio.Value) []string {
	message := output.Get("choices", "0", "message")
	if message.GetArray("content") == nil {
		return []string{cmp.Or(jsonio.Text(message.Get("content")), jsonio.Text(output.Get("completion")))}
	}
	return textParts(message)
}

// textParts returns the texts of a message, without its reasoning. Each may be a reference to an attachment.
func textParts(message *jsonio.Value) (texts []string) {
	content := message.Get("content")
	if content.GetArray() == nil {
		return []string{jsonio.Text(content)}
	}
	for _, part := range content.GetArray() {
		texts = append(texts, string(part.GetStringBytes("text")))
	}
	return texts
}

// contentDigest stands for a case's question and right answer. Choices are
// often shuffled for each run, so their order and letters do not count.
func contentDigest(input, choices, targets []string) string {
	targets = slices.Clone(targets)
	for i, target := range targets {
		if len(target) == 1 && int(target[0]-'A') < len(choices) {
			targets[i] = choices[target[0]-'A']
		}
	}
	slices.Sort(targets)
	return ingest.Digest(ingest.Digest(input...), ingest.Digest(slices.Sorted(slices.Values(choices))...), ingest.Digest(targets...))
}
