// Package page renders a bundle as one HTML file that carries it, and checks
// that such a file shows just what its bundle renders to. docs/page.md
// describes it.
//
// A page is a pure function of the bundle's bytes and the pins.
package page

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"html/template"
	"io"
	"io/fs"
	"regexp"
	"strings"
	"sync"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/internal/htmlzip"
	"github.com/evpipe/evpipe/core/internal/scratch"
	"github.com/evpipe/evpipe/core/model"
)

// MaxBundleSize is the largest bundle that a page carries. A browser holds all of it.
const MaxBundleSize = 192 << 20

//go:embed assets templates
var files embed.FS

// Render writes the page of a bundle that has been verified under pins.
func Render(out io.Writer, b *bundle.Bundle, pins model.Pins) error {
	carried := b.Evidence
	if b.Page() == nil && !b.IsCompressed() {
		file, err := scratch.Create()
		if err != nil {
			return err
		}
		defer scratch.Discard(file)
		if err := b.WriteCompressed(file); err != nil {
			return err
		}
		size, err := file.Seek(0, io.SeekCurrent)
		if err != nil {
			return err
		}
		if carried, err = bundle.ReadEvidence(file, size); err != nil {
			return err
		}
	}
	if size := carried.Zip().Size(); size > MaxBundleSize {
		return fmt.Errorf("the bundle is %d MiB, and a page carries at most %d MiB. Hand over the bundle itself with a markdown export, "+
			"or make it smaller: keep fewer fields, redact large payloads, or split the pipeline", size>>20, MaxBundleSize>>20)
	}
	r, err := newReport(b, carried, pins)
	if err != nil {
		return err
	}
	p := parts()
	var body strings.Builder
	if err := p.templates.ExecuteTemplate(&body, "body.html", r); err != nil {
		return err
	}
	// Marshal writes every < as \u003c, so no text can close the island.
	island, err := json.Marshal(r.data)
	if err != nil {
		return err
	}
	claimed, err := json.Marshal(pins)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, frame, htmlzip.Mark, r.Version, base64.StdEncoding.EncodeToString(claimed), hashSource(p.script), hashSource(p.style),
		html.EscapeString(model.Visible(r.Title())), p.style, breakLines(model.Visible(body.String())), island, p.script)
	if err != nil {
		return err
	}
	if err := htmlzip.Write(out, carried.Zip()); err != nil {
		return err
	}
	_, err = io.WriteString(out, "\n</body>\n</html>\n")
	return err
}

// frame puts what is read first, and the bundle last.
const frame = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
%s content="%s">
<meta name="evpipe-pins" content="%s">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src %s; style-src %s; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
<title>%s</title>
<style>%s</style>
</head>
<body>
%s
<script type="application/json" id="evpipe-data">%s</script>
<script>%s</script>
`

func hashSource(text []byte) string {
	sum := sha256.Sum256(text)
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// breakLines gives the body its only line breaks. The templates lose theirs, so
// that the whole body can go through model.Visible and no field is forgotten.
func breakLines(body string) string {
	return strings.NewReplacer("</section>", "</section>\n", "</li>", "</li>\n", "</tr>", "</tr>\n").Replace(body)
}

type fixedParts struct {
	templates     *template.Template
	style, script []byte
}

// parts is lazy, as every plugin's process would pay for it at start.
var parts = sync.OnceValue(func() fixedParts {
	text := regexp.MustCompile(`\n\s*`).ReplaceAllString(string(joined("templates/*.html")), " ")
	// The scripts are modules, for editors and the linter. Joined, they share one scope and need no linking,
	// so none may use another's names while it loads.
	linkage := regexp.MustCompile(`(?m)^(import .*\n|export )`)
	return fixedParts{
		templates: template.Must(template.New("parts").Funcs(functions).Parse(text)),
		style:     joined("assets/style/*.css"),
		script:    fmt.Appendf(nil, "\n\"use strict\";\n(() => {\n%s})();\n", linkage.ReplaceAll(joined("assets/script/*.js"), nil)),
	}
})

// joined returns some embedded files in order of name, whatever line ends a checkout gave them.
func joined(pattern string) (all []byte) {
	names, _ := fs.Glob(files, pattern) // the patterns are sound, and the files embedded
	for _, name := range names {
		text, _ := files.ReadFile(name)
		all = append(all, text...)
	}
	return bytes.ReplaceAll(all, []byte("\r"), nil)
}
