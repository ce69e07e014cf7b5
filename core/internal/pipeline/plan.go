package pipeline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/wire"
	"github.com/evpipe/evpipe/core/model"
)

// A Plan is a pipeline whose settings are decoded and whose wiring is checked.
type Plan struct {
	*Pipeline
	Policy model.Policy
	// DataFiles has the content of each file that a checker reads, by SHA-256.
	DataFiles map[string][]byte
	Context   model.Context
	Exports   []Export

	policyOnly bool
	// inputs are the patterns of all files that the pipeline reads.
	inputs []string
	// pinned are those of them whose files the policy pins.
	pinned []string
}

// An Export is an exporter block and the absolute path that it writes.
type Export struct {
	*Block
	Path   string
	Folder bool
}

// Plan decodes every block that has a Spec. With policyOnly it leaves out the
// settings that are not policy, so a verifier needs no values for them.
func (p *Pipeline) Plan(policyOnly bool) (*Plan, error) {
	plan := &Plan{
		Pipeline: p, DataFiles: map[string][]byte{}, policyOnly: policyOnly,
		Policy:  model.Policy{Importers: []model.ImporterBlock{}, Checkers: []model.CheckerBlock{}, Gate: p.Gate},
		Context: model.Context{Ranges: map[string]model.Range{}},
	}
	plan.pinRecorders()
	diags := plan.addAssurance()
	for _, b := range p.Blocks {
		if b.Spec != nil {
			diags = append(diags, plan.add(b)...)
		}
	}
	plan.addOrigins()
	slices.SortFunc(plan.Policy.Importers, func(a, b model.ImporterBlock) int { return cmp.Compare(a.Address(), b.Address()) })
	slices.SortFunc(plan.Policy.Checkers, func(a, b model.CheckerBlock) int { return cmp.Compare(a.Address(), b.Address()) })
	if !diags.HasErrors() {
		diags = slices.Concat(plan.checkExports(), plan.checkJudges(), plan.checkInputs(), plan.checkRounds())
	}
	if diags.HasErrors() {
		return nil, p.Error(diags)
	}
	return plan, nil
}

// Block returns the block of a kind at an address, or nil.
func (p *Pipeline) Block(kind, address string) *Block {
	return p.byAddress[[2]string{kind, address}]
}

// common holds the values of the CommonSettings.
type common struct {
	ExpectCases  *float64 `json:"expect_cases"`
	Shards       *float64 `json:"shards"`
	Accept       bool     `json:"accept_failures"`
	AcceptSubset bool     `json:"accept_subset"`
	IgnoreFiles  []string `json:"ignore_files"`
	Input        []string `json:"input"`
	System       string   `json:"system"`
	Suite        string   `json:"suite"`
	Judge        []string `json:"judge"`
	Advisory     bool     `json:"advisory"`
	Code         []string `json:"code"`
	Path         string   `json:"path"`
}

