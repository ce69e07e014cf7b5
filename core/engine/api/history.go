package api

import (
	"time"

	"github.com/evpipe/evpipe/core/model"
)

// GraphOptions are the arguments of Graph.
type GraphOptions struct {
	// Run is a run's id, perhaps with @ and the start of its bundle's digest, or a
	// bundle for all its runs. By default it is each system's latest run of each suite.
	Run string
	// Record, if set, is a bundle or a decision record to draw alone.
	Record string
	// Pipeline is the project, beside which the store lies. Its outside plugins are
	// started only if its Path is set, and else it may be absent.
	Pipeline Source
	// Out, if set, gets the graph's JSON.
	Out string
}

// A Damaged bundle in the store is passed over.
type Damaged struct {
	Bundle  string `json:"bundle"`
	Problem string `json:"problem"`
}

func (d Damaged) String() string {
	return "The stored bundle " + d.Bundle + " is damaged, and was skipped: " + d.Problem + "."
}

// A History is a store's runs, newest first, and the trend of each metric that a rule estimated.
type History struct {
	Runs      []LoggedRun `json:"runs"`
	Trends    []*Trend    `json:"trends"`
	Damaged   []Damaged   `json:"damaged"`
	Baselines []Baseline  `json:"baselines"`
	// Levels has each metric of the runs, whether or not a rule reads it.
	Levels []*Level `json:"levels"`
	// Drift sets the newest run against the anchor, with what is worse first. Notes say what was not compared.
	Drift []Drift  `json:"drift"`
	Notes []string `json:"notes"`
}

// A Baseline is a bundle that has a name.
type Baseline struct {
	Name         string `json:"name"`
	File         string `json:"file"`
	BundleDigest string `json:"bundle_digest"`
}

// A LoggedRun is one run of a stored bundle.
type LoggedRun struct {
	Time         time.Time `json:"time"`
	Bundle       string    `json:"bundle"`
	BundleDigest string    `json:"bundle_digest"`
	// Verdict is the whole bundle's, on the day that it was made.
	Verdict  model.Verdict   `json:"verdict"`
	ID       string          `json:"id"`
	System   model.Versioned `json:"system"`
	Suite    model.Versioned `json:"suite"`
	Complete bool            `json:"complete"`
	// Commit is the one that a gate recorded, or else the one that was checked out.
	Commit string `json:"commit,omitempty"`
	// Names are the baselines that the bundle is now.
	Names []string `json:"names,omitempty"`
	// Reference says that the run is only there to measure others against, as a baseline is.
	Reference bool `json:"reference,omitempty"`
}

// A Series says which estimates can be set beside one another.
type Series struct {
	Importer  string `json:"importer"`
	System    string `json:"system"`
	Suite     string `json:"suite"`
	Metric    string `json:"metric"`
	Statistic string `json:"statistic"`
	Slice     string `json:"slice"`
	// Rule tells apart the second and later rules that estimate the same thing otherwise, as against another baseline.
	Rule string `json:"rule,omitempty"`
}

// A Trend is a series' estimates, oldest first.
type Trend struct {
	Series
	Points []Point `json:"points"`
}

// A Point is one bundle's estimate.
type Point struct {
	Time         time.Time `json:"time"`
	BundleDigest string    `json:"bundle_digest"`
	Complete     bool      `json:"complete"`
	*model.Estimate
}

// PromoteOptions are the arguments of Promote.
type PromoteOptions struct {
	// Project is the pipeline's folder; by default the working one.
	Project string
	// Bundle is a file, a baseline's name, or "latest" or the start of a digest in the store. The default is "latest".
	Bundle string
	// Names are those that the baseline gets.
	Names []string
	// Key, if set, is the file of the public key that must have signed.
	Key string
	// Force promotes a run that did not hold. It must still verify.
	Force bool
}

// A Promotion describes the baselines that Promote wrote.
type Promotion struct {
	Bundle       string        `json:"bundle"`
	BundleDigest string        `json:"bundle_digest"`
	Verdict      model.Verdict `json:"verdict"`
	Names        []Promoted    `json:"names"`
}

// A Promoted is one name of a promotion.
type Promoted struct {
	Name string `json:"name"`
	File string `json:"file"`
	// Replaced is the digest of the bundle that had the name before, if any.
	Replaced string `json:"replaced,omitempty"`
}

// PruneOptions are the arguments of Prune.
type PruneOptions struct {
	// Project is the pipeline's folder; by default the working one.
	Project string
	// The newest Keep bundles stay, and so do those of the last Days. Nil stands for the command's default.
	Keep, Days *int
	// DryRun removes nothing.
	DryRun bool
}

// Pruned describes what Prune removed, or would remove.
type Pruned struct {
	DryRun  bool           `json:"dry_run"`
	Removed []PrunedBundle `json:"removed"`
	Bytes   int64          `json:"bytes"`
	// Spared are old enough to go, and needed. Kept counts all that stay.
	Spared []PrunedBundle `json:"spared"`
	Kept   int            `json:"kept"`
}

// A PrunedBundle is an old bundle, with the reason if it stays.
type PrunedBundle struct {
	Bundle string    `json:"bundle"`
	Time   time.Time `json:"time"`
	Bytes  int64     `json:"bytes"`
	Why    string    `json:"why,omitempty"`
}

// SiteOptions are the arguments of Site.
type SiteOptions struct {
	// Project is the pipeline's folder; by default the working one.
	Project string
	// Out is the folder to write.
	Out string
	// Key, if set, is the file of the public key that must have signed each bundle.
	Key string
}

// A Site describes the pages that Site wrote.
type Site struct {
	// Index is the path of the first page.
	Index string `json:"index"`
	// Verified counts the bundles whose figures are shown, and Rendered those of their pages that were written afresh.
	Verified    int       `json:"verified"`
	Rendered    int       `json:"rendered"`
	NotVerified []Damaged `json:"not_verified"`
	// Notes say what publishing the site reveals, and what it lacks.
	Notes []string `json:"notes"`
}
