// A run's traces, and one trace's events. Only types, nodes and numbers stay in memory; text is read again on demand.
import { eachSegment, linesOf, segmentsOf } from "./bundle.js";
import { fieldsOf, gist, membersOf, nameOf, readable } from "./c1.js";

const MOST_PREVIEWS = 2000;
const SCREENFUL = 16;
const SCROLL_PAUSE = 80;

/** Returns a run's traces, each with its part and the line of that part where its events start. */
export async function tracesOf(run) {
  const traces = [];
  let part = 0;
  for await (const [, lines] of eachSegment(segmentsOf(run, "traces-"))) {
    let first = 0;
    for (const line of lines) {
      const trace = Object.assign(JSON.parse(line), { part, first });
      first += trace.events;
      traces.push(trace);
    }
    part++;
  }
  return traces;
}

const segmentsOfPart = (run, part) => segmentsOf(run, `events-${String(part).padStart(6, "0")}-`);

/** Yields each of a run's traces with the lines of its events. A trace that spans segments comes once for each. */
export async function* eachTrace(run, traces) {
  for (let next = 0; next < traces.length; ) {
    const { part } = traces[next];
    let skipped = 0;
    for await (const [, lines] of eachSegment(segmentsOfPart(run, part))) {
      for (let trace; (trace = traces[next])?.part === part; next++) {
        const end = trace.first + trace.events - skipped;
        yield [trace, lines.slice(Math.max(trace.first - skipped, 0), end)];
        if (end > lines.length) break;
      }
      skipped += lines.length;
    }
    while (traces[next]?.part === part) next++;
  }
}

/** Numbers the distinct values of one member of the events. */
class Names {
  #numbers = new Map();
  list = [];
  counts = [];

  add(text) {
    let number = this.#numbers.get(text);
    if (number === undefined) {
      number = this.list.push(nameOf(text)) - 1;
      this.counts.push(0);
      this.#numbers.set(structuredClone(text), number); // a slice would keep its whole segment alive
    }
    this.counts[number]++;
    return number;
  }
}

export class Events {
  typeNames = new Names();
  nodeNames = new Names();
  // Each is {segment, from, to, shift}: events from..to are the segment's lines from+shift..to+shift.
  #stretches = [];
  #previews = new Map();
  #wanted = [];
  #reading = false;

  constructor(run, trace) {
    Object.assign(this, { run, trace, length: trace.events, types: new Uint32Array(trace.events), nodes: new Uint32Array(trace.events) });
    this.numbers = new Float64Array(trace.events);
  }

  /** Reads the events, telling `progress` how many so far, and gives up once `stale()`. */
  async load(stale, progress) {
    let [at, shift] = [0, this.trace.first];
    for await (const [segment, lines] of eachSegment(segmentsOfPart(this.run, this.trace.part))) {
      if (stale() || at === this.length) return;
      const from = at;
      for (; at < this.length && at + shift < lines.length; at++) {
        const { type, node, seq } = membersOf(lines[at + shift]);
        this.types[at] = this.typeNames.add(type);
        this.nodes[at] = this.nodeNames.add(node);
        this.numbers[at] = /^-?\d+$/.test(seq) ? Number(seq) : at;
      }
      if (at > from) this.#stretches.push({ segment, from, to: at, shift });
      shift -= lines.length;
      progress?.(at);
    }
  }

  type(at) {
    return this.typeNames.list[this.types[at]];
  }

  node(at) {
    return this.nodeNames.list[this.nodes[at]];
  }

  /** Returns what findings call an event: its seq, or else its position. */
  number(at) {
    return this.numbers[at];
  }

  async fields(at) {
    return fieldsOf(membersOf(await this.line(at)).payload);
  }

  async line(at) {
    const { segment, shift } = this.#stretches.find(({ to }) => at < to);
    return (await linesOf(segment))[at + shift];
  }

  /** Returns the start of an event's payload if that is at hand. If not, it returns "", and calls back once it is. */
  preview(at, fetched) {
    if (!this.#previews.has(at)) {
      if (this.#previews.size > MOST_PREVIEWS) this.#previews.clear();
      this.#previews.set(at, "");
      this.#wanted.push(at);
      if (this.#wanted.length > SCREENFUL) this.#previews.delete(this.#wanted.shift());
      if (!this.#reading) this.#readPreviews(fetched);
    }
    return this.#previews.get(at);
  }

  // A trace of several segments waits for scrolling to pause, so that rows which fly past are never read.
  async #readPreviews(fetched) {
    this.#reading = true;
    for (let latest; this.#stretches.length > 1 && latest !== this.#wanted.at(-1); ) {
      latest = this.#wanted.at(-1);
      await new Promise((resume) => setTimeout(resume, SCROLL_PAUSE));
    }
    do {
      const at = this.#wanted.pop();
      this.#previews.set(at, structuredClone(gist(membersOf(await this.line(at)).payload)));
    } while (this.#wanted.length);
    this.#reading = false;
    fetched();
  }

  /** Returns the positions of the events that have a type's number, unless that is null, and hold some text. */
  async find(type, text, stale) {
    const found = [];
    const query = text.toLowerCase();
    const escaped = JSON.stringify(query).slice(1, -1);
    const holds = (line) => line.includes(query) || (escaped !== query && line.includes(escaped));
    for (const { segment, from, to, shift } of this.#stretches) {
      const lines = query && (await linesOf(segment));
      if (stale()) break;
      for (let at = from; at < to; at++) {
        if ((type === null || this.types[at] === type) && (!query || holds(readable(lines[at + shift]).toLowerCase()))) found.push(at);
      }
    }
    return found;
  }
}

const ALARMS = new Set(["policy_violation", "run_failed", "engine_error", "tool_error", "llm_error", "approval_rejected", "budget_breached"]);

/** Returns the tone of a type of event that should catch the eye, or "". */
export function toneOfEvent(type) {
  if (type === "run_paused") return "open";
  return ALARMS.has(type) ? "bad" : "";
}
