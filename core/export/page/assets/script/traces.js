// The searchable list of a run's traces, those that need a look first.
import { remember } from "./address.js";
import { data } from "./bundle.js";
import { catalogueOf } from "./catalogue.js";
import { byId, grouped, guarded, offer, onTyping, put, sayUnknown, someOf, squeezed, toned, Turns } from "./dom.js";
import { Grid } from "./grid.js";
import { termFor } from "./query.js";
import { Reader } from "./reader.js";

const FILTERS = { rule: "Cited by ", status: "Status: ", tool: "Calls " };
const MOST_CHOICES = 100;

export class TraceViewer {
  #searches = new Turns();

  constructor(section) {
    for (const name of ["run", "search", "filter", "count"]) this[name] = byId("traces-" + name);
    this.reader = new Reader(section, () => this.#remember());
    const keptBeside = () => new URLSearchParams(this.reader.beside.value && { beside: this.reader.beside.value });
    this.grid = new Grid(byId("traces-table"), "Traces", {
      cells: (row) => [squeezed(this.shown[row].id), toned(...this.catalogue.rulings.statusOf(this.shown[row]))],
      choose: (row) => guarded(section, () => this.#choose(row, keptBeside())),
    });
    this.grid.setColumns([{ label: "Trace" }, { label: "Status", style: "n" }]);
    const runs = [...data.runs.entries()].filter(([, run]) => run.traces.count);
    offer(this.run, runs.map(([place, run]) => [place, run.id]));
    this.usualRun = data.firstCited ?? runs[0][0];
    this.run.addEventListener("change", () => guarded(section, () => this.open(new URLSearchParams({ run: this.run.value }))));
    const searchAnew = () => guarded(section, async () => {
      if (this.catalogue && (await this.#find(this.#searches.begin()))) await this.#choose(Math.max(this.shown.indexOf(this.trace), 0), keptBeside());
    });
    onTyping(this.search, searchAnew);
    this.filter.addEventListener("change", () => {
      this.search.value = this.filter.value;
      searchAnew();
    });
    this.readTools = () => guarded(section, () => this.catalogue?.read().then(() => this.#offerFilters()));
    this.filter.addEventListener("focus", this.readTools);
  }

  /** Shows the run, trace and event that a link names, or else the most telling. */
  async open(link) {
    const stale = this.#searches.begin();
    const known = !link.has("run") || data.runs[link.get("run")]?.traces?.count;
    const run = data.runs[(this.run.value = (known && link.get("run")) || this.usualRun)];
    this.search.value = link.get("q") ?? "";
    if (this.catalogue?.run !== run) {
      this.catalogue = null;
      this.grid.reset(0);
      put(this.count, "Reading…");
      const catalogue = await catalogueOf(run);
      if (stale()) return;
      this.catalogue = catalogue;
      this.#offerFilters();
      if (catalogue.isSmall) this.readTools();
    }
    if (!(await this.#find(stale))) return;
    const row = link.has("trace") ? this.shown.findIndex((trace) => trace.id === link.get("trace")) : 0;
    await this.#choose(known ? row : -1, link);
    if (!known) sayUnknown(byId("viewer"), `the run “${link.get("run")}”, and this page has no traces of such a run`);
    else if (row < 0) sayUnknown(byId("viewer"), `the trace “${link.get("trace")}”, which is not among these traces`);
  }

  focus() {
    if (this.trace && !this.search.value && !byId("viewer").querySelector(".unknown")) this.reader.focus();
    else this.grid.element.focus({ preventScroll: true });
  }

  #remember() {
    remember("traces", { run: this.run.value, q: this.search.value, ...(this.trace && { trace: this.trace.id, ...this.reader.state() }) });
  }

  #offerFilters() {
    const choices = Object.entries(FILTERS).flatMap(([name, words]) => (this.catalogue?.tally(name) ?? []).slice(0, MOST_CHOICES)
      .map(([value, count]) => [termFor(name, value), `${words}${value || "a tool with no name"} (${grouped(count)})`]));
    offer(this.filter, [["", "Filter by rule, status or tool…"], ...choices]);
    this.#showFilter();
  }

  #showFilter() {
    this.filter.value = this.search.value.trim();
    this.filter.selectedIndex = Math.max(this.filter.selectedIndex, 0);
  }

  /** Lists the traces that the search finds, and reports whether no later one has taken over. */
  async #find(stale) {
    const { catalogue } = this;
    put(this.count, "Searching…");
    const { traces, words } = await catalogue.search(this.search.value, stale);
    if (stale()) return false;
    const rule = catalogue.rulings.all.find(({ name }) => this.search.value.includes(termFor("rule", name)))?.name;
    Object.assign(this, { shown: traces, sought: { words, rule } });
    this.grid.reset(traces.length);
    this.#showFilter();
    const unsure = catalogue.rulings.anyPartial && ". Not every trace that breaks a rule is known.";
    put(this.count, someOf(traces.length, catalogue.traces.length, "trace"), unsure);
    return true;
  }

  async #choose(row, link) {
    const trace = (this.trace = this.shown[row]);
    this.grid.mark(trace ? row : -1);
    sayUnknown(byId("viewer"));
    byId("viewer").classList.toggle("no-trace", !trace);
    if (trace) await this.reader.open(this.catalogue, trace, link, this.sought);
    else this.#remember();
  }
}
