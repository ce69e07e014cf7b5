package model

import (
	"slices"

	"github.com/evpipe/evpipe/core/canon"
)

// NoBaselineYet makes incomplete the empty run that stands for a named baseline until there is one.
var NoBaselineYet = Define("bundle.no_baseline_yet",
	"no baseline is named {name} yet. To make this run the first, type `evpipe promote latest --as {name}` in the pipeline's folder, and commit baselines/", "name")

// AwaitsPromotion reports whether the run stands for a named baseline that does not exist yet.
func (r *Run) AwaitsPromotion() bool {
	return !r.HasEvidence() && slices.ContainsFunc(r.Incomplete, func(why Note) bool { return why.Code == NoBaselineYet.Code })
}

// BaselineName returns the name of the baseline that the block imports, or "".
func (b ImporterBlock) BaselineName() string {
	if name := canon.Member(b.Settings, "name"); b.Type == "bundle" && len(name) > 0 && name[0] == '"' {
		return canon.Unquote(name)
	}
	return ""
}

// OwnImporters returns the importers of the evidence that the policy is about. It leaves out named baselines,
// and those that only serve to measure others against.
func (p *Policy) OwnImporters() (addresses []string) {
	var references, candidates []string
	for _, c := range p.Checkers {
		if len(c.Also) > 0 {
			references, candidates = append(references, c.Also...), append(candidates, c.Input...)
		}
	}
	references, candidates = p.WithInputs(references...), p.WithInputs(candidates...)
	for _, block := range p.Importers {
		if address := block.Address(); block.BaselineName() == "" && (slices.Contains(candidates, address) || !slices.Contains(references, address)) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}
