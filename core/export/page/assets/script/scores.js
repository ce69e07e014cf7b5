// The cases of one view of a metric. Go has said which runs are its sides, which way is better, and what broke.
import { data, eachSegment, segmentsOf } from "./bundle.js";
import { quoted } from "./c1.js";
import { naturalKey } from "./dom.js";

/** What became of a case, in the order that a reader needs. */
export const KINDS = ["broke", "worse", "unscored", "dropped", "differs", "unpaired", "same", "better"];
export const Kind = Object.fromEntries(KINDS.map((name, i) => [name, i]));

// A smaller change, relative to the scores, comes of rounding.
const NOISE = 1e-14;

/** Returns the view that a link names, or the first that agrees with as much as it does name. */
export function viewOf(link) {
  const agrees = ({ key }, names) => names.every((name) => !link.has(name) || link.get(name) === key[name]);
  const exactly = ({ key }) => ["run", "metric", "baseline", "view"].every((name) => link.get(name) === (key[name] ?? null));
  const asRound = (view) => view.sides[0].includes(Number(link.get("run"))) && agrees(view, ["metric", "baseline", "view"]);
  return data.views.find(exactly) ?? data.views.find((view) => agrees(view, ["run", "metric", "baseline", "view"])) ?? data.views.find(asRound);
}

/** The candidate's or the baseline's attempts. Those at one case are chained, from the last to the first. */
class Side {
  /** What each case's attempts come to, or NaN. */
  values = [];
  tagNames = new Set();
  #last = [];
  #earlier = [];
  #blocks = [];
  #rows = [];

