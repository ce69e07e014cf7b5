// A trace as a conversation, with each tool call beside its result. A long one is shown a stretch at a time.
import { quoted, textOf } from "./c1.js";
import { shared } from "./difference.js";
import { clipped, counted, make, put, reveal, spaced, toned, Turns } from "./dom.js";
import { toneOfEvent } from "./events.js";
import { payloadList, valueBlock } from "./payload.js";
import { newlySaid } from "./prompts.js";

const STRETCH = 200;
const SPEAKERS = { input_received: "User", llm_request: "Prompt", llm_response: "Model" };
const SPEECH = ["text", "input", "output", "content", "prompt", "answer", "response", "message"];
const ENDINGS = ["tool_result", "tool_error"];
// These say nothing to a reader, unless a finding cites them or they hold speech.
const ROUTINE = ["llm_request", "node_started", "node_finished"];
const PLUMBING = ["tool", "call_id", "overlaps"];

const textIn = (event, name) => (event.fields.has(name) && event.fields.get(name) !== "null" ? textOf(event.fields.get(name)) : "");
const speechOf = (event) => SPEECH.find((name) => textIn(event, name));
const userWordsIn = ({ type, fields }) => (type === "llm_request" && fields.has("input") ? newlySaid(fields.get("input")) : null);
// A reply with an empty text only called tools, which have turns of their own.
const isRoutine = ({ type, fields }) => ROUTINE.includes(type) || (type === "llm_response" && fields.get("text") === '""');
/** Says whether a run's importer left out a field, in whole or in part. */
const withholds = (run, field) => (run.withheld ?? []).some((path) => path.split(".")[0] === field);

/** Marks each request that opens a run and has nothing to show, so that the model does not seem to act unasked. */
function markUnheard(events) {
  let opens = false;
  for (const event of events) {
    event.isUnheard = opens && event.type === "llm_request" && !(event.userWords ?? speechOf(event));
    opens = event.type === "run_started" || (opens && !Object.hasOwn(SPEAKERS, event.type));
  }
}

/** Groups events into turns: a tool call with what came of it, or any other event alone. */
function turnsOf(events) {
  const [turns, waiting] = [[], []];
  for (const event of events) {
    const agrees = (call, name) => !textIn(call, name) || !textIn(event, name) || textIn(call, name) === textIn(event, name);
    const call = ENDINGS.includes(event.type) ? waiting.findIndex(([each]) => agrees(each, "call_id") && agrees(each, "tool")) : -1;
    if (call >= 0) waiting.splice(call, 1)[0].push(event);
    else if (!isRoutine(event) || event.finding || event.isUnheard || (event.userWords ?? speechOf(event))) turns.push([event]);
    if (event.type === "tool_called") waiting.push(turns.at(-1));
  }
  return turns;
}

/** Returns a payload's main member, if that is all that it has to say, and else its members. */
function bodyOf({ fields }, main) {
  const rest = new Map([...fields].filter(([name]) => !PLUMBING.includes(name)));
  const [value] = [rest.get(main), rest.delete(main)];
  return [value && value !== "{}" && valueBlock(value), payloadList(rest)];
}

export class Conversation {
  #reads = new Turns();
  #boxes = [];
  /** Each tool call that is shown, as {signature, element}. */
  calls = [];

  /** `seek(position)`, if given, hears of a click on an event. */
  constructor(element, seek) {
    this.element = element;
    this.seek = seek ?? ((position) => this.show(position));
    element.addEventListener("click", ({ target }) => {
      const at = target.closest("[data-at]")?.dataset.at;
      if (at && getSelection().isCollapsed) this.seek(Number(at));
    });
  }

