package tracefile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/ingest"
)

// A unit is the events that share one id: that of a trace, of a run or of a conversation.
type unit struct {
	unitKey
	seen            bool // some event has the id, beyond naming it as a parent
	parent, session *unit

	// The rest describes a unit that others belong to, which becomes one trace.
	id        string
	home      int     // its first file
	traces    []*unit // the first two of its members that a "trace" key names
	members   int
	manyFiles bool
}

type unitKey struct {
	role  role // noRole for a "trace" key, and sessionRole for any id of a conversation
	file  int  // of a run, as its id may be that of a whole job
	value string
}

// joins reports whether the unit's runs are turns of one conversation, and not executions of their own.
func (u *unit) joins() bool {
	return u != nil && (u.role == sessionRole || u.role == traceRole && u.manyFiles)
}

func (u *unit) top() *unit {
	for u.parent != nil {
		u = u.parent
	}
	return u
}

// group returns the unit whose trace this one's events are in.
func (u *unit) group() *unit {
	if u = u.top(); u.session != nil {
		return u.session.top()
	}
	return u
}

// A stretch is the lines of a file from one outermost run_started to the next. Lines
// with no id belong with the others of their stretch.
type stretch struct {
	stretchKey
	units    []*unit
	bare     int  // the first line with no id
	labelled bool // an id is on more than the starts and ends of runs
	// open has the runs that have started and not ended. They nest unless one has an event while a later one is open.
	open    []*unit
	crossed bool
	nested  bool // one unit has an event inside another's run
}

type stretchKey struct{ file, number int }

// A sighting is a unit in a file, and in a conversation if the line names one.
type sighting struct {
	own, session *unit
	file         int
}

// links works out which events belong together, from ids other than "trace".
// It sees every line once before it is asked about any.
type links struct {
	units     map[unitKey]*unit
	parents   [][2]*unit
	sightings []sighting
	numbers   map[sighting]int // from 1
	stretches []*stretch       // the last, and those that need a second look
	bare      map[stretchKey]*unit
	byID      map[string]*unit
	// shared has the first conversation under each id that does not settle the conversation alone.
	shared map[string]*unit
	joined bool // some trace has several parts
	cases  *caseBook
	// stock says where a session has an id such as "default", if one does.
	stock string

	unplaced, doubts ingest.Tally
}

func newLinks(cases *caseBook) *links {
	return &links{
		units: map[unitKey]*unit{}, numbers: map[sighting]int{}, bare: map[stretchKey]*unit{},
		byID: map[string]*unit{}, shared: map[string]*unit{}, cases: cases,
	}
}

func (k *links) unit(r role, file int, value string) *unit {
	if value == "" {
		return nil
	}
	key := unitKey{r, file, value}
	if k.units[key] == nil {
		k.units[key] = &unit{unitKey: key}
	}
	return k.units[key]
}

// isLoggersThread reports whether a thread_id is likely the process's thread, and no conversation.
func isLoggersThread(id string) bool {
	return strings.Trim(id, "0123456789") == "" || id == "main" || id == "MainThread" || strings.HasPrefix(id, "Thread")
}

// sight returns the units that a line names.
func (k *links) sight(e *entry) sighting {
	ids := e.ids
	if ids == nil {
		ids = new([roleCount]string)
	}
	s := sighting{file: e.from, own: k.unit(noRole, 0, string(e.trace))}
	if s.own == nil {
		s.own = k.unit(traceRole, 0, ids[traceRole])
	}
	if s.own == nil {
		s.own = k.unit(runRole, e.from, ids[runRole])
	}
	thread, session := ids[threadRole], ids[sessionRole]
	conversation := ids[conversationRole]
	for _, id := range [...]*string{&conversation, &thread, &session} {
		if ingest.IsStockSession([]byte(*id)) {
			if k.stock == "" {
				k.stock = fmt.Sprintf("the session %q looks like a placeholder, so its traces were not joined; give each conversation an id of its own, or none", *id)
			}
			*id = ""
		}
	}
	if isLoggersThread(thread) && (s.own != nil || session != "") {
		thread = ""
	}
	if thread != "" && session != "" && thread != session {
		thread = session + "/" + thread
	}
	name := cmp.Or(conversation, thread, session)
	if k.cases.parted[name] {
		testCase := k.cases.caseOf(e, s.own)
		if (testCase == "" || !k.cases.named) && k.doubts.Count == 0 {
			k.doubts.Add(`one session has several cases, which are judged apart; name the key of the test case in case, and record it in every run`)
		}
		if name = testCase + "/" + name; testCase == "" && s.own != nil {
			name = ""
		}
	}
	s.session = k.unit(sessionRole, 0, name)
	return s
}