  add(at, block, row) {
    while (this.#last.length <= at) this.#last.push(-1);
    this.#earlier.push(this.#last[at]);
    this.#blocks.push(block);
    this.#last[at] = this.#rows.push(row) - 1;
  }

  has(at) {
    return this.#last[at] >= 0;
  }

  /** Reports whether `test(block, row)` holds for any attempt at a case. */
  some(at, test) {
    for (let i = this.#last[at]; i >= 0; i = this.#earlier[i]) if (test(this.#blocks[i], this.#rows[i])) return true;
    return false;
  }

  /** Returns a case's attempts in the order in which they were stored. */
  attempts(at) {
    const all = [];
    this.some(at, (block, row) => {
      all.push({ run: block.run, name: block.attempt?.[row] ?? "", score: block.value[row] ?? NaN });
    });
    return all.reverse();
  }

  mean(at) {
    let [sum, scored] = [0, 0];
    this.some(at, ({ value }, row) => {
      sum += value[row] ?? 0;
      scored += value[row] !== null;
    });
    return sum / scored;
  }

  /** Returns the digest of a case's input, less that of its grading. */
  input(at) {
    return this.#blocks[this.#last[at]].content?.[this.#rows[this.#last[at]]].split("|graded:")[0];
  }
}

/** The cases of a view, each known by its position. */
export class CaseSet {
  ids = [];
  positions = new Map();
  now = new Side();

  constructor(view) {
    Object.assign(this, { view, before: view.sides[1].length ? new Side() : null, flaky: new Set(view.flaky) });
    this.sides = [this.now, this.before].filter(Boolean);
  }

  /** Reads the scores, of all cases or of a set of ids, and gives up once `stale()`. */
  async load(stale, only) {
    for (const [i, side] of this.sides.entries()) {
      for (const place of this.view.sides[i]) await this.#read(data.runs[place], side, stale, only);
    }
    if (stale()) return;
    const told = this.view.values && new Map(this.view.values.map((entry) => [entry[0], entry]));
    this.sides.forEach((side, i) => (side.values = new Float64Array(this.ids.length).map((_, at) => (told ? told.get(this.ids[at])?.[i + 1] ?? NaN : side.mean(at)))));
    const broke = new Set(this.view.broke);
    this.kinds = new Uint8Array(this.ids.length).map((_, at) => (broke.has(this.ids[at]) ? Kind.broke : this.#kindOf(at)));
  }

  async #read(run, side, stale, only) {
    const opening = `{"metric":${quoted(this.view.key.metric)},`;
    for await (const [, lines] of eachSegment(segmentsOf(run, "scores-"))) {
      if (stale()) return;
      for (const line of lines.filter((each) => each.startsWith(opening))) {
        const block = { ...JSON.parse(line).scores, run };
        Object.keys(block.tags ?? {}).forEach((name) => side.tagNames.add(name));
        block.case.forEach((id, row) => {
          if (only && !only.has(id)) return;
          let at = this.positions.get(id);
          if (at === undefined) this.positions.set(id, (at = this.ids.push(id) - 1));
          side.add(at, block, row);
        });
      }
    }
  }

  change(at) {
    return this.now.values[at] - this.before.values[at];
  }

  #kindOf(at) {
    const { now, before } = this;
    if (!now.has(at)) return Kind.dropped;
    if (before?.has(at) && now.input(at) && before.input(at) && now.input(at) !== before.input(at)) return Kind.differs;
    if (Number.isNaN(now.values[at])) return Kind.unscored;
    if (!before) return Kind.same;
    if (Number.isNaN(before.values[at])) return Kind.unpaired;
    if (Math.abs(this.change(at)) <= NOISE * Math.max(Math.abs(now.values[at]), Math.abs(before.values[at]))) return Kind.same;
    return this.change(at) > 0 === this.view.lowerIsBetter ? Kind.worse : Kind.better;
  }

  /** Reports whether a case is of a kind, or is "flaky". One that broke is worse too. */
  is(at, kind) {
    if (kind === "flaky") return this.flaky.has(this.ids[at]);
    return this.kinds[at] === Kind[kind] || (kind === "worse" && this.kinds[at] === Kind.broke);
  }

  get tagNames() {
    return [...new Set(this.sides.flatMap((side) => [...side.tagNames]))];
  }

  /** Reports whether `test(value)` holds for a tag in any attempt at a case. An attempt that lacks the tag gives "". */
  someTag(at, name, test) {
    const side = !this.before || (this.now.has(at) && this.now.tagNames.has(name)) ? this.now : this.before;
    return side.some(at, ({ tags }, row) => test(tags && Object.hasOwn(tags, name) ? tags[name][row] : ""));
  }

  /** Returns the tags of all the attempts at a case, as text. */
  tags(at) {
    const all = new Set();
    for (const name of this.tagNames) this.someTag(at, name, (value) => void (value && all.add(`${name}=${value}`)));
    return [...all].join(" · ");
  }

  /** Returns each side's mean over some cases, counting only those that both scored, and how many those are. */
  means(positions) {
    const whole = positions.filter((at) => this.kinds[at] !== Kind.differs && this.sides.every(({ values }) => !Number.isNaN(values[at])));
    return { count: whole.length, means: this.sides.map(({ values }) => whole.reduce((sum, at) => sum + values[at], 0) / whole.length) };
  }

  /** Returns the positions in order of "id", "now", "before" or "worst". Cases with no value come last. */
  sorted(by, descending) {
    const order = new Uint32Array(this.ids.length).map((_, at) => at);
    const sign = descending ? -1 : 1;
    if (by === "id") {
      const names = this.ids.map(naturalKey);
      return order.sort((a, b) => sign * ((names[a] > names[b]) - (names[a] < names[b])));
    }
    const keys = new Float64Array(order.length).map((_, at) => {
      const key = sign * (by === "worst" ? this.#merit(at) : this[by].values[at]);
      return Number.isNaN(key) ? Infinity : key;
    });
    const kindSign = by === "worst" ? sign : 0;
    return order.sort((a, b) => kindSign * (this.kinds[a] - this.kinds[b]) || keys[a] - keys[b] || a - b);
  }

  #merit(at) {
    const changed = this.is(at, "worse") || this.is(at, "better");
    return (changed ? this.change(at) : this.now.values[at]) * (this.view.lowerIsBetter ? -1 : 1);
  }
}

/** Writes a score with four significant digits, or as many more as keep it on its own side of each figure in `apart`. */
export function figure(value, apart = []) {
  if (Number.isNaN(value)) return "–";
  const exact = Number(value.toPrecision(12));
  for (let digits = 4; ; digits++) {
    const short = Number(exact.toPrecision(digits));
    if (apart.every((other) => Math.sign(short - other) === Math.sign(exact - other))) return String(short);
  }
}
