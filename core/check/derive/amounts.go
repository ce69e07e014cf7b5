package derive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/contract"
	"github.com/evpipe/evpipe/core/expr"
	"github.com/evpipe/evpipe/core/expr/vacuity"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/fileio"
	"github.com/evpipe/evpipe/core/x/ordered"
)

var (
	noPrice      = model.Define("derive.no_price", `prices has no entry for the model "{model}"`, "model")
	negativePart = model.Define("derive.negative", "`{setting}` meets an amount below 0, which would hide others in the total; "+
		"if amounts may be negative, give a range that starts below 0", "setting")
	lateLabels   = model.Define("derive.late_labels", "sum reads trace before the run_started event that gives its case and tags")
	nothingToAdd = model.Define("derive.nothing_to_add", "no event in the run adds anything to {metric}; correct the block, or set allow_vacuous = true", "metric")
)

// amounts adds up a value over the events of each trace that count selects.
type amounts struct{ *Settings }

// addsUp reports whether the block asks for amounts: by a value on events, or by a count that has no bound.
func (s *Settings) addsUp() bool {
	return readsOf(s.Value).event || s.Value == "" && s.Count != "" && s.AtMost == nil && s.AtLeast == nil
}

func (a amounts) setting() string {
	switch {
	case a.Value != "":
		return "value"
	case a.Sum != "":
		return "sum"
	}
	return "count"
}

// amount returns what each event adds, or "" if events are only counted.
func (a amounts) amount() check.Expr { return cmp.Or(a.Value, a.Sum) }

// selection is a contract that no trace breaks. It brings a contract's guards to bear on count.
func (a amounts) selection() *contract.Settings {
	s := a.Settings.Settings
	s.Count, s.Sum, s.AtMost = cmp.Or(s.Count, "true"), "", new(float64(math.MaxInt32))
	return &s
}

func (a amounts) validate() error {
	rest := a.withoutAllowances()
	if rest.Count, rest.Sum = "", ""; !rest.IsZero() || a.Value != "" && a.Sum != "" {
		return check.BadSetting(a.setting(), "an amount takes only count, and one of sum and value; "+
			"for a score of 1 or 0, give count and sum with at_most or at_least")
	}
	if r := readsOf(a.Value); len(r.scores)+len(r.tags) > 0 || r.allScores {
		return check.BadSetting("value", "it reads both event and case; derive the amount in one block, and compute from that in another")
	}
	if len(a.Prices) > 0 != strings.Contains(string(a.amount()), "event.price") {
		return check.BadSetting(a.setting(), "event.price and prices go together; give both or neither")
	}
	_, err := a.newAdder(nil, nil)
	return cmp.Or(err, a.selection().Validate())
}

func (a amounts) score(ctx context.Context, j *job) error {
	prices, err := j.readPrices()
	if err != nil {
		return err
	}
	all, err := a.newAdder(nil, nil)
	if err != nil {
		return err
	}
	var totals []score
	added := false
	err = ordered.Map(j.run.TraceParts(), func(part bundle.TracePart) (*adder, error) {
		one, err := a.newAdder(j.run.Withheld, prices)
		if err != nil {
			return nil, err
		}
		return one, cmp.Or(ctx.Err(), part.Visit(bundle.TraceVisitor{Begin: one.begin, Event: one.add, End: one.end}))
	}, func(one *adder) error {
		totals, added = append(totals, one.totals...), added || one.added
		all.value.seen.Add(one.value.take())
		return nil
	})
	if err != nil {
		return err
	}
	metric := usage(j.Metric)
	metric.Unit, metric.LowerIsBetter = cmp.Or(metric.Unit, a.unit()), true
	j.describe(metric)
	j.doubt(all.value.doubts()...)
	err = j.scoreOutcomes(ctx, a.selection().Contract(), func() score { return totals[j.traces] })
	if !added && a.amount() != "" && !a.AllowVacuous {
		j.doubt(nothingToAdd.With(j.Metric))
	}
	return err
}

func (a amounts) unit() string {
	switch text := string(a.amount()); {
	case text == "":
		return "events"
	case strings.Contains(text, "_tokens") && !strings.ContainsAny(text, "*/"):
		return model.TotalTokens.Unit
	}
	return "units"
}

// readPrices returns the c1 text of each model's entry. A later file overrides an earlier one.
func (j *job) readPrices() (map[string][]byte, error) {
	prices := map[string][]byte{}
	for _, file := range j.Prices {
		text, err := j.readFile(file)
		if err != nil {
			return nil, err
		}
		if err := addPrices(prices, text); err != nil {
			return nil, fmt.Errorf(`%s is not a JSON object such as {"my-model": {"input": 3, "output": 15}}: %w`, file.Path, err)
		}
	}
	return prices, nil
}

