package swebench

import (
	"errors"
	"path"
	"strings"

	"github.com/evpipe/evpipe/core/ingest"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/sdk"
)

var (
	noPredictions = model.Define("swebench.no_predictions", "{count} of {total} instances have no prediction, and count as not resolved", "count", "total")
	noInstances   = model.Define("swebench.no_instances", "the report has no instances")
	infraFailures = model.Define("swebench.infra", "the harness blames the environment for the failure of {count}", "count")
	boardOnly     = model.Define("swebench.leaderboard", "a leaderboard's results.json lists neither the unresolved instances nor their total, so it gives no rate; import the run's report, or the submission's folder with its logs")
)

// outcomeLists names the lists that together hold each of a run's instances once.
// The others overlap these, and submitted_ids can go beyond the run.
var outcomeLists = []struct{ ids, count, outcome string }{
	{"resolved_ids", "resolved_instances", resolved},
	{"unresolved_ids", "unresolved_instances", unresolved},
	{"error_ids", "error_instances", failed},
	{"empty_patch_ids", "empty_patch_instances", emptyPatch},
	{"incomplete_ids", "", noPrediction},
}

// readRunReport reads MODEL.RUN_ID.json.
func (im importer) readRunReport(f sdk.File) error {
	system, runID := stem(f), ""
	if dot := strings.LastIndexByte(system, '.'); dot > 0 {
		system, runID = system[:dot], system[dot+1:]
	}
	t := im.newTally(im.newRun(system, runID, f))
	stated := map[string]int{}
	var outcomes [][2]string // these wait for infra_failure_ids, which comes later
	err := ingest.ReadDocument(im.in, f, func(s *jsonio.Stream) error {
		return s.Object(func(key string) error {
			for _, list := range outcomeLists {
				if key == list.ids {
					return eachID(s, func(id string) { outcomes = append(outcomes, [2]string{id, list.outcome}) })
				}
			}
			if key == "infra_failure_ids" {
				return eachID(s, func(id string) { t.infra[id] = true })
			}
			if !strings.HasSuffix(key, "_instances") || s.Peek() == '[' {
				return nil
			}
			v, err := s.Value()
			count := v.GetFloat64()
			if err == nil && (v.Type() != jsonio.TypeNumber || count != float64(int(count))) {
				return s.Errorf("expected a whole number of instances")
			}
			stated[key] = int(count)
			return err
		})
	})
	if err != nil {
		return err
	}
	for _, instance := range outcomes {
		t.add(instance[0], instance[1])
	}
	if ingest.CheckCount(t.run, "instances", stated["total_instances"], len(t.seen)) && len(t.seen) == 0 {
		t.run.MarkIncomplete(noInstances.With())
	}
	for _, list := range outcomeLists {
		if count, found := stated[list.count]; found {
			ingest.CheckCount(t.run, strings.ReplaceAll(list.count, "_", " "), count, t.counts[list.outcome])
		}
	}
	if count := t.counts[noPrediction]; count > 0 {
		t.run.MarkIncomplete(noPredictions.With(count, len(t.seen)))
	}
	if count := stated["infra_failure_instances"]; count > 0 {
		t.run.AddNote(infraFailures.With(model.Count(count, "instance")))
	}
	t.close()
	return nil
}

func eachID(s *jsonio.Stream, use func(id string)) error {
	return ingest.EachElement(s, func(v *jsonio.Value) error {
		id := v.GetStringBytes()
		if len(id) == 0 {
			return errors.New("expected an instance's id")
		}
		use(string(id))
		return nil
	})
}

// readBoard returns the lists of a leaderboard's results.json.
func (im importer) readBoard(f sdk.File) (map[string][]string, error) {
	lists := map[string][]string{}
	return lists, ingest.ReadDocument(im.in, f, func(s *jsonio.Stream) error {
		return s.Object(func(key string) error {
			if key != resolved && key != "no_generation" && key != "no_logs" {
				return nil
			}
			return eachID(s, func(id string) { lists[key] = append(lists[key], id) })
		})
	})
}

// readLeaderboard gives counts only: a rate over the listed instances would be far too high.
func (im importer) readLeaderboard(f sdk.File) error {
	lists, err := im.readBoard(f)
	if err != nil {
		return err
	}
	system := stem(f)
	if folder := path.Dir(f.Name); path.Base(folder) == "results" {
		system = folderName(path.Dir(folder))
	}
	run := im.newRun(system, "", f)
	run.MarkIncomplete(boardOnly.With())
	for _, key := range []string{resolved, "no_generation", "no_logs"} {
		ingest.AddFigure(run, key+"_instances", float64(len(lists[key])))
	}
	return nil
}
