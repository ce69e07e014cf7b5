package engine

import (
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/outcome"
)

// DiffOptions are the arguments of Diff.
type DiffOptions = api.DiffOptions

// A Comparison sets a candidate's runs against a baseline's.
type Comparison = api.Comparison

// A Gate is what the compare checker made of a diff. It is sealed in no bundle.
type Gate = outcome.Gate

// A RunDiff sets one run against its baseline.
type RunDiff = api.RunDiff

// A FigureDiff is one corpus-level number of two runs.
type FigureDiff = api.FigureDiff

// An Answer says what became of a metric.
type Answer = api.Answer

// The answers. CannotTell does not mean that nothing changed.
const (
	Better     = api.Better
	Worse      = api.Worse
	CannotTell = api.CannotTell
)

// A MetricDiff is what became of one metric.
type MetricDiff = api.MetricDiff

// A WorseSlice is one value of a tag, on whose cases the candidate is shown to be worse.
type WorseSlice = api.WorseSlice

// RankOptions are the arguments of Rank.
type RankOptions = api.RankOptions

// A Ranking says which systems are shown to be better than which.
type Ranking = api.Ranking

// PlanOptions are the arguments of Plan.
type PlanOptions = api.PlanOptions

// A Plan says what the suites in some results can detect.
type Plan = api.Plan

// A SuitePlan is the plan for one system on one suite.
type SuitePlan = api.SuitePlan

// A MetricPlan is the plan for one metric.
type MetricPlan = api.MetricPlan

// A SuiteSize is what a number of cases and rounds costs, and what it buys.
type SuiteSize = api.SuiteSize

// CaseChanges counts cases, and gives those that changed most.
type CaseChanges = api.CaseChanges

// A CaseChange is one case's two scores, and the fields that were kept of the candidate's.
type CaseChange = api.CaseChange

// A TraceDiff says how the traces of two runs differ. Traces pair by id, or as they are if each run has only one.
type TraceDiff = api.TraceDiff

// An IDList counts cases or traces, and names the first few.
type IDList = api.IDList

// A FirstDifference is where two traces stop being alike.
type FirstDifference = api.FirstDifference

// Parting is the earlier name of FirstDifference.
type Parting = api.FirstDifference

// A Fork is the event that each of two traces has at one position. It is null for a trace that has ended.
type Fork = api.Fork

// An Observer is told things that belong on a terminal and in no output. Its
// methods are called from many goroutines.
type Observer = api.Observer

// A Reporter is an Observer that is also told how each round of a command importer went, and what the rounds cost.
type Reporter = api.Reporter

// A Source is a pipeline file and values for its variables.
type Source = api.Source

// ExportOptions are the arguments of Export.
type ExportOptions = api.ExportOptions

// GateOptions are the arguments of Run that tie it to git. Any of them asks for a gate.
type GateOptions = api.GateOptions

// GraphOptions are the arguments of Graph.
type GraphOptions = api.GraphOptions

// A Damaged bundle in the store is passed over.
type Damaged = api.Damaged

// A History is a store's runs, newest first, and the trend of each metric that a rule estimated.
type History = api.History

// PromoteOptions are the arguments of Promote.
type PromoteOptions = api.PromoteOptions

// A Promotion describes the baselines that Promote wrote.
type Promotion = api.Promotion

// A Promoted is one name of a promotion.
type Promoted = api.Promoted

// PruneOptions are the arguments of Prune.
type PruneOptions = api.PruneOptions

// Pruned describes what Prune removed, or would remove.
type Pruned = api.Pruned

// A PrunedBundle is an old bundle, with the reason if it stays.
type PrunedBundle = api.PrunedBundle

// SiteOptions are the arguments of Site.
type SiteOptions = api.SiteOptions

// A Site describes the pages that Site wrote.
type Site = api.Site

// A Baseline is a bundle that has a name.
type Baseline = api.Baseline

// A Level is one metric's mean in each run, oldest first.
type Level = api.Level

// A LevelPoint is one run's mean and interval.
type LevelPoint = api.LevelPoint

// A Drift is what became of one metric between the anchor and the newest run.
type Drift = api.Drift

// A LoggedRun is one run of a stored bundle.
type LoggedRun = api.LoggedRun

