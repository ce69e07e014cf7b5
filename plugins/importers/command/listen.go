package command

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"mime"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	tokenHeader = "x-evpipe-token"
	maxRequest  = 64 << 20
	// drainTime is how long a connection may stay open after the program has ended.
	drainTime = 2 * time.Second

	jsonType, protoType, grpcType = "application/json", "application/x-protobuf", "application/grpc"
)

// signals has what each path takes, over HTTP and over gRPC.
var signals = map[string]string{
	"/v1/traces": "traces", "/opentelemetry.proto.collector.trace.v1.TraceService/Export": "traces",
	"/v1/logs": "logs", "/opentelemetry.proto.collector.logs.v1.LogsService/Export": "logs",
	"/v1/metrics": "metrics", "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export": "metrics",
}

// A refusal says why a request was not saved. It completes "a request that …", and quotes nothing of the request.
type refusal struct {
	status int
	why    string
}

func (r *refusal) Error() string { return r.why }

var (
	errNoToken   = &refusal{http.StatusUnauthorized, "lacked this run's token; have the exporter send the headers in OTEL_EXPORTER_OTLP_HEADERS"}
	errPath      = &refusal{http.StatusNotFound, "went to an unknown path; have the exporter add /v1/traces to OTEL_EXPORTER_OTLP_ENDPOINT"}
	errAtMetrics = &refusal{http.StatusBadRequest, "went to /v1/metrics; have the exporter send spans to /v1/traces, and logs to /v1/logs"}
	errEncoding  = &refusal{http.StatusUnsupportedMediaType, "was not protobuf or JSON, plain or in gzip; set OTEL_EXPORTER_OTLP_COMPRESSION to gzip, or leave it unset"}
	errTooLarge  = &refusal{http.StatusRequestEntityTooLarge, "passed the limit of 64 MiB; lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE"}
	errTooMuch   = &refusal{http.StatusRequestEntityTooLarge, "passed the limit of 2 GiB on all requests; split the work into scenarios"}
	errCutOff    = &refusal{http.StatusBadRequest, "was cut off or damaged; shut the tracer provider down before the program ends"}
	errMalformed = &refusal{http.StatusBadRequest, "was not OTLP; send it with an OpenTelemetry exporter"}
)

// A listener takes the OTLP requests of one execution on loopback, and saves them as files for the otlp importer.
type listener struct {
	server                 *http.Server
	address, token, folder string

	mu          sync.Mutex
	connections int
	handling    int
	// begun has the connections on which a request has started, and has not reached the handler.
	begun        map[net.Conn]bool
	spans, saved int
	lost         error // the first
	closed       bool
}

type connectionKey struct{}

func listen(folder string) (*listener, error) {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("cannot listen for OTLP on loopback: %w", err)
	}
	l := &listener{address: socket.Addr().String(), token: rand.Text(), folder: folder, begun: map[net.Conn]bool{}}
	l.server = &http.Server{
		Handler: l, ConnState: l.track, Protocols: new(http.Protocols), ErrorLog: log.New(io.Discard, "", 0),
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			return context.WithValue(ctx, connectionKey{}, c)
		},
	}
	l.server.Protocols.SetHTTP1(true)
	l.server.Protocols.SetUnencryptedHTTP2(true)
	go func() { _ = l.server.Serve(socket) }() // finish sees if it has stopped
	return l, nil
}

// tell adds the variables that point an SDK here. Those that the block sets itself, and that can do no harm, stay.
func (l *listener) tell(variables map[string]string, s *settings) {
	variables["OTEL_EXPORTER_OTLP_ENDPOINT"] = "http://" + l.address
	variables["OTEL_EXPORTER_OTLP_HEADERS"] = tokenHeader + "=" + l.token
	variables["OTEL_EXPORTER_OTLP_INSECURE"] = "true"
	// An SDK drops spans in silence once its queue is full, by default at 2,048.
	for name, value := range map[string]string{
		"OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf", "OTEL_BSP_MAX_QUEUE_SIZE": "262144", "OTEL_BLRP_MAX_QUEUE_SIZE": "262144",
	} {
		variables[name] = cmp.Or(s.PassEnv[name], s.Env[name], value)
	}
}

