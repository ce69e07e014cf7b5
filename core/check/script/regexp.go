package script

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"go.starlark.net/starlark"

	"github.com/evpipe/evpipe/core/x/lazy"
)

// A pattern is a compiled regular expression.
type pattern struct {
	*regexp.Regexp
	// size is about how many instructions it has, and ranges how many ranges of characters those hold.
	size, ranges int
	// usedIn is the last call that was counted for compiling it. Each is, so that no count depends on earlier ones.
	usedIn int
}

func (m *machine) compile(text string) (*pattern, error) {
	const longest, largest, mostKept = 8 << 10, 20_000, 256
	p := m.patterns[text]
	if p == nil {
		if len(text) > longest {
			return nil, errors.New("the pattern is too long; split it")
		}
		tree, err := syntax.Parse(text, syntax.Perl)
		if err != nil {
			return nil, fmt.Errorf("%w; patterns are RE2, which has no lookaround and no backreferences", err)
		}
		if p = (&pattern{size: sizeOf(tree, 4), ranges: sizeOf(tree, longest)}); p.size > largest {
			return nil, errors.New("the pattern is too large; use smaller counts in {}")
		}
		if strings.Contains(text, `\b`) && foreignAtBoundary().MatchString(text) {
			return nil, errors.New(`\b knows only the letters of ASCII; write (?:^|\W) before the word and (?:\W|$) after it`)
		}
		if p.Regexp, err = regexp.Compile(text); err != nil {
			return nil, err
		}
		m.patterns[text] = p
	}
	if p.usedIn != m.calls {
		p.usedIn = m.calls
		m.take(p.size+len(text), entrySize)
		m.take(p.ranges, 16)
		// Only what earlier calls left may be dropped.
		for other, kept := range m.patterns {
			if len(m.patterns) <= mostKept {
				break
			} else if kept.usedIn != m.calls {
				delete(m.patterns, other)
			}
		}
	}
	return p, nil
}

// sizeOf counts up to some ranges of each class of characters, since a long class is searched by halves.
func sizeOf(tree *syntax.Regexp, mostRanges int) int {
	size := 1 + len(tree.Rune)/2
	if tree.Op == syntax.OpCharClass {
		size = min(size, 1+mostRanges)
	}
	for _, part := range tree.Sub {
		size += sizeOf(part, mostRanges)
	}
	return size * max(tree.Min, tree.Max, 1)
}

var (
	regexpFunctions = []string{"search", "match", "fullmatch", "findall", "finditer", "split", "sub"}
	groupReference  = lazy.Regexp(`\\(\d)`)
	// foreignAtBoundary finds a letter beyond ASCII that \b touches, or that starts or ends one of several choices.
	foreignAtBoundary = lazy.Regexp(`(?:\\b[(?:\[]*|\\b\([^)]*\|)[^\PL[:ascii:]]|[^\PL[:ascii:]](?:[)\]+*?]*|\|[^(]*\))\\b`)
)

// inUnicode gives \w, \d and \s and their opposites the meaning that they have in Python, which RE2 keeps to ASCII.
func inUnicode(source string) string {
	var out strings.Builder
	inClass := false
	for i := 0; i < len(source); i++ {
		if source[i] != '\\' || i+1 == len(source) {
			inClass = source[i] == '[' || inClass && (source[i] != ']' || strings.HasSuffix(source[:i], "[") || strings.HasSuffix(source[:i], "[^"))
			out.WriteByte(source[i])
			continue
		}
		i++
		members := ""
		switch source[i] | ' ' {
		case 'w':
			members = `\pL\pN_`
		case 'd':
			members = `\p{Nd}`
		case 's':
			members = `\v\x1c-\x1f\x85\pZ\s`
		}
		switch isOpposite := source[i] < 'a'; {
		case members == "" || isOpposite && inClass:
			out.WriteString(source[i-1 : i+1])
		case inClass:
			out.WriteString(strings.TrimSuffix(members, "_") + source[i-1:i+1]) // the end of a class starts no range
		case isOpposite:
			out.WriteString("[^" + members + "]")
		default:
			out.WriteString("[" + members + "]")
		}
	}
	return out.String()
}

func regexpModule() value {
	functions := map[string]function{
		"escape": func(m *machine, args tuple, named []tuple) (value, error) {
			var text string
			err := starlark.UnpackPositionalArgs("escape", args, named, 1, &text)
			m.take(len(text), 2)
			return starlark.String(regexp.QuoteMeta(text)), err
		},
		"compile": func(m *machine, args tuple, named []tuple) (value, error) {
			source, flags := "", 0
			if err := starlark.UnpackArgs("compile", args, named, "pattern", &source, "flags?", &flags); err != nil {
				return nil, err
			}
			m.take(len(regexpFunctions), dictSize)
			source = withFlags(source, flags)
			methods := map[string]function{}
			for _, name := range regexpFunctions {
				methods[name] = func(m *machine, args tuple, named []tuple) (value, error) {
					return m.useRegexp(name, append(tuple{starlark.String(source)}, args...), named)
				}
			}
			_, err := m.compile(source)
			return newModule("pattern", starlark.StringDict{}, methods), err
		},
	}
	for _, name := range regexpFunctions {
		functions[name] = func(m *machine, args tuple, named []tuple) (value, error) { return m.useRegexp(name, args, named) }
	}
	flags := starlark.StringDict{}
	for i, names := range [][]string{{"I", "IGNORECASE"}, {"M", "MULTILINE"}, {"S", "DOTALL"}} {
		flags[names[0]], flags[names[1]] = starlark.MakeInt(1<<i), starlark.MakeInt(1<<i)
	}
	return newModule("re", flags, functions)
}

