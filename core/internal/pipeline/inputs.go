package pipeline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/wire"
	"github.com/evpipe/evpipe/core/model"
)

// This file checks the importers that take other importers as their input.

const input = "input"

func (b *Block) writes(setting string) bool {
	return b.syntax.Body.(*hclsyntax.Body).Attributes[setting] != nil
}

// TakesInput reports whether the block is an importer that refers to other importers. Without a Spec it goes by
// the usual name of that setting.
func (b *Block) TakesInput() bool {
	if b.Kind != host.Importer || b.Spec == nil {
		return b.Kind == host.Importer && b.writes(input)
	}
	return slices.ContainsFunc(b.Spec.Settings, func(s *host.Setting) bool {
		return s.Role == wire.Setting_ROLE_IMPORTERS && b.writes(s.Name)
	})
}

// addInputs makes a block a derived one. Verification derives it again, so it may read only what the bundle holds.
func (plan *Plan) addInputs(b *Block, block *model.ImporterBlock, reads model.CheckerBlock) hcl.Diagnostics {
	block.Input, block.Files = reads.Also, reads.Files
	for _, s := range b.Spec.Settings {
		if s.Role == wire.Setting_ROLE_SOURCES && b.sources[s.Name] != nil {
			return b.Fault(s.Name, "Invalid setting", "An importer with an input may read only what the bundle holds. "+
				"Import these files in a block of their own, and add that to the input.")
		}
	}
	for _, name := range []string{shards, IgnoreFiles, System, Suite, "evaluators"} {
		isOwn := slices.ContainsFunc(b.Spec.Settings, func(s *host.Setting) bool { return s.Name == name })
		isTie := name == System && block.Ties.System != "" || name == Suite && block.Ties.Suite != ""
		if b.writes(name) && !isOwn || isTie {
			return b.Fault(name, "Invalid setting", fmt.Sprintf("A derived run takes this from its input. Set %q on importer.%s.", name, block.Input[0]))
		}
	}
	code, outside := b.code, plan.Plugins[b.Type]
	if outside != nil {
		if code = slices.Concat(outside.code, code); len(code) == 0 {
			return outside.Fault("code", "Missing setting", `This plugin derives runs. List its files in "code", so that the policy can pin them.`)
		}
	}
	if len(code) > 0 {
		var err error
		if block.Code, err = plan.pinCode(code); err != nil {
			return b.Fault("", "Invalid setting", fmt.Sprintf("The importer's code cannot be pinned: %s.", err))
		}
	}
	return nil
}

// checkInputs refuses an importer that is, however indirectly, its own input.
func (plan *Plan) checkInputs() hcl.Diagnostics {
	_, stuck := plan.Policy.DerivingSteps()
	for _, block := range stuck {
		if behind := plan.Policy.WithInputs(block.Input...); slices.Contains(behind, block.Address()) {
			cycle := slices.DeleteFunc(behind, func(other string) bool {
				return other == block.Address() || !slices.Contains(plan.Policy.WithInputs(other), block.Address())
			})
			detail := "This importer would be its own input"
			if len(cycle) > 0 {
				detail += ", by way of importer." + strings.Join(cycle, " and importer.")
			}
			return plan.Block(host.Importer, block.Address()).Fault(input, "Cycle in inputs", detail+". Start the chain at an importer that reads files.")
		}
	}
	if len(stuck) > 0 {
		return plan.Block(host.Importer, stuck[0].Address()).Fault(input, "Chain is too long",
			fmt.Sprintf("This importer is more than the limit of %d steps from one that reads files. Join some of the steps.", model.MaxDerivingSteps))
	}
	return nil
}
