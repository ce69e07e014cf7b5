package exporting

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"path/filepath"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/export"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/model"
)

// A Job is one exporter's work. It stages what is written to it.
type Job struct {
	pipeline.Export
	plan   *pipeline.Plan
	signer Signer
	// manifest is the path of the manifest that lists its files, or "".
	manifest string
	// mustWrite says that it is all that the command is for, so an empty folder will not do.
	mustWrite bool

	staged []session.StagedFile
	listed []export.File
	open   io.WriteCloser
	sum    hash.Hash
}

// JobsOf returns a job for each of a plan's exporters.
func JobsOf(plan *pipeline.Plan, key Signer) (jobs []*Job) {
	for _, planned := range plan.Exports {
		job := &Job{Export: planned, plan: plan, signer: key}
		if planned.Folder {
			job.manifest = filepath.Join(planned.Path, export.ManifestName)
		} else if job.isSidecar() {
			job.manifest = planned.Path + export.SidecarEnding
		}
		jobs = append(jobs, job)
	}
	return jobs
}

// ManifestsOf returns the paths of the manifests that some jobs write.
func ManifestsOf(jobs []*Job) (paths []string) {
	for _, l := range listingsOf(jobs) {
		paths = append(paths, l.manifest)
	}
	return paths
}

func (j *Job) isSidecar() bool { return !j.Folder && j.Spec.Sidecar }

func (j *Job) run(s *session.Session, b *bundle.Bundle, pins model.Pins) error {
	progress, done := s.Track("exporting " + j.Address())
	defer done()
	plugin, err := s.Plugin(host.Exporter, j.Type)
	if err != nil {
		return err
	}
	settings, err := j.plan.PluginSettings(j.Block, true)
	if err != nil {
		return err
	}
	proof := host.Proof{Path: b.Path(), Digest: b.Digest(), Format: b.Format(), Pins: pins}
	if j.Folder {
		proof.NextFile = func(name string) error {
			const most = 100_000
			if len(j.staged) == most {
				return fmt.Errorf("it wrote more than the limit of %d files", most)
			}
			if err := export.CheckName(name); err != nil {
				return err
			}
			return j.start(s, j.Path, name)
		}
	} else {
		proof.FileName = filepath.Base(j.Path)
		if err := j.start(s, filepath.Dir(j.Path), proof.FileName); err != nil {
			return err
		}
	}
	err = j.signer.run(plugin, proof, func(proof host.Proof) error { return plugin.Export(s.Ctx, j.Type, settings, proof, j, progress) })
	if err == nil && len(j.staged) == 0 && j.mustWrite {
		return fmt.Errorf("the bundle has nothing for this exporter to write; see `evpipe plugin docs exporter %s`", j.Type)
	}
	closeErr := j.finish() // also after a failure, so that the file can be removed
	return cmp.Or(err, closeErr)
}

// start ends the open file, and begins another.
func (j *Job) start(s *session.Session, folder, name string) error {
	if err := j.finish(); err != nil {
		return err
	}
	staged, file, err := s.Create(filepath.Join(folder, filepath.FromSlash(name)))
	if err == nil {
		j.open, j.sum, j.staged = file, sha256.New(), append(j.staged, staged)
		j.listed = append(j.listed, export.File{Path: name, Exporter: j.Type})
	}
	return err
}

func (j *Job) Write(data []byte) (int, error) {
	if j.open == nil {
		return 0, errors.New("it sent data before it named a file")
	}
	last := len(j.staged) - 1
	if j.manifest != "" {
		j.sum.Write(data)
		j.listed[last].Size += int64(len(data))
	}
	n, err := j.open.Write(data)
	return n, j.staged[last].WrapError(err)
}

func (j *Job) finish() error {
	if j.open == nil {
		return nil
	}
	last, err := len(j.staged)-1, j.open.Close()
	j.open, j.listed[last].SHA256 = nil, hex.EncodeToString(j.sum.Sum(nil))
	return j.staged[last].WrapError(err)
}
