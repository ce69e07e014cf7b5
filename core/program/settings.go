package program

import (
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/internal/wire"
)

// defaultTimeout is how long a program may run when its block does not say.
const defaultTimeout = 10 * time.Minute

// Settings are those of every plugin that runs a program. Embed them in the plugin's own.
type Settings struct {
	Env     map[string]string `json:"env" local:"true" doc:"Environment variables for the program. Beside these it gets PATH, HOME, LANG and a temporary folder, and nothing else."`
	PassEnv check.Environment `json:"pass_env" doc:"Names of variables to pass on from evpipe's own environment, where they are set. Their values are hidden in messages."`
	Timeout string            `json:"timeout" local:"true" default:"10m" doc:"How long the program may run. After that it is killed, along with any processes that it started."`
}

// Validate checks the settings. A plugin with a Validate of its own must call it.
func (s *Settings) Validate() error {
	if err := check.ValidateTimeout(s.Timeout); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		if name == "" || strings.Contains(name, "=") || strings.Contains(name+s.Env[name], "\x00") {
			return check.BadSetting("env", "cannot set %q: a name must not be empty or hold =, and neither part can hold a NUL", name)
		}
	}
	return nil
}

// CheckCommand returns the error for a Validate method to give if a setting names no program.
func CheckCommand(setting string, command []string) error {
	if len(command) == 0 || command[0] == "" {
		return check.BadSetting(setting, `is a program and its arguments, such as ["python3", "main.py"]`)
	}
	return nil
}

func (s *Settings) limit() time.Duration {
	if limit, err := time.ParseDuration(s.Timeout); err == nil {
		return limit
	}
	return defaultTimeout
}

// environment returns all that the program gets. Each source overrides those before it.
func (p *Program) environment() map[string]string {
	env := map[string]string{}
	for _, name := range slices.Concat(wire.Inherited, wire.TempVariables) {
		if value, set := os.LookupEnv(name); set {
			env[name] = value
		}
	}
	maps.Copy(env, p.Env)
	maps.Copy(env, p.PassEnv)
	maps.Copy(env, p.Tell)
	return env
}
