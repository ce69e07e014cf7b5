package pipeline

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/x/lazy"
)

// A Plugin is an outside program that a pipeline declares.
type Plugin struct {
	*Block
	Program host.Program
	// place is the folder that it runs in.
	place
	// code is what the policy pins for each of its checkers.
	code []string
	// owners are the folders of the modules that declare it.
	owners []string
}

var pluginSettings = []*host.Setting{
	{Name: sourceSetting, Type: "string", Local: true},
	{Name: "command", Type: "list(string)", Required: true, Local: true},
	{Name: "sha256", Type: "string", Local: true},
	{Name: "code", Type: "list(string)"},
	{Name: "env", Type: "map(string)", Local: true},
	{Name: "timeout", Type: "string", Local: true},
}

type pluginValues struct {
	Command []string          `json:"command"`
	SHA256  *string           `json:"sha256"`
	Code    []string          `json:"code"`
	Env     map[string]string `json:"env"`
	Timeout string            `json:"timeout"`
}

func (p *Pipeline) loadPlugins(m *module, blocks hcl.Blocks) (diags hcl.Diagnostics) {
	for _, syntax := range blocks {
		plugin := &Plugin{Block: &Block{Kind: "plugin", syntax: syntax, module: m, scope: m.scope}, place: m.place}
		plugin.Name = syntax.Labels[0]
		// A plugin that the module does not use could only stand in for one of the caller's.
		if m.isModule() && !slices.ContainsFunc(m.blocks, func(b *hcl.Block) bool { return len(b.Labels) == 2 && b.Labels[0] == plugin.Name }) {
			diags = append(diags, plugin.Fault("", "Unused plugin", "No block of this module has this type, and its caller cannot use it. Remove it.")...)
			continue
		}
		if p.tolerant { // its files need not be here
			p.Plugins[plugin.Name] = plugin
			if plugin.writes(sourceSetting) {
				plugin.place, _ = p.findSource(m, syntax)
			}
			continue
		}
		more := slices.Concat(plugin.refuseProgram(), p.loadPlugin(plugin))
		first := p.Plugins[plugin.Name]
		if diags = append(diags, more...); first == nil {
			p.Plugins[plugin.Name], first = plugin, plugin
		} else if !more.HasErrors() && !reflect.DeepEqual(first.Program, plugin.Program) {
			diags = append(diags, plugin.Fault("", "Plugin name is taken", fmt.Sprintf(
				"Another program has this name (%s). A pipeline can have one plugin of each name, so use the same version and settings in both places.", lineOf(first.syntax.DefRange)))...)
		}
		first.owners = append(first.owners, m.dir)
	}
	return diags
}

// checkPluginOwner keeps a module's plugin from deciding a block that is not in or below that module.
func (p *Pipeline) checkPluginOwner(b *Block) hcl.Diagnostics {
	plugin := p.Plugins[b.Type]
	if plugin == nil {
		return nil
	}
	for m := b.module; m != nil; m = m.parent {
		if slices.Contains(plugin.owners, m.dir) {
			return nil
		}
	}
	return b.Fault("", "Plugin belongs to a module", fmt.Sprintf("Only module.%s declares plugin %q (%s), and it serves that module alone. Declare it here too, or rename it there.",
		plugin.module.name, b.Type, lineOf(plugin.syntax.DefRange)))
}

var hexDigest = lazy.Regexp(`^[0-9a-fA-F]{64}$`)

