import { make, put } from "./dom.js";

const ROW_HEIGHT = 30;
// Browsers cap an element's height, so a longer list scrolls faster than its scroll bar.
const TALLEST = 8_000_000;

/** A table of any length, which has elements only for the rows in view. */
export class Grid {
  #length = 0;
  #chosen = -1;
  #offset = 0;
  #placedAt = 0;

  /**
   * `cells(row)` returns a row's contents, `choose(row)` hears a click or a key,
   * and `classOf(row)`, if given, styles a row.
   */
  constructor(element, label, { cells, choose, classOf }) {
    Object.assign(this, { element, cells, choose, classOf });
    this.header = make("div", { class: "row header", role: "row", "aria-rowindex": 1 });
    this.body = make("div", { class: "body", role: "rowgroup" });
    this.window = make("div", { class: "window", role: "none" }, this.header, this.body);
    this.track = make("div", { role: "none" }, this.window);
    element.classList.add("grid");
    for (const [name, value] of Object.entries({ role: "grid", "aria-label": label, tabindex: 0 })) element.setAttribute(name, value);
    put(element, this.track);
    element.addEventListener("scroll", () => this.#scrolled());
    element.addEventListener("keydown", (event) => this.#pressed(event));
    this.body.addEventListener("pointerdown", (event) => (this.pressedRow = event.target.closest(".row")?.ariaRowIndex));
    this.body.addEventListener("click", (event) => {
      const index = event.target.closest(".row")?.ariaRowIndex ?? this.pressedRow;
      if (index) choose(index - 2);
    });
    new ResizeObserver(() => (this.#chosen < 0 ? this.paint() : this.mark(this.#chosen))).observe(element);
  }

  /** Takes columns of {label, style, sort, order}; `sort` is a click's handler. */
  setColumns(columns) {
    this.columns = columns;
    const focused = [...this.header.children].findIndex((cell) => cell.contains(document.activeElement));
    put(this.header, columns.map(({ label, style = "", sort, order }) => {
      const button = sort && make("button", { type: "button" }, label);
      button?.addEventListener("click", sort);
      return make("div", { role: "columnheader", class: style.replace("mono", ""), ...(order && { "aria-sort": order }) }, button ?? label);
    }));
    this.header.children[focused]?.firstChild.focus();
  }

  /** Shows a new list from its top. */
  reset(length) {
    this.#length = length;
    this.#chosen = -1;
    this.#offset = this.#placedAt = this.element.scrollTop = 0;
    this.element.ariaRowCount = length + 1;
    this.track.style.height = Math.min((length + 1) * ROW_HEIGHT, TALLEST) + "px";
    this.paint();
  }

  /** Marks a row, or none for -1, and scrolls just enough to show row `near`. */
  mark(row, near = row) {
    this.#chosen = row;
    const top = Math.max(near, 0) * ROW_HEIGHT;
    const below = top + ROW_HEIGHT - this.#room();
    // A row that was out of view comes with its neighbours.
    if (this.#offset > top || this.#offset < below) this.#offset = this.#offset > top ? top - ROW_HEIGHT : below + 2 * ROW_HEIGHT;
    this.#offset = Math.min(Math.max(Math.min(this.#offset, top), 0), this.#farthest());
    this.element.scrollTop = this.#offset / this.#pace();
    this.#placedAt = this.element.scrollTop;
    this.paint();
  }

  #room() {
    return Math.max(this.element.clientHeight - ROW_HEIGHT, ROW_HEIGHT);
  }

  #farthest() {
    return Math.max(this.#length * ROW_HEIGHT - this.#room(), 0);
  }

  #pace() {
    return Math.max(this.#farthest() / (TALLEST - this.element.clientHeight), 1);
  }

  #scrolled() {
    if (this.element.scrollTop === this.#placedAt) return;
    this.#placedAt = this.element.scrollTop;
    this.#offset = Math.min(Math.max(this.#placedAt * this.#pace(), 0), this.#farthest());
    this.paint();
  }

  #pressed(event) {
    const page = Math.floor(this.#room() / ROW_HEIGHT);
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity }[event.key];
    if (!step || !this.#length) return;
    event.preventDefault();
    this.choose(Math.min(Math.max(this.#chosen + step, 0), this.#length - 1));
  }

  paint() {
    const height = this.element.clientHeight; // to ask once the rows are in would lay the page out again
    const first = Math.floor(this.#offset / ROW_HEIGHT);
    const end = Math.min(first + Math.ceil(this.#room() / ROW_HEIGHT) + 1, this.#length);
    const rows = [];
    for (let row = first; row < end; row++) {
      const cells = this.cells(row).map((content, i) => make("div", { role: "gridcell", class: this.columns[i].style ?? "" }, content));
      rows.push(make("div", {
        id: `${this.element.id}-${row}`, class: "row " + (this.classOf?.(row) ?? ""),
        role: "row", "aria-rowindex": row + 2, "aria-selected": row === this.#chosen,
      }, cells));
    }
    put(this.body, rows);
    this.window.style.maxHeight = height + "px";
    this.body.style.transform = `translateY(${first * ROW_HEIGHT - this.#offset}px)`;
    if (this.#chosen >= first && this.#chosen < end) {
      this.element.setAttribute("aria-activedescendant", `${this.element.id}-${this.#chosen}`);
    } else {
      this.element.removeAttribute("aria-activedescendant");
    }
  }
}