func withFlags(source string, flags int) string {
	for i, letter := range "ims" {
		if flags&(1<<i) != 0 {
			source = "(?" + string(letter) + ")" + source
		}
	}
	return source
}

func (m *machine) useRegexp(name string, args tuple, named []tuple) (value, error) {
	var source, replacement, text string
	var flags int
	parameters := []any{"pattern", &source, "string", &text, "flags?", &flags}
	if name == "sub" {
		parameters = append([]any{"pattern", &source, "repl", &replacement}, parameters[2:]...)
	}
	if err := starlark.UnpackArgs("re."+name, args, named, parameters...); err != nil {
		return nil, err
	}
	m.spend(len(source) / bytesPerStep)
	switch source = withFlags(source, flags); name {
	case "match":
		source = `\A(?:` + source + `)`
	case "fullmatch":
		source = `\A(?:` + source + `)\z`
	}
	exact := source
	if strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		m.spend(len(source))
		exact = inUnicode(source)
	}
	p, err := m.compile(exact)
	if err != nil {
		return nil, err
	}
	groups := 1 + p.NumSubexp()
	m.spend((1 + len(text)) * (16 + p.size*(1+groups/8)) / 64)
	// Python's $ also matches before a line break that ends the text.
	if line, ok := strings.CutSuffix(text, "\n"); ok && name != "fullmatch" && name != "sub" && name != "split" &&
		strings.Contains(source, "$") && !p.MatchString(text) {
		text = line
	}
	if name == "search" || name == "match" || name == "fullmatch" {
		span := p.FindStringSubmatchIndex(text)
		if m.seen.search(source, span != nil); span == nil {
			return starlark.None, nil
		}
		return m.newMatch(p, text, span), nil
	}
	// Each match may read on to the end of the text.
	perMatch := 1 + len(text)/1024
	spans := p.FindAllStringSubmatchIndex(text, 1+min((m.mostSteps-m.steps())/perMatch, (m.mostMemory-m.taken)/(groups*itemSize)))
	m.spend(len(spans) * perMatch)
	m.take(len(spans), groups*itemSize)
	m.seen.search(source, len(spans) > 0)
	if name == "sub" {
		m.take(len(text), 1+strings.Count(replacement, `\`))
		m.take(1+len(spans), 2*len(replacement))
		template := groupReference().ReplaceAllString(strings.ReplaceAll(replacement, "$", "$$"), "$${$1}")
		return starlark.String(p.ReplaceAllString(text, template)), nil
	}
	var items []value
	end := 0
	for _, span := range spans {
		switch parts := groupsOf(text, span, starlark.String("")); {
		case name == "split":
			items, end = append(append(items, starlark.String(text[end:span[0]])), parts[1:]...), span[1]
		case name == "finditer":
			items = append(items, m.newMatch(p, text, span))
		case groups <= 2:
			items = append(items, parts[groups-1])
		default:
			items = append(items, parts[1:])
		}
	}
	if name == "split" {
		items = append(items, starlark.String(text[end:]))
	}
	return starlark.NewList(items), nil
}

func groupsOf(text string, span []int, unmatched value) (groups tuple) {
	for i := 0; i < len(span); i += 2 {
		if groups = append(groups, unmatched); span[i] >= 0 {
			groups[i/2] = starlark.String(text[span[i]:span[i+1]])
		}
	}
	return groups
}

func (m *machine) newMatch(p *pattern, text string, span []int) value {
	m.take(16+len(span), itemSize)
	groups := groupsOf(text, span, starlark.None)
	constant := func(v value) function { return func(*machine, tuple, []tuple) (value, error) { return v, nil } }
	return newModule("match", starlark.StringDict{}, map[string]function{
		"groups": constant(groups[1:]), "start": constant(starlark.MakeInt(span[0])), "end": constant(starlark.MakeInt(span[1])),
		"group": func(_ *machine, args tuple, named []tuple) (value, error) {
			var which value = starlark.MakeInt(0)
			if err := starlark.UnpackPositionalArgs("group", args, named, 0, &which); err != nil {
				return nil, err
			}
			i, err := starlark.AsInt32(which)
			if name, ok := starlark.AsString(which); ok {
				i, err = p.SubexpIndex(name), nil
			}
			if err != nil || i < 0 || i >= len(groups) {
				return nil, errors.New("the pattern has no such group")
			}
			return groups[i], nil
		},
	})
}
