// The searchable, sortable table of cases. All that it shows follows from `state`, which is its part of the address.
import { remember } from "./address.js";
import { adviceOn, answersOf } from "./answers.js";
import { data } from "./bundle.js";
import { byId, clipped, grouped, guarded, make, offer, onTyping, put, sayUnknown, someOf, squeezed, toned, Turns } from "./dom.js";
import { Grid } from "./grid.js";
import { markHits } from "./hits.js";
import { detailsOf, textsOf } from "./kept.js";
import { Query } from "./query.js";
import { CaseSet, figure, KINDS, viewOf } from "./scores.js";

const KIND_WORDS = { unscored: "not scored", differs: "input differs", unpaired: "no baseline" };
const wordFor = (kind) => KIND_WORDS[kind] ?? kind;

export class CaseTable {
  #turns = new Turns();

  constructor(section) {
    this.section = section;
    for (const name of ["run", "metric", "kind", "search", "count", "reading", "detail"]) this[name] = byId("cases-" + name);
    this.grid = new Grid(byId("cases-table"), "Cases", {
      cells: (row) => this.#cells(this.shown[row]),
      choose: (row) => this.#change({ case: this.cases.ids[this.shown[row]] }),
    });
    const places = [...new Set(data.views.map(({ key }) => key.run))].sort((a, b) => a - b);
    offer(this.run, places.map((place) => [place, data.runs[place].id]));
    this.run.addEventListener("change", () => {
      const ofRun = (more) => viewOf(new URLSearchParams({ run: this.run.value, ...more }));
      this.#change({ view: ofRun({ metric: this.state.view.key.metric }) ?? ofRun() });
    });
    this.metric.addEventListener("change", () => this.#change({ view: data.views[this.metric.value] }));
    this.kind.addEventListener("change", () => this.#change({ kind: this.kind.value }));
    onTyping(this.search, () => this.#change({ q: this.search.value }));
  }

  /** Shows what a link names, or else the most telling view and case. */
  async open(link) {
    const view = viewOf(link);
    const kind = [...KINDS, "flaky"].includes(link.get("kind")) ? link.get("kind") : "";
    this.state = { view: view ?? data.views[0], kind, q: link.get("q") ?? "", sort: link.get("sort") ?? "", case: link.get("case") };
    this.search.value = this.state.q;
    if (!(await this.#show(view && !link.has("case")))) return;
    if (!view) {
      this.#choose(-1);
      sayUnknown(this.section, `${["run", "metric", "baseline"].filter((key) => link.has(key)).map((key) => `the ${key} “${link.get(key)}”`).join(" and ")}, and this page has no such scores`);
    } else if (link.has("case") && this.state.case === null) {
      sayUnknown(this.section, `the case “${link.get("case")}”, which is not among these cases`);
    }
  }

  focus() {
    this.grid.element.focus({ preventScroll: true });
  }

  #change(part) {
    Object.assign(this.state, part);
    guarded(this.section, async () => {
      if (!(await this.#show(true))) return;
      const { view, ...rest } = this.state;
      remember("cases", { ...view.key, ...rest });
    });
  }

  /** Redoes what the state calls for, and reports whether no later call has taken over. */
  async #show(mayChooseFirst) {
    const stale = this.#turns.begin();
    const { view, kind, q, sort } = this.state;
    sayUnknown(this.section);
    if (this.cases?.view !== view) await this.#load(view, stale);
    if (stale()) return false;
    const sortedAnew = this.order && this.order.sort !== sort;
    if (!this.order || sortedAnew) this.#order(sort);
    if (this.filter?.kind !== kind || this.filter.q !== q) await this.#filter(kind, q, stale);
    if (stale()) return false;
    const row = this.shown.indexOf(this.cases.positions.get(this.state.case));
    const at = this.#choose(row < 0 && mayChooseFirst ? 0 : row, sortedAnew);
    if (at !== undefined) guarded(this.section, () => this.#describe(at, stale));
    return true;
  }

  async #load(view, stale) {
    this.run.value = view.key.run;
    offer(this.metric, [...data.views.entries()].filter(([, other]) => other.key.run === view.key.run).map(([i, other]) => [i, other.title]));
    Object.assign(this.metric, { hidden: false, value: data.views.indexOf(view) });
    this.cases = this.order = null;
    this.grid.reset(0);
    put(this.count, "Reading…");
    const cases = new CaseSet(view);
    await cases.load(stale);
    if (stale()) return;
    this.cases = cases;
    this.tallies = new Map([...KINDS, "flaky"].map((kind) => [kind, cases.ids.reduce((sum, _, at) => sum + cases.is(at, kind), 0)]));
    this.grid.element.classList.toggle("single", !cases.before);
    this.grid.element.style.height = (Math.min(Math.max(cases.ids.length, 3), 10) + 1) * 30 + "px";
    textsOf(view).catch(() => {}); // read ahead; the search that needs them reports any fault
  }

  /** Sorts by a column's key, after a minus for descending order. */
  #order(sort) {
    const { before, tagNames } = this.cases;
    const keys = before ? ["id", "now", "before"] : ["id", "now"];
    const [descending, by] = [sort.startsWith("-"), keys.find((key) => key === sort.replace("-", "")) ?? "worst"];
    this.order = { sort, positions: this.cases.sorted(by, descending) };
    this.filter = null;
    const column = (label, key, style) => ({
      label, style,
      order: key === by && (descending ? "descending" : "ascending"),
      sort: () => this.#change({ sort: (key === by && !descending ? "-" : "") + key }),
    });
    this.grid.setColumns([
      column("Case", "id"),
      { label: tagNames.length ? "Tags" : "No tags", style: "soft wide" },
      ...(before ? [column("Baseline", "before", "n soft wide")] : []),
      column(before ? "Candidate" : "Score", "now", "n"),
      column(descending && by === "worst" ? "Worst last" : "Worst first", "worst", "n"),
    ]);
  }

  async #filter(kind, q, stale) {
    const { cases } = this;
    const query = new Query(q, cases);
    const texts = query.words.length ? await textsOf(cases.view) : undefined;
    if (stale()) return;
    this.filter = { kind, q, words: query.words };
    this.shown = query.filter(kind ? this.order.positions.filter((at) => cases.is(at, kind)) : this.order.positions, texts);
    const kinds = [...this.tallies].filter(([each, count]) => count || each === kind);
    offer(this.kind, [["", "All cases"], ...kinds.map(([each, count]) => [each, `${each === "same" && !cases.before ? "scored" : wordFor(each)} (${grouped(count)})`])]);
    this.kind.value = kind;
    this.grid.reset(this.shown.length);
    const { count, means } = cases.means(this.shown);
    const over = count < this.shown.length ? ` of the ${grouped(count)} ${cases.before ? "that both scored" : "scored"}` : "";
    const mean = count > 0 && `; mean${over} ${means.map((value) => figure(value, cases.view.apart)).reverse().join(" → ")}`;
    put(this.count, someOf(this.shown.length, cases.ids.length, "case"), mean);
    put(this.reading, cases.view.reading, texts === null && "; there is too much kept text to search");
  }

  #cells(at) {
    const { cases } = this;
    return [squeezed(cases.ids[at]), clipped(cases.tags(at), 300), ...cases.sides.map(({ values }) => figure(values[at], cases.view.apart)).reverse(), this.#outcome(at)];
  }

  #outcome(at) {
    const { cases } = this;
    const kind = KINDS[cases.kinds[at]];
    const by = () => make("span", { class: "wide" }, ` by ${Number(Math.abs(cases.change(at)).toPrecision(3))}`);
    const lacking = cases.now.attempts(at).filter(({ score }) => Number.isNaN(score)).length;
    if (cases.is(at, "worse")) return toned("bad", [kind, by()]);
    if (kind === "better") return [kind, by()];
    if (kind !== "same") return toned("open", wordFor(kind));
    if (lacking) return toned("open", `${lacking} not scored`);
    if (cases.is(at, "flaky")) return toned("open", "flaky");
    return cases.before ? make("span", { class: "soft" }, "same") : "";
  }

  /** Marks a row, and returns its case's position. A row that is not there leaves no case chosen. */
  #choose(row, fromTop) {
    const at = this.shown[row];
    this.grid.mark(at === undefined ? -1 : row, fromTop ? 0 : row);
    this.state.case = this.cases.ids[at] ?? null;
    if (at === undefined) {
      this.#turns.begin();
      put(this.detail, make("p", { class: "count" }, this.shown.length ? "Choose a case." : "No case matches."));
    }
    return at;
  }

  async #describe(at, stale) {
    const { cases } = this;
    const heading = make("div", { class: "title" }, make("h4", {}, "Case " + cases.ids[at]), make("span", {}, this.#outcome(at)), make("span", { class: "count" }, cases.tags(at)));
    put(this.detail, heading);
    const details = await detailsOf(cases.view, [cases.ids[at]], stale);
    if (stale()) return;
    put(this.detail, heading, answersOf(cases, at, details), adviceOn(cases.view));
    markHits(this.detail, this.filter.words);
  }
}
