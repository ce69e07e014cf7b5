package main

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
)

// Each input has at least 200 MB, in records as short as the tool really writes them, which is the slow case.
func init() {
	for _, format := range []struct {
		importer, metric, about string
		write                   func(b *bench) (size int64)
	}{
		{"lm-eval", "exact_match,strict", "140,000 documents under two filters, in a group", writeLMEval},
		{"helm", "exact_match", "a run folder with 25,000 instances", writeHELM},
		{"openai-evals", "accuracy", "a log with 230,000 cases", writeOpenAIEvals},
		{"swe-bench", "resolved", "2,294 per-instance reports", writeSWEBench},
		{"eee", "right", "a record with 240,000 rows and their checksum", writeEEE},
	} {
		register(format.importer, "200 MB of JSON: "+format.about, func(b *bench) {
			size := format.write(b)
			b.text("pipeline.hcl", fmt.Sprintf(`importer %[1]q "eval" {
  path          = "input"
  accept_subset = true # SWE-bench's reports state no total
}
checker "threshold" "good" {
  input    = importer.%[1]s.eval
  metric   = %[2]q
  at_least = 0.4
}
`, format.importer, format.metric))
			rate("run", size, b.evpipe("run", "run", "--out", "eval.evp"))
		})
	}
	register("lm-eval-line", "one sample of 500 MB: a long document, which the prompt repeats", func(b *bench) {
		size := b.write("samples_long_2026-01-01T00-00-00.000000.jsonl", func(w *bufio.Writer) {
			for _, opening := range []string{`{"doc_id": 0, "doc": {"text": "`, `"}, "target": "42", "arguments": {"arg_0": "`} {
				fmt.Fprint(w, opening)
				for i := range b.size(2_400_000) {
					fmt.Fprint(w, question(i), `\n`)
				}
			}
			fmt.Fprintln(w, `"}, "filtered_resps": ["42"], "filter": "none", "doc_hash": "d", "target_hash": "t", "exact_match": 1.0}`)
		})
		rate("show", size, b.evpipe("show", "show", "samples_long_2026-01-01T00-00-00.000000.jsonl"))
	})
}

// outcome passes nine cases in ten.
func outcome(i int) int { return min(i%10, 1) }

func passRate(cases int) float64 { return float64(cases-(cases+9)/10) / float64(cases) }

func question(i int) string {
	return fmt.Sprintf("A shop sold %d apples on Monday and %d more on Tuesday than on Monday. How many did it sell in all?", i, i%97)
}

func randomHash(i, salt int) string {
	random := rand.New(rand.NewPCG(uint64(i), uint64(salt)))
	return fmt.Sprintf("%016x%016x%016x%016x", random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64())
}

// separator returns what comes before the ith element of an array.
func separator(i int) string { return ",\n"[1-min(i, 1):] }

func writeLMEval(b *bench) int64 {
	const stamp = "2026-01-01T00-00-00.000000"
	cases := b.size(140_000)
	b.text("input/results_"+stamp+".json", fmt.Sprintf(`{"results": {"sums": {"exact_match,strict": %[1]v, "exact_match,loose": %[1]v}, "all": {"exact_match,strict": %[1]v}},
"group_subtasks": {"all": ["sums"]}, "n-samples": {"sums": {"effective": %[2]d}}, "model_name": "adder"}`, passRate(cases), cases))
	return b.write("input/samples_sums_"+stamp+".jsonl", func(w *bufio.Writer) {
		for _, filter := range []string{"strict", "loose"} {
			for i := range cases {
				fmt.Fprintf(w, `{"doc_id": %d, "doc": {"question": %q, "answer": "42"}, "target": "42", "arguments": {"gen_args_0": {"arg_0": %[2]q, "arg_1": {"until": ["\n"]}}}, `+
					`"resps": [["It comes to 42"]], "filtered_resps": ["42"], "filter": %q, "metrics": ["exact_match"], "doc_hash": %q, "prompt_hash": %q, "target_hash": %q, "exact_match": %d.0}`+"\n",
					i, question(i), filter, randomHash(i, 1), randomHash(i, 2), randomHash(i, 3), outcome(i))
			}
		}
	})
}

