package scorefile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// none stands for a column that the table does not have.
const none = -1

// A plan says what each column of a table is for.
type plan struct {
	id, input, metric, attempt, cluster, suite int
	rowID                                      int // has a usual name for the case, but only numbers the rows
	cached                                     int // says that a row's answer came from a cache
	// second, in a long table, holds the scores of any metric that has none in values.
	second              int
	markers             []marker
	subjects            map[string]bool // of all columns, which a marker may speak of
	scales              []scale
	systems, tags, keep []int
	// texts has the answer, if labels are tied to it, and in a preview then the input.
	texts []int
	// values are the columns of scores, and metrics what they measure if the table is wide.
	values  []int
	metrics []model.Metric
	// needs pairs a column of values with one whose score it cannot be above.
	needs [][2]int
	// scorers has the scorerPath of each of values that has one.
	scorers map[int]string
	// placeholders are those of values in which a 0 stands for no score, if the row may have errored.
	placeholders []int
	// withheld are the numbers that do not look like scores, and unsure those of values that only a preview reads unasked.
	withheld, unsure []int
	// others are the columns that a wide table's cells decide on, and that are not metrics so far.
	others []int
	// spare are the columns that have no part in telling rows apart, and that the settings do not name.
	spare []int
	// guessed is set if nothing but its place or a vague name says that id or input names the case.
	guessed bool
	isLog   bool
}

// A planner gives out a table's columns.
type planner struct {
	*Mapping
	columns        []string
	tallies        []tally
	taken, ignored []bool
	marksOnly      []bool // the markers that are no metric unless they are asked for
	err            error
}

// plan returns the best plan it can, even with an error, as later records may bring the column that it lacks.
func (m *Mapping) plan(columns []string, tallies []tally) (*plan, error) {
	p := &planner{Mapping: m, columns: columns, tallies: tallies}
	p.taken, p.ignored, p.marksOnly = make([]bool, len(columns)), make([]bool, len(columns)), make([]bool, len(columns))
	m.findMains(columns, tallies)
	for _, name := range m.Ignore {
		found := p.find(name)
		for column, other := range columns {
			if column == found || m.flattened.has(name) && strings.HasPrefix(other, name+".") || p.isNested(other, name) {
				p.taken[column], p.ignored[column] = true, true
			}
		}
	}
	plan := &plan{
		rowID: none, second: none, cached: p.free(cachedNames),
		id: p.named("case", m.Case), metric: p.named("metric", m.Metric),
		attempt: p.named("attempt", m.Attempt), cluster: p.named("cluster", m.Cluster),
		systems: p.all("system_column", p.labelColumn(m.SystemColumn, m.System)), suite: none,
	}
	for _, column := range p.all("suite_column", p.labelColumn(m.SuiteColumn, m.Suite)) {
		plan.suite = column
	}
	plan.id, plan.attempt = p.described(plan.id, m.tool.Case), p.described(plan.attempt, m.tool.Attempt)
	value := p.named("value", m.Value)
	plan.tags = p.all("tags", m.Tags)
	mayBeLong := m.MetricOf == nil && m.tool.Name == ""
	if value == none && mayBeLong && !p.has(valueNames) && (plan.metric != none || p.has(metricNames[:2])) {
		if value = p.usual(none, looseValueNames); !p.has(caseNames) && !p.has(inputNames) && !p.has(looseCaseNames) {
			value = p.usual(value, figureNames)
		}
	}
	if plan.metric == none && mayBeLong && (value != none || p.has(valueNames)) {
		plan.metric = p.usual(none, metricNames)
	}
	switch {
	case plan.metric != none:
		if value = p.usual(value, valueNames); value == none {
			p.fail(fmt.Errorf("no column holds the scores; name it in value. The columns are %s", model.List(columns)))
			return plan, p.err
		}
		if plan.values = []int{value}; m.Value == "" {
			plan.second = p.usual(none, slices.Concat(valueNames, looseValueNames))
		}
	case value != none:
		plan.values = []int{value}
	default:
		plan.values = p.all("metrics", p.metricColumns())
	}
	p.findLabels(plan)
	p.findCase(plan)
	p.findMarkers(plan)
	p.findAnswer(plan)
	if plan.metric == none {
		p.findMetrics(plan)
	} else {
		p.tieScales(plan)
	}
	for column, taken := range p.taken {
		if !taken && !p.marksOnly[column] && column != plan.cached && !slices.Contains(plan.withheld, column) && !p.variesByAttempt(columns[column]) {
			plan.spare = append(plan.spare, column)
		}
	}
	plan.keep = p.all("keep", m.Keep)
	return plan, p.err
}

