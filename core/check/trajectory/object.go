package trajectory

import (
	"fmt"
	"slices"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/suggest"
)

// An object is c1 text that was split once, so that looking up a key does not walk the values again.
type object []member

// A member's key is as c1 writes it, without the quotes.
type member struct{ key, value []byte }

// objectOf gives no members for a value that is no object.
func objectOf(text []byte) object {
	o := make(object, 0, 4)
	for key, value := range canon.Members(text) {
		o = append(o, member{key[1 : len(key)-1], value})
	}
	return o
}

// first returns the value of the first of the keys that is present.
func (o object) first(keys ...string) []byte {
	for _, key := range keys {
		if i := slices.IndexFunc(o, func(m member) bool { return string(m.key) == key }); i >= 0 {
			return o[i].value
		}
	}
	return nil
}

func (o object) count(keys ...string) (present int) {
	for _, key := range keys {
		if o.first(key) != nil {
			present++
		}
	}
	return present
}

func (o object) refuseOtherKeys(known []string) error {
	for _, m := range o {
		if name := string(m.key); !slices.Contains(known, name) {
			return fmt.Errorf("the key %q is not read; remove it, or use one of %s.%s", name, model.List(known), suggest.Hint(name, known))
		}
	}
	return nil
}

// nameOf returns a string or a number as text, and else "".
func nameOf(value []byte) string {
	switch {
	case len(value) > 0 && value[0] == '"':
		return canon.Unquote(value)
	case isNumber(value):
		return string(value)
	}
	return ""
}
