package scorefile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/lazy"
)

// Preferences are the settings for a table of votes between two answers. Embed it.
type Preferences struct {
	Winner        string `json:"winner" doc:"The column that says which of two answers was preferred. It makes the table one of preferences."`
	WinnerSwapped string `json:"winner_swapped" doc:"With winner, the column of the vote on the same answers, shown in the other order."`
	Letters       string `json:"letters" oneof:"position,system" doc:"What a vote of A or B means where the order was swapped: the position on the screen, or the same system in both orders."`
}

// A ballot says which columns of a table hold preferences.
type ballot struct {
	// votes hold a word such as A or tie, and swapped are those of them that are on the other order.
	votes, swapped []int
	// counts has the columns that count the votes for A, for B and for a tie. The last may be none.
	counts []int
	// names has the columns that name A and B.
	names []int
	// order says which system was shown first, in the way of its style.
	order int
	style orderStyle
}

type orderStyle uint8

const (
	inWords     orderStyle = iota // AB, swapped, candidate_first, or the name of a system
	asFlag                        // true if the answers were swapped
	asCandidate                   // the position of the candidate
)

// The usual names of these columns, as Fold gives them.
var (
	countNames = [][3]string{
		{"winnermodela", "winnermodelb", "winnertie"}, {"winnera", "winnerb", "winnertie"}, {"awins", "bwins", "ties"},
		{"winsa", "winsb", "ties"}, {"avotes", "bvotes", "tievotes"}, {"votesa", "votesb", "votestie"},
		{"prefera", "preferb", "prefertie"}, {"abetter", "bbetter", "tie"}, {"a", "b", "tie"},
	}
	pairNames = [][2]string{
		{"modela", "modelb"}, {"systema", "systemb"}, {"model1", "model2"}, {"system1", "system2"}, {"varianta", "variantb"},
		{"modelaname", "modelbname"}, {"firstmodel", "secondmodel"}, {"leftmodel", "rightmodel"}, {"modelleft", "modelright"},
		{"firstsystem", "secondsystem"}, {"generator1", "generator2"}, {"model", "opponent"}, {"system", "opponent"},
	}
	// These may hold the answers themselves.
	loosePairNames = [][2]string{{"first", "second"}, {"left", "right"}, {"a", "b"}}
	orderNames     = [...][]string{
		inWords:     strings.Fields("order presentationorder presentation ordering shownfirst firstshown first position"),
		asFlag:      strings.Fields("swapped isswapped swap flipped isflipped reversed"),
		asCandidate: strings.Fields("candidateposition candidateslot candidateside"),
	}
	voteColumn = lazy.Regexp(`^(g1|g2|ab|ba)?(?:judge|human|pairwise|llm|rater|annotator)?(\d*)` +
		`(?:winner|preference|preferred|vote|verdict|choice|judge?ment|better)(?:model|system|answer|response)?` +
		`(ab|ba|original|forward|swapped|swap|reversed?|flipped|order1|order2)?(\d*)$`)
	swappedWords = wordList(strings.Fields("ba g2 swapped swap reversed reverse flipped order2"))
	sideColumn   = lazy.Regexp(`(?i)(^|[ _.-])(a|b|1|2|ab|ba)($|[ _.-])`)
)

// columns lists those that the ballot takes.
func (b *ballot) columns() []int {
	return slices.DeleteFunc(slices.Concat(b.votes, b.counts, b.names, []int{b.order}), func(column int) bool { return column == none })
}

// isAskedForVotes reports whether a setting, or a rule on a metric that no column gives, calls for preferences.
func (m *Mapping) isAskedForVotes(columns []string) bool {
	return m.Winner != "" || slices.ContainsFunc(m.Named, func(named model.NamedMetric) bool {
		return (named.Name == cases.WinRate || named.Name == cases.PositionBias) && !Has(columns, named.Name)
	})
}

