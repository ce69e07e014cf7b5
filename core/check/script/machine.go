package script

import (
	"context"
	"fmt"
	"runtime/metrics"

	"go.starlark.net/starlark"

	"github.com/evpipe/evpipe/core/check"
)

// The bounds on one call of a script. A stored decision depends on them, and on what each operation is counted as.
const (
	baseSteps     = 20_000_000
	stepsPerByte  = 20 // of the input
	baseMemory    = 128 << 20
	memoryPerByte = 16
	deepestCall   = 200
	deepestValue  = 300
	mostBits      = 1024

	// These are the bytes that a list's item, a dict's entry and an empty dict are counted as.
	itemSize, entrySize, dictSize = 48, 160, 512
	// bytesPerStep is how much text can be searched or copied in one step.
	bytesPerStep = 32
	// ticks is what the interpreter adds to its own count for one step.
	ticks = 10
)

const tooLarge = "this integer has more than 1024 bits"

// A machine runs one program on one goroutine, and counts what it does.
type machine struct {
	*Program
	ctx    context.Context
	thread *starlark.Thread
	seen   *observations
	root   *field
	noun   string
	// isQuiet drops what the script prints.
	isQuiet bool
	// metNaN says that a call ended at a NaN in its input.
	metNaN bool

	calls                        int
	mostSteps, mostMemory, taken int
	// numbers has the numbers that were hashed, and crowds counts those that share a bucket.
	numbers  map[string]bool
	crowds   map[uint16]int
	patterns map[string]*pattern
}

// A stop ends a call from where no error can be returned, such as in a value's Len.
type stop struct {
	error
	isBound bool
}

// newMachine takes what messages call a record, and the paths that were withheld from each.
func (p *Program) newMachine(ctx context.Context, noun string, withheld []string) *machine {
	m := &machine{Program: p, ctx: ctx, noun: noun, seen: newObservations(), patterns: map[string]*pattern{}}
	m.root = &field{withheld: withheld}
	m.root.classify()
	m.thread = &starlark.Thread{OnMaxSteps: func(*starlark.Thread) { m.pause() }}
	m.thread.SetLocal("", m)
	return m
}

func machineOf(thread *starlark.Thread) *machine { return thread.Local("").(*machine) }

// within runs some work under the bounds for an input of some bytes.
func (m *machine) within(size int, work func() error) (err error) {
	m.calls++
	m.mostSteps, m.mostMemory, m.taken = baseSteps+stepsPerByte*size, baseMemory+memoryPerByte*size, 0
	m.thread.Steps, m.numbers, m.crowds = 0, nil, nil
	m.resume()
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case stop:
			err = failure
		default:
			err = m.errorAt(0, fmt.Sprint("the interpreter broke: ", failure))
		}
	}()
	if err := work(); err != nil {
		return m.explain(err)
	}
	return nil
}

func (m *machine) steps() int { return int(m.thread.Steps / ticks) }

func (m *machine) resume() {
	m.thread.SetMaxExecutionSteps(uint64(min(m.steps()+1<<20, m.mostSteps+1)) * ticks)
}

// pause comes between stretches of steps. The look at the heap is only a backstop, for memory that was not counted.
func (m *machine) pause() {
	const largestHeap = 8 << 30
	m.spend(0)
	check.Alive(m.ctx)
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	if metrics.Read(heap); heap[0].Value.Uint64() > largestHeap {
		m.exceed("the process has run out of memory")
	} else if err := m.ctx.Err(); err != nil {
		m.exceed(err.Error())
	}
	m.resume()
}

func (m *machine) fail(format string, args ...any) {
	panic(stop{error: m.errorAt(m.lineOf(m.thread.CallStack()), fmt.Sprintf(format, args...))})
}

func (m *machine) exceed(problem string) {
	panic(stop{m.errorAt(m.lineOf(m.thread.CallStack()), problem), true})
}

func (m *machine) spend(steps int) {
	if steps > m.mostSteps-m.steps() {
		m.exceed(fmt.Sprintf("the script passed its limit of %d steps; look for a loop that does not end, "+
			"or use a dict in place of a loop inside a loop", m.mostSteps))
	}
	m.thread.Steps += uint64(steps) * ticks
}

// take counts memory before it is allocated. Nothing is given back, so the count is the same on every machine.
func (m *machine) take(count, size int) {
	if size > 0 && count > (m.mostMemory-m.taken)/size {
		m.exceed(fmt.Sprintf("the script passed its memory limit of %d MiB, which counts every value that it builds; "+
			"look for a list or a string that grows without end", m.mostMemory>>20))
	}
	m.taken += max(count, 0) * size
}

// length counts the items of a value, and a step for every few. It gives 0 for what has none.
func (m *machine) length(v starlark.Value) (n int) {
	items, ok := v.(starlark.Iterable)
	if !ok {
		return 0
	}
	if n = starlark.Len(v); n >= 0 {
		m.spend(n / 4)
		return n
	}
	n = 0
	for range starlark.Elements(items) {
		m.spend(1)
		n++
	}
	return n
}

// weigh counts a walk through all of a value, and returns about how long its text is. A part that is shared counts
// each time, as it does when the value is printed or compared.
func (m *machine) weigh(v starlark.Value) int { return m.walk(v, 0, false) }

// hash counts the use of a value as a key.
func (m *machine) hash(v starlark.Value) { m.walk(v, 0, true) }

func (m *machine) walk(v starlark.Value, depth int, isKey bool) (size int) {
	if m.spend(1); depth > deepestValue {
		m.exceed("a value is nested too deeply, or holds itself")
	}
	add := func(part starlark.Value) {
		if part != nil {
			size += 2 + m.walk(part, depth+1, isKey)
		}
	}
	switch v := v.(type) {
	case starlark.String, starlark.Bytes:
		size = starlark.Len(v)
		m.spend(size / bytesPerStep)
	case starlark.Int, starlark.Float:
		if n, err := starlark.AsInt32(v); isKey && (err != nil || n != int(int16(n))) {
			m.crowd(v)
		}
		if _, err := starlark.AsInt32(v); err != nil {
			size = mostBits / 16
		}
	case *object:
		v.readAll()
		size = len(v.text)
		m.spend(size / 4)
	case *starlark.Dict:
		for key, value := range v.Entries() {
			add(key)
			add(value)
		}
	case *starlark.Function:
		for i := range v.NumParams() {
			add(v.ParamDefault(i))
		}
		for i := range v.NumFreeVars() {
			_, value := v.FreeVar(i)
			add(value)
		}
		size += len(v.Name())
	case *starlark.Builtin:
		add(v.Receiver())
	case starlark.Iterable:
		for item := range starlark.Elements(v) {
			add(item)
		}
	}
	return size + 8
}

// crowd counts the search through the other numbers that the interpreter puts in the same bucket, as it does all
// fractions between 0 and 1.
func (m *machine) crowd(number starlark.Value) {
	if m.numbers == nil {
		m.numbers, m.crowds = map[string]bool{}, map[uint16]int{}
	}
	hash, _ := number.Hash() // every number has one
	if text := number.String(); !m.numbers[text] {
		m.take(1, itemSize+len(text))
		m.numbers[text] = true
		m.crowds[uint16(hash)]++
	}
	m.spend(m.crowds[uint16(hash)] / 2)
}
