package pipeline

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/model"
)

// CommandImporter runs the project's program. evpipe repeats it in rounds, and has other importers read its files.
const CommandImporter = "command"

// A Command has the settings of a command importer that evpipe itself acts on.
type Command struct {
	MaxRounds int      `json:"max_rounds"`
	Path      []string `json:"path"`
	Scenarios []string `json:"scenarios"`
	Format    string   `json:"format"`
	System    string   `json:"system"`
	Suite     string   `json:"suite"`
	Ignored   []string `json:"-"`
}

// CommandOf returns the zero Command for any other kind of block.
func (p *Pipeline) CommandOf(b *Block) (c Command) {
	if b != nil && b.Kind == host.Importer && b.Type == CommandImporter {
		_ = recode(b.values, &c) // the plugin says what is wrong with a value
		c.Ignored = b.ignored
	}
	return c
}

// OverReruns reports whether a rule takes the runs that it reads as rounds, and so stays valid whenever they stop.
func OverReruns(block model.CheckerBlock) bool {
	return string(canon.Member(block.Settings, "over")) == `"reruns"`
}

// checkRounds refuses a statistical rule whose error rate would not hold if the scores decide when the rounds stop.
func (plan *Plan) checkRounds() (diags hcl.Diagnostics) {
	for _, block := range plan.Policy.Checkers {
		if OverReruns(block) || !slices.Contains([]string{"threshold", "compare", "judge"}, block.Type) {
			continue
		}
		remedy := `Set over = "reruns" here, or give this rule an importer without max_rounds.`
		if block.Type == "judge" {
			remedy = "Give this rule an importer without max_rounds."
		}
		for _, address := range plan.Policy.WithInputs(slices.Concat(block.Input, block.Also)...) {
			if plan.CommandOf(plan.Block(host.Importer, address)).MaxRounds > 1 {
				detail := fmt.Sprintf("importer.%s has max_rounds, so its scores decide how often it runs, which this rule does not allow for. %s", address, remedy)
				diags = append(diags, plan.Block(host.Checker, block.Address()).Fault("", "Rule cannot stop early", detail)...)
				break
			}
		}
	}
	return diags
}
