// Shows the scores of the case that the address names, in every verified run.
"use strict";

// The files in cases/ are scripts that put their data here, as a page at file:// may fetch nothing.
const data = new Map();
window.evpipeData = data;

function load(name) {
  return new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.src = `cases/${name}.js`;
    script.onload = () => resolve(data.get(name));
    script.onerror = () => reject(new Error(`${script.src} could not be loaded`));
    document.head.append(script);
  });
}

// The 32-bit FNV-1a hash, by which the site sorts cases into files.
function hashOf(text) {
  let hash = 0x811c9dc5;
  for (const byte of new TextEncoder().encode(text)) hash = Math.imul(hash ^ byte, 0x01000193);
  return hash >>> 0;
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Returns, for each metric and source, the case's scores by the id of their run.
async function scoresOf(id, batches) {
  const parts = await Promise.all(batches.map(({ name, parts }) => load(`${name}-${hashOf(id) % parts}`)));
  const series = new Map();
  for (const { columns, cases } of parts) {
    for (const [column, mean, scored, missing] of cases.find(([other]) => other === id)?.[1] ?? []) {
      const { run, metric, source, system } = columns[column];
      const key = JSON.stringify([metric, source]);
      if (!series.has(key)) series.set(key, { metric, source, byRun: new Map() });
      const { byRun } = series.get(key);
      byRun.set(run, [...(byRun.get(run) ?? []), { system, mean, scored, missing }]);
    }
  }
  return [...series.values()];
}

// Returns the rows of one metric, newest first. Where a run has several systems, each is set against its own past.
function rowsOf(byRun, runs) {
  const rows = [];
  const last = new Map();
  for (const run of runs) {
    const scores = byRun.get(run.id) ?? [];
    for (const { system, mean, scored, missing } of scores) {
      const line = scores.length > 1 ? system : "";
      const score = mean || "none";
      const change = last.has(line) && last.get(line) !== score ? `was ${last.get(line)}` : "";
      last.set(line, score);
      const name = element("code", {}, run.id);
      const attempts = missing ? `${scored + missing}, ${missing} unscored` : String(scored);
      rows.push(element("tr", { className: change ? "changed" : "" },
        element("th", { scope: "row" }, run.page ? element("a", { href: run.page }, name) : name),
        ...[score, change, attempts, system, run.stored, run.commit, run.names].map((text) => element("td", {}, text))));
    }
  }
  return rows.reverse();
}

function sectionOf({ metric, source, byRun }, runs) {
  const headings = ["Run", "Score", "Change", "Attempts", "System", "Stored (UTC)", "Commit", "Names"];
  const table = element("table", {},
    element("thead", {}, element("tr", {}, ...headings.map((text) => element("th", { scope: "col" }, text)))),
    element("tbody", {}, ...rowsOf(byRun, runs)));
  return element("section", {},
    element("h2", {}, metric, " ", element("span", { className: "quiet" }, source)),
    element("div", { className: "scroll", tabIndex: 0, role: "group", ariaLabel: `Scores on ${metric}` }, table));
}

async function show(id) {
  const { runs, batches } = await load("index");
  const series = await scoresOf(id, batches);
  document.getElementById("history").replaceChildren(...series.map((one) => sectionOf(one, runs)));
  const having = runs.filter((run) => series.some(({ byRun }) => byRun.has(run.id))).length;
  if (having === 0) return `No verified run has a case with the id “${id}”.`;
  return `“${id}” is in ${having} of the ${runs.length} verified runs that have scores. A score is the mean of its attempts.`;
}

const wanted = new URLSearchParams(location.search).get("id");
if (wanted) {
  const status = document.getElementById("status");
  document.getElementById("case-id").value = wanted;
  status.textContent = "Loading…";
  show(wanted).catch((error) => `The history cannot be shown: ${error.message}.`).then((text) => { status.textContent = text; });
}
