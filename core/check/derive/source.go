package derive

import (
	"context"

	"github.com/evpipe/evpipe/core/model"
)

// A source is one way to give scores: a contract, an expression, a script. The same run and settings must give the
// same scores, since verification compares them.
type source interface {
	// setting names the setting that asks for this source, for messages.
	setting() string
	// validate checks the source's settings, and reads no file.
	validate() error
	// score gives the job its scores, either by trace or by attempt. An error breaks the block.
	score(ctx context.Context, j *job) error
}

// A score is one metric's value on a trace or an attempt.
type score struct {
	// metric is "" for the block's own.
	metric string
	value  float64
	// why is the reason for a value that is model.Missing.
	why model.Note
}

func missing(why model.Note) score { return score{value: model.Missing(), why: why} }
