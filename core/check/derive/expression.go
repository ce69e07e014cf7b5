package derive

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/expr"
	"github.com/evpipe/evpipe/core/expr/vacuity"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/suggest"
)

var (
	missingOperand = model.Define("derive.missing_operand", "`{setting}` reads the metric {name}, whose score is missing", "setting", "name")
	absentField    = model.Define("derive.absent_field", "`{setting}` reads {path}, which is absent", "setting", "path")
	noNumber       = model.Define("derive.no_number", "`{setting}` gives no number, as when it meets null, a key that a map lacks or a division by 0", "setting")
)

// reads are what some expressions read.
type reads struct {
	scores, tags []string
	// allScores says that one reads case.scores other than by a name that is written out.
	allScores bool
	event     bool
}

func readsOf(expressions ...check.Expr) (r reads) {
	for _, text := range expressions {
		const longest = 1 << 20 // as a whole pipeline is; a bundle may come from anyone
		if text == "" || len(text) > longest || expr.CheckSyntax([]byte(text), "").HasErrors() {
			continue
		}
		parsed, diags := hclsyntax.ParseExpression([]byte(text), "", hcl.InitialPos)
		if diags.HasErrors() {
			continue // compiling it says so
		}
		for _, path := range parsed.Variables() {
			switch member, name := nameAt(path, 1), nameAt(path, 2); {
			case path.RootName() != "case":
				r.event = true
			case member == "scores" && name != "":
				r.scores = append(r.scores, name)
			case member == "tags" && name != "":
				r.tags = append(r.tags, name)
			case member == "scores" || member == "":
				r.allScores = true
			}
		}
	}
	return r
}

func nameAt(path hcl.Traversal, i int) string {
	if i < len(path) {
		switch step := path[i].(type) {
		case hcl.TraverseAttr:
			return step.Name
		case hcl.TraverseIndex:
			if step.Key.Type() == cty.String {
				return step.Key.AsString()
			}
		}
	}
	return ""
}

// MetricsRead lists the metrics of its input that the JSON of a block's settings names.
func MetricsRead(settings []byte) []string {
	var s Settings
	_ = json.Unmarshal(settings, &s) // the block's own validation says what is wrong
	return readsOf(s.expression(), s.Where).scores
}

// expression returns value, or for a block that only picks cases, the one that gives each its own score.
func (s *Settings) expression() check.Expr {
	if all := s.sources(); s.Value == "" && len(all) == 1 && all[0] == (values{s}) {
		name := strings.NewReplacer("${", "$${", "%{", "%%{").Replace(strconv.Quote(s.Metric))
		return check.Expr("case.scores[" + name + "]")
	}
	return s.Value
}

// A formula is an expression that gives a number, and what it has seen so far.
type formula struct {
	setting string
	scope   *expr.Scope
	program *expr.Program
	watch   *vacuity.Watch
	seen    vacuity.Observations
	text    []byte
	// gaveNumber says that some result was neither true nor false.
	gaveNumber bool
}

// compile refuses a member of the scope's record that is not among members, which try or can would hide.
func (s *Settings) compile(setting string, text check.Expr, scope *expr.Scope, members ...string) (*formula, error) {
	program, err := scope.Compile(string(text))
	if err != nil {
		return nil, check.BadSetting(setting, "%v", err)
	}
	for _, member := range program.MembersRead() {
		if !slices.Contains(members, member) {
			return nil, check.BadSetting(setting, "there is no %q to read, only %s.%s", member, model.List(members), suggest.Hint(member, members))
		}
	}
	if text[0] == '"' && len(program.MembersRead()) == 0 {
		return nil, check.BadSetting(setting, "it is a string; write it without the outer quotes")
	}
	f := &formula{setting: setting, scope: scope, program: program}
	f.watch = &vacuity.Watch{Settings: s.Settings.Settings, Setting: setting, Against: vacuity.Either}
	f.watch.Cite = func(note model.Note) model.Finding { return model.Finding{Note: note} }
	program.Watch(f.watch, nil)
	return f, nil
}

// number evaluates the formula on its scope's record. True is 1, and false is 0. What the record lacks gives a
// missing score, and a fault of the block an error.
func (f *formula) number() (_ score, err error) {
	f.text, err = f.program.AppendKey(f.text[:0])
	if field, ok := errors.AsType[*expr.FieldError](err); ok && field.Absent() {
		return missing(absentField.With(f.setting, field.Path)), nil
	} else if ok && field.Withheld != "" {
		return score{}, fmt.Errorf("%s: %w; change keep or redact on its importer", f.setting, err)
	} else if errors.Is(err, expr.ErrLimit) {
		return score{}, fmt.Errorf("%s: %w", f.setting, err)
	} else if err != nil {
		return missing(noNumber.With(f.setting)), nil //nolint:nilerr // its wording may change, and quote the evidence
	}
	switch kind := vacuity.KindOf(f.text); kind {
	case vacuity.Bool:
		if f.text[0] == 't' {
			return score{value: 1}, nil
		}
		return score{}, nil
	case vacuity.Number:
		f.gaveNumber = true
		if value, err := strconv.ParseFloat(string(f.text), 64); err == nil && !math.IsInf(value, 0) {
			return score{value: value}, nil
		}
		return missing(noNumber.With(f.setting)), nil
	case vacuity.Null:
		return missing(noNumber.With(f.setting)), nil
	default:
		return score{}, fmt.Errorf("%s gives %s, not a number, true or false; compare it with something, or use tonumber", f.setting, kind)
	}
}