// findBallot returns the columns of a table of preferences, or nil if it is to be read as one of scores.
// Unless it is asked to, it takes no table that a written pipeline could be reading in another way.
func (m *Mapping) findBallot(columns []string, tallies []tally) (*ballot, error) {
	if m.Preferences == nil || m.tool.Name != "" || m.Winner == "" && (m.Value != "" || m.Metric != "" || len(m.Metrics) > 0) {
		return nil, nil
	}
	p := &planner{Mapping: m, columns: columns, tallies: tallies, taken: make([]bool, len(columns))}
	for column, name := range columns {
		p.taken[column] = Has(m.Ignore, name)
	}
	if m.WinnerSwapped != "" && m.Winner == "" {
		return nil, errors.New("winner_swapped needs winner, the column of the vote on the first order")
	}
	b, asked := &ballot{order: none}, m.isAskedForVotes(columns)
	rivals := p.findVotes(b, asked)
	if p.err != nil || len(b.votes)+len(b.counts) == 0 {
		return nil, p.err
	}
	p.findSides(b)
	isLong := p.has(metricNames[:2]) || p.has(metricNames) && p.has(valueNames)
	if m.Winner == "" && (isLong || slices.ContainsFunc(columns, m.isAsked) || !asked && (!p.isPlain(b) || p.hasOtherScores(b))) {
		return nil, nil
	}
	if rivals {
		return nil, fmt.Errorf("%q and %q both hold votes; name the one to read in winner", columns[b.votes[0]], columns[b.votes[1]])
	}
	return b, p.err
}

// findVotes finds the columns of votes, and reports whether they are of different kinds, as a judge's and people's are.
func (p *planner) findVotes(b *ballot, asked bool) (rivals bool) {
	if p.Winner != "" {
		b.votes, b.swapped = p.all("winner", []string{p.Winner}), p.all("winner_swapped", []string{p.WinnerSwapped})
		b.votes = append(b.votes, b.swapped...)
		return false
	}
	var ordered, plain []int
	kinds := map[string]bool{}
	for column, name := range p.columns {
		parts, t := voteColumn().FindStringSubmatch(Fold(name)), &p.tallies[column]
		// Numbers and words such as pass are scores, unless 1 and 2 are asked for as votes.
		if parts == nil || p.taken[column] || !t.mostlyText() && (!asked || !t.within(1, 2)) {
			continue
		}
		order := parts[1] + parts[3]
		if swappedWords.has(order) {
			b.swapped = append(b.swapped, column)
		} else if order != "" {
			ordered = append(ordered, column)
		} else {
			plain, kinds[strings.Map(dropDigit, Fold(name))] = append(plain, column), true
		}
	}
	// A plain column beside one for each order only sums those up.
	if b.votes = slices.Concat(plain, ordered, b.swapped); len(ordered) > 0 && len(b.swapped) > 0 {
		b.votes, kinds = slices.Concat(ordered, b.swapped), nil
	}
	for _, names := range countNames {
		first, second, tie := p.free(names[:1]), p.free(names[1:2]), p.free([]string{names[2], "tie", "ties"})
		if len(b.votes) == 0 && b.counts == nil && first != none && second != none && (tie != none || names[0] != "a") {
			b.counts = []int{first, second, tie}
		}
	}
	for _, column := range b.columns() {
		p.take(column)
	}
	return len(kinds) > 1
}

func dropDigit(r rune) rune {
	if r >= '0' && r <= '9' {
		return -1
	}
	return r
}

// findSides finds the columns that name the two systems, and say which was shown first.
func (p *planner) findSides(b *ballot) {
	for i, names := range slices.Concat(pairNames, loosePairNames) {
		first, second := p.free(names[:1]), p.free(names[1:])
		if b.names == nil && first != none && second != none && (i < len(pairNames) || !p.tallies[first].hasProse && !p.tallies[second].hasProse) {
			b.names = []int{p.take(first), p.take(second)}
		}
	}
	for style, names := range orderNames {
		if column := p.free(names); column != none && !p.tallies[column].hasProse {
			b.order, b.style = p.take(column), orderStyle(style)
		}
	}
}

// isPlain reports whether the columns can only be votes. A lone verdict or choice may be a grade or an answer.
func (p *planner) isPlain(b *ballot) bool {
	return b.counts != nil || b.names != nil || b.swapped != nil || slices.ContainsFunc(b.votes, func(column int) bool {
		name := Fold(p.columns[column])
		return strings.Contains(name, "winner") || strings.Contains(name, "prefer")
	})
}

// hasOtherScores reports whether the table could be meant as one of scores. A pipeline that names no win rate keeps
// any number that it read. A first look passes over amounts, and numbers that are about one of the two answers.
func (p *planner) hasOtherScores(b *ballot) bool {
	for column, name := range p.columns {
		if t := &p.tallies[column]; t.numbers() == 0 || t.mostlyText() || neverScores(name) || Has(p.Ignore, name) {
			continue
		}
		isAside := p.taken[column] || sideColumn().MatchString(name) || cases.IsAmount(name) || cases.IsNoScore(name) ||
			proseWords.ends(wordsOf(name)) || markerOf(name, nil).style == anyText
		if !p.Preview || !isAside && (b.names == nil || namesScore(name)) {
			return true
		}
	}
	return false
}

