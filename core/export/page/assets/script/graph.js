// The evidence graph, from what was measured on the left to what is claimed on the right.
import { remember } from "./address.js";
import { data, toneOf } from "./bundle.js";
import { breakable, byId, clipped, counted, draw, facts, make, put, reveal, sayUnknown, spaced, toned } from "./dom.js";
import { arrange } from "./layout.js";

const NODE = { height: 62, channel: 36, spacing: 8, narrowest: 116, widest: 240, margin: 20 };
// A node of one of these types stands no further left than this.
const FIRST_LAYERS = { run: 1, estimate: 2, proof: 2, decision: 3, hazard: 4, claim: 4, signoff: 4 };
const MOST_OF_A_TYPE = 24;
const MOST_NEIGHBOURS = 200;

const kindOf = (node) => spaced(node.type).replace(" version", "");

/** Returns the nodes by id. Each has the edges `out` to what it rests on, and `in` from what rests on it. */
function readGraph() {
  const graph = JSON.parse(data.graph);
  const { statuses, ties, links } = data.drawing;
  const nodes = new Map();
  const add = (node, status) => nodes.set(node.id, { ...node, status, link: links[node.id], faults: [], out: [], in: [] });
  for (const node of graph.nodes) add(node, statuses[node.id] ?? node.attributes.status ?? "");
  for (const { target, why } of graph.dangling) {
    const [, type, name] = target.match(/^(\w+):(.*)$/s);
    const label = name.replace(/^\?\/?|\/\?$|@signed$/g, "") || "none is named";
    if (!nodes.has(target)) add({ id: target, type, label, attributes: {} }, "dangling");
    nodes.get(target).faults.push(why);
  }
  for (const { nodes: ids, why } of graph.contradictions) ids.forEach((id) => nodes.get(id).faults.push(why));
  for (const { source, target, type, why } of new Map([...graph.edges, ...graph.dangling, ...ties].map((edge) => [JSON.stringify([edge.source, edge.target]), edge])).values()) {
    const edge = { type, why, from: nodes.get(source), to: nodes.get(target) };
    edge.from.out.push(edge);
    edge.to.in.push(edge);
  }
  return nodes;
}

/** Returns each node's layer, which is after all that it rests on. No layer is empty. */
function layersOf(nodes) {
  const layers = new Map();
  const layerOf = (node) => {
    if (!layers.has(node)) {
      layers.set(node, FIRST_LAYERS[node.type] ?? 0);
      for (const { to } of node.out) layers.set(node, Math.max(layers.get(node), layerOf(to) + 1));
    }
    return layers.get(node);
  };
  // What rests on nothing stands just before its first dependant, which keeps its wires short.
  const own = nodes.map((node) => (node.out.length || !node.in.length ? layerOf(node) : node.in.reduce((least, { from }) => Math.min(least, layerOf(from)), Infinity) - 1));
  const used = [...new Set(own)].sort((a, b) => a - b);
  return own.map((layer) => used.indexOf(layer));
}

/** Returns the nodes and edges that a node rests on, or that rest on it, however indirectly. */
function tiedTo(chosen) {
  const tied = new Set();
  for (const [direction, end] of [["out", "to"], ["in", "from"]]) {
    const reached = new Set([chosen]);
    for (const node of reached) {
      tied.add(node);
      for (const edge of node[direction]) {
        tied.add(edge);
        reached.add(edge[end]);
      }
    }
  }
  return tied;
}

export class EvidenceGraph {
  #tied = new Set();
  #buttons = new Map();