func (l *listener) track(c net.Conn, state http.ConnState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch state {
	case http.StateNew:
		l.connections++
	case http.StateActive:
		l.begun[c] = true
	case http.StateIdle:
		delete(l.begun, c)
	case http.StateClosed, http.StateHijacked:
		l.connections--
	}
}

func (l *listener) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	l.mu.Lock()
	delete(l.begun, r.Context().Value(connectionKey{}).(net.Conn))
	l.handling++
	l.mu.Unlock()

	kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // take refuses what has none
	isGRPC := strings.HasPrefix(kind, grpcType)
	var err error
	switch {
	case r.Method != http.MethodPost:
		_, _ = io.Copy(io.Discard, io.LimitReader(r.Body, maxRequest))
	case signals[r.URL.Path] != "metrics":
		err = l.take(r, kind, isGRPC)
	default: // no rule reads metrics, so a damaged request is no loss
		if body, _ := readBody(r, isGRPC); holdsSpans(body, kind) {
			err = errAtMetrics
		}
	}

	l.mu.Lock()
	l.lost = cmp.Or(l.lost, err)
	l.handling--
	l.mu.Unlock()
	respond(w, r, kind, isGRPC, err)
}

// respond writes an empty response, which means that all was accepted, or a status that no exporter retries on.
func respond(w http.ResponseWriter, r *http.Request, kind string, isGRPC bool, err error) {
	const invalidArgument = "3"
	w.Header().Set("Content-Type", cmp.Or(kind, protoType))
	switch refused, _ := errors.AsType[*refusal](err); {
	case isGRPC && err != nil:
		w.Header().Set("Grpc-Status", invalidArgument)
	case isGRPC:
		w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
		_, _ = w.Write(make([]byte, 5)) // the request is saved, whether or not the program hears of it
	case refused != nil:
		http.Error(w, "the request "+refused.why, refused.status)
	case err != nil:
		w.WriteHeader(http.StatusInternalServerError)
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case kind == jsonType:
		_, _ = io.WriteString(w, "{}")
	}
}

func (l *listener) take(r *http.Request, kind string, isGRPC bool) error {
	switch {
	case subtle.ConstantTimeCompare([]byte(r.Header.Get(tokenHeader)), []byte(l.token)) != 1:
		return errNoToken
	case signals[r.URL.Path] == "":
		return errPath
	case !isGRPC && kind != jsonType && kind != protoType && kind != "application/protobuf":
		return errEncoding
	}
	body, err := readBody(r, isGRPC)
	if err != nil {
		return err
	}
	name, frame := "spans.otlp", frameProto
	if kind == jsonType {
		name, frame = "spans.otlp.jsonl", frameJSON
	}
	framed, items, err := frame(body)
	if err != nil || items == 0 {
		return err
	}
	if signals[r.URL.Path] != "traces" {
		items = 0
	}
	return l.save(name, framed, items)
}

// holdsSpans tells a request of spans or logs from one of metrics.
func holdsSpans(body []byte, kind string) bool {
	if kind == jsonType {
		var request struct{ ResourceSpans, ResourceLogs []struct{} }
		return json.Unmarshal(body, &request) == nil && len(request.ResourceSpans)+len(request.ResourceLogs) > 0
	}
	// A span's start and a record's times are fixed64 fields, of which a metric has none.
	return slices.ContainsFunc([]protowire.Number{7, 1, 11}, func(time protowire.Number) bool {
		count, _ := countFields(body, protowire.Fixed64Type, 1, 2, 2, time)
		return count > 0
	})
}

func readBody(r *http.Request, isGRPC bool) ([]byte, error) {
	body, err := readAtMost(r.Body)
	encoding := r.Header.Get("Content-Encoding")
	if err == nil && isGRPC { // one message, after a flag for compression and its size
		if len(body) < 5 || int(binary.BigEndian.Uint32(body[1:])) != len(body)-5 {
			return nil, errCutOff
		}
		if encoding = ""; body[0] != 0 {
			encoding = r.Header.Get("Grpc-Encoding")
		}
		body = body[5:]
	}
	switch {
	case err != nil || encoding == "" || encoding == "identity":
		return body, err
	case !strings.EqualFold(encoding, "gzip"):
		return nil, errEncoding
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(body))
	if err != nil {
		return nil, errCutOff
	}
	return readAtMost(unpacked)
}

