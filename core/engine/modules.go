package engine

import (
	"context"

	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/ready"
	"github.com/evpipe/evpipe/core/internal/session"
)

// GetOptions are the arguments of Get.
type GetOptions = api.GetOptions

// A GetReport says what Get found.
type GetReport = api.GetReport

// Fetched is one pinned source.
type Fetched = api.Fetched

// Get fetches a pipeline's modules and plugins from git, and pins them in its lock file. No other call fetches.
func (e *Engine) Get(ctx context.Context, options GetOptions) (*GetReport, error) {
	return pipeline.Get(ctx, session.PipelineFile(options.Pipeline), options)
}

// ReadyModule returns the text of a module inside evpipe, by its source, such as evpipe/agent/v1.
func ReadyModule(source string) ([]byte, error) { return ready.Text(source) }
