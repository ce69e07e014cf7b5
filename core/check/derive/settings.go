// Package derive makes scores from a run's traces or scores. It is the logic of the importer "derive", and links no
// gRPC, so that a verifier can derive the scores again in its own process.
package derive

import (
	"strings"

	"github.com/evpipe/evpipe/core/check"
)

// Settings are those of a derive block.
type Settings struct {
	Input  check.Input `json:"input" required:"true" doc:"The importer, or list of importers, whose runs are scored. Each run gives one run."`
	Metric string      `json:"metric" required:"true" doc:"The name of the new metric."`
}

// sources lists the ways to score that the block asks for. A valid block asks for one.
func (s *Settings) sources() (all []source) {
	return all
}

// Validate refuses a block that asks for no way to score, or for several.
func (s *Settings) Validate() error {
	switch all := s.sources(); {
	case strings.TrimSpace(s.Metric) == "":
		return check.BadSetting("metric", "it is empty; name the new metric")
	case len(all) == 0:
		return check.BadSetting("metric", "nothing says how to score it; give value, or a contract such as never or every")
	case len(all) > 1:
		return check.BadSetting(all[1].setting(), "a block scores in one way; move %s to a block of its own", all[0].setting())
	default:
		return all[0].validate()
	}
}
