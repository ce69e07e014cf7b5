// Searching cases or traces. `tag=value` picks one slice exactly, and any other word may be anywhere in an id, a tag or kept text.
// Every term must hold, but two values of one tag mean either. Double quotes keep spaces in a term.

const NO_VALUE = "(no value)";
const WORD = String.raw`"(?:[^"\\]|\\.)*"`;
const TERM = new RegExp(String.raw`(${WORD}|[^\s"=]+)=(${WORD}|\(no value\)|\S*)|(${WORD}|\S+)`, "g");

function unquoted(word) {
  try {
    return word.startsWith('"') ? JSON.parse(word) : word;
  } catch {
    return word.replaceAll('"', ""); // it is still being typed
  }
}

/** Returns what to type for one value of a tag. */
export const termFor = (name, value) => `${name}=${/[^!-~]|["=(]/.test(value) ? JSON.stringify(value) : value || NO_VALUE}`;

export class Query {
  /** The terms that are not tags, in lower case. */
  words = [];
  #values = new Map();

  constructor(text, cases) {
    this.cases = cases;
    const [, name, rest] = text.trim().match(/^([^=]+)=(.*\s.*)$/s) ?? [];
    if (cases.tagNames.includes(name) && this.#occurs(name, rest)) {
      this.#values.set(name, [(value) => value === rest]);
      return;
    }
    for (const [term, tag, value, word] of text.matchAll(TERM)) {
      const known = tag && this.#tagCalled(unquoted(tag));
      if (known) this.#addSlice(known, value === NO_VALUE ? "" : unquoted(value));
      else this.words.push(unquoted(word ?? term).toLowerCase());
    }
  }

  #tagCalled(name) {
    const names = this.cases.tagNames;
    return names.includes(name) ? name : names.find((other) => other.toLowerCase() === name.toLowerCase());
  }

  #occurs(name, wanted) {
    const test = (value) => value === wanted;
    return this.cases.ids.some((_, at) => this.cases.someTag(at, name, test));
  }

  // "EN" and "en" are two slices if both occur.
  #addSlice(name, wanted) {
    const lower = wanted.toLowerCase();
    const test = this.#occurs(name, wanted) ? (value) => value === wanted : (value) => value.toLowerCase() === lower;
    this.#values.set(name, [...(this.#values.get(name) ?? []), test]);
  }

  /** Returns the positions that match. `texts`, if given, has each case's kept text in lower case, by id. */
  filter(positions, texts) {
    const { cases } = this;
    for (const [name, tests] of this.#values) {
      const test = (value) => tests.some((each) => each(value));
      positions = positions.filter((at) => cases.someTag(at, name, test));
    }
    const names = cases.tagNames;
    for (const word of this.words) {
      const holds = (text) => text.toLowerCase().includes(word);
      positions = positions.filter((at) => holds(cases.ids[at]) || texts?.get(cases.ids[at])?.includes(word) || names.some((name) => cases.someTag(at, name, holds)));
    }
    return positions;
  }
}