func (p *Pipeline) loadPlugin(plugin *Plugin) hcl.Diagnostics {
	attributes, diags := plugin.attributes(pluginSettings)
	if diags.HasErrors() {
		return diags
	}
	values, diags := p.decodeAll(plugin.Block, pluginSettings, attributes)
	if diags.HasErrors() {
		return diags
	}
	var v pluginValues
	if err := recode(values, &v); err != nil || len(v.Command) == 0 || v.Command[0] == "" {
		return plugin.Fault("command", "Invalid setting", `"command" is a program and its arguments, such as ["./my-plugin"].`)
	}
	if plugin.writes(sourceSetting) {
		if plugin.place, diags = p.findSource(plugin.module, plugin.syntax); diags.HasErrors() {
			return diags
		} else if plugin.isReady() {
			return plugin.Fault(sourceSetting, "Unusable source", "This is a module. Name it in a module block.")
		}
	}
	program := host.Program{Command: slices.Clone(v.Command), Dir: p.Dir}
	if plugin.dir != "." {
		program.Dir = absolute(p.Dir, plugin.dir)
	}
	if strings.ContainsAny(v.Command[0], `/\`) {
		program.Command[0] = absolute(program.Dir, v.Command[0])
	}
	for _, name := range slices.Sorted(maps.Keys(v.Env)) {
		program.Env = append(program.Env, name+"="+v.Env[name])
	}
	if v.Timeout != "" {
		var err error
		if program.Timeout, err = time.ParseDuration(v.Timeout); err != nil || program.Timeout <= 0 {
			return plugin.Fault("timeout", "Invalid setting", `"timeout" is a length of time, such as "30s" or "5m".`)
		}
	}
	if plugin.code = commandFiles(program.Dir, v.Command); v.SHA256 != nil {
		pin, err := pinOf(program.Dir, plugin.code, strings.TrimPrefix(*v.SHA256, "sha256:"))
		if err != nil {
			return plugin.Fault("sha256", "Invalid setting", `"sha256" `+err.Error()+".")
		}
		program.Pin = pin
	}
	if len(v.Code) > 0 {
		plugin.code = v.Code
	}
	for i, name := range plugin.code {
		var err error
		if plugin.code[i], err = plugin.join(name); err != nil && (len(v.Code) > 0 || !filepath.IsAbs(name)) {
			return plugin.Fault("command", "Invalid setting", err.Error()+".")
		}
	}
	if plugin.within != nil && len(v.Code) == 0 { // it is all pinned anyway, and a script may import its neighbours
		plugin.code = []string{plugin.dir}
	}
	plugin.Program = program
	return nil
}

func pinOf(dir string, files []string, sum string) (*host.Pin, error) {
	if !hexDigest().MatchString(sum) {
		return nil, errors.New("is 64 hexadecimal digits, as sha256sum prints them")
	}
	if len(files) > 0 {
		path := absolute(dir, files[0])
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			return &host.Pin{Name: files[0], Path: path, SHA256: sum}, nil
		}
	}
	return nil, errors.New("has nothing to pin: the command names no program or script file")
}

// An interpreter's digest says nothing of the plugin that it runs.
var interpreter = lazy.Regexp(`^(python[\d.]*|py|uvx?|node|npx|deno|bun|ruby|perl|java|dotnet|dart|go|env|(ba|z|da)?sh|pwsh)(\.exe)?$`)

// commandFiles returns the files and folders that a command names, the program
// first unless it is an interpreter.
func commandFiles(dir string, command []string) (files []string) {
	for i, word := range command {
		switch _, err := os.Stat(absolute(dir, word)); {
		case word == "" || interpreter().MatchString(filepath.Base(word)):
		case i == 0 && !strings.ContainsAny(word, `/\`):
			if path, err := exec.LookPath(word); err == nil {
				files = append(files, path)
			}
		case i == 0 || err == nil:
			files = append(files, word)
		}
	}
	return files
}

// withCommandFiles adds to a built-in checker's code the files that its command
// names. Those outside the project, such as awk, count only if there is nothing else.
func (p *Pipeline) withCommandFiles(b *Block, code []string) []string {
	var v pluginValues
	if recode(map[string]any{"command": b.values["command"]}, &v) != nil {
		return code
	}
	named := commandFiles(p.Dir, v.Command)
	if code = append(slices.DeleteFunc(slices.Clone(named), filepath.IsAbs), code...); len(code) > 0 {
		return code
	}
	return named
}

// recode moves decoded settings into a struct.
func recode(values map[string]any, into any) error {
	text, err := json.Marshal(values)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}
