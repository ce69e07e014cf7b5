package ranking

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/check/cases"
	"github.com/evpipe/evpipe/core/x/fileio"
)

// A Source is the runs that came from one place, such as a path on the command line or an importer block.
type Source struct {
	Name string
	Runs []*bundle.Run
}

// An origin is an entry, with what could tell it from others.
type origin struct {
	Entry
	source, file string
}

// Entries names the systems behind the runs that have scores. A system has the name that its run gives it, or else
// that of its file or folder. Only the runs of one source pool as rounds; others of one name are told apart.
func Entries(sources []Source, overReruns bool) (entries []Entry) {
	var all, unnamed []*origin
	for _, source := range sources {
		for _, run := range source.Runs {
			if len(run.Metrics) == 0 {
				continue
			}
			o := &origin{Entry{System: run.System.Name, Suite: run.Suite.Name, Runs: []*bundle.Run{run}}, source.Name, source.Name}
			if len(run.Sources) > 0 {
				o.file = run.Sources[0].Path
			}
			hasOwnName := o.System != fileio.Stem(o.file) || len(source.Runs) == 1 || cases.OpponentOf(run.Run) != ""
			if all = append(all, o); o.System == "" || !hasOwnName {
				unnamed = append(unnamed, o)
			}
		}
	}
	nameByFile(unnamed, len(sources) > 1, overReruns)
	if overReruns {
		all = pool(all)
	}
	joinUnnamedSuite(all)
	for _, by := range []func(*origin) string{
		func(o *origin) string { return o.source },
		func(o *origin) string { return o.Runs[0].System.Version },
		func(o *origin) string { return o.file },
		func(o *origin) string { return o.Runs[0].ID },
	} {
		tellApart(all, by)
	}
	for _, o := range all {
		entries = append(entries, o.Entry)
	}
	return entries
}

func distinct(all []*origin, by func(*origin) string) []string {
	seen := map[string]bool{}
	for _, o := range all {
		seen[by(o)] = true
	}
	return slices.Sorted(maps.Keys(seen))
}

// nameByFile names each system after its file. Where folders hold files of the same names, or reruns, a folder is a
// system, and its files are the suites or the rounds.
func nameByFile(all []*origin, severalSources, overReruns bool) {
	file, stem := func(o *origin) string { return o.file }, func(o *origin) string { return fileio.Stem(o.file) }
	owner := func(o *origin) string { return path.Dir(o.file) }
	if severalSources {
		owner = func(o *origin) string { return o.source }
	}
	files, owners := distinct(all, file), distinct(all, owner)
	sameNames := len(distinct(all, stem)) < len(files)
	if !sameNames && (!overReruns || !severalSources && len(owners) == 1) {
		for _, o := range all {
			o.System = stem(o)
		}
		return
	}
	names := shortNames(owners)
	for _, o := range all {
		if o.System = names[owner(o)]; !overReruns && len(owners) < len(files) {
			o.Suite = cmp.Or(o.Suite, stem(o))
		}
	}
}

// shortNames gives each path a name, without the folders and the ending that all have in common.
func shortNames(paths []string) map[string]string {
	parts := make([][]string, len(paths))
	for i, p := range paths {
		parts[i] = strings.Split(path.Clean(p), "/")
	}
	allShare := func(part func([]string) string) bool {
		return !slices.ContainsFunc(parts, func(p []string) bool { return len(p) < 2 || part(p) != part(parts[0]) })
	}
	for len(parts) > 0 && allShare(func(p []string) string { return p[0] }) {
		for i := range parts {
			parts[i] = parts[i][1:]
		}
	}
	for len(parts) > 0 && allShare(func(p []string) string { return p[len(p)-1] }) {
		for i := range parts {
			parts[i] = parts[i][:len(parts[i])-1]
		}
	}
	names, whole, taken := map[string]string{}, map[string]string{}, map[string]bool{}
	for i, p := range paths {
		name := strings.Join(parts[i], "/")
		if whole[p] = name; slices.Contains(extensions, fileio.Ext(name)) {
			name = path.Join(path.Dir(name), fileio.Stem(name))
		}
		name = cmp.Or(strings.TrimRight(name, "*-_/"), name)
		names[p], taken[name] = name, true
	}
	if len(taken) < len(paths) {
		return whole
	}
	return names
}

