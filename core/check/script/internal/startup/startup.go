// Package startup keeps the interpreter's start from harming a process whose address space is limited, as by
// ulimit -v. The interpreter reserves 4 GB to speed up integers: that can leave too little for the heap, and where it
// fails it logs a warning.
//
// Go starts the packages that are ready in the order of their paths. This one sorts before go.starlark.net, and
// so it starts first as long as it imports nothing that the interpreter does not.
package startup

import (
	"io"
	"log"
)

// Done undoes what this package changed. Call it once the interpreter has started.
var Done = begin()

func begin() func() {
	out, restore := log.Writer(), refuseReservation()
	log.SetOutput(io.Discard)
	return func() {
		log.SetOutput(out)
		restore()
	}
}