// isNested reports whether a column holds a scorer's or a tool's metric of some name.
func (p *planner) isNested(column, name string) bool {
	metric, verdict, found := p.nestedMetric(column)
	return found && verdict != Never && metric.Name == name
}

// variesByAttempt reports whether a column is known to be no name of a system, whatever its cells.
func (p *planner) variesByAttempt(column string) bool {
	return p.tool.isOther(column) || p.scorerPath(column) != ""
}

func (p *planner) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

// find returns the column of a name, or else of one that folds to the same.
func (p *planner) find(name string) int {
	if column := slices.Index(p.columns, name); column != none {
		return column
	}
	folded := Fold(name)
	return slices.IndexFunc(p.columns, func(column string) bool { return Fold(column) == folded || Fold(withoutObject(column)) == folded })
}

// named takes the column that a setting names, if it is set.
func (p *planner) named(setting, name string) int {
	if name == "" {
		return none
	}
	column := p.find(name)
	if column == none {
		p.fail(fmt.Errorf("%s names the column %q, but the columns are %s.%s", setting, name, model.List(p.columns), suggest.Hint(name, p.columns)))
		return none
	}
	return p.take(column)
}

func (p *planner) take(column int) int {
	if name := p.columns[column]; name != "" && slices.Contains(p.columns[column+1:], name) {
		p.fail(fmt.Errorf("two columns are named %q; rename one", name))
	}
	p.taken[column] = true
	return column
}

func (p *planner) all(setting string, names []string) (columns []int) {
	for _, name := range names {
		if column := p.named(setting, name); column != none && !slices.Contains(columns, column) {
			columns = append(columns, column)
		}
	}
	return columns
}

// metricColumns returns the metrics setting, with each metric's name turned into its column's.
func (p *planner) metricColumns() []string {
	names := slices.Clone(p.Metrics)
	for _, column := range p.columns {
		if len(names) == 0 {
			break
		}
		if metric, verdict := p.metricOf(column); verdict != Never && slices.Contains(names, metric.Name) {
			names[slices.Index(names, metric.Name)] = column
		}
	}
	return names
}

// labelColumn returns the column that is set for the system or suite. A name
// that is a column's is taken to mean that column, so that its rows are never pooled.
func (p *planner) labelColumn(column, name string) []string {
	if column == "" && slices.Contains(p.columns, name) {
		column = name
	}
	return []string{column}
}

// free returns the first column of one of some usual names that is not taken.
func (p *planner) free(names []string) int {
	best, rank := none, len(names)
	for column, name := range p.columns {
		if i := slices.Index(names[:rank], Fold(name)); i != none && !p.taken[column] {
			best, rank = column, i
		}
	}
	return best
}

func (p *planner) has(names []string) bool { return p.free(names) != none }

// usual returns column, or if that is none takes a column of a usual name.
func (p *planner) usual(column int, names []string) int {
	if column == none {
		if column = p.free(names); column != none {
			p.take(column)
		}
	}
	return column
}

func (p *planner) findLabels(plan *plan) {
	plan.attempt = p.usual(plan.attempt, attemptNames)
	plan.cluster = p.usual(plan.cluster, clusterNames)
	// A tag may be the system or the suite as well: naming it must not pool its rows.
	for _, column := range plan.tags {
		p.taken[column] = !isAmong(p.columns[column], systemNames, suiteNames[:1])
	}
	plan.suite = p.usual(plan.suite, suiteNames)
	if plan.systems == nil {
		for p.has(systemNames) {
			plan.systems = append(plan.systems, p.usual(none, systemNames))
		}
	}
	for _, column := range plan.tags {
		p.taken[column] = true
	}
}

