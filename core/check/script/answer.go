package script

import (
	"errors"
	"fmt"

	"go.starlark.net/starlark"

	"github.com/evpipe/evpipe/core/model"
)

const mostFindings = 20

// An answer is what a check function made of its input. The rule holds if it has no objection.
type answer struct {
	objections []objection // the first few
	count      int
	partitions []string
}

// An objection cites places in the list that the script was given, or -1.
type objection struct {
	message        string
	event, partner int
}

// call calls one of the script's functions on an input of some bytes, and reads the result under the same bounds.
func (m *machine) call(function string, size int, input func() value, read func(value) error) error {
	f := m.globals[function].(*starlark.Function)
	var unreadable error
	err := m.within(size, func() error {
		result, err := starlark.Call(m.thread, f, tuple{input()}, nil)
		if err == nil {
			unreadable = read(result)
		}
		return err
	})
	if unreadable != nil {
		return m.errorAt(int(f.Position().Line), function+" "+unreadable.Error())
	}
	return err
}

// ask calls a check function. A finding may cite one of some items.
func (m *machine) ask(function string, size, items int, input func() value) (a answer, err error) {
	err = m.call(function, size, input, func(result value) error { return a.read(result, items) })
	return a, err
}

func newFinding(m *machine, args tuple, named []tuple) (value, error) {
	var message, event, partner value = starlark.None, starlark.None, starlark.None
	err := starlark.UnpackArgs("finding", args, named, "message", &message, "event?", &event, "partner?", &partner)
	m.take(1, dictSize)
	dict := starlark.NewDict(3)
	for i, v := range []value{message, event, partner} {
		_ = dict.SetKey(starlark.String([]string{"message", "event", "partner"}[i]), v) // a string can always be a key
	}
	return dict, err
}

func (a *answer) read(result value, items int) error {
	switch result := result.(type) {
	case starlark.NoneType:
		return errors.New("returned None; end it with return True, or return its list of findings")
	case starlark.Bool:
		if !result {
			a.add(objection{event: -1, partner: -1})
		}
		return nil
	case *starlark.List, tuple:
		for item := range elements(result) {
			if err := a.readFinding(item, items); err != nil {
				return err
			}
		}
		return nil
	case *starlark.Dict:
		if ok, found, _ := result.Get(starlark.String("ok")); found {
			return a.readVerdict(result, ok)
		}
	}
	return a.readFinding(result, items)
}

// readVerdict reads the form that a program of the command checker prints.
func (a *answer) readVerdict(dict *starlark.Dict, ok value) error {
	own := objection{event: -1, partner: -1}
	for key, v := range dict.Entries() {
		text, isText := starlark.AsString(v)
		switch list, isList := v.(*starlark.List); {
		case key == starlark.String("ok") && v.Type() == "bool":
		case key == starlark.String("reason") && isText:
			own.message = text
		case key == starlark.String("partitions") && isList:
			for item := range list.Elements() {
				name, _ := starlark.AsString(item)
				a.partitions = append(a.partitions, name)
			}
		default:
			return errors.New(`returned a dict that is not {"ok": True or False, "reason": a string, "partitions": a list}`)
		}
	}
	if !ok.Truth() {
		a.add(own)
	}
	return nil
}

func (a *answer) readFinding(item value, items int) (err error) {
	own := objection{event: -1, partner: -1}
	switch item := item.(type) {
	case starlark.String:
		if own.message = string(item); item == "" {
			return errors.New("returned an empty string; return True where the rule holds")
		}
	case starlark.Bool:
		return errors.New("returned a list or tuple that holds True or False; return all(...) of it, or only findings")
	case *object:
		own.event, err = positionOf(item, items)
	case *starlark.Dict:
		if item.Len() == 0 {
			return errors.New("returned an empty dict; return True where the rule holds")
		}
		for key, v := range item.Entries() {
			switch text, isText := starlark.AsString(v); {
			case err != nil:
			case key == starlark.String("message") && isText:
				own.message = text
			case key == starlark.String("event") || key == starlark.String("score"):
				own.event, err = positionOf(v, items)
			case key == starlark.String("partner"):
				own.partner, err = positionOf(v, items)
			default:
				err = errors.New(`returned a dict that is not a finding; write finding("what is wrong", event)`)
			}
		}
	default:
		err = fmt.Errorf(`returned a value of type %s; return True, False, or a list of findings such as finding("what is wrong", event)`, item.Type())
	}
	a.add(own)
	return err
}

func positionOf(v value, items int) (int, error) {
	if o, ok := v.(*object); ok && o.position >= 0 {
		return o.position, nil
	} else if n, err := starlark.AsInt32(v); err == nil && n >= 0 && n < items {
		return n, nil
	} else if v == starlark.None {
		return -1, nil
	}
	return -1, errors.New("returned a finding that cites neither a whole event or score, nor the position of one")
}

func (a *answer) add(own objection) {
	const longest = 500
	if a.count++; a.count <= mostFindings {
		own.message = model.Shorten(own.message, longest)
		a.objections = append(a.objections, own)
	}
}