// take ends a batch of records. Call it at points that depend on the data alone.
func (f *formula) take() vacuity.Observations {
	defer f.scope.Refill()
	return f.watch.Take()
}

// doubts lists the signs that the formula is misspelt, as a name that is almost one of the run's is.
func (f *formula) doubts() (notes []model.Note) {
	f.seen.Add(f.take())
	for _, finding := range f.watch.Findings(f.seen, nil) {
		notes = append(notes, finding.Note)
	}
	return notes
}

// A caseFormula is a formula on the attempts of one job.
type caseFormula struct {
	*formula
	of *attempts
	// metrics and tags are those that it reads. Its columns are where attempts have those metrics.
	metrics, tags []string
	columns       []int
	// absentIsMissing says that a score which an attempt lacks is one that was lost.
	absentIsMissing bool
	record          []byte
	count           int
}

func (s *Settings) compileOnCase(setting string, text check.Expr) (*formula, error) {
	if text == "" {
		return nil, nil
	}
	return s.compile(setting, text, expr.NewScope("case"), "attempt", "id", "scores", "tags")
}

// bindOnCase refuses an expression that names a metric or a tag which no attempt has.
func (j *job) bindOnCase(setting string, text check.Expr) (*caseFormula, error) {
	f, err := j.compileOnCase(setting, text)
	if err != nil {
		return nil, err
	}
	t, wanted := j.attempts(), readsOf(text)
	c := &caseFormula{formula: f, of: t, tags: slices.Sorted(maps.Keys(t.tags))}
	c.absentIsMissing = slices.ContainsFunc(j.runs, func(run *check.Run) bool { return run.AbsentMeansMissing() })
	for _, part := range []struct {
		noun, member, remedy string
		names, known         []string
	}{
		{"metric", "scores", "", wanted.scores, slices.Concat(t.metrics, t.others)},
		{"tag", "tags", " If the file has it, list it in tags on the importer.", wanted.tags, c.tags},
	} {
		for _, name := range part.names {
			if slices.Contains(part.known, name) || slices.Contains(j.OptionalFields, "case."+part.member+"."+name) {
				continue
			}
			has := "it has none"
			if len(part.known) > 0 {
				has = "it has " + model.List(part.known)
			}
			return nil, fmt.Errorf("%s reads the %s %q, and %s.%s%s", setting, part.noun, name, has, suggest.Hint(name, part.known), part.remedy)
		}
	}
	for column, name := range t.metrics {
		if wanted.allScores || slices.Contains(wanted.scores, name) {
			c.metrics, c.columns = append(c.metrics, name), append(c.columns, column)
		}
	}
	return c, j.err
}

// on evaluates the formula on an attempt. A tag that the attempt lacks is "".
func (c *caseFormula) on(a *attempt) (score, error) {
	const batch = 4096
	if c.count++; c.count%batch == 0 {
		c.seen.Add(c.take())
	}
	member := func(text []byte, name string) []byte {
		if text[len(text)-1] != '{' {
			text = append(text, ',')
		}
		return append(canon.AppendString(text, name), ':')
	}
	text := canon.AppendString(append(c.record[:0], `{"attempt":`...), a.Attempt)
	text = append(canon.AppendString(append(text, `,"id":`...), a.Case), `,"scores":{`...)
	for i, column := range c.columns {
		switch cell := a.cells[column]; {
		case model.IsMissing(cell.value) || !cell.present && c.absentIsMissing:
			return missing(missingOperand.With(c.setting, c.metrics[i])), nil
		case !cell.present:
		case cell.value == math.Trunc(cell.value) && math.Abs(cell.value) < 1e15:
			text = strconv.AppendInt(member(text, c.metrics[i]), int64(cell.value), 10)
		default:
			text = canon.AppendFloat(member(text, c.metrics[i]), cell.value)
		}
	}
	text = append(text, `},"tags":{`...)
	for _, name := range c.tags {
		text = canon.AppendString(member(text, name), a.tag(name))
	}
	c.record = append(text, "}}"...)
	c.scope.Load(c.record)
	return c.number()
}
