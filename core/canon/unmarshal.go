package canon

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"
)

// Values counts the values in JSON text, at every level, without parsing it.
// Keys are not values. A limit on this count bounds the memory of a parsed form.
func Values(text []byte) int {
	count, opened := 1, false
	for i := 0; i < len(text); i++ {
		c := text[i]
		if isSpace(c) {
			continue
		}
		if c == ',' || opened && c != ']' && c != '}' {
			count++
		}
		if opened = c == '[' || c == '{'; c == '"' {
			i = skipString(text, i) - 1
		}
	}
	return count
}

// pieceSize is how much text encoding/json is given at a time.
const pieceSize = 32 << 10

// maxItems is the limit on the length of one slice or map that Unmarshal fills.
const maxItems = 500_000

var errTooMany = fmt.Errorf("a list has more than the limit of %d items; split the pipeline", maxItems)

// Unmarshal reads c1 text into the zero value that v points to. [Marshal] must
// give the same text again, or else the error is ErrNotCanonical.
//
// A long text is read and checked in pieces. Otherwise a list of zeros could
// become a list of large structs, a hundred times its size, before it was refused.
func Unmarshal(text []byte, v any) error {
	if len(text) <= pieceSize {
		return unmarshalWhole(text, v)
	}
	if err := new(Encoder).Check(text); err != nil {
		return err
	}
	return unmarshal(text, reflect.ValueOf(v).Elem())
}

func unmarshal(text []byte, v reflect.Value) error {
	_, custom := v.Addr().Interface().(json.Unmarshaler)
	switch kind := v.Kind(); {
	case custom:
	case kind == reflect.String && text[0] == '"':
		return unmarshalString(text, v)
	case len(text) <= pieceSize:
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return unmarshal(text, v.Elem())
	case kind == reflect.Struct && text[0] == '{':
		return unmarshalStruct(text, v)
	case kind == reflect.Map && text[0] == '{':
		return unmarshalMap(text, v)
	case kind == reflect.Slice && text[0] == '[':
		return unmarshalSlice(text, v)
	}
	return unmarshalWhole(text, v.Addr().Interface())
}

func unmarshalWhole(text []byte, v any) error {
	if err := json.Unmarshal(text, v); err != nil {
		return err
	}
	if again, err := Marshal(v); err != nil || !bytes.Equal(again, text) {
		return ErrNotCanonical
	}
	return nil
}

func unmarshalString(text []byte, v reflect.Value) error {
	if v.SetString(Unquote(text)); !utf8.ValidString(v.String()) { // encoding/json would replace a lone surrogate
		return ErrNotCanonical
	}
	return nil
}

// A sharer is an item of a long list that can save memory, given a pointer to the item before it.
type sharer interface{ Share(earlier any) }

func unmarshalSlice(text []byte, v reflect.Value) error {
	length := 0
	for range Elements(text) {
		if length++; length > maxItems {
			return errTooMany
		}
	}
	v.Grow(length)
	for element := range Elements(text) {
		i := v.Len()
		v.SetLen(i + 1)
		if err := unmarshal(element, v.Index(i)); err != nil {
			return err
		}
		if item, ok := v.Index(i).Addr().Interface().(sharer); ok && i > 0 {
			item.Share(v.Index(i - 1).Addr().Interface())
		}
	}
	return nil
}

func unmarshalMap(text []byte, v reflect.Value) error {
	v.Set(reflect.MakeMap(v.Type()))
	for quoted, member := range Members(text) {
		if v.Len() == maxItems {
			return errTooMany
		}
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		if err := unmarshalString(quoted, key); err != nil {
			return err
		}
		if err := unmarshal(member, value); err != nil {
			return err
		}
		v.SetMapIndex(key, value)
	}
	return nil
}

// unmarshalStruct checks the short members together, which shows whether any is
// lacking or should have been left out. A long one is never empty.
func unmarshalStruct(text []byte, v reflect.Value) error {
	fields := map[string]reflect.Value{}
	for _, f := range reflect.VisibleFields(v.Type()) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[`"`+name+`"`] = v.FieldByIndex(f.Index)
		}
	}
	long, short := map[string][]byte{}, map[string]string{}
	for key, member := range Members(text) {
		switch field, known := fields[string(key)]; {
		case !known:
			return ErrNotCanonical
		case len(member) > pieceSize:
			long[string(key)] = member
		default:
			short[string(key)] = string(member)
			if err := json.Unmarshal(member, field.Addr().Interface()); err != nil {
				return fmt.Errorf("%s: %w", key, err)
			}
		}
	}
	again, err := Marshal(v.Addr().Interface())
	for key, member := range Members(again) {
		if long[string(key)] == nil && short[string(key)] != string(member) {
			return ErrNotCanonical
		}
		delete(short, string(key))
	}
	if err != nil || len(short) > 0 {
		return ErrNotCanonical
	}
	for key, member := range Members(text) {
		if len(member) > pieceSize {
			if err := unmarshal(member, fields[string(key)]); err != nil {
				return err
			}
		}
	}
	return nil
}
