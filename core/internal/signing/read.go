package signing

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/keys"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// ReadSignoffs reads the project's sign-offs, if its policy asks for any, in an order that no file's name affects.
func ReadSignoffs(plan *pipeline.Plan) (envelopes []keys.Envelope, signoffs []model.Signoff, err error) {
	if len(plan.Policy.Approvals) == 0 {
		return nil, nil, nil
	}
	return ReadSignoffFolder(plan.SignoffFolder())
}

// ReadSignoffFolder reads the sign-offs in a folder, which need not exist.
func ReadSignoffFolder(folder string) (envelopes []keys.Envelope, signoffs []model.Signoff, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	if len(entries) > bundle.MaxSignoffs {
		return nil, nil, fmt.Errorf("%s has more than the limit of %d files; remove the sign-offs that have lapsed", fileio.ShortPath(folder), bundle.MaxSignoffs)
	}
	opened := map[string]model.Signoff{} // by signature
	for _, entry := range entries {
		if !strings.EqualFold(filepath.Ext(entry.Name()), ".json") || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := filepath.Join(folder, entry.Name())
		envelope, signoff, err := readSignoff(path)
		if err != nil {
			return nil, nil, fmt.Errorf("%s is not a valid sign-off: %w; remove it, or make it again with `evpipe signoff`", fileio.ShortPath(path), err)
		}
		if _, copied := opened[envelope.Signatures[0].Sig]; !copied {
			opened[envelope.Signatures[0].Sig], envelopes = signoff, append(envelopes, envelope)
		}
	}
	slices.SortFunc(envelopes, func(a, b keys.Envelope) int { return strings.Compare(a.Signatures[0].Sig, b.Signatures[0].Sig) })
	for _, envelope := range envelopes {
		signoffs = append(signoffs, opened[envelope.Signatures[0].Sig])
	}
	return envelopes, signoffs, nil
}

func readSignoff(path string) (envelope keys.Envelope, signoff model.Signoff, err error) {
	const largest = 1 << 20
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > largest) {
		return envelope, signoff, errors.New("it is not a file of at most 1 MiB")
	}
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &envelope)
	}
	if err == nil {
		signoff, err = bundle.OpenSignoff(&envelope)
	}
	return envelope, signoff, err
}
