package script

import (
	"os"
	"sync"

	"github.com/evpipe/evpipe/core/model"
)

// logVariable names the file to which print appends. evpipe passes it on to its plugins.
const logVariable = "EVPIPE_SCRIPT_LOG"

// Load compiles a script from one of a block's data files. What it prints goes to the file in EVPIPE_SCRIPT_LOG, if
// that is set, and so never to a bundle or a terminal that did not ask.
func Load(file model.Source, read func(model.Source) ([]byte, error)) (*Program, error) {
	source, err := read(file)
	if err != nil {
		return nil, err
	}
	p, err := Compile(file.Path, source)
	if path := os.Getenv(logVariable); path != "" && err == nil {
		p.Print = appendTo(path)
	}
	return p, err
}

func appendTo(path string) func(line string) {
	var mutex sync.Mutex
	room := 1 << 20
	return func(line string) {
		mutex.Lock()
		defer mutex.Unlock()
		if room < 0 {
			return
		} else if room -= len(line) + 1; room < 0 {
			line = "The script printed more than 1 MiB, and the rest is left out."
		}
		// A log that cannot be written must change no decision.
		if file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
			_, _ = file.WriteString(line + "\n")
			_ = file.Close()
		}
	}
}
