package model

import (
	"encoding/json"
	"maps"
	"slices"
)

// A Policy is all in a pipeline that decides, with variables resolved. Blocks
// are in order of address, so that moving one changes no digest.
type Policy struct {
	Importers []ImporterBlock `json:"importers"`
	Checkers  []CheckerBlock  `json:"checkers"`
	Assurance
	Gate *Gate `json:"gate,omitempty"`
	// Recorders pins the project's copies of the recorders.
	Recorders []Source `json:"recorders,omitempty"`
}

// A Block is one use of a plugin.
type Block struct {
	Type string `json:"type"`
	Name string `json:"name"`
	// Key tells apart the instances of a block that has for_each.
	Key *string `json:"key,omitempty"`
	// Settings is the object of the plugin's own settings, defaults included.
	Settings json.RawMessage `json:"settings"`
}

// Address returns TYPE.NAME, or TYPE.NAME[KEY].
func (b Block) Address() string {
	if b.Key != nil {
		return b.Type + "." + b.Name + "[" + *b.Key + "]"
	}
	return b.Type + "." + b.Name
}

// An ImporterBlock has an importer's settings, but for paths, commands and environment.
type ImporterBlock struct {
	Block
	// ExpectCases is how many cases each run must have; 0 demands nothing.
	ExpectCases int  `json:"expect_cases,omitempty"`
	Ties        Ties `json:"ties,omitzero"`
	// Input lists the importers that a derived block's runs are made from. Files and Code are as a checker's.
	Input []string `json:"input,omitempty" format:"2"`
	Files []Source `json:"files,omitempty" format:"2"`
	Code  []Source `json:"code,omitempty" format:"2"`
}

// A CheckerBlock is one rule.
type CheckerBlock struct {
	Block
	// Input lists the importers whose runs are decided. System and Suite narrow them.
	Input  []string `json:"input"`
	System string   `json:"system,omitempty"`
	Suite  string   `json:"suite,omitempty"`
	// Also lists the importers that the settings name, such as a baseline.
	Also []string `json:"also,omitempty"`
	// Judges lists the blocks that must pass for this one's scores to be trusted.
	Judges []string `json:"judges,omitempty"`
	// Files are the data files that the checker reads. The bundle has a copy of each.
	Files []Source `json:"files,omitempty"`
	// Code pins the files of a project checker, which only a pipeline can replay.
	Code []Source `json:"code,omitempty"`
	// Advisory keeps the block's decisions out of the verdict.
	Advisory bool `json:"advisory,omitempty" format:"2"`
}

// IsProject reports whether the block runs the project's own code.
func (c *CheckerBlock) IsProject() bool { return len(c.Code) > 0 }

var (
	inputBroke = Define("checker.input_broke", "its input {importer} could not be read", "importer")
	noRun      = Define("checker.no_run", "no run of its input has this system and suite; the systems are {systems} and the suites {suites}", "systems", "suites")
)

func (c *CheckerBlock) decides(run *Run) bool {
	return slices.Contains(c.Input, run.Importer) && (c.System == "" || c.System == run.System.Name) && (c.Suite == "" || c.Suite == run.Suite.Name)
}

// Targets returns the runs that the block must decide, or why it can decide none.
func (c *CheckerBlock) Targets(runs []*Run) ([]*Run, *Note) {
	var targets []*Run
	for _, run := range runs {
		if run.Error != nil && (slices.Contains(c.Input, run.Importer) || slices.Contains(c.Also, run.Importer)) {
			return nil, new(inputBroke.With(run.Importer))
		}
		if c.decides(run) {
			targets = append(targets, run)
		}
	}
	if len(targets) == 0 {
		systems, suites := map[string]bool{}, map[string]bool{}
		for _, run := range runs {
			if slices.Contains(c.Input, run.Importer) {
				systems[run.System.Name], suites[run.Suite.Name] = true, true
			}
		}
		return nil, new(noRun.With(List(slices.Sorted(maps.Keys(systems))), List(slices.Sorted(maps.Keys(suites)))))
	}
	return targets, nil
}

// A Context is what a bundle records outside its evidence and its policy.
type Context struct {
	// Date is the Day on which it was judged, if the policy has a waiver.
	Date string `json:"date,omitempty"`
	// Ranges locates blocks in the pipeline file, by "KIND.ADDRESS", or "KIND.NAME" for a hazard, a claim and their like.
	Ranges map[string]Range `json:"ranges,omitempty"`
	// Origins says where modules and fetched plugins came from, by "module.NAME" or "plugin.NAME". The name of a block
	// in a module is NAME, a dot and its own.
	Origins map[string]Origin `json:"origins,omitempty" format:"2"`
	Provenance
}

// An Origin is the source of a module or a plugin. One from git has the commit, and the digest of the fetched folder.
type Origin struct {
	Source string `json:"source"`
	Commit string `json:"commit,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
}

// A Range is some lines of a file.
type Range struct {
	File  string `json:"file"`
	Start int    `json:"start"`
	End   int    `json:"end"`
}
