package graph

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/keys"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// ErrNotRecord says that a file does not claim to be a decision record.
var ErrNotRecord = errors.New("not a decision record")

const (
	maxPayloadSize    = 48 << 20
	maxFileSize       = maxPayloadSize/3*4 + 1<<20
	maxEnvelopeValues = 10 * keys.MaxSignatures
)

// CheckRecordSize refuses a payload that is too large to write or to read.
func CheckRecordSize(payload []byte) error {
	if len(payload) > maxPayloadSize || canon.Values(payload) > bundle.MaxValues {
		return fmt.Errorf("the decision record passes the limit of %d MiB or %d values; use the bundle itself", maxPayloadSize>>20, bundle.MaxValues)
	}
	return nil
}

// OpenRecord reads a signed decision record, and returns who signed it. Whether
// to trust them is the caller's affair. Any error but ErrNotRecord means that
// the file claims to be a record, and is not a sound one.
func OpenRecord(path string) (*Record, []ed25519.PublicKey, error) {
	text := readJSON(path)
	if len(text) > maxFileSize || canon.Values(text) > maxEnvelopeValues {
		if bytes.Contains(text, []byte(RecordPayloadType)) || bytes.HasPrefix(text, []byte(`{"payload"`)) {
			return nil, nil, fmt.Errorf("the decision record passes the limit of %d MiB or %d signatures; use the bundle itself", maxPayloadSize>>20, keys.MaxSignatures)
		}
		return nil, nil, ErrNotRecord
	}
	var envelope keys.Envelope
	if err := json.Unmarshal(text, &envelope); envelope.PayloadType != RecordPayloadType {
		if err != nil && bytes.Contains(text, []byte(RecordPayloadType)) {
			return nil, nil, fmt.Errorf("the decision record is damaged or cut short (%w)", err)
		}
		var bare struct{ Record string }
		if json.Unmarshal(text, &bare) == nil && isRecordFormat(bare.Record) {
			return nil, nil, errors.New("it is a decision record with no signature, and holds no evidence to check; verify the page or the bundle that it was made from")
		}
		return nil, nil, ErrNotRecord
	}
	payload, signers, err := envelope.Open(RecordPayloadType)
	if err != nil {
		return nil, nil, fmt.Errorf("the decision record is not valid: %w", err)
	}
	var kind struct{ Record string }
	if err := json.Unmarshal(payload, &kind); err != nil || !isRecordFormat(kind.Record) {
		return nil, nil, fmt.Errorf("its payload is no %s or older; a newer evpipe may read it", recordFormat(bundle.FormatVersion))
	}
	if err := CheckRecordSize(payload); err != nil {
		return nil, nil, err
	}
	r := new(Record)
	if err := canon.Unmarshal(payload, r); err != nil {
		return nil, nil, errors.New("the decision record is not in canonical form, or has fields that this version of evpipe does not know")
	}
	if !r.consistent() {
		return nil, nil, errors.New("the decision record contradicts itself")
	}
	return r, signers, nil
}

// readJSON returns the text of a file that starts like an object, and else nil.
func readJSON(path string) []byte {
	if !fileio.IsRegular(path) {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	const bom = "\xef\xbb\xbf"
	head, _ := io.ReadAll(io.LimitReader(file, 64)) // a file that cannot be read is no record
	if head = bytes.TrimLeft(head, bom+" \t\r\n"); !bytes.HasPrefix(head, []byte("{")) {
		return nil
	}
	text := bytes.NewBuffer(head)
	if info, err := file.Stat(); err == nil {
		text.Grow(int(min(info.Size(), maxFileSize)) + 2*bytes.MinRead)
	}
	_, _ = text.ReadFrom(io.LimitReader(file, maxFileSize+1))
	return text.Bytes()
}

// consistent checks what drawing a graph and giving an exit code rely on.
func (r *Record) consistent() bool {
	runs := map[string]bool{}
	for _, run := range r.Runs {
		runs[run.ID] = true
	}
	for _, claim := range r.Claims {
		if slices.ContainsFunc(claim.Runs, func(id string) bool { return !runs[id] }) {
			return false
		}
	}
	passed, open := r.Count(model.Pass), r.Count(model.Insufficient)+r.Count(model.Review)
	advisory, _ := r.CountAdvisory()
	follows := r.Verdict == model.Failed || passed+open+advisory == len(r.Decisions) &&
		(r.Verdict == model.Pending && open > 0 || r.Verdict == model.Holds && open == 0 && passed > 0)
	return follows && r.Format == recordFormat(model.FormatOf(r)) &&
		len(r.Hazards) == len(r.Assurance.Hazards) && len(r.Claims) == len(r.Assurance.Claims)
}
