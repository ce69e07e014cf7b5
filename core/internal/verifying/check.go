package verifying

import (
	"context"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/internal/host"
	"github.com/evpipe/evpipe/core/internal/pipeline"
	"github.com/evpipe/evpipe/core/internal/session"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/verify"
)

// Check has the checkers of a plan decide some of its blocks.
func Check(s *session.Session, evidence *bundle.Evidence, blocks []model.CheckerBlock, plan *pipeline.Plan) ([]model.Decision, error) {
	return verify.Decide(s.Ctx, &plugins{Session: s, plan: plan, blocks: blocks}, evidence, blocks, nil)
}

// plugins are checkers that each have a process, and are called over gRPC.
type plugins struct {
	*session.Session
	plan   *pipeline.Plan // if nil, settings come from the policy alone
	blocks []model.CheckerBlock
	stored map[string][]model.Decision // by block, in a bundle that is being replayed
}

func (p *plugins) Find(name string) (verify.Checker, error) {
	found, err := p.Plugin(host.Checker, name)
	if err != nil {
		return nil, err
	}
	return plugin{found, p}, nil
}

func (p *plugins) Settings(block model.CheckerBlock) ([]byte, error) {
	if p.plan == nil {
		return block.Settings, nil
	}
	return p.plan.PluginSettings(p.plan.Block(host.Checker, block.Address()), true)
}

type plugin struct {
	*session.Plugin
	all *plugins
}

func (p plugin) Describe() verify.Description {
	d := host.DescribeChecker(p.Spec)
	d.Outside = p.Outside
	return d
}

func (p plugin) Check(ctx context.Context, evidence *bundle.Evidence, tasks []model.Task) ([]model.Decision, error) {
	progress, done := p.all.Track("checking with " + p.Spec.Name)
	defer done()
	tasks = slices.Clone(tasks)
	for _, task := range session.Pointers(tasks) {
		task.Settings = p.OwnSettings(task.Settings)
	}
	decisions, err := p.Plugin.Check(ctx, p.Spec.Name, tasks, evidence, progress)
	if err == nil && p.Guarded {
		err = (&guard{p.all.Session, p.Plugin, evidence, p.all.blocks, tasks, p.all.stored}).overrule(decisions)
	}
	for _, d := range session.Pointers(decisions) {
		p.RenderNotes(append(session.Pointers(d.Limits), &d.Rule)...)
		for _, finding := range session.Pointers(d.Findings) {
			p.RenderNotes(&finding.Note)
		}
	}
	return decisions, err
}
