package pipeline

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/keys"
	"github.com/evpipe/evpipe/core/model"
)

// SignoffFolder returns the absolute path of the folder that holds the project's sign-offs.
func (p *Pipeline) SignoffFolder() string { return filepath.Join(p.Dir, "signoffs") }

// addAssurance adds the blocks that have no plugin.
func (plan *Plan) addAssurance() (diags hcl.Diagnostics) {
	add := map[string]func(*Block) hcl.Diagnostics{
		System: plan.checkVersion, Suite: plan.checkVersion, Evaluator: plan.checkVersion,
		hazard: plan.addHazard, claim: plan.addClaim, waiver: plan.addWaiver, approval: plan.addApproval,
		approver: func(b *Block) hcl.Diagnostics { return plan.addHolder(b, &plan.Policy.Approvers) },
		runner:   func(b *Block) hcl.Diagnostics { return plan.addHolder(b, &plan.Policy.Runners) },
	}
	for _, b := range plan.declared {
		diags = append(diags, add[b.Kind](b)...)
		plan.locate(b.Address(), b)
	}
	for _, name := range []string{claim, approval} {
		if plugin := plan.Plugins[name]; plugin != nil {
			diags = append(diags, plugin.Fault("", "Plugin name is taken", "Decisions of evpipe's own have this name. Give your plugin another.")...)
		}
	}
	return append(diags, plan.checkClaims()...)
}

func (plan *Plan) checkVersion(b *Block) hcl.Diagnostics {
	if plan.policyOnly {
		return nil
	}
	v, diags := plan.decodeVersion(b)
	plan.inputs = append(plan.inputs, v.Files...)
	if !diags.HasErrors() && !plan.root.refersTo(b.Kind, b.Name) {
		setting := b.Kind + " = " + b.Kind + "." + b.Name
		if b.Kind == Evaluator {
			setting = "evaluators = [evaluator." + b.Name + "]"
		}
		return b.Fault("", "Unused "+b.Kind, fmt.Sprintf("No run has this version, so none would go stale with it. Give an importer `%s`, or remove the block.", setting))
	}
	return diags
}

func (plan *Plan) addHazard(b *Block) hcl.Diagnostics {
	var v struct {
		model.Hazard
		By references `json:"measured_by"`
	}
	diags := plan.decodeDeclared(b, &v)
	if v.Severity != "" && !slices.Contains(model.Severities, v.Severity) {
		return b.Fault("severity", "Invalid setting", fmt.Sprintf(`"severity" is one of %s.`, model.List(model.Severities)))
	}
	v.MeasuredBy = v.By[host.Checker]
	plan.Policy.Hazards = append(plan.Policy.Hazards, v.Hazard)
	return diags
}

func (plan *Plan) addClaim(b *Block) hcl.Diagnostics {
	var v struct {
		model.Claim
		By references `json:"supported_by"`
	}
	diags := plan.decodeDeclared(b, &v)
	v.Checkers, v.Importers, v.Hazards, v.Claims = v.By[host.Checker], v.By[host.Importer], v.By[hazard], v.By[claim]
	if v.Properties != nil && (len(v.Properties) == 0 || len(v.Importers) == 0) {
		return b.Fault("properties", "Invalid setting", `"properties" lists one or more formal results of an importer, which must be in "supported_by".`)
	}
	plan.Policy.Claims = append(plan.Policy.Claims, v.Claim)
	return diags
}

// checkClaims refuses a claim that rests, however indirectly, on itself.
func (plan *Plan) checkClaims() hcl.Diagnostics {
	supports := map[string][]string{}
	for _, c := range plan.Policy.Claims {
		supports[c.Name] = c.Claims
	}
	var path []string
	onPath := map[string]bool{}
	var circles func(name string) bool
	circles = func(name string) bool {
		if path = append(path, name); onPath[name] {
			return true
		}
		if onPath[name] = true; slices.ContainsFunc(supports[name], circles) {
			return true
		}
		path, onPath[name], supports[name] = path[:len(path)-1], false, nil
		return false
	}
	for _, b := range plan.declared {
		if b.Kind == claim && circles(b.Name) {
			return b.Fault("supported_by", "Cycle in claims", "A claim cannot rest on itself: "+strings.Join(path, " rests on ")+".")
		}
	}
	return nil
}

