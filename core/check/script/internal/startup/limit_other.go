//go:build !linux

package startup

func refuseReservation() (restore func()) { return func() {} }
