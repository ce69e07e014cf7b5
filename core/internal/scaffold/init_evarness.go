package scaffold

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/compat/evarness"
	"github.com/evpipe/evpipe/core/internal/adhoc"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// evarnessRecipe checks again the invariants that a proof declares, with the
// graph and definitions that it pins if they lie near it.
func evarnessRecipe(d *draft) error {
	for _, in := range d.inputs {
		if in.Importer != "evarness" {
			continue
		}
		if f := d.checkProof(in, false); f.unknown != nil {
			d.note("no definition of %s was found, so the verdict is PENDING at best until you add its file to the checker's files", model.List(f.unknown))
		}
	}
	return nil
}

// checkProof adds the checker of a proof. With onlyKnown it leaves out the invariants that have no definition.
func (d *draft) checkProof(in *adhoc.Input, onlyKnown bool) *evarnessFiles {
	near := new(evarnessFiles)
	if len(in.Runs) == 1 && len(in.Paths) == 1 {
		near.find(in.Paths[0], in.Runs[0].Run)
		near.addTo(d, in)
	}
	settings := near.rules(d, in)
	if near.unknown != nil && onlyKnown {
		settings = append(settings, "ids = "+quoteList(near.known))
	}
	if in.HasRules = near.known != nil || near.unknown != nil && !onlyKnown; in.HasRules {
		d.check("The invariants that the proof declares, decided again from its events.", "invariants", "declared", settings...)
	}
	return near
}

// rules sorts the invariants that an input declares by whether they are defined, and returns their checker's settings.
func (f *evarnessFiles) rules(d *draft, in *adhoc.Input) []string {
	for _, run := range in.Runs {
		ids, _ := evarness.Declared(run.Run)
		for _, id := range ids {
			if f.library.Defines(id) || evarness.Standard(id) {
				f.known = append(f.known, id)
			} else {
				f.unknown = append(f.unknown, id)
			}
		}
	}
	f.known, f.unknown = distinct(f.known), distinct(f.unknown)
	settings := []string{"input = " + in.Reference()}
	if f.contracts != nil {
		settings = append(settings, "files = "+d.pathList(f.contracts))
	}
	return settings
}

// A Proof is the pipeline that init would write for an Evarness proof, and what that leaves unchecked.
type Proof struct {
	Text []byte
	// Beside names the files near the proof that it pins.
	Beside []string
	// Decided and Undefined are the invariants that it declares, by whether a definition was found.
	Decided, Undefined []string
}

// ForProof composes the pipeline of a proof that has been imported. Its paths start at dir.
func ForProof(in *adhoc.Input, dir string) Proof {
	d := &draft{dir: dir, inputs: []*adhoc.Input{in}}
	near := d.checkProof(in, true)
	proof := Proof{Text: d.text(), Beside: near.contracts, Decided: near.known, Undefined: near.unknown}
	if near.graph != "" {
		proof.Beside = slices.Insert(proof.Beside, 0, near.graph)
	}
	return proof
}

// evarnessGraph returns the graph that a file is, or that a folder holds as graph.json, and its path.
func evarnessGraph(path string) (*evarness.Graph, string) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "graph.json")
	}
	g, err := evarness.ParseGraph(readSmall(path))
	if err != nil || !slices.ContainsFunc(g.Nodes, func(n evarness.Node) bool { return n.Type == "input" }) {
		return nil, ""
	}
	return g, path
}