// extensions are those that a name drops. What follows the point in a folder such as gpt-4.1 is none.
var extensions = strings.Fields(".csv .tsv .json .jsonl .ndjson .xlsx .parquet .eval .evp .xml")

// pool joins the runs of one source that are rounds of one another.
func pool(all []*origin) (pooled []*origin) {
	for _, o := range all {
		i := slices.IndexFunc(pooled, func(first *origin) bool {
			a, b := first.Runs[0], o.Runs[0]
			return first.source == o.source && first.System == o.System && a.System.Version == b.System.Version && a.Suite == b.Suite
		})
		if i < 0 {
			pooled = append(pooled, o)
		} else {
			pooled[i].Runs = append(pooled[i].Runs, o.Runs...)
		}
	}
	for _, o := range pooled {
		cases.SortRounds(o.Runs)
	}
	return pooled
}

// joinUnnamedSuite takes results that name no suite to be on the only one that others name, as diff does.
func joinUnnamedSuite(all []*origin) {
	suites := distinct(all, func(o *origin) string { return o.Suite })
	if len(suites) == 2 && suites[0] == "" && len(distinct(all, func(o *origin) string { return o.System })) == len(all) {
		for _, o := range all {
			o.Suite = suites[1]
		}
	}
}

// tellApart adds to each name that some suite has twice what differs between the entries that bear it.
func tellApart(all []*origin, by func(*origin) string) {
	named := map[string][]*origin{}
	for _, o := range all {
		named[o.System] = append(named[o.System], o)
	}
	for name, group := range named {
		suites := distinct(group, func(o *origin) string { return o.Suite })
		if len(distinct(group, func(o *origin) string { return o.Suite + "\x00" + by(o) })) == len(suites) {
			continue
		}
		short := shortNames(distinct(group, by))
		for _, o := range group {
			if o.System = short[by(o)]; len(named) > 1 {
				o.System = name + " (" + o.System + ")"
			}
		}
	}
}

// ByColumn takes the metrics of one system's entries to be systems, as in a table with a column for each. The columns
// may be named as gpt_correct or score.gpt are. It returns nil if they look like metrics, unless it is told to insist.
func ByColumn(entries []Entry, insist bool) (split []Entry) {
	for _, e := range entries {
		columns := metricsOf([]Entry{e})
		systems, metrics := map[string]map[string]string{}, map[string]bool{}
		enter := func(system, metric, column string) {
			if systems[system] == nil {
				systems[system] = map[string]string{}
			}
			systems[system][metric], metrics[metric] = column, true
		}
		for _, column := range columns {
			system, metric := cutColumn(column)
			enter(system, metric, column)
		}
		if len(systems) < 2 || systems[""] != nil || len(systems)*len(metrics) != len(columns) {
			if !insist {
				return nil
			}
			clear(systems)
			for _, column := range columns {
				enter(column, "score", column)
			}
		}
		for _, system := range slices.Sorted(maps.Keys(systems)) {
			split = append(split, Entry{System: system, Suite: e.Suite, Runs: e.Runs, Columns: systems[system]})
		}
	}
	return split
}

// cutColumn parts a column's name into a system and a metric. The system is "" if it names only a metric.
func cutColumn(name string) (system, metric string) {
	if !cases.NamesMeasure(name) {
		return name, "score"
	}
	const separators = "_./: "
	for i := len(name) - 1; i > 0; i-- {
		if strings.IndexByte(separators, name[i]) >= 0 && !cases.NamesMeasure(name[:i]) {
			return name[:i], name[i+1:]
		}
	}
	for i := 1; i < len(name)-1; i++ {
		if strings.IndexByte(separators, name[i]) >= 0 && !cases.NamesMeasure(name[i+1:]) {
			return name[i+1:], name[:i]
		}
	}
	return "", name
}
