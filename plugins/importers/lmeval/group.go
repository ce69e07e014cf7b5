package lmeval

import (
	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

var (
	brokenTasks  = model.Define("lmeval.group_incomplete", "these tasks of the group are incomplete or absent: {tasks}", "tasks")
	unknownTasks = model.Define("lmeval.group_unknown", "the results file does not say which tasks the group has, so it has summary figures and no scores for a rule to read")
)

// writeGroup gives a run whose cases are those of all the tasks below a group.
func (e *evaluation) writeGroup(name string) {
	figures := e.header.figures(name)
	if len(figures) == 0 {
		return
	}
	run := e.newRun(name)
	defer run.Flush()
	var tasks []*task
	var broken []string
	for _, leaf := range e.header.leaves(name, map[string]bool{}) {
		t := e.byName[leaf]
		if t == nil || !t.run.Complete() {
			broken = append(broken, ingest.SafeName(leaf))
		}
		if t != nil {
			tasks = append(tasks, t)
			e.in.AddSource(run, t.sources...)
		}
	}
	if len(broken) > 0 {
		run.MarkIncomplete(brokenTasks.With(model.List(broken)))
	} else if len(tasks) == 0 {
		run.AddNote(unknownTasks.With())
	}
	isScored := false
	for _, f := range figures {
		if len(broken) > 0 {
			ingest.AddFigure(run, f.name(), f.value)
		} else {
			isScored = e.writeGroupFigure(run, name, f, tasks) || isScored
		}
	}
	e.header.noteSubset(run, isScored, tasks...)
}

func (h header) leaves(group string, seen map[string]bool) (tasks []string) {
	for _, name := range h.subtasks(group) {
		if seen[name] {
			continue
		}
		if seen[name] = true; h.isGroup(name) {
			tasks = append(tasks, h.leaves(name, seen)...)
		} else {
			tasks = append(tasks, name)
		}
	}
	return tasks
}

func (e *evaluation) writeGroupFigure(run *sdk.RunWriter, group string, f figure, tasks []*task) (isScored bool) {
	name := f.name()
	var members []*task
	var pooled, bySize, byTask ingest.Mean
	allScored := true
	for _, t := range tasks {
		if !e.header["results"].Exists(t.name, f.metric+","+f.filter) {
			continue
		}
		members, allScored = append(members, t), allScored && t.scored[name]
		own := t.table.Mean(name)
		pooled.Sum, pooled.Count = pooled.Sum+own.Sum, pooled.Count+own.Count
		bySize.Sum, bySize.Count = bySize.Sum+own.Value()*float64(t.size), bySize.Count+t.size
		byTask.Add(own.Value())
	}
	switch {
	case len(members) == 0:
		ingest.AddFigure(run, name, f.value)
		return false
	case allScored && f.agrees(pooled.Value()):
	case !allScored || f.agrees(byTask.Value()) || f.agrees(bySize.Value()):
		ingest.AddFigure(run, name, f.value)
		run.AddNote(notMean.With(name))
		return false
	default:
		ingest.CheckMean(run, name, f.value, pooled.Value())
	}
	e.header.describe(run, group, f)
	e.header.noteGrading(run, f, members...)
	for _, t := range members {
		tags := []model.Tag{{Name: "task", Value: t.run.Suite.Name}}
		t.table.EachScore(name, func(score sdk.Score) {
			score.Case, score.Tags = t.run.Suite.Name+"/"+score.Case, tags
			run.AddScore(score)
		})
	}
	return true
}
