package program

import (
	"os/exec"

	"github.com/evpipe/evpipe/core/internal/winjob"
)

// A group is a program and all that it starts. Its job lies within the plugin's, so that it can be killed alone.
type group struct{ job *winjob.Job }

func startInGroup(cmd *exec.Cmd) (*group, error) {
	job, err := winjob.Start(cmd, 0)
	return &group{job}, err
}

func (g *group) kill() { g.job.Kill() }

// hasWorkers needs no mark, since no process can leave the job.
func (g *group) hasWorkers(string) bool { return g.job.IsRunning() }
