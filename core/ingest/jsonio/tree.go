package jsonio

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"unsafe"

	"github.com/evpipe/evpipe/core/canon"
)

// A Type is one of JSON's kinds of value.
type Type uint8

// The types. NaN and the infinities are numbers.
const (
	TypeNull Type = iota
	TypeObject
	TypeArray
	TypeString
	TypeNumber
	TypeTrue
	TypeFalse
)

// A Value is a parsed JSON value. A nil Value stands for one that is absent, and reads as null.
//
// The methods that take a path follow it through objects by key and through arrays
// by index. They return the zero value if it leads nowhere, or to another type.
type Value struct {
	raw     []byte   // as written
	key     []byte   // in the object that holds it, without escapes
	items   []*Value // of an array or an object
	kind    Type
	escaped bool
}

// NewString returns a string as a Value.
func NewString(text string) *Value {
	return &Value{kind: TypeString, raw: canon.AppendString(nil, text), escaped: true}
}

// Type returns the value's type.
func (v *Value) Type() Type {
	if v == nil {
		return TypeNull
	}
	return v.kind
}

// Key returns the key under which an object holds the value.
func (v *Value) Key() []byte { return v.key }

// Raw returns the value's text as it was written.
func (v *Value) Raw() []byte { return v.raw }

// Get returns the value at a path, or nil.
func (v *Value) Get(path ...string) *Value {
	for _, step := range path {
		switch v.Type() {
		case TypeObject:
			v = memberOf(v.items, step)
		case TypeArray:
			index, err := strconv.Atoi(step)
			if err != nil || index < 0 || index >= len(v.items) {
				return nil
			}
			v = v.items[index]
		default:
			return nil
		}
	}
	return v
}

func memberOf(members []*Value, key string) *Value {
	for _, m := range members {
		if string(m.key) == key {
			return m
		}
	}
	return nil
}

// First returns the first of an object's members that is there and is not null.
func (v *Value) First(keys ...string) *Value {
	for _, key := range keys {
		if member := v.Get(key); member.Type() != TypeNull {
			return member
		}
	}
	return nil
}

// Exists reports whether there is a value at a path, even if it is null.
func (v *Value) Exists(path ...string) bool { return v.Get(path...) != nil }

// GetArray returns the elements of the array at a path.
func (v *Value) GetArray(path ...string) []*Value {
	if v = v.Get(path...); v.Type() != TypeArray {
		return nil
	}
	return v.items
}

// GetObject returns the value at a path if that is an object.
func (v *Value) GetObject(path ...string) *Value {
	if v = v.Get(path...); v.Type() != TypeObject {
		return nil
	}
	return v
}

// Members returns an object's members, in the order written. Each has its [Value.Key].
func (v *Value) Members() []*Value {
	if v.Type() != TypeObject {
		return nil
	}
	return v.items
}

// Len returns how many members an object has.
func (v *Value) Len() int { return len(v.Members()) }

// Visit passes each member of an object to use, in the order written.
func (v *Value) Visit(use func(key []byte, member *Value)) {
	for _, m := range v.Members() {
		use(m.key, m)
	}
}

// Only returns an object with the members of v whose keys are wanted.
func (v *Value) Only(wanted func(key string) bool) *Value {
	only := &Value{kind: TypeObject}
	for _, m := range v.Members() {
		if wanted(string(m.key)) {
			only.items = append(only.items, m)
		}
	}
	only.raw = Append(nil, only)
	return only
}

// GetStringBytes returns the string at a path. It may point into the parser's memory.
func (v *Value) GetStringBytes(path ...string) []byte {
	switch v = v.Get(path...); {
	case v.Type() != TypeString:
		return nil
	case v.escaped:
		return canon.AppendUnquoted(make([]byte, 0, len(v.raw)), v.raw)
	}
	return v.raw[1 : len(v.raw)-1 : len(v.raw)-1]
}

// Escaped reports whether the value is a string that was written with an escape.
func (v *Value) Escaped() bool { return v.escaped }

// GetBool reports whether the value at a path is true.
func (v *Value) GetBool(path ...string) bool { return v.Get(path...).Type() == TypeTrue }

// GetFloat64 returns the number at a path.
func (v *Value) GetFloat64(path ...string) float64 {
	f, _ := Float(v.Get(path...))
	return f
}

// GetInt returns the number at a path if it is a whole one, however it is spelled.
func (v *Value) GetInt(path ...string) int {
	if f := v.GetFloat64(path...); f == float64(int(f)) {
		return int(f)
	}
	return 0
}

// String returns the value's JSON.
func (v *Value) String() string { return string(Append(nil, v)) }

// Append appends a value's JSON, with no space between its parts.
func Append(dst []byte, v *Value) []byte {
	if v == nil {
		return append(dst, "null"...)
	}
	if v.kind != TypeObject && v.kind != TypeArray {
		return append(dst, v.raw...)
	}
	brackets := "[]"
	if v.kind == TypeObject {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i, item := range v.items {
		if i > 0 {
			dst = append(dst, ',')
		}
		if v.kind == TypeObject {
			dst = append(appendKey(dst, item.key), ':')
		}
		dst = Append(dst, item)
	}
	return append(dst, brackets[1])
}

// appendKey escapes only what JSON demands, so that a key in another script stays readable.
func appendKey(dst, key []byte) []byte {
	for _, c := range key {
		if c < ' ' || c == '"' || c == '\\' {
			return canon.AppendString(dst, view(key))
		}
	}
	return append(append(append(dst, '"'), key...), '"')
}

// view returns a buffer's text without copying it.
func view(buffer []byte) string { return unsafe.String(unsafe.SliceData(buffer), len(buffer)) }

// IndexEither returns the index of the first a or b from i on, or len(text). It
// tests eight bytes at a time, which for short values beats a vector search.
func IndexEither(text []byte, i int, a, b byte) int {
	for ; i+8 <= len(text); i += 8 {
		if found := findEither(binary.LittleEndian.Uint64(text[i:]), a, b); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] != a && text[i] != b {
		i++
	}
	return i
}

// findEither returns 0, or a number whose lowest bit is in the word's first byte that is a or b.
func findEither(word uint64, a, b byte) uint64 {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	x, y := word^ones*uint64(a), word^ones*uint64(b)
	return ((x-ones)&^x | (y-ones)&^y) & highs
}
