package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
)

// writeContest writes a long table in which each system's mean is a step above the last one's. The columns are
// those that evalstats demands, and it compares prompts.
func writeContest(w *bufio.Writer, random *rand.Rand, systems, cases int, step float64, continuous bool) {
	fmt.Fprintln(w, "template,item,score")
	for system := range systems {
		for n := range cases {
			mean, score := 0.7+step*float64(system), 0.0
			if continuous {
				score = mean + 0.2*(random.Float64()-0.5)
			} else if random.Float64() < mean {
				score = 1
			}
			fmt.Fprintf(w, "system-%02d,case-%06d,%.6g\n", system, n, score)
		}
	}
}

func rankArgs(file string) []string {
	return []string{"rank", file, "--as", "scores", "--set", "system_column=template"}
}

func init() {
	register("rank", "20 systems on 100,000 cases, against evalstats on fewer", func(b *bench) {
		random := rand.New(rand.NewPCG(19, 20))
		write := func(name string, cases int, continuous bool) {
			b.write(name, func(w *bufio.Writer) { writeContest(w, random, 20, cases, 0.005, continuous) })
		}
		write("passes.csv", b.size(100_000), false)
		write("continuous.csv", b.size(100_000), true)
		fewer := max(20, b.size(evalstatsCases)) // the peer refuses under 15
		write("fewer.csv", fewer, false)
		b.evpipe("rank, pass or fail", rankArgs("passes.csv")...)
		b.evpipe("rank, continuous", rankArgs("continuous.csv")...)
		label := fmt.Sprintf("%d cases", fewer)
		peer := b.peer("evalstats analyze, "+label, "evalstats==0.3.3", "evalstats", "analyze", "fewer.csv")
		faster("rank against evalstats", b.evpipe("rank, "+label, rankArgs("fewer.csv")...), peer)
	})

	register("rank-coverage", "how often five equal systems on 300 cases get an ordering, of which 5% is allowed", func(b *bench) {
		random, trials, ordered := rand.New(rand.NewPCG(5, 300)), b.size(1000), 0
		for range trials {
			b.write("equal.csv", func(w *bufio.Writer) { writeContest(w, random, 5, 300, 0, false) })
			command := exec.Command(b.binary, append(rankArgs("equal.csv"), "--json")...)
			command.Dir = b.dir
			type place struct {
				Best int `json:"best_rank"`
			}
			var ranking struct{ Metrics []struct{ Systems []place } }
			check(json.Unmarshal([]byte(output(command)), &ranking))
			if slices.ContainsFunc(ranking.Metrics[0].Systems, func(p place) bool { return p.Best > 1 }) {
				ordered++
			}
		}
		remark("a false ordering in %d of %d rankings (%.1f%%)", ordered, trials, 100*float64(ordered)/float64(trials))
	})
}

// evalstatsCases is the largest power of ten that the peer finishes within 4 GB. At 10,000 cases, one array of its
// bootstrap takes 3.6 GiB.
const evalstatsCases = 1000
