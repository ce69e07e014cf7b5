package page

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/model"
)

const longestFile = 32 << 10

// A dataFile is a script or other file that a block reads.
type dataFile struct {
	model.Source
	// Lines is nil unless it is text.
	Lines []string
	// Anchor is "" if it cannot be shown whole.
	Anchor string
}

// readFiles returns the files of each block, by the name that its decisions give it.
func readFiles(b *bundle.Bundle) (map[string][]dataFile, error) {
	byBlock, shown := map[string][]dataFile{}, 0
	read := func(block string, sources []model.Source) error {
		for _, source := range sources {
			content, err := b.DataFile(source)
			if err != nil {
				return err
			}
			file := dataFile{Source: source}
			if utf8.Valid(content) {
				text := strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(string(content))
				file.Lines = strings.Split(strings.TrimSuffix(text, "\n"), "\n")
			}
			if file.Lines != nil && len(content) <= longestFile {
				shown++
				file.Anchor = "file-" + strconv.Itoa(shown)
			}
			byBlock[block] = append(byBlock[block], file)
		}
		return nil
	}
	for _, block := range b.Policy.Checkers {
		if err := read(block.Address(), block.Files); err != nil {
			return nil, err
		}
	}
	for _, block := range b.Policy.Importers {
		if err := read("importer."+block.Address(), block.Files); err != nil {
			return nil, err
		}
	}
	return byBlock, nil
}

// An excerpt is the line of a file that a finding names, among its neighbours.
type excerpt struct {
	*dataFile
	// First and Line count from 1.
	First, Line   int
	Before, After []string
	Text          string
}

// excerptFor returns the first line of some files that a finding names as PATH:LINE, or nil.
func excerptFor(findings []model.Finding, files []dataFile) *excerpt {
	const around, longest = 2, 300
	for i, file := range files {
		place := regexp.MustCompile(`(?:^|[\s(])` + regexp.QuoteMeta(strings.ToValidUTF8(file.Path, "?")) + `:(\d{1,7})\b`)
		for _, f := range findings {
			match := place.FindStringSubmatch(f.Note.String())
			if match == nil {
				continue
			}
			if line, _ := strconv.Atoi(match[1]); line >= 1 && line <= len(file.Lines) {
				first := max(line-around, 1)
				var lines []string
				for _, text := range file.Lines[first-1 : min(line+around, len(file.Lines))] {
					lines = append(lines, model.Shorten(text, longest))
				}
				return &excerpt{&files[i], first, line, lines[:line-first], lines[line-first+1:], lines[line-first]}
			}
		}
	}
	return nil
}
