package scorefile

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/ingest/table"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/lazy"
)

// A style is a way in which a column tells that a row was not graded.
type style uint8

const (
	noStyle    style = iota
	anyText          // error: any message, or true
	falseMarks       // graded: false
	status           // status: a word such as timeout
	errorText        // error_type, which may also class wrong answers: only a word such as timeout
	mayBeTrue        // failed: true may be an error, or the verdict
	mayBeFalse       // success: so may false
	mayBeText        // output: a message may stand in place of the answer
	members          // an object, whose members may have any of these styles
)

// A marker is a column that tells of errors.
type marker struct {
	column int
	style  style
	// subject, if it is set, is that of the only metrics that it speaks of, as in toxicity_error.
	subject string
	// numbers says that a number is a code or a flag, and no count or distance.
	numbers bool
	// counts says that its name is a plural, so that even a 1 is a count.
	counts bool
	// strict says that the column has a word such as ok, so that any other is an error.
	strict bool
	// ofGrader says that the column has a grader's words, and not the system's.
	ofGrader bool
}

// A sign is what a cell says of its row.
type sign uint8

const (
	sound sign = iota
	doubtful
	errored
)

var (
	errorWords = wordList(strings.Fields(`error errors err errored exception exceptions exc traceback stacktrace stack fehler erreur errore erro 错误
		timeout timedout timed skipped skip crashed crash aborted cancelled canceled ungraded unscored ratelimited limited`))
	gradedWords  = wordList(strings.Fields("graded scored judged evaluated"))
	statusWords  = wordList(strings.Fields("status state outcome"))
	endingWords  = wordList(strings.Fields("finish stop termination"))
	failedWords  = wordList(strings.Fields("failed failure fail invalid exit exitcode returncode"))
	successWords = wordList(strings.Fields("success succeeded successful ok completed finished valid parsed"))
	answerWords  = wordList(strings.Fields("output response answer completion prediction reasoning rationale explanation reason comment note notes"))
	// These may follow the word that gives a column its style.
	detailWords = wordList(strings.Fields("msg message text string str code info detail details reason flag occurred trace out description mode"))
	classWords  = wordList(strings.Fields("type kind class category name"))
	// These say whose error it is. A grader's failure is never the verdict.
	graderWords  = wordList(strings.Fields("judge grader grading scorer scoring evaluator api http request provider infra parse"))
	runWords     = wordList(strings.Fields("run job execution exec runtime request api call generation inference"))
	neutralWords = wordList(strings.Fields(`is has had was did n num rate run eval evaluation llm model task agent row case sample test job
		runtime execution exec generation inference call response output result meta metadata info details score scores value metrics`))

	errorPhrase = lazy.Regexp(`(?i)error|exception|traceback|time[d _-]*out|crash|abort|cancel|interrupt|skip|pending|running|queued|` +
		`in.?progress|rate.?limit|un(graded|scored|available|finished)|not.?(graded|scored|run|started)|incomplete|killed|^(429|5\d\d)\b`)
	pythonMember = lazy.Regexp(`[{ ]'([\w ./@-]{1,60})': (?:'([^']*)'|(?:np\.\w+\()?(-?[\d.]+(?:e-?\d+)?|True|False)[,})])`)
	// graderBroke is a message that cannot be a verdict on the answer.
	graderBroke = lazy.Regexp(`(?i)^\W?((judge|grader|scorer|evaluator|grading) (call )?(timed out|timeout|error|failed)\b($|[:;,.(]| (to|with|after|\(|\d))|` +
		`\w*error[:(].{0,40}(rate.?limit|quota|\b429\b|overloaded))`)
	errorMessage = lazy.Regexp(`^(?:[\[<(]?(?i:error|timeout)(?:$|[:\]>)])|[\w. ]{1,30}(?:Error|Exception| error| failed)[:(]|Traceback \(most|` +
		`(?i:(judge|grader|scorer|api|request|grading) (call )?(timed out|timeout|error|failed)|timed out|rate.?limit))`)
)

