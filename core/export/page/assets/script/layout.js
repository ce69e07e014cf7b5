// Laying out a graph in layers. A wire bends only in the channels between layers, and crosses a layer through a slot
// of its own, so it never runs behind a box. Only wires that start at the same box share a slot.

const SWEEPS = 4;
const WIRE_ROOM = 2;

const meanAcross = (slots) => slots.reduce((sum, { across }) => sum + across, 0) / slots.length;

/** Puts a layer's slots, in their order, as near as they fit to where they want to be. */
function settle(layer, spacing) {
  const groups = [];
  let filled = 0;
  for (const slot of layer) {
    slot.offset = filled + slot.breadth / 2;
    filled += slot.breadth + spacing;
    const group = { slots: [slot], pull: slot.wanted - slot.offset };
    // Slots that would overlap move as one.
    while (groups.length && groups.at(-1).pull / groups.at(-1).slots.length > group.pull / group.slots.length) {
      const before = groups.pop();
      group.slots = before.slots.concat(group.slots);
      group.pull += before.pull;
    }
    groups.push(group);
  }
  for (const { slots, pull } of groups) for (const slot of slots) slot.across = slot.offset + pull / slots.length;
}

/** Moves each slot towards its neighbours on one side, layer by layer, which undoes most crossings. */
function sweep(layers, side, spacing) {
  for (const layer of layers) {
    for (const slot of layer) slot.wanted = slot[side].length ? meanAcross(slot[side]) : slot.across;
    settle(layer.sort((a, b) => a.wanted - b.wanted), spacing);
  }
}

/**
 * Takes each node's layer, and edges as pairs of nodes that lead to a later layer. Layers follow each other to the
 * right, or downwards if `downwards`. It returns the whole size, each node's corner, and each edge's path and end.
 */
export function arrange(layerOf, edges, { width, height, channel, spacing, downwards }) {
  const [length, breadth] = downwards ? [height, width] : [width, height];
  const layers = Array.from({ length: Math.max(...layerOf) + 1 }, () => []);
  const addSlot = (layer, room) => {
    const slot = { along: layer * (length + channel), across: layers[layer].length, breadth: room, before: [], after: [] };
    layers[layer].push(slot);
    return slot;
  };
  const boxes = layerOf.map((layer) => addSlot(layer, breadth));
  const crossings = boxes.map(() => []);
  const routes = edges.map(([from, to]) => {
    const route = [boxes[from]];
    for (let layer = layerOf[from] + 1; layer < layerOf[to]; layer++) route.push((crossings[from][layer] ??= addSlot(layer, WIRE_ROOM)));
    route.push(boxes[to]);
    route.slice(1).forEach((slot, i) => {
      slot.before.push(route[i]);
      route[i].after.push(slot);
    });
    return route;
  });
  sweep(layers.toReversed(), "after", spacing);
  for (let i = 0; i < SWEEPS; i++) {
    sweep(layers, "before", spacing);
    sweep(layers.toReversed(), "after", spacing);
  }

  const ends = layers.filter((layer) => layer.length).flatMap((layer) => [layer[0], layer.at(-1)]);
  const first = Math.min(...ends.map((slot) => slot.across - slot.breadth / 2));
  const last = Math.max(...ends.map((slot) => slot.across + slot.breadth / 2));
  const point = (along, across) => (downwards ? [across - first, along] : [along, across - first]).map(Math.round);
  const hop = (from, to) => {
    const middle = to.along - channel / 2;
    return `${point(from.along + length, from.across)}C${point(middle, from.across)} ${point(middle, to.across)} ${point(to.along, to.across)}`;
  };
  return {
    size: point(layers.length * (length + channel) - channel, last),
    corners: boxes.map((box) => point(box.along, box.across - breadth / 2)),
    wires: routes.map((route) => ({
      path: "M" + route.slice(1).map((slot, i) => hop(route[i], slot)).join("L"),
      end: point(route.at(-1).along, route.at(-1).across),
    })),
  };
}
