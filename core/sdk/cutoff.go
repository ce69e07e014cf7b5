package sdk

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/evpipe/evpipe/core/internal/server"
)

// looksCutOff reports whether a file that no importer recognises may be what is
// left of one that it would. A file longer than its head lost nothing that Recognise sees.
func looksCutOff(extension string, head []byte) bool {
	const zipStart, zipEnd = "PK\x03\x04", "PK\x05\x06"
	text := bytes.TrimSpace(head)
	switch {
	case len(head) >= server.HeadSize:
		return false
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
