package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"strings"
)

// tableBytes is how large each generated table is.
const tableBytes = 200_000_000

func init() {
	register("scores-systems", "2M scores of 20 systems, interleaved, with five attempts at each case", func(b *bench) {
		size := b.write("systems.csv", func(w *bufio.Writer) { writeSystems(w, rand.New(rand.NewPCG(3, 4)), b.size(manyScores)) })
		b.text("pipeline.hcl", scoresPipeline("systems.csv"))
		rate("run", size, b.evpipe("run", "run", "--out", "scores.evp"))
	})
	register("tables", "Ragas, MLflow and Langfuse files of 200 MB", func(b *bench) {
		random := rand.New(rand.NewPCG(5, 6))
		for _, t := range tableFiles {
			size := b.write(t.file, func(w *bufio.Writer) { t.write(w, random, b.size(tableBytes)) })
			b.text("pipeline.hcl", strings.NewReplacer(`"scores"`, `"`+t.importer+`"`, ".scores.", "."+t.importer+".").Replace(scoresPipeline(t.file)))
			rate("run", size, b.evpipe("run, "+t.file, "run", "--out", "table.evp"))
		}
	})
}

func writeSystems(w *bufio.Writer, random *rand.Rand, scores int) {
	const systems, attempts = 20, 5
	fmt.Fprintln(w, "system,case,attempt,metric,value")
	for i := range scores {
		fmt.Fprintf(w, "model-%d,case-%d,%d,faithfulness,%.2f\n", i%systems, i/systems/attempts, i/systems%attempts, gradeOf(random))
	}
}

// A tableFile repeats a row, which takes a number (1), a passage (2) and a score (3).
type tableFile struct {
	importer, file           string
	head, row, between, tail string
	passage                  string
}

var (
	plainPassage = strings.Repeat("A parcel that is late may be refunded, if the \"\"express\"\" rate was paid.\n", 12)
	jsonPassage  = strings.Repeat(`A parcel that is late may be refunded, if the \"express\" rate was paid.\n`, 12)
)

const langfuseScore = `{"id":"score-%[1]d","timestamp":"2026-01-01T00:00:00.000Z","projectId":"support","environment":"default",` +
	`"name":"faithfulness","source":"EVAL","comment":"%.74[2]s","configId":null,"traceId":"%032[1]x","observationId":null,` +
	`"sessionId":null,"datasetRunId":null,"value":%[3]v,"stringValue":null,"dataType":"NUMERIC"}`

var tableFiles = []tableFile{
	{
		importer: "ragas", file: "ragas.csv", passage: plainPassage, between: "\n",
		head: "user_input,retrieved_contexts,response,reference,faithfulness,context_recall\n",
		row:  `Where is order %[1]d?,"['%[2]s']",It is on its way.,On its way.,%[3]v,1.0`,
	},
	{
		importer: "ragas", file: "ragas.json", passage: jsonPassage, head: "[", between: ",", tail: "]",
		row: `{"user_input":"Where is order %[1]d?","retrieved_contexts":["%[2]s"],"response":"It is on its way.","faithfulness":%[3]v}`,
	},
	{
		importer: "mlflow", file: "mlflow.json", passage: jsonPassage, between: ",", tail: "]}",
		head: `{"columns":["inputs","outputs","faithfulness\/score","faithfulness\/justification"],"data":[`,
		row:  `["Where is order %[1]d?","It is on its way.",%[3]v,"%[2]s"]`,
	},
	{importer: "langfuse", file: "langfuse-scores.jsonl", passage: jsonPassage, between: "\n", row: langfuseScore},
	{
		importer: "langfuse", file: "langfuse-traces.jsonl", passage: jsonPassage, between: "\n",
		row: `{"trace":{"id":"%032[1]x","projectId":"support","name":"chat","input":"\"Where is order %[1]d?\"","output":"%[2]s",` +
			`"latency":1.5,"scores":[` + langfuseScore + `]},"observations":[{"id":"a","type":"SPAN","output":"%[2]s"},` +
			`{"id":"b","parentObservationId":"a","type":"GENERATION","output":"%[2]s","inputUsage":900,"outputUsage":80,"totalUsage":980}]}`,
	},
}

func (t tableFile) write(w *bufio.Writer, random *rand.Rand, size int) {
	fmt.Fprint(w, t.head)
	for row, written := 0, 0; written < size; row++ {
		if row > 0 {
			fmt.Fprint(w, t.between)
		}
		n, _ := fmt.Fprintf(w, t.row, row, t.passage, gradeOf(random))
		written += max(n, 1)
	}
	fmt.Fprint(w, t.tail)
}
