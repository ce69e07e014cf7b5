package otlp

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/ingest/jsonio"
)

var (
	errJaeger = errors.New("this is Jaeger's JSON, not OTLP; fetch the trace from Jaeger's /api/v3/traces, or use the Collector's file exporter")
	errFlat   = errors.New("this is a flat dump of spans, as a console exporter prints, not OTLP; use an OTLP exporter, or the Collector's file exporter")
	errNoData = errors.New(`this is not OTLP: it has no "resourceSpans"; nor is it an export of MLflow, LangSmith or Phoenix`)
)

// A jsonSplitter walks requests down to their items. Like protobuf's own JSON
// reader, it takes each key in both spellings.
type jsonSplitter struct {
	*jsonio.Stream
	to *sink
}

func splitJSON(in *bufio.Reader, to *sink) error {
	head, _ := in.Peek(in.Size()) // the stream meets any error again
	layout, s := exportLayoutOf(head), jsonSplitter{jsonio.NewStream(in), to}
	if !layout.known {
		return s.requests()
	}
	defer to.finishResource(resource{})
	return s.documents((&exportSplitter{jsonSplitter: s, exportLayout: layout}).document)
}

func (s jsonSplitter) requests() error { return s.documents(func() error { return s.request(true) }) }

func (s jsonSplitter) documents(read func() error) (err error) {
	for err == nil && s.Peek() != 0 {
		line := s.Line()
		if s.Peek() == '[' {
			err = s.Array(read)
		} else {
			err = read()
		}
		if errors.Is(err, jsonio.ErrCutOff) {
			// A broken line swallows those after it, so its start tells more than the end.
			return fmt.Errorf("line %d: %w", line, errCutOff)
		}
	}
	if err != nil {
		return err
	}
	return s.End()
}

func (s jsonSplitter) request(outermost bool) error {
	line, known := s.Line(), false
	var refusal error
	err := s.Object(func(key string) error {
		switch key {
		case "resourceSpans", "resource_spans", "batches", "resourceLogs", "resource_logs":
			known = true
			return s.Array(s.resource)
		case "resourceMetrics", "resource_metrics", "resourceProfiles", "resource_profiles":
			known = true
		case "trace", "result": // as the query APIs of Tempo and Jaeger wrap it
			if outermost && s.Peek() == '{' {
				known = true
				return s.request(false)
			}
		case "data", "processes":
			refusal = errJaeger
		case "trace_id", "traceId", "span_id", "spanId", "start_time":
			refusal = errFlat
		}
		if refusal == nil {
			refusal = errNoData
		}
		return nil
	})
	if err == nil && !known && refusal != nil {
		return fmt.Errorf("line %d: %w", line, refusal)
	}
	return err
}

func (s jsonSplitter) resource() error {
	var described resource
	defer func() { s.to.finishResource(described) }()
	return s.Object(func(key string) error {
		switch key {
		case "resource":
			v, err := s.Value()
			described = s.to.describe(appendJSONAttributes(nil, v.Get("attributes")))
			return err
		case "scopeSpans", "scope_spans", "instrumentationLibrarySpans", "instrumentation_library_spans",
			"scopeLogs", "scope_logs", "instrumentationLibraryLogs", "instrumentation_library_logs":
			return s.Array(s.scope)
		}
		return nil
	})
}

func (s jsonSplitter) scope() error {
	return s.Object(func(key string) error {
		if key != "spans" && key != "logRecords" && key != "log_records" {
			return nil
		}
		return s.Array(func() error {
			line := s.Line()
			text, err := s.Raw()
			if err != nil {
				return err
			}
			return s.to.item(item{text: text, json: true, log: key != "spans", place: int64(line)})
		})
	})
}

