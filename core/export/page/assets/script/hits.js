// Marking what a search found.

const marks = new Map();

/** Highlights some lower-case words in a pane's text, and scrolls the pane to the first. No words clear it. */
export function markHits(pane, words) {
  const ranges = [];
  const walker = document.createTreeWalker(pane, NodeFilter.SHOW_TEXT);
  while (words.length && walker.nextNode()) {
    const node = walker.currentNode;
    for (const word of words.filter(Boolean)) {
      for (const { index, 0: found } of node.data.matchAll(new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "giu"))) {
        const range = new Range();
        range.setStart(node, index);
        range.setEnd(node, index + found.length);
        ranges.push(range);
      }
    }
  }
  marks.set(pane, ranges.slice(0, 1000));
  CSS.highlights?.set("hit", new Highlight(...[...marks.values()].flat()));
  if (!ranges.length) return;
  ranges[0].startContainer.parentElement.closest("details")?.setAttribute("open", "");
  const [hit, frame] = [ranges[0].getBoundingClientRect(), pane.getBoundingClientRect()];
  if (hit.top < frame.top || hit.bottom > frame.bottom) pane.scrollTop += hit.top - frame.top - frame.height / 3;
}
