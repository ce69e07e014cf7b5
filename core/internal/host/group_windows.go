package host

import (
	"os/exec"
	"syscall"

	"github.com/evpipe/evpipe/core/internal/winjob"
)

func janitorAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// A group is a plugin and all that it starts. Windows ends it with evpipe, so the janitor need not know of it.
type group struct{ job *winjob.Job }

func startInGroup(cmd *exec.Cmd, _ *janitor) (*group, error) {
	job, err := winjob.Start(cmd, syscall.CREATE_NEW_PROCESS_GROUP)
	return &group{job}, err
}

func (g *group) kill()    { g.job.Kill() }
func (g *group) release() {}

// killGroup is never asked of the janitor here.
func killGroup(int) {}
