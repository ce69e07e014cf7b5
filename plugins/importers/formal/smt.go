package formal

import (
	"cmp"
	"io"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/x/lazy"
)

var (
	afterError = sdk.Define("formal.after_error", "the solver's answers after it rejected a command, since it may have answered different questions; correct the command that it rejected")
	polarity   = sdk.Define("formal.polarity", "that {answer} proves each goal, and that no query is lost: the solver's output holds neither the goals nor an end mark", "answer")
	unanswered = sdk.Define("formal.unanswered", "it ends in a label with no answer")

	// Asking for a model, a value, a core or a proof that is not there changes no assertion.
	harmlessError = lazy.Regexp(`(?i)^\(error\s+"(line \d+ column \d+: )?((model|proof|unsat core) (construction )?is not (available|enabled)|cannot get (model|value|unsat core|proof))`)
	// What (eval) prints of a counterexample is no label.
	smtLabel = lazy.Regexp(`^"?[\pL_]`)
)

// An smtLog follows a solver's answers line by line.
type smtLog struct {
	*reading
	label    string
	rejected bool // a command was, and so every later answer is in doubt
	dangling bool // one was since the last answer

	depth int  // of the expression that is being passed over
	quote rune // that is open in it
}

func readSMT(r *reading, text io.Reader) error {
	log := &smtLog{reading: r}
	r.note(polarity.With(r.ProvedBy))
	err := eachLine(text, log.readLine)
	if log.depth > 0 || log.dangling {
		r.markUnfinished()
	} else if log.label != "" {
		r.run.MarkIncomplete(unanswered.With())
	}
	return err
}

func (log *smtLog) readLine(line string) error {
	if log.depth == 0 && (line == "unsupported" || strings.HasPrefix(line, "(error") && !harmlessError().MatchString(line)) {
		log.rejected, log.dangling = true, true
	}
	switch {
	case log.depth > 0 || strings.HasPrefix(line, "("):
		log.passOver(line)
	case line == "sat" || line == "unsat" || line == "unknown" || line == "timeout":
		return log.answer(line)
	case line != "success" && line != "unsupported" && line != "true" && line != "false" && smtLabel().MatchString(line):
		log.label = ingest.SafeName(strings.Trim(line, `"`))
	}
	return nil
}

// passOver follows brackets, so that nothing inside a model or an error is taken for an answer.
func (log *smtLog) passOver(line string) {
	for _, c := range line {
		switch {
		case log.quote != 0:
			if c == log.quote {
				log.quote = 0
			}
		case c == ';':
			return
		case c == '"' || c == '|':
			log.quote = c
		case c == '(':
			log.depth++
		case c == ')':
			log.depth = max(log.depth-1, 0)
		}
	}
}

func (log *smtLog) answer(word string) error {
	proof := model.Proof{Property: cmp.Or(log.label, log.Property, "query "+strconv.Itoa(len(log.run.Proofs)+1)), Status: model.Unknown}
	switch {
	case word == "timeout": // the solver stops there
		log.markUnfinished()
	case log.rejected:
		proof.Why = afterError.With()
		log.note(proof.Why)
	case word == log.ProvedBy:
		proof.Status = model.Proved
	case word != "unknown":
		proof.Status = model.Refuted
	}
	log.label, log.dangling = "", false
	return log.add(proof)
}
