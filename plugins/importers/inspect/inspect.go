// Package inspect imports the logs of Inspect AI: .eval archives and .json
// documents, as scores and, on request, as traces.
package inspect

import (
	"bytes"
	"cmp"
	"context"
	_ "embed" // for the reference page
	"errors"
	"io"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/events"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/sdk"
)

//go:embed doc.md
var doc string

// Plugin is the inspect importer.
var Plugin = sdk.Importer[settings]{
	About: sdk.About{
		Name:    "inspect",
		Summary: "Scores and transcripts from Inspect AI logs (.eval and .json)",
		Doc:     doc,
		Example: `importer "inspect" "candidate" {
  path   = "logs/candidate.eval"
  tags   = ["topic"]
  traces = true
  keep   = ["args.order"]
}`,
	},
	Recognise:    recognise,
	InputField:   "input",
	AnswerFields: []string{"output"},
	Extensions:   []string{".eval", ".json"},
	Import: func(_ context.Context, in *sdk.Import, s settings) error {
		return in.EachFile(s.Path, func(f sdk.File) error { return importLog(in, f, s) })
	},
}

type settings struct {
	Path            sdk.Files `json:"path" required:"true" doc:"The logs to read. Each gives one run."`
	Tags            []string  `json:"tags" doc:"Keys of sample metadata whose values become tags, for slicing. Use dots for a nested key."`
	Cluster         string    `json:"cluster" doc:"The key of sample metadata that groups cases which are not independent. By default, the one that the task gave to its stderr metric."`
	AcceptFallbacks bool      `json:"accept_fallbacks" doc:"Count the samples in which a fallback model answered. By default their scores are missing."`
	Traces          bool      `json:"traces" doc:"Also import each sample's transcript as a trace."`
	Keep            keepList  `json:"keep" doc:"Fields to bring into the bundle: id, input, choices, target, output, answer, explanation, error, metadata or metadata.KEY; with traces also args or args.KEY, result and text."`
	ingest.Detection
}

// Validate checks the names in keep, and the patterns.
func (s *settings) Validate() error {
	if !s.Traces && len(s.Detect)+len(s.Patterns) > 0 {
		return sdk.BadSetting("traces", "detect and patterns mark events, which need traces = true")
	}
	return cmp.Or(s.Keep.validate(s.Traces), s.CheckPatterns())
}

const (
	zipMagic  = "PK\x03\x04"
	copyAgain = "copy the log again once Inspect has finished with it"
)

var errNotLog = errors.New("is not an Inspect log, which is an .eval archive or a JSON object with the keys eval and status")

func recognise(_ string, head []byte) sdk.Match {
	if bytes.HasPrefix(head, []byte(zipMagic)) {
		for _, name := range []string{headerMember, startMember, "_epoch_1.json"} {
			if bytes.Contains(head, []byte(name)) {
				return sdk.Yes
			}
		}
		return sdk.No
	}
	if keys := jsonio.Keys(head); keys["eval"] && (keys["status"] || keys["plan"]) {
		return sdk.Yes
	}
	return sdk.No
}

// A log is one file on its way to becoming a run. Traces and kept fields go
// straight to the run; scores wait in the table until every sample is known.
type log struct {
	settings settings
	detector *events.Detector
	run      *sdk.RunWriter
	header   header
	table    table
}

func importLog(in *sdk.Import, f sdk.File, s settings) error {
	file, err := in.Open(f)
	if err != nil {
		return err
	}
	defer file.Close()
	magic := make([]byte, len(zipMagic))
	if _, err := file.ReadAt(magic, 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	l := &log{settings: s, detector: s.Detector(), run: in.NewRun(f)}
	if string(magic) == zipMagic {
		err = l.readArchive(file)
	} else {
		err = l.readDocument(in, f)
	}
	if err != nil {
		return err
	}
	return l.finish()
}

// add takes the next sample of the file.
func (l *log) add(s *sample) error {
	if err := l.table.add(s); err != nil {
		return err
	}
	detail := l.detail(s)
	if s.attachments.resolved > maxResolved {
		return errResolved
	}
	l.run.AddDetail(detail)
	if l.settings.Traces {
		for _, event := range s.trace {
			l.run.AddEvent(event)
		}
		id := s.name
		if attempt := l.attemptName(s.epoch); attempt != "" {
			id += "#" + attempt
		}
		l.run.EndTrace(sdk.Trace{ID: id, Gaps: s.gaps})
	}
	return l.run.Err()
}

// finish writes what depends on the whole log.
func (l *log) finish() error {
	h := &l.header
	if !h.found {
		return errNotLog
	}
	l.run.System, l.run.Suite, l.run.Evaluators = h.system(), h.suite, h.evaluators
	if l.settings.Traces {
		l.run.EventTypes, l.run.Withheld = eventTypes, l.settings.Keep.withheld()
		l.detector.Describe(&l.run.Run)
	}
	if err := l.checkMetadataKeys(); err != nil {
		return err
	}
	l.auditStatus()
	cases, err := l.gatherCases()
	if err != nil {
		return err
	}
	l.findReplays(cases)
	l.auditSamples()
	columns := l.scoreColumns()
	l.auditMeans(columns, cases)
	return l.writeScores(columns, cases)
}
