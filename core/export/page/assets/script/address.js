// The address holds the state of every view, so that a link, Reload and Back all show the same thing.
// In "#cases?case=c7&traces.trace=t1" the anchor is the view in front. The keys of the others start with their name.
import { byId, guarded } from "./dom.js";

// A change to one of these keys is a step for Back to undo. A search or the playhead is not.
const SUBJECTS = ["run", "metric", "baseline", "case", "trace", "node"];
// Browsers refuse a page that changes its address too often, as dragging the playhead would.
const WRITE_PAUSE = 150;

const views = new Map();
let front = "";
let pending = null;
let pause = 0;

/**
 * Gives the element `name` a place in the address. `make(element)` returns the view, on first use. The view's
 * `open(params)` must show just what the params say, and its `focus()`, if any, takes the keyboard to it.
 * It returns a function that opens the view unless it is open.
 */
export function register(name, make) {
  const view = { element: byId(name), make, query: "", opening: 0 };
  views.set(name, view);
  return () => view.made || show(view, view.query);
}

/** Puts a view's state in the address, less its empty values. A call made while the view opens is ignored. */
export function remember(name, state) {
  const view = views.get(name);
  const [was, now] = [new URLSearchParams(view.query), paramsOf(state)];
  if (view.opening || (front === name && String(now) === view.query)) return;
  if (front !== name || SUBJECTS.some((key) => was.get(key) !== now.get(key))) pending = "pushState";
  pending ??= "replaceState";
  [front, view.query] = [name, String(now)];
  if (!pause) write();
}

/** Returns the target of a link to a view in some state. */
export const linkTo = (name, state) => `#${name}?${paramsOf(state)}`;

const paramsOf = (state) => new URLSearchParams(Object.entries(state).filter(([, value]) => (value ?? "") !== ""));

function addressNow() {
  const params = new URLSearchParams(views.get(front)?.query);
  for (const [name, { query }] of views) {
    if (name !== front) new URLSearchParams(query).forEach((value, key) => params.append(`${name}.${key}`, value));
  }
  return `#${front}${params.size ? "?" + params : ""}`;
}

function write() {
  clearTimeout(pause);
  pause = pending && setTimeout(write, WRITE_PAUSE);
  if (pending) history[pending]({}, "", addressNow());
  pending = null;
}

async function show(view, query) {
  view.query = query;
  view.opening++;
  await guarded(view.element, () => (view.made ??= view.make(view.element)).open(new URLSearchParams(query)));
  view.opening--;
}

/** Returns the part of an address's params that is one view's. */
function queryOf(name, params) {
  const own = [...params].map(([key, value]) => [key.includes(".") ? key : `${front}.${key}`, value]).filter(([key]) => key.startsWith(name + "."));
  return String(new URLSearchParams(own.map(([key, value]) => [key.slice(name.length + 1), value])));
}

/** Shows what the address says. A link changes only the views that it names; an entry of the history has them all. */
async function follow(entry, ...opened) {
  const [, anchor, query] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  [front, pending] = [anchor, null];
  for (const [name, view] of views) {
    const wanted = queryOf(name, new URLSearchParams(query));
    if (entry ? wanted !== view.query : wanted) opened.push(show(view, wanted));
  }
  history.replaceState(entry ?? {}, "", anchor ? addressNow() : location.href);
  const arrive = () => !entry && (query || opened.length) && front === anchor && byId(anchor)?.scrollIntoView();
  arrive();
  await Promise.all(opened);
  arrive();
  if (front !== anchor) return;
  const left = entry?.left && [...document.links].find((link) => link.hash === entry.left && link.checkVisibility());
  if (entry) document.activeElement?.blur();
  if (left) left.focus({ preventScroll: true });
  else if (query) views.get(anchor)?.made?.focus?.();
}

/** Shows the address that the page was opened with, and each one after it. `laidOut` settles once the page stops growing. */
export function followAddress(laidOut) {
  addEventListener("popstate", () => follow(history.state));
  addEventListener("click", (event) => {
    const link = event.target.closest?.('a[href^="#"]');
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    write();
    history.replaceState({ left: link.hash }, ""); // for Back to put the focus there
    if (link.hash === location.hash && link.hash.includes("?")) {
      event.preventDefault();
      follow(null);
    }
  });
  follow(null, laidOut);
}
