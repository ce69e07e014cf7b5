package events

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"hash/maphash"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/internal/patterns"
)

// How many letters and digits a value needs to be looked for, and where. A shorter one would be found by chance.
const (
	sameKeySize  = 3  // as the whole value of a key with the same name
	wordSize     = 4  // as whole words
	anywhereSize = 8  // anywhere in a text
	startSize    = 48 // of a longer value only the start is looked for, as a copy may be clipped
)

// commonWords say nothing of anyone, and are all over an ordinary trace.
var commonWords = strings.Fields(`yes true false null none okay done error success successful failed failure passed pending
	approved rejected denied granted accepted active inactive enabled disabled unknown default empty complete completed finished
	started cancelled canceled user assistant system tool text test open closed high medium normal valid invalid found
	visa card cash credit debit usd eur gbp`)

// secrets holds the values that were redacted, by the hash of their letters and digits in lower case.
// That finds a value again whatever its type, its letter case and its punctuation.
type secrets struct {
	seed   maphash.Seed
	hashes map[uint64]struct{}
	// sizes has a bit for the size of each long value, by its first bytes. starts spares most look-ups there.
	sizes  map[uint64]uint64
	starts []uint64
}

const startBits = 22

func newSecrets() *secrets {
	return &secrets{maphash.MakeSeed(), map[uint64]struct{}{}, map[uint64]uint64{}, make([]uint64, 1<<startBits/64)}
}

func startOf(letters []byte) (start uint64, word int, bit uint64) {
	start = binary.LittleEndian.Uint64(letters)
	slot := start * 0x9E3779B97F4A7C15 >> (64 - startBits)
	return start, int(slot / 64), 1 << (slot % 64)
}

func (s *secrets) put(letters []byte) { s.hashes[maphash.Bytes(s.seed, letters)] = struct{}{} }

func (s *secrets) has(letters []byte) bool {
	_, found := s.hashes[maphash.Bytes(s.seed, letters)]
	return found
}

// add takes every string and number in the c1 text of a key's value.
func (s *secrets) add(r *reading, key, value []byte) {
	switch value[0] {
	case '{':
		for key, member := range canon.Members(value) {
			s.add(r, key, member)
		}
		return
	case '[':
		for element := range canon.Elements(value) {
			s.add(r, key, element)
		}
		return
	case 't', 'f', 'n', 'N', 'I':
		return
	}
	r.read(value)
	// A string may hold JSON, as arguments often do.
	if len(r.text) > 0 && (r.text[0] == '{' || r.text[0] == '[') {
		if inner, err := canon.Append(nil, r.text); err == nil {
			s.add(r, key, inner)
			return
		}
	}
	switch letters := r.letters; {
	case len(letters) < sameKeySize || slices.Contains(commonWords, string(letters)):
	case len(letters) < wordSize || len(letters) < anywhereSize && isRoundOrYear(letters):
		s.put(r.underKey(key))
	case len(letters) < anywhereSize:
		s.put(letters)
	default:
		s.addLong(letters)
		if len(r.text) <= 4*startSize {
			r.split([]byte(base64.RawStdEncoding.EncodeToString(r.text[:len(r.text)/3*3])))
			s.addLong(r.letters)
		}
	}
}

func isRoundOrYear(letters []byte) bool {
	isYear := len(letters) == 4 && (string(letters[:2]) == "19" || string(letters[:2]) == "20")
	return len(bytes.Trim(letters, "0123456789")) == 0 && (isYear || len(bytes.TrimRight(letters, "0")) <= 2)
}

func (s *secrets) addLong(letters []byte) {
	if letters = letters[:min(len(letters), startSize)]; len(letters) >= anywhereSize {
		start, word, bit := startOf(letters)
		s.starts[word] |= bit
		s.sizes[start] |= 1 << len(letters)
		s.put(letters)
	}
}

