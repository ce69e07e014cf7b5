// Package winjob holds a process and all that it starts in a Windows job object. It is empty on other systems.
package winjob