func (p *planner) findCase(plan *plan) {
	if plan.id = p.usual(plan.id, caseNames); p.idsNumberRows {
		plan.rowID, plan.id = plan.id, p.usual(none, caseNames)
	}
	plan.input = p.usual(p.described(none, p.tool.Input), inputNames)
	if plan.id != none || plan.input != none {
		return
	}
	if plan.id = p.usual(none, looseCaseNames); plan.id != none {
		plan.guessed = isAmong(p.columns[plan.id], []string{"task", "scenario", "name", "key"})
		return
	}
	plan.guessed = true
	for column, name := range p.columns {
		if !p.taken[column] && idName().MatchString(name) {
			plan.id = p.take(column)
			return
		}
	}
	if p.OnlyCase != "" {
		return
	}
	// A first column of text may hold prompts, so only its digest names the case.
	if len(p.columns) > 0 && !p.taken[0] && p.tallies[0].mostlyText() && !isAmong(p.columns[0], textNames, proseNames) {
		if plan.input = p.take(0); p.MetricOf == nil && isAmong(p.columns[0], metricNames[:2]) {
			p.fail(fmt.Errorf("the rows are metrics, and it is not clear which column holds their values; name it in value. The columns are %s", model.List(p.columns)))
		}
	}
}

func (p *planner) findMetrics(plan *plan) {
	chosen := len(plan.values) > 0 || len(p.Metrics) > 0
	if deep := p.deepColumns(); !chosen && p.MetricOf == nil && p.tool.Name == "" && p.areLog(plan, deep) {
		plan.isLog = true
		p.fail(noScoresError{fmt.Errorf("this is more like a tool's log than a table, as %s hold lists or objects; if it is your own, name its scores in metrics", model.List(deep))})
	}
	if !chosen {
		p.chooseMetrics(plan)
	}
	p.tieScales(plan)
	if !chosen {
		p.withhold(plan)
	}
	p.findNeeds(plan)
	seen := map[string]bool{}
	plan.scorers = map[int]string{}
	for _, column := range plan.values {
		plan.scorers[column] = p.scorerPath(p.columns[column])
		metric, _ := p.metricOf(composed(p.columns[column]))
		if seen[metric.Name] {
			p.fail(fmt.Errorf("two columns give the metric %q; rename one", metric.Name))
		}
		seen[metric.Name], plan.metrics = true, append(plan.metrics, metric)
		// Where 0 is the worst score, it is what a row that failed has earned.
		if metric.Unit == "" && lowerIsBetter(metric) && p.tallies[column].holdsPlaceholders() {
			plan.placeholders = append(plan.placeholders, column)
		}
	}
	if len(plan.values) == 0 {
		p.fail(noScoresError{fmt.Errorf("no column holds scores, which are numbers or words such as true and pass. The columns are %s", model.List(p.columns))})
	}
}

func lowerIsBetter(metric model.Metric) bool {
	direction, _ := cases.DirectionOf(metric.Name)
	return metric.LowerIsBetter || direction.IsLower()
}

// chooseMetrics takes the columns that hold numbers, and those that a rule names.
func (p *planner) chooseMetrics(plan *plan) {
	var marks []int
	for column, name := range p.columns {
		if p.taken[column] {
			continue
		}
		t := &p.tallies[column]
		switch _, verdict := p.metricOf(name); {
		case p.isAsked(name), verdict == Always:
			plan.values = append(plan.values, p.take(column))
		case verdict == Never, p.isInSetObject(name), column == plan.cached:
		case p.tool.metricName(name) != "" && !t.mostlyText():
			plan.values = append(plan.values, p.take(column))
		case t.mostlyText(), t.numbers() == 0 && p.isEmptyText(name), isMomentColumn(name, t),
			t.count[loose]+t.count[fine] > 0 && dataWords.hasAny(wordsOf(name)) && !namesScore(name):
			plan.others = append(plan.others, column)
		case p.marksOnly[column]:
			marks = append(marks, column)
		default:
			plan.values = append(plan.values, p.take(column))
		}
	}
	if len(plan.values) == 0 { // whether each case errored is then all that the table says
		for _, column := range marks {
			plan.values = append(plan.values, p.take(column))
		}
	}
}

