package otlp

import (
	"cmp"
	"slices"

	"github.com/evpipe/evpipe/core/ingest/regroup"
)

// A link is something in a span that may tie its trace to another. It holds only hashes.
type link struct {
	kind             linkKind
	key, trace, time uint64
}

type linkKind uint8

const (
	sessionLink linkKind = iota // the span names a session
	madeLink                    // a model made this tool call, or said these words
	citeLink                    // a model's input has this tool call as its last
	stockLink                   // the span has a session such as "default"
	caseLink
	attemptLink
	resourceLink // the key is the number of the span's resource, which may name a case
)

func callKey(id, tool string) uint64 { return hash([]byte(id + "\x00" + tool)) }

// joins works out which traces are turns of one conversation: those that share a session, and
// those whose input has a tool call that just one other trace made. Traces of different test cases are never joined.
type joins struct {
	// leaders has, for each trace that is joined to another, a trace of its group, which leads to the group's first.
	leaders map[uint64]uint64
	// sessions has the traces of each session, stock those of each placeholder, and inSession those that have a session.
	sessions, stock []sighting
	// cases has the case of each trace or leader that has one, and resources a resource of each trace.
	cases     map[uint64]caseID
	resources map[uint64]uint64
	// unsure has the traces that a session may or may not tie to others.
	unsure      map[uint64]bool
	inSession   map[uint64]bool
	made, cited []sighting
	// models has the encoded spans of model calls, under one key.
	models                 regroup.Grouper
	modelCount, modelRoots int
}

type sighting struct{ key, trace, time uint64 }

func compareSightings(a, b sighting) int {
	return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.trace, b.trace), cmp.Compare(a.time, b.time))
}

func newJoins() *joins {
	return &joins{
		leaders: map[uint64]uint64{}, inSession: map[uint64]bool{}, cases: map[uint64]caseID{}, resources: map[uint64]uint64{}, unsure: map[uint64]bool{},
		models: regroup.Grouper{Budget: 2 << 20},
	}
}

func (j *joins) add(links []link) {
	for _, l := range links {
		switch l.kind {
		case sessionLink:
			j.sessions, j.inSession[l.trace] = appendNew(j.sessions, l), true
		case stockLink:
			j.stock = appendNew(j.stock, l)
		case caseLink, attemptLink:
			var id caseID
			id[l.kind-caseLink] = l.key
			j.cases[l.trace], _ = j.cases[l.trace].with(id)
		case resourceLink:
			j.resources[l.trace] = l.key
		case madeLink:
			j.made = append(j.made, sighting{l.key, l.trace, l.time})
		case citeLink:
			if !j.inSession[l.trace] {
				j.cited = append(j.cited, sighting{l.key, l.trace, l.time})
			}
		}
	}
}

// appendNew adds a trace to a session's, unless it was just added: each of its spans may name the session.
func appendNew(list []sighting, l link) []sighting {
	if seen := (sighting{key: l.key, trace: l.trace}); !slices.Contains(list[max(0, len(list)-16):], seen) {
		return append(list, seen)
	}
	return list
}

func (j *joins) join(a, b uint64) {
	a, b = j.leader(a), j.leader(b)
	if id, agree := j.cases[a].with(j.cases[b]); a != b && agree {
		if j.leaders[b], j.leaders[a] = a, a; id != (caseID{}) {
			j.cases[a] = id
		}
	}
}

// eachSession passes on the traces of each session, without repeats.
func eachSession(list []sighting, use func(traces []sighting)) {
	slices.SortFunc(list, compareSightings)
	for list = slices.Compact(list); len(list) > 0; {
		count := 1
		for count < len(list) && list[count].key == list[0].key {
			count++
		}
		use(list[:count])
		list = list[count:]
	}
}

// joinSession joins a session's traces, case by case if it has several.
func (j *joins) joinSession(traces []sighting) {
	var all caseID
	several := false
	for _, s := range traces {
		id, agree := all.with(j.cases[s.trace])
		all, several = id, several || !agree
	}
	firsts := map[caseID]uint64{}
	for _, s := range traces {
		switch id := j.cases[s.trace]; {
		case !several:
			j.join(traces[0].trace, s.trace)
		case id[0] == 0 || id[1] == 0 && all[1] != 0:
			j.unsure[s.trace] = true
		default:
			firsts[id] = cmp.Or(firsts[id], s.trace)
			j.join(firsts[id], s.trace)
		}
	}
}

// doubtStock finds the traces of a placeholder session that neither a join nor their cases settle.
func (j *joins) doubtStock(traces []sighting) {
	firsts := map[caseID]uint64{}
	for _, s := range traces {
		leader := j.leader(s.trace)
		id := j.cases[leader]
		if firsts[id] = cmp.Or(firsts[id], leader); firsts[id] != leader && !j.inSession[s.trace] {
			j.unsure[s.trace] = true
		}
	}
}

func (j *joins) leader(trace uint64) uint64 {
	for {
		up, joined := j.leaders[trace]
		if !joined || up == trace {
			return trace
		}
		j.leaders[trace], trace = j.leaders[up], up
	}
}

// makers returns the sightings of a call or of words in models' replies, by trace.
func (j *joins) makers(key uint64) []sighting {
	first, _ := slices.BinarySearchFunc(j.made, key, func(s sighting, key uint64) int { return cmp.Compare(s.key, key) })
	count, _ := slices.BinarySearchFunc(j.made[first:], key, func(s sighting, key uint64) int { return cmp.Or(cmp.Compare(s.key, key), -1) })
	return j.made[first:][:count]
}

// finish joins traces by their sessions, and by the calls that they cite. Scripted models reuse ids, so one that
// several traces made joins none.
func (j *joins) finish(resources []*resource) error {
	for trace, index := range j.resources {
		if id, _ := j.cases[trace].with(caseIDOf(resources[index].values)); id != (caseID{}) {
			j.cases[trace] = id
		}
	}
	eachSession(j.sessions, j.joinSession)
	slices.SortFunc(j.made, compareSightings)
	for _, cite := range j.cited {
		makers := j.makers(cite.key)
		if !j.inSession[cite.trace] && len(makers) > 0 && makers[0].trace == makers[len(makers)-1].trace && makers[0].time <= cite.time {
			j.join(makers[0].trace, cite.trace)
		}
	}
	err := j.joinDuplicates()
	j.models.Close()
	eachSession(j.stock, j.doubtStock)
	*j = joins{leaders: j.leaders, made: j.made, unsure: j.unsure}
	return err
}

// groupOf returns what a trace has in common with the other turns of its conversation, if there are any. j may be nil.
func (j *joins) groupOf(traceID string) (group uint64, joined bool) {
	if j == nil || len(j.leaders) == 0 {
		return 0, false
	}
	trace := hash([]byte(traceID))
	_, joined = j.leaders[trace]
	return j.leader(trace), joined
}

// saidElsewhere reports whether a model said some words in a trace other than this one.
func (j *joins) saidElsewhere(words uint64, traceID string) bool {
	makers, trace := j.makers(words), hash([]byte(traceID))
	return len(makers) > 0 && (makers[0].trace != trace || makers[len(makers)-1].trace != trace)
}
