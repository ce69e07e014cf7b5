package derive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/script"
	"github.com/evpipe/evpipe/core/model"
)

// scripted has a Starlark script give the scores.
type scripted struct{ *Settings }

func (scripted) setting() string { return "file" }

func (s scripted) validate() error {
	if len(s.File) != 1 {
		return check.BadSetting("file", "it matches %d files; name one script", len(s.File))
	}
	return nil
}

// ValidateFiles compiles the block's script, if it has one, so that its errors show before anything is imported.
func (s *Settings) ValidateFiles(read func(model.Source) ([]byte, error)) error {
	if len(s.File) == 1 {
		if _, _, err := (scripted{s}).load(read); err != nil {
			return check.BadSetting("file", "%s", err)
		}
	}
	return nil
}

// load compiles the script, and returns the function that gives the scores.
func (s scripted) load(read func(model.Source) ([]byte, error)) (*script.Program, string, error) {
	p, err := script.Load(s.File[0], read)
	if err != nil {
		return nil, "", err
	}
	defined, err := p.Defines(script.ScoreTrace, script.ScoreCase, script.CheckTrace)
	if err != nil {
		return nil, "", err
	} else if slices.Contains(defined[1:], script.ScoreCase) {
		return nil, "", fmt.Errorf("%s has both score_trace and score_case, and a block calls one; give each its own file", s.File[0].Path)
	}
	return p, defined[0], nil
}

func (s scripted) score(ctx context.Context, j *job) error {
	p, function, err := s.load(j.readFile)
	if err != nil {
		return err
	}
	own := script.Settings{
		Unrelated: s.Unrelated, OptionalFields: s.OptionalFields, EventTypes: s.EventTypes, SelfTest: s.SelfTest == nil || *s.SelfTest,
	}
	switch {
	case function == script.ScoreCase:
		err = j.scoreCases(ctx, p.NewCaseScorer(ctx), own)
	case j.run.Traces == 0:
		err = errors.New("it has no traces to score; name an importer of traces in input, or define score_case")
	default:
		if function == script.CheckTrace {
			j.describe(model.Metric{Range: &[2]float64{0, 1}})
			j.declareHigher()
		}
		var doubts []model.Note
		doubts, err = p.ScoreTraces(ctx, j.run, function, own, func(trace *model.Trace, scores []script.Score) {
			j.nextTrace(trace, j.fromScript(scores)...)
		})
		j.doubt(doubts...)
	}
	if err != nil {
		return err
	}
	return j.evenOut()
}

func (j *job) fromScript(given []script.Score) []score {
	scores := make([]score, len(given))
	for i, s := range given {
		if scores[i] = (score{s.Metric, s.Value, s.Why}); s.Metric == j.Metric {
			scores[i].metric = ""
		}
	}
	return scores
}

var notGiven = model.Define("derive.not_given", "the script gave no score for {metric}", "metric")

// evenOut gives each row a missing score in the metrics that only other rows have, so that none drops out unseen.
func (j *job) evenOut() error {
	const most = 100
	metrics := map[string]bool{"": true}
	for _, r := range j.rows {
		for _, s := range r.scores {
			if metrics[s.metric] = true; len(metrics) > most {
				return fmt.Errorf("the script names more than %d metrics; return the same keys each time", most)
			}
		}
	}
	names := slices.Sorted(maps.Keys(metrics))
	for i, r := range j.rows {
		for _, name := range names {
			if !slices.ContainsFunc(r.scores, func(s score) bool { return s.metric == name }) {
				j.rows[i].scores = append(j.rows[i].scores, score{name, model.Missing(), notGiven.With(cmp.Or(name, j.Metric))})
			}
		}
	}
	return nil
}

func (j *job) scoreCases(ctx context.Context, scorer script.CaseScorer, own script.Settings) (err error) {
	if j.scored, err = readAttempts(j.runs, reads{allScores: true}); err != nil {
		return err
	} else if len(j.scored.all) == 0 {
		return errors.New("it has no scores for score_case; for traces, define score_trace")
	}
	j.read = slices.Clone(j.scored.metrics)
	var text, record []byte
	for _, a := range j.scored.all {
		check.Alive(ctx)
		text = canon.AppendString(append(canon.AppendString(append(text[:0], `{"id":`...), a.Case), `,"attempt":`...), a.Attempt)
		text = append(text, `,"scores":{`...)
		member := func(name string) {
			if text[len(text)-1] != '{' {
				text = append(text, ',')
			}
			text = append(canon.AppendString(text, name), ':')
		}
		for column, c := range a.cells {
			if !c.present && !j.run.AbsentMeansMissing() {
				continue
			} else if member(j.scored.metrics[column]); c.present {
				text = canon.AppendFloat(text, c.value)
			} else {
				text = canon.AppendFloat(text, model.Missing())
			}
		}
		text = append(text, `},"tags":{`...)
		for _, tag := range a.tags {
			member(tag.Name)
			text = canon.AppendString(text, tag.Value)
		}
		if record, err = canon.Append(record[:0], append(text, "}}"...)); err != nil {
			return err
		}
		scores, err := scorer.Score(record)
		if err != nil {
			return fmt.Errorf("case %s: %w", a.Case, err)
		}
		j.rows = append(j.rows, row{attempt: a, scores: j.fromScript(scores)})
	}
	j.doubt(scorer.Doubts(own)...)
	return nil
}
