package derive

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/check"
	"github.com/evpipe/evpipe/core/check/contract"
	"github.com/evpipe/evpipe/core/expr"
	"github.com/evpipe/evpipe/core/expr/vacuity"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/ordered"
)

var (
	noPrice      = model.Define("derive.no_price", `prices has no entry for the model "{model}"`, "model")
	nothingToAdd = model.Define("derive.nothing_to_add", "no event in the run adds anything to {metric}; correct the block, or set allow_vacuous = true", "metric")
)

// amounts adds up a value over the events of each trace that count selects.
type amounts struct{ *Settings }

// addsUp reports whether the block asks for amounts: by a value on events, or by a count that has no bound.
func (s *Settings) addsUp() bool {
	return readsOf(s.Value).event || s.Value == "" && s.Count != "" && s.AtMost == nil && s.AtLeast == nil
}

func (a amounts) setting() string {
	if a.Value == "" {
		return "count"
	}
	return "value"
}

// selection is a contract that no trace breaks. It brings a contract's guards to bear on count.
func (a amounts) selection() *contract.Settings {
	s := a.Settings.Settings
	s.Count, s.AtMost = cmp.Or(s.Count, "true"), new(float64(math.MaxInt32))
	return &s
}

func (a amounts) validate() error {
	rest := a.withoutAllowances()
	if rest.Count = ""; !rest.IsZero() {
		return check.BadSetting(a.setting(), "an amount takes only count and value; for a score of 1 or 0, leave out value and give count at_most or at_least")
	}
	if r := readsOf(a.Value); len(r.scores)+len(r.tags) > 0 || r.allScores {
		return check.BadSetting("value", "it reads both event and case; derive the amount in one block, and compute from that in another")
	}
	if len(a.Prices) > 0 != strings.Contains(string(a.Value), "event.price") {
		return check.BadSetting("value", "event.price and prices go together; give both or neither")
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
		return one, cmp.Or(ctx.Err(), part.Visit(bundle.TraceVisitor{Begin: one.begin, Event: one.add}))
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
	err = j.scoreOutcomes(ctx, a.selection().Contract(), func() score {
		// Twelve digits undo the error of adding up fractions, which would take 0.1 + 0.2 past a limit of 0.3.
		total := totals[j.traces]
		if total.value != math.Trunc(total.value) {
			total.value, _ = strconv.ParseFloat(strconv.FormatFloat(total.value, 'g', 12, 64), 64)
		}
		return total
	})
	if !added && a.Value != "" && !a.AllowVacuous {
		j.doubt(nothingToAdd.With(j.Metric))
	}
	return err
}

func (a amounts) unit() string {
	switch text := string(a.Value); {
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
		var entries map[string]json.RawMessage
		if err := json.Unmarshal([]byte(strings.TrimPrefix(string(text), "\uFEFF")), &entries); err != nil {
			return nil, fmt.Errorf(`%s is not a JSON object such as {"my-model": {"input": 3, "output": 15}}: %w`, file.Path, err)
		}
		for name, entry := range entries {
			if prices[name], err = canon.Marshal(entry); err != nil {
				return nil, fmt.Errorf("%s: %w", file.Path, err)
			}
		}
	}
	return prices, nil
}

// An adder adds up the traces of one part of a run.
type adder struct {
	count  *expr.Program
	value  *formula
	event  model.Event
	prices map[string][]byte
	model  func() []byte

	totals []score
	added  bool
}

func (a amounts) newAdder(withheld []string, prices map[string][]byte) (*adder, error) {
	paths := make([]string, len(withheld))
	for i, path := range withheld {
		paths[i] = "payload." + path
	}
	scope := expr.NewScope("event", paths...)
	one := &adder{prices: prices, model: scope.Reader("payload", "model")}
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
	one.value, err = a.compile("value", cmp.Or(a.Value, "1"), scope, "node_id", "payload", "price", "seq", "type")
	return one, err
}

func (a *adder) begin(*model.Trace) error {
	a.totals = append(a.totals, score{})
	return nil
}

func (a *adder) add(trace *model.Trace, position int, event model.Event) error {
	total := &a.totals[len(a.totals)-1]
	a.event = event
	a.value.scope.Load(event.Text)
	// The pass that follows this one reports an error in count.
	if selected, _ := a.count.Bool(); !selected || model.IsMissing(total.value) {
		return nil
	}
	amount, err := a.value.number()
	if err != nil {
		return fmt.Errorf("trace %s, event %d: %w", trace.ID, position, err)
	}
	name := a.model()
	if strings.HasPrefix(amount.why.Args["path"], "event.price") && vacuity.KindOf(name) == vacuity.String && a.prices[textOf(name)] == nil {
		amount.why = noPrice.With(model.Shorten(textOf(name), 100))
	}
	total.value, total.why, a.added = total.value+amount.value, amount.why, a.added || amount.value != 0
	return nil
}
