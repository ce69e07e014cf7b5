// Package eee exports scores as Every Eval Ever records.
package eee

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed" // for the reference page
	"encoding/hex"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/export"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

//go:embed doc.md
var doc string

// Plugin is the eee exporter.
var Plugin = sdk.Exporter[settings]{
	About: sdk.About{
		Name:    "eee",
		Summary: "Scores as Every Eval Ever records: an aggregate and its rows for each run",
		Doc:     doc,
		Example: `exporter "eee" "share" {
  path         = "out/eee/"
  organization = "Acme"
}`,
	},
	ExportFolder: write,
}

type settings struct {
	Organization string `json:"organization" default:"unknown" doc:"Who ran the evaluation."`
	Relationship string `json:"relationship" default:"other" oneof:"first_party,third_party,collaborative,other" doc:"That organization's relationship to the model's developer."`
	Retrieved    int64  `json:"retrieved" doc:"The record's time, in seconds since 1970."`
}

const schemaVersion = "0.3.0"

type object = map[string]any

func write(_ context.Context, proof *sdk.Proof, s settings, out *sdk.Folder) error {
	header := export.HeaderOf(proof.Bundle, proof.Pins)
	all := header.Runs
	// A run with no evidence has no record of its own, and goes with the first so as not to be forgotten.
	empty := slices.DeleteFunc(slices.Clone(all), func(run model.Run) bool { return run.HasEvidence() })
	for i, run := range proof.Runs {
		if len(run.Metrics) == 0 {
			continue
		}
		header.Runs, empty = append([]model.Run{all[i]}, empty...), nil
		r := newRecord(run, header.BundleDigest)
		if err := out.Add(r.rowsPath(), r.writeRows); err != nil {
			return err
		}
		aggregate, err := r.aggregate(s, header)
		if err == nil {
			err = out.Add(r.stem+".json", func(w io.Writer) error { return export.WriteJSON(w, aggregate) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A record is one run's pair of files.
type record struct {
	run                     *sdk.Run
	id, system, suite, stem string
	rows                    int
	checksum                string
}

func newRecord(run *sdk.Run, bundleDigest string) *record {
	r := &record{run: run, system: cmp.Or(run.System.Name, run.ID), suite: cmp.Or(run.Suite.Name, "unknown")}
	// The schema demands the look of a random UUID.
	sum := sha256.Sum256([]byte(bundleDigest + run.ID))
	sum[6], sum[8] = sum[6]&0x0f|0x40, sum[8]&0x3f|0x80
	uuid := fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
	developer, name, found := strings.Cut(r.system, "/")
	if !found {
		developer, name = "unknown", r.system
	}
	r.id, r.stem = uuid, path.Join("data", export.Slug(r.suite), export.Slug(developer), export.Slug(name), uuid)
	return r
}

func (r *record) rowsPath() string { return r.stem + "_samples.jsonl" }

// ends returns the worst and best values of a metric. An amount has no best.
func ends(metric model.Metric) (worst, best float64) {
	switch scale := cmp.Or(metric.Range, &[2]float64{0, 1}); {
	case metric.Range == nil && metric.Unit != "":
		return 0, model.Missing()
	case metric.LowerIsBetter:
		return scale[1], scale[0]
	default:
		return scale[0], scale[1]
	}
}

func (r *record) writeRows(out io.Writer) error {
	quote := func(text string) []byte { return canon.AppendString(nil, text) }
	line := fmt.Appendf(nil, `{"schema_version":%q,"evaluation_id":%q,"model_id":%s,"evaluation_name":%s,"interaction_type":"single_turn",`+
		`"input":{"raw":"","reference":[]},"output":{"raw":[]},"answer_attribution":[],"metadata":{%q:%s`,
		schemaVersion, r.id, quote(r.system), quote(r.suite), export.RunAttribute, quote(r.run.ID))
	opening, sum := len(line), sha256.New()
	var metric model.Metric
	err := export.EachScore(r.run, func(score model.Score) error {
		if score.Metric != metric.Name {
			metric, _ = r.run.Metric(score.Metric)
		}
		line = line[:opening]
		for label := range slices.Chunk(export.Labels(score), 2) {
			if label[1] != "" {
				line = canon.AppendString(append(append(append(line, `,"`...), label[0]...), `":`...), label[1])
			}
		}
		line = canon.AppendString(append(line, `},"evaluation_result_id":`...), score.Metric)
		line = canon.AppendString(append(line, `,"sample_id":`...), score.Case)
		worst, best := ends(metric)
		isCorrect := score.Value == best
		if model.IsMissing(score.Value) {
			score.Value, line = worst, append(line, `,"error":"not scored"`...)
		}
		line = canon.AppendFloat(append(line, `,"evaluation":{"score":`...), score.Value)
		line = append(strconv.AppendBool(append(line, `,"is_correct":`...), isCorrect), "}}\n"...)
		r.rows++
		sum.Write(line)
		_, err := out.Write(line)
		return err
	})
	r.checksum = hex.EncodeToString(sum.Sum(nil))
	return err
}

func (r *record) aggregate(s settings, header export.Header) (object, error) {
	summaries, err := cases.Summarise(r.run)
	if err != nil {
		return nil, err
	}
	results := make([]object, len(summaries))
	for i, summary := range summaries {
		results[i] = r.result(r.run.Metrics[i], summary)
	}
	library := model.Versioned{Name: "unknown"}
	// The library is the only evaluator, or the only one that is not a metric's own.
	if others := slices.DeleteFunc(slices.Clone(r.run.Evaluators), func(e model.Versioned) bool {
		_, isMetric := r.run.Metric(e.Name)
		return isMetric && len(r.run.Evaluators) > 1
	}); len(others) == 1 {
		library = others[0]
	}
	return object{
		"schema_version": schemaVersion, "evaluation_id": r.id, "retrieved_timestamp": strconv.FormatInt(s.Retrieved, 10),
		"source_metadata": object{
			"source_name": "evpipe", "source_type": "evaluation_run", "source_organization_name": s.Organization, "evaluator_relationship": s.Relationship,
			"additional_details": object{
				"evpipe.verdict": header.Verdict, "evpipe.run.state": export.StateOf(r.run.Run), export.HeaderEvent: export.Compact(header),
			},
		},
		"eval_library": object{"name": library.Name, "version": cmp.Or(library.Version, "unknown")},
		"model_info": object{
			"name": r.system, "id": r.system, "additional_details": object{"deployment_type": "unknown", "model_availability": "unknown"},
		},
		"evaluation_results": results,
		"detailed_evaluation_results": object{
			"format": "jsonl", "file_path": r.rowsPath(), "hash_algorithm": "sha256", "checksum": r.checksum, "total_rows": r.rows,
		},
	}, nil
}

func (r *record) result(metric model.Metric, summary cases.Summary) object {
	config := object{"metric_name": metric.Name, "lower_is_better": metric.LowerIsBetter}
	if metric.Range != nil {
		config["score_type"], config["min_score"], config["max_score"] = "continuous", metric.Range[0], metric.Range[1]
	}
	if metric.Unit != "" {
		config["metric_unit"] = metric.Unit
	}
	uncertainty := object{"num_samples": summary.Cases}
	if summary.Lower != nil && summary.Upper != nil {
		uncertainty["confidence_interval"] = object{"lower": summary.Lower, "upper": summary.Upper, "confidence_level": 0.95}
	}
	worst, _ := ends(metric)
	return object{
		"evaluation_result_id": metric.Name, "evaluation_name": r.suite, "metric_config": config,
		"source_data": object{"dataset_name": r.suite, "source_type": "other"},
		"score_details": object{
			"score": cmp.Or(summary.Mean, &worst), "uncertainty": uncertainty,
			"details": object{"cases": strconv.Itoa(summary.Cases), "missing": strconv.Itoa(summary.Missing)},
		},
	}
}
