import { membersOf, pretty } from "./c1.js";
import { byId, clipped, counted, grouped, guarded, make, offer, onTyping, put, sayUnknown, someOf, toned, Turns } from "./dom.js";
import { toneOfEvent } from "./events.js";
import { Flow } from "./flow.js";
import { Grid } from "./grid.js";
import { markHits } from "./hits.js";
import { Lanes } from "./lanes.js";

const PLAY_INTERVAL = 280;
const MOST_TYPES = 500;
const LEAST_ROOM = 280;

/** Plays one trace: its picture, its playhead, and the table of its events. */
export class Player {
  #searches = new Turns();
  #lookups = new Turns();
  #timer = 0;
  position = 0;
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
    this.grid.setColumns([{ label: "#", style: "n soft" }, { label: "Type" }, { label: "Node", style: "soft wide" }, { label: "Payload", style: "soft" }]);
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
    return { event: this.events?.length ? this.position : null, type: this.type.value, find: this.search.value };
  }

  /** Lets go of the trace, while another is read. */
  close() {
    this.#searches.begin();
    this.#lookups.begin();
    this.#stop();
    this.events = null;
    this.grid.reset(0);
  }

  focus() {
    this.grid.element.focus({ preventScroll: true });
    byId("event-detail").scrollIntoView({ block: "nearest" });
  }

  /** Shows a trace as a link says; by default at `start`, or else its end. */
  async open(events, findings, link, start) {
    Object.assign(this, { events, findings });
    const types = events.typeNames.list.slice(0, MOST_TYPES).map((name, i) => [i, `${name} (${grouped(events.typeNames.counts[i])})`]);
    offer(this.type, [["", "All types"], ...types]);
    this.search.value = link.get("find") ?? "";
    this.type.value = types[link.get("type")] ? link.get("type") : "";
    const position = /^\d+$/.test(link.get("event")) && link.get("event") < events.length ? Number(link.get("event")) : null;
    this.playhead.max = Math.max(events.length - 1, 0);
    this.grid.element.style.setProperty("--digits", String(Math.max(events.length, events.number(events.length - 1) ?? 0)).length * 8 + 4 + "px");
    this.position = Math.min(position ?? start ?? Infinity, this.playhead.max);
    this.#draw();
    await this.#filter();
    if (link.has("event") && position === null) {
      sayUnknown(byId("viewer"), `event ${link.get("event")}, which this trace of ${counted(events.length, "event")} does not have`);
      this.grid.mark(-1);
      this.#lookups.begin();
      put(byId("event-detail"));
    }
  }

  #draw() {
    const { events } = this;
    if (!events) return;
    const { graph } = events.run.traces;
    const seek = (position) => this.seek(position);
    this.width = this.picture.clientWidth;
    const room = Math.max(this.width, LEAST_ROOM); // it has none while hidden, as in print
    this.drawing = graph ? new Flow(graph, events, this.findings, room, seek) : new Lanes(events, this.findings, room, seek);
    put(this.picture, this.drawing.element);
    this.drawing.show(Math.min(this.position, events.length - 1));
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
    this.seek(shown?.length && !shown.includes(this.position) ? shown[0] : this.position);
  }

  #rows() {
    return this.#shown?.length ?? this.events.length;
  }

  #at(row) {
    return this.#shown ? this.#shown[row] : row;
  }

  /** Returns the last row whose event is not after the playhead, or -1. */
  #row() {
    return this.#shown ? this.#shown.findLastIndex((at) => at <= this.position) : this.position;
  }

  #cells(at) {
    const type = clipped(this.events.type(at), 100);
    const cited = this.findings.find(({ event }) => event === at);
    return [
      String(this.events.number(at)),
      toneOfEvent(type) ? toned(toneOfEvent(type), type) : type,
      clipped(this.events.node(at), 100),
      [cited && toned(cited.tone, "finding"), " " + this.events.preview(at, () => this.grid.paint())],
    ];
  }

  #classOf(at) {
    const cited = this.findings.find(({ event }) => event === at);
    if (cited) return "cited " + cited.tone;
    return at > this.position ? "ahead" : "";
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
    const at = (this.position = this.playhead.value = Math.min(Math.max(position, 0), events.length - 1));
    this.playhead.ariaValueText = `event ${events.number(at)}, ${events.type(at)}`;
    put(byId("trace-position"), `event ${events.number(at)} / ${events.number(events.length - 1)}`);
    this.drawing.show(at);
    this.moved();
    const row = this.#row();
    this.grid.mark(this.#at(row) === at ? row : -1, row);
    const stale = this.#lookups.begin();
    guarded(this.section, async () => {
      const { payload } = membersOf(await events.line(at));
      if (stale()) return;
      const where = [`event ${events.number(at)}`, events.node(at) && `node ${events.node(at)}`];
      put(byId("event-detail"), make("h4", {}, events.type(at)), make("p", { class: "count" }, where.filter(Boolean).join(" · ")), pretty(payload));
      markHits(byId("event-detail"), [this.search.value.trim().toLowerCase()]);
    });
  }

  /** Moves to the next or previous event that is shown, and reports whether there was one. */
  #step(by) {
    if (!this.events) return false;
    const here = this.#row();
    const row = by < 0 && this.#at(here) !== this.position ? here : here + by;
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
    const scrolling = ["Home", "End", " "].includes(event.key) && event.target.closest(".detail, .talk, #trace-picture");
    if (typing || scrolling || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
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
