import { remember } from "./address.js";
import { data, toneOf } from "./bundle.js";
import { byId, guarded, offer, onTyping, put, sayUnknown, someOf, spaced, squeezed, toned, Turns } from "./dom.js";
import { tracesOf } from "./events.js";
import { Grid } from "./grid.js";
import { Player } from "./player.js";

const STATUS_ORDER = ["failed", "cut_off", "paused", "blocked", "unmarked", "completed"];

/** The list of a run's traces, those that need a look first, and the player of the chosen one. */
export class TraceViewer {
  #loads = new Turns();

  constructor(section) {
    this.runs = byId("traces-run");
    this.search = byId("traces-search");
    this.player = new Player(section, () => this.#remember());
    this.grid = new Grid(byId("traces-table"), "Traces", {
      cells: (row) => this.#cells(this.shown[row]),
      choose: (row) => guarded(section, () => this.#choose(row)),
    });
    this.grid.setColumns([{ label: "Trace" }, { label: "Status", style: "n" }]);
    const runs = [...data.runs.entries()].filter(([, run]) => run.traces.count);
    offer(this.runs, runs.map(([place, run]) => [place, run.id]));
    this.usualRun = (runs.find(([place]) => place === data.findings[0]?.run) ?? runs[0])[0];
    this.runs.addEventListener("change", () => guarded(section, () => this.open(new URLSearchParams({ run: this.runs.value }))));
    onTyping(this.search, () => guarded(section, async () => {
      if (!this.traces) return;
      this.#filter();
      await this.#choose(Math.max(this.shown.indexOf(this.trace), 0));
    }));
  }

  /** Shows the run, trace and event that a link names, or else the most telling. */
  async open(link) {
    const stale = this.#loads.begin();
    const known = !link.has("run") || data.runs[link.get("run")]?.traces?.count;
    const place = Number((this.runs.value = (known && link.get("run")) || this.usualRun));
    if (this.run !== data.runs[place]) {
      put(byId("traces-count"), "Reading…");
      const traces = await tracesOf(data.runs[place], stale);
      if (stale()) return;
      this.run = data.runs[place];
      this.findings = new Map();
      for (const finding of data.findings.filter(({ run }) => run === place)) {
        this.findings.set(finding.trace, [...(this.findings.get(finding.trace) ?? []), finding]);
      }
      const rank = (trace) => (trace.reproduced === false ? -1 : STATUS_ORDER.indexOf(trace.status)) - (this.#fails(trace) ? 20 : 0) - (this.findings.has(trace.id) ? 10 : 0);
      for (const trace of traces) trace.rank = rank(trace);
      this.traces = traces.sort((a, b) => a.rank - b.rank);
    }
    this.search.value = link.get("q") ?? "";
    this.#filter();
    const row = link.has("trace") ? this.shown.findIndex((trace) => trace.id === link.get("trace")) : 0;
    await this.#choose(known ? row : -1, link);
    if (!known) sayUnknown(byId("viewer"), `the run “${link.get("run")}”, and this page has no traces of such a run`);
    else if (row < 0) sayUnknown(byId("viewer"), `the trace “${link.get("trace")}”, which is not among these traces`);
  }

  focus() {
    byId(this.trace ? "events-table" : "traces-table").focus({ preventScroll: true });
    if (this.trace && !byId("viewer").querySelector(".unknown")) byId("event-detail").scrollIntoView({ block: "nearest" });
  }

  #remember() {
    remember("traces", { run: this.runs.value, q: this.search.value, ...(this.trace && { trace: this.trace.id, ...this.player.state() }) });
  }

  #fails(trace) {
    return this.findings.get(trace.id)?.some(({ label }) => toneOf(label) === "bad");
  }

  /** A trace that completed, and that a failing decision cites, must not read as fine. */
  #status(trace) {
    if (this.#fails(trace)) return ["bad", "cited in a fail"];
    if (this.findings.get(trace.id)?.some(({ label }) => label === "waived")) return ["open", "breach waived"];
    if (trace.reproduced === false) return ["bad", "not reproduced"];
    return [toneOf(trace.status), spaced(trace.status)];
  }

  #cells(trace) {
    return [squeezed(trace.id), toned(...this.#status(trace))];
  }

  #filter() {
    if (!this.traces) return;
    const query = this.search.value.trim().toLowerCase();
    const matches = (trace) => `${trace.id} ${spaced(trace.status)} ${this.#status(trace)[1]}`.toLowerCase().includes(query);
    this.shown = query ? this.traces.filter(matches) : this.traces;
    this.grid.reset(this.shown.length);
    put(byId("traces-count"), someOf(this.shown.length, this.traces.length, "trace"));
  }

  async #choose(row, link = new URLSearchParams()) {
    const trace = (this.trace = this.shown[row]);
    this.grid.mark(trace ? row : -1);
    sayUnknown(byId("viewer"));
    byId("viewer").classList.toggle("no-trace", !trace);
    if (trace) await this.player.open(this.run, trace, this.findings.get(trace.id) ?? [], link);
    else this.#remember();
  }
}
