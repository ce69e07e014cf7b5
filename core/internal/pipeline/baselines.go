package pipeline

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"github.com/hashicorp/hcl/v2"

	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/store"
)

// addBaseline points a bundle importer that has a name at that baseline's file. The file counts among the rules, since
// whoever swaps it chooses what the candidate is measured against. Until it exists, the importer is given no file.
func (plan *Plan) addBaseline(b *Block, attributes hcl.Attributes) hcl.Diagnostics {
	if b.Kind != host.Importer || b.Type != "bundle" || plan.Plugins[b.Type] != nil {
		return nil
	}
	text, named := b.values["name"].(json.RawMessage)
	var name string
	_ = json.Unmarshal(text, &name) // it is a string, or is not set
	switch {
	case !named && (attributes["path"] == nil || !plan.policyOnly && b.values["path"] == nil):
		return b.Fault("", "Missing setting", `Set "path" to some bundles, or "name" to a baseline that `+"`evpipe promote` names.")
	case !named:
		return nil
	case attributes["path"] != nil:
		return b.Fault("name", "Invalid setting", `Set "name" or "path", not both.`)
	}
	if err := store.CheckName(name); err != nil {
		return b.Fault("name", "Invalid setting", err.Error()+".")
	}
	file := store.BaselineFile(name)
	plan.inputs, plan.pinned = append(plan.inputs, file), append(plan.pinned, file)
	if _, err := os.Lstat(absolute(plan.Dir, file)); !errors.Is(err, fs.ErrNotExist) {
		b.sources["path"] = []string{file}
	}
	return nil
}
