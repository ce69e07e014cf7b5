package startup

import "syscall"

// refuseReservation lowers a limit on the address space, if there is one, so that 4 GB more do not fit.
func refuseReservation() (restore func()) {
	const reserved, unlimited = 4 << 30, ^uint64(0)
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_AS, &limit) != nil || limit.Cur == unlimited || limit.Cur <= reserved {
		return func() {}
	}
	// A process may always move its soft limit below the hard one.
	_ = syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: reserved, Max: limit.Max})
	return func() { _ = syscall.Setrlimit(syscall.RLIMIT_AS, &limit) }
}
