package labelling

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check/draw"
	"github.com/evpipe/evpipe/core/engine/api"
	"github.com/evpipe/evpipe/core/internal/adhoc"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/stats"
)

const (
	// power is the chance of a pass that the estimates aim at.
	power = 0.8
	// wrong is the share of its verdicts on which the judge is taken to err, as no label has shown it yet.
	wrong = 0.05
)

// advise estimates the count that each floor needs.
func advise(report *api.LabelSheet, d *draw.Draw, floors []float64) {
	add := func(setting string, floor float64, count int) {
		needed := api.LabelsNeeded{Setting: setting + "_at_least", Floor: floor}
		if count > 0 && (count <= report.Cases || report.For == string(draw.Rate)) {
			needed.Count = &count
		}
		report.Needed = append(report.Needed, needed)
	}
	if report.For == string(draw.Rate) {
		report.Assuming = "the judge is wrong on 5% of the run, as often one way as the other"
		if len(floors) == 0 {
			for _, gap := range []float64{0.15, 0.1, 0.05} {
				floors = append(floors, max(math.Round(100*(d.PassRate-gap))/100, 0.01))
			}
			floors = slices.Compact(floors)
		}
		for _, floor := range floors {
			add("rate", floor, d.DrawsNeeded(floor, wrong, stats.DefaultAlpha, power))
		}
		return
	}
	report.Assuming = "the judge is right on 95% of the good answers and of the bad ones, and people pass as many as it does"
	if len(floors) == 0 {
		floors = []float64{0.7, 0.8, 0.9}
	}
	for _, figure := range []struct {
		name  string
		share float64 // of the labels that bear on it
	}{{"agreement", 1}, {"sensitivity", d.PassRate}, {"specificity", 1 - d.PassRate}} {
		for _, floor := range floors {
			count := 0
			if figure.share > 0 {
				count = int(math.Ceil(float64(stats.LabelsNeeded(floor, 1-wrong, stats.DefaultAlpha, power)) / figure.share))
			}
			add(figure.name, floor, count)
		}
	}
}

// blocks returns a pipeline that reads the run and the filled sheet.
func blocks(in *adhoc.Input, run *bundle.Run, report *api.LabelSheet, o api.LabelOptions) string {
	labels := adhoc.Input{Importer: "scores", Paths: []string{o.Out}}
	labels.Name = adhoc.UniqueName("labels", func(name string) bool { return name == in.Name })
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n%s\nchecker \"judge\" %q {\ninput = %s\n", in.Block(), labels.Block(), adhoc.NameAfter(o.Metric), in.Reference())
	if len(in.Runs) > 1 && run.System.Name != "" {
		fmt.Fprintf(&b, "system = %s\n", adhoc.Quote(run.System.Name))
	}
	if len(in.Runs) > 1 && run.Suite.Name != "" {
		fmt.Fprintf(&b, "suite = %s\n", adhoc.Quote(run.Suite.Name))
	}
	fmt.Fprintf(&b, "metric = %s\n", adhoc.Quote(o.Metric))
	if o.PassAt != nil {
		fmt.Fprintf(&b, "pass_at = %v\n", *o.PassAt)
	}
	fmt.Fprintf(&b, "labels = %s\ndrawn = %d\n", labels.Reference(), report.Count)
	floor := 0.0
	if len(o.Floors) > 0 {
		floor = o.Floors[0]
	}
	if report.For == string(draw.Rate) {
		floor = cmp.Or(floor, report.Needed[len(report.Needed)/2].Floor)
		fmt.Fprintf(&b, "rate_at_least = %v\nsampled = false # the rate is that of this run's cases\n", model.Round(floor))
	} else {
		fmt.Fprintf(&b, "sensitivity_at_least = %v\nspecificity_at_least = %v\n", cmp.Or(floor, 0.8), cmp.Or(floor, 0.7))
	}
	return string(hclwrite.Format([]byte(b.String() + "}\n")))
}
