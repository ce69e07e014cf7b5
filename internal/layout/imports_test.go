package layout

import (
	"slices"
	"strings"
	"testing"
)

// A layer is some folders, and the layers that they may import. A package is in the layer of its nearest folder.
type layer struct{ name, folders, mayImport string }

// docs/architecture.md draws this table.
var layers = []layer{
	{"helpers", "core/x", "helpers"},
	{"support", "core/internal/htmlzip core/internal/intern core/internal/patterns core/internal/scratch core/internal/setting", "helpers support"},
	{"kernel", "core/bundle core/canon core/expr core/keys core/model core/outcome core/stats core/verify", "helpers support kernel"},
	{"checking", "core/check core/compat", "helpers support kernel checking"},
	{"wire", "core/internal/server core/internal/winjob core/internal/wire", "helpers support kernel checking wire"},
	{"libraries", "core/export core/ingest core/internal/scoreview core/program core/recorders core/sdk", "helpers support kernel checking wire libraries"},

	{"plugin-helpers", "plugins/internal plugins/importers/internal", "helpers kernel checking libraries plugin-helpers"},
	{"plugins", "plugins/checkers plugins/exporters plugins/importers", "helpers kernel checking libraries plugin-helpers"},
	{"examples", "examples", "helpers kernel checking libraries"},

	{"options", "core/engine/api", "helpers kernel checking"},
	{"features", "core/internal", "helpers support kernel checking wire libraries options features"},
	{"engine", "core/engine core/sdk/sdktest", "helpers kernel checking wire libraries options features engine support"},

	{"programs", "cmd", "helpers kernel checking libraries plugins engine programs"},
	{"tools", "bench internal release", "helpers kernel checking libraries engine programs tools"},
}

// These layers reach none of the packages in heavy, even through another module, so that evpipe-verify stays small.
var (
	light = []string{"helpers", "support", "kernel", "checking"}
	heavy = []string{"google.golang.org/grpc", "os/exec", "html/template"}
)

func layerOf(path string) (found layer) {
	nearest := ""
	for _, l := range layers {
		for folder := range strings.FieldsSeq(l.folders) {
			if within(path, folder) && len(folder) > len(nearest) {
				found, nearest = l, folder
			}
		}
	}
	return found
}

func TestImportRules(t *testing.T) {
	t.Parallel()
	for _, p := range ourPackages(t) {
		path := strings.TrimPrefix(p.ImportPath, module)
		from := layerOf(path)
		if from.name == "" {
			t.Errorf("%s is in no layer; move it, or add it to the table here and to docs/architecture.md", path)
			continue
		}
		for _, imported := range p.Imports {
			imported, ours := strings.CutPrefix(imported, module)
			isOwnPart := from.name == "plugins" && within(imported, path)
			if to := layerOf(imported); ours && !isOwnPart && !slices.Contains(strings.Fields(from.mayImport), to.name) {
				t.Errorf("%s (%s) imports %s (%s), and may import only: %s", path, from.name, imported, to.name, from.mayImport)
			}
		}
		for _, unwanted := range heavy {
			if slices.Contains(light, from.name) && slices.Contains(p.Deps, unwanted) {
				t.Errorf("%s (%s) reaches %s", path, from.name, unwanted)
			}
		}
	}
}
