package page

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/export"
	"github.com/evpipe/evpipe/core/model"
)

// A policyGroup is all the blocks of one kind. None is left out, as people approve what they read here.
type policyGroup struct {
	Title  string
	Module *module
	Blocks []policyBlock
}

type policyBlock struct {
	Name string
	// Rules say in words what a checker demanded.
	Rules  limited[model.Note]
	Fields []field
	Files  []dataFile
}

type field struct {
	Name  string
	Lines []string
}

func describePolicy(b *bundle.Bundle, files map[string][]dataFile, modules []*module) []policyGroup {
	p := b.Policy
	rules, seen := map[string][]model.Note{}, map[[2]string]bool{}
	for _, d := range b.Judgment.Decisions {
		if rule := d.Rule.String(); rule != "" && !seen[[2]string{d.Block, rule}] {
			rules[d.Block], seen[[2]string{d.Block, rule}] = append(rules[d.Block], d.Rule), true
		}
	}
	checkers := blocksOf(p.Checkers)
	for i, block := range p.Checkers {
		checkers[i].Rules, checkers[i].Files = limit(rules[block.Address()], mostFindings), files[block.Address()]
	}
	importers := blocksOf(p.Importers)
	for i, block := range p.Importers {
		importers[i].Files = files["importer."+block.Address()]
	}
	groups := append(groupRules(p.Checkers, checkers, modules), []policyGroup{
		{Title: "Hazards", Blocks: blocksOf(p.Hazards)},
		{Title: "Claims", Blocks: blocksOf(p.Claims)},
		{Title: "Waivers", Blocks: blocksOf(p.Waivers)},
		{Title: "Approvals", Blocks: blocksOf(p.Approvals)},
		{Title: "Approvers", Blocks: blocksOf(p.Approvers)},
		{Title: "Runners", Blocks: blocksOf(p.Runners)},
		{Title: "Importers", Blocks: importers},
		{Title: "Modules and fetched plugins", Blocks: originsOf(b.Context.Origins)},
	}...)
	if p.Gate != nil {
		gate := blocksOf([]*model.Gate{p.Gate})
		gate[0].Name = model.GateID
		groups = append(groups, policyGroup{Title: "Gate", Blocks: gate})
	}
	return slices.DeleteFunc(groups, func(g policyGroup) bool { return len(g.Blocks) == 0 })
}

func originsOf(origins map[string]model.Origin) (described []policyBlock) {
	for _, name := range slices.Sorted(maps.Keys(origins)) {
		described = append(described, policyBlock{Name: name, Fields: blocksOf([]model.Origin{origins[name]})[0].Fields})
	}
	return described
}

// blocksOf goes by the stored form, so that a field that a block gains is shown too.
func blocksOf[T any](blocks []T) []policyBlock {
	described := make([]policyBlock, len(blocks))
	for i, block := range blocks {
		text, _ := json.Marshal(block) // it was read from JSON
		fields := membersOf(text)
		_ = json.Unmarshal(fields["name"], &described[i].Name) // a gate has none
		if addressed, ok := any(block).(interface{ Address() string }); ok {
			described[i].Name = addressed.Address()
			delete(fields, "type")
			delete(fields, "key")
		}
		settings := membersOf(fields["settings"])
		// The settings name the files and the other importers again.
		for _, name := range []string{"name", "settings", "files", "also"} {
			delete(fields, name)
		}
		maps.DeleteFunc(settings, func(name string, value json.RawMessage) bool {
			return fields[name] != nil && slices.Equal(readable(fields[name]), readable(value))
		})
		for _, members := range []map[string]json.RawMessage{fields, settings} {
			for _, name := range slices.Sorted(maps.Keys(members)) {
				if value := members[name]; string(value) != "null" {
					described[i].Fields = append(described[i].Fields, field{name, readable(value)})
				}
			}
		}
	}
	return described
}

func membersOf(object json.RawMessage) (members map[string]json.RawMessage) {
	_ = json.Unmarshal(object, &members) // what is no object has none
	return members
}

// readable gives a string bare, as most are expressions, a list an item a
// line, and anything else as JSON without needless escapes.
func readable(text json.RawMessage) (lines []string) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return []string{string(text)}
	}
	items, isList := value.([]any)
	if !isList || len(items) == 0 || slices.ContainsFunc(items, isNumber) {
		items = []any{value}
	}
	for _, item := range items {
		line, _ := item.(string)
		if file, _ := item.(map[string]any); len(file) == 2 && file["path"] != nil && file["sha256"] != nil {
			line = fmt.Sprint(file["path"], " sha256:", file["sha256"])
		} else if line == "" {
			line = export.Compact(item)
		}
		lines = append(lines, line)
	}
	return lines
}

func isNumber(value any) bool {
	_, is := value.(json.Number)
	return is
}
