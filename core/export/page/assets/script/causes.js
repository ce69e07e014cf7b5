// Fills in the cases that a cause lists with their inputs and answers.
import { adviceOn, answersOf } from "./answers.js";
import { detailsOf } from "./kept.js";
import { CaseSet, viewOf } from "./scores.js";

const paramsIn = (hash) => new URLSearchParams(hash.slice(hash.indexOf("?")));

export async function explain(cause) {
  const view = viewOf(paramsIn(cause.dataset.link));
  const items = new Map([...cause.querySelectorAll(".lost > li")].map((item) => [paramsIn(item.querySelector("a").hash).get("case"), item]));
  const cases = new CaseSet(view);
  const never = () => false;
  await cases.load(never, new Set(items.keys()));
  const details = await detailsOf(view, [...items.keys()], never);
  for (const [id, item] of items) {
    const own = details.filter((detail) => detail.case === id);
    if (own.length) item.append(...answersOf(cases, cases.positions.get(id), own).filter(Boolean));
  }
  cause.querySelector(".lost").after(...adviceOn(view));
}