func readAtMost(r io.Reader) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(r, maxRequest+1))
	if err != nil {
		return nil, errCutOff
	} else if len(body) > maxRequest {
		return nil, errTooLarge
	}
	return body, nil
}

// frameProto puts a request after its size, as the Collector's file exporter does, and counts its spans or records.
func frameProto(body []byte) (framed []byte, items int, err error) {
	items, err = countFields(body, protowire.BytesType, 1, 2, 2)
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...), items, err
}

// countFields counts the fields of one type at a path of field numbers.
func countFields(message []byte, last protowire.Type, path ...protowire.Number) (count int, err error) {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return 0, errMalformed
		}
		if number == path[0] && len(path) == 1 && kind == last {
			count++
		} else if number == path[0] && len(path) > 1 && kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(message)
			inner, _ := protowire.ConsumeBytes(message[tag:])
			n, err := countFields(inner, last, path[1:]...)
			if err != nil {
				return 0, err
			}
			count += n
		} else if number == 1000 { // where the first releases of OTLP had their spans
			return 0, errMalformed
		}
		message = message[size:]
	}
	return count, nil
}

// frameJSON puts a request on one line, and counts its spans or records.
func frameJSON(body []byte) (framed []byte, items int, err error) {
	type scope struct{ Spans, LogRecords []struct{} }
	type resource struct{ ScopeSpans, ScopeLogs []scope }
	var request struct{ ResourceSpans, ResourceLogs []resource }
	var line bytes.Buffer
	if json.Compact(&line, body) != nil || json.Unmarshal(body, &request) != nil {
		return nil, 0, errMalformed
	}
	for _, r := range append(request.ResourceSpans, request.ResourceLogs...) {
		for _, s := range append(r.ScopeSpans, r.ScopeLogs...) {
			items += len(s.Spans) + len(s.LogRecords)
		}
	}
	// Spans under other keys than the specification's must not be taken for an empty request.
	if items == 0 && bytes.Contains(bytes.ToLower(bytes.ReplaceAll(body, []byte("_"), nil)), []byte(`"traceid"`)) {
		return nil, 0, errMalformed
	}
	return append(line.Bytes(), '\n'), items, nil
}

func (l *listener) save(name string, framed []byte, spans int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return errCutOff
	}
	if len(framed) > maxStdout-1-l.saved {
		return errTooMuch
	}
	l.saved, l.spans = l.saved+len(framed), l.spans+spans
	file, err := os.OpenFile(filepath.Join(l.folder, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		_, err = file.Write(framed)
		err = cmp.Or(err, file.Close())
	}
	if err != nil {
		return errors.New("could not be saved; make room in the temporary folder")
	}
	return nil
}

// finish stops listening once the program has ended. It returns what completes "the program …" if spans may be lacking.
func (l *listener) finish() (problem string) {
	defer l.server.Close()
	// Connections are accepted in order, so an answer to this one shows that all of the program's are known.
	probe, err := net.DialTimeout("tcp", l.address, drainTime)
	if err == nil {
		_ = probe.SetDeadline(time.Now().Add(10 * drainTime))
		_, _ = io.WriteString(probe, "GET / HTTP/1.0\r\n\r\n") // reading reports any fault
		_, err = io.Copy(io.Discard, probe)
		probe.Close()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for start := time.Now(); l.connections+l.handling > 0 && time.Since(start) < drainTime; l.mu.Lock() {
		l.mu.Unlock()
		time.Sleep(time.Millisecond)
	}
	if l.closed = true; l.lost == nil && l.handling+len(l.begun) > 0 {
		l.lost = errCutOff
	}
	switch {
	case l.lost != nil:
		return "lost spans in a request that " + l.lost.Error()
	case err != nil:
		return "may have lost spans, as evpipe's port on loopback did not answer"
	case l.spans == 0:
		return "sent no spans (it must export them to OTEL_EXPORTER_OTLP_ENDPOINT, and shut its tracer provider down before it ends)"
	}
	return ""
}