func writeHELM(b *bench) int64 {
	cases := b.size(25_000)
	names := strings.Fields(`exact_match exact_match@5 quasi_exact_match quasi_exact_match@5 prefix_exact_match prefix_exact_match@5 quasi_prefix_exact_match
		quasi_prefix_exact_match@5 num_prompt_tokens num_completion_tokens inference_runtime num_references num_train_trials num_output_tokens training_co2_cost
		training_energy_cost batch_size finish_reason_length finish_reason_stop finish_reason_endoftext finish_reason_unknown num_train_instances prompt_truncated
		max_prob logprob num_perplexity_tokens num_bytes`)
	const stat = `      {
        "name": {
          "name": %q,
          "split": "test"
        },
        "count": 1,
        "sum": %[2]v,
        "sum_squared": %[2]v,
        "min": %[2]v,
        "max": %[2]v,
        "mean": %[2]v,
        "variance": 0.0,
        "stddev": 0.0
      }`
	b.text("input/run_spec.json", `{"name": "sums:model=adder", "scenario_spec": {}, "adapter_spec": {"model": "adder"}}`)
	b.text("input/stats.json", "["+fmt.Sprintf(stat, "exact_match", passRate(cases))+","+fmt.Sprintf(stat, "num_instances", cases)+"]")
	return b.write("input/per_instance_stats.json", func(w *bufio.Writer) {
		fmt.Fprint(w, "[")
		for i := range cases {
			fmt.Fprintf(w, "%s  {\n    \"instance_id\": \"id%d\",\n    \"train_trial_index\": 0,\n    \"stats\": [", separator(i), i)
			for j, name := range names {
				fmt.Fprintf(w, separator(j)+stat, name, outcome(i))
			}
			fmt.Fprint(w, "\n    ]\n  }")
		}
		fmt.Fprint(w, "]")
	}) + b.write("input/scenario_state.json", func(w *bufio.Writer) {
		fmt.Fprint(w, `{"adapter_spec": {}, "request_states": [`)
		for i := range cases {
			fmt.Fprintf(w, `%s{"instance": {"input": {"text": %q}, "references": [{"output": {"text": "42"}, "tags": ["correct"]}], "split": "test", "id": "id%d"}, `+
				`"train_trial_index": 0, "request": {"prompt": %q}, "result": {"success": true, "completions": [{"text": "42"}]}}`,
				separator(i), question(i), i, strings.Repeat(question(i), 6))
		}
		fmt.Fprint(w, "]}")
	})
}

func writeOpenAIEvals(b *bench) int64 {
	cases := b.size(230_000)
	return b.write("input/log.jsonl", func(w *bufio.Writer) {
		const event = `{"run_id": "2601010000005ABCDEFG", "event_id": %d, "sample_id": "sums.dev.%d", "type": %q, "data": %s, "created_by": "", "created_at": "2026-01-01 00:00:00.000000+00:00"}` + "\n"
		fmt.Fprintln(w, `{"spec": {"completion_fns": ["adder"], "eval_name": "sums.dev.v0", "run_id": "2601010000005ABCDEFG"}}`)
		fmt.Fprintf(w, `{"final_report": {"accuracy": %v}}`+"\n", passRate(cases))
		for i := range cases {
			fmt.Fprintf(w, event, 2*i, i, "sampling", fmt.Sprintf(`{"prompt": [{"role": "system", "content": "Work out the sum, and answer with one number and nothing else."}, `+
				`{"role": "user", "content": %q}], "sampled": ["42"], "model": "adder", "usage": {"prompt_tokens": 48, "completion_tokens": 2, "total_tokens": 50}}`, question(i)))
			fmt.Fprintf(w, event, 2*i+1, i, "match", fmt.Sprintf(`{"correct": %v, "expected": "42", "picked": "42", "sampled": "42", "prompt": %q, "options": ["42"]}`, outcome(i) == 1, question(i)))
		}
	})
}

func writeSWEBench(b *bench) (size int64) {
	for i := range b.size(2294) {
		size += b.write(fmt.Sprintf("input/acme__shop-%d/report.json", i), func(w *bufio.Writer) {
			fmt.Fprintf(w, `{"acme__shop-%d": {"patch_is_None": false, "patch_exists": true, "patch_successfully_applied": true, "resolved": %v, `+
				`"tests_status": {"PASS_TO_PASS": {"success": [`, i, outcome(i) == 1)
			for test := range 1000 {
				fmt.Fprintf(w, `%s                    "tests/orders/test_refunds.py::TestRefund::test_is_paid_once[%d]"`, separator(test), test)
			}
			fmt.Fprint(w, `], "failure": []}}}}`)
		})
	}
	return size
}

func writeEEE(b *bench) int64 {
	cases, sum := b.size(240_000), sha256.New()
	size := b.write("input/record_samples.jsonl", func(file *bufio.Writer) {
		w := io.MultiWriter(file, sum)
		for i := range cases {
			fmt.Fprintf(w, `{"schema_version": "0.3.0", "evaluation_id": "sums/acme_adder/1767225600", "model_id": "acme/adder", "evaluation_name": "sums", "evaluation_result_id": "right", `+
				`"sample_id": "sums-%d", "sample_hash": %q, "interaction_type": "single_turn", "input": {"raw": %q, "formatted": null, "reference": ["42"]}, "output": {"raw": ["It comes to 42"]}, `+
				`"answer_attribution": [{"turn_idx": 0, "source": "output.raw", "extracted_value": "42", "extraction_method": "match", "is_terminal": true}], "evaluation": {"score": %d.0, "is_correct": %v}, `+
				`"token_usage": {"input_tokens": 48, "output_tokens": 2, "total_tokens": 50}, "performance": {"latency_ms": %d.5}, "error": null, "metadata": null}`+"\n",
				i, randomHash(i, 1), question(i), outcome(i), outcome(i) == 1, 200+i%700)
		}
	})
	b.text("input/record.json", fmt.Sprintf(`{"model_info": {"id": "acme/adder"}, "evaluation_results": [{"evaluation_result_id": "right", "evaluation_name": "sums", "score_details": {"score": %v}}],
"detailed_evaluation_results": {"file_path": "data/sums/acme/adder/record_samples.jsonl", "checksum": "%x", "total_rows": %d}}`, passRate(cases), sum.Sum(nil), cases))
	return size
}
