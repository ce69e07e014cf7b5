package bundle

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/model"
)

// The kinds of segment in a run's folder.
const (
	scoresPrefix  = "scores-"
	detailsPrefix = "details-"
	tracesPrefix  = "traces-"
)

func eventsPrefixOf(folder string, part int) string {
	return fmt.Sprintf("%sevents-%06d-", folder, part)
}

// Evidence is the runs in a bundle, or in what a Writer wrote on the way to
// one. It is safe for concurrent use.
type Evidence struct {
	Runs []*Run
	// OnRead, if set, hears the size of each segment that is read.
	OnRead func(bytes int)

	damage   *atomic.Pointer[error]
	archive  *archive
	checkers func() ([]model.CheckerBlock, error)
	byID     func() map[string]*Run
}

// OpenEvidence opens the runs of a file, whatever else it holds or lacks.
func OpenEvidence(path string) (*Evidence, error) {
	a, err := openArchive(path)
	if err != nil {
		return nil, err
	}
	return evidenceOf(a)
}

// ReadEvidence is [OpenEvidence] for the bytes of a file.
func ReadEvidence(r io.ReaderAt, size int64) (*Evidence, error) {
	a, err := readArchive(r, size)
	if err != nil {
		return nil, err
	}
	return evidenceOf(a)
}

func evidenceOf(a *archive) (*Evidence, error) {
	e := &Evidence{damage: new(atomic.Pointer[error]), archive: a, checkers: sync.OnceValues(a.readCheckers)}
	e.byID = sync.OnceValue(func() map[string]*Run {
		byID := make(map[string]*Run, len(e.Runs))
		for _, run := range e.Runs {
			byID[run.ID] = run
		}
		return byID
	})
	for _, entry := range a.under(evidenceFolder) {
		folder, isRun := strings.CutSuffix(entry.Name, runName)
		if !isRun {
			continue
		}
		run := &Run{Run: new(model.Run), evidence: e, archive: a, folder: folder}
		if err := run.readDescription(); err != nil {
			e.Close()
			return nil, err
		}
		e.Runs = append(e.Runs, run)
	}
	return e, nil
}

func (r *Run) readDescription() error {
	if len(r.evidence.Runs) == model.MaxRuns {
		return invalid("", "there are more runs than the limit of %d; split the pipeline", model.MaxRuns)
	}
	err := r.archive.decode(r.folder+runName, r.Run)
	if err == nil && len(r.Metrics) > maxMetrics {
		return invalid(r.folder+runName, "has more than the limit of %d metrics", maxMetrics)
	}
	return err
}

// Close releases the file.
func (e *Evidence) Close() error {
	if e.archive.file == nil {
		return nil
	}
	return e.archive.file.Close()
}

// Path returns the absolute path of the file, or "" if it was given as a reader.
func (e *Evidence) Path() string {
	if e.archive.file == nil {
		return ""
	}
	return e.archive.file.Name()
}

// Audit reads every run in full, and returns the first that is not what it claims.
func (e *Evidence) Audit(ctx context.Context) (*Run, error) {
	for _, run := range e.Runs {
		if err := run.Audit(ctx); err != nil {
			return run, err
		}
	}
	return nil, nil
}

// Format returns the file's version of the bundle format.
func (e *Evidence) Format() int { return e.archive.version }

// Digest returns the manifest's digest, which names the whole file.
func (e *Evidence) Digest() string { return canon.Digest(e.archive.manifest) }

// EvidenceDigest names the runs alone. Checking never changes it.
func (e *Evidence) EvidenceDigest() string {
	return digestOf(evidenceFolder, e.archive.under(evidenceFolder))
}

// PolicyDigest names the policy, which pins its own data files.
func (e *Evidence) PolicyDigest() string {
	entry, _ := e.archive.find(policyName)
	return "sha256:" + entry.SHA256
}

// Descriptions returns what describes each run.
func (e *Evidence) Descriptions() []*model.Run {
	runs := make([]*model.Run, len(e.Runs))
	for i, run := range e.Runs {
		runs[i] = run.Run
	}
	return runs
}

// DataFile returns the policy's copy of a file that a checker reads.
func (e *Evidence) DataFile(file model.Source) (content []byte, err error) {
	err = e.archive.view(dataFolder+file.SHA256, func(data []byte) error {
		content = bytes.Clone(data)
		return nil
	})
	return content, err
}

// Checkers returns the checker blocks of the file's policy, or none if it has no policy yet.
func (e *Evidence) Checkers() ([]model.CheckerBlock, error) { return e.checkers() }

func (a *archive) readCheckers() (_ []model.CheckerBlock, err error) {
	var policy model.Policy
	if _, found := a.find(policyName); found {
		err = a.view(policyName, func(text []byte) error { return decode(policyName, text, &policy) })
	}
	return policy.Checkers, err
}

// A Run is a stored run: its description, and readers of its evidence.
type Run struct {
	*model.Run

	evidence *Evidence
	archive  *archive
	folder   string
}

// Evidence returns the file that the run is in.
func (r *Run) Evidence() *Evidence { return r.evidence }

// Digest names the run by its content, wherever in a bundle it stands.
func (r *Run) Digest() string { return digestOf(r.folder, r.archive.under(r.folder)) }

// Holds reports whether text is part of any string in the run's scores, kept fields or events.
func (r *Run) Holds(text string) (found bool, err error) {
	quoted := canon.AppendString(nil, text)
	for _, e := range r.segments() {
		err := r.archive.view(e.Name, func(segment []byte) error {
			found = bytes.Contains(segment, quoted[1:len(quoted)-1])
			return nil
		})
		if found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// segments returns the run's entries other than its description.
func (r *Run) segments() []entry {
	isDescription := func(e entry) bool { return e.Name == r.folder+runName }
	return slices.DeleteFunc(slices.Clone(r.archive.under(r.folder)), isDescription)
}

// numbered returns the names of the segments that count up from 0 after prefix.
func (r *Run) numbered(prefix string) (names []string) {
	for {
		name := segmentName(prefix, len(names))
		if _, ok := r.archive.find(name); !ok {
			return names
		}
		names = append(names, name)
	}
}

// eachLine passes each line of a segment to use, which must not keep it.
func (r *Run) eachLine(name string, use func(line []byte) error) error {
	return r.archive.view(name, func(text []byte) error {
		if r.evidence.OnRead != nil {
			r.evidence.OnRead(len(text))
		}
		if !bytes.HasSuffix(text, []byte("\n")) {
			return invalid(name, "does not end in a line break")
		}
		for len(text) > 0 {
			end := bytes.IndexByte(text, '\n')
			if end > maxRecordSize {
				return invalid(name, "has a line that is larger than the limit of %d MiB", maxRecordSize>>20)
			}
			if err := use(text[:end]); err != nil {
				return err
			}
			text = text[end+1:]
		}
		return nil
	})
}
