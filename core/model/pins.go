package model

import "strings"

// Pins say what a verification held a bundle against. With none, a bundle
// shows that it is consistent, but not where it came from.
type Pins struct {
	// Key is the fingerprint of the signer that was demanded.
	Key      string `json:"key,omitempty"`
	Pipeline bool   `json:"pipeline"`
	Sources  bool   `json:"sources"`
	// Vouched lists the checker blocks, and as importer.ADDRESS the derived ones, that were not replayed, but
	// taken on the signer's word.
	Vouched []string `json:"vouched,omitempty"`
	// Unsourced lists the importers that run programs, and so were not imported again.
	Unsourced []string `json:"unsourced,omitempty"`
	// Expired lists the waivers that the bundle used, and that had expired by the day of the verification.
	Expired []string `json:"expired,omitempty"`
}

// String returns the sentence that every output carries.
func (p Pins) String() string {
	var checked []string
	if p.Key != "" {
		checked = append(checked, "signer "+p.Key)
	}
	if p.Pipeline {
		checked = append(checked, "the pipeline's policy")
	}
	if p.Sources && len(p.Unsourced) > 0 {
		checked = append(checked, "the source files (but not of "+List(p.Unsourced)+")")
	} else if p.Sources {
		checked = append(checked, "the source files")
	}
	if len(checked) == 0 {
		return "No pins were checked: this shows consistency, not origin."
	}
	text := "Pins checked: " + strings.Join(checked, ", ") + "."
	if len(p.Vouched) > 0 {
		text += " Not replayed, but taken on the signer's word: " + List(p.Vouched) + "."
	}
	return text
}
