package winjob

import (
	"errors"
	"fmt"
	"os/exec"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A Job is a tree of processes. Windows ends them when the process that started the job ends, even if it is killed.
type Job struct {
	mu     sync.Mutex
	handle windows.Handle // 0 after Kill
}

// Start starts a command in a new job, with the given process creation flags.
func Start(cmd *exec.Cmd, flags uint32) (*Job, error) {
	handle, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("cannot create a job object: %w", err)
	}
	job := &Job{handle: handle}
	// The process starts suspended, or it could start another before it is in the job.
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: flags | windows.CREATE_SUSPENDED}
	if err := cmd.Start(); err != nil {
		job.Kill()
		return nil, err
	}
	if err := job.adopt(cmd); err != nil {
		job.Kill()
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // it reports the kill
		return nil, fmt.Errorf("cannot put the process in a job object: %w", err)
	}
	return job, nil
}

func (j *Job) adopt(cmd *exec.Cmd) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err := windows.SetInformationJobObject(j.handle, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	assign := func(process uintptr) { err = windows.AssignProcessToJobObject(j.handle, windows.Handle(process)) }
	if noHandle := cmd.Process.WithHandle(assign); noHandle != nil || err != nil {
		return errors.Join(noHandle, err)
	}
	return resume(uint32(cmd.Process.Pid))
}

// resume lets a suspended process run. Package exec has closed the handle of its one thread, so that is looked up.
func resume(process uint32) error {
	threads, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPTHREAD, 0)
	if err != nil {
		return err
	}
	defer closeHandle(threads)
	entry := windows.ThreadEntry32{Size: uint32(unsafe.Sizeof(windows.ThreadEntry32{}))}
	for err = windows.Thread32First(threads, &entry); err == nil; err = windows.Thread32Next(threads, &entry) {
		if entry.OwnerProcessID != process {
			continue
		}
		thread, err := windows.OpenThread(windows.THREAD_SUSPEND_RESUME, false, entry.ThreadID)
		if err != nil {
			return err
		}
		// A count of 0 is a thread that another program, such as a virus scanner, has put there.
		suspensions, err := windows.ResumeThread(thread)
		if closeHandle(thread); err != nil || suspensions > 0 {
			return err
		}
	}
	return err
}

// accounting is JOBOBJECT_BASIC_ACCOUNTING_INFORMATION.
type accounting struct {
	_               [4]int64  // times
	_               [2]uint32 // page faults, and all processes so far
	activeProcesses uint32
	_               uint32 // processes that a limit ended
}

// IsRunning reports whether any process of the job still runs. If Windows does not say, it reports true.
func (j *Job) IsRunning() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.handle == 0 {
		return false
	}
	var counts accounting
	err := windows.QueryInformationJobObject(j.handle, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&counts)), uint32(unsafe.Sizeof(counts)), nil)
	return err != nil || counts.activeProcesses > 0
}

// Kill ends every process of the job. It may be called again.
func (j *Job) Kill() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.handle != 0 {
		_ = windows.TerminateJobObject(j.handle, 1) // if it fails, closing the handle ends them
		closeHandle(j.handle)
		j.handle = 0
	}
}

func closeHandle(handle windows.Handle) { _ = windows.CloseHandle(handle) }