func addPrices(prices map[string][]byte, text []byte) error {
	text, err := canon.Append(nil, fileio.UTF8(text))
	if err != nil {
		return err
	} else if text[0] != '{' {
		return errors.New("it does not start with {")
	}
	for name, entry := range canon.Members(text) {
		prices[canon.Unquote(name)] = entry
	}
	return nil
}

// An adder adds up the traces of one part of a run.
type adder struct {
	count  *expr.Program
	value  *formula
	event  model.Event
	prices map[string][]byte
	model  func() []byte
	labels contract.Labels
	// isSigned says that the block's range allows for amounts below 0.
	isSigned, readsTrace bool

	// sum and why are the current trace's total so far, and the reason that it has none.
	sum, amount big.Rat
	why         model.Note
	hasRead     bool

	totals []score
	added  bool
}

func (a amounts) newAdder(withheld []string, prices map[string][]byte) (*adder, error) {
	paths := make([]string, len(withheld))
	for i, path := range withheld {
		paths[i] = "payload." + path
	}
	scope := expr.NewScope("event", paths...)
	one := &adder{prices: prices, model: scope.Reader("payload", "model"), isSigned: a.Range != nil && a.Range[0] < 0}
	one.labels.AddTo(scope, withheld)
	scope.Provide("payload", func() []byte { return one.event.Payload() })
	scope.Provide("price", func() []byte { return prices[textOf(one.model())] })
	scope.Provide("node_id", func() []byte { return one.event.NodeID() })
	scope.Provide("seq", func() []byte { return one.event.Seq() })
	scope.Provide("type", func() []byte {
		text := one.event.Text
		return text[len(text)-len(one.event.Type)-len(`""}`) : len(text)-len("}")]
	})
	var err error
	if one.count, err = scope.Compile(string(a.selection().Count)); err != nil {
		return nil, check.BadSetting("count", "%v", err)
	}
	if one.value, err = a.compile(a.setting(), cmp.Or(a.amount(), "1"), scope, "node_id", "payload", "price", "seq", "type"); err != nil {
		return nil, err
	}
	_, one.readsTrace = one.value.program.Reads("trace")
	return one, nil
}

func (a *adder) begin(trace *model.Trace) error {
	a.labels.Begin(trace)
	a.sum.SetInt64(0)
	a.why, a.hasRead = model.Note{}, false
	return nil
}

func (a *adder) end(*model.Trace) error {
	switch total, _ := a.sum.Float64(); {
	case a.why.Code != "":
		a.totals = append(a.totals, missing(a.why))
	case math.IsInf(total, 0):
		a.totals = append(a.totals, missing(noNumber.With(a.value.setting)))
	default:
		a.totals = append(a.totals, score{value: total})
	}
	return nil
}

func (a *adder) add(trace *model.Trace, position int, event model.Event) error {
	if string(event.Type) == model.RunStarted && a.labels.TakeStart(event) && a.hasRead && a.readsTrace {
		a.why = lateLabels.With()
	}
	a.event = event
	a.value.scope.Load(event.Text)
	// The pass that follows this one reports an error in count.
	if selected, _ := a.count.Bool(); !selected || a.why.Code != "" {
		return nil
	}
	a.hasRead = true
	if err := a.readAmount(); err != nil {
		return fmt.Errorf("trace %s, event %d: %w", trace.ID, position, err)
	} else if a.why.Code == "" {
		a.added = a.added || a.amount.Sign() != 0
		a.sum.Add(&a.sum, &a.amount)
	}
	return nil
}

// readAmount sets a.amount as a contract's sum would, or a.why if the event has none. It also takes true for 1.
func (a *adder) readAmount() error {
	if a.value.gaveNumber && a.value.program.Amount(&a.amount) == nil {
		return nil
	}
	got, err := a.value.number()
	switch name := a.model(); {
	case (err != nil || a.value.gaveNumber) && a.value.program.Amount(&a.amount) == nil:
		// It is a number, or a string that spells one.
	case err != nil:
		return err
	case strings.HasPrefix(got.why.Args["path"], "event.price") && vacuity.KindOf(name) == vacuity.String && a.prices[textOf(name)] == nil:
		a.why = noPrice.With(model.Shorten(textOf(name), 100))
	case model.IsMissing(got.value):
		a.why = got.why
	case vacuity.KindOf(a.value.text) == vacuity.Number && !a.isSigned:
		a.why = negativePart.With(a.value.setting)
	default:
		expr.Decimal(&a.amount, got.value)
	}
	return nil
}
