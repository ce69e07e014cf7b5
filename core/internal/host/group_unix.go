//go:build unix

package host

import (
	"os/exec"
	"syscall"
)

// janitorAttributes put the janitor out of reach of signals to evpipe's group.
func janitorAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// A group is a plugin and all that it starts.
type group struct {
	leader  int
	janitor *janitor
}

// startInGroup gives a plugin a session of its own: one group to kill, and no terminal to read.
func startInGroup(cmd *exec.Cmd, janitor *janitor) (*group, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	dieWithParent(cmd.SysProcAttr)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	janitor.send(request{Kill: cmd.Process.Pid})
	return &group{cmd.Process.Pid, janitor}, nil
}

func (g *group) kill() { killGroup(g.leader) }

// release tells the janitor that the group has ended, since its number may be reused.
func (g *group) release() { g.janitor.send(request{Forget: g.leader}) }

func killGroup(leader int) {
	_ = syscall.Kill(-leader, syscall.SIGKILL) // fails only when the group has already ended
}
