//go:build !race

package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"strings"

	"github.com/klauspost/compress/gzip"
	"google.golang.org/protobuf/encoding/protowire"
)

const mib = 1 << 20

// lines joins a text for each number up to n. The format has that as %[1]d, and the next as %[3]d.
func lines(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format+"%.0[2]s", i, "", i+1)
	}
	return text.String()
}

// endless returns a gzip file of head and then 8 GiB of unit.
func endless(head, unit string) string {
	compress := func(text string) string {
		var compressed bytes.Buffer
		w := gzip.NewWriter(&compressed)
		_, _ = w.Write([]byte(text)) // a buffer cannot fail
		_ = w.Close()
		return compressed.String()
	}
	return compress(head) + strings.Repeat(compress(strings.Repeat(unit, 4*mib/len(unit))), 2048)
}

// rawZip returns a zip of empty entries that declare some size.
func rawZip(entries int, size uint64) string {
	var file bytes.Buffer
	w := zip.NewWriter(&file)
	for i := range entries {
		// A buffer cannot fail.
		_, _ = w.CreateRaw(&zip.FileHeader{Name: fmt.Sprint(i), Method: zip.Deflate, UncompressedSize64: size})
	}
	_ = w.Close()
	return file.String()
}

// longDirectory returns a zip whose directory lists one entry over a million times.
func longDirectory() string {
	one := rawZip(1, 0)
	start, end := strings.Index(one, "PK\x01\x02"), strings.Index(one, "PK\x05\x06")
	return one[:start] + strings.Repeat(one[start:end], 1_100_000) + one[end:end+12] + "\xff\xff\xff\x02" + one[end+16:]
}

// evalLog returns an Inspect log with one sample.
func evalLog(sample string) string {
	var file bytes.Buffer
	w := zip.NewWriter(&file)
	for name, text := range map[string]string{"header.json": `{"version":2,"status":"success","eval":{"task":"t","model":"m"}}`, "samples/1.json": sample} {
		member, _ := w.CreateHeader(&zip.FileHeader{Name: name}) // a buffer cannot fail
		_, _ = member.Write([]byte(text))
	}
	_ = w.Close()
	return file.String()
}

// nested wraps a protobuf message in fields of these numbers, innermost first.
func nested(message string, fields ...protowire.Number) string {
	for _, field := range fields {
		message = string(protowire.AppendString(protowire.AppendTag(nil, field, protowire.BytesType), message))
	}
	return message
}

