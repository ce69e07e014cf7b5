package pipeline

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/evpipe/evpipe/core/expr"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/wire"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// Roles that no plugin can declare.
const (
	roleCheckers wire.Setting_Role = -1 // references to checker blocks
	roleUnknown  wire.Setting_Role = -2 // see AssumeSpec
)

// AssumeSpec stands in for the spec of a plugin that would not start, so that
// the run can still be sealed and show the cause. Any text in the block is
// taken for an input, which no export may overwrite.
func (b *Block) AssumeSpec() {
	b.Spec = &host.Spec{Kind: b.Kind, Name: b.Type}
	for name := range b.syntax.Body.(*hclsyntax.Body).Attributes {
		if b.switches()[name] == nil && name != forEach && !slices.ContainsFunc(CommonSettings[b.Kind], func(s *host.Setting) bool { return s.Name == name }) {
			b.Spec.Settings = append(b.Spec.Settings, &host.Setting{Name: name, Role: roleUnknown, Local: true})
		}
	}
}

// CommonSettings are those that evpipe handles for every block of a kind.
var CommonSettings = map[string][]*host.Setting{
	host.Importer: {
		{Name: "expect_cases", Type: "number", Doc: "How many cases each run must have, so that lost ones are noticed. In a run with no scores, it counts traces or formal results. Any other number makes the run incomplete. If one metric has fewer cases, the rest count as missing."},
		{Name: model.AcceptFailures, Type: "bool", Doc: "Let the verdict hold even if this evidence reports a problem that no rule reads: a failed test, a decision with `ok: false`, a refuted result or an incomplete run."},
		{Name: model.AcceptSubset, Type: "bool", Doc: "Let a rule on a metric pass on a run that may be only a part of its suite. If all the runs have the same size, `expect_cases` does this too, and is safer."},
		{Name: shards, Type: "number", Doc: "How many parts each run comes in. The parts of one system and suite become one run, which is incomplete if any is lost."},
		{Name: IgnoreFiles, Type: "list(string)", Doc: "Files, folders or globs to skip, because `path` matches them but they are not evidence. Like `path`, it is not part of the policy."},
	},
	host.Checker: {
		{Name: "input", Role: wire.Setting_ROLE_IMPORTERS, Required: true, Doc: "The importer, or list of importers, whose runs are decided."},
		{Name: "system", Type: "string", Doc: "Decide only the runs of this system."},
		{Name: "suite", Type: "string", Doc: "Decide only the runs of this suite."},
		{Name: "judge", Role: roleCheckers, Doc: "The checker blocks, usually of type `judge`, that validate the scores which this rule reads. Until they pass, this rule's decisions are `review`."},
		{Name: advisory, Type: "bool", Doc: "Show the decisions, and keep them out of the verdict and the exit code."},
		{Name: "code", Type: "list(string)", Doc: "The files, folders or globs that hold a project checker's code. The policy pins their digests."},
	},
	host.Exporter: {
		{Name: "path", Type: "string", Required: true, Doc: "The file to write, or the folder for an exporter that writes several."},
	},
}

const (
	advisory = "advisory"
	shards   = "shards"
)

// CommonSettingsOf leaves out advisory and shards where a plugin has a setting of that name, as one that is older
// than they may.
func CommonSettingsOf(kind string, spec *host.Spec) []*host.Setting {
	return slices.DeleteFunc(slices.Clone(CommonSettings[kind]), func(common *host.Setting) bool {
		return (common.Name == advisory || common.Name == shards) &&
			slices.ContainsFunc(spec.Settings, func(own *host.Setting) bool { return own.Name == common.Name })
	})
}

func (b *Block) commonSettings() []*host.Setting { return CommonSettingsOf(b.Kind, b.Spec) }

// TypeName says in a word or two what a setting takes.
func TypeName(s *host.Setting) string {
	switch s.Role {
	case wire.Setting_ROLE_EXPRESSION:
		return "expression"
	case wire.Setting_ROLE_SOURCES, wire.Setting_ROLE_DATA_FILES, wire.Setting_ROLE_CODE:
		return "files"
	case wire.Setting_ROLE_SIGNER:
		return "file"
	case wire.Setting_ROLE_IMPORTERS:
		return "importer"
	case wire.Setting_ROLE_ENVIRONMENT:
		return "list(string)"
	case roleCheckers:
		return "checker"
	}
	return s.Type
}

