// Finding a run's traces by rule, tool, case, tag or content. It offers a `Query` what the table of cases does.
import { segmentsOf } from "./bundle.js";
import { fieldsOf, membersOf, readable, textOf, toolOf } from "./c1.js";
import { spaced } from "./dom.js";
import { eachTrace, tracesOf } from "./events.js";
import { Query } from "./query.js";
import { Rulings } from "./rulings.js";

// More text than this is not held in memory, but read again for each search.
const MOST_HELD = 100_000_000;
// The events of a larger run are read only when a search needs them.
const READ_AHEAD = 4 << 20;
const OWN_TAGS = ["rule", "tool", "status", "case"];

const searchable = (events) => readable(events.map(({ type, node, payload }) => `${type} ${node === "null" ? "" : node} ${payload}`).join("\n")).replaceAll('\\"', '"').toLowerCase();
const catalogues = new Map();

/** Returns a promise of a run's catalogue. */
export function catalogueOf(run) {
  if (!catalogues.has(run)) catalogues.set(run, tracesOf(run).then((traces) => new Catalogue(run, traces)));
  return catalogues.get(run);
}

class Catalogue {
  tagNames = [...OWN_TAGS];
  #texts = new Map();
  #reading = null;

  constructor(run, traces) {
    Object.assign(this, { run, traces, ids: traces.map(({ id }) => id), rulings: new Rulings(run) });
    this.isSmall = segmentsOf(run, "events-").reduce((sum, { size }) => sum + size, 0) <= READ_AHEAD;
    const ranks = traces.map((trace) => this.rulings.rankOf(trace));
    this.order = [...traces.keys()].sort((a, b) => ranks[a] - ranks[b]);
  }

  /** Reads the events once, for each trace's tools, case, tags and text. */
  read() {
    return (this.#reading ??= this.#readEvents());
  }

  async #readEvents() {
    let held = 0;
    for await (const [trace, lines] of eachTrace(this.run, this.traces)) {
      const events = lines.map(membersOf);
      for (const { type, payload } of events) {
        if (type === '"tool_called"') (trace.tools ??= new Set()).add(toolOf(payload));
        else if (type === '"run_started"' && !trace.tags) this.#label(trace, fieldsOf(payload));
      }
      const text = this.#texts && searchable(events);
      if (text && (held += text.length) > MOST_HELD) this.#texts = null;
      this.#texts?.set(trace.id, `${this.#texts.get(trace.id) ?? ""}\n${text}`);
    }
  }

  #label(trace, start) {
    const name = ["case", "case_id", "test_case"].map((key) => start.get(key)).find((text) => text && text !== "null");
    trace.case = name && textOf(name);
    trace.tags = new Map([...fieldsOf(start.get("tags") ?? "")].map(([tag, text]) => [tag, textOf(text)]));
    for (const tag of trace.tags.keys()) if (this.tagNames.length < 50 && !this.tagNames.includes(tag)) this.tagNames.push(tag);
  }

  /** Returns the case that a trace names, or else its id less the number of an attempt. */
  caseOf(trace) {
    return trace.case || trace.id.replace(/#\d+$/, "");
  }

  valuesOf(trace, name) {
    if (name === "rule") return this.rulings.findingsOn(trace).map(({ ruling }) => ruling.name);
    if (name === "status") return [spaced(trace.status), this.rulings.statusOf(trace)[1]];
    if (name === "tool") return [...(trace.tools ?? [])];
    return [name === "case" ? this.caseOf(trace) : (trace.tags?.get(name) ?? "")];
  }

  someTag(at, name, test) {
    const values = this.valuesOf(this.traces[at], name);
    return values.length ? values.some((value) => test(value)) : test("");
  }

  /** Returns [value, count] for each value of a tag, the commonest first. */
  tally(name) {
    const counts = new Map();
    for (const trace of this.traces) for (const value of new Set(this.valuesOf(trace, name))) counts.set(value, (counts.get(value) ?? 0) + 1);
    return [...counts].sort((a, b) => b[1] - a[1]);
  }

  /** Returns the traces that match, those that need a look first, and the search's words. */
  async search(text, stale) {
    if (text.replace(/(rule|status)=("(?:[^"\\]|\\.)*"|\S+)/g, "").trim()) await this.read();
    const query = new Query(text, this);
    const texts = query.words.length && !this.#texts ? await this.#scan(query.words, stale) : this.#texts;
    return { traces: query.filter(this.order, texts).map((at) => this.traces[at]), words: query.words };
  }

  /** Returns, by trace, just those of some words that it holds. */
  async #scan(words, stale) {
    const found = new Map();
    for await (const [trace, lines] of eachTrace(this.run, this.traces)) {
      if (stale()) break;
      const text = searchable(lines.map(membersOf));
      found.set(trace.id, [found.get(trace.id), ...words.filter((word) => text.includes(word))].join("\n"));
    }
    return found;
  }

  /** Returns the trace of the same case as one in another catalogue, of the same id if there are several. */
  async counterpart(trace, other) {
    await Promise.all([this.read(), other.read()]);
    const name = other.caseOf(trace);
    const ofCase = this.traces.filter((own) => this.caseOf(own) === name);
    return ofCase.find(({ id }) => id === trace.id) ?? ofCase[0];
  }
}
