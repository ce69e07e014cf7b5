package bundle

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/ordered"
)

// A Writer writes a bundle, or the evidence for one. It hashes and compresses on
// all cores, yet the same calls always give the same bytes.
//
// The first error sticks and is returned by Close. A Writer and its runs are
// not safe for concurrent use.
type Writer struct {
	// KeptFields, if it is set, gives what to store in place of the fields of each detail.
	KeptFields func(fields map[string]string) map[string]string

	zip     *zip.Writer
	queue   *ordered.Queue[packedEntry]
	entries []entry
	budget  budget
	runs    int
	version int // of the format: the newest that an entry calls for
	err     error

	added       int // bytes, before compression
	deflatesAll bool

	resumed *appender // the file that it continues, if any
	inPlace *Run      // whose segments that file already has
}

// A packedEntry is ready to be written.
type packedEntry struct {
	entry
	crc    uint32
	method uint16
	data   *[]byte
}

// NewWriter returns a Writer on out.
func NewWriter(out io.Writer) *Writer {
	w := &Writer{zip: zip.NewWriter(bufio.NewWriterSize(out, 64<<10)), entries: []entry{}, version: 1}
	w.queue = ordered.NewQueue(func(p packedEntry) error {
		defer putBuffer(p.data)
		header := zip.FileHeader{Method: p.method, CRC32: p.crc, CompressedSize64: uint64(len(*p.data))}
		return w.put(p.entry, header, bytes.NewReader(*p.data))
	})
	return w
}

// Err returns the first error so far, for a caller that would stop early.
func (w *Writer) Err() error { return w.err }

func (w *Writer) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// add compresses an entry in the background, and takes over its pooled buffer. A check may be nil.
func (w *Writer) add(name string, content *[]byte, check func([]byte) error) {
	if w.err != nil {
		return
	}
	mustDeflate := w.deflatesAll || w.added < alwaysDeflated
	w.added += len(*content)
	w.fail(w.queue.Go(func() (p packedEntry, err error) {
		if check != nil {
			if err := check(*content); err != nil {
				return p, err
			}
		}
		p = packedEntry{entry{name, int64(len(*content)), canon.HexSum(*content)}, crc32.ChecksumIEEE(*content), zip.Store, content}
		if mustDeflate || isWorthDeflating(*content) {
			defer putBuffer(content)
			p.method = zip.Deflate
			p.data, err = deflate(*content)
		}
		return p, err
	}))
}

func (w *Writer) addBytes(name string, content []byte) {
	buf := getBuffer()
	*buf = append(*buf, content...)
	w.add(name, buf, nil)
}

func (w *Writer) addJSON(name string, v any) {
	text, err := canon.Marshal(v)
	w.fail(err)
	w.version = max(w.version, model.FormatOf(v))
	w.addBytes(name, text)
}

// addJudgment is addJSON that writes one decision at a time, as the whole would be copied several times over.
func (w *Writer) addJudgment(judgment *model.Judgment) {
	w.version = max(w.version, model.FormatOf(judgment))
	rest := *judgment
	rest.Decisions = rest.Decisions[:0]
	frame, err := canon.Marshal(&rest)
	w.fail(err)
	text := []byte{'{'}
	for key, value := range canon.Members(frame) {
		text = append(append(append(text, key...), ':'), value...)
		if string(key) == `"decisions"` {
			for i := range judgment.Decisions {
				decision, err := canon.Marshal(&judgment.Decisions[i])
				w.fail(err)
				if text = text[:len(text)-len("]")]; i > 0 {
					text = append(text, ',')
				}
				text = append(append(text, decision...), ']')
			}
		}
		text = append(text, ',')
	}
	text[len(text)-1] = '}'
	w.add(judgmentName, &text, nil)
}