// A choice is what a vote says, before it is known who stood where.
type choice uint8

const (
	unreadable choice = iota
	aTie
	byLetter   // A or B, which may be a position or a system
	bySide     // model_a or model_b, the system in that column
	byPosition // first or second
	byName
)

// A mark is one vote.
type mark struct {
	choice choice
	// share is the part of the vote that went to A, or to the first.
	share float64
	name  string
}

var voteWords = func() map[string]mark {
	all := map[string]mark{}
	add := func(c choice, share float64, words string) {
		for word := range strings.FieldsSeq(words) {
			all[word] = mark{choice: c, share: share}
		}
	}
	add(aTie, 0.5, "tie tied draw equal same both neither bothbad bothgood tie(bothbad) tie(bothgood) tiebothbad nopreference = a=b b=a [[c]]")
	add(byLetter, 1, "a 1 1.0 a>b a>>b b<a awins aisbetter abetter responsea answera outputa assistanta optiona response1 answer1 output1 assistant1")
	add(byLetter, 0, "b 2 2.0 b>a b>>a a<b bwins bisbetter bbetter responseb answerb outputb assistantb optionb response2 answer2 output2 assistant2")
	add(bySide, 1, "modela systema model1 system1 varianta")
	add(bySide, 0, "modelb systemb model2 system2 variantb")
	add(byPosition, 1, "first left leftvote")
	add(byPosition, 0, "second right rightvote")
	return all
}()

// readMark reads a cell of votes. Any word that is no vote may be the name of a system.
func readMark(cell string) mark {
	word := Fold(cell)
	m, found := voteWords[word]
	if !found {
		m, found = voteWords[strings.Trim(word, `[]"'*.`)]
	}
	if _, k := parseCell(cell); !found && k != absent && k != nested && !isSentence(cell) {
		m.choice = byName
	}
	m.name = cell
	return m
}

// readCounts reads the cells that count the votes for A, for B and for a tie. An empty one beside others is 0.
func readCounts(cells [3]string, oneHot bool) mark {
	var counts [3]float64
	for i, cell := range cells {
		switch value, _ := parseCell(cell); {
		case strings.EqualFold(cell, "x"):
			counts[i] = 1
		case value >= 0:
			counts[i] = value
		case cell != "":
			return mark{}
		}
	}
	total := counts[0] + counts[1] + counts[2]
	if total == 0 || total > 1e15 || oneHot && total != 1 {
		return mark{}
	}
	return mark{choice: byLetter, share: (counts[0] + counts[2]/2) / total}
}

var (
	baselineWords  = wordList(strings.Fields("baseline old before previous reference control champion production prod main"))
	unswappedWords = wordList(strings.Fields("ab a,b a/b a|b original normal forward default unswapped afirst"))
)

// firstShown returns which of two systems an order's cell puts first, or none.
func firstShown(cell string, style orderStyle, sides [2]string) int {
	word := Fold(cell)
	flag, _ := parseCell(cell)
	switch vote := readMark(cell); {
	case style == asFlag && (flag == 0 || flag == 1):
		return int(flag)
	case style == asFlag, style == inWords && !model.IsMissing(flag):
		return none
	case style == asCandidate && (vote.choice < byLetter || vote.choice == byName):
		return none
	case vote.choice >= byLetter && vote.choice != byName:
		return int(1 - vote.share)
	case unswappedWords.has(word):
		return 0
	case swappedWords.has(word) || slices.Contains([]string{"b,a", "b/a", "b|a", "bfirst"}, word):
		return 1
	}
	// One name may start the other, so the longer is tried first.
	longer := 0
	if len(sides[1]) > len(sides[0]) {
		longer = 1
	}
	for _, side := range []int{longer, 1 - longer} {
		if rest, found := strings.CutPrefix(word, Fold(sides[side])); found && (rest == "second" || rest == "last") {
			return 1 - side
		} else if found && (rest == "" || rest == "first" || strings.HasSuffix(rest, Fold(sides[1-side]))) {
			return side
		}
	}
	return none
}
