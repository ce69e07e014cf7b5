// Marking the words in which two texts differ.
import { make } from "./dom.js";

// Past this many pairs of words, all between the common start and end is marked.
const MOST_PAIRS = 4_000_000;

// Scripts that have no spaces are compared a character at a time.
const wordsOf = (text) => text.match(/\s+|[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]\p{M}*|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{M}\p{N}])+|[^]/gu) ?? [];

/** Returns, for each of two lists, which of its items are in a longest sequence that both have. */
export function shared(a, b) {
  const kept = [new Uint8Array(a.length), new Uint8Array(b.length)];
  let [start, endA, endB] = [0, a.length, b.length];
  for (; start < endA && start < endB && a[start] === b[start]; start++) kept[0][start] = kept[1][start] = 1;
  while (endA > start && endB > start && a[endA - 1] === b[endB - 1]) kept[0][--endA] = kept[1][--endB] = 1;
  const [n, m] = [endA - start, endB - start];
  if (n * m > MOST_PAIRS) return kept;
  const longest = Array.from({ length: n + 1 }, () => new Uint16Array(m + 1));
  for (let i = n - 1; i >= 0; i--) {
    for (let j = m - 1; j >= 0; j--) longest[i][j] = a[start + i] === b[start + j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
  }
  for (let i = 0, j = 0; i < n && j < m; ) {
    if (a[start + i] === b[start + j]) kept[0][start + i++] = kept[1][start + j++] = 1;
    else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
    else j++;
  }
  return kept;
}

function marked(words, kept, tag) {
  const runs = [];
  words.forEach((word, i) => {
    // A lone space between two changed words would break up one change.
    const changed = !kept[i] || (word === " " && kept[i - 1] === 0 && kept[i + 1] === 0);
    if (runs.at(-1)?.changed === changed) runs.at(-1).text += word;
    else runs.push({ changed, text: word });
  });
  return runs.map(({ changed, text }) => (changed ? make(tag, {}, text) : text));
}

/** Returns the contents of two elements: the old text with what went marked, and the new with what came. */
export function differences(before, now) {
  const words = [wordsOf(before), wordsOf(now)];
  return shared(...words).map((kept, side) => marked(words[side], kept, side ? "ins" : "del"));
}
