// One case, as people read it: its input, and then the baseline's answer beside the candidate's.
import { linkTo } from "./address.js";
import { data } from "./bundle.js";
import { differences } from "./difference.js";
import { counted, grouped, make } from "./dom.js";
import { keepsText, withFields } from "./kept.js";
import { termFor } from "./query.js";
import { figure } from "./scores.js";

const LONGEST_TEXT = 20_000;
const [LONG_TEXT, LONG_LINES] = [600, 10];
const QUESTION = /^(input|question|prompt|query|vars|doc|arguments|instruction)/;

const isAnswer = (name) => data.answerFields.includes(name.split(".")[0]);
const isTraceId = (name, run) => name === data.traceField && run.traced.length > 0;
// What was asked comes first, then what was answered, and then what was made of that.
const rankOf = (name) => (QUESTION.test(name) ? 0 : isAnswer(name) ? 1 : 2);
const inOrder = (names) => [...new Set(names)].sort((a, b) => rankOf(a) - rankOf(b));
const shortened = (text) => text.slice(0, LONGEST_TEXT).replaceAll("\r\n", "\n");

/** Takes a text's contents with its differences marked, if it has a partner. */
function field(name, text, marked) {
  const blank = !text.trim() && make("i", {}, text ? "(only white space)" : "(empty)");
  const shown = make("dd", { dir: "auto" }, blank || marked || shortened(text));
  if (text.length > LONGEST_TEXT) shown.append(make("i", {}, ` … and ${grouped(text.length - LONGEST_TEXT)} more characters, which are in the bundle`));
  // A long text scrolls, which the keyboard must be able to do too.
  if (text.length > LONG_TEXT || text.split("\n", LONG_LINES).length === LONG_LINES) Object.assign(shown, { className: "long", tabIndex: 0 });
  return [make("dt", {}, name), shown];
}

const fieldList = (rows) => rows.length > 0 && make("dl", { class: "fields" }, rows.flat());

/** Returns the attempt that shows a change: on a noisy system the first could be right on the side that got worse. */
function telling(attempts, highest) {
  const scored = attempts.filter(({ score }) => !Number.isNaN(score));
  const withText = scored.filter(({ fields }) => fields.size);
  return (withText.length ? withText : scored).reduce((best, next) => ((highest ? next.score > best.score : next.score < best.score) ? next : best), withText[0] ?? scored[0]) ?? attempts[0];
}

class Column {
  constructor(cases, at, side, details) {
    const isCandidate = side === cases.now;
    Object.assign(this, { view: cases.view, value: side.values[at], attempts: withFields(side.attempts(at), details) });
    this.id = cases.ids[at];
    [this.beside] = cases.view.sides[isCandidate ? 1 : 0].flatMap((place) => data.runs[place].traced);
    this.runs = cases.view.sides[isCandidate ? 0 : 1].map((place) => data.runs[place]);
    this.role = cases.before && (isCandidate ? "Candidate" : "Baseline");
    const fell = cases.before && cases.change(at) ? cases.change(at) < 0 : !cases.view.lowerIsBetter;
    this.shown = telling(this.attempts, isCandidate !== fell);
    this.fields = this.shown?.fields ?? new Map();
  }

  #score(score) {
    return Number.isNaN(score) ? "not scored" : "scored " + figure(score, this.view.apart);
  }

  #name(attempt) {
    const number = attempt.name || this.attempts.filter(({ run }) => run === attempt.run).indexOf(attempt) + 1;
    return `Attempt ${number}${this.runs.length > 1 ? " of " + attempt.run.id : ""}, ${this.#score(attempt.score)}`;
  }

  /** Returns a link to the trace that an attempt's score was derived from, or else to those of its case, if its run has any. */
  #traceLink({ run, fields }) {
    if (!run.traced.length) return null;
    const trace = fields.get(data.traceField);
    const href = linkTo("traces", { run: run.traced[0], ...(trace ? { trace } : { q: termFor("case", this.id) }), beside: this.beside !== run.traced[0] ? this.beside : null });
    return make("a", { class: "next", href }, trace ? `Read the trace ${trace}` : "Find its traces");
  }

  /** `inputs` has the fields that are shown above, and `marked` the contents of those that differ from the other side's. */
  element(inputs, marked) {
    const [run] = this.runs;
    const own = (fields) => inOrder(fields.keys()).filter((name) => inputs.get(name) !== fields.get(name) && !isTraceId(name, run));
    const listed = (attempt) => make("li", {}, make("p", { class: "count" }, this.#name(attempt)), fieldList(own(attempt.fields).map((name) => field(name, attempt.fields.get(name)))), this.#traceLink(attempt));
    const several = this.attempts.length > 1;
    return make("div", { class: "answer" },
      make("p", { class: "who" }, make("b", {}, this.role || "Result"), make("span", { class: "count" }, run.system || run.id), this.shown && make("b", { class: "score" }, this.#score(this.value))),
      !this.shown && make("p", {}, make("i", {}, `The ${this.role.toLowerCase()} does not have this case.`)),
      several && this.fields.size > 0 && make("p", { class: "count" }, this.#name(this.shown)),
      fieldList(own(this.fields).map((name) => field(name, this.fields.get(name), marked.get(name)))),
      this.shown && this.#traceLink(this.shown),
      several && make("details", {},
        make("summary", {}, `${counted(this.attempts.length, "attempt")}: ${this.attempts.map(({ score }) => figure(score, this.view.apart)).join(", ")}`),
        make("ol", {}, this.attempts.map(listed))));
  }
}

/** Returns the elements that show a case. `details` are those that were kept of it. */
export function answersOf(cases, at, details) {
  const columns = cases.sides.map((side) => new Column(cases, at, side, details)).reverse();
  const held = columns.map(({ fields }) => fields).filter((fields) => fields.size);
  const inputs = new Map();
  const marked = columns.map(() => new Map());
  for (const name of inOrder(held.flatMap((fields) => [...fields.keys()]))) {
    if (isTraceId(name, columns.at(-1).runs[0])) continue;
    const texts = held.map((fields) => fields.get(name));
    if (!isAnswer(name) && texts.every((text) => text === texts[0]) && (held.length > 1 || QUESTION.test(name))) inputs.set(name, texts[0]);
    else if (texts.length > 1 && !texts.includes(undefined)) differences(...texts.map(shortened)).forEach((contents, i) => marked[i].set(name, contents));
  }
  return [
    fieldList([...inputs].map(([name, text]) => field(name, text))),
    make("div", { class: "answers" }, columns.map((column, i) => column.element(inputs, marked[i]))),
  ];
}

/** Returns a line for each side of a view that kept no text, which names the setting that keeps it. */
export function adviceOn(view) {
  const bare = view.sides.filter((side) => side.length).map(([place]) => data.runs[place]).filter((run) => run.keep && !keepsText(run));
  return bare.map((run) => make("p", { class: "advice" }, `No text was kept of the cases of ${run.id}. ${run.keep}`));
}
