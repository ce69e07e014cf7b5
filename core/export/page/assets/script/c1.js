// Showing c1 text. It is never parsed as a whole, as JSON.parse would refuse NaN and round big integers.
import { grouped, make } from "./dom.js";

const LONGEST_SHOWN = 100_000;

/** Returns a string's c1 text. */
export const quoted = (text) =>
  JSON.stringify(text).replace(/[\x7f-\uffff]/g, (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));

/** Turns the escapes of characters beyond ASCII back into those characters. */
export function readable(text) {
  if (!text.includes("\\u")) return text;
  return text.replace(/\\\\|\\u(?!00[0-7])([0-9a-f]{4})/g, (all, hex) => (hex ? String.fromCharCode(parseInt(hex, 16)) : all));
}

/** Returns the c1 text of an event's four members. */
export function membersOf(line) {
  const payload = line.indexOf(',"payload":');
  const type = line.lastIndexOf(',"type":"');
  const seq = line.lastIndexOf(',"seq":', type);
  return { node: line.slice(11, payload), payload: line.slice(payload + 11, seq), seq: line.slice(seq + 7, type), type: line.slice(type + 8, -1) };
}

/** Returns a node's id or a type as text, and "" for null. */
export function nameOf(text) {
  if (text.startsWith('"')) return JSON.parse(text);
  return text === "null" ? "" : text;
}

/** Returns a string's own text, and any other value's c1 text. */
export const textOf = (text) => (text.startsWith('"') ? JSON.parse(text) : readable(text));

/** Returns the c1 text of each member of an object, by name. Any other value has none. */
export function fieldsOf(text) {
  const fields = new Map();
  let [depth, name, start] = [0, null, 0];
  for (const { 0: token, index } of text.startsWith("{") ? text.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],]/g) : []) {
    if (depth === 1 && name === null && token.startsWith('"')) {
      [name, start] = [JSON.parse(token), index + token.length + 1];
    } else if (depth === 1 && name !== null && (token === "," || token === "}")) {
      fields.set(name, text.slice(start, index));
      name = null;
    }
    if (token === "{" || token === "[") depth++;
    else if (token === "}" || token === "]") depth--;
  }
  return fields;
}

/** Returns the tool that a payload names, or "". It is usually the last member, which spares reading the others. */
export function toolOf(payload) {
  const last = payload.slice(payload.lastIndexOf('"tool":') - 1).match(/^[,{]"tool":("[^"\\]*")\}$/);
  return nameOf(last?.[1] ?? fieldsOf(payload).get("tool") ?? "null");
}

// An escape takes six characters for one, so this much c1 text is enough for some that are readable.
const readableStart = (text, length) => readable(text.slice(0, 6 * length)).slice(0, length);

/** Returns the start of a payload, with less punctuation. A tool's name, which sorts last, is put first. */
export function gist(text) {
  const tool = `"tool":${quoted(toolOf(text))}`;
  const at = text.lastIndexOf("," + tool);
  const ordered = at < 0 ? text : `{${tool},${text.slice(1, at)}${text.slice(at + tool.length + 1)}`;
  return readableStart(ordered, 160).replace(/^\{|\}$/g, "").replace(/(^|[,{])"(\w+)":/g, (_, lead, key) => `${lead === "," ? ", " : lead}${key}: `);
}

const WHITE_SPACE = { "\\r\\n": "\n", "\\n": "\n", "\\t": "\t" };

/** Returns a value laid out on indented lines. */
export function pretty(text) {
  const parts = [];
  let depth = 0;
  const indent = () => "\n" + "  ".repeat(Math.min(depth, 20));
  const shown = readable(text);
  for (const [token] of shown.slice(0, LONGEST_SHOWN).matchAll(/"(?:[^"\\]+|\\.)*"?:?|\{\}|\[\]|[{}[\],]|[^"{}[\],]+/g)) {
    if (token === "{" || token === "[") {
      depth++;
      parts.push(token + indent());
    } else if (token === "}" || token === "]") {
      depth--;
      parts.push(indent() + token);
    } else if (token === ",") {
      parts.push(token + indent());
    } else if (token.endsWith('":')) {
      parts.push(make("span", { class: "key" }, token), " ");
    } else {
      parts.push(token.replace(/\\r\\n|\\./g, (escape) => WHITE_SPACE[escape] ?? escape));
    }
  }
  if (shown.length > LONGEST_SHOWN) parts.push(`\n… and ${grouped(shown.length - LONGEST_SHOWN)} more characters, which are in the bundle`);
  return make("pre", {}, parts);
}