func excessiveInputs() []excess {
	run := map[string]int{"run": 2}
	// added is the sound pipeline with more blocks, which may read the file "input".
	added := func(name, blocks string, input func() string, want string) excess {
		return excess{name, func(p project) {
			if p.write("pipeline.hcl", gatePipeline+blocks+"\n"); input != nil {
				p.write("input", input())
			}
		}, run, want}
	}
	imported := func(name, importer string, input func() string, want string) excess {
		kind, more, _ := strings.Cut(importer, " ")
		return added(name, fmt.Sprintf("importer %q \"a\" {\npath = \"input\"\n%s\n}", kind, more), input, want)
	}
	// sparse is an input of head and then 8 GiB of zero bytes, which take no room on disk.
	sparse := func(c excess) excess {
		write := c.make
		c.make = func(p project) {
			if write(p); os.Truncate(p.path("input"), 8192*mib) != nil {
				p.t.Fatal("cannot make a sparse file")
			}
		}
		return c
	}
	text := func(head, unit string, times int, tail string) func() string {
		return func() string { return head + strings.Repeat(unit, times) + tail }
	}
	fixed := func(content string) func() string { return func() string { return content } }
	compressed := func(head, unit string) func() string { return func() string { return endless(head, unit) } }
	eval := func(sample func() string) func() string { return func() string { return evalLog(sample()) } }
	const (
		yaml      = "checker \"invariants\" \"a\" {\ninput = importer.trace.agent\nfiles = [\"input\"]\n}"
		toml      = "checker \"spec\" \"a\" {\ninput = importer.trace.agent\nspec = \"input\"\n}"
		threshold = "checker \"threshold\" \"t%[1]d\" {\nfor_each = range(1000)\ninput = importer.scores.eval\nmetric = \"match\"\nat_least = 0.5\n}\n"
		tooLong   = "one record is larger than the limit of 1 GiB; leave its largest fields out"
		expands   = "it decompresses to more than 128 MiB and 500 times its size, which is the limit; if it is a real file, decompress it first"
	)
	return []excess{
		sparse(imported("an endless line", "trace", fixed(`{"type":"`), "input: line 1: "+tooLong)),
		sparse(imported("an endless JSON string", "ctrf", fixed(`{"results":{"tests":[{"name":"`), "input: line 1: "+tooLong)),
		sparse(imported("an endless cell", "scores", fixed("case,value\na,1\nb,\""), "input: line 3: "+tooLong)),
		imported("endless white space", "promptfoo", compressed("{", " "), expands),
		imported("endless lines that are no records", "witnessbox", text("", "no record\n", 100_001, ""), "more lines than the limit of 100000 cannot be read"),
		imported("a zstd window", "scores", fixed("\x28\xb5\x2f\xfd\x00\xa8\x09\x00\x00a"), "input: its zstd window is larger than the limit of 128 MiB"),
		imported("a million columns", "scores", text("case,value", ",a", 1_000_000, "\n"), "input: the table has more than the limit of 20000 columns"),
		imported("tiny JSON values", "ctrf", text(`{"results":{"tests":[{"extra":[`, "0,", 5_000_000, "0]}]}}"), "one record holds more than the limit of 1000000 values"),
		imported("deep JSON", "trace", text(`{"type":"a","payload":`, "[", mib, "\n"), "nested deeper than 256 levels"),

		imported(".eval expansion", "inspect", func() string { return rawZip(9, 64*mib) }, "input: it decompresses to more than 512 MiB and 500 times its size"),
		imported(".eval members", "inspect", longDirectory, "input: it has more entries than the limit of 1000000"),
		imported(".eval nesting", "inspect", eval(text(`{"id":1,"events":`, `[{"events":`, 100_000, "")), "samples/: line 1: events are nested deeper than the limit of 64"),
		imported(".eval events", "inspect", eval(text(`{"id":1,"events":[`, `{"event":"tool"},`, 2_000_000, "{}]}")), "more than the limit of 500000 events"),
		imported(".eval attachments", `inspect keep = ["input"]`,
			eval(text(`{"id":1,"attachments":{"a":"`+strings.Repeat("x", mib)+`"},"input":[`, `"attachment://a",`, 10_000, `""]}`)),
			"a sample's attachments expand to more than the limit of 128 MiB; keep fewer fields"),

		imported("XML entities", "junit", fixed(`<!DOCTYPE a [<!ENTITY a "&a;&a;">]><testsuite name="&a;"/>`), "input: line 1: the XML declares entities"),
		imported("XML depth", "junit", compressed("<testsuite>", "<a>"), "input: line 1: elements are nested deeper than the limit of 256"),
		imported("an XML attribute", "junit", compressed(`<testsuite name="`, "a"), "input: line 1: a tag is larger than the limit of 32 MiB"),
		imported("XML text", "junit", compressed(`<testsuite><testcase name="a"><failure>`, "a"), expands),
		imported("a protobuf length", "otlp", fixed("\n\xff\xff\xff\xff\x7f\x12\xff\xff\xff\xff\x3f\x12\xff\xff\xff\xff\x1f"), "input: byte 18: a record is larger than the limit of 128 MiB"),
		imported("protobuf events", "otlp", func() string { return nested("\x30\x01"+strings.Repeat(nested("", 11), 10_000_000), 2, 2, 1) }, "more than the limit of 1000000 values"),

		added("YAML aliases", yaml, fixed("a0: &a0 [1]\n"+lines(40, "a%[3]d: &a%[3]d [*a%[1]d, *a%[1]d]\n")), "input: line 4: with its aliases expanded, the file passes the limit"),
		added("YAML depth", yaml, text("a: ", "[", 5000, strings.Repeat("]", 5000)), "input: line 1: nested deeper than 100 levels"),
		added("YAML values", yaml, text("a: {", "a,", 4_000_000, "}"), "more than the limit of 500000 values"),
		added("TOML depth", toml, text("\na = ", "[", 100_000, ""), "input: line 2: nested deeper than the limit of 16 levels"),
		added("a TOML key", toml, text("", "a.", 100_000, "a = 1"), "input: line 1: nested deeper than the limit of 16 levels"),
		sparse(added("a data file", toml, fixed(""), "input is larger than the limit of 64 MiB")),

		added("pipeline depth", "locals { a = "+strings.Repeat("[", 200_000)+" }", nil, "nests more than 100 brackets"),
		added("a pipeline's number", `locals { a = "${1e99999999} " }`, nil, "a number is outside the range"),
		added("locals that double", "locals {\na0 = \"long enough\"\n"+lines(50, "a%[3]d = \"${local.a%[1]d}${local.a%[1]d}\"\n")+"}", nil, "builds too large a value"),
		added("a pipeline's product", "locals { a = setproduct(range(1000), range(1000), range(1000)) }", nil, "builds too large a value"),
		added("a pipeline's blocks", lines(1000, threshold), nil, "more than the limit of 20000, each instance counted"),
		// What verify would refuse, run does not write.
		added("a pipeline's links", lines(1, threshold)+lines(60, "waiver \"w%[1]d\" {\nof = [checker.threshold.t0]\nreason = local.reason\nexpires = \"2999-01-01\"\n}\n")+
			`locals { reason = format("%20000s", "late") }`, nil, "pipeline.hcl: there are more links between decisions and the blocks that name them than the limit"),
		added("a checker's answer", "checker \"command\" \"a\" {\ninput = importer.scores.eval\nmetric = \"match\"\ncommand = [\"cat\", \"/dev/zero\"]\ncode = [\"input\"]\n}", fixed(""), "1 MiB"),

		{"an endless pipeline or key", func(project) {}, map[string]int{
			"run -f /dev/zero": 2, "fmt /dev/zero": 2, "run --sign /dev/zero": 2, "verify good.evp --key /dev/zero": 2,
		}, "/dev/zero is larger than the limit of 1 MiB"},
		{"a sign-off file", func(p project) {
			p.write("pipeline.hcl", gatePipeline+"approver \"a\" { key = \"k.pub\" }\napproval \"a\" {\npolicy = true\nby = [approver.a]\n}\n")
			p.write("signoffs/a.json", strings.Repeat(" ", 2*mib))
		}, run, "a.json is not a valid sign-off: it is not a file of at most 1 MiB; remove it"},
	}
}