// subjectOf returns the words of a name that say what it measures.
func subjectOf(words []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(words), func(word string) bool { return neutralWords.has(word) || graderWords.has(word) }), " ")
}

// markerOf tells from a column's name how it could mark errors. subjects are those of the table's columns.
func markerOf(name string, subjects map[string]bool) (m marker) {
	words := wordsOf(name)
	if len(words) == 0 || slices.Contains(words, "expected") {
		return m
	}
	isClass, isCode := classWords.ends(words), words[len(words)-1] == "code"
	head := len(words) - 1
	for head > 0 && (detailWords.has(words[head]) || classWords.has(words[head])) {
		head--
	}
	word, before := words[head], words[:head]
	switch {
	case errorWords.has(word) && isClass, endingWords.has(word):
		m.style = errorText
	case errorWords.has(word), failedWords.has(word) && graderWords.hasAny(before):
		m.style, m.counts = anyText, strings.HasSuffix(word, "s")
		m.numbers = !m.counts && (isCode || len(words) == 1 && word == "error")
	case word == "count" && errorWords.ends(before):
		m.style, before = mayBeTrue, before[:len(before)-1]
	case gradedWords.has(word):
		m.style = falseMarks
	case statusWords.has(word), word == "http" && isCode:
		m.style = status
	case failedWords.has(word):
		m.style = mayBeTrue
	case successWords.has(word):
		m.style = mayBeFalse
	case answerWords.ends(words):
		isReason := isAmong(words[len(words)-1], proseNames, []string{"reason"})
		if m = (marker{style: mayBeText, ofGrader: isReason}); isReason && subjects[subjectOf(words[:len(words)-1])] {
			m.subject = subjectOf(words[:len(words)-1])
		}
		return m
	}
	switch subject := subjectOf(before); {
	case subject == "":
	case subjects[subject]:
		m.subject = subject
	case m.style == anyText:
		m.style = errorText // as with factual_error, which may be a reviewer's remark
	default:
		m.style = noStyle // as with order_status
	}
	return m
}

// findMarkers lists the columns that tell of errors, and takes those that can be nothing else.
func (p *planner) findMarkers(plan *plan) {
	plan.subjects = map[string]bool{}
	for _, name := range p.columns {
		plan.subjects[subjectOf(wordsOf(name))] = true
	}
	for column, name := range p.columns {
		if p.ignored[column] || column == plan.id || column == plan.input || plan.metric != none && column == plan.values[0] {
			continue
		}
		m, t := markerOf(name, plan.subjects), &p.tallies[column]
		if _, _, member := p.scorerOf(name); member != "" && p.mains[p.scorerPath(name)] != "" {
			m = markerOf(member, nil)
			m.subject = p.scorerPath(name) // a scorer speaks only of its own scores
		}
		if (m.style == noStyle || m.style == mayBeText) && !isAmong(name, givenNames) && (t.count[nested] > 0 || isAmong(name, []string{"meta", "metadata"})) {
			m.style = members
		}
		// A flag holds only 0 and 1, and a code only whole numbers.
		m.column, m.numbers = column, m.numbers && !t.fractions || t.rest == 0 && !m.counts
		m.strict = m.style == status && (t.count[fine] > 0 || name == p.tool.Status) && !p.isAsked(name)
		isMeasure := t.values() > 0 && !m.numbers && !t.mostlyText() && m.style != status && !isAmong(name, outputNames)
		if m.style == noStyle || isMeasure && m.style != mayBeTrue && !m.counts {
			continue
		}
		if plan.markers = append(plan.markers, m); m.isOnlyMark() || m.style == status && t.lowest >= 100 {
			p.marksOnly[column] = true
		}
	}
}

// isOnlyMark reports whether the column says nothing of how good an answer is.
func (m *marker) isOnlyMark() bool {
	return m.style == anyText && !m.counts || m.style == falseMarks || m.strict
}

