package api

// GetOptions are the arguments of Get.
type GetOptions struct {
	Pipeline Source
	// Update moves pins to where their refs are now: those of the module and plugin blocks in Only, or else all.
	Update bool
	Only   []string
	// Locked makes it an error that the lock would change.
	Locked bool
	// Base is a git revision whose pins are fetched too, so that a run can compare the rules with it.
	Base string
}

// A GetReport says what Get found.
type GetReport struct {
	// Lock is the path of the lock file, and Changed says that it was written.
	Lock    string    `json:"lock"`
	Changed bool      `json:"changed"`
	Sources []Fetched `json:"sources"`
}

// Fetched is one pinned source.
type Fetched struct {
	// Name is that of the first block with this source.
	Name   string `json:"name"`
	Source string `json:"source"`
	Commit string `json:"commit"`
	SHA256 string `json:"sha256"`
	// Was is the commit that the lock had before, if it had one.
	Was string `json:"was,omitempty"`
}
