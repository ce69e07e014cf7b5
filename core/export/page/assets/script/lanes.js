// The timeline of a trace that has no graph: one lane for each type of event.
import { clipped, draw } from "./dom.js";
import { toneOfEvent } from "./events.js";

const LANE = { height: 24, most: 12, labels: 150, margin: 18 };

export class Lanes {
  /** `findings` are ringed, and `seek(position)` moves the playhead. */
  constructor(events, findings, width, seek) {
    const { height, most, margin } = LANE;
    const left = Math.min(LANE.labels, width * 0.38);
    const span = width - left - 2 * margin;
    const names = events.typeNames.list;
    const labels = names.length > most ? [...names.slice(0, most - 1), "other types"] : names;
    const laneOf = (at) => Math.min(events.types[at], labels.length - 1);
    const y = (lane) => margin + (lane + 0.5) * height;
    this.x = (at) => left + margin / 2 + (events.length > 1 ? at / (events.length - 1) : 0.5) * span;

    const pixels = labels.map(() => new Set());
    for (let at = 0; at < events.length; at++) pixels[laneOf(at)].add(Math.round(this.x(at)));
    const lanes = labels.flatMap((label, lane) => [
      draw("text", { x: left - 8, y: y(lane) + 4 }, clipped(label, Math.floor((left - 14) / 6.2))),
      draw("path", { class: "rail", d: `M${left} ${y(lane)}H${width - margin}` }),
      draw("path", {
        class: "marks " + toneOfEvent(label), "stroke-width": events.length > 200 ? 4 : 9,
        d: [...pixels[lane]].map((x) => `M${x} ${y(lane)}h0`).join(""),
      }),
    ]);
    const rings = findings.filter(({ event }) => event !== null && event < events.length).map(({ event, tone }) =>
      draw("circle", { class: "cited " + tone, cx: this.x(event), cy: y(laneOf(event)), r: 9 }));
    const bottom = margin + labels.length * height;
    this.veil = draw("rect", { class: "veil", x: 6, y: margin, width, height: bottom - margin });
    this.needle = draw("path", { class: "needle", d: `M0 ${margin - 4}V${bottom + 4}` });
    this.playhead = draw("g", {}, this.veil, this.needle);
    const label = `A timeline of the events, in lanes by type: ${labels.join(", ")}`;
    this.element = draw("svg", { class: "lanes", width, height: bottom + margin, role: "img", "aria-label": label }, lanes, this.playhead, rings);
    this.element.addEventListener("click", ({ clientX }) => {
      const along = (clientX - this.element.getBoundingClientRect().left - left - margin / 2) / span;
      seek(Math.round(along * (events.length - 1)));
    });
  }

  show(position) {
    this.playhead.setAttribute("transform", `translate(${this.x(position)})`);
  }
}
