// How far a trace has come through its agent's graph.

const STOPS = {
  policy_violation: "blocked", approval_rejected: "blocked", budget_breached: "blocked", run_paused: "paused",
  engine_error: "failed", node_failed: "failed", tool_error: "failed", llm_error: "failed",
};
const RECOVERIES = ["tool_result", "llm_response"];

export class Progress {
  constructor(graph, events) {
    const places = new Map(graph.nodes.map((node, i) => [node.id, i]));
    Object.assign(this, { graph, events, places: events.nodeNames.list.map((id) => places.get(id)) });
    this.marksStarts = events.typeNames.list.includes("node_started");
    this.inbound = graph.nodes.map(() => []);
    this.downstream = graph.nodes.map(() => new Set());
    // Edges are in topological order, so backwards each node's descendants are known before they are needed.
    for (const [edge, [from, to]] of [...graph.edges.entries()].reverse()) {
      this.inbound[to].push({ edge, from });
      for (const node of [to, ...this.downstream[to]]) this.downstream[from].add(node);
    }
  }

  /** Returns the place of an event's node, or undefined. */
  placeOf(at) {
    return this.places[this.events.nodes[at]];
  }

  /** Plays the events up to a position. That sets `states`, the `current` node, the edges `taken`, and the `strays`: nodes that no edge led to. */
  playTo(position) {
    this.states = this.graph.nodes.map(() => "dim");
    this.entered = this.graph.nodes.map(() => -1);
    Object.assign(this, { current: undefined, taken: new Set(), strays: new Set() });
    for (let at = 0; at <= position; at++) {
      const [type, place] = [this.events.type(at), this.placeOf(at)];
      if (place !== undefined) {
        if (type === "node_started" || this.states[place] === "dim" || (!this.marksStarts && place !== this.current)) this.#enter(place, at);
        this.current = place;
      }
      if (this.current !== undefined) this.states[this.current] = this.#stateAfter(type, place !== undefined);
    }
  }

  #enter(place, at) {
    const { states, entered, downstream, current } = this;
    if (!this.marksStarts && states[current] === "lit") states[current] = "done";
    // An edge is taken if its source ran since this node last did, unless the trace came by a longer way from there.
    const fresh = this.inbound[place].filter(({ from }) => entered[from] > entered[place]);
    for (const { edge, from } of fresh) {
      if (!fresh.some((other) => downstream[from].has(other.from) && entered[other.from] > entered[from])) this.taken.add(edge);
    }
    const skipsAhead = entered[place] < 0 || downstream[current]?.has(place);
    if (this.inbound[place].length && !fresh.length && skipsAhead) this.strays.add(place);
    entered[place] = at;
    states[place] = "lit";
  }

  // A node that was blocked or failed stays so when it finishes. An event with no node says nothing of one that has.
  #stateAfter(type, namesNode) {
    const state = this.states[this.current];
    if (!namesNode && state !== "lit" && state !== "paused") return state;
    if (Object.hasOwn(STOPS, type)) return state === "blocked" ? state : STOPS[type];
    if (state === "failed" && RECOVERIES.includes(type)) return "lit";
    if (state === "blocked" || state === "failed") return state;
    if (type === "run_failed") return this.states.includes("blocked") ? "stopped" : "failed";
    return type === "run_finished" || (type === "node_finished" && namesNode) ? "done" : state;
  }
}
