// Package ready holds the modules inside evpipe. A released one never changes, so that a stored bundle still matches
// its pipeline: better rules get the next version's name.
package ready

import (
	_ "embed"
	"fmt"
)

// Prefix starts the source of every ready module, and Agent is the newest for agents' traces.
const (
	Prefix = "evpipe/"
	Agent  = Prefix + "agent/v1"
)

//go:embed agent-v1.hcl
var agentV1 string

// Text returns the one file of a ready module.
func Text(source string) ([]byte, error) {
	if source != Agent {
		return nil, fmt.Errorf("this evpipe has no ready module %q; it has %s", source, Agent)
	}
	return []byte(agentV1), nil
}
