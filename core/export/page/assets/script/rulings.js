// What the decisions on a run say of each of its traces.
import { toneOf } from "./bundle.js";
import { spaced } from "./dom.js";

const STATUS_ORDER = ["failed", "cut_off", "paused", "blocked", "unmarked", "completed"];
const TONE_ORDER = ["bad", "open", "plain"];

export class Rulings {
  #findings = new Map();

  constructor(run) {
    this.all = run.rulings;
    for (const ruling of this.all) {
      const explained = new Set(ruling.findings.map(({ trace }) => trace));
      for (const cited of [...ruling.findings, ...(ruling.breaches ?? []).filter(({ trace }) => !explained.has(trace))]) {
        if (!this.#findings.has(cited.trace)) this.#findings.set(cited.trace, []);
        this.#findings.get(cited.trace).push({ event: null, partner: null, ...cited, ruling, tone: toneOf(ruling.label) });
      }
    }
    this.anyPartial = this.all.some(({ partial }) => partial);
  }

  /** Returns a trace's findings, worst first. One that the decision had no room to explain has no text. */
  findingsOn(trace) {
    return this.#findings.get(trace.id) ?? [];
  }

  /** Returns the tone and the words for a trace in the list. One that completed must not read as fine if it is not known to be. */
  statusOf(trace) {
    const findings = this.findingsOn(trace);
    const breach = findings.find(({ ruling }) => ruling.broken);
    if (breach?.tone === "bad") return ["bad", "breaks a rule"];
    if (trace.reproduced === false) return ["bad", "not reproduced"];
    if (breach) return ["open", breach.ruling.label === "waived" ? "breach waived" : breach.ruling.label.startsWith("advisory") ? "advisory breach" : "breaks a rule"];
    if (toneOf(trace.status) !== "plain") return [toneOf(trace.status), spaced(trace.status)];
    if (findings.length) return [findings[0].tone, "has a finding"];
    if (this.anyPartial) return ["open", "not known"];
    return trace.gaps?.length ? ["open", "may lack events"] : ["plain", trace.status];
  }

  /** Returns a number that is lower for a trace that is more in need of a look. */
  rankOf(trace) {
    const tone = TONE_ORDER.indexOf(this.statusOf(trace)[0]) >>> 0;
    return (this.findingsOn(trace).length ? 0 : 100) + Math.min(tone, 3) * 10 + STATUS_ORDER.indexOf(trace.status);
  }

  /** Returns each decision that does not cite a trace, with the tone and the words for what it shows of that trace. */
  silentOn(trace) {
    const citing = new Set(this.findingsOn(trace).map(({ ruling }) => ruling));
    return this.all.filter((ruling) => !citing.has(ruling)).map((ruling) => {
      if (ruling.partial) return [ruling, "open", `not known, as it ${ruling.broken ? "lists only its first breaches" : "stopped at an error"}`];
      if (ruling.broken) return [ruling, "plain", "not cited"];
      return [ruling, toneOf(ruling.label), ruling.words];
    });
  }
}