// see takes the next line of the first reading.
func (k *links) see(e *entry, f *file) {
	s := k.sight(e)
	u := cmp.Or(s.own, s.session)
	k.stretchOf(e).add(u, e)
	k.cases.add(e, s.own)
	if u == nil {
		return
	}
	if k.numbers[s] == 0 {
		k.sightings = append(k.sightings, s)
		k.numbers[s], u.seen = len(k.sightings), true
		k.seeWiderIDs(s, e, f)
	}
	if e.ids == nil {
		return
	}
	for _, pair := range [...][2]*unit{
		{s.own, k.unit(runRole, e.from, e.ids[parentRunRole])},
		{s.session, k.unit(sessionRole, 0, e.ids[parentSessionRole])},
	} {
		if pair[0] != nil && pair[1] != nil && (len(k.parents) == 0 || k.parents[len(k.parents)-1] != pair) {
			k.parents = append(k.parents, pair)
		}
	}
}

// seeWiderIDs notes conversations that one id tells apart and another joins.
func (k *links) seeWiderIDs(s sighting, e *entry, f *file) {
	if s.session == nil {
		return
	}
	s.session.seen = true
	for _, r := range [...]role{threadRole, sessionRole} {
		id := e.ids[r]
		if id == "" || k.cases.parted[id] || ingest.IsStockSession([]byte(id)) || r == threadRole && isLoggersThread(id) {
			continue
		}
		if k.shared[id] = cmp.Or(k.shared[id], s.session); k.shared[id] != s.session {
			k.doubts.Add(fmt.Sprintf("line %d of %s shares a session or thread with another conversation; record only the id that names a conversation", e.line, f.Name))
		}
	}
}

func (k *links) stretchOf(e *entry) *stretch {
	key, last := stretchKey{e.from, e.stretch}, len(k.stretches)-1
	if last >= 0 && k.stretches[last].stretchKey == key {
		return k.stretches[last]
	}
	if last >= 0 && k.stretches[last].bare == 0 && len(k.stretches[last].units) < 2 {
		k.stretches = k.stretches[:last]
	}
	k.stretches = append(k.stretches, &stretch{stretchKey: key})
	return k.stretches[len(k.stretches)-1]
}

func (s *stretch) add(u *unit, e *entry) {
	if u == nil {
		s.bare = cmp.Or(s.bare, e.line)
		return
	}
	const recent = 8
	if !slices.Contains(s.units[max(len(s.units)-recent, 0):], u) {
		s.units = append(s.units, u)
	}
	s.labelled = s.labelled || !e.kind.starts() && !e.kind.ends()
	if s.crossed {
		return
	}
	at := slices.Index(s.open, u)
	s.nested = s.nested || at < 0 && len(s.open) > 0
	switch {
	case at >= 0 && at < len(s.open)-1:
		s.crossed = true
	case at >= 0 && e.kind.ends():
		s.open = s.open[:at]
	case at < 0 && e.kind.starts():
		s.open = append(s.open, u)
	}
}

// settle ends the first reading.
func (k *links) settle(files []file) {
	for _, pair := range k.parents {
		adopt(pair[0], pair[1])
	}
	for _, s := range k.stretches {
		// Ids on starts and ends alone cannot part the events between them, so these runs nest.
		if s.bare > 0 && !s.labelled && !s.crossed {
			for _, u := range s.units {
				if u.role == runRole {
					adopt(u, s.units[0])
				}
			}
		}
	}
	k.rewind()
	k.name(files)
	for _, s := range k.stretches {
		k.settleStretch(s, &files[s.file])
	}
}

