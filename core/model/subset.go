package model

import (
	"slices"
	"strconv"

	"github.com/evpipe/evpipe/core/canon"
)

// AcceptSubset is the setting, of any importer block, that lets a rule pass beside a [Subset] note.
const AcceptSubset = "accept_subset"

var (
	// Subset is the note on a run that may be only a part of its suite, and no random one. Two runs can still be
	// compared on it, but no rule about the level of a metric passes without expect_cases or [AcceptSubset].
	Subset = Define("run.subset", "that these cases, {count} of {total}, stand for the whole suite", "count", "total")

	subsetUnmeant = Define("run.subset_unmeant", "run {run} may be only a part of its suite, and not a random sample of it; "+
		"import the whole suite, or if you mean just these cases, set {setting} on importer.{importer}", "run", "setting", "importer")
)

// SubsetOf returns the [Subset] note of a run that has count cases. A total that is no larger is taken as unknown.
func SubsetOf(count, total int) Note {
	if total <= count {
		return Subset.With(count, "an unknown number")
	}
	return Subset.With(count, total)
}

// MergeSubsets returns the [Subset] note, if any, of the run that some shards make, which has count cases.
// Parts of one suite that add up to it need none.
func MergeSubsets(shards []*Run, count int) []Note {
	var totals []int
	for _, shard := range shards {
		if i := slices.IndexFunc(shard.Notes, isSubset); i >= 0 {
			total, _ := strconv.Atoi(shard.Notes[i].Args["total"]) // 0 if it is unknown
			totals = append(totals, total)
		}
	}
	switch {
	case totals == nil:
		return nil
	case len(totals) < len(shards) || slices.Min(totals) != slices.Max(totals):
		return []Note{SubsetOf(count, 0)}
	case totals[0] == count:
		return nil
	}
	return []Note{SubsetOf(count, totals[0])}
}

// SubsetSetting returns the setting by which an importer block says that it means the cases that its runs have,
// or "" if none of them has a [Subset] note. expect_cases fits only runs of one size.
func SubsetSetting(runs []*Run) (name, value string) {
	var counts []string
	for _, run := range runs {
		counts = append(counts, run.subsetSize())
	}
	switch counts = slices.Compact(counts); {
	case len(counts) > 1:
		return AcceptSubset, "true"
	case len(counts) == 1 && counts[0] != "":
		return "expect_cases", counts[0]
	}
	return "", ""
}

func isSubset(note Note) bool { return note.Code == Subset.Code }

// subsetSize returns the count in the run's Subset note, or "".
func (r *Run) subsetSize() string {
	if i := slices.IndexFunc(r.Notes, isSubset); i >= 0 {
		return r.Notes[i].Args["count"]
	}
	return ""
}

// subsetsIn returns why no level passes on each run that has a Subset note, by id.
func subsetsIn(policy *Policy, runs []*Run, byID map[string]*Run) map[string]Note {
	byImporter, why := map[string][]*Run{}, map[string]Note{}
	for _, run := range runs {
		byImporter[run.Importer] = append(byImporter[run.Importer], run)
	}
	steps, _ := policy.DerivingSteps()
	imported := slices.DeleteFunc(slices.Clone(policy.Importers), func(b ImporterBlock) bool { return b.IsDerived() })
	for _, block := range slices.Concat(imported, slices.Concat(steps...)) {
		if block.ExpectCases > 0 || string(canon.Member(block.Settings, AcceptSubset)) == "true" {
			continue
		}
		own := byImporter[block.Address()]
		name, value := SubsetSetting(own)
		for _, run := range own {
			if slices.ContainsFunc(ownNotes(run, byID, func(r *Run) []Note { return r.Notes }), isSubset) {
				why[run.ID] = subsetUnmeant.With(run.ID, name+" = "+value, run.Importer)
			}
			for _, id := range run.InputIDs() {
				if note, found := why[id]; found {
					why[run.ID] = note
				}
			}
		}
	}
	return why
}

// judgesLevel reports whether the block decides on a metric of a run, other than case by case against another.
func (c *CheckerBlock) judgesLevel() bool { return c.Type != "compare" && c.metric() != "" }

// demandWholeSuite keeps a decision from passing on a part of a suite that the pipeline does not say it means.
func (d *Decision) demandWholeSuite(subsets map[string]Note) {
	if why, found := subsets[d.Run]; found && d.State != Fail && d.State != Error {
		d.overrule(Insufficient, why)
	}
}
