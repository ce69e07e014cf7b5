package otlp

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"hash/fnv"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
)

// A span's status is usually neither of these, which also means success.
const (
	statusOK    = 1
	statusError = 2
)

// A rawItem is a span or log record, the same from JSON and from protobuf. It points into its item's text.
type rawItem struct {
	isLog, isMetric bool

	traceID    []byte // in lower-case hex
	id, parent uint64
	name       []byte
	start, end uint64 // of a log record, when it happened and when it was observed
	attributes []attribute
	events     []rawEvent
	body       value
	status     uint64
	message    []byte

	droppedAttributes, droppedEvents bool
	fromLangSmith                    bool
	// treeSpans and treeTokens are what it says that its trace has, of spans and of output tokens, or 0.
	treeSpans, treeTokens uint64
}

func (r *rawItem) reset() {
	*r = rawItem{traceID: r.traceID[:0], attributes: r.attributes[:0], events: r.events[:0]}
}

func (r *rawItem) decode(parser *jsonio.Parser, it item) error {
	if it.exported {
		return r.decodeExported(parser, it)
	} else if it.json {
		return r.decodeJSON(parser, it)
	}
	return r.decodeProto(it.text)
}

type rawEvent struct {
	name       []byte
	time       uint64
	attributes []attribute
}

type attribute struct {
	key []byte
	value
}

// A value is an AnyValue that is not decoded yet, since most are never read.
type value struct {
	json     *jsonio.Value
	proto    []byte
	encoding encoding
}

// An encoding says how a value departs from an AnyValue.
type encoding uint8

const (
	bare      encoding = 1 << iota // it is plain JSON
	inString                       // a string holds its JSON, as in MLflow
	unwrapped                      // it is a string, and proto has the text itself
)

// A content is a value with its outermost level decoded.
type content struct {
	form    form
	text    []byte      // a string itself, or the JSON of a number, a bool or a bare value
	members []attribute // of a list, they have no keys
}

type form uint8

const (
	absentForm form = iota
	stringForm
	literalForm
	listForm
	objectForm
)

func (v value) read() (c content) {
	switch {
	case v.encoding&unwrapped != 0:
		c = content{form: stringForm, text: v.proto}
	case v.encoding&bare != 0:
		c = readBare(v.json)
	case v.json != nil && v.json.Type() == jsonio.TypeObject:
		c = readJSONValue(v.json)
	default:
		c = readProtoValue(v.proto)
	}
	if v.encoding&inString != 0 && c.form == stringForm && len(c.text) > 1 && c.text[0] == '"' {
		if bytes.IndexAny(c.text[1:], `\"`) == len(c.text)-2 {
			c.text = c.text[1 : len(c.text)-1]
		} else if inner, err := new(jsonio.Parser).Parse(c.text); err == nil {
			c.text = inner.GetStringBytes()
		}
	}
	return c
}

// readBare leaves an object or a list as its JSON, which is how every reader wants it.
func readBare(v *jsonio.Value) content {
	switch v.Type() {
	case jsonio.TypeNull:
		return content{}
	case jsonio.TypeString:
		return content{form: stringForm, text: v.GetStringBytes()}
	}
	return content{form: literalForm, text: v.Raw()}
}

// text returns a string, or the JSON of any other value.
func (v value) text() []byte {
	if v.encoding == unwrapped {
		return v.proto
	}
	c := v.read()
	if c.form < listForm {
		return c.text
	}
	return c.appendJSON(nil, 0)
}

func (v value) number() (float64, bool) {
	switch text := v.read().text; string(text) {
	case "", "false":
		return 0, len(text) > 0
	case "true":
		return 1, true
	default:
		f, err := strconv.ParseFloat(string(text), 64)
		return f, err == nil
	}
}

func (c content) appendJSON(dst []byte, depth int) []byte {
	brackets := "[]"
	switch {
	case c.form == absentForm || depth > canon.MaxDepth: // deeper than c1 will take
		return append(dst, "null"...)
	case c.form == stringForm:
		return canon.AppendString(dst, string(c.text))
	case c.form == literalForm:
		return append(dst, c.text...)
	case c.form == objectForm:
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i, member := range c.members {
		if i > 0 {
			dst = append(dst, ',')
		}
		if c.form == objectForm {
			dst = append(canon.AppendString(dst, string(member.key)), ':')
		}
		dst = member.read().appendJSON(dst, depth+1)
	}
	return append(dst, brackets[1])
}

func find(attributes []attribute, key string) value {
	for _, a := range attributes {
		if string(a.key) == key {
			return a.value
		}
	}
	return value{}
}

// appendTraceID appends the hex form of an id that JSON gives in hex or base64.
func appendTraceID(dst, text []byte) []byte {
	const size = 16
	if id := fromBase64(text, size); id != nil {
		return hex.AppendEncode(dst, id)
	}
	if _, isHex := fromHex(text); !isHex {
		return append(dst, text...)
	}
	for n := len(text); size < n && n < 2*size; n++ { // Tempo drops leading zeros
		dst = append(dst, '0')
	}
	for _, digit := range text {
		dst = append(dst, digit|0x20)
	}
	return dst
}

// spanID reads an id that JSON gives in hex or base64. It is 0 if there is none.
func spanID(text []byte) uint64 {
	if len(text) == 0 {
		return 0
	}
	if id := fromBase64(text, 8); id != nil {
		return binaryID(id)
	}
	if id, isHex := fromHex(text); isHex && (len(text) <= 16 || len(bytes.TrimLeft(text, "0")) <= 16) {
		return id
	}
	return hash(text)
}

// fromHex returns the last 64 bits of a number. It has no branch on a digit, as those of an id cannot be predicted.
func fromHex(text []byte) (n uint64, isHex bool) {
	var all byte
	for _, c := range text {
		digit := hexDigits[c]
		n, all = n<<4|uint64(digit&15), all|digit
	}
	return n, all < 16
}

// hexDigits has each digit's value, and 255 for any other byte.
var hexDigits = func() (values [256]byte) {
	for c := range values {
		values[c] = byte(max(strings.IndexByte("0123456789abcdef", byte(c)), strings.IndexByte("0123456789ABCDEF", byte(c))))
	}
	return values
}()

func fromBase64(text []byte, size int) []byte {
	if len(text) != base64.StdEncoding.EncodedLen(size) || text[len(text)-1] != '=' {
		return nil
	}
	if id, err := base64.StdEncoding.AppendDecode(nil, text); err == nil && len(id) == size {
		return id
	}
	return nil
}

func binaryID(id []byte) uint64 {
	switch len(id) {
	case 0:
		return 0
	case 8:
		return binary.BigEndian.Uint64(id)
	}
	return hash(id)
}

func hash(text []byte) uint64 {
	h := fnv.New64a()
	h.Write(text)
	return h.Sum64()
}

// hashIgnoringSpace gives one hash for JSON that two writers spaced differently.
func hashIgnoringSpace(text []byte) uint64 {
	h := fnv.New64a()
	for piece := range bytes.SplitSeq(text, []byte(" ")) {
		h.Write(piece)
	}
	return h.Sum64()
}
