import { followAddress, register } from "./address.js";
import { bundleSize, data, slice } from "./bundle.js";
import { CaseTable } from "./cases.js";
import { explain } from "./causes.js";
import { byId, guarded, make } from "./dom.js";
import { EvidenceGraph } from "./graph.js";
import { TraceViewer } from "./traces.js";

// The viewers of a larger bundle wait until they are nearly in view.
const READ_AT_ONCE = 1 << 20;

function openWhenNear(element, open) {
  if (bundleSize() <= READ_AT_ONCE) queueMicrotask(open);
  else new IntersectionObserver((entries) => entries.some((entry) => entry.isIntersecting) && open(), { rootMargin: "200px" }).observe(element);
}

function download(what) {
  const [name, content] = {
    bundle: () => [`${data.name}.evp`, slice(0, bundleSize())],
    graph: () => [`${data.name}.graph.json`, data.graph],
    record: () => [`${data.name}.record.json`, data.record],
  }[what]();
  const url = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  make("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

function start() {
  if (!byId("evpipe-bundle")) throw new Error("the page is cut short");
  for (const [id, View] of [["cases", CaseTable], ["traces", TraceViewer]]) {
    if (byId(id)) openWhenNear(byId(id), register(id, (element) => new View(element)));
  }
  queueMicrotask(register("graph", (element) => new EvidenceGraph(element)));
  const causes = [...document.querySelectorAll(".cause")];
  // The causes are above the views, which must not be scrolled to until those have their height.
  followAddress(Promise.all(causes.map((cause) => guarded(cause, () => explain(cause)))));
  addEventListener("click", ({ target }) => {
    if (target.dataset?.download) guarded(byId("verify"), () => download(target.dataset.download));
  });
}

document.documentElement.classList.add("scripted");
addEventListener("DOMContentLoaded", () => guarded(document.querySelector("main"), start));
