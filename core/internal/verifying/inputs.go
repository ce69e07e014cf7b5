package verifying

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/importing"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/outcome"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// InputVerifier verifies the bundles that an importer is to read.
func InputVerifier(s *session.Session) pipeline.BundleVerifier {
	return func(f pipeline.File, keyFile string) (string, error) { return verifyInput(s, f, keyFile) }
}

func verifyInput(s *session.Session, f pipeline.File, keyFile string) (digest string, err error) {
	if err := fileio.CheckPointer(f.Path); err != nil && (f.Named || importing.ClaimsToBeBundle(f.Path)) {
		return "", fmt.Errorf("%s %w", f.Name, err)
	}
	if !importing.StandsForBundle(f) {
		if f.Named && IsRecord(f.Path) {
			return "", fmt.Errorf("%s is %s", f.Name, RecordRefusal)
		} else if f.Named {
			return "", fmt.Errorf("%s %w", f.Name, importing.ErrNoBundle)
		}
		return "", nil
	}
	// A session with no project, so that the bundle can start none of this pipeline's programs.
	bare := s.WithoutProject()
	defer bare.StopPlugins()
	b, result, err := Open(bare, api.VerifyOptions{Bundle: f.Path, Key: keyFile})
	switch {
	case err != nil:
		return "", fmt.Errorf("%s: %w", f.Name, err)
	case b == nil && result.Verification == outcome.Incomplete:
		return "", &outcome.UnsoundError{Bundle: f.Name, Problem: `it has decisions or derived runs that cannot be replayed here (` + "`evpipe verify`" + ` names them); set "key" to take its signer's word for those`}
	case b == nil:
		names := strings.NewReplacer(f.Path, f.Name)
		if keyFile != "" {
			names = strings.NewReplacer(f.Path, f.Name, keyFile, filepath.Base(keyFile))
		}
		return "", &outcome.UnsoundError{Bundle: f.Name, Problem: names.Replace(result.Problems[0])}
	}
	defer b.Close()
	return b.Digest(), nil
}
