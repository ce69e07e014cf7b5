package engine

import (
	"context"

	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/labelling"
)

// LabelOptions are the arguments of Label.
type LabelOptions = api.LabelOptions

// A LabelSheet describes the sheet that Label wrote.
type LabelSheet = api.LabelSheet

// LabelsNeeded is the count of labels that a floor is likely to need.
type LabelsNeeded = api.LabelsNeeded

// Label draws answers of a run into a sheet for people to label, or extends the sheet if it exists.
func (e *Engine) Label(ctx context.Context, options LabelOptions) (*LabelSheet, error) {
	return labelling.Label(ctx, e.config(), options)
}