func (plan *Plan) add(b *Block) hcl.Diagnostics {
	attributes, diags := b.attributes(slices.Concat(b.commonSettings(), b.Spec.Settings))
	if diags.HasErrors() {
		return diags
	}
	if b.Kind == host.Importer && b.Spec.RunsCode && plan.Plugins[b.Type] == nil && b.module.isModule() {
		return b.Fault("", "Block is not allowed in a module", "Only the pipeline itself can run the project's program. Move this importer there, and give it to the module as a variable.")
	}
	if plan.policyOnly && b.Kind == host.Importer {
		delete(attributes, IgnoreFiles)
	}
	commonValues, diags := plan.decodeAll(b, b.commonSettings(), attributes)
	own := slices.DeleteFunc(slices.Clone(b.Spec.Settings), func(s *host.Setting) bool {
		return plan.policyOnly && b.Kind == host.Importer && !b.TakesInput() && !inPolicy(b.Kind, s)
	})
	values, more := plan.decodeAll(b, own, attributes)
	if diags = append(diags, more...); diags.HasErrors() {
		return diags
	}
	var c common
	if err := recode(commonValues, &c); err != nil {
		return b.Fault("", "Invalid setting", "A number in this block is out of range.")
	}

	checker := model.CheckerBlock{Input: c.Input, System: c.System, Suite: c.Suite, Judges: c.Judge, Advisory: c.Advisory}
	b.values, b.sources, b.ignored, b.code = values, map[string][]string{}, c.IgnoreFiles, nil
	policy := map[string]any{}
	if c.Accept {
		policy[model.AcceptFailures] = true
	}
	if c.Shards != nil {
		if b.Shards = int(*c.Shards); b.Shards < 1 || float64(b.Shards) != *c.Shards {
			return b.Fault(shards, "Invalid setting", `"shards" must be a whole number, 1 or more.`)
		}
		policy[shards] = b.Shards
	}
	if c.AcceptSubset {
		policy[model.AcceptSubset] = true
	}
	for _, s := range own {
		if values[s.Name] == nil {
			continue
		}
		if err := plan.resolve(b, s, &checker); err != nil {
			return b.Fault(s.Name, "Invalid setting", fmt.Sprintf("%q is not right: %s.", s.Name, err))
		}
		if inPolicy(b.Kind, s) {
			policy[s.Name] = values[s.Name]
		}
	}
	if diags := plan.addBaseline(b, attributes); diags.HasErrors() {
		return diags
	}
	var err error
	if b.Settings, err = canon.Marshal(policy); err != nil {
		return b.Fault("", "Invalid setting", err.Error())
	}
	if b.Kind != host.Exporter {
		plan.locate(b.Kind+"."+b.Address(), b)
	}

	switch b.Kind {
	case host.Importer:
		return plan.addImporter(b, c.ExpectCases, attributes, checker)
	case host.Checker:
		return plan.addChecker(b, checker, slices.Concat(b.code, c.Code))
	}
	folder := WritesFolder(b.Spec, plan.Dir, c.Path)
	if err := CheckSpelling(plan.Dir, c.Path, folder); err != nil {
		return b.Fault("path", "Unusable export path", "This path "+err.Error()+". Choose another.")
	}
	plan.Exports = append(plan.Exports, Export{b, absolute(plan.Dir, c.Path), folder})
	return nil
}

func (plan *Plan) locate(key string, b *Block) {
	// A reader has no copy of a fetched or ready module, so its rules stand at the block that brings them in.
	lines, m := b.Range(), b.module
	for ; m.within != nil || m.isReady(); m = m.parent {
		lines = (&Block{syntax: m.call}).Range()
	}
	plan.Context.Ranges[key] = model.Range{File: path.Join(m.dir, filepath.Base(lines.Filename)), Start: lines.Start.Line, End: lines.End.Line}
}

// addOrigins records where modules and fetched plugins came from, and keeps exports off their files.
func (plan *Plan) addOrigins() {
	plan.inputs = slices.AppendSeq(plan.inputs, maps.Keys(plan.written))
	if origins := plan.origins(); len(origins) > 0 {
		plan.Context.Origins = origins
	}
}

func (p *Pipeline) origins() map[string]model.Origin {
	origins := map[string]model.Origin{}
	for name, at := range p.places() {
		origins[name] = at.origin()
	}
	return origins
}

// places returns the folders of the modules and the fetched plugins, by module.NAME or plugin.NAME.
func (p *Pipeline) places() map[string]place {
	places := map[string]place{}
	for _, m := range p.modules {
		places[moduleKind+"."+m.name] = m.place
	}
	for name, plugin := range p.Plugins {
		if plugin.within != nil {
			places["plugin."+name] = plugin.place
		}
	}
	return places
}

// resolve follows a setting that points outside its block.
func (plan *Plan) resolve(b *Block, s *host.Setting, checker *model.CheckerBlock) error {
	names, _ := b.values[s.Name].([]string)
	switch {
	case s.Role == wire.Setting_ROLE_SOURCES && b.Kind == host.Checker:
		return fmt.Errorf("its plugin asks for source files, and a checker may read only what the bundle holds")
	case s.Role == wire.Setting_ROLE_SOURCES:
		b.sources[s.Name], plan.inputs = names, append(plan.inputs, names...)
	case s.Role == wire.Setting_ROLE_SIGNER:
		return plan.pinSigner(b, s.Name, names)
	case s.Role == roleUnknown:
		plan.inputs = append(plan.inputs, names...)
	case s.Role == wire.Setting_ROLE_IMPORTERS:
		checker.Also = slices.Compact(slices.Sorted(slices.Values(slices.Concat(checker.Also, names))))
	case s.Role == wire.Setting_ROLE_DATA_FILES:
		files, err := plan.copyDataFiles(names)
		b.values[s.Name], checker.Files = files, append(checker.Files, files...)
		return err
	case s.Role == wire.Setting_ROLE_CODE:
		files, err := plan.pinCode(names)
		b.values[s.Name], b.sources[s.Name], b.code = files, names, append(b.code, names...)
		return err
	}
	return nil
}

