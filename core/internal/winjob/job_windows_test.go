package winjob

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"
)

const roleVariable = "WINJOB_TEST_ROLE"

// The test binary plays each process of a tree. All share one stdout, which ends when the last of them does.
func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "":
		os.Exit(m.Run())
	case "sleeper":
		fmt.Println("started")
		time.Sleep(time.Minute)
	case "parent that leaves":
		_ = play("sleeper", os.Stdout).Start()
	case "owner":
		_, _ = Start(play("parent that leaves", os.Stdout), 0)
		time.Sleep(time.Minute)
	}
}

func play(role string, stdout *os.File) *exec.Cmd {
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stdout = append(os.Environ(), roleVariable+"="+role), stdout
	return cmd
}

// startTree returns once the sleeper runs. The channel closes when the whole tree has ended.
func startTree(t *testing.T, start func(stdout *os.File) error) <-chan struct{} {
	t.Helper()
	read, write, err := os.Pipe()
	if err == nil {
		err = start(write)
	}
	if err != nil {
		t.Fatal(err)
	}
	write.Close()
	if _, err := bufio.NewReader(read).ReadString('\n'); err != nil {
		t.Fatalf("the sleeper did not start: %v", err)
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = io.Copy(io.Discard, read)
	}()
	return ended
}

func awaitEnd(t *testing.T, ended <-chan struct{}) {
	t.Helper()
	select {
	case <-ended:
	case <-time.After(30 * time.Second):
		t.Fatal("a process of the job still runs")
	}
}

func TestKillEndsAProcessWhoseParentHasEnded(t *testing.T) {
	var job *Job
	var parent *exec.Cmd
	ended := startTree(t, func(stdout *os.File) (err error) {
		parent = play("parent that leaves", stdout)
		job, err = Start(parent, 0)
		return err
	})
	if err := parent.Wait(); err != nil || !job.IsRunning() {
		t.Fatalf("the parent gave %v, and IsRunning is %v; want nil and true", err, job.IsRunning())
	}
	job.Kill()
	awaitEnd(t, ended)
	job.Kill()
}

func TestAJobEndsWithItsOwner(t *testing.T) {
	var owner *exec.Cmd
	ended := startTree(t, func(stdout *os.File) error {
		owner = play("owner", stdout)
		return owner.Start()
	})
	if err := owner.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	awaitEnd(t, ended)
}