// read returns what a cell says of its row.
func (m *marker) read(cell string) sign {
	if cell == "" {
		return sound
	}
	if (m.ofGrader || m.style == mayBeTrue) && mayBeMessage(cell) && graderBroke().MatchString(cell) {
		return errored
	}
	if m.style == mayBeText {
		return signIf(doubtful, mayBeMessage(cell) && errorMessage().MatchString(cell))
	}
	value, k := parseCell(cell)
	isWord := cell[0] > '9'
	switch m.style {
	case anyText:
		if m.counts && !isWord && value > 0 {
			return doubtful
		}
		return signIf(errored, tellsOfError(cell, value, k) || m.numbers && !isWord && k != absent && value != 0)
	case falseMarks:
		return signIf(errored, value == 0)
	case mayBeTrue:
		return signIf(doubtful, k == text || k != absent && value != 0)
	case mayBeFalse:
		return signIf(doubtful, value == 0)
	case errorText:
		return signIf(errored, (k == text || k == absent) && errorPhrase().MatchString(cell))
	}
	switch {
	case k == fine, k == text && saysFine(cell) && !errorPhrase().MatchString(cell):
		return sound
	case value >= 400 && value < 600, (k == text || k == absent) && errorPhrase().MatchString(cell), m.strict && (k == text || isWord && value == 0):
		return errored
	}
	return signIf(doubtful, k == text || isWord && value == 0)
}

// saysFine reports whether a status is a word such as ok with something around it, as "OK." and "200 OK" are.
func saysFine(cell string) bool {
	words := wordsOf(lookalike(cell))
	return !slices.Contains(words, "not") && slices.ContainsFunc(words, func(word string) bool { return cellWords[word].kind == fine })
}

func signIf(s sign, holds bool) sign {
	if holds {
		return s
	}
	return sound
}

// mayBeMessage spares most answers the search for an error's message.
func mayBeMessage(cell string) bool {
	return messageParts.in(cell[:min(len(cell), 48)])
}

var (
	messageParts = newPartSet("rror", "RROR", "xception", "meout", "MEOUT", "failed", "back (most", "med out", "limit")
	markParts    = newPartSet("rror", "xception", "tatus", "imed", "kip", "graded", "ailed")
)

// A partSet finds any of some parts of words in one pass.
type partSet struct {
	parts  []string
	starts [3][256]uint16 // for each of the first three bytes, a bit for each part that has it there
}

func newPartSet(parts ...string) *partSet {
	s := &partSet{parts: parts}
	for bit, part := range parts {
		for i := range s.starts {
			s.starts[i][part[i]] |= 1 << bit
		}
	}
	return s
}

func (s *partSet) in(text string) bool {
	for i := 2; i < len(text); i++ {
		for found := s.starts[0][text[i-2]] & s.starts[1][text[i-1]] & s.starts[2][text[i]]; found != 0; found &= found - 1 {
			if strings.HasPrefix(text[i-2:], s.parts[bits.TrailingZeros16(found)]) {
				return true
			}
		}
	}
	return false
}

// tellsOfError reports whether a word or text in a column such as error says that there was one.
func tellsOfError(cell string, value float64, k kind) bool {
	switch strings.ToLower(cell) {
	case "[]", "{}", "no error", "no errors", "no_error", "success", "pass", "passed", "correct":
		return false
	case "fail", "failed", "failure":
		return true
	}
	return k == text || k == nested || k != fine && cell[0] > '9' && value == 1 || k == absent && errorPhrase().MatchString(cell)
}

// A cellSign is a cell and what it says.
type cellSign struct {
	cell string
	sign sign
}

// rowMarks are what a row's markers say.
type rowMarks struct {
	all, doubt bool
	subjects   []string // of the metrics that errored, if not all did
}

func (marks *rowMarks) add(m *marker, s sign) {
	switch {
	case s == doubtful:
		marks.doubt = true
	case s == errored && m.subject == "":
		marks.all = true
	case s == errored:
		marks.subjects = append(marks.subjects, m.subject)
	}
}