// inPolicy reports whether a plugin's setting decides, and so belongs in the policy.
func inPolicy(kind string, s *host.Setting) bool {
	return kind != host.Exporter && !s.Local && s.Role != wire.Setting_ROLE_SOURCES && s.Role != wire.Setting_ROLE_ENVIRONMENT
}

// attributes checks the names in a block against its settings.
func (b *Block) attributes(settings []*host.Setting) (hcl.Attributes, hcl.Diagnostics) {
	schema := new(hcl.BodySchema)
	for _, s := range settings {
		schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: s.Name, Required: s.Required})
	}
	if b.repeats() {
		schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: forEach})
	}
	if b.mayBeOff() {
		schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: enabled})
	}
	for _, s := range tieSettings {
		if b.Kind == host.Importer {
			schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: s.Name})
		}
	}
	content, diags := b.syntax.Body.Content(schema)
	for _, d := range diags {
		if d.Summary == "Unsupported argument" && !strings.Contains(d.Detail, "Did you mean") {
			var names []string
			for _, attribute := range schema.Attributes {
				names = append(names, attribute.Name)
			}
			slices.Sort(names)
			d.Detail += " This block takes " + strings.Join(slices.Compact(names), ", ") + "."
			break // once is enough
		}
	}
	return content.Attributes, diags
}

// decodeAll returns the settings that are written or have a default.
func (p *Pipeline) decodeAll(b *Block, settings []*host.Setting, attributes hcl.Attributes) (values map[string]any, diags hcl.Diagnostics) {
	values = map[string]any{}
	for _, s := range settings {
		if s.DefaultJson != "" {
			values[s.Name] = json.RawMessage(s.DefaultJson)
		}
		if attribute := attributes[s.Name]; attribute != nil {
			value, more := p.decode(b, s, attribute)
			if diags = append(diags, more...); value != nil {
				values[s.Name] = value
			}
		}
	}
	return values, diags
}

// decode returns a setting as a Go value that encodes to the JSON which the
// plugin expects, or nil if it is null. Files come back as their patterns.
func (p *Pipeline) decode(b *Block, s *host.Setting, attribute *hcl.Attribute) (any, hcl.Diagnostics) {
	if s.Role == wire.Setting_ROLE_EXPRESSION {
		if diags := p.checkReferences(attribute.Expr, b.scope); diags.HasErrors() {
			return nil, diags
		}
		return expr.Resolve(attribute.Expr, b.scope, s.Roots...)
	}
	value, diags := p.evaluate(attribute.Expr, b.scope)
	value, marks := value.UnmarkDeep()
	if s.Role == roleUnknown {
		if patterns, err := decodeValue(value, &host.Setting{Role: wire.Setting_ROLE_SOURCES}); err == nil {
			return patterns, nil
		}
		return nil, nil
	}
	if diags.HasErrors() {
		return nil, diags
	}
	// An importer's paths are not policy, but they name the run's sources.
	if len(marks) > 0 && b.Kind != host.Exporter && !s.Local {
		return nil, errorAt(attribute.Expr.Range(), "Sensitive value in the bundle",
			"%q is written into the bundle, so it cannot come from a sensitive variable.", s.Name)
	}
	decoded, err := decodeValue(nameOfReference(value, s), s)
	if s.Role == wire.Setting_ROLE_ENVIRONMENT && decoded != nil && err == nil {
		if err = errEnvironment; !b.module.isModule() {
			decoded, err = p.passEnvironment(decoded.([]string))
		}
	}
	if decoded != nil && err == nil && b.module.isModule() && b.Kind != "plugin" {
		decoded, err = p.fromPipelineFolder(b, s, decoded, len(attribute.Expr.Variables()) > 0)
	}
	if err != nil {
		return nil, errorAt(attribute.Expr.Range(), "Invalid setting", "%q is not right: %s.", s.Name, err)
	}
	return decoded, nil
}