  /** Shows the stretch of a trace around a position, from its top. */
  async open(events, findings, position) {
    const stale = this.#reads.begin();
    const from = Math.max(Math.min(position - STRETCH / 2, events.length - STRETCH), 0);
    const to = Math.min(from + STRETCH, events.length);
    Object.assign(this, { events, findings, from, to });
    const read = [];
    for (let at = from; at < to && !stale(); at++) {
      const finding = findings.find(({ event }) => event === at) ?? findings.find(({ partner }) => partner === at);
      const event = { at, type: events.type(at), fields: await events.fields(at), finding };
      read.push({ ...event, userWords: userWordsIn(event) });
    }
    if (stale()) return;
    if (withholds(events.run, "input")) markUnheard(read);
    [this.#boxes, this.calls] = [[], []];
    const more = (count, noun, at) => count > 0 && make("button", { type: "button", "data-at": at }, counted(count, noun));
    put(this.element, more(from, "earlier event", from - 1), make("ol", {}, turnsOf(read).map((turn) => this.#turn(turn))), more(events.length - to, "later event", to));
    this.element.scrollTop = 0;
  }

  /** Marks the event at a position, and scrolls to it unless told to `stay`. */
  async show(position, stay) {
    if (position < this.from || position >= this.to) await this.open(this.events, this.findings, position);
    const nearest = this.#boxes.findLast((box, at) => box && this.from + at <= position);
    this.#boxes.forEach((box, at) => box.classList.toggle("current", this.from + at === position));
    if (nearest && !stay) reveal(nearest, this.element);
  }

  #turn([event, ending]) {
    if (event.type === "tool_called") return this.#call(event, ending);
    if (ENDINGS.includes(event.type)) return make("li", { class: "exchange" }, this.#lacking("No call", this.from > 0), this.#ending(event, textIn(event, "tool")));
    if (event.userWords) return make("li", {}, this.#box(event, "speech user", "User", "", valueBlock(quoted(event.userWords))));
    if (event.isUnheard) return make("li", {}, this.#box(event, "note", "Prompt (no text from a user was kept)", ""));
    const [speaker, speech] = [Object.hasOwn(SPEAKERS, event.type) && SPEAKERS[event.type], speechOf(event)];
    if (speaker && speech) return make("li", {}, this.#box(event, "speech " + speaker.toLowerCase(), speaker, textIn(event, "model"), valueBlock(event.fields.get(speech))));
    const title = event.type === "llm_response" ? `Model${event.fields.has("text") ? "" : " (its text was not kept)"}` : spaced(clipped(event.type, 100));
    const gist = [...event.fields].filter(([name]) => name !== "call_id").map(([name, text]) => [name, clipped(textOf(text), 120)]).filter(([, text]) => text).map((pair) => pair.join(": "));
    return make("li", {}, this.#box(event, "note", title, clipped(gist.join(", "), 240)));
  }

  #call(event, ending) {
    const tool = textIn(event, "tool");
    const element = this.#box(event, "call", ["Calls ", make("code", {}, clipped(tool, 100) || "a tool")], "", this.#body(event, "args"));
    if (ending?.fields.get("args") === event.fields.get("args")) ending?.fields.delete("args");
    this.calls.push({ signature: `${tool} ${event.fields.get("args")}`, element });
    return make("li", { class: "exchange" }, element, ending ? this.#ending(ending, "") : this.#lacking("No result", this.to < this.events.length));
  }

  #ending(event, tool) {
    return event.type === "tool_error" ? this.#box(event, "result", "Error", tool, this.#body(event, "error")) : this.#box(event, "result", "Result", tool, this.#body(event, "result"));
  }

  /** Tells a field that was withheld from one that was empty. */
  #body(event, field) {
    const isWithheld = !event.fields.has(field) && withholds(this.events.run, field);
    return [isWithheld && make("p", { class: "count" }, `${field} not kept`), ...bodyOf(event, field)];
  }

  #lacking(words, mayBeElsewhere) {
    return make("p", { class: "box lacking" }, words + (mayBeElsewhere ? " among the events shown" : " was recorded"));
  }

  #box({ at, type, finding }, style, title, aside, body) {
    const tone = toneOfEvent(type);
    const role = finding?.event === at ? "finding" : "partner";
    const box = make("div", { class: `box ${style}${finding ? ` cited ${finding.tone} is-${role}` : ""}`, "data-at": at },
      make("p", { class: "who" },
        make("b", {}, tone ? toned(tone, title) : title), finding && toned(finding.tone, role),
        make("span", { class: "count gist" }, [this.events.node(at), aside].filter(Boolean).map((text) => clipped(text, 240)).join(" · ")),
        make("span", { class: "count" }, `#${this.events.number(at)}`)),
      body);
    return (this.#boxes[at - this.from] = box);
  }
}

/** Marks the tool calls of each of two conversations that the other does not make at that point, if both are shown whole. */
export function markOwnCalls(...both) {
  if (both.some(({ events }) => events.length > STRETCH)) return;
  shared(...both.map(({ calls }) => calls.map(({ signature }) => signature))).forEach((kept, side) => {
    both[side].calls.forEach(({ element }, i) => kept[i] || element.querySelector("b").after(make("ins", {}, "differs")));
  });
}