// readMarks sets b.marks from a row, and counts the errors of each marker.
func (r *reading) readMarks(b *batch, rows *table.Rows) {
	b.marks = rowMarks{subjects: b.marks.subjects[:0]}
	for i := range r.markers {
		m := &r.markers[i]
		var s sign
		if cell := rows.Raw(m.column); m.style == members {
			s = r.readMembers(b, rows.Columns[m.column], cell)
		} else {
			if m.style != mayBeText {
				cell = rows.Text(m.column)
			}
			if last := &b.lastMarks[i]; cell != last.cell { // a status is mostly the last row's
				last.cell, last.sign = cell, m.read(cell)
			}
			s = b.lastMarks[i].sign
			b.marks.add(m, s)
		}
		if s == errored {
			b.errored[i]++
		}
	}
}

// readMembers adds what the members of an object say to b.marks, and returns the worst.
func (r *reading) readMembers(b *batch, column, cell string) (worst sign) {
	if !strings.HasPrefix(cell, "{") || !markParts.in(cell) {
		return sound
	}
	eachMember(&b.parser, column, cell, false, func(path, text string) {
		m, known := b.markers[path]
		if !known {
			m = markerOf(path, r.subjects)
			m.numbers = m.numbers || !m.counts && (text == "0" || text == "1")
			b.markers[path] = m
		}
		if m.style != noStyle {
			s := m.read(text)
			if s == doubtful && m.style == status && failedWords.has(strings.ToLower(text)) && r.tellsOfRunning(path) {
				s = errored
			}
			b.marks.add(&m, s)
			worst = max(worst, s)
		}
	})
	return worst
}

// tellsOfRunning reports whether a status within an object says how the run went, so that "failed" is no verdict on
// the answer. Its name may show that, as in run.status, or its other words, such as "completed".
func (r *reading) tellsOfRunning(path string) bool {
	words := r.earlyStatuses()[path]
	isVerdict := words["pass"] || words["passed"] || words["correct"] || words["true"]
	isRun := runWords.hasAny(wordsOf(path))
	for word := range words {
		isRun = isRun || cellWords[word].kind == fine
	}
	return isRun && !isVerdict && !slices.ContainsFunc(r.metrics, func(m model.Metric) bool { return m.Name == path })
}

// findStatuses returns the known words that the first rows have at each path within objects.
func (r *reading) findStatuses() map[string]map[string]bool {
	found := map[string]map[string]bool{}
	eachEarlyMember(r.table, func(_, path, text string) {
		word := strings.ToLower(text)
		if _, known := cellWords[word]; known {
			if found[path] == nil {
				found[path] = map[string]bool{}
			}
			found[path][word] = true
		}
	})
	return found
}

// eachMember passes on what a cell of JSON holds at any depth, by its dotted path. Lists are entered only on request.
func eachMember(parser *jsonio.Parser, column, cell string, lists bool, use func(path, text string)) {
	root, err := parser.Parse([]byte(cell))
	if err != nil {
		// It may be what Python prints for a dict, as pandas writes to CSV.
		if root, err = parser.Parse(jsonio.FromPython([]byte(cell))); err != nil {
			// That has some object within it, or is text that only starts like JSON.
			if lists || !strings.Contains(cell, "[") {
				for _, member := range pythonMember().FindAllStringSubmatch(cell, -1) {
					use(column+"."+member[1], member[2]+member[3])
				}
			}
			return
		}
	}
	const deepest = 6
	var visit func(path string, v *jsonio.Value, depth int)
	visit = func(path string, v *jsonio.Value, depth int) {
		switch {
		case depth == deepest:
		case v.Type() == jsonio.TypeObject:
			for _, member := range v.Members() {
				visit(path+"."+string(member.Key()), member, depth+1)
			}
		case v.Type() == jsonio.TypeArray && lists:
			// The names of what a search found may be private.
			isNamed := table.HasNamedItems(v) && !retrievedWords.ends(wordsOf(path))
			for _, item := range v.GetArray() {
				if isNamed {
					visit(path+"."+string(table.ItemName(item)), item, depth+1)
				} else {
					visit(path+"[]", item, depth+1)
				}
			}
		case v.Type() == jsonio.TypeString:
			use(path, string(v.GetStringBytes()))
		case v.Type() != jsonio.TypeNull:
			use(path, string(v.Raw()))
		}
	}
	visit(column, root, 0)
}
