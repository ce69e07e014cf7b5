package cases

import "github.com/evpipe/evpipe/core/model"

// The metrics that a table of preferences gives.
const (
	// WinRate is 1 for a win, a half for a tie and 0 for a loss.
	WinRate = "win_rate"
	// PositionBias is 1 for a vote for the answer that was shown first, 0 for a tie and -1 for the second.
	PositionBias = "position_bias"
)

var preferredTo = model.Define("preference.against", `win_rate is against "{opponent}", with a tie as half a win`, "opponent")

// DeclareOpponent is how an importer says against which system a run's win rate is.
func DeclareOpponent(run interface{ AddNote(model.Note) }, opponent string) {
	run.AddNote(preferredTo.With(opponent))
}

// OpponentOf returns the system that a run's win rate is against, or "".
func OpponentOf(run *model.Run) string {
	for _, note := range run.Notes {
		if note.Code == preferredTo.Code {
			return note.Args["opponent"]
		}
	}
	return ""
}

// SuiteAgainst names the part of a suite that has one opponent.
func SuiteAgainst(suite, opponent string) string {
	if suite == "" {
		return "against " + opponent
	}
	return suite + " against " + opponent
}
