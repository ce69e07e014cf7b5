package model

// MaxBreaches is the most that one decision lists in Breaches. A list of that length may lack some.
const MaxBreaches = 250_000

// A Breach cites a trace or a case that breaks a rule, as a [Finding] does, but with no words.
type Breach struct {
	Case  string `json:"case,omitempty"`
	Trace string `json:"trace,omitempty"`
	// Event and Partner are positions in the trace, from 0.
	Event   *int `json:"event,omitempty"`
	Partner *int `json:"partner,omitempty"`
}

// Breach returns what the finding cites.
func (f Finding) Breach() Breach {
	b := Breach{Case: f.Case, Trace: f.Trace, Event: f.Event}
	if f.Partner != nil {
		b.Partner = &f.Partner.Event
	}
	return b
}

// Breaches has the first breach in each trace or case.
type Breaches []Breach

// Add takes breaches in the run's order, and keeps each that is in another trace or case than the one before.
func (all *Breaches) Add(more ...Breach) {
	for _, b := range more {
		n := len(*all)
		if n == 0 || n < MaxBreaches && ((*all)[n-1].Trace != b.Trace || (*all)[n-1].Case != b.Case) {
			*all = append(*all, b)
		}
	}
}
