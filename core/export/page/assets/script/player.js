import { toneOf } from "./bundle.js";
import { membersOf, pretty } from "./c1.js";
import { badge, breakable, byId, clipped, counted, grouped, guarded, make, offer, onTyping, put, sayUnknown, someOf, spaced, toned, Turns } from "./dom.js";
import { Events, toneOfEvent } from "./events.js";
import { Flow } from "./flow.js";
import { Grid } from "./grid.js";
import { markHits } from "./hits.js";
import { Lanes } from "./lanes.js";

const PLAY_INTERVAL = 280;
const MOST_TYPES = 500;

const ruling = ({ name, label, anchor }) => make("p", { class: "ruling" }, make("a", { href: "#" + anchor }, breakable(name)), toned(toneOf(label), label));

/** Plays one trace: its picture, its playhead, and the panes of evidence and judgment. */
export class Player {
  #loads = new Turns();
  #searches = new Turns();
  #lookups = new Turns();
  #timer = 0;
  #position = 0;
  // The positions that the search and the filter leave, or null for all.
  #shown = null;

  /** `moved` hears of each change to `state()`. */
  constructor(section, moved) {
    Object.assign(this, { section, moved });
    this.picture = byId("trace-picture");
    this.playhead = byId("playhead");
    this.type = byId("events-type");
    this.search = byId("events-search");
    this.grid = new Grid(byId("events-table"), "Events", {
      cells: (row) => this.#cells(this.#at(row)),
      choose: (row) => this.seek(this.#at(row)),
      classOf: (row) => this.#classOf(this.#at(row)),
    });
    this.grid.setColumns([{ label: "#", style: "n soft" }, { label: "Type" }, { label: "Node", style: "soft" }, { label: "Payload", style: "soft wide" }]);
    this.playhead.addEventListener("input", () => this.seek(this.playhead.valueAsNumber));
    byId("trace-back").addEventListener("click", () => this.#step(-1));
    byId("trace-forward").addEventListener("click", () => this.#step(1));
    byId("trace-play").addEventListener("click", () => this.#toggle());
    byId("viewer").addEventListener("keydown", (event) => this.#pressed(event));
    byId("viewer").tabIndex = -1;
    const filter = () => guarded(section, () => this.#filter());
    this.type.addEventListener("change", filter);
    onTyping(this.search, filter);
    new ResizeObserver(() => this.width !== this.picture.clientWidth && requestAnimationFrame(() => this.#draw())).observe(this.picture);
  }

  /** Returns the player's part of the address. */
  state() {
    return { event: this.events?.length ? this.#position : null, type: this.type.value, find: this.search.value };
  }

  /** Shows a trace as a link says; by default at its first finding, or else its end. */
  async open(run, trace, findings, link) {
    const stale = this.#loads.begin();
    this.#searches.begin();
    this.#lookups.begin();
    this.#stop();
    const events = this.events?.trace === trace ? this.events : new Events(run, trace);
    if (events !== this.events) {
      this.events = null;
      this.grid.reset(0);
      this.#describe(run, trace, findings);
      await events.load(stale, (read) => put(byId("events-count"), `Reading… ${grouped(read)}`));
      if (stale()) return;
    }
    Object.assign(this, { events, findings });
    const types = events.typeNames.list.slice(0, MOST_TYPES).map((name, i) => [i, `${name} (${grouped(events.typeNames.counts[i])})`]);
    offer(this.type, [["", "All types"], ...types]);
    this.search.value = link.get("find") ?? "";
    this.type.value = types[link.get("type")] ? link.get("type") : "";
    const position = /^\d+$/.test(link.get("event")) && link.get("event") < events.length ? Number(link.get("event")) : null;
    this.playhead.max = Math.max(events.length - 1, 0);
    this.grid.element.style.setProperty("--digits", String(events.length).length * 8 + 4 + "px");
    this.#position = Math.min(position ?? findings.find(({ event }) => event !== null)?.event ?? Infinity, this.playhead.max);
    this.#draw();
    await this.#filter();
    if (link.has("event") && position === null) {
      sayUnknown(byId("viewer"), `event ${link.get("event")}, which this trace of ${counted(events.length, "event")} does not have`);
      this.grid.mark(-1);
      this.#lookups.begin();
      put(byId("event-detail"));
    }
  }

  #describe(run, trace, findings) {
    const reproduction = { true: "a second run reproduced it", false: "a second run gave other events" };
    put(byId("trace-head"),
      make("h3", {}, clipped(trace.id, 200)), badge(toneOf(trace.status), spaced(trace.status)),
      trace.reproduced === false && badge("bad", "not reproduced"),
      make("span", { class: "count" }, `${counted(trace.events, "event")} · ${reproduction[trace.reproduced] ?? "reproduction was not tried"}`));
    const { graph, noGraph, wordings = {} } = run.traces;
    const say = ({ code, args = {}, text }) => text ?? (wordings[code] || code).replace(/\{(\w+)\}/g, (_, name) => args[name] ?? "");
    put(byId("trace-notes"),
      (trace.gaps ?? []).map((gap) => make("p", { class: "open" }, "Events may be lacking: " + say(gap))),
      noGraph && make("p", { class: "open" }, noGraph),
      make("p", {}, graph && `The graph “${graph.name}” matches its pin. `, "Trace ", make("code", {}, trace.digest)));
    put(byId("trace-findings"),
      findings.length
        ? make("ul", {}, findings.map((finding) => this.#finding(finding)))
        : make("p", { class: "count" }, "No finding cites this trace. That alone is not a pass."),
      run.rulings.length > 0 && make("h4", { class: "label" }, "Decisions on its run"),
      run.rulings.map(ruling));
  }

  #finding(finding) {
    const jump = finding.event !== null && make("button", { type: "button" }, `Go to event ${finding.event}`);
    if (jump) jump.addEventListener("click", () => this.seek(finding.event));
    return make("li", {}, ruling(finding), make("p", {}, finding.text), jump && make("p", {}, jump));
  }

  #draw() {
    const { events } = this;
    if (!events) return;
    const { graph } = events.run.traces;
    const seek = (position) => this.seek(position);
    this.width = this.picture.clientWidth;
    this.drawing = graph ? new Flow(graph, events, this.width, seek) : new Lanes(events, this.findings, this.width, seek);
    put(this.picture, this.drawing.element);
    this.drawing.show(Math.min(this.#position, events.length - 1));
  }

  async #filter() {
    const { events } = this;
    if (!events) return;
    const stale = this.#searches.begin();
    const type = this.type.value === "" ? null : Number(this.type.value);
    const text = this.search.value.trim();
    put(byId("events-count"), "Searching…");
    const shown = type === null && !text ? null : await events.find(type, text, stale);
    if (stale()) return;
    this.#shown = shown;
    this.grid.reset(this.#rows());
    put(byId("events-count"), someOf(this.#rows(), events.length, "event"));
    this.seek(shown?.length && !shown.includes(this.#position) ? shown[0] : this.#position);
  }

  #rows() {
    return this.#shown?.length ?? this.events.length;
  }

  #at(row) {
    return this.#shown ? this.#shown[row] : row;
  }

  /** Returns the last row whose event is not after the playhead, or -1. */
  #row() {
    return this.#shown ? this.#shown.findLastIndex((at) => at <= this.#position) : this.#position;
  }

  #cells(at) {
    const type = clipped(this.events.type(at), 100);
    const cited = this.findings.find(({ event }) => event === at);
    return [
      String(at),
      toneOfEvent(type) ? toned(toneOfEvent(type), type) : type,
      clipped(this.events.node(at), 100),
      [cited && toned(toneOf(cited.label), "finding"), " " + this.events.preview(at, () => this.grid.paint())],
    ];
  }

  #classOf(at) {
    const cited = this.findings.find(({ event }) => event === at);
    if (cited) return "cited " + toneOf(cited.label);
    return at > this.#position ? "ahead" : "";
  }

  /** Moves the playhead. */
  seek(position) {
    const { events } = this;
    if (!events) return;
    sayUnknown(byId("viewer"));
    if (!events.length) {
      this.moved();
      put(byId("trace-position"), "no events");
      put(byId("event-detail"));
      return;
    }
    const at = (this.#position = this.playhead.value = Math.min(Math.max(position, 0), events.length - 1));
    this.playhead.ariaValueText = `event ${at}, ${events.type(at)}`;
    put(byId("trace-position"), `event ${at} / ${events.length - 1}`);
    this.drawing.show(at);
    this.moved();
    const row = this.#row();
    this.grid.mark(this.#at(row) === at ? row : -1, row);
    const stale = this.#lookups.begin();
    guarded(this.section, async () => {
      const { payload, seq } = membersOf(await events.line(at));
      if (stale()) return;
      const where = [`event ${at}`, seq !== "null" && `seq ${seq}`, events.node(at) && `node ${events.node(at)}`];
      put(byId("event-detail"), make("h4", {}, events.type(at)), make("p", { class: "count" }, where.filter(Boolean).join(" · ")), pretty(payload));
      markHits(byId("event-detail"), [this.search.value.trim().toLowerCase()]);
    });
  }

  /** Moves to the next or previous event that is shown, and reports whether there was one. */
  #step(by) {
    if (!this.events) return false;
    const here = this.#row();
    const row = by < 0 && this.#at(here) !== this.#position ? here : here + by;
    if (row < 0 || row >= this.#rows()) return false;
    this.seek(this.#at(row));
    return true;
  }

  #toggle() {
    if (this.#timer || !this.events || !this.#rows()) {
      this.#stop();
      return;
    }
    if (!this.#step(1)) this.seek(this.#at(0));
    this.#timer = setInterval(() => this.#step(1) || this.#stop(), PLAY_INTERVAL);
    put(byId("trace-play"), "Pause");
  }

  #stop() {
    clearInterval(this.#timer);
    this.#timer = 0;
    put(byId("trace-play"), "Play");
  }

  #pressed(event) {
    const typing = event.target.matches("select, input[type=search]") || (event.key === " " && event.target.matches("button"));
    if (typing || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    const action = {
      ArrowLeft: () => this.#step(-1),
      ArrowRight: () => this.#step(1),
      Home: () => this.seek(0),
      End: () => this.seek(Infinity),
      " ": () => this.#toggle(),
      "/": () => this.search.focus(),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