// rewind gives each run the first conversation that it names, or else that a run inside it does.
func (k *links) rewind() {
	if k == nil {
		return
	}
	for _, inside := range []bool{true, false} {
		for _, s := range slices.Backward(k.sightings) {
			if s.own != nil && s.session != nil && (s.own.parent != nil) == inside {
				s.own.top().session = s.session
			}
		}
	}
}

func adopt(child, parent *unit) {
	if child.parent == nil && parent.seen && parent.top() != child {
		child.parent = parent.top()
	}
}

func (k *links) settleStretch(s *stretch, f *file) {
	if len(s.units) == 0 {
		return
	}
	first := s.units[0].group()
	apart := slices.IndexFunc(s.units, func(u *unit) bool { return u.group() != first })
	if s.bare > 0 {
		k.bare[s.stretchKey] = first
	}
	switch {
	case apart < 0:
	case s.bare > 0:
		k.unplaced.Add(fmt.Sprintf("%s, line %d", f.Name, s.bare))
	case !s.crossed && s.nested && s.units[apart].group().role == runRole:
		k.doubts.Add(fmt.Sprintf(`the run %q in %s lies inside another; give it a "parent_run_id", or give each execution a "trace" key`, s.units[apart].value, f.Name))
	}
}

func (s sighting) group() *unit {
	if s.session != nil && (s.own == nil || s.own.parent == nil) {
		return s.session.top()
	}
	return s.own.group()
}

// name gives each trace its id.
func (k *links) name(files []file) {
	var groups []*unit
	inFile := make([]int, len(files))
	for _, s := range k.sightings {
		g := s.group()
		if g.members++; g.members == 1 {
			groups, g.home = append(groups, g), s.file
			inFile[s.file]++
		}
		g.manyFiles = g.manyFiles || g.home != s.file
		k.joined = k.joined || g.members > 1 && g.joins()
		if s.own == nil {
			continue
		}
		if s.own.role == noRole && len(g.traces) < 2 && !slices.Contains(g.traces, s.own) {
			g.traces = append(g.traces, s.own)
		}
		if g != s.own.group() && !files[s.file].recording.framed {
			k.doubts.Add(fmt.Sprintf("the events of %q in %s have more than one conversation's id; give them one id, or split them into separate traces", s.own.value, files[s.file].Name))
		}
	}
	duplicates := map[string]int{}
	for _, g := range groups {
		f, id := &files[g.home], g.value
		switch {
		case len(g.traces) == 1 || len(g.traces) > 1 && f.Rerun:
			id = g.traces[0].value
		case len(g.traces) == 0 && (inFile[g.home] == 1 || f.Rerun):
			id = string(f.id)
		case g.role == runRole && len(files) > 1:
			id = string(f.id) + "/" + id
		}
		for g.id = id; k.byID[g.id] != nil; g.id = duplicateID(id, duplicates[id]+1) {
			duplicates[id]++
		}
		k.byID[g.id] = g
	}
}

// place gives a line of the second reading its trace, and the number of its part of that trace.
func (k *links) place(e *entry, f *file) {
	s := k.sight(e)
	g := k.bare[stretchKey{e.from, e.stretch}]
	if s.own != nil || s.session != nil {
		if s.own != nil && s.session != nil && s.own.parent == nil {
			s.own.session = s.session // for its later lines that name none
		}
		g = s.group()
	}
	if g == nil {
		// These lines are an execution of their own, whose id must be no other's.
		for n := 1; k.byID[string(e.id)] != nil; n++ {
			e.id = []byte(duplicateID(string(f.id), n+1))
		}
		return
	}
	e.id = []byte(g.id)
	if s.own != nil && s.own.role != runRole && e.ids != nil && e.ids[runRole] != "" && e.ids[parentRunRole] == "" {
		e.run = ingest.KeyOf(e.ids[runRole])[0]
	}
	if s.own != nil {
		s.session = nil // which only some of its lines may name
		if k.numbers[s] == 0 {
			k.numbers[s] = len(k.numbers) + 1
		}
		e.part = k.numbers[s]
	}
}