func (plan *Plan) addWaiver(b *Block) hcl.Diagnostics {
	var v struct {
		model.Waiver
		Of       references `json:"of"`
		Breaches *float64   `json:"max_breaches"`
	}
	diags := plan.decodeDeclared(b, &v)
	if v.Breaches != nil {
		v.MaxBreaches = int(*v.Breaches)
	}
	v.Blocks = v.Of[host.Checker]
	for _, address := range v.Of[host.Importer] {
		v.Blocks = append(v.Blocks, host.Importer+"."+address)
	}
	switch {
	case diags.HasErrors():
		return diags
	case len(v.Blocks) == 0:
		return b.Fault("of", "Invalid setting", `"of" must refer to at least one block.`)
	case v.Only != nil && len(v.Only) == 0:
		return b.Fault("only", "Invalid setting", `"only" lists the ids of one or more decisions. Leave it out to waive all of the blocks' decisions.`)
	case strings.TrimSpace(v.Reason) == "":
		return b.Fault("reason", "Invalid setting", "A waiver needs a reason, which every report shows.")
	case !model.IsDay(v.Expires):
		return b.Fault("expires", "Invalid setting", `"expires" is the waiver's last day, in quotes, such as "2030-06-30".`)
	case v.Breaches != nil && (v.MaxBreaches < 1 || float64(v.MaxBreaches) != *v.Breaches):
		return b.Fault("max_breaches", "Invalid setting", `"max_breaches" must be a whole number, 1 or more.`)
	case v.AtLeast != nil && v.AtMost != nil && *v.AtLeast > *v.AtMost:
		return b.Fault("at_most", "Invalid setting", `"at_most" is below "at_least", so the waiver could lift nothing.`)
	case v.Bounds != (model.Bounds{}) && len(v.Of[host.Importer]) > 0:
		return b.Fault("of", "Invalid setting", "A bound is held against a checker's figures, and an importer has none. Add a rule on its failures, and waive that.")
	}
	plan.Policy.Waivers = append(plan.Policy.Waivers, v.Waiver)
	return nil
}

func (plan *Plan) addApproval(b *Block) hcl.Diagnostics {
	var v struct {
		model.Approval
		Of  references `json:"of"`
		Who references `json:"by"`
	}
	diags := plan.decodeDeclared(b, &v)
	v.Checkers, v.By = v.Of[host.Checker], v.Who[approver]
	switch {
	case diags.HasErrors():
		return diags
	case len(v.Checkers) == 0 && !v.Policy:
		return b.Fault("of", "Missing setting", `Say what needs this approval: checker blocks in "of", or policy = true.`)
	case v.Needed < 1 || v.Needed > len(v.By):
		return b.Fault("needed", "Invalid setting", fmt.Sprintf(`"needed" is 1 or more, and at most the %s in "by".`, model.Count(len(v.By), "approver")))
	}
	plan.Policy.Approvals, plan.inputs = append(plan.Policy.Approvals, v.Approval), append(plan.inputs, plan.SignoffFolder())
	return nil
}

// addHolder puts a key's fingerprint in the policy, so that the policy changes with the key.
func (plan *Plan) addHolder(b *Block, holders *[]model.KeyHolder) hcl.Diagnostics {
	var holder model.KeyHolder
	if diags := plan.decodeDeclared(b, &holder); diags.HasErrors() {
		return diags
	}
	if keys.HoldsPrivate(holder.Key) {
		return b.Fault("key", "Invalid setting", `"key" is a private key. Give its .pub file, and replace the pair if others can read this pipeline.`)
	}
	key, err := keys.ParsePublic([]byte(holder.Key))
	if err != nil && !strings.HasPrefix(holder.Key, "ssh-") && !strings.HasPrefix(holder.Key, "-----") {
		plan.inputs, plan.pinned = append(plan.inputs, holder.Key), append(plan.pinned, holder.Key)
		key, err = keys.ReadPublic(absolute(plan.Dir, holder.Key))
	}
	if err != nil {
		return b.Fault("key", "Invalid setting", fmt.Sprintf(`"key" is an Ed25519 public key, or the file of one: %s.`, err))
	}
	holder.Key = keys.Fingerprint(key)
	if other := model.HolderOf(*holders, holder.Key); other != "" {
		return b.Fault("key", "Duplicate key", fmt.Sprintf("%s.%s has the same key, and one key counts once. Give each its own.", b.Kind, other))
	}
	*holders = append(*holders, holder)
	return nil
}
