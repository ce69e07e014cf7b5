// Building elements. Text reaches the document through `make` alone, as textContent.

export const byId = (id) => document.getElementById(id);

/** Writes as escapes the characters that could hide or rearrange text, but for line breaks and tabs. */
export function visible(text) {
  const escape = (c) => (c === "\n" || c === "\t" ? c : "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));
  return text.replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, escape);
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat()) {
    if (typeof child === "string") {
      const text = document.createTextNode("");
      text.textContent = visible(child);
      element.append(text);
    } else if (child) {
      element.append(child);
    }
  }
  return element;
}

/** Returns an HTML element. A child is text, an element, a list of those, or nothing. */
export const make = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const draw = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS(document.querySelector("svg").namespaceURI, tag), attributes, children);

/** Replaces an element's children. */
export function put(element, ...children) {
  element.replaceChildren();
  fill(element, {}, children);
}

export const grouped = (n) => n.toLocaleString("en-US");
export const counted = (n, noun) => `${grouped(n)} ${noun}${n === 1 ? "" : "s"}`;
export const someOf = (shown, all, noun) => (shown === all ? "" : `${grouped(shown)} of `) + counted(all, noun);
export const spaced = (name) => name.replaceAll("_", " ");
export const clipped = (text, most) => (text.length > most ? text.slice(0, Math.max(most - 1, 1)) + "…" : text);

/** Returns a key by which names sort as people count, with "c9" before "c10". */
export const naturalKey = (name) => name.replace(/\d+/g, (digits) => digits.padStart(20, "0"));

/** Returns an id that loses its middle where there is no room, since ids often differ only at the end. */
export function squeezed(id) {
  const [all, tail] = [[...id], 10];
  return make("span", { class: "squeezed" }, make("span", {}, clipped(all.slice(0, -tail).join(""), 300)), make("span", {}, all.slice(-tail).join("")));
}

/** Lets a long id break after its punctuation. */
export const breakable = (id) => id.split(/(?<=[./_])(?!\d)/).flatMap((part) => [part, make("wbr")]);

export const icon = (tone) => draw("svg", { class: "icon", "aria-hidden": "true" }, draw("use", { href: "#icon-" + tone }));
export const toned = (tone, text) => make("span", { class: "toned " + tone }, icon(tone), text);
export const badge = (tone, text) => make("span", { class: "badge " + tone }, icon(tone), text);

/** Returns a list of [name, value] pairs, less those with no value. */
export function facts(pairs) {
  const shown = pairs.filter(([, value]) => value);
  return make("dl", { class: "facts" }, shown.flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, value)]));
}

/** Fills a select from [value, label] pairs, and hides it if there is no choice. */
export function offer(select, choices) {
  put(select, choices.map(([value, label]) => make("option", { value }, clipped(label, 120))));
  select.hidden = choices.length < 2;
}

/** Runs a task, and says in the section if it breaks: a viewer must not look merely empty. */
export async function guarded(section, task) {
  try {
    await task();
  } catch (error) {
    section.querySelector(".fault")?.remove();
    section.prepend(make("p", { class: "fault", role: "alert" }, `This part cannot be shown: ${error.message}. Check the page with evpipe verify.`));
  }
}

/** Says at the top of a view what its link names in vain. With no words, it takes that back. */
export function sayUnknown(view, words) {
  view.querySelector(".unknown")?.remove();
  if (words) view.prepend(make("p", { class: "unknown", role: "alert" }, `The link names ${words}.`));
}

/** Scrolls a pane, and never the page, just enough to show an element in it. */
export function reveal(element, pane) {
  const [box, frame, margin] = [element.getBoundingClientRect(), pane.getBoundingClientRect(), 12];
  const lack = (start, end) => Math.min(box[start] - frame[start] - margin, Math.max(box[end] - frame[end] + margin, 0));
  pane.scrollBy(lack("left", "right"), lack("top", "bottom"));
}

/** Calls back after typing, and only once for the keys that came while the page was busy. */
export function onTyping(input, callback) {
  let timer;
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(callback, 10);
  });
}

/** Each call of `begin` makes stale the work that earlier calls began. */
export class Turns {
  #latest = 0;

  begin() {
    const mine = ++this.#latest;
    return () => mine !== this.#latest;
  }
}