// put writes an entry that is already compressed.
func (w *Writer) put(e entry, stored zip.FileHeader, compressed io.Reader) error {
	if err := w.budget.addSize(e.Name, uint64(e.Size)); err != nil {
		return err
	}
	// The manifest and the signatures must always fit.
	if e.Name != manifestName && e.Name != signaturesName && len(w.entries) >= maxEntries-2 {
		return tooLarge("the evidence takes", fmt.Sprint(maxEntries, " entries"))
	}
	const firstZipDay = 1<<5 | 1 // 1980-01-01, in place of a clock
	header := &zip.FileHeader{
		Name: e.Name, Method: stored.Method, CRC32: stored.CRC32, ReaderVersion: 20,
		CompressedSize64: stored.CompressedSize64, UncompressedSize64: uint64(e.Size),
		ModifiedDate: firstZipDay, // CreateRaw ignores Modified
	}
	out, err := w.zip.CreateRaw(header)
	if err != nil {
		return err
	}
	w.entries = append(w.entries, e)
	buf := getBuffer()
	defer putBuffer(buf)
	_, err = io.CopyBuffer(out, compressed, resize(*buf, segmentSize/2))
	return err
}

// copy moves entries over without decompressing them, from one folder to another.
func (w *Writer) copy(from *archive, entries []entry, oldFolder, newFolder string) {
	w.fail(w.queue.Wait())
	for _, e := range entries {
		member := from.members[e.Name]
		compressed, err := member.OpenRaw()
		if w.fail(err); w.err != nil {
			return
		}
		e.Name = newFolder + strings.TrimPrefix(e.Name, oldFolder)
		w.fail(w.put(e, member.FileHeader, compressed))
	}
}

func (w *Writer) nextRunFolder() string {
	w.runs++
	return runFolder(w.runs - 1)
}

func runFolder(index int) string { return fmt.Sprintf("%s%06d/", evidenceFolder, index) }

// AddRun adds a run under the description meta, with the scores and traces of
// from, which may be nil.
func (w *Writer) AddRun(meta *model.Run, from *Run) {
	folder := w.nextRunFolder()
	if from != nil && from != w.inPlace {
		w.copy(from.archive, from.segments(), from.folder, folder)
	}
	w.addJSON(folder+runName, meta)
}

// AddPolicy adds the policy, and the data files that it names by SHA-256.
func (w *Writer) AddPolicy(policy *model.Policy, files map[string][]byte) {
	w.addJSON(policyName, policy)
	for _, sum := range dataFiles(policy) {
		w.addBytes(dataFolder+sum, files[sum])
	}
}

func dataFiles(policy *model.Policy) []string {
	var sums []string
	for _, block := range policy.Checkers {
		for _, file := range block.Files {
			sums = append(sums, file.SHA256)
		}
	}
	for _, block := range policy.Importers {
		for _, file := range block.Files {
			sums = append(sums, file.SHA256)
		}
	}
	slices.Sort(sums)
	return slices.Compact(sums)
}

// Close ends the entries with their manifest. It does not close the output of [NewWriter].
func (w *Writer) Close() error {
	w.fail(w.queue.Wait())
	entries := slices.SortedFunc(slices.Values(w.entries), func(a, b entry) int { return cmp.Compare(a.Name, b.Name) })
	w.addJSON(manifestName, manifest{formatName, w.version, append([]entry{}, entries...)})
	return w.closeZip()
}

func (w *Writer) closeZip() error {
	w.fail(w.queue.Wait())
	w.fail(w.zip.Close())
	if w.resumed != nil {
		w.fail(w.resumed.Close())
	}
	return w.err
}

// WriteWithoutEvents writes the runs and the policy, less the events, so that reading one is an error.
func (e *Evidence) WriteWithoutEvents(out io.Writer) error {
	w := NewWriter(out)
	w.version = e.Format()
	w.copy(e.archive, slices.DeleteFunc(slices.Clone(e.archive.entries), func(each entry) bool {
		return strings.HasPrefix(each.Name, evidenceFolder) && strings.Contains(each.Name, "/events-")
	}), "", "")
	return w.Close()
}