// fromPipelineFolder rewrites the paths in a setting of a module's block, so that they start where all others do.
func (p *Pipeline) fromPipelineFolder(b *Block, s *host.Setting, decoded any, mayBeGiven bool) (_ any, err error) {
	paths, isFiles := decoded.([]string)
	isCommand := s.Name == "command" && p.Plugins[b.Type] == nil
	if text, ok := decoded.(json.RawMessage); ok && (isCommand || s.Name == "code" || s.Name == IgnoreFiles) {
		if json.Unmarshal(text, &paths) != nil {
			return decoded, nil
		}
	} else if !isFiles || !strings.HasPrefix(TypeName(s), "file") {
		return decoded, nil
	}
	for i, written := range paths {
		paths[i], err = b.module.locate(written, mayBeGiven)
		// Of a command's words, only the program and those that name a file of the module's are paths.
		_, absent := os.Stat(absolute(p.Dir, paths[i]))
		isPath := i == 0 && strings.ContainsAny(written, `/\`) || i > 0 && err == nil && absent == nil
		if isCommand && (!isPath || filepath.IsAbs(written)) {
			paths[i] = written
		} else if err != nil {
			return nil, err
		} else if isCommand && i == 0 && !strings.Contains(paths[i], "/") {
			paths[i] = "./" + paths[i] // or it would be looked for on the PATH
		}
	}
	if isFiles {
		return paths, nil
	}
	text, err := json.Marshal(paths)
	return json.RawMessage(text), err
}

func decodeValue(value cty.Value, s *host.Setting) (any, error) {
	switch {
	case !value.IsWhollyKnown():
		return nil, fmt.Errorf("it uses a variable that has no value")
	case value.IsNull() && s.Required:
		return nil, fmt.Errorf("it is required, and cannot be null")
	case value.IsNull():
		return nil, nil
	}
	switch s.Role {
	case wire.Setting_ROLE_IMPORTERS:
		return referenced(value, host.Importer)
	case roleCheckers:
		return referenced(value, host.Checker)
	case roleBlocks:
		return referencesIn(value, s.Roots)
	case wire.Setting_ROLE_ENVIRONMENT:
		var names []string
		text, err := toJSON(value, "list(string)")
		if err == nil {
			err = json.Unmarshal(text, &names)
		}
		return names, err
	case wire.Setting_ROLE_SOURCES, wire.Setting_ROLE_DATA_FILES, wire.Setting_ROLE_CODE, wire.Setting_ROLE_SIGNER:
		var patterns []string
		text, err := toJSON(value, "list(string)")
		if err == nil && (json.Unmarshal(text, &patterns) != nil || len(patterns) == 0 || slices.Contains(patterns, "")) {
			err = fmt.Errorf("it is empty, and must name a file, a folder or a glob")
		}
		return patterns, err
	}
	return toJSON(value, s.Type)
}

func toJSON(value cty.Value, constraint string) (json.RawMessage, error) {
	e, diags := hclsyntax.ParseExpression([]byte(constraint), "", hcl.InitialPos)
	if diags.HasErrors() {
		return nil, fmt.Errorf("its plugin declares a type that is not HCL: %s", constraint)
	}
	want, _, diags := typeexpr.TypeConstraintWithDefaults(e)
	if diags.HasErrors() {
		return nil, fmt.Errorf("its plugin declares an unknown type: %s", constraint)
	}
	if want == cty.List(cty.String) && value.Type() == cty.String {
		value = cty.ListVal([]cty.Value{value})
	}
	if err := checkAttributeNames(value, want); err != nil {
		return nil, err
	}
	value, err := convert.Convert(value, want)
	if err != nil {
		return nil, fmt.Errorf("%w; it takes %s", err, constraint)
	}
	for _, v := range cty.DeepValues(value) {
		if v.Type() == referenceType {
			return nil, fmt.Errorf("it takes plain values, not references to blocks")
		}
	}
	return ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
}

// checkAttributeNames finds misspelt keys, which conversion to an object would drop in silence.
func checkAttributeNames(value cty.Value, want cty.Type) error {
	if value.IsNull() || !value.CanIterateElements() || (!want.IsObjectType() && !want.IsCollectionType()) {
		return nil
	}
	for key, element := range value.Elements() {
		var elementType cty.Type
		switch {
		case want.IsCollectionType():
			elementType = want.ElementType()
		case key.Type() != cty.String:
			return nil
		case want.HasAttribute(key.AsString()):
			elementType = want.AttributeType(key.AsString())
		default:
			names := slices.Sorted(maps.Keys(want.AttributeTypes()))
			if name := suggest.Name(key.AsString(), names); name != "" {
				return fmt.Errorf("it has no key %q (did you mean %q?)", key.AsString(), name)
			}
			return fmt.Errorf("it has no key %q, only %q", key.AsString(), names)
		}
		if err := checkAttributeNames(element, elementType); err != nil {
			return err
		}
	}
	return nil
}
