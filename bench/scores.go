package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

const (
	manyScores = 2_000_000
	longHead   = "case,metric,value\n"
	longCSV    = "%[1]s,%[2]s,%[3]s\n"
	longJSON   = `{"case":"%[1]s","metric":"%[2]s","value":%[3]s}`
)

var fourMetrics = []string{"faithfulness", "relevance", "correct", "safe"}

// longTable returns 2M scores of 500,000 cases, in order.
func longTable(name, head, row string) scoreFile {
	return scoreFile{name: name, head: head, row: row, scores: manyScores, metrics: fourMetrics, id: counted, score: mixed}
}

func init() {
	register("scores", "2M scores (500,000 cases, 4 metrics) against DuckDB's bare mean by metric and case, and ten times as many", func(b *bench) {
		for _, f := range []scoreFile{longTable("scores.csv", longHead, longCSV), longTable("scores.jsonl", "", longJSON+"\n")} {
			run := f.race(b)
			perCase("run", f.cases(b), run)
			b.evpipe("verify", "verify", "scores.evp")

			f.scores *= 10
			f.write(b, 1)
			larger := b.evpipe("run, ten times as many", "run", "--out", "scores.evp")
			growth("run", run, larger)
			perCase("run", f.cases(b), larger)
			perCase("verify", f.cases(b), b.evpipe("verify", "verify", "scores.evp"))
			perCase("show", f.cases(b), b.evpipe("show", "show", "scores.evp"))
		}
	})
	for _, shape := range scoreShapes() {
		register("scores-"+shape.name, shape.about+", against DuckDB", func(b *bench) {
			for _, f := range shape.files {
				f.race(b)
			}
		})
	}
}

type scoreShape struct {
	name, about string
	files       []scoreFile
}

// both returns a table as CSV and as JSON Lines.
func both(f scoreFile, jsonRow string) []scoreFile {
	lines := f
	lines.name, lines.head, lines.row = strings.Replace(f.name, ".csv", ".jsonl", 1), "", jsonRow+"\n"
	if f.cell != "" {
		lines.cell = `"%s":%s`
	}
	return []scoreFile{f, lines}
}

// wideTable returns a row for each case, with some columns before the scores.
func wideTable(name, head, row string, metrics []string) scoreFile {
	f := longTable(name, head+","+strings.Join(metrics, ",")+"\n", row+",%[3]s\n")
	f.metrics, f.cell = metrics, "%[2]s"
	return f
}

func scoreShapes() []scoreShape {
	const (
		question = `Order %[5]d is late, and the page says "delivered". Can I have a refund, or must I wait?`
		answer   = "I am sorry about order %[5]d.\nA late parcel is refunded, if the \"express\" rate was paid, within five days.\n"
		foreign  = "订单%[5]d还没有到，可以退款吗？ هل يمكنني استرداد المبلغ؟ 📦"
	)
	inCSV := func(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }
	inJSON := func(text string) string { return fmt.Sprintf("%q", text) }

	text := wideTable("text.csv", "case,question,answer", "%[1]s,"+inCSV(question)+","+inCSV(strings.Repeat(answer, 4)), fourMetrics)

	scripts := longTable("scripts.csv", "case,topic,answer,metric,value\n", "%[1]s,%[4]s,"+foreign+",%[2]s,%[3]s\n")
	scripts.metrics, scripts.tags = []string{"忠实度", "الصلة", "正确✅", "الأمان"}, []string{"退款", "الشحن", "📦"}
	scripts.id = func(number int) string { return fmt.Sprintf("问题-سؤال-🙂-%d", number) }

	shuffled := longTable("shuffled.csv", longHead, longCSV)
	shuffled.id, shuffled.score, shuffled.shuffled = uuid, fullPrecision, true

	random := longTable("random.csv", longHead, longCSV)
	random.id, random.score = randomID, passOrFail
	precise := longTable("precise.csv", longHead, longCSV)
	precise.id, precise.score = uuid, fullPrecision
	single := wideTable("single.csv", "case", "%[1]s", []string{"correct"})
	single.id, single.score = randomID, passOrFail

	long := longTable("long.csv", longHead, longCSV)
	long.metrics, long.score = []string{"faithfulness"}, fourDecimals
	for i := range 199 {
		long.metrics = append(long.metrics, fmt.Sprintf("check_%d", i))
	}
	wide := wideTable("wide.csv", "case", "%[1]s", long.metrics)
	wide.score = fourDecimals

	nested := both(wideTable("nested.csv", "", "", fourMetrics),
		`{"case":"%[1]s","metadata":{"user":{"plan":"pro","region":"eu"},"steps":[{"tool":"search","hits":[%[5]d,2,3]}]},"scores":{%[3]s}}`)[1]

	sheet := longTable("semicolons.csv", "case;metric;value\r\n", "%[1]s;%[2]s;%[3]s\r\n")
	sheet.score = func(random *rand.Rand, metric int) string { return strings.Replace(mixed(random, metric), ".", ",", 1) }

	array := longTable("array.json", "[\n", "  {\n    \"case\": \"%[1]s\",\n    \"metric\": \"%[2]s\",\n    \"value\": %[3]s\n  }")
	array.between, array.tail = ",\n", "\n]\n"

	parts := longTable("parts-csv/*.csv", longHead, longCSV)
	parts.files = 1000

	return []scoreShape{
		{"text", "2M scores beside long questions and answers, with quotes, commas and line breaks",
			both(text, `{"case":"%[1]s","question":`+inJSON(question)+`,"answer":`+inJSON(strings.Repeat(answer, 4))+`,%[3]s}`)},
		{"scripts", "2M scores with Chinese, Arabic and emoji in ids, metrics, tags and text, by slice",
			both(scripts, `{"case":"%[1]s","topic":"%[4]s","answer":"`+foreign+`","metric":"%[2]s","value":%[3]s}`)},
		{"random-ids", "2M pass/fail scores with random ids, of four metrics and of one", append(both(random, longJSON), single)},
		{"uuids", "2M scores with UUIDs and full precision", both(precise, longJSON)},
		{"shuffled", "2M shuffled scores with UUIDs and full precision", both(shuffled, longJSON)},
		{"metrics", "2M scores of 200 metrics, long and wide", append(both(long, longJSON), both(wide, `{"case":"%[1]s",%[3]s}`)...)},
		{"forms", "2M scores as nested JSON, with semicolons and CRLF, and as an indented array", []scoreFile{nested, sheet, array}},
		{"gzip", "2M scores, compressed", both(longTable("scores.csv.gz", longHead, longCSV), longJSON)},
		{"files", "2M scores in 1,000 files", []scoreFile{parts}},
	}
}

func scoresPipeline(file string) string { return longTable(file, "", "").pipeline() }
