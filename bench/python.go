package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"path/filepath"
)

func init() {
	register("python", "diff on 1M cases a side from Python, with loading the data, beside the command", func(b *bench) {
		diffFromPython(b, b.size(1_000_000))
	})
	registerSmall("small-python", "the same on 100 cases", func(b *bench) { diffFromPython(b, 100) })
}

func diffFromPython(b *bench, cases int) {
	random := rand.New(rand.NewPCG(3, 9))
	for _, name := range []string{"before.csv", "after.csv"} {
		b.write(name, func(w *bufio.Writer) {
			fmt.Fprintln(w, "id,correct")
			for n := range cases {
				fmt.Fprintf(w, "case-%07d,%v\n", n, random.Float64())
			}
		})
	}
	command := b.evpipe("diff", "diff", "before.csv", "after.csv")
	script, source := filepath.Join(b.root, "bench", "peers", "from_python.py"), filepath.Join(b.root, "release", "python")
	const pandas = "pandas==3.1.2"
	for _, way := range [][2]string{{"paths", pandas}, {"dicts", pandas}, {"pandas", pandas}, {"polars", "polars==2.2.0"}} {
		if t := b.peer("evpipe.diff on "+way[0], way[1], "python", script, way[0], source, b.binary); t.wall > 0 {
			remark("%s: %.3f s more than the command", way[0], (t.wall - command.wall).Seconds())
		}
	}
}