func (plan *Plan) addImporter(b *Block, expectCases *float64, attributes hcl.Attributes, reads model.CheckerBlock) hcl.Diagnostics {
	ties, diags := plan.ties(b, attributes)
	block := model.ImporterBlock{Block: b.Block, Ties: ties}
	if expectCases != nil {
		if block.ExpectCases = int(*expectCases); block.ExpectCases < 1 || float64(block.ExpectCases) != *expectCases {
			return b.Fault("expect_cases", "Invalid setting", `"expect_cases" must be a whole number, 1 or more.`)
		}
	}
	if len(reads.Also) > 0 {
		diags = append(diags, plan.addInputs(b, &block, reads)...)
	}
	plan.Policy.Importers = append(plan.Policy.Importers, block)
	return diags
}

func (plan *Plan) addChecker(b *Block, block model.CheckerBlock, code []string) hcl.Diagnostics {
	outside := plan.Plugins[b.Type]
	if outside != nil {
		code = slices.Concat(outside.code, code)
	} else if b.Spec.RunsCode {
		code = plan.withCommandFiles(b, code)
	}
	switch isProject := outside != nil || host.DescribeChecker(b.Spec).RunsCode(b.Settings); {
	case !isProject && len(code) > 0:
		return b.Fault("code", "Invalid setting", fmt.Sprintf("The %s checker runs none of the project's code, so it has none to pin.", b.Type))
	case isProject && outside == nil && !b.module.mayRun:
		return b.refuseProgram()
	case isProject && len(code) == 0:
		return b.Fault("code", "Missing setting", `This checker runs the project's code. List that code's files in "code", so that the policy can pin them.`)
	case isProject:
		var err error
		if block.Code, err = plan.pinCode(code); err != nil {
			return b.Fault("code", "Invalid setting", fmt.Sprintf("The checker's code cannot be pinned: %s.", err))
		}
	}
	block.Block = b.Block
	plan.Policy.Checkers = append(plan.Policy.Checkers, block)
	return nil
}

// checkJudges refuses a block that is, however indirectly, its own judge, or whose judge was never measured.
func (plan *Plan) checkJudges() hcl.Diagnostics {
	judges := map[string][]string{}
	for _, block := range plan.Policy.Checkers {
		judges[block.Address()] = block.Judges
		if fault := plan.checkVouches(block); fault != nil {
			return fault
		}
	}
	for _, block := range plan.Policy.Checkers {
		reached := slices.Clone(block.Judges)
		for i := 0; i < len(reached); i++ {
			if reached[i] == block.Address() {
				return plan.Block(host.Checker, reached[i]).Fault("judge", "Cycle in judges", "This checker would be its own judge.")
			}
			for _, next := range judges[reached[i]] {
				if !slices.Contains(reached, next) {
					reached = append(reached, next)
				}
			}
		}
	}
	return nil
}

// Sources returns the files that an importer block's settings match. It leaves standard input unread.
func (p *Pipeline) Sources(b *Block) ([]File, error) {
	return Expand(p.Dir, withoutStandardInput(slices.Concat(slices.Collect(maps.Values(b.sources))...)), b.ignored...)
}

// PluginSettings returns the JSON that the block's plugin gets. Without expand
// it touches no file, and each pattern stands for the files that it would match.
func (p *Pipeline) PluginSettings(b *Block, expand bool) ([]byte, error) {
	return p.pluginSettings(b, expand, nil)
}

func (p *Pipeline) pluginSettings(b *Block, expand bool, verify BundleVerifier) ([]byte, error) {
	values := maps.Clone(b.values)
	for _, name := range slices.Sorted(maps.Keys(b.sources)) {
		var files []File
		for _, pattern := range b.sources[name] {
			files = append(files, File{Name: pattern, Named: true})
		}
		if expand {
			var err error
			if files, err = p.expandSources(b, name); err != nil {
				return nil, err
			}
		}
		if err := b.verifyBundles(name, files, verify); err != nil {
			return nil, err
		}
		values[name] = files
	}
	return json.Marshal(values)
}
