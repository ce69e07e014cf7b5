package records

import (
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/model"
)

// Settings are those of every checker that judges records. Embed them in the plugin's own.
type Settings struct {
	Inv          string   `json:"inv" doc:"Check the recorded decisions that have this invariant id. Set this or metric."`
	Metric       string   `json:"metric" doc:"Check the scores of this metric, one at a time."`
	Req          string   `json:"req" doc:"With inv: the requirement id that each decision must carry."`
	Required     []string `json:"required" doc:"Fields of data, as dotted paths, that each record must have and the answer must depend on."`
	NotInVerdict []string `json:"not_in_verdict" doc:"Paths in the required fields that the answer need not depend on, such as lines[*].name."`
	SelfTest     bool     `json:"self_test" default:"true" doc:"Change the fields of accepted records, and fail if the answer ignores one. Turning it off is listed as not established."`
	Unrelated    []string `json:"unrelated" doc:"Names or values in the run that evpipe should not take for a misspelling of a name in the rule or of decision_recorded, or for a redacted value."`
}

// Validate checks the settings. A plugin with a Validate of its own must call it.
func (s *Settings) Validate() error {
	switch {
	case (s.Inv == "") == (s.Metric == ""):
		return check.BadSetting("inv", "give either inv, to judge recorded decisions, or metric, to judge scores")
	case s.Req != "" && s.Inv == "":
		return check.BadSetting("req", "goes with inv; scores have no requirement id")
	}
	for _, path := range s.Required {
		if slices.Contains(strings.Split(path, "."), "") || strings.Contains(path, "[") {
			return check.BadSetting("required", `%q is not a field's name, or a path such as "order.total"; name a list as a whole`, path)
		}
	}
	for _, path := range s.NotInVerdict {
		if !slices.ContainsFunc(s.Required, func(field string) bool { return within(path, field) }) {
			return check.BadSetting("not_in_verdict", "%q is not in any required field", path)
		}
	}
	return nil
}

func within(path, field string) bool {
	rest, found := strings.CutPrefix(path, field)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// Withheld returns the paths in data that the run's importer left out.
func (s *Settings) Withheld(run *model.Run) (paths []string) {
	for _, path := range run.Withheld {
		if inside, found := strings.CutPrefix(path, "data."); found && s.Inv != "" {
			paths = append(paths, inside)
		}
	}
	return paths
}

// Subject says in words which records are judged.
func (s *Settings) Subject() string {
	if s.Inv != "" {
		return "decision " + s.Inv
	}
	return "score of " + s.Metric
}