// isEmptyText reports whether a column with no scores is plainly not a metric whose scorer broke.
func (p *planner) isEmptyText(name string) bool {
	return isAmong(name, proseNames) || proseWords.ends(wordsOf(name)) ||
		p.flattened.has(name) && slices.ContainsFunc(p.columns, func(other string) bool { return strings.HasPrefix(other, name+".") })
}

// withhold leaves out the numbers that nothing names and that do not look like scores. A preview
// seals nothing, so it reads all that could be scores, and no gate on them passes over one.
func (p *planner) withhold(plan *plan) {
	plan.values = slices.DeleteFunc(plan.values, func(column int) bool {
		name, t := p.columns[column], &p.tallies[column]
		metric, verdict := p.metricOf(name)
		isScorersOwn := p.MetricOf != nil && metric.Name != name || withoutObject(name) != name || p.scorerPath(name) != "" || p.tool.metricName(name) != ""
		switch {
		case p.isAsked(name), verdict == Always, metric.Unit != "", isScorersOwn && !isPersonal(name, t), looksLikeScores(name, t):
			return false
		case p.Preview && (!isPersonal(name, t) || t.within(0, 1)):
			plan.unsure = append(plan.unsure, column)
			return false
		}
		plan.withheld = append(plan.withheld, column)
		return true
	})
	if len(plan.values) == 0 && len(plan.withheld) > 0 {
		name := p.columns[plan.withheld[0]]
		p.fail(fmt.Errorf("no column looks like a score; if %q is one, set metrics = [%[1]q]. The columns are %s", name, model.List(p.columns)))
	}
}

// isAsked reports whether a rule or the metrics setting names a column's metric.
func (m *Mapping) isAsked(column string) bool {
	metric, _ := m.metricOf(composed(column))
	return slices.Contains(m.Metrics, column) || slices.Contains(m.Metrics, metric.Name) ||
		metric.Name != "" && slices.ContainsFunc(m.Named, func(named model.NamedMetric) bool { return named.Name == metric.Name })
}

// logColumns is how many columns of lists or objects mark a tool's log, whose
// numbers cannot be taken for scores without knowing how it records errors.
const logColumns = 4

// areLog reports whether some deep columns mark a log. Two do in a lone record
// that names no case, as a tool writes a whole run with its totals.
func (p *planner) areLog(plan *plan, deep []string) bool {
	isLone := plan.guessed && p.OnlyCase == "" && !slices.ContainsFunc(p.tallies, func(t tally) bool { return t.cells() > 1 })
	return len(deep) >= logColumns || isLone && len(deep) >= 2
}

// deepColumns returns the columns of lists or objects that no usual name explains.
func (p *planner) deepColumns() (names []string) {
	for column, name := range p.columns {
		if p.tallies[column].count[nested] > 0 && !isAmong(name, textNames) && !p.isInSetObject(name) && withoutObject(name) == name && p.scorerPath(name) == "" {
			names = append(names, name)
		}
	}
	return names
}

// isInSetObject reports whether a column is a member of a JSON object that is
// only flattened because a setting names another of its members.
func (m *Mapping) isInSetObject(column string) bool {
	object, _, found := strings.Cut(column, ".")
	return found && !isAmong(object, scoreObjects) && m.flattened.has(object) && m.scorerPath(column) == "" && m.tool.metricName(column) == ""
}

func (m *Mapping) metricOf(column string) (model.Metric, Verdict) {
	if m.MetricOf != nil {
		return m.MetricOf(column)
	}
	if metric, verdict, found := m.nestedMetric(column); found {
		return metric, verdict
	}
	return Usual(column)
}

// Usual is the MetricOf for a table of no particular tool.
func Usual(column string) (model.Metric, Verdict) {
	name := withoutObject(column)
	if name == column && neverScores(name) || limitWords.ends(wordsOf(name)) {
		return describe(name), Never
	}
	return describe(name), IfNumbers
}

// withoutObject drops the "scores." before a member of such a JSON object.
func withoutObject(column string) string {
	if object, member, found := strings.Cut(column, "."); found && member != "" && isAmong(object, scoreObjects) {
		return member
	}
	return column
}
