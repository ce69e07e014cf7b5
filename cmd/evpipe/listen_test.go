package main

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strings"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	metrics "go.opentelemetry.io/proto/otlp/metrics/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

func init() { programs["send-spans"] = sendSpans }

// sendSpans is an agent for the scripts. It sends one trace for each argument, which says how.
func sendSpans() {
	fmt.Println(`{"type": "info", "message": "stdout is a log"}`)
	for i, how := range os.Args[1:] {
		if err := sendTrace(byte(i+1), how); err != nil {
			log.Print(err) // an SDK carries on too
		}
	}
}

func sendTrace(number byte, how string) error {
	text := func(key, value string) *common.KeyValue {
		return &common.KeyValue{Key: key, Value: &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: value}}}
	}
	span := &trace.Span{
		TraceId: bytes.Repeat([]byte{number}, 16), SpanId: bytes.Repeat([]byte{number}, 8), Name: "execute_tool", StartTimeUnixNano: 1, EndTimeUnixNano: 2,
		Attributes: []*common.KeyValue{
			text("gen_ai.operation.name", "execute_tool"), text("gen_ai.tool.name", "refund"), text("gen_ai.tool.call.arguments", `{"order": 7}`),
		},
	}
	body, err := proto.Marshal(&trace.TracesData{ResourceSpans: []*trace.ResourceSpans{{ScopeSpans: []*trace.ScopeSpans{{Spans: []*trace.Span{span}}}}}})
	if err != nil {
		return err
	}
	endpoint, path := os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT"), "/v1/traces"
	name, token, _ := strings.Cut(os.Getenv("OTEL_EXPORTER_OTLP_HEADERS"), "=")
	header := http.Header{"Content-Type": {"application/x-protobuf"}, name: {token}}
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetHTTP1(how != "grpc")
	transport.Protocols.SetUnencryptedHTTP2(how == "grpc")
	switch how {
	case "json":
		header.Set("Content-Type", "application/json; charset=utf-8")
		body = fmt.Appendf(nil, `{"resourceSpans": [{"scopeSpans": [{"spans": [
			{"traceId": "%x", "spanId": "%x", "name": "execute_tool", "startTimeUnixNano": "1", "endTimeUnixNano": "2", "attributes": [
			{"key": "gen_ai.operation.name", "value": {"stringValue": "execute_tool"}}, {"key": "gen_ai.tool.name", "value": {"stringValue": "refund"}},
			{"key": "gen_ai.tool.call.arguments", "value": {"stringValue": "{\"order\": 7}"}}]}]}]}]}`, span.TraceId, span.SpanId)
	case "large":
		body = make([]byte, 64<<20+1)
		fallthrough
	case "gzip":
		var packed bytes.Buffer
		w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
		_, _ = w.Write(body) // a buffer takes all
		w.Close()
		header.Set("Content-Encoding", "gzip")
		body = packed.Bytes()
	case "grpc":
		header.Set("Content-Type", "application/grpc")
		path, body = "/opentelemetry.proto.collector.trace.v1.TraceService/Export", append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(body))), body...)
	case "empty":
		body = nil
	case "metrics":
		calls := &metrics.Metric{Name: "calls", Data: &metrics.Metric_Sum{Sum: &metrics.Sum{DataPoints: []*metrics.NumberDataPoint{{TimeUnixNano: 1}}}}}
		body, _ = proto.Marshal(&metrics.MetricsData{ResourceMetrics: []*metrics.ResourceMetrics{{ScopeMetrics: []*metrics.ScopeMetrics{{Metrics: []*metrics.Metric{calls}}}}}})
		fallthrough
	case "as-metrics":
		path = "/v1/metrics"
	case "elsewhere":
		path = "/"
	case "tokenless":
		delete(header, name)
	case "garbled":
		body = body[:len(body)-3]
	case "cut-head", "cut-body":
		c, err := net.Dial("tcp", strings.TrimPrefix(endpoint, "http://"))
		if err != nil {
			return err
		}
		fmt.Fprintf(c, "POST %s HTTP/1.1\r\nHost: localhost\r\n%s: %s\r\n", path, name, token)
		if how == "cut-body" {
			fmt.Fprintf(c, "Content-Type: application/x-protobuf\r\nContent-Length: %d\r\n\r\n%s", 2*len(body), body)
		}
		return c.Close()
	}
	request, err := http.NewRequest(http.MethodPost, endpoint+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = header
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err
}