  constructor(card) {
    Object.assign(this, { card, picture: byId("graph-picture"), detail: byId("graph-detail"), nodes: readGraph() });
    this.#draw();
    new ResizeObserver(() => this.room !== this.picture.clientWidth && requestAnimationFrame(() => this.#draw())).observe(this.picture);
  }

  open(link) {
    const node = this.nodes.get(link.get("node"));
    this.#choose(node);
    if (link.has("node") && !node) sayUnknown(this.card, `the node “${link.get("node")}”, which the evidence graph lacks`);
  }

  focus() {
    this.#buttons.get(this.chosen)?.focus({ preventScroll: true });
    this.#buttons.get(this.chosen)?.scrollIntoView({ block: "nearest" });
  }

  /** Returns the nodes that there is room for: those tied to the chosen one, then the worst, then what those rest on. */
  #pick() {
    const urgency = (node) => (node === this.chosen ? 0 : this.#tied.has(node) ? 4 : 8) - ["open", "bad"].indexOf(toneOf(node.status));
    const [picked, counts] = [new Set(), {}];
    const take = (node) => {
      if (picked.has(node) || counts[node.type] === MOST_OF_A_TYPE) return;
      counts[node.type] = (counts[node.type] ?? 0) + 1;
      picked.add(node);
      node.out.forEach(({ to }) => take(to));
    };
    [...this.nodes.values()].sort((a, b) => urgency(a) - urgency(b)).forEach(take);
    return [...picked];
  }

  #draw() {
    const { channel, margin, height } = NODE;
    const hadFocus = this.picture.contains(document.activeElement);
    const nodes = this.#pick();
    const [places, layers] = [new Map(nodes.map((node, i) => [node, i])), layersOf(nodes)];
    const edges = nodes.flatMap((node) => node.out).filter(({ to }) => places.has(to));
    this.room = this.picture.clientWidth;
    const fitting = (this.room - 2 * margin + channel) / (Math.max(...layers) + 1) - channel;
    const width = Math.floor(Math.min(Math.max(fitting, NODE.narrowest), NODE.widest));
    const { size, corners, wires } = arrange(layers, edges.map(({ from, to }) => [places.get(to), places.get(from)]), { ...NODE, width });
    this.paths = new Map(edges.map((edge, i) => [edge, draw("path", { d: wires[i].path, class: edge.why ? "open" : edge.type })]));
    const inReadingOrder = [...nodes.keys()].sort((a, b) => corners[a][0] - corners[b][0] || corners[a][1] - corners[b][1]);
    this.#buttons = new Map(inReadingOrder.map((i) => [nodes[i], this.#button(nodes[i], [...corners[i], width, height])]));
    const more = this.nodes.size - nodes.length;
    put(this.picture,
      make("div", { class: "sheet" }, draw("svg", { width: size[0], height: size[1], "aria-hidden": "true" }, [...this.paths.values()]), [...this.#buttons.values()]),
      more > 0 && make("p", { class: "count" }, `And ${counted(more, "more node")}, which you can reach through their neighbours.`));
    this.#mark();
    if (hadFocus) this.#buttons.get(this.chosen)?.focus({ preventScroll: true });
  }

  #button(node, box) {
    const tone = toneOf(node.status);
    const button = make("button", { type: "button", class: `node ${tone} ${node.status === "dangling" ? "absent" : ""}`, title: node.label },
      make("span", { class: "kind" }, kindOf(node), node.status && toned(tone, node.status.replace("insufficient", "undecided"))),
      make("span", {}, breakable(clipped(node.label, 200))));
    ["left", "top", "width", "height"].forEach((side, i) => (button.style[side] = box[i] + "px"));
    button.addEventListener("click", () => {
      this.#choose(node);
      this.focus();
    });
    return button;
  }

  #mark() {
    for (const [part, element] of [...this.#buttons, ...this.paths]) element.classList.toggle("near", this.#tied.has(part));
    for (const [node, button] of this.#buttons) button.ariaPressed = node === this.chosen;
    for (const [edge, path] of this.paths) if (this.#tied.has(edge)) path.parentNode.append(path);
  }

  #choose(chosen) {
    [this.chosen, this.#tied] = [chosen, chosen ? tiedTo(chosen) : new Set()];
    sayUnknown(this.card);
    remember("graph", { node: chosen?.id });
    this.detail.classList.toggle("pinned", Boolean(chosen));
    if (chosen && !this.#buttons.has(chosen)) this.#draw();
    else this.#mark();
    put(this.detail, chosen ? this.#describe(chosen) : make("p", { class: "count" }, "Choose a node to see its facts, all that it rests on, and all that rests on it."));
    if (chosen) reveal(this.#buttons.get(chosen), this.picture);
  }

  #describe(chosen) {
    const neighbours = (edges, end) => edges.length > 0 && edges.slice(0, MOST_NEIGHBOURS).map(({ [end]: node }) => {
      const link = make("button", { type: "button", class: "link" }, `${kindOf(node)} ${node.label}`);
      link.addEventListener("click", () => {
        this.#choose(node);
        this.detail.focus({ preventScroll: true });
      });
      return link;
    });
    const attributes = Object.entries(chosen.attributes).map(([name, value]) => [spaced(name), [value ?? ""].flat().join("\n")]);
    return [
      make("div", { class: "title" }, make("h3", {}, chosen.label), chosen.link && make("a", { href: chosen.link }, `Go to this ${kindOf(chosen)}`)),
      facts([
        ["fault", chosen.faults.join("\n")], ["rests on", neighbours(chosen.out, "to")], ["supports", neighbours(chosen.in, "from")],
        ...attributes, ["basis", chosen.basis],
      ]),
    ];
  }
}
