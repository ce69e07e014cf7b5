package scaffold

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/evpipe/evpipe/core/internal/adhoc"
	"github.com/evpipe/evpipe/core/model"
)

const unmarkedFailuresComment = `Jest, vitest and pytest can fail and leave no mark in the report, as when a test file does not load.
expect_cases above catches the tests that then go missing: update it when you add or remove one.
To hold the runner to its exit code too, run it through the command importer: see "evpipe plugin docs junit".`

// testCountRecipe writes out how many tests each report has, so that a later one with fewer does not pass.
func testCountRecipe(d *draft) error {
	comment := unmarkedFailuresComment
	for _, in := range d.inputs {
		if !slices.Contains(testReports, in.Importer) || len(in.Runs) != 1 || !in.Runs[0].Complete() {
			continue
		}
		count, err := in.Runs[0].CountCases()
		if err != nil {
			return err
		}
		if setDefault(in, "expect_cases", strconv.Itoa(count)); comment != "" {
			d.comment(comment)
			comment = ""
		}
	}
	return nil
}

const subsetComment = `The results of %s may be only a part of their suite, as after --limit, and not a random sample of it.
%s above says that you mean just these cases. To gate on the whole suite, run it all and set expect_cases to its size.`

// subsetRecipe writes out that a part of a suite is meant, since no limit on a metric passes on one otherwise.
func subsetRecipe(d *draft) error {
	for _, in := range d.inputs {
		var runs []*model.Run
		for _, run := range in.Runs {
			runs = append(runs, run.Run)
		}
		if name, value := model.SubsetSetting(runs); name != "" && !in.HasRules {
			setDefault(in, name, value)
			d.comment(fmt.Sprintf(subsetComment, in.Reference(), name))
			d.note("%s may be only a part of its suite; %s = %s says that you mean it, so check that", in.Reference(), name, value)
		}
	}
	return nil
}

// setDefault gives the input a setting, unless the user did.
func setDefault(in *adhoc.Input, name, value string) {
	settings := map[string]string{name: value}
	maps.Copy(settings, in.Settings) // other inputs share that map
	in.Settings = settings
}
