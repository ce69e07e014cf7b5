package server

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/fileio"
	"github.com/evpipe/evpipe/core/x/lazy"
)

// The reasons why a run is incomplete when a file in its folder has Damage.
var (
	CutOff = model.Define("sources.cut_off",
		"these files in its folder are cut off, and may have held results: {files}; write them again, or list them in ignore_files = […]", "files")
	Damaged = model.Define("sources.damaged",
		`{file} may have held results, and {problem}. If it is not a result file, set ignore_files = ["{file}"]`, "file", "problem")
)

// ErrCutOff is the damage of a file that stops before its end.
var ErrCutOff = errors.New("is empty or cut off")

// Damage says why a file that no importer recognises may be what is left of one that it would. It returns nil
// for a sound file of the kind that its extension names, such as another tool's results or a config file.
// The error completes a sentence that starts with the file's name, and quotes nothing from the file.
func Damage(path string) error {
	head, err := readHead(path)
	extension, text, whole := fileio.Ext(path), bytes.TrimSpace(head), len(head) < HeadSize
	switch {
	case whole && looksCutOff(extension, head) && (err == nil || errors.Is(err, io.ErrUnexpectedEOF)):
		return ErrCutOff
	case err != nil:
		return fmt.Errorf("cannot be read (%w)", fileio.WithoutPath(err))
	case fileio.IsPointer(head):
		return fileio.ErrPointer
	case len(bytes.Trim(text, "\x00")) == 0:
		return errors.New("holds only zero bytes or blanks")
	}
	switch extension {
	case ".json", ".jsonl", ".ndjson":
		return unless(isJSON(text, whole, extension == ".json"), "is not JSON")
	case ".xml":
		return unless(isXML(text, whole), "is not XML")
	case ".csv", ".tsv":
		return unless(!bytes.Contains(text, []byte{0}) && text[0] != '<', "is not a table")
	case ".pb", ".binpb", ".otlp":
		isText := utf8.Valid(head) && !bytes.ContainsFunc(head, func(r rune) bool { return r < '\t' || r > '\r' && r < ' ' })
		return unless(!isText || isJSON(text, whole, false), "is neither protobuf nor JSON")
	case ".eval", ".evp": // no other tool has these
		return fmt.Errorf("is not a sound %s file", extension)
	}
	return nil
}

func unless(sound bool, problem string) error {
	if sound {
		return nil
	}
	return errors.New(problem)
}

func looksCutOff(extension string, head []byte) bool {
	const zipStart, zipEnd = "PK\x03\x04", "PK\x05\x06"
	text := bytes.TrimSpace(head)
	switch {
	case len(text) == 0:
		return true
	case bytes.HasPrefix([]byte(zipStart), head[:min(len(head), len(zipStart))]):
		return !bytes.Contains(head, []byte(zipEnd))
	case text[0] == '{' || text[0] == '[':
		return errors.Is(json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
	case text[0] == '<':
		return !bytes.Contains(text, []byte("</")) && !bytes.HasSuffix(text, []byte("/>"))
	}
	return (extension == ".csv" || extension == ".tsv") && !bytes.ContainsAny(head, "\r\n")
}

// beyondJSON finds what Python and config files add to JSON. It matches strings too, to leave their insides alone.
var beyondJSON = lazy.Regexp(`"(?:[^"\\]|\\.)*"?|NaN|Infinity|//.*|/\*(?s:.*?)\*/|,(?:\s|//.*\n)*[\]}]`)

// isJSON reports whether text is a series of JSON values, or the start of one if it is not whole.
func isJSON(text []byte, whole, mayBeConfig bool) bool {
	if isStrictJSON(text, whole) {
		return true
	}
	return isStrictJSON(beyondJSON().ReplaceAllFunc(text, func(token []byte) []byte {
		switch {
		case token[0] == 'N' || token[0] == 'I':
			return []byte("0")
		case token[0] == '/' && mayBeConfig:
			return []byte(" ")
		case token[0] == ',' && mayBeConfig:
			return token[len(token)-1:]
		}
		return token
	}), whole)
}

func isStrictJSON(text []byte, whole bool) bool {
	if !whole {
		text = bytes.TrimRight(text, "NaInfity") // the head may end within one of Python's words
	}
	values := json.NewDecoder(bytes.NewReader(text))
	for count := 0; ; count++ {
		var value json.RawMessage
		if err := values.Decode(&value); err != nil {
			return errors.Is(err, io.EOF) && count > 0 || !whole && errors.Is(err, io.ErrUnexpectedEOF)
		}
		// A number or a string before a record on its line is a logger's prefix.
		rest := bytes.TrimLeft(text[values.InputOffset():], " \t")
		if value[0] != '{' && len(rest) > 0 && rest[0] != '\n' && rest[0] != '\r' {
			return false
		}
	}
}

// isXML does not take a web page, which is what a failed download leaves.
func isXML(text []byte, whole bool) bool {
	tokens := xml.NewDecoder(bytes.NewReader(bytes.ToValidUTF8(text, []byte("?"))))
	tokens.Strict, tokens.CharsetReader = false, func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	for rooted := false; ; {
		token, err := tokens.Token()
		if err != nil {
			return rooted && (errors.Is(err, io.EOF) || !whole)
		}
		switch token := token.(type) {
		case xml.CharData:
			if !rooted && len(bytes.TrimSpace(token)) > 0 {
				return false
			}
		case xml.StartElement:
			if !rooted && bytes.EqualFold([]byte(token.Name.Local), []byte("html")) {
				return false
			}
			rooted = true
		}
	}
}
