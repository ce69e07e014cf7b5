package host

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/evpipe/evpipe/core/x/lazy"
)

// A process is go-plugin's runner, replaced so that a plugin gets no stdin,
// dies with all its children, and is never waited for through a pipe that a
// child still holds.
type process struct {
	cmd       *exec.Cmd
	janitor   *janitor
	output    output
	handshake *io.PipeReader
	done      chan struct{} // closed once the process is reaped and its output read

	mu     sync.Mutex
	group  *group // nil until it has started
	reason string // why it was killed
	reaped bool
}

func newProcess(cmd *exec.Cmd, janitor *janitor) *process {
	p := &process{cmd: cmd, janitor: janitor, done: make(chan struct{})}
	p.output.flooded = func() { p.kill(fmt.Sprintf("flooded its output with more than %d MiB", floodLimit>>20)) }
	return p
}

// Start starts the process.
func (p *process) Start(context.Context) error {
	stdout, stdoutEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdoutEnd.Close()
	stderr, stderrEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stderrEnd.Close()
	p.cmd.Stdout, p.cmd.Stderr = stdoutEnd, stderrEnd

	var handshakeEnd *io.PipeWriter
	p.handshake, handshakeEnd = io.Pipe()
	var reading sync.WaitGroup
	reading.Go(func() { p.readStdout(stdout, handshakeEnd) })
	reading.Go(func() { _, _ = io.Copy(&p.output, stderr) })

	started := make(chan error)
	go func() {
		defer close(p.done)
		p.run(started)
		// A child that left the group may hold the pipes open for ever.
		giveUp := time.AfterFunc(500*time.Millisecond, func() { _ = errors.Join(stdout.Close(), stderr.Close()) })
		reading.Wait()
		giveUp.Reset(0)
	}()
	return <-started
}

func (p *process) run(started chan<- error) {
	// Linux sends Pdeathsig when the thread that forked ends, so keep it alive.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	p.mu.Lock()
	group, err := startInGroup(p.cmd, p.janitor)
	if err == nil {
		p.group = group
	}
	p.mu.Unlock()
	if started <- err; err != nil {
		return
	}
	_ = p.cmd.Wait() // ProcessState keeps the outcome
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reaped = true
	group.kill()
	group.release()
}

// handshakeLine has a certificate only on Windows. go-plugin panics on one that it did not ask for.
var handshakeLine = lazy.Regexp(`^1\|\d+\|(unix|tcp)\|[^|]+\|grpc(\|([^|]*))?(\|.*)?$`)

// readStdout lets go-plugin see the handshake alone. The rest is output.
func (p *process) readStdout(stdout io.Reader, handshake *io.PipeWriter) {
	lines := bufio.NewReaderSize(stdout, 8<<10)
	line, _ := lines.ReadSlice('\n')
	match := handshakeLine().FindStringSubmatch(strings.TrimSpace(string(line)))
	switch {
	case len(line) == 0:
	case match == nil:
		_, _ = p.output.Write(line)
		p.kill("printed something else before its handshake (is it an evpipe plugin?)")
	case match[3] != "" && !useTLS:
		p.kill("offered a certificate that evpipe did not ask for")
	default:
		_, _ = handshake.Write(line)
	}
	handshake.Close()
	_, _ = io.Copy(&p.output, lines)
}

// kill ends the process group. The first reason given is the one reported.
func (p *process) kill(reason string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.group == nil {
		return
	}
	if p.reason == "" {
		p.reason = reason
	}
	if !p.reaped {
		p.group.kill()
	}
}

// exitReason waits a moment for the process to end, and says how it did, or "" if it lives.
func (p *process) exitReason() string {
	select {
	case <-p.done:
	case <-time.After(2 * time.Second):
		return ""
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reason != "" || p.cmd.ProcessState == nil {
		return p.reason
	}
	return "crashed (" + p.cmd.ProcessState.String() + ")"
}

// PluginToHost refuses to be sent anywhere but this machine.
func (p *process) PluginToHost(network, address string) (string, string, error) {
	if at, err := netip.ParseAddrPort(address); network != "unix" && (err != nil || !at.Addr().IsLoopback()) {
		p.kill("asked to be reached at an address that is not on this machine")
		return "", "", errors.New("not a local address")
	}
	return network, address, nil
}

// The rest of runner.Runner.

func (p *process) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}
func (p *process) Stdout() io.ReadCloser           { return p.handshake }
func (p *process) Stderr() io.ReadCloser           { return io.NopCloser(strings.NewReader("")) }
func (p *process) Name() string                    { return p.cmd.Path }
func (p *process) ID() string                      { return strconv.Itoa(p.cmd.Process.Pid) }
func (p *process) Diagnose(context.Context) string { return "" }
func (p *process) Kill(context.Context) error      { return nil } // Start's caller knows why, and kills
func (p *process) Wait(context.Context) error {
	<-p.done
	return nil
}
