package page

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/model"
)

// A module is one that the pipeline took rules from.
type module struct {
	Name, Anchor string
	model.Origin
}

// modulesOf returns the modules in order of name, so that each comes before those inside it.
func modulesOf(origins map[string]model.Origin) (all []*module) {
	for _, key := range slices.Sorted(maps.Keys(origins)) {
		if name, is := strings.CutPrefix(key, "module."); is {
			all = append(all, &module{name, "module-" + strconv.Itoa(len(all)+1), origins[key]})
		}
	}
	return all
}

// moduleOf returns the innermost module that has the block of some name, or nil.
func moduleOf(modules []*module, block string) *module {
	for _, m := range slices.Backward(modules) {
		if rest, is := strings.CutPrefix(block, m.Name); is && (strings.HasPrefix(rest, ".") || strings.HasPrefix(rest, "[")) {
			return m
		}
	}
	return nil
}

// groupRules returns the pipeline's own rules, and then those of each module. described goes with checkers.
func groupRules(checkers []model.CheckerBlock, described []policyBlock, modules []*module) []policyGroup {
	byModule := map[*module][]policyBlock{}
	for i, block := range checkers {
		m := moduleOf(modules, block.Name)
		byModule[m] = append(byModule[m], described[i])
	}
	groups := []policyGroup{{Title: "Rules", Blocks: byModule[nil]}}
	for _, m := range modules {
		groups = append(groups, policyGroup{Title: "Rules of the module", Module: m, Blocks: byModule[m]})
	}
	return groups
}
