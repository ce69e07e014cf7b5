// Package site is `evpipe site`: static pages across a project's stored runs and named baselines.
package site

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/export/page"
	"github.com/evpipe/evpipe/core/internal/history"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/internal/verifying"
	"github.com/evpipe/evpipe/core/keys"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/outcome"
)

const reveals = "Whoever can read this site can read every bundle in it: each run's page carries its bundle, with the rules, " +
	"the ids and scores of all cases, and any inputs, answers and traces that were kept. It also shows commits and the times of runs. " +
	"Check who can see it before you publish it."

// A builder is one update of a site.
type builder struct {
	*session.Session
	options api.SiteOptions
	archive *history.Archive
	out     *folder
	signer  string // the fingerprint of the key that is demanded, if any

	mu       sync.Mutex
	pages    map[string]string // the path of each page in the site, by its file's key
	claimed  map[string]bool   // the keys of files whose pages are being written
	rendered int
}

// Write is engine.Site.
func Write(ctx context.Context, config *session.Config, options api.SiteOptions) (_ *api.Site, err error) {
	b := &builder{options: options, pages: map[string]string{}, claimed: map[string]bool{}}
	if options.Key != "" {
		key, err := keys.ReadPublic(options.Key)
		if err != nil {
			return nil, err
		}
		b.signer = keys.Fingerprint(key)
	}
	if b.archive, err = history.OpenArchive(ctx, config, options.Project); err != nil {
		return nil, err
	} else if len(b.archive.Files) == 0 {
		return nil, errors.New("no run is stored here, and no baseline is named; `evpipe run` stores one")
	}
	// A session with no project, so that no bundle can start a program.
	if b.Session, err = config.OpenProject(ctx, nil); err != nil {
		return nil, err
	}
	defer b.Close()
	if b.out, err = openFolder(b.Session, options.Out); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, b.out.close(err == nil)) }()
	if err := b.archive.Each(ctx, b.addBundle); err != nil {
		return nil, err
	}
	h, events := b.archive.History(), b.archive.Events()
	if err := b.writeCases(events); err != nil {
		return nil, err
	}
	if err := b.writePages(h, events); err != nil {
		return nil, err
	}
	verified := map[string]bool{}
	for _, e := range events {
		if e.Summary != nil {
			verified[e.Digest] = true
		}
	}
	return &api.Site{
		Index: filepath.Join(options.Out, indexPage), Verified: len(verified), Rendered: b.rendered, NotVerified: h.Damaged,
		Notes: append(h.Notes, reveals),
	}, nil
}

// addBundle verifies a file and writes its page, unless this build has done both for these very bytes.
func (b *builder) addBundle(f *history.File) error {
	demands := "key " + b.signer
	if f.HasWaivers {
		demands += " on " + model.Day(time.Now()) // a page says which waivers have expired
	}
	// The same bundle may be here signed and unsigned, and a page's address must outlast a new build.
	name, recipe := "runs/"+shortID(f.Digest)+"-"+f.Sum[:8]+".html", f.Key+" "+demands
	if f.Verified != demands || !b.out.keep(name, recipe) {
		bundle, result, err := verifying.Open(b.Session, api.VerifyOptions{Bundle: f.Path, Key: b.options.Key})
		switch {
		case b.Ctx.Err() != nil:
			return b.Ctx.Err()
		case err != nil:
			f.Refuse(err.Error())
			return nil
		case bundle == nil && result.Verification == outcome.Incomplete:
			f.Refuse(strings.Join(result.Problems, "; ") + "; `evpipe site --key NAME.pub` takes a signer's word for what it cannot replay")
			return nil
		case bundle == nil:
			f.Refuse(strings.Join(result.Problems, "; "))
			return nil
		}
		defer bundle.Close()
		if bundle.Digest() != f.Digest {
			return fmt.Errorf("%s changed while it was being read; try again", f.Path)
		}
		f.Verified = demands
		b.archive.Remember(f)
		if bundle.Zip().Size() > page.MaxBundleSize || !b.claim(f) {
			return nil
		}
		if err := b.out.write(name, recipe, func(out io.Writer) error { return page.Render(out, bundle, result.Pins) }); err != nil {
			return err
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pages[f.Key] = name
	return nil
}

// claim reports whether the caller is the first to write a file's page. A baseline is a copy of a stored bundle.
func (b *builder) claim(f *history.File) (first bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if first = !b.claimed[f.Key]; first {
		b.claimed[f.Key] = true
		b.rendered++
	}
	return first
}

func (b *builder) writeText(name string, text []byte) error {
	return b.out.write(name, "", func(out io.Writer) error {
		_, err := io.Copy(out, bytes.NewReader(text))
		return err
	})
}

// shortID returns the start of a bundle's digest, as the store names it.
func shortID(digest string) string { return strings.TrimPrefix(digest, "sha256:")[:16] }
