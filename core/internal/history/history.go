// Package history is `evpipe log`, `graph`, `promote` and `prune`, which work on a project's stored bundles.
package history

import (
	"context"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/export/graph"
	"github.com/evpipe/evpipe/core/internal/store"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/fileio"
	"github.com/evpipe/evpipe/core/x/ordered"
)

// A stored bundle is read without its scores and events, and is not replayed.
type stored struct {
	*graph.Record
	policy *model.Policy
	path   string
}

func readStored(path string) (stored, error) {
	b, err := bundle.Open(path)
	if err != nil {
		return stored{}, err
	}
	defer b.Close()
	return stored{Record: graph.Summarise(b), policy: b.Policy, path: fileio.ShortPath(path)}, nil
}

// eachStored visits a store's bundles, newest first, once for each time that one was stored.
func eachStored(ctx context.Context, from store.Store, visit func(stored)) (damaged []api.Damaged, err error) {
	type read struct {
		stored
		err error
	}
	entries, err := from.Entries()
	if err != nil {
		return nil, err
	}
	slices.Reverse(entries)
	damaged = []api.Damaged{}
	const manyDecisions = 5000
	alone := true // the next bundle may be large, and several of those would not fit in memory
	queue := ordered.NewQueue(func(r read) error {
		if r.err == nil {
			alone = len(r.Decisions) > manyDecisions
			visit(r.stored)
		} else if d := (api.Damaged{Bundle: r.path, Problem: r.err.Error()}); !slices.Contains(damaged, d) {
			damaged = append(damaged, d)
		}
		return nil
	})
	for _, entry := range entries {
		start := queue.Go
		if alone {
			start = queue.Finish
		}
		err := start(func() (read, error) {
			s, err := readStored(from.Path(entry))
			if err == nil {
				err = checkStoredName(entry.File, s.BundleDigest)
			}
			if err != nil {
				s.path = fileio.ShortPath(from.Path(entry))
			}
			return read{s, err}, ctx.Err()
		})
		if err != nil {
			break
		}
	}
	err = queue.Wait()
	return damaged, err
}
