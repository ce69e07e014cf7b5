package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
)

func init() {
	register("diff", "two files of 100,000 pass/fail cases, against Oloproof's import and comparison", func(b *bench) {
		random := rand.New(rand.NewPCG(3, 4))
		for i, name := range []string{"before.csv", "after.csv"} {
			// These are the columns that Oloproof demands.
			b.write(name, func(w *bufio.Writer) {
				fmt.Fprintln(w, "case_id,criterion,passed")
				for n := range b.size(100_000) {
					passed := 0
					if random.Float64() < 0.85+0.01*float64(i) {
						passed = 1
					}
					fmt.Fprintf(w, "case-%06d,correct,%d\n", n, passed)
				}
			})
		}
		peer := b.peer("oloproof scores import", "oloproof==0.1.0a20", "oloproof", "scores", "import", "before.csv", "after.csv")
		diff := b.evpipe("diff", "diff", "before.csv", "after.csv")
		b.evpipe("diff, as a gate", "diff", "before.csv", "after.csv", "--no-worse-by", "0.5")
		b.evpipe("plan", "plan", "before.csv")
		faster("diff against oloproof", diff, peer)
	})
}
