// An event's payload, as people read it.
import { fieldsOf, textOf } from "./c1.js";
import { clipped, make } from "./dom.js";

const LONGEST_VALUE = 1200;
const MOST_FIELDS = 24;

/** Returns a value from its c1 text: an object as a list of its members, and anything else as text. */
export function valueBlock(text) {
  const fields = fieldsOf(text);
  return fields.size ? payloadList(fields) : make("p", { class: "said", dir: "auto" }, clipped(textOf(text), LONGEST_VALUE) || make("i", {}, "(empty)"));
}

/** Returns a list of some members, the tool first, or nothing if there is none. */
export function payloadList(fields) {
  const rows = [...fields].sort(([a], [b]) => (b === "tool") - (a === "tool")).slice(0, MOST_FIELDS);
  if (fields.size > rows.length) rows.push(["…", `"and ${fields.size - rows.length} more"`]);
  return rows.length > 0 && make("dl", { class: "fields" }, rows.flatMap(([name, text]) => [
    make("dt", {}, clipped(name, 100)), make("dd", { dir: "auto" }, clipped(textOf(text), LONGEST_VALUE)),
  ]));
}
