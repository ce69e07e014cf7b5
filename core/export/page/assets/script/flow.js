// The picture of an agent's graph, with each node in the state that the events so far have left it in.
import { clipped, draw, put, reveal, spaced } from "./dom.js";
import { arrange } from "./layout.js";
import { Progress } from "./progress.js";

const STEP = { height: 46, channel: 30, spacing: 12, narrowest: 146, widest: 170, margin: 20 };
// A graph that is too wide runs downwards on such a screen, and scrolls sideways on any other.
const NARROW_SCREEN = 700;
const STATE_WORDS = { dim: "not reached", lit: "running" };

export class Flow {
  /** The nodes that `findings` cite are marked, and `seek(position)` moves the playhead. */
  constructor(graph, events, findings, room, seek) {
    const { height, channel, margin } = STEP;
    Object.assign(this, { graph, progress: new Progress(graph, events) });
    const layers = graph.nodes.map(({ layer }) => layer);
    const fitting = (room - 2 * margin + channel) / (Math.max(...layers) + 1) - channel;
    const downwards = fitting < STEP.narrowest && room < NARROW_SCREEN;
    const width = downwards ? Math.min(room / 2 - 2 * margin, STEP.widest) : Math.min(Math.max(fitting, STEP.narrowest), STEP.widest);
    const { size, corners, wires } = arrange(layers, graph.edges, { ...STEP, width, downwards });
    this.wires = wires.map(({ path, end }) => draw("g", {},
      draw("path", { class: "shaft", d: path }),
      draw("path", { class: "tip", d: "M0 0l-7-3.5v7z", transform: `translate(${end}) rotate(${downwards ? 90 : 0})` })));
    this.cited = new Map(findings.filter(({ event }) => event !== null).reverse().map((finding) => [this.progress.placeOf(finding.event), finding]));
    this.steps = graph.nodes.map((node, i) => {
      const step = draw("g", { transform: `translate(${corners[i]})` },
        draw("title", {}, `${node.label} (${node.id}, ${spaced(node.type)})`),
        draw("rect", { width, height, rx: 7 }),
        this.cited.has(i) && draw("g", { class: "flag " + this.cited.get(i).tone, transform: `translate(${width - 2} 2)` }, draw("circle", { r: 8 }), draw("path", { d: "M0-4v4m0 4v0" })),
        draw("text", { class: "name", x: 10, y: 19 }, clipped(node.label, Math.floor((width - 16) / 7.6))),
        draw("text", { class: "state", x: 10, y: 35 }));
      step.addEventListener("click", () => {
        const at = this.cited.get(i)?.event ?? events.nodes.findLastIndex((_, position) => this.progress.placeOf(position) === i);
        if (at >= 0) seek(at);
      });
      return step;
    });
    this.wiring = draw("g", {}, this.wires);
    this.element = draw("svg", { width: size[0] + 2 * margin, height: size[1] + 2 * margin, role: "img" },
      draw("g", { transform: `translate(${margin} ${margin})` }, this.wiring, this.steps));
  }

  show(position) {
    this.progress.playTo(position);
    const { states, taken, strays, current } = this.progress;
    const words = states.map((state, i) => (STATE_WORDS[state] ?? state) + (strays.has(i) ? ", by no edge" : ""));
    this.steps.forEach((step, i) => {
      step.setAttribute("class", `step ${states[i]}${strays.has(i) ? " stray" : ""}`);
      put(step.lastChild, words[i]);
    });
    this.wires.forEach((wire, i) => wire.setAttribute("class", taken.has(i) ? "wire taken" : "wire"));
    this.wiring.append(...[...taken].map((edge) => this.wires[edge])); // over those that share their way
    const told = this.graph.nodes.map((node, i) => `${node.label}: ${words[i]}${this.cited.has(i) ? ", with a finding" : ""}`);
    this.element.ariaLabel = "The agent's graph. " + told.join("; ");
    if (current !== undefined) reveal(this.steps[current], this.element.parentElement);
  }
}
