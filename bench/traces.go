package main

import (
	"bufio"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// A traceShape is events of one kind, and the way that they are saved.
type traceShape struct {
	name, about string
	traces      func(b *bench) recording
	// write, if set, replaces one file in order. It returns the importer's path.
	write    func(b *bench, traces recording) (path string, size int64)
	settings string
	// contracts, if set, replace the usual eight.
	contracts string
	// browsed times show and diff too, which hold something of each trace or event.
	browsed bool
}

const noDelete = `checker "contract" "no_delete" {
  input = importer.trace.agent
  never = event.type == "tool_called" && event.payload.tool == "delete"
}`

func init() {
	for _, shape := range []traceShape{
		{name: "prose", about: "150,000 events, with 1 to 8 kB of prose on each model and tool event", traces: wordyConversations},
		{name: "long-text", about: "answers of 1 to 100 kB, with quotes and line breaks", traces: answering(500, longText)},
		{name: "scripts", about: "answers in Cyrillic, Chinese, Arabic and emoji", traces: answering(5000, otherScripts)},
		{name: "deep", about: "payloads nested 40 deep", traces: answering(5000, deepValue)},
		{name: "floats", about: "payloads with an embedding of 256 floats", traces: answering(1500, embedding)},
		{name: "wide", about: "payloads of 200 unsorted keys", traces: answering(2000, wideValue)},
		{name: "redacted", about: "400,000 events, with two fields left out", traces: conversations, settings: `redact = ["input", "args.card?"]`},
		{name: "interleaved", about: "400,000 events of traces that are open a thousand at a time", traces: conversations, write: writeInterleaved},
		{name: "files", about: "10,000 files of 40 events", traces: conversations, write: writeFiles},
		{name: "huge", about: "one trace of 1M events", traces: oneHugeTrace, contracts: noDelete, browsed: true},
		{name: "tiny", about: "1M traces of one event", traces: tinyTraces, contracts: noDelete, browsed: true},
	} {
		register("trace-"+shape.name, shape.about+", against Evarness verifying the same", shape.measure)
	}
}

func (s traceShape) measure(b *bench) {
	var peer timing
	if b.withPeers {
		writeProofOf(b, "proof.json", s.traces(b))
		peer = b.peer("evarness verify (replays nothing)", evarness, "evarness", "verify", "proof.json")
		check(os.Remove(filepath.Join(b.dir, "proof.json")))
	}
	path, size := "traces.jsonl", int64(0)
	if s.write != nil {
		path, size = s.write(b, s.traces(b))
	} else {
		size = writeRecording(b, path, s.traces(b))
	}
	if s.contracts != "" {
		b.text("pipeline.hcl", tracePipeline(path, s.settings, 0)+"\n"+s.contracts)
	} else {
		b.text("pipeline.hcl", tracePipeline(path, s.settings, 8))
	}
	run, verify := b.evpipe("run", "run", "--out", "shape.evp"), b.evpipe("verify", "verify", "shape.evp")
	rate("run", size, run)
	faster("run against evarness verify", run, peer)
	faster("verify against evarness verify", verify, peer)
	if s.browsed {
		b.evpipe("show", "show", "shape.evp")
		b.evpipe("diff", "diff", "shape.evp", "shape.evp")
	}
}

func conversations(b *bench) recording { return record(b.size(10_000), supportTrace) }

// answering gives each of the ten answers in a conversation one more field, which contracts must pass over.
func answering(traces int, value func(*rand.Rand) string) func(*bench) recording {
	return func(b *bench) recording {
		return record(b.size(traces), func(number int) []event {
			random, events := rand.New(rand.NewPCG(uint64(number), 3)), supportTrace(number)
			for i, e := range events {
				if e.kind == "llm_response" {
					events[i].payload = `{"output":` + value(random) + "," + e.payload[1:]
				}
			}
			return events
		})
	}
}

func wordyConversations(b *bench) recording {
	return record(b.size(3750), func(number int) []event {
		random, events := rand.New(rand.NewPCG(uint64(number), 4)), supportTrace(number)
		for i, e := range events {
			if e.node != "agent" {
				events[i].payload = `{"text":` + prose(random, manyWords(), 1000+random.IntN(7000)) + "," + e.payload[1:]
			}
		}
		return events
	})
}

// manyWords has made-up words, each as often as Zipf's law says. Text of them compresses about as English does.
var manyWords = sync.OnceValue(func() (words []string) {
	random := rand.New(rand.NewPCG(5, 5))
	for rank := range 6000 {
		word := ""
		for len(word) < 4+random.IntN(5) {
			word += string("tnshrdlcmwfgpb"[random.IntN(1+random.IntN(14))]) + string("eaoiu"[random.IntN(5)])
		}
		if rank < len(englishWords) {
			word = englishWords[rank]
		}
		words = append(words, slices.Repeat([]string{word}, 1+3000/(rank+1))...)
	}
	return words
})

// prose returns a JSON string of at least a size. Early words are the most common, as in real text.
func prose(random *rand.Rand, words []string, size int) string {
	text := []byte{'"'}
	for len(text) < size {
		text = append(append(text, words[random.IntN(1+random.IntN(len(words)))]...), ' ')
	}
	return string(append(text, '"'))
}

var (
	englishWords = strings.Fields(`the of and to a in is that your order for it.\n with was on we refund have be parcel, not by this
		from at will \"delivered\" customer can address, if warehouse been days.\n\n tracking number payment support should within
		because replacement courier damaged invoice C:\\orders policy,\t exchange receipt Tuesday afternoon confirmed unfortunately`)
	otherWords = strings.Fields(`и в 的 не 了 заказ في 订单 من ваш 我们 возврат الطلب 退款 будет 已经 доставлен, شكرا 包裹 🙂 посылка 客户。
		اليوم деньги 仓库 📦 адрес 明天 الشحن курьер 地址， завтра 确认 ✅ склад المبلغ 发票 спасибо.\n 快递员 подтверждён`)
)

func longText(random *rand.Rand) string { return prose(random, englishWords, 800<<random.IntN(8)) }

func otherScripts(random *rand.Rand) string { return prose(random, otherWords, 200+random.IntN(2000)) }

func deepValue(random *rand.Rand) string {
	text := "null"
	for range 20 {
		text = fmt.Sprintf(`{"step":%d,"name":"plan","children":[%s]}`, random.IntN(100), text)
	}
	return text
}

func embedding(random *rand.Rand) string {
	numbers := make([]string, 256)
	for i := range numbers {
		numbers[i] = fmt.Sprint(float64(float32(random.NormFloat64() / 16))) // as Python prints a model's
	}
	return "[" + strings.Join(numbers, ",") + "]"
}

func wideValue(random *rand.Rand) string {
	members := make([]string, 200)
	for i := range members {
		members[i] = fmt.Sprintf(`"feature_%d":%d`, i*73%200, random.IntN(1000))
	}
	return "{" + strings.Join(members, ",") + "}"
}

// turns yields the events of 25,000 conversations, none of which starts or ends a trace.
func turns(b *bench) iter.Seq[event] {
	return func(yield func(event) bool) {
		for number := range b.size(25_000) {
			for _, e := range supportTrace(number) {
				if e.kind == "run_started" || e.kind == "run_finished" {
					e.kind = "turn"
				}
				if !yield(e) {
					return
				}
			}
		}
	}
}

func oneHugeTrace(b *bench) recording {
	return func(yield func(string, iter.Seq[event]) bool) { yield(traceID(0), turns(b)) }
}

func tinyTraces(b *bench) recording {
	return func(yield func(string, iter.Seq[event]) bool) {
		number := 0
		for e := range turns(b) {
			if number++; !yield(traceID(number), slices.Values([]event{e})) {
				return
			}
		}
	}
}

func writeFiles(b *bench, traces recording) (path string, size int64) {
	for id, events := range traces {
		size += b.write("traces/"+id+".jsonl", func(w *bufio.Writer) {
			for seq, e := range slices.Collect(events) {
				e.write(w, "", seq)
			}
		})
	}
	return "traces/*.jsonl", size
}

// writeInterleaved writes traces of one length a thousand at a time, as a busy server would.
func writeInterleaved(b *bench, traces recording) (path string, size int64) {
	return "traces.jsonl", b.write("traces.jsonl", func(w *bufio.Writer) {
		var ids []string
		var open [][]event
		flush := func() {
			for seq := 0; len(open) > 0 && seq < len(open[0]); seq++ {
				for i, events := range open {
					events[seq].write(w, ids[i], seq)
				}
			}
			ids, open = nil, nil
		}
		for id, events := range traces {
			if ids, open = append(ids, id), append(open, slices.Collect(events)); len(open) == 1000 {
				flush()
			}
		}
		flush()
	})
}
