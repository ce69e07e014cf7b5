// A trace's findings, each with the events that it is about.
import { breakable, counted, make, toned } from "./dom.js";
import { payloadList } from "./payload.js";

const MOST_FINDINGS = 30;
const MOST_RULINGS = 60;

const nameLink = ({ name, anchor }) => (anchor ? make("a", { href: "#" + anchor }, breakable(name)) : make("span", {}, breakable(name)));

function jump(events, at, seek, ...contents) {
  const button = make("button", { type: "button", class: "link", title: `Go to event ${events.number(at)}` }, contents);
  button.addEventListener("click", () => seek(at));
  return button;
}

async function citedEvent(role, events, at, seek) {
  if (at === null || at >= events.length) return null;
  return make("div", { class: "answer" },
    make("p", { class: "who" }, make("b", {}, role), jump(events, at, seek, `event ${events.number(at)}`), make("span", { class: "count" }, events.type(at))),
    payloadList(await events.fields(at)));
}

/** Returns one side of a trajectory. Each call may have a `mark`, and one `diverges`. */
function callList(role, calls, events, seek) {
  const item = ({ call, mark, diverges, event }) => make("li", diverges ? { class: "diverges" } : {},
    make("code", {}, event < events.length ? jump(events, event, seek, call) : call),
    mark && toned("bad", mark), diverges && make("span", { class: "count" }, "first difference"));
  return make("div", { class: "answer" }, make("p", { class: "who" }, make("b", {}, role)),
    calls.length ? make("ol", { class: "calls", start: calls[0].number }, calls.map(item)) : make("i", {}, "No calls"));
}

async function findingCard(finding, events, seek) {
  const { ruling, event, partner, expected, actual } = finding;
  const sides = expected
    ? [callList("Expected", expected, events, seek), callList("Actual", actual, events, seek)]
    : await Promise.all([citedEvent("Cited", events, event, seek), citedEvent("Partner", events, partner, seek)]);
  const text = finding.text ?? `This trace breaks the rule${ruling.rule && ": " + ruling.rule}`;
  return make("li", { class: "finding " + finding.tone, tabindex: -1, "data-event": event ?? "" },
    make("p", { class: "ruling" }, make("b", {}, nameLink(ruling)), toned(finding.tone, ruling.words)),
    make("p", {}, text), sides.some(Boolean) && make("div", { class: "answers" }, sides));
}

/** Returns the contents of the pane. `silent` is what `Rulings.silentOn` gives, and `seek(position)` moves the playhead. */
export async function findingsPane(findings, silent, events, seek) {
  const cards = await Promise.all(findings.slice(0, MOST_FINDINGS).map((finding) => findingCard(finding, events, seek)));
  const others = silent.slice(0, MOST_RULINGS).map(([ruling, tone, words]) => make("li", {}, nameLink(ruling), toned(tone, words)));
  const more = (count, noun) => count > 0 && make("p", { class: "count" }, `and ${counted(count, noun)}`);
  return [
    cards.length > 0 && make("ul", {}, cards), more(findings.length - cards.length, "more finding"),
    others.length > 0 && make("ul", { class: "others", "aria-label": "Other decisions on its run" }, others), more(silent.length - others.length, "more decision"),
    !cards.length && !others.length && make("p", { class: "count" }, "No rule about traces was decided on this run."),
  ];
}