// holdsLong reports whether what was last read has a long value in it.
func (s *secrets) holdsLong(r *reading) bool {
	for rest := r.letters; len(rest) >= anywhereSize; rest = rest[1:] {
		start, word, bit := startOf(rest)
		if s.starts[word]&bit == 0 {
			continue
		}
		sizes := s.sizes[start]
		for size := anywhereSize; size <= len(rest) && sizes>>size != 0; size++ {
			if sizes>>size&1 != 0 && s.has(rest[:size]) {
				return true
			}
		}
	}
	return false
}

// holds reports whether what was last read has any value in it.
func (s *secrets) holds(r *reading) bool {
	if s.holdsLong(r) {
		return true
	}
	if patterns.IsRandomID(r.text) {
		return false
	}
	for i, start := range r.breaks {
		for _, end := range r.breaks[i+1:] {
			if end-start >= anywhereSize {
				break
			} else if end-start >= wordSize && s.has(r.letters[start:end]) {
				return true
			}
		}
	}
	return false
}

// A reading is a string or number, as secrets are compared with it. Its buffers are used again.
type reading struct {
	text    []byte
	letters []byte // with the digits, in lower case
	breaks  []int  // where words and numbers start and end in letters
}

// read takes the c1 text of a string or a number.
func (r *reading) read(value []byte) {
	if value[0] == '"' {
		r.text = canon.AppendUnquoted(r.text[:0], value)
	} else {
		r.text = append(r.text[:0], bytes.TrimSuffix(value, []byte(".0"))...)
	}
	r.split(unescape(r.text))
}

// unescape undoes the escapes of JSON and of URLs inside a text.
func unescape(text []byte) []byte {
	if !bytes.ContainsAny(text, `\%`) {
		return text
	}
	var plain []byte
	for len(text) > 0 {
		size, piece := 1, text[:1]
		switch {
		case text[0] == '%' && len(text) >= 3:
			if c, err := url.PathUnescape(string(text[:3])); err == nil {
				size, piece = 3, []byte(c)
			}
		case text[0] == '\\' && len(text) >= 6 && text[1] == 'u' && len(bytes.Trim(text[2:6], "0123456789abcdefABCDEF")) == 0:
			size, piece = 6, canon.AppendUnquoted(nil, slices.Concat([]byte(`"\u`), bytes.ToLower(text[2:6]), []byte(`"`)))
		case text[0] == '\\' && len(text) >= 2 && strings.IndexByte("nrt", text[1]) >= 0:
			size, piece = 2, []byte(" ")
		}
		plain, text = append(plain, piece...), text[size:]
	}
	return plain
}

func (r *reading) split(text []byte) {
	r.letters, r.breaks = r.letters[:0], append(r.breaks[:0], 0)
	wasDigit := false
	cut := func() {
		if r.breaks[len(r.breaks)-1] < len(r.letters) {
			r.breaks = append(r.breaks, len(r.letters))
		}
	}
	for len(text) > 0 {
		c, size := utf8.DecodeRune(text)
		isDigit, isLetter := unicode.IsDigit(c), unicode.IsLetter(c)
		// Some scripts put no spaces between words.
		if text = text[size:]; isDigit != wasDigit || !isDigit && !isLetter || size > 2 {
			cut()
		}
		if wasDigit = isDigit; isDigit || isLetter {
			r.letters = utf8.AppendRune(r.letters, unicode.ToLower(c))
		}
		if size > 2 {
			cut()
		}
	}
	cut()
}

// underKey returns what stands for the value as that of one key alone.
func (r *reading) underKey(quoted []byte) []byte {
	return AppendFolded(append(r.letters, ':'), quoted)
}

// AppendFolded appends a key, given as c1 text, without regard to letter case or to what parts its words.
func AppendFolded(dst, quoted []byte) []byte {
	key := quoted[1 : len(quoted)-1]
	if bytes.IndexByte(key, '\\') >= 0 {
		key = bytes.ToLower(canon.AppendUnquoted(nil, quoted))
	}
	for i, c := range key {
		switch {
		case c-'A' < 26:
			dst = append(dst, c+'a'-'A')
		case c != '_' && c != '-' && c != ' ', i == 0 || key[i-1] == '.': // _id is not id
			dst = append(dst, c)
		}
	}
	return dst
}