func (r *rawItem) decodeJSON(parser *jsonio.Parser, it item) error {
	r.reset()
	r.isLog = it.log
	record, err := parser.ParseInPlace(it.text)
	if err != nil {
		return err
	}
	members := record.GetObject()
	if members == nil {
		return errors.New("a span or log record is not an object")
	}
	number := func(key []byte, v *jsonio.Value) uint64 {
		n, ok := jsonUint(v)
		if !ok {
			err = errors.New(string(key) + " is not a whole number; was the file rewritten by a tool that rounds large numbers?")
		}
		return n
	}
	members.Visit(func(key []byte, v *jsonio.Value) {
		switch string(key) {
		case "traceId", "trace_id":
			r.traceID = appendTraceID(r.traceID[:0], v.GetStringBytes())
		case "spanId", "span_id":
			r.id = spanID(v.GetStringBytes())
		case "parentSpanId", "parent_span_id":
			r.parent = spanID(v.GetStringBytes())
		case "name", "eventName", "event_name":
			r.name = v.GetStringBytes()
		case "startTimeUnixNano", "start_time_unix_nano", "timeUnixNano", "time_unix_nano":
			r.start = number(key, v)
		case "endTimeUnixNano", "end_time_unix_nano", "observedTimeUnixNano", "observed_time_unix_nano":
			r.end = number(key, v)
		case "attributes":
			r.attributes = appendJSONAttributes(r.attributes, v)
		case "body":
			r.body = value{json: v}
		case "events":
			for _, event := range v.GetArray() {
				time := event.Get("timeUnixNano")
				if time == nil {
					time = event.Get("time_unix_nano")
				}
				r.droppedEvents = r.droppedEvents || number(key, cmp.Or(event.Get("droppedAttributesCount"), event.Get("dropped_attributes_count"))) > 0
				r.events = append(r.events, rawEvent{
					event.GetStringBytes("name"), number([]byte("timeUnixNano"), time), appendJSONAttributes(nil, event.Get("attributes")),
				})
			}
		case "droppedAttributesCount", "dropped_attributes_count":
			r.droppedAttributes = number(key, v) > 0
		case "droppedEventsCount", "dropped_events_count":
			r.droppedEvents = r.droppedEvents || number(key, v) > 0
		case "status":
			var known bool
			if r.status, known = jsonStatus(v); !known {
				err = errors.New(`a span's status is not like {"code": 2}, with a code of 0, 1 or 2 or its name`)
			}
			r.message = v.GetStringBytes("message")
		}
	})
	return err
}

// jsonUint reads a string or a number, never by way of a float: times are above 2^53.
func jsonUint(v *jsonio.Value) (uint64, bool) {
	text := v.GetStringBytes()
	switch v.Type() {
	case jsonio.TypeNull:
		return 0, true
	case jsonio.TypeNumber:
		text = v.Raw()
	}
	const alwaysFit = 19 // digits
	if len(text) == 0 || len(text) > alwaysFit {
		n, err := strconv.ParseUint(string(text), 10, 64)
		return n, err == nil
	}
	var n uint64
	for _, c := range text {
		if c -= '0'; c > 9 {
			return 0, false
		}
		n = n*10 + uint64(c)
	}
	return n, true
}

// jsonStatus reports a code that it does not know, which might be a failure.
func jsonStatus(status *jsonio.Value) (code uint64, known bool) {
	switch strings.TrimPrefix(strings.ToUpper(jsonio.Text(status.Get("code"))), "STATUS_CODE_") {
	case "":
		return 0, status.Type() == jsonio.TypeObject || status.Type() == jsonio.TypeNull
	case "0", "0.0", "UNSET":
		return 0, true
	case "1", "1.0", "OK":
		return statusOK, true
	case "2", "2.0", "ERROR":
		return statusError, true
	}
	return 0, false
}

func appendJSONAttributes(dst []attribute, list *jsonio.Value) []attribute {
	for _, pair := range list.GetArray() {
		var a attribute
		for _, member := range pair.Members() {
			switch string(member.Key()) {
			case "key":
				a.key = member.GetStringBytes()
			case "value":
				a.json = member
			}
		}
		if inner := a.json.Members(); len(inner) == 1 && string(inner[0].Key()) == "stringValue" && !inner[0].Escaped() {
			a.value = value{proto: inner[0].GetStringBytes(), encoding: unwrapped}
		}
		dst = append(dst, a)
	}
	return dst
}

// readJSONValue unwraps an AnyValue.
func readJSONValue(wrapped *jsonio.Value) (c content) {
	wrapped.GetObject().Visit(func(key []byte, v *jsonio.Value) {
		switch string(key) {
		case "stringValue", "string_value", "bytesValue", "bytes_value":
			c = content{form: stringForm, text: v.GetStringBytes()}
		case "intValue", "int_value", "boolValue", "bool_value":
			c = content{form: literalForm, text: unquoted(v)}
		case "doubleValue", "double_value":
			if f, err := strconv.ParseFloat(string(unquoted(v)), 64); err == nil {
				c = content{form: literalForm, text: canon.AppendFloat(nil, f)}
			}
		case "arrayValue", "array_value":
			c.form = listForm
			for _, element := range v.GetArray("values") {
				c.members = append(c.members, attribute{value: value{json: element}})
			}
		case "kvlistValue", "kvlist_value":
			c = content{form: objectForm, members: appendJSONAttributes(nil, v.Get("values"))}
		}
	})
	return c
}

func unquoted(v *jsonio.Value) []byte {
	if v.Type() == jsonio.TypeString {
		return v.GetStringBytes()
	}
	return jsonio.Append(nil, v)
}
