package scorefile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/table"
	"github.com/evpipe/evpipe/core/model"
)

// A poll reads a table of preferences. It holds the votes in memory, since those on one case may stand anywhere.
type poll struct {
	*reading
	*ballot
	votes []vote
	// sides are the two systems of a table whose rows do not name them.
	sides [2]string
	// ordersInNames says that the names of each row are already in the order that was shown.
	ordersInNames bool
	// byCandidate says that only the order's column tells the systems apart, by where it puts the candidate.
	byCandidate bool
	// byVotedName says that only the votes name the systems.
	byVotedName bool
}

// A voteRow is what the votes of one row have in common.
type voteRow struct {
	number       int
	id, content  string
	labels       []string // the cells of reading.labels
	sides        [2]string
	orderAsGiven string
}

type vote struct {
	*voteRow
	mark
	swapped bool
}

// readVotes reads a table as preferences, and reports whether it is one.
func (m *Mapping) readVotes(source Source, t *table.Table) (isPoll bool, err error) {
	// Most tables are told by their names alone, and cost no further pass.
	mayVote := func(name string) bool {
		return voteColumn().MatchString(Fold(name)) || slices.ContainsFunc(countNames, func(names [3]string) bool { return names[0] == Fold(name) })
	}
	if m.Preferences == nil || len(t.Columns) > 0 && !m.isAskedForVotes(t.Columns) && !slices.ContainsFunc(t.Columns, mayVote) {
		return false, nil
	}
	tallies, err := survey(t, sampleRows)
	if err != nil {
		return false, err
	}
	if b, err := m.findBallot(t.Columns, tallies); b == nil || err != nil {
		return false, err
	}
	if tallies, err = survey(t, allRows); err != nil {
		return false, err
	}
	b, err := m.findBallot(t.Columns, tallies)
	if b == nil || err != nil {
		return false, err
	}
	// The usual plan finds the case, the labels and the marks of errors among the other columns.
	own, taken := *m, b.columns()
	own.Value, own.Metrics, own.System, own.Ignore = t.Columns[taken[0]], nil, "", slices.Clone(m.Ignore)
	for _, column := range taken {
		own.Ignore = append(own.Ignore, t.Columns[column])
	}
	plan, err := own.check(t, tallies)
	if err != nil {
		return true, err
	}
	p := &poll{reading: own.newReading(source, t, plan), ballot: b}
	p.tallies.tallies = tallies
	if err := table.Map(t, p.parse, p.collect); err != nil {
		return true, err
	}
	if len(p.votes) == 0 {
		return true, errors.New("the table has no rows but totals")
	}
	if err := p.nameSides(m.System); err != nil {
		return true, err
	}
	if err := p.count(m.System); err != nil || !m.Preview || source.Account == nil {
		return true, err
	}
	return true, source.Account(p.fields())
}

type voteBatch struct {
	*batch
	votes []vote
}

func (p *poll) parse(rows *table.Rows) (voteBatch, error) {
	b := voteBatch{batch: newBatch(len(rows.Columns))}
	b.errored, b.lastMarks = make([]int, len(p.markers)), make([]cellSign, len(p.markers))
	text := func(column int) string {
		if column == none {
			return ""
		}
		return strings.Clone(composed(rows.Text(column)))
	}
	oneHot := !slices.ContainsFunc(p.counts, func(column int) bool { return column != none && p.tallies.tallies[column].rest > 0 })
	for rows.Next() {
		if skip, err := p.screen(rows); err != nil {
			return b, fmt.Errorf("%s: %w", p.table.Place(rows.Number), err)
		} else if skip {
			b.totals++
			continue
		}
		row := &voteRow{number: rows.Number, id: strings.Clone(p.caseOf(b.batch, rows)), orderAsGiven: text(p.order)}
		if b.rows++; p.input != none {
			row.content = b.digests[len(b.digests)-1]
		}
		for _, column := range p.labels {
			row.labels = append(row.labels, text(column))
		}
		for side, column := range p.ballot.names {
			if row.sides[side] = text(column); row.sides[side] == "" {
				return b, fmt.Errorf("%s: column %q is empty, so the row names no system; fill it in", p.table.Place(rows.Number), rows.Columns[column])
			}
		}
		before := len(b.votes)
		for _, column := range p.ballot.votes {
			b.votes = append(b.votes, vote{row, readMark(text(column)), slices.Contains(p.swapped, column)})
		}
		if p.counts != nil {
			b.votes = append(b.votes, vote{voteRow: row, mark: readCounts([3]string{text(p.counts[0]), text(p.counts[1]), text(p.counts[2])}, oneHot)})
		}
		// A script may write a tie where its judge broke.
		if p.readMarks(b.batch, rows); b.marks.all || len(b.marks.subjects) > 0 {
			for i := range b.votes[before:] {
				b.votes[before+i].mark = mark{}
			}
		}
	}
	return b, nil
}

func (p *poll) collect(b voteBatch) error {
	defer batches.Put(b.batch)
	p.votes, p.rows, p.totals = append(p.votes, b.votes...), p.rows+b.rows, p.totals+b.totals
	for i, n := range b.errored {
		p.errored[i] += n
	}
	return nil
}

