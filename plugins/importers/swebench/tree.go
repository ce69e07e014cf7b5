package swebench

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/x/fileio"
	"github.com/evpipe/evpipe/core/x/ordered"
)

var noTotal = model.Define("swebench.no_total", "per-instance reports state no total, and an instance that failed may leave none, so the rate can be too high; import the run's report, or set expect_cases")

const reportName = "report.json"

// A tree is the per-instance reports of one run: FOLDER/INSTANCE/report.json, or loose files in one folder.
type tree struct {
	place  string // of the folder; it must reach no output
	nested bool
	given  sdk.Files
	board  *sdk.File // the leaderboard's list for the same submission, if any
}

type forest struct {
	trees   []*tree
	byPlace map[string]*tree
}

// isInTree reports whether a file is a report.json in a folder that is named like an instance, OWNER__REPO-NUMBER.
func isInTree(f sdk.File) bool {
	return fileio.TrimCompression(filepath.Base(f.Path)) == reportName && strings.Contains(filepath.Base(filepath.Dir(f.Path)), "__")
}

func (all *forest) add(f sdk.File) {
	t := &tree{place: filepath.Dir(ingest.Place(f)), nested: fileio.TrimCompression(filepath.Base(f.Path)) == reportName}
	if t.nested {
		t.place = filepath.Dir(ingest.Place(f.Sibling(".")))
	}
	if all.byPlace == nil {
		all.byPlace = map[string]*tree{}
	}
	if all.byPlace[t.place] == nil {
		all.byPlace[t.place], all.trees = t, append(all.trees, t)
	}
	all.byPlace[t.place].given = append(all.byPlace[t.place].given, f)
}

// isSummedUpBy reports whether MODEL.RUN_ID.json is the report of this tree, RUN_ID/MODEL.
func (t *tree) isSummedUpBy(report sdk.File) bool {
	return stem(report) == filepath.Base(t.place)+"."+filepath.Base(filepath.Dir(t.place))
}

// isListedBy reports whether a file is results/results.json beside this tree, in a leaderboard submission.
func (t *tree) isListedBy(board sdk.File) bool {
	return filepath.Dir(filepath.Dir(ingest.Place(board))) == filepath.Dir(t.place)
}

// system returns the name of the tree's folder, or of the submission that it is the logs of.
func (t *tree) system() string {
	folder := path.Dir(t.given[0].Name)
	if t.nested {
		folder = path.Dir(folder)
	}
	if path.Base(folder) == "logs" {
		folder = path.Dir(folder)
	}
	return folderName(folder)
}

func folderName(folder string) string { return strings.Trim(path.Base(folder), "./") }

// list returns all the tree's reports, and the instances that were started but left none.
func (t *tree) list() (reports sdk.Files, unreported []string) {
	reports = slices.Clone(t.given)
	if !isInTree(t.given[0]) {
		return reports, nil
	}
	given := map[string]bool{}
	for _, f := range t.given {
		given[filepath.Base(filepath.Dir(f.Path))] = true
	}
	entries, _ := os.ReadDir(t.place) // a folder that cannot be listed shows no more than was given
	for _, entry := range entries {
		if given[entry.Name()] || !strings.Contains(entry.Name(), "__") {
			continue
		}
		folder := path.Join("..", entry.Name())
		if f, found := ingest.Beside(t.given[0], path.Join(folder, reportName)); found {
			reports = append(reports, f)
		} else if entry.IsDir() {
			unreported = append(unreported, entry.Name())
		}
	}
	slices.SortFunc(reports, func(a, b sdk.File) int { return strings.Compare(a.Name, b.Name) })
	return reports, unreported
}

type instance struct {
	id, outcome string
	infra       bool
	failedTests []string
}

func (im importer) readTree(t *tree) error {
	reports, unreported := t.list()
	counted := im.newTally(im.newRun(t.system(), "", reports...))
	err := ordered.Map(reports, im.readInstances, func(instances []instance) error {
		for _, i := range instances {
			counted.infra[i.id] = i.infra
			counted.add(i.id, i.outcome)
			fields := im.Keep.Texts(func(string) string { return strings.Join(i.failedTests, "\n") })
			counted.run.AddDetail(model.Detail{Case: ingest.DistinctName(i.id), Fields: fields})
		}
		return nil
	})
	if err != nil {
		return err
	}
	addAbsent := func(ids []string, outcome string) {
		for _, id := range ids {
			if !counted.seen[ingest.DistinctName(id)] {
				counted.add(id, outcome)
			}
		}
	}
	if t.board != nil {
		lists, err := im.readBoard(*t.board)
		if err != nil {
			return err
		}
		im.in.AddSource(counted.run, *t.board)
		ingest.CheckCount(counted.run, "resolved instances", len(lists[resolved]), counted.counts[resolved])
		addAbsent(lists["no_generation"], emptyPatch)
		addAbsent(lists["no_logs"], failed)
	}
	addAbsent(unreported, failed)
	counted.run.AddNote(noTotal.With())
	if t.board == nil { // a leaderboard lists the instances that left no folder
		counted.run.AddNote(model.SubsetOf(len(counted.seen), 0))
	}
	counted.close()
	return nil
}

// readInstances reads one report. Its lists of tests are long, and are parsed only to be kept.
func (im importer) readInstances(f sdk.File) (instances []instance, err error) {
	err = ingest.ReadDocument(im.in, f, func(s *jsonio.Stream) error {
		return s.Object(func(id string) error {
			i := instance{id: id}
			err := s.Object(func(key string) error {
				if key != resolved && key != "infra_failure" && (key != "tests_status" || len(im.Keep) == 0) {
					return nil
				}
				v, err := s.Value()
				if key == "infra_failure" {
					i.infra = v.GetBool()
				} else if err == nil {
					i.take(v)
				}
				return err
			})
			if err == nil && (i.outcome == "" || id == "") {
				return s.Errorf("expected an instance's id over an object in which resolved is true or false")
			}
			instances = append(instances, i)
			return err
		})
	})
	if err == nil && len(instances) == 0 {
		err = fmt.Errorf("%s: holds no instance; evaluate it again", f.Name)
	}
	return instances, err
}

// take reads the value of resolved or of tests_status.
func (i *instance) take(v *jsonio.Value) {
	switch v.Type() {
	case jsonio.TypeTrue:
		i.outcome = resolved
	case jsonio.TypeFalse:
		i.outcome = unresolved
	default:
		for _, name := range slices.Concat(v.GetArray("FAIL_TO_PASS", "failure"), v.GetArray("PASS_TO_PASS", "failure")) {
			i.failedTests = append(i.failedTests, jsonio.Text(name))
		}
	}
}
