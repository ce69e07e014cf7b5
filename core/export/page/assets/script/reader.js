// One trace: what was found in it, its conversation beside that of another run, and its player.
import { data, toneOf } from "./bundle.js";
import { catalogueOf } from "./catalogue.js";
import { Conversation, markOwnCalls } from "./conversation.js";
import { badge, byId, clipped, counted, grouped, guarded, make, offer, put, reveal, sayUnknown, spaced, toned, Turns } from "./dom.js";
import { Events } from "./events.js";
import { findingsPane } from "./findings.js";
import { markHits } from "./hits.js";
import { Player } from "./player.js";

const REPRODUCTION = { true: " · a second run reproduced it", false: " · a second run gave other events" };

/** Returns the places of the runs whose traces are behind a baseline of some run. */
function baselinesOf(place) {
  const traced = (side) => side.flatMap((each) => data.runs[each].traced);
  return data.views.filter(({ sides }) => traced(sides[0]).includes(place)).flatMap(({ sides }) => traced(sides[1]));
}

export class Reader {
  #loads = new Turns();

  /** `moved` hears of each change to `state()`. */
  constructor(section, moved) {
    this.player = new Player(section, () => {
      if (this.isOpen) guarded(section, () => this.conversation.show(this.player.position));
      moved();
    });
    this.seek = (position) => this.player.seek(position);
    this.conversation = new Conversation(byId("trace-talk"), this.seek);
    this.other = new Conversation(byId("other-talk"));
    this.beside = byId("traces-beside");
    this.beside.addEventListener("change", () => {
      guarded(section, () => this.#tell(this.#loads.begin(), true));
      moved();
    });
  }

  state() {
    return { ...this.player.state(), beside: this.beside.value };
  }

  /** Shows a trace as a link says. By default that is at the first of a search's words, or its first finding, or its end. */
  async open(catalogue, trace, link, { words, rule }) {
    const stale = this.#loads.begin();
    const { run, rulings } = catalogue;
    const findings = rulings.findingsOn(trace).toSorted((a, b) => (b.ruling.name === rule) - (a.ruling.name === rule));
    const events = this.events?.trace === trace ? this.events : new Events(run, trace);
    Object.assign(this, { catalogue, findings, words, namesEvent: link.has("event"), isOpen: false });
    this.player.close();
    byId("viewer").ariaBusy = true;
    this.#describe(trace);
    this.#offerRuns(link.get("beside"));
    if (events !== this.events) await events.load(stale, (read) => put(byId("events-count"), `Reading… ${grouped(read)}`));
    if (stale()) return;
    this.events = events;
    const [hit] = words.length ? await events.find(null, words[0], stale) : [];
    const pane = await findingsPane(findings, rulings.silentOn(trace), events, this.seek);
    if (stale()) return;
    put(byId("trace-findings"), pane);
    const start = hit ?? findings.find(({ event }) => event !== null)?.event;
    await this.player.open(events, findings, link, start);
    if (!stale()) await this.#tell(stale, start === undefined && !link.has("event"));
    if (!stale() && link.has("beside") && !this.beside.value) sayUnknown(byId("viewer"), `the run “${link.get("beside")}”, and this page has no other traces of such a run`);
  }

  /** Takes the keyboard to the finding that the link was about, or else to its event or its conversation. */
  focus() {
    const card = byId("trace-findings").querySelector(this.namesEvent ? `[data-event="${this.player.position}"]` : ".finding");
    if (!card) {
      if (this.namesEvent) this.player.focus();
      else this.conversation.element.focus();
      return;
    }
    card.focus({ preventScroll: true });
    reveal(card, byId("trace-findings"));
    byId("trace-findings").scrollIntoView({ block: "nearest" });
  }

  #describe(trace) {
    const { run, rulings } = this.catalogue;
    const [tone, status] = rulings.statusOf(trace);
    put(byId("trace-head"),
      make("h3", {}, clipped(trace.id, 200)), status !== spaced(trace.status) && badge(tone, status), badge(toneOf(trace.status), spaced(trace.status)),
      make("span", { class: "count" }, counted(trace.events, "event") + (REPRODUCTION[trace.reproduced] ?? "")));
    const { graphNote, wordings = {} } = run.traces;
    const say = ({ code, args = {}, text }) => text ?? (wordings[code] || code).replace(/\{(\w+)\}/g, (_, name) => args[name] ?? "");
    put(byId("trace-gaps"), (trace.gaps ?? []).map((gap) => make("p", {}, "Events may be lacking: " + say(gap))));
    put(byId("trace-notes"), graphNote && make("p", {}, graphNote), make("p", {}, "Trace ", make("code", {}, trace.digest)));
  }

  #offerRuns(chosen) {
    const own = data.runs.indexOf(this.catalogue.run);
    this.baselines = baselinesOf(own);
    const others = [...data.runs.keys()].filter((place) => place !== own && data.runs[place].traces.count);
    others.sort((a, b) => this.baselines.includes(b) - this.baselines.includes(a));
    offer(this.beside, [["", "Set beside another run…"], ...others.map((place) => [place, `Beside ${this.baselines.includes(place) ? "the baseline, " : ""}${data.runs[place].id}`])]);
    this.beside.value = others.map(String).includes(chosen) ? chosen : "";
  }

  async #tell(stale, fromTop) {
    const { events, conversation } = this;
    await conversation.open(events, this.findings, fromTop && !this.isOpen ? 0 : this.player.position);
    if (stale()) return;
    byId("other-side").hidden = !this.beside.value;
    put(byId("trace-side"), make("b", {}, "Conversation"), this.beside.value && make("span", { class: "count" }, events.run.id));
    put(byId("trace-advice"), events.run.keepInput);
    if (this.beside.value) await this.#tellOther(Number(this.beside.value), stale);
    if (stale()) return;
    this.isOpen = true;
    if (!fromTop) await conversation.show(this.player.position);
    markHits(conversation.element, this.words);
    byId("viewer").ariaBusy = false;
  }

  async #tellOther(place, stale) {
    const theirs = await catalogueOf(data.runs[place]);
    const trace = await theirs.counterpart(this.events.trace, this.catalogue);
    const events = trace && new Events(theirs.run, trace);
    await events?.load(stale);
    if (stale()) return;
    put(byId("other-head"), make("b", {}, this.baselines.includes(place) ? "Baseline" : "Other run"),
      make("span", { class: "count" }, theirs.run.id, trace && `, trace ${clipped(trace.id, 60)}`), trace && toned(...theirs.rulings.statusOf(trace)));
    if (!trace) {
      put(this.other.element, make("p", { class: "count" }, `That run has no trace of the case ${this.catalogue.caseOf(this.events.trace)}.`));
      return;
    }
    await this.other.open(events, theirs.rulings.findingsOn(trace), 0);
    if (!stale()) markOwnCalls(this.conversation, this.other);
  }
}
