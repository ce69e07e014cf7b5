package main

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"math/bits"
	"math/rand/v2"
	"strconv"
	"strings"
)

// A scoreFile is a generated table in which each case has a score for each metric.
type scoreFile struct {
	name string // a * stands for the number of one of many files, and .gz compresses it
	// row takes a case's id (1), the metric (2), the score (3), a tag (4) and the case's number (5).
	// In a wide table it takes all of the case's scores, each written by cell from its metric and value.
	head, row, cell, between, tail string

	scores, files int
	metrics       []string // the first is the one that is checked
	tags          []string
	id            func(number int) string
	score         func(random *rand.Rand, metric int) string
	shuffled      bool
}

func counted(number int) string { return fmt.Sprintf("case-%07d", number) }

func uuid(number int) string {
	random := rand.NewPCG(uint64(number), 9)
	a, b := random.Uint64(), random.Uint64()
	return fmt.Sprintf("%08x-%04x-4%03x-a%03x-%012x", a>>32, uint16(a>>16), a&0xfff, b>>52, b&(1<<48-1))
}

func randomID(number int) string {
	return fmt.Sprintf("%016x", rand.NewPCG(uint64(number), 9).Uint64())
}

func passOrFail(random *rand.Rand, _ int) string { return mixed(random, 2) }

func gradeOf(random *rand.Rand) float64 { return 1 - random.Float64()*random.Float64() }

func fullPrecision(random *rand.Rand, _ int) string {
	return strconv.FormatFloat(gradeOf(random), 'g', -1, 64)
}

func fourDecimals(random *rand.Rand, _ int) string {
	return strconv.FormatFloat(gradeOf(random), 'f', 4, 64)
}

// mixed makes two metrics of four pass/fail, and two continuous.
func mixed(random *rand.Rand, metric int) string {
	switch {
	case metric%4 < 2:
		return fourDecimals(random, metric)
	case random.Float64() < 0.93:
		return "1"
	}
	return "0"
}

// shuffle maps the numbers below n onto themselves with no table, which would show in the children's peaks.
func shuffle(i, n int, seed uint64) int {
	width := bits.Len(uint(n))
	for x := uint64(i); ; {
		// Each step can be undone, so a walk that starts below n comes back there.
		for range 3 {
			x = (x*0x9e3779b97f4a7c15 + seed) & (1<<width - 1)
			x ^= x >> (width/2 + 1)
		}
		if x < uint64(n) {
			return int(x)
		}
	}
}

func (f scoreFile) cases(b *bench) int { return max(1, b.size(f.scores)/len(f.metrics)) }

// write makes the files, and returns their size. The seed picks the scores and their order.
func (f scoreFile) write(b *bench, seed uint64) (size int64) {
	random, rows, files := rand.New(rand.NewPCG(seed, 2)), f.cases(b), 1
	if f.cell == "" {
		rows *= len(f.metrics)
	}
	if f.files > 0 {
		files = b.size(f.files)
	}
	for file := range files {
		size += b.write(strings.Replace(f.name, "*", strconv.Itoa(file), 1), func(buffered *bufio.Writer) {
			var w io.Writer = buffered
			if strings.HasSuffix(f.name, ".gz") {
				compressor := gzip.NewWriter(w)
				defer func() { check(compressor.Close()) }()
				w = compressor
			}
			fmt.Fprint(w, f.head)
			for i, before := rows*file/files, ""; i < rows*(file+1)/files; i, before = i+1, f.between {
				row := i
				if f.shuffled {
					row = shuffle(i, rows, seed)
				}
				fmt.Fprint(w, before)
				f.writeRow(w, random, row)
			}
			fmt.Fprint(w, f.tail)
		})
	}
	return size
}

func (f scoreFile) writeRow(w io.Writer, random *rand.Rand, row int) {
	var metric, score, tag string
	number := row
	if f.cell == "" {
		number, metric, score = row/len(f.metrics), f.metrics[row%len(f.metrics)], f.score(random, row%len(f.metrics))
	} else {
		cells := make([]string, len(f.metrics))
		for i, name := range f.metrics {
			cells[i] = fmt.Sprintf(f.cell, name, f.score(random, i))
		}
		score = strings.Join(cells, ",")
	}
	if f.tags != nil {
		tag = f.tags[number%len(f.tags)]
	}
	fmt.Fprintf(w, f.row, f.id(number), metric, score, tag, number)
}

func (f scoreFile) pipeline() string {
	importer := fmt.Sprintf("path = %q", f.name)
	checker := fmt.Sprintf("metric = %q\nat_least = 0.6", f.metrics[0])
	if f.tags != nil {
		importer, checker = importer+"\ntags = [\"topic\"]", checker+"\nby = \"topic\""
	}
	return fmt.Sprintf(`importer "scores" "eval" {
%s
}
checker "threshold" "faithful" {
input = importer.scores.eval
%s
}
exporter "junit" "ci" { path = "junit.xml" }
`, importer, checker)
}

// duckdb times DuckDB's mean by metric, over the means of the cases.
func (f scoreFile) duckdb(b *bench) timing {
	from := fmt.Sprintf("read_csv('%s')", f.name)
	switch {
	case strings.Contains(f.name, ".json"):
		from = fmt.Sprintf("read_json('%s')", f.name)
	case strings.Contains(f.head, ";"):
		from = fmt.Sprintf("read_csv('%s', delim=';', decimal_separator=',')", f.name)
	}
	query := fmt.Sprintf(`select metric, count(*), avg(mean) from (select metric, "case", avg(value) as mean from %s group by all) group by all`, from)
	if f.cell != "" {
		if strings.Contains(f.row, `"scores":`) {
			from = `(select "case", scores.* from ` + from + ")"
		}
		query = fmt.Sprintf(`select count(*), avg(columns(* exclude "case")) from (select "case", avg(columns(['%s'])) from %s group by "case")`,
			strings.Join(f.metrics, "','"), from)
	}
	// The package's own command starts Python first, so the program inside it is run.
	return b.peer("duckdb, "+f.name, "duckdb-cli==2.0.1", "../lib/*/site-packages/duckdb_cli/duckdb", "-c", query)
}

// race writes the table, and times run on it beside DuckDB.
func (f scoreFile) race(b *bench) timing {
	size := f.write(b, 1)
	b.text("pipeline.hcl", f.pipeline())
	peer := f.duckdb(b)
	run := b.evpipe("run, "+f.name, "run", "--out", "scores.evp")
	rate("run", size, run)
	faster("run against duckdb", run, peer)
	return run
}

// perCase prints a command's whole peak over its cases.
func perCase(label string, cases int, t timing) {
	remark("%s: %.0f bytes a case of %d", label, float64(t.peak)/float64(cases), cases)
}