// A Series says which estimates can be set beside one another.
type Series = api.Series

// A Trend is a series' estimates, oldest first.
type Trend = api.Trend

// A Point is one bundle's estimate.
type Point = api.Point

// InitOptions are the arguments of Init.
type InitOptions = api.InitOptions

// A Scaffold describes the pipeline that Init wrote.
type Scaffold = api.Scaffold

// InitGateOptions are the arguments of InitGate. Stack and Service may each be "".
type InitGateOptions = api.InitGateOptions

// A GateScaffold describes what InitGate wrote.
type GateScaffold = api.GateScaffold

// An UnsoundError says that a bundle which a command reads is not whole, or does not verify.
type UnsoundError = outcome.UnsoundError

// A RunLabel says which run is meant, and whether it is whole.
type RunLabel = api.RunLabel

// A RunOverview describes one run.
type RunOverview = api.RunOverview

// ProofCounts counts a run's formal results by outcome.
type ProofCounts = api.ProofCounts

// A MetricOverview describes one metric of a run.
type MetricOverview = api.MetricOverview

// A CaseOverview is one case's mean score, or nil if an attempt has none, and the fields that were kept of it.
type CaseOverview = api.CaseOverview

// A PageCheck says what became of the text of a page. It is empty for a bare bundle.
type PageCheck = outcome.PageCheck

// The outcomes for a page whose bundle is verified. One that was edited is not verified at all.
const (
	PageChecked   = outcome.PageChecked
	PageUnchecked = outcome.PageUnchecked
)

// A PayloadField describes a field of some events, and none of its values.
type PayloadField = api.PayloadField

// A ToolOverview describes the calls of one tool.
type ToolOverview = api.ToolOverview

// Attested is the outcome for a decision record that the demanded key has
// signed. Nothing in it was replayed, so it is the signer's word.
const Attested = outcome.Attested

// A Verification says how far a bundle can be trusted.
type Verification = outcome.Verification

// The outcomes of verifying.
const (
	Verified   = outcome.Verified
	Incomplete = outcome.Incomplete
	Failed     = outcome.Failed
)

// The exit codes of run and verify.
const (
	ExitHolds       = outcome.ExitHolds
	ExitFailed      = outcome.ExitFailed
	ExitError       = outcome.ExitError
	ExitPending     = outcome.ExitPending
	ExitNotVerified = outcome.ExitNotVerified
)

// A Result is the outcome of Run, Verify, Export or Sign.
type Result = outcome.Result

// ShowOptions are the arguments of Show.
type ShowOptions = api.ShowOptions

// An Overview is what some files hold. It decides nothing.
type Overview = api.Overview

// A BundleClaim is what a whole bundle says of itself. Only Verify replays it.
type BundleClaim = api.BundleClaim

// SignOptions are the arguments of Sign.
type SignOptions = api.SignOptions

// SignoffOptions are the arguments of Signoff.
type SignoffOptions = api.SignoffOptions

// A SignedOff describes a new sign-off.
type SignedOff = api.SignedOff

// Reading says how a command that has no pipeline reads its files.
type Reading = api.Reading

// A TestReport is the outcome of a pipeline's test blocks.
type TestReport = api.TestReport

// A TestResult is the outcome of one test block.
type TestResult = api.TestResult

// A TraceOverview describes a trace without its events.
type TraceOverview = api.TraceOverview

// A Timeline is the events of one trace, as c1 text, from its start.
type Timeline = api.Timeline

// An EventText is an event as c1 text, or nil for none.
type EventText = api.EventText

// VerifyOptions name a bundle and the pins to hold it against.
type VerifyOptions = api.VerifyOptions

// A PipelineError is one or more faults in a pipeline.
type PipelineError = api.PipelineError

// A Problem is one fault in a pipeline.
type Problem = api.Problem

// A PluginSpec is what a plugin says of itself.
type PluginSpec = api.PluginSpec

// A PluginSetting is one attribute of a plugin's block.
type PluginSetting = api.PluginSetting

// A WrittenRecorder describes the file that WriteRecorder wrote.
type WrittenRecorder = api.WrittenRecorder

// A RecorderState says how a project's copy of a recorder stands, or what was done to it.
type RecorderState = api.RecorderState