// nameSides finds the two systems where the rows do not name them.
func (p *poll) nameSides(system string) error {
	if p.ballot.names != nil {
		p.ordersInNames = p.order != none && p.orderFollowsNames()
		return nil
	}
	named, lettered := map[string]int{}, 0
	for _, v := range p.votes {
		if v.choice == byName {
			named[v.name]++
		} else if v.choice > aTie {
			lettered++
		}
	}
	maps.DeleteFunc(named, func(name string, _ int) bool { return !mayNameSystem(name) })
	names := slices.SortedFunc(maps.Keys(named), func(a, b string) int { return cmp.Or(named[b]-named[a], cmp.Compare(a, b)) })
	switch order := Fold(p.votes[0].orderAsGiven); {
	case len(names) > 0 && named[names[0]] > lettered:
		if len(names) > 2 && 2*named[names[2]] > named[names[1]] {
			return fmt.Errorf("the column %q has more than two names, and no columns say which two were compared; add model_a and model_b, "+
				"or list it in ignore if it holds no votes", p.table.Columns[p.ballot.votes[0]])
		}
		other := "baseline"
		p.byVotedName = true
		if isBaseline(names[0]) {
			other = "candidate"
		}
		if system != "" && system != names[0] {
			other = system
		}
		if p.sides = [2]string{names[0], append(names, other)[1]}; isBaseline(p.sides[0]) || !isBaseline(p.sides[1]) && p.sides[1] < p.sides[0] {
			p.sides = [2]string{p.sides[1], p.sides[0]}
		}
	case p.style == asCandidate || strings.Contains(order, "candidate") || strings.Contains(order, "baseline"):
		p.sides, p.byCandidate = [2]string{cmp.Or(system, "candidate"), "baseline"}, true
	default:
		p.sides = [2]string{"A", "B"}
	}
	for _, v := range p.votes {
		v.sides = p.sides
	}
	return nil
}

func mayNameSystem(cell string) bool {
	_, k := parseCell(cell)
	return k == text && !errorPhrase().MatchString(cell) && !isAmong(cell, []string{"invalid", "unknown", "unclear", "unparsed"})
}

func isBaseline(name string) bool { return baselineWords.has(Fold(name)) }

// orderFollowsNames reports whether the order's column only repeats that some rows have their names reversed.
func (p *poll) orderFollowsNames() bool {
	orders, bothWays := map[[2]string]string{}, false
	for _, v := range p.votes {
		if order, seen := orders[v.sides]; seen && order != v.orderAsGiven {
			return false
		}
		_, mirrored := orders[[2]string{v.sides[1], v.sides[0]}]
		orders[v.sides], bothWays = v.orderAsGiven, bothWays || mirrored
	}
	return bothWays
}

// resolve returns the share of a vote that went to the first of its sides, or Missing, and which side was shown first.
func (p *poll) resolve(v vote) (share float64, first int, err error) {
	letters := p.mapping.Letters
	if p.order != none && !p.ordersInNames {
		sides := v.sides
		if p.byCandidate {
			sides, letters = [2]string{"candidate", "baseline"}, "position"
		}
		if first = firstShown(v.orderAsGiven, p.style, sides); first == none || p.style == asCandidate && p.ballot.names != nil {
			return 0, 0, fmt.Errorf("%s: the cell in column %q does not say which answer was shown first; write AB or BA, "+
				"or list the column in ignore if it is about something else", p.table.Place(v.number), p.table.Columns[p.order])
		}
	}
	if v.swapped {
		first = 1 - first
	}
	if side := slices.IndexFunc(v.sides[:], func(name string) bool { return name == v.name || v.choice == byName && Fold(name) == Fold(v.name) }); side != none &&
		(v.choice == byName || p.ballot.names != nil) {
		return float64(1 - side), first, nil
	}
	switch {
	case p.byVotedName && v.choice != aTie: // among names, a letter stands for neither
		return model.Missing(), first, nil
	case v.choice == unreadable, v.choice == byName && v.name != "0" && v.name != "0.0":
		return model.Missing(), first, nil
	case v.choice == byName:
		return 0, 0, fmt.Errorf("%s: a vote of 0 could be a tie or either answer; write the votes as A, B and tie", p.table.Place(v.number))
	case first == 0, v.choice == aTie, v.choice == bySide && letters != "position", v.choice == byLetter && letters == "system":
		return v.share, first, nil
	case v.choice == byLetter && letters == "":
		return 0, 0, fmt.Errorf("%s: the answers were swapped here, and a vote such as A could mean either of them. Set letters = \"position\" if A is the "+
			"answer that was shown first, or letters = \"system\" if it is the same system in both orders (with no pipeline, --set letters=position)", p.table.Place(v.number))
	}
	return 1 - v.share, first, nil
}

// systemName keeps a name that reads like a prompt out of the bundle.
func systemName(cell string) string {
	if isSentence(cell) {
		return "id-" + digest(cell)
	}
	return ingest.DistinctName(cell)
}

func (p *poll) fields() []model.Field {
	fields := p.reading.fields()
	for _, column := range p.columns() {
		role := "vote"
		if column == p.order {
			role = "order shown"
		} else if slices.Contains(p.ballot.names, column) {
			role = "system"
		}
		fields[column] = model.Field{Name: fields[column].Name, ReadAs: role}
	}
	for column := range fields {
		if f := &fields[column]; f.Setting != "case" && f.Setting != "attempt" && f.Setting != "cluster" {
			f.Setting, f.MayHoldScores, f.Members = "", false, nil
		}
	}
	return fields
}
