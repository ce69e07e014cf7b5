// The text that a pipeline chose to keep of its cases.
import { data, eachSegment, segmentsOf } from "./bundle.js";
import { quoted } from "./c1.js";

// More compressed text than this is not held in memory to be searched.
const MOST_SEARCHED = 24 << 20;

const runsOf = (view) => view.sides.flat().map((place) => data.runs[place]);

// The cases in each segment that has been read for searching, so that choosing a case need not read them all again.
const idsIn = new Map();

export const keepsText = (run) => segmentsOf(run, "details-").length > 0;

/** Returns the details of some cases in a view's runs, each as {run, case, attempt, fields}. */
export async function detailsOf(view, ids, stale) {
  const needles = ids.map((id) => `"case":${quoted(id)},`);
  const found = [];
  const holds = (segment) => !idsIn.has(segment) || ids.some((id) => idsIn.get(segment).includes(id));
  for (const run of runsOf(view)) {
    for await (const [, lines] of eachSegment(segmentsOf(run, "details-").filter(holds))) {
      if (stale()) return [];
      for (const line of lines) if (needles.some((needle) => line.includes(needle))) found.push({ ...JSON.parse(line), run });
    }
  }
  return found.filter((detail) => ids.includes(detail.case));
}

let latest = {};

/** Returns a promise of each case's text in lower case, by id, or of null if there is too much to search. */
export function textsOf(view) {
  const sides = String(view.sides.flat());
  if (latest.sides !== sides) latest = { sides, texts: readTexts(runsOf(view).flatMap((run) => segmentsOf(run, "details-"))) };
  return latest.texts;
}

async function readTexts(segments) {
  if (segments.reduce((sum, { size }) => sum + size, 0) > MOST_SEARCHED) return null;
  const texts = new Map();
  idsIn.clear();
  for await (const [segment, lines] of eachSegment(segments)) {
    idsIn.set(segment, lines.map((line) => {
      const { case: id, fields } = JSON.parse(line);
      texts.set(id, `${texts.get(id) ?? ""}\n${Object.values(fields).join("\n").toLowerCase()}`);
      return id;
    }));
  }
  return texts;
}

/** Gives each of a side's attempts at one case the fields that were kept for it. */
export function withFields(attempts, details) {
  return attempts.map((attempt) => {
    const same = (other) => other.run === attempt.run && (other.name ?? other.attempt ?? "") === attempt.name;
    const [twins, own] = [attempts.filter(same), details.filter(same)];
    const shared = details.filter((detail) => detail.run === attempt.run && !detail.attempt && !same(detail));
    // Repeats that have no names were stored in the order of their details.
    const mine = twins.length > 1 && twins.length === own.length ? [own[twins.indexOf(attempt)]] : own;
    return { ...attempt, fields: new Map([...shared, ...mine].flatMap(({ fields }) => Object.entries(fields))) };
  });
}
