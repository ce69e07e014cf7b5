// Package builtin lists the plugins that ship in evpipe. With it, a Go program
// that calls package engine needs no evpipe binary beside it.
package builtin

import (
	"github.com/evpipe/evpipe/core/program/batch"
	"github.com/evpipe/evpipe/core/sdk"
	commandchecker "github.com/evpipe/evpipe/plugins/checkers/command"
	"github.com/evpipe/evpipe/plugins/checkers/compare"
	"github.com/evpipe/evpipe/plugins/checkers/contract"
	"github.com/evpipe/evpipe/plugins/checkers/invariants"
	"github.com/evpipe/evpipe/plugins/checkers/judge"
	"github.com/evpipe/evpipe/plugins/checkers/rule"
	"github.com/evpipe/evpipe/plugins/checkers/script"
	"github.com/evpipe/evpipe/plugins/checkers/spec"
	"github.com/evpipe/evpipe/plugins/checkers/threshold"
	"github.com/evpipe/evpipe/plugins/checkers/trajectory"
	commandexporter "github.com/evpipe/evpipe/plugins/exporters/command"
	"github.com/evpipe/evpipe/plugins/exporters/csv"
	ctrfexporter "github.com/evpipe/evpipe/plugins/exporters/ctrf"
	eeeexporter "github.com/evpipe/evpipe/plugins/exporters/eee"
	"github.com/evpipe/evpipe/plugins/exporters/graph"
	"github.com/evpipe/evpipe/plugins/exporters/html"
	"github.com/evpipe/evpipe/plugins/exporters/intoto"
	"github.com/evpipe/evpipe/plugins/exporters/jsonl"
	junitexporter "github.com/evpipe/evpipe/plugins/exporters/junit"
	"github.com/evpipe/evpipe/plugins/exporters/markdown"
	otlpexporter "github.com/evpipe/evpipe/plugins/exporters/otlp"
	"github.com/evpipe/evpipe/plugins/exporters/parquet"
	"github.com/evpipe/evpipe/plugins/exporters/record"
	"github.com/evpipe/evpipe/plugins/exporters/sarif"
	"github.com/evpipe/evpipe/plugins/importers/bundle"
	commandimporter "github.com/evpipe/evpipe/plugins/importers/command"
	"github.com/evpipe/evpipe/plugins/importers/ctrf"
	"github.com/evpipe/evpipe/plugins/importers/deepeval"
	"github.com/evpipe/evpipe/plugins/importers/derive"
	"github.com/evpipe/evpipe/plugins/importers/eee"
	"github.com/evpipe/evpipe/plugins/importers/evarness"
	"github.com/evpipe/evpipe/plugins/importers/formal"
	"github.com/evpipe/evpipe/plugins/importers/helm"
	"github.com/evpipe/evpipe/plugins/importers/inspect"
	"github.com/evpipe/evpipe/plugins/importers/junit"
	"github.com/evpipe/evpipe/plugins/importers/langfuse"
	"github.com/evpipe/evpipe/plugins/importers/lmeval"
	"github.com/evpipe/evpipe/plugins/importers/mlflow"
	"github.com/evpipe/evpipe/plugins/importers/oloproof"
	"github.com/evpipe/evpipe/plugins/importers/openaievals"
	"github.com/evpipe/evpipe/plugins/importers/otlp"
	"github.com/evpipe/evpipe/plugins/importers/promptfoo"
	"github.com/evpipe/evpipe/plugins/importers/ragas"
	"github.com/evpipe/evpipe/plugins/importers/scores"
	"github.com/evpipe/evpipe/plugins/importers/simulation"
	"github.com/evpipe/evpipe/plugins/importers/swebench"
	"github.com/evpipe/evpipe/plugins/importers/trace"
	"github.com/evpipe/evpipe/plugins/importers/transcript"
	"github.com/evpipe/evpipe/plugins/importers/witnessbox"
)

// Plugins is the one list of them, for engine.ServeIfChild.
var Plugins = []sdk.Plugin{
	bundle.Plugin,
	commandchecker.Plugin,
	commandexporter.Plugin,
	commandimporter.Plugin,
	compare.Plugin,
	contract.Plugin,
	csv.Plugin,
	ctrf.Plugin,
	ctrfexporter.Plugin,
	deepeval.Plugin,
	derive.Plugin,
	eee.Plugin,
	eeeexporter.Plugin,
	evarness.Plugin,
	formal.Plugin,
	graph.Plugin,
	helm.Plugin,
	html.Plugin,
	inspect.Plugin,
	intoto.Plugin,
	invariants.Plugin,
	jsonl.Plugin,
	judge.Plugin,
	junit.Plugin,
	junitexporter.Plugin,
	langfuse.Plugin,
	lmeval.Plugin,
	markdown.Plugin,
	mlflow.Plugin,
	oloproof.Plugin,
	openaievals.Plugin,
	otlp.Plugin,
	otlpexporter.Plugin,
	parquet.Plugin,
	promptfoo.Plugin,
	ragas.Plugin,
	record.Plugin,
	rule.Plugin,
	script.Plugin,
	sarif.Plugin,
	scores.Plugin,
	simulation.Plugin,
	spec.New(batch.AskPython),
	swebench.Plugin,
	threshold.Plugin,
	trajectory.Plugin,
	trace.Plugin,
	transcript.Plugin,
	witnessbox.Plugin,
}