// addGraph adds the block that runs an Evarness graph against the fixtures beside it, and its checker.
func (d *draft) addGraph(read *adhoc.Loader, g *evarness.Graph, path string, given map[string]string) error {
	folder := filepath.Dir(path)
	fixtures := filepath.Join(folder, "fixtures")
	if given["fixtures"] != "" {
		fixtures = given["fixtures"]
	} else if _, err := os.Stat(fixtures); err != nil {
		return fmt.Errorf("%s is an Evarness graph, and has no folder of fixtures beside it; name its scenarios with --set fixtures=PATH", path)
	}
	in := &adhoc.Input{Importer: "simulation", Settings: map[string]string{}, HasRules: true}
	maps.Copy(in.Settings, given)
	in.Settings["graph"], in.Settings["fixtures"] = adhoc.Quote(path), adhoc.Quote(fixtures)
	if err := read.AddNamed(in, adhoc.NameAfter(g.ID)); err != nil {
		return err
	}
	in.Settings["graph"], in.Settings["fixtures"] = adhoc.Quote(d.relative(path)), adhoc.Quote(d.relative(fixtures))

	var near evarnessFiles
	near.addContracts(filepath.Join(folder, "contracts.yaml"), filepath.Join(folder, "invariants.yaml"))
	if own := filepath.Join(folder, "invariants.yaml"); fileio.IsRegular(own) && !slices.Contains(near.contracts, own) {
		return near.library.Add(own, readSmall(own))
	}
	if settings := near.rules(d, in); len(g.Params.Invariants) > 0 || near.contracts != nil {
		d.check("The graph's invariants, decided on each scenario.", "invariants", "declared", settings...)
	}
	if near.unknown != nil {
		d.note("no definition of %s was found, so a run ends in an error until the checker's files have one", model.List(near.unknown))
	}
	for _, node := range g.Nodes {
		if node.Type == "approval_gate" && given["approvals"] == "" {
			d.note("a scenario that reaches the gate %s waits there, which is PENDING; to decide it, give the importer approvals = { %[1]s = \"approve\" }", adhoc.Quote(node.ID))
		}
	}
	return nil
}

// evarnessFiles are the files that a proof was made from, as far as they were found.
type evarnessFiles struct {
	graph     string
	contracts []string
	library   evarness.Library
	// known and unknown are the declared invariants that have a definition, and those that have none.
	known, unknown []string
}

func (f *evarnessFiles) addContracts(paths ...string) {
	for _, path := range paths {
		if f.library.Add(path, readSmall(path)) == nil {
			f.contracts = append(f.contracts, path)
		}
	}
}

// find looks in the proof's folder, and for the graph also one folder down. A
// file that cannot be read is not the one that was proved.
func (f *evarnessFiles) find(proof string, run *model.Run) {
	folder := proof
	if info, err := os.Stat(proof); err != nil || !info.IsDir() {
		folder = filepath.Dir(proof)
	}
	candidates := []string{filepath.Join(folder, "graph.json")}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if entry.IsDir() {
			candidates = append(candidates, filepath.Join(folder, entry.Name(), "graph.json"))
		}
	}
	if at := slices.IndexFunc(candidates, func(path string) bool {
		g, err := evarness.ParseGraph(readSmall(path))
		return err == nil && run.Graph != nil && g.Pinned().Pin == run.Graph.Pin
	}); at >= 0 {
		f.graph = candidates[at]
	}

	own := filepath.Join(folder, "invariants.yaml")
	if f.graph != "" {
		own = filepath.Join(filepath.Dir(f.graph), "invariants.yaml")
	}
	f.addContracts(filepath.Join(folder, "contracts.yaml"), own)
	// The digest can be checked only when the files have every definition.
	ids, pin := evarness.Declared(run)
	lacking := slices.DeleteFunc(slices.Clone(ids), f.library.Defines)
	usable := f.library.Digest(ids) == pin || len(lacking) > 0 && len(slices.DeleteFunc(lacking, evarness.Standard)) == 0
	if !usable || !slices.ContainsFunc(ids, f.library.Defines) {
		f.contracts, f.library = nil, evarness.Library{}
	}
}

// addTo puts the files in the importer's block, where the user gave none.
func (f *evarnessFiles) addTo(d *draft, in *adhoc.Input) {
	settings := map[string]string{}
	if f.graph != "" {
		settings["graph"] = adhoc.Quote(d.relative(f.graph))
	}
	if f.contracts != nil {
		settings["contracts"] = d.pathList(f.contracts)
	}
	maps.Copy(settings, in.Settings)
	in.Settings = settings
}

// readSmall returns a regular file's text, or nil.
func readSmall(path string) []byte {
	if !fileio.IsRegular(path) {
		return nil
	}
	text, _ := evarness.ReadAll(os.Open(path))
	return text
}

func (d *draft) pathList(paths []string) string {
	relative := make([]string, len(paths))
	for i, path := range paths {
		relative[i] = d.relative(path)
	}
	return quoteList(relative)
}

func quoteList(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = adhoc.Quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
