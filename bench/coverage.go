package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A coverage says which commands and plugins have been timed. Its keys are
// such as "command plugin list" and "importer trace".
type coverage map[string]bool

// newCoverage asks the binary for all that there is to time.
func newCoverage(binary string) coverage {
	var listed struct{ Plugins []struct{ Kind, Name string } }
	check(json.Unmarshal([]byte(output(exec.Command(binary, "plugin", "list", "--json"))), &listed))
	c := coverage{}
	for _, plugin := range listed.Plugins {
		c[plugin.Kind+" "+plugin.Name] = false
	}
	c.addCommands(binary, nil)
	delete(c, "command help")
	return c
}

// addCommands adds a command, or those that its help lists below it.
func (c coverage) addCommands(binary string, path []string) {
	_, below, found := strings.Cut(output(exec.Command(binary, append(path, "--help")...)), "Available Commands:\n")
	if !found {
		c["command "+strings.Join(path, " ")] = false
	}
	below, _, _ = strings.Cut(below, "\n\n")
	for line := range strings.Lines(below) {
		c.addCommands(binary, append(slices.Clone(path), strings.Fields(line)[0]))
	}
}

var pluginBlock = regexp.MustCompile(`\b(importer|checker|exporter) +"([^"]+)"`)

// add notes what a command in a folder puts to work, and reports whether any of it is new.
func (c coverage) add(dir string, args []string) (isNew bool) {
	flag := func(name, otherwise string) string {
		if i := slices.Index(args, name); i >= 0 {
			return args[i+1]
		}
		return otherwise
	}
	used := []string{"command " + args[0], "command " + strings.Join(args[:min(2, len(args))], " "), "exporter " + flag("--to", "")}
	if args[0] == "run" {
		for _, block := range pluginBlock.FindAllSubmatch(must(os.ReadFile(filepath.Join(dir, flag("-f", "pipeline.hcl")))), -1) {
			used = append(used, fmt.Sprintf("%s %s", block[1], block[2]))
		}
	}
	for _, name := range used {
		if timed, exists := c[name]; exists && !timed {
			c[name], isNew = true, true
		}
	}
	return isNew
}

// sizeless matches the commands that read no input that could be large.
var sizeless = regexp.MustCompile(`^command (completion|keygen|module|plugin|recorder|version)\b`)

// reportCoverage says what no scenario timed, and reports whether all was.
func reportCoverage(small, large coverage) (complete bool) {
	complete = true
	for _, name := range slices.Sorted(maps.Keys(small)) {
		if !small[name] {
			complete = false
			fmt.Printf("no scenario times %s on a small input\n", name)
		}
		if !large[name] && !sizeless.MatchString(name) {
			complete = false
			fmt.Printf("no scenario times %s on a large input\n", name)
		}
	}
	if complete {
		fmt.Printf("all %d commands and plugins were timed\n", len(small))
	}
	return complete
}

func init() {
	registerSmall("small-rest", "every other plugin and command, on the large scenarios' inputs at 1/2,000 of their size", func(b *bench) {
		defer func(out io.Writer) { remarks = out }(remarks)
		remarks = io.Discard
		for _, name := range slices.Sorted(maps.Keys(scenarios)) {
			if s := scenarios[name]; !s.small {
				shrunk := *b
				shrunk.scale, shrunk.withPeers, shrunk.shrunkFrom = 1.0/2000, false, name
				shrunk.runIn(filepath.Join(b.dir, name), s)
			}
		}
	})
}
